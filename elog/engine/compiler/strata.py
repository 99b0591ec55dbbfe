"""Orders a program's relations so that each is complete before a negation, range or aggregate reads it.

Most programs have no cycle, so networkx, which is slow to import, is left for those that do.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Generic, TypeVar

from elog.engine.compiler.ir import ROOT, Collect, Lookup, LoweredRule, nested, variables
from elog.engine.diagnostics import Diagnostic

Graph = Mapping[str, Set[str]]
"""For each name, those that it needs."""
R = TypeVar("R")


def components(graph: Graph) -> list[frozenset[str]]:
    """The sets of names that need one another, each after all that it needs. The order is the same in every run."""
    needs: dict[str, Iterable[str]] = {name: sorted(graph[name]) for name in sorted(graph)}
    try:
        return [frozenset([name]) for name in TopologicalSorter(needs).static_order()]
    except CycleError:
        import networkx as nx

        condensed = nx.condensation(nx.DiGraph(needs).reverse())
        return [frozenset(condensed.nodes[node]["members"]) for node in nx.topological_sort(condensed)]


def needed_by(graph: Graph, names: Iterable[str]) -> set[str]:
    """These names, and all that they need in any number of steps."""
    found, pending = set(), set(names)
    while pending:
        found |= pending
        pending = {other for name in pending for other in graph.get(name, ())} - found
    return found


def reverse_graph(graph: Graph) -> Graph:
    """For each name, those that need it."""
    readers: dict[str, set[str]] = {}
    for name, needs in graph.items():
        for other in needs:
            readers.setdefault(other, set()).add(name)
    return readers


@dataclass(frozen=True, slots=True)
class Stratum(Generic[R]):
    """Relations that depend on one another, and their rules."""

    relations: frozenset[str]
    rules: tuple[R, ...]


@dataclass(frozen=True, slots=True)
class CrawlStratum(Generic[R]):
    """Relations that depend on one another through `getDocument`. They are evaluated a document at a time."""

    relations: frozenset[str]
    entries: tuple[R, ...]
    """Rules that load documents without reading these relations."""
    strata: tuple[Stratum[R], ...]
    links: tuple[R, ...]
    """Rules that lead from one document to others."""


AnyStratum = Stratum[R] | CrawlStratum[R]


def stratify(rules: Sequence[LoweredRule], errors: list[Diagnostic]) -> list[AnyStratum[LoweredRule]]:
    result: list[AnyStratum[LoweredRule]] = []
    for group in _strata(rules):
        links = tuple(rule for rule in group.rules if rule.fetches and rule.reads & group.relations)
        if not links:
            result.append(group)
            errors += _check(group)
            continue
        entries = tuple(rule for rule in group.rules if rule.fetches and rule not in links)
        strata = tuple(_strata([rule for rule in group.rules if not rule.fetches]))
        result.append(CrawlStratum(group.relations, entries, strata, links))
        errors += [error for stratum in strata for error in _check(stratum)]
        errors += _aggregates_across_documents(group)
    return result


def dependencies(rules: Sequence[LoweredRule]) -> Graph:
    """For each relation, those that it reads."""
    graph: dict[str, set[str]] = {}
    for rule in rules:
        graph.setdefault(rule.relation, set()).update(rule.reads)
    return graph


def needed_relations(rules: Sequence[LoweredRule], wanted: set[str]) -> frozenset[str]:
    """The wanted ones and all that they read. Loading a document counts as wanted: it can fail."""
    return frozenset(needed_by(dependencies(rules), {ROOT, *wanted, *(r.relation for r in rules if r.fetches)}))


def _strata(rules: Sequence[LoweredRule]) -> Iterator[Stratum[LoweredRule]]:
    by_relation: dict[str, list[LoweredRule]] = {}
    for rule in rules:
        by_relation.setdefault(rule.relation, []).append(rule)
    for members in components(dependencies(rules)):
        own = tuple(rule for name in sorted(members) for rule in by_relation.get(name, ()))
        if own:
            yield Stratum(members, own)


def _check(stratum: Stratum[LoweredRule]) -> Iterator[Diagnostic]:
    for rule in (rule for rule in stratum.rules if rule.reads & stratum.relations):
        uses = Counter([*rule.head[-1:], *(var for goal in rule.goals for var in variables(goal))])
        for goal, inside in nested(rule.goals):
            if not isinstance(goal, Lookup) or goal.relation not in stratum.relations:
                continue
            if inside is not None:
                what = "an aggregate" if isinstance(inside, Collect) else "`not`"
                message = f"`{rule.relation}` depends on itself through {what}: {_cycle(stratum, rule, goal)}"
                hint = f"what {what} reads must be complete first, so it cannot depend on this rule's head"
                yield Diagnostic("unstratified", message, inside.origin.span, hint)
            elif rule.origin.range and any(uses[var] > 1 and var not in rule.head[:-1] for var in goal.args):
                message = f"a range cannot count matches that depend on its own rule: {_cycle(stratum, rule, goal)}"
                hint = f"a recursive rule may have a range only if `{goal.relation}` merely binds the head's parent"
                yield Diagnostic("unstratified", message, rule.origin.range.span, hint)


def _cycle(stratum: Stratum[LoweredRule], rule: LoweredRule, goal: Lookup) -> str:
    """Each name in it reads the next."""
    import networkx as nx

    graph = dependencies(stratum.rules)
    needs: dict[str, Iterable[str]] = {name: sorted(graph[name]) for name in sorted(graph)}
    chain = nx.shortest_path(nx.DiGraph(needs), goal.relation, rule.relation)
    return " → ".join([rule.relation, *chain])


def _aggregates_across_documents(group: Stratum[LoweredRule]) -> Iterator[Diagnostic]:
    for rule in group.rules:
        for goal, inside in nested(rule.goals):
            is_global = isinstance(inside, Collect) and not inside.outer
            if inside and is_global and isinstance(goal, Lookup) and goal.relation in group.relations:
                message = f"an aggregate across documents decides which are loaded: {_cycle(group, rule, goal)}"
                hint = "tie it to one document, as in `root(_, S), N = count{X : item(S, X)}`"
                yield Diagnostic("unstratified", message, inside.origin.span, hint)
