"""Pages that the user saved: a WARC, read one record at a time, or a folder that mirrors a site.

warcio parses the headers. Its iterator is not used, as it takes a cut-off archive for a complete one.
"""

import io
import os
import posixpath
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import BinaryIO
from urllib.parse import SplitResult, unquote, urlsplit

from elog.engine.page import RawPage
from elog.errors import ExtractionError, InputError
from elog.io.inputs.files import (
    CHUNK_SIZE,
    GZIP_MAGIC,
    Content,
    chunks_of,
    file_within,
    join_capped,
    open_file,
    read_page,
)
from elog.io.inputs.pages import is_document
from elog.limits import Limits

WARC_MAGIC = b"WARC/"
_MAX_HEADER_BYTES = 1 << 20
_UNTYPED = ("", "application/octet-stream")
_PAGE_TYPE = re.compile(r"\s*(?:text/html|(?:text|application)/(?:[\w.-]+\+)?xml)\s*(?:[;,]|$)", re.IGNORECASE)
_MAX_REDIRECTS = 20
_CHUNK_HEADER = re.compile(rb"([0-9a-fA-F]+)[ \t]*(?:;.*)?\r?\n")
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype|!--|\?xml|html|head|body|rss|feed)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class WarcRecord:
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

    def page(self, limits: Limits) -> RawPage:
        if self.truncated:
            raise InputError(f"{self.url}: the archive holds only a part of this page (it is truncated)")
        return RawPage(
            _read_body(self.body, self.headers, self.url, limits), self.url, self.headers.get("content-type")
        )


class Archive:
    """Raises InputError where the archive itself is damaged, after which nothing more can be read."""

    def __init__(self, content: Content, name: str) -> None:
        self._content = content
        self._stream = io.BufferedReader(content)
        self._name = name
        self._block_end: int | None = None
        self._next_line = b""

    def skip(self, size: int) -> None:
        while size and (data := self._stream.read(min(size, CHUNK_SIZE))):
            size -= len(data)

    def responses(self) -> Iterator[WarcRecord]:
        from warcio.limitreader import LimitReader

        while line := self._first_line():
            place = self._content.locate(self._stream.tell() - len(line))
            if not line.startswith(WARC_MAGIC):
                raise InputError(f"{self._name}: the WARC is damaged: {line[:40]!r} does not start a record")
            _, fields = _read_headers(self._stream, line)
            length = fields.get("content-length", "")
            if not re.fullmatch(r"[0-9]{1,18}", length):
                raise InputError(f"{self._name}: the WARC is damaged or cut off: a record has no Content-Length")
            block = LimitReader(self._stream, int(length))
            self._block_end = self._stream.tell() + int(length)
            if fields.get("warc-type", "").lower() in ("response", "resource"):
                yield _response(fields, block, place)
            self.finish_record()

    def finish_record(self) -> None:
        """Moves past the current record, which shows whether it was whole."""
        end, self._block_end = self._block_end, None
        if end is None:
            return
        self.skip(end - self._stream.tell())
        if self._stream.tell() < end:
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


@contextmanager
def record_at(path: Path, place: tuple[int, int]) -> Iterator[WarcRecord | None]:
    """The record that had this `place`, or None if the file has changed. Leaving the block checks that it is whole."""
    with open_file(path) as stream:
        stream.seek(place[0])
        archive = Archive(Content(stream, str(path)), str(path))
        archive.skip(place[1])
        yield next(archive.responses(), None)
        archive.finish_record()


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


def _page_or_error(response: WarcRecord, limits: Limits) -> RawPage | ExtractionError | None:
    if response.status == 0 and response.url.lower().startswith(("http:", "https:")):
        return InputError(f"{response.url}: the record holds no valid HTTP response")
    content_type = response.headers.get("content-type")
    label = RawPage(b"", response.url, content_type)
    is_page = bool(_PAGE_TYPE.match(content_type or "")) or is_document(label)
    if not 200 <= response.status < 300 or response.status == 204 or not (is_page or label.media_type in _UNTYPED):
        return None
    try:
        page = response.page(limits)
    except ExtractionError as error:
        return error if is_page or not content_type else None
    is_markup = not content_type and isinstance(page.content, bytes) and _MARKUP.match(page.content)
    return page if is_page or is_markup or is_document(page) else None


def _response(fields: dict[str, str], block: BinaryIO, place: tuple[int, int]) -> WarcRecord:
    # Some versions of wget put the URL in angle brackets.
    url = fields.get("warc-target-uri", "").removeprefix("<").removesuffix(">")
    truncated = "warc-truncated" in fields or "warc-segment-number" in fields
    if fields["warc-type"].lower() == "resource":
        headers = {"content-type": fields["content-type"]} if "content-type" in fields else {}
        return WarcRecord(url, 200, headers, place, block, truncated, fields)
    status = 100
    while 100 <= status < 200 and status != 101:
        status_line, headers = _read_headers(block, block.readline(CHUNK_SIZE))
        code = re.match(r"HTTP/\S+ +([0-9]{3})", status_line)
        status = int(code[1]) if code else 0
    if status == 206:
        whole = re.fullmatch(r"bytes 0-([0-9]{1,18})/([0-9]{1,18})", headers.get("content-range", ""))
        truncated |= not whole or int(whole[1]) + 1 != int(whole[2])
    return WarcRecord(url, status, headers, place, block, truncated, fields)


