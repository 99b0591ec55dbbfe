"""From nodes to rule bodies. The rule generator proposes them, and the engine says what each one gives."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice, pairwise, product

from elog.engine.dom.objects import WebObject, text_of
from elog.frontends.studio.picks import caption_of, host, region_of, text_before
from elog.induction.rules import marks
from elog.induction.rules.generator import InducedRule, loss, node_rules, try_body
from elog.induction.rules.outline import TEXT, TOP, Outline, words_in
from elog.induction.rules.proposals import item_of, siblings_of
from elog.induction.rules.readings import Reading, ValueSource, spread
from elog.induction.rules.search import Bag, Region, Space

_MAX_RULES = 4
_MAX_TRIED = 8
_MAX_COMPARED = 40

Match = tuple[int, int]
"""The index of a scope, and a node in it."""


@dataclass(frozen=True, slots=True)
class Body:
    """The literals that lead from S to X, and what they match."""

    literals: str
    pick: int | None
    reading: Reading
    matches: frozenset[Match] = frozenset()

    def rule(self, name: str, parent: str) -> str:
        return f"{name}(S, X) :- {parent}(S), {self.literals}{f' [{self.pick}]' if self.pick else ''}."


class Scopes:
    """The instances of a parent, on one page or several. Its methods need an ambient.

    Unless `textual`, a node without text counts too, as a record does. `hint` is a name that suits the pattern.
    """

    def __init__(self, objects: Sequence[WebObject], hint: str = "", *, textual: bool = True) -> None:
        self.objects, self._hint, self._textual = objects, hint, textual
        self.regions = [region_of(scope) for scope in objects]

    def locate(self, page: Outline, nodes: Iterable[int]) -> list[Match]:
        """Each node with the innermost scope that holds it, if one does."""
        owner = {node: i for i, region in enumerate(self.regions) if region.page is page for node in region.nodes}
        return [(owner[node], node) for node in nodes if node in owner]

    def alike(self, shown: Match, reading: Reading) -> list[Match]:
        """The nodes in the same place of the page's template."""
        page, node = self.regions[shown[0]].page, shown[1]
        found = siblings_of(page, [node])
        if len(found) == 1 and len(nested := _nested_like(page, node)) > 3:
            found = siblings_of(page, list(dict.fromkeys([node, *spread(nested, 3)])))
        found = [other for other in found if other == node or self._offers(reading, page, other)]
        # Where the caption comes up again, the values under other captions are other fields.
        same = [other for other in found if caption_of(page, other) == caption_of(page, node)]
        return self.locate(page, same if caption_of(page, node) and len(same) > 1 else found)

    def roughly(self, wanted: Sequence[Match], shown: Match, reading: Reading) -> Body | None:
        """One rule for `shown` and its like. Those are only a guess, so a simple rule may depart from them."""

        def cost(finding: InducedRule) -> float:
            return finding.cost + 20 * (finding.wrong + len(wanted) - finding.hits) / len(wanted)

        bodies = map(self._tried, sorted(self._findings(wanted, reading), key=cost))
        return next((body for body in bodies if shown in body.matches), None)

    def exactly(self, wanted: Iterable[Match], reading: Reading, *, single: bool = False) -> list[Body] | None:
        """A few rules that match these nodes and no others."""
        bodies, goal = list[Body](), frozenset(wanted)
        while left := sorted(goal.difference(*(body.matches for body in bodies))):
            tag = Counter(map(self._tag, left)).most_common(1)[0][0]
            some = [match for match in left if self._tag(match) == tag]
            clean = (f for f in self._findings(some, reading._replace(tag=tag), single=single) if not f.wrong)
            tried = map(self._tried, sorted(clean, key=lambda finding: loss([finding], len(some)))[:_MAX_TRIED])
            body = next((body for body in tried if body.matches <= goal and body.matches.intersection(some)), None)
            if body is None or len(bodies) == _MAX_RULES:
                return None
            bodies.append(body)
        return bodies

    def one_each(self, shown: Match, reading: Reading) -> Body | None:
        """A rule that gives only `shown` in its scope, and its counterpart in as many others as have one."""
        home, node = shown
        compared = list(dict.fromkeys([home, *spread(range(len(self.regions)), _MAX_COMPARED)]))
        sample = Scopes([self.objects[index] for index in compared], self._hint, textual=self._textual)
        alone, model = Scopes([self.objects[home]], self._hint), _Likeness(sample.regions, node)
        counterparts = [(0, node), *model.counterparts(reading)]
        with _as_data(sample.regions, counterparts):
            findings = list(alone._findings([(0, node)], reading, single=True))
            if len(counterparts) > 1:
                findings += sample._findings(counterparts, reading, single=True)
        ranked = []
        for finding in findings:
            body = sample._tried(finding)
            if [match for match in body.matches if match[0] == 0] == [(0, node)]:
                ranked.append((finding.cost + model.faults(body.matches), body))
        return self.applied(min(ranked, key=lambda entry: entry[0])[1]) if ranked else None

    def by_position(self, shown: Match, reading: Reading) -> Body:
        """The last resort, where nothing but its place sets a node apart."""
        region, node = self.regions[shown[0]], shown[1]
        page, variable = region.page, "E" if reading.attribute or reading.pattern else "X"
        steps = []
        for step in [*reversed(page.ancestors(node, region.scope)), node] if node != region.scope else ():
            is_text = page.tag[step] == TEXT
            peers = [n for n in page.children[page.parent[step]] if (page.tag[n] == TEXT) == is_text]
            steps.append(f"{'text()[normalize-space()]' if is_text else '*'}[{peers.index(step) + 1}]")
        literals = [f'subelem(S, "{"/".join(steps) or "."}", {variable})', *reading.literals(variable, "X")]
        return self.applied(Body(", ".join(literals), None, reading))

    def paths(self, wanted: Sequence[Match]) -> Iterator[str]:
        """Terms that select these nodes, or more, by a path alone. The best come first."""
        findings = self._findings(wanted, Reading(self._tag(wanted[0])))
        for finding in sorted(findings, key=lambda finding: loss([finding], len(wanted))):
            if not any(trait.relation in ("before", "after", "since", "until") for trait in finding.traits):
                yield finding.body().removeprefix("subelem(S, ").removesuffix(", X)")

    def applied(self, body: Body) -> Body:
        """With its matches here. Blank ones are ruled out, where there are any."""
        groups = try_body(body.literals, self.objects)
        if self._textual and not all(text_of(value) for group in groups for value in group):
            body = replace(body, literals=f'{body.literals}, X != ""')
            groups = try_body(body.literals, self.objects)
        if pick := body.pick:
            groups = [group[pick - (pick > 0) :][:1] for group in groups]
        found = ((index, host(value, body.reading)) for index, group in enumerate(groups) for value in group)
        return replace(body, matches=frozenset(found))

    def _tried(self, finding: InducedRule) -> Body:
        return self.applied(Body(finding.body(), finding.pick, finding.reading))

    def _findings(self, wanted: Sequence[Match], reading: Reading, *, single: bool = False) -> Iterator[InducedRule]:
        source = ValueSource(reading, [Bag(index, (node,)) for index, node in wanted], 0.0)
        hint = marks.words(self._hint)
        found = node_rules(Space(self.regions), source, single=single, hint=hint, textual=self._textual)
        return (finding for finding in found if any(finding.nodes))

    def _offers(self, reading: Reading, page: Outline, node: int) -> bool:
        return not self._textual or reading.offers(page, node)

    def _tag(self, match: Match) -> str:
        return self.regions[match[0]].page.tag[match[1]]


