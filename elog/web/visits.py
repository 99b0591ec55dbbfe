"""A page that is wanted, and a page that was got."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from elog.page import RawPage
from elog.web.guard import Permit, Zone
from elog.web.session import HttpSession
from elog.web.urls import Url


@dataclass(frozen=True, slots=True)
class Relayed:
    """What a browser has put in a request of its own."""

    method: str
    headers: Mapping[str, str] = field(repr=False)
    """With names in lower case, and with its cookies."""
    role: Literal["page", "data", "asset"]
    """Only a page is held to robots.txt and takes a place in the gate. Data waits its turn there; an asset does not."""
    hide: Callable[[str], str]
    """Takes the passwords out of what is stored."""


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
    relayed: Relayed | None = None
    is_rendered: bool = False

    @property
    def name(self) -> str:
        return self.shown or str(self.url)

    @property
    def method(self) -> str:
        return self.relayed.method if self.relayed else "GET" if self.body is None else "POST"


@dataclass(frozen=True, slots=True)
class Fetched:
    url: str
    """Where the redirects ended."""
    status: int
    headers: Mapping[str, str]
    body: bytes = field(repr=False)
    zones: Mapping[str, Zone]
    """Of each host on the way."""
    sets_cookies: bool
    cookies: tuple[str, ...] = field(default=(), repr=False)
    """The Set-Cookie headers, for a browser."""
    extra_bytes: int = 0
    """What else was downloaded to render it."""

    def page(self) -> RawPage:
        file_name = None
        if disposition := self.headers.get("content-disposition"):
            from email.message import Message

            message = Message()
            message["Content-Disposition"] = disposition
            file_name = message.get_filename()
        return RawPage(self.body, self.url, self.headers.get("content-type"), file_name)
