"""A folder of HTML, PDF and Word documents as a source. Each search first brings its index up to date."""

import os
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from importlib.util import find_spec
from pathlib import Path
from threading import Lock, Thread, main_thread

from elog.errors import InputError
from elog.federation.adapters import Deadline, Reply, Source, checked, common_names, key_fields, max_hits, shown_filter
from elog.federation.adapters.index import FIELDS, File, Index, open_index, type_of
from elog.federation.translator import Filter, Leaf, Operators, Request
from elog.io.settings import SettingsTable
from elog.text import counted, fold
from elog.wrappers.output.serialization import plain_text
from elog.wrappers.sites.adapter import parse_limits, parse_name
from elog.wrappers.sites.queries import IDEOGRAPHS, Query, QueryAnd, QueryNot, QueryOr, Row, Term, leaves, words

_WORDED = ("title", "text", "path")
_INDEXING_SHARE, _LAST_FILE_SHARE = 0.6, 0.75
"""Of a search's time: until when another file is started, and until when the last is waited for."""
_EXCERPT_BEFORE, _EXCERPT_LENGTH = 80, 280
_ONE_UPDATE = dict[str, Lock]()
"""For each index, so that searches at the same time do not each read every new file."""


class FolderSource(Source):
    def __init__(self, table: SettingsTable) -> None:
        table.allow("name", "folder", "index", "exclude", "limits", "fields", "max_hits")
        self._folder, self._index = table.path("folder"), index_path(table)
        self._excluded, self._limits, self._most = table.texts("exclude", ()), parse_limits(table), max_hits(table)
        self._names = common_names(table, {name: name for name in FIELDS})
        self._own = {common: name for name, common in self._names.items()}
        self.fields = list(self._own)
        self.key = key_fields(table, self.fields, [self._names["path"]] if "path" in self._names else [])
        self.abilities = Operators(_is_indexed, is_exact=True)

    def ask(self, request: Request, deadline: Deadline) -> Reply:
        assert isinstance(request, Filter)
        problems: list[str] = []
        files = dict(self._files(problems))
        if not files and not problems:  # as is a drive that is not mounted, whose index is worth keeping
            raise InputError(f"{self._folder} holds no HTML, PDF or DOCX file")
        self._update(files, deadline)
        with open_index(self._index) as index:
            index.freeze()
            current = {
                name: one for name, one in index.entries().items() if name in files and one.stamp == files[name].stamp
            }
            names = {entry.id: name for name, entry in current.items()}
            scores = self._scores(self._fielded(QueryAnd(request.sent)), index, index.readable() & names.keys())
            documents = map(index.document, sorted(scores, key=lambda id: (-scores[id], names[id])))
            rows = ({common: one[name] for name, common in self._names.items()} for one in documents)
            reply = checked(
                rows, replace(request, checks=tuple(map(self._fielded, request.checks))), self._most, deadline
            )
        problems += (f"{name}: {entry.problem}" for name, entry in sorted(current.items()) if entry.problem)
        if len(current) < len(files):
            behind = f"{len(files) - len(current):,} of {counted(len(files), 'document')}"
            problems.insert(0, f"the index still lacks {behind}; search again, or raise the timeout")
        query = QueryAnd(request.sent + request.checks)
        return Reply([self._excerpted(row, query) for row in reply.rows], [*reply.problems, *map(plain_text, problems)])

    def shown(self, request: Request) -> str:
        return shown_filter(f"the index of {self._folder}", request)

    def _files(self, problems: list[str]) -> Iterator[tuple[str, File]]:
        top = self._folder.resolve()
        if not top.is_dir():
            raise InputError(f"{self._folder}: no such folder")
        reader = f"{find_spec('pypdfium2') is not None} {hash(self._limits)}"
        folders = [top]
        for folder in folders:
            try:
                paths = sorted(folder.iterdir())
            except OSError as error:
                if folder == top:
                    raise InputError(f"{self._folder}: {error.strerror}") from None
                problems.append(f"{folder.relative_to(top).as_posix()}: {error.strerror}")
                continue
            for path in paths:
                name, is_folder = path.relative_to(top).as_posix(), os.path.isdir(path)
                if self._is_left_out(name) or not (is_folder or type_of(name)):
                    continue
                try:
                    if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(top):
                        problems.append(f"{name}: the link leads out of the folder")
                    elif is_folder:
                        folders += [] if path.is_symlink() else [path]
                    else:
                        own = path.stat()
                        stamp = f"{own.st_size} {own.st_mtime_ns} {own.st_ctime_ns} {reader}"
                        if path.is_file():
                            yield name, File(path, own.st_size, own.st_mtime, stamp)
                        else:
                            problems.append(f"{name}: not a file")
                except OSError as error:
                    problems.append(f"{name}: {error.strerror}")

    def _is_left_out(self, name: str) -> bool:
        """Word keeps a `~$` file beside an open document."""
        last = name.rpartition("/")[2]
        patterns = (pattern.rstrip("/") for pattern in self._excluded)
        return last.startswith((".", "~$")) or any(fnmatchcase(name, one) or fnmatchcase(last, one) for one in patterns)

    def _update(self, files: Mapping[str, File], deadline: Deadline) -> None:
        """In a thread of its own, so that one long document does not keep the others from being searched."""
        done = Future[None]()

        def update() -> None:
            try:
                with _ONE_UPDATE.setdefault(os.path.realpath(self._index), Lock()), open_index(self._index) as index:
                    self._catch_up(index, files, deadline)
                done.set_result(None)
            except Exception as error:
                done.set_exception(error)

        # The process waits for it, as a long document would otherwise never be done.
        Thread(target=update, daemon=False).start()
        with suppress(TimeoutError):
            done.result(deadline.left(_LAST_FILE_SHARE))

    def _catch_up(self, index: Index, files: Mapping[str, File], deadline: Deadline) -> None:
        entries = index.entries()
        changed = {name for name, entry in entries.items() if name not in files or entry.stamp != files[name].stamp}
        index.remove(sorted(changed))
        unsettled = {name for name, entry in entries.items() if not entry.is_settled} - changed
        due = (files.keys() - entries.keys()) | (changed & files.keys()) | unsettled
        for name in sorted(due, key=lambda name: (name in unsettled, files[name].size, name)):
            if not (deadline.left(_INDEXING_SHARE) and main_thread().is_alive()):
                return
            index.add(name, files[name], self._limits)

    def _fielded(self, query: Query) -> Query:
        """A word such as 2026 is to be in the document, and not in the date of its file."""
        if isinstance(query, Term) and not query.field:
            return QueryOr(tuple(replace(query, field=self._names[name]) for name in _WORDED if name in self._names))
        if isinstance(query, QueryAnd | QueryOr):
            return type(query)(tuple(map(self._fielded, query.parts)))
        return QueryNot(self._fielded(query.part)) if isinstance(query, QueryNot) else query

    def _scores(self, query: Query, index: Index, among: set[int]) -> dict[int, float]:
        if isinstance(query, Term):
            found = index.scores(query, self._own[str(query.field)])
            return {id: score for id, score in found.items() if id in among}
        if isinstance(query, QueryNot):
            return dict.fromkeys(among - self._scores(query.part, index, among).keys(), 0)
        assert isinstance(query, QueryAnd | QueryOr)
        parts = [self._scores(part, index, among) for part in query.parts]
        ids = among.intersection(*parts) if isinstance(query, QueryAnd) else set[int]().union(*parts)
        return {id: sum(part.get(id, 0) for part in parts) for id in ids}

    def _excerpted(self, row: Row, query: Query) -> Row:
        name = self._names.get("text")
        return {**row, name: _excerpt(str(row[name]), query)} if name else row


