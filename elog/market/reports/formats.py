"""Reports in each of their formats: text, CSV, XLSX, and one HTML page, which `templates/page.html` lays out."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from elog.errors import UsageError
from elog.io.inputs.files import write_whole
from elog.market.reports.charts import colour_of, has_bars, history_chart, trend_chart
from elog.market.reports.comparisons import USUAL_BAND, GridRow, PriceGrid, gap_pct
from elog.market.reports.market import Market
from elog.market.reports.tables import ReportTable, Value, workbook
from elog.market.reports.timeline import KINDS, REFERENCES, alerts_table, monday_of
from elog.text import clipped, counted
from elog.wrappers.output.html import render

FORMATS = ("text", "csv", "xlsx", "html")
# The page is sent by e-mail, so it holds what matters most, and says what it left out.
_MOST_CELLS = 60_000
_MOST_WEEKS = 8
_MOST_ALERTS = 300
_MOST_HISTORIES = 150
_MOST_COMPARED = 100
_MOST_MATRICES = 30
_MOST_FEATURES = 10
_MOST_OUTLIERS = 5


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


def html_report(
    market: Market,
    *,
    search: str = "",
    category: str | None = None,
    week: str | None = None,
    band: float = USUAL_BAND,
    out_of_band: bool = False,
) -> str:
    """Make one HTML page of all the reports. It loads nothing, so it can be sent by e-mail.

    Args:
        market: The prices.
        search, category, band: As for `Market.grid`.
        week: As for `Market.grid`, but by default the latest.
        out_of_band: Whether the grid opens with only the products that are out of band.

    Raises:
        UsageError: There is no such category or week.
    """
    title = f"Price report for {market.own}" if market.own else "Price report"
    if not market.weeks:
        return render("market/reports/templates/empty.html", title=title)
    return render(
        "market/reports/templates/page.html",
        title=title,
        page=_Page(market, search, category, week or "latest", band),
        out_of_band=out_of_band,
        REFERENCES=REFERENCES,
        money=_money,
        percent=_percent,
        share=_share,
        signed=_signed,
        price_cells=_price_cells,
        colour_of=colour_of,
        has_bars=has_bars,
        history_chart=history_chart,
        trend_chart=trend_chart,
    )


class _Outlier(NamedTuple):
    """An own price that is out of band, against the nearest competitor's."""

    product: str
    side: str
    price: Decimal
    rival: str
    rival_price: Decimal

    @property
    def gap(self) -> Decimal:
        return gap_pct(self.price, self.rival_price)