def _read_headers(stream: BinaryIO, first_line: bytes) -> tuple[str, dict[str, str]]:
    from warcio.limitreader import LimitReader
    from warcio.statusandheaders import StatusAndHeadersParser

    if not first_line:
        return "", {}
    parsed = StatusAndHeadersParser([], verify=False).parse(LimitReader(stream, _MAX_HEADER_BYTES), first_line)
    return f"{parsed.protocol} {parsed.statusline}", {name.lower(): value for name, value in parsed.headers}


@dataclass(slots=True)
class _Index:
    places: dict[str, tuple[int, int]] = field(default_factory=dict)
    redirects: dict[str, str] = field(default_factory=dict)
    failures: dict[str, int] = field(default_factory=dict)
    damage: str | None = None


@dataclass(eq=False)
class SavedPages:
    """Serves `getDocument`: called with a URL, it gives the page or raises InputError."""

    location: Path
    limits: Limits
    base_url: str | None = None

    def __call__(self, url: str) -> RawPage:
        url = _normalise(url, self.base_url)
        return self._from_folder(url) if os.path.isdir(self.location) else self._from_archive(url)

    def _from_archive(self, url: str) -> RawPage:
        index, target = self._index, url
        for _ in range(_MAX_REDIRECTS + 1):
            if target in index.places:
                with record_at(self.location, index.places[target]) as record:
                    if record is None:
                        raise InputError(f"{self.location} changed while it was being read")
                    return record.page(self.limits)
            if target not in index.redirects:
                break
            target = index.redirects[target]
        else:
            raise InputError(f"{url} redirects more than {_MAX_REDIRECTS} times in {self.location}")
        subject = url if target == url else f"{url} redirects to {target}, which"
        if target in index.failures:
            raise InputError(f"{subject} was saved in {self.location} with HTTP status {index.failures[target]}")
        raise InputError(f"{subject} is not saved in {self.location}" + (f" ({index.damage})" if index.damage else ""))

    @cached_property
    def _index(self) -> _Index:
        index, path = _Index(), self.location
        with open_file(path) as stream:
            content = Content(stream, str(path))
            if not content.starts_with(WARC_MAGIC) or not stream.seekable():
                raise InputError(f"{path} is neither a folder nor a WARC file")
            try:
                for response in Archive(content, str(path)).responses():
                    url = _normalise(response.url)
                    if 200 <= response.status < 300:
                        index.places.setdefault(url, response.place)
                    elif 300 <= response.status < 400 and "location" in response.headers:
                        index.redirects.setdefault(url, _normalise(response.headers["location"], url))
                    elif response.status:
                        index.failures.setdefault(url, response.status)
            except InputError as error:
                index.damage = str(error)
        return index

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
                    file = file_within(folder, name)
                    if file:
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
        with suppress(ValueError):
            return str(URL(url, against).href)
    return url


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


def _read_body(stream: BinaryIO, headers: dict[str, str], name: str, limits: Limits) -> bytes:
    """Undoes its encodings. warcio's own readers pass on what they cannot decode, and inflate without a cap."""
    transfer = _codings(headers.get("transfer-encoding", ""))
    if "chunked" in transfer:
        body = join_capped(_dechunk(stream, name), name, limits)
    else:
        body = join_capped(chunks_of(stream), name, limits)
        announced = headers.get("content-length", "")
        if re.fullmatch(r"[0-9]{1,18}", announced) and len(body) < int(announced):
            raise InputError(f"{name}: the response is cut off after {len(body):,} of {int(announced):,} bytes")
    for coding in reversed(_codings(headers.get("content-encoding", "")) + transfer):
        # Some archivers store the decoded body under the original headers.
        if coding != "chunked" and body and not _MARKUP.match(body):
            body = _decode(body, coding, name, limits)
    return body


def _codings(header: str) -> list[str]:
    """Unlike the transport, which asked for certain codings, an archive may hold any."""
    # Misconfigured servers name a charset here, which browsers ignore.
    return [word for word in re.findall(r"[^,\s]+", header.lower()) if word not in ("identity", "none", "utf-8")]


def _dechunk(stream: BinaryIO, name: str) -> Iterator[bytes]:
    line = stream.readline(1024)
    if not _CHUNK_HEADER.fullmatch(line):
        # The archiver has already joined the chunks.
        yield line
        yield from chunks_of(stream)
        return
    while header := _CHUNK_HEADER.fullmatch(line):
        remaining = int(header[1], 16)
        if not remaining:
            return
        while remaining and (data := stream.read(min(remaining, CHUNK_SIZE))):
            remaining -= len(data)
            yield data
        if stream.readline(2) not in (b"\r\n", b"\n"):
            break
        line = stream.readline(1024)
    raise InputError(f"{name}: the chunked response is damaged or cut off")


def _decode(body: bytes, coding: str, name: str, limits: Limits) -> bytes:
    if coding in ("gzip", "x-gzip"):
        if not body.startswith(GZIP_MAGIC):
            raise InputError(f"{name}: the response is marked as gzip, but is not")
        return Content(io.BytesIO(body), name).read_capped(limits)
    if coding == "deflate":
        # Servers send it with and without the zlib wrapper.
        for window in (zlib.MAX_WBITS, -zlib.MAX_WBITS):
            inflater = zlib.decompressobj(window)
            try:
                inflated = join_capped([inflater.decompress(body, limits.max_bytes + 1)], name, limits)
            except zlib.error:
                continue
            if inflater.eof:
                return inflated
        raise InputError(f"{name}: the deflate data is damaged or cut off")
    raise InputError(f"{name}: the content encoding {coding!r} is not supported; record the page with gzip or none")
