"""Matches some of the warehouse's offers anew, among the few others that bear on them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

from sqlalchemy import select

from elog.market.cells import Pricing
from elog.market.matcher.memory import Memory, Product, names_for
from elog.market.vocabulary import Vocabulary
from elog.market.warehouse import doubts, index
from elog.market.warehouse.catalogue import Catalogue, StoredOffer
from elog.market.warehouse.rows import find, insert, next_number, update
from elog.market.warehouse.schema import decisions, products, synonyms

if TYPE_CHECKING:
    from elog.market.matcher.matcher import Matching

_SAMPLE = 150
"""Offers from all over the warehouse, from which the matcher learns what is usual in these shops."""
_SMALL = 400
_LARGE_SHARE = 0.02
"""So many offers have much of the warehouse for their neighbours."""
_SECOND_LOOKS = 3
"""For each new offer, so many doubts are weighed again, since what is likely changes as the shops' lists fill."""


@dataclass(frozen=True)
class ProductMatcher:
    catalogue: Catalogue
    vocabulary: Vocabulary
    pricing: Pricing

    def match_load(self, live_since: Mapping[str, date]) -> None:
        """Match and save the catalogue's new and changed offers.

        A source's offers from before `live_since` have ended, and stand in no successor's way.
        """
        catalogue, connection = self.catalogue, self.catalogue.connection
        fresh, found = catalogue.unmatched(), []
        if fresh:
            own = catalogue.read(fresh)
            first_day, sources = min(each.last_seen for each in own), {each.offer.source for each in own}
            since = {source: min(live_since[source], first_day) for source in sources}
            is_whole = catalogue.size <= _SMALL or len(fresh) > _LARGE_SHARE * catalogue.size
            fresh |= set() if is_whole else doubts.oldest(connection, _SECOND_LOOKS * len(fresh))
            involved = [
                each
                for each in (catalogue.read(range(1, catalogue.size + 1)) if is_whole else self._around(fresh))
                if each.number in fresh or each.last_seen >= since.get(each.offer.source, date.min)
            ]
            fresh = {each.number for each in involved} if is_whole else fresh
            found = self._match(involved, fresh)
        catalogue.save()
        doubts.remove(connection, doubts.concerning(connection, fresh) + self._outdone(fresh))
        doubts.add(connection, found)

    def match(self, fresh: set[int]) -> list[doubts.Doubt]:
        """Find partners for some stored offers, and return the doubts on them."""
        return self._match(self._around(fresh), fresh) if fresh else []

    def regroup(self, numbers: Collection[int], homes: Mapping[int, int | None] | None = None) -> None:
        """Apply the decisions on these offers, and compare nothing. `homes` are products to go back to first."""
        homes = homes or {}
        numbers = {*numbers, *homes, *(each.number for each in self.catalogue.members(homes.values()))}
        self._run(self._with_partners(numbers), (), homes)

    def _around(self, fresh: set[int]) -> list[StoredOffer]:
        catalogue, connection = self.catalogue, self.catalogue.connection
        near = index.nearest(connection, [each.traits for each in catalogue.read(fresh)], catalogue.size)
        near.update(fresh, range(1, catalogue.size + 1, max(catalogue.size // _SAMPLE, 1)))
        # An offer would look free without its likely partner.
        near.update(number for row in doubts.concerning(connection, near) if row.score > 0.5 for number in row[1:3])
        return self._with_partners(near)

    def _match(self, involved: list[StoredOffer], fresh: set[int]) -> list[doubts.Doubt]:
        numbers = {each.offer.key: each.number for each in involved}
        doubtful = self._run(involved, fresh).doubtful
        pairs = ((numbers[pair.left.key], numbers[pair.right.key], pair) for pair in doubtful)
        return [(a, b, *pair.names, pair.score, pair.reason) for a, b, pair in pairs if a in fresh or b in fresh]

    def _outdone(self, fresh: set[int]) -> list[Any]:
        """The doubts on a place in a product that a fresh offer has taken."""
        taken = {(each.product, each.offer.source) for each in self.catalogue.read(fresh)}
        partners = self.catalogue.members(product for product, _ in taken)
        rows = doubts.concerning(self.catalogue.connection, {each.number for each in partners} - fresh)
        pairs = ((row, *self.catalogue.read(row[1:3])) for row in rows)
        return [row for row, a, b in pairs if {(a.product, b.offer.source), (b.product, a.offer.source)} & taken]

    def _with_partners(self, numbers: Collection[int]) -> list[StoredOffer]:
        """And with the offers that those are decided to be one with."""
        found: set[int] = set()
        while numbers:
            members = self.catalogue.members(each.product for each in self.catalogue.read(numbers))
            added = {*numbers, *(each.number for each in members)}
            found |= added
            numbers = {number for row in self._decisions(added) if row.same for number in row[:2]} - found
        return self.catalogue.read(found)

    def _decisions(self, numbers: Collection[int]) -> list[Any]:
        query = select(*decisions.c["left_offer_id", "right_offer_id", "same", "number"])
        sides = decisions.c["left_offer_id", "right_offer_id"]
        return sorted({row for side in sides for row in find(self.catalogue.connection, query, side, numbers)})

    def _run(
        self, involved: list[StoredOffer], fresh: Collection[int], homes: Mapping[int, int | None] | None = None
    ) -> "Matching":
        from elog.market.matcher.matcher import Matching

        catalogue, connection = self.catalogue, self.catalogue.connection
        involved.sort(key=lambda each: catalogue.source_ids[each.offer.source])
        stored = self._products(involved, (homes or {}).values())
        everyone = {each.offer.key: each for each in (*catalogue.members(stored), *involved)}
        memory = Memory(names={number: row.name for number, row in stored.items()})
        for key, each in everyone.items():
            product = (homes or {}).get(each.number, each.product)
            if product is not None:
                memory.products[key] = product
        memory.synonyms = {row.word: row.means for row in connection.execute(select(synonyms))}
        learned = dict(memory.synonyms)
        keys = {each.number: each.offer.key for each in involved}
        for first, second, same, number in self._decisions(keys):
            if first in keys and second in keys:
                memory.decisions[keys[first], keys[second]], memory.rounds[keys[first], keys[second]] = same, number
        wanted = {keys[number] for number in fresh}
        matching = Matching([each.offer for each in involved], memory, self.vocabulary, self.pricing, wanted)

        self._save_products(matching.products, stored)
        catalogue.move({each.number: memory.products[key] for key, each in everyone.items()})
        if memory.synonyms != learned:
            connection.execute(synonyms.delete())
            insert(connection, synonyms, list(memory.synonyms.items()))
        return matching

    def _products(self, involved: Sequence[StoredOffer], homes: Iterable[int | None]) -> dict[int, Any]:
        """Those of the offers, those whose names new ones might want, and the last."""
        connection, query = self.catalogue.connection, select(products)
        numbers = {
            next_number(connection, products.c.product_id) - 1,
            *filter(None, (*homes, *(each.product for each in involved))),
        }
        names = (name for each in involved for name in names_for(each.traits.name, each.offer.key))
        rows = find(connection, query, products.c.product_id, numbers) + find(connection, query, products.c.name, names)
        return {row.product_id: row for row in rows}

    def _save_products(self, found: Iterable[Product], stored: Mapping[int, Any]) -> None:
        added, changed = [], {}
        for product in found:
            values = product.values
            category, brand = (next(iter(values.get(field, ())), None) for field in ("category", "brand"))
            if product.number not in stored:
                added.append((product.number, product.name, category, brand))
            elif (category, brand) != stored[product.number][2:]:
                changed[product.number] = {"category": category, "brand": brand}
        insert(self.catalogue.connection, products, added)
        update(self.catalogue.connection, products.c.product_id, changed)
