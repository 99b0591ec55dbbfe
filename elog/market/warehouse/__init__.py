"""Raw offers, matched products and their price history in a database, as a star schema."""

import json
import zlib
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import elog.io.database  # noqa: F401  # says what to install if SQLAlchemy is missing

# isort: split
from sqlalchemy import Connection, Table, bindparam, func, inspect, select

from elog.errors import UsageError
from elog.io.database import open_engine, reading, shown, upgrade, writing
from elog.market.cells import Pricing
from elog.market.matcher.memory import Memory
from elog.market.offers import Key, Offer, Pair, check_known
from elog.market.reports.timeline import supersedes, week_of
from elog.market.sightings import Prices, Sighting, sightings_of
from elog.market.vocabulary import Vocabulary
from elog.market.warehouse import schema
from elog.market.warehouse.schema import dates, doubts, loads, offers, prices, products, raw_offers, sources, visits

_VERSION_TABLE = "market_version"


class Loaded(NamedTuple):
    offers: int
    """0 if these offers had been loaded before."""
    new_products: int
    doubtful: int
    """The pairs that now wait for review."""

    def __str__(self) -> str:
        stored = f"offers: {self.offers:,}; new products: {self.new_products:,}" if self.offers else "nothing new"
        return f"{stored}; doubtful pairs: {self.doubtful:,}"


class Warehouse(Prices, AbstractContextManager["Warehouse"]):
    """Offers and their prices in `database`, a SQLite file or a URL. `vocabulary` and `pricing` are for matching.

    Raises UsageError if there is none and `create` is false, and StorageError if the database cannot be used.
    """

    states_withdrawals = True

    def __init__(
        self,
        database: str | PathLike[str],
        *,
        create: bool = True,
        vocabulary: Vocabulary | None = None,
        pricing: Pricing | None = None,
    ) -> None:
        self._engine, self._vocabulary, self._pricing = open_engine(database), vocabulary, pricing
        try:
            if not create and not self._exists():
                raise UsageError(f"there is no warehouse in {shown(self._engine.url)}; `elog warehouse load` makes one")
            upgrade(self._engine, Path(__file__).with_name("migrations"), _VERSION_TABLE)
        except BaseException:
            self.close()
            raise

    def __exit__(self, *details: object) -> None:
        self.close()

    def close(self) -> None:
        self._engine.dispose()

    def load(
        self,
        offers: Iterable[Offer],
        day: date | None = None,
        *,
        partial: Collection[str] = (),
        lang: str | None = None,
    ) -> Loaded:
        """Store and match offers, all or nothing. `day`, by default today, is for those that have no date.

        An offer that its source no longer lists has ended, unless the source is among the `partial` ones.
        """
        given = list(offers)
        sightings = sightings_of(given, lambda _: "", day or date.today(), lang)
        seen = list(zip(given, sightings, strict=True))
        digest = _digest(seen, partial)
        with self._writing() as connection:
            added, known = 0, _count(connection, products)
            if seen and not connection.scalar(select(loads.c.load_id).filter_by(digest=digest)):
                load, added = (connection.scalar(select(func.max(loads.c.load_id))) or 0) + 1, len(seen)
                _insert(connection, loads, [(load, digest, datetime.now(UTC).replace(tzinfo=None))])
                catalogue = _Catalogue(connection)
                for offer, sighting in seen:
                    catalogue.add(offer, sighting.moment.date())
                catalogue.rematch(self._vocabulary, self._pricing)
                _FactWriter(connection, catalogue, load).write(seen, partial)
            return Loaded(added, _count(connection, products) - known, _count(connection, doubts))

    def doubtful(self) -> list[Pair]:
        """The pairs that wait for review, the most doubtful first."""
        with reading(self._engine) as connection:
            known = _Catalogue(connection).offers
            rows = connection.execute(select(doubts).order_by(doubts.c.position))
            return [Pair(known[a], known[b], (name_a, name_b), *verdict) for _, a, b, name_a, name_b, *verdict in rows]

    def decide(self, *decisions: tuple[Key, Key, bool]) -> None:
        """Say of pairs of offers' keys whether they are one product. Past prices follow. Raises UsageError."""
        with self._writing() as connection:
            catalogue = _Catalogue(connection)
            for first, second, same in decisions:
                check_known((first, second), catalogue.offer_ids)
                catalogue.memory.decide(first, second, same)
            catalogue.rematch(self._vocabulary, self._pricing)

    def sightings(self) -> Iterator[Sighting]:
        with reading(self._engine) as connection:
            shops = {row.source_id: row.name for row in connection.execute(select(sources))}
            names = {row.product_id: (row.name, row.category or "") for row in connection.execute(select(products))}
            facts = select(*prices.c["product_id", "source_id", "day", "price", "currency", "shipping"])
            rows = connection.execute(facts.execution_options(yield_per=10_000))
            for product, source, day, price, currency, shipping in rows:
                name, category = names[product]
                yield Sighting(name, shops[source], datetime.combine(day, time()), price, currency, shipping, category)

    def listings(self) -> Iterator[tuple[str, Offer]]:
        query = select(products.c.name, sources.c.name, offers.c.code, offers.c.fields)
        query = query.join_from(offers, products).join(sources).order_by(offers.c.offer_id)
        with reading(self._engine) as connection:
            for product, source, code, fields in connection.execute(query):
                yield product, Offer(source, code, fields)

    def _exists(self) -> bool:
        if self._engine.dialect.name == "sqlite" and not Path(str(self._engine.url.database)).is_file():
            return False
        with reading(self._engine) as connection:
            return inspect(connection).has_table(_VERSION_TABLE)

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        """One writer at a time, as each matches what the last one left."""
        with writing(self._engine) as connection:
            if self._engine.dialect.name == "postgresql":
                connection.execute(select(func.pg_advisory_xact_lock(zlib.crc32(_VERSION_TABLE.encode()))))
            yield connection


