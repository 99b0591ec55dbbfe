"""Serves `getDocument` from pages that the user saved: a WARC, or a folder that mirrors a site."""

import io
import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO
from urllib.parse import SplitResult, unquote, urlsplit

from elog.engine.page import RawPage
from elog.errors import ExtractionError, InputError
from elog.io.inputs.files import open_file, read_page
from elog.io.inputs.pages import is_document
from elog.io.inputs.streams import CHUNK_SIZE, Content, looks_like_markup, read_body
from elog.limits import Limits

# Web archives, one record at a time.
#
# warcio parses the headers. Its iterator is not used, as it takes a cut-off archive for a complete one.


WARC_MAGIC = b"WARC/"
_MAX_HEADER_BYTES = 1 << 20
_UNTYPED = ("", "application/octet-stream")
_PAGE_TYPE = re.compile(r"\s*(?:text/html|(?:text|application)/(?:[\w.-]+\+)?xml)\s*(?:[;,]|$)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Response:
    """A response or resource record. Its body can be read until the archive moves on."""

    url: str
    status: int
    """200 for a resource, and 0 where the record holds no HTTP response."""
    headers: dict[str, str]
    """With names in lower case."""
    place: tuple[int, int]
    """Where the record starts, as `Content.locate` gives it."""
    body: BinaryIO
    truncated: bool
    fields: dict[str, str]
    """Those of the record itself, likewise."""

    @property
    def successful(self) -> bool:
        return 200 <= self.status < 300

    def page(self, limits: Limits) -> RawPage:
        if self.truncated:
            raise InputError(f"{self.url}: the archive holds only a part of this page (it is truncated)")
        return RawPage(read_body(self.body, self.headers, self.url, limits), self.url, self.headers.get("content-type"))


class Archive:
    """Raises InputError where the archive itself is damaged, after which nothing more can be read."""

    def __init__(self, content: Content, name: str) -> None:
        self._content = content
        self._stream = io.BufferedReader(content)
        self._name = name
        self._block: BinaryIO | None = None
        self._block_end = 0
        self._next_line = b""

    def skip(self, size: int) -> None:
        while size and (data := self._stream.read(min(size, CHUNK_SIZE))):
            size -= len(data)

    def responses(self) -> Iterator[Response]:
        from warcio.limitreader import LimitReader

        while line := self._first_line():
            place = self._content.locate(self._stream.tell() - len(line))
            if not line.startswith(WARC_MAGIC):
                raise InputError(f"{self._name}: the WARC is damaged: {line[:40]!r} does not start a record")
            _, fields = _read_headers(self._stream, line)
            length = fields.get("content-length", "")
            if not re.fullmatch(r"[0-9]{1,18}", length):
                raise InputError(f"{self._name}: the WARC is damaged or cut off: a record has no Content-Length")
            self._block = block = LimitReader(self._stream, int(length))
            self._block_end = self._stream.tell() + int(length)
            if fields.get("warc-type", "").lower() in ("response", "resource"):
                yield _response(fields, block, place)
            self.finish_record()

    def finish_record(self) -> None:
        """Moves past the current record, which shows whether it was whole."""
        if self._block is None:
            return
        self._block = None
        self.skip(self._block_end - self._stream.tell())
        if self._stream.tell() < self._block_end:
            raise InputError(f"{self._name}: the WARC is cut off in the middle of a record")
        if self._stream.readline(CHUNK_SIZE).strip():
            raise InputError(f"{self._name}: the WARC is damaged: a record does not end at its Content-Length")
        # The second blank line ends the gzip member, whose checksum vouches for the record.
        self._next_line = self._stream.readline(CHUNK_SIZE)

    def _first_line(self) -> bytes:
        line, self._next_line = self._next_line or self._stream.readline(CHUNK_SIZE), b""
        while line.isspace():
            line = self._stream.readline(CHUNK_SIZE)
        return line


def iter_pages(content: Content, name: str, limits: Limits) -> Iterator[tuple[str, RawPage | ExtractionError]]:
    """Each page or document, or its error, by URL. Damage to the archive comes last, under the archive's name."""
    archive = Archive(content, name)
    found = False
    try:
        for response in archive.responses():
            outcome = _page_or_error(response, limits)
            if outcome is None:
                continue
            found = True
            try:
                archive.finish_record()
            except InputError as damage:
                # If the gzip data failed while the body was read, that is the cause and this only its effect.
                own = isinstance(outcome, InputError) and str(outcome).startswith(f"{name}:")
                yield response.url, InputError(f"{outcome if own else damage}; nothing after this record was read")
                return
            yield response.url, outcome
    except InputError as damage:
        yield name, InputError(f"{damage}; nothing after that point was read")
        return
    if not found:
        yield name, InputError(f"{name}: the WARC holds no HTML or XML page with a 2xx status")


def _page_or_error(response: Response, limits: Limits) -> RawPage | ExtractionError | None:
    if response.status == 0 and response.url.lower().startswith(("http:", "https:")):
        return InputError(f"{response.url}: the record holds no valid HTTP response")
    content_type = response.headers.get("content-type")
    label = RawPage(b"", response.url, content_type)
    is_page = bool(_PAGE_TYPE.match(content_type or "")) or is_document(label)
    if not response.successful or response.status == 204 or not (is_page or label.media_type in _UNTYPED):
        return None
    try:
        page = response.page(limits)
    except ExtractionError as error:
        return error if is_page or not content_type else None
    is_markup = not content_type and isinstance(page.content, bytes) and looks_like_markup(page.content)
    return page if is_page or is_markup or is_document(page) else None


def _response(fields: dict[str, str], block: BinaryIO, place: tuple[int, int]) -> Response:
    # Some versions of wget put the URL in angle brackets.
    url = fields.get("warc-target-uri", "").removeprefix("<").removesuffix(">")
    truncated = "warc-truncated" in fields or "warc-segment-number" in fields
    if fields["warc-type"].lower() == "resource":
        headers = {"content-type": fields["content-type"]} if "content-type" in fields else {}
        return Response(url, 200, headers, place, block, truncated, fields)
    status = 100
    while 100 <= status < 200 and status != 101:
        status_line, headers = _read_headers(block, block.readline(CHUNK_SIZE))
        code = re.match(r"HTTP/\S+ +([0-9]{3})", status_line)
        status = int(code[1]) if code else 0
    if status == 206:
        whole = re.fullmatch(r"bytes 0-([0-9]{1,18})/([0-9]{1,18})", headers.get("content-range", ""))
        truncated |= not whole or int(whole[1]) + 1 != int(whole[2])
    return Response(url, status, headers, place, block, truncated, fields)


def _read_headers(stream: BinaryIO, first_line: bytes) -> tuple[str, dict[str, str]]:
    from warcio.limitreader import LimitReader
    from warcio.statusandheaders import StatusAndHeadersParser

    if not first_line:
        return "", {}
    parsed = StatusAndHeadersParser([], verify=False).parse(LimitReader(stream, _MAX_HEADER_BYTES), first_line)
    return f"{parsed.protocol} {parsed.statusline}", {name.lower(): value for name, value in parsed.headers}


# Serves `getDocument` from pages that the user saved: a WARC, or a folder that mirrors a site.


MAX_REDIRECTS = 20


@dataclass(slots=True)
class _Index:
    places: dict[str, tuple[int, int]] = field(default_factory=dict)
    redirects: dict[str, str] = field(default_factory=dict)
    failures: dict[str, int] = field(default_factory=dict)
    damage: str | None = None


class SavedPages:
    """Called with a URL, gives its page or raises InputError."""

    def __init__(self, location: Path, limits: Limits, base_url: str | None = None) -> None:
        self.location = location
        self.limits = limits
        self.base_url = base_url
        self._index: _Index | None = None

    def __call__(self, url: str) -> RawPage:
        url = _normalise(url, self.base_url)
        return self._from_folder(url) if os.path.isdir(self.location) else self._from_archive(url)

    def _from_archive(self, url: str) -> RawPage:
        if self._index is None:
            self._index = _index_archive(self.location)
        index = self._index
        target = url
        for _ in range(MAX_REDIRECTS + 1):
            if target in index.places:
                return self._read_record(*index.places[target])
            if target not in index.redirects:
                break
            target = index.redirects[target]
        else:
            raise InputError(f"{url} redirects more than {MAX_REDIRECTS} times in {self.location}")
        subject = url if target == url else f"{url} redirects to {target}, which"
        if target in index.failures:
            raise InputError(f"{subject} was saved in {self.location} with HTTP status {index.failures[target]}")
        raise InputError(f"{subject} is not saved in {self.location}" + (f" ({index.damage})" if index.damage else ""))

    def _read_record(self, offset: int, skip: int) -> RawPage:
        with open_file(self.location) as stream:
            stream.seek(offset)
            archive = Archive(Content(stream, str(self.location)), str(self.location))
            archive.skip(skip)
            for response in archive.responses():
                page = response.page(self.limits)
                archive.finish_record()
                return page
        raise InputError(f"{self.location} changed while it was being read")

    def _from_folder(self, url: str) -> RawPage:
        folder = Path(os.path.realpath(self.location))
        try:
            parts = urlsplit(url)
            paths = list(self._mirror_paths(parts, folder))
        except ValueError as error:
            raise InputError(f"{url} is not a valid URL") from error
        for path in paths:
            # A server would add the slash, and the page's relative links count on it.
            for slash in ("",) if not path or path.endswith("/") else ("", "/"):
                for name in _file_names(path + slash, parts.query):
                    if file := _file_within(folder, name):
                        address = parts._replace(path=parts.path + slash).geturl() if slash else url
                        return replace(read_page(file, self.limits), url=address)
        raise InputError(f"{url} is not saved in {self.location}")

    def _mirror_paths(self, url: SplitResult, folder: Path) -> Iterator[str]:
        """Where a URL may be, relative to the folder, and still percent-encoded."""
        if not url.scheme and not url.netloc:
            yield url.path.lstrip("/")
        elif url.scheme in ("http", "https", "") and url.hostname:
            # wget writes the port after a plus sign on Windows.
            for host in (f"{url.hostname}:{url.port}", f"{url.hostname}+{url.port}") if url.port else (url.hostname,):
                yield host + (url.path or "/")
                if folder.name == host:
                    yield url.path.lstrip("/")
        if self.base_url:
            base = urlsplit(_normalise(self.base_url))
            directory = base.path[: base.path.rfind("/") + 1]
            same_scheme = url.scheme == base.scheme or {url.scheme, base.scheme} == {"http", "https"}
            if same_scheme and url.netloc == base.netloc and url.path.startswith(directory):
                yield url.path.removeprefix(directory)


def _normalise(url: str, base: str | None = None) -> str:
    """As a browser would request it. A URL that cannot be made absolute stays as it is, less its fragment."""
    from ada_url import URL

    url = url.strip().partition("#")[0]
    for against in (base, None):
        try:
            return str(URL(url, against).href)
        except ValueError:
            continue
    return url


def _index_archive(path: Path) -> _Index:
    index = _Index()
    with open_file(path) as stream:
        content = Content(stream, str(path))
        if not content.starts_with(WARC_MAGIC) or not stream.seekable():
            raise InputError(f"{path} is neither a folder nor a WARC file")
        try:
            for response in Archive(content, str(path)).responses():
                url = _normalise(response.url)
                if response.successful:
                    index.places.setdefault(url, response.place)
                elif 300 <= response.status < 400 and "location" in response.headers:
                    index.redirects.setdefault(url, _normalise(response.headers["location"], url))
                elif response.status:
                    index.failures.setdefault(url, response.status)
        except InputError as error:
            index.damage = str(error)
    return index


def _file_names(path: str, query: str) -> Iterator[str]:
    """The names under which wget and browsers save a path. A query is never dropped: it names another page."""
    stems = [path] if posixpath.basename(path) else [f"{path}index.html", f"{path}index.htm"]
    for decode in (unquote, str):
        # wget keeps a slash in a query encoded, and writes @ for ? on Windows.
        endings = [mark + decode(query).replace("/", "%2F") for mark in "?@"] if query else [""]
        for stem in stems:
            for ending in endings:
                for suffix in ("", ".html", ".gz", ".html.gz"):
                    yield decode(stem) + ending + suffix


def _file_within(folder: Path, name: str) -> Path | None:
    """The name comes from a page, so it counts only if it is still inside the folder once links are resolved."""
    try:
        if not Path(os.path.normpath(folder / name)).is_relative_to(folder):
            return None
        file = (folder / name).resolve(strict=True)
        return file if file.is_relative_to(folder) and file.is_file() else None
    except (OSError, ValueError, RuntimeError):
        return None
