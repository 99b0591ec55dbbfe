"""Tells whether a body broke off, where HTTP cannot: with no stated length, a lost connection looks like its end."""

import json
import re

import turbohtml
from lxml import etree

_END = "the end of the body"
# HTML lets a page leave out the end tags of these, and old pages leave `font` and `center` open.
_MAY_STAY_OPEN = {"html", "body", "p", "li", "dt", "dd", "font", "center"}
_CLOSED = re.compile(r"</(?:html|body)\s*>", re.IGNORECASE)
_TAIL = 20_000


def breaks_off(body: bytes, content_type: str) -> bool:
    """Whether HTML, XML or JSON stops in the middle. Other formats either tell by themselves, or cannot."""
    kind = content_type.partition(";")[0].strip().lower()
    # Only the markup matters here, which is ASCII.
    text = body.decode("latin-1").replace("\0", "").lstrip("\xef\xbb\xbf\xff\xfe \t\r\n")
    if kind.endswith("json") or text.startswith(('{"', '[{"')):
        return _json_breaks_off(text.rstrip())
    if kind.endswith("xml") and "html" not in kind:
        return _xml_breaks_off(body)
    return text.startswith("<") and kind in ("", "text/html", "application/xhtml+xml") and _html_breaks_off(text)


def was_abandoned(body: bytes, content_type: str) -> bool:
    """Whether an HTML page stops deep in its markup, as when its script dies and the server still ends the chunks.

    HTTP calls such a body whole, so a page that is merely careless with its end tags passes.
    """
    if "html" not in content_type.lower() or _CLOSED.search(body[-_TAIL:].decode("latin-1")):
        return False
    text = body.decode("latin-1")
    if "</head>" not in text.lower() or _CLOSED.search(text):
        return False
    open_tags = _open_at_end(text)
    return open_tags is None or len(open_tags - _MAY_STAY_OPEN) > 1


def _json_breaks_off(text: str) -> bool:
    try:
        json.loads(text, parse_int=str, strict=False)
    except json.JSONDecodeError as error:
        return error.msg != "Extra data" and (error.pos == len(text) or not text.endswith(("}", "]")))
    except RecursionError:
        pass
    return False


def _xml_breaks_off(body: bytes) -> bool:
    root = etree.fromstring(body, etree.XMLParser(recover=True, resolve_entities=False)) if body.strip() else None
    if root is None:
        return True
    name = re.escape(str(root.tag).rpartition("}")[2].rpartition(":")[2])
    end = rf"</(?:[\w.-]+:)?{name}\s*>|<(?:[\w.-]+:)?{name}\b[^<>]*/>"
    return re.search(end, body[-_TAIL:].decode("latin-1").replace("\0", "")) is None


def _html_breaks_off(text: str) -> bool:
    open_tags = _open_at_end(text)
    if open_tags is None:
        return True
    if _CLOSED.search(text, max(0, len(text) - _TAIL)):
        return False
    # A page that closes its head would also close its body.
    return "</head>" in text.lower() or not open_tags <= _MAY_STAY_OPEN


def _open_at_end(text: str) -> set[str] | None:
    """The elements that are still open at the last byte. None if that is within a tag, a comment or a script."""
    # A comment is put after the last byte: the parser shows what is still open there, or swallows it in a tag.
    last = turbohtml.parse(f"{text}<!--{_END}-->")
    mark = next((node for node in last.descendants if type(node) is turbohtml.Comment and node.data == _END), None)
    if mark is None or text.rstrip().endswith("<"):
        return None
    return {node.tag for node in mark.ancestors if type(node) is turbohtml.Element}