def _digest(seen: Sequence[tuple[Offer, Sighting]], partial: Collection[str]) -> str:
    """The same for the same offers, in whatever order they come."""
    lines = (
        json.dumps([offer.key, str(sighting.moment), offer.source in partial, sorted(offer.values.items())])
        for offer, sighting in seen
    )
    return sha256("\n".join(sorted(lines)).encode()).hexdigest()


def _count(connection: Connection, table: Table) -> int:
    return connection.scalar(select(func.count()).select_from(table)) or 0


class _Catalogue:
    """The warehouse's offers and products: read, matched anew, and written back."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self.memory = connection, Memory()
        self.source_ids: dict[str, int] = {row.name: row.source_id for row in self._all(sources)}
        self.offer_ids: dict[Key, int] = {}
        self.offers: dict[int, Offer] = {}
        self._last_seen: dict[int, date] = {}
        self._changed: set[int] = set()
        names = {number: name for name, number in self.source_ids.items()}
        for row in self._all(offers):
            self.offers[row.offer_id] = offer = Offer(names[row.source_id], row.code, row.fields)
            self.offer_ids[offer.key], self._last_seen[row.offer_id] = row.offer_id, row.last_seen
            self.memory.products[offer.key] = row.product_id
        self.memory.names = {row.product_id: row.name for row in self._all(products)}
        self.memory.synonyms = {row.word: row.means for row in self._all(schema.synonyms)}
        for first, second, same in self._all(schema.decisions):
            self.memory.decide(self.offers[first].key, self.offers[second].key, same)

    def add(self, offer: Offer, day: date) -> None:
        """An offer's fields are those of the latest day, in whatever order days are loaded."""
        if offer.source not in self.source_ids:
            self.source_ids[offer.source] = number = max(self.source_ids.values(), default=0) + 1
            _insert(self._connection, sources, [(number, offer.source)])
        number = self.offer_ids.setdefault(offer.key, next(reversed(self.offers), 0) + 1)
        if day >= self._last_seen.get(number, day):
            self.offers[number], self._last_seen[number] = offer, day
            self._changed.add(number)

    def rematch(self, vocabulary: Vocabulary | None, pricing: Pricing | None) -> None:
        from elog.market.matcher.matcher import match

        memory, ids = self.memory, self.offer_ids
        earlier, stored = dict(memory.products), {row.product_id: tuple(row) for row in self._all(products)}
        matching = match(self.offers.values(), memory, vocabulary=vocabulary, pricing=pricing)
        found = []
        for product in matching.products:
            category, brand = (next(iter(product.values.get(field, ())), None) for field in ("category", "brand"))
            found.append((product.number, product.name, category, brand))
        self._save(products, [row for row in found if stored.get(row[0]) != row], stored)
        moved = {ids[key]: memory.products[key] for key, number in earlier.items() if memory.products[key] != number}
        changed = []
        for number in sorted(self._changed.union(moved)):
            offer = self.offers[number]
            owners = self.source_ids[offer.source], memory.products[offer.key]
            changed.append((number, *owners, offer.id, dict(offer.values), self._last_seen[number]))
        self._save(offers, changed, {ids[key] for key in earlier})
        self._update(prices, "offer_id", [{"offer_id": offer, "product_id": to} for offer, to in moved.items()])
        self._replace(schema.synonyms, list(memory.synonyms.items()))
        self._replace(schema.decisions, [(ids[a], ids[b], same) for (a, b), same in memory.decisions.items()])
        pending = [
            (position, ids[pair.left.key], ids[pair.right.key], *pair.names, pair.score, pair.reason)
            for position, pair in enumerate(matching.doubtful)
        ]
        self._replace(doubts, pending)

    def _save(self, table: Table, rows: Sequence[Sequence[Any]], stored: Container[int]) -> None:
        """Each row starts with its id."""
        _insert(self._connection, table, [row for row in rows if row[0] not in stored])
        self._update(table, table.c[0].name, [_named(table, row) for row in rows if row[0] in stored])

    def _all(self, table: Table) -> Sequence[Any]:
        return self._connection.execute(select(table).order_by(*table.primary_key)).all()

    def _update(self, table: Table, key: str, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            renamed = [{("wanted" if name == key else name): value for name, value in row.items()} for row in rows]
            self._connection.execute(table.update().where(table.c[key] == bindparam("wanted")), renamed)

    def _replace(self, table: Table, rows: Sequence[Sequence[Any]]) -> None:
        self._connection.execute(table.delete())
        _insert(self._connection, table, rows)


def _named(table: Table, values: Sequence[Any]) -> dict[str, Any]:
    return dict(zip(table.c.keys(), values, strict=True))


def _insert(connection: Connection, table: Table, rows: Sequence[Sequence[Any]]) -> None:
    if rows:
        connection.execute(table.insert(), [_named(table, row) for row in rows])


@dataclass(frozen=True, slots=True)
class _FactWriter:
    """Writes a load's prices, and notes which offers have ended."""

    _connection: Connection
    _catalogue: _Catalogue
    _load: int

    def write(self, seen: Sequence[tuple[Offer, Sighting]], partial: Collection[str]) -> None:
        raw, by_source = [], dict[str, dict[date, dict[int, Sighting]]]()
        for position, (offer, each) in enumerate(seen):
            number, day = self._catalogue.offer_ids[offer.key], each.moment.date()
            raw.append((self._load, position, number, day, dict(offer.values)))
            of_day = by_source.setdefault(offer.source, {}).setdefault(day, {})
            old = of_day.get(number)
            if old is None or supersedes((each.moment, each.price), (old.moment, old.price)):
                of_day[number] = each
        _insert(self._connection, raw_offers, raw)
        known = self._connection.scalars(select(dates.c.day))
        new_days = sorted({day for days in by_source.values() for day in days}.difference(known))
        rows = [(day, week_of(day), f"{day:%Y-%m}", day.year, day.isoweekday()) for day in new_days]
        _insert(self._connection, dates, rows)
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
        _insert(self._connection, visits, [(source, day, complete)])
        self._write_prices(source, day, seen)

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
                self._write_prices(source, day, dict.fromkeys(sorted(live)))
                live.clear()
            live.update(number for number, price in found.items() if price is not None)

    def _write_prices(self, source: int, day: date, seen: Mapping[int, Sighting | None]) -> None:
        rows = []
        for number, each in seen.items():
            product = self._catalogue.memory.products[self._catalogue.offers[number].key]
            money = (each.price, each.shipping, each.currency) if each else (None, None, None)
            rows.append((number, day, product, source, self._load, *money))
        _insert(self._connection, prices, rows)