@contextmanager
def _as_data(regions: Sequence[Region], values: Sequence[Match]) -> Iterator[None]:
    """Meanwhile, no rule leans on a value's own words, as one would on a link to `/team/Celtics`."""
    for index, node in values:
        if (page := regions[index].page).ink_size(node) < 200:
            page.data_words |= words_in(page.text(node))
    try:
        yield
    finally:
        for region in regions:
            region.page.data_words = frozenset()


def _nested_like(page: Outline, node: int) -> list[int]:
    """Unclosed tags put each record deeper than the last, so that only the lower ends of their paths agree."""

    def ending(other: int) -> list[tuple[str, list[str]]]:
        return [(page.tag[n], page.classes(n)) for n in (other, page.parent[other])]

    before = text_before(page, node)
    same = [other for other in page.by_tag[page.tag[node]] if before and ending(other) == ending(node)]
    same = [other for other in same if (text := text_before(page, other)) and page.text(text) == page.text(before or 0)]
    return same if len({page.tag_path[other] for other in same}) > 1 else []


class _Likeness:
    """How much nodes in other regions resemble one in the first."""

    def __init__(self, regions: Sequence[Region], node: int) -> None:
        self._regions, self._page, self._node = regions, regions[0].page, node
        self._chain = self._chain_of(regions[0], node)
        before = text_before(self._page, node)
        lead = self._page.text(before) if before and before in regions[0].nodes else None
        holders = sum(any(r.page.tag[n] == TEXT and r.page.text(n) == lead for n in r.nodes) for r in regions[1:])
        # What looks like a caption, and is in no other record, is a value: the term of a glossary, say.
        is_caption = caption_of(self._page, node) and (holders or regions[0].scope == TOP or ":" in (lead or ""))
        self._lead = lead if is_caption or 2 * holders > len(regions) - 1 else None

    def counterparts(self, reading: Reading) -> Iterator[Match]:
        """The closest node in each other region that has a close one."""
        for index, region in enumerate(self._regions[1:], 1):
            page = region.page
            nodes = (n for n in region.nodes if page.tag[n] == reading.tag and reading.offers(page, n))
            if close := [(self._distance(region, n), self._shift(region, n), n) for n in nodes]:
                distance, _, node = min(close)
                yield from [(index, node)] * (distance < 1)

    def faults(self, matches: Iterable[Match]) -> float:
        """A wrong value is worse than none, and several are worse still."""
        found: dict[int, list[int]] = {}
        for index, node in matches:
            found.setdefault(index, []).append(node)
        costs = [
            8.0 if not (nodes := found.get(index)) else 12 * (len(nodes) > 1) + 10 * self._distance(region, min(nodes))
            for index, region in enumerate(self._regions[1:], 1)
        ]
        flawed = sum(cost >= 8 for cost in costs)
        return 2 * sum(costs) / (len(costs) or 1) + 2 * (flawed > 0) + 3 * any(len(n) > 1 for n in found.values())

    def _distance(self, region: Region, node: int) -> float:
        page, chain = region.page, self._chain_of(region, node)
        before = text_before(page, node)
        if self._lead and (before is None or page.text(before) != self._lead):
            return 1.0
        own, other = self._page.classes(self._chain[0]), page.classes(chain[0])
        if (own or other) and not set(own) & set(other) and not any(map(marks.is_generated, own)):
            return 1.0
        paths = [
            [(p.tag[n], p.classes(n)[:1]) for n in nodes[1:6]]
            for p, nodes in ((self._page, self._chain), (page, chain))
        ]
        has_letters = [any(map(str.isalpha, p.text(n)[:80])) for p, n in ((self._page, self._node), (page, node))]
        return 0.4 * (paths[0] != paths[1] and not self._lead) + 0.2 * (has_letters[0] != has_letters[1])

    def _shift(self, region: Region, node: int) -> tuple[int, int]:
        pairs = zip(self._chain, self._chain_of(region, node), strict=False)
        moved = sum(self._page.position[a][0] != region.page.position[b][0] for a, b in pairs)
        offset = abs((node - region.nodes.start) - (self._node - self._regions[0].nodes.start))
        return (moved if region.is_whole else 0), offset

    @staticmethod
    def _chain_of(region: Region, node: int) -> list[int]:
        """From the node's element up to the scope."""
        chain = [node, *region.page.ancestors(node, region.scope)]
        return chain[1:] or [TOP] if region.page.tag[node] == TEXT else chain


# Finds the records that the values of a list stand in: elements, or runs of siblings where nothing encloses them.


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
