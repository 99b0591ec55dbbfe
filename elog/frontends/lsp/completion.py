"""What can be written at the cursor."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types
from lsprotocol.types import CompletionItemKind as Kind

from elog.engine.builtins.functions import AGGREGATES
from elog.engine.builtins.registry import Catalog, Function, Predicate
from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.linker import PARAM_TYPES, Linked, allowed_options
from elog.engine.diagnostics import SCHEMA_SUFFIXES
from elog.engine.syntax import ast
from elog.frontends.cursor import Cursor, cursor_at
from elog.frontends.lsp import symbols
from elog.frontends.lsp.buffers import Buffer
from elog.frontends.lsp.symbols import describe_statements, own_arguments, own_predicates
from elog.wrappers.files import WRAPPER_SUFFIXES

_CARDINALITIES = ("?", "*", "+")
_QUOTED = {"path", "regex", "jsonpath"}


@dataclass(frozen=True, slots=True)
class _Candidate:
    word: str
    kind: Kind
    detail: str | None = None
    doc: str | None = None
    snippet: str | None = None


_ELSE = _Candidate("else", Kind.Keyword, doc=symbols.ELSE_DOC)


def complete(
    buffer: Buffer, offset: int, linked: Linked, catalog: Catalog, snippets: bool
) -> list[types.CompletionItem]:
    text = buffer.source.text
    cursor = cursor_at(text, offset)
    has_arguments = re.compile(r"\w*[({]").match(text, offset)
    items: dict[tuple[str, str | None], types.CompletionItem] = {}
    for candidate in candidates(cursor, Path(buffer.source.name), linked, catalog):
        snippet = candidate.snippet if snippets and not has_arguments else None
        item = types.CompletionItem(
            candidate.word,
            kind=candidate.kind,
            detail=candidate.detail,
            documentation=symbols.markdown(candidate.doc) if candidate.doc else None,
            sort_text=f"{len(items):05}",
            insert_text_format=types.InsertTextFormat.Snippet if snippet else None,
            text_edit=types.TextEdit(buffer.range(cursor.start, offset), snippet or candidate.word),
        )
        items.setdefault((candidate.word, snippet), item)
    return list(items.values())


def candidates(cursor: Cursor, file: Path, linked: Linked, catalog: Catalog) -> Iterator[_Candidate]:
    if cursor.inside:
        if cursor.inside == "string" and cursor.before == ["@import"]:
            yield from _files(file, cursor.word, WRAPPER_SUFFIXES)
        elif cursor.inside == "string" and cursor.before == ["@model", "from"]:
            yield from _files(file, cursor.word, SCHEMA_SUFFIXES)
    elif cursor.word.startswith("@"):
        yield from _directives()
    elif cursor.word.startswith("$"):
        yield from _parameters(linked)
    elif cursor.before == ["@model"]:
        yield _Candidate("from", Kind.Keyword, doc="Takes the model from an XSD or a JSON Schema.", snippet='from "$1"')
    elif cursor.directive == "@model":
        yield from _in_model(cursor, linked, catalog)
    elif cursor.directive == "@param" and cursor.previous == ":":
        yield from (_Candidate(name, Kind.TypeParameter) for name in PARAM_TYPES)
    elif cursor.directive == "@relation" and cursor.previous == "=":
        yield _Candidate("csv", Kind.Function, "csv(File)", snippet='csv("$1")')
        yield _Candidate("sql", Kind.Function, "sql(Database, Query)", snippet='sql("$1", "$2")')
    elif not cursor.before:
        yield from _heads(linked)
        yield _ELSE
        yield from _directives()
    elif cursor.before == ["else"]:
        yield from (one for one in _heads(linked) if one.kind == Kind.Function)
    elif cursor.starts_literal:
        yield from _predicates(cursor, linked, catalog)
        yield _Candidate("not", Kind.Keyword)
        yield from _variables(cursor)
    elif not cursor.directive and re.fullmatch(r"[-(,{=<>+*/]", cursor.previous):
        yield from _terms(cursor, linked, catalog)


def _files(file: Path, typed: str, suffixes: tuple[str, ...]) -> Iterator[_Candidate]:
    prefix = typed[: typed.rfind("/") + 1]
    with suppress(OSError, ValueError):
        for name in sorted(os.listdir(file.parent / prefix)):
            path = file.parent / prefix / name
            if not name.startswith(".") and path.is_dir():
                yield _Candidate(f"{prefix}{name}/", Kind.Folder)
            elif name.endswith(suffixes) and path != file:
                yield _Candidate(prefix + name, Kind.File)


def _directives() -> Iterator[_Candidate]:
    return (
        _Candidate(name, Kind.Keyword, doc=doc, snippet=snippet) for name, (snippet, doc) in symbols.DIRECTIVES.items()
    )


def _parameters(linked: Linked) -> Iterator[_Candidate]:
    return (
        _Candidate(f"${node.name}", Kind.Constant, doc=describe_statements([node])) for node in linked.all(ast.Param)
    )


def _variables(cursor: Cursor) -> Iterator[_Candidate]:
    words = (*cursor.before, *cursor.after)
    return (_Candidate(word, Kind.Variable) for word in words if re.fullmatch(r"[A-Z]\w*|_\w+", word))


def _heads(linked: Linked) -> Iterator[_Candidate]:
    """A field that no rule fills yet comes first, with its parent in the model."""
    own = own_predicates(linked)
    for record in (
        node
        for node in ast.find(ast.Syntax, *linked.modules.values())
        if isinstance(node, ast.ModelDecl | ast.FieldDecl)
    ):
        parent = record.pattern if isinstance(record, ast.FieldDecl) else ROOT
        for field in (field for field in record.fields if field.pattern not in own):
            snippet = f"{field.pattern}(S, X) :- {parent}(S), $0."
            yield _Candidate(field.pattern, Kind.Field, "a field without a rule", snippet=snippet)
    for name, definitions in own.items():
        head = f"{name}({', '.join(own_arguments(definitions[0]))})"
        yield _Candidate(name, Kind.Function, head, describe_statements(definitions), f"{head} :- $0.")


def _snippet(name: str, arguments: Sequence[str], quoted: Sequence[bool] = ()) -> str:
    stops = [f"${{{i}:{argument}}}" for i, argument in enumerate(arguments, 1)]
    stops = [f'"{stop}"' if quoted and quoted[i] else stop for i, stop in enumerate(stops)]
    return f"{name}({', '.join(stops)})" if stops else name


def _built_in(entry: Predicate | Function, prefix: str = "") -> _Candidate:
    names = [argument.name for argument in entry.arguments]
    quoted = [argument.kind in _QUOTED or entry.name in ("css", "re") for argument in entry.arguments]
    word, kind = prefix + entry.name, Kind.Method if isinstance(entry, Predicate) else Kind.Function
    return _Candidate(word, kind, str(entry), entry.doc, _snippet(word, names, quoted))


def _predicates(cursor: Cursor, linked: Linked, catalog: Catalog) -> Iterator[_Candidate]:
    own = own_predicates(linked)
    for name, definitions in own.items():
        if name != ROOT:
            arguments = own_arguments(definitions[0])
            detail = f"{name}({', '.join(arguments)})"
            yield _Candidate(name, Kind.Function, detail, describe_statements(definitions), _snippet(name, arguments))
    yield _Candidate(ROOT, Kind.Method, symbols.ROOT_SIGNATURE, symbols.ROOT_DOC, "root(_, ${1:S})")
    for name, by_arity in catalog.predicates.items():
        prefix = "elog." if name in own or cursor.word.startswith("elog.") else ""
        yield from (_built_in(by_arity[arity], prefix) for arity in sorted(by_arity))


def _terms(cursor: Cursor, linked: Linked, catalog: Catalog) -> Iterator[_Candidate]:
    if cursor.call and cursor.call_is_literal:
        name, position = cursor.call
        forms = catalog.predicates.get(name.removeprefix("elog."), {}).values()
        if any(argument.kind == "concept" for form in forms for argument in form.arguments[position : position + 1]):
            yield from (
                _Candidate(name, Kind.EnumMember, doc=concept.doc) for name, concept in catalog.concepts.items()
            )
    yield from _variables(cursor)
    yield from _parameters(linked)
    yield from (_built_in(entry) for by_arity in catalog.functions.values() for entry in by_arity.values())
    for name, aggregate in AGGREGATES.items():
        yield _Candidate(name, Kind.Operator, f"{name}{{X : body}}", aggregate.doc, f"{name}{{${{1:X}} : $2\\}}")


def _in_model(cursor: Cursor, linked: Linked, catalog: Catalog) -> Iterator[_Candidate]:
    if not cursor.brackets or cursor.previous == "as":
        return
    if cursor.starts_step:
        yield from _steps(linked, catalog)
    elif cursor.call:
        yield from _parameters(linked)
        yield from (_built_in(entry) for by_arity in catalog.functions.values() for entry in by_arity.values())
    elif cursor.brackets[-1].mark == "[":
        if _ends_a_path(cursor.brackets[-1].before):
            return  # a range
        _, repeats, kind = _field_before(cursor.brackets[-1].before)
        for name in allowed_options(kind, repeats, catalog) if cursor.previous in ("[", ",") else ():
            yield _Candidate(name, Kind.Property, doc=symbols.OPTIONS.get(name), snippet=f"{name} = $0")
        if kind == "bool" and cursor.before[-2:] == ["default", "="]:
            yield from (_Candidate(word, Kind.Constant) for word in ("false", "true"))
    elif cursor.previous == ":":
        yield from (_Candidate(name, Kind.TypeParameter, doc=entry.doc) for name, entry in catalog.types.items())
    elif cursor.previous == "^":
        yield from (_Candidate(_field_before(record.before)[0], Kind.Struct) for record in cursor.brackets[1:])
    else:
        if _ends_a_path(cursor.before):
            yield _ELSE
        for name, definitions in own_predicates(linked).items():
            if (
                name != ROOT
                and not isinstance(definitions[0], ast.FieldDecl)
                and len(own_arguments(definitions[0])) in (1, 2)
            ):
                yield _Candidate(name, Kind.Field, doc=describe_statements(definitions), snippet=f"{name}: ${{1:text}}")


def _steps(linked: Linked, catalog: Catalog) -> Iterator[_Candidate]:
    """The usual paths, and then each predicate that leads from its first argument to its last, without those two."""
    functions = [entry for name in ("css", "re", "concat") for entry in catalog.functions[name].values()]
    yield from map(_built_in, functions[:2])
    for name in sorted(catalog.predicates, key=lambda name: name != "json"):
        forms = sorted(catalog.predicates[name].items())
        # The shortest form, since a longer one may have a second output, which a path cannot bind.
        entry = next((one for count, one in forms if count > 1 and one.takes(0) and one.gives(count - 1)), None)
        if entry:
            between = entry.arguments[1:-1]
            snippet = _snippet(name, [one.name for one in between], [one.kind in _QUOTED for one in between])
            yield _Candidate(name, Kind.Method, str(entry), entry.doc, snippet if between else f"{name}()")
    for name, definitions in own_predicates(linked).items():
        arguments = own_arguments(definitions[0])
        if name != ROOT and len(arguments) > 1 and not isinstance(definitions[0], ast.FieldDecl):
            snippet = _snippet(name, arguments[1:-1]) if arguments[1:-1] else f"{name}()"
            yield _Candidate(name, Kind.Function, doc=describe_statements(definitions), snippet=snippet)
    yield from map(_built_in, functions[2:])
    yield from _parameters(linked)


def _ends_a_path(tokens: list[str]) -> bool:
    return len(_without_path(tokens)) < len(tokens)


def _without_path(tokens: list[str]) -> list[str]:
    """Up to the `=`, if they end with a field's path."""
    depth = 0
    for position, token in reversed(list(enumerate(tokens))):
        depth += (token in (")", "]")) - (token in ("(", "["))
        is_call = tokens[position + 1 : position + 2] == ["("]
        if not depth and token == "=":
            return tokens[:position]
        if not (depth or is_call or token in ("(", "[", "/", "else") or token[0] in "$\"'"):
            break
    return tokens


def _field_before(tokens: list[str]) -> tuple[str, bool, str | None]:
    """The pattern, whether it repeats, and the type of the field that the tokens end with."""
    tokens, kind = ["", "", "", *_without_path(tokens)], None
    while tokens[-1] == "]" and "[" in tokens:
        del tokens[len(tokens) - 1 - tokens[::-1].index("[") :]
    if tokens[-3:-1] == [":", "^"]:
        del tokens[-3:]
    elif tokens[-2] == ":":
        kind, _ = tokens.pop(), tokens.pop()
    if tokens[-2] == "as":
        del tokens[-2:]
    cardinality = tokens.pop() if tokens[-1] in _CARDINALITIES else ""
    return tokens[-1], cardinality in ("*", "+"), kind
