"""Finds where on its page each labelled record stands."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import log2
from statistics import mean, median
from typing import Any

from elog.finding.outline import Outline
from elog.finding.readings import spread
from elog.finding.search import Region
from elog.finding.spots import ValueLocation, Wanted, part_spots, whole_spots
from elog.learning.schema import items
from elog.ocer.learned import LearnedField

Labels = Mapping[str, Any]
_MANY = 200


def values_of(field: LearnedField, labels: Labels) -> list[Wanted]:
    """All the values under a field, at any depth."""
    found = items(labels.get(field.key))
    if field.type:
        return [Wanted(value, field.type) for value in found]
    return [value for record in found for inner in field.fields for value in values_of(inner, record)]


def spots_of(region: Region, value: Wanted) -> list[ValueLocation]:
    """Whole or as a part."""
    key = spots_of, region.nodes, value.key, value.type
    if key not in region.page.cache:
        region.page.cache[key] = list(dict.fromkeys([*whole_spots(region, value), *part_spots(region, value)]))
    found: list[ValueLocation] = region.page.cache[key]
    return found


@dataclass(frozen=True, slots=True)
class Alignment:
    nodes: list[int | None]
    """For each record, the node that holds the anchor field's value."""
    score: float


def align(
    region: Region, records: Sequence[Labels], anchor: LearnedField, fields: Sequence[LearnedField], partial: bool
) -> Alignment:
    """A value may occur many times. Those count that share a place in the template, in the records' order, and have
    the records' other values nearby."""
    page, values = region.page, [next(iter(values_of(anchor, record)), None) for record in records]
    roles: dict[tuple[Any, ...], list[list[int]]] = defaultdict(lambda: [[] for _ in records])
    # A part is searched for in all of the region, which in a long list is done only for values that are nowhere whole.
    is_long = len(records) > _MANY
    for index, value in enumerate(values):
        whole = dict.fromkeys(whole_spots(region, value) if value else ())
        for spot in spots_of(region, value) if value and not (is_long and whole) else whole:
            for role in _roles(page, spot, spot in whole):
                roles[role][index].append(spot.node)
    placed = {role: _in_order(options) for role, options in roles.items()}
    reach = {role: sum(node is not None for node in nodes) for role, nodes in placed.items()}
    best = Alignment([None] * len(records), 0.0)
    for role in sorted(placed, key=lambda role: (-reach[role], role[:3]))[:24]:
        looseness, is_part, is_attribute, *_ = role
        nodes = placed[role]
        peers = Counter(page.tag_path[node] for node in nodes if node is not None).most_common(1)[0][0]
        crowd = page.tag_path[region.nodes.start : region.nodes.stop].count(peers) / reach[role]
        score = 12 * reach[role] / len(records) + 6 * _nearness(region, records, nodes, anchor, fields)
        score += (0.3 if partial else -0.3) * min(log2(max(crowd, 1)), 4) - 0.5 * looseness - is_part - is_attribute / 2
        if score > best.score:
            best = Alignment(nodes, score)
    return Alignment(_completed(region, records, best.nodes, [anchor, *fields]), best.score)


def _roles(page: Outline, spot: ValueLocation, is_whole: bool) -> Iterator[tuple[Any, ...]]:
    """From the strictest: all tags from the top, the last few, the node's own."""
    chain = [spot.node, *page.ancestors(spot.node)[:2]]
    for looseness, place in enumerate((page.tag_path[spot.node], [page.tag[n] for n in chain], page.tag[spot.node])):
        yield looseness, not is_whole, spot.attribute is not None, spot.attribute or "", str(place)


def _in_order(options: list[list[int]]) -> list[int | None]:
    """The longest rising choice of one node for each record. Labels need not be in page order where that is plain."""
    if all(len(own) == 1 for own in options) and len({own[0] for own in options}) == len(options):
        return [own[0] for own in options]
    ends: list[int] = []
    chains: list[Any] = []
    for index, own in enumerate(options):
        for node in sorted(set(own), reverse=True):
            place = bisect_left(ends, node)
            if place == len(ends) or node < ends[place]:
                ends[place : place + 1] = [node]
                chains[place : place + 1] = [(index, node, chains[place - 1] if place else None)]
    nodes: list[int | None] = [None] * len(options)
    link = chains[-1] if chains else None
    while link:
        index, node, link = link
        nodes[index] = node
    return _tightened(nodes, options)


def _tightened(nodes: list[int | None], options: list[list[int]]) -> list[int | None]:
    """A teaser far above the list may repeat its first records."""
    found = [(index, node) for index, node in enumerate(nodes) if node is not None]
    usual = median([b - a for (_, a), (_, b) in pairwise(found)] or [0])
    for (index, node), (later, _) in reversed(list(pairwise(found))):
        limit = nodes[later] or 0
        if limit - node > 4 * usual or len(found) <= 3:
            closest = max(option for option in options[index] if option < limit)
            nodes[index] = closest if 3 * (limit - closest) < limit - node else node
    return nodes


def _nearness(
    region: Region,
    records: Sequence[Labels],
    nodes: list[int | None],
    anchor: LearnedField,
    fields: Sequence[LearnedField],
) -> float:
    found = sorted((node, index) for index, node in enumerate(nodes) if node is not None)
    gap = max(8.0, median([b - a for (a, _), (b, _) in pairwise(found)] or [40]))
    scores = [
        1 / (1 + (min((abs(spot.node - node) for spot in spots_of(region, value)), default=1e6) / gap) ** 2)
        for node, index in spread(found, 6)
        for field in fields
        if field is not anchor
        for value in values_of(field, records[index])[:1]
    ]
    return mean(scores or [1.0])


def _completed(
    region: Region, records: Sequence[Labels], nodes: list[int | None], fields: Sequence[LearnedField]
) -> list[int | None]:
    """A record that is built differently, or lacks the anchor, is placed by any value between its neighbours."""
    nodes = list(nodes)
    for index in (index for index, node in enumerate(nodes) if node is None):
        low = max((n for n in nodes[:index] if n is not None), default=-1)
        high = min((n for n in nodes[index:] if n is not None), default=len(region.page))
        for value in (value for field in fields for value in values_of(field, records[index])[:1]):
            between = [spot.node for spot in spots_of(region, value) if low < spot.node < high]
            between = [
                n for n in between if not region.page.holds(n, high) and (low < 0 or not region.page.holds(low, n))
            ]
            if between:
                nodes[index] = between[0] if low >= 0 else between[-1]
                break
    return nodes
