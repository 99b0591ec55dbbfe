"""Syntax tree to source text. Parsing what is printed gives the same tree."""

import re
from decimal import Decimal

from elog.diagnostics import NOWHERE
from elog.syntax import ast
from elog.syntax.parser import LEXEME

WIDTH = 100
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2}
_NAME = re.compile(r"(?!not$|as$)[^\W\dA-Z_]\w*\Z")


def quote(text: str) -> str:
    """A string literal, or a `concat` of two where no kind of quote can hold the text."""
    for mark in ('"', "'"):
        if mark not in text and "\n" not in text:
            return mark + text + mark
    for mark in ('"""', "'''"):
        if mark not in text:
            return mark + text + mark
    middle = len(text) // 2
    return f"concat({quote(text[:middle])}, {quote(text[middle:])})"


def show(node: ast.Node) -> str:
    match node:
        case ast.Variable(name) | ast.Symbol(name):
            return name
        case ast.Constant(value):
            return quote(value) if isinstance(value, str) else f"{Decimal(value):f}"
        case ast.Parameter(name):
            return f"${name}"
        case ast.Atom(name, ()):
            return name
        case ast.Call(name, args) | ast.Atom(name, args):
            return f"{name}({_list(args)})"
        case ast.Operation(right=right) if _is_sign(node):
            return f"-{_operand(right, max(_PRECEDENCE.values()) + 1)}"
        case ast.Operation(operator, left, right):
            level = _PRECEDENCE[operator]
            return f"{_operand(left, level)} {operator} {_operand(right, level + 1)}"
        case ast.Aggregate(body=body):
            return f"{_aggregate_opening(node)} {_list(body)}}}"
        case ast.Comparison(operator, left, right):
            return f"{show(left)} {operator} {show(right)}"
        case ast.Negation(literal):
            return f"not {show(literal)}"
        case ast.Range(first, last):
            return f"[{first}]" if first == last else f"[{first}, {last}]"
        case ast.Option(name, value):
            return f"{name} = {show(value)}"
        case ast.Param(name, kind, default):
            return f"@param {name}" + (f": {show(kind)}" if kind else "") + (f" = {show(default)}" if default else "")
        case ast.Import(path):
            return f"@import {quote(path)}"
        case ast.Relation(name, columns, source):
            return f"@relation {name}({', '.join(map(_word, columns))})" + (f" = {show(source)}" if source else "")
        case ast.Error(name):
            return f"@error {name}"
        case ast.Locale(tag):
            return f"@locale {quote(tag)}"
        case ast.Namespace(prefix, uri):
            return f"@namespace {prefix} = {quote(uri)}"
        case ast.Module(statements):
            return "".join(show(statement) + "\n" for statement in statements)
        case ast.Rule() | ast.Model() | ast.Field():
            return "\n".join(text for text, _ in lines(node))
    raise TypeError(f"not a syntax node: {node!r}")


def lines(node: ast.Node, *, spread: bool = False) -> list[tuple[str, int]]:
    """A statement's lines, each with the source offset where its content began. `spread` gives each literal a line."""
    if isinstance(node, ast.Model | ast.Field):
        return _model_lines(node)
    if not isinstance(node, ast.Rule):
        return [(show(node), node.span.start)]
    head, ending = show(node.head), f" {show(node.range)}." if node.range else "."
    one_line = f"{head} :- {_list(node.body)}{ending}" if node.body else head + ending
    if not node.body or (len(one_line) <= WIDTH and not spread):
        return [(one_line, node.span.start)]
    return [(f"{head} :-", node.span.start), *_body_lines(node.body, ending, spread)]


def is_spread(node: ast.Node) -> bool:
    """Whether its author broke it over lines. A line break in a string does not count."""
    return "\n" in LEXEME.sub("", node.span.text)


def _body_lines(body: tuple[ast.Literal, ...], ending: str, spread: bool) -> list[tuple[str, int]]:
    found = []
    for literal, end in zip(body, [","] * (len(body) - 1) + [ending], strict=True):
        match literal:
            case ast.Comparison(operator, left, ast.Aggregate() as aggregate) if spread and is_spread(aggregate):
                found.append((f"{show(left)} {operator} {_aggregate_opening(aggregate)}", literal.span.start))
                found += [*_body_lines(aggregate.body, "", spread), ("}" + end, aggregate.span.end - 1)]
            case ast.Comparison(operator, ast.Aggregate() as aggregate, right) if spread and is_spread(aggregate):
                closing = f"}} {operator} {show(right)}{end}"
                found.append((_aggregate_opening(aggregate), literal.span.start))
                found += [*_body_lines(aggregate.body, "", spread), (closing, aggregate.span.end - 1)]
            case _:
                found.append((show(literal) + end, literal.span.start))
    return [(f"    {text}", start) for text, start in found]


def _aggregate_opening(node: ast.Aggregate) -> str:
    return f"{node.name}{{{_list((node.term, node.separator) if node.separator else (node.term,))} :"


def _model_lines(node: ast.Model | ast.Field) -> list[tuple[str, int]]:
    opening = "@model"
    if isinstance(node, ast.Field):
        opening = node.pattern + node.cardinality + (f" as {_word(node.key)}" if node.key is not None else "")
        if node.type:
            opening += f": {node.type.name}"
        if node.refers_to:
            opening += f": ^{node.refers_to.name}"
        if node.options:
            opening += f" [{_list(node.options)}]"
        if node.type or node.refers_to:
            return [(opening, node.span.start)]
    inner = [(f"  {text}", start) for field in node.fields for text, start in _model_lines(field)]
    return [(f"{opening} {{", node.span.start), *inner, ("}", node.span.end - 1)]


def _list(nodes: tuple[ast.Node, ...]) -> str:
    return ", ".join(map(show, nodes))


def _word(text: str) -> str:
    return text if _NAME.match(text) else quote(text)


def _operand(term: ast.Term, level: int) -> str:
    loose = isinstance(term, ast.Operation) and _PRECEDENCE[term.operator] < level and not _is_sign(term)
    return f"({show(term)})" if loose else show(term)


def _is_sign(node: ast.Operation) -> bool:
    """The parser reads `-X` as `0 - X`, with a zero that spans the whole term."""
    return node.left.span == node.span != NOWHERE
