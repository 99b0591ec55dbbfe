"""How well a candidate stands to the fields that are settled, compared with the samples."""

from collections.abc import Iterable
from math import copysign, exp, log1p
from statistics import fmean

from elog.finding.outline import Outline
from elog.recovery.candidates import Candidate
from elog.recovery.profiles import Profile, span_of


def fit(
    page: Outline, own: Profile, candidate: Candidate, settled: Iterable[tuple[Profile, Candidate, float]]
) -> float:
    """`settled` holds each other field, its winner, and the confidence in that. What is another's counts against it."""
    fits, taken = [], 0.0
    for other, winner, confidence in settled:
        if not own.known.keys() & other.known.keys() and set(own.samples[0].nodes).isdisjoint(other.samples[0].nodes):
            shared = set(candidate.answer.keys) & set(winner.answer.keys)
            taken = max(taken, len(shared) / len(set(candidate.answer.keys)))
        if (usual := _usual_gaps(own, other)) and (gaps := _gaps(page, candidate, winner)):
            if 0 not in usual and not (own.field.repeated or other.field.repeated):
                taken = max(taken, 0.8 * gaps.count(0) / len(gaps) * _encloses(page, candidate, winner))
            closeness = confidence / (1 + min(map(abs, usual)))
            fits.append((closeness, fmean(exp(-min(abs(gap - u) for u in usual) / 0.7) for gap in gaps)))
    weight = sum(closeness for closeness, _ in fits)
    return 2.6 * sum(closeness * share for closeness, share in fits) / max(weight, 0.5) - 4 * taken - 3 * taken**4


def _gap(first: tuple[int, int], second: tuple[int, int]) -> float:
    """From the second stretch of texts to the first, on a logarithmic scale; 0 where they overlap."""
    distance = first[0] - second[1] + 1 if first[0] >= second[1] else min(0, first[1] - second[0] - 1)
    return copysign(log1p(abs(distance)), distance)


def _gaps(page: Outline, own: Candidate, other: Candidate) -> list[float]:
    return [
        _gap(span_of(page, a), span_of(page, b))
        for a, b in zip(_by_parent(page, own), _by_parent(page, other), strict=True)
        if a and b
    ][:12]


def _encloses(page: Outline, outer: Candidate, inner: Candidate) -> bool:
    return any(a != b and page.holds(a, b) for a in outer.nodes[:3] for b in inner.nodes[:3])


def _by_parent(page: Outline, candidate: Candidate) -> list[list[int]]:
    if len(candidate.nodes) != len(candidate.answer.keys):
        return [[] for _ in candidate.values]
    nodes = iter(candidate.nodes)
    return [[node for _ in own if not page.hidden[node := next(nodes)]] for own in candidate.values]


def _usual_gaps(own: Profile, other: Profile) -> set[float]:
    if (key := other.field.pattern) not in own.gaps:
        own.gaps[key] = {
            _gap(span_of(a.page, nodes), span_of(a.page, b.by_parent[parent]))
            for a in own.samples
            for b in other.samples
            if a.page is b.page
            for parent, nodes in a.by_parent.items()
            if parent in b.by_parent
        }
    return own.gaps[key]
