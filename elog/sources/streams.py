"""Byte streams that may be gzipped, may not be seekable, and may be far too long."""

import io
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
