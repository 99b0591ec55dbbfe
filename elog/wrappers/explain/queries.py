"""Runs parts of a rule's body, with some of its variables already bound."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from typing import Any

from elog.engine.compiler.binder import is_ready, saturate
from elog.engine.compiler.emitter import CompiledRule, Facts, emit
from elog.engine.compiler.ir import (
    ROOT,
    Arg,
    Assign,
    Collect,
    Compare,
    Compute,
    Const,
    Goal,
    Lookup,
    Rule,
    Var,
    can_bind,
    variables,
)
from elog.engine.compiler.planner import Step, plan
from elog.engine.compiler.program import Program
from elog.engine.diagnostics import did_you_mean
from elog.engine.dom.objects import WebObject, encloses, nearest_enclosing
from elog.engine.runtime.hierarchy import TOP, Slot, bare, walk
from elog.engine.syntax import ast
from elog.errors import UsageError
from elog.text import counted
from elog.wrappers.explain.explanation import Line, code, is_document, located
from elog.wrappers.extraction import Extraction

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


# What a why-not question is about, and the rows that a rule starts from to answer it.


OWNER = Var()
"""Carried through a funnel: the parent for whose sake a row is there."""


@dataclass(frozen=True, slots=True)
class Focus:
    parents: Sequence[Any] = ()
    """The instances under which something is missing. Without any, the question is about the whole page."""
    parent_patterns: Sequence[str] = ()
    """What the model nests the pattern under."""
    wanted: Callable[[Any], bool] | None = None
    """Tells whether a value is, or holds, the one that the user expected."""
    is_it: Callable[[Any], bool] | None = None
    """A stricter test for the pattern that was asked about: it is not enough that markup within holds the value."""

    def start(self, extraction: Extraction, rule: Rule) -> tuple[list[Row], Callable[[Row], bool] | None]:
        """The seeds of a funnel, and the test for the rows that it should keep."""
        var, instance = self.parent_variable(rule), rule.head[-1] if rule.head else None
        wanted, seeds = self.is_it or self.wanted, [Row()]
        if self.parents and var:
            seeds = [{OWNER: owner, var: scope} for scope, owner in self._scopes(extraction, rule, var).items()]
        elif self.parents and len(rule.head) == 1 and wanted is None:
            wanted = self._is_inside
        if wanted is None or not isinstance(instance, Var):
            return seeds, None
        return seeds, lambda row: instance not in row or wanted(row[instance])

    def parent_variable(self, rule: Rule) -> Var | None:
        lookups = (goal for goal in rule.goals if isinstance(goal, Lookup) and goal.relation in self.parent_patterns)
        heads = rule.head[:1] if len(rule.head) == 2 else [goal.args[-1] for goal in lookups]
        return next((arg for arg in heads if isinstance(arg, Var) and can_be_given(arg, rule.goals)), None)

    def _is_inside(self, value: object) -> bool:
        return not isinstance(value, WebObject) or any(encloses(parent, value) for parent in self.parents)

    def _scopes(self, extraction: Extraction, rule: Rule, var: Var) -> dict[Any, Any]:
        """The values of the parent variable, each with its record. A rule may go through a pattern inside that."""
        scopes = {parent: parent for parent in self.parents}
        binder = parent_literal(rule, var)
        if binder and binder.relation not in (*self.parent_patterns, ROOT):
            stated = dict.fromkeys(fact[-1] for fact in extraction.database.facts(binder.relation))
            inner = nearest_enclosing(list(stated), set(self.parents), strictly=False)
            served = set(inner.values())
            return inner | {parent: parent for parent in self.parents if parent not in served}
        return scopes


def parent_literal(rule: Rule, var: Var | None) -> Lookup | None:
    """The one that says what the parent is an instance of, as `book(S)` does."""
    return next((goal for goal in rule.goals if isinstance(goal, Lookup) and goal.args[-1:] == (var,)), None)


# What a user's question is about: a place in the data, or a pattern.


_INDEX = re.compile(r"\[(-?\d{1,9})\]")


@dataclass(frozen=True, slots=True)
class FieldTarget:
    """A field under one record."""

    slot: Slot
    parent: Any
    path: str
    """Without an index of its own."""
    instances: dict[str, Any]
    """What the output has there, by path."""


def spots(extraction: Extraction) -> list[FieldTarget]:
    """Each field of each record, in the output's order."""
    known, found = extraction.records.instances, []
    pending = [(slot, TOP, "") for slot in reversed(extraction.extractor.shaper.nester.slots)]
    while pending:
        slot, parent, above = pending.pop()
        path = above + slot.field.key
        instances = {path: known[path]} if path in known and not slot.field.repeats else {}
        while slot.field.repeats and (item := f"{path}[{len(instances)}]") in known:
            instances[item] = known[item]
        found.append(FieldTarget(slot, parent, path, instances))
        children = (slot.target or slot).children[::-1]
        pending += [(child, bare(one), f"{item}.") for item, one in reversed(instances.items()) for child in children]
    return found


