"""What was given as a page: which kind of Python object, and which kind of document."""

import csv
import os
import re
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from lxml import etree

from elog.engine.dom.parser import charset_of
from elog.engine.page import MISSING, RawPage, Tree, joined_headers
from elog.errors import InputError
from elog.io.inputs.files import read_page
from elog.limits import Limits
from elog.text import python_codec

_NAME_OF_A_PAGE = re.compile(r"(?P<url>https?://[^<\s]+)|[^<\n]+\.(?:x?html?|xml|pdf)(?:\.gz)?", re.IGNORECASE)
_LONGEST_NAME = 2000
Kind = Literal["pdf", "office", "csv"]
"""Only its parts tell whether an Office file is a workbook or a Word document."""
ZIP_MAGIC = b"PK\x03\x04"
COMPOUND_MAGIC = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
"""Starts the Office files of before 2007, and encrypted ones."""
SUFFIXES: dict[str, Kind] = {
    ".pdf": "pdf",
    ".docx": "office",
    ".xlsx": "office",
    ".xlsm": "office",
    ".csv": "csv",
    ".tsv": "csv",
}
_MEDIA_TYPES: dict[str, Kind] = {
    "application/pdf": "pdf",
    "application/x-pdf": "pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "office",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "office",
    "application/vnd.ms-excel.sheet.macroenabled.12": "office",
    "application/vnd.ms-excel": "csv",  # what Windows calls CSV; a workbook is known by its bytes
    "application/csv": "csv",
    "text/comma-separated-values": "csv",
    "text/csv": "csv",
    "text/tab-separated-values": "csv",
    "text/x-csv": "csv",
}
_VAGUE_TYPES = ("", "text/plain", "application/octet-stream", "binary/octet-stream", "application/download")
_HEAD_SIZE = 4096
_FIRST_TAG = r"[\s\xef\xbb\xbf\xff\xfe\ufeff]*<"
_MARKUP = re.compile(_FIRST_TAG + r"[a-zA-Z][\w:.-]*[\s/>]")
_WHOLE_PAGE = re.compile(_FIRST_TAG + r"(?:[!?]|(?:html|head|body|meta|table)[\s>])", re.IGNORECASE)
_PDF = re.compile(r"(?:.{0,1024}?[\s\xbf])?%PDF-\d", re.DOTALL)
_JSON_OR_TAGS = re.compile(r'\A\W{0,4}[{\[]\s*[{\["\d]|</?[a-zA-Z][^<>@]*>')


def as_page(given: Any, url: str | None, limits: Limits) -> RawPage | Tree:
    """Raises InputError or LimitError on a file that cannot be read, and TypeError on what is no page at all."""
    if isinstance(given, str | bytes):
        name = isinstance(given, str) and len(given) < _LONGEST_NAME and _NAME_OF_A_PAGE.fullmatch(given)
        if name:
            advice = "to fetch it, call crawl()" if name["url"] else "for a file, pass a pathlib.Path"
            warnings.warn(f"a str is read as the page's markup, not as its name; {advice}", stacklevel=3)
        return RawPage(given, url)
    if isinstance(given, RawPage):
        return replace(given, url=url) if url else given
    if isinstance(given, os.PathLike):
        return replace(read_page(Path(given), limits), url=url)
    if isinstance(given, bytearray | memoryview):
        return RawPage(bytes(given), url)
    if isinstance(given, etree._Element | etree._ElementTree):
        base = (given if isinstance(given, etree._ElementTree) else given.getroottree()).docinfo.URL
        return Tree(given, url or (base if base and base.startswith(("http://", "https://")) else None))
    # First, since it answers to any attribute's name with the child of that name.
    if callable(getattr(type(given), "prettify", None)):  # BeautifulSoup, or one of its tags
        return RawPage(str(given), url)
    if hasattr(given, "headers") and hasattr(given, "url"):
        return _from_response(given, url)
    if hasattr(given, "root") and hasattr(given, "xpath"):  # a parsel Selector
        root = given.root
        return as_page(root if isinstance(root, str | etree._Element) else given.get(), url, limits)
    if isinstance(given, list) and type(given).__name__ in ("SelectorList", "ResultSet"):  # parsel's, and a soup's
        if len(given) != 1:
            raise InputError(f"the selector has {len(given)} matches; extract from one, or from the whole response")
        return as_page(given[0], url, limits)
    if hasattr(given, "read"):
        return as_page(given.read(limits.max_bytes + 1), url, limits)
    raise TypeError(
        f"cannot extract from {type(given).__name__}: pass str, bytes, a Path, a tree, a soup, a Selector or a response"
    )


