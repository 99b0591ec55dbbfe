"""The pairs that are worth comparing. Their number, and the work to find them, grow in step with the tables."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from elog.market.matching.records import NormalizedOffer
from elog.market.matching.vectors import Indices, Matrix, Vectors, dots, frequencies, ranks

_NEIGHBOURS = 8
_WINDOW = 3
_KEPT = 6
_POSTINGS = 1500
"""How many rows a record's terms may lead to. Its rarest terms are used first."""
_ROWS_AT_ONCE = 1000
_KEYS: list[Callable[[NormalizedOffer], str]] = [
    lambda record: " ".join(record.name),
    lambda record: " ".join(sorted(record.title)),
    lambda record: max(record.codes, key=len, default=""),
]


def candidates(records: Sequence[NormalizedOffer], split: int, vectors: Vectors) -> tuple[Indices, Indices]:
    """Each record's likeliest partners on the other side of `split`."""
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
    for key in _KEYS:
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
