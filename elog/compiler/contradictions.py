"""Finds rules that hold on no page at all."""

from collections.abc import Iterator

import networkx as nx

from elog.builtins.operators import COMPARISONS
from elog.builtins.registry import Catalog
from elog.compiler.ir import ROOT, Const, Invoke, Lookup, Rule
from elog.compiler.program import Program
from elog.diagnostics import Diagnostic, did_you_mean
from elog.syntax import ast
from elog.syntax.printer import show

_BUILT_IN = [entry for arities in Catalog().predicates.values() for entry in arities.values()]


def never_holding(program: Program) -> Iterator[Diagnostic]:
    rules = [compiled.rule for group in program.rules.values() for compiled in group]
    yield from _without_a_start(rules, {ROOT, *program.facts, *program.directives.relations})
    for rule in rules:
        yield from _contradictions(rule.origin.body)
        for goal in rule.goals:
            if isinstance(goal, Invoke) and isinstance(goal.origin, ast.Atom):
                yield from _impossible_arguments(goal, goal.origin)


def _warning(reason: str, node: ast.Node, hint: str) -> Diagnostic:
    return Diagnostic("never-holds", f"this rule never holds: {reason}", node.span, hint)


def _without_a_start(rules: list[Rule], holding: set[str]) -> Iterator[Diagnostic]:
    """Recursion with no rule to start it. Rules that merely build on it are consequences, and are not reported."""

    def missing(rule: Rule) -> list[Lookup]:
        return [goal for goal in rule.goals if isinstance(goal, Lookup) and goal.relation not in holding]

    while started := {rule.relation for rule in rules if rule.relation not in holding and not missing(rule)}:
        holding |= started
    stuck = [(rule, goal) for rule in rules if rule.relation not in holding for goal in missing(rule)]
    needs: nx.DiGraph[str] = nx.DiGraph((rule.relation, goal.relation) for rule, goal in stuck)
    for cycle in nx.attracting_components(needs):
        for rule, goal in stuck:
            if rule.relation in cycle:
                hint = f"add a rule for `{goal.relation}` that starts from `root` or from another pattern"
                yield _warning(f"`{goal.relation}` needs an instance of itself to get its first", goal.origin, hint)


def _contradictions(body: tuple[ast.Literal, ...]) -> Iterator[Diagnostic]:
    equal_to: dict[str, ast.Constant] = {}
    for literal in body:
        match literal:
            case ast.Negation(denied) if denied in body:
                yield _warning(f"it also requires `{show(denied)}`", literal, "remove one of the two")
            case ast.Comparison(operator, ast.Constant(left), ast.Constant(right)):
                if not COMPARISONS[operator](left, right):
                    yield _warning(f"`{show(literal)}` is false", literal, "a variable starts with a capital")
            case ast.Comparison("!=" | "<" | ">", ast.Variable(left), ast.Variable(right)) if left == right:
                yield _warning(f"`{left}` is compared with itself", literal, "one side may be the wrong variable")
            case ast.Comparison("=", ast.Variable(name), ast.Constant() as value) if name != "_":
                first = equal_to.setdefault(name, value)
                if not COMPARISONS["="](first.value, value.value):
                    hint = "write alternatives as several rules with one head"
                    yield _warning(f"`{name}` cannot be both {show(first)} and {show(value)}", literal, hint)


def _impossible_arguments(goal: Invoke, atom: ast.Atom) -> Iterator[Diagnostic]:
    if atom.name.removeprefix("elog.") != goal.predicate.name or goal.predicate not in _BUILT_IN:
        return
    match goal.predicate.name, goal.args, atom.args:
        case "before" | "after", (_, _, _, Const(least), Const(most), *_), _ if 0 <= most < least:
            hint = "Min comes before Max, and a Max of -1 is unbounded"
            yield _warning(f"no distance is at least {least} and at most {most}", atom, hint)
        case "subatt", _, (_, ast.Constant(str(name)) as term, _) if name.startswith("@"):
            yield _warning("an attribute's name has no `@`", term, f'did you mean `"{name[1:]}"`?')
        case "part", (_, Const(concept), _, _), (_, _, ast.Constant() | ast.Symbol() as term, _):
            if term.value not in concept.parts:
                hint = did_you_mean(str(term.value), concept.parts) or f"it has: {', '.join(concept.parts) or 'none'}"
                yield _warning(f"the concept `{concept.name}` has no part `{term.value}`", term, hint)
