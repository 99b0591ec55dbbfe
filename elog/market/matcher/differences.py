"""Why two offers with much the same name may still be two products.

Likeness is weighed against the rest of the tables, which says little in a short table, or in one that lacks the true
partner. A difference is read from the two offers alone, and limits their chance however alike they are.
"""

import math
import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from elog.market.matcher.qualifiers import KINDS, SHADES
from elog.market.matcher.records import NormalizedOffer
from elog.market.vocabulary import COLOURS, Quantity, abbreviates

NONE, POSSIBLE, PROBABLE, CERTAIN = range(4)
"""How sure a difference is."""
CEILINGS = (1, 0.8, 0.4, 0.05)
"""The highest chance of a pair, by its surest difference: matched, likely, up for review, apart."""
VALUES = (0, 0.15, 0.67, 1)
"""As a clue, by how sure it is."""
_GENERATION = re.compile(r"[2-9]|ii|iii|iv")
_DIGITS = re.compile(r"[\d.]+")
_LETTERED_NUMBER = re.compile(r"(\d+)[a-z]{1,2}")


class Clue(NamedTuple):
    """Its value for a pair is from 0 to 1, and 0 where a field is missing."""

    field: str
    meaning: str
    weight: float
    """In log odds, before anything is known about the tables."""


DIFFERENCES = (
    ACCESSORY := Clue("name", "one is an accessory", -4),
    PACK := Clue("quantity", "the packs differ", -4),
    BUNDLE := Clue("name", "only one is a bundle", -1.5),
    CONDITION := Clue("condition", "only one is new", -4),
    EDITION := Clue("name", "the editions differ", -3),
    CHOICE := Clue("name", "they are different variants", -3),
    COLOUR := Clue("colour", "the colours differ", -3.7),
    QUANTITY := Clue("quantity", "the quantities differ", -2.2),
    NUMBER := Clue("name", "one has another number in the same place", -2.2),
    WORD := Clue("name", "one has another word in the same place", -1.5),
    ADDITION := Clue("name", "one adds to the other's name, at a very different price", -3),
    EXTRA := Clue("name", "one has a word more, which may name a variant", 0),
    SHADE := Clue("colour", "the colours have different names", 0),
    PRICE := Clue("price", "one costs several times the other", 0),
)


class Side(NamedTuple):
    """One offer of a pair."""

    record: NormalizedOffer
    own: list[str]
    """The words of its name that the other lacks."""
    ratio: float | None
    """Its price over the other's."""

    def costs_under(self, ratio: float) -> bool:
        return self.ratio is not None and self.ratio < ratio


def differences(a: NormalizedOffer, b: NormalizedOffer, ratio: float | None, *, same_code: bool) -> dict[Clue, int]:
    """How sure each is. `ratio` is a's price over b's, and `same_code` says that they share a rare model number."""
    ours, theirs = Side(a, _unmentioned(a, b), ratio), Side(b, _unmentioned(b, a), ratio and 1 / ratio)
    # Shops word one model differently. But an accessory or a variant also quotes the model, with the rest of its name.
    same_model = not set(a.models).isdisjoint(b.models)
    same_code = same_code and _are_worded_apart(ours, theirs) and (ratio is None or 0.2 < ratio < 5)
    found: dict[Clue, int] = {}
    for clue, grade in (*_added(ours, theirs), *_added(theirs, ours), *_opposed(ours, theirs)):
        is_stated = clue is CONDITION or (clue, grade) == (PACK, CERTAIN)
        excused = not is_stated and (same_model or (same_code and clue not in (QUANTITY, COLOUR, SHADE, CHOICE)))
        if excused:
            is_synonym = clue is WORD and not are_far_apart(a.price, b.price, 1.7)
            grade = NONE if is_synonym else grade - 1
        if grade > found.get(clue, NONE):
            found[clue] = grade
    return found


def _unmentioned(a: NormalizedOffer, b: NormalizedOffer) -> list[str]:
    return [word for word in a.name if word not in b.text and not _is_spelled_in(word, b)]


def _is_spelled_in(word: str, record: NormalizedOffer) -> bool:
    """However the record divides its words."""
    if word.isdecimal() and word in record.numbers:
        return True
    return len(word) > 3 and word.replace(".", "") in record.compact


def _are_worded_apart(ours: Side, theirs: Side) -> bool:
    """Whether neither name is the other with words put in."""
    short, long = sorted((ours.record.name, theirs.record.name), key=len)
    words = iter(long)
    return not all(word in words for word in short)


