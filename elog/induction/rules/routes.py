"""Between a rule and the path in the model that says the same. Every tool that writes the short form does so here."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.shorthand import group_names, is_path
from elog.engine.syntax import ast

Step = ast.Constant | ast.Parameter | ast.Call
_ATTRIBUTE = r"(?:data|aria)-[a-z\d-]+|href|src|srcset|poster|action|content|value|datetime|title|alt|id|class|name"
"""`subatt` ignores the case of a name such as SVG's `viewBox`, and a path does not. These are always in lower case."""
_NESTED = {
    "xpath": re.compile(r"""'[^']*'|"[^"]*"|\[[^]['"]*]"""),
    "css": re.compile(r"""'[^']*'|"[^"]*"|\[[^]['"]*]|\([^()'"]*\)"""),
}
_ELEMENTS = {
    "xpath": re.compile(r"\.?/{0,2}(?:(?:[\w-]+::)?(?:[A-Za-z][\w-]*|\*)(?://?(?=.)|\Z))+"),
    "css": re.compile(r"(?:(?!::)[^,])*[\w*]"),
}
"""Paths that, without their brackets, are one chain of steps to elements. An attribute can be added to those."""
_ENDINGS = {"xpath": "/@{}", "css": "::attr({})"}
_WITH_ATTRIBUTE = {
    "xpath": re.compile(rf"(.+)/@({_ATTRIBUTE})", re.DOTALL),
    "css": re.compile(rf"(.+)::attr\(({_ATTRIBUTE})\)", re.DOTALL),
}


def route_of(rule: ast.Rule, parent: str | None = None) -> ast.Route | None:
    """None unless the rule is one chain of steps from its parent to its instance."""
    match rule:
        case ast.Rule(
            ast.Atom(_, (ast.Variable() as scope, ast.Variable() as found)),
            (ast.Atom(holder, (own,) | (ast.Variable("_"), own)), *chain),
        ) if own == scope and parent in (None, holder) and scope.name != "_":
            pass
        case _:
            return None
    steps, reached = list[Step](), [scope]
    for literal in chain:
        match literal:
            case ast.Atom(name, (start, *between, ast.Variable() as end)) if start == reached[-1]:
                step = _step(name, tuple(between))
                if step is None or end in reached or end.name == "_" or ast.find(ast.Variable, *between):
                    return None
                joined = _with_attribute(steps[-1], step) if steps else None
                steps = [*steps[:-1], joined] if joined else [*steps, step]
                reached.append(end)
            case _:
                return None
    return ast.Route(tuple(steps), rule.range) if steps and reached[-1] == found else None


def _step(name: str, args: tuple[ast.Term, ...]) -> Step | None:
    match name.removeprefix("elog."), args:
        case "subelem", (ast.Constant(str()) | ast.Parameter() as path,):
            return path
        case ("subelem", (ast.Call() as path,)) | ("subtext", (ast.Call("re") as path,)) if is_path(path):
            return path
    call = ast.Call(name, args)
    return None if is_path(call) else call


def _path_of(step: Step) -> tuple[str, str]:
    """Its kind and its text, which is empty unless it is a plain XPath or selector."""
    match step:
        case ast.Constant(str(text)):
            return "xpath", text
        case ast.Call("css", (ast.Constant(str(text)),)):
            return "css", text
    return "xpath", ""


def _as_step(kind: str, text: str) -> Step:
    return ast.Constant(text) if kind == "xpath" else ast.Call(kind, (ast.Constant(text),))


def _selects_elements(kind: str, text: str) -> bool:
    while _NESTED[kind].search(text):
        text = _NESTED[kind].sub("", text)
    return bool(_ELEMENTS[kind].fullmatch(text))


def _with_attribute(path: Step, step: Step) -> Step | None:
    """`"//a"` and then `subatt("href")` is `"//a/@href"`."""
    kind, text = _path_of(path)
    match step:
        case ast.Call("subatt", (ast.Constant(str(name)),)) if re.fullmatch(_ATTRIBUTE, name):
            return _as_step(kind, text + _ENDINGS[kind].format(name)) if _selects_elements(kind, text) else None
    return None


def rule_of(route: ast.Route, name: str, parent: str, hidden: Container[str] = ()) -> ast.Rule:
    """As a person would write it, with the element in a variable of its own, for a condition to be about.

    `hidden` are the built-ins whose names mean something else in a rule.
    """
    calls = [call for number, step in enumerate(route.steps) for call in _calls(step, is_first=number == 0)]
    between = ["E"] if len(calls) == 2 else [f"E{number}" for number in range(1, len(calls))]
    variables = list(map(ast.Variable, ["S", *between, "X"]))
    body = [
        ast.Atom("elog." * (call.name in hidden) + call.name, (start, *call.args, end))
        for call, start, end in zip(calls, variables, variables[1:], strict=False)
    ]
    scope, found = variables[0], variables[-1]
    return ast.Rule(ast.Atom(name, (scope, found)), (ast.Atom(parent, (scope,)), *body), route.range)


def _calls(step: Step, *, is_first: bool) -> Iterator[ast.Call]:
    kind, text = _path_of(step)
    parts = _WITH_ATTRIBUTE[kind].fullmatch(text)
    if parts and _selects_elements(kind, parts[1]):
        yield ast.Call("subelem", (_as_step(kind, parts[1]),))
        yield ast.Call("subatt", (ast.Constant(parts[2]),))
    elif isinstance(step, ast.Call) and not is_path(step):
        yield step
    else:
        is_cut = isinstance(step, ast.Call) and step.name == "re" and not is_first
        yield ast.Call("subtext" if is_cut else "subelem", (step,))


def leading_routes(rules: Sequence[ast.Rule], parent: str, field: ast.FieldDecl) -> list[ast.Route]:
    """For as many of a field's first rules as can be its paths: a plain one, and each `else` that follows."""
    routes = [route_of(rule, parent) if rule.is_fallback == (number > 0) else None for number, rule in enumerate(rules)]
    fitting = list(filter(None, takewhile(bool, routes)))
    # In a record's path, a regular expression with named groups gives the whole match, and in a rule its first group.
    return list(takewhile(lambda one: not (field.fields and _is_new_capture(one, field)), fitting))


def _is_new_capture(route: ast.Route, record: ast.FieldDecl) -> bool:
    return bool(group_names(replace(record, paths=(route,)))) and not group_names(record)


def shortened(model: ast.ModelDecl, rules: Sequence[ast.Rule]) -> tuple[ast.ModelDecl, list[ast.Rule]]:
    """The model with a path for each field whose rules all fit there, and the other rules."""
    fields, moved = ast.find(ast.FieldDecl, model), set[str]()
    names, threads = [node.pattern for node in fields], {node.refers_to.name for node in fields if node.refers_to}
    heads = {rule.head.name for rule in rules}

    def short(node: ast.FieldDecl, parent: str) -> ast.FieldDecl:
        own = [rule for rule in rules if rule.head.name == node.pattern]
        routes = leading_routes(own, parent, node)
        # A step means the built-in of its name, where a rule would mean the pattern.
        is_plain = not any(step.name in heads for one in routes for step in one.steps if isinstance(step, ast.Call))
        is_alone = names.count(node.pattern) == 1 and not node.paths and parent not in threads
        if own and len(routes) == len(own) and is_plain and is_alone:
            moved.add(node.pattern)
            node = replace(node, paths=tuple(routes))
        return replace(node, fields=tuple(short(child, node.pattern) for child in node.fields))

    model = replace(model, fields=tuple(short(node, ROOT) for node in model.fields))
    return model, [rule for rule in rules if rule.head.name not in moved]
