"""From a page to a document: telling what its bytes are, decoding them, and parsing them on a suitable back end."""

import codecs
import html
import re
from contextlib import suppress
from functools import cache
from html.entities import html5
from typing import Any, Literal

import turbohtml
import turbohtml.detect  # registers the whatwg-* codecs
from lxml import etree

from elog.engine.dom.backends import FLATTENS_AT, LxmlDocument, TurboDocument
from elog.engine.dom.document import Document, Query
from elog.engine.page import RawPage
from elog.errors import InputError, LimitError
from elog.limits import Limits
from elog.text import encoding_of

_BOMS = ((codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16le"), (codecs.BOM_UTF16_BE, "utf-16be"))
_SIGNATURES = {
    "%PDF-": "a PDF file",
    "PK\x03\x04": "a zip archive or an Office document",
    "\x89PNG": "a PNG image",
    "GIF8": "a GIF image",
    "\xff\xd8\xff": "a JPEG image",
    "\x1f\x8b": "gzip data",
}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
# A declaration that can be read as ASCII is not in UTF-16, whatever it says.
_XML_ENCODING = re.compile(r"""\s*<\?xml[^>]*?encoding\s*=\s*["'](?!(?i:utf-16))([\w.:-]+)""")
_HEAD_SIZE = 4096

_FROZEN_MARK = "<!--elog frozen "
_FROZEN_FORMAT = 1
FROZEN_CONTENT_TYPE = "text/html; charset=utf-8"
_NEUTRAL_PREFIX = "x-"
_FROZEN_START = re.compile(re.escape(_FROZEN_MARK) + r"(\d+)-->(\s*<!doctype html>\s*<html[^<>]*>)")
_TAG = re.compile(r"<!--.*?(?:-->|\Z)|<(/?)([A-Za-z][^\s/<>]*+)([^<>]*+)>", re.DOTALL)
_NOT_RENAMED = ("template", "svg", "math")
"""They move nothing, and tell the parser what their content is."""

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


def head_of(content: str | bytes) -> str:
    """The start of a page, good enough to tell its kind. Raises InputError where it is no page at all."""
    if isinstance(content, str):
        head = content[:_HEAD_SIZE].removeprefix("\ufeff")
    else:
        bom, encoding = next((pair for pair in _BOMS if content.startswith(pair[0])), (b"", "latin-1"))
        head = content[len(bom) : _HEAD_SIZE].decode(encoding, "ignore")
    if not head.strip() and (len(content) <= _HEAD_SIZE or not content.strip()):
        raise InputError("the page is empty")
    if head[:1] != "<":
        for signature, kind in _SIGNATURES.items():
            if head.startswith(signature):
                raise InputError(f"this is {kind}, not HTML or XML")
    sample = head[:256]
    if len(_CONTROL.findall(sample)) > 1 + len(sample) // 25:
        raise InputError("this is binary data, not HTML or XML")
    return head


def charset_of(content_type: str | None) -> str:
    """The charset that a Content-Type names, as it is written there. Empty if there is none."""
    found = _CHARSET.search(content_type or "")
    return found[1] if found else ""


def parse_bytes(content: bytes, content_type: str | None) -> turbohtml.Document:
    """Decode as a browser does: byte order mark, header, `<meta>`, XML declaration, valid UTF-8, and last a guess."""
    tree = _parse(content, _known(charset_of(content_type)))
    if tree.encoding_confidence == "certain" or content.isascii():
        return tree
    encoding = _xml_encoding(content)
    if not encoding and tree.encoding != "UTF-8":
        encoding = encoding_of(content)
    return tree if encoding in (None, tree.encoding) else _parse(content, encoding)


def decode(content: str | bytes, content_type: str | None, *, is_xml: bool = False) -> str:
    """The text that the parser sees in a page."""
    if isinstance(content, bytes):
        # The start of a page mostly settles it, which saves parsing all of it twice. In XML, `<meta>` is only content.
        tree = _parse(content[: len(codecs.BOM_UTF8) if is_xml else _HEAD_SIZE], _known(charset_of(content_type)))
        if tree.encoding_confidence == "certain":
            encoding = tree.encoding
        elif is_xml:
            encoding = _xml_encoding(content) or encoding_of(content)
        else:
            encoding = parse_bytes(content, content_type).encoding
        content = content.decode(f"whatwg-{encoding}")
    return content.removeprefix("\ufeff")


def _parse(content: str | bytes, encoding: str | None = None) -> turbohtml.Document:
    return turbohtml.parse(content, encoding=encoding, allow_declarative_shadow_roots=False)


def _known(label: str) -> str | None:
    """The standard's name for a charset. A browser ignores one that it does not know."""
    try:
        return _parse(b"", label).encoding if label else None
    except LookupError:
        return None


def _xml_encoding(content: bytes) -> str | None:
    declaration = _XML_ENCODING.match(content[:_HEAD_SIZE].decode("latin-1"))
    return _known(declaration[1]) if declaration else None


def parse_page(page: RawPage, parser: Parser, limits: Limits) -> Document:
    content = page.content
    if len(content) > limits.max_bytes:
        raise LimitError(f"the page is larger than {limits.max_bytes:,} bytes", "max_bytes")
    head = head_of(content)
    if head.startswith(_FROZEN_MARK):
        return _within_depth(_parse_frozen(decode(content, FROZEN_CONTENT_TYPE), page.url, parser), limits)
    match = _FIRST_TAG.match(head)
    first_tag = match[1].lower() if match else ""
    if first_tag != "html" and _is_xml(head, first_tag, page.content_type):
        text = decode(content, page.content_type, is_xml=True)
        return _within_depth(LxmlDocument(_xml_tree(text), page.url, is_xml=True), limits)
    if first_tag in _TABLE_PARTS:
        # Outside a table, an HTML parser throws row and cell tags away.
        content = _TABLE_PARTS[first_tag] + decode(content, page.content_type)
    elif not first_tag and _JSON.match(head):
        content = f"<pre>{html.escape(decode(content, page.content_type), quote=False)}</pre>"
    if parser == "turbohtml":
        tree = parse_bytes(content, page.content_type) if isinstance(content, bytes) else _parse(decode(content, None))
        document = TurboDocument(tree, page.url)
        if not _reaches_depth(document, min(FLATTENS_AT, limits.max_depth + 1)):
            return document
        # Flattened, the records that lie deepest would lose their fields in silence. lxml keeps nesting.
    return _within_depth(LxmlDocument(_html_tree(decode(content, page.content_type)), page.url, is_xml=False), limits)


def _parse_frozen(markup: str, url: str | None, parser: Parser) -> Document:
    """Reads a browser's live tree back from the markup that `freeze.js` writes.

    Scripts build trees that no HTML parses to, such as a `div` in a `p`, or a `tr` right in its `table`. So tags go
    through the parser under neutral names that mean nothing to it, and get their own back afterwards. In this markup,
    every element is closed, and every `<` outside a comment starts a tag.
    """
    text, names = _with_neutral_names(markup)
    if parser == "turbohtml":
        tree = _parse(text)
        for implied in tree.select("html > head, html > body"):
            implied.unwrap()
        for node in list(tree.descendants):
            if type(node) is turbohtml.Element and node.tag in names:
                node.tag = names[node.tag]
        document = TurboDocument(tree, url)
        if not _reaches_depth(document, FLATTENS_AT - 1):
            return document
    root = _html_tree(text)
    for implied in root.xpath("head | body"):
        place = root.index(implied)
        root[place : place + 1] = list(implied)
    for element in root.iter("*"):
        with suppress(ValueError):  # a name that lxml refuses stays neutral
            element.tag = names.get(element.tag, element.tag).lower()
    return LxmlDocument(root, url, is_xml=False)


def _with_neutral_names(markup: str) -> tuple[str, dict[str, str]]:
    """A frozen page's markup with its tags renamed, and the real name for each neutral one."""
    start = _FROZEN_START.match(markup)
    if not start:
        raise InputError("the start of this frozen page is damaged")
    if start[1] != str(_FROZEN_FORMAT):
        cause = f"a newer Elog froze this page, in format {start[1][:9]}"
        raise InputError(f"{cause}; this one reads format {_FROZEN_FORMAT}")
    names: dict[str, str] = {}

    def renamed(tag: re.Match[str]) -> str:
        slash, name, rest = tag.groups()
        if name is None or name in _NOT_RENAMED:
            return tag[0]
        neutral = _NEUTRAL_PREFIX + name.lower()
        names[neutral] = name
        return f"<{neutral}{rest[:-1]}></{neutral}>" if rest.endswith("/") else f"<{slash}{neutral}{rest}>"

    return start[2] + _TAG.sub(renamed, markup[start.end() :].rstrip().removesuffix("</html>")), names


def adopt_tree(tree: Any, url: str | None, limits: Limits) -> Document:
    """A caller's lxml element or tree, which is left unchanged."""
    root = tree.getroot() if isinstance(tree, etree._ElementTree) else tree
    if root is None or not isinstance(root.tag, str):
        raise InputError("the tree has no element")
    owner = root.getroottree()
    is_html = isinstance(owner.parser, etree.HTMLParser) or owner.getroot().tag == "html"
    return _within_depth(LxmlDocument(root, url, is_xml=not is_html, borrowed=True), limits)


def _within_depth(document: Document, limits: Limits) -> Document:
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
