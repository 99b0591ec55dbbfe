"""One request and its answer: all that a client asks of whatever does the fetching."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Protocol

from elog.io.http.errors import FetchError
from elog.io.http.urls import Url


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


@dataclass(frozen=True, slots=True)
class HttpResponse:
    status: int
    headers: Mapping[str, str] = field(repr=False)
    """With names in lower case."""
    body: bytes = field(repr=False)
    """Decompressed."""
    cookies: tuple[str, ...] = field(default=(), repr=False)
    """The Set-Cookie headers."""


class Fetcher(Protocol):
    """Called from several threads at once."""

    def fetch(self, exchange: Exchange) -> HttpResponse:
        """Follows no redirect. Raises FetchError where there is no answer, and returns one of any status."""

    def close(self) -> None: ...


# What an answer's status and headers mean for the one who asked.


REDIRECTS = (301, 302, 303, 307, 308)


def refusal(answer: HttpResponse) -> FetchError | None:
    """None for a page or a redirect."""
    status = answer.status
    if 200 <= status < 300 or (status in REDIRECTS and "location" in answer.headers):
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
    until, now = _moment(text), _moment(answer.headers.get("date", "")) or datetime.now(UTC)
    return max(0.0, (until - now).total_seconds()) if until else None


def _moment(text: str) -> datetime | None:
    from email.utils import parsedate_to_datetime

    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
