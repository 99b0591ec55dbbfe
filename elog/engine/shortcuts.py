"""Evaluates the patterns that the compiler found to need no relation."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

from elog.builtins.selection import subatt
from elog.compiler.shortcuts import Shortcut
from elog.engine.database import Database
from elog.engine.fixpoint import too_many_facts, window

_BATCH = 200


def take_shortcuts(shortcuts: Mapping[str, Shortcut], db: Database, room: int) -> dict[str, dict[Any, list[Any]]]:
    """For each pattern, its instances by their parent. `room` is the number of facts that may still be derived."""
    patterns: dict[str, dict[Any, list[Any]]] = {}
    instances: dict[str, list[Any]] = {}
    for name, shortcut in shortcuts.items():
        if (parents := instances.get(shortcut.parent)) is None:
            above = patterns.get(shortcut.parent)
            found = [fact[-1] for fact in db.facts(shortcut.parent)] if above is None else chain(*above.values())
            parents = instances[shortcut.parent] = list(dict.fromkeys(found))
        groups: list[list[Any]] = []
        for start in range(0, len(parents), _BATCH):
            groups += (batch := shortcut.path.select_each(parents[start : start + _BATCH]))
            if (room := room - sum(map(len, batch))) < 0:
                raise too_many_facts(f"`{name}`")
        if (key := shortcut.attribute) is not None:
            groups = [[value for item in group for value in subatt(item, key)] for group in groups]
        if shortcut.range:
            kept = window(shortcut.range)
            groups = [group[kept] for group in groups]
        patterns[name] = dict(zip(parents, groups, strict=True))
    return patterns
