"""Graphs of names. Most programs have no cycle, and networkx, which is slow to import, is left for those that do."""

from collections.abc import Iterable, Mapping, Set
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import networkx as nx

Graph = Mapping[str, Set[str]]
"""For each name, those that it needs."""


def components(graph: Graph) -> list[frozenset[str]]:
    """The sets of names that need one another, each after all that it needs. The order is the same in every run."""
    needs = {name: sorted(graph[name]) for name in sorted(graph)}
    try:
        return [frozenset([name]) for name in TopologicalSorter(needs).static_order()]
    except CycleError:
        import networkx as nx

        condensed = nx.condensation(_for_networkx(graph).reverse())
        return [frozenset(condensed.nodes[node]["members"]) for node in nx.topological_sort(condensed)]


def needed_by(graph: Graph, names: Iterable[str]) -> set[str]:
    """These names, and all that they need in any number of steps."""
    found, pending = set(), set(names)
    while pending:
        found |= pending
        pending = {other for name in pending for other in graph.get(name, ())} - found
    return found


def turned(graph: Graph) -> Graph:
    """For each name, those that need it."""
    readers: dict[str, set[str]] = {}
    for name, needs in graph.items():
        for other in needs:
            readers.setdefault(other, set()).add(name)
    return readers


def shortest_chain(graph: Graph, first: str, last: str) -> list[str]:
    """Each name in it needs the next."""
    import networkx as nx

    return nx.shortest_path(_for_networkx(graph), first, last)


def _for_networkx(graph: Graph) -> "nx.DiGraph[str]":
    import networkx as nx

    made: nx.DiGraph[str] = nx.DiGraph()
    made.add_nodes_from(sorted(graph))
    made.add_edges_from(sorted((name, other) for name in graph for other in graph[name]))
    return made
