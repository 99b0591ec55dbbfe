"""All the reports as one HTML file. It reads without its script, which only filters and sorts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import timedelta
from decimal import Decimal
from html import escape
from importlib.resources import files
from statistics import median

from elog.market.reports.alerts import KINDS, REFERENCES, PriceAlert
from elog.market.reports.charts import has_bars, history_chart, legend, trend_chart
from elog.market.reports.grid import USUAL_BAND, GridRow, PriceGrid
from elog.market.reports.market import Market
from elog.market.reports.tables import Value
from elog.market.reports.timeline import Trend, monday_of
from elog.text import clipped, counted
from elog.wrappers.output.html import report_page, row, section, tiles

# The page is sent by e-mail, so it holds what matters most, and says what it left out.
_MOST_CELLS = 60_000
_MOST_WEEKS = 8
_MOST_ALERTS = 300
_MOST_HISTORIES = 150
_MOST_COMPARED = 100
_MOST_MATRICES = 30
_MOST_FEATURES = 10
_MOST_OUTLIERS = 5


def html_report(
    market: Market,
    *,
    search: str = "",
    category: str | None = None,
    week: str | None = None,
    band: float = USUAL_BAND,
    out_of_band: bool = False,
) -> str:
    """For one week, by default the latest. With `out_of_band`, the grid opens in that view."""
    style, script = (files(__package__).joinpath(name).read_text(encoding="utf-8") for name in ("page.css", "page.js"))
    title = f"Price report{f' for {market.own}' if market.own else ''}"
    if not market.weeks:
        return report_page(title, style, [section("No prices yet", "", _note("They appear here after the first run."))])
    return report_page(title, style, _Page(market, search, category, week or "latest", band).parts(out_of_band), script)


class _Page:
    def __init__(self, market: Market, search: str, category: str | None, week: str, band: float) -> None:
        self.market, self.search, self.category, self.band = market, search, category, band
        self.alerts = market.alerts(search=search, category=category, week=week)
        self.grid = self._grid_of(week)
        self.week = self.grid.week or ""
        self.by_urgency = sorted(self.grid.rows, key=_urgency)
        self.charts = {each.product: at for at, each in enumerate(self.by_urgency[:_MOST_HISTORIES])}

    def parts(self, out_of_band: bool) -> list[str]:
        trends = [
            trend(search=self.search, category=self.category)
            for trend in (self.market.price_changes, self.market.new_products)
        ]
        return [
            _note(self._scope()),
            self._tiles(),
            self._outliers() if self.market.own else "",
            self._alerts(),
            self._grids(out_of_band),
            _beside(map(self._trend, trends)),
            self._histories(),
            self._features(),
        ]

    def _grid_of(self, week: str) -> PriceGrid:
        return self.market.grid(search=self.search, category=self.category, week=week, band=self.band)

    def _scope(self) -> str:
        pricing, monday = self.market.pricing, monday_of(self.week)
        sunday = monday + timedelta(6)
        facts = [
            f"Week {int(self.week[-2:])}, {monday.day} {monday:%B} to {sunday.day} {sunday:%B %Y}",
            f"{counted(len(self.grid.rows), 'product')} at {counted(len(self.grid.sources), 'source')}",
            self.category and f"category {self.category}",
            self.search and f"names with “{self.search}”",
            f"prices{f' in {self.grid.currency}' if self.grid.currency else ''} "
            f"{'with' if pricing.shipping else 'without'} shipping",
            *(f"1 {name} = {rate} {pricing.currency}" for name, rate in pricing.rates.items()),
        ]
        return escape(" · ".join(filter(None, facts)))

    def _tiles(self) -> str:
        gaps = [each.diff_pct for each in self.grid.rows if each.diff_pct is not None]
        alerts = ("info", f"{len(self.alerts):,}", f"alert{'s' * (len(self.alerts) != 1)} this week")
        if not gaps:
            return tiles([("info", f"{len(self.grid.rows):,}", "products on offer"), alerts])
        dearer = sum(each.diff is not None and each.diff > 0 for each in self.grid.rows)
        outside, usual = sum(bool(each.out_of_band) for each in self.grid.rows), median(gaps)
        figures = [
            ("info", f"{1 - dearer / len(gaps):.0%}", f"best price, of {counted(len(gaps), 'contested product')}"),
            ("above" if dearer else "below", f"{dearer:,}", "undercut by a competitor"),
            ("above" if usual > 0 else "below", _percent(usual), "median gap to the cheapest competitor"),
            ("notice" if outside else "below", f"{outside:,}", f"more than {self.band:g}% outside the market’s range"),
        ]
        return tiles([*figures, alerts])

    def _outliers(self) -> str:
        """Each is set against the nearest competitor."""
        own, found = self.market.own or "", []
        for each in (each for each in self.grid.rows if each.out_of_band):
            others = {source: price for source, price in each.prices.items() if source != own}
            rival = (max if each.out_of_band == "above" else min)(others, key=others.__getitem__)
            found.append((100 * (each.prices[own] / others[rival] - 1), each, rival))
        found.sort(key=lambda outlier: -abs(outlier[0]))
        sections = []
        for side, heading, risk in (("above", "Dearer", "sales at risk"), ("below", "Cheaper", "margin given away")):
            lines = [
                f'<div class="outlier {side}"><div>{self._link(each.product)}<small>{_money(each.prices[own])} against '
                f'{_money(each.prices[rival])} at {escape(clipped(rival, 30))}</small></div><span class="bar">'
                f'<i style="width:{abs(100 * gap / found[0][0]):.0f}%"></i></span><b>{_percent(gap)}</b></div>'
                for gap, each, rival in found
                if each.out_of_band == side
            ]
            if (more := len(lines) - _MOST_OUTLIERS) > 0:
                lines[_MOST_OUTLIERS:] = [_note(f"And {more:,} more: choose “out of band” in the grid.")]
            content = "".join(lines) or _note(f"None by more than {self.band:g}%.")
            sections.append(section(f"{heading} than every competitor", _note(risk), content))
        return _beside(sections)

    def _alerts(self) -> str:
        kinds = Counter(alert.kind for alert in self.alerts)
        key = " ".join(f"{_badge(kind)} {kinds[kind]:,}&ensp;" for kind in KINDS if kinds[kind])
        rows = [self._alert(alert) for alert in self.alerts[:_MOST_ALERTS]]
        head = ["Alert", "Product", "Source", "Day", "Price", "Against", "Change"]
        table = _table("alerts", head, rows) + _left_out(len(self.alerts) - len(rows), "alerts")
        return section("Alerts", _note(key), table if rows else _note("Nothing has happened this week."))

    def _alert(self, alert: PriceAlert) -> str:
        against = f"<small>{REFERENCES[alert.kind]}</small> {_money(alert.reference)}" if alert.reference else ""
        where = [_badge(alert.kind), self._link(alert.product), escape(clipped(alert.source, 24))]
        return row(
            [*where, f"{alert.date:%a} {alert.date.day}", _money(alert.price), against, _percent(alert.change_pct)]
        )

    def _grids(self, out_of_band: bool) -> str:
        room, bodies, categories = _MOST_CELLS // (len(self.grid.sources) + 7), dict[str, str](), set()
        weeks = [week for week in reversed(self.market.weeks) if week <= self.week][:_MOST_WEEKS]
        for week in weeks:
            rows = self.grid.rows if week == self.week else self._grid_of(week).rows
            if bodies and len(rows) > room:
                break
            kept = {each.product for each in sorted(rows, key=_urgency)[:room]}
            categories |= {each.category for each in rows}
            lines = "\n".join(self._prices(each) for each in rows if each.product in kept)
            bodies[week] = f'<tbody data-week="{week}"{" hidden" * bool(bodies)}>\n{lines}</tbody>'
            room -= len(rows)
        groups = [name for name in self.market.categories if name in categories]
        toggle = f'<label><input id="band" type="checkbox"{" checked" * out_of_band}> out of band</label>'
        controls = [
            '<input id="search" type="search" placeholder="Search products" aria-label="Search products">',
            _select("category", [("", "All categories"), *((name, name) for name in groups)]) if groups else "",
            _select("week", [(week, week) for week in bodies]),
            toggle if self.market.own else "",
        ]
        names = [f'<span title="{escape(name)}">{escape(clipped(name, 16))}</span>' for name in self.grid.sources]
        head = ["Product", *names, "Min", "Max", "Avg", *["Meet-beat", "Diff", "Diff %"] * bool(self.market.own)]
        heads = row((f"<button>{name}</button>" for name in head), "th")
        kind = "prices own" if self.market.own else "prices"
        table = (
            f'<div class="tall"><table class="{kind}"><thead>{heads}</thead>{"".join(bodies.values())}</table></div>'
        )
        key = '<span id="shown"></span><mark>The lowest price</mark> is marked.' + bool(self.market.own) * (
            " Meet-beat is the share of competitors that are dearer, and Diff is against the cheapest one."
        )
        key += f" Scroll sideways for all {len(names)} sources." * (len(names) > 4)
        more = _left_out(-room, "products, which are nearest to the market")
        return section("Price grid", f'<div class="controls">{"".join(controls)}</div>', table + _note(key) + more)

    def _prices(self, each: GridRow) -> str:
        cells = [self._link(each.product)]
        for price in map(each.prices.get, self.grid.sources):
            cells.append(f"<mark>{_money(price)}</mark>" if price == each.min < each.max else _money(price))
        cells += map(_money, (each.min, each.max, each.avg))
        if self.market.own:
            side = "above" if each.diff and each.diff > 0 else "below" if each.diff else ""
            gap = f'<span class="{side} {"badge" if each.out_of_band else "ink"}">{_percent(each.diff_pct)}</span>'
            cells += ["" if each.meetbeat is None else f"{each.meetbeat:.0f}%", _signed(each.diff, ",.2f"), gap]
        marks = f' data-category="{escape(each.category)}"{" data-band" * bool(each.out_of_band)}'
        return row(cells).replace("<tr>", f"<tr{marks}>", 1)

    def _trend(self, trend: Trend) -> str:
        if not any(map(any, trend.counts.values())):
            return section(f"{trend.title} by week", "", _note("None so far."))
        key = _note(legend(self.grid.sources, self.grid.sources)) if has_bars(trend) else ""
        return section(f"{trend.title} by week", "", trend_chart(trend) + key)

    def _histories(self) -> str:
        figures = []
        for product, at in self.charts.items():
            history = self.market.history(product)
            chart = history_chart(history, self.grid.sources) + _note(legend(list(history.series), self.grid.sources))
            figures.append(f'<figure id="p{at}"{" hidden" * bool(at)}><p>{escape(product)}</p>{chart}</figure>')
        choice = _select("product", [(f"p{at}", product) for product, at in self.charts.items()])
        return section("Price history", f'<div class="controls">{choice}</div>', "".join(figures)) if figures else ""

    def _features(self) -> str:
        parts: list[str] = []
        groups = Counter(each.category for each in self.grid.rows)
        for category, count in groups.most_common(_MOST_MATRICES):
            table = self.market.features(search=self.search, category=category, week=self.week)
            members = {each.product for each in self.grid.rows if each.category == category}
            kept = [*range(min(len(table.columns) - 1, _MOST_FEATURES + 1)), -1]
            if len(kept) > 2:
                compared = [cells for cells in table.rows if cells[0] in members][:_MOST_COMPARED]
                rows = [row(_cell(cells[at]) for at in kept) for cells in compared]
                matrix = _table("features", [escape(table.columns[at].capitalize()) for at in kept], rows)
                summary = f"<summary>{escape(category or 'Products')} <small>{count:,}</small></summary>"
                more = _left_out(count - len(rows), "products")
                parts.append(f"<details{' open' * (not parts)}>{summary}{matrix}{more}</details>")
        more = _left_out(len(groups) - _MOST_MATRICES, "categories")
        return section("Features", "", "".join(parts) + more) if parts else ""

    def _link(self, product: str) -> str:
        name, target = (
            escape(clipped(product, 300)),
            f' href="#p{self.charts[product]}"' if product in self.charts else "",
        )
        tip = f' title="{name}"' if len(product) > 40 else ""
        return f"<a{target}{tip}>{name}</a>"


def _urgency(each: GridRow) -> tuple[bool, Decimal, int]:
    return not each.out_of_band, -abs(each.diff_pct or Decimal()), -len(each.prices)


def _table(kind: str, head: Sequence[str], rows: Sequence[str]) -> str:
    return f'<div class="tall"><table class="{kind}"><thead>{row(head, "th")}</thead>{"".join(rows)}</table></div>'


def _select(name: str, choices: Iterable[tuple[str, str]]) -> str:
    options = "".join(
        f'<option value="{escape(value)}">{escape(clipped(label, 70))}</option>' for value, label in choices
    )
    return f'<select id="{name}" aria-label="{name}">{options}</select>'


def _beside(sections: Iterable[str]) -> str:
    return f'<div class="pair">{"".join(sections)}</div>'


def _badge(kind: str) -> str:
    return f'<span class="badge {kind.replace(" ", "-")}">{kind}</span>'


def _note(markup: str) -> str:
    return f'<p class="note">{markup}</p>'


def _left_out(count: int, what: str) -> str:
    return _note(f"This page leaves out {count:,} more {what}. The XLSX report has them all.") if count > 0 else ""


def _cell(value: Value) -> str:
    return _money(value) if isinstance(value, Decimal) else escape(clipped(str(value or ""), 200))


def _money(amount: Decimal | None) -> str:
    return "" if amount is None else f"{amount:,.2f}"


def _percent(share: Decimal | None) -> str:
    return "" if share is None else f"{_signed(share, '.1f')}%"


def _signed(number: Decimal | None, form: str) -> str:
    return "" if number is None else format(number, f"+{form}" if number else form).replace("-", "−")
