"""The warehouse's offers and products: read, matched anew, and written back."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date
from typing import Any

from sqlalchemy import Connection, Table, bindparam, func, select

from elog.market.cells import Pricing
from elog.market.matcher.memory import Memory
from elog.market.offers import Key, Offer
from elog.market.reports.timeline import supersedes, week_of
from elog.market.sightings import Sighting
from elog.market.vocabulary import Vocabulary
from elog.market.warehouse import schema
from elog.market.warehouse.schema import dates, prices, raw_offers, visits

Rows = Sequence[Mapping[str, Any]]


class Catalogue:
    def __init__(self, connection: Connection) -> None:
        self._connection, self.memory = connection, Memory()
        self.source_ids: dict[str, int] = {row.name: row.source_id for row in self._all(schema.sources)}
        self.offer_ids: dict[Key, int] = {}
        self.offers: dict[int, Offer] = {}
        self._last_seen: dict[int, date] = {}
        self._changed: set[int] = set()
        names = {number: name for name, number in self.source_ids.items()}
        for row in self._all(schema.offers):
            self.offers[row.offer_id] = offer = Offer(names[row.source_id], row.code, row.fields)
            self.offer_ids[offer.key], self._last_seen[row.offer_id] = row.offer_id, row.last_seen
            self.memory.products[offer.key] = row.product_id
        self.memory.names = {row.product_id: row.name for row in self._all(schema.products)}
        self.memory.synonyms = {row.word: row.means for row in self._all(schema.synonyms)}
        for first, second, same in self._all(schema.decisions):
            self.memory.decide(self.offers[first].key, self.offers[second].key, same)

    def add(self, offer: Offer, day: date) -> None:
        """An offer's fields are those of the latest day, in whatever order days are loaded."""
        if offer.source not in self.source_ids:
            self.source_ids[offer.source] = number = max(self.source_ids.values(), default=0) + 1
            insert(self._connection, schema.sources, [{"source_id": number, "name": offer.source}])
        number = self.offer_ids.setdefault(offer.key, next(reversed(self.offers), 0) + 1)
        if day >= self._last_seen.get(number, day):
            self.offers[number], self._last_seen[number] = offer, day
            self._changed.add(number)

    def rematch(self, vocabulary: Vocabulary | None, pricing: Pricing | None) -> None:
        from elog.market.matcher.matcher import match

        memory, ids, connection = self.memory, self.offer_ids, self._connection
        earlier, stored = dict(memory.products), {row.product_id: row._asdict() for row in self._all(schema.products)}
        matching = match(self.offers.values(), memory, vocabulary=vocabulary, pricing=pricing)
        products = {
            each.number: {"product_id": each.number, "name": each.name}
            | {field: next(iter(each.values.get(field, ())), None) for field in ("category", "brand")}
            for each in matching.products
        }
        insert(connection, schema.products, [row for number, row in products.items() if number not in stored])
        self._update(schema.products, "product_id", [row for at, row in products.items() if stored.get(at, row) != row])
        moved = [key for key, number in earlier.items() if memory.products[key] != number]
        self._write_offers(earlier, self._changed.union(ids[key] for key in moved))
        self._update(
            schema.prices, "offer_id", [{"offer_id": ids[key], "product_id": memory.products[key]} for key in moved]
        )
        self._replace(schema.synonyms, list(memory.synonyms.items()))
        self._replace(schema.decisions, [(ids[a], ids[b], same) for (a, b), same in memory.decisions.items()])
        doubts = [
            (position, ids[pair.left.key], ids[pair.right.key], *pair.names, pair.score, pair.reason)
            for position, pair in enumerate(matching.doubtful)
        ]
        self._replace(schema.doubts, doubts)

    def _write_offers(self, stored: Mapping[Key, int], numbers: set[int]) -> None:
        rows: dict[bool, list[dict[str, Any]]] = {True: [], False: []}
        for number in sorted(numbers):
            offer = self.offers[number]
            row = number, self.source_ids[offer.source], self.memory.products[offer.key], offer.id, dict(offer.values)
            rows[offer.key in stored].append(named(schema.offers, (*row, self._last_seen[number])))
        insert(self._connection, schema.offers, rows[False])
        self._update(schema.offers, "offer_id", rows[True])

    def _all(self, table: Table) -> Sequence[Any]:
        return self._connection.execute(select(table).order_by(*table.primary_key)).all()

    def _update(self, table: Table, key: str, rows: Rows) -> None:
        if rows:
            renamed = [{("wanted" if name == key else name): value for name, value in row.items()} for row in rows]
            self._connection.execute(table.update().where(table.c[key] == bindparam("wanted")), renamed)

    def _replace(self, table: Table, rows: Sequence[Sequence[Any]]) -> None:
        self._connection.execute(table.delete())
        insert(self._connection, table, [named(table, row) for row in rows])


def named(table: Table, values: Sequence[Any]) -> dict[str, Any]:
    return dict(zip(table.c.keys(), values, strict=True))


def insert(connection: Connection, table: Table, rows: Rows) -> None:
    if rows:
        connection.execute(table.insert(), rows)


# Writes a load's prices, and notes which offers have ended.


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
