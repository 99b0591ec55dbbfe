"""Finds the patterns that need no relation: one path from their parent, read by nothing but the output.

Most rules of most wrappers are of this kind. Their instances go straight to the output, grouped as they are found.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace

from elog.engine.builtins.selection import subatt, subelem
from elog.engine.compiler.ir import ROOT, Const, Invoke, Lookup, Rule, reads, variables
from elog.engine.dom.paths import Path
from elog.engine.model import Field
from elog.engine.syntax import ast


@dataclass(frozen=True, slots=True)
class Shortcut:
    """`p(S, X) :- parent(_, S), subelem(S, path, X)`, perhaps with a range, or taking an attribute of each match."""

    parent: str
    path: Path
    range: ast.Range | None = None
    attribute: str | None = None


def find_shortcuts(rules: Sequence[Rule], given: Set[str], fields: Sequence[Field]) -> dict[str, Shortcut]:
    """Parents come before their children. `given` names the relations that have facts from elsewhere."""
    by_name: dict[str, list[Rule]] = {}
    for rule in rules:
        by_name.setdefault(rule.relation, []).append(rule)
    edges = list(_edges(fields, ROOT))
    if ROOT in by_name or ROOT in given or any(field.refers_to for _, field in edges):
        return {}
    alone = {name: own[0] for name, own in by_name.items() if len(own) == 1 and name not in given}
    plain = {name: shortcut for name, rule in alone.items() if (shortcut := _selection(rule, {}))}
    possible = {name: shortcut for name, rule in alone.items() if (shortcut := _selection(rule, plain))}
    found = {field.pattern: possible[field.pattern] for _, field in edges if field.pattern in possible}
    while True:
        needed = {name for rule in rules if rule.relation not in found for name in reads(rule)}
        for parent, field in edges:
            if field.pattern not in found:
                needed.add(parent)
            elif found[field.pattern].parent != parent:
                needed.add(field.pattern)
        if not needed & found.keys():
            return found
        found = {name: shortcut for name, shortcut in found.items() if name not in needed}


def _edges(fields: Sequence[Field], parent: str) -> Iterator[tuple[str, Field]]:
    for field in fields:
        yield parent, field
        yield from _edges(field.fields, field.pattern)


def _selection(rule: Rule, siblings: Mapping[str, Shortcut]) -> Shortcut | None:
    return _one_step(rule, siblings) or _path_then_attribute(rule)


def _path_then_attribute(rule: Rule) -> Shortcut | None:
    """`subelem(S, path, E), subatt(E, name, X)`"""
    takes = [goal for goal in rule.goals if isinstance(goal, Invoke) and goal.predicate.modes[0].run is subatt]
    if len(takes) != 1 or len(rule.head) != 2:
        return None
    (element, name, value), others = takes[0].args, tuple(goal for goal in rule.goals if goal is not takes[0])
    is_used = value is rule.head[0] or any(value in variables(goal) for goal in others)
    if not isinstance(name, Const) or value is not rule.head[1] or is_used:
        return None
    inner = _one_step(replace(rule, head=(rule.head[0], element), goals=others), {})
    return inner and replace(inner, attribute=name.value)


def _one_step(rule: Rule, siblings: Mapping[str, Shortcut]) -> Shortcut | None:
    lookups = [goal for goal in rule.goals if isinstance(goal, Lookup)]
    invokes = [goal for goal in rule.goals if isinstance(goal, Invoke) and len(goal.args) == 3]
    if len(rule.head) != 2 or len(rule.goals) != 2 or len(lookups) != 1 or len(invokes) != 1:
        return None
    (parent, instance), lookup, (scope, constant, found) = rule.head, lookups[0], invokes[0].args
    if not isinstance(constant, Const) or found is not instance or instance in lookup.args:
        return None
    if len(set(lookup.args)) != len(lookup.args) or len(lookup.args) > 2 or lookup.args[-1:] != (scope,):
        return None
    run = invokes[0].predicate.modes[0].run
    if run is subelem and scope is parent and isinstance(constant.value, Path):
        return Shortcut(lookup.relation, constant.value, rule.origin.range)
    sibling = siblings.get(lookup.relation)
    if run is subatt and lookup.args == (parent, scope) and sibling and not (sibling.range or sibling.attribute):
        return replace(sibling, range=rule.origin.range, attribute=constant.value)
    return None
