"""Runs a body a literal at a time, in the order of reading, and keeps what each one let through."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice

from elog.compiler.bind import is_ready, saturate
from elog.compiler.ir import Goal, Var, can_bind, variables
from elog.compiler.rules import CompiledRule
from elog.explain.queries import Row, solutions
from elog.extraction import Extraction
from elog.syntax import ast

MAX_ROWS = 20_000

Literal = tuple[ast.Node, tuple[Goal, ...]]
"""What the user wrote, and the goals that it became, in an order in which they can run."""


@lru_cache(maxsize=1024)
def literals_of(goals: tuple[Goal, ...], given: frozenset[Var]) -> list[Literal]:
    """In source order, but each waits for its inputs, and for a link to those before it: a product helps no reader."""
    waiting: dict[int, list[Goal]] = {}
    for goal in goals:
        waiting.setdefault(id(goal.origin), []).append(goal)
    ordered, bound = list[Literal](), set(given)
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
    literal: ast.Node
    goals: tuple[Goal, ...]
    entered: list[Row] = field(default_factory=list)
    left: list[Row] = field(default_factory=list)
    rejected: list[Row] = field(default_factory=list)
    """Those that entered, and led to nothing."""
    unwanted: list[Row] = field(default_factory=list)
    """What it gave, where none of that was what the question is about."""


@dataclass(slots=True)
class Funnel:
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
            if (before := len(found)) >= MAX_ROWS:
                break
            found += islice(solutions(program, self.rule, goals, db, row), MAX_ROWS - before)
            if len(found) == before:
                rejected.append(row)
        self.is_cut |= len(found) >= MAX_ROWS
        return found, rejected

    def failing_goal(self, stage: Stage) -> tuple[Goal, list[Row]]:
        """Which of a literal's goals let nothing through, and what came to it."""
        rows = stage.entered
        for goal in stage.goals[:-1]:
            if not (passed := self.extend([goal], rows)[0]):
                return goal, rows
            rows = passed
        return stage.goals[-1], rows
