"""The pages in a set of WARC files. A revisit record has no payload of its own, and gets that of its original."""

import base64
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from elog.engine.page import RawPage
from elog.errors import ExtractionError, InputError
from elog.io.inputs.files import Content, open_file
from elog.io.inputs.pages import is_document
from elog.io.inputs.warc import MARKUP, WARC_MAGIC, Archive, WarcRecord, record_in
from elog.limits import Limits

_KINDS = ("response", "resource", "revisit", "continuation")
_KEPT_HEADERS = ("content-type", "location", "etag", "link")
_KEPT_FIELDS = re.compile(r"warc-(?:record-id|date|profile|payload-digest|refers-to.*)")
_UNTYPED = ("", "application/octet-stream")
_PAGE_TYPE = re.compile(r"\s*(?:text/html|(?:text|application)/(?:[\w.-]+\+)?xml)\s*(?:[;,]|$)", re.IGNORECASE)
_ASSET = re.compile(
    r"[^?#]*//[^/?#]*/[^?#]*\.(?:txt|ico|css|m?js|map|json|webmanifest"
    r"|jpe?g|png|gif|webp|avif|svg|woff2?|[ot]tf|eot"
    r"|mp[34]|webm)(?:[?#]|$)",
    re.IGNORECASE,
)
Outcome = RawPage | ExtractionError


@dataclass(frozen=True, slots=True)
class WarcFile:
    name: str
    copy: BinaryIO | None = None
    """What came through a pipe."""

    def open(self) -> AbstractContextManager[BinaryIO]:
        return nullcontext(self.copy) if self.copy else open_file(Path(self.name))


@dataclass(frozen=True, slots=True)
class Capture:
    """What a record says about one answer, and where it stands."""

    url: str
    status: int
    headers: Mapping[str, str]
    fields: Mapping[str, str]
    file: WarcFile
    place: tuple[int, int]
    is_revisit: bool
    is_whole: bool

    @classmethod
    def of(cls, record: WarcRecord, file: WarcFile) -> "Capture":
        headers = {name: record.headers[name] for name in _KEPT_HEADERS if name in record.headers}
        fields = {name: value for name, value in record.fields.items() if _KEPT_FIELDS.fullmatch(name)}
        is_revisit = record.kind == "revisit" or record.status == 304
        return cls(record.url, record.status, headers, fields, file, record.place, is_revisit, not record.truncated)

    @property
    def is_bare(self) -> bool:
        """A revisit whose status, too, is its original's."""
        return self.is_revisit and self.status in (0, 304)

    @property
    def digest(self) -> str:
        """In hexadecimal, as tools write it in that or in base 32."""
        algorithm, _, value = self.fields.get("warc-payload-digest", "").lower().partition(":")
        if not re.fullmatch(r"(?:[\da-f]{8})+", value) or (len(value) == 32 and algorithm != "md5"):
            with suppress(ValueError):
                value = base64.b32decode(value + "=" * (-len(value) % 8), casefold=True).hex()
        return value and f"{algorithm.replace('-', '')}:{value}"

    @property
    def second(self) -> str:
        return self.fields.get("warc-date", "")[:19]


@dataclass(slots=True)
class _Index:
    by_url: dict[str, list[Capture]] = field(default_factory=dict)
    by_id: dict[str, Capture] = field(default_factory=dict)
    by_digest: dict[str, list[Capture]] = field(default_factory=dict)
    damage: str | None = None

    def add(self, capture: Capture) -> None:
        self.by_url.setdefault(normalise(capture.url), []).append(capture)
        self.by_id.setdefault(capture.fields.get("warc-record-id", "").strip("<>"), capture)
        if capture.digest and not capture.is_revisit:
            self.by_digest.setdefault(capture.digest, []).append(capture)


class Captures:
    """All answers in some archives, which are indexed when one is first asked for."""

    def __init__(self, files: Callable[[], Iterable[WarcFile]]) -> None:
        self._files = files

    @property
    def damage(self) -> str | None:
        return self._index.damage

    def of(self, url: str) -> list[Capture]:
        """Those of a normalised URL, in the order of the files."""
        return self._index.by_url.get(url, [])

    def resolved(self, capture: Capture) -> Capture:
        """For a revisit, its own address and headers with its original's payload. Raises InputError."""
        if not capture.is_revisit:
            return capture
        original = self._original(capture, set())
        if original is None:
            named = capture.fields.get("warc-refers-to-target-uri") or capture.fields.get("warc-refers-to")
            raise InputError(
                f"{capture.url}: the record is a revisit, and its original{f', {named},' if named else ''} is missing; "
                + (self.damage or "give the archive that holds it too")
            )
        status = original.status if capture.is_bare else capture.status
        return replace(original, url=capture.url, status=status, headers={**original.headers, **capture.headers})

    def page(self, capture: Capture, limits: Limits) -> RawPage:
        own = self.resolved(capture)
        with own.file.open() as stream, record_in(stream, own.file.name, own.place) as record:
            if record is None:
                raise InputError(f"{own.file.name} changed while it was being read")
            page, content_type = replace(record, url=own.url).page(limits), own.headers.get("content-type")
        return replace(page, content_type=content_type, status=own.status, headers={**page.headers, **own.headers})

    def _original(self, revisit: Capture, seen: set[int]) -> Capture | None:
        seen.add(id(revisit))
        for one in self._candidates(revisit):
            found = one if not one.is_revisit else None if id(one) in seen else self._original(one, seen)
            if found:
                return found
        return None

    def _candidates(self, revisit: Capture) -> list[Capture]:
        """The surest first. A page of the same URL is no original unless the record says so: it may have changed."""
        index, fields = self._index, revisit.fields
        record_id, date = fields.get("warc-refers-to", "").strip("<>"), fields.get("warc-refers-to-date", "")
        same_url = self.of(normalise(fields.get("warc-refers-to-target-uri", revisit.url).strip("<>")))
        named = [index.by_id[record_id]] if record_id and record_id in index.by_id else []
        dated = (one for one in same_url if date and one.second == date[:19])
        named += sorted(dated, key=lambda one: one.fields["warc-date"] != date)
        if revisit.status != 304 and "not-modified" not in fields.get("warc-profile", ""):
            kind = revisit.digest.partition(":")[0] + ":"
            agreeing = [one for one in named if not one.digest.startswith(kind) or one.digest == revisit.digest]
            return sorted([*agreeing, *index.by_digest.get(revisit.digest, ())], key=lambda one: not one.is_whole)
        # Here the digest may be that of the empty answer, which other URLs share.
        named += [one for one in same_url if revisit.digest and one.digest == revisit.digest and not one.is_revisit]
        if not (record_id or date):
            tag = revisit.headers.get("etag")
            earlier = (one for one in reversed(same_url) if one.second <= revisit.second and one.status < 300)
            fitting = (one for one in earlier if not tag or one.headers.get("etag", tag) == tag)
            named += sorted(fitting, key=lambda one: one.second, reverse=True)
        return named

    @cached_property
    def _index(self) -> _Index:
        index = _Index()
        for file in self._files():
            try:
                with file.open() as stream:
                    stream.seek(0)
                    content = Content(stream, file.name)
                    if content.starts_with(WARC_MAGIC):
                        for record in Archive(content, file.name).responses(_KINDS[:3]):
                            index.add(Capture.of(record, file))
            except InputError as error:
                index.damage = str(error)
        return index