def without_indexes(path: str) -> str:
    return _INDEX.sub("", path)


def spots_at(everywhere: list[FieldTarget], target: str) -> list[FieldTarget]:
    """`book[2].price` and `book[2]` name one spot, and `book.price` one in each book."""
    exact = [spot for spot in everywhere if target == spot.path or target in spot.instances]
    return exact or [spot for spot in everywhere if without_indexes(spot.path) == target]


def spot_short_of(everywhere: list[FieldTarget], target: str) -> FieldTarget | None:
    """The list that is too short, or the record that is absent, on the way to a path that the data lacks."""
    for spot in everywhere:
        if target.startswith(spot.path):
            index = _INDEX.match(target, len(spot.path))
            if index and spot.slot.field.repeats and int(index[1]) >= len(spot.instances):
                return spot
            if not spot.instances and spot.slot.children and target.startswith(f"{spot.path}."):
                return spot
    return None


def unknown(extraction: Extraction, target: str, what: str) -> UsageError:
    program, slots = extraction.extractor.program, extraction.extractor.shaper.nester.slots
    paths = [spot.path for spot in spots(extraction)[:500]] if re.search(r"[.\[]", target) else []
    names = [*program.arities, *(slot.field.key for slot in walk(slots))]
    hint = did_you_mean(target, paths or names) or f"the patterns are: {', '.join(program.rules) or 'none'}"
    return UsageError(f"`{target}` is no {what}; {hint}")


# Runs a body a literal at a time, in the order of reading, and keeps what each one let through.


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


# A funnel as lines: each literal, with the candidates that it leaves.


_MAX_REJECTED = 3


def funnel_lines(funnel: Funnel, findings: Sequence[Line], *, fails_in_range: bool = False) -> Iterator[Line]:
    """`findings` go under the literal where the candidates ran out."""
    end = funnel.dead_end
    for stage in funnel.stages:
        if stage is end:
            left = f"{counted(len(stage.unwanted), 'candidate')}, but not that" if stage.unwanted else "none left"
            yield Line("failed", code(stage.literal), left, (*_rejected(stage), *findings))
        elif stage.left:
            left = counted(len(stage.left), "candidate") + (" or more" if len(stage.left) >= MAX_ROWS else "")
            yield Line("passed", code(stage.literal), left, () if end else (*_rejected(stage),))
        else:
            yield Line("skipped", code(stage.literal))
    bounds = funnel.rule.rule.origin.range
    if bounds and fails_in_range:
        yield Line("failed", code(bounds), "none left", tuple(findings))
    elif bounds and funnel.stages and funnel.stages[0].literal in funnel.rule.rule.origin.body:
        yield Line("skipped" if end else "passed", code(bounds))


def _rejected(stage: Stage) -> Iterator[Line]:
    """The values that came to a literal and got no further: those of the variable that was bound last."""
    used = {var for goal in stage.goals for var in variables(goal) if is_named(var)}
    var = next((var for var in reversed(stage.entered[0]) if var in used), None)
    values = list(dict.fromkeys(row[var] for row in stage.rejected if not is_document(row[var]))) if var else []
    yield from (located(value, f"not for {var.name} = ") for value in values[:_MAX_REJECTED] if var)
    if len(values) > _MAX_REJECTED:
        yield Line("note", f"… and {len(values) - _MAX_REJECTED:,} more")
