"""A page before it is parsed: what sources hand to a wrapper."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Page:
    """Markup, with what is known about where it came from."""

    content: str | bytes
    url: str | None = None
    content_type: str | None = None
    """An HTTP Content-Type, which may name a charset."""


@dataclass(frozen=True, slots=True)
class Tree:
    """A page that the caller has parsed with lxml."""

    root: Any
    url: str | None = None
