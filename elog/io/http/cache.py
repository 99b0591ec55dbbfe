"""Records pages in a WARC file, and replays them.

One record answers one visit, with its redirects already followed: a site may send one URL to different places as its
cookies change. Requests are not stored, nor the cookies and tokens among a response's headers.

A site answers by who asks, so a record also has a `Variant`: digests of the cookies, headers and proxy that the user
gave, of the tokens that rules sent, and of the pages on the way that set cookies.
"""

import hashlib
import io
import mmap
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import BinaryIO
from weakref import WeakKeyDictionary

from elog.engine.secrets import HIDDEN, is_secret
from elog.errors import InputError, UsageError
from elog.io.http.errors import FetchError
from elog.io.http.guard import Zone
from elog.io.http.revalidation import validators
from elog.io.http.session import HttpResponse, HttpSession, Visit
from elog.io.http.tokens import Place, StandIns, headers_to_keep
from elog.io.inputs.files import GZIP_MAGIC, Content, open_file
from elog.io.inputs.warc import WARC_MAGIC, Archive, record_at

FORMAT = 1
_KEPT_HEADERS = ("content-type", "content-disposition", "content-language")
_FOR_BROWSERS = ("location", "access-control-")
_VOLATILE = re.compile(r"^(?:date|age|expires|via|nel)$|cache|tim(?:e|ing)|-ray|-id$|trace|limit|report|serve|policy")
_POLL_SECONDS = 0.002
_LINEAGE = "via"
_TOKENS = "(tokens)"
_RECORD_END = b"\r\n\r\n"
_RECORD_STARTS = {False: _RECORD_END + WARC_MAGIC, True: GZIP_MAGIC + b"\x08\0\0\0\0\0"}
"""In a plain file and in a packed one."""
Variant = frozenset[str]
"""Of `name=digest`."""


