"""The documents of one extraction. The engine reads nothing itself: it is handed a loader."""

from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urljoin

from elog.builtins.reading import read_url, written_url
from elog.dom.document import Document, is_absolute
from elog.dom.objects import Element, WebObject, sort_key
from elog.errors import ExtractionError, LimitError
from elog.page import Page
from elog.values.urls import resolve_url

Loader = Callable[[str], Page]


class Documents:
    """Loads each URL once. A rule's misses are noted, loaded together in document order, and the rule runs again, so
    that the order of documents does not depend on the order of evaluation."""

    def __init__(
        self, first: Document, content: object, load: Loader, parse: Callable[[Page], Document], limit: int
    ) -> None:
        self._load, self._parse, self._limit = load, parse, limit
        self._first, self._first_content = Element(first.top, first), content
        self._by_url: dict[str, Element | None] = {}
        self._by_content: dict[object, Element] = {}
        self._wanted: dict[str, list[object]] = {}
        self.failures: dict[str, str] = {}

    def get(self, link: object) -> Element | None:
        url = self._address(link)
        if url is None:
            return None
        if not self._by_url:
            own = self._first.doc.url or ""
            self._by_url[(resolve_url(own, own) or own if is_absolute(own) else own).partition("#")[0]] = self._first
            self._by_content[self._first_content] = self._first
        if url not in self._by_url:
            self._wanted.setdefault(url, []).append(link)
        return self._by_url.get(url)

    def load_wanted(self) -> bool:
        """Whether there was anything to load."""
        wanted, self._wanted = self._wanted, {}
        for url in sorted(wanted, key=lambda url: min(map(sort_key, wanted[url]))):
            if len(self._by_url) > self._limit:
                raise LimitError(f"the rules load more than {self._limit:,} documents", "max_documents")
            try:
                self._by_url[url] = self._open(url)
            except ExtractionError as error:
                self._by_url[url], self.failures[url] = None, str(error)
        return bool(wanted)

    def _open(self, url: str) -> Element:
        page = self._load(url)
        # A site that answers every page number past the last with the last page would otherwise never end.
        if page.content not in self._by_content:
            document = self._parse(page if page.url else replace(page, url=url))
            document.order = len(self._by_content)
            self._by_content[page.content] = Element(document.top, document)
        return self._by_content[page.content]

    def _address(self, link: object) -> str | None:
        doc = link.doc if isinstance(link, WebObject) else self._first.doc
        try:
            url = read_url(link) if doc.base_url else urljoin(doc.url or "", written_url(link).strip())
        except ValueError:
            return None
        if url is None or url.lower().startswith(("javascript:", "mailto:", "tel:")):
            return None
        return url.partition("#")[0]
