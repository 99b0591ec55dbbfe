"""Settles what binds each variable, without regard to the order of literals.

It also finds which variables and columns hold web objects, so that a join with plain values can go by text.
"""

from collections.abc import Iterable, Iterator, Set
from dataclasses import replace
from typing import Any, TypeGuard

from elog.engine.builtins.positions import TREE_SIGNATURE
from elog.engine.builtins.registry import Catalog, Mode
from elog.engine.compiler import ir
from elog.engine.diagnostics import Diagnostic, did_you_mean
from elog.engine.dom.objects import as_object
from elog.engine.dom.paths import Path
from elog.engine.syntax import ast
from elog.engine.syntax.printer import show

_BUILT_IN = Catalog().predicates
_ALL_ELEMENTS = ir.Const(Path("//*"))
_TEXT_READERS = [one for name in ("json", "member", "parse", "split") for one in _BUILT_IN[name].values()]
Column = tuple[str, int]
_Option = tuple[int, str, ir.Goal, ir.Var, ir.Arg | None]
"""Its rank and text, the goal, the variable to bind, and what to bind it to: None for all elements."""


def usable_mode(goal: ir.Invoke, bound: Set[ir.Var]) -> Mode | None:
    """The mode that makes the most of what is bound."""
    given = {i for i, arg in enumerate(goal.args) if isinstance(arg, ir.Const) or arg in bound}
    usable = [mode for mode in goal.predicate.modes if given >= {*mode.inputs, *goal.must_take}]
    return max(usable, key=lambda mode: (len(mode.inputs), mode.single), default=None)


def is_ready(goal: ir.Goal, bound: Set[ir.Var]) -> bool:
    if isinstance(goal, ir.Invoke):
        return usable_mode(goal, bound) is not None
    return bound >= set(ir.variables(goal)) - set(ir.can_bind(goal))


def saturate(goals: Iterable[ir.Goal], bound: set[ir.Var]) -> list[ir.Goal]:
    """Adds to `bound` all that the goals can bind, and returns those that still cannot run."""
    waiting = list(goals)
    while ready := [goal for goal in waiting if is_ready(goal, bound)]:
        bound.update(var for goal in ready for var in ir.can_bind(goal))
        waiting = [goal for goal in waiting if goal not in ready]
    return waiting


def bind(
    rules: list[ir.LoweredRule], given: Iterable[Column], errors: list[Diagnostic]
) -> tuple[list[ir.LoweredRule], set[Column]]:
    """The rules as they will be planned, and the columns that may hold web objects, from the `given` ones on."""
    rules = [replace(rule, goals=_choose_binders(rule.goals)) for rule in rules]
    columns, bound = _object_columns(rules, given), []
    for rule in rules:
        goals = _join_by_text(rule.goals, columns, object_variables(rule.goals, columns), frozenset())
        goals = _choose_binders(goals)  # again, since a plain relation no longer binds an element
        errors += {(error.message, error.span): error for error in _unbound(goals, set(), rule.head)}.values()
        bound.append(replace(rule, goals=_with_texts_placed(goals, object_variables(goals, columns), frozenset())))
    return bound, columns


def _choose_binders(given: ir.Goals, outer: frozenset[ir.Var] = frozenset()) -> ir.Goals:
    """Turns an `=` into an assignment, and lets a tree predicate range over all elements, where nothing else binds."""
    goals = [replace(g, goals=_choose_binders(g.goals, g.outer)) if isinstance(g, ir.Block) else g for g in given]
    while True:
        bound = set(outer)
        waiting = saturate(goals, bound)
        bindable = {var for goal in goals for var in (goal.args if _is_tree_signature(goal) else ir.can_bind(goal))}
        options = list(_options(waiting, bound, bindable))
        if not options:
            return tuple(goals)
        _, _, goal, target, chosen = min(options, key=lambda option: option[:2])
        if chosen is None:
            document = ir.Var()
            goals.append(ir.Lookup(goal.origin, ir.ROOT, (ir.Var("_"), document)))
            goals.append(ir.Invoke(goal.origin, _BUILT_IN["subelem"][3], (document, _ALL_ELEMENTS, target)))
        else:
            goals[goals.index(goal)] = ir.Assign(goal.origin, target, chosen)