class Cache:
    """Threads and processes can add to one file. Of several records for one visit and variant, the last counts."""

    def __init__(self, path: Path, *, offline: bool) -> None:
        self._path, self._offline, self._lock = path, offline, Lock()
        self._places: dict[str, dict[Variant | None, Place]] = {}
        """None is the variant of a record that states none."""
        self._stand_ins = WeakKeyDictionary[HttpSession, StandIns]()
        self._is_packed = path.suffix.lower() == ".gz"
        try:
            # To replay takes no lock, so that it works in a folder that cannot be written to.
            with open_file(path) if offline else self._appending() as stream:
                self._index(stream)
        except (InputError, OSError) as error:
            raise UsageError(f"cannot use the cache {path}: {getattr(error, 'strerror', None) or error}") from None

    def find(self, visit: Visit) -> HttpResponse | None:
        key = _key(visit)
        place = self._choose(*self._for_tokens(key, visit)) if key in self._places else None
        return None if place is None else self._read(visit, place)

    def find_exact(self, visit: Visit) -> HttpResponse | None:
        """Only a record that is known to be of the visit's own variant."""
        place = self._places.get(_key(visit), {}).get(_variant(visit))
        return None if place is None else self._read(visit, place)

    def _read(self, visit: Visit, place: Place) -> HttpResponse:
        with record_at(self._path, place) as record:
            if record is None or record.fields.get("elog-request") != _key(visit):
                raise FetchError(f"the cache {self._path} changed while it was in use", "gone")
            body = record.body.read(visit.max_bytes + 1)
        pairs = (entry.rpartition("=") for entry in record.fields.get("elog-zones", "").split())
        zones = {host: Zone.__members__.get(zone, Zone.LINK_LOCAL) for host, _, zone in pairs}
        cookies = frozenset(record.fields.get("elog-sets-cookies", "").split())
        if HIDDEN in record.headers.values():
            self._stand_ins.setdefault(visit.session, StandIns()).hidden_at = place
        lacks_headers = "elog-headers" not in record.fields
        answer = record.status, record.headers, body, (), record.url, zones, cookies
        return HttpResponse(*answer, is_replayed=True, lacks_headers=lacks_headers)

    def _for_tokens(self, key: str, visit: Visit) -> tuple[dict[Variant | None, Place], Variant]:
        """The records that may answer for the visit's tokens, and its variant as it would be in them."""
        places, wanted = dict(self._places[key]), _variant(visit)
        if not visit.secrets:
            return places, wanted
        own, recorded = _tokens_in(wanted), {_tokens_in(variant): place for variant, place in places.items()}
        with self._lock:
            stand_ins = self._stand_ins.setdefault(visit.session, StandIns())
            chosen = stand_ins.choose(key, own, recorded, visit, offline=self._offline)
        fitting = {variant: place for variant, place in places.items() if _tokens_in(variant) == chosen}
        return fitting, wanted - {own} | {chosen}

    def _choose(self, places: dict[Variant | None, Place], wanted: Variant) -> Place | None:
        """Offline, what the user leaves out may be anything, so that a test needs no secret."""
        if wanted in places or not places:
            return places.get(wanted)
        given = _given(wanted)
        if not self._offline:
            return None if given else places.get(None)
        fitting = [variant for variant in places if variant is not None and given <= variant]
        fitting = [variant for variant in fitting if _given(variant) == given] or fitting
        fitting = [variant for variant in fitting if wanted <= variant] or fitting
        if len(set(map(_given, fitting))) == 1:
            return places[fitting[-1]]
        if not fitting and None in places:
            return places[None]
        which = "several sets of" if fitting else "other"
        advice = "give those of the one that you mean" if fitting else "give the same, or none"
        raise FetchError(f"the cache has it only for {which} cookies, headers or proxies; {advice}", "gone")

    def add(self, visit: Visit, fetched: HttpResponse, earlier: HttpResponse | None = None) -> None:
        """Writes nothing if the record would repeat `earlier`, which `find_exact` gave."""
        # A hidden token may have changed, and the order of the records tells which requests used it.
        if earlier and HIDDEN not in earlier.headers.values() and _content(visit, earlier) == _content(visit, fetched):
            return
        zones = " ".join(f"{host}={zone.name}" for host, zone in fetched.zones.items())
        variant = _variant(visit)
        fields = {"Elog-Request": _key(visit), "Elog-Zones": zones, "Elog-Variant": " ".join(sorted(variant))}
        if fetched.sets_cookies:
            fields["Elog-Sets-Cookies"] = " ".join(sorted(fetched.sets_cookies))
        if not visit.relayed:
            fields["Elog-Headers"] = "all"
        redirect = b""
        if fetched.url != visit.name and visit.body is None:  # for other readers of the archive
            redirect = self._record(visit.name, 302, {"location": fetched.url}, b"", {})
        records = redirect + self._record(fetched.url, fetched.status, _headers(visit, fetched), fetched.body, fields)
        try:
            with self._appending() as stream:
                self._places.setdefault(_key(visit), {})[variant] = _append(stream, records) + len(redirect), 0
        except OSError as error:
            raise FetchError(f"cannot write to the cache {self._path}: {error.strerror}", "gone") from None

    @contextmanager
    def _appending(self) -> Iterator[BinaryIO]:
        from filelock import FileLock, lock_descriptor

        with self._lock, ExitStack() as stack:
            stream = stack.enter_context(self._path.open("a+b", buffering=0))
            if sys.platform == "win32":  # there, a lock on the file itself would shut out its readers
                stack.enter_context(FileLock(f"{self._path.resolve()}.lock").acquire(poll_interval=_POLL_SECONDS))
            else:
                lock_descriptor(stream.fileno(), poll_interval=_POLL_SECONDS)  # until the file is closed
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
        archive, version, end = Archive(content, "the file"), "", 0
        records: list[tuple[str, str | None, Place]] = []
        try:
            for response in archive.responses():
                version = response.fields.get("elog-format", "")
                if version != str(FORMAT):
                    break
                archive.finish_record()
                end, fields = archive.tell(), response.fields
                records.append((fields.get("elog-request", ""), fields.get("elog-variant"), response.place))
        except InputError:
            torn, inside = content.locate(end)
            if inside and records[-1][2] == (torn, 0):  # it lacks only its checksum
                records.pop()
            elif inside or not version:
                raise
            if not self._drop_tail(stream, torn):
                raise
        if not version:
            raise InputError("another program recorded it; read it with --pages")
        if version != str(FORMAT):
            raise InputError(f"a newer Elog recorded it, in format {version[:20]}; this one reads format {FORMAT}")
        for key, variant, place in records:
            self._places.setdefault(key, {})[None if variant is None else frozenset(variant.split())] = place
        if not (self._offline or self._is_packed) and stream.seek(0, os.SEEK_END) >= len(_RECORD_END):
            stream.seek(-len(_RECORD_END), os.SEEK_END)
            if stream.read() != _RECORD_END:
                _append(stream, _RECORD_END)

    def _drop_tail(self, stream: BinaryIO, start: int) -> bool:
        """Cuts off a damaged record if it is the last one, as a crash leaves it. Returns whether it is."""
        with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if data.find(_RECORD_STARTS[self._is_packed], start + 1) >= 0:
                return False
        if not self._offline:
            stream.truncate(start)
        return True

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


