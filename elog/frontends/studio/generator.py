"""From nodes to rule bodies. The rule generator proposes them, and the engine says what each one gives."""

from collections.abc import Iterable, Iterator, Sequence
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
    try_body,
    try_without_blanks,
)
from elog.induction.rules.layout import layout_rules
from elog.induction.rules.outline import TEXT, Outline
from elog.induction.rules.readings import Reading, ValueSource
from elog.induction.rules.search import Bag, Space

_NEEDS_LAYOUT = 1.5

Match = tuple[int, int]
"""The index of a scope, and a node in it."""


@dataclass(frozen=True, slots=True)
class Body:
    """The literals that lead from S to X, and what they match."""

    literals: str
    pick: int | None
    reading: Reading
    matches: frozenset[Match] = frozenset()
    cost: float = 0.0

    def rule(self, name: str, parent: str) -> str:
        return f"{name}(S, X) :- {parent}(S), {self.literals}{f' [{self.pick}]' if self.pick else ''}."


class Scopes:
    """The instances of a parent, on one page or several. Call its methods within a Context.

    Unless `textual`, a node without text counts too, as a record does. `hint` is a name that suits the pattern.
    """

    def __init__(self, objects: Sequence[WebObject], hint: str = "", *, textual: bool = True) -> None:
        self.objects, self._hint, self.textual = objects, hint, textual
        self.regions = [region_of(scope) for scope in objects]

    def locate(self, page: Outline, nodes: Iterable[int]) -> list[Match]:
        """Each node with the innermost scope that holds it, if one does."""
        owner = {node: i for i, region in enumerate(self.regions) if region.page is page for node in region.nodes}
        return [(owner[node], node) for node in nodes if node in owner]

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

    def by_layout(self, shown: Match, reading: Reading, among: Sequence[int]) -> list[Body]:
        """Rules that go by a caption drawn beside the value, the best first. They beat little but a position."""
        if reading.attribute or reading.pattern:
            return []
        found = layout_rules([self.objects[shown[0]]], [self.page(shown).text(shown[1])])
        return [self.applied(Body(body, None, reading, cost=cost + _NEEDS_LAYOUT), among) for cost, body in found]

    def paths(self, wanted: Sequence[Match]) -> Iterator[str]:
        """Terms that select these nodes, or more, by a path alone. The best come first."""
        rules = self.induce(wanted, Reading(self.tag(wanted[0])), range(len(self.regions)))
        for induced in sorted(rules, key=lambda induced: loss([induced], len(wanted))):
            if not any(trait.relation in ("before", "after", "since", "until") for trait in induced.traits):
                yield induced.body().removeprefix("subelem(S, ").removesuffix(", X)")

    def applied(self, body: Body, among: Sequence[int] | None = None) -> Body:
        """With its matches in all scopes, or in some. Blank ones are ruled out, where there are any."""
        among = range(len(self.objects)) if among is None else among
        objects = [self.objects[index] for index in among]
        if self.textual:
            literals, groups = try_without_blanks(body.literals, objects)
        else:
            literals, groups = body.literals, try_body(body.literals, objects)
        pairs = zip(among, at_position(groups, body.pick), strict=True)
        found = ((index, host(value, body.reading)) for index, group in pairs for value in group)
        return replace(body, literals=literals, matches=frozenset(found))

    def induce(
        self, wanted: Sequence[Match], reading: Reading, among: Sequence[int], *, single: bool = False
    ) -> list[InducedRule]:
        """Rules for these nodes, judged by some of the scopes."""
        place = {index: number for number, index in enumerate(among)}
        source = ValueSource(reading, [Bag(place[index], (node,)) for index, node in wanted], 0.0)
        space, hint = Space([self.regions[index] for index in among]), marks.words(self._hint)
        found = node_rules(space, source, single=single, hint=hint, textual=self.textual)
        return [induced for induced in found if any(induced.nodes)]

    def page(self, match: Match) -> Outline:
        return self.regions[match[0]].page

    def tag(self, match: Match) -> str:
        return self.page(match).tag[match[1]]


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
