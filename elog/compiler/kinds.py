"""Finds which variables and columns hold web objects, so that a join with plain values can go by text."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from elog.compiler.bind import choose_binders, is_tree_signature
from elog.compiler.ir import ROOT, Arg, Assign, Collect, Compare, Goal, Invoke, Lookup, Not, Rule, Var, can_bind

Column = tuple[str, int]


def object_columns(rules: Iterable[Rule]) -> set[Column]:
    """The columns that may hold a web object."""
    columns, pending = {(ROOT, 1)}, list(rules)
    while True:
        size = len(columns)
        for rule in pending:
            objects = object_variables(rule.goals, columns)
            columns.update((rule.relation, position) for position, arg in enumerate(rule.head) if arg in objects)
        if len(columns) == size:
            return columns


def object_variables(goals: tuple[Goal, ...], columns: set[Column], outer: frozenset[Var] = frozenset()) -> set[Arg]:
    """The variables, at any depth, that may hold one."""
    found: set[Arg] = set()
    _mark(goals, columns, outer, found)
    return found


def _mark(goals: tuple[Goal, ...], columns: set[Column], outer: frozenset[Var], found: set[Arg]) -> None:
    size = -1
    while size != len(found):
        size = len(found)
        for goal in goals:
            if isinstance(goal, Lookup | Invoke):
                gives = (arg for i, arg in enumerate(goal.args) if _gives_object(goal, i, columns, found))
                found.update(arg for arg in gives if arg not in outer)
            elif isinstance(goal, Assign) and goal.source in found:
                found.add(goal.target)
    for goal in goals:
        if isinstance(goal, Not | Collect):
            _mark(goal.goals, columns, goal.outer, found)


def _gives_object(goal: Lookup | Invoke, position: int, columns: set[Column], objects: set[Arg]) -> bool:
    if isinstance(goal, Lookup):
        return (goal.relation, position) in columns
    kind = goal.predicate.arguments[position].kind
    gives = goal.predicate.gives(position) or is_tree_signature(goal)
    return gives and (kind == "object" or (kind == "part" and goal.args[0] in objects))


def join_by_text(rule: Rule, columns: set[Column]) -> Rule:
    """Where one variable would be a web object in one place and a plain value in another, the two get an `=`."""
    goals = _separate(rule.goals, columns, object_variables(rule.goals, columns), frozenset())
    return choose_binders(replace(rule, goals=goals))  # again, since a plain relation no longer binds an element


def _separate(
    goals: tuple[Goal, ...], columns: set[Column], objects: set[Arg], outer: frozenset[Var]
) -> tuple[Goal, ...]:
    result: list[Goal] = []
    for goal in goals:
        if isinstance(goal, Not | Collect):
            goal = replace(goal, goals=_separate(goal.goals, columns, objects, goal.outer))
        elif isinstance(goal, Lookup | Invoke):
            args: list[Any] = list(goal.args)
            taken: set[int] = set()
            for position, arg in enumerate(goal.args):
                if not isinstance(arg, Var) or (isinstance(goal, Invoke) and not goal.predicate.gives(position)):
                    continue
                mismatch = (arg in objects) != _gives_object(goal, position, columns, objects)
                if isinstance(goal, Invoke) and goal.predicate.takes(position):
                    # Taken as an input, a plain value is read leniently, so it must be one wherever it can be.
                    is_plain = goal.predicate.arguments[position].kind != "object"
                    if is_plain and (mismatch or arg in outer or _bound_by_the_program(arg, goals)):
                        taken.add(position)
                elif mismatch:
                    args[position] = Var()
                    result.append(Compare(goal.origin, "=", args[position], arg))
            goal = replace(goal, args=tuple(args))
            goal = replace(goal, must_take=frozenset(taken)) if isinstance(goal, Invoke) else goal
        result.append(goal)
    return tuple(result)


def _bound_by_the_program(var: Var, goals: tuple[Goal, ...]) -> bool:
    return any(var in can_bind(other) for other in goals if not isinstance(other, Invoke))
