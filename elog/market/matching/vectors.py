"""The records of two sources as TF-IDF vectors. The left source's rows come first."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from elog.market.matching.records import NormalizedOffer

Matrix = Any
"""A SciPy CSR array."""
Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]

_PAIRS_AT_ONCE = 20_000


class Vectors:
    def __init__(self, records: Sequence[NormalizedOffer]) -> None:
        both, _ = occurrences([*(record.title for record in records), *(record.text for record in records)])
        titles, self.mentions = both[: len(records)], both[len(records) :]
        self.titles, self.texts = weighted(titles), weighted(self.mentions)
        chunks, spellings = occurrences(record.chunks for record in records)
        self.letters = weighted(chunks @ occurrences(map(_letter_groups, spellings or [""]))[0])
        self.shares = self.titles.multiply(self.titles).tocsr()
        """How much of its title each word makes up."""

    def unshared(self, left: Indices, right: Indices) -> Matrix:
        """For each pair, the words of either title that the other offer does not mention."""
        parts = []
        for start in range(0, len(left), _PAIRS_AT_ONCE):
            first, second = left[start : start + _PAIRS_AT_ONCE], right[start : start + _PAIRS_AT_ONCE]
            words = [(self.titles[own] > 0) > self.mentions[other] for own, other in ((first, second), (second, first))]
            parts.append(words[0] + words[1])
        return sparse.vstack(parts).astype(np.float32)


def occurrences(rows: Iterable[Iterable[str]]) -> tuple[Matrix, list[str]]:
    """A column for each term, and the terms."""
    columns: defaultdict[str, int] = defaultdict(count().__next__)
    indices: list[int] = []
    ends = [0]
    for terms in rows:
        indices += map(columns.__getitem__, terms)
        ends.append(len(indices))
    parts = np.ones(len(indices), np.float32), np.array(indices, np.int32), np.array(ends, np.int32)
    matrix = sparse.csr_array(parts, shape=(len(ends) - 1, max(len(columns), 1)))
    matrix.sum_duplicates()
    return matrix, list(columns)


def frequencies(matrix: Matrix) -> Indices:
    """In how many rows each term is."""
    return np.bincount(matrix.indices, minlength=matrix.shape[1])


def weighted(matrix: Matrix) -> Matrix:
    """Rows of length 1, in which a term counts once, and by its rarity."""
    matrix = matrix.tocsr(copy=True)
    matrix.sort_indices()
    # The added rows keep a table of a few rows from making every shared word look common.
    matrix.data = np.log((matrix.shape[0] + 20) / frequencies(matrix)[matrix.indices]).astype(np.float32)
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
    return matrix


def dots(first: Matrix, second: Matrix, left: Indices, right: Indices) -> Floats:
    """The product of first[left[i]] and second[right[i]], for each i."""
    found = np.zeros(len(left), np.float32)
    for start in range(0, len(left), _PAIRS_AT_ONCE):
        part = slice(start, start + _PAIRS_AT_ONCE)
        found[part] = first[left[part]].multiply(second[right[part]]).sum(axis=1)
    return found


def ranks(groups: Indices, scores: Floats) -> Indices:
    """Each entry's place in its group, 0 for the highest score."""
    order = np.lexsort((-scores, groups))
    ordered = groups[order]
    places = np.empty(len(order), np.intp)
    places[order] = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    return places


def _letter_groups(chunk: str) -> list[str]:
    padded = f" {chunk[:40]} "
    return [padded[at : at + size] for size in (3, 4) for at in range(len(padded) - size + 1)]
