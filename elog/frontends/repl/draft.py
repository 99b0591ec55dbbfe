"""The rules being written, as source text, so that comments survive and messages cite the lines that `:list` shows."""

import dataclasses
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.linker import Linked, link
from elog.engine.compiler.program import Program
from elog.engine.diagnostics import Diagnostic, ProgramError, Source, Span, did_you_mean, is_standard
from elog.engine.syntax import ast
from elog.engine.syntax.parser import LEXEME, parse, parse_edited
from elog.engine.syntax.printer import format_source, quote
from elog.errors import UsageError
from elog.frontends.repl.fields import heading, is_record, named_fields, parse_fields, with_field
from elog.io.inputs.files import write_whole
from elog.wrappers.extraction import Extractor, Options, assemble
from elog.wrappers.files import import_file, is_learned, read_source

Part = ast.Statement | ast.FieldDecl
"""What a command can name."""
NAME = "<repl>"
_COMMENTS_ABOVE = re.compile(r"(?:^[ \t]*%[^\n]*\n)*[ \t]*\Z", re.MULTILINE)
_REST_OF_LINE = re.compile(r"[ \t]*[,;]?[ \t]*(?:%[^\n]*)?(\n?)")
_NOT_YET = ("unknown-predicate", "unfilled-field", "unknown-parameter", "fallback")
_HERE = Path()
_SQLITE_URL = re.compile(r"sqlite(?:\+\w+)?:///(?!:memory:|$)")


@dataclass(frozen=True)
class Draft:
    """Always free of syntax errors. The files that it names are relative to the working folder."""

    text: str = ""
    file: Path | None = None
    """Where it was loaded from or last saved."""
    _earlier: list[ast.Module] = dataclasses.field(default_factory=list, init=False, compare=False, repr=False)
    """Until it is parsed: the tree of the draft that it was made from."""

    @cached_property
    def source(self) -> Source:
        return Source(NAME, self.text)

    @cached_property
    def module(self) -> ast.Module:
        return parse_edited(self.source, self._earlier.pop() if self._earlier else ast.Module(()))

    @property
    def statements(self) -> tuple[ast.Statement, ...]:
        return self.module.statements

    def adding(self, text: str) -> "Draft":
        """A directive that can stand only once takes the place of the earlier one."""
        added = self._with(self.text + text.strip() + "\n")
        new = added.statements[len(self.statements) :]
        settings = {_setting(node) for node in new} - {None}
        outdated = [
            node for node in added.statements[: len(self.statements)] if settings and _setting(node) in settings
        ]
        return self.replacing(outdated, text) if len(new) == len(outdated) == 1 else added.dropping(outdated)

    def adding_above(self, statement: ast.Statement, text: str) -> "Draft":
        start = _start_with_comments(self.text, statement)
        return self._with(f"{self.text[:start]}{text.strip()}\n{self.text[start:]}")

    def with_field(self, entry: str) -> "Draft":
        return self._with(with_field(self.module, self.text, entry))

    def replacing(self, statements: Sequence[Part], text: str) -> "Draft":
        """`text` stands where the first of them did."""
        if isinstance(statements[0], ast.FieldDecl):
            parse_fields(text)
        else:
            parse(text, "<input>")
        first, rest = statements[0].span, self.dropping(statements[1:]).text
        after = rest[first.end :]
        # A comment at the end of the new text must not swallow what follows on the line.
        gap = "\n" if "%" in text.strip().rpartition("\n")[2] and not after.startswith("\n") else ""
        return self._with(rest[: first.start] + text.strip() + gap + after)

    def dropping(self, statements: Sequence[Part]) -> "Draft":
        """The comments beside and right above a statement go with it, but not one that heads the file."""
        text = self.text
        for node in sorted(statements, key=lambda node: -node.span.start):
            start, rest = _start_with_comments(text, node), _REST_OF_LINE.match(text, node.span.end)
            assert rest
            shares_line = start > 0 and text[start - 1] != "\n"
            is_followed = not rest[1] and rest.end() < len(text)
            text = text[:start] + (rest[1] or " " * is_followed if shares_line else "") + text[rest.end() :]
        return self._with(text)

    @cached_property
    def fields(self) -> list[tuple[str, ast.FieldDecl]]:
        return list(named_fields(self.statements))

    def select(self, selector: str) -> list[Part]:
        """By lines (`3`, `3-5`), a predicate's name, a directive (`@model`) or a field (`book.price`); in source order.

        A predicate's name also stands for the fields that give it a path.
        """
        chosen = {id(node): node for word in selector.replace(",", " ").split() for node in self._select(word)}
        inner = {id(one) for node in chosen.values() for one in ast.find(ast.FieldDecl, node) if one is not node}
        return sorted((node for key, node in chosen.items() if key not in inner), key=lambda node: node.span.start)

    def _select(self, word: str) -> list[Part]:
        found: list[Part]
        bounds = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", word)
        if bounds:
            first, last = int(bounds[1]), int(bounds[2] or bounds[1])
            found = [node for node in self.statements if lines_of(node)[0] <= last and first <= lines_of(node)[-1]]
            if len(found) == 1 and isinstance(found[0], ast.ModelDecl) and first > found[0].span.line:
                found = [field for _, field in self.fields if first <= heading(field).line <= last]
            if not found:
                raise UsageError(f"there is no statement on line {word}; :list shows the numbers")
            return found
        found = [node for node in self.statements if name_of(node) == word]
        found += [field for _, field in self.fields if field.paths and field.pattern == word]
        if not found:
            found += [
                field for name, field in self.fields if word.removeprefix(".") in (name, "." in word or field.pattern)
            ]
        if not found:
            names = [*map(name_of, self.statements), *(name for name, _ in self.fields)]
            hint = did_you_mean(word, names) or ":list shows what there is"
            raise UsageError(f"no statement is named `{word}`; {hint}")
        return found

    def _with(self, text: str) -> "Draft":
        if text == self.text:
            return self
        edited = replace(self, text=text)
        edited._earlier.extend([self.module] if "module" in vars(self) else self._earlier)
        return edited


