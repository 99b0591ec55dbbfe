"""Which of a source's known offers each listed one is. Ids may be row numbers, so an id alone proves nothing."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import count
from typing import Generic, NamedTuple, TypeVar

from rapidfuzz.fuzz import ratio

from elog.engine.values.prices import parse_price
from elog.market.cells import barcode, is_blank
from elog.market.headers import Roles
from elog.market.offers import Key, Offer, column_with, roles_by_source
from elog.market.vocabulary import COLOURS, Vocabulary, phrase, plain, words_of

Known = TypeVar("Known", bound=Hashable)
_DETAILS = ("brand", "description", "attribute", "category")
_PART = re.compile(r"\d+(?:\.\d+)?|[^\W\d]+")
_ROW_NUMBER = re.compile(r"\D{0,4}\d{1,6}")
_CLOSE_PRICE, _FAR_PRICE = 1.15, 2
_MOST_WITH_A_WORD = 20


class Traits(NamedTuple):
    """What an offer is recognised by. A part that its shop does not give is empty."""

    name: str
    barcode: str
    model: str
    details: int
    """A checksum of the other columns, which tells namesakes apart."""
    price: str

    @property
    def words(self) -> str:
        return _phrase(self.name)

    @property
    def essence(self) -> tuple[str, str, str]:
        """While this stays, the offer need not be matched again."""
        return self.words, self.barcode, self.model

    def contradicts(self, other: "Traits") -> bool:
        """Only a barcode outweighs a model number."""
        if self.barcode and other.barcode:
            return self.barcode != other.barcode
        return bool(self.model and other.model) and self.model not in other.model and other.model not in self.model


Listed = tuple[str, Traits]
"""With the shop's id."""
_phrase = lru_cache(maxsize=1 << 16)(phrase)


def name_of(offer: Offer, roles: Roles) -> str:
    return " ".join(plain(offer.values.get(column_with("name", roles), "")).split())


def traits_of(offer: Offer, roles: Roles) -> Traits:
    cells: dict[str | None, list[str]] = {}
    for column, text in offer.values.items():
        if not is_blank(text):
            cells.setdefault(roles.get(column), []).append(text)
    details = "\n".join(sorted(text for role in _DETAILS for text in cells.get(role, ())))
    return Traits(
        name_of(offer, roles),
        next(filter(None, map(barcode, cells.get("barcode", ()))), ""),
        _phrase(min(cells.get("model", [""]))).replace(" ", ""),
        zlib.crc32(details.encode(errors="replace")),
        cells.get("price", [""])[0],
    )


def spare_id(id: str, taken: Container[str]) -> str:
    """For an offer whose id the shop has given to another product."""
    names = (f"{id} (earlier{f' {number}' if number > 1 else ''})" for number in count(1))
    return next(name for name in names if name not in taken)


def recognise(
    listed: Sequence[Listed],
    known: Mapping[Known, Listed],
    priced: Container[Known] = (),
    former_names: Mapping[Known, Iterable[str]] | None = None,
) -> dict[int, Known]:
    """The known offer of each listed one that has any, by its place. No two get the same.

    `priced` are those that another list of the same day has. A mere namesake of one is a second offer.
    """
    pairing = _Pairing(listed, known)
    pairing.by(lambda id, traits: (id, traits.essence, traits.details))
    pairing.by(lambda _, traits: any(traits.essence) and (traits.essence, traits.details))
    pairing.by(lambda id, traits: (id, traits.essence))
    pairing.by(lambda _, traits: traits.barcode and traits.essence)
    pairing.by(lambda id, traits: traits.words and (id, traits.words))
    pairing.by(lambda _, traits: traits.words and traits.essence, but=priced)
    pairing.by(lambda _, traits: traits.words, but=priced)
    # One that several offers have is a placeholder, or that of a family.
    uses = Counter(traits.barcode for _, traits in listed) | Counter(traits.barcode for _, traits in known.values())
    pairing.by(lambda _, traits: uses[traits.barcode] == 1 and traits.barcode)
    pairing.by_former_name(former_names or {}, priced)
    pairing.by_rewording(priced)
    return pairing.found


def may_be_reworded(id: str, earlier: str, name: str) -> bool:
    """Whether an id that had one name and now has another may still be the same offer's."""
    return bool(recognise([(id, Traits(name, "", "", 0, ""))], {id: (id, Traits(earlier, "", "", 0, ""))}))


def names_of(offers: Sequence[Offer]) -> dict[Key, str]:
    roles = roles_by_source(offers)
    return {offer.key: name_of(offer, roles[offer.source]) for offer in offers}


def with_lasting_ids(offers: Sequence[Offer]) -> list[Offer]:
    """For a table of several days, where an earlier row with the same id may be another product."""
    latest = {offer.key: offer for offer in offers}
    if len(latest) == len(offers):
        return list(offers)
    roles = roles_by_source(offers)
    traits = {key: traits_of(offer, roles[offer.source]) for key, offer in latest.items()}
    ids = {(source, each.essence): id for (source, id), each in traits.items()}
    taken, found = {id for _, id in latest}, []
    for offer in offers:
        own, last, id = traits_of(offer, roles[offer.source]), traits[offer.key], offer.id
        if own.essence != last.essence:
            if (offer.source, own.essence) in ids:
                id = ids[offer.source, own.essence]
            elif not recognise([(id, last)], {id: (id, own)}):
                id = ids[offer.source, own.essence] = spare_id(id, taken)
                taken.add(id)
        found.append(offer if id == offer.id else replace(offer, id=id))
    return found


