"""The pages that a wrapper's links have led to from one open page. Running the wrapper fetches none by itself."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy

from elog.engine.dom.document import Document
from elog.engine.page import RawPage, Request
from elog.engine.runtime.documents import Loader
from elog.errors import BudgetError, ExtractionError
from elog.io.web import PageLoader, Web
from elog.limits import Limits
from elog.wrappers.extraction import Extractor


class UnfollowedError(BudgetError):
    def __str__(self) -> str:
        return "the studio follows links only when asked"


class Trail:
    """With `browser`, its pages are rendered, as the first was."""

    def __init__(self, start: Document, *, browser: bool = False) -> None:
        self.start, self.browser = start, browser
        self.fetched: dict[Request, RawPage | ExtractionError] = {}
        self._documents: dict[int, Document] = {}

    def loader(self, unfollowed: list[Request]) -> Loader:
        """It notes the requests that it has no answer for."""

        def load(requests: Sequence[Request]) -> list[RawPage | ExtractionError]:
            unfollowed.extend(request for request in requests if request not in self.fetched)
            return [self.fetched.get(request) or UnfollowedError("not followed", "max_pages") for request in requests]

        return load

    def sharing_documents(self, extractor: Extractor) -> Extractor:
        """One whose runs all have the same tree for a page, which is then the one that the user points at."""

        def parse_page(page: RawPage) -> Document:
            if id(page) not in self._documents:
                self._documents[id(page)] = extractor.parse_page(page)  # which keeps the page, and so its id
            return self._documents[id(page)]

        shared = copy(extractor)
        shared.parse_page = parse_page  # type: ignore[method-assign]
        return shared

    @contextmanager
    def fetching(self) -> Iterator[Loader]:
        """A loader that adds to the trail, under the address guard and robots.txt as in any crawl."""
        # Someone is waiting, and can ask again.
        with Web(browser=self.browser, retries=0).open() as client:
            load = PageLoader(client, self.start.url, Limits())

            def fetch(requests: Sequence[Request]) -> list[RawPage | ExtractionError]:
                self.fetched.update(zip(requests, load(requests), strict=True))
                return [self.fetched[request] for request in requests]

            yield fetch

    def forget_failures(self) -> None:
        self.fetched = {request: page for request, page in self.fetched.items() if isinstance(page, RawPage)}
