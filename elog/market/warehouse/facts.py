"""Each offer's price of each day, and the day on which it ended.

What one load holds of one source's day is a list. A day may have several, which add up.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date
from typing import Any

from sqlalchemy import func, select

from elog.market.reports.current import supersedes
from elog.market.reports.timeline import week_of
from elog.market.sightings import Sighting
from elog.market.warehouse.catalogue import Catalogue
from elog.market.warehouse.rows import delete, find, insert
from elog.market.warehouse.schema import dates, lists, offers, prices, raw_offers


class SourceFacts:
    """Writes one source's part of a load."""

    def __init__(self, catalogue: Catalogue, source: str, load: int) -> None:
        self._catalogue, self._connection = catalogue, catalogue.connection
        self._source, self._load = catalogue.source_ids[source], load

    def add_lists(self, days: Collection[date], *, complete: bool, replace: bool) -> None:
        known = {day for (day,) in find(self._connection, select(dates.c.day), dates.c.day, days)}
        rows = [(day, week_of(day), f"{day:%Y-%m}", day.year, day.isoweekday()) for day in days if day not in known]
        insert(self._connection, dates, rows)
        if replace:
            delete(self._connection, lists.c.day, days, lists.c.source_id == self._source)
        insert(self._connection, lists, [(self._source, day, self._load, complete) for day in days])

    def live_since(self) -> date:
        """An offer that was last seen before this day has ended."""
        visits = self._visits()
        last = max((day for day in visits if visits[day]), default=date.min)
        before = max((day for day in visits if visits[day] and day < last), default=date.min)
        return before if len(visits.get(before, ())) > 1 else last

    def add_prices(self, day: date, seen: Iterable[tuple[int, Sighting]], *, replace: bool) -> int:
        """Return how many other offers the day's earlier lists have. `replace` drops those."""
        latest: dict[int, Sighting] = {}
        for number, new in seen:
            old = latest.get(number)
            if old is None or supersedes((new.moment, new.price), (old.moment, old.price)):
                latest[number] = new
        of_day = (prices.c.source_id == self._source) & (prices.c.day == day)
        delete(self._connection, prices.c.offer_id, latest, prices.c.day == day)
        others = self._connection.scalar(select(func.count()).where(of_day, ~prices.c.missing)) or 0
        if replace:
            self._connection.execute(prices.delete().where(of_day))
        rows = [
            (*self._owners(number, day), each.price, each.shipping, each.currency, each.shipping_terms or None, False)
            for number, each in latest.items()
        ]
        insert(self._connection, prices, rows)
        return others

    def end_missing_offers(self, first: date) -> None:
        """From `first` on, since a day that is loaded late may have offers that later days lack."""
        visits, execute = self._visits(), self._connection.execute
        complete = [day for day in visits if visits[day]]
        if not complete or complete[-1] < first:
            return
        ours = prices.c.source_id == self._source
        execute(prices.delete().where(ours, prices.c.missing, prices.c.day >= first))
        # No offer outlasts two complete days without it.
        start = min([first, *[day for day in complete if day < first][-2:]]) if complete[0] < first else date.min
        live: set[int] = set()
        previous: date | None = None
        for day in (day for day in visits if day >= start):
            facts = execute(select(prices.c.offer_id, prices.c.price.is_not(None)).where(ours, prices.c.day == day))
            found: dict[int, bool] = {number: is_priced for number, is_priced in facts}  # noqa: C416
            live -= found.keys()
            if visits[day] and day >= first and live:
                ended = live - self._awaited(previous, visits[previous], found.keys()) if previous else set(live)
                self._catalogue.read(ended)
                rows = [(*self._owners(number, day), None, None, None, None, True) for number in sorted(ended)]
                insert(self._connection, prices, rows)
                live -= ended
            live.update(number for number, is_priced in found.items() if is_priced)
            previous = day if visits[day] else previous

    def _awaited(self, day: date, loads: Sequence[int], listed: Collection[int]) -> set[int]:
        """If the source came in several lists that day, the offers of those whose successors are still to come."""
        if len(loads) < 2:
            return set()
        query = select(raw_offers.c.load_id, raw_offers.c.offer_id).join(offers)
        query = query.where(raw_offers.c.day == day, offers.c.source_id == self._source)
        parts: dict[int, set[int]] = {}
        for load, number in find(self._connection, query, raw_offers.c.load_id, loads):
            parts.setdefault(load, set()).add(number)
        # A list has come again if most of it has, or most of what has come is of it.
        due = [part for part in parts.values() if 2 * len(part.intersection(listed)) <= min(len(part), len(listed))]
        if len(due) == len(parts) and not set(listed).isdisjoint(set().union(*due)):
            return set()
        return set().union(*due)

    def _visits(self) -> Mapping[date, list[int]]:
        """The source's days in their order, each with the loads of its complete lists."""
        visits: dict[date, list[int]] = {}
        for row in self._connection.execute(select(lists).filter_by(source_id=self._source).order_by(lists.c.day)):
            visits.setdefault(row.day, []).extend([row.load_id] if row.complete else [])
        return visits

    def _owners(self, number: int, day: date) -> tuple[Any, ...]:
        return number, day, self._catalogue.offers[number].product, self._source, self._load
