"""A page that is wanted, and a page that was got."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from elog.page import Page
from elog.web.guard import Permit, Zone
from elog.web.session import Session
from elog.web.urls import Url


@dataclass(frozen=True, slots=True)
class Visit:
    """One page to fetch, through any redirects."""

    url: Url
    session: Session
    permit: Permit
    max_bytes: int
    referrer: Url | None = None
    body: bytes | None = field(default=None, repr=False)
    content_type: str | None = None
    shown: str | None = None
    """The URL to report and to store, where the real one holds a password."""
    trail: str = ""
    """A digest of the forms that were sent on the way, after which one URL can mean another page."""

    @property
    def name(self) -> str:
        return self.shown or str(self.url)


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

    def page(self) -> Page:
        file_name = None
        if disposition := self.headers.get("content-disposition"):
            from email.message import Message

            message = Message()
            message["Content-Disposition"] = disposition
            file_name = message.get_filename()
        return Page(self.body, self.url, self.headers.get("content-type"), file_name)
