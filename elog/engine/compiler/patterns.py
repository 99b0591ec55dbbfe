"""What the rules tell of their patterns: which lies under which, and which need no relation.

A wrapper without a model is output in the shape of that hierarchy.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import reduce

from elog.engine.builtins.selection import subatt, subelem
from elog.engine.compiler.binder import Column
from elog.engine.compiler.ir import ROOT, Arg, Const, Invoke, Lookup, LoweredRule, Not, can_bind, variables
from elog.engine.compiler.strata import components, dependencies, needed_by, reverse_graph
from elog.engine.diagnostics import Diagnostic, ProgramError
from elog.engine.dom.paths import Path
from elog.engine.model import Field, Model
from elog.engine.syntax import ast
from elog.engine.syntax.parser import MAX_NESTING

_DESCENDING = {"subelem", "subsq", "subtext", "subatt", "contains", "mention", "part", "json", "datarow", "capture"}


def pattern_parents(
    rules: Sequence[LoweredRule], arities: Mapping[str, int], columns: set[Column]
) -> dict[str, set[str]]:
    """For each pattern, in source order, the patterns that it may lie under. Other relations are left out."""
    from_page = needed_by(reverse_graph(dependencies(rules)), [ROOT]) - {ROOT}
    parents: dict[str, set[str]] = {
        rule.relation: set()
        for rule in rules
        if rule.relation in from_page
        and (len(rule.head) == 1 or (len(rule.head) == 2 and (rule.relation, 0) in columns))
    }
    siblings: list[tuple[str, str]] = []
    for rule in (rule for rule in rules if rule.relation in parents):
        parent = rule.head[0] if len(rule.head) == 2 else _container(rule)
        lookups = [g for g in rule.goals if isinstance(g, Lookup) and (g.relation in parents or g.relation == ROOT)]
        holders = [goal.relation for goal in lookups if goal.args[-1] is parent]
        beside = [goal.relation for goal in lookups if goal.args[:-1] == (parent,) and goal.relation != ROOT]
        if len(rule.head) == 1:
            holders = [name for name in holders if arities[name] == 2]
        if holders or not beside:
            parents[rule.relation].add(min(holders, key=lambda name: (-arities[name], name), default=ROOT))
        else:
            siblings.append((rule.relation, min(beside)))
    while growing := [(name, sibling) for name, sibling in siblings if not parents[name] >= parents[sibling]]:
        for name, sibling in growing:
            parents[name] |= parents[sibling]
    return parents


def _container(rule: LoweredRule) -> Arg | None:
    """For a monadic head, the object that its instances are taken out of."""
    invokes = (goal for goal in rule.goals if isinstance(goal, Invoke) and goal.predicate.name in _DESCENDING)
    scopes = {goal.args[0] for goal in invokes if rule.head[0] in can_bind(goal)}
    return scopes.pop() if len(scopes) == 1 else None


def infer_model(parents: Mapping[str, set[str]], rules: Sequence[LoweredRule]) -> Model:
    """Every pattern as a list. A pattern under itself is a thread if it has fields, and otherwise one flat list."""
    under: dict[str, set[str]] = {}
    depths: dict[str, int] = {}
    for cycle in components(parents):
        outside = {parent for name in cycle for parent in parents.get(name, ())} - cycle
        under |= dict.fromkeys(cycle, outside or {ROOT})
        depths |= dict.fromkeys(cycle, max((depths[parent] + 1 for parent in outside), default=0))
    deep = next((rule for rule in rules if depths.get(rule.relation, 0) > MAX_NESTING + 1), None)
    if deep:
        message, hint = f"the patterns nest more than {MAX_NESTING} levels deep", "name those to output in an @model"
        raise ProgramError([Diagnostic("model", message, deep.origin.span, hint)])
    shapes: dict[str, tuple[Field, ...]] = {}
    below: dict[str, list[str]] = {}
    for name in parents:
        for parent in under[name]:
            below.setdefault(parent, []).append(name)

    def shape(parent: str) -> tuple[Field, ...]:
        if parent not in shapes:
            children = [(name, shape(name)) for name in below.get(parent, ())]
            fields = [Field(name, name, "*", None if inner else "any", inner) for name, inner in children]
            if fields and parent in parents.get(parent, ()):
                fields.append(Field(parent, parent, "*", refers_to=parent))
            shapes[parent] = tuple(fields)
        return shapes[parent]

    return Model(shape(ROOT), inferred=True)


@dataclass(frozen=True, slots=True)
class Shortcut:
    """`p(S, X) :- parent(_, S), subelem(S, path, X)`, perhaps with a range, or taking an attribute of each match.

    Most rules of most wrappers are of this kind. Where only the output reads such a pattern, it needs no relation: its
    instances go straight there, grouped as they are found.
    """

    parent: str
    path: Path
    range: ast.Range | None = None
    attribute: str | None = None
    fallback: "Shortcut | None" = None
    """For the parents in which the path finds nothing."""


def find_shortcuts(rules: Sequence[LoweredRule], given: Set[str], fields: Sequence[Field]) -> dict[str, Shortcut]:
    """Parents come before their children. `given` names the relations that have facts from elsewhere."""
    by_relation: dict[str, list[LoweredRule]] = {}
    for rule in rules:
        by_relation.setdefault(rule.relation, []).append(rule)
    edges = list(_edges(fields, ROOT))
    if ROOT in by_relation or ROOT in given or any(field.refers_to for _, field in edges):
        return {}
    alone = {name: own[0] for name, own in by_relation.items() if len(own) == 1 and name not in given}
    plain = _selections(alone, {})
    possible = _selections(alone, plain)
    chains = ((name, _chain(own)) for name, own in by_relation.items() if len(own) > 1 and name not in given)
    possible |= {name: shortcut for name, shortcut in chains if shortcut}
    found = {field.pattern: possible[field.pattern] for _, field in edges if field.pattern in possible}
    while True:
        needed = {name for rule in rules if rule.relation not in found for name in rule.reads}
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


def _selections(rules: Mapping[str, LoweredRule], siblings: Mapping[str, Shortcut]) -> dict[str, Shortcut]:
    found = {name: _one_step(rule, siblings) or _path_then_attribute(rule) for name, rule in rules.items()}
    return {name: shortcut for name, shortcut in found.items() if shortcut}


def _chain(rules: Sequence[LoweredRule]) -> Shortcut | None:
    """`A else B`, written out: each rule takes one path, where none of the earlier rules' paths finds anything."""
    steps: list[Shortcut] = []
    for rule in rules:
        guards = [goal for goal in rule.goals if isinstance(goal, Not)]
        step = _one_step(replace(rule, goals=tuple(goal for goal in rule.goals if goal not in guards)), {})
        if step is None or [_unmatched_path(guard, rule.head[0]) for guard in guards] != [one.path for one in steps]:
            return None
        if steps and (step.parent != steps[0].parent or not ast.keeps_some(steps[-1].range)):
            return None
        steps.append(step)
    return reduce(lambda fallback, step: replace(step, fallback=fallback), reversed(steps))