class _Pairing(Generic[Known]):
    """Each step pairs some of the offers that the surer steps have left."""

    def __init__(self, listed: Sequence[Listed], known: Mapping[Known, Listed]) -> None:
        self.found: dict[int, Known] = {}
        self._listed, self._known = listed, known
        self._new, self._old = dict(enumerate(listed)), dict(known)

    def by(self, key: Callable[[str, Traits], Hashable], but: Container[Known] = ()) -> None:
        """Those with one key, in their order. An empty key is none."""
        waiting: dict[Hashable, dict[Known, Traits]] = {}
        for old, (id, traits) in self._old.items() if self._new else ():
            if old not in but:
                waiting.setdefault(key(id, traits), {})[old] = traits
        for place, (id, traits) in list(self._new.items()):
            wanted = key(id, traits)
            alike = waiting.get(wanted, {}) if wanted else {}
            for old in alike:
                if not traits.contradicts(alike[old]):
                    del alike[old]
                    self._pair(place, old)
                    break

    def by_former_name(self, names: Mapping[Known, Iterable[str]], priced: Container[Known]) -> None:
        holders = {words: old for old in self._old if old not in priced for words in names.get(old, ()) if words}
        for place, (_, traits) in list(self._new.items()):
            old = holders.get(traits.words)
            if old is not None and old in self._old and not traits.contradicts(self._old[old][1]):
                self._pair(place, old)

    def by_rewording(self, priced: Container[Known]) -> None:
        ids = {id for id, _ in self._listed}
        moved = [(self._listed[at][0], self._known[old][0]) for at, old in self.found.items()]
        earlier_ids = {id for id, _ in self._known.values()}
        shifting = any(new != old and (old in ids or new in earlier_ids) for new, old in moved)
        holders = {id: old for old, (id, _) in self._old.items()}
        for place, (id, traits) in list(self._new.items()):
            old = holders.get(id)
            if old is not None and old in self._old:
                # Two files of one day may both count their rows from 1.
                is_row = bool(_ROW_NUMBER.fullmatch(id))
                if _is_reworded(self._old[old][1], traits, is_row, wary=shifting or (is_row and old in priced)):
                    self._pair(place, old)
        if shifting:
            self._by_rewording_and_shift(priced)

    def _by_rewording_and_shift(self, priced: Container[Known]) -> None:
        """Only where each is the other's one candidate."""
        having: dict[str, list[Known]] = {}
        for old, (_, traits) in self._old.items():
            for word in set(traits.words.split()) if old not in priced else ():
                having.setdefault(word, []).append(old)
        pairs = []
        for place, (_, traits) in self._new.items():
            lists = (having.get(word, ()) for word in traits.words.split())
            near = {old for found in lists if len(found) <= _MOST_WITH_A_WORD for old in found}
            pairs += [(place, old) for old in near if _is_reworded(self._old[old][1], traits, True, wary=True)]
        places, olds = Counter(place for place, _ in pairs), Counter(old for _, old in pairs)
        for place, old in pairs:
            if places[place] == olds[old] == 1:
                self._pair(place, old)

    def _pair(self, place: int, old: Known) -> None:
        self.found[place] = old
        del self._new[place], self._old[old]


def _is_reworded(old: Traits, new: Traits, is_row_number: bool, *, wary: bool) -> bool:
    """`wary` is for ids that are known to mean nothing."""
    if old.contradicts(new):
        return False
    if not old.words or not new.words:
        return not wary
    (before, old_codes), (after, new_codes) = _parts(old.name), _parts(new.name)
    lost, added = _lacking(before, after), _lacking(after, before)
    if not lost and not added:
        return True
    for is_telling in (lambda word: word[0].isdigit(), COLOURS.__contains__):
        if any(map(is_telling, lost)) and any(map(is_telling, added)):
            return False
    gap = _price_gap(old.price, new.price)
    shared = max(1 - len(lost) / len(before), 1 - len(added) / len(after))
    if gap > _FAR_PRICE and (is_row_number or wary):
        return False
    if (old.model and old.model == new.model) or (old_codes & new_codes and not old_codes ^ new_codes):
        return shared >= 0.5 or not wary
    if wary:
        return shared == 1 and gap <= _CLOSE_PRICE
    return shared == 1 or (shared >= 0.5 and (gap <= _CLOSE_PRICE or not is_row_number))


@cache
def _vocabulary() -> Vocabulary:
    return Vocabulary()


@lru_cache(maxsize=1 << 12)
def _parts(name: str) -> tuple[list[str], set[str]]:
    """Its words, with NA2820 as two, and what may be model numbers."""
    chunks, quantities = _vocabulary().cleanse(name[:300])
    measures = {f"{quantity.value}{quantity.unit}".lower() for quantity in quantities}
    joined = ("".join(words_of(chunk)) for chunk in chunks)
    codes = {each for each in joined if len(each) > 3 and not each.isalpha() and not each.isdigit()}
    return _PART.findall(" ".join(chunks)) or [name], codes - measures


def _lacking(words: list[str], others: list[str]) -> list[str]:
    """A word is not lacking if it is only misspelt, or joined to its neighbour."""
    joined = "".join(others)
    return [
        word
        for word in words
        if word not in others
        and (word[0].isdigit() or len(word) < 3 or not (word in joined or any(ratio(word, o) > 82 for o in others)))
    ]


def _price_gap(first: str, second: str) -> float:
    """The higher over the lower, and 1 if one is unknown."""
    amounts = [float(price.amount) for price in map(parse_price, (first, second)) if price and price.amount > 0]
    return max(amounts) / min(amounts) if amounts else 1