def _added(ours: Side, theirs: Side) -> Iterator[tuple[Clue, int]]:
    """What one offer is and the other is not. The price tells a word that matters from a fuller description."""
    qualifiers, other = ours.record.qualifiers, theirs.record
    if qualifiers.target or qualifiers.accessories:
        yield ACCESSORY, _as_accessory(ours, theirs)
    if not other.qualifiers.counts and any(_is_pack_of(count, ours, other) for count in qualifiers.counts):
        yield PACK, PROBABLE if ours.ratio is None else CERTAIN if theirs.costs_under(0.7) else NONE
    if not other.qualifiers.bundles and any(word not in other.compact for word in qualifiers.bundles):
        is_dearer = theirs.costs_under(0.9)
        yield BUNDLE, PROBABLE if is_dearer or (not theirs.own and not ours.costs_under(1)) else POSSIBLE
    for edition, of in qualifiers.editions:
        if _lacks_edition(other, edition, of):
            yield EDITION, POSSIBLE if edition in other.text else PROBABLE
    if ours.own and len(theirs.own) <= 1 and ours.costs_under(0.3):
        yield ADDITION, PROBABLE
    elif ours.own and not theirs.own and (ours.costs_under(0.55) or theirs.costs_under(0.55)):
        yield ADDITION, POSSIBLE
    elif len(ours.own) == 1 and not theirs.own and _GENERATION.fullmatch(ours.own[0]) and theirs.costs_under(0.8):
        yield EDITION, POSSIBLE
    elif not theirs.own and _has_extra_word(ours, other):
        yield EXTRA, POSSIBLE
    for match in filter(None, map(_LETTERED_NUMBER.fullmatch, ours.own)):
        # Pixel 8a is no Pixel 8, but 8 GB says nothing against it.
        if match[1] in other.name and match[1] not in ours.record.name and match[0] not in ours.record.measures:
            yield NUMBER, PROBABLE


def _has_extra_word(ours: Side, other: NormalizedOffer) -> bool:
    """Whether it is the other's name with one word put in, as in "Cola Zero 1 l". A name may start with a brand."""
    record, word = ours.record, "".join(ours.own)
    if not word.isalpha() or word == record.name[0] or [each for each in record.name if each != word] != other.name:
        return False
    if word in COLOURS or word in SHADES:
        return bool(_colours(other))
    is_accessory = record.qualifiers.accessories != other.qualifiers.accessories  # which the price has graded
    if is_accessory or word in record.brand.split() or not KINDS.isdisjoint((word, word.removesuffix("s"))):
        return False
    # A model number says which variant it is.
    return set(record.codes).isdisjoint(other.codes)


def _colours(record: NormalizedOffer) -> frozenset[str]:
    return record.colours | SHADES.intersection(record.name)


def _is_pack_of(count: int, ours: Side, other: NormalizedOffer) -> bool:
    return count > 1 and f"{count}pcs" in ours.own and str(count) not in other.numbers


def _lacks_edition(record: NormalizedOffer, edition: str, of: str) -> bool:
    if (of and of not in record.name) or edition in record.title or ("grade", edition) in record.qualifiers.choices:
        return False
    # It may be spelled otherwise, or be joined to a model, as in 305XL.
    is_joined = any(edition in (word[-len(edition) :], word.strip("0123456789"), word[:3]) for word in record.title)
    return not is_joined and all(edition != own for own, _ in record.qualifiers.editions)


def _as_accessory(ours: Side, theirs: Side) -> int:
    qualifiers, other = ours.record.qualifiers, theirs.record
    # Where both name one, as in "case" and "cover", they may be the same accessory.
    # A description names many accessories, so it counts only where the price is right.
    mentioned = "".join(other.title) if ours.costs_under(0.3) else other.compact
    is_named = set(other.qualifiers.accessories) <= set(qualifiers.accessories) and any(
        word not in mentioned for word in qualifiers.accessories
    )
    are_alike = not set(qualifiers.accessories).isdisjoint(other.qualifiers.accessories)
    if _is_for(ours, other):
        return POSSIBLE + is_named if are_alike else CERTAIN if ours.costs_under(0.5) or is_named else PROBABLE
    if not is_named or (are_alike and not ours.costs_under(0.5)):
        return NONE
    if ours.costs_under(0.5):
        return CERTAIN if ours.costs_under(0.3) or not theirs.own else PROBABLE
    if ours.ratio is None or ours.costs_under(0.7):
        return POSSIBLE if theirs.own else PROBABLE
    return POSSIBLE if not theirs.own and (ours.costs_under(0.85) or theirs.costs_under(0.7)) else NONE


def _is_for(ours: Side, other: NormalizedOffer) -> bool:
    """Whether it names the other as what it is for, and not as what it is."""
    subject, target = ours.record.qualifiers.subject, ours.record.qualifiers.target
    named = [word for word in other.qualifiers.subject if word in target and word not in subject]
    if not named or all(word in other.qualifiers.subject or word in other.brand for word in subject):
        return False
    shared = [word for word in other.name if word in subject]
    return other.name[0] not in shared and len(named) > len(shared) - 2 * (named[0] == other.name[0])


