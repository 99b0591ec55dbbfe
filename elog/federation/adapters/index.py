"""The full-text index of a folder's documents, in a SQLite file that any number of searches may share."""

import os
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from elog.engine.dom.parser import parse_page
from elog.engine.dom.text import visible_text
from elog.errors import ExtractionError, InputError
from elog.io.documents import convert
from elog.io.inputs.files import read_page
from elog.io.inputs.pages import kind_of
from elog.limits import Limits
from elog.text import clean, counted
from elog.wrappers.output.serialization import plain_text
from elog.wrappers.sites.queries import Term, words

FIELDS = ("title", "text", "path", "type", "modified")
_TYPES = {".html": "html", ".htm": "html", ".xhtml": "html", ".pdf": "pdf", ".docx": "docx", ".doc": "doc"}
"""An old `.doc` cannot be read, but is a document that one would miss."""
_APPLICATION, _VERSION = 0x456C6F67, 1
_SCHEMA = (
    "DROP TABLE IF EXISTS documents",
    "DROP TABLE IF EXISTS words",
    f"CREATE TABLE documents (id INTEGER PRIMARY KEY, file BLOB UNIQUE, stamp, problem, {', '.join(FIELDS)})",
    # It is given the output of `words`, which this tokenizer leaves as it is. So it finds just what `matches` does.
    f"CREATE VIRTUAL TABLE words USING fts5({', '.join(FIELDS)}, tokenize = 'ascii')",
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {_VERSION}",
)
_TITLE_WEIGHT = 5
_CLOCK_GRAIN = 2
"""Seconds within which a file system may give two changes the same time."""
_BUSY_SECONDS = 60


@dataclass(frozen=True, slots=True)
class File:
    path: Path
    size: int
    modified: float
    stamp: str
    """Differs after any change to the file, or to how it is read."""


@dataclass(frozen=True, slots=True)
class Entry:
    id: int
    stamp: str
    problem: str | None
    is_settled: bool
    """Whether an equal stamp proves that there is nothing new to read."""


class Index:
    """Files are known by their paths within the folder, as bytes, since a name need not be valid text."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def entries(self) -> dict[str, Entry]:
        rows = self._connection.execute("SELECT file, id, stamp, problem FROM documents")
        return {os.fsdecode(file): Entry(id, s.lstrip("?"), problem, s[0] != "?") for file, id, s, problem in rows}

    def remove(self, names: list[str]) -> None:
        with self._writing():
            for name in names:
                self._remove(name)

    def add(self, name: str, file: File, limits: Limits) -> None:
        """A file that cannot be read gets an entry with that problem, and without a text."""
        is_settled = abs(time.time() - file.modified) > _CLOCK_GRAIN
        try:
            title, text, problem = _read(file.path, limits)
        except Exception as error:  # one file's fault must not cost the others
            title, text, problem = None, None, str(error).removeprefix(f"{file.path}: ") or type(error).__name__
            is_settled &= isinstance(error, ExtractionError) and not isinstance(error.__cause__, OSError)
        path, kind = plain_text(name), type_of(name)
        modified = f"{datetime.fromtimestamp(file.modified, UTC):%Y-%m-%dT%H:%M:%SZ}"
        values = (title or Path(path).stem, text, path, kind, modified)
        own = (os.fsencode(name), "?" * (not is_settled) + file.stamp, problem and plain_text(problem))
        indexed = [" ".join(words(value or "")) for value in values]
        with self._writing():
            self._remove(name)
            added = self._connection.execute(
                "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", own + values
            )
            if text is not None:
                insert = f"INSERT INTO words (rowid, {', '.join(FIELDS)}) VALUES (?, ?, ?, ?, ?, ?)"
                self._connection.execute(insert, (added.lastrowid, *indexed))

    def _remove(self, name: str) -> None:
        file = (os.fsencode(name),)
        self._connection.execute("DELETE FROM words WHERE rowid = (SELECT id FROM documents WHERE file = ?)", file)
        self._connection.execute("DELETE FROM documents WHERE file = ?", file)

    def freeze(self) -> None:
        """From here on, it does not see what other searches write."""
        self._connection.execute("BEGIN")

    def readable(self) -> set[int]:
        return {id for (id,) in self._connection.execute("SELECT id FROM documents WHERE text IS NOT NULL")}

    def scores(self, term: Term, field: str) -> dict[int, float]:
        """The documents that hold a term's words, each with its BM25."""
        is_prefix = term.text.endswith("*") and not term.is_phrase
        phrase = f'{field}: "{" ".join(words(term.text))}"{"*" * is_prefix}'
        query = f"SELECT rowid, -bm25(words, {_TITLE_WEIGHT}) FROM words WHERE words MATCH ?"
        return dict(self._connection.execute(query, (phrase,)))

    def document(self, id: int) -> Mapping[str, str]:
        row = self._connection.execute(f"SELECT {', '.join(FIELDS)} FROM documents WHERE id = ?", (id,)).fetchone()
        return dict(zip(FIELDS, row, strict=True))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def prepare(self, path: Path) -> None:
        def number(query: str) -> int:
            return int(self._connection.execute(query).fetchone()[0])

        with self._writing():
            if number("PRAGMA application_id") != _APPLICATION and number("SELECT count(*) FROM sqlite_master"):
                raise InputError(f"{path} is a database, but no index of Elog's; name another file in `index`")
            for statement in _SCHEMA if number("PRAGMA user_version") != _VERSION else ():
                self._connection.execute(statement)
        # A document that a power cut loses is only read again.
        self._connection.execute("PRAGMA journal_mode = WAL")
        self._connection.execute("PRAGMA synchronous = NORMAL")


@contextmanager
def open_index(path: Path) -> Iterator[Index]:
    """Raises InputError, also for what goes wrong in the block."""
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)  # it holds the documents' text, which others may have no right to read
        with closing(sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None)) as connection:
            index = Index(connection)
            index.prepare(path)
            yield index
    except (sqlite3.Error, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"the index {path} cannot be used: {cause}; delete it, or name another in `index`") from None


def type_of(name: str) -> str | None:
    return _TYPES.get(os.path.splitext(name.lower().removesuffix(".gz"))[1])


def _read(path: Path, limits: Limits) -> tuple[str | None, str, str | None]:
    """A document's title and visible text, and what of it is not in that text."""
    page = read_page(path, limits)
    if not page.content.strip():
        raise InputError("the file is empty")
    document = parse_page(convert(page, limits), "turbohtml", limits)
    titles = (
        clean(document.raw_text(node))
        for node in document.elements_below(document.top, "title")
        if document.name(document.parent(node)) == "head"
    )
    headings = (visible_text(document, [node]) for node in document.elements_below(document.top, "h1"))
    sections = document.elements_below(document.top, "section") if kind_of(page) == "pdf" else ()
    scanned = sum(document.attribute(node, "data-scanned") is not None for node in sections)
    problem = f"the text of {counted(scanned, 'scanned page')} is missing; run OCR on it" if scanned else None
    title = next(titles, None) or next(headings, None)
    return plain_text(title), plain_text(visible_text(document, [document.root])), problem
