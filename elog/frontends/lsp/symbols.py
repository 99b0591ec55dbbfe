"""The names in a file: where each is defined and used, what the editor says about it, and the file's outline."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from lsprotocol import types

from elog.engine.builtins.functions import AGGREGATES
from elog.engine.builtins.registry import Catalog, Function, Predicate
from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.linker import Linked
from elog.engine.compiler.overrides import private_names
from elog.engine.compiler.shorthand import group_names, is_path
from elog.engine.diagnostics import Span, is_schema
from elog.engine.syntax import ast
from elog.engine.syntax.parser import LEXEME
from elog.engine.syntax.printer import show
from elog.frontends.cursor import Cursor, cursor_at
from elog.frontends.lsp.buffers import Buffer, import_target

Kind = Literal["predicate", "function", "aggregate", "type", "option", "parameter", "variable", "file", "directive"]
MAX_RULES_SHOWN = 8
_GROUP = re.compile(r"\(\?P?<(\w+)>")
ROOT_SIGNATURE, ROOT_DOC = "root(U, D)", "D is the input document, above `<html>`. Add a rule to follow links."
DIRECTIVES = {
    "@model": ("@model {\n  $0\n}", "The fields that are output, with their types and cardinalities."),
    "@param": ('@param ${1:name} = ${2:""}', "A value that is given when the wrapper runs, and read as `$name`."),
    "@import": ('@import "$1"', "Adds the rules and declarations of another file."),
    "@relation": ('@relation ${1:name}(${2:column}) = csv("$3")', "A relation that is filled from CSV, SQL or Python."),
    "@locale": ('@locale "$1"', 'The language for reading numbers, prices and dates, such as "de".'),
    "@error": (
        "@error ${1:name}",
        "Each fact of this predicate makes the page an `error`, with its text as the cause.",
    ),
    "@failure": ("@failure ${1:name}", "Each fact of this predicate makes the page a `failure`, with its text."),
    "@empty": ("@empty ${1:name}", "A page on which this predicate holds may give no data."),
    "@namespace": ('@namespace ${1:prefix} = "$2"', "An XML namespace prefix, for XPath."),
}
ELSE_DOC = "Applies to a parent for which the paths or rules before it find nothing."
OPTIONS = {
    "locale": 'The language to read the value in, such as "de" or "pt-BR".',
    "currency": 'The ISO 4217 code to assume, such as "EUR".',
    "format": "The `strptime` format of the date.",
    "lines": "With `true`, the text has a line break at each block and `<br>`.",
    "min": "The least value allowed.",
    "max": "The greatest value allowed.",
    "pattern": "A regular expression that the whole value must match.",
    "min_count": "The fewest values allowed.",
    "max_count": "The most values allowed.",
    "default": "The value where the field has no instance. It never stands in for one that cannot be read.",
}


@dataclass(frozen=True, slots=True)
class Occurrence:
    kind: Kind
    name: str
    span: Span
    statement: ast.Statement | ast.FieldDecl | None = None
    """That it stands in. For a field's name, the field."""
    defines: bool = False
    arity: int | None = None


