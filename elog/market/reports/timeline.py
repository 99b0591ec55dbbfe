"""Prices over time: the changes and new products of each week, the history of one product, and alerts.

Weeks are ISO weeks, named as in 2025-W14, so their names sort in time order.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from typing import Literal, get_args

from elog.errors import UsageError
from elog.market.reports.comparisons import gap_pct
from elog.market.reports.current import Seen, Visits, supersedes, week_number
from elog.market.reports.tables import ReportTable, Value

Point = tuple[date, Decimal | None]
"""A day's price, or None if the offer ended."""
Kind = Literal["undercut", "promotion", "new low", "new product", "vanished"]
KINDS: tuple[Kind, ...] = get_args(Kind)
REFERENCES = {"undercut": "yours", "promotion": "was", "new low": "earlier low", "vanished": "was"}
_PROMOTION = Decimal("0.9")


@lru_cache(maxsize=1 << 12)
def week_of(day: date) -> str:
    year, week, _ = day.isocalendar()
    return f"{year}-W{week:02}"


def monday_of(week: str) -> date:
    return date.fromisoformat(f"{week}-1")


def weeks_between(first: date, last: date) -> list[str]:
    monday = monday_of(week_of(first))
    return [week_of(monday + timedelta(days)) for days in range(0, (last - monday).days + 1, 7)]


def choose_week(wanted: str, known: list[str]) -> str:
    """`wanted` is a week's name, a day in it, its number in the latest year that has it, or `latest`."""
    name = wanted.strip().upper()
    if name == "LATEST":
        return known[-1]
    if re.fullmatch(r"\d{4}-\d\d-\d\d", name):
        try:
            name = week_of(date.fromisoformat(name))
        except ValueError:
            raise UsageError(f"{wanted!r} is not a date") from None
    parts = re.fullmatch(r"(?:(\d{4})-?W?|W?)(\d\d?)", name)
    for week in reversed(known):
        if parts and week.startswith(parts[1] or "") and int(week[-2:]) == int(parts[2]):
            return week
    raise UsageError(f"there are no prices for the week {wanted!r}; they run from {known[0]} to {known[-1]}")


@dataclass(frozen=True)
class Trend:
    title: str
    weeks: Sequence[str]
    counts: Mapping[str, Sequence[int]]
    """By source, a number for each week."""

    @property
    def total(self) -> int:
        return sum(map(sum, self.counts.values()))

    def table(self) -> ReportTable:
        rows = list(zip(self.weeks, *self.counts.values(), strict=True))
        return ReportTable(self.title, ["week", *self.counts], rows)


@dataclass(frozen=True)
class PriceHistory:
    product: str
    series: Mapping[str, Sequence[Point]]
    """By source, in time order."""

    def table(self) -> ReportTable:
        days = sorted({day for points in self.series.values() for day, _ in points})
        prices = list(map(dict, self.series.values()))
        rows: list[list[Value]] = [[day, *(each.get(day) for each in prices)] for day in days]
        return ReportTable("History", ["date", *self.series], rows)


class Timeline:
    def __init__(self, prices: Iterable[tuple[str, str, Seen]], visits: Visits) -> None:
        days: dict[str, dict[str, dict[date, Seen]]] = {}
        for product, source, seen in prices:
            own, day = days.setdefault(product, {}).setdefault(source, {}), seen[0].date()
            if day not in own or supersedes(seen, own[day]):
                own[day] = seen
        self.first_visits = {source: found[0] for source, found in visits.of.items()}
        self.weeks = weeks_between(visits.days[0], visits.days[-1]) if visits.days else []
        self.series: dict[str, dict[str, list[Point]]] = {}
        self.lapses: dict[str, set[tuple[str, date]]] = {}
        """By product, the ends that nobody has seen: each with its source."""
        for product, by_source in days.items():
            self.series[product] = {}
            for source, own in by_source.items():
                self.series[product][source] = points = _points(own, source, visits)
                for day, price in points:
                    if price is None and day not in own and not visits.shows_end(source, day):
                        self.lapses.setdefault(product, set()).add((source, day))

    def prices_until(self, last: date) -> Iterator[tuple[str, str, Decimal | None]]:
        """Each offer's price at the end of that day."""
        for product, by_source in self.series.items():
            for source, points in by_source.items():
                earlier = bisect_right(points, last, key=lambda point: point[0])
                yield product, source, points[earlier - 1][1] if earlier else None

    def price_changes(self, products: Iterable[str], sources: Sequence[str]) -> Trend:
        changes = (
            (source, day)
            for source, points in self._offers(products)
            for (_, before), (day, after) in pairwise(points)
            if after != before
        )
        return self._trend("Price changes", sources, changes)

    def new_products(self, products: Iterable[str], sources: Sequence[str]) -> Trend:
        """What a source had when it was first seen is not new."""
        arrivals = ((source, points[0][0]) for source, points in self._offers(products) if points)
        return self._trend("New products", sources, (each for each in arrivals if each[1] > self.first_visits[each[0]]))

    def _offers(self, products: Iterable[str]) -> Iterator[tuple[str, list[Point]]]:
        for product in products:
            for source, points in self.series[product].items():
                yield source, [point for point in points if point[1] is not None]

    def _trend(self, title: str, sources: Sequence[str], events: Iterable[tuple[str, date]]) -> Trend:
        counts = Counter((source, week_of(day)) for source, day in events)
        return Trend(title, self.weeks, {source: [counts[source, week] for week in self.weeks] for source in sources})


