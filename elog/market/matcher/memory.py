"""What matching carries from one run to the next, and the products, whose numbers and names last by it."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

from elog.errors import UsageError
from elog.io.inputs.files import read_text, write_whole
from elog.io.settings import check_format
from elog.market.headers import Roles
from elog.market.offers import Key, Offer, column_with, field_of
from elog.market.vocabulary import plain

FORMAT = 1


@dataclass
class Memory:
    """Decisions, learned synonyms and products, for `match` to use and update."""

    decisions: dict[tuple[Key, Key], bool] = field(default_factory=dict)
    """Whether two offers are the same product, as a person decided."""
    synonyms: dict[str, str] = field(default_factory=dict)
    products: dict[Key, int] = field(default_factory=dict)
    """The number of each offer's product."""
    names: dict[int, str] = field(default_factory=dict)
    """Each product's, from the day it was first seen. No number or name is used twice."""

    def decide(self, first: Key, second: Key, same: bool) -> None:
        """Note whether two offers, each given as (source, id), are one product. Raises UsageError if they are one."""
        if first == second:
            raise UsageError(f"the offer {first[1]!r} of {first[0]} is paired with itself")
        self.decisions[min(first, second), max(first, second)] = same

    @classmethod
    def read(cls, path: str | PathLike[str]) -> "Memory":
        """Read a saved memory, or return an empty one if there is no such file. Raises UsageError if it is damaged."""
        if not Path(path).exists():
            return cls()
        try:
            saved = json.loads(read_text(Path(path)))
            check_format(saved.get("format"), FORMAT, path)
            return cls(
                {(_key(first), _key(second)): bool(same) for first, second, same in saved["decisions"]},
                {word: str(usual) for word, usual in saved["synonyms"].items()},
                {_key(key): int(product["number"]) for product in saved["products"] for key in product["offers"]},
                {int(product["number"]): str(product["name"]) for product in saved["products"]},
            )
        except UsageError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise UsageError(f"{path} is not a memory of `elog match`, or is damaged: {error}") from None

    def save(self, path: str | PathLike[str]) -> None:
        offers: dict[int, list[Key]] = {number: [] for number in sorted(self.names)}
        for key, number in sorted(self.products.items()):
            offers[number].append(key)
        saved = {
            "format": FORMAT,
            "decisions": [[*pair, same] for pair, same in sorted(self.decisions.items())],
            "synonyms": dict(sorted(self.synonyms.items())),
            "products": [{"number": at, "name": self.names[at], "offers": keys} for at, keys in offers.items()],
        }
        write_whole(Path(path), f"{json.dumps(saved, indent=1)}\n".encode())


def _key(saved: Any) -> Key:
    source, id = saved
    return str(source), str(id)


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
            # As the first source has it, which is usually the user's own.
            names = (name_of(offer, roles[offer.source]) for offer in group)
            name = next(filter(None, names), " ".join(group[0].key))[:200]
            while name in taken:
                name += f" (#{number})"
            memory.names[number] = name
            taken.add(name)
        memory.products.update((offer.key, numbers[at]) for offer in group)
    products = (Product(numbers[at], memory.names[numbers[at]], group, roles) for at, group in enumerate(groups))
    return sorted(products, key=lambda product: product.number)


def name_of(offer: Offer, roles: Roles) -> str:
    return " ".join(plain(offer.values.get(column_with("name", roles), "")).split())
