"""From a page to a document, on the back end that suits it."""

import html
import re
from functools import cache
from html.entities import html5
from typing import Any, Literal

import turbohtml
from lxml import etree

from elog.dom import frozen
from elog.dom.decoding import decode, head_of, parse_bytes
from elog.dom.document import Document, Query
from elog.dom.lxml_tree import LxmlDocument
from elog.dom.turbo import FLATTENS_AT, TurboDocument
from elog.errors import InputError, LimitError
from elog.limits import Limits
from elog.page import RawPage

Parser = Literal["turbohtml", "lxml"]
PARSERS: tuple[Parser, ...] = ("turbohtml", "lxml")

_FIRST_TAG = re.compile(r"(?:\s+|<!--.*?-->|<\?.*?>|<!DOCTYPE(?:[^>\[]|\[.*?\])*>)*+<([\w:.-]+)", re.I | re.DOTALL)
_JSON = re.compile(r'\s*(?:\{\s*"|\[\s*[{\["])')
_XML_TYPE = re.compile(r"\s*(?:text|application)/(?:[\w.-]+\+)?xml\b", re.IGNORECASE)
_XML_ROOTS = {"rss", "feed", "rdf:rdf", "urlset", "sitemapindex"}
_TABLE_PARTS = {
    **dict.fromkeys(("tr", "tbody", "thead", "tfoot", "caption", "colgroup"), "<table>"),
    **dict.fromkeys(("td", "th"), "<table><tr>"),
}
_AMPERSAND = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)(\w+;)?", re.S)
_EARLY_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
_STRIDE = 40


def parse_page(page: RawPage, parser: Parser, limits: Limits) -> Document:
    content = page.content
    if len(content) > limits.max_bytes:
        raise LimitError(f"the page is larger than {limits.max_bytes:,} bytes", "max_bytes")
    head = head_of(content)
    if head.startswith(frozen.MARK):
        return within_depth(_thawed(content, page.url, parser), limits)
    first_tag = match[1].lower() if (match := _FIRST_TAG.match(head)) else ""
    if first_tag != "html" and _is_xml(head, first_tag, page.content_type):
        text = decode(content, page.content_type, is_xml=True)
        return within_depth(LxmlDocument(_xml_tree(text), page.url, is_xml=True), limits)
    if first_tag in _TABLE_PARTS:
        # Outside a table, an HTML parser throws row and cell tags away.
        content = _TABLE_PARTS[first_tag] + decode(content, page.content_type)
    elif not first_tag and _JSON.match(head):
        content = f"<pre>{html.escape(decode(content, page.content_type), quote=False)}</pre>"
    if parser == "turbohtml":
        if isinstance(content, bytes):
            tree = parse_bytes(content, page.content_type)
        else:
            tree = turbohtml.parse(
                content[1:] if content[0] == "\ufeff" else content, allow_declarative_shadow_roots=False
            )
        document = TurboDocument(tree, page.url)
        if not _reaches_depth(document, min(FLATTENS_AT, limits.max_depth + 1)):
            return document
        # Flattened, the records that lie deepest would lose their fields in silence. lxml keeps nesting.
    return within_depth(LxmlDocument(_html_tree(decode(content, page.content_type)), page.url, is_xml=False), limits)


def _thawed(content: str | bytes, url: str | None, parser: Parser) -> Document:
    markup = frozen.Neutral(decode(content, frozen.CONTENT_TYPE))
    if parser == "turbohtml":
        document = TurboDocument(markup.turbo_tree(), url)
        if not _reaches_depth(document, FLATTENS_AT - 1):
            return document
    return LxmlDocument(markup.restore_lxml(_html_tree(markup.text)), url, is_xml=False)


def adopt_tree(tree: Any, url: str | None, limits: Limits) -> Document:
    """A caller's lxml element or tree, which is left unchanged."""
    root = tree.getroot() if isinstance(tree, etree._ElementTree) else tree
    if root is None or not isinstance(root.tag, str):
        raise InputError("the tree has no element")
    owner = root.getroottree()
    is_html = isinstance(owner.parser, etree.HTMLParser) or owner.getroot().tag == "html"
    return within_depth(LxmlDocument(root, url, is_xml=not is_html, borrowed=True), limits)


def within_depth(document: Document, limits: Limits) -> Document:
    if _reaches_depth(document, limits.max_depth + 1):
        raise LimitError(f"the page's elements nest more than {limits.max_depth:,} deep", "max_depth")
    return document


def _is_xml(head: str, first_tag: str, content_type: str | None) -> bool:
    if first_tag in _XML_ROOTS:
        return True
    if "html" in (content_type or "").lower() or "<!doctype html" in head.lower():
        return False
    return head.lstrip().startswith("<?xml") or bool(_XML_TYPE.match(content_type or ""))


def _reaches_depth(document: Document, depth: int) -> bool:
    # In strides, since nearly every page ends within the first.
    level, depth = [document.root], depth - 1
    while level and depth:
        step = min(depth, _STRIDE)
        descend = _descent(type(document), step)
        level, depth = [deeper for element in level for deeper in descend(element)], depth - step
    return bool(level)


@cache
def _descent(backend: type[Document], levels: int) -> Query:
    return backend.compile("/".join("*" * levels), {}, "elements")


def _html_tree(text: str) -> Any:
    # libxml2 loses what follows these end tags, which a browser adds to the body.
    data = _EARLY_END.sub(lambda end: end[0] if _in_script(text, end.start()) else "", text).encode("utf-8", "replace")
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, no_network=True, default_doctype=False)
    root = etree.fromstring(data, parser)
    if any(entry.type_name == "ERR_RESOURCE_LIMIT" for entry in parser.error_log):
        # libxml2's own tree builder stops at 2,048 levels and drops the rest of the page.
        builder = etree.TreeBuilder(parser=etree.HTMLParser())
        try:
            root = etree.fromstring(data, etree.HTMLParser(encoding="utf-8", huge_tree=True, target=builder))
        except (ValueError, etree.LxmlError) as error:
            raise InputError(f"the page nests too deep to be read: {error}") from None
    return parser.makeelement("html") if root is None else root


def _in_script(text: str, position: int, reach: int = 100_000) -> bool:
    start = max(0, position - reach)
    return text.rfind("<script", start, position) > text.rfind("</script", start, position)


def _xml_tree(text: str) -> Any:
    # No entity reference reaches the parser, so none can read a file or expand a billion times.
    data = _AMPERSAND.sub(_literal_ampersand, text.lstrip()).encode("utf-8", "replace")
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, load_dtd=False, no_network=True, huge_tree=True)
    try:
        return etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"the XML is not well-formed: {error.msg}") from None


def _literal_ampersand(match: re.Match[str]) -> str:
    """Feeds often hold HTML's named characters, and bare ampersands. Any other reference stays as text."""
    if match[0].startswith("<"):
        return match[0]
    return html.escape(html5.get(match[1] or "") or match[0])
