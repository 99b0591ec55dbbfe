"""Keeps a run's own tables and output out of its inputs, where a folder or a glob would take them in."""

import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from elog.errors import InputError
from elog.sources.document_kinds import ZIP_MAGIC
from elog.sources.inputs import Input

_OWN_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xml")
_OUTPUT_COLUMNS = (b"_source", b"_status", b"_problems")
_XML_OUTPUT = re.compile(rb'<records xmlns:xsi="[^"]*">\s*<record source="[^"]*" status="')
_HEAD_SIZE = 1 << 16


def without_own_files(
    inputs: Iterable[Input], arguments: Sequence[str], own: Callable[[], Iterable[str | Path | None]]
) -> Iterator[Input]:
    """`own` names the relations and the output. A file that is itself an argument always stays."""
    named, left_out, is_empty = set(arguments), None, True
    own_paths = cache(lambda: {os.path.realpath(path) for path in own() if path})
    for item in inputs:
        may_be_own = isinstance(item.origin, Path) and item.name.lower().endswith(_OWN_SUFFIXES)
        if (
            may_be_own
            and item.name not in named
            and (os.path.realpath(item.name) in own_paths() or is_output(item.name))
        ):
            left_out = item.name
        else:
            is_empty = False
            yield item
    if is_empty and left_out:
        yield Input(left_out, InputError(f"{left_out} is a relation or an output of Elog's; to read it, name it"))


def is_output(name: str) -> bool:
    """Of this run by redirection, or of an earlier one by its last columns or its root element."""
    with suppress(OSError, ValueError):
        if os.path.samestat(os.stat(name), os.fstat(sys.stdout.fileno())):
            return True
    with suppress(OSError, KeyError, RuntimeError, EOFError, zlib.error, zipfile.BadZipFile), open(name, "rb") as file:
        header = file.readline(_HEAD_SIZE)
        if header.startswith(b"<?xml"):
            return _XML_OUTPUT.match(file.read(_HEAD_SIZE)) is not None
        if header.startswith(ZIP_MAGIC):
            with zipfile.ZipFile(file) as archive, archive.open("xl/worksheets/sheet1.xml") as sheet:
                header = sheet.read(_HEAD_SIZE).partition(b"</row>")[0]
        return all(column in header for column in _OUTPUT_COLUMNS)
    return False
