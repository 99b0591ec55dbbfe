"""Checks `@param`, `@relation`, `@locale`, `@namespace` and `@error`, and binds parameters to their values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import TypeVar

from elog.builtins.operators import tidy
from elog.compiler.link import Linked
from elog.compiler.modeling import check_locale
from elog.diagnostics import Diagnostic, did_you_mean
from elog.dom.objects import text_of
from elog.errors import UsageError
from elog.syntax import ast
from elog.values.numbers import parse_bool

S = TypeVar("S", bound=ast.Node)
PARAM_TYPES = ("text", "int", "number", "bool")
_SOURCES = {"csv": 'csv("file.csv")', "sql": 'sql("file.db", "select …")'}


@dataclass(frozen=True, slots=True)
class Directives:
    params: Mapping[str, ast.Param]
    relations: Mapping[str, ast.Relation]
    locale: str | None
    namespaces: tuple[tuple[str, str], ...]
    errors: tuple[str, ...]

    def bind_params(self, given: Mapping[str, object], *, complete: bool = True) -> dict[str, object]:
        """Each parameter's value, in its type. Raises UsageError on an unknown, wrong or missing one."""
        if unknown := sorted(given.keys() - self.params.keys()):
            hint = did_you_mean(unknown[0], self.params) or f"it has: {', '.join(self.params) or 'none'}"
            raise UsageError(f"the wrapper has no parameter `{unknown[0]}`; {hint}")
        values = {name: node.default.value for name, node in self.params.items() if node.default} | dict(given)
        if complete and (missing := [name for name in self.params if name not in values]):
            name = missing[0]
            raise UsageError(f"the parameter `{name}` has no default; give it a value, by --param {name}=… or `params`")
        return {name: _typed(self.params[name], value) for name, value in values.items()}


def _typed(param: ast.Param, value: object) -> object:
    default = param.default.value if param.default else ""
    implied = "text" if isinstance(default, str) else "bool" if isinstance(default, bool) else "number"
    kind, text = param.type.name if param.type else implied, text_of(value)
    result: object = text
    if kind == "bool":
        result = parse_bool(text)
    elif kind != "text":
        try:
            number = Decimal(text)
            result = tidy(number) if number.is_finite() else None
        except InvalidOperation:
            result = None
    if result is None or (kind == "int" and not isinstance(result, int)):
        raise UsageError(f"the parameter `{param.name}` is of type {kind}, which `{text}` is not")
    return result


def read_directives(linked: Linked, known: Mapping[str, int], errors: list[Diagnostic]) -> Directives:
    def by_name(kind: type[S], name_of: Callable[[S], str]) -> dict[str, S]:
        groups: dict[str, list[S]] = {}
        for node in linked.all(kind):
            groups.setdefault(name_of(node), []).append(node)
        return {name: linked.single(nodes, f"`{name}`", errors) or nodes[0] for name, nodes in groups.items()}

    params = by_name(ast.Param, lambda node: node.name)
    relations = by_name(ast.Relation, lambda node: node.name)
    namespaces = by_name(ast.Namespace, lambda node: node.prefix)
    locale = linked.single(linked.all(ast.Locale), "the locale", errors)
    errors += filter(None, map(_check_param, params.values()))
    errors += filter(None, map(_check_relation, relations.values()))
    try:
        if locale:
            check_locale(locale.tag)
    except ValueError as error:
        errors.append(Diagnostic("argument", str(error), (locale or ast.Node()).span))
    for node in linked.all(ast.Error):
        if node.name not in known and not linked.may_define(node.name):
            message = f"no rule defines `{node.name}`"
            errors.append(Diagnostic("unknown-predicate", message, node.span, did_you_mean(node.name, known)))
    uris, alarms = tuple((p, n.uri) for p, n in namespaces.items()), {node.name for node in linked.all(ast.Error)}
    return Directives(params, relations, locale.tag if locale else None, uris, tuple(sorted(alarms)))


def _check_param(param: ast.Param) -> Diagnostic | None:
    if param.type and param.type.name not in PARAM_TYPES:
        hint = f"a parameter is one of: {', '.join(PARAM_TYPES)}"
        return Diagnostic("unknown-type", f"a parameter cannot be of type `{param.type.name}`", param.type.span, hint)
    try:
        if param.default:
            _typed(param, param.default.value)
    except UsageError as error:
        return Diagnostic("argument", str(error), (param.default or param).span)
    return None


def _check_relation(relation: ast.Relation) -> Diagnostic | None:
    source = relation.source
    if source is None:
        return None
    are_strings = all(isinstance(arg, ast.Constant) and isinstance(arg.value, str) for arg in source.args)
    if are_strings and (source.name, len(source.args)) in (("csv", 1), ("sql", 2)):
        return None
    return Diagnostic(
        "relation", "a relation cannot be filled from this", source.span, "write " + " or ".join(_SOURCES.values())
    )
