"""`elog report`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import click

from elog.frontends.cli.market_options import vocabulary_file, with_cleansing
from elog.frontends.cli.options import format_option, output_format, output_option, protect, write
from elog.io.inputs.files import open_file
from elog.market import Market, Pricing, Vocabulary
from elog.market.reports.comparisons import USUAL_BAND
from elog.market.reports.formats import FORMATS, all_tables, format_report
from elog.market.reports.tables import ReportTable
from elog.market.reports.timeline import alerts_table
from elog.market.sightings import Prices, PriceTable

_SQLITE_MAGIC = b"SQLite format 3\0"
_Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
_SHARED: list[_Decorator] = [
    click.argument("prices"),
    click.option("--own", metavar="NAME", help="The source that is yours."),
    format_option(FORMATS, "text"),
    output_option,
    click.option("--shipping", is_flag=True, help="Add the cost of shipping to each price."),
    with_cleansing,
]
_search = click.option("--search", default="", metavar="WORDS", help="Only products with these words in their names.")
_category = click.option("--category", metavar="NAME", help="Only products of this category.")
_week = click.option("--week", metavar="WEEK", help="Only this week: 2025-W14, 14, a day in it, or latest.")
_band = click.option(
    "--band",
    type=click.FloatRange(0, 100),
    default=USUAL_BAND,
    show_default=True,
    metavar="PERCENT",
    help="How far outside the competitors' prices yours may be.",
)


@click.group("report")
def command() -> None:
    """Report on prices, from a table or a warehouse.

    PRICES is a CSV or XLSX file with the columns product, source, price, currency and date, or a warehouse's database.
    """


@contextmanager
def _open_prices(name: str, lang: str | None) -> Iterator[Prices]:
    if "://" in name or _is_sqlite(Path(name)):
        from elog.market import Warehouse  # needs an extra, which a table does not

        with Warehouse(name, create=False) as warehouse:
            yield warehouse
    else:
        yield PriceTable(name, lang)


def _is_sqlite(path: Path) -> bool:
    if not path.is_file():
        return False
    with open_file(path) as stream:
        return stream.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC


def _report(name: str, *options: _Decorator) -> Callable[[Callable[..., Sequence[ReportTable]]], click.Command]:
    def register(tables: Callable[..., Sequence[ReportTable]]) -> click.Command:
        @wraps(tables)
        def run(
            prices: str,
            own: str | None,
            format_: str | None,
            output: Path | None,
            pricing: Pricing,
            vocabulary: Vocabulary | None,
            lang: str | None,
            **choice: Any,
        ) -> None:
            format_ = output_format(format_, output, FORMATS, "text")
            if choice.get("out_of_band") and not own:
                raise click.UsageError("--out-of-band needs --own")
            protect([prices, vocabulary_file()], output)
            with _open_prices(prices, lang) as opened:
                market = Market(opened, own, pricing=pricing, vocabulary=vocabulary)
                write(format_report(market, lambda: tables(market, **choice), format_, choice), output)

        built: Callable[..., Any] = run
        for option in reversed([*_SHARED[:4], *options, *_SHARED[4:]]):
            built = option(built)
        return command.command(name)(built)

    return register


@_report(
    "grid",
    _search,
    _category,
    _week,
    click.option("--out-of-band", is_flag=True, help="Only products that you sell much too dear or too cheap."),
    _band,
    click.option("--sort", default="product", metavar="COLUMN", help="Order by this column."),
    click.option("--descending", is_flag=True, help="The highest first."),
)
def grid(market: Market, **choice: Any) -> list[ReportTable]:
    """Your price of each product beside the competitors'."""
    return [market.grid(**choice).table()]


@_report("features", _search, _category, _week)
def features(market: Market, **choice: Any) -> list[ReportTable]:
    """Products' features side by side."""
    return [market.features(**choice)]


@_report("changes", _search, _category)
def changes(market: Market, **choice: Any) -> list[ReportTable]:
    """The number of price changes, by source and week."""
    return [market.price_changes(**choice).table()]


@_report("new", _search, _category)
def new(market: Market, **choice: Any) -> list[ReportTable]:
    """The number of new products, by source and week."""
    return [market.new_products(**choice).table()]


@_report("history", click.argument("product"))
def history(market: Market, product: str) -> list[ReportTable]:
    """One product's prices over time. PRODUCT is its name, or words of it."""
    return [market.history(product).table()]


@_report("alerts", _search, _category, _week)
def alerts(market: Market, **choice: Any) -> list[ReportTable]:
    """Undercuts, promotions, new lows, and new and vanished products."""
    return [alerts_table(market.alerts(**choice))]


@_report("all", _search, _category, _week, _band)
def all_reports(market: Market, **choice: Any) -> list[ReportTable]:
    """All the reports, for the latest week unless another is named."""
    return all_tables(market, **choice)
