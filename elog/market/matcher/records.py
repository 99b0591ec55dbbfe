"""Offers cleansed for comparison, and as TF-IDF vectors."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from elog.market.cells import Pricing, barcode, barcodes_in, is_blank
from elog.market.headers import Roles
from elog.market.matcher.qualifiers import is_condition, qualifiers_of, respell
from elog.market.offers import Offer
from elog.market.sightings import prices_of
from elog.market.vocabulary import COLOURS, Quantity, Vocabulary, phrase, words_of

_READ_OF_A_CELL = 600
"""Characters. What follows in a description is rarely about the product alone."""
_COMPARED = ("name", "brand", "model", "description", "attribute", "category", "barcode")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_RUN = re.compile(r"\d+|[^\W\d]+")
_DIGIT = re.compile(r"\d")
Matrix = Any
"""A SciPy CSR array."""
Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
_PAIRS_AT_ONCE = 20_000


class NormalizedOffer:
    def __init__(self, offer: Offer, roles: Roles, vocabulary: Vocabulary) -> None:
        self.name: list[str] = []
        """The words of the name."""
        self.quantities: list[Quantity] = []
        """Of the name."""
        self.measurements: list[Quantity] = []
        """Of the other columns, where shops measure differently: with the packaging or without."""
        self.attributes: dict[str, list[str]] = {}
        self.brand = ""
        self.price = 0.0
        """0 if unknown. It only weighs a pair, and is never shown."""
        self.currency: str | None = None
        title, text, chunks, models, stated, mentioned = [], [], list[str](), [], None, set()
        for column, cell in offer.values.items():
            role = roles.get(column)
            if role not in _COMPARED or is_blank(cell):
                continue
            if role == "barcode":
                stated = stated or barcode(cell)
                continue
            words, parts, quantities, barcodes = _read(cell, role == "name", vocabulary)
            mentioned.update(barcodes)
            if role != "category":
                text += words
            if role in ("name", "brand", "model"):
                title += words
                chunks += parts
            if role == "name":
                self.name, self.quantities = words, quantities
            elif role == "brand":
                self.brand = " ".join(words)
            elif role == "model":
                models.append(phrase(cell).replace(" ", "").replace(".", ""))
            elif role != "description":
                self.attributes[column] = words
                self.measurements += quantities
        self.title = list(dict.fromkeys(title))
        """The words of the name, the brand and the model number."""
        self.chunks = list(dict.fromkeys(chunks))
        """The title as spaces divide it, without punctuation: PS-LX350 is one chunk."""
        self.text = list(dict.fromkeys(text))
        """The words of every column. `compact` has them run together."""
        self.compact = "".join(text).replace(".", "")
        self.models = tuple(model for model in models if len(model) > 2)
        """What a column says is a model number. `codes` adds what may be one."""
        self.measures = tuple(f"{each.value}{each.unit}".lower().replace(" ", "") for each in self.quantities)
        """The words of the name that are quantities."""
        codes = [chunk for chunk in chunks if _is_code(chunk) and chunk not in self.measures]
        self.codes = tuple(dict.fromkeys([*self.models, *codes]))
        self.numbers = frozenset(number for word in self.name for number in _NUMBER.findall(word))
        self.colours = COLOURS.intersection(chain(self.name, *self.attributes.values()))
        condition = next((" ".join(words) for column, words in self.attributes.items() if is_condition(column)), "")
        self.qualifiers = qualifiers_of(self.name, self.chunks, self.quantities, condition)
        self.barcode = stated or (mentioned.pop() if len(mentioned) == 1 else None)


@lru_cache(maxsize=1024)  # brands and categories recur
def _read(cell: str, is_name: bool, vocabulary: Vocabulary) -> tuple[list[str], list[str], list[Quantity], list[str]]:
    """A cell's words, chunks, quantities and barcodes."""
    start = cell[:_READ_OF_A_CELL]
    cleansed, quantities = vocabulary.cleanse(respell(start) if is_name else start)
    parts = [list(map(sys.intern, found)) for found in map(words_of, cleansed) if found]
    return [*chain.from_iterable(parts)], [*map("".join, parts)], quantities, [*barcodes_in(cell)]


def records_of(
    offers: Sequence[Offer], roles: Roles, vocabulary: Vocabulary, pricing: Pricing
) -> list[NormalizedOffer]:
    """Of one source."""
    records = [NormalizedOffer(offer, roles, vocabulary) for offer in offers]
    for price, record in zip(prices_of(offers), records, strict=True):
        if price:
            amount, record.currency = pricing.convert(*price)
            record.price = float(amount)
    return records


def _is_code(chunk: str) -> bool:
    return "." not in chunk and bool(_DIGIT.search(chunk)) and len(chunk) >= (5 if chunk.isdecimal() else 3)


class Vectors:
    """The records of two sources. The left source's rows come first."""

    def __init__(self, records: Sequence[NormalizedOffer]) -> None:
        words, terms = occurrences(row for record in records for row in (record.name, record.title, record.text))
        names, titles, self.mentions = (words[start::3] for start in range(3))
        self.titles, self.texts = weighted(titles), weighted(self.mentions)
        chunks, spellings = occurrences(record.chunks for record in records)
        self.letters = weighted(chunks @ occurrences(map(_letter_groups, spellings or [""]))[0])
        self.shares = self.titles.multiply(self.titles).tocsr()
        """How much of its title each word makes up."""
        stems, _ = occurrences(map(_stems, terms or [""]))
        self.stem_shares = weighted(names @ stems).power(2)
        self.stem_mentions = (self.mentions @ stems).sign()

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


def _stems(word: str) -> list[str]:
    """Its numbers, and the start of each run of letters: "prof" is "professional", and "v8" has an 8."""
    return [part if part.isdecimal() else part[:4] for part in _RUN.findall(word)]


def _letter_groups(chunk: str) -> list[str]:
    padded = f" {chunk[:40]} "
    return [padded[at : at + size] for size in (3, 4) for at in range(len(padded) - size + 1)]
