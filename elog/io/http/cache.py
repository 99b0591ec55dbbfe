"""Records pages in a WARC file, and replays them.

One record answers one visit, with its redirects already followed: a site may send one URL to different places as its
cookies change. Requests are not stored, and of a response's headers only those that describe the body.
"""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import BinaryIO

from elog.errors import InputError, UsageError
from elog.io.http.errors import FetchError
from elog.io.http.guard import Zone
from elog.io.http.session import HttpResponse, Visit
from elog.io.inputs.files import GZIP_MAGIC, Content, open_file
from elog.io.inputs.warc import WARC_MAGIC, Archive, record_at

FORMAT = 1
_KEPT_HEADERS = ("content-type", "content-disposition", "content-language", "last-modified")
_FOR_BROWSERS = ("location", "access-control-")


class Cache:
    """Threads and processes can add to one file. Of several records for one visit, the last counts."""

    def __init__(self, path: Path, *, must_exist: bool) -> None:
        self._path, self._lock = path, Lock()
        self._places: dict[str, tuple[int, int]] = {}
        self._is_packed = path.suffix.lower() == ".gz"
        try:
            # To replay takes no lock, so that it works in a folder that cannot be written to.
            with open_file(path) if must_exist else self._appending() as stream:
                self._index(stream)
        except (InputError, OSError) as error:
            raise UsageError(f"cannot use the cache {path}: {getattr(error, 'strerror', None) or error}") from None

    def find(self, visit: Visit) -> HttpResponse | None:
        key = _key(visit)
        if key not in self._places:
            return None
        with record_at(self._path, self._places[key]) as record:
            if record is None or record.fields.get("elog-request") != key:
                raise FetchError(f"the cache {self._path} changed while it was in use", "gone")
            body = record.body.read(visit.max_bytes + 1)
        pairs = (entry.rpartition("=") for entry in record.fields.get("elog-zones", "").split())
        zones = {host: Zone.__members__.get(zone, Zone.LINK_LOCAL) for host, _, zone in pairs}
        sets_cookies = "elog-sets-cookies" in record.fields
        return HttpResponse(record.status, record.headers, body, (), record.url, zones, sets_cookies)

    def add(self, visit: Visit, fetched: HttpResponse) -> None:
        zones = " ".join(f"{host}={zone.name}" for host, zone in fetched.zones.items())
        fields = {"Elog-Request": _key(visit), "Elog-Zones": zones}
        if fetched.sets_cookies:
            fields["Elog-Sets-Cookies"] = "yes"
        headers = {name: fetched.headers[name] for name in _KEPT_HEADERS if fetched.headers.get(name)}
        if visit.relayed:
            headers |= {n: visit.hide(value) for n, value in fetched.headers.items() if n.startswith(_FOR_BROWSERS)}
        redirect = b""
        if fetched.url != visit.name and visit.body is None:  # for other readers of the archive
            redirect = self._record(visit.name, 302, {"location": fetched.url}, b"", {})
        records = redirect + self._record(fetched.url, fetched.status, headers, fetched.body, fields)
        try:
            with self._appending() as stream:
                self._places[_key(visit)] = _append(stream, records) + len(redirect), 0
        except OSError as error:
            raise FetchError(f"cannot write to the cache {self._path}: {error.strerror}", "gone") from None

    @contextmanager
    def _appending(self) -> Iterator[BinaryIO]:
        from filelock import lock_descriptor

        with self._lock, self._path.open("a+b", buffering=0) as stream:
            lock_descriptor(stream.fileno(), poll_interval=0.002)  # until the file is closed
            yield stream

    def _index(self, stream: BinaryIO) -> None:
        stream.seek(0)
        start = stream.read(len(GZIP_MAGIC))
        if not start:
            return
        self._is_packed = start == GZIP_MAGIC
        stream.seek(0)
        content = Content(stream, "it")
        if not content.starts_with(WARC_MAGIC):
            raise InputError("it is not a WARC file")
        version = ""
        for response in Archive(content, "the file").responses():
            version = response.fields.get("elog-format", "")
            if version != str(FORMAT):
                break
            self._places[response.fields.get("elog-request", "")] = response.place
        if not version:
            raise InputError("another program recorded it; read it with --pages")
        if version != str(FORMAT):
            raise InputError(f"a newer Elog recorded it, in format {version[:20]}; this one reads format {FORMAT}")

    def _record(self, url: str, status: int, headers: dict[str, str], body: bytes, fields: dict[str, str]) -> bytes:
        from http.client import responses

        from warcio.statusandheaders import StatusAndHeaders
        from warcio.warcwriter import WARCWriter

        lines = [(name.title(), value.encode(errors="replace").decode()) for name, value in headers.items()]
        lines.append(("Content-Length", str(len(body))))
        written = io.BytesIO()
        writer = WARCWriter(written, gzip=self._is_packed)
        record = writer.create_warc_record(
            url,
            "response",
            payload=io.BytesIO(body),
            length=len(body),
            warc_headers_dict={"Elog-Format": str(FORMAT), **fields},
            http_headers=StatusAndHeaders(f"{status} {responses.get(status, 'Unknown')}", lines, protocol="HTTP/1.1"),
        )
        writer.write_record(record)
        return written.getvalue()


def _append(stream: BinaryIO, data: bytes) -> int:
    """Where the data starts. Half a record would hide all later ones, so it is written whole or not at all."""
    start, rest = stream.seek(0, os.SEEK_END), memoryview(data)
    try:
        while rest:
            rest = rest[stream.write(rest) :]
    except BaseException:
        stream.truncate(start)
        raise
    return start


def _key(visit: Visit) -> str:
    rendered = f" rendered{visit.url.fragment}" if visit.is_rendered else ""
    return f"{visit.method} {visit.name} {visit.trail}".rstrip() + rendered
