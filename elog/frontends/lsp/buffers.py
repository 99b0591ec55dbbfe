"""The files that the editor has open: positions in them, their diagnostics, and quick fixes."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from lsprotocol import types
from pygls.uris import from_fs_path, to_fs_path
from pygls.workspace import PositionCodec

from elog.engine.builtins.registry import Catalog
from elog.engine.compiler.linker import Linked
from elog.engine.diagnostics import Diagnostic, Source, Span
from elog.engine.syntax import ast
from elog.engine.syntax.parser import LEXEME, source_of
from elog.errors import InputError
from elog.frontends.checker import CheckedWrapper, check_source, in_context
from elog.wrappers.files import import_file, located, standard_wrappers

_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}
_GUESS = re.compile(r"did you mean `(.+)`\?$|for a CSS selector, write (css\(.+\))$")
_SPAN_STARTS_WITH_THE_NAME = {"unfilled-field", "model"}


class Buffer:
    """Converts between offsets in a source, which has LF line ends and no byte order mark, and the editor's positions.

    pygls's own documents also end a line at a form feed or U+2028, which editors do not.
    """

    def __init__(self, uri: str, text: str, codec: PositionCodec, version: int | None = None) -> None:
        self.uri, self.version = uri, version
        self.source = source_of(text, name_of(uri))
        self.newline = "\r\n" if "\r\n" in text else "\n"
        self._units = codec.client_num_units
        self._mark = self._units("\ufeff") if text.startswith("\ufeff") else 0
        self._lines = self.source.text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines[:-1])]

    def position(self, offset: int) -> types.Position:
        line = bisect_right(self._starts, offset) - 1
        before = self.source.text[self._starts[line] : offset]
        return types.Position(line, self._units(before) + self._mark * (line == 0))

    def range(self, start: int, end: int) -> types.Range:
        return types.Range(self.position(start), self.position(end))

    def offset(self, position: types.Position) -> int:
        if position.line >= len(self._lines):
            return len(self.source.text)
        ends = list(accumulate(map(self._units, self._lines[position.line])))
        return self._starts[position.line] + bisect_right(ends, position.character - self._mark * (position.line == 0))


def name_of(uri: str) -> str:
    path = to_fs_path(uri)
    return os.path.normpath(path) if path else uri


def import_target(path: str, importer: Source) -> str:
    return os.path.normpath(located(Path(importer.name).parent, path))


class Buffers:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.codec = PositionCodec()
        self.open: dict[str, Buffer] = {}
        self._checked: dict[str, CheckedWrapper] = {}

    def put(self, uri: str, text: str, version: int | None) -> None:
        self.open[name_of(uri)] = Buffer(uri, text, self.codec, version)
        self.forget(name_of(uri))

    def close(self, uri: str) -> None:
        self.open.pop(name_of(uri), None)
        self.forget(name_of(uri))

    def forget(self, name: str | None = None) -> None:
        """Drops the cached checks that depend on one file, or on any."""
        self._checked = {
            key: checked
            for key, checked in self._checked.items()
            if name and name not in checked.linked.modules and checked.linked.complete
        }

    def checked(self, buffer: Buffer) -> CheckedWrapper:
        name = buffer.source.name
        if name not in self._checked:
            self._checked[name] = check_source(buffer.source, self.catalog, self._import)
        return self._checked[name]

    def all_checked(self) -> list[CheckedWrapper]:
        return [self.checked(buffer) for buffer in self.open.values()]

    def location(self, span: Span) -> types.Location:
        name = span.source.name
        uri = from_fs_path(os.path.abspath(standard_wrappers().get(name, name))) or name
        buffer = self.open.get(name) or Buffer(uri, span.source.text, self.codec)
        return types.Location(buffer.uri, buffer.range(span.start, span.end))

    def _import(self, path: str, importer: Source) -> Source:
        name = import_target(path, importer)
        if name in self.open:
            return self.open[name].source
        # Reading a pipe or a device would stall the server.
        if os.path.exists(name) and not os.path.isfile(name):
            raise InputError(f"{name} is not a file")
        return import_file(path, importer)


def problems(buffer: Buffer, buffers: Buffers) -> Iterator[tuple[Diagnostic, types.Diagnostic]]:
    checked = buffers.checked(buffer)
    for found in in_context(checked, buffers.all_checked()):
        span, message, related = found.span, found.message, None
        if span.source.name != checked.name:
            related = [types.DiagnosticRelatedInformation(buffers.location(span), message)]
            span, message = _import_of(span.source.name, checked.linked), f"{span}: {message}"
        shown = types.Diagnostic(
            buffer.range(span.start, span.end),
            f"{message}\n{found.hint}" if found.hint else message,
            severity=_SEVERITIES[found.severity],
            code=found.code,
            source="elog",
            tags=[types.DiagnosticTag.Unnecessary] if found.code.startswith("unused") else None,
            related_information=related,
        )
        yield found, shown


def _import_of(name: str, linked: Linked) -> Span:
    """The main file's `@import` that leads to a file."""
    main, module = next(iter(linked.modules.items()))
    for node in module.statements:
        if isinstance(node, ast.Import):
            reached = [import_target(node.file, node.span.source)]
            for file in reached:
                reached += linked.imports.get(file, set()) - {main, *reached}
            if name in reached:
                return node.span
    return Span(module.span.source, 0, 0)


def quick_fixes(buffer: Buffer, buffers: Buffers, wanted: types.Range) -> Iterator[types.CodeAction]:
    for found, shown in problems(buffer, buffers):
        if found.span.source == buffer.source and shown.range.start <= wanted.end and wanted.start <= shown.range.end:
            for title, start, end, text in _fixes(found):
                edit = types.WorkspaceEdit({buffer.uri: [types.TextEdit(buffer.range(start, end), text)]})
                yield types.CodeAction(title, types.CodeActionKind.QuickFix, [shown], edit=edit)


def _fixes(found: Diagnostic) -> Iterator[tuple[str, int, int, str]]:
    span = found.span
    guess = _GUESS.search(found.hint or found.message)
    first = LEXEME.match(span.text)
    if guess and first:
        text = guess[1] or guess[2]
        # The span has to be the misspelt word or string, or else a field or an option that starts with it.
        if first[0] == span.text or found.code in _SPAN_STARTS_WITH_THE_NAME:
            text = "$" * (found.code == "unknown-parameter") + text
            text = f'"{text}"' if first.lastgroup == "string" and text.isidentifier() else text
            yield f"Change to {text}", span.start, span.start + len(first[0]), text
    if found.code == "lone-variable":
        yield f"Change to _{span.text}", span.start, span.end, f"_{span.text}"
    elif found.code == "syntax" and "no full stop" in found.message:
        yield "Add the full stop", span.start, span.end, "."
