"""A possible answer for one field, and the views that speak for it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from elog.dom.objects import WebObject
from elog.recovery.agreement import FieldAnswer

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
