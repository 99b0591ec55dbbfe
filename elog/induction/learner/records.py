"""Learns the rule for a list's records, and says where each record's fields may be."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from elog.induction.learner.alignment import Labels, align, spots_of, values_of
from elog.induction.learner.fields import Solution, selection
from elog.induction.rules import marks
from elog.induction.rules.generator import InducedRule, loss, node_rules, try_body
from elog.induction.rules.outline import TEXT, Outline
from elog.induction.rules.proposals import item_of, siblings_of
from elog.induction.rules.readings import Reading, ValueSource
from elog.induction.rules.search import Bag, Region, Space
from elog.wrappers.ocer.learned import LearnedField, Link

_MAX_RULES = 3


@dataclass(frozen=True, slots=True)
class Setting:
    """One record's labels, or a page's, and the region of each way in which a field can be linked to it."""

    labels: Labels | None
    """None for a record that nobody labelled."""
    regions: dict[Link, Region]
    partial: bool = False


@dataclass(frozen=True, slots=True)
class Listing:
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
    """For records whose places are known: each bag has the nodes that could stand for one."""
    regions = [listing.region for listing in listings]
    chosen, spares = _cover(regions, [bag for bag, _ in bags], field.key)
    if not chosen:
        return None
    settings: list[Setting] = []
    by_region: list[list[tuple[Bag, Labels | None]]] = [[] for _ in listings]
    for bag, labels in bags:
        by_region[bag.region].append((bag, labels))
    for index, listing in enumerate(listings):
        picked = {node for finding in chosen for node in finding.nodes[index]}
        own = [(next((n for n in bag.nodes if n in picked), None), labels) for bag, labels in by_region[index]]
        settings += _settings(listing, sorted(((n, labels) for n, labels in own if n is not None), key=lambda e: e[0]))
    carriers: dict[Reading, list[tuple[Outline, int]]] = {}
    for setting in settings:
        page, node = setting.regions["within"].page, setting.regions["within"].scope
        carriers.setdefault(Reading(page.tag[node]), []).append((page, node))
    is_exact = len(settings) == len(bags) and not any(finding.wrong for finding in chosen)
    rules, others = ([selection(f, is_value=f.reading.tag == TEXT) for f in some] for some in (chosen, spares))
    return Framing(Solution(tuple(rules), loss(chosen, len(bags)), is_exact, tuple(others), carriers), anchor, settings)


def _anchored(field: LearnedField, listings: Sequence[Listing]) -> tuple[LearnedField | None, list[list[int | None]]]:
    """The field that tells the records apart best, if all have it, and the node of each record."""
    records = [record for listing in listings for record in listing.records]

    def merit(inner: LearnedField) -> float:
        keys = [values[0].key for record in records if (values := values_of(inner, record))]
        return (4 * len(keys) + 2 * len(set(keys))) / len(records) + (inner.type == "text" and not inner.repeated)

    best: tuple[float, LearnedField, list[list[int | None]]] | None = None
    for inner in sorted(field.fields, key=merit, reverse=True)[:3]:
        found = [align(one.region, one.records, inner, field.fields, one.partial) for one in listings]
        score = merit(inner) + sum(a.score * len(a.nodes) for a in found) / len(records)
        if best is None or score > best[0] + 0.01:
            best = score, inner, [alignment.nodes for alignment in found]
    assert best is not None
    return best[1] if best[1].type and all(values_of(best[1], record) for record in records) else None, best[2]


def _chains(
    field: LearnedField, listing: Listing, nodes: list[int | None]
) -> list[tuple[tuple[int, ...], Labels | None]]:
    """For each record, the nodes that could stand for it: those that hold all of it that can be held without holding
    another."""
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
            spots = [[spot.node for spot in spots_of(Region.within(page, chain[-1]), value)] for value in values]
            start = next(
                k for k, n in enumerate(chain) if all(any(page.holds(n, s) for s in own) for own in spots if own)
            )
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
        found.insert(0, node := page.children[node][0])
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
        return sorted(found, key=lambda finding: loss([finding], len(rest)))

    found = ranked(bags)
    best = list(islice(filter(_is_faithful, found), 1))
    if best and not best[0].wrong and best[0].hits == len(bags):
        same = (
            f for f in found if f is not best[0] and not f.wrong and f.hits == len(bags) and f.nodes == best[0].nodes
        )
        return best, [finding for finding in list(same)[:4] if _is_faithful(finding)]
    parts: list[InducedRule] = []
    rest = bags
    while rest and len(parts) < _MAX_RULES:
        clean = sorted(
            (f for f in (ranked(rest) if parts else found) if not f.wrong),
            key=lambda f: f.cost - 12 * f.hits / len(rest),
        )
        if (part := next(filter(_is_faithful, clean), None)) is None:
            break
        parts.append(part)
        picked = list(map(set, part.nodes))
        rest = [bag for bag in rest if picked[bag.region].isdisjoint(bag.nodes)]
        if not best or loss(parts, len(bags)) < loss(best, len(bags)):
            best = list(parts)
    return best, []


def _is_faithful(finding: InducedRule) -> bool:
    body = selection(finding, is_value=finding.reading.tag == TEXT).body
    scopes = list(dict.fromkeys((region.page, region.scope) for region in finding.regions))
    found = dict(zip(scopes, try_body(body, [page.object(scope) for page, scope in scopes]), strict=True))
    return all(
        [n for item in found[r.page, r.scope] if (n := r.page.number.get(item.node, -1)) in r.nodes] == list(nodes)
        for r, nodes in zip(finding.regions, finding.nodes, strict=True)
    )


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
