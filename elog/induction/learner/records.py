"""Finds each labelled record on its page, learns the rule for them, and says where each one's fields may be."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from math import log2
from statistics import mean, median
from typing import Any, NamedTuple

from elog.induction.learner.fields import Solution, selection
from elog.induction.learner.labels import Labels, locations_of, values_of
from elog.induction.rules import marks
from elog.induction.rules.generator import InducedRule, loss, node_rules, try_in_regions
from elog.induction.rules.occurrences import ValueLocation, whole_locations
from elog.induction.rules.outline import TEXT, Outline, grouped
from elog.induction.rules.readings import Reading, ValueSource, spread
from elog.induction.rules.repeats import item_of, siblings_of
from elog.induction.rules.search import Bag, Region, Space
from elog.wrappers.ocer.learned import LearnedField, Link, Selection

_MAX_RULES = 3
_MANY = 200


@dataclass(frozen=True, slots=True)
class Setting:
    """One record's labels, or a page's, and the region of each way in which a field can be linked to it."""

    labels: Labels | None
    """None for a record that nobody labelled."""
    regions: dict[Link, Region]
    partial: bool = False


class Listing(NamedTuple):
    """The labelled records of one region."""

    region: Region
    records: list[Labels]
    partial: bool


@dataclass(frozen=True, slots=True)
class Framing:
    solution: Solution
    anchor: LearnedField | None
    settings: list[Setting]


def frame(field: LearnedField, listings: Sequence[Listing]) -> Framing | None:
    """None where the records cannot be told apart by their nodes."""
    anchor, placed = _anchored(field, listings)
    total = sum(len(listing.records) for listing in listings)
    if 2 * sum(node is not None for nodes in placed for node in nodes) <= total:
        return None
    bags: list[tuple[Bag, Labels | None]] = []
    for index, (listing, nodes) in enumerate(zip(listings, placed, strict=True)):
        bags += [(Bag(index, chain), labels) for chain, labels in _chains(field, listing, nodes)]
    return frame_nodes(field, listings, bags, anchor)


def frame_nodes(
    field: LearnedField,
    listings: Sequence[Listing],
    bags: Sequence[tuple[Bag, Labels | None]],
    anchor: LearnedField | None = None,
) -> Framing | None:
    """For records whose places are known: each bag has the nodes that could represent one."""
    regions = [listing.region for listing in listings]
    chosen, spares = _cover(regions, [bag for bag, _ in bags], field.key)
    if not chosen:
        return None
    settings: list[Setting] = []
    by_region = grouped((bag.region, (bag, labels)) for bag, labels in bags)
    for index, listing in enumerate(listings):
        picked = {node for rule in chosen for node in rule.nodes[index]}
        own = [(next((n for n in bag.nodes if n in picked), None), labels) for bag, labels in by_region.get(index, ())]
        settings += _settings(listing, sorted(((n, labels) for n, labels in own if n is not None), key=lambda e: e[0]))
    records = (setting.regions["within"] for setting in settings)
    carriers = grouped((Reading(one.page.tag[one.scope]), (one.page, one.scope)) for one in records)
    is_exact = len(settings) == len(bags) and not any(rule.wrong for rule in chosen)
    rules, others = tuple(map(_selection, chosen)), tuple(map(_selection, spares))
    return Framing(Solution(rules, loss(chosen, len(bags)), is_exact, others, carriers), anchor, settings)


def _anchored(field: LearnedField, listings: Sequence[Listing]) -> tuple[LearnedField | None, list[list[int | None]]]:
    """The field that tells the records apart best, if all have it, and the node of each record."""
    records = [record for listing in listings for record in listing.records]

    def merit(inner: LearnedField) -> float:
        keys = [value.key for record in records for value in values_of(inner, record)[:1]]
        return (4 * len(keys) + 2 * len(set(keys))) / len(records) + (inner.type == "text" and not inner.repeated)

    best_score, anchor, placed = -1.0, field.fields[0], []
    for inner in sorted(field.fields, key=merit, reverse=True)[:3]:
        found = [_align(listing, inner, field.fields) for listing in listings]
        score = merit(inner) + sum(own * len(nodes) for nodes, own in found) / len(records)
        if score > best_score + 0.01:
            best_score, anchor, placed = score, inner, [nodes for nodes, _ in found]
    is_in_all = anchor.type and all(values_of(anchor, record) for record in records)
    return anchor if is_in_all else None, placed


def _chains(
    field: LearnedField, listing: Listing, nodes: list[int | None]
) -> list[tuple[tuple[int, ...], Labels | None]]:
    """For each record, the nodes that could represent it: they hold as much of it as can be held without another."""
    region, page = listing.region, listing.region.page
    labelled = {node: record for node, record in zip(nodes, listing.records, strict=True) if node is not None}
    shown = sorted(labelled)
    alike = [n for n in siblings_of(page, shown) if n in region.nodes] if listing.partial and shown else shown
    chains: dict[int, tuple[int, ...]] = {}
    lowest = 0
    for node in sorted(alike, key=lambda node: node not in labelled):
        top = item_of(page, node, alike)
        chain = [n for n in (node, *page.ancestors(node, region.scope)) if n >= top and n in region.nodes]
        if node in labelled:
            values = [value for inner in field.fields for value in values_of(inner, labelled[node])[:3]]
            whole = Region.within(page, chain[-1])
            present = list(filter(None, (locations_of(whole, value) for value in values)))
            holds_all = (all(any(page.holds(n, place.node) for place in own) for own in present) for n in chain)
            start = next(level for level, holds in enumerate(holds_all) if holds)
            lowest = max(lowest, start)
        else:
            start = min(lowest, len(chain) - 1)
        inner = _same_text_below(page, node) if start == 0 and not listing.partial else []
        chain = inner + chain[start : start + (3 if len(alike) == 1 else 6)]
        chains[node] = tuple(n for n in chain if page.tag[n] != TEXT) or (node,)
    return [(chains[node], labelled.get(node)) for node in alike]


def _same_text_below(page: Outline, node: int) -> list[int]:
    """The innermost first. A record of one value is placed at any of the elements that hold just that."""
    found: list[int] = []
    while len(page.children[node]) == 1:
        node = page.children[node][0]
        found.insert(0, node)
    return found[:6]


def _cover(regions: list[Region], bags: list[Bag], name: str) -> tuple[list[InducedRule], list[InducedRule]]:
    """The rules that pick one node of each bag, and spares for a single rule."""
    space, hint = Space(regions), marks.words(name) | {"item", "result", "produc", "card", "entry"}

    def ranked(rest: list[Bag]) -> list[InducedRule]:
        found: list[InducedRule] = []
        for tag in dict.fromkeys(regions[bag.region].page.tag[n] for bag in (rest[0], rest[-1]) for n in bag.nodes):
            own = [b._replace(nodes=tuple(n for n in b.nodes if regions[b.region].page.tag[n] == tag)) for b in rest]
            # Of two elements that hold a whole record, the smaller is less likely to hold two on another page.
            height = min(bag.nodes.index(kept.nodes[0]) for bag, kept in zip(rest, own, strict=True) if kept.nodes)
            source = ValueSource(Reading(tag), [bag for bag in own if bag.nodes], 0.4 * height)
            found += node_rules(space, source, hint=hint, textual=False)
        return sorted(found, key=lambda rule: loss([rule], len(rest)))

    found = ranked(bags)
    best = list(islice(filter(_is_faithful, found), 1))
    if best and not best[0].wrong and best[0].hits == len(bags):
        exact = (f for f in found if not f.wrong and f.hits == len(bags))
        same = (f for f in exact if f is not best[0] and f.nodes == best[0].nodes)
        return best, [rule for rule in list(same)[:4] if _is_faithful(rule)]
    parts: list[InducedRule] = []
    rest = bags
    while rest and len(parts) < _MAX_RULES:
        clean = [f for f in (ranked(rest) if parts else found) if not f.wrong]
        clean.sort(key=lambda f: f.cost - 12 * f.hits / len(rest))
        part = next(filter(_is_faithful, clean), None)
        if part is None:
            break
        parts.append(part)
        picked = list(map(set, part.nodes))
        rest = [bag for bag in rest if picked[bag.region].isdisjoint(bag.nodes)]
        if not best or loss(parts, len(bags)) < loss(best, len(bags)):
            best = list(parts)
    return best, []


def _selection(rule: InducedRule) -> Selection:
    return selection(rule, is_value=rule.reading.tag == TEXT)


def _is_faithful(rule: InducedRule) -> bool:
    """Whether the engine gives the very nodes that the search meant. `fields.is_faithful` compares texts."""
    return tuple(map(tuple, try_in_regions(_selection(rule).body, rule.regions))) == rule.nodes


def _settings(listing: Listing, records: list[tuple[int, Labels | None]]) -> list[Setting]:
    region, page = listing.region, listing.region.page
    starts = [region.nodes.start - 1, *(node for node, _ in records), region.nodes.stop]
    settings = []
    for (node, labels), previous, following in zip(records, starts, starts[2:], strict=False):
        above = replace(region, nodes=range(previous + 1, node + 1))
        regions: dict[Link, Region] = {
            "within": Region.within(page, node),
            "after": replace(region, nodes=range(node, following)),
            "before": above,
            "shared": above,
            "page": region,
        }
        settings.append(Setting(labels, regions, listing.partial))
    return settings


def _align(listing: Listing, anchor: LearnedField, fields: Sequence[LearnedField]) -> tuple[list[int | None], float]:
    """For each record, the node that holds the anchor field's value; and a score.

    A value may occur many times. Those count that share a place in the template, in the records' order, and have
    the records' other values nearby.
    """
    region, records, partial = listing
    page, values = region.page, [next(iter(values_of(anchor, record)), None) for record in records]
    roles: dict[tuple[Any, ...], list[list[int]]] = defaultdict(lambda: [[] for _ in records])
    # A part is searched for in all of the region, which in a long list is done only for values that are nowhere whole.
    is_long = len(records) > _MANY
    for index, value in enumerate(values):
        whole = dict.fromkeys(whole_locations(region, value) if value else ())
        for location in locations_of(region, value) if value and not (is_long and whole) else whole:
            for role in _roles(page, location, location in whole):
                roles[role][index].append(location.node)
    placed = {role: _in_order(options) for role, options in roles.items()}
    reach = {role: sum(node is not None for node in nodes) for role, nodes in placed.items()}
    best: list[int | None] = [None] * len(records)
    best_score = 0.0
    for role in sorted(placed, key=lambda role: (-reach[role], role[:3]))[:24]:
        looseness, is_part, is_attribute, *_ = role
        nodes = placed[role]
        peers = Counter(page.tag_path[node] for node in nodes if node is not None).most_common(1)[0][0]
        crowd = page.tag_path[region.nodes.start : region.nodes.stop].count(peers) / reach[role]
        nearness = _nearness(region, records, nodes, [field for field in fields if field is not anchor])
        score = 12 * reach[role] / len(records) + 6 * nearness
        score += (0.3 if partial else -0.3) * min(log2(max(crowd, 1)), 4) - 0.5 * looseness - is_part - is_attribute / 2
        if score > best_score:
            best, best_score = nodes, score
    return _with_rest_placed(region, records, best, [anchor, *fields]), best_score


def _roles(page: Outline, location: ValueLocation, is_whole: bool) -> Iterator[tuple[Any, ...]]:
    """From the strictest: all tags from the top, the last few, the node's own."""
    chain = [location.node, *page.ancestors(location.node)[:2]]
    places = page.tag_path[location.node], [page.tag[n] for n in chain], page.tag[location.node]
    for looseness, place in enumerate(places):
        yield looseness, not is_whole, location.attribute is not None, location.attribute or "", str(place)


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


