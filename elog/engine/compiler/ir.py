"""Rules with names resolved and terms flattened. Every goal remembers the literal that it came from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any

from elog.engine.builtins.registry import Predicate
from elog.engine.syntax import ast

ROOT = "root"
_serials = count()


@dataclass(frozen=True, eq=False)
class Var:
    name: str = ""
    """As the user wrote it; empty for one that the compiler made."""
    node: ast.Syntax | None = None
    serial: int = field(default_factory=_serials.__next__)


@dataclass(frozen=True, eq=False)
class Const:
    value: Any


Arg = Var | Const


@dataclass(frozen=True, eq=False)
class Lookup:
    origin: ast.Syntax
    relation: str
    args: tuple[Var, ...]


@dataclass(frozen=True, eq=False)
class Invoke:
    origin: ast.Syntax
    predicate: Predicate
    args: tuple[Arg, ...]
    must_take: frozenset[int] = frozenset()
    """Positions that have to be inputs, whatever modes there are."""

    @property
    def fetches(self) -> bool:
        return self.predicate.modes[0].fetches


@dataclass(frozen=True, eq=False)
class Compute:
    """Binds a new variable to a function's result. It fails where that is None."""

    origin: ast.Syntax
    target: Var
    function: Callable[..., Any]
    args: tuple[Arg, ...]
    kinds: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Assign:
    origin: ast.Syntax
    target: Var
    source: Arg


@dataclass(frozen=True, eq=False)
class Compare:
    origin: ast.Syntax
    operator: str
    left: Arg
    right: Arg


@dataclass(frozen=True, eq=False)
class Not:
    origin: ast.Syntax
    goals: "Goals"
    outer: frozenset[Var]
    """The variables that it shares with the goals around it, which bind them."""


@dataclass(frozen=True, eq=False)
class Collect:
    origin: ast.Syntax
    goals: "Goals"
    outer: frozenset[Var]
    target: Var
    aggregate: str
    term: Arg
    separator: Arg | None

    @property
    def reads_values(self) -> bool:
        """Whether one value that is left out can make it wrong, unseen."""
        return self.aggregate in ("sum", "avg", "min", "max")


Block = Not | Collect
"""A goal with goals inside it."""
Goal = Lookup | Invoke | Compute | Assign | Compare | Block
Goals = tuple[Goal, ...]


@dataclass(frozen=True, eq=False)
class LoweredRule:
    origin: ast.Rule
    relation: str
    head: tuple[Arg, ...]
    goals: Goals

    @cached_property
    def reads(self) -> frozenset[str]:
        return frozenset(goal.relation for goal, _ in nested(self.goals) if isinstance(goal, Lookup))

    @cached_property
    def fetches(self) -> bool:
        return fetches(*self.goals)


def computations(arg: Arg, goals: Goals) -> list[Compute | Assign]:
    """The goals that work out a value from others."""
    for goal in goals:
        if isinstance(goal, Compute | Assign) and goal.target is arg:
            sources = goal.args if isinstance(goal, Compute) else (goal.source,)
            return [goal, *(step for source in sources for step in computations(source, goals))]
    return []


def variables(goal: Goal) -> list[Var]:
    """Those that a goal reads or binds, as seen from outside it."""
    args: tuple[Arg | None, ...]
    match goal:
        case Lookup() | Invoke():
            args = goal.args
        case Compute():
            args = (*goal.args, goal.target)
        case Assign():
            args = (goal.source, goal.target)
        case Compare():
            args = (goal.left, goal.right)
        case Not():
            args = tuple(sorted(goal.outer, key=lambda var: var.serial))
        case Collect():
            args = (*sorted(goal.outer, key=lambda var: var.serial), goal.separator, goal.target)
    return [arg for arg in args if isinstance(arg, Var)]


def can_bind(goal: Goal) -> list[Var]:
    match goal:
        case Lookup():
            return list(goal.args)
        case Invoke(predicate=predicate):
            outputs = (arg for i, arg in enumerate(goal.args) if predicate.gives(i) and i not in goal.must_take)
            return [arg for arg in outputs if isinstance(arg, Var)]
        case Compute() | Assign() | Collect():
            return [goal.target]
    return []


def nested(goals: Goals, inside: Block | None = None) -> Iterator[tuple[Goal, Block | None]]:
    """All goals at any depth, each with the outermost negation or aggregate that it is in."""
    for goal in goals:
        yield goal, inside
        if isinstance(goal, Block):
            yield from nested(goal.goals, inside or goal)


def needs_layout(*goals: Goal) -> bool:
    """Whether one of them, at any depth, asks how a page looks."""
    return any(isinstance(goal, Invoke) and goal.predicate.modes[0].needs_layout for goal, _ in nested(goals))


def fetches(*goals: Goal) -> bool:
    """Whether one of them, at any depth, loads a document."""
    return any(isinstance(goal, Invoke) and goal.fetches for goal, _ in nested(goals))
