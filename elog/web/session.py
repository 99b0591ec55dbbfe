"""What the requests of one input share: the user's credentials, and the cookies that sites set."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Lock
from typing import TYPE_CHECKING, Any

from elog.web.settings import Web
from elog.web.urls import Url

if TYPE_CHECKING:
    from http.cookiejar import CookieJar

    from elog.web.visits import Fetched

_FOR_ANY_HOST = ("accept", "accept-language", "user-agent")
"""Any other header of the user's may be a key."""


class HttpSession:
    """`home` is the URL that the user named, and the only origin that gets credentials."""

    def __init__(self, web: Web, home: Url | None) -> None:
        self._home, self._lock = home, Lock()
        self._private = {name.lower(): value.strip() for name, value in web.headers.items()}
        self._public = {name: value for name, value in self._private.items() if name in _FOR_ANY_HOST}
        self._given_cookies = {**dict(_pairs(self._private.pop("cookie", ""))), **web.cookies}
        if auth := (home and home.auth) or web.auth:
            self._private["authorization"] = basic(auth)
        self._jar: CookieJar | None = None
        self.assets: dict[str, Fetched] = {}
        """What a browser has loaded for one page and will want for the next, by URL."""
        self.is_replayed = False
        """Whether the cache has stood in for an answer that set cookies, which the jar therefore lacks."""

    def headers_for(self, url: Url, cookie: str | None = None) -> dict[str, str]:
        """`cookie` is the header of a browser, which has a jar of its own."""
        is_home = self._home is not None and self._home.vouches_for(url)
        headers = dict(self._private if is_home else self._public)
        cookies = self._stored_for(url) if cookie is None else _pairs(cookie)
        if is_home and self._given_cookies:
            newer = dict(cookies)
            cookies += [pair for pair in self._given_cookies.items() if pair[0] not in newer]
        if cookies:
            headers["cookie"] = "; ".join(f"{name}={value}" for name, value in cookies)
        return headers

    def keep_cookies(self, url: Url, lines: Sequence[str]) -> None:
        from urllib.request import Request

        response: Any = _SetCookies(lines)
        with self.jar() as jar:
            jar.extract_cookies(response, Request(str(url)))

    @contextmanager
    def jar(self) -> Iterator["CookieJar"]:
        from http.cookiejar import CookieJar, DefaultCookiePolicy

        with self._lock:
            if self._jar is None:
                # As in browsers, a cookie that names no domain does not go to subdomains.
                self._jar = CookieJar(DefaultCookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain))
            yield self._jar

    def _stored_for(self, url: Url) -> list[tuple[str, str]]:
        if self._jar is None:
            return []
        from urllib.request import Request

        with self.jar() as jar:
            jar.add_cookie_header(request := Request(str(url)))
        return _pairs(request.get_header("Cookie", ""))


class _SetCookies:
    """As much of a response as a cookie jar reads."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines

    def info(self) -> "_SetCookies":
        return self

    def get_all(self, name: str, default: Sequence[str]) -> Sequence[str]:
        return self._lines if name == "Set-Cookie" else default


def basic(auth: str) -> str:
    return "Basic " + b64encode(auth.encode(errors="surrogateescape")).decode()


def _pairs(header: str) -> list[tuple[str, str]]:
    parts = (part.strip().partition("=") for part in header.split(";"))
    return [(name, value) for name, _, value in parts if name]
