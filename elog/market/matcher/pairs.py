"""One source against another: finds the pairs that are worth comparing, and compares them field by field."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from elog.market.matcher.differences import CEILINGS, DIFFERENCES, POSSIBLE, VALUES, Clue, differences
from elog.market.matcher.records import (
    Floats,
    Indices,
    Matrix,
    NormalizedOffer,
    Vectors,
    dots,
    frequencies,
    occurrences,
    ranks,
    weighted,
)
from elog.market.matcher.weights import second_listings, weigh
from elog.market.vocabulary import phrase

Link = tuple[int, int]
"""Two records, by their places among those of all sources. The lower comes first."""
_CLOSEST = 50
_EXPLAINED = 3
_NEIGHBOURS = 8
_WINDOW = 3
_KEPT = 6
_POSTINGS = 1500
"""How many rows a record's terms may lead to. Its rarest terms are used first."""
_ROWS_AT_ONCE = 1000
_RARE_CODE = 0.65
_PLAUSIBLE = 2.2
"""The sum of a pair's clues."""
_FEW = 1000
_SOME_CHANCE = 0.1
_COLUMNS = {clue: column for column, clue in enumerate(DIFFERENCES)}
_SORT_KEYS: list[Callable[[NormalizedOffer], str]] = [
    lambda record: " ".join(record.name),
    lambda record: " ".join(sorted(record.title)),
    lambda record: max(record.codes, key=len, default=""),
]


_SAME_CODE = Clue("model", "a model number is shared", 4), Clue("model", "one model number extends the other", 2.8)
CLUES = (
    Clue("name", "the words are alike", 0.7),
    Clue("name", "the spelling is alike", 4),
    Clue("name", "the other offer mentions the shorter name", 2.7),
    Clue("name", "the other offer mentions the longer name", 1.5),
    Clue("description", "the words are alike", 1.8),
    *_SAME_CODE,
    Clue("model", "the model numbers differ", -2),
    Clue("model", "the stated model numbers differ", -2),
    Clue("name", "the numbers differ", -2),
    Clue("name", "only one has a number", -0.3),
    Clue("brand", "the brands differ", -1.5),
    Clue("price", "the prices are close", 1),
    Clue("price", "the prices are far apart", -2.7),
)
_TELLING_WORDS = Clue("name", "words that only one has", 0)


