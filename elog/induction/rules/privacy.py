"""Which parts of a page may go into a file that people share: what a reader sees, and the names in its markup.

Anything else may hold a secret, whatever it is called.
"""

import re
from functools import lru_cache

from elog.engine.dom.parser import JSON_START
from elog.engine.dom.text import is_hidden
from elog.induction.rules.outline import TEXT, TOP, Outline, cached_per_page

MASK = "xxx"
"""Stands in a stored sample for what was left out."""
_NAMES = (
    "class|id|name|for|rel|role|type|headers|scope|property|typeof|itemprop|itemtype|itemscope|http-equiv|charset"
    "|(?:xml:|href)?lang|dir|media|target|method|data-(?:test|qa|cy|comp|field|auto)(?:-?(?:id|name)|onent|mation.*)?"
)
_STATES = "hidden|selected|checked|disabled|open|aria-(?:hidden|current|selected|checked|disabled|expanded)"
_LOOKS = "width|height|v?align|(?:bg)?color|size|face|border|cell(?:padding|spacing)|(?:col|row)span"
_SHOWN = "alt|title|label|placeholder|aria-label|datetime"
_PLAIN = re.compile(f"{_NAMES}|{_STATES}|{_LOOKS}|{_SHOWN}")


@lru_cache(maxsize=1024)
def is_plain_attribute(name: str) -> bool:
    """Whether its value names an element, sets its look, or is shown to a reader."""
    return _PLAIN.fullmatch(name) is not None


@cached_per_page
def is_private(page: Outline, node: int) -> bool:
    """For what `Outline.hidden` leaves: a form's content, what a style sheet hides, and a JSON response."""
    if node == TOP or page.doc.is_xml:
        return False
    if page.tag[node] == TEXT:
        return any(_hides(page, above) for above in page.ancestors(node))
    return any(_hides(page, one) for one in (node, *page.ancestors(node))) or _is_json(page)


@cached_per_page
def _hides(page: Outline, element: int) -> bool:
    tag = page.tag[element]
    return tag == "textarea" or (tag == "pre" and _is_json(page)) or is_hidden(page.doc, page.nodes[element])


@cached_per_page
def _is_json(page: Outline) -> bool:
    return len(page.texts) == 1 and "pre" in page.by_tag and JSON_START.match(page.text(page.texts[0])) is not None
