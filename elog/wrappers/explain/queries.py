"""Runs parts of a rule's body with some variables already bound, and records what each literal lets through."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from typing import Any

from elog.engine.compiler.binder import is_ready, saturate
from elog.engine.compiler.emitter import CompiledRule, Emitter, Facts
from elog.engine.compiler.ir import (
    Arg,
    Assign,
    Collect,
    Compare,
    Compute,
    Const,
    Goal,
    Var,
    can_bind,
    variables,
)
from elog.engine.compiler.planner import Step, plan
from elog.engine.compiler.program import Program
from elog.engine.syntax import ast
from elog.text import counted
from elog.wrappers.explain.explanation import Line, code, is_document, located, more_than
from elog.wrappers.extraction import Extraction

Row = dict[Var, Any]
"""Values for variables."""
_MAX_ROWS = 20_000
_Literal = tuple[ast.Syntax, tuple[Goal, ...]]
"""What the user wrote, and the goals that it became, in an order in which they can run."""
_MAX_REJECTED = 3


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
    return new, Emitter(rule.objects, program.catalog).emit(steps, new, where, given)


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


@lru_cache(maxsize=1024)
def literals_of(goals: tuple[Goal, ...], given: frozenset[Var]) -> list[_Literal]:
    """In source order, but each waits for its inputs, and for a link to those before it: a product helps no reader."""
    waiting: dict[int, list[Goal]] = {}
    for goal in goals:
        waiting.setdefault(id(goal.origin), []).append(goal)
    ordered, bound = list[_Literal](), set(given)
    while waiting:
        whole = [key for key, own in waiting.items() if not saturate(own, set(bound))]
        linked = [key for key in whole if any(bound.intersection(variables(goal)) for goal in waiting[key])]
        partly = (key for key, own in waiting.items() if any(is_ready(goal, bound) for goal in own))
        key = (linked or whole or [next(partly)])[0]
        taken = []
        while ready := next((goal for goal in waiting[key] if is_ready(goal, bound)), None):
            waiting[key].remove(ready)
            taken.append(ready)
            bound.update(can_bind(ready))
        ordered.append((taken[0].origin, tuple(taken)))
        if not waiting[key]:
            del waiting[key]
    return ordered


@dataclass(slots=True)
class Stage:
    """One literal of a funnel, with the rows that entered and left it."""

    literal: ast.Syntax
    goals: tuple[Goal, ...]
    entered: list[Row] = field(default_factory=list)
    left: list[Row] = field(default_factory=list)
    rejected: list[Row] = field(default_factory=list)
    """Those that entered, and led to nothing."""
    unwanted: list[Row] = field(default_factory=list)
    """What it gave, where none of that was what the question is about."""


@dataclass(slots=True)
class Funnel:
    """A body that was run a literal at a time, in the order of reading."""

    extraction: Extraction
    rule: CompiledRule
    stages: list[Stage] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    """Those that passed all stages."""
    is_cut: bool = False
    """There were too many candidates to follow them all."""

    @classmethod
    def run(
        cls,
        extraction: Extraction,
        rule: CompiledRule,
        goals: Sequence[Goal],
        seeds: list[Row],
        wanted: Callable[[Row], bool] | None = None,
    ) -> "Funnel":
        """All seeds bind the same variables."""
        funnel = cls(extraction, rule, rows=seeds)
        for literal, own in literals_of(tuple(goals), frozenset(seeds[0])):
            stage = Stage(literal, own, funnel.rows)
            stage.left, stage.rejected = funnel.extend(own, funnel.rows)
            if wanted:
                given, stage.left = stage.left, list(filter(wanted, stage.left))
                stage.unwanted = [] if stage.left else given
            funnel.stages.append(stage)
            funnel.rows = stage.left
        return funnel

    @property
    def dead_end(self) -> Stage | None:
        return next((stage for stage in self.stages if not stage.left), None)

    def extend(self, goals: Sequence[Goal], rows: list[Row]) -> tuple[list[Row], list[Row]]:
        """What the rows lead to, and the rows that lead to nothing."""
        program, db = self.extraction.extractor.program, self.extraction.database
        found, rejected = list[Row](), []
        for row in rows:
            before = len(found)
            if before >= _MAX_ROWS:
                break
            found += islice(solutions(program, self.rule, goals, db, row), _MAX_ROWS - before)
            if len(found) == before:
                rejected.append(row)
        self.is_cut |= len(found) >= _MAX_ROWS
        return found, rejected

    def failing_goal(self, stage: Stage) -> tuple[Goal, list[Row]]:
        """Which of a literal's goals let nothing through, and what came to it."""
        rows = stage.entered
        for goal in stage.goals[:-1]:
            passed, _ = self.extend([goal], rows)
            if not passed:
                return goal, rows
            rows = passed
        return stage.goals[-1], rows


def funnel_lines(funnel: Funnel, details: Sequence[Line], *, fails_in_range: bool = False) -> Iterator[Line]:
    """Each literal, with the candidates that it leaves. `details` go under the literal where the candidates ran out."""
    end = funnel.dead_end
    for stage in funnel.stages:
        if stage is end:
            left = f"{counted(len(stage.unwanted), 'candidate')}, but not that" if stage.unwanted else "none left"
            yield Line("failed", code(stage.literal), left, (*_rejected(stage), *details))
        elif stage.left:
            left = counted(len(stage.left), "candidate") + (" or more" if len(stage.left) >= _MAX_ROWS else "")
            yield Line("passed", code(stage.literal), left, () if end else (*_rejected(stage),))
        else:
            yield Line("skipped", code(stage.literal))
    bounds = funnel.rule.rule.origin.range
    if bounds and fails_in_range:
        yield Line("failed", code(bounds), "none left", tuple(details))
    elif bounds and funnel.stages and funnel.stages[0].literal in funnel.rule.rule.origin.body:
        yield Line("skipped" if end else "passed", code(bounds))


def _rejected(stage: Stage) -> Iterator[Line]:
    """The values that came to a literal and got no further: those of the variable that was bound last."""
    used = {var for goal in stage.goals for var in variables(goal) if is_named(var)}
    var = next((var for var in reversed(stage.entered[0]) if var in used), None)
    if var:
        values = [value for value in values_of(var, stage.rejected) if not is_document(value)]
        yield from (located(value, f"not for {var.name} = ") for value in values[:_MAX_REJECTED])
        yield from more_than(_MAX_REJECTED, values)
