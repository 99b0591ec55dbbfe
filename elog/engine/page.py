"""A page before it is parsed: what sources hand to a wrapper."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from elog.engine.secrets import HIDDEN, Pairs, hide_query, is_secret

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
OWN_HEADERS = ("host", "content-length", "transfer-encoding", "connection")
"""Only the client sets these."""
_SINGLE = (
    "content-type",
    "content-length",
    "content-disposition",
    "date",
    "etag",
    "last-modified",
    "location",
    "refresh",
    "retry-after",
)
MISSING = (404, 410)
_ROUTE = re.compile(r"!|(?!:~:).*[/=]")


def route_of(url: str) -> str:
    """Its fragment, if that is of the kind by which scripts choose a page, as in `#/item/7`, and not a place in one."""
    fragment = url.partition("#")[2]
    return f"#{fragment}" if _ROUTE.match(fragment) else ""


def joined_headers(lines: Iterable[tuple[str, str]]) -> dict[str, str]:
    """By names in lower case. Several lines of one name make a list, unless HTTP allows it only one value."""
    headers: dict[str, str] = {}
    for name, value in lines:
        name = name.lower()
        is_more = name not in _SINGLE and headers.get(name, value) != value
        headers[name] = f"{headers[name]}, {value}" if is_more else value
    return headers


@dataclass(frozen=True, slots=True)
class RawPage:
    """Markup, with what is known about where it came from."""

    content: str | bytes
    url: str | None = None
    content_type: str | None = None
    """An HTTP Content-Type, which may name a charset."""
    file_name: str | None = field(default=None, compare=False)
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """Those of the answer, with names in lower case."""
    lacks_headers: bool = field(default=False, compare=False)
    """Whether it comes from a cache that kept only those which describe the body."""
    renders_links: bool = field(default=False, compare=False)
    """Whether the pages that it links to are opened in a browser, whose scripts see a URL's fragment."""

    @property
    def is_missing(self) -> bool:
        """Whether it is what a site sends in place of a page that it does not have."""
        return self.status in MISSING

    @property
    def media_type(self) -> str:
        return (self.content_type or "").partition(";")[0].strip().lower()

    @property
    def suffix(self) -> str:
        """That of the file, or else of the URL's path: `.csv` for `a.CSV.gz`."""
        name = self.file_name or (self.url and re.sub(r"^[^/]*//[^/]*|[?#].*", "", self.url))
        return posixpath.splitext(name.lower().removesuffix(".gz"))[1] if name else ""


class Placeholder(RawPage):
    """Stands for a linked page that a trial leaves out, and from which it expects no data."""


@dataclass(frozen=True, slots=True)
class Tree:
    """A page that the caller has parsed with lxml."""

    root: Any
    url: str | None = None


@dataclass(frozen=True, slots=True)
class FormData:
    """What a request sends beyond a URL that may be shown. It may hold a password."""

    url: str = field(repr=False)
    body: bytes | None = field(default=None, repr=False)
    """With one, the method is POST."""
    content_type: str | None = None
    gist: str = ""
    """The body without its passwords, which tells it from others in a cache."""
    secrets: Pairs = field(default=(), repr=False)
    """The named values that are hidden in the gist."""


@dataclass(frozen=True, slots=True)
class Request:
    """A page that rules ask for."""

    url: str
    form: FormData | None = None
    source: "Request | None" = field(default=None, compare=False, repr=False)
    """That of the page which holds the link. None where rules put the URL together."""
    headers: Pairs = field(default=(), repr=False)
    """Sorted, with names in lower case."""
    reader: Callable[[RawPage], Any] | None = None
    """With one, the answer does not become a document: the rules get what this makes of it."""

    @property
    def real_url(self) -> str:
        """With its secrets."""
        return self.form.url if self.form else self.url

    @property
    def secrets(self) -> Pairs:
        """The tokens and keys in its query, its headers and its body."""
        in_query = hide_query(self.real_url)[1] if HIDDEN in self.url else ()
        in_headers = (pair for pair in self.headers if is_secret(pair[0]))
        return (*in_query, *in_headers, *(self.form.secrets if self.form else ()))


FIRST = Request("elog:input")
"""Stands for the input, as a source."""
