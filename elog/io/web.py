"""Where `getDocument` gets its pages: the settings for fetching, and the loader that serves one input."""

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from threading import Event, Lock
from typing import TYPE_CHECKING, Any, Union

from elog.engine.page import HEADER_NAME, OWN_HEADERS, RawPage, Request, Tree
from elog.engine.values.urls import without_credentials
from elog.errors import ExtractionError, InputError, StoppedError, UsageError
from elog.io.http.urls import check_blocks, host_named, proxy_url
from elog.io.inputs.pages import as_page
from elog.io.inputs.saved import SavedPages
from elog.io.spool import Spool
from elog.limits import Limits

if TYPE_CHECKING:
    from elog.io.client import Client, Crawl
    from elog.io.http.gate import Gate

_LEAST = {"retries": 0, "max_redirects": 0, "concurrency": 1, "max_pages": 1, "max_hops": 0, "max_download": 1}
_DAY = 86_400
STOP: ContextVar[Event | None] = ContextVar("elog_stop", default=None)
"""Once it is set, the runs of this thread end at their next page."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Web:
    """Settings for fetching. They pickle, and their repr shows no secret. An invalid one raises UsageError."""

    user_agent: str | None = None
    """`Elog/VERSION` by default."""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    cookies: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    auth: str | None = field(default=None, repr=False)
    """`USER:PASSWORD`, for basic authentication."""
    proxy: str | None = field(default=None, repr=False)
    timeout: float = 30.0
    """Seconds for one request, from connecting to the last byte."""
    retries: int = 2
    retry_delay: float = 1.0
    """Seconds before the first retry. It doubles, and gives way to a longer Retry-After."""
    max_redirects: int = 10
    robots: bool = True
    delay: float = 0.0
    """Seconds between the starts of two requests to one host."""
    concurrency: int = 4
    """Requests to one host at a time."""
    max_pages: int | None = None
    """Pages for one input, itself included."""
    max_hops: int | None = None
    """Links between an input and its farthest page."""
    max_download: int = 1_000_000_000
    """Bytes for one input, after decompression."""
    allow_hosts: Sequence[str] = ()
    """Hosts that links may lead to, though their addresses are not public."""
    allow_private: bool = False
    cache: str | os.PathLike[str] | None = None
    """A WARC file. What it holds is replayed, and what is fetched is added."""
    offline: bool = False
    refresh: bool = False
    """Ask the site again for what the cache holds, and download what has changed."""
    browser: bool = False
    """Render pages in Chromium. A flow always does."""
    chromium: str | os.PathLike[str] | None = None
    """Its path. By default that in ELOG_CHROMIUM, or one on PATH."""
    headed: bool = False
    """Show its window."""
    block: Sequence[str] = ()
    """What it does not load: `images`, `scripts`, `styles`, `fonts`, or URLs, with `*` for anything."""
    screenshots: str | os.PathLike[str] | None = None
    """A folder for pictures of the pages on which flows fail."""

    def __post_init__(self) -> None:
        hosts = [self.allow_hosts] if isinstance(self.allow_hosts, str) else self.allow_hosts
        object.__setattr__(self, "allow_hosts", tuple(map(host_named, hosts)))
        object.__setattr__(self, "block", (self.block,) if isinstance(self.block, str) else tuple(self.block))
        object.__setattr__(self, "headers", dict(self.headers))
        object.__setattr__(self, "cookies", dict(self.cookies))
        self._check_numbers()
        self._check_texts()
        check_blocks(self.block)
        if self.refresh and (self.offline or self.cache is None):
            raise UsageError("refresh needs a cache, and does not go with offline")

    def open(self) -> "Client":
        """Open a client, for a `with` block. All that goes through it shares its connections and per-host limits."""
        from elog.io.client import Client

        return Client(self)

    def _check_numbers(self) -> None:
        for name, least in _LEAST.items():
            value = getattr(self, name)
            if not (value is None and name in ("max_pages", "max_hops")) and (type(value) is not int or value < least):
                raise UsageError(f"{name} must be a whole number, at least {least}, not {value!r}")
        for name, shortest in (("timeout", math.ulp(0)), ("retry_delay", 0), ("delay", 0)):
            value = getattr(self, name)
            if not isinstance(value, int | float) or not shortest <= value <= _DAY:
                bound = "above 0" if shortest else "from 0"
                raise UsageError(f"{name} must be a number of seconds {bound} and up to {_DAY:,}, not {value!r}")

    def _check_texts(self) -> None:
        """No message repeats a value, which may be a secret."""
        for name, value in {"User-Agent": self.user_agent or "", **self.headers}.items():
            _check_pair("header", name, value)
            if name.lower() in OWN_HEADERS:
                raise UsageError(f"the header {name} cannot be set")
        for name, value in self.cookies.items():
            _check_pair("cookie", name, value)
            if ";" in value:
                raise UsageError(f"the value of the cookie {name} holds a semicolon")
        if self.auth is not None and ":" not in self.auth:
            raise UsageError("write auth as USER:PASSWORD")
        if self.proxy is not None:
            proxy_url(self.proxy)


def _check_pair(kind: str, name: str, value: object) -> None:
    if not HEADER_NAME.fullmatch(name):
        raise UsageError(f"the name of a {kind} is empty, or holds a space or a separator")
    if not isinstance(value, str) or not value.isprintable():
        raise UsageError(f"the value of the {kind} {name} must be one line of text")


class Progress:
    """How the runs that share it are getting on."""

    def __init__(self) -> None:
        self.on_page: Callable[[], None] = lambda: None
        """Called for each page that is asked for."""
        self.unfinished: dict[object, Callable[[ExtractionError], Any]] = {}
        """For each run that is under way, what gives its result so far."""


class LazyClient:
    """Opens its client when a page is first asked for, so that a run on files starts no slower."""

    def __init__(self, web: Web, gate: "Gate | None" = None) -> None:
        self.web, self._gate, self._lock = web, gate, Lock()
        self.progress = Progress()
        self._client: Client | None = None
        if web.cache is not None:  # an unusable cache is a wrong call, not a fault of one page
            self._opened()

    def crawl(self, url: str | None, limits: Limits) -> "Crawl":
        return self._opened().crawl(url, limits)

    def _opened(self) -> "Client":
        from elog.io.client import Client

        with self._lock:
            self._client = self._client or Client(self.web, gate=self._gate)
            return self._client


Pages = Union[Mapping[str, Any], Callable[[str], Any], os.PathLike[str], LazyClient, "Client"]


class PageLoader:
    """Asks once for each page, however often the rules are run again. `url` is the one that the user named."""

    def __init__(self, pages: Pages | None, url: str | None, limits: Limits) -> None:
        self._url, self._limits = url, limits
        self._known = Spool()
        self.progress = pages.progress if isinstance(pages, LazyClient) else Progress()
        self._pages: Mapping[str, Any] | Callable[[str], Any] | None = None
        self._client: Client | LazyClient | None = None
        if isinstance(pages, os.PathLike):
            self._pages = SavedPages(Path(pages), limits, url)
        elif pages is None or isinstance(pages, Mapping) or callable(pages):
            self._pages = pages
        elif hasattr(pages, "crawl"):
            self._client = pages
        else:
            kind = type(pages).__name__
            raise TypeError(f"pages come from a Web, a client, a mapping, a function or a Path, not {kind}")

    def first_page(self) -> RawPage:
        """The input itself. Raises ExtractionError."""
        if self._crawl:
            return self._crawl.first_page()
        url = without_credentials(self._url or "")
        page = self._from_caller(Request(url))
        return page if page.url else replace(page, url=url)

    def __call__(self, requests: Sequence[Request]) -> Iterator[RawPage | ExtractionError]:
        new = [request for request in requests if request not in self._known]
        outcomes = self._crawl.load(new) if self._crawl else map(self._outcome, new)
        for request in requests:
            if request in self._known:
                yield self._known[request]
            else:
                self._known[request] = outcome = next(outcomes)
                self.progress.on_page()
                stop = STOP.get()
                if stop and stop.is_set():
                    raise StoppedError("the crawl was cancelled")
                yield outcome

    def renew(self, requests: Sequence[Request]) -> list[Request]:
        """Forgets those of these pages that a cache gave, so that they are fetched anew, and returns them."""
        stale = [request for request in requests if self._crawl and self._crawl.distrust(request)]
        for request in stale:
            self._known.forget(request)
        return stale

    @cached_property
    def _crawl(self) -> "Crawl | None":
        return self._client.crawl(self._url, self._limits) if self._client else None

    def _outcome(self, request: Request) -> RawPage | ExtractionError:
        try:
            return self._from_caller(request)
        except ExtractionError as error:
            return error.with_traceback(None)

    def _from_caller(self, request: Request) -> RawPage:
        if self._pages is None:
            raise InputError("`extract` fetches nothing by itself; use `crawl`, or give it `pages`")
        if request.form and request.form.body is not None:
            raise InputError("saved pages cannot answer a posted form; record the crawl with --cache")
        try:
            given = self._pages.get(request.url) if isinstance(self._pages, Mapping) else self._pages(request.url)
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
