"""Undoes HTTP's content codings, for answers from the network and from archives alike."""

import re
import struct
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress

from elog.io.inputs.files import CHUNK_SIZE, GZIP_MAGIC

ACCEPTED = "gzip, deflate, br, zstd"
_UNSUPPORTED = ("compress", "dcb", "dcz")
_MOST_CODINGS = 5
_STEP = 4096
"""Bytes of input at a time. zlib makes at most about 4 MB of them."""
_ZSTD_FRAME = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
_GZIP_MEMBER = re.compile(GZIP_MAGIC)


class CodingError(ValueError):
    """Its message speaks of "the response"."""


def codings_in(header: str) -> list[str]:
    """Misconfigured servers name a charset or `none` here. Like a browser, this passes over what is no coding."""
    names = (name.removeprefix("x-") for name in re.findall(r"[^,\s]+", header.lower()))
    return [name for name in names if name in _DECODERS or name in _UNSUPPORTED]


def decoded(body: bytes, codings: list[str], most: int) -> bytes:
    """Stops soon after `most` bytes, so a longer result is only the start. Raises CodingError."""
    if len(codings) > _MOST_CODINGS:
        raise CodingError(f"the response is compressed more than {_MOST_CODINGS} times")
    for coding in reversed(codings) if body else ():
        if coding in _UNSUPPORTED:
            raise CodingError(f"the response is compressed with `{coding}`, which is not supported")
        parts, size = [], 0
        try:
            for part in _DECODERS[coding](body):
                parts.append(part)
                size += len(part)
                if size > most:
                    return b"".join(parts)
        except EOFError:
            raise CodingError(f"the response's {coding} data is cut off") from None
        except (zlib.error, ValueError):
            raise CodingError(f"the response is marked as {coding}, but is damaged or not compressed") from None
        body = b"".join(parts)
    return body


def unpacked(body: bytes, content_type: str | None, most: int) -> tuple[bytes, str | None]:
    """What is inside a gzip file such as `sitemap.xml.gz`, and its type if known. Other files stay as they are."""
    if not body.startswith(GZIP_MAGIC):
        return body, content_type
    is_of_wrapping = re.search("zip|compress|octet-stream", content_type or "", re.IGNORECASE)
    return decoded(body, ["gzip"], most), None if is_of_wrapping else content_type


def _gzip(body: bytes) -> Iterator[bytes]:
    start = 0
    while not start or _GZIP_MEMBER.match(body, start):
        inflater, checksum, size = zlib.decompressobj(16 + zlib.MAX_WBITS), 0, 0
        while not inflater.eof and start < len(body):
            piece = body[start : start + _STEP]
            part = inflater.decompress(piece)
            start += len(piece) - len(inflater.unused_data)
            checksum, size = zlib.crc32(part, checksum), size + len(part)
            yield part
        if not inflater.eof:
            # Some servers leave out the trailer. The right one ends the member only if nothing else is lost.
            with suppress(zlib.error):
                inflater.decompress(struct.pack("<II", checksum, size % 2**32))
            if not inflater.eof:
                raise EOFError


def _deflate(body: bytes) -> Iterator[bytes]:
    # Servers send it with and without the zlib wrapper.
    is_wrapped = body[:1] and body[0] & 0x8F == 8 and int.from_bytes(body[:2]) % 31 == 0
    inflater = zlib.decompressobj(zlib.MAX_WBITS if is_wrapped else -zlib.MAX_WBITS)
    for start in range(0, len(body), _STEP):
        yield inflater.decompress(body[start : start + _STEP])
        if inflater.eof:
            return
    raise EOFError


def _brotli(body: bytes) -> Iterator[bytes]:
    import brotli

    # The library refuses bytes after the end, so white space there, which a script may have added, goes in one by one.
    end = max(len(body.rstrip()), len(body) - _STEP)
    decoder = brotli.Decompressor()
    try:
        for piece in (body[:end], *(body[at : at + 1] for at in range(end, len(body)))):
            part = decoder.process(piece, output_buffer_limit=CHUNK_SIZE)
            yield part
            while not decoder.is_finished() and (part or not decoder.can_accept_more_data()):
                part = decoder.process(b"", output_buffer_limit=CHUNK_SIZE)
                yield part
            if decoder.is_finished():
                return
    except brotli.error as error:
        raise ValueError from error
    raise EOFError


def _zstd(body: bytes) -> Iterator[bytes]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    start = 0
    while not start or _ZSTD_FRAME.match(body, start):
        decoder = zstd.ZstdDecompressor()
        while not decoder.eof:
            piece = body[start : start + _STEP] if decoder.needs_input else b""
            if decoder.needs_input and not piece:
                raise EOFError
            try:
                yield decoder.decompress(piece, CHUNK_SIZE)
            except zstd.ZstdError as error:
                raise ValueError from error
            start += len(piece) - len(decoder.unused_data)


# Each ignores what follows its data, and raises EOFError where that ends early.
_DECODERS: dict[str, Callable[[bytes], Iterator[bytes]]] = {
    "gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
