"""Raw offers, matched products and their price history in a database, as a star schema."""

import json
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, date, datetime, time
from decimal import Decimal
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import elog.io.database  # noqa: F401  # says what to install if SQLAlchemy is missing

# isort: split
from sqlalchemy import Connection, func, inspect, select, type_coerce
from sqlalchemy.types import NullType

from elog.errors import UsageError
from elog.io.database import open_engine, reading, shown, upgrade, writing
from elog.market.cells import Pricing
from elog.market.offers import Key, Offer, Pair
from elog.market.sightings import Prices, Sighting, sightings_of
from elog.market.vocabulary import Vocabulary, name_key
from elog.market.warehouse import doubts, schema
from elog.market.warehouse.catalogue import Catalogue, build_index, lacks_index
from elog.market.warehouse.decisions import Decider, Decision, list_decisions
from elog.market.warehouse.facts import SourceFacts
from elog.market.warehouse.layouts import read_layouts, save_layouts
from elog.market.warehouse.neighbourhood import ProductMatcher
from elog.market.warehouse.rows import find, insert, next_number
from elog.market.warehouse.schema import lists, loads, offers, prices, products, raw_offers, sources

_VERSION_TABLE = "market_version"
_Seen = tuple[Offer, Sighting]
_Lists = dict[str, dict[date, list[_Seen]]]
"""By source and day."""


class Loaded(NamedTuple):
    offers: int
    """0 if these offers were the last that had been loaded for their days."""
    new_products: int
    doubtful: int
    """The pairs that now wait for review."""
    kept: int = 0
    """The other offers that earlier loads have for the same sources and days."""
    dropped: int = 0
    """Those, if the load replaced them."""

    def __str__(self) -> str:
        stored = f"offers: {self.offers:,}; new products: {self.new_products:,}" if self.offers else "nothing new"
        kept = f"; kept from earlier loads of the day: {self.kept:,} (--replace drops them)" if self.kept else ""
        dropped = f"; dropped from earlier loads of the day: {self.dropped:,}" if self.dropped else ""
        return f"{stored}; doubtful pairs: {self.doubtful:,}{kept}{dropped}"


