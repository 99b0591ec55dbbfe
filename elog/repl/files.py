"""Reads and writes drafts. A file names others relative to itself, and a draft relative to the working folder."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from elog.diagnostics import Source, Span
from elog.errors import UsageError
from elog.loading import is_learned, read_source
from elog.repl.draft import Draft
from elog.sources.wrapper_files import rewrite
from elog.syntax import ast
from elog.syntax.formatter import format_source
from elog.syntax.parser import LEXEME, parse
from elog.syntax.printer import quote

_HERE = Path()
_SQLITE_URL = re.compile(r"sqlite(?:\+\w+)?:///(?!:memory:|$)")


def read_draft(path: Path) -> Draft:
    """A learned wrapper gives its compiled rules, which have no file to go back to."""
    text = _moved(read_source(path), path.parent, _HERE)
    return Draft(text.rstrip() + "\n" if text.strip() else "", None if is_learned(path) else path)


def write_draft(draft: Draft, path: Path) -> None:
    """The file is either wholly new or, if anything fails, as it was."""
    text = format_source(Source(draft.source.name, _moved(draft.source, _HERE, path.parent)))
    is_new = not os.path.lexists(path)
    if path.exists() and not path.is_file():
        raise UsageError(f"cannot write {path}: it is not a plain file")
    try:
        if is_new:
            path.touch()
        rewrite(path, text.encode("utf-8"))
    except (OSError, UnicodeError) as error:
        if is_new:
            with suppress(OSError):
                path.unlink()
        raise UsageError(f"cannot write {path}: {getattr(error, 'strerror', None) or error}") from error


def _moved(source: Source, old_folder: Path, new_folder: Path) -> str:
    text, statements = source.text, parse(source.text, source.name).statements
    old, new = os.path.realpath(old_folder), os.path.realpath(new_folder)
    if old == new:
        return text
    for span, name in reversed(list(_file_names(statements))):
        scheme = url[0] if (url := _SQLITE_URL.match(name)) else ""
        name = name.removeprefix(scheme)
        if "://" not in name and not os.path.isabs(name):
            name = os.path.join(old, name)
            with suppress(ValueError):  # Windows has no relative path to another drive
                name = os.path.relpath(name, new)
            text = text[: span.start] + quote(scheme + Path(name).as_posix()) + text[span.end :]
    return text


def _file_names(statements: tuple[ast.Statement, ...]) -> Iterator[tuple[Span, str]]:
    for node in statements:
        if isinstance(node, ast.Import):
            tokens = LEXEME.finditer(node.span.source.text, node.span.start, node.span.end)
            string = next(token for token in tokens if token.lastgroup == "string")
            yield Span(node.span.source, *string.span()), node.path
        elif isinstance(node, ast.Relation) and node.source and node.source.args:
            first = node.source.args[0]
            if isinstance(first, ast.Constant) and isinstance(first.value, str):
                yield first.span, first.value
