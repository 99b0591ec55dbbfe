"""Orders a body's goals by what is bound, and picks how each one runs."""

from collections.abc import Iterable
from dataclasses import dataclass

from elog.builtins.registry import Mode
from elog.compiler.bind import is_ready, usable_mode
from elog.compiler.ir import Arg, Assign, Collect, Compare, Compute, Const, Goal, Invoke, Lookup, Not, Var, variables


@dataclass(frozen=True, slots=True)
class Step:
    goal: Goal
    bound: frozenset[Var]
    """Before it runs."""
    mode: Mode | None = None
    by_text: tuple[tuple[int, Arg], ...] = ()
    """For a lookup: columns whose text must equal that of a bound value, which an index can find."""
    inner: tuple["Step", ...] = ()
    repeats: bool = False
    """It may meet the same inputs again, so its answers are kept."""

    @property
    def binds(self) -> list[Var]:
        return [var for var in dict.fromkeys(variables(self.goal)) if var not in self.bound]

    @property
    def reads(self) -> list[Var]:
        texts = [value for _, value in self.by_text if isinstance(value, Var)]
        return [var for var in (*variables(self.goal), *texts) if var in self.bound]

    @property
    def multiplies(self) -> bool:
        is_generator = isinstance(self.goal, Lookup) or (self.mode is not None and not self.mode.single)
        return is_generator and bool(self.binds)


def plan(
    goals: Iterable[Goal], objects: set[Arg], bound: Iterable[Var] = (), first: Goal | None = None
) -> tuple[Step, ...]:
    """Cheap tests first, whole scans last. Ties go by source order, which changes the cost and never the result."""
    return _plan(list(goals), objects, frozenset(bound), None, first)


def _plan(
    waiting: list[Goal], objects: set[Arg], bound: frozenset[Var], fresh: set[Var] | None, first: Goal | None = None
) -> tuple[Step, ...]:
    """`fresh` holds the variables that change with the innermost loop; it is None outside all loops."""
    steps: list[Step] = []
    while waiting:
        ready = [first] if first and not steps else [goal for goal in waiting if is_ready(goal, bound)]
        goal = min(ready, key=lambda goal: _cost(goal, bound, waiting, objects))
        waiting.remove(goal)
        mode = usable_mode(goal, bound) if isinstance(goal, Invoke) else None
        inputs = {goal.args[i] for i in mode.inputs} if mode and isinstance(goal, Invoke) else set(variables(goal))
        inner = _plan(list(goal.goals), objects, goal.outer, fresh) if isinstance(goal, Not | Collect) else ()
        by_text = _text_keys(goal, bound, waiting, objects) if goal is not first else ()
        step = Step(goal, bound, mode, by_text, inner, repeats=fresh is not None and not fresh & inputs)
        steps.append(step)
        bound |= set(step.binds)
        if step.multiplies:
            fresh = set(step.binds)
        elif fresh is not None and fresh & inputs:
            fresh = fresh | set(step.binds)
    return tuple(steps)


def _cost(goal: Goal, bound: frozenset[Var], waiting: list[Goal], objects: set[Arg]) -> int:
    if isinstance(goal, Compare | Assign):
        return 0
    if isinstance(goal, Compute):
        return 2
    if isinstance(goal, Not | Collect):
        return 4
    unbound = [var for var in variables(goal) if var not in bound and var.name != "_"]
    if isinstance(goal, Lookup):
        is_keyed = bool(bound & set(goal.args) or _text_keys(goal, bound, waiting, objects))
        return 1 if not unbound else 6 if is_keyed else 8
    mode = usable_mode(goal, bound)
    # Nothing is fetched that another goal would have ruled out.
    return 9 if goal.fetches else 3 if not unbound else 5 if mode and mode.single else 7


def _text_keys(
    goal: Goal, bound: frozenset[Var], waiting: list[Goal], objects: set[Arg]
) -> tuple[tuple[int, Arg], ...]:
    keys: dict[int, Arg] = {}
    for test in waiting if isinstance(goal, Lookup) else ():
        if isinstance(goal, Lookup) and isinstance(test, Compare) and test.operator == "=":
            for var, value in ((test.left, test.right), (test.right, test.left)):
                is_known = isinstance(value, Const) or value in bound
                if var in goal.args and var not in bound and is_known and not {var, value} <= objects:
                    keys.setdefault(goal.args.index(var), value)
    return tuple(sorted(keys.items()))
