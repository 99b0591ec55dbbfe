"""Raw offers, matched products and their price history in a database, as a star schema."""

import json
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime, time
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Self

import elog.io.database  # noqa: F401  # says what to install if SQLAlchemy is missing

# isort: split
from sqlalchemy import Connection, Table, func, inspect, select

from elog.errors import UsageError
from elog.io.database import explained, open_engine, reading, shown, upgrade
from elog.market.cells import Pricing
from elog.market.offers import Key, Offer, Pair, roles_by_source
from elog.market.sightings import Prices, Sighting, sightings_of
from elog.market.vocabulary import Vocabulary
from elog.market.warehouse.catalogue import Catalogue, FactWriter, insert, named
from elog.market.warehouse.schema import doubts, loads, offers, prices, products, sources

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


class Warehouse(Prices):
    """`database` is a SQLite file or a URL. `vocabulary` and `pricing` are for matching."""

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

    def __enter__(self) -> Self:
        return self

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
        """Stores and matches offers, all or nothing. `day`, by default today, is for those that have no date.

        An offer that its source no longer lists has ended, unless the source is among the `partial` ones.
        """
        given = list(offers)
        sightings = sightings_of(given, roles_by_source(given), lambda _: "", day or date.today(), lang)
        seen = list(zip(given, sightings, strict=True))
        digest = _digest(seen, partial)
        with self._writing() as connection:
            added, known = 0, _count(connection, products)
            if seen and not connection.scalar(select(loads.c.load_id).filter_by(digest=digest)):
                load, added = (connection.scalar(select(func.max(loads.c.load_id))) or 0) + 1, len(seen)
                insert(connection, loads, [named(loads, (load, digest, datetime.now(UTC).replace(tzinfo=None)))])
                catalogue = Catalogue(connection)
                for offer, sighting in seen:
                    catalogue.add(offer, sighting.moment.date())
                catalogue.rematch(self._vocabulary, self._pricing)
                FactWriter(connection, catalogue, load).write(seen, partial)
            return Loaded(added, _count(connection, products) - known, _count(connection, doubts))

    def doubtful(self) -> list[Pair]:
        """The pairs that wait for review, the most doubtful first."""
        with reading(self._engine) as connection:
            known = Catalogue(connection).offers
            return [
                Pair(known[left], known[right], (left_name, right_name), score, reason)
                for _, left, right, left_name, right_name, score, reason in connection.execute(
                    select(doubts).order_by(doubts.c.position)
                )
            ]

    def decide(self, *decisions: tuple[Key, Key, bool]) -> None:
        """Each is two offers' keys, and whether they are the same product. Their past prices follow them."""
        with self._writing() as connection:
            catalogue = Catalogue(connection)
            for first, second, same in decisions:
                if unknown := [key for key in (first, second) if key not in catalogue.offer_ids]:
                    raise UsageError(f"{unknown[0][0]} has no offer with the id {unknown[0][1]!r}")
                catalogue.memory.decide(first, second, same)
            catalogue.rematch(self._vocabulary, self._pricing)

    def sightings(self) -> Iterator[Sighting]:
        with reading(self._engine) as connection:
            shops = {row.source_id: row.name for row in connection.execute(select(sources))}
            names = {row.product_id: (row.name, row.category or "") for row in connection.execute(select(products))}
            facts = select(*prices.c["product_id", "source_id", "day", "price", "currency", "shipping"])
            for product, source, day, price, currency, shipping in connection.execute(
                facts.execution_options(yield_per=10_000)
            ):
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
        with explained(self._engine), self._engine.begin() as connection:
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