def _in_statement(statement: ast.Statement) -> Iterator[Occurrence]:
    def named(
        kind: Kind, name: str, node: ast.Syntax, word: int = 0, defines: bool = False, arity: int | None = None
    ) -> Occurrence:
        return Occurrence(kind, name, _word_of(node, word), statement, defines, arity)

    seen: set[str] = set()
    steps = {step.span for route in ast.find(ast.Route, statement) for step in route.steps}
    for node in ast.walk(statement):
        match node:
            case ast.Call(name, args) if node.span in steps and not is_path(node):
                yield named("predicate", name, node, arity=len(args) + 2)
            case ast.Atom(name, args):
                is_head = isinstance(statement, ast.Rule) and node is statement.head
                yield named("predicate", name, node, defines=is_head, arity=len(args))
            case ast.Call(name, args) if isinstance(statement, ast.Rule | ast.ModelDecl):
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
            case ast.Import():
                word = 2 if isinstance(node, ast.ModelImport) else 1
                yield named("file", import_target(node.file, node.span.source), node, word)
            case ast.Error(name) | ast.Failure(name) | ast.Empty(name):
                yield named("predicate", name, node, 1)
            case ast.Option(name):
                yield named("option", name, node)
            case ast.FieldDecl(pattern) if node.imported:
                yield Occurrence("predicate", pattern, node.span, node)
            case ast.FieldDecl(pattern, type=kind, refers_to=record):
                yield Occurrence("predicate", pattern, _word_of(node, 0), node, defines=bool(node.paths))
                yield from _groups(node)
                if kind:
                    yield named("type", kind.name, kind)
                if record:
                    yield named("predicate", record.name, record)


def _groups(record: ast.FieldDecl) -> Iterator[Occurrence]:
    """The named groups in its path that fill its fields."""
    fields = {node.pattern: node for node in record.fields if not node.paths and node.pattern in group_names(record)}
    for span in (route.steps[-1].span for route in record.paths):
        for group in _GROUP.finditer(span.source.text, span.start, span.end):
            if group[1] in fields:
                yield Occurrence("predicate", group[1], Span(span.source, *group.span(1)), fields[group[1]], True)


def occurrences(linked: Linked) -> list[Occurrence]:
    """The rules that a schema implies have no text, so they are left out."""
    nodes = (node for module in linked.modules.values() for node in module.statements)
    written = (node for node in nodes if not (isinstance(node, ast.Rule) and is_schema(node.span.source.name)))
    return [one for node in written for one in _in_statement(node)]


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
    if word is None or (parses and word[0][0] != "@" and word[0] != "else"):
        return None
    span, cursor = Span(source, *word.span()), cursor_at(source.text, word.start())
    if word[0][0] == "@" or word[0] == "else":
        return Occurrence("directive", word[0], span)
    if word[0][0] == "$":
        return Occurrence("parameter", word[0][1:], span)
    if cursor.starts_step or (cursor.directive == "@model" and cursor.call):
        return Occurrence("function" if is_path(ast.Call(word[0], ())) or cursor.call else "predicate", word[0], span)
    if cursor.directive == "@model":
        return Occurrence("type" if cursor.previous == ":" else "predicate", word[0], span)
    return Occurrence(
        "predicate" if cursor.starts_literal or cursor.before in ([], ["else"]) else "function", word[0], span
    )


def same_as(wanted: Occurrence, linked: Linked, is_built_in: bool = False) -> list[Occurrence]:
    """All occurrences of what `wanted` names. `is_built_in` says that a built-in has the name too."""

    def is_shadowed(file: str) -> bool:
        return wanted.kind == "predicate" and is_built_in and wanted.name in linked.defined_for(file)

    def scope(file: str) -> str | bool:
        is_private = wanted.kind == "predicate" and wanted.name in private_names(linked.modules, file)
        return file if is_private else is_shadowed(file)

    here = scope(wanted.span.source.name)
    modules = (module for file, module in linked.modules.items() if scope(file) == here)
    statements = [node for module in modules for node in module.statements]
    if wanted.kind == "variable" and isinstance(wanted.statement, ast.Rule | ast.ModelDecl):
        statements = [wanted.statement]
    found = [o for node in statements for o in _in_statement(node) if (o.kind, o.name) == (wanted.kind, wanted.name)]
    return _of_one_field(wanted, found, linked) if wanted.kind == "predicate" else found