def _points(days: Mapping[date, Seen], source: str, visits: Visits) -> list[Point]:
    points: list[Point] = []
    for day, following in pairwise([*sorted(days), date.max]):
        price, end = days[day][1], visits.end_of(source, day)
        if price is not None or not points or points[-1][1] is not None:
            points.append((day, price))
        if price is not None and end and week_number(end) < week_number(following):
            points.append((end, None))
    return points


@dataclass(frozen=True, slots=True)
class PriceAlert:
    date: date
    kind: Kind
    product: str
    source: str
    price: Decimal | None
    reference: Decimal | None
    """The own price for an undercut, the earlier low for a new low, and otherwise the source's last price."""

    @property
    def change_pct(self) -> Decimal | None:
        return gap_pct(self.price, self.reference) if self.price and self.reference else None

    def __str__(self) -> str:
        figures = [self.price and f"{self.price:f}", self.reference and f"({REFERENCES[self.kind]} {self.reference:f})"]
        return " ".join([f"{self.kind}: {self.product} at {self.source}:", *map(str, filter(None, figures))])


def alerts_table(alerts: Sequence[PriceAlert]) -> ReportTable:
    columns = ["date", "kind", "product", "source", "price", "reference", "change_pct"]
    return ReportTable("Alerts", columns, [[getattr(alert, column) for column in columns] for alert in alerts])


def alerts_for(
    product: str,
    series: Mapping[str, Sequence[Point]],
    own: str | None,
    first_visits: Mapping[str, date],
    unconfirmed: Container[str],
    lapses: Container[tuple[str, date]],
) -> Iterator[PriceAlert]:
    """Each is raised on the day that it comes about, and not again while it lasts.

    The `unconfirmed` sources may be offering another product than the own one, and so undercut nothing. An offer
    whose price `lapses` is not known to have vanished.
    """
    by_day: dict[date, dict[str, Decimal | None]] = {}
    for source in sorted(series):
        for day, price in series[source]:
            by_day.setdefault(day, {})[source] = price
    before: dict[str, Decimal | None] = {}
    ever_offered: set[str] = set()
    low = None
    for day, news in sorted(by_day.items()):
        now = before | news
        for source, price in now.items():
            last = before.get(source)
            is_old_news = _undercuts(source, own, before) and price and last and price >= last
            if _undercuts(source, own, now) and not is_old_news and source not in unconfirmed:
                yield PriceAlert(day, "undercut", product, source, price, now[own or ""])
            if price and last and price <= last * _PROMOTION:
                yield PriceAlert(day, "promotion", product, source, price, last)
            if price and source not in ever_offered and day > first_visits[source]:
                yield PriceAlert(day, "new product", product, source, price, None)
            if last and not price and (source, day) not in lapses:
                yield PriceAlert(day, "vanished", product, source, None, last)
        offered = {source: price for source, price in news.items() if price}
        if offered:
            cheapest = min(offered, key=offered.__getitem__)
            if low and offered[cheapest] < low and day > first_visits[cheapest]:
                yield PriceAlert(day, "new low", product, cheapest, offered[cheapest], low)
            low = min(offered[cheapest], low or offered[cheapest])
            ever_offered.update(offered)
        before = now


def _undercuts(source: str, own: str | None, prices: Mapping[str, Decimal | None]) -> bool:
    theirs, ours = prices.get(source), prices.get(own or "")
    return theirs is not None and ours is not None and theirs < ours
