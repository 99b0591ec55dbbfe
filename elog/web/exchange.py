"""One request and its answer: all that a client asks of whatever does the fetching."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from elog.web.urls import Url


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
