"""The warehouse's sources and offers. An offer keeps its number while its shop changes its id or rewords it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import chain

from sqlalchemy import Connection, select

from elog.market.matcher.identity import Listed, Traits, recognise, spare_id, traits_of
from elog.market.offers import Key, Offer, check_known, roles_by_source, roles_of
from elog.market.vocabulary import name_key
from elog.market.warehouse import index
from elog.market.warehouse.layouts import read_layouts
from elog.market.warehouse.rows import find, insert, next_number, update
from elog.market.warehouse.schema import offers, prices, sources, terms


@dataclass(slots=True)
class StoredOffer:
    number: int
    offer: Offer
    traits: Traits
    last_seen: date
    product: int | None
    """None until it is matched."""


class Catalogue:
    """Reads offers as they are needed, and keeps them for the length of a transaction."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        rows = connection.execute(select(sources).order_by(sources.c.source_id)).all()
        self.source_ids: dict[str, int] = {name: number for number, name in rows}
        self.offers: dict[int, StoredOffer] = {}
        self.size = self._stored = next_number(connection, offers.c.offer_id) - 1
        self.moves: dict[int, int] = {}
        """The product that each moved offer had first."""
        self._layouts = read_layouts(connection)
        self._changed: set[int] = set()
        self._essences: dict[int, object] = {}
        self._former_names: dict[int, set[str]] = {}

    def spelling_of(self, source: str) -> str:
        """As the warehouse first saw it, whatever the case and the spaces."""
        if source in self.source_ids:
            return source
        return next((name for name in self.source_ids if name_key(name) == name_key(source)), source)

    def add_source(self, name: str) -> str:
        name = self.spelling_of(name)
        if name not in self.source_ids:
            self.source_ids[name] = number = max(self.source_ids.values(), default=0) + 1
            insert(self.connection, sources, [(number, name)])
        return name

    def read(self, numbers: Iterable[int]) -> list[StoredOffer]:
        """In the order in which they came."""
        wanted = sorted(set(numbers))
        names = {number: name for name, number in self.source_ids.items()}
        unread = (number for number in wanted if number not in self.offers)
        for row in find(self.connection, select(offers), offers.c.offer_id, unread):
            source = names[row.source_id]
            offer, traits = Offer(source, row.code, row.fields, self._layouts.get(source)), Traits(*row.traits)
            self.offers[row.offer_id] = StoredOffer(row.offer_id, offer, traits, row.last_seen, row.product_id)
        return [self.offers[number] for number in wanted]

    def members(self, products: Iterable[int | None]) -> list[StoredOffer]:
        rows = find(self.connection, select(offers.c.offer_id), offers.c.product_id, filter(None, products))
        return self.read(number for (number,) in rows)

    def numbers_of(self, keys: Sequence[Key]) -> list[int]:
        """Raises UsageError if one is unknown."""
        keys = [(self.spelling_of(source), id) for source, id in keys]
        known = {each.offer.key: each.number for each in self._with_ids(id for _, id in keys)}
        check_known(keys, known)
        return [known[key] for key in keys]

    def add(self, source: str, days: Mapping[date, Sequence[Offer]]) -> dict[date, list[int]]:
        """The number of each offer. Its id and fields are those of the latest day, in whatever order days come."""
        tables: dict[object, list[Offer]] = {}
        for offer in chain.from_iterable(days.values()):
            tables.setdefault(offer.table, []).append(offer)
        roles = {table: roles_of(listed) for table, listed in tables.items()}
        traits = {day: [traits_of(offer, roles[offer.table]) for offer in listed] for day, listed in days.items()}
        holders = self._with_ids(offer.id for listed in days.values() for offer in listed)
        known = {each.number: each for each in holders if each.offer.source == source}
        everything = {each for of_day in traits.values() for each in of_day}
        self._former_names |= index.namesakes(self.connection, self.source_ids[source], everything)
        known |= {each.number: each for each in self.read(self._former_names) if each.offer.source == source}
        numbers = {day: self._add_day(source, day, days[day], traits[day], known) for day in sorted(days)}
        self._part_ids(source, known.values(), {n: at for day in numbers for at, n in enumerate(numbers[day], 1)})
        return numbers

    def unmatched(self) -> set[int]:
        """The offers that are new or say something else than they did."""
        return {n for n, essence in self._essences.items() if self.offers[n].traits.essence != essence}

    def move(self, products: Mapping[int, int]) -> None:
        """Give offers their products. Past prices follow."""
        moved = {number: to for number, to in products.items() if self.offers[number].product != to}
        for number, product in moved.items():
            self.moves.setdefault(number, self.offers[number].product or product)
            self.offers[number].product = product
        stored = {number: {"product_id": to} for number, to in moved.items() if number <= self._stored}
        update(self.connection, offers.c.offer_id, stored)
        update(self.connection, prices.c.offer_id, stored)

    def save(self) -> None:
        """What `add` has changed, once the new offers have products."""
        added, changed = [], {}
        for each in self.read(self._changed):
            source, id, values = self.source_ids[each.offer.source], each.offer.id, dict(each.offer.values)
            row = (each.number, source, each.product, id, values, each.last_seen, each.traits.name, each.traits)
            if each.number > self._stored:
                added.append(row)
            else:
                changed[each.number] = dict(zip(offers.c.keys()[3:], row[3:], strict=True))
        insert(self.connection, offers, added)
        update(self.connection, offers.c.offer_id, changed)
        entries = self.read(self.unmatched())
        index.add(self.connection, {each.number: (self.source_ids[each.offer.source], each.traits) for each in entries})

    def _with_ids(self, ids: Iterable[str]) -> list[StoredOffer]:
        return self.read(number for (number,) in find(self.connection, select(offers.c.offer_id), offers.c.code, ids))

    def _add_day(
        self, source: str, day: date, listed: Sequence[Offer], traits: Sequence[Traits], known: dict[int, StoredOffer]
    ) -> list[int]:
        # An offer may be seen several times a day.
        keys = [(offer.id, each.essence) for offer, each in zip(listed, traits, strict=True)]
        latest = dict(zip(keys, zip(listed, traits, strict=True), strict=True))
        # Of two that are alike, the one that was seen last comes first.
        candidates = sorted(known.values(), key=lambda each: (-each.last_seen.toordinal(), each.number))
        before: dict[int, Listed] = {each.number: (each.offer.id, each.traits) for each in candidates}
        priced = {each.number for each in candidates if each.last_seen == day}
        found = recognise([(offer.id, each) for offer, each in latest.values()], before, priced, self._former_names)
        numbers = {}
        for place, (key, (given, each)) in enumerate(latest.items()):
            offer = replace(given, source=source)
            if place not in found:
                found[place] = self.size = self.size + 1
                known[self.size] = self.offers[self.size] = StoredOffer(self.size, offer, each, day, None)
                self._essences[self.size] = None
            stored = known[found[place]]
            numbers[key] = stored.number
            if day >= stored.last_seen:
                self._essences.setdefault(stored.number, stored.traits.essence)
                stored.offer, stored.traits, stored.last_seen = offer, each, day
                self._changed.add(stored.number)
        return [numbers[key] for key in keys]

    def _part_ids(self, source: str, known: Iterable[StoredOffer], places: Mapping[int, int]) -> None:
        """An id belongs to the offer that had it last."""
        taken, losers = set(), []
        for each in sorted(known, key=lambda each: (each.last_seen, places.get(each.number, 0)), reverse=True):
            if each.offer.id in taken:
                losers.append(each)
            taken.add(each.offer.id)
        if losers:
            spare = select(offers.c.code).filter_by(source_id=self.source_ids[source])
            taken.update(self.connection.scalars(spare.where(offers.c.code.contains(" (earlier"))))
        for each in losers:
            each.offer = replace(each.offer, id=spare_id(each.offer.id, taken))
            taken.add(each.offer.id)
            self._changed.add(each.number)


def lacks_index(connection: Connection) -> bool:
    """As it does right after the migration that adds it."""
    has_offers, has_terms = (connection.scalar(select(table.c.offer_id).limit(1)) for table in (offers, terms))
    return has_offers is not None and has_terms is None


def build_index(connection: Connection) -> None:
    rows = connection.execute(select(*offers.c["offer_id", "source_id", "code", "fields"])).all()
    stored = [Offer(str(row.source_id), row.code, row.fields) for row in rows]
    roles = roles_by_source(stored)
    traits = {row.offer_id: traits_of(offer, roles[offer.source]) for row, offer in zip(rows, stored, strict=True)}
    update(
        connection, offers.c.offer_id, {number: {"name": each.name, "traits": each} for number, each in traits.items()}
    )
    index.add(connection, {row.offer_id: (row.source_id, traits[row.offer_id]) for row in rows})
