"""Compares pairs field by field. Each clue is a number from 0 to 1, and 0 where a field is missing."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from elog.market.cleansing.words import phrase
from elog.market.matching.records import NormalizedOffer
from elog.market.matching.vectors import Floats, Indices, Vectors, dots, occurrences, weighted


class Clue(NamedTuple):
    field: str
    meaning: str
    weight: float
    """In log odds, before anything is known about the tables."""


_CLOSEST = 50
CLUES = (
    Clue("name", "the words are alike", 0.7),
    Clue("name", "the spelling is alike", 4),
    Clue("name", "the other offer mentions the shorter name", 2.7),
    Clue("name", "the other offer mentions the longer name", 0.7),
    Clue("description", "the words are alike", 1.8),
    Clue("model", "a model number is shared", 4),
    Clue("model", "one model number extends the other", 1.5),
    Clue("model", "the model numbers differ", -2),
    Clue("model", "the stated model numbers differ", -2),
    Clue("name", "the numbers differ", -2),
    Clue("name", "only one has a number", -0.3),
    Clue("quantity", "the quantities differ", -1.5),
    Clue("brand", "the brands differ", -1.5),
    Clue("price", "the prices are close", 1),
    Clue("price", "the prices are far apart", -2.7),
    Clue("colour", "the colours differ", -2.5),
)


def compare(
    records: Sequence[NormalizedOffer], split: int, vectors: Vectors, left: Indices, right: Indices
) -> tuple[list[Clue], Floats]:
    """The clues, and a row of their values for each pair."""
    mentioned = [dots(vectors.shares, vectors.mentions, *sides) for sides in ((left, right), (right, left))]
    columns = [
        dots(vectors.titles, vectors.titles, left, right),
        dots(vectors.letters, vectors.letters, left, right),
        np.maximum(*mentioned),
        np.minimum(*mentioned),
        dots(vectors.texts, vectors.texts, left, right),
    ]
    rarity = _rarity_of_codes(records, split)
    rows = (_fields(records[a], records[b], rarity) for a, b in zip(left.tolist(), right.tolist(), strict=True))
    columns += list(np.fromiter(rows, np.dtype((np.float32, len(CLUES) - len(columns))), len(left)).T)
    clues = list(CLUES)
    closest = np.argsort(-columns[1])[:_CLOSEST]
    for column, likeness, differ in _attributes(records, split, left, right):
        # Where even the closest pairs never agree, as on shops' own numbers, the column says nothing.
        if len(left) < _CLOSEST or np.count_nonzero(likeness[closest]) > differ[closest].sum() / 4:
            clues += [Clue(column, "the values are alike", 0.5), Clue(column, "the values differ", -1)]
            columns += [likeness, differ]
    return clues, np.column_stack(columns)


def _rarity_of_codes(records: Sequence[NormalizedOffer], split: int) -> dict[str, float]:
    """A code that many offers of one source have, such as 1080p, names no model."""
    left, right = (Counter(code for each in side for code in each.codes) for side in (records[:split], records[split:]))
    return {code: min(len(code) / 6, 1) / math.sqrt(count) for code, count in (left | right).items()}


def _fields(a: NormalizedOffer, b: NormalizedOffer, rarity: dict[str, float]) -> tuple[float, ...]:
    shared = max((rarity[code] for x, y in ((a, b), (b, a)) for code in x.codes if _mentions(y, code)), default=0)
    extended = differing = 0.0
    for first in a.codes[:6]:
        for second in b.codes[:6]:
            weight = min(rarity[first], rarity[second])
            if first != second and (first in second or second in first):
                extended = max(extended, weight)
            elif first != second:
                differing = max(differing, weight)
    agreed = max(shared, extended)
    only_a, only_b = _unmentioned(a, b), _unmentioned(b, a)
    gap = _price_gap(a, b)
    return (
        shared,
        max(extended - shared, 0),
        max(differing - agreed, 0),
        bool(a.models and b.models) and not any(m in y.compact for x, y in ((a, b), (b, a)) for m in x.models),
        only_a and only_b,
        only_a != only_b,
        _quantities_differ(a, b),
        bool(a.brand or b.brand) and not _is_mentioned(a.brand, b) and not _is_mentioned(b.brand, a),
        0 if gap is None else max(1 - gap / 0.35, 0),
        0 if gap is None else min(max(gap - 0.35, 0), 1),
        not (a.colours <= b.colours or b.colours <= a.colours),
    )


def _mentions(record: NormalizedOffer, code: str) -> bool:
    """Whole: KX100 is not mentioned by KX100B."""
    return code in record.codes or (code in record.compact and not any(code in own for own in record.codes))


def _unmentioned(a: NormalizedOffer, b: NormalizedOffer) -> bool:
    """Whether a's name has a number that b lacks."""
    return any(len(number) < 2 or number.replace(".", "") not in b.compact for number in a.numbers - b.numbers)


def _quantities_differ(a: NormalizedOffer, b: NormalizedOffer) -> bool:
    if not a.quantities or not b.quantities:
        return False
    unmatched = [
        {own.dimension for own in x.quantities if not any(map(own.agrees_with, y.quantities + y.measurements))}
        for x, y in ((a, b), (b, a))
    ]
    return not unmatched[0].isdisjoint(unmatched[1])


def _is_mentioned(brand: str, record: NormalizedOffer) -> bool:
    first = brand.partition(" ")[0]
    return bool(brand) and (first in record.text or (len(first) > 3 and first in record.compact))


def _price_gap(a: NormalizedOffer, b: NormalizedOffer) -> float | None:
    if not a.price or not b.price or (a.currency != b.currency and a.currency and b.currency):
        return None
    return abs(math.log(a.price / b.price))


def _attributes(
    records: Sequence[NormalizedOffer], split: int, left: Indices, right: Indices
) -> Iterator[tuple[str, Floats, Floats]]:
    """The other columns that both sources have, under whatever headers."""
    for first, second in _aligned(records[:split], records[split:]):
        cells = (record.attributes.get(first if at < split else second, ()) for at, record in enumerate(records))
        matrix = weighted(occurrences(cells)[0])
        likeness, filled = dots(matrix, matrix, left, right), np.diff(matrix.indptr) > 0
        yield first, likeness, (filled[left] & filled[right] & (likeness == 0)).astype(np.float32)


def _aligned(left: Sequence[NormalizedOffer], right: Sequence[NormalizedOffer]) -> Iterator[tuple[str, str]]:
    sides: list[dict[str, Counter[str]]] = [{}, {}]
    for columns, records in zip(sides, (left, right), strict=True):
        for record in records:
            for column, words in record.attributes.items():
                columns.setdefault(column, Counter()).update(words)
    overlaps = {
        (first, second): sum(min(ours[word] / mine, theirs[word] / yours) for word in ours.keys() & theirs.keys())
        * (10 if phrase(first) == phrase(second) else 1)
        for first, ours in sides[0].items()
        for second, theirs in sides[1].items()
        if (mine := ours.total()) and (yours := theirs.total())
    }
    for first, second in sorted(overlaps, key=overlaps.__getitem__, reverse=True):
        if overlaps[first, second] > 0.3 and first in sides[0] and second in sides[1]:
            del sides[0][first], sides[1][second]
            yield first, second