def _of_one_field(wanted: Occurrence, alike: list[Occurrence], linked: Linked) -> list[Occurrence]:
    """Fields of one name are different patterns, and a step of a path can mean a built-in of a field's name."""
    written_out = linked.written_out[0].values()
    patterns = {node.span: node.pattern for node in ast.find(ast.FieldDecl, *written_out)}
    namesakes = {patterns[one.statement.span] for one in alike if isinstance(one.statement, ast.FieldDecl)}
    compiled: dict[tuple[str, int], set[str]] = {}
    for node in ast.find(ast.Syntax, *written_out):
        if isinstance(node, ast.Atom | ast.Symbol):
            compiled.setdefault((node.span.source.name, node.span.start), set()).add(node.name)

    def meaning(one: Occurrence) -> set[str]:
        if isinstance(one.statement, ast.FieldDecl):
            return {patterns[one.statement.span]}
        names = compiled.get((one.span.source.name, one.span.start), set())
        return names & {*namesakes, f"elog.{one.name}"} or namesakes or {one.name}

    return [one for one in alike if meaning(one) & meaning(wanted)]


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
                    found.append(
                        symbol(
                            node, head.name, "else " * node.is_fallback + show(head), kinds.Function, node.is_fallback
                        )
                    )
                case ast.ModelImport(path):
                    found.append(symbol(node, "@model", path, kinds.Struct))
                case ast.ModelDecl():
                    found.append(symbol(node, "@model", "", kinds.Struct))
                case ast.FieldDecl(pattern, cardinality, type=kind):
                    paths = f"= {' else '.join(map(show, node.paths))}" if node.paths else ""
                    detail = " ".join(filter(None, [cardinality, kind.name if kind else "", paths]))
                    found.append(symbol(node, pattern, detail, kinds.Field if kind else kinds.Struct))
                case ast.Param(name):
                    found.append(symbol(node, f"${name}", show(node), kinds.Constant, 1))
                case ast.RelationDecl(name, columns):
                    found.append(symbol(node, name, ", ".join(columns), kinds.Array, 1))
        return found

    return entries(module.statements)


def markdown(text: str) -> types.MarkupContent:
    return types.MarkupContent(types.MarkupKind.Markdown, text)


def _code(text: str) -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}elog\n{text}\n{fence}"


def describe(found: Occurrence, same: Sequence[Occurrence], catalog: Catalog) -> str | None:
    """`same` are all the occurrences of what it names."""
    name = found.name.removeprefix("elog.")
    statements = list({one.statement.span: one.statement for one in same if one.defines and one.statement}.values())
    match found.kind:
        case "predicate" if name == ROOT:
            return f"{_code(ROOT_SIGNATURE)}\n\n{ROOT_DOC}"
        case "predicate" | "parameter" if statements:
            fields = (one.statement for one in same if isinstance(one.statement, ast.FieldDecl))
            openings = (
                show(field).partition("\n")[0].removesuffix(" {") for field in fields if field not in statements
            )
            return "\n\n".join([describe_statements(statements), *(f"Output as `{text}`" for text in openings)])
        case "predicate":
            return _entries(catalog.predicates.get(name, {}), found.arity)
        case "function":
            return _entries(catalog.functions.get(name, {}), found.arity)
        case "aggregate" if name in AGGREGATES:
            return f"{_code(name + '{X : body}')}\n\n{AGGREGATES[name].doc}"
        case "type" if name in catalog.types:
            entry = catalog.types[name]
            options = ", ".join(f"`{option}`" for option in entry.options)
            return f"The type `{name}`\n\n{entry.doc}" + f"\n\nOptions: {options}" * bool(options)
        case "option":
            return OPTIONS.get(name)
        case "directive" if name in DIRECTIVES:
            return DIRECTIVES[name][1]
        case "directive" if name == "else":
            return ELSE_DOC
    return None


def _entries(by_arity: Mapping[int, Predicate | Function], arity: int | None) -> str | None:
    entries = [entry for count, entry in by_arity.items() if count == arity or arity not in by_arity]
    return "\n\n".join(f"{_code(str(entry))}\n\n{entry.doc}" for entry in entries) or None


