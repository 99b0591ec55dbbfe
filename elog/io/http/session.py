"""An input's session, the pages that it asks for, and single requests and their responses."""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from threading import Lock
from typing import TYPE_CHECKING, Literal
from urllib.parse import quote

from elog.engine.page import RawPage
from elog.engine.secrets import Pairs
from elog.io.http.cookies import CookieJar
from elog.io.http.errors import FetchError
from elog.io.http.guard import Permit, Zone
from elog.io.http.urls import Url

if TYPE_CHECKING:
    from elog.io.web import Web

_FOR_ANY_HOST = ("accept", "accept-language", "user-agent")
"""Any other header of the user's may be a key."""
REDIRECTS = (301, 302, 303, 307, 308)


class HttpSession:
    """`home` is the URL that the user named, and the only origin that gets credentials."""

    def __init__(self, web: "Web", home: Url | None) -> None:
        self._home = home
        self._private = {name.lower(): value.strip() for name, value in web.headers.items()}
        self._public = {name: value for name, value in self._private.items() if name in _FOR_ANY_HOST}
        self._given_cookies = {**dict(_pairs(self._private.pop("cookie", ""))), **web.cookies}
        auth = (home and home.auth) or web.auth
        if auth:
            self._private["authorization"] = basic(auth)
        self.jar = CookieJar()
        self.assets: dict[str, HttpResponse] = {}
        """What a browser has loaded for one page and will want for the next, by URL."""
        self.identity = {**self._private, "cookie": _header_of(sorted(self._given_cookies.items()))}
        """What the user sends along that may change a site's answers."""
        self.identity |= {"user-agent": self._private.get("user-agent", web.user_agent or ""), "proxy": web.proxy or ""}
        self.lacking: dict[str, Visit] = {}
        """The cookies that the jar lacks because the cache stood in for the site, each with the visit that set it."""
        self.catching_up = Lock()

    def headers_for(self, url: Url, cookie: str | None = None) -> dict[str, str]:
        """`cookie` is the header of a browser, which has a jar of its own."""
        is_home = self._home is not None and self._home.vouches_for(url)
        headers = dict(self._private if is_home else self._public)
        cookies = self.jar.pairs_for(url) if cookie is None else _pairs(cookie)
        if is_home and self._given_cookies:
            newer = dict(cookies)
            cookies += [pair for pair in self._given_cookies.items() if pair[0] not in newer]
        if cookies:
            headers["cookie"] = _header_of(cookies)
        return headers

    def keep_cookies(self, url: Url, lines: Sequence[str]) -> None:
        for line in lines:
            self.jar.receive(url, line)


def default_user_agent() -> str:
    from importlib.metadata import version

    return f"Elog/{version('elog')}"


def basic(auth: str) -> str:
    return "Basic " + b64encode(auth.encode(errors="surrogateescape")).decode()


def _header_of(cookies: Sequence[tuple[str, str]]) -> str:
    return "; ".join(f"{name}={value}" if name else value for name, value in cookies)


def cookie_names(lines: Sequence[str]) -> frozenset[str]:
    """Those that Set-Cookie headers set, escaped so that they hold no space."""
    return frozenset(quote(line.partition("=")[0].strip(), errors="replace") or "-" for line in lines)


def _pairs(header: str) -> list[tuple[str, str]]:
    """A cookie may have no name."""
    parts = (part.strip().partition("=") for part in header.split(";") if part.strip())
    return [(name, value) if equals else ("", name) for name, equals, value in parts]


@dataclass(frozen=True, slots=True, eq=False)
class BrowserRequest:
    """Each step of a redirect is one."""

    id: str
    url: str = field(repr=False)
    method: str
    headers: Mapping[str, str] = field(repr=False)
    """With names in lower case, and with the browser's cookies."""
    body: bytes | None = field(repr=False)
    kind: str
    """Chromium's name for what is asked for: Document, Script, XHR, Image and so on."""
    frame: str
    is_page: bool
    """Whether it is the document of a tab or a popup."""
    redirected_from: str | None

    @property
    def role(self) -> Literal["page", "data", "asset"]:
        """Only a page is held to robots.txt and takes a place in the gate. Data waits its turn; an asset does not."""
        return "page" if self.is_page else "data" if self.kind in ("Document", "XHR", "Fetch") else "asset"