def _unmatched_path(guard: Not, parent: Arg) -> object:
    """Of `not subelem(S, path, _)`."""
    match guard.goals:
        case (Invoke(predicate=predicate, args=(scope, Const(path), _)),) if predicate.modes[0].run is subelem:
            return path if scope is parent and guard.outer == {parent} else None
    return None


def _path_then_attribute(rule: LoweredRule) -> Shortcut | None:
    """`subelem(S, path, E), subatt(E, name, X)`"""
    takes = [goal for goal in rule.goals if isinstance(goal, Invoke) and goal.predicate.modes[0].run is subatt]
    if len(takes) != 1 or len(rule.head) != 2:
        return None
    element, name, value = takes[0].args
    others = tuple(goal for goal in rule.goals if goal is not takes[0])
    is_used = value is rule.head[0] or any(value in variables(goal) for goal in others)
    if not isinstance(name, Const) or value is not rule.head[1] or is_used:
        return None
    inner = _one_step(replace(rule, head=(rule.head[0], element), goals=others), {})
    return inner and replace(inner, attribute=name.value)


def _one_step(rule: LoweredRule, siblings: Mapping[str, Shortcut]) -> Shortcut | None:
    lookups = [goal for goal in rule.goals if isinstance(goal, Lookup)]
    invokes = [goal for goal in rule.goals if isinstance(goal, Invoke) and len(goal.args) == 3]
    if len(rule.head) != 2 or len(rule.goals) != 2 or len(lookups) != 1 or len(invokes) != 1:
        return None
    parent, instance = rule.head
    scope, constant, found = invokes[0].args
    lookup = lookups[0]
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