def describe_statements(statements: Sequence[ast.Syntax]) -> str:
    """The comments on the statements, and the statements as written."""
    shown, more = statements[:MAX_RULES_SHOWN], len(statements) - MAX_RULES_SHOWN
    comments = dict.fromkeys(filter(None, map(_comment_on, shown)))
    parts = [*comments, _code("\n".join(map(_as_written, shown)))]
    return "\n\n".join(parts + [f"and {more} more"] * (more > 0))


def _as_written(node: ast.Syntax) -> str:
    if isinstance(node, ast.FieldDecl) and node.fields and node.paths:
        return node.span.source.text[node.span.start : node.paths[-1].span.end] + " { … }"
    return node.span.text


def _comment_on(statement: ast.Syntax) -> str:
    """The comment lines right above it, and the comment after it."""
    span, text = statement.span, statement.span.source.text
    lines: list[str] = []
    end = text.rfind("\n", 0, span.start)
    while end > 0:
        start = text.rfind("\n", 0, end)
        line = text[start + 1 : end].strip()
        if not line.startswith("%"):
            break
        lines.insert(0, line)
        end = start
    trailing = re.compile(r"[ \t]*(%.*)").match(text, span.end)
    if trailing:
        lines.append(trailing[1])
    return "\n".join(line.lstrip("% ") for line in lines)


def own_arguments(definition: ast.Syntax) -> list[str]:
    """Names for the arguments of one of the program's predicates."""
    if isinstance(definition, ast.RelationDecl):
        return [re.sub(r"\W", "", column).capitalize() or "_" for column in definition.columns]
    if isinstance(definition, ast.FieldDecl):
        return ["S", "X"]
    args = definition.head.args if isinstance(definition, ast.Rule) else ()
    return [arg.name if isinstance(arg, ast.Variable) else f"X{i}" for i, arg in enumerate(args, 1)]


def own_predicates(linked: Linked) -> dict[str, list[ast.Syntax]]:
    """As they are written, so without the names that the compiler makes up."""
    found: dict[str, list[ast.Syntax]] = {}
    for one in occurrences(linked):
        if one.kind == "predicate" and one.defines and one.statement:
            found.setdefault(one.name, []).append(one.statement)
    return found


def signature_help(cursor: Cursor, linked: Linked, catalog: Catalog) -> types.SignatureHelp | None:
    if cursor.call is None or cursor.directive not in (None, "@model") or cursor.inside == "comment":
        return None
    written, position = cursor.call
    name, own = written.removeprefix("elog."), own_predicates(linked)
    forms: list[tuple[list[str], str]]
    is_step = cursor.call_is_step and not is_path(ast.Call(written, ()))
    if not (cursor.call_is_literal or is_step):
        forms = _forms(catalog.functions.get(name, {}).values())
    elif name == ROOT:
        forms = [(["U", "D"], ROOT_DOC)]
    elif written in own and not (is_step and name in catalog.predicates):
        forms = [(own_arguments(own[written][0]), describe_statements(own[written]))]
    else:
        forms = _forms(catalog.predicates.get(name, {}).values())
    if is_step:
        forms = [(arguments[1:-1], doc) for arguments, doc in forms if len(arguments) > 1]
    if not forms:
        return None
    fitting = next((i for i, (arguments, _) in enumerate(forms) if len(arguments) > position), len(forms) - 1)
    return types.SignatureHelp([_signature(name, *form) for form in forms], fitting, position)


def _forms(entries: Iterable[Predicate | Function]) -> list[tuple[list[str], str]]:
    return sorted((([argument.name for argument in e.arguments], e.doc) for e in entries), key=lambda f: len(f[0]))


def _signature(name: str, arguments: list[str], doc: str) -> types.SignatureInformation:
    parameters, start = [], len(name) + 1
    for argument in arguments:
        parameters.append(types.ParameterInformation((start, start + len(argument))))
        start += len(argument) + len(", ")
    return types.SignatureInformation(f"{name}({', '.join(arguments)})", markdown(doc), parameters)