def _opposed(ours: Side, theirs: Side) -> Iterator[tuple[Clue, int]]:
    """What both offers state, and differently."""
    a, b = ours.record, theirs.record
    if a.qualifiers.is_used != b.qualifiers.is_used:
        yield CONDITION, CERTAIN
    if (
        a.qualifiers.counts
        and b.qualifiers.counts
        and _totals(a.qualifiers.counts).isdisjoint(_totals(b.qualifiers.counts))
    ):
        yield PACK, CERTAIN
    if a.qualifiers.choices and b.qualifiers.choices:
        stated = {name for name, _ in a.qualifiers.choices} & {name for name, _ in b.qualifiers.choices}
        if stated - {name for name, value in a.qualifiers.choices if (name, value) in b.qualifiers.choices}:
            yield CHOICE, PROBABLE
    if not (a.colours <= b.colours or b.colours <= a.colours):
        yield COLOUR, PROBABLE
    elif all(_colours(side.record).intersection(side.own) for side in (ours, theirs)) and not a.colours & b.colours:
        yield SHADE, POSSIBLE
    if a.quantities and b.quantities and _unmatched(a, b) & _unmatched(b, a) - {"count"}:
        yield QUANTITY, PROBABLE
    if bool(ours.own) != bool(theirs.own) and len(a.name) == len(b.name):
        # 34/32 has every number of 32/32.
        changed = [words for words in zip(a.name, b.name, strict=True) if words[0] != words[1]]
        if len(changed) == 1 and "".join(changed[0]).isdecimal():
            yield NUMBER, PROBABLE
    if ours.own and theirs.own:
        if not _places_of_numbers(ours).isdisjoint(_places_of_numbers(theirs)):
            yield NUMBER, PROBABLE
        elif any(map(str.isdecimal, ours.own)) and any(map(str.isdecimal, theirs.own)):
            yield NUMBER, POSSIBLE
        else:
            yield WORD, _as_swap(ours, theirs)
    if ours.ratio and are_far_apart(a.price, b.price):
        yield PRICE, PROBABLE if are_far_apart(a.price, b.price, 5) else POSSIBLE


def are_far_apart(first: float, second: float, times: float = 2.5) -> bool:
    """Of two prices, which are 0 if unknown. No sale explains such a gap."""
    return 0 < times * min(first, second) < max(first, second)


def _totals(counts: tuple[int, ...]) -> set[int]:
    """Two boxes of 50 are sold as 100, and "100 (2 x 50)" is 100 too."""
    largest, *others = sorted(set(counts), reverse=True)
    return {largest} if math.prod(others) == largest else {largest * math.prod(others)}


def _unmatched(a: NormalizedOffer, b: NormalizedOffer) -> set[str]:
    """The dimensions in which a's name has a quantity that b lacks."""
    theirs = b.quantities + b.measurements
    return {own.dimension for own in a.quantities if not any(_is_about(own, each) for each in theirs)}


def _is_about(a: Quantity, b: Quantity) -> bool:
    """A screen of 15.6 inches is also sold as one of 15."""
    low, high = sorted((a.value, b.value))
    return a.agrees_with(b) or (a.unit == b.unit and 10 <= low == int(high))


def _places_of_numbers(side: Side) -> set[str]:
    """What stands around the numbers that the other lacks. W32 and W34 have one place, as Hero11 and Hero 12 do."""
    places = set[str]()
    for before, word, after in _own_in_context(side):
        if word.isdecimal():
            places.update((f"{before or '^'}0", f"0 {after}"))
        elif not word.isalpha() and word not in side.record.measures:
            places.add(_DIGITS.sub("0", word))
    return places - {"^0", "0 "}


def _as_swap(ours: Side, theirs: Side) -> int:
    """Whether a word that only one has stands where one of the other's does, and is no spelling of it."""
    if min(len(ours.own), len(theirs.own)) > 1:
        return NONE
    for first, second in product(_own_in_context(ours), _own_in_context(theirs)):
        short, long = sorted((first[1], second[1]), key=len)
        if not (short + long).isalpha() or short[:3] == long[:3] or abbreviates(short, long):
            continue
        if first[1] not in ours.record.chunks or second[1] not in theirs.record.chunks:
            continue  # a part of a model number
        if first[::2] == second[::2] and len(ours.own) == len(theirs.own):
            return PROBABLE
        # A name starts with what the product is, and goes on to praise it.
        if first[0] == second[0] and first[0] in ours.record.name[:2] and first[0] in theirs.record.name[:2]:
            return POSSIBLE
    return NONE


def _own_in_context(side: Side) -> list[tuple[str, str, str]]:
    """Each word that the other offer lacks, between its neighbours."""
    name = ["", *side.record.name, ""]
    return [(name[at - 1], word, name[at + 1]) for at, word in enumerate(name) if word in side.own]
