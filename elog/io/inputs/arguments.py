"""From the arguments of `elog run` to a stream of pages."""

import glob
import io
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

from elog.engine.page import RawPage
from elog.engine.values.urls import is_url, without_credentials
from elog.errors import ExtractionError, InputError
from elog.io.inputs.archives import Captures, WarcFile, iter_pages
from elog.io.inputs.files import Content, label_path, open_file, read_page, unreadable
from elog.io.inputs.pages import SUFFIXES, ZIP_MAGIC
from elog.io.inputs.url_lists import HEAD_SIZE, is_url_list, urls_in
from elog.io.inputs.warc import WARC_MAGIC
from elog.limits import Limits
from elog.text import natural_order

PAGE_SUFFIXES = (".html", ".htm", ".xhtml", ".xml", ".rss", ".atom", ".warc")
_OWN_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xml")
_OUTPUT_COLUMNS = (b"_source", b"_status", b"_problems")
_XML_OUTPUT = re.compile(rb'<records xmlns:xsi="[^"]*">\s*<record source="[^"]*" status="')
_BARE_HOST = re.compile(r"www\.[\w.-]+$|[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}(?::\d+)?(?=/)|localhost:\d+")
_HEAD_SIZE = 1 << 16
_COPY_IN_MEMORY = 1 << 22
_MAX_COPY = 1 << 30


@dataclass(frozen=True, slots=True)
class Input:
    """One page to extract, fit to be sent to another process."""

    name: str
    origin: Path | str | RawPage | ExtractionError = field(repr=False)
    """A file that is yet to be read, a URL that is yet to be fetched, a page, or the reason why there is none."""

    def read(self, limits: Limits) -> RawPage:
        if isinstance(self.origin, ExtractionError):
            raise self.origin
        if isinstance(self.origin, str):
            raise InputError(f"{self.name}: a URL has no labels beside it; save the page first, and name its file")
        return read_page(self.origin, limits) if isinstance(self.origin, Path) else self.origin


def iter_inputs(arguments: Sequence[str], limits: Limits) -> Iterator[Input]:
    """Never raises: what cannot be read becomes an input whose `read` does."""

    def archives() -> list[WarcFile]:
        return [WarcFile(name) for name in input_files(arguments) if name != "-" and _is_plain_file(name)]

    captures, stated = Captures(archives), set(arguments)
    for named in _expand(arguments):
        if isinstance(named, Input):
            yield named
        elif named == "-":
            if sys.stdin is None:
                yield Input(named, InputError("standard input is closed"))
            else:
                yield from _read_pipe(sys.stdin.buffer, named, archives, limits)
        elif named in stated and _is_url_list(named):
            yield from _listed(Input(named, Path(named)), limits)
        elif _is_single_page(named):
            yield Input(named, Path(named))
        else:
            try:
                with open_file(Path(named)) as stream:
                    if _is_plain_file(named):
                        yield from _read_now(stream, named, WarcFile(named), captures, limits)
                    else:
                        yield from _read_pipe(stream, named, archives, limits)
            except InputError as error:
                yield Input(named, error)


def count_inputs(arguments: Sequence[str]) -> int | None:
    """How many inputs there are, or None where only reading a pipe or an archive would tell."""
    count, stated = 0, set(arguments)
    for named in _expand(arguments):
        if isinstance(named, str) and (named == "-" or not _is_single_page(named)):
            return None
        is_list = isinstance(named, str) and named in stated and _is_url_list(named)
        count += sum(1 for _ in iter_inputs([str(named)], Limits())) if is_list else 1
    return count


def names_urls(arguments: Sequence[str], *, pipes: bool) -> bool:
    """Whether any input is a URL. `pipes` is the answer for a pipe, which only reading would tell."""
    return any(
        is_url(name) or _is_url_list(name) or (pipes and (name == "-" or Path(name).is_fifo())) for name in arguments
    )


