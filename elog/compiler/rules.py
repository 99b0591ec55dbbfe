"""Turns a checked rule into the Python functions that the engine runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from elog.builtins.registry import Catalog
from elog.compiler.bind import saturate
from elog.compiler.emit import Emitted, depends_on, emit
from elog.compiler.fusion import fuse_landmarks
from elog.compiler.ir import Arg, Goal, Invoke, Lookup, Rule, Var, can_bind, fetches, variables
from elog.compiler.joins import Join, index_joins
from elog.compiler.kinds import Column, object_variables
from elog.compiler.plan import Step, plan


@dataclass(frozen=True, slots=True, eq=False)
class Variant:
    """A rule with one recursive goal reading only the new facts of its relation."""

    relation: str
    code: Emitted
    column: int
    wakers: Emitted | None
    """Gives the values which that column of a new fact must have for the rule to fire, whatever else is derived."""


@dataclass(frozen=True, slots=True, eq=False)
class CompiledRule:
    rule: Rule
    objects: set[Arg]
    steps: tuple[Step, ...]
    whole: Emitted
    """Derives the head from all facts."""
    on_new: tuple[Variant, ...]
    """One for each recursive goal."""
    placed: bool
    """Its instance is a plain value, and each fact comes with one more column: the object that it was made from."""
    ordered: bool
    """Under each parent, instances come in document order."""
    fetches: bool

    @property
    def filters(self) -> str | None:
        """The relation of which it keeps some facts, in their order, if that is all it does."""
        first = self.steps[0].goal if self.steps and not self.on_new else None
        return first.relation if isinstance(first, Lookup) and first.args == self.rule.head else None


def compile_rule(rule: Rule, recursive: frozenset[str], columns: set[Column], catalog: Catalog) -> CompiledRule:
    objects, where = object_variables(rule.goals, columns), str(rule.origin.span)
    place = _place_of(rule, objects)
    results = (*rule.head, place) if place else rule.head
    steps = plan(rule.goals, objects)
    fixed = [goal for goal in rule.goals if not (isinstance(goal, Lookup) and goal.relation in recursive)]
    on_new = tuple(
        Variant(
            goal.relation,
            emit(plan(rule.goals, objects, first=goal), results, objects, catalog, where=where, delta=goal),
            *_wakers(goal, fixed, objects, catalog, where),
        )
        for goal in rule.goals
        if isinstance(goal, Lookup) and goal not in fixed
    )
    fused = fuse_landmarks(steps)
    whole = emit(fused, results, objects, catalog, where=where)
    ordered = not on_new and not place and keeps_order(fused, rule.head)
    return CompiledRule(rule, objects, steps, whole, on_new, place is not None, ordered, fetches(rule))


def _wakers(
    goal: Lookup, fixed: list[Goal], objects: set[Arg], catalog: Catalog, where: str
) -> tuple[int, Emitted | None]:
    """From the part of the body that recursion does not change, where that can run alone and in one pass."""
    waiting = saturate(fixed, bound := set[Var]())
    column = next((position for position, var in enumerate(goal.args) if var in bound), None)
    if column is None or any(isinstance(other, Invoke) and other.fetches for other in fixed):
        return 0, None
    steps = plan([other for other in fixed if other not in waiting], objects)
    loops = [step for step in steps if step.multiplies]
    is_one_pass = len(loops) <= 1 or (len(loops) == 2 and bool(set(loops[0].binds) & set(variables(loops[1].goal))))
    return column, emit(steps, [goal.args[column]], objects, catalog, where=where) if is_one_pass else None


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


def keeps_order(steps: Sequence[Step], head: tuple[Arg, ...]) -> bool:
    """Whether one ordered built-in gives the instances, from the parent alone."""
    if len(head) != 2 or any(isinstance(step, Join) for step in index_joins(steps)):
        return False
    for position, step in enumerate(steps):
        if head[1] in step.binds:
            read_on = {var for later in steps[position:] for var in variables(later.goal)}
            return bool(step.mode and step.mode.ordered) and step.bound & read_on <= {head[0]}
    return False
