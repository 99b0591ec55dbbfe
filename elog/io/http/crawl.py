"""The pages of one input: its session, its budgets, and how far each page is from the first."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from queue import SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING, TypeVar

from elog.engine.page import FIRST, RawPage, Request
from elog.errors import BudgetError, ExtractionError, LimitError
from elog.io.http.errors import FetchError
from elog.io.http.exchange import HttpResponse, refusal
from elog.io.http.guard import Permit, Zone
from elog.io.http.session import Fetched, HttpSession, Visit
from elog.io.http.urls import Url, parse_url
from elog.limits import Limits
from elog.text import counted

if TYPE_CHECKING:
    from elog.io.http.client import Client

# Work in threads, with the results in order.


A = TypeVar("A")
B = TypeVar("B")
_AHEAD = 4


def in_order(work: Callable[[A], B], items: Iterable[A], threads: int) -> Iterator[B]:
    """Runs only a little ahead of its reader, and starts nothing more once it is closed.

    ThreadPoolExecutor is not used, as Ctrl-C would then wait for every slow server.
    """
    if threads == 1:
        yield from map(work, items)
        return
    tasks: SimpleQueue[tuple[A, Future[B]] | None] = SimpleQueue()
    waiting: deque[Future[B]] = deque()
    started = 0
    try:
        for item in items:
            waiting.append(Future())
            tasks.put((item, waiting[-1]))
            if started < threads:
                Thread(target=_serve, args=(work, tasks), daemon=True).start()
                started += 1
            if len(waiting) >= _AHEAD * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()
        for _ in range(started):
            tasks.put(None)


def _serve(work: Callable[[A], B], tasks: SimpleQueue[tuple[A, Future[B]] | None]) -> None:
    for item, future in iter(tasks.get, None):
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work(item))
            except BaseException as error:
                future.set_exception(error)


# The pages of one input: its session, its budgets, and how far each page is from the first.


_MOST_THREADS = 32


@dataclass(frozen=True, slots=True)
class _Place:
    """What a page hands down to those that it links to."""

    url: str | None
    hops: int
    reach: Zone
    trail: str


class Crawl:
    """`url` is the input's, as the user gave it. Budgets are spent in the order of the requests, not of the answers."""

    def __init__(self, client: "Client", url: str | None, limits: Limits) -> None:
        self.client, self._web, self._limits, self._url = client, client.web, limits, url
        home = _parsed(url)
        self._hosts = frozenset([*self._web.allow_hosts, *([home.host] if home else [])])
        self.session = HttpSession(self._web, home)
        self._pages, self._bytes = 1, 0
        # A page that was handed in may have come from anywhere.
        self._latest = _Place(url, 0, Zone.PUBLIC, "")
        """The place of a URL that rules put together, from the text of any page so far."""
        self._places = {FIRST: self._latest}

    def first_page(self) -> RawPage:
        """Raises ExtractionError."""
        self._latest = _Place(None, -1, Zone.LINK_LOCAL, "")
        self._pages, request = 0, Request(self._url or "")
        (outcome,) = self.load([request])
        if isinstance(outcome, ExtractionError):
            raise outcome
        self._places[FIRST] = self._places[request]
        return outcome

    def first_permit(self) -> Permit:
        return Permit(self._hosts, Zone.LINK_LOCAL)

    def load(self, requests: Sequence[Request]) -> Iterator[RawPage | ExtractionError]:
        """One round. Each request gets its page or the reason why there is none, in order."""
        places = [self._place_of(request) for request in requests]
        plans = list(map(self._plan, requests, places))
        visits = [plan for plan in plans if isinstance(plan, Visit)]
        outcomes = in_order(self._try, visits, self._threads_for(visits))
        for request, place, plan in zip(requests, places, plans, strict=True):
            if isinstance(plan, ExtractionError):
                yield plan
            elif self._bytes > self._web.max_download:
                yield self._spent()
            elif isinstance(outcome := next(outcomes), Fetched):
                yield self._accept(request, place, outcome)
            else:
                yield outcome

    def _place_of(self, request: Request) -> _Place:
        source = self._places.get(request.source, self._latest) if request.source else self._latest
        trail = source.trail
        if request.form and request.form.body is not None:
            trail = sha256(f"{trail} {source.url} {request.url} {request.form.gist}".encode()).hexdigest()[:32]
        return _Place(source.url, source.hops + 1, source.reach, trail)

    def _plan(self, request: Request, place: _Place) -> Visit | ExtractionError:
        web, form = self._web, request.form
        try:
            url = parse_url(form.url if form else request.url)
        except FetchError as error:
            is_relative = self._url is None and "//" not in request.url and ":" not in request.url
            return FetchError("the page has no address; give it with --base-url", "gone") if is_relative else error
        if web.max_hops is not None and place.hops > web.max_hops:
            return BudgetError(f"the crawl has reached depth {web.max_hops:,}", "max_hops")
        if web.max_pages is not None and self._pages >= web.max_pages:
            return BudgetError(f"the crawl has taken {counted(web.max_pages, 'page')}", "max_pages")
        if self._bytes >= web.max_download:
            return self._spent()
        self._pages += 1
        permit = Permit(self._hosts, Zone.LINK_LOCAL if web.allow_private else place.reach)
        cap = min(self._limits.max_bytes, web.max_download - self._bytes)
        visit = Visit(url, self.session, permit, cap, _parsed(place.url), trail=place.trail, is_rendered=web.browser)
        if form is None:
            return visit
        shown = None if form.url == request.url else request.url
        return replace(visit, body=form.body, content_type=form.content_type, shown=shown)

    def _threads_for(self, visits: Sequence[Visit]) -> int:
        """Posted forms go one at a time, as a site may keep the last one's values in the session."""
        if len(visits) < 2 or any(visit.body is not None for visit in visits):
            return 1
        hosts, each = len({visit.url.authority for visit in visits}), self._web.concurrency
        return min(hosts * each, max(each, _MOST_THREADS))

    def _try(self, visit: Visit) -> Fetched | ExtractionError:
        try:
            return self._spent() if self._bytes > self._web.max_download else self.client.visit(visit)
        except ExtractionError as error:
            return error.with_traceback(None)

    def _accept(self, request: Request, place: _Place, fetched: Fetched) -> RawPage | ExtractionError:
        if error := refusal(HttpResponse(fetched.status, fetched.headers, b"")):
            return error
        if len(fetched.body) > self._limits.max_bytes:
            return LimitError(f"the page is larger than {self._limits.max_bytes:,} bytes", "max_bytes")
        self._bytes += len(fetched.body) + fetched.extra_bytes
        if self._bytes > self._web.max_download:
            return self._spent()
        place = self._places[request] = replace(place, url=fetched.url, reach=min(place.reach, *fetched.zones.values()))
        latest = self._latest
        self._latest = replace(place, hops=max(place.hops, latest.hops), reach=min(place.reach, latest.reach))
        return fetched.page()

    def _spent(self) -> BudgetError:
        return BudgetError(f"the crawl would download more than {self._web.max_download:,} bytes", "max_download")


def _parsed(url: str | None) -> Url | None:
    with suppress(FetchError):
        return parse_url(url) if url else None
    return None
