"""Source text to syntax tree. A syntax error costs one statement, so that all errors are reported at once."""

import re
from bisect import bisect
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

from lark import TextSlice, Token, Tree, UnexpectedInput, UnexpectedToken

from elog.engine.diagnostics import Diagnostic, ProgramError, Source, Span, did_you_mean
from elog.engine.syntax import ast, tables

DIRECTIVES = ("@model", "@param", "@import", "@relation", "@locale", "@namespace", "@error", "@failure", "@empty")
MAX_NESTING = 50
MAX_DIGITS = 100
_NESTING = ("call", "aggregate", "operation", "negative", "negation", "record")
# The grammar rules whose children are their node's fields, in order.
_PLAIN_NODES: dict[str, type[ast.Syntax]] = {
    "call": ast.Call,
    "empty": ast.Empty,
    "error": ast.Error,
    "failure": ast.Failure,
    "head": ast.Atom,
    "import_": ast.Import,
    "locale": ast.Locale,
    "model": ast.ModelDecl,
    "model_import": ast.ModelImport,
    "namespace": ast.Namespace,
    "option": ast.Option,
    "string": ast.Constant,
    "symbol": ast.Symbol,
    "variable": ast.Variable,
}

# A rough lexer that never fails, for work on text that may not parse.
LEXEME = re.compile(
    r"""(?P<comment>%[^\n]*)"""
    r'''|(?P<string>"""(?>"?"?[^"])*+"{3,5}|\'\'\'(?>'?'?[^'])*+'{3,5}|"[^"\n]*"|'[^'\n]*')'''
    r"""|(?P<unclosed>["'][^\n]*)|(?P<word>[@$]?(?:elog\.)?\w+(?:\.\d+)?)|(?P<mark>:-|\S)"""
)
RULE_START = re.compile(r"(?:else[ \t]+)?\w+[ \t]*\([^()\n]*\)\s*(?::-|<-|←)")
_SPELLING = {
    "NAME": "a name",
    "VARIABLE": "a variable",
    "STRING": "a string",
    "NUMBER": "a number",
    "CARDINALITY": "a cardinality (? * +)",
    "_IF": "`:-`",
    "ELSE": "`else`",
    "PARAMETER": "a parameter",
}
_HINTS = {
    "#": "comments start with %",
    "/": "a path goes in quotes, and comments start with %",
    "“": "use straight quotes",
    "‘": "use straight quotes",
    ";": "write alternatives as several rules with one head",
    "=": "equality is a single =",
    "!": "negation is spelled `not`",
    "\\": "strings are raw, so a backslash does not escape a quote: use the other kind of quote, or triple quotes",
    "and": "separate the literals of a body with commas",
    "or": "write alternatives as several rules with one head",
}


def source_of(text: str, name: str = "<rules>") -> Source:
    return Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))


def parse(text: str, name: str = "<rules>") -> ast.Module:
    module, errors = parse_leniently(source_of(text, name))
    if errors:
        raise ProgramError(errors)
    return module


def parse_leniently(source: Source) -> tuple[ast.Module, list[Diagnostic]]:
    """The statements that parse, and an error for each one that does not."""
    whole = Span(source, 0, len(source.text))
    try:
        return ast.Module(_parse_span(whole), span=whole), []
    except ProgramError as error:
        first_errors = list(error.diagnostics)
    statements: list[ast.Statement] = []
    errors: list[Diagnostic] = []
    damaged: set[str] = set()
    for piece in _pieces(source):
        try:
            statements += _parse_span(piece)
        except ProgramError as error:
            errors += error.diagnostics
            damaged.update(re.findall(r"^[ \t]*(?:@\w+\s+|else\s+)?(\w+)", piece.text, re.MULTILINE))
    return ast.Module(tuple(statements), frozenset(damaged), span=whole), errors or first_errors


def parse_edited(source: Source, earlier: ast.Module) -> ast.Module:
    """Parses only from the first statement that an edit has changed or moved. Raises ProgramError."""
    old = earlier.span.source.text
    # The statement before that is parsed again too, as the new text may continue it.
    same = bisect(earlier.statements, False, key=lambda node: not source.text.startswith(old[: node.span.end]))
    kept = earlier.statements[: max(0, same - 1)]
    start = earlier.statements[len(kept)].span.start if kept else 0
    with suppress(ProgramError):
        rest = _parse_span(Span(source, start, len(source.text)))
        return ast.Module((*kept, *rest), span=Span(source, 0, len(source.text)))
    module, errors = parse_leniently(source)
    if errors:
        raise ProgramError(errors)
    return module


def _pieces(source: Source) -> Iterator[Span]:
    """Cuts the text where a statement most likely starts."""
    text, depth = source.text, 0
    start = previous = None
    for token in LEXEME.finditer(text):
        if token.lastgroup == "comment":
            continue
        if previous and start is not None:
            gap = text[previous.end() : token.start()]
            stopped = previous[0] == "." and gap and depth <= 0
            fresh_line = "\n" in gap and (token[0][0] == "@" or RULE_START.match(text, token.start()))
            if stopped or fresh_line:
                yield Span(source, start, previous.end())
                start, depth = None, 0
        start = token.start() if start is None else start
        depth += (token[0] in ("(", "{", "[")) - (token[0] in (")", "}", "]"))
        previous = token
    if previous and start is not None:
        yield Span(source, start, previous.end())