def _headers(visit: Visit, answer: HttpResponse) -> dict[str, str]:
    if not visit.relayed:
        return headers_to_keep(visit, answer.headers)
    headers = {name: answer.headers[name] for name in _KEPT_HEADERS if answer.headers.get(name)}
    headers |= {n: visit.hide(value) for n, value in answer.headers.items() if n.startswith(_FOR_BROWSERS)}
    return headers | validators(answer)


def _content(visit: Visit, answer: HttpResponse) -> tuple[object, ...]:
    """All that a record keeps of an answer, but for the headers that differ each time it is sent."""
    headers = {name: value for name, value in _headers(visit, answer).items() if not _VOLATILE.search(name)}
    lacks_headers = answer.lacks_headers and not visit.relayed
    return (
        answer.url,
        answer.status,
        headers | validators(answer),
        lacks_headers,
        answer.zones,
        answer.sets_cookies,
        answer.body,
    )


def _key(visit: Visit) -> str:
    rendered = f" rendered{visit.url.fragment}" if visit.is_rendered else ""
    key = f"{visit.method} {visit.name} {visit.trail}".rstrip() + rendered
    if visit.headers:
        headers = [(name, HIDDEN if is_secret(name) else value) for name, value in visit.headers]
        key += f" headers={hashlib.sha256(ascii(headers).encode()).hexdigest()[:32]}"
    return key


def _variant(visit: Visit) -> Variant:
    given = {f"{name}={_slow_digest(name, value)}" for name, value in visit.session.identity.items() if value}
    if visit.secrets:  # longer, as what looks like a token may be one of thousands of cursors
        given.add(f"{_TOKENS}={_slow_digest(_TOKENS, ascii(visit.secrets), 8)}")
    return frozenset(given | {f"{_LINEAGE}={visit.lineage}"})


def _tokens_in(variant: Variant | None) -> str:
    return next((part for part in variant or () if part.startswith(f"{_TOKENS}=")), "")


def _given(variant: Variant) -> Variant:
    return frozenset(part for part in variant if not part.startswith(f"{_LINEAGE}="))


@lru_cache(maxsize=256)
def _slow_digest(name: str, value: str, size: int = 4) -> str:
    """Costly and short, so that a shared file is of no use for guessing a password."""
    secret = value.encode(errors="surrogateescape")
    return hashlib.scrypt(secret, salt=f"elog {name}".encode(), n=2**14, r=8, p=1, dklen=size).hex()
