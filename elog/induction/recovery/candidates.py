"""Possible answers for one field: how they are read from nodes, shared out among records, and compared."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median
from typing import NamedTuple

from elog.engine.dom.objects import Attribute, JsonValue, TextSpan, Value, WebObject
from elog.engine.dom.paths import select
from elog.engine.regexes import compile_regex
from elog.induction.rules.occurrences import ValueLocation, keys_of, object_at
from elog.induction.rules.outline import TOP, Outline, grouped
from elog.induction.rules.repeats import item_of
from elog.text import squash
from elog.wrappers.ocer.learned import Link

WITNESSES = ("structural", "spare", "forward", "backward", "metadata")
"""The views that give whole answers, which then also support answers that are nearly the same."""
AUTHORITIES = ("subject", "standard")
"""These speak only for their very values."""


class FieldAnswer:
    """The texts of a field's values."""

    def __init__(self, texts: Sequence[str], keys: Sequence[str] | None = None) -> None:
        self.texts, self._is_typed = texts, keys is not None
        self.keys = tuple(map(squash, texts) if keys is None else keys)

    @classmethod
    def of(cls, items: Sequence[WebObject], type_name: str | None) -> "FieldAnswer":
        """Values of a type are equal however they are written, as `19,50 €` and `19.5` are."""
        return cls([item.text for item in items], None if type_name in (None, "text") else keys_of(items, type_name))

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(self.keys)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(self.keys if self._is_typed else re.findall(r"\w+", " ".join(self.texts).lower()))

    def share_of(self, text: str) -> tuple[float, float]:
        """The share of its values that a squashed text holds, and the share of that text that they make up."""
        inside = [key for key in self.keys if key in text]
        return len(inside) / len(self.keys), min(1.0, sum(map(len, set(inside))) / (len(text) or 1))

    def share_of_words_in(self, vocabulary: frozenset[str]) -> float:
        own = [word for word in self.words if word.isalpha()]
        return sum(word in vocabulary for word in own) / (len(own) or 1)

    def differs_only_at_ends(self, other: "FieldAnswer") -> bool:
        """By signs, as `€7.25` does from `7.25`."""
        short, long = sorted(("".join(self.keys), "".join(other.keys)), key=len)
        return self.words == other.words and short in long

    def exactly(self, other: "FieldAnswer") -> float:
        """The F1 over whole values."""
        return 2 * (self._counts & other._counts).total() / (len(self.keys) + len(other.keys) or 1)

    def roughly(self, other: "FieldAnswer") -> float:
        """1 only for the same values. The same words in other pieces, or with a site's name added, still count."""
        if self.keys == other.keys:
            return 1.0
        words = 2 * len(self.words & other.words) / (len(self.words) + len(other.words) or 1)
        sizes = sorted((len(self.keys), len(other.keys)))
        return max(0.9 * self.exactly(other) ** 2, 0.7 * words**2 * (sizes[0] / (sizes[1] or 1)) ** 0.5)


@dataclass
class Candidate:
    values: list[list[WebObject]]
    """For each parent."""
    nodes: list[int]
    """The carriers of all its values; none for values in JSON."""
    views: dict[str, float] = field(default_factory=dict)
    """The weight of each view for it, or against it."""
    type: str | None = None

    @cached_property
    def answer(self) -> FieldAnswer:
        return FieldAnswer.of([item for own in self.values for item in own], self.type)

    @property
    def score(self) -> float:
        return sum(self.views.values())

    def add(self, view: str, weight: float) -> None:
        self.views[view] = self.views.get(view, 0.0) + weight


