"""Reports in each of their formats: text, CSV, XLSX and HTML."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from elog.errors import UsageError
from elog.io.inputs.files import write_whole
from elog.market.reports.comparisons import USUAL_BAND
from elog.market.reports.market import Market
from elog.market.reports.page import html_report
from elog.market.reports.tables import ReportTable, workbook
from elog.market.reports.timeline import alerts_table

FORMATS = ("text", "csv", "xlsx", "html")


def format_of(file: Path | None) -> str:
    suffix = file.suffix[1:].lower() if file else ""
    return suffix if suffix in FORMATS else "html" if suffix == "htm" else "text"


def all_tables(
    market: Market, *, search: str = "", category: str | None = None, week: str | None = None, band: float = USUAL_BAND
) -> list[ReportTable]:
    """For one week, by default the latest."""
    week = week or "latest"
    return [
        market.grid(search=search, category=category, week=week, band=band).table(),
        alerts_table(market.alerts(search=search, category=category, week=week)),
        market.price_changes(search=search, category=category).table(),
        market.new_products(search=search, category=category).table(),
        market.features(search=search, category=category, week=week),
    ]


def format_report(
    market: Market, make: Callable[[], Sequence[ReportTable]], format: str, choice: Mapping[str, Any]
) -> str | bytes:
    """The page always has all the reports, on the products and the week of `choice`."""
    if format == "html":
        scope = {name: choice[name] for name in ("search", "category", "week", "band", "out_of_band") if name in choice}
        if "product" in choice:
            scope["search"] = market.history(choice["product"]).product
        return html_report(market, **scope)
    tables = make()
    if format == "xlsx":
        return workbook(tables)
    if len(tables) == 1:
        return tables[0].csv() if format == "csv" else f"{tables[0]}\n"
    if format == "csv":
        raise UsageError("a CSV file holds one report; choose one, or the format xlsx")
    return "\n".join(f"{table.title}\n{table}\n" for table in tables)


def write_report(market: Market, file: Path) -> None:
    """All the reports, in the format of the file's name. A CSV file holds the first, which is the grid."""
    format = format_of(file)
    content = format_report(market, lambda: all_tables(market)[: 1 if format == "csv" else None], format, {})
    file.parent.mkdir(parents=True, exist_ok=True)
    write_whole(file, content if isinstance(content, bytes) else content.encode(errors="replace"))
