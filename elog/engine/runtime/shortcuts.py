"""Evaluates the patterns that the compiler found to need no relation."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice, repeat
from typing import Any

from elog.engine.builtins.selection import subatt
from elog.engine.compiler.shortcuts import Shortcut
from elog.engine.dom.batches import Batch, Instances
from elog.engine.dom.objects import Element
from elog.engine.dom.paths import Path
from elog.engine.runtime.database import Database
from elog.engine.runtime.fixpoint import too_many_facts, window

_CHUNK = 200


@dataclass(slots=True)
class InstanceRow:
    """A pattern's instances in one row: the first `sizes[0]` are the first parent's, and so on."""

    parents: Instances
    instances: Instances
    sizes: list[int]

    def by_parent(self) -> dict[Any, list[Any]]:
        rest = iter(self.instances)
        return {parent: list(islice(rest, size)) for parent, size in zip(self.parents, self.sizes, strict=True)}


@dataclass(slots=True)
class _Parents:
    """The instances of one parent pattern."""

    parents: Instances
    elements: Batch | None
    matches: dict[Path, list[list[Any]]] = field(default_factory=dict)
    """Siblings with one path, such as a title and its link, share its query."""


def take_shortcuts(shortcuts: Mapping[str, Shortcut], db: Database, room: int) -> dict[str, InstanceRow]:
    """`room` is the number of facts that may still be derived."""
    patterns: dict[str, InstanceRow] = {}
    scopes: dict[str, _Parents] = {}
    for name, shortcut in shortcuts.items():
        if shortcut.parent not in scopes:
            above = patterns.get(shortcut.parent)
            own = above.instances if above else list(dict.fromkeys(fact[-1] for fact in db.facts(shortcut.parent)))
            scopes[shortcut.parent] = _Parents(own, _as_elements(own))
        patterns[name] = found = _take(name, shortcut, scopes[shortcut.parent], room)
        room -= sum(found.sizes)
    return patterns


def _as_elements(parents: Instances) -> Batch | None:
    """None unless they are all elements of one document, or its document node alone."""
    if isinstance(parents, Batch):
        return None if parents.attribute or not parents.nodes else parents
    if set(map(type, parents)) != {Element}:
        return None
    nodes, docs = zip(*parents, strict=True)
    is_alike = len(nodes) == 1 or (len(set(docs)) == 1 and docs[0].top not in nodes)
    return Batch(list(nodes), docs[0]) if is_alike else None


def _take(name: str, shortcut: Shortcut, scope: _Parents, room: int) -> InstanceRow:
    path, key, parents, elements = shortcut.path, shortcut.attribute, scope.parents, scope.elements
    direct = path.direct_from(elements.nodes[0], elements.doc) if elements is not None else None
    if elements is not None and direct and (key is None or (direct.attribute is None and key.islower())):
        try:
            matches = scope.matches.get(path) or direct.from_each(elements.nodes)
            groups = scope.matches[path] = _within(room, name, matches)
        except path.FAULTS as error:
            raise path.failure(error) from None
        doc = elements.doc
        if key is not None and None in map(doc.attribute, chain.from_iterable(groups), repeat(key)):
            groups = [[node for node in group if doc.attribute(node, key) is not None] for group in groups]
        groups = _in_range(shortcut, groups)
        return InstanceRow(
            parents, Batch(list(chain.from_iterable(groups)), doc, key or direct.attribute), _sizes(groups)
        )
    groups = _within(room, name, map(path.select, parents))
    if key is not None:
        groups = [[value for item in group for value in subatt(item, key)] for group in groups]
    groups = _in_range(shortcut, groups)
    return InstanceRow(parents, list(chain.from_iterable(groups)), _sizes(groups))


def _within(room: int, name: str, groups: Iterable[list[Any]]) -> list[list[Any]]:
    """A chunk at a time, so that too many matches are refused before they fill the memory."""
    taken, rest = list[list[Any]](), iter(groups)
    while True:
        taken += (chunk := list(islice(rest, _CHUNK)))
        if (room := room - sum(map(len, chunk))) < 0:
            raise too_many_facts(f"`{name}`")
        if len(chunk) < _CHUNK:
            return taken


def _in_range(shortcut: Shortcut, groups: list[list[Any]]) -> list[list[Any]]:
    if not shortcut.range:
        return groups
    kept = window(shortcut.range)
    return [group[kept] for group in groups]


def _sizes(groups: list[list[Any]]) -> list[int]:
    return list(map(len, groups))