def pooled(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Those with the same values become one, the best first. Each gains from the witnesses that nearly agree."""
    same = grouped(((c.answer.keys, tuple(map(len, c.values))), c) for c in candidates if c.answer.keys)
    merged = [_merged(group) for group in same.values()]
    witnesses = [(c, view, c.views[view]) for c in merged for view in WITNESSES if c.views.get(view, 0) > 0.5]
    for candidate in merged:
        for witness, view, weight in witnesses:
            share = weight * candidate.answer.roughly(witness.answer)
            if share > max(0.2, candidate.views.get(view, 0)):
                candidate.views[view] = share
    return sorted(merged, key=lambda candidate: -candidate.score)


def _merged(group: Sequence[Candidate]) -> Candidate:
    """The best place represents all: how other places look is no more evidence, but each witness is."""
    best = max(
        group,
        key=lambda c: (bool(c.nodes), sum(w for view, w in c.views.items() if view not in (*WITNESSES, *AUTHORITIES))),
    )
    views = dict(best.views)
    for view in (*WITNESSES, *AUTHORITIES):
        weights = sorted((c.views[view] for c in group if view in c.views), reverse=True)
        if weights:
            views[view] = sum(weight * 0.4**rank for rank, weight in enumerate(weights))
    return Candidate(best.values, best.nodes, views, best.type)


class Way(NamedTuple):
    """How a value is taken from a node."""

    attribute: str | None = None
    cut: str | None = None

    def objects(self, page: Outline, node: int) -> list[WebObject]:
        if self.attribute and self.attribute not in page.attributes[node]:
            return []
        whole = object_at(page, ValueLocation(node, self.attribute))
        if self.cut:
            return list(select(whole, compile_regex(self.cut)))
        return [whole] if page.text(node, self.attribute) else []


def carrier(page: Outline, item: WebObject) -> ValueLocation | None:
    """The smallest node that holds an object; None for a value in JSON."""
    while isinstance(item, Value):
        if isinstance(item, JsonValue):
            return None
        item = item.source
    if isinstance(item, TextSpan):
        ends = (page.number.get(leaf, TOP) for leaf in (item.leaves[0], item.leaves[-1]))
        return ValueLocation(page.common_ancestor(ends))
    node = page.number.get(item.node)
    return None if node is None else ValueLocation(node, item.key if isinstance(item, Attribute) else None)


def carriers(page: Outline, items: Iterable[WebObject]) -> Iterator[ValueLocation]:
    return filter(None, (carrier(page, item) for item in items))


class Frame:
    """The parents that a field's values are shared out among: the page, or the records of a list."""

    def __init__(self, page: Outline, leads: Sequence[int] = (TOP,)) -> None:
        """`leads` holds, in order, a node that each record surely has."""
        self.page, self.leads = page, leads
        self.is_page = list(leads) == [TOP]
        self.items = [TOP] if self.is_page else [item_of(page, lead, leads) for lead in leads]
        """The largest element of each record."""
        # The last of a grid's row or of a section, being alone there, would take in all that is around it.
        heights = [page.depth[lead] - page.depth[item] for lead, item in zip(leads, self.items, strict=True)]
        usual = int(median(heights)) if len(leads) > 1 else min(heights[0], 5)
        for index, lead in enumerate(leads):
            if heights[index] > usual + (len(leads) > 1):
                self.items[index] = [lead, *page.ancestors(lead)][usual]
        steps = [b - a for a, b in zip(self.items, self.items[1:], strict=False)]
        self._reach = 2 * int(median(steps)) if steps else len(page)

    def objects(self) -> list[WebObject]:
        return [self.page.object(item) for item in self.items]

    def owner(self, node: int, link: Link) -> int | None:
        """The index of the record that a node belongs to."""
        if self.is_page:
            return 0
        page, items = self.page, self.items
        index = bisect_right(items, node) - 1
        if index >= 0 and page.holds(items[index], node):
            return index
        if link == "before":
            index = bisect_left(items, node)
            return index if index < len(items) and items[index] - node <= self._reach else None
        return index if index >= 0 and node - items[index] <= self._reach and node >= page.end[items[index]] else None

    def shared_out(self, placed: Iterable[tuple[int, WebObject]], link: Link) -> list[list[tuple[int, WebObject]]]:
        placed = list(placed)
        if link == "page":
            return [placed for _ in self.items]
        if link == "shared":
            nodes = [node for node, _ in placed]
            return [placed[max(0, past - 1) : past] for past in (bisect_right(nodes, item) for item in self.items)]
        shares: list[list[tuple[int, WebObject]]] = [[] for _ in self.items]
        for node, item in placed:
            index = self.owner(node, link)
            if index is not None:
                shares[index].append((node, item))
        return shares
