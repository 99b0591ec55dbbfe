"""Merges the duplicates among the sources' records into hits, and orders those."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from elog.wrappers.output.serialization import plain_text, to_json
from elog.wrappers.sites.queries import Query, Row, Term, leaves, number_in, texts_of, words

_RANK_DAMPING = 10
"""Reciprocal rank fusion's constant. It is small, as each list is short."""
_BM25_SATURATION, _BM25_LENGTH_WEIGHT = 1.2, 0.75


@dataclass(frozen=True, slots=True)
class SourceRecord:
    source: str
    rank: int
    """In the source's own answer, from 0."""
    row: Row
    key: str | None = None
    """What identifies it in its source, whatever else of it changes."""


@dataclass(slots=True)
class Hit:
    """One thing, as one or more sources have it."""

    records: list[SourceRecord] = field(default_factory=list)
    score: float = 0.0
    cluster: str | None = None
    """The label of its cluster, if the search has made any."""

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(found.source for found in self.records))

    @property
    def fields(self) -> dict[str, object]:
        """The first record's, with its gaps filled from the others."""
        fields: dict[str, object] = {}
        for found in self.records:
            fields |= {name: value for name, value in found.row.items() if fields.get(name) is None}
        return fields

    def to_dict(self) -> dict[str, Any]:
        """What `elog search` prints. `_others` keeps each value in which a duplicate differs."""
        fields, others = self.fields, []
        for found in self.records[1:]:
            own = {name: value for name, value in found.row.items() if value not in (None, fields[name])}
            if own:
                others.append({"_source": found.source, **own})
        ending = {key: value for key, value in (("_cluster", self.cluster), ("_others", others)) if value}
        return fields | {"_sources": self.sources, "_score": round(self.score, 4), **ending}


def merged(
    records: Sequence[SourceRecord], keys: Sequence[Sequence[str]], *, heeds_own_keys: bool = False
) -> list[Hit]:
    """Records that share a key, directly or through others, are one hit. Their order is kept.

    With `heeds_own_keys`, two that their own source tells apart stay apart, as do two orders for one barcode.
    """
    parents, first = list(range(len(records))), dict[Hashable, int]()
    own = [{found.source: found.key} if found.key and heeds_own_keys else {} for found in records]

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    for index, found in enumerate(records):
        for identifier in identifiers(found.row, keys):
            one, other = root(index), root(first.setdefault(identifier, index))
            if all(own[other].get(source, key) == key for source, key in own[one].items()):
                parents[one] = other
                own[other] |= own[one]
    hits: dict[int, Hit] = {}
    for index, found in enumerate(records):
        hits.setdefault(root(index), Hit()).records.append(found)
    return list(hits.values())


def identity(row: Row) -> str:
    return to_json({name: value for name, value in sorted(row.items()) if value is not None})


def identifiers(row: Row, keys: Sequence[Sequence[str]]) -> Iterator[Hashable]:
    """Two records that share one are the same thing."""
    yield identity(row)
    for key in keys:
        values = tuple(_comparable(row.get(name)) for name in key)
        if all(values):
            yield tuple(key), values


def _comparable(value: object) -> str:
    """A barcode is the same with its leading zeros, and a link by either scheme."""
    if isinstance(value, int | float | Decimal):
        return str(Decimal(str(value)).normalize())
    text = plain_text(value)
    if text.startswith(("http://", "https://")):
        return text.partition("://")[2].removeprefix("www.").rstrip("/")
    joined = "".join(words(text))
    return joined.lstrip("0") if joined.isdecimal() else joined


def ranked(hits: list[Hit], query: Query) -> list[Hit]:
    """Half by how well the query's words fit (BM25), and half by where the sources themselves put it."""
    fits = bm25_scores([hit.fields for hit in hits], query)
    votes = list(map(_vote, hits))
    best_fit, most_votes = max(fits, default=0) or 1, max(votes, default=1)
    for hit, fit, vote in zip(hits, fits, votes, strict=True):
        hit.score = (fit / best_fit + vote / most_votes) / 2
    return sorted(hits, key=lambda hit: -hit.score)


def _vote(hit: Hit) -> float:
    """Each source counts once, by its best rank."""
    best = {found.source: found.rank for found in sorted(hit.records, key=lambda found: -found.rank)}
    return sum(1 / (_RANK_DAMPING + rank) for rank in best.values())


def wanted_words(query: Query) -> set[str]:
    return {word for leaf in leaves(query, wanted_only=True) if isinstance(leaf, Term) for word in words(leaf.text)}


def bm25_scores(rows: Sequence[Row], query: Query) -> list[float]:
    texts = [Counter(word for text in texts_of(row) for word in words(text)) for row in rows]
    usual_length = sum(text.total() for text in texts) / (len(texts) or 1) or 1
    holders = {word: sum(word in text for text in texts) for word in sorted(wanted_words(query))}
    rarity = {w: math.log(1 + (len(texts) - n + 0.5) / (n + 0.5)) for w, n in holders.items()}

    def fit(text: Counter[str]) -> float:
        damping = _BM25_SATURATION * (1 + _BM25_LENGTH_WEIGHT * (text.total() / usual_length - 1))
        return sum(weight * text[word] / (text[word] + damping) for word, weight in rarity.items())

    return list(map(fit, texts))


def sorted_by(hits: list[Hit], name: str, *, descending: bool) -> list[Hit]:
    """Each hit is led by its record that sorts first: by price, the cheapest offer. Those without a value go last."""

    def order(found: SourceRecord) -> tuple[bool, bool, object]:
        value = found.row.get(name)
        number = number_in(value)
        return (value is None) != descending, number is None, plain_text(value).casefold() if number is None else number

    for hit in hits:
        hit.records.sort(key=order, reverse=descending)
    return sorted(hits, key=lambda hit: order(hit.records[0]), reverse=descending)
