"""Undoes the transfer and content encodings of a recorded HTTP response.

warcio's own readers pass on what they cannot decode, and inflate without a cap.
"""

import io
import re
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from elog.errors import InputError
from elog.limits import Limits
from elog.sources.streams import CHUNK_SIZE, GZIP_MAGIC, Content, chunks_of, join_capped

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
