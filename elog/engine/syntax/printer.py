"""Syntax tree to source text. Parsing what is printed gives the same tree.

`show` and `lines` spell each line. `format_source` puts a file's comments and blank lines back, and aligns them.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import groupby

from elog.engine.diagnostics import NOWHERE, Diagnostic, ProgramError, Source, Span
from elog.engine.syntax import ast
from elog.engine.syntax.parser import LEXEME, parse_leniently

WIDTH = 100
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2}
_NAME = re.compile(r"(?!not$|as$|else$)[^\W\dA-Z_]\w*\Z")
MAX_ALIGNED_HEAD = 40
"""A longer head would push the bodies of its neighbours off the screen."""
_PUNCTUATION = {"else", ",", ";", ".", ":-", ")", "]", "}"}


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


def show(node: ast.Syntax) -> str:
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
        case ast.Route(steps, bounds):
            return " / ".join(map(show, steps)) + (f" {show(bounds)}" if bounds else "")
        case ast.Option(name, value):
            return f"{name} = {show(value)}"
        case ast.Param(name, kind, default):
            return f"@param {name}" + (f": {show(kind)}" if kind else "") + (f" = {show(default)}" if default else "")
        case ast.ModelImport(path):
            return f"@model from {quote(path)}"
        case ast.Import(path):
            return f"@import {quote(path)}"
        case ast.RelationDecl(name, columns, source):
            return f"@relation {name}({', '.join(map(_word, columns))})" + (f" = {show(source)}" if source else "")
        case ast.Error(name):
            return f"@error {name}"
        case ast.Failure(name):
            return f"@failure {name}"
        case ast.Empty(name):
            return f"@empty {name}"
        case ast.Locale(tag):
            return f"@locale {quote(tag)}"
        case ast.Namespace(prefix, uri):
            return f"@namespace {prefix} = {quote(uri)}"
        case ast.Module(statements):
            return "".join(show(statement) + "\n" for statement in statements)
        case ast.Rule() | ast.ModelDecl() | ast.FieldDecl():
            return "\n".join(text for text, _ in lines(node))
    raise TypeError(f"not a syntax node: {node!r}")


def lines(node: ast.Syntax, *, spread: bool = False) -> list[tuple[str, int]]:
    """A statement's lines, each with the source offset where its content began. `spread` gives each literal a line."""
    if isinstance(node, ast.ModelDecl | ast.FieldDecl):
        return _model_lines(node)
    if not isinstance(node, ast.Rule):
        return [(show(node), node.span.start)]
    head, ending = _head(node), f" {show(node.range)}." if node.range else "."
    one_line = f"{head} :- {_list(node.body)}{ending}" if node.body else head + ending
    if not node.body or (len(one_line) <= WIDTH and not spread):
        return [(one_line, node.span.start)]
    return [(f"{head} :-", node.span.start), *_body_lines(node.body, ending, spread)]


def is_spread(node: ast.Syntax) -> bool:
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


def _model_lines(node: ast.ModelDecl | ast.FieldDecl) -> list[tuple[str, int]]:
    found = [("@model", node.span.start)]
    if isinstance(node, ast.FieldDecl):
        opening = node.pattern + node.cardinality + (f" as {_word(node.key)}" if node.key is not None else "")
        if node.type:
            opening += f": {node.type.name}"
        if node.refers_to:
            opening += f": ^{node.refers_to.name}"
        if node.options:
            opening += f" [{_list(node.options)}]"
        found = _path_lines(opening, node)
        if node.type or node.refers_to:
            return found
    inner = [(f"  {text}", start) for field in node.fields for text, start in _model_lines(field)]
    return [*found[:-1], (f"{found[-1][0]} {{", found[-1][1]), *inner, ("}", node.span.end - 1)]


