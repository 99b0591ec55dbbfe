"""Products: the offers that were matched, fused, under a number and a name that last."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from elog.market.memory import Memory
from elog.market.normalization.vocabulary import plain
from elog.market.offers import Key, Offer
from elog.market.roles import Roles, column_with, field_of


@dataclass(frozen=True, slots=True)
class Product:
    number: int
    name: str
    offers: Sequence[Offer]
    _roles: Mapping[str, Roles]

    @property
    def values(self) -> dict[str, dict[str, list[Key]]]:
        """Every field's values, each with the offers that give it. The value that most agree on comes first."""
        fields: dict[str, dict[str, list[Key]]] = {}
        for offer in self.offers:
            for column, value in offer.values.items():
                field = field_of(column, self._roles[offer.source])
                fields.setdefault(field, {}).setdefault(value, []).append(offer.key)
        return {field: dict(sorted(found.items(), key=lambda pair: -len(pair[1]))) for field, found in fields.items()}


def identify(groups: Sequence[Sequence[Offer]], roles: Mapping[str, Roles], memory: Memory) -> list[Product]:
    """A known product's number goes to the group with most of its offers. Of two that merge, the older stays."""
    claims = Counter(
        (memory.products[offer.key], at)
        for at, group in enumerate(groups)
        for offer in group
        if offer.key in memory.products
    )
    numbers: dict[int, int] = {}
    given = set()
    for number, at in sorted(claims, key=lambda claim: (claim[0], -claims[claim])):
        if at not in numbers and number not in given:
            numbers[at] = number
            given.add(number)
    fresh, taken = count(max(memory.names, default=0) + 1), set(memory.names.values())
    for at, group in enumerate(groups):
        if at not in numbers:
            numbers[at] = number = next(fresh)
            name = _name(group, roles)
            while name in taken:
                name += f" (#{number})"
            memory.names[number] = name
            taken.add(name)
        memory.products.update((offer.key, numbers[at]) for offer in group)
    products = (Product(numbers[at], memory.names[numbers[at]], group, roles) for at, group in enumerate(groups))
    return sorted(products, key=lambda product: product.number)


def name_of(offer: Offer, roles: Roles) -> str:
    return " ".join(plain(offer.values.get(column_with("name", roles), "")).split())


def _name(group: Sequence[Offer], roles: Mapping[str, Roles]) -> str:
    """As the first source has it, which is usually the user's own."""
    return next(filter(None, (name_of(offer, roles[offer.source]) for offer in group)), " ".join(group[0].key))[:200]
