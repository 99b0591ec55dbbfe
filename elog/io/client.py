"""The client, which fetches through the cache, the address guard, robots.txt and the gate, and its crawls."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from threading import Event, Lock
from time import monotonic
from typing import TYPE_CHECKING, Self, TypeVar

from elog.engine.page import FIRST, MISSING, RawPage, Request, route_of
from elog.engine.secrets import hide_query
from elog.errors import BudgetError, ExtractionError, LimitError
from elog.io.http.cache import Cache
from elog.io.http.errors import FetchError, too_many_redirects
from elog.io.http.gate import Gate, LocalGate
from elog.io.http.guard import AddressGuard, Permit, Proxies, Route, Zone
from elog.io.http.revalidation import can_revalidate, completed, conditions
from elog.io.http.session import Exchange, HttpResponse, HttpSession, Visit, cookie_names, default_user_agent, refusal
from elog.io.http.threads import Memo, in_order
from elog.io.http.tokens import lacks_token
from elog.io.http.urls import parse_url, url_or_none
from elog.io.inputs.refresh import refresh_target
from elog.limits import Limits
from elog.text import counted

if TYPE_CHECKING:
    from protego import Protego

    from elog.io.browser.chromium import Browsers
    from elog.io.http.transport import HttpFetcher
    from elog.io.web import Web

T = TypeVar("T")
LONGEST_WAIT = 120
"""Seconds. A site that asks for more is given up on."""
_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
_ROBOTS_SECONDS = 86_400
_ROBOTS_BYTES = 512_000
_MOST_THREADS = 32


class Client:
    """Fetches pages with the settings of a `Web`, whose `open` makes one. Threads can share it.

    `gate` holds the limits for each host, and `http` makes the requests, a browser's too.
    """

    def __init__(
        self, web: "Web", gate: Gate | None = None, http: "HttpFetcher | None" = None, guard: AddressGuard | None = None
    ) -> None:
        self.web, self.gate, self.guard = web, gate or LocalGate(), guard or AddressGuard()
        self._http, self.proxies = http, Proxies(web.proxy)
        self._browsers: Browsers | None = None
        self._cache = None if web.cache is None else Cache(Path(web.cache), offline=web.offline)
        self._robots = Memo["Protego"](_ROBOTS_SECONDS)
        self._away_until: dict[str, float] = {}
        self._lock, self._closed = Lock(), Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End its browsers and connections. Later requests fail."""
        self._closed.set()
        if self._browsers:
            self._browsers.close()
        if self._http:
            self._http.close()

    def get(self, url: str, limits: Limits | None = None) -> RawPage:
        """Fetch `url`, for any function that takes a page. Raises InputError, or LimitError past one of `limits`."""
        return self.crawl(url, limits or Limits()).first_page()

    def crawl(self, url: str | None, limits: Limits) -> "Crawl":
        """A new session with fresh budgets, for the input at this URL."""
        return Crawl(self, url, limits)

    def visit(self, visit: Visit) -> HttpResponse:
        """A page, or the news that there is none. Raises FetchError on all else. The body may be over its cap."""
        return self._cached(visit, self._rendered if visit.is_rendered else self._fetched)

    def relay(self, visit: Visit) -> HttpResponse:
        """One request of a browser, which follows redirects itself. It is cached only if it has a trail."""
        return self._cached(visit, self._relayed) if visit.trail else self._relayed(visit)

    def browsers(self) -> "Browsers":
        with self._lock:
            if self._browsers is None:
                from elog.io.browser.chromium import Browsers

                self._browsers = Browsers(self.web)
            return self._browsers

    def _cached(self, visit: Visit, fetch: Callable[[Visit], HttpResponse]) -> HttpResponse:
        stored = self._cache.find(visit) if self._cache and not (self.web.refresh or visit.is_fresh) else None
        if stored and (self.web.offline or not _is_blank(visit, stored)):
            for host, zone in stored.zones.items():
                visit.permit.check(host, zone)
            with visit.session.catching_up:
                visit.session.lacking |= dict.fromkeys(stored.sets_cookies, visit)
            return stored
        if self.web.offline:
            cause = f"it is not in the cache {self.web.cache}" if self._cache else "there is no cache to take it from"
            raise FetchError(f"{cause}, and fetching is off", "gone")
        if lacks_token(visit):
            cause = "it is not in the cache, and it needs a token, which the cache does not keep"
            raise FetchError(f"{cause}; record again with --refresh or Web(refresh=True)", "gone")
        self._catch_up(visit)
        earlier = self._cache.find_exact(visit) if self._cache else None
        is_conditional = earlier and can_revalidate(visit, earlier) and not _is_blank(visit, earlier)
        fetched = fetch(replace(visit, stored=earlier) if is_conditional else visit)
        if self._cache and len(fetched.body) <= visit.max_bytes:
            self._cache.add(visit, fetched, earlier)
        return fetched

    def _catch_up(self, visit: Visit) -> None:
        """Gets the cookies that replayed pages would have set. Without them, the site would answer a stranger."""
        session = visit.session
        with session.catching_up:
            by_request = {(one.method, one.name): one for one in session.lacking.values()}
            setters = [one for request, one in by_request.items() if request != (visit.method, visit.name)]
            # A form is not sent twice, and its one-time token would not fit a new session.
            if setters and (visit.body is not None or visit.trail or any(one.trail for one in setters)):
                cause = "it is not in the cache, and it needs cookies, which the cache does not keep"
                raise FetchError(f"{cause}; record again with --refresh or Web(refresh=True)", "gone")
            for setter in setters:
                (self._rendered if setter.is_rendered else self._fetched)(setter)
            session.lacking.clear()

    def _fetched(self, visit: Visit) -> HttpResponse:
        def fetch(hop: Visit, route: Route) -> HttpResponse:
            answer = completed(hop, self._fetch_page(hop, route))
            error = refusal(answer)
            if error and error.trouble == "blocked":
                error.answer = replace(answer, cookies=(), url=hop.name)
                raise error
            # A browser follows these itself, once the page's scripts have had their say.
            target = (
                None
                if answer.status >= 300 or hop.is_rendered
                else refresh_target(replace(answer, url=str(hop.url)).page())
            )
            return replace(answer, status=303, headers={"location": target}) if target else answer

        return self._follow(visit, fetch)

    def _rendered(self, visit: Visit) -> HttpResponse:
        from elog.io.browser.window import needs_rendering, render

        fetched = self._fetched(visit)
        if not needs_rendering(visit, fetched):
            return fetched
        rendered = self._retrying(lambda: render(self, visit, fetched), is_repeatable=False)
        kept = {name: value for name, value in fetched.headers.items() if name != "content-disposition"}
        return replace(rendered, headers={**kept, **rendered.headers}) if rendered.url == fetched.url else rendered

    def _relayed(self, visit: Visit) -> HttpResponse:
        route = self._route(visit)
        answer = self._fetch_page(visit, route) if _role(visit) == "page" else self._exchange(visit, route)
        zones = {visit.url.host: route.zone}
        return replace(answer, url=visit.name, zones=zones, sets_cookies=cookie_names(answer.cookies))

    def _follow(self, visit: Visit, fetch: Callable[[Visit, Route], HttpResponse]) -> HttpResponse:
        zones: dict[str, Zone] = {}
        sets_cookies = frozenset[str]()
        for hops in range(self.web.max_redirects + 1):
            try:
                route = self._route(visit)
                answer = fetch(visit, route)
            except FetchError as error:
                error.args = (f"it redirects to {visit.url.origin}: {error}",) if hops else error.args
                raise
            zones[visit.url.host] = route.zone
            sets_cookies |= cookie_names(answer.cookies)
            if not answer.is_redirect:
                return replace(answer, cookies=(), url=visit.name, zones=zones, sets_cookies=sets_cookies)
            visit = self._redirected(visit, answer, route.zone)
        raise too_many_redirects(self.web.max_redirects)

    def _redirected(self, visit: Visit, answer: HttpResponse, zone: Zone) -> Visit:
        try:
            url = parse_url(_ascii(answer.headers["location"]), visit.url)
        except FetchError as error:
            raise FetchError(f"its redirect is not followed: {error}", "gone") from None
        if not visit.url.vouches_for(url):
            visit = replace(visit, headers=())
        if answer.status < 307:
            headers = tuple(pair for pair in visit.headers if visit.body is None or pair[0] != "content-type")
            visit = replace(visit, body=None, content_type=None, headers=headers)
        elif visit.body is not None:
            visit.url.check_reposting(url)
        permit = visit.permit if self.web.allow_private else replace(visit.permit, reach=min(visit.permit.reach, zone))
        # A redirect may repeat the query, password and all.
        shown = visit.shown and url.origin + url.target.partition("?")[0]
        if visit.secrets and not shown and hide_query(url.target)[1]:
            shown = hide_query(str(url))[0]
        return replace(visit, url=url, permit=permit, shown=shown)

    def _route(self, visit: Visit) -> Route:
        is_proxied = self.proxies.choose(visit.url) is not None
        return self._retrying(lambda: self.guard.route(visit.url.host, visit.permit, proxied=is_proxied))

    def _fetch_page(self, visit: Visit, route: Route) -> HttpResponse:
        delay = 0.0
        if self.web.robots:
            rules = self._robots.get(visit.url.origin, lambda: self._read_robots(visit))
            if not rules.can_fetch(str(visit.url), self.user_agent):
                raise FetchError("robots.txt forbids it; --no-robots or Web(robots=False) overrides that", "blocked")
            delay = min(LONGEST_WAIT, rules.crawl_delay(self.user_agent) or 0)
        return self._exchange(visit, route, delay)

    def _read_robots(self, visit: Visit) -> "Protego":
        """By RFC 9309: a missing or forbidden file allows everything, and a site that is down nothing."""
        from protego import Protego

        url = replace(visit.url, target="/robots.txt")
        try:
            fetched = self._follow(Visit(url, visit.session, visit.permit, _ROBOTS_BYTES), self._exchange)
        except FetchError as error:
            if error.trouble != "down":
                return Protego.parse("")
            raise FetchError(f"{error} (while asking for robots.txt)") from None
        text = fetched.body[:_ROBOTS_BYTES].decode("utf-8-sig", "replace")
        return Protego.parse(text if fetched.status < 300 else "")

    def _exchange(self, visit: Visit, route: Route, crawl_delay: float = 0) -> HttpResponse:
        """Raises FetchError where the site stays down."""
        url, host, role = visit.url, visit.url.authority, _role(visit)

        def attempt() -> HttpResponse:
            away = self._away_until.get(host, 0) - monotonic()
            if away > 0:
                raise FetchError(f"the site has asked for a pause, with {away:,.0f} s to go", retry_after=float("inf"))
            if role != "asset":
                self.gate.enter(host, self.web.concurrency, max(self.web.delay, crawl_delay))
            if role == "data":  # a long poll would keep its place for as long as the site likes
                self.gate.leave(host)
            try:
                if self._closed.is_set():
                    raise FetchError("the client is closed", "blocked")
                parts = route.addresses, self.proxies.choose(url), self.web.timeout, visit.max_bytes, not visit.relayed
                answer = self.fetcher().fetch(Exchange(url, self._headers(visit), visit.method, visit.body, *parts))
                if answer.cookies and not visit.relayed:
                    visit.session.keep_cookies(url, answer.cookies)
                error = refusal(answer)
                if error and error.trouble == "down":
                    self._hold_back(host, error)
                    error.answer = replace(answer, cookies=(), url=visit.name)
                    raise error
                return answer
            finally:
                if role == "page":
                    self.gate.leave(host)

        return self._retrying(attempt, is_repeatable=visit.method in ("GET", "HEAD", "OPTIONS"))

    def _hold_back(self, host: str, error: FetchError) -> None:
        """Retry-After is meant for the whole client, not for one of its threads."""
        if error.retry_after and error.retry_after > LONGEST_WAIT:
            self._away_until[host] = monotonic() + error.retry_after
            pause = f"a pause of {error.retry_after:,.0f} s, but Elog waits for {LONGEST_WAIT} s at most"
            error.args = (f"{error}, and the site asks for {pause}",)
        elif error.retry_after:
            self.gate.pause(host, error.retry_after)

    def _retrying(self, attempt: Callable[[], T], *, is_repeatable: bool = True) -> T:
        for number in range(self.web.retries):
            try:
                return attempt()
            except FetchError as error:
                asked = error.retry_after or 0
                if error.trouble != "down" or asked > LONGEST_WAIT or not (is_repeatable or error.harmless):
                    raise
                # The spread keeps threads that failed together from coming back together.
                back_off = self.web.retry_delay * 2 ** min(number, 30) * random.uniform(1, 1.25)
                if self._closed.wait(max(asked, min(back_off, LONGEST_WAIT))):
                    raise
        return attempt()

    def _headers(self, visit: Visit) -> dict[str, str]:
        if visit.relayed:
            own = visit.relayed.headers
            return {**own, **visit.session.headers_for(visit.url, own.get("cookie", ""))}
        headers, source = {"user-agent": self.user_agent, "accept": _ACCEPT}, visit.referrer
        if source and (source.scheme, visit.url.scheme) != ("https", "http"):
            headers["referer"] = str(source) if source.origin == visit.url.origin else f"{source.origin}/"
        if visit.content_type:
            headers |= {"content-type": visit.content_type, "origin": source.origin if source else "null"}
        headers |= visit.session.headers_for(visit.url) | conditions(visit)
        for name, value in visit.headers:
            headers[name] = f"{value}; {headers[name]}" if name == "cookie" and name in headers else value
        return headers

    def fetcher(self) -> "HttpFetcher":
        with self._lock:
            if self._http is None:
                from elog.io.http.transport import HttpFetcher

                self._http = HttpFetcher()
            return self._http

    @cached_property
    def user_agent(self) -> str:
        stated = next((value for name, value in self.web.headers.items() if name.lower() == "user-agent"), None)
        return (stated or self.web.user_agent or default_user_agent()).strip()


