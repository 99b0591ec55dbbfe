"""Reads a WARC file, one record at a time.

warcio parses the headers. Its iterator is not used, as it takes a cut-off archive for a complete one.
"""

import io
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from elog.engine.page import RawPage, joined_headers
from elog.errors import InputError
from elog.io.inputs.codings import CodingError, codings_in, decoded, unpacked
from elog.io.inputs.files import (
    CHUNK_SIZE,
    Content,
    chunks_of,
    join_capped,
    open_file,
)
from elog.io.inputs.pages import is_part
from elog.limits import Limits

WARC_MAGIC = b"WARC/"
_MAX_HEADER_BYTES = 1 << 20
_CHUNK_HEADER = re.compile(rb"([0-9a-fA-F]+)[ \t]*(?:;.*)?\r?\n")
MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype|!--|\?xml|html|head|body|rss|feed)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class WarcRecord:
    """An answer, a part of one, or a reference to one. Its body can be read until the archive moves on."""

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
    def kind(self) -> str:
        return self.fields["warc-type"].lower()

    def page(self, limits: Limits) -> RawPage:
        if self.truncated:
            cause = "split into segments" if "warc-segment-number" in self.fields else "truncated"
            raise InputError(f"{self.url}: the record holds only a part of this page (it is {cause})")
        try:
            body = _read_body(self.body, self.headers, self.url, limits)
            body, content_type = unpacked(body, self.headers.get("content-type"), limits.max_bytes)
        except CodingError as error:
            raise InputError(f"{self.url}: {error}") from None
        body = join_capped([body], self.url, limits)
        lacks_headers = "elog-format" in self.fields and "elog-headers" not in self.fields
        return RawPage(body, self.url, content_type, None, self.status, self.headers, lacks_headers)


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

    def tell(self) -> int:
        return self._stream.tell()

    def responses(self, kinds: Collection[str] = ("response", "resource")) -> Iterator[WarcRecord]:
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
            if fields.get("warc-type", "").lower() in kinds:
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
    with open_file(path) as stream, record_in(stream, str(path), place) as record:
        yield record


@contextmanager
def record_in(stream: BinaryIO, name: str, place: tuple[int, int]) -> Iterator[WarcRecord | None]:
    stream.seek(place[0])
    archive = Archive(Content(stream, name), name)
    archive.skip(place[1])
    yield next(archive.responses(), None)
    archive.finish_record()


def _response(fields: dict[str, str], block: BinaryIO, place: tuple[int, int]) -> WarcRecord:
    # Some versions of wget put the URL in angle brackets.
    url = fields.get("warc-target-uri", "").removeprefix("<").removesuffix(">")
    truncated = "warc-truncated" in fields or "warc-segment-number" in fields
    if fields["warc-type"].lower() == "continuation":
        return WarcRecord(url, 0, {}, place, block, True, fields)
    if fields["warc-type"].lower() == "resource":
        headers = {"content-type": fields["content-type"]} if "content-type" in fields else {}
        return WarcRecord(url, 200, headers, place, block, truncated, fields)
    status = 100
    while 100 <= status < 200 and status != 101:
        status_line, headers = _read_headers(block, block.readline(CHUNK_SIZE))
        code = re.match(r"HTTP/\S+ +([0-9]{3})", status_line)
        status = int(code[1]) if code else 0
    truncated |= is_part(status, headers.get("content-range"))
    return WarcRecord(url, status, headers, place, block, truncated, fields)


def _read_headers(stream: BinaryIO, first_line: bytes) -> tuple[str, dict[str, str]]:
    from warcio.limitreader import LimitReader
    from warcio.statusandheaders import StatusAndHeadersParser

    if not first_line:
        return "", {}
    parsed = StatusAndHeadersParser([], verify=False).parse(LimitReader(stream, _MAX_HEADER_BYTES), first_line)
    return f"{parsed.protocol} {parsed.statusline}", joined_headers(parsed.headers)


def _read_body(stream: BinaryIO, headers: dict[str, str], name: str, limits: Limits) -> bytes:
    """Undoes its encodings. warcio's own readers pass on what they cannot decode, and inflate without a cap."""
    transfer = headers.get("transfer-encoding", "").lower()
    if "chunked" in transfer:
        body = join_capped(_dechunk(stream, name), name, limits)
    else:
        body = join_capped(chunks_of(stream), name, limits)
        announced = headers.get("content-length", "")
        if re.fullmatch(r"[0-9]{1,18}", announced) and len(body) < int(announced):
            raise InputError(f"{name}: the response is cut off after {len(body):,} of {int(announced):,} bytes")
    # Some archivers store the decoded body under the original headers.
    codings = [] if MARKUP.match(body) else codings_in(f"{headers.get('content-encoding', '')},{transfer}")
    return join_capped([decoded(body, codings, limits.max_bytes)], name, limits)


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
