"""The pages that a site lists in its sitemaps. These are read as they pass, and no tree of them is kept."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import urljoin, urlsplit

from lxml import etree

from elog.engine.builtins.registry import predicate
from elog.engine.builtins.requests import Submission, as_submission, request_of
from elog.engine.context import current_context
from elog.engine.dom.parser import decode
from elog.engine.page import RawPage, Request
from elog.engine.values.urls import is_url, resolve_url, without_credentials
from elog.errors import InputError, LimitError
from elog.text import clean, clipped

MAX_NESTING = 5
"""Of indexes within indexes. The protocol allows none, but sites have them."""
_IN_ROBOTS = re.compile(r"^[ \t]*sitemap[ \t]*:[ \t]*([^\s#]+)", re.IGNORECASE | re.MULTILINE)
_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)", re.S)
_WEB_PAGE = re.compile(r"<(?:!doctype\s+)?html", re.IGNORECASE)
_ENTRIES = {"urlset": "url", "sitemapindex": "sitemap", "rss": "item", "feed": "entry"}
_DATES = ("lastmod", "updated", "pubDate")
_Pages = dict[str, str]
"""Each with the date of its last change, which is empty where none is stated."""


@dataclass(frozen=True, slots=True)
class Listing:
    """What one file lists: pages, or other sitemaps."""

    pages: _Pages
    sitemaps: tuple[str, ...] = ()


@predicate("sitemap(+U:any, -Page)", fetches=True)
def sitemap(url: object) -> Iterable[str]:
    """Page is a URL in the sitemap at U, through indexes and gzip. For a site's root, in those of its robots.txt."""
    return _pages(url)


@predicate("sitemap(+U:any, +Page)", fetches=True)
def is_in_sitemap(url: object, page: str) -> bool:
    return page in _pages(url)


@predicate("sitemap(+U:any, -Page, -Modified)", fetches=True)
def sitemap_with_dates(url: object) -> Iterable[tuple[str, str]]:
    """The same, with the date of its last change as the sitemap writes it. That is empty where it states none."""
    return _pages(url).items()


@predicate("sitemap(+U:any, +Page, -Modified)", fetches=True, single=True)
def date_in_sitemap(url: object, page: str) -> list[str]:
    pages = _pages(url)
    return [pages[page]] if page in pages else []


def _pages(url: object) -> _Pages:
    """Those of the files that are loaded so far. It asks for the others, and its rule then runs again."""
    start, context = as_submission(url), current_context()
    if start is None:
        return {}
    listings = list(_listings(start))
    key = _pages, start.request
    known: tuple[int, _Pages] | None = context.memo.get(key)
    if known is None or known[0] != len(listings):
        pages: _Pages = {}
        for listing in listings:
            pages |= {page: date for page, date in listing.pages.items() if not pages.get(page)}
        known = context.memo[key] = len(listings), pages
    return known[1]


def _listings(start: Submission) -> Iterator[Listing]:
    """Breadth first, and each once, so that indexes may list one another."""
    request, get = start.request, current_context().get_document
    parts = urlsplit(request.url)
    if parts.path == "/robots.txt" or (parts.path in ("", "/") and not parts.query):
        robots = get(_moved(start, urljoin(request.url, "/robots.txt"), reader=_read_robots), may_be_missing=True)
        if robots is None:
            return
        level = [_moved(start, url) for url in robots.sitemaps or [urljoin(request.url, "/sitemap.xml")]]
    else:
        level = [start]
    seen = {link.request.real_url for link in level}
    for depth in range(MAX_NESTING + 1):
        reader, below = _read if depth < MAX_NESTING else _read_last, []
        for link in level:
            listing = get(link.changed((), reader=reader))
            if listing is not None:
                yield listing
                below += [_moved(start, url) for url in listing.sitemaps if url not in seen]
                seen.update(listing.sitemaps)
        level = below