def _is_url_list(name: str) -> bool:
    if _is_page_name(name) or not _is_plain_file(name):
        return False
    try:
        with open_file(Path(name)) as stream:
            return is_url_list(name, io.BufferedReader(Content(stream, name)).read(HEAD_SIZE))
    except InputError:
        return False


def _listed(file: Input, limits: Limits) -> Iterator[Input]:
    try:
        content = file.read(limits).content
    except ExtractionError as error:
        yield Input(file.name, error)
        return
    for url in urls_in(file.name, cast("bytes", content)):
        yield Input(without_credentials(url) if isinstance(url, str) else file.name, url)


def input_files(arguments: Sequence[str]) -> list[str]:
    """The names that folders and globs stand for at this moment. No file is opened."""
    return [named for named in _expand(arguments) if isinstance(named, str)]


def _is_single_page(name: str) -> bool:
    """Whether a worker can read it on its own. A pipe is not opened here, as it can be read only once."""
    if not os.path.exists(name):
        return True
    if not _is_plain_file(name):
        return False
    try:
        with open_file(Path(name)) as stream:
            return not Content(stream, name).starts_with(WARC_MAGIC)
    except InputError:
        return True


def _is_plain_file(name: str) -> bool:
    """A descriptor's name means another file, or none, in another process."""
    return os.path.isfile(name) and not os.path.abspath(name).startswith(("/dev/fd/", "/dev/stdin", "/proc/self/"))


class _Tee:
    """Keeps a copy of a pipe's start, in which a revisit record can find its original."""

    def __init__(self, source: BinaryIO, copy: BinaryIO) -> None:
        self._source, self._copy, self._room = source, copy, _MAX_COPY

    def read(self, size: int) -> bytes:
        data = self._source.read(size)
        self._room -= len(data)
        try:
            if self._room >= 0:
                self._copy.write(data)
        except OSError:  # the pages are read all the same
            self._room = -1
        return data


def _read_pipe(stream: BinaryIO, name: str, others: Callable[[], list[WarcFile]], limits: Limits) -> Iterator[Input]:
    with SpooledTemporaryFile(_COPY_IN_MEMORY, buffering=0) as spool:
        copy = cast("BinaryIO", spool)
        file = WarcFile("standard input" if name == "-" else name, copy)
        captures = Captures(lambda: [file, *others()])
        yield from _read_now(cast("BinaryIO", _Tee(stream, copy)), name, file, captures, limits)


def _read_now(stream: BinaryIO, name: str, file: WarcFile, captures: Captures, limits: Limits) -> Iterator[Input]:
    content = Content(stream, file.name)
    try:
        if not content.starts_with(WARC_MAGIC):
            data = content.read_capped(limits)
            page = Input(name, RawPage(data))
            yield from _listed(page, limits) if is_url_list(name, data[:HEAD_SIZE]) else [page]
            return
        outcome = None
        for url, outcome in iter_pages(content, file, captures, limits):
            yield Input(url if url and url != file.name else name, outcome)
        if outcome is None:
            raise InputError(f"{file.name}: the WARC holds no HTML or XML page with a 2xx status")
    except ExtractionError as error:
        yield Input(name, error)


def page_files(arguments: Sequence[str]) -> list[Path]:
    """Each page once, without the labels that a glob such as `samples/*` takes in. Raises InputError."""
    found: list[Path] = []
    for name in _expand(arguments):
        if isinstance(name, Input):
            name.read(Limits())
        elif name == "-":
            raise InputError("name the pages' files: standard input has no labels beside it")
        else:
            found.append(Path(name))
    labels = {label_path(path) for path in found if path.suffix.lower() != ".json"}
    return [path for path in dict.fromkeys(found) if path not in labels]


