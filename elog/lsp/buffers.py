"""The files that the editor has open, and positions in them."""

import os
from bisect import bisect_right
from itertools import accumulate
from pathlib import Path

from lsprotocol import types
from pygls.uris import from_fs_path, to_fs_path
from pygls.workspace import PositionCodec

from elog.builtins.registry import Catalog
from elog.checking import CheckedWrapper, check_source
from elog.diagnostics import Source, Span
from elog.errors import InputError
from elog.loading import import_file
from elog.syntax.parser import source_of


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
    return os.path.normpath(Path(importer.name).parent / path)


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
        """Drops what was worked out from one file, or from any."""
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
        buffer = self.open.get(name) or Buffer(
            from_fs_path(os.path.abspath(name)) or name, span.source.text, self.codec
        )
        return types.Location(buffer.uri, buffer.range(span.start, span.end))

    def _import(self, path: str, importer: Source) -> Source:
        name = import_target(path, importer)
        if name in self.open:
            return self.open[name].source
        # Reading a pipe or a device would stall the server.
        if os.path.exists(name) and not os.path.isfile(name):
            raise InputError(f"{name} is not a file")
        return import_file(path, importer)