def _parse_span(span: Span) -> tuple[ast.Statement, ...]:
    try:
        tree = tables.parser().parse(TextSlice(span.source.text, span.start, span.end))
    except UnexpectedInput as error:
        raise ProgramError([_describe(error, span)]) from None
    builder = _TreeBuilder(span.source)
    return tuple(builder.build(child) for child in tree.children)


def _describe(error: UnexpectedInput, piece: Span) -> Diagnostic:
    source = piece.source
    names = error.accepts if isinstance(error, UnexpectedToken) else getattr(error, "allowed", None)
    expected = _expectation(set(names or ()))
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        end = Span(source, piece.end, piece.end)
        if "DOT" in error.accepts:
            return Diagnostic("syntax", "the rule has no full stop", end, "end every rule with `.`")
        return Diagnostic("syntax", f"the statement is not finished; expected {expected}", end)
    start = error.pos_in_stream or 0
    token = LEXEME.search(source.text, start)
    found, kind = (token[0], token.lastgroup) if token else ("", None)
    span = Span(source, start, start + len(found))
    before = source.text[piece.start : start]
    if before.endswith(('\\"', "\\'")):
        return Diagnostic("syntax", f"unexpected `{found}` after the end of a string", span, _HINTS["\\"])
    if kind == "mark" and not found.isprintable():
        cause = "it starts a terminal's colour code" if found == "\x1b" else "it may have come in with pasted text"
        return Diagnostic("syntax", f"unexpected invisible character U+{ord(found):04X}", span, f"{cause}; remove it")
    if kind == "unclosed":
        return Diagnostic("syntax", "this string is not closed", span, "only triple-quoted strings span lines")
    if found.startswith("@") and found not in DIRECTIVES and len(found) > 1:
        return Diagnostic("syntax", f"unknown directive `{found}`", span, did_you_mean(found, DIRECTIVES))
    hint = _HINTS.get(found)
    if hint is None and before.endswith(('"', "'")):
        hint = "a string that holds one kind of quote goes in the other kind, or in triple quotes"
    elif (
        hint is None
        and kind == "word"
        and expected == "a number"
        and before.lstrip().startswith("@model")
        and before.rstrip().endswith("[")
    ):
        hint = 'options come before the path, as in `stock: int [default = 0] = css(".stock")`'
    elif hint is None and kind == "word" and before.rstrip().endswith(")"):
        hint = "a comma or a full stop may be missing before it"
    elif hint is None and not before.strip() and found[:1].isupper():
        hint = "names that start with a capital are variables; a pattern's name starts with a small letter"
    return Diagnostic("syntax", f"unexpected `{found}`; expected {expected}", span, hint)


def _expectation(names: set[str]) -> str:
    terminals = {terminal.name: terminal.pattern.value for terminal in tables.parser().terminals}
    if "@model" in {terminals.get(name) for name in names}:
        return "a rule or a directive"
    if {"VARIABLE", "STRING"} <= names:
        return "a predicate" if "NOT" in names else "a variable or a value"
    if {"PARAMETER", "STRING"} <= names:
        return 'a path, such as "//h3" or css("h3")'
    operators = {"PLUS", "MINUS", "TIMES", "DIVIDED", "COMPARATOR", "$END"}
    return " or ".join(sorted(_SPELLING.get(name) or f"`{terminals[name]}`" for name in names - operators))


def _value_of(child: Any) -> Any:
    """A token's text, a string's without its quotes. A built child stays as it is."""
    if not isinstance(child, Token):
        return child
    if child.type != "STRING":
        return str(child)
    width = 3 if len(child) >= 6 and child[:3] in ('"""', "'''") else 1
    return child[width:-width]


def _options_and_paths(parts: tuple[Any, ...]) -> dict[str, Any]:
    return {"paths" if isinstance(part[0], ast.Route) else "options": part for part in parts}


