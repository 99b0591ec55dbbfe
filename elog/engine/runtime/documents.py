"""The documents of one extraction. The engine reads nothing itself: it is handed a loader."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from elog.engine.builtins.links import CaptionRefusal
from elog.engine.builtins.requests import Submission, request_of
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


class Documents:
    """Loads each URL once. A rule's misses are noted, loaded together in document order, and the rule runs again, so
    that the order of documents does not depend on the order of evaluation."""

    def __init__(
        self, first: Document, content: object, load: Loader, parse: Callable[[RawPage], Document], limit: int
    ) -> None:
        self._load, self._parse, self._room = load, parse, limit
        self._first = Element(first.top, first)
        self._first_content = content
        self._limit_error = LimitError(f"the rules load more than {limit:,} documents", "max_documents")
        self._known: dict[Request, Any] = {}
        """A document node, what the request's reader gave, or None where there is nothing."""
        self._missing: dict[Request, str] = {}
        """Why there is no page, for those that were answered with 404 or 410."""
        self._may_be_missing = set[Request]()
        self._unopened: dict[Request, RawPage] = {}
        """Such answers, until a rule asks to see one."""
        self._by_content: dict[object, Element] = {}
        self._by_url: dict[str | None, Element] = {}
        self.requests: dict[Document, Request] = {first: FIRST}
        """What was asked for to get each document, in the order of loading."""
        self.repeats: list[tuple[Request, str, Document]] = []
        """The requests that gave a page which was already there, each with the URL that it ended at and that page."""
        self.links: dict[Document, bool] = {}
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
        self.unvisited: dict[str, list[str]] = {}
        """For each budget that ran out, the URLs that it kept from being loaded."""

    def get(self, link: object, may_be_missing: bool = False) -> Any:
        """The document node, or what the request's reader makes of the page. None until it is loaded."""
        request = self._request_for(link)
        if request is None:
            return None
        if not self._known:
            own = self._first.doc.url or ""
            if is_absolute(own):
                own = resolve_url(own, own) or own
            own = own.partition("#")[0]
            self._known[Request(own)] = self._by_url[own] = self._by_content[self._first_content] = self._first
        is_new, source = request not in self._known, _source_of(link)
        if is_new:
            self._wanted.setdefault(request, []).append(link)
            if may_be_missing:
                self._may_be_missing.add(request)
        if source and is_new:
            self.links[source] = True
        elif asking := source or self.asking:
            self.links.setdefault(asking, False)
        if request in self._missing and not may_be_missing:
            self.failures[request.url] = self._missing[request]
            return None
        if request in self._unopened:
            self._known[request] = self._open_missing(request, self._unopened.pop(request))
        return self._known.get(request)

    def queue_wanted(self) -> None:
        """Gives the misses so far their places in the next round."""
        firsts = [(min(links, key=_order), request) for request, links in self._wanted.items()]
        for link, request in sorted(firsts, key=lambda pair: _order(pair[0])):
            self._queue.setdefault(request, _source_of(link))
        self._wanted = {}

    def load_wanted(self) -> bool:
        """Whether there was anything to load."""
        self.queue_wanted()
        queue, self._queue = self._queue, {}
        requests = [replace(request, source=self.requests.get(doc) if doc else None) for request, doc in queue.items()]
        taken, left = requests[: self._room], requests[self._room :]
        self._room -= len(taken)
        for request, outcome in zip(taken, self._load(taken) if taken else (), strict=True):
            self._record_outcome(request, outcome, queue[request])
        for request in left:
            self._record_outcome(request, self._limit_error, None)
        return bool(queue)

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
        """It repeats no other page, and its body may be anything."""
        page = page if page.url else replace(page, url=request.url)
        if request.reader:
            return request.reader(page)
        try:
            document = self._parse(page)
        except ExtractionError:
            document = self._parse(replace(page, content="<html></html>", content_type=None, file_name=None))
        document.order = len(self.requests)
        self.requests[document] = request
        return Element(document.top, document)

    def _open(self, request: Request, page: RawPage, source: Document | None) -> Any:
        page = page if page.url else replace(page, url=request.url)
        if request.reader:
            return request.reader(page)
        twin = self._by_content.get(page.content)
        if twin and self._may_repeat(page, twin.doc, source):
            self.repeats.append((request, page.url or request.url, twin.doc))
            return twin
        document = self._parse(page)
        same_address = self._by_url.get(document.url)
        for earlier in (source or next(reversed(self.requests)), same_address and same_address.doc):
            if earlier and self._may_repeat(page, earlier, source) and _is_same_page(document, earlier):
                self.repeats.append((request, page.url or request.url, earlier))
                return Element(earlier.top, earlier)
        document.order = len(self.requests)
        self.requests[document] = request
        self.is_lossy |= document.is_lossy
        top = self._by_content[page.content] = self._by_url[document.url] = Element(document.top, document)
        return top

    def _may_repeat(self, page: RawPage, earlier: Document, source: Document | None) -> bool:
        """Whether a page that is like an earlier one is that one again, and not another with an address of its own.

        A site that answers every page number past the last with the last page would otherwise never end.
        """
        before, names = earlier.page or RawPage(""), current_context().headers_read
        if before.is_missing or any(page.headers.get(name) != before.headers.get(name) for name in names):
            return False
        if self.is_crawling or earlier is (source or self._first.doc):
            return True
        return _PAGE_NUMBER.sub("", page.url or "") == _PAGE_NUMBER.sub("", earlier.url or "")

    def _request_for(self, link: object) -> Request | None:
        try:
            return request_of(link)
        except CaptionRefusal as refusal:
            # Passed over, a caption in place of its link would end a crawl early, in silence.
            self.failures[f'"{clipped(text_of(link))}"'] = str(refusal)
            return None


def _source_of(link: object) -> Document | None:
    source = link.origin if isinstance(link, Submission) else link
    return source.doc.host if isinstance(source, WebObject) else None


def _order(link: object) -> tuple[Any, ...]:
    return (*sort_key(link.origin), link.order, link.request.url) if isinstance(link, Submission) else sort_key(link)