def _path_lines(opening: str, node: ast.FieldDecl) -> list[tuple[str, int]]:
    """Each `else` has a line of its own if the author broke the paths over lines, or if they are too long for one."""
    if not node.paths:
        return [(opening, node.span.start)]
    first, *others = node.paths
    found = [(f"{opening} = {show(first)}", node.span.start)]
    found += [(f"    else {show(route)}", route.span.start) for route in others]
    one_line = " ".join(text.lstrip() for text, _ in found)
    written = ast.Syntax(span=Span(first.span.source, first.span.start, node.paths[-1].span.end))
    return found if is_spread(written) or len(one_line) > WIDTH else [(one_line, node.span.start)]


def _head(rule: ast.Rule) -> str:
    return "else " * rule.is_fallback + show(rule.head)


def _list(nodes: tuple[ast.Syntax, ...]) -> str:
    return ", ".join(map(show, nodes))


def _word(text: str) -> str:
    return text if _NAME.match(text) else quote(text)


def _operand(term: ast.Term, level: int) -> str:
    loose = isinstance(term, ast.Operation) and _PRECEDENCE[term.operator] < level and not _is_sign(term)
    return f"({show(term)})" if loose else show(term)


def _is_sign(node: ast.Operation) -> bool:
    """The parser reads `-X` as `0 - X`, with a zero that spans the whole term."""
    return node.left.span == node.span != NOWHERE


@dataclass(frozen=True, slots=True)
class _Token:
    text: str
    start: int
    column: int
    breaks: int
    """The line breaks between it and the token before it."""
    is_comment: bool


@dataclass
class _Line:
    """Code, a comment of its own (`code` is then its indentation), or a blank line."""

    code: str = ""
    comments: list[str] = field(default_factory=list)
    """More than one where a trailing comment goes on below."""
    head: str = ""
    """Set for a rule on one line, and for a field with a path: what comes before the `:-` or the `=`."""
    is_field: bool = False
    goes_on: bool = False
    """It has a further path of the field above."""


def format_source(source: Source) -> str:
    """The same program with the same comments, in the standard layout. Raises ProgramError on syntax errors."""
    module, errors = parse_leniently(source)
    if errors:
        raise ProgramError(errors)
    laid_out = list(_lay_out(module, source.text))
    _align_rules(laid_out)
    text = "".join(f"{line}\n" for line in _with_comments(laid_out))
    again, errors = parse_leniently(Source(source.name, text))
    if errors or again != module or comments_of(text) != comments_of(source.text):
        changed = (old for old in module.statements if old not in again.statements)
        span = next((old.span for old in changed), Span(source, 0, 0))
        raise ProgramError([Diagnostic("syntax", "this cannot be formatted without changing its meaning", span)])
    return text


def comments_of(text: str) -> list[str]:
    return [token[0].rstrip() for token in LEXEME.finditer(text) if token.lastgroup == "comment"]


def _tokens(text: str) -> Iterator[_Token]:
    end = 0
    for match in LEXEME.finditer(text):
        start, is_comment = match.start(), match.lastgroup == "comment"
        column = start - text.rfind("\n", 0, start) if is_comment else 0
        yield _Token(match[0].rstrip(), start, column, text.count("\n", end, start) if end else 1, is_comment)
        end = match.end()


def _code_lines(module: ast.Module) -> Iterator[tuple[_Line, int]]:
    for node in module.statements:
        printed = lines(node, spread=is_spread(node))
        is_one_line = len(printed) == 1 and "\n" not in printed[0][0]
        head = _head(node) if is_one_line and isinstance(node, ast.Rule) and node.body else ""
        if isinstance(node, ast.ModelDecl):
            yield from _field_lines(node, printed)
        else:
            yield from ((_Line(code, head=head), start) for code, start in printed)