def _options(waiting: list[ir.Goal], bound: set[ir.Var], bindable: set[ir.Arg]) -> Iterator[_Option]:
    """Ways to bind one more variable. They rank by kind and then by their text, never by where they stand."""
    for goal in waiting:
        if isinstance(goal, ir.Compare) and goal.operator == "=":
            for target, source in ((goal.left, goal.right), (goal.right, goal.left)):
                is_known = isinstance(source, ir.Const) or source in bound
                if is_known and isinstance(target, ir.Var) and target.name and target not in bound:
                    if target in bindable:
                        rank = 2 if isinstance(source, ir.Var) and source.name else 4
                    else:
                        rank = 1 if isinstance(source, ir.Const) else 0
                    yield rank, show(goal.origin), goal, target, source
        elif _is_tree_signature(goal):
            # The last element argument, since the first may also be the document node.
            item = goal.args[0 if goal.predicate.name == "label" else -1]
            if isinstance(item, ir.Var) and item not in bound:
                yield 3, show(goal.origin), goal, item, None


def _is_tree_signature(goal: ir.Goal) -> TypeGuard[ir.Invoke]:
    if not isinstance(goal, ir.Invoke) or goal.predicate.name not in TREE_SIGNATURE:
        return False
    return goal.predicate in _BUILT_IN[goal.predicate.name].values()


def _unbound(goals: ir.Goals, bound: set[ir.Var], results: Iterable[ir.Arg]) -> list[Diagnostic]:
    waiting = saturate(goals, bound)
    errors = []
    for goal in goals:
        if isinstance(goal, ir.Block):
            errors += _unbound(goal.goals, set(goal.outer), [goal.term] if isinstance(goal, ir.Collect) else [])
    # A variable that a waiting goal would bind is a consequence. Only causes are reported, unless there is a circle.
    pending = {var for goal in waiting for var in ir.can_bind(goal)}
    for goal in waiting:
        if isinstance(goal, ir.Compare) and goal.operator == "=" and pending & set(ir.variables(goal)):
            pending.update(ir.variables(goal))
    missing = [(goal, var) for goal in waiting for var in _inputs(goal) if var not in bound and var.name]
    causes = [(goal, var) for goal, var in missing if var not in pending] or missing
    reported: set[ir.Var] = set()
    for goal, var in sorted(causes, key=lambda cause: not isinstance(cause[0], ir.Invoke)):
        if var not in reported:
            reported.add(var)
            errors.append(_explain(goal, var, bound))
    for var in (arg for arg in results if isinstance(arg, ir.Var)):
        if var not in bound | pending | reported:
            span = (var.node or ast.Syntax()).span
            hint = _similar(var, bound) or "every variable of a head must be bound by the body"
            errors.append(Diagnostic("unsafe", f"nothing in the body binds `{var.name}`", span, hint))
    return errors


def _inputs(goal: ir.Goal) -> list[ir.Var]:
    if isinstance(goal, ir.Invoke):
        return [arg for i, arg in enumerate(goal.args) if isinstance(arg, ir.Var) and goal.predicate.takes(i)]
    return [var for var in ir.variables(goal) if var not in ir.can_bind(goal)]


def _explain(goal: ir.Goal, var: ir.Var, bound: set[ir.Var]) -> Diagnostic:
    uses = (node for node in ast.find(ast.Variable, goal.origin) if node.name == var.name)
    span, hint = next(uses, goal.origin).span, _similar(var, bound)
    if isinstance(goal, ir.Invoke):
        argument = goal.predicate.arguments[goal.args.index(var)].name
        hint = hint or f"bind it in another literal, such as `root(_, {var.name})` or a parent pattern"
        message = f"{goal.predicate} needs its {argument}, but nothing binds `{var.name}`"
        return Diagnostic("binding-mode", message, span, hint)
    if isinstance(goal, ir.Not):
        hint = hint or "`not` binds nothing; write `_` for “any value”"
    elif isinstance(goal, ir.Collect):
        hint = hint or "a variable that is also used outside an aggregate must be bound outside it"
    return Diagnostic("unsafe", f"nothing binds `{var.name}`", span, hint)


def _similar(var: ir.Var, bound: set[ir.Var]) -> str | None:
    return did_you_mean(var.name, [other.name for other in bound if other.name not in ("", "_")])