@dataclass(frozen=True, slots=True)
class Visit:
    """One page to fetch, through any redirects."""

    url: Url
    session: HttpSession
    permit: Permit
    max_bytes: int
    referrer: Url | None = None
    body: bytes | None = field(default=None, repr=False)
    content_type: str | None = None
    shown: str | None = None
    """The URL to report and to store, where the real one holds a password."""
    trail: str = ""
    """A digest of the forms that were sent on the way, after which one URL can mean another page."""
    lineage: str = ""
    """A digest of the pages on the way that set cookies, such as one that chooses a store."""
    is_fresh: bool = False
    """Whether to pass over the cache's answer."""
    relayed: BrowserRequest | None = None
    hide: Callable[[str], str] = str
    """Takes the passwords out of what is stored."""
    is_rendered: bool = False
    stored: "HttpResponse | None" = None
    """The cache's page, which the site need not send again if it has not changed."""
    headers: Pairs = field(default=(), repr=False)
    """Those that rules gave, which stay within this URL's origin."""
    secrets: Pairs = field(default=(), repr=False)
    """The tokens and keys that rules put anywhere in the request."""

    @property
    def name(self) -> str:
        return self.shown or str(self.url)

    @property
    def method(self) -> str:
        return self.relayed.method if self.relayed else "GET" if self.body is None else "POST"


@dataclass(frozen=True, slots=True)
class HttpResponse:
    """The transport fills in the first four fields, and the client the rest."""

    status: int
    headers: Mapping[str, str] = field(repr=False)
    """With names in lower case."""
    body: bytes = field(repr=False)
    """Decompressed."""
    cookies: tuple[str, ...] = field(default=(), repr=False)
    """The Set-Cookie headers."""
    url: str = ""
    """Where the redirects ended."""
    zones: Mapping[str, Zone] = field(default_factory=dict)
    """Of each host on the way."""
    sets_cookies: frozenset[str] = frozenset()
    """Their names."""
    extra_bytes: int = 0
    """What else was downloaded to render it."""
    is_replayed: bool = False
    lacks_headers: bool = False

    @property
    def is_redirect(self) -> bool:
        return self.status in REDIRECTS and "location" in self.headers

    def page(self) -> RawPage:
        file_name = None
        if "content-disposition" in self.headers:
            from email.message import Message

            message = Message()
            message["Content-Disposition"] = self.headers["content-disposition"]
            file_name = message.get_filename()
        return RawPage(
            self.body,
            self.url,
            self.headers.get("content-type"),
            file_name,
            self.status,
            self.headers,
            self.lacks_headers,
        )


@dataclass(frozen=True, slots=True)
class Exchange:
    """A request that has passed the address guard, robots.txt and the gate."""

    url: Url
    headers: Mapping[str, str] = field(repr=False)
    """With names in lower case."""
    method: str
    body: bytes | None = field(repr=False)
    addresses: tuple[str, ...]
    """Connect to these alone, unless there is a proxy."""
    proxy: Url | None
    timeout: float
    max_bytes: int
    """Stop reading once the body is longer than this."""
    unpacks: bool = False
    """Whether a gzip file stands for what is in it, as it does for rules but not for a page's scripts."""


def refusal(answer: HttpResponse) -> FetchError | None:
    """None for a page or a redirect."""
    status = answer.status
    if 200 <= status < 300 or answer.is_redirect:
        return None
    if status in (401, 402, 403, 406, 407, 418, 451) or answer.headers.get("cf-mitigated") == "challenge":
        return FetchError(f"HTTP {status}", "blocked")
    if status >= 500 or status in (408, 425, 429):
        return FetchError(f"HTTP {status}", "down", retry_after=_retry_after(answer), harmless=status < 500)
    return FetchError(f"HTTP {status}", "gone")


def _retry_after(answer: HttpResponse) -> float | None:
    """A date counts from the server's own clock, where it says what that shows."""
    text = answer.headers.get("retry-after", "").strip()
    if text.isascii() and text.isdecimal():
        return float(text[:12])
    until, now = parse_http_date(text), parse_http_date(answer.headers.get("date", "")) or datetime.now(UTC)
    return max(0.0, (until - now).total_seconds()) if until else None


def parse_http_date(text: str) -> datetime | None:
    from email.utils import parsedate_to_datetime

    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