def _start_with_comments(text: str, node: Part) -> int:
    above = _COMMENTS_ABOVE.search(text, 0, node.span.start)
    assert above
    return above.start() or text.rfind("\n", 0, node.span.start) + 1


def name_of(node: Part) -> str:
    if isinstance(node, ast.FieldDecl):
        return node.pattern
    if isinstance(node, ast.Rule):
        return node.head.name
    if isinstance(node, ast.ModelImport):
        return "@model"
    return f"@{type(node).__name__.removesuffix('Decl').lower()}"


def lines_of(node: ast.Syntax) -> range:
    first = node.span.line
    return range(first, first + node.span.text.count("\n") + 1)


def _setting(node: ast.Statement) -> str | None:
    match node:
        case ast.ModelDecl() | ast.ModelImport() | ast.Locale():
            return name_of(node)
        case ast.Param(name) | ast.RelationDecl(name) | ast.Namespace(name):
            return f"{name_of(node)} {name}"
    return None


@dataclass(frozen=True)
class Pending:
    """A statement that needs what is not written yet."""

    statement: ast.Statement
    needs: tuple[Diagnostic, ...]


@dataclass(frozen=True)
class Build:
    extractor: Extractor
    params: Mapping[str, object]
    pending: tuple[Pending, ...]
    """Left out of the program. Of a model, only the fields that cannot be filled yet are."""
    written: Linked
    """With what is pending."""

    @property
    def program(self) -> Program:
        return self.extractor.program

    @cached_property
    def fields(self) -> dict[str, str]:
        """The relation of each field that has one, by the field's full name."""
        models = self.program.linked.all(ast.ModelDecl)
        relations = {field.span: field.pattern for field in ast.find(ast.FieldDecl, *models)}
        statements = (node for module in reversed(self.written.modules.values()) for node in module.statements)
        found = {name: relations.get(field.span, field.pattern) for name, field in named_fields(statements)}
        return {name: relation for name, relation in found.items() if relation in self.program.arities}

    @cached_property
    def names(self) -> dict[str, str]:
        """What to call each relation. Those that only serve to write out a short form are not among them."""
        statements = [node for module in self.written.modules.values() for node in module.statements]
        own = {node.name if isinstance(node, ast.RelationDecl) else name_of(node) for node in statements}
        own |= {field.pattern for _, field in named_fields(statements)}
        # Fields of one name each have a relation whose name is made up.
        made_up = {relation: name if "." in name else f".{name}" for name, relation in self.fields.items()}
        named = ((one, one if one in own else made_up.get(one)) for one in self.program.arities)
        return {relation: name for relation, name in named if name}

    def relations(self, name: str) -> list[str]:
        """Of a predicate, of a field by its full name, or of all the fields of this name."""
        if name in self.program.arities:
            return [name]
        wanted = name.removeprefix(".")
        found = (one for full, one in self.fields.items() if wanted in (full, "." in name or full.rpartition(".")[2]))
        return list(dict.fromkeys(found))


def build(draft: Draft, options: Options, earlier: Program | None = None) -> Build:
    """Compile as much as can run. Raises ProgramError on what no later statement could mend."""
    whole, given = link(draft.source, import_file, draft.module), options.get("params", {})
    needs = [
        Diagnostic("unknown-parameter", f"`{node.name}` has no value", node.span, "declare it again, with a default")
        for node in whole.all(ast.Param)
        if not (node.name in given or any(other.default for other in whole.all(ast.Param) if other.name == node.name))
    ]
    records = (field for _, field in named_fields(draft.statements) if is_record(field) and not field.fields)
    needs += (Diagnostic("model", f"`{field.pattern}` has no fields yet", field.span) for field in records)
    # The command line may give values for what is declared only later.
    declared = {node.name for node in whole.all(ast.RelationDecl)}
    relations = {name: rows for name, rows in options.get("relations", {}).items() if name in declared}
    while True:
        try:
            extractor = assemble(_without(whole, needs), {**options, "relations": relations}, earlier=earlier)
            break
        except ProgramError as error:
            real = [one for one in error.diagnostics if not _may_be_mended(one) or one in needs]
            if real:
                raise ProgramError(real) from None
            needs += error.diagnostics
    directives = extractor.program.directives
    params = directives.bind_params({name: value for name, value in given.items() if name in directives.params})
    statements = (node for module in whole.modules.values() for node in module.statements)
    pending = [Pending(node, tuple(one for one in needs if _concerns(one, node))) for node in statements if needs]
    return Build(extractor, params, tuple(one for one in pending if one.needs), whole)


