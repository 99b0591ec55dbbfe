"""A page before it is parsed: what sources hand to a wrapper."""

import posixpath
import re
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class RawPage:
    """Markup, with what is known about where it came from."""

    content: str | bytes
    url: str | None = None
    content_type: str | None = None
    """An HTTP Content-Type, which may name a charset."""
    file_name: str | None = field(default=None, compare=False)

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
    """What a form sends beyond a URL that may be shown. It may hold a password."""

    url: str = field(repr=False)
    body: bytes | None = field(default=None, repr=False)
    """With one, the method is POST."""
    content_type: str | None = None
    gist: str = ""
    """The body without its passwords, which tells it from others in a cache."""


@dataclass(frozen=True, slots=True)
class Request:
    """A page that rules ask for."""

    url: str
    form: FormData | None = None
    source: "Request | None" = field(default=None, compare=False, repr=False)
    """That of the page which holds the link. None where rules put the URL together."""


FIRST = Request("elog:input")
"""Stands for the input, as a source."""