class _Page:
    """A method that gives only the first of some things also says how many more there are."""

    def __init__(self, market: Market, search: str, category: str | None, week: str, band: float) -> None:
        self.market, self.search, self.category, self.band = market, search, category, band
        self.alerts = market.alerts(search=search, category=category, week=week)
        self.shown_alerts = self.alerts[:_MOST_ALERTS]
        self.grid = self._grid_of(week)
        self.week = self.grid.week or ""
        self.trends = [count(search=search, category=category) for count in (market.price_changes, market.new_products)]
        charted = sorted(self.grid.rows, key=_urgency)[:_MOST_HISTORIES]
        self.anchors = {row.product: f"p{at}" for at, row in enumerate(charted)}

    def scope(self) -> Iterator[str]:
        monday = monday_of(self.week)
        sunday = monday + timedelta(6)
        yield f"Week {int(self.week[-2:])}, {monday.day} {monday:%B} to {sunday.day} {sunday:%B %Y}"
        yield f"{counted(len(self.grid.rows), 'product')} at {counted(len(self.grid.sources), 'source')}"
        if self.category:
            yield f"category {self.category}"
        if self.search:
            yield f"names with “{self.search}”"
        for source, day in self.market.last_seen(self.week).items():
            if day < monday:
                yield f"{clipped(source)} last seen on {day.day} {day:%B %Y}"
        pricing = self.market.pricing
        prices = f"prices in {self.grid.currency}" if self.grid.currency else "prices"
        yield f"{prices} {'with' if pricing.shipping else 'without'} shipping"
        yield from (f"1 {name} = {rate} {pricing.currency}" for name, rate in pricing.rates.items())

    def figures(self) -> list[tuple[str, str, str]]:
        rows = self.grid.rows
        alerts = ("info", f"{len(self.alerts):,}", "alert this week" if len(self.alerts) == 1 else "alerts this week")
        contested, dearer, outside, best, usual = self.grid.standing()
        if usual is None:
            return [("info", f"{len(rows):,}", "products on offer"), alerts]
        return [
            ("info", _share(best), f"best price, of {counted(contested, 'contested product')}"),
            ("above" if dearer else "below", f"{dearer:,}", "undercut by a competitor"),
            ("above" if usual > 0 else "below", _percent(usual), "median gap to the cheapest competitor"),
            ("notice" if outside else "below", f"{outside:,}", f"more than {self.band:g}% outside the market’s range"),
            alerts,
        ]

    def outliers(self, side: str) -> tuple[list[_Outlier], int]:
        found = [outlier for outlier in self._outliers if outlier.side == side]
        return found[:_MOST_OUTLIERS], len(found[_MOST_OUTLIERS:])

    def bar_length(self, outlier: _Outlier) -> int:
        """In percent of the widest gap on either side."""
        return round(abs(100 * outlier.gap / (self._outliers[0].gap or 1)))

    def alert_counts(self) -> list[tuple[str, int]]:
        counts = Counter(alert.kind for alert in self.alerts)
        return [(kind, counts[kind]) for kind in KINDS if counts[kind]]

    def weekly_grids(self) -> tuple[dict[str, list[GridRow]], list[str], int]:
        """This week's most urgent rows, then as many whole earlier weeks as there is room for, and their categories."""
        room = _MOST_CELLS // (len(self.grid.sources) + 7)
        grids: dict[str, list[GridRow]] = {}
        categories: set[str] = set()
        for week in [week for week in reversed(self.market.weeks) if week <= self.week][:_MOST_WEEKS]:
            rows = self.grid.rows if week == self.week else self._grid_of(week).rows
            if grids and len(rows) > room:
                break
            kept = {row.product for row in sorted(rows, key=_urgency)[:room]}
            grids[week] = [row for row in rows if row.product in kept]
            categories.update(row.category for row in rows)
            room -= len(rows)
        return grids, [name for name in self.market.categories if name in categories], -room

    def feature_matrices(self) -> tuple[list[tuple[ReportTable, int]], int]:
        """For the largest categories, each with its number of products."""
        matrices = []
        sizes = Counter(row.category for row in self.grid.rows)
        for category, size in sizes.most_common(_MOST_MATRICES):
            table = self.market.features(search=self.search, category=category, week=self.week)
            members = {row.product for row in self.grid.rows if row.category == category}
            kept = [*range(min(len(table.columns) - 1, _MOST_FEATURES + 1)), -1]
            if len(kept) > 2:  # more than the name and the price
                compared = [cells for cells in table.rows if cells[0] in members][:_MOST_COMPARED]
                columns = [table.columns[at].capitalize() for at in kept]
                rows = [[_feature_cell(cells[at]) for at in kept] for cells in compared]
                matrices.append((ReportTable(category or "Products", columns, rows), size))
        return matrices, len(sizes) - _MOST_MATRICES

    @cached_property
    def _outliers(self) -> list[_Outlier]:
        """The widest gap first."""
        own = self.market.own or ""
        found = []
        for row in self.grid.rows:
            if row.out_of_band:
                others = {source: price for source, price in row.prices.items() if source != own}
                nearest = max if row.out_of_band == "above" else min
                rival = nearest(others, key=others.__getitem__)
                found.append(_Outlier(row.product, row.out_of_band, row.prices[own], rival, others[rival]))
        return sorted(found, key=lambda outlier: -abs(outlier.gap))

    def _grid_of(self, week: str) -> PriceGrid:
        return self.market.grid(search=self.search, category=self.category, week=week, band=self.band)


def _urgency(row: GridRow) -> tuple[bool, Decimal, int]:
    return not row.out_of_band, -abs(row.diff_pct or Decimal()), -len(row.prices)


def _price_cells(row: GridRow, sources: Sequence[str]) -> list[tuple[str, bool]]:
    """Each source's price, and whether it is the lowest of several."""
    return [(_money(price), price == row.min < row.max) for price in map(row.prices.get, sources)]


def _feature_cell(value: Value) -> str:
    return _money(value) if isinstance(value, Decimal) else clipped(str(value or ""), 200)


def _money(amount: Decimal | None) -> str:
    """With the places that it has. Reports round their figures, and no format rounds them again."""
    return "" if amount is None else f"{amount:,f}"


def _share(share: Decimal | None) -> str:
    return "" if share is None else f"{share.normalize():f}%"


def _percent(share: Decimal | None) -> str:
    return "" if share is None else f"{_signed(share)}%"


def _signed(number: Decimal | None) -> str:
    return "" if number is None else format(number, "+,f" if number else ",f").replace("-", "−")