def _may_be_mended(error: Diagnostic) -> bool:
    return error.code in _NOT_YET and not (error.code == "fallback" and error.span.text.startswith(f"{ROOT}("))


def _concerns(need: Diagnostic, node: ast.Statement) -> bool:
    """The fields of an imported model stand in its schema."""
    fields = ast.find(ast.FieldDecl, node) if isinstance(node, ast.ModelDecl) else ()
    return _within(node.span, need.span) or any(field.span == need.span for field in fields)


def _within(outer: Span, span: Span) -> bool:
    return outer.source.name == span.source.name and outer.start <= span.start < outer.end


def _without(linked: Linked, needs: list[Diagnostic]) -> Linked:
    if not needs:
        return linked
    blocked = [need.span for need in needs if need.code != "model"]  # an empty record keeps its path

    def filled(fields: tuple[ast.FieldDecl, ...], emptied: list[ast.FieldDecl]) -> tuple[ast.FieldDecl, ...]:
        ready = (field for field in fields if not any(_within(heading(field), span) for span in blocked))
        pruned = [replace(field, fields=filled(field.fields, emptied)) for field in ready]
        emptied += (field for field in pruned if is_record(field) and not field.fields)
        return tuple(field for field in pruned if field.fields or not is_record(field))

    def runnable(node: ast.Statement) -> list[ast.Statement]:
        if not any(_concerns(need, node) for need in needs):
            return [node]
        if not isinstance(node, ast.ModelDecl):
            return []
        emptied: list[ast.FieldDecl] = []
        fields = filled(node.fields, emptied)
        # A record without fields cannot be output, but its path is what the next entries build on.
        rules = [rule for rule in linked.all(ast.Rule) if any(_within(heading(one), rule.span) for one in emptied)]
        return [*([replace(node, fields=fields)] if fields else []), *rules]

    modules = {
        name: replace(module, statements=tuple(one for node in module.statements for one in runnable(node)))
        for name, module in linked.modules.items()
    }
    return replace(linked, modules=modules)


def read_draft(path: Path) -> Draft:
    """A learned wrapper gives its compiled rules, which have no file to go back to."""
    text = _moved(read_source(path), path.parent, _HERE)
    return Draft(text.rstrip() + "\n" if text.strip() else "", None if is_learned(path) or is_standard(path) else path)


def write_draft(draft: Draft, path: Path) -> None:
    """The file is either wholly new or, if anything fails, as it was."""
    text = format_source(Source(draft.source.name, _moved(draft.source, _HERE, path.parent)))
    if path.exists() and not path.is_file():
        raise UsageError(f"cannot write {path}: it is not a plain file")
    try:
        write_whole(path, text.encode("utf-8"))
    except (OSError, UnicodeError) as error:
        raise UsageError(f"cannot write {path}: {getattr(error, 'strerror', None) or error}") from error


def _moved(source: Source, old_folder: Path, new_folder: Path) -> str:
    """A file names others relative to itself, and a draft relative to the working folder."""
    text, statements = source.text, parse(source.text, source.name).statements
    old, new = os.path.realpath(old_folder), os.path.realpath(new_folder)
    if old == new:
        return text
    for span, name in reversed(list(_file_names(statements))):
        url = _SQLITE_URL.match(name)
        scheme = url[0] if url else ""
        name = name.removeprefix(scheme)
        if "://" not in name and not os.path.isabs(name):
            name = os.path.join(old, name)
            with suppress(ValueError):  # Windows has no relative path to another drive
                name = os.path.relpath(name, new)
            text = text[: span.start] + quote(scheme + Path(name).as_posix()) + text[span.end :]
    return text


def _file_names(statements: tuple[ast.Statement, ...]) -> Iterator[tuple[Span, str]]:
    for node in statements:
        if isinstance(node, ast.Import) and not is_standard(node.path):
            tokens = LEXEME.finditer(node.span.source.text, node.span.start, node.span.end)
            string = next(token for token in tokens if token.lastgroup == "string")
            yield Span(node.span.source, *string.span()), node.path
        elif isinstance(node, ast.RelationDecl) and node.source and node.source.args:
            first = node.source.args[0]
            if isinstance(first, ast.Constant) and isinstance(first.value, str):
                yield first.span, first.value