def _expand(arguments: Sequence[str]) -> Iterator[str | Input]:
    """The name of each file, or an input that stands for a URL or an error."""
    for argument in arguments:
        if argument == "-":
            yield argument
        elif os.path.isdir(argument):
            kinds = " ".join((*PAGE_SUFFIXES, *SUFFIXES))
            yield from _or_error(_walk(argument), argument, f"the folder holds no pages ({kinds}, or their .gz)")
        elif os.path.lexists(argument):
            yield argument
        elif is_url(argument):
            yield Input(without_credentials(argument), argument)
        elif (host := _BARE_HOST.match(argument)) and not os.path.lexists(host[0]):
            yield Input(argument, InputError(f"{argument}: no such file; for a web page, start with https://"))
        elif re.search(r"[*?[]", argument) and "\0" not in argument:
            yield from _or_error(_matches(argument), argument, "no page matches this pattern")
        else:
            yield argument if argument else Input(argument, InputError("the name of an input is empty"))


def _or_error(found: Iterator[str | Input], argument: str, complaint: str) -> Iterator[str | Input]:
    yield next(found, None) or Input(argument, InputError(f"{argument}: {complaint}"))
    yield from found


def _matches(pattern: str) -> Iterator[str | Input]:
    # `pages/*` asks for pages, as a folder does, while `*.php` or `page-*` says what it wants.
    any_name = not os.path.basename(pattern).strip("*")
    last_folder = None
    names = sorted(set(glob.iglob(pattern, recursive=True)), key=_path_order)
    has_pages = cache(lambda: any(_is_page_name(name) or _holds_pages(name) for name in names))
    for name in names:
        if last_folder and name.startswith(last_folder):
            continue
        if os.path.isdir(name):
            last_folder = os.path.join(name, "")
            yield from _walk(name)
        elif not any_name or _is_input_name(os.path.basename(name), has_pages):
            yield name


def _walk(top: str) -> Iterator[str | Input]:
    pending = [(top, True)]
    seen, has_pages = set(), cache(lambda: _holds_pages(top))
    while pending:
        path, is_folder = pending.pop()
        if not is_folder:
            yield path
        # Links to folders are followed, but never in a circle.
        elif os.path.realpath(path) not in seen:
            seen.add(os.path.realpath(path))
            try:
                names = os.listdir(path)
            except OSError as error:
                yield Input(path, unreadable(path, error))
                continue
            for name in sorted(names, key=_path_order, reverse=True):
                child = os.path.join(path, name)
                is_folder = os.path.isdir(child)
                if not name.startswith(".") and (is_folder or _is_input_name(name, has_pages)):
                    pending.append((child, is_folder))


def _is_input_name(name: str, has_pages: Callable[[], bool]) -> bool:
    """Among web pages, a CSV file is a relation or an output. `~$` starts the lock file of an open document."""
    kind = SUFFIXES.get(os.path.splitext(name.lower().removesuffix(".gz"))[1])
    if kind is None:
        return _is_page_name(name)
    return not name.startswith("~$") and not (kind == "csv" and has_pages())


def _holds_pages(folder: str) -> bool:
    for _, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        if any(map(_is_page_name, names)):
            return True
    return False


def _is_page_name(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith(PAGE_SUFFIXES)


def _path_order(path: str) -> list[list[str]]:
    """Puts page2 before page10, and keeps a folder's files together."""
    return [natural_order(part) for part in path.split(os.sep)]


def without_own_files(
    inputs: Iterable[Input], arguments: Sequence[str], own: Callable[[], Iterable[str | Path | None]]
) -> Iterator[Input]:
    """Leaves out the relations and the output, which `own` names, unless such a file is itself an argument."""
    named, left_out, is_empty = set(arguments), None, True
    own_paths = cache(lambda: {os.path.realpath(path) for path in own() if path})
    for item in inputs:
        name = item.name
        may_be_own = isinstance(item.origin, Path) and name.lower().endswith(_OWN_SUFFIXES)
        if may_be_own and name not in named and (os.path.realpath(name) in own_paths() or is_output(name)):
            left_out = name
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