def compare(
    records: Sequence[NormalizedOffer], split: int, vectors: Vectors, left: Indices, right: Indices
) -> tuple[list[Clue], Floats]:
    """The clues, and a row of their values for each pair."""
    ways = (left, right), (right, left)
    columns = [
        dots(vectors.titles, vectors.titles, left, right),
        dots(vectors.letters, vectors.letters, left, right),
        np.maximum(*(dots(vectors.shares, vectors.mentions, *sides) for sides in ways)),
        np.minimum(*(dots(vectors.stem_shares, vectors.stem_mentions, *sides) for sides in ways)),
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
    ratio = _price_ratio(a, b)
    gap = ratio and abs(math.log(ratio))
    return (
        shared,
        max(extended - shared, 0),
        max(differing - agreed, 0),
        bool(a.models and b.models) and not any(m in y.compact for x, y in ((a, b), (b, a)) for m in x.models),
        only_a and only_b,
        only_a != only_b,
        bool(a.brand or b.brand) and not _is_mentioned(a.brand, b) and not _is_mentioned(b.brand, a),
        0 if gap is None else max(1 - gap / 0.35, 0),
        0 if gap is None else min(max(gap - 0.35, 0), 1),
    )


def _mentions(record: NormalizedOffer, code: str) -> bool:
    """Whole: KX100 is not mentioned by KX100B."""
    return code in record.codes or (code in record.compact and not any(code in own for own in record.codes))


def _unmentioned(a: NormalizedOffer, b: NormalizedOffer) -> bool:
    """Whether a's name has a number that b lacks."""
    return any(len(number) < 2 or number.replace(".", "") not in b.compact for number in a.numbers - b.numbers)


def _is_mentioned(brand: str, record: NormalizedOffer) -> bool:
    first = brand.partition(" ")[0]
    return bool(brand) and (first in record.text or (len(first) > 3 and first in record.compact))


def _price_ratio(a: NormalizedOffer, b: NormalizedOffer) -> float | None:
    if not a.price or not b.price or (a.currency != b.currency and a.currency and b.currency):
        return None
    return a.price / b.price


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
    overlaps = {}
    for (first, ours), (second, theirs) in product(sides[0].items(), sides[1].items()):
        mine, yours = ours.total(), theirs.total()
        overlap = sum(min(ours[word] / mine, theirs[word] / yours) for word in ours.keys() & theirs.keys())
        overlaps[first, second] = overlap * (10 if phrase(first) == phrase(second) else 1)
    for first, second in sorted(overlaps, key=overlaps.__getitem__, reverse=True):
        if overlaps[first, second] > 0.3 and first in sides[0] and second in sides[1]:
            del sides[0][first], sides[1][second]
            yield first, second


def candidates(records: Sequence[NormalizedOffer], split: int, vectors: Vectors) -> tuple[Indices, Indices]:
    """Each record's likeliest partners across `split`. Their number, and the work, grow in step with the tables."""
    found = [*nearest_neighbours(vectors, split), *sorted_neighbourhood(records, split)]
    left, right = distinct(np.concatenate([np.empty((2, 0), np.intp), *found], axis=1))
    likeness = 2 * dots(vectors.letters, vectors.letters, left, right) + dots(vectors.texts, vectors.texts, left, right)
    kept = (np.minimum(ranks(left, likeness), ranks(right, likeness)) < _KEPT) & (likeness > 0)
    return left[kept], right[kept]


def distinct(pairs: Indices) -> tuple[Indices, Indices]:
    base = int(pairs.max(initial=0)) + 1
    return np.divmod(np.unique(pairs[0] * base + pairs[1]), base)


def sorted_neighbourhood(records: Sequence[NormalizedOffer], split: int) -> Iterator[Indices]:
    """One pass for each key: records that are near each other in its order."""
    for key in _SORT_KEYS:
        keys = list(map(key, records))
        order = np.array(sorted(filter(keys.__getitem__, range(len(keys))), key=keys.__getitem__), np.intp)
        for gap in range(1, _WINDOW):
            pairs = np.sort([order[:-gap], order[gap:]], axis=0)
            yield pairs[:, (pairs[0] < split) & (pairs[1] >= split)]


def nearest_neighbours(vectors: Vectors, split: int) -> Iterator[Indices]:
    for matrix in (vectors.letters, vectors.texts):
        left, right = matrix[:split], matrix[split:]
        for rows, columns in _nearest(left, right):
            yield np.array([rows, columns + split])
        for rows, columns in _nearest(right, left):
            yield np.array([columns, rows + split])


def _nearest(queries: Matrix, targets: Matrix) -> Iterator[tuple[Indices, Indices]]:
    costs, index = frequencies(targets), targets.T.tocsr()
    for start in range(0, queries.shape[0], _ROWS_AT_ONCE):
        scores = _rarest_terms(queries[start : start + _ROWS_AT_ONCE], costs) @ index
        best = []
        for first, end in zip(scores.indptr[:-1].tolist(), scores.indptr[1:].tolist(), strict=True):
            places = np.argpartition(scores.data[first:end], -min(_NEIGHBOURS, end - first)) if end > first else ()
            best.append(scores.indices[first:end][list(places[-_NEIGHBOURS:])])
        yield np.repeat(np.arange(len(best)) + start, list(map(len, best))), np.concatenate(best).astype(np.intp)


def _rarest_terms(queries: Matrix, costs: Indices) -> Matrix:
    sizes = np.diff(queries.indptr)
    order = np.lexsort((costs[queries.indices], np.repeat(np.arange(len(sizes)), sizes)))
    totals = np.concatenate([[0], np.cumsum(costs[queries.indices[order]])])
    spent = totals[1:] - np.repeat(totals[queries.indptr[:-1]], sizes)
    queries.data[order[spent > _POSTINGS]] = 0
    queries.eliminate_zeros()
    return queries


@dataclass(frozen=True)
class ScoredPairs:
    """The best few candidates of each record."""

    left: Indices
    right: Indices
    chances: Floats
    clues: Sequence[Clue]
    shares: Floats
    grades: NDArray[np.int8]
    """How sure each of DIFFERENCES is."""
    seconds: Mapping[Link, float]
    """The chances of pairs in which one offer has a better partner, which the other may be a second listing of."""

    def above(self, chance: float) -> Iterator[tuple[Link, float]]:
        kept = self.chances > chance
        links = zip(self.left[kept].tolist(), self.right[kept].tolist(), strict=True)
        return zip(links, self.chances[kept].tolist(), strict=True)

    def difference(self, link: Link) -> Clue | None:
        """The surest of those that limit the pair's chance."""
        for at in np.flatnonzero((self.left == link[0]) & (self.right == link[1])):
            return DIFFERENCES[self.grades[at].argmax()] if self.grades[at].any() else None
        return None

    def evidence(self, link: Link) -> tuple[float, list[tuple[Clue, float]]] | None:
        """The pair's chance and what each clue added, if it was compared."""
        for at in np.flatnonzero((self.left == link[0]) & (self.right == link[1])):
            return float(self.chances[at]), list(zip(self.clues, self.shares[at].tolist(), strict=True))
        return None


def score_pairs(
    everyone: Sequence[NormalizedOffer], ours: range, theirs: range, certain: Mapping[Link, bool]
) -> ScoredPairs | None:
    places = np.array([*ours, *theirs], np.intp)
    records, split = [everyone[place] for place in places.tolist()], len(ours)
    vectors = Vectors(records)
    told = {
        (a - ours.start, b - theirs.start + split): same
        for (a, b), same in certain.items()
        if a in ours and b in theirs
    }
    certain_pairs = np.array([*told], np.intp).reshape(-1, 2).T
    left, right = distinct(np.hstack([candidates(records, split, vectors), certain_pairs]))
    if not len(left):
        return None
    known = np.array([_known(records, link, told) for link in zip(left.tolist(), right.tolist(), strict=True)], float)
    clues, values = compare(records, split, vectors, left, right)
    same_code = values[:, [*map(CLUES.index, _SAME_CODE)]].sum(axis=1) > _RARE_CODE
    grades = np.zeros((len(left), len(DIFFERENCES)), np.int8)

    def grade(chosen: NDArray[np.bool_]) -> None:
        for at in np.flatnonzero(chosen).tolist():
            a, b = records[left[at]], records[right[at]]
            for clue, sureness in differences(a, b, _price_ratio(a, b), same_code=same_code[at]).items():
                grades[at, _COLUMNS[clue]] = sureness

    # Differences are slow to find, so they are sought in plausible pairs, and later in any other with a chance.
    plausible = (values @ [clue.weight for clue in clues] > _PLAUSIBLE) | (len(left) < _FEW)
    grade(plausible)
    clues += DIFFERENCES
    values = np.hstack([values, np.array(VALUES, np.float32)[grades]])
    weights = np.array([clue.weight for clue in clues])
    chances, shares = weigh(left, right, values, weights, vectors.unshared(left, right), known)
    seconds = list(second_listings(left, right, shares.sum(axis=1, dtype=float), chances))
    grade(~plausible & ((chances > _SOME_CHANCE) | np.isin(np.arange(len(left)), [at for at, *_ in seconds])))
    ceilings = np.take(CEILINGS, np.where(known == 0, grades.max(axis=1), 0))
    chances = np.minimum(chances, ceilings * (9 + chances) / 10)  # pairs under one ceiling keep their order

    kept = (np.minimum(ranks(left, chances), ranks(right, chances)) < _EXPLAINED) | (known != 0)
    listed_twice = {}
    for at, winner, chance in seconds:
        twins = (records[place] for place in {left[at], right[at]} ^ {left[winner], right[winner]})
        if chances[winner] > 0.5 and ceilings[at] == 1 and not known[at] and _may_be_one(*twins):
            listed_twice[int(places[left[at]]), int(places[right[at]])] = min(chance, CEILINGS[POSSIBLE])
            kept[at] = True
    links = places[left[kept]], places[right[kept]]
    return ScoredPairs(*links, chances[kept], [*clues, _TELLING_WORDS], shares[kept], grades[kept], listed_twice)


def _may_be_one(a: NormalizedOffer, b: NormalizedOffer) -> bool:
    """Of two offers of one source."""
    if a.models and b.models and not any(model in y.compact for x, y in ((a, b), (b, a)) for model in x.models):
        return False
    return max(differences(a, b, _price_ratio(a, b), same_code=False).values(), default=0) <= POSSIBLE


def _known(records: Sequence[NormalizedOffer], link: Link, told: Mapping[Link, bool]) -> int:
    if link in told:
        return 1 if told[link] else -1
    first, second = records[link[0]].barcode, records[link[1]].barcode
    return -1 if first and second and first != second else 0
