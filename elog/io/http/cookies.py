"""Cookies, kept and sent as browsers do (RFC 6265 and its revision).

The standard library's jar follows older rules, and drops a cookie for any attribute that it cannot read.
"""

import re
from calendar import monthrange, timegm
from dataclasses import dataclass
from functools import cache
from threading import Lock
from time import time
from typing import Any

from elog.io.http.urls import Url, url_or_none

_SPACE = " \t"
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_ADDRESS = re.compile(r"[0-9.]+|.*:.*")
_LOCAL = re.compile(r"(?:.*\.)?localhost\.?|127\.[0-9.]+|::1")
_LONGEST = 4096
_LONGEST_LIFE = 400 * 86_400
_MOST_PER_DOMAIN = 180
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE_PARTS = (
    re.compile(r"([0-9]{1,2}):([0-9]{1,2}):([0-9]{1,2})(?![0-9])"),
    re.compile(r"[0-9]{1,2}(?![0-9])"),
    re.compile("|".join(_MONTHS)),
    re.compile(r"[0-9]{2,4}(?![0-9])"),
)


@dataclass(frozen=True, slots=True)
class Cookie:
    name: str
    value: str
    domain: str
    """With a dot before it if the cookie also goes to subdomains."""
    path: str
    is_secure: bool = False
    is_http_only: bool = False
    expires: float | None = None

    @property
    def is_expired(self) -> bool:
        return self.expires is not None and self.expires <= time()


class CookieJar:
    """Threads can share it."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._domains: dict[str, dict[tuple[str, str], Cookie]] = {}

    def all(self) -> list[Cookie]:
        with self._lock:
            return [cookie for own in self._domains.values() for cookie in own.values() if not cookie.is_expired]

    def receive(self, url: Url, line: str) -> None:
        """`line` is the value of a Set-Cookie header."""
        cookie = _parse(url, line)
        if cookie:
            self.put(cookie)

    def put(self, cookie: Cookie) -> None:
        """One that has expired deletes its namesake."""
        with self._lock:
            own, key = self._domains.setdefault(cookie.domain, {}), (cookie.name, cookie.path)
            if cookie.is_expired or (key in own and own[key].value != cookie.value):
                own.pop(key, None)
            if not cookie.is_expired:
                own[key] = cookie
            if len(own) > _MOST_PER_DOMAIN:
                del own[next(iter(own))]

    def pairs_for(self, url: Url) -> list[tuple[str, str]]:
        """Names and values, those of longer paths first."""
        if not self._domains:
            return []
        labels, path = url.host.split("."), url.target.partition("?")[0]
        domains = [*("." + ".".join(labels[start:]) for start in reversed(range(len(labels)))), url.host]
        with self._lock:
            near = [cookie for domain in domains for cookie in self._domains.get(domain, {}).values()]
        sent = [
            cookie
            for cookie in near
            if (path == cookie.path or path.startswith(cookie.path.removesuffix("/") + "/"))
            and not cookie.is_expired
            and (not cookie.is_secure or _is_secure(url))
        ]
        return [(cookie.name, cookie.value) for cookie in sorted(sent, key=lambda cookie: -len(cookie.path))]


def _parse(url: Url, line: str) -> Cookie | None:
    """None for a cookie that browsers refuse. An attribute that makes no sense is passed over."""
    first, *rest = line.split(";")
    name, value = (part.strip(_SPACE) for part in (first.split("=", 1) if "=" in first else ("", first)))
    if _CONTROL.search(line) or not 0 < len(name + value) <= _LONGEST:
        return None
    pairs = (part.partition("=") for part in rest)
    attributes = {key.strip(_SPACE).lower(): text.strip(_SPACE) for key, _, text in pairs}
    domain, path = _domain(url.host, attributes.get("domain", "")), attributes.get("path", "")
    if not path.startswith("/"):
        path = url.target.partition("?")[0].rpartition("/")[0] or "/"
    is_secure, prefix = "secure" in attributes, (name or value).lower()
    if domain is None or (is_secure and not _is_secure(url)):
        return None
    if prefix.startswith(("__secure-", "__host-")) and not (name and is_secure):
        return None
    if prefix.startswith("__host-") and (domain != url.host or attributes.get("path") != "/"):
        return None
    return Cookie(name, value, domain, path, is_secure, "httponly" in attributes, _expiry(attributes))


def _is_secure(url: Url) -> bool:
    return url.scheme == "https" or _LOCAL.fullmatch(url.host) is not None


def _domain(host: str, stated: str) -> str | None:
    """None where the host may not set cookies for the stated domain."""
    name = stated.removeprefix(".").lower()
    if not name:
        return host
    if not name.isascii():
        spelled = url_or_none(f"http://{name}/")
        name = spelled.host if spelled else name
    if not f".{host}".endswith(f".{name}"):
        return None
    if _ADDRESS.fullmatch(host) or not _suffixes().is_private(name):
        return host if name == host else None
    return f".{name}"


@cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


def _expiry(attributes: dict[str, str]) -> float | None:
    age = attributes.get("max-age", "")
    if re.fullmatch(r"[+-]?[0-9]+", age):
        return time() + min(float(age), _LONGEST_LIFE)
    return _date(attributes.get("expires", ""))


def _date(text: str) -> float | None:
    """Each word is the first of time, day, month and year that it can be, and that is still missing."""
    found: dict[int, re.Match[str]] = {}
    for word in re.findall(r"[0-9a-z:]+", text.lower()):
        for index, pattern in enumerate(_DATE_PARTS):
            match = None if index in found else pattern.match(word)
            if match:
                found[index] = match
                break
    if len(found) < len(_DATE_PARTS):
        return None
    hour, minute, second = map(int, found[0].groups())
    day, month, year = int(found[1][0]), _MONTHS.index(found[2][0]) + 1, int(found[3][0])
    year += 2000 if year < 70 else 1900 if year < 100 else 0
    if not (1 <= day <= monthrange(year, month)[1] and hour < 24 and minute < 60 and second < 60):
        return None
    return timegm((year, month, day, hour, minute, second))
