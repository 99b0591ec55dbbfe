"""Measures a PDF's compressed streams before PDFium, which has no limit of its own, inflates them."""

import base64
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress

from elog.errors import LimitError
from elog.limits import Limits

_STREAM = re.compile(rb"(?<!end)stream[ \t]*(?:\r\n|\r|\n)")
_IMAGE = re.compile(rb"/Subtype\s*/Image\b")
_CHUNK = 1 << 16


def check_streams(data: bytes, limits: Limits) -> None:
    """Images are left out, as they are never decoded."""
    room, position = limits.max_bytes, 0
    while start := _STREAM.search(data, position):
        header = data[max(position, start.start() - 2000) : start.start()].rpartition(b" obj")[2]
        position = end if (end := data.find(b"endstream", start.end())) >= 0 else len(data)
        if _IMAGE.search(header):
            continue
        body = data[start.end() : position]
        with suppress(ValueError, zlib.error):
            if b"/ASCII85Decode" in header or b"/A85" in header:
                body = base64.a85decode(body.partition(b"~>")[0])
            for _ in range(header.count(b"/Fl") or 1):
                chunks = []
                for chunk in _inflated(body):
                    room -= len(chunk)
                    if room < 0:
                        raise LimitError(f"the document unpacks to more than {limits.max_bytes:,} bytes", "max_bytes")
                    chunks.append(chunk)
                body = b"".join(chunks)


def _inflated(data: bytes) -> Iterator[bytes]:
    inflater = zlib.decompressobj()
    for start in range(0, len(data), _CHUNK):
        pending = data[start : start + _CHUNK]
        while pending and not inflater.eof:
            yield inflater.decompress(pending, 16 * _CHUNK)
            pending = inflater.unconsumed_tail
