"""Byte streams that may be gzipped, may not be seekable, and may be far too long."""

import io
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import BinaryIO

from elog.errors import InputError, LimitError
from elog.limits import Limits

GZIP_MAGIC = b"\x1f\x8b"
CHUNK_SIZE = 1 << 16
_Members = deque[tuple[int, int]]


def chunks_of(stream: BinaryIO) -> Iterator[bytes]:
    return iter(partial(stream.read, CHUNK_SIZE), b"")


def join_capped(chunks: Iterable[bytes], name: str, limits: Limits) -> bytes:
    """Stops at the first chunk past the limit, so that a compression bomb is never inflated in full."""
    parts = []
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > limits.max_bytes:
            raise LimitError(f"{name} is larger than {limits.max_bytes:,} bytes", "max_bytes")
        parts.append(chunk)
    return b"".join(parts)


def unreadable(name: str, error: OSError | ValueError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"{name}: no such file")
    if isinstance(error, IsADirectoryError):
        return InputError(f"{name} is a folder, not a file")
    cause = getattr(error, "strerror", None) or str(error)
    return InputError(f"{name} cannot be read: {cause[:1].lower()}{cause[1:]}")


class Content(io.RawIOBase):
    """What a stream holds, inflated if it is gzip. Closing this leaves the stream open.

    The gzip module would do, but for `locate`: it does not tell where its members start.
    """

    def __init__(self, source: BinaryIO, name: str) -> None:
        self._name = name
        self._unread = memoryview(b"")
        self._position = 0
        # Pairs of offsets, stored and inflated. A buffer reads one chunk ahead, so only the last few matter.
        self._members: _Members = deque(maxlen=16)
        # Not a method's generator: that would be a cycle, and each file's buffer would wait for the garbage collector.
        self._chunks = _read_chunks(partial(_read_stored, source, name), name, self._members)

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        if not self._unread:
            self._unread = memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._unread))
        buffer[:size] = self._unread[:size]
        self._unread = self._unread[size:]
        self._position += size
        return size

    def starts_with(self, prefix: bytes) -> bool:
        """Looks ahead without consuming."""
        while len(self._unread) < len(prefix) and (chunk := next(self._chunks, b"")):
            self._unread = memoryview(bytes(self._unread) + chunk)
        return self._unread[: len(prefix)] == prefix

    def read_capped(self, limits: Limits) -> bytes:
        return join_capped(iter(partial(self.read, CHUNK_SIZE), b""), self._name, limits)

    def locate(self, position: int) -> tuple[int, int]:
        """How to come back to a position just read: the offset to seek to, and the content to skip from there."""
        for stored, inflated in reversed(self._members):
            if inflated <= position:
                return stored, position - inflated
        return (0, position) if self._members else (position, 0)


def _read_stored(source: BinaryIO, name: str) -> bytes:
    try:
        return source.read(CHUNK_SIZE)
    except OSError as error:
        raise unreadable(name, error) from error


def _read_chunks(read: Callable[[], bytes], name: str, members: _Members) -> Iterator[bytes]:
    data = read()
    if data.startswith(GZIP_MAGIC):
        yield from _inflate(data, read, name, members)
        return
    while data:
        yield data
        data = read()


def _inflate(data: bytes, read: Callable[[], bytes], name: str, members: _Members) -> Iterator[bytes]:
    stored_size, inflated_size = len(data), 0
    while data:
        members.append((stored_size - len(data), inflated_size))
        inflater = zlib.decompressobj(16 + zlib.MAX_WBITS)
        # The last chunk of a member is held back until its checksum has been seen.
        held = b""
        while not inflater.eof:
            if not data:
                data = read()
                stored_size += len(data)
            try:
                chunk = inflater.decompress(data, CHUNK_SIZE)
            except zlib.error as error:
                cause = str(error).rpartition(": ")[2]
                raise InputError(f"{name}: the gzip data is damaged ({cause})") from error
            cut_off = not (data or chunk or inflater.eof)
            if held and (chunk or cut_off):
                yield held
            if cut_off:
                raise InputError(f"{name}: the gzip data is cut off")
            held = chunk or held
            inflated_size += len(chunk)
            data = inflater.unconsumed_tail
        if held:
            yield held
        # Tape and block tools pad with zeros.
        data = inflater.unused_data.lstrip(b"\0")
        while not data and (more := read()):
            stored_size += len(more)
            data = more.lstrip(b"\0")


# Undoes the transfer and content encodings of a recorded HTTP response.
#
# warcio's own readers pass on what they cannot decode, and inflate without a cap.


_CHUNK_HEADER = re.compile(rb"([0-9a-fA-F]+)[ \t]*(?:;.*)?\r?\n")
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype|!--|\?xml|html|head|body|rss|feed)", re.IGNORECASE)


def looks_like_markup(body: bytes) -> bool:
    return _MARKUP.match(body) is not None


def read_body(stream: BinaryIO, headers: dict[str, str], name: str, limits: Limits) -> bytes:
    """The body that follows `headers`, whose names are in lower case."""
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
        if coding != "chunked" and body and not looks_like_markup(body):
            body = _decode(body, coding, name, limits)
    return body


def _codings(header: str) -> list[str]:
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