def index_path(table: SettingsTable) -> Path:
    usual = table.file.with_name(f".{table.file.stem}.{parse_name(table)}.index")
    return table.path("index") if "index" in table.values else usual


def _is_indexed(leaf: Leaf) -> bool:
    return isinstance(leaf, Term) and not leaf.is_whole and bool(words(leaf.text))


def _excerpt(text: str, query: Query) -> str:
    """The passage around the first term of the query that the text holds."""
    if len(text) <= _EXCERPT_LENGTH:
        return text
    terms = (leaf for leaf in leaves(query, wanted_only=True) if isinstance(leaf, Term) and words(leaf.text))
    folded = fold(text)
    found = next(filter(None, (re.search(_pattern(term), folded) for term in terms)), None)
    start = max(0, _unfolded(text, found.start()) - _EXCERPT_BEFORE) if found else 0
    end = start + _EXCERPT_LENGTH
    # Whole words, where the script has spaces.
    start = max(start, text.find(" ", start, start + 30) + 1) if start else 0
    end = text.rfind(" ", end - 30, end) if " " in text[end - 30 : end] and end < len(text) else end
    return "… " * bool(start) + text[start:end] + " …" * (end < len(text))


def _pattern(term: Term) -> str:
    letter, phrase = rf"[^\W_{IDEOGRAPHS}]", r"[\W_]*".join(words(term.text))
    is_spaced = not re.search(f"[{IDEOGRAPHS}]", phrase)
    return f"(?<!{letter})" * is_spaced + phrase + f"(?!{letter})" * (is_spaced and not term.text.endswith("*"))


def _unfolded(text: str, place: int) -> int:
    """About where a place of the folded text is in the text itself."""
    at, step = 0, 16
    if text.isascii():
        return place
    while at < len(text) and place >= (length := len(fold(text[at : at + step]))):
        at, place = at + step, place - length
    return at + place
