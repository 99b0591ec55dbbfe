"""Turns a checked rule into the Python functions that the engine runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from elog.builtins.registry import Catalog
from elog.compiler.emit import Emitted, depends_on, emit
from elog.compiler.ir import Arg, Invoke, Lookup, Rule, Var, can_bind, fetches, variables
from elog.compiler.kinds import Column, object_variables
from elog.compiler.plan import Step, plan


@dataclass(frozen=True, slots=True, eq=False)
class CompiledRule:
    rule: Rule
    objects: set[Arg]
    steps: tuple[Step, ...]
    whole: Emitted
    """Derives the head from all facts."""
    on_new: tuple[tuple[str, Emitted], ...]
    """For each recursive goal: its relation, and the rule with that goal reading only new facts."""
    placed: bool
    """Its instance is a plain value, and each fact comes with one more column: the object that it was made from."""
    ordered: bool
    """Under each parent, instances come in document order."""
    fetches: bool


def compile_rule(rule: Rule, recursive: frozenset[str], columns: set[Column], catalog: Catalog) -> CompiledRule:
    objects, where = object_variables(rule.goals, columns), str(rule.origin.span)
    place = _place_of(rule, objects)
    results = (*rule.head, place) if place else rule.head
    steps = plan(rule.goals, objects)
    on_new = tuple(
        (goal.relation, emit(plan(rule.goals, objects, first=goal), results, objects, catalog, where=where, delta=goal))
        for goal in rule.goals
        if isinstance(goal, Lookup) and goal.relation in recursive
    )
    whole = emit(steps, results, objects, catalog, where=where)
    ordered = not on_new and not place and _keeps_order(steps, rule.head)
    return CompiledRule(rule, objects, steps, whole, on_new, place is not None, ordered, fetches(rule))


def _place_of(rule: Rule, objects: set[Arg]) -> Var | None:
    """The web object that a plain instance was computed from, or read from by a built-in."""
    if not rule.head or rule.head[-1] in objects:
        return None
    sources: set[Var] = depends_on(rule.head[-1], rule.goals)
    for goal in rule.goals:
        if isinstance(goal, Invoke) and (sources - objects) & set(can_bind(goal)):
            outputs = [var for var in can_bind(goal) if var in objects and var.name not in ("", "_")]
            sources |= set(outputs or variables(goal)[:1])
    candidates = [var for var in sources if var in objects]
    return min(candidates, key=lambda var: (var in rule.head, var.name), default=None)


def _keeps_order(steps: Sequence[Step], head: tuple[Arg, ...]) -> bool:
    """Whether one ordered built-in gives the instances, from the parent alone."""
    if len(head) != 2:
        return False
    for position, step in enumerate(steps):
        if head[1] in step.binds:
            read_on = {var for later in steps[position:] for var in variables(later.goal)}
            return bool(step.mode and step.mode.ordered) and step.bound & read_on <= {head[0]}
    return False
