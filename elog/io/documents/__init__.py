"""Turns documents into the HTML that rules see."""

from collections.abc import Sequence
from functools import lru_cache

from elog.engine.builtins.registry import Converter
from elog.engine.dom.parser import decode, head_of
from elog.engine.page import RawPage
from elog.errors import LimitError
from elog.io.inputs.pages import Kind, kind_of
from elog.limits import Limits


def convert(page: RawPage, limits: Limits, converters: Sequence[Converter] = ()) -> RawPage:
    """A document as HTML, and any other page as it is. Raises ExtractionError."""
    if len(page.content) > limits.max_bytes:
        raise LimitError(f"the page is larger than {limits.max_bytes:,} bytes", "max_bytes")
    for converter in converters:
        if converter.takes(page):
            return RawPage(converter(page), page.url, "text/html")
    kind = kind_of(page)
    if not kind:
        return page
    markup = _html(kind, page, limits)
    if len(markup) > limits.max_bytes:
        raise LimitError(f"as HTML, the document is larger than {limits.max_bytes:,} bytes", "max_bytes")
    return RawPage(markup, page.url, "text/html")


def markup_of(page: RawPage, limits: Limits, converters: Sequence[Converter] = ()) -> str:
    """The text that is parsed for a page of any kind."""
    page = convert(page, limits, converters)
    head_of(page.content)
    return decode(page.content, page.content_type)


@lru_cache(maxsize=1)
def _html(kind: Kind, page: RawPage, limits: Limits) -> str:
    """Remembers the last document, since a result that is explained is extracted again."""
    from elog.io.documents.spreadsheets import csv_html, workbook_html
    from elog.io.documents.word import word_html
    from elog.io.tables.office import Package

    if kind == "csv":
        return csv_html(page, limits)
    assert isinstance(page.content, bytes)
    if kind == "pdf":
        from elog.io.pdf import pdf_html

        return pdf_html(page.content, limits)
    package = Package(page.content, limits)
    return (workbook_html if package.kind == "workbook" else word_html)(package, limits)
