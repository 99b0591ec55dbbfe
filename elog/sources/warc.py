"""Web archives, one record at a time.

warcio parses the headers. Its iterator is not used, as it takes a cut-off archive for a complete one.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from elog.errors import ExtractionError, InputError
from elog.limits import Limits
from elog.page import RawPage
from elog.sources.document_kinds import is_document
from elog.sources.http_bodies import looks_like_markup, read_body
from elog.sources.streams import CHUNK_SIZE, Content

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
