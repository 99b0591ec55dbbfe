"""Where each name is defined and used, and a file's outline."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from lsprotocol import types

from elog.engine.compiler.linker import Linked
from elog.engine.diagnostics import Span
from elog.engine.syntax import ast
from elog.engine.syntax.parser import LEXEME
from elog.engine.syntax.printer import show
from elog.frontends.lsp.buffers import Buffer, import_target
from elog.frontends.lsp.cursor import cursor_at

Kind = Literal["predicate", "function", "aggregate", "type", "option", "parameter", "variable", "file", "directive"]


@dataclass(frozen=True, slots=True)
class Occurrence:
    kind: Kind
    name: str
    span: Span
    statement: ast.Syntax | None = None
    defines: bool = False
    arity: int | None = None


def occurrences(module: ast.Module) -> Iterator[Occurrence]:
    for statement in module.statements:
        yield from _in_statement(statement)


def _in_statement(statement: ast.Statement) -> Iterator[Occurrence]:
    def named(
        kind: Kind, name: str, node: ast.Syntax, word: int = 0, defines: bool = False, arity: int | None = None
    ) -> Occurrence:
        return Occurrence(kind, name, _word_of(node, word), statement, defines, arity)

    seen: set[str] = set()
    for node in ast.walk(statement):
        match node:
            case ast.Atom(name, args):
                is_head = isinstance(statement, ast.Rule) and node is statement.head
                yield named("predicate", name, node, defines=is_head, arity=len(args))
            case ast.Call(name, args) if isinstance(statement, ast.Rule):
                yield named("function", name, node, arity=len(args))
            case ast.Aggregate(name):
                yield named("aggregate", name, node)
            case ast.Variable(name) if name != "_":
                yield named("variable", name, node, defines=name not in seen)
                seen.add(name)
            case ast.Parameter(name):
                yield named("parameter", name, node)
            case ast.Param(name):
                yield named("parameter", name, node, 1, defines=True)
            case ast.RelationDecl(name, columns):
                yield named("predicate", name, node, 1, defines=True, arity=len(columns))
            case ast.Import(path):
                yield named("file", import_target(path, node.span.source), node, 1)
            case ast.Option(name):
                yield named("option", name, node)
            case ast.FieldDecl(pattern, type=kind, refers_to=record):
                yield named("predicate", pattern, node)
                if kind:
                    yield named("type", kind.name, kind)
                if record:
                    yield named("predicate", record.name, record)


def _word_of(node: ast.Syntax, position: int) -> Span:
    source = node.span.source
    tokens = LEXEME.finditer(source.text, node.span.start, node.span.end)
    words = (token for token in tokens if token.lastgroup in ("word", "string"))
    return next((Span(source, *word.span()) for i, word in enumerate(words) if i == position), node.span)


def occurrence_at(module: ast.Module, offset: int) -> Occurrence | None:
    for statement in module.statements:
        if statement.span.start <= offset <= statement.span.end:
            for found in _in_statement(statement):
                if found.span.start <= offset <= found.span.end:
                    return found
            return _guess(module, offset, parses=True)
    return _guess(module, offset, parses=False)


def _guess(module: ast.Module, offset: int, parses: bool) -> Occurrence | None:
    """A directive, or a word in a statement that does not parse."""
    source = module.span.source
    words = (token for token in LEXEME.finditer(source.text) if token.lastgroup == "word")
    word = next((token for token in words if token.start() <= offset <= token.end()), None)
    if word is None or (parses and word[0][0] != "@"):
        return None
    span, cursor = Span(source, *word.span()), cursor_at(source.text, word.start())
    if word[0][0] in "@$":
        return (
            Occurrence("directive", word[0], span) if word[0][0] == "@" else Occurrence("parameter", word[0][1:], span)
        )
    if cursor.directive == "@model":
        return Occurrence("type" if cursor.previous == ":" else "predicate", word[0], span)
    return Occurrence("predicate" if cursor.starts_literal or not cursor.before else "function", word[0], span)


def same_as(wanted: Occurrence, linked: Linked, is_built_in: bool = False) -> list[Occurrence]:
    """All occurrences of what `wanted` names. `is_built_in` says that a built-in has the name too."""
    if wanted.kind == "variable":
        assert isinstance(wanted.statement, ast.Rule)
        return [o for o in _in_statement(wanted.statement) if (o.kind, o.name) == (wanted.kind, wanted.name)]

    def is_shadowed(file: str) -> bool:
        return wanted.kind == "predicate" and is_built_in and wanted.name in linked.defined_for(file)

    here = is_shadowed(wanted.span.source.name)
    modules = (module for file, module in linked.modules.items() if is_shadowed(file) == here)
    return [o for module in modules for o in occurrences(module) if (o.kind, o.name) == (wanted.kind, wanted.name)]


def outline(module: ast.Module, buffer: Buffer) -> list[types.DocumentSymbol]:
    def symbol(node: ast.Syntax, name: str, detail: str, kind: types.SymbolKind, word: int = 0) -> types.DocumentSymbol:
        selection = _word_of(node, word)
        return types.DocumentSymbol(
            name,
            kind,
            buffer.range(node.span.start, node.span.end),
            buffer.range(selection.start, selection.end),
            detail=detail,
            children=entries(node.fields) if isinstance(node, ast.ModelDecl | ast.FieldDecl) else None,
        )

    def entries(nodes: tuple[ast.Syntax, ...]) -> list[types.DocumentSymbol]:
        found, kinds = [], types.SymbolKind
        for node in nodes:
            match node:
                case ast.Rule(head):
                    found.append(symbol(node, head.name, show(head), kinds.Function))
                case ast.ModelDecl():
                    found.append(symbol(node, "@model", "", kinds.Struct))
                case ast.FieldDecl(pattern, cardinality, type=kind):
                    detail = f"{cardinality} {kind.name if kind else ''}".strip()
                    found.append(symbol(node, pattern, detail, kinds.Field if kind else kinds.Struct))
                case ast.Param(name):
                    found.append(symbol(node, f"${name}", show(node), kinds.Constant, 1))
                case ast.RelationDecl(name, columns):
                    found.append(symbol(node, name, ", ".join(columns), kinds.Array, 1))
        return found

    return entries(module.statements)
