"""How to fetch."""

import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from elog.errors import UsageError

if TYPE_CHECKING:
    from elog.io.http.client import Client

# What a browser is told not to load.


_KINDS = {"images": "Image", "scripts": "Script", "styles": "Stylesheet", "fonts": "Font"}


def check_blocks(blocks: Iterable[str]) -> None:
    for block in blocks:
        if not isinstance(block, str) or not (block in _KINDS or "*" in block or "://" in block):
            raise UsageError(f"block {', '.join(_KINDS)}, or URLs as in `*/ads/*`, not `{block}`")


def is_blocked(blocks: Iterable[str], url: str, kind: str) -> bool:
    """`kind` is Chromium's name for it. In a pattern only `*` is special, as URLs are full of `?` and `[`."""
    return any(
        _KINDS[block] == kind if block in _KINDS else fnmatchcase(url, block.replace("[", "[[]").replace("?", "[?]"))
        for block in blocks
    )


# How to fetch.


_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_OWN_HEADERS = ("host", "content-length", "transfer-encoding", "connection")
_LEAST = {"retries": 0, "max_redirects": 0, "concurrency": 1, "max_pages": 1, "max_hops": 0, "max_download": 1}
_DAY = 86_400


@dataclass(frozen=True, slots=True, kw_only=True)
class Web:
    """Settings for fetching. They are plain data, so they pickle, and their repr shows no secret."""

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
    """Fetch again what the cache holds."""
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
        object.__setattr__(self, "allow_hosts", tuple(map(_host, hosts)))
        object.__setattr__(self, "block", (self.block,) if isinstance(self.block, str) else tuple(self.block))
        object.__setattr__(self, "headers", dict(self.headers))
        object.__setattr__(self, "cookies", dict(self.cookies))
        self._check_numbers()
        self._check_texts()
        check_blocks(self.block)
        if self.refresh and (self.offline or self.cache is None):
            raise UsageError("refresh needs a cache, and does not go with offline")

    def open(self) -> "Client":
        """A client, for a `with` block. Whatever goes through it shares its connections and its limits for a host."""
        from elog.io.http.client import Client

        return Client(self)

    def _check_numbers(self) -> None:
        for name, least in _LEAST.items():
            value = getattr(self, name)
            if not (value is None and name in ("max_pages", "max_hops")) and (type(value) is not int or value < least):
                raise UsageError(f"{name} must be a whole number, at least {least}, not {value!r}")
        for name, shortest in (("timeout", math.ulp(0)), ("retry_delay", 0), ("delay", 0)):
            if not isinstance(value := getattr(self, name), int | float) or not shortest <= value <= _DAY:
                bound = "above 0" if shortest else "from 0"
                raise UsageError(f"{name} must be a number of seconds {bound} and up to {_DAY:,}, not {value!r}")

    def _check_texts(self) -> None:
        """No message repeats a value, which may be a secret."""
        for name, value in {"User-Agent": self.user_agent or "", **self.headers}.items():
            _check_pair("header", name, value)
            if name.lower() in _OWN_HEADERS:
                raise UsageError(f"the header {name} cannot be set")
        for name, value in self.cookies.items():
            _check_pair("cookie", name, value)
            if ";" in value:
                raise UsageError(f"the value of the cookie {name} holds a semicolon")
        if self.auth is not None and ":" not in self.auth:
            raise UsageError("write auth as USER:PASSWORD")
        if self.proxy is not None:
            from elog.io.http.urls import proxy_url

            proxy_url(self.proxy)


def _check_pair(kind: str, name: str, value: object) -> None:
    if not _TOKEN.fullmatch(name):
        raise UsageError(f"the name of a {kind} is empty, or holds a space or a separator")
    if not isinstance(value, str) or not value.isprintable():
        raise UsageError(f"the value of the {kind} {name} must be one line of text")


def _host(name: str) -> str:
    from elog.io.http.urls import host_named

    return host_named(name)