class Warehouse(Prices, AbstractContextManager["Warehouse"]):
    """Offers and their prices in `database`, a SQLite file or a URL. `vocabulary` and `pricing` are for matching.

    Raises UsageError if there is none and `create` is false, and StorageError if the database cannot be used.
    """

    states_withdrawals = names_products = True

    def __init__(
        self,
        database: str | PathLike[str],
        *,
        create: bool = True,
        vocabulary: Vocabulary | None = None,
        pricing: Pricing | None = None,
    ) -> None:
        self._engine = open_engine(database)
        self._vocabulary, self._pricing = vocabulary or Vocabulary(), pricing or Pricing()
        self._choices: dict[str, Mapping[str, str]] | None = None
        try:
            if not create and not self._exists():
                raise UsageError(f"there is no warehouse in {shown(self._engine.url)}; `elog warehouse load` makes one")
            upgrade(self._engine, Path(__file__).with_name("migrations"), _VERSION_TABLE)
            with reading(self._engine) as connection:
                is_unindexed = lacks_index(connection)
            if is_unindexed:
                with self._writing() as connection:
                    build_index(connection)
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
        replace: bool = False,
        lang: str | None = None,
    ) -> Loaded:
        """Store and match offers, all or nothing. `day`, by default today, is for those that have no date.

        An offer that its source no longer lists has ended, unless the source is among the `partial` ones. The offers
        add to those that their sources have for the day, or with `replace` take their place, unless it is partial.
        """
        given, self._choices = list(offers), None
        sightings = sightings_of(given, lambda _: "", day or date.today(), lang)
        seen = list(zip(given, sightings, strict=True))
        with self._writing() as connection:
            catalogue = Catalogue(connection)
            names = {name: catalogue.add_source(name) for name in dict.fromkeys(offer.source for offer in given)}
            tables = dict.fromkeys((names[offer.source], offer.table) for offer in given if offer.table)
            save_layouts(connection, catalogue.source_ids, tables)
            found: _Lists = {}
            for offer, sighting in seen:
                of_source = found.setdefault(names[offer.source], {})
                of_source.setdefault(sighting.moment.date(), []).append((offer, sighting))
            incomplete = set(map(catalogue.spelling_of, partial))
            digest = _digest(found, incomplete)
            if _is_latest(catalogue, found, digest, replace):
                return Loaded(0, 0, doubts.count(connection))
            load, known = next_number(connection, loads.c.load_id), next_number(connection, products.c.product_id)
            insert(connection, loads, [(load, digest, datetime.now(UTC).replace(tzinfo=None))])
            kept, dropped = _store(self._matcher(catalogue), load, found, incomplete, replace)
            added = next_number(connection, products.c.product_id) - known
            return Loaded(len(seen), added, doubts.count(connection), kept, dropped)

    def choices(self, source: str) -> Mapping[str, str]:
        """What was said of the source's columns at its last load. `PriceTable` takes this method as `earlier`."""
        if self._choices is None:
            with reading(self._engine) as connection:
                self._choices = {name_key(name): table.choices for name, table in read_layouts(connection).items()}
        return self._choices.get(name_key(source), {})

    def doubtful(self, limit: int | None = None) -> list[Pair]:
        """The pairs that wait for review, the most doubtful first."""
        with reading(self._engine) as connection:
            return doubts.pending(Catalogue(connection), limit)

    def count_doubtful(self) -> int:
        """How many pairs wait for review."""
        with reading(self._engine) as connection:
            return doubts.count(connection)

    def decide(self, *decisions: tuple[Key, Key, bool | None]) -> None:
        """Say of pairs of offers' keys whether they are one product. Past prices follow. Raises UsageError.

        An offer leaves the partner that it had in the other's source. A pair's earlier decision is withdrawn first,
        and None in place of an answer does only that.
        """
        with self._writing() as connection:
            Decider(self._matcher(Catalogue(connection))).decide(decisions)

    def decisions(self, limit: int | None = None) -> list[Decision]:
        """The latest first, with the ids that the offers have now."""
        with reading(self._engine) as connection:
            return list_decisions(Catalogue(connection), limit)

    def withdraw(self, *pairs: tuple[Key, Key]) -> None:
        """Undo the decisions on these pairs: products, names, past prices and doubts come back. Raises UsageError."""
        with self._writing() as connection:
            Decider(self._matcher(Catalogue(connection))).withdraw(pairs)

    def sightings(self) -> Iterator[Sighting]:
        with reading(self._engine) as connection:
            shops = {row.source_id: row.name for row in connection.execute(select(sources))}
            names = {row.product_id: (row.name, row.category or "") for row in connection.execute(select(products))}
            # As the driver gives them, since SQLAlchemy would round SQLite's to the column's four places.
            amounts = (type_coerce(column, NullType()) for column in prices.c["price", "shipping"])
            facts = select(*prices.c["product_id", "source_id", "day", "currency", "shipping_terms"], *amounts)
            for product, source, day, currency, terms, price, shipping in connection.execute(
                facts.execution_options(yield_per=10_000)
            ):
                (name, category), moment = names[product], datetime.combine(day, time())
                money = _decimal(price), currency, _decimal(shipping)
                yield Sighting(name, shops[source], moment, *money, category, terms or "")

    def names(self) -> Iterator[tuple[str, str, str]]:
        query = select(products.c.name, sources.c.name, offers.c.name).join_from(offers, products).join(sources)
        query = query.where(offers.c.name != "").order_by(offers.c.last_seen.desc(), offers.c.offer_id)
        with reading(self._engine) as connection:
            yield from ((product, source, name) for product, source, name in connection.execute(query))

    def unconfirmed(self) -> Iterator[tuple[str, str, str]]:
        left, right, pairs = offers.alias(), offers.alias(), schema.doubts
        query = select(products.c.name, left.c.source_id, right.c.source_id).select_from(pairs)
        query = query.join(left, left.c.offer_id == pairs.c.left_offer_id)
        query = query.join(right, right.c.offer_id == pairs.c.right_offer_id)
        query = query.join(products, products.c.product_id == left.c.product_id)
        with reading(self._engine) as connection:
            shops = {row.source_id: row.name for row in connection.execute(select(sources))}
            for product, first, second in connection.execute(query.where(left.c.product_id == right.c.product_id)):
                yield product, shops[first], shops[second]

    def listings(self) -> Iterator[tuple[str, Offer]]:
        query = select(products.c.name, sources.c.name, offers.c.code, offers.c.fields)
        query = query.join_from(offers, products).join(sources).order_by(offers.c.offer_id)
        with reading(self._engine) as connection:
            tables = read_layouts(connection)
            for product, source, code, fields in connection.execute(query):
                yield product, Offer(source, code, fields, tables.get(source))

    def _matcher(self, catalogue: Catalogue) -> ProductMatcher:
        return ProductMatcher(catalogue, self._vocabulary, self._pricing)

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


