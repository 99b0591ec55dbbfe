"""Settles what binds each variable, without regard to the order of literals.

It also finds which variables and columns hold web objects, so that a join with plain values can go by text.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from elog.engine.builtins.positions import TREE_SIGNATURE
from elog.engine.builtins.registry import Catalog, Mode
from elog.engine.compiler.ir import (
    ROOT,
    Arg,
    Assign,
    Collect,
    Compare,
    Const,
    Goal,
    Invoke,
    Lookup,
    LoweredRule,
    Not,
    Var,
    can_bind,
    variables,
)
from elog.engine.diagnostics import Diagnostic, did_you_mean
from elog.engine.dom.paths import Path
from elog.engine.syntax import ast
from elog.engine.syntax.printer import show

_BUILT_IN = Catalog().predicates
_ALL_ELEMENTS = Const(Path("//*"))
Column = tuple[str, int]


def usable_mode(goal: Invoke, bound: set[Var] | frozenset[Var]) -> Mode | None:
    """The mode that makes the most of what is bound."""
    given = {i for i, arg in enumerate(goal.args) if isinstance(arg, Const) or arg in bound}
    usable = [mode for mode in goal.predicate.modes if given >= {*mode.inputs, *goal.must_take}]
    return max(usable, key=lambda mode: (len(mode.inputs), mode.single), default=None)


def is_ready(goal: Goal, bound: set[Var] | frozenset[Var]) -> bool:
    if isinstance(goal, Invoke):
        return usable_mode(goal, bound) is not None
    return bound >= set(variables(goal)) - set(can_bind(goal))


def saturate(goals: Iterable[Goal], bound: set[Var]) -> list[Goal]:
    """Adds to `bound` all that the goals can bind, and returns those that still cannot run."""
    waiting = list(goals)
    while ready := [goal for goal in waiting if is_ready(goal, bound)]:
        bound.update(var for goal in ready for var in can_bind(goal))
        waiting = [goal for goal in waiting if goal not in ready]
    return waiting


def choose_binders(rule: LoweredRule) -> LoweredRule:
    """Turns an `=` into an assignment, and lets a tree predicate range over all elements, where nothing else binds."""
    return replace(rule, goals=_choose(rule.goals, frozenset()))


def _choose(given: tuple[Goal, ...], outer: frozenset[Var]) -> tuple[Goal, ...]:
    goals = [replace(g, goals=_choose(g.goals, g.outer)) if isinstance(g, Not | Collect) else g for g in given]
    while True:
        bound = set(outer)
        waiting = saturate(goals, bound)
        options = list(_options(waiting, bound, {var for goal in goals for var in _bindable(goal)}))
        if not options:
            return tuple(goals)
        _, _, goal, target, chosen = min(options, key=lambda option: option[:2])
        if chosen is None:
            document = Var()
            goals.append(Lookup(goal.origin, ROOT, (Var("_"), document)))
            goals.append(Invoke(goal.origin, _BUILT_IN["subelem"][3], (document, _ALL_ELEMENTS, target)))
        else:
            goals[goals.index(goal)] = Assign(goal.origin, target, chosen)


def _options(
    waiting: list[Goal], bound: set[Var], bindable: set[Arg]
) -> Iterator[tuple[int, str, Goal, Var, Arg | None]]:
    """Ways to bind one more variable. They rank by kind and then by their text, never by where they stand."""
    for goal in waiting:
        if isinstance(goal, Compare) and goal.operator == "=":
            for target, source in ((goal.left, goal.right), (goal.right, goal.left)):
                is_known = isinstance(source, Const) or source in bound
                if is_known and isinstance(target, Var) and target.name and target not in bound:
                    if target in bindable:
                        rank = 2 if isinstance(source, Var) and source.name else 4
                    else:
                        rank = 1 if isinstance(source, Const) else 0
                    yield rank, show(goal.origin), goal, target, source
        elif isinstance(goal, Invoke) and is_tree_signature(goal):
            # The last element argument, since the first may also be the document node.
            item = goal.args[0 if goal.predicate.name == "label" else -1]
            if isinstance(item, Var) and item not in bound:
                yield 3, show(goal.origin), goal, item, None


def _bindable(goal: Goal) -> Iterable[Arg]:
    return goal.args if isinstance(goal, Invoke) and is_tree_signature(goal) else can_bind(goal)


def is_tree_signature(goal: Invoke) -> bool:
    name = goal.predicate.name
    return name in TREE_SIGNATURE and goal.predicate in _BUILT_IN[name].values()


def check_safety(rule: LoweredRule) -> list[Diagnostic]:
    errors = _unbound(rule.goals, set(), rule.head)
    return list({(error.message, error.span): error for error in errors}.values())


def _unbound(goals: tuple[Goal, ...], bound: set[Var], results: Iterable[Arg]) -> list[Diagnostic]:
    waiting = saturate(goals, bound)
    errors = []
    for goal in goals:
        if isinstance(goal, Not | Collect):
            errors += _unbound(goal.goals, set(goal.outer), [goal.term] if isinstance(goal, Collect) else [])
    # A variable that a waiting goal would bind is a consequence. Only causes are reported, unless there is a circle.
    pending = {var for goal in waiting for var in can_bind(goal)}
    for goal in waiting:
        if isinstance(goal, Compare) and goal.operator == "=" and pending & set(variables(goal)):
            pending.update(variables(goal))
    missing = [(goal, var) for goal in waiting for var in _inputs(goal) if var not in bound and var.name]
    causes = [(goal, var) for goal, var in missing if var not in pending] or missing
    reported: set[Var] = set()
    for goal, var in sorted(causes, key=lambda cause: not isinstance(cause[0], Invoke)):
        if var not in reported:
            reported.add(var)
            errors.append(_explain(goal, var, bound))
    for var in (arg for arg in results if isinstance(arg, Var)):
        if var not in bound | pending | reported:
            span = (var.node or ast.Syntax()).span
            hint = _similar(var, bound) or "every variable of a head must be bound by the body"
            errors.append(Diagnostic("unsafe", f"nothing in the body binds `{var.name}`", span, hint))
    return errors


def _inputs(goal: Goal) -> list[Var]:
    if isinstance(goal, Invoke):
        return [arg for i, arg in enumerate(goal.args) if isinstance(arg, Var) and goal.predicate.takes(i)]
    return [var for var in variables(goal) if var not in can_bind(goal)]


def _explain(goal: Goal, var: Var, bound: set[Var]) -> Diagnostic:
    uses = (node for node in ast.walk(goal.origin) if isinstance(node, ast.Variable) and node.name == var.name)
    span, hint = next(uses, goal.origin).span, _similar(var, bound)
    if isinstance(goal, Invoke):
        argument = goal.predicate.arguments[goal.args.index(var)].name
        hint = hint or f"bind it in another literal, such as `root(_, {var.name})` or a parent pattern"
        return Diagnostic(
            "binding-mode", f"{goal.predicate} needs its {argument}, but nothing binds `{var.name}`", span, hint
        )
    if isinstance(goal, Not):
        hint = hint or "`not` binds nothing; write `_` for “any value”"
    elif isinstance(goal, Collect):
        hint = hint or "a variable that is also used outside an aggregate must be bound outside it"
    return Diagnostic("unsafe", f"nothing binds `{var.name}`", span, hint)


def _similar(var: Var, bound: set[Var]) -> str | None:
    return did_you_mean(var.name, [other.name for other in bound if other.name not in ("", "_")])


def object_columns(rules: Iterable[LoweredRule], given: Iterable[Column] = ()) -> set[Column]:
    """The columns that may hold a web object."""
    columns, pending = {(ROOT, 1), *given}, list(rules)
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


def join_by_text(rule: LoweredRule, columns: set[Column]) -> LoweredRule:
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
