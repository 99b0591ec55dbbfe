"""A page before it is parsed: what sources hand to a wrapper."""

import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from elog.engine.secrets import Pairs

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
OWN_HEADERS = ("host", "content-length", "transfer-encoding", "connection")
"""Only the client sets these."""
MISSING = (404, 410)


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
        name = self.file_name or re.sub(r"^[^/]*//[^/]*|[?#].*", "", self.url or "")
        return posixpath.splitext(name.lower().removesuffix(".gz"))[1]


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


FIRST = Request("elog:input")
"""Stands for the input, as a source."""