def _role(visit: Visit) -> str:
    return visit.relayed.role if visit.relayed else "page"


def _is_blank(visit: Visit, answer: HttpResponse) -> bool:
    """An empty page is a passing fault. A form or a script's request may well be answered so."""
    return answer.status < 300 and visit.body is None and not visit.relayed and not answer.body.strip()


def _digest(*parts: object) -> str:
    return sha256(" ".join(map(str, parts)).encode()).hexdigest()[:32]


def _ascii(location: str) -> str:
    """Bytes of a header that are not UTF-8 are escaped as they are."""
    return "".join(f"%{ord(char) - 0xDC00:02X}" if "\udc80" <= char <= "\udcff" else char for char in location)


class BorrowedClient(Client):
    """Uses another's connections, browsers and robots.txt, so that a subclass can watch the requests of one input."""

    def __init__(self, shared: Client) -> None:
        _ = shared.fetcher(), shared.user_agent  # made once, and not for each input
        vars(self).update(vars(shared))
        self._shared = shared

    def browsers(self) -> "Browsers":
        return self._shared.browsers()


@dataclass(frozen=True, slots=True)
class _Place:
    """What a page hands down to those that it links to."""

    url: str | None
    hops: int
    reach: Zone
    trail: str
    lineage: str = ""


class Crawl:
    """The pages of the input at `url`. Its budgets are spent in the order of the requests, not of the answers."""

    def __init__(self, client: Client, url: str | None, limits: Limits) -> None:
        self.client, self._web, self._limits, self._url = client, client.web, limits, url
        home = url_or_none(url)
        self._hosts = frozenset([*self._web.allow_hosts, *([home.host] if home else [])])
        self.session = HttpSession(self._web, home)
        self._pages, self._bytes = 1, 0
        # A page that was handed in may have come from anywhere.
        self._latest = _Place(url, 0, Zone.PUBLIC, "")
        """The place of a URL that rules put together, from the text of any page so far."""
        self._places = {FIRST: self._latest}
        self._replayed: dict[Request, int] = {}
        """With the size of each."""
        self._stale = set[Request]()

    def first_page(self) -> RawPage:
        """Raises ExtractionError."""
        self._latest = _Place(None, -1, Zone.LINK_LOCAL, "")
        self._pages, request = 0, Request(self._url or "")
        (outcome,) = self.load([request])
        if isinstance(outcome, ExtractionError):
            raise outcome
        self._places[FIRST] = self._places[request]
        return outcome

    def distrust(self, request: Request) -> bool:
        """If the cache gave this page, has the site asked for it next time. Returns whether that is so."""
        request = Request(self._url or "") if request == FIRST else request
        if self._web.offline or request not in self._replayed:
            return False
        self._stale.add(request)
        self._pages -= 1
        self._bytes -= self._replayed.pop(request)
        return True

    def first_permit(self) -> Permit:
        return Permit(self._hosts, Zone.LINK_LOCAL)

    def load(self, requests: Sequence[Request]) -> Iterator[RawPage | ExtractionError]:
        """One round. Each request gets its page or the reason why there is none, in order."""
        places = [self._place_of(request) for request in requests]
        plans = list(map(self._plan, requests, places))
        visits = [plan for plan in plans if isinstance(plan, Visit)]
        hosts, each = len({visit.url.authority for visit in visits}), self._web.concurrency
        # Posted forms go one at a time, as a site may keep the last one's values in the session.
        is_serial = len(visits) < 2 or any(visit.body is not None for visit in visits)
        outcomes = in_order(self._try, visits, 1 if is_serial else min(hosts * each, max(each, _MOST_THREADS)))
        for request, place, plan in zip(requests, places, plans, strict=True):
            if isinstance(plan, ExtractionError):
                yield plan
            elif self._bytes > self._web.max_download:
                yield self._spent()
            else:
                outcome = next(outcomes)
                yield self._accept(request, place, outcome) if isinstance(outcome, HttpResponse) else outcome

    def _place_of(self, request: Request) -> _Place:
        source = self._places.get(request.source, self._latest) if request.source else self._latest
        trail = source.trail
        if request.form and request.form.body is not None:
            trail = _digest(trail, source.url, request.url, request.form.gist)
        return _Place(source.url, source.hops + 1, source.reach, trail, source.lineage)

    def _plan(self, request: Request, place: _Place) -> Visit | ExtractionError:
        web, form = self._web, request.form
        try:
            url = parse_url(request.real_url)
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
        visit = Visit(
            url,
            self.session,
            permit,
            cap,
            url_or_none(place.url),
            trail=place.trail,
            lineage=place.lineage,
            is_fresh=request in self._stale,
            is_rendered=web.browser and request.reader is None,
            headers=request.headers,
            secrets=request.secrets,
        )
        if form is None:
            return visit
        shown = None if form.url == request.url else request.url
        return replace(visit, body=form.body, content_type=form.content_type, shown=shown)

    def _try(self, visit: Visit) -> HttpResponse | ExtractionError:
        try:
            return self._spent() if self._bytes > self._web.max_download else self.client.visit(visit)
        except ExtractionError as error:
            return error.with_traceback(None)

    def _accept(self, request: Request, place: _Place, fetched: HttpResponse) -> RawPage | ExtractionError:
        error = refusal(fetched)
        if error and fetched.status not in MISSING:
            return error
        if len(fetched.body) > self._limits.max_bytes:
            return error or LimitError(f"the page is larger than {self._limits.max_bytes:,} bytes", "max_bytes")
        self._bytes += len(fetched.body) + fetched.extra_bytes
        if self._bytes > self._web.max_download:
            return self._spent()
        if fetched.is_replayed:
            self._replayed[request] = len(fetched.body)
        if fetched.sets_cookies:
            place = replace(place, lineage=_digest(place.lineage, request.url))
        place = self._places[request] = replace(place, url=fetched.url, reach=min(place.reach, *fetched.zones.values()))
        latest = self._latest
        if error:  # rules may read it, so it has a say in what they can reach, but a dead link changes nothing else
            self._latest, error.page = replace(latest, reach=min(place.reach, latest.reach)), fetched.page()
            return error
        self._latest = replace(place, hops=max(place.hops, latest.hops), reach=min(place.reach, latest.reach))
        if self._web.browser:
            return replace(fetched.page(), url=fetched.url + route_of(request.url), renders_links=True)
        return fetched.page()

    def _spent(self) -> BudgetError:
        return BudgetError(f"the crawl would download more than {self._web.max_download:,} bytes", "max_download")
