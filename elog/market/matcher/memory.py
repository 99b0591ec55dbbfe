"""What matching carries from one run to the next, and the products, whose numbers and names last by it."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from os import PathLike
from pathlib import Path
from typing import Any

from elog.errors import UsageError
from elog.io.inputs.files import read_text, write_whole
from elog.io.settings import check_format
from elog.market.headers import Roles
from elog.market.matcher.identity import Listed, Traits, name_of, recognise, spare_id, traits_of
from elog.market.offers import Key, Offer, field_of, roles_by_source
from elog.market.vocabulary import name_key, phrase

FORMAT = 2


@dataclass
class Memory:
    """Decisions, learned synonyms and products, for `match` to use and update."""

    decisions: dict[tuple[Key, Key], bool] = field(default_factory=dict)
    """Whether two offers are the same product, as a person decided."""
    synonyms: dict[str, str] = field(default_factory=dict)
    products: dict[Key, int] = field(default_factory=dict)
    """The number of each offer's product."""
    names: dict[int, str] = field(default_factory=dict)
    """Each product's, from the day it was first seen. No two have one name."""
    traits: dict[Key, Traits] = field(default_factory=dict)
    """What each offer is recognised by when its id changes."""
    rounds: dict[tuple[Key, Key], int] = field(default_factory=dict)
    """Before which run each decision was made. Of two that give an offer different partners, the later holds."""
    runs: int = 0

    def decide(self, first: Key, second: Key, same: bool | None) -> None:
        """Note whether two offers, each given as (source, id), are one product. None withdraws their decision.

        Raises UsageError if they are one offer.
        """
        if first == second:
            raise UsageError(f"the offer {first[1]!r} of {first[0]} is paired with itself")
        pair = _pair(first, second)
        if same is None:
            self._withdraw(first, second)
        else:
            self.decisions[pair], self.rounds[pair] = same, self.runs + 1

    def _withdraw(self, first: Key, second: Key) -> None:
        pair = _pair(first, second)
        self.rounds.pop(pair, None)
        if self.decisions.pop(pair, False) and first in self.products:
            # One of them is matched afresh. The product stays with the offer that it is named after.
            name = phrase(self.names[self.products[first]])
            is_namesake = second in self.traits and phrase(self.traits[second].name) == name
            self.products.pop(first if is_namesake else second, None)

    def follow(self, offers: Iterable[Offer]) -> None:
        """Move what is known of each offer to the id that it has among `offers`. `match` does so too."""
        latest = {offer.key: offer for offer in offers}
        roles = roles_by_source(latest.values())
        traits = {key: traits_of(offer, roles[offer.source]) for key, offer in latest.items()}
        self._respell(roles)
        moves: dict[Key, Key] = {}
        for source in roles:
            listed = [(id, each) for (shop, id), each in traits.items() if shop == source]
            known = {key: (key[1], each) for key, each in self.traits.items() if key[0] == source}
            moves |= _moves(source, listed, known)
        # An offer that has no traits yet cannot be followed, and loses its id to one that can.
        ids = {id for _, id in (*self.products, *latest)}
        for key in set(moves.values()).difference(self.traits).intersection(self.products):
            moves[key] = key[0], spare_id(key[1], ids)
        self._move(moves)
        self.traits |= traits

    def _respell(self, sources: Collection[str]) -> None:
        """Sources whose names differ only in case and spacing are one."""
        keys = {*self.products, *self.traits, *chain.from_iterable(self.decisions)}
        known = {source for source, _ in keys}
        new = {name_key(source): source for source in sources if source not in known}
        renamed = {old: new.pop(name_key(old), old) for old in sorted(known.difference(sources))}
        self._move({key: (renamed[key[0]], key[1]) for key in keys if key[0] in renamed})

    def _move(self, moves: Mapping[Key, Key]) -> None:
        def moved(pair: tuple[Key, Key]) -> tuple[Key, Key]:
            return _pair(moves.get(pair[0], pair[0]), moves.get(pair[1], pair[1]))

        self.decisions = {moved(pair): same for pair, same in self.decisions.items()}
        self.rounds = {moved(pair): number for pair, number in self.rounds.items()}
        self.products = {moves.get(key, key): number for key, number in self.products.items()}
        self.traits = {moves.get(key, key): each for key, each in self.traits.items()}

    @classmethod
    def read(cls, path: str | PathLike[str]) -> "Memory":
        """Read a saved memory, or return an empty one if there is no such file. Raises UsageError if it is damaged."""
        if not Path(path).exists():
            return cls()
        try:
            saved = json.loads(read_text(Path(path)))
            check_format(saved.get("format"), FORMAT, path)
            return cls(
                {(_key(first), _key(second)): bool(same) for first, second, same, *_ in saved["decisions"]},
                {word: str(usual) for word, usual in saved["synonyms"].items()},
                {_key(key): int(product["number"]) for product in saved["products"] for key in product["offers"]},
                {int(product["number"]): str(product["name"]) for product in saved["products"]},
                {_key(key): _traits(*traits) for key, *traits in saved.get("traits", ())},
                {
                    (_key(first), _key(second)): int(run)
                    for first, second, _, *runs in saved["decisions"]
                    for run in runs
                },
                int(saved.get("runs", 0)),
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
            "decisions": [[*pair, same, self.rounds.get(pair, 0)] for pair, same in sorted(self.decisions.items())],
            "synonyms": dict(sorted(self.synonyms.items())),
            "products": [{"number": at, "name": self.names[at], "offers": keys} for at, keys in offers.items()],
            "traits": [[key, *traits] for key, traits in sorted(self.traits.items())],
            "runs": self.runs,
        }
        write_whole(Path(path), f"{json.dumps(saved, indent=1)}\n".encode())


