"""A possible answer for one field, and the views that speak for it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from elog.engine.dom.objects import WebObject
from elog.text import squash

# How far two answers for one field agree.


class FieldAnswer:
    """The texts of a field's values."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self.keys = tuple(map(squash, texts))

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(self.keys)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", " ".join(self.texts).lower()))

    def share_of_words_in(self, vocabulary: frozenset[str]) -> float:
        own = [word for word in self.words if word.isalpha()]
        return sum(word in vocabulary for word in own) / (len(own) or 1)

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


# A possible answer for one field, and the views that speak for it.


WITNESSES = ("structural", "spare", "forward", "backward", "metadata")
"""The views that give whole answers, which then also speak for answers that are nearly the same."""


@dataclass
class Candidate:
    values: list[list[WebObject]]
    """For each parent."""
    nodes: list[int]
    """The carriers of all its values; none for values in JSON."""
    views: dict[str, float] = field(default_factory=dict)
    """The weight of each view for it, or against it."""

    @cached_property
    def answer(self) -> FieldAnswer:
        return FieldAnswer([item.text for own in self.values for item in own])

    @cached_property
    def identity(self) -> tuple[object, ...]:
        return self.answer.keys, tuple(map(len, self.values))

    @property
    def score(self) -> float:
        return sum(self.views.values())


def pooled(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Those with the same values become one, the best first. Each gains from the witnesses that nearly agree."""
    same: dict[object, list[Candidate]] = {}
    for candidate in candidates:
        if candidate.answer.keys:
            same.setdefault(candidate.identity, []).append(candidate)
    merged = [_merged(group) for group in same.values()]
    witnesses = [(c, view, c.views[view]) for c in merged for view in WITNESSES if c.views.get(view, 0) > 0.5]
    for candidate in merged:
        for witness, view, weight in witnesses:
            if (share := weight * candidate.answer.roughly(witness.answer)) > max(0.2, candidate.views.get(view, 0)):
                candidate.views[view] = share
    return sorted(merged, key=lambda candidate: -candidate.score)


def _merged(group: Sequence[Candidate]) -> Candidate:
    """The best place stands for all: how other places look is no more evidence, but each witness is."""
    best = max(group, key=lambda c: (bool(c.nodes), sum(w for view, w in c.views.items() if view not in WITNESSES)))
    views = dict(best.views)
    for view in WITNESSES:
        if weights := sorted((c.views[view] for c in group if view in c.views), reverse=True):
            views[view] = sum(weight * 0.4**rank for rank, weight in enumerate(weights))
    return Candidate(best.values, best.nodes, views)
