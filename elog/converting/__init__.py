"""Turns documents into the HTML that rules see."""

from collections.abc import Sequence

from elog.builtins.registry import Converter
from elog.errors import LimitError
from elog.limits import Limits
from elog.page import Page


def convert(page: Page, limits: Limits, converters: Sequence[Converter] = ()) -> Page:
    """A document as HTML, and any other page as it is. Raises ExtractionError."""
    if len(page.content) > limits.max_bytes:
        raise LimitError(f"the page is larger than {limits.max_bytes:,} bytes", "max_bytes")
    for converter in converters:
        if converter.takes(page):
            return Page(converter(page), page.url, "text/html")
    return page
