"""A page before it is parsed: what sources hand to a wrapper."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Page:
    """Markup, with what is known about where it came from."""

    content: str | bytes
    url: str | None = None
    content_type: str | None = None
    """An HTTP Content-Type, which may name a charset."""
