"""Redirects that a page makes itself, with `<meta http-equiv=refresh>` or a `Refresh` header."""

import re

from elog.engine.dom.objects import Element
from elog.engine.dom.parser import PARSERS, parse_page
from elog.engine.dom.paths import Path
from elog.engine.page import RawPage
from elog.engine.values.urls import is_url, resolve_url
from elog.errors import ExtractionError
from elog.limits import Limits

LONGEST_DELAY = 10
"""Seconds. A page that waits longer is meant to be read, as is one that signs an idle user out."""
_SEARCHED = 100_000
_SIGN = re.compile(rb"""-(?i:equiv\s*=\s*["']?refresh)""")
_CONTENT = re.compile(r"\s*(?:(\d+)|(?=\.))[\d.]*(?:[;,\s]\s*[;,]?\s*(?:url\s*=\s*)?(.*))?", re.IGNORECASE | re.DOTALL)
_METAS = Path("//meta[translate(@http-equiv, 'REFSH', 'refsh')='refresh'][@content]")
_IN_NOSCRIPT = Path("ancestor::noscript")
_OWN_CONTENT = Path(
    "//body//text()[normalize-space()][not(ancestor::noscript or ancestor::script or ancestor::style)]"
    " | //script[contains(@type, 'json') or string-length() > 2000]"
)


def refresh_target(page: RawPage) -> str | None:
    """The URL of another page, to which this one sends a browser at once or nearly."""
    if page.media_type not in ("", "text/html", "application/xhtml+xml"):
        return None
    content, base = page.headers.get("refresh"), page.url
    if content is None and isinstance(page.content, bytes) and _SIGN.search(page.content, 0, _SEARCHED):
        content, base = _in_markup(page)
    parts = _CONTENT.fullmatch(content or "")
    if parts is None or not parts[2] or float(parts[1] or 0) > LONGEST_DELAY:
        return None
    quote = parts[2][0]
    url = resolve_url(parts[2][1:].partition(quote)[0] if quote in "'\"" else parts[2], base) or ""
    return url if is_url(url) and url.partition("#")[0] != page.url else None


def _in_markup(page: RawPage) -> tuple[str | None, str | None]:
    """The first instruction that counts, and the URL that it is relative to."""
    try:
        doc = parse_page(page, PARSERS[0], Limits())
    except ExtractionError:
        return None, None
    top = Element(doc.top, doc)
    for meta in _METAS.select(top):
        # Such a page sends browsers without scripts to a notice, though its data is there.
        if not (_IN_NOSCRIPT.select(meta) and _OWN_CONTENT.select(top)):
            return meta.get("content"), doc.base_url
    return None, None
