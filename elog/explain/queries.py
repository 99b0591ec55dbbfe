"""Runs parts of a rule's body, with some of its variables already bound."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from elog.compiler.emit import Facts, emit
from elog.compiler.ir import Arg, Assign, Collect, Compare, Compute, Const, Goal, Var, variables
from elog.compiler.plan import Step, plan
from elog.compiler.program import Program
from elog.compiler.rules import CompiledRule

Row = dict[Var, Any]
"""Values for variables."""


def solutions(program: Program, rule: CompiledRule, goals: Sequence[Goal], db: Facts, row: Row) -> Iterator[Row]:
    """Each way to extend the row so that the goals hold."""
    new, run = _compiled(program, rule, tuple(goals), tuple(row))
    return (row | dict(zip(new, values, strict=True)) for values in run(db, *row.values()))


@lru_cache(maxsize=2048)
def _compiled(
    program: Program, rule: CompiledRule, goals: tuple[Goal, ...], given: tuple[Var, ...]
) -> tuple[list[Var], Callable[..., Iterator[tuple[Any, ...]]]]:
    new = list(dict.fromkeys(var for goal in goals for var in variables(goal) if var not in given))
    steps = [part for step in plan(goals, rule.objects, given) for part in _without_rebinding(step)]
    where = str(rule.rule.origin.span)
    return new, emit(steps, new, rule.objects, program.catalog, where=where, given=given).run


def _without_rebinding(step: Step) -> list[Step]:
    """What is given can bind a variable before the goal that computes it has run. That goal must then test it."""
    goal = step.goal
    if not isinstance(goal, Assign | Compute | Collect) or goal.target not in step.bound:
        return [step]
    computed = Var()
    test = Compare(goal.origin, "=", computed, goal.target)
    return [replace(step, goal=replace(goal, target=computed)), Step(test, step.bound | {computed})]


def can_be_given(arg: Arg, goals: Sequence[Goal]) -> bool:
    """A variable that is computed cannot be handed in: it has to be compared afterwards."""
    computed = (goal.target for goal in goals if isinstance(goal, Assign | Compute | Collect))
    return isinstance(arg, Var) and arg not in computed


def value_of(arg: Arg, row: Row) -> Any:
    return arg.value if isinstance(arg, Const) else row[arg]


def values_of(arg: Arg, rows: Sequence[Row]) -> list[Any]:
    """The distinct ones."""
    return [arg.value] if isinstance(arg, Const) else list(dict.fromkeys(row[arg] for row in rows))


def is_named(var: Var) -> bool:
    return var.name not in ("", "_")
