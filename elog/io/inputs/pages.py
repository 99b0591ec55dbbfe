"""The many things that callers pass as a page."""

import os
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from lxml import etree

from elog.engine.page import RawPage, Tree
from elog.errors import InputError
from elog.io.inputs.files import read_page
from elog.limits import Limits

_NAME_OF_A_PAGE = re.compile(r"(?P<url>https?://[^<\s]+)|[^<\n]+\.(?:x?html?|xml|pdf)(?:\.gz)?", re.IGNORECASE)
_LONGEST_NAME = 2000


def as_page(given: Any, url: str | None, limits: Limits) -> RawPage | Tree:
    """Raises InputError or LimitError on a file that cannot be read, and TypeError on what is no page at all."""
    if isinstance(given, str | bytes):
        if isinstance(given, str) and len(given) < _LONGEST_NAME and (name := _NAME_OF_A_PAGE.fullmatch(given)):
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
        return Tree(given, url or _base_of(given))
    if hasattr(given, "headers") and hasattr(given, "url"):
        return _from_response(given, url)
    if hasattr(given, "root") and hasattr(given, "xpath"):  # a parsel Selector
        root = given.root
        return as_page(root if isinstance(root, str | etree._Element) else given.get(), url, limits)
    if isinstance(given, list) and hasattr(given, "getall"):  # what parsel's `css` and `xpath` give
        if len(given) != 1:
            raise InputError(f"the selector has {len(given)} matches; extract from one, or from the whole response")
        return as_page(given[0], url, limits)
    if hasattr(given, "read"):
        return as_page(given.read(limits.max_bytes + 1), url, limits)
    raise TypeError(
        f"cannot extract from {type(given).__name__}: pass str, bytes, a Path, an lxml tree, a Selector or a response"
    )


def _base_of(tree: Any) -> str | None:
    base = (tree if isinstance(tree, etree._ElementTree) else tree.getroottree()).docinfo.URL
    return base if base and base.startswith(("http://", "https://")) else None


def _from_response(response: Any, url: str | None) -> RawPage:
    """Scrapy's has `body`; those of requests and httpx have `content`; urllib's is read."""
    content_type = response.headers.get("Content-Type")
    if isinstance(content_type, bytes):
        content_type = content_type.decode("latin-1")
    body = getattr(response, "body", None)
    if isinstance(body, bytes):
        # Scrapy keeps here an encoding that the spider stated, as for a page rendered in a browser.
        if stated := getattr(response, "_encoding", None):
            return RawPage(body.decode(stated, "replace"), url or response.url, content_type)
    elif not isinstance(body := getattr(response, "content", None), bytes):
        body = response.read()
    if not isinstance(body, bytes):
        raise TypeError("cannot read this response's body; pass its bytes, and its address as `url`")
    return RawPage(body, url or str(response.url or "") or None, content_type)