def _from_response(response: Any, url: str | None) -> RawPage:
    """Scrapy's has `body`; those of requests and httpx have `content`; urllib's is read."""
    status = getattr(response, "status_code", None) or getattr(response, "status", None)
    status, headers = status if isinstance(status, int) else 200, _headers(response)
    if status < 300 and not is_part(status, headers.get("content-range")):
        return replace(_body_of(response, url, headers.get("content-type")), status=status, headers=headers)
    error = InputError(f"the response is HTTP {status}, not the page; to extract from it anyway, pass its text")
    if status in MISSING:
        error.page = replace(_body_of(response, url, headers.get("content-type")), status=status, headers=headers)
    raise error


def _body_of(response: Any, url: str | None, content_type: str | None) -> RawPage:
    body = getattr(response, "body", None)
    if isinstance(body, bytes):
        # A spider may state another encoding than the header's, as for a page rendered in a browser. Windows-1252 is
        # only what Scrapy says when it cannot tell.
        codec = python_codec(getattr(response, "encoding", None) or "")
        if codec and codec not in ("cp1252", python_codec(charset_of(content_type))):
            with suppress(UnicodeDecodeError):  # the parser deals with bytes that belie their encoding
                return RawPage(body.decode(codec), url or response.url, content_type)
    else:
        body = getattr(response, "content", None)
        if not isinstance(body, bytes):
            body = response.read()
    if not isinstance(body, bytes):
        raise TypeError("cannot read this response's body; pass its bytes, and its address as `url`")
    return RawPage(body, url or str(response.url or "") or None, content_type)


def _headers(response: Any) -> dict[str, str]:
    """Scrapy's are bytes, with a list of values for each name."""

    def text(value: object) -> str:
        return value.decode("latin-1") if isinstance(value, bytes) else str(value)

    listed = ((name, value if isinstance(value, list) else [value]) for name, value in response.headers.items())
    return joined_headers((text(name), text(value)) for name, values in listed for value in values)


def is_part(status: int, content_range: str | None) -> bool:
    """Whether a response holds less than the whole page."""
    whole = re.fullmatch(r"bytes 0-([0-9]{1,18})/([0-9]{1,18})", content_range or "")
    return status == 206 and (not whole or int(whole[1]) + 1 != int(whole[2]))


def kind_of(page: RawPage) -> Kind | None:
    """None for a web page. Raises InputError where a file is called a document and is neither."""
    content = page.content
    if content.startswith("<!") if isinstance(content, str) else content.startswith(b"<!"):
        return None
    # Without its zeros, UTF-16 is good enough to tell markup.
    start = content[:_HEAD_SIZE]
    head = (start if isinstance(start, str) else start.decode("latin-1")).replace("\0", "")
    if _WHOLE_PAGE.match(head) or not head.strip():
        return None
    declared = _MEDIA_TYPES.get(page.media_type) or SUFFIXES.get(page.suffix)
    if declared != "csv" and _MARKUP.match(head):
        return None
    if isinstance(content, str):
        return "csv" if declared == "csv" and page.media_type != "text/html" else None
    if content.startswith((ZIP_MAGIC, COMPOUND_MAGIC)):
        return "office"
    if _PDF.match(head) and (declared != "csv" or head.startswith("%PDF-")):
        return "pdf"
    if declared == "csv":
        return "csv"
    if page.media_type in _VAGUE_TYPES and (declared or not page.suffix) and _looks_like_table(head):
        return "csv"
    if declared and not _JSON_OR_TAGS.search(head):
        what = "a PDF file" if declared == "pdf" else "an Office file"
        raise InputError(f"this should be {what}, but does not start like one: it is damaged, or of another kind")
    return None


def is_document(page: RawPage) -> bool:
    """A quick look, for picking documents out of an archive that also holds scripts, images and zip files."""
    if page.media_type in _MEDIA_TYPES or (page.media_type in _VAGUE_TYPES and page.suffix in SUFFIXES):
        return True
    data = page.content if isinstance(page.content, bytes) else b""
    has_main_part = data.startswith(ZIP_MAGIC) and (b"xl/workbook.xml" in data or b"word/document.xml" in data)
    return has_main_part or data.startswith(b"%PDF-")


def _looks_like_table(head: str) -> bool:
    """For text that has no name, as in a pipe: its lines have the same number of cells, a title or two aside."""
    if _JSON_OR_TAGS.match(head) or _JSON_OR_TAGS.search(head.lstrip().partition("\n")[0]):
        return False
    lines = head.splitlines(keepends=True)[: -1 if len(head) > _HEAD_SIZE // 2 else None]
    for delimiter in ",;\t":
        # In prose, a space follows each comma.
        if head.count(delimiter) == head.count(f"{delimiter} "):
            continue
        try:
            widths = [len(row) for row in csv.reader(lines, delimiter=delimiter) if row]
        except csv.Error:
            return False
        body = widths[widths.index(widths[-1]) :] if widths else []
        if len(body) > max(1, len(widths) / 2) and body[0] > 1 and len(set(body)) == 1:
            return True
    return False