def _moved(start: Submission, url: str, reader: Callable[[RawPage], Listing] | None = None) -> Submission:
    """The headers go along within their origin."""
    is_same_origin = urlsplit(url)[:2] == urlsplit(start.request.url)[:2]
    request = request_of(url) or Request(url)
    return replace(
        start, request=replace(request, headers=start.request.headers if is_same_origin else (), reader=reader)
    )


def _read_robots(page: RawPage) -> Listing:
    text = "" if page.is_missing else _text_of(page).replace("\r", "\n")
    return Listing({}, _as_requested(resolve_url(url, page.url) for url in _IN_ROBOTS.findall(text)))


def _as_requested(urls: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(without_credentials(url.partition("#")[0]) for url in urls if url))


def _read_last(page: RawPage) -> Listing:
    listing = _read(page)
    if listing.sitemaps:
        raise InputError(f"it is an index of sitemaps within {MAX_NESTING} others")
    return listing


def _read(page: RawPage) -> Listing:
    """XML, a feed, or a URL on each line. Raises ExtractionError."""
    text = _text_of(page).lstrip()
    if not text.startswith("<"):
        lines = list(filter(None, map(str.strip, text.splitlines())))
        if not lines or not all(map(is_url, lines)):
            raise InputError("it is neither a sitemap nor a list of URLs" if lines else "the sitemap is empty")
        return Listing({url: "" for line in lines if (url := resolve_url(line, page.url))})
    if _WEB_PAGE.match(text):
        raise InputError("it is a web page, not a sitemap")
    # Hand-made sitemaps leave the `&` of a query as it is.
    text = _BARE_AMPERSAND.sub(lambda found: found[1] or "&amp;", text) if "&" in text else text
    try:
        return _read_xml(text.encode(errors="replace"), page.url)
    except etree.XMLSyntaxError as error:
        raise InputError(f"the sitemap is damaged or cut off: {clipped(clean(error.msg), 120)}") from None


def _read_xml(data: bytes, base: str | None) -> Listing:
    def events(event: Literal["start", "end"], tag: str | None) -> Iterator[tuple[str, etree._Element]]:
        return etree.iterparse(io.BytesIO(data), (event,), tag=tag, encoding="utf-8", resolve_entities=False)

    kind = _name(next(events("start", None))[1])
    if kind not in _ENTRIES:
        raise InputError(f"it is no sitemap, as it starts with <{clipped(kind)}>")
    entries: _Pages = {}
    count = 0
    for _, entry in events("end", "{*}" + _ENTRIES[kind]):
        url, date = _entry(entry)
        url = (url and resolve_url(url, base)) or ""
        if url:
            entries[url] = date or entries.get(url, "")
        count += 1
        entry.clear()
        while entry.getprevious() is not None:
            del entry.getparent()[0]  # type: ignore[union-attr]
    if count and not entries:
        raise InputError("the sitemap's entries have no URL")
    return Listing({}, _as_requested(entries)) if kind == "sitemapindex" else Listing(entries)


def _entry(entry: etree._Element) -> tuple[str, str]:
    """Its URL and its date. Those of its images and translations are of other namespaces."""
    url, date, namespace = "", "", str(entry.tag).rpartition("}")[0]
    for child in entry:
        space, _, name = str(child.tag).rpartition("}")
        if space != namespace:
            continue
        if name == "loc" or (name == "link" and child.get("rel", "alternate") == "alternate"):
            url = url or child.get("href") or child.text or ""
        elif name in _DATES:
            date = child.text or ""
    return url.strip(), date.strip()


def _name(element: etree._Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _text_of(page: RawPage) -> str:
    data, limit = page.content, current_context().limits.max_bytes
    if isinstance(data, str) or not data.startswith(b"\x1f\x8b"):
        return decode(data, page.content_type, is_xml=True)
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError("the sitemap's gzip data is damaged or cut off") from None
    if len(data) > limit:
        raise LimitError(f"the sitemap is larger than {limit:,} bytes", "max_bytes")
    return decode(data, None, is_xml=True)