def _key(saved: Any) -> Key:
    source, id = saved
    return str(source), str(id)


def _traits(name: Any, barcode: Any, model: Any, details: Any, price: Any) -> Traits:
    return Traits(str(name), str(barcode), str(model), int(details), str(price))


def _pair(first: Key, second: Key) -> tuple[Key, Key]:
    return min(first, second), max(first, second)


def _moves(source: str, listed: Sequence[Listed], known: Mapping[Key, Listed]) -> dict[Key, Key]:
    """The new key of each known offer that is listed, or whose id now is another product's."""
    moves = {old: (source, listed[place][0]) for place, old in recognise(listed, known).items()}
    ids = {id for id, _ in listed}
    taken = ids.union(id for _, id in known)
    for key in known:
        if key not in moves and key[1] in ids:
            moves[key] = source, spare_id(key[1], taken)
    return moves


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
    """Give each group the number of its product, and note that in the memory.

    A product that splits stays with the offer that it is named after, or else with most of its offers. Of two that
    merge, the older stays.
    """
    claims, namesakes = Counter[tuple[int, int]](), dict[int, int]()
    for at, group in enumerate(groups):
        for offer in group:
            if offer.key in memory.products:
                claims[memory.products[offer.key], at] += 1
    sharers = Counter(number for number, _ in claims)
    order = {source: at for at, source in enumerate(roles)}
    split = [(offer, at) for number, at in claims if sharers[number] > 1 for offer in groups[at]]
    for offer, at in sorted(split, key=lambda each: order[each[0].source]):
        known = memory.products.get(offer.key)
        if known is not None and memory.names.get(known) in names_for(name_of(offer, roles[offer.source]), offer.key):
            namesakes.setdefault(known, at)
    numbers: dict[int, int] = {}
    given = set()
    for number, at in sorted(claims, key=lambda claim: (claim[0], namesakes.get(claim[0]) != claim[1], -claims[claim])):
        if at not in numbers and number not in given:
            numbers[at] = number
            given.add(number)
    # The offers that were not listed go where their product went.
    heirs = {number: numbers[at] for number, at in claims if number not in given}
    memory.products.update({key: heirs[number] for key, number in memory.products.items() if number in heirs})
    in_use = given.union(memory.products.values())
    fresh, named = count(max(memory.names, default=0) + 1), {name: number for number, name in memory.names.items()}
    for at, group in enumerate(groups):
        if at not in numbers:
            # As the first source has it, which is usually the user's own.
            offer = next((offer for offer in group if name_of(offer, roles[offer.source])), group[0])
            names = names_for(name_of(offer, roles[offer.source]), offer.key)
            # A product that was merged into another comes back under its name.
            name = next((name for name in names if named.get(name) not in in_use), None)
            numbers[at] = number = named[name] if name in named else next(fresh)
            name = name or f"{names[0]} (#{number})"
            memory.names[number], named[name] = name, number
            in_use.add(number)
        memory.products.update((offer.key, numbers[at]) for offer in group)
    products = (Product(numbers[at], memory.names[numbers[at]], group, roles) for at, group in enumerate(groups))
    return sorted(products, key=lambda product: product.number)


def names_for(name: str, key: Key) -> list[str]:
    """What a product may be called after an offer. The first that is free is taken."""
    name = (name or " ".join(key))[:200]
    return [name, f"{name} ({key[0][:50]})"]
