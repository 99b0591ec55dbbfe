"""Answers a window's requests through the client, under the rules that hold for links."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from hashlib import sha256
from threading import Lock
from time import monotonic
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, quote_plus

from elog.errors import BudgetError, InputError, LimitError
from elog.io.http.cookies import Cookie
from elog.io.http.errors import FetchError
from elog.io.http.guard import Permit, Zone
from elog.io.http.session import BrowserRequest, HttpResponse, HttpSession, Visit
from elog.io.http.urls import Url, is_blocked, parse_url
from elog.limits import Limits
from elog.text import counted

if TYPE_CHECKING:
    from elog.io.client import Client

_SECRET_NAME = re.compile(r"pass(?:word|wd|phrase)|secret|token", re.IGNORECASE)
_STREAMS = ("Media", "EventSource")
_MOST_KEPT = 32_000_000
_LARGEST_ANSWER = 25_000_000
"""Playwright's driver takes time by the square of a message's size, and answers nothing else meanwhile."""
_BOUNDARY = re.compile(r"WebKitFormBoundary\w+")


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


class TypedSecrets:
    """Keeps passwords out of messages and of the cache."""

    def __init__(self) -> None:
        self._forms: tuple[str, ...] = ()

    def add(self, secret: str) -> None:
        """In each form that a page or Python gives it."""
        in_form = quote_plus(secret, safe="*").replace("~", "%7E")
        quoted = quote(secret, safe="!'()*"), quote_plus(secret), in_form
        escaped = json.dumps(secret, ensure_ascii=False)[1:-1], repr(secret)[1:-1]
        self._forms = tuple(sorted({*self._forms, secret, *quoted, *escaped} - {""}, key=len, reverse=True))

    def hide(self, text: str) -> str:
        """Only as a word of its own, or a short password would leave telling gaps all over."""
        for form in self._forms:
            text = re.sub(rf"(?:(?<![^\W_])|(?<=%[0-9A-F]{{2}})){re.escape(form)}(?![^\W_])", "***", text)
        return text


class Traffic:
    """`permit` is that of the first page. With a `trail`, which names the run, the cache takes every request."""

    def __init__(self, client: "Client", session: HttpSession, permit: Permit, limits: Limits, trail: str = "") -> None:
        self.client, self.web, self.limits = client, client.web, limits
        self.blocks, self.secrets = list(client.web.block), TypedSecrets()
        self.first: HttpResponse | None = None
        """The answer to the first request for a page, where the client has fetched that already."""
        self.bytes, self.pages = 0, 0
        self.zones: dict[str, Zone] = {}
        """Of the hosts of its pages."""
        self.last_heard = 0.0
        """When a WebSocket last brought something."""
        self._session, self._permit, self._trail = session, permit, trail
        self._outermost = permit.reach
        self._reaches: dict[str, Zone] = {}
        """By the id of a frame, or of a request that was redirected."""
        self._asked, self._lock = Counter[str](), Lock()

    def is_unwanted(self, request: BrowserRequest) -> bool:
        is_icon = request.kind == "Other" and request.url.endswith("/favicon.ico")
        return is_icon or request.kind in _STREAMS or is_blocked(self.blocks, request.url, request.kind)

    def answer(self, request: BrowserRequest) -> HttpResponse:
        """Raises ExtractionError. Called from several threads at once."""
        # Who has asked for a document is not known, so it may have been any page so far.
        own = self._outermost if request.kind == "Document" else self._reaches.get(request.frame, self._outermost)
        reach = min(own, self._reaches.pop(request.redirected_from or "", own))
        url = parse_url(request.url)
        if request.is_page and self.first:
            fetched, self.first = self.first, None
        else:
            fetched = self._fetch(request, url, reach)
        if len(fetched.body) > _LARGEST_ANSWER:
            cause = f"{url.origin} sends more than {_LARGEST_ANSWER:,} bytes in one answer, the browser's fixed limit"
            raise InputError(f"{cause}; fetch it without a browser, or leave it out with --block")
        with self._lock:
            reach = min(reach, *fetched.zones.values())
            if fetched.is_redirect:
                if fetched.status >= 307 and request.body:
                    url.check_reposting(parse_url(fetched.headers["location"], url))
                self._reaches[request.id] = reach
            elif request.kind == "Document":
                self._reaches[request.frame], self._outermost = reach, min(reach, self._outermost)
            if request.is_page:
                self.zones |= fetched.zones
        return fetched

    def socket_addresses(self, host: str, port: int) -> tuple[str, ...]:
        """Raises FetchError."""
        url = parse_url(f"https://{f'[{host}]' if ':' in host else host}:{port}/")
        if self.web.offline or self.client.proxies.choose(url) or is_blocked(self.blocks, str(url), "WebSocket"):
            raise FetchError("WebSockets are off", "blocked")
        return self.client.guard.route(url.host, self._permit_for(self._outermost)).addresses

    def received(self, size: int) -> None:
        self.last_heard = monotonic()
        self._spend(size)

    def _permit_for(self, reach: Zone) -> Permit:
        return replace(self._permit, reach=Zone.LINK_LOCAL if self.web.allow_private else reach)

    def _fetch(self, request: BrowserRequest, url: Url, reach: Zone) -> HttpResponse:
        permit, is_keepable = self._permit_for(reach), request.role == "asset" and request.method == "GET"
        if is_keepable and request.url in self._session.assets:
            kept = self._session.assets[request.url]
            permit.check(url.host, kept.zones[url.host])
            return kept
        if request.is_page and not request.redirected_from:
            self.pages += 1
            if self.web.max_pages is not None and self.pages > self.web.max_pages:
                raise BudgetError(f"the browser has opened {counted(self.web.max_pages, 'page')}", "max_pages")
            if self.pages > self.limits.max_documents:
                raise LimitError(f"the browser opens more than {self.limits.max_documents:,} pages", "max_documents")
        self._spend(0)
        cap = min(self.limits.max_bytes, self.web.max_download - self.bytes)
        most = min(cap, _LARGEST_ANSWER)
        trail, hide = self._trail_of(request), self.secrets.hide
        visit = Visit(url, self._session, permit, most, body=request.body, trail=trail, relayed=request)
        fetched = self.client.relay(replace(visit, shown=url.origin + hide(url.target), hide=hide))
        self._spend(len(fetched.body))
        if len(fetched.body) > cap:
            raise LimitError(f"an answer is larger than {cap:,} bytes", "max_bytes")
        if is_keepable and fetched.status == 200 and len(fetched.body) <= most:
            self._keep(request.url, fetched)
        return fetched

    def _trail_of(self, request: BrowserRequest) -> str:
        """One request can have several answers in a run, as before and after a login. So they are numbered."""
        if not self._trail:
            return ""
        body = _BOUNDARY.sub("", (request.body or b"").decode(errors="replace"))
        summary = self.secrets.hide(f"{self._trail} {request.method} {request.url} {body}")
        digest = sha256(summary.encode(errors="replace")).hexdigest()[:32]
        with self._lock:
            self._asked[digest] += request.role != "asset"
            return f"{digest}-{self._asked[digest]}"

    def _keep(self, url: str, fetched: HttpResponse) -> None:
        """Scripts, styles and images are fetched once for all pages of an input."""
        assets, control = self._session.assets, fetched.headers.get("cache-control", "")
        is_passing = fetched.sets_cookies or "no-store" in control or "no-cache" in control
        if not is_passing and sum(len(kept.body) for kept in (fetched, *list(assets.values()))) <= _MOST_KEPT:
            assets[url] = fetched

    def _spend(self, size: int) -> None:
        with self._lock:
            self.bytes += size
        if self.bytes > self.web.max_download:
            raise BudgetError(f"the browser would download more than {self.web.max_download:,} bytes", "max_download")


def for_browser(session: HttpSession) -> list[Any]:
    """The session's cookies, as Playwright takes them."""
    return [
        {
            "name": cookie.name,
            "value": cookie.value,
            "domain": cookie.domain,
            "path": cookie.path,
            "secure": cookie.is_secure,
            "httpOnly": cookie.is_http_only,
        }
        for cookie in session.jar.all()
    ]


def keep_changes(session: HttpSession, before: Iterable[Mapping[str, Any]], after: Iterable[Mapping[str, Any]]) -> None:
    """Only the changes, as other pages of the session may have made their own meanwhile."""
    old, new = ({(c["domain"], c["path"], c["name"]): _cookie(c) for c in side} for side in (before, after))
    for key in old.keys() - new.keys():
        session.jar.put(replace(old[key], expires=0))
    for key, cookie in new.items():
        if cookie != old.get(key):
            session.jar.put(cookie)


def _cookie(given: Mapping[str, Any]) -> Cookie:
    scope = given["domain"], given["path"], given["secure"], given["httpOnly"]
    return Cookie(given["name"], given["value"], *scope, given["expires"] if given["expires"] > 0 else None)