def _field_lines(model: ast.ModelDecl, printed: list[tuple[str, int]]) -> Iterator[tuple[_Line, int]]:
    """The paths of a record's values line up, but for those that come after options."""
    values = {node.span.start: node for node in ast.find(ast.FieldDecl, model) if node.type}
    routes = {node.span.start for node in ast.find(ast.Route, model)}
    for code, start in printed:
        node, line = values.get(start), _Line(code, is_field=not code.endswith(("{", "}")), goes_on=start in routes)
        if node and node.paths and not node.options and "\n" not in code:
            line.head = code[: len(code) - len(code.lstrip()) + len(show(replace(node, paths=())))]
        yield line, start


def _lay_out(module: ast.Module, text: str) -> Iterator[_Line]:
    tokens, code = list(_tokens(text)), list(_code_lines(module))
    starts = [token.start for token in tokens]
    cuts = [*(bisect_left(starts, start) for _, start in code), len(tokens)]
    above, opens = tokens[: cuts[0]], True
    for (line, _), first, last in zip(code, cuts, cuts[1:], strict=False):
        hoisted, below = _attach_comments(line, tokens[first:last])
        content = line.code.lstrip(" ")
        indent, closes = line.code.removesuffix(content), content.startswith("}")
        if closes:
            # Before a closing brace, a comment is still part of the block: of a model, or of an aggregate.
            rules = (node.span for node in module.statements if isinstance(node, ast.Rule))
            in_rule = any(span.start <= tokens[first].start < span.end for span in rules)
            indent += "    " if in_rule else "  "
        yield from _own_lines(above, indent, opens)
        if tokens[first].breaks > 1 and not (closes or line.goes_on) and (above or not opens):
            yield _Line()
        yield from (_Line(indent, [comment.text]) for comment in hoisted)
        yield line
        above, opens = below, content.endswith(("{", ":-", ":"))
    yield from _own_lines(above, "", opens)


def _attach_comments(line: _Line, tokens: list[_Token]) -> tuple[list[_Token], list[_Token]]:
    """Gives a line its trailing comment. Returns the comments that go above it, and those that stay below it."""
    content = (i for i, token in enumerate(tokens) if not token.is_comment and token.text not in _PUNCTUATION)
    end = max(content, default=0)
    inside = [token for token in tokens[:end] if token.is_comment]
    after = [token for token in tokens[end:] if token.is_comment]
    if after and not after[0].breaks:
        column = after[0].column
        line.comments.append(after.pop(0).text)
        while after and (after[0].column, after[0].breaks) == (column, 1) and "\n" not in line.code:
            line.comments.append(after.pop(0).text)
    elif len(inside) == 1 and not inside[0].breaks:
        line.comments.append(inside.pop().text)
    return inside, after


def _own_lines(comments: list[_Token], indent: str, opens: bool) -> Iterator[_Line]:
    for position, comment in enumerate(comments):
        if comment.breaks > 1 and (position or not opens):
            yield _Line()
        yield _Line(indent, [comment.text])


def _align_rules(laid_out: list[_Line]) -> None:
    """A comment between two rules or fields does not end their run."""
    without_comments = [line for line in laid_out if line.code.strip() or not line.comments]
    for _, group in groupby(without_comments, lambda line: (line.is_field, line.is_field or _is_aligned(line))):
        run = [line for line in group if _is_aligned(line)]
        width = max((len(line.head) for line in run), default=0)
        for line in run:
            line.code = line.head.ljust(width) + line.code.removeprefix(line.head)


def _is_aligned(line: _Line) -> bool:
    return 0 < len(line.head) <= MAX_ALIGNED_HEAD


def _with_comments(laid_out: list[_Line]) -> Iterator[str]:
    for aligned, group in groupby(laid_out, lambda line: bool(line.comments and re.fullmatch(r" *\S.*", line.code))):
        run = list(group)
        width = max(len(line.code) for line in run) + 2
        for line in run:
            if aligned:
                yield line.code.ljust(width) + line.comments[0]
                yield from (" " * width + comment for comment in line.comments[1:])
            else:
                gap = "  " if line.comments and line.code.strip() else ""
                yield line.code + gap + "".join(line.comments)
