"""Writes a load's prices, and notes which offers have ended."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date

from sqlalchemy import Connection, bindparam, func, select

from elog.market.offers import Offer
from elog.market.reports.timeline import supersedes
from elog.market.reports.weeks import week_of
from elog.market.sightings import Sighting
from elog.market.warehouse.catalogue import Catalogue, insert, named
from elog.market.warehouse.schema import dates, prices, raw_offers, visits


class FactWriter:
    def __init__(self, connection: Connection, catalogue: Catalogue, load: int) -> None:
        self._connection, self._catalogue, self._load = connection, catalogue, load

    def write(self, seen: Sequence[tuple[Offer, Sighting]], partial: Collection[str]) -> None:
        raw, by_source = [], dict[str, dict[date, dict[int, Sighting]]]()
        for position, (offer, each) in enumerate(seen):
            number, day = self._catalogue.offer_ids[offer.key], each.moment.date()
            raw.append(named(raw_offers, (self._load, position, number, day, dict(offer.values))))
            of_day = by_source.setdefault(offer.source, {}).setdefault(day, {})
            if (old := of_day.get(number)) is None or supersedes((each.moment, each.price), (old.moment, old.price)):
                of_day[number] = each
        insert(self._connection, raw_offers, raw)
        new_days = {day for days in by_source.values() for day in days} - set(
            self._connection.scalars(select(dates.c.day))
        )
        rows = [
            named(dates, (day, week_of(day), f"{day:%Y-%m}", day.year, day.isoweekday())) for day in sorted(new_days)
        ]
        insert(self._connection, dates, rows)
        for name, days in by_source.items():
            source = self._catalogue.source_ids[name]
            for day, of_day in days.items():
                self._visit(source, day, of_day, complete=name not in partial)
            self._end_missing_offers(source, min(days))

    def _visit(self, source: int, day: date, seen: Mapping[int, Sighting], *, complete: bool) -> None:
        """A later load of the same day takes the place of the earlier one, as far as it goes."""
        execute, this_visit = self._connection.execute, (visits.c.source_id == source) & (visits.c.day == day)
        of_day = prices.delete().where(prices.c.source_id == source, prices.c.day == day)
        if complete:
            execute(of_day)
        else:
            execute(of_day.where(prices.c.offer_id == bindparam("wanted")), [{"wanted": number} for number in seen])
            complete = bool(self._connection.scalar(select(visits.c.complete).where(this_visit)))
        execute(visits.delete().where(this_visit))
        insert(self._connection, visits, [named(visits, (source, day, complete))])
        self._insert(source, day, seen)

    def _end_missing_offers(self, source: int, first: date) -> None:
        """From `first` on, since a day that is loaded late may have offers that later days lack."""
        execute, ours = self._connection.execute, select(prices.c.offer_id, prices.c.price).filter_by(source_id=source)
        last = ours.with_only_columns(prices.c.offer_id, func.max(prices.c.day).label("day"))
        latest = last.where(prices.c.day < first).group_by(prices.c.offer_id).subquery()
        before = ours.join(latest, (latest.c.offer_id == prices.c.offer_id) & (latest.c.day == prices.c.day))
        live = {number for number, price in execute(before) if price is not None}
        later = select(visits.c.day, visits.c.complete).filter_by(source_id=source).where(visits.c.day >= first)
        for day, complete in execute(later.order_by(visits.c.day)).all():
            found = {number: price for number, price in execute(ours.where(prices.c.day == day))}  # noqa: C416
            live -= found.keys()
            if complete:
                self._insert(source, day, dict.fromkeys(sorted(live)))
                live.clear()
            live.update(number for number, price in found.items() if price is not None)

    def _insert(self, source: int, day: date, seen: Mapping[int, Sighting | None]) -> None:
        rows = []
        for number, each in seen.items():
            product = self._catalogue.memory.products[self._catalogue.offers[number].key]
            money = (each.price, each.shipping, each.currency) if each else (None, None, None)
            rows.append(named(prices, (number, day, product, source, self._load, *money)))
        insert(self._connection, prices, rows)
