"""Serves `getDocument` for one input, from the web or from pages that the caller has."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, Union

from elog.engine.page import RawPage, Request, Tree
from elog.engine.values.urls import without_credentials
from elog.errors import ExtractionError, InputError
from elog.io.http.settings import Web
from elog.io.inputs.pages import as_page
from elog.io.inputs.saved import SavedPages
from elog.limits import Limits

if TYPE_CHECKING:
    from elog.io.http.client import Client
    from elog.io.http.crawl import Crawl
    from elog.io.http.gate import Gate


class LazyClient:
    """Opens its client when a page is first asked for, so that a run on files starts no slower."""

    def __init__(self, web: Web, gate: "Gate | None" = None) -> None:
        self.web, self._gate, self._lock = web, gate, Lock()
        self._client: Client | None = None
        if web.cache is not None:  # an unusable cache is a wrong call, not a fault of one page
            self._opened()

    def crawl(self, url: str | None, limits: Limits) -> "Crawl":
        return self._opened().crawl(url, limits)

    def _opened(self) -> "Client":
        from elog.io.http.client import Client

        with self._lock:
            self._client = self._client or Client(self.web, gate=self._gate)
            return self._client


Pages = Union[Mapping[str, Any], Callable[[str], Any], os.PathLike[str], LazyClient, "Client"]


class PageLoader:
    """Asks once for each page, however often the rules are run again. `url` is the one that the user named."""

    def __init__(self, pages: Pages | None, url: str | None, limits: Limits) -> None:
        self._url, self._limits = url, limits
        self._known: dict[Request, RawPage | ExtractionError] = {}
        self._pages: Mapping[str, Any] | Callable[[str], Any] | None = None
        self._client: Client | LazyClient | None = None
        self._crawl: Crawl | None = None
        if isinstance(pages, os.PathLike):
            self._pages = SavedPages(Path(pages), limits, url)
        elif pages is None or isinstance(pages, Mapping) or callable(pages):
            self._pages = pages
        elif hasattr(pages, "crawl"):
            self._client = pages
        else:
            raise TypeError(
                f"pages come from a Web, a client, a mapping, a function or a Path, not {type(pages).__name__}"
            )

    def first_page(self) -> RawPage:
        """The input itself. Raises ExtractionError."""
        if crawl := self._started():
            return crawl.first_page()
        page = self._from_caller(Request(url := without_credentials(self._url or "")))
        return page if page.url else replace(page, url=url)

    def __call__(self, requests: Sequence[Request]) -> Iterator[RawPage | ExtractionError]:
        new = [request for request in requests if request not in self._known]
        outcomes = crawl.load(new) if (crawl := self._started()) else map(self._outcome, new)
        for request in requests:
            if request not in self._known:
                self._known[request] = next(outcomes)
            yield self._known[request]

    def _started(self) -> "Crawl | None":
        if self._client and not self._crawl:
            self._crawl = self._client.crawl(self._url, self._limits)
        return self._crawl

    def _outcome(self, request: Request) -> RawPage | ExtractionError:
        try:
            return self._from_caller(request)
        except ExtractionError as error:
            return error.with_traceback(None)

    def _from_caller(self, request: Request) -> RawPage:
        if (pages := self._pages) is None:
            raise InputError("`extract` fetches nothing by itself; use `crawl`, or give it `pages`")
        if request.form and request.form.body is not None:
            raise InputError("saved pages cannot answer a posted form; record the crawl with --cache")
        try:
            given = pages.get(request.url) if isinstance(pages, Mapping) else pages(request.url)
        except ExtractionError:
            raise
        except Exception as error:
            raise InputError(f"{type(error).__name__}: {error}") from error
        if given is None:
            raise InputError("it is not among the given pages")
        page = as_page(given, None, self._limits)
        if isinstance(page, Tree):
            raise TypeError("`pages` must give markup, a Path or a response, not a parsed tree")
        return page