def _object_columns(rules: list[ir.LoweredRule], given: Iterable[Column]) -> set[Column]:
    columns = {(ir.ROOT, 1), *given}
    while True:
        size = len(columns)
        for rule in rules:
            objects = object_variables(rule.goals, columns)
            columns.update((rule.relation, position) for position, arg in enumerate(rule.head) if arg in objects)
        if len(columns) == size:
            return columns


def object_variables(
    goals: ir.Goals, columns: set[Column], outer: Set[ir.Var] = frozenset(), known: Iterable[ir.Arg] = ()
) -> set[ir.Arg]:
    """The variables, at any depth, that may hold a web object."""
    found, size = set(known), -1
    while size != len(found):
        size = len(found)
        for goal in goals:
            if isinstance(goal, ir.Lookup | ir.Invoke):
                gives = (arg for i, arg in enumerate(goal.args) if _gives_object(goal, i, columns, found))
                found.update(arg for arg in gives if arg not in outer)
            elif isinstance(goal, ir.Assign) and goal.source in found:
                found.add(goal.target)
    for goal in goals:
        if isinstance(goal, ir.Block):
            found = object_variables(goal.goals, columns, goal.outer, found)
    return found


def _gives_object(goal: ir.Lookup | ir.Invoke, position: int, columns: set[Column], objects: set[ir.Arg]) -> bool:
    if isinstance(goal, ir.Lookup):
        return (goal.relation, position) in columns
    kind = goal.predicate.arguments[position].kind
    gives = goal.predicate.gives(position) or _is_tree_signature(goal)
    return gives and (kind == "object" or (kind == "part" and goal.args[0] in objects))


def _join_by_text(goals: ir.Goals, columns: set[Column], objects: set[ir.Arg], outer: frozenset[ir.Var]) -> ir.Goals:
    """Where one variable would be a web object in one place and a plain value in another, the two get an `=`."""
    by_the_program = {var for goal in goals if not isinstance(goal, ir.Invoke) for var in ir.can_bind(goal)}
    result: list[ir.Goal] = []
    for goal in goals:
        if isinstance(goal, ir.Block):
            goal = replace(goal, goals=_join_by_text(goal.goals, columns, objects, goal.outer))
        elif isinstance(goal, ir.Lookup | ir.Invoke):
            args: list[Any] = list(goal.args)
            taken: set[int] = set()
            for position, arg in enumerate(goal.args):
                if not isinstance(arg, ir.Var) or (isinstance(goal, ir.Invoke) and not goal.predicate.gives(position)):
                    continue
                mismatch = (arg in objects) != _gives_object(goal, position, columns, objects)
                if isinstance(goal, ir.Invoke) and goal.predicate.takes(position):
                    # Taken as an input, a plain value is read leniently, so it must be one wherever it can be.
                    is_plain = goal.predicate.arguments[position].kind != "object"
                    if is_plain and (mismatch or arg in outer or arg in by_the_program):
                        taken.add(position)
                elif mismatch:
                    args[position] = ir.Var()
                    result.append(ir.Compare(goal.origin, "=", args[position], arg))
            goal = replace(goal, args=tuple(args))
            goal = replace(goal, must_take=frozenset(taken)) if isinstance(goal, ir.Invoke) else goal
        result.append(goal)
    return tuple(result)


def _with_texts_placed(given: ir.Goals, objects: set[ir.Arg], outer: frozenset[ir.Var]) -> ir.Goals:
    """A computed text that is read as a document gets the object that it comes from, and so its page and its order."""
    goals = [
        replace(g, goals=_with_texts_placed(g.goals, objects, g.outer)) if isinstance(g, ir.Block) else g for g in given
    ]
    for goal in goals.copy():
        if not isinstance(goal, ir.Invoke) or goal.predicate not in _TEXT_READERS or goal.args[0] in objects:
            continue
        bound, others = set(outer), [other for other in goals if other is not goal]
        saturate(others, bound)
        sources = [goal.args[0]]
        for var in sources:
            makers = (other for other in others if var in ir.can_bind(other))
            sources += [
                arg for other in makers for arg in reversed(ir.variables(other)) if arg in bound and arg not in sources
            ]
        source = next((var for var in sources if var in objects), None)
        if source:
            placed = ir.Compute(goal.origin, ir.Var(), as_object, (goal.args[0], source), ("any", "any"))
            position = goals.index(goal)
            goals[position : position + 1] = [placed, replace(goal, args=(placed.target, *goal.args[1:]))]
    return tuple(goals)
