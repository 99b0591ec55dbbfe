"""Prices over time: the changes and new products of each week, and the history of one product."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise

from elog.errors import UsageError
from elog.market.reports.tables import ReportTable

# ISO weeks, named as in 2025-W14. The names sort in time order.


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
    if name == "LATEST" and known:
        return known[-1]
    if re.fullmatch(r"\d{4}-\d\d-\d\d", name):
        try:
            name = week_of(date.fromisoformat(name))
        except ValueError:
            raise UsageError(f"{wanted!r} is not a date") from None
    if parts := re.fullmatch(r"(?:(\d{4})-?W?|W?)(\d\d?)", name):
        for week in reversed(known):
            if week.startswith(parts[1] or "") and int(week[-2:]) == int(parts[2]):
                return week
    raise UsageError(
        f"there are no prices for the week {wanted!r}" + (f"; they run from {known[0]} to {known[-1]}" if known else "")
    )


# Prices over time: the changes and new products of each week, and the history of one product.


Point = tuple[date, Decimal | None]
"""A day's price, or None if the offer ended."""
Seen = tuple[datetime, Decimal | None]


def supersedes(new: Seen, old: Seen) -> bool:
    """The later one holds, and of two at one time the cheaper."""
    if new[0] != old[0]:
        return new[0] > old[0]
    return new[1] is not None and (old[1] is None or new[1] < old[1])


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
        return ReportTable(
            self.title, ["week", *self.counts], list(zip(self.weeks, *self.counts.values(), strict=True))
        )


@dataclass(frozen=True)
class PriceHistory:
    product: str
    series: Mapping[str, Sequence[Point]]
    """By source, in time order."""

    def table(self) -> ReportTable:
        days = sorted({day for points in self.series.values() for day, _ in points})
        prices = list(map(dict, self.series.values()))
        return ReportTable(
            "History", ["date", *self.series], [[day, *(each.get(day) for each in prices)] for day in days]
        )


class Timeline:
    def __init__(self, prices: Iterable[tuple[str, str, Seen]], *, infer_ends: bool) -> None:
        """With `infer_ends`, an offer ends when its source is seen for a whole later week without it."""
        days: dict[str, dict[str, dict[date, Seen]]] = {}
        visits: dict[str, set[date]] = {}
        for product, source, seen in prices:
            own, day = days.setdefault(product, {}).setdefault(source, {}), seen[0].date()
            if day not in own or supersedes(seen, own[day]):
                own[day] = seen
            visits.setdefault(source, set()).add(day)
        self.first_visits = {source: min(found) for source, found in visits.items()}
        everyday = set[date]().union(*visits.values())
        self.weeks = weeks_between(min(everyday), max(everyday)) if everyday else []
        starts = {
            source: {week_of(day): day for day in sorted(found, reverse=True)} for source, found in visits.items()
        }
        self.series: dict[str, dict[str, list[Point]]] = {
            product: {source: _points(own, starts[source] if infer_ends else {}) for source, own in by_source.items()}
            for product, by_source in days.items()
        }

    def last_of_each_day(self) -> Iterator[tuple[str, str, Seen]]:
        for product, by_source in self.series.items():
            for source, points in by_source.items():
                yield from ((product, source, (datetime.combine(day, time()), price)) for day, price in points)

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


def _points(days: Mapping[date, Seen], week_starts: Mapping[str, date]) -> list[Point]:
    first, weeks = min(days), set(map(week_of, days))
    points = {day: price for day, (_, price) in days.items()}
    points |= {day: None for week, day in week_starts.items() if day > first and week not in weeks}
    ordered = sorted(points.items())
    return ordered[:1] + [now for before, now in pairwise(ordered) if now[1] is not None or before[1] is not None]