def iter_pages(content: Content, file: WarcFile, captures: Captures, limits: Limits) -> Iterator[tuple[str, Outcome]]:
    """Each page or document, or its error, by URL. Damage to the archive comes last, under the archive's name.

    Revisits in a pipe, and error answers that no other try made good, come after the other records.
    """
    name, archive = file.name, Archive(content, file.name)
    late: list[Capture] = []
    answered: set[str] = set()
    segmented: set[str | None] = set()
    damage: tuple[str, InputError] | None = None
    try:
        for record in archive.responses(_KINDS):
            capture = Capture.of(record, file)
            outcome: Outcome | None = None
            if record.kind == "continuation":
                origin = record.fields.get("warc-segment-origin-id")
                if origin not in segmented and not _ASSET.match(record.url):
                    outcome = InputError(f"{record.url}: the record holds only a part of this page (a later segment)")
                segmented.add(origin)
            elif capture.status >= 400 or (capture.is_revisit and file.copy):
                late.append(capture)
            elif capture.is_revisit:
                outcome = _revisited(capture, captures, limits)
            else:
                outcome = _page_or_error(capture, record.page, limits)
                if "warc-segment-number" in record.fields:
                    segmented.add(record.fields.get("warc-record-id"))
            if 200 <= capture.status < 400:
                answered.add(record.url)
            if outcome is None:
                continue
            try:
                archive.finish_record()
            except InputError as error:
                # If the gzip data failed while the body was read, that is the cause and this only its effect.
                own = isinstance(outcome, InputError) and str(outcome).startswith(f"{name}:")
                damage = record.url, InputError(f"{outcome if own else error}; nothing after this record was read")
                break
            yield record.url, outcome
    except InputError as error:
        damage = name, InputError(f"{error}; nothing after that point was read")
    for capture in late:
        if capture.status < 400:
            outcome = _revisited(capture, captures, limits)
        else:
            outcome = None if capture.url in answered else _page_or_error(capture, None, limits)
            answered.add(capture.url)
        if outcome is not None:
            yield capture.url, outcome
    if damage:
        yield damage


def _revisited(revisit: Capture, captures: Captures, limits: Limits) -> Outcome | None:
    capture = revisit
    if revisit.is_bare or "content-type" not in revisit.headers:
        try:
            capture = captures.resolved(revisit)
        except InputError as error:
            return None if _ASSET.match(revisit.url) or not (revisit.is_bare or revisit.status < 300) else error
    return _page_or_error(capture, lambda limits: captures.page(capture, limits), limits)


def _page_or_error(capture: Capture, read: Callable[[Limits], RawPage] | None, limits: Limits) -> Outcome | None:
    url, status, content_type = capture.url, capture.status, capture.headers.get("content-type")
    if status == 0 and url.lower().startswith(("http:", "https:")):
        return InputError(f"{url}: the record holds no valid HTTP response")
    if status >= 400 or read is None:
        # A missing icon is answered with a page too, so only its address tells that it is none.
        return None if _ASSET.match(url) else InputError(f"{url} was saved with HTTP status {status}")
    label = RawPage(b"", url, content_type)
    is_page = bool(_PAGE_TYPE.match(content_type or "")) or is_document(label)
    if not 200 <= status < 300 or status == 204 or not (is_page or label.media_type in _UNTYPED):
        return None
    try:
        page = read(limits)
    except ExtractionError as error:
        return error if is_page or not content_type else None
    is_markup = not content_type and isinstance(page.content, bytes) and MARKUP.match(page.content)
    return page if is_page or is_markup or is_document(page) else None


def normalise(url: str, base: str | None = None) -> str:
    """As a browser would request it. A URL that cannot be made absolute stays as it is, less its fragment."""
    from ada_url import URL

    url = url.strip().partition("#")[0]
    for against in (base, None):
        with suppress(ValueError):
            return str(URL(url, against).href)
    return url