class _TreeBuilder:
    """Turns Lark's tree into ours: one method a grammar rule, but for the plain ones, given its span and children."""

    def __init__(self, source: Source) -> None:
        self.source = source

    def build(self, tree: Tree[Token] | Token, depth: int = 0) -> Any:
        if isinstance(tree, Token):
            return tree
        span = Span(self.source, tree.meta.start_pos, tree.meta.end_pos)
        depth += tree.data in _NESTING
        if depth > MAX_NESTING:
            raise ProgramError([Diagnostic("syntax", f"this nests more than {MAX_NESTING} levels deep", span)])
        # A predicate is parsed as a call, but it is no term.
        children = [self.build(child, depth - (tree.data == "holds")) for child in tree.children]
        if tree.data in ("body", "arguments", "fields", "options", "columns"):
            return tuple(map(_value_of, children))
        if tree.data in _PLAIN_NODES:
            return _PLAIN_NODES[tree.data](*map(_value_of, children), span=span)
        return getattr(self, f"_{tree.data}")(span, *children)

    def _word(self, token: Token) -> ast.Symbol:
        return ast.Symbol(str(token), span=Span(self.source, token.start_pos or 0, token.end_pos or 0))

    def _rule(self, span: Span, *parts: Any) -> ast.Rule:
        head = next(part for part in parts if isinstance(part, ast.Atom))
        body = next((part for part in parts if isinstance(part, tuple)), ())
        bounds = parts[-1] if isinstance(parts[-1], ast.Range) else None
        return ast.Rule(head, body, bounds, isinstance(parts[0], Token), span=span)

    def _range(self, span: Span, *bounds: int) -> ast.Range:
        return ast.Range(bounds[0], bounds[-1], span=span)

    def _integer(self, span: Span, *tokens: Token) -> int:
        value = self._number(span, *tokens).value
        if not isinstance(value, int):
            raise ProgramError([Diagnostic("bad-range", "a range takes whole numbers", span)])
        return value

    def _holds(self, span: Span, term: ast.Term) -> ast.Atom:
        if not isinstance(term, ast.Call | ast.Symbol):
            raise ProgramError([Diagnostic("syntax", "expected a predicate or a comparison", span)])
        return ast.Atom(term.name, term.args if isinstance(term, ast.Call) else (), span=span)

    def _negation(self, span: Span, _: Token, literal: ast.Atom | ast.Comparison) -> ast.Negation:
        return ast.Negation(literal, span=span)

    def _comparison(self, span: Span, left: ast.Term, operator: Token, right: ast.Term) -> ast.Comparison:
        return ast.Comparison(str(operator), left, right, span=span)

    def _operation(self, span: Span, left: ast.Term, operator: Token, right: ast.Term) -> ast.Operation:
        return ast.Operation(str(operator), left, right, span=span)

    def _parameter(self, span: Span, name: Token) -> ast.Parameter:
        return ast.Parameter(name[1:], span=span)

    def _number(self, span: Span, *tokens: Token) -> ast.Constant:
        digits = "".join(tokens)
        if len(digits) > MAX_DIGITS:
            raise ProgramError([Diagnostic("syntax", f"a number has at most {MAX_DIGITS} digits", span)])
        return ast.Constant(Decimal(digits) if "." in digits else int(digits), span=span)

    _negative_number = _number

    def _param_type(self, span: Span, name: Token) -> dict[str, Any]:
        return {"type": self._word(name)}

    def _aggregate(self, span: Span, name: Token, term: ast.Term, *rest: Any) -> ast.Aggregate:
        return ast.Aggregate(str(name), term, rest[0] if len(rest) > 1 else None, rest[-1], span=span)

    def _negative(self, span: Span, _: Token, term: ast.Term) -> ast.Term:
        if isinstance(term, ast.Constant) and not isinstance(term.value, str):
            return ast.Constant(term.value.copy_negate() if isinstance(term.value, Decimal) else -term.value, span=span)
        return ast.Operation("-", ast.Constant(0, span=span), term, span=span)

    def _field(self, span: Span, name: Token, *rest: Any) -> ast.FieldDecl:
        cardinality = next((str(part) for part in rest if isinstance(part, Token)), "")
        parts = {key: value for part in rest if isinstance(part, dict) for key, value in part.items()}
        return ast.FieldDecl(str(name), cardinality, **parts, span=span)

    def _key(self, span: Span, token: Token) -> dict[str, Any]:
        return {"key": _value_of(token)}

    def _typed(self, span: Span, name: Token, *rest: Any) -> dict[str, Any]:
        return {"type": self._word(name), **_options_and_paths(rest)}

    def _reference(self, span: Span, name: Token, *rest: Any) -> dict[str, Any]:
        return {"refers_to": self._word(name), **_options_and_paths(rest)}

    def _record(self, span: Span, *parts: Any) -> dict[str, Any]:
        return {"fields": parts[-1], **_options_and_paths(parts[:-1])}

    def _paths(self, span: Span, *parts: ast.Route | Token) -> tuple[ast.Route, ...]:
        return tuple(part for part in parts if isinstance(part, ast.Route))

    def _route(self, span: Span, *parts: Any) -> ast.Route:
        steps = tuple(part for part in parts if not isinstance(part, Token | ast.Range))
        return ast.Route(steps, parts[-1] if isinstance(parts[-1], ast.Range) else None, span=span)

    def _param(self, span: Span, name: Token, *rest: Any) -> ast.Param:
        kind = next((part["type"] for part in rest if isinstance(part, dict)), None)
        return ast.Param(str(name), kind, next((part for part in rest if not isinstance(part, dict)), None), span=span)

    def _relation(self, span: Span, name: Token, columns: tuple[str, ...], *source: Any) -> ast.RelationDecl:
        call = None
        if source:
            call = ast.Call(str(source[0]), source[1], span=Span(self.source, source[0].start_pos, span.end))
        return ast.RelationDecl(str(name), columns, call, span=span)
