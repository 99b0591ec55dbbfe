"""Finds the records that the values of a list stand in: elements, or runs of siblings where nothing encloses them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise, product

from elog.authoring.inducing import Body, Scopes
from elog.finding.outline import TEXT, Outline
from elog.finding.readings import Reading
from elog.finding.siblings import item_of


def items_around(page: Outline, nodes: Sequence[int]) -> list[int]:
    """For each of the sorted nodes, the largest element that holds no other."""
    chains = [[node, *page.ancestors(node, page.parent[item_of(page, node, nodes)])] for node in nodes]
    height, tag = Counter((len(chain), page.tag[chain[-1]]) for chain in chains).most_common(1)[0][0]
    # One that is alone in its section would otherwise get the whole section.
    return [
        chain[height - 1] if len(chain) > height and page.tag[chain[height - 1]] == tag else chain[-1]
        for chain in chains
    ]


def item_like(page: Outline, node: int, items: Sequence[int]) -> int:
    """The element around a node that is most like these items, and holds none of them."""
    chain = [above for above in (node, *page.ancestors(node)) if not any(page.holds(above, item) for item in items)]
    parents, tags = {page.parent[item] for item in items}, {page.tag[item] for item in items}
    classes, depths = {name for item in items for name in page.classes(item)}, {page.depth[item] for item in items}

    def likeness(above: int) -> tuple[bool, ...]:
        shares_class = not classes.isdisjoint(page.classes(above))
        return page.parent[above] in parents, shares_class, page.tag[above] in tags, page.depth[above] in depths

    return max(chain, key=likeness, default=node)


def run_starts(page: Outline, items: Sequence[int], node: int) -> list[int] | None:
    """Where records would start, if the node is a field that comes again between these items."""
    parents = {page.parent[item] for item in items}
    top = next((above for above in (node, *page.ancestors(node)) if page.parent[above] in parents), None)
    gaps = [range(page.end[a], b) for a, b in pairwise(items) if page.parent[a] == page.parent[b]]
    if top is None or not gaps or 2 * len(parents) > len(items):
        return None
    if 2 * sum(any(page.tag_path[other] == page.tag_path[node] for other in gap) for gap in gaps) < len(gaps):
        return None
    starts, stride = list(items), Counter(len(_siblings_in(page, gap)) + 1 for gap in gaps).most_common(1)[0][0]
    tail = [page.tag[sibling] for sibling in page.children[page.parent[items[-1]]] if sibling >= items[-1]]
    # What comes before every item, and not after the last, opens a record and does not close the one before.
    for back in range(1, stride):
        earlier = [_sibling(page, item, -back) for item in items]
        tags = {page.tag[sibling] if sibling and sibling not in items else None for sibling in earlier}
        if len(tags) > 1 or None in tags:
            break
        is_needed = page.tag[starts[0]] == TEXT or top < starts[0]
        if TEXT not in tags and (is_needed or tail[stride - back : stride - back + 1] != [*tags]):
            starts = [sibling for sibling in earlier if sibling]
    is_inside = starts[0] <= top and (top < starts[-1] or len(_siblings_in(page, range(starts[-1], top))) < stride)
    return starts if is_inside and all(page.tag[start] != TEXT for start in starts) else None


def _siblings_in(page: Outline, gap: range) -> list[int]:
    return [node for node in page.children[page.parent[gap.stop]] if node in gap]


def _sibling(page: Outline, node: int, step: int) -> int | None:
    siblings = page.children[page.parent[node]]
    return siblings[place] if (place := siblings.index(node) + step) >= 0 else None


def element_records(scopes: Scopes, page: Outline, items: Sequence[int]) -> list[Body] | None:
    wanted = scopes.locate(page, items)
    reading = Reading(page.tag[items[0]])
    if bodies := scopes.exactly(wanted, reading):
        return bodies
    rough = scopes.roughly(wanted, wanted[0], reading) if wanted else None
    return [rough] if rough else None


def run_records(scopes: Scopes, page: Outline, starts: Sequence[int]) -> list[Body] | None:
    wanted = frozenset(scopes.locate(page, starts))
    bodies = map(scopes.applied, _run_bodies(scopes, page, starts))
    best = min(bodies, key=lambda body: len(body.matches ^ wanted), default=None)
    return [best] if best and 4 * len(best.matches ^ wanted) < len(wanted) else None


def _run_bodies(scopes: Scopes, page: Outline, starts: Sequence[int]) -> Iterator[Body]:
    parents = scopes.locate(page, sorted({page.parent[start] for start in starts}))
    holders = list(islice(scopes.paths(parents), 3)) if parents else []
    firsts = [f'"{page.tag[starts[0]]}"', *islice(scopes.paths(scopes.locate(page, starts)), 4)]
    for holder, first in product([*holders, f'"//{page.tag[page.parent[starts[0]]]}"'], firsts):
        yield Body(f"subsq(S, {holder}, {first}, X)", None, Reading(page.tag[starts[0]]))
