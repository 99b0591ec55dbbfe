"""From nodes to rule bodies. The rule generator proposes them, and the engine says what each one gives."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice, product

from elog.engine.dom.objects import WebObject
from elog.frontends.studio.picks import host, region_of
from elog.induction.rules import marks
from elog.induction.rules.generator import (
    InducedRule,
    at_position,
    loss,
    node_rules,
    rough_loss,
    try_body,
    try_without_blanks,
)
from elog.induction.rules.marks import caption_of
from elog.induction.rules.outline import TEXT, TOP, Outline, grouped, words_in
from elog.induction.rules.readings import Reading, ValueSource, spread
from elog.induction.rules.repeats import siblings_of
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
    """The instances of a parent, on one page or several. Call its methods within a Context.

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
        nested = _nested_like(page, node) if len(found) == 1 else []
        if len(nested) > 3:
            found = siblings_of(page, list(dict.fromkeys([node, *spread(nested, 3)])))
        found = [other for other in found if other == node or not self._textual or reading.offers(page, other)]
        # Where the caption comes up again, the values under other captions are other fields.
        same = [other for other in found if caption_of(page, other) == caption_of(page, node)]
        return self.locate(page, same if caption_of(page, node) and len(same) > 1 else found)

    def roughly(self, wanted: Sequence[Match], shown: Match, reading: Reading) -> Body | None:
        """One rule for `shown` and its like. Those are only a guess, so a simple rule may depart from them."""
        rules = sorted(self._induce(wanted, reading), key=lambda induced: rough_loss(induced, len(wanted)))
        bodies = map(self._tried, rules)
        return next((body for body in bodies if shown in body.matches), None)

    def exactly(self, wanted: Iterable[Match], reading: Reading, *, single: bool = False) -> list[Body] | None:
        """A few rules that match these nodes and no others."""
        bodies, goal = list[Body](), frozenset(wanted)
        while left := sorted(goal.difference(*(body.matches for body in bodies))):
            tag = Counter(map(self._tag, left)).most_common(1)[0][0]
            some = [match for match in left if self._tag(match) == tag]
            clean = (f for f in self._induce(some, reading._replace(tag=tag), single=single) if not f.wrong)
            tried = map(self._tried, sorted(clean, key=lambda induced: loss([induced], len(some)))[:_MAX_TRIED])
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
        alone, model = Scopes([self.objects[home]], self._hint), _Similarity(sample.regions, node)
        counterparts = [(0, node), *model.counterparts(reading)]
        with _as_data(sample.regions, counterparts):
            rules = list(alone._induce([(0, node)], reading, single=True))
            if len(counterparts) > 1:
                rules += sample._induce(counterparts, reading, single=True)
        ranked = []
        for induced in rules:
            body = sample._tried(induced)
            if [match for match in body.matches if match[0] == 0] == [(0, node)]:
                ranked.append((induced.cost + model.faults(body.matches), body))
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
        rules = self._induce(wanted, Reading(self._tag(wanted[0])))
        for induced in sorted(rules, key=lambda induced: loss([induced], len(wanted))):
            if not any(trait.relation in ("before", "after", "since", "until") for trait in induced.traits):
                yield induced.body().removeprefix("subelem(S, ").removesuffix(", X)")

    def applied(self, body: Body) -> Body:
        """With its matches here. Blank ones are ruled out, where there are any."""
        if self._textual:
            literals, groups = try_without_blanks(body.literals, self.objects)
        else:
            literals, groups = body.literals, try_body(body.literals, self.objects)
        groups = at_position(groups, body.pick)
        found = ((index, host(value, body.reading)) for index, group in enumerate(groups) for value in group)
        return replace(body, literals=literals, matches=frozenset(found))

    def _tried(self, induced: InducedRule) -> Body:
        return self.applied(Body(induced.body(), induced.pick, induced.reading))

    def _induce(self, wanted: Sequence[Match], reading: Reading, *, single: bool = False) -> Iterator[InducedRule]:
        source = ValueSource(reading, [Bag(index, (node,)) for index, node in wanted], 0.0)
        hint = marks.words(self._hint)
        found = node_rules(Space(self.regions), source, single=single, hint=hint, textual=self._textual)
        return (induced for induced in found if any(induced.nodes))

    def _tag(self, match: Match) -> str:
        return self.regions[match[0]].page.tag[match[1]]


@contextmanager
def _as_data(regions: Sequence[Region], values: Sequence[Match]) -> Iterator[None]:
    """Meanwhile, no rule leans on a value's own words, as one would on a link to `/team/Celtics`."""
    for index, node in values:
        page = regions[index].page
        if page.text_size(node) < 200:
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

    def lead(other: int) -> str | None:
        before = page.text_before(other)
        return page.text(before) if before else None

    peers = page.by_tag[page.tag[node]] if lead(node) else []
    same = [other for other in peers if ending(other) == ending(node) and lead(other) == lead(node)]
    return same if len({page.tag_path[other] for other in same}) > 1 else []


class _Similarity:
    """How much nodes in other regions resemble one in the first. They share a template, so classes must agree."""

    def __init__(self, regions: Sequence[Region], node: int) -> None:
        self._regions, self._page, self._node = regions, regions[0].page, node
        self._chain = self._chain_of(regions[0], node)
        before = self._page.text_before(node)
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
            close = [(self._distance(region, n), self._shift(region, n), n) for n in nodes]
            if close:
                distance, _, node = min(close)
                if distance < 1:
                    yield index, node

    def faults(self, matches: Iterable[Match]) -> float:
        """A wrong value is worse than none, and several are worse still."""
        found = grouped(matches)
        costs = []
        for index, region in enumerate(self._regions[1:], 1):
            nodes = found.get(index)
            costs.append(12 * (len(nodes) > 1) + 10 * self._distance(region, min(nodes)) if nodes else 8.0)
        flawed = sum(cost >= 8 for cost in costs)
        return 2 * sum(costs) / (len(costs) or 1) + 2 * (flawed > 0) + 3 * any(len(n) > 1 for n in found.values())

    def _distance(self, region: Region, node: int) -> float:
        page, chain = region.page, self._chain_of(region, node)
        before = page.text_before(node)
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


def element_records(scopes: Scopes, page: Outline, items: Sequence[int]) -> list[Body] | None:
    wanted = scopes.locate(page, items)
    reading = Reading(page.tag[items[0]])
    bodies = scopes.exactly(wanted, reading)
    if bodies:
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
