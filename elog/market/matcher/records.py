"""Offers cleansed for comparison."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from elog.market.cells import Notation, Pricing, barcode, barcodes_in, is_blank
from elog.market.offers import Offer, Roles, column_with
from elog.market.quantities import Quantity
from elog.market.vocabulary import COLOURS, Vocabulary, phrase, words_of

_READ_OF_A_CELL = 600
"""Characters. What follows in a description is rarely about the product alone."""
_COMPARED = ("name", "brand", "model", "description", "attribute", "category", "barcode")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_DIGIT = re.compile(r"\d")


@dataclass(slots=True)
class NormalizedOffer:
    name: list[str]
    """The words of the name."""
    title: list[str]
    """Of the name, the brand and the model number."""
    chunks: list[str]
    """The title as spaces divide it, without punctuation: PS-LX350 is one chunk."""
    text: list[str]
    """The words of every column."""
    compact: str
    """The same, run together."""
    brand: str
    codes: tuple[str, ...]
    """What may be a model number."""
    models: tuple[str, ...]
    """What a column says is one."""
    numbers: frozenset[str]
    quantities: list[Quantity]
    """Of the name."""
    measurements: list[Quantity]
    """Of the other columns, where shops measure differently: with the packaging or without."""
    colours: frozenset[str]
    barcode: str | None
    price: float
    """0 if unknown. It only weighs a pair, and is never shown."""
    currency: str | None
    attributes: dict[str, list[str]]


def records_of(
    offers: Sequence[Offer], roles: Roles, vocabulary: Vocabulary, pricing: Pricing
) -> list[NormalizedOffer]:
    """Of one source."""
    price, currency = column_with("price", roles), column_with("currency", roles)
    notation = Notation(offer.values.get(price, "") for offer in offers)
    records = [_record(offer, roles, vocabulary) for offer in offers]
    for offer, record in zip(offers, records, strict=True):
        with suppress(ValueError):  # an unreadable price is one piece of evidence less
            if found := notation.price(offer.values.get(price, ""), offer.values.get(currency, "")):
                amount, record.currency = pricing.convert(*found)
                record.price = float(amount)
    return records


def _record(offer: Offer, roles: Roles, vocabulary: Vocabulary) -> NormalizedOffer:
    name: list[str] = []
    title: list[str] = []
    text: list[str] = []
    chunks: list[str] = []
    quantities: list[Quantity] = []
    measurements: list[Quantity] = []
    brand, models, stated, mentioned, attributes = "", [], None, set(), {}
    for column, cell in offer.values.items():
        if (role := roles.get(column)) not in _COMPARED or is_blank(cell):
            continue
        if role == "barcode":
            stated = stated or barcode(cell)
            continue
        mentioned.update(barcodes_in(cell))
        cleansed = vocabulary.cleanse(cell[:_READ_OF_A_CELL])
        parts = [list(map(sys.intern, found)) for chunk in cleansed.chunks if (found := words_of(chunk))]
        words = [word for part in parts for word in part]
        if role != "category":
            text += words
        if role in ("name", "brand", "model"):
            title += words
            chunks += map("".join, parts)
        if role == "name":
            name, quantities = words, cleansed.quantities
        elif role == "brand":
            brand = " ".join(words)
        elif role == "model":
            models.append(phrase(cell).replace(" ", "").replace(".", ""))
        elif role != "description":
            attributes[column] = words
            measurements += cleansed.quantities
    measures = {f"{quantity.value}{quantity.unit}".lower() for quantity in quantities}
    codes = [chunk for chunk in chunks if _is_code(chunk) and chunk not in measures]
    models = [model for model in models if len(model) > 2]
    return NormalizedOffer(
        name=name,
        title=list(dict.fromkeys(title)),
        chunks=list(dict.fromkeys(chunks)),
        text=list(dict.fromkeys(text)),
        compact="".join(text).replace(".", ""),
        brand=brand,
        codes=tuple(dict.fromkeys([*models, *codes])),
        models=tuple(models),
        numbers=frozenset(number for word in name for number in _NUMBER.findall(word)),
        quantities=quantities,
        measurements=measurements,
        colours=COLOURS.intersection(name).union(*(COLOURS.intersection(words) for words in attributes.values())),
        barcode=stated or (mentioned.pop() if len(mentioned) == 1 else None),
        price=0,
        currency=None,
        attributes=attributes,
    )


def _is_code(chunk: str) -> bool:
    return "." not in chunk and bool(_DIGIT.search(chunk)) and len(chunk) >= (5 if chunk.isdecimal() else 3)


# The records of two sources as TF-IDF vectors. The left source's rows come first.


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
