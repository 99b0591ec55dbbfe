"""The documents of one extraction. The engine reads nothing itself: it is handed a loader."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any
from weakref import WeakKeyDictionary, ref

from elog.engine.builtins.links import CaptionRefusal
from elog.engine.builtins.requests import Submission, page_address, request_of
from elog.engine.context import current_context
from elog.engine.dom.document import Document, is_absolute
from elog.engine.dom.objects import Element, WebObject, sort_key, text_of
from elog.engine.page import FIRST, RawPage, Request
from elog.engine.values.urls import resolve_url
from elog.errors import BudgetError, ExtractionError, InputError, LimitError
from elog.text import clipped

_NUMBER = re.compile(r"\d+")
_PAGE_NUMBER = re.compile(r"(?:page|offset|start)[=/_-]?\d+", re.IGNORECASE)
Loader = Callable[[Sequence[Request]], Iterable[RawPage | ExtractionError]]
"""Answers a round of requests, in their order. It may work on several at once."""


def _is_same_page(new: Document, old: Document) -> bool:
    """Whether a site has served a page again, though not byte for byte.

    The two may differ in one-time tokens, in comments, and in the page numbers of their own URLs.
    """
    shape = _url_shape(new.url)
    if shape != _url_shape(old.url) or new.raw_text(new.top) != old.raw_text(old.top):
        return False
    return all(left == right for left, right in zip_longest(_markup(new, shape), _markup(old, shape)))


def _url_shape(url: str | None) -> str:
    return _NUMBER.sub("0", (url or "").partition("?")[0])


def _markup(doc: Document, shape: str) -> Iterator[tuple[str, dict[str, str]]]:
    for element in filter(doc.is_element, doc.all_nodes()):
        name, attributes = doc.name(element), dict(doc.attributes(element))
        attributes.pop("nonce", None)
        if "csrf" in attributes.get("name", "").lower() or attributes.get("type") == "hidden":
            attributes = {"name": attributes.get("name", "")}
        for key in attributes.keys() & {"href", "action"}:
            if _url_shape(resolve_url(attributes[key], doc.base_url)) == shape:
                attributes[key] = _NUMBER.sub("0", attributes[key])
        yield name, attributes


def _digest(content: object) -> tuple[int, int]:
    return hash(content), len(content) if isinstance(content, str | bytes) else 0


@dataclass(slots=True)
class _Opened:
    """A document that may have been let go, and can then be parsed again."""

    request: Request
    order: int
    document: ref[Document]


class Documents:
    """Loads each URL once. A rule's misses are noted, loaded together in document order, and the rule runs again, so
    that the order of documents does not depend on the order of evaluation."""

    def __init__(
        self, first: Document, content: object, load: Loader, parse: Callable[[RawPage], Document], limit: int
    ) -> None:
        self._load, self._parse, self._room = load, parse, limit
        self._first = first
        self._first_content = content
        self._limit_error = LimitError(f"the rules load more than {limit:,} documents", "max_documents")
        self._known: dict[Request, Any] = {}
        """An opened document, what the request's reader gave, or None where there is nothing."""
        self._missing: dict[Request, str] = {}
        """Why there is no page, for those that were answered with 404 or 410."""
        self._may_be_missing = set[Request]()
        self._unopened: dict[Request, RawPage] = {}
        """Such answers, until a rule asks to see one."""
        self._by_content: dict[object, _Opened] = {}
        self._by_url: dict[str | None, _Opened] = {}
        self._latest = {True: first, False: first}
        """The last document that was loaded in a crawl, and outside one."""
        self._opened: WeakKeyDictionary[Document, _Opened] = WeakKeyDictionary({first: _Opened(FIRST, 0, ref(first))})
        self._recalled: list[Document] = []
        self.held = [first]
        """The documents that were opened since the last `release`, in the order of loading."""
        self.count = 1
        self.given_order: Mapping[Request, int] = {}
        """In place of the order of loading."""
        self.has_repeats = False
        self._repeats: list[tuple[Request, str, Document]] = []
        self.links: WeakKeyDictionary[Document, bool] = WeakKeyDictionary()
        """The documents on which rules have found a link, and whether a link of its own led to a new URL."""
        self.asking: Document | None = None
        """The one whose rules are at work, which a URL that they put together counts for."""
        self._wanted: dict[Request, list[object]] = {}
        self._queue: dict[Request, Document | None] = {}
        """With the document that asks for each."""
        self.is_crawling = False
        """Whether the rules at work may follow links for ever, or make roots of what they load."""
        self.is_lossy = first.is_lossy
        """Whether any document had bytes that could not be decoded."""
        self.failures: dict[str, str] = {}
        self.wanted_by_crawl = set[str]()
        """The URLs that gave no page where they might have led to more."""
        self.unvisited: dict[str, list[str]] = {}
        """For each budget that ran out, the URLs that it kept from being loaded."""

    def get(self, link: object, may_be_missing: bool = False) -> Any:
        """The document node, or what the request's reader makes of the page. None until it is loaded."""
        request = self.note_link(link)
        if request is None:
            return None
        if request not in self._known:
            self._wanted.setdefault(request, []).append(link)
            if may_be_missing:
                self._may_be_missing.add(request)
        elif self.is_crawling and self._known[request] is None:
            self.wanted_by_crawl.add(request.url)
        if request in self._missing and not may_be_missing:
            self.failures[request.url] = self._missing[request]
            return None
        if request in self._unopened:
            self._known[request] = self._open_missing(request, self._unopened.pop(request))
        known = self._known.get(request)
        if not isinstance(known, _Opened):
            return known
        document = self._document(known)
        return Element(document.top, document)

    def note_link(self, link: object) -> Request | None:
        """The request that a link stands for. It is not loaded yet."""
        request = self._request_for(link)
        if request is None:
            return None
        if not self._known:
            own = self._first.url or ""
            if is_absolute(own):
                own = resolve_url(own, own) or own
            own, first = page_address(own), self._opened[self._first]
            self._known[Request(own)] = self._by_url[own] = self._by_content[_digest(self._first_content)] = first
        source = source_of(link)
        if source and request not in self._known:
            self.links[source] = True
        elif asking := source or self.asking:
            self.links.setdefault(asking, False)
        return request

    def request_for(self, document: Document) -> Request:
        """What was asked for to get it."""
        return self._opened[document].request

    def is_dead(self, request: Request) -> bool:
        """Whether its site has no such page, and a rule needs one. Any other failure may pass."""
        return request in self._missing and request.url in self.failures

    def first_request(self, request: Request) -> Request:
        """The one that first gave the same document."""
        known = self._known.get(request)
        return known.request if isinstance(known, _Opened) else request

    def held_for(self, link: object) -> Document | None:
        """The document that a link has led to, unless that was let go. Nothing is loaded."""
        request = self._request_for(link)
        known = self._known.get(request) if request else None
        return known.document() if isinstance(known, _Opened) else None

    def order(self) -> dict[Request, int]:
        return {request: known.order for request, known in self._known.items() if isinstance(known, _Opened)}

    def release(self) -> None:
        """Lets go of the trees. Those that nothing else holds are freed."""
        self.held, self._recalled = [], []

    def take_repeats(self) -> list[tuple[Request, str, Document]]:
        """The requests that gave a page which was already there, each with the URL that it ended at and that page."""
        repeats, self._repeats = self._repeats, []
        return repeats

    def _document(self, opened: _Opened) -> Document:
        document = opened.document()
        if document is None:
            (outcome,) = self._load([opened.request])
            page = outcome.page if isinstance(outcome, InputError) else outcome
            assert isinstance(page, RawPage), "a loader gives the same answer again"
            document = self._parsed(opened.request, page)
            document.order, opened.document, self._opened[document] = opened.order, ref(document), opened
            self._recalled.append(document)
        return document

    def queue_wanted(self) -> None:
        """Gives the misses so far their places in the next round."""
        firsts = [(min(links, key=link_order), request) for request, links in self._wanted.items()]
        for link, request in sorted(firsts, key=lambda pair: link_order(pair[0])):
            self._queue.setdefault(request, source_of(link))
        self._wanted = {}

    def load_wanted(self) -> bool:
        """Whether there was anything to load."""
        self.queue_wanted()
        queue, self._queue = self._queue, {}
        requests = [replace(request, source=self._source_request(doc)) for request, doc in queue.items()]
        taken, left = requests[: self._room], requests[self._room :]
        self._room -= len(taken)
        for request, outcome in zip(taken, self._load(taken) if taken else (), strict=True):
            self._record_outcome(request, outcome, queue[request])
        for request in left:
            self._record_outcome(request, self._limit_error, None)
        return bool(queue)

    def _source_request(self, document: Document | None) -> Request | None:
        opened = self._opened.get(document) if document else None
        return opened.request if opened else None

    def _record_outcome(self, request: Request, outcome: RawPage | ExtractionError, source: Document | None) -> None:
        self._known[request] = None
        if isinstance(outcome, BudgetError) or outcome is self._limit_error:
            self.unvisited.setdefault(str(outcome), []).append(request.url)
        elif isinstance(outcome, ExtractionError):
            if isinstance(outcome, InputError) and isinstance(outcome.page, RawPage):
                self._missing[request], self._unopened[request] = str(outcome), outcome.page
            if not (request in self._missing and request in self._may_be_missing):
                self.failures[request.url] = str(outcome)
        else:
            try:
                self._known[request] = self._open(request, outcome, source)
            except ExtractionError as error:
                self.failures[request.url] = str(error)

    def _open_missing(self, request: Request, page: RawPage) -> Any:
        """It repeats no other page."""
        if request.reader:
            return request.reader(page if page.url else replace(page, url=request.url))
        return self._hold(request, self._parsed(request, page))

    def _open(self, request: Request, page: RawPage, source: Document | None) -> Any:
        page = page if page.url else replace(page, url=request.url)
        if request.reader:
            return request.reader(page)
        twin = self._by_content.get(_digest(page.content))
        if twin and self._may_repeat(page, self._document(twin), source):
            return self._repeat(request, page, self._document(twin))
        document = self._parse(page)
        same_address = self._by_url.get(document.url)
        for earlier in (source or self._latest[self.is_crawling], same_address and self._document(same_address)):
            if earlier and self._may_repeat(page, earlier, source) and _is_same_page(document, earlier):
                return self._repeat(request, page, earlier)
        self.is_lossy |= document.is_lossy
        opened = self._by_content[_digest(page.content)] = self._by_url[document.url] = self._hold(request, document)
        return opened

    def _repeat(self, request: Request, page: RawPage, earlier: Document) -> _Opened:
        self._repeats.append((request, page.url or request.url, earlier))
        self.has_repeats = True
        return self._opened[earlier]

    def _parsed(self, request: Request, page: RawPage) -> Document:
        page = page if page.url else replace(page, url=request.url)
        try:
            return self._parse(page)
        except ExtractionError:
            if not page.is_missing:
                raise
            # The body of a 404 may be anything.
            return self._parse(replace(page, content="<html></html>", content_type=None, file_name=None))

    def _hold(self, request: Request, document: Document) -> _Opened:
        document.order = self.given_order.get(request) or len(self.given_order) + self.count
        self.count += 1
        self.held.append(document)
        self._latest[self.is_crawling] = document
        opened = self._opened[document] = _Opened(request, document.order, ref(document))
        return opened

    def _may_repeat(self, page: RawPage, earlier: Document, source: Document | None) -> bool:
        """Whether a page that is like an earlier one is that one again, and not another with an address of its own.

        A site that answers every page number past the last with the last page would otherwise never end.
        """
        before, names = earlier.page or RawPage(""), current_context().headers_read
        if before.is_missing or any(page.headers.get(name) != before.headers.get(name) for name in names):
            return False
        if self.is_crawling or earlier is (source or self._first):
            return True
        return _PAGE_NUMBER.sub("", page.url or "") == _PAGE_NUMBER.sub("", earlier.url or "")

    def _request_for(self, link: object) -> Request | None:
        try:
            return request_of(link)
        except CaptionRefusal as refusal:
            # Passed over, a caption in place of its link would end a crawl early, in silence.
            self.failures[f'"{clipped(text_of(link))}"'] = str(refusal)
            return None


def source_of(link: object) -> Document | None:
    source = link.origin if isinstance(link, Submission) else link
    return source.doc.host if isinstance(source, WebObject) else None


def link_order(link: object) -> tuple[Any, ...]:
    return (*sort_key(link.origin), link.order, link.request.url) if isinstance(link, Submission) else sort_key(link)