def _nearness(region: Region, records: Sequence[Labels], nodes: list[int | None], others: list[LearnedField]) -> float:
    found = sorted((node, index) for index, node in enumerate(nodes) if node is not None)
    gap = max(8.0, median([b - a for (a, _), (b, _) in pairwise(found)] or [40]))
    scores = []
    for node, index in spread(found, 6):
        for value in (value for field in others for value in values_of(field, records[index])[:1]):
            distance = min((abs(location.node - node) for location in locations_of(region, value)), default=1e6)
            scores.append(1 / (1 + (distance / gap) ** 2))
    return mean(scores or [1.0])


def _with_rest_placed(
    region: Region, records: Sequence[Labels], nodes: list[int | None], fields: Sequence[LearnedField]
) -> list[int | None]:
    """A record that is built differently, or lacks the anchor, is placed by any value between its neighbours."""
    page, nodes = region.page, list(nodes)
    for index in (index for index, node in enumerate(nodes) if node is None):
        low = max((n for n in nodes[:index] if n is not None), default=-1)
        high = min((n for n in nodes[index:] if n is not None), default=len(page))
        for value in (value for field in fields for value in values_of(field, records[index])[:1]):
            nearby = (location.node for location in locations_of(region, value) if low < location.node < high)
            between = [n for n in nearby if not page.holds(n, high) and not (low >= 0 and page.holds(low, n))]
            if between:
                nodes[index] = between[0] if low >= 0 else between[-1]
                break
    return nodes