def _store(matcher: ProductMatcher, load: int, found: _Lists, partial: set[str], replace: bool) -> tuple[int, int]:
    """Return how many offers of the days' earlier loads were kept, and how many dropped."""
    catalogue, connection = matcher.catalogue, matcher.catalogue.connection
    facts, numbers = {source: SourceFacts(catalogue, source, load) for source in found}, {}
    for source, days in found.items():
        listed = {day: [offer for offer, _ in seen] for day, seen in days.items()}
        numbers[source] = catalogue.add(source, listed)
        facts[source].add_lists(days, complete=source not in partial, replace=replace and source not in partial)
    matcher.match_load({source: each.live_since() for source, each in facts.items()})
    raw, others = [], {False: 0, True: 0}
    for source, days in found.items():
        replaces = replace and source not in partial
        for day, seen in days.items():
            numbered = list(zip(numbers[source][day], seen, strict=True))
            raw += [(number, day, dict(offer.values)) for number, (offer, _) in numbered]
            others[replaces] += facts[source].add_prices(
                day, ((n, each) for n, (_, each) in numbered), replace=replaces
            )
    insert(connection, raw_offers, [(load, position, *row) for position, row in enumerate(raw)])
    for source, days in found.items():
        facts[source].end_missing_offers(min(days))
    return others[False], others[True]


def _digest(found: _Lists, partial: Collection[str]) -> str:
    """The same for the same offers, in whatever order they come."""
    lines = (
        json.dumps([(source, offer.id), str(sighting.moment), source in partial, sorted(offer.values.items())])
        + f"{sighting.price} {sighting.currency} {sighting.shipping}"
        for source, days in found.items()
        for seen in days.values()
        for offer, sighting in seen
    )
    return sha256("\n".join(sorted(lines)).encode()).hexdigest()


def _is_latest(catalogue: Catalogue, found: _Lists, digest: str, only: bool) -> bool:
    """Whether the last load for each of the sources' days had this digest. With `only`, whether every load had."""
    for source, days in found.items():
        query = select(lists.c.day, loads.c.digest).join_from(lists, loads).order_by(lists.c.load_id)
        query = query.where(lists.c.source_id == catalogue.source_ids[source])
        rows: Sequence[tuple[date, str]] = find(catalogue.connection, query, lists.c.day, days)
        if dict(rows) != dict.fromkeys(days, digest) or (only and any(other != digest for _, other in rows)):
            return False
    return True


def _decimal(amount: Decimal | float | None) -> Decimal | None:
    return None if amount is None else Decimal(str(amount))
