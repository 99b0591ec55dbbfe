"""From a page to a document: telling what its bytes are, decoding them, and parsing them on a suitable back end."""

import codecs
import html
import re
from contextlib import suppress
from functools import cache
from html.entities import html5
from typing import Any, Literal, NamedTuple

import turbohtml
import turbohtml.detect  # registers the whatwg-* codecs
from lxml import etree

from elog.engine.dom.backends import FLATTENS_AT, LxmlDocument, TurboDocument
from elog.engine.dom.document import Document, Query
from elog.engine.page import RawPage
from elog.errors import InputError, LimitError
from elog.limits import Limits
from elog.text import encoding_of, python_codec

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
REPLACEMENT = "\ufffd"
"""What a decoder writes for bytes that are not valid in its encoding."""

_FROZEN_MARK = "<!--elog frozen "
_FROZEN_FORMAT = 1
FROZEN_CONTENT_TYPE = "text/html; charset=utf-8"
_NEUTRAL_PREFIX = "x-"
_FROZEN_START = re.compile(re.escape(_FROZEN_MARK) + r"(\d+)-->(\s*<!doctype html>\s*<html[^<>]*>)")
_FROZEN_NOTES = re.compile(r"</html><!--elog ([\w =:,-]*)-->\s*\Z")
LAYOUT_MARK = "<!--elog layout "
NO_ROOM_FOR_LAYOUT = LAYOUT_MARK + "1 {}-->"
_TAG = re.compile(r"<!--.*?(?:-->|\Z)|<(/?)([A-Za-z][^\s/<>]*+)([^<>]*+)>", re.DOTALL)
_NOT_RENAMED = ("template", "svg", "math")
"""They move nothing, and tell the parser what their content is."""

Parser = Literal["turbohtml", "lxml"]
PARSERS: tuple[Parser, ...] = ("turbohtml", "lxml")

_FIRST_TAG = re.compile(r"(?>\s+|<!--.*?-->|<\?.*?>|<!DOCTYPE(?:[^>\[]|\[.*?\])*>)*+<([\w:.-]+)", re.I | re.DOTALL)
JSON_START = re.compile(r'\s*(?:\{\s*"|\[\s*[{\["])')
_DATA_TYPE = re.compile(r"[/+-](?:json|jsonp|ndjson|javascript|ecmascript)$")
_DATA_SUFFIXES = (".json", ".jsonld", ".js")
_VOID = "area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr"
_ATTRIBUTES = r"""(?>(?:[^<>"'/]+|"[^"<]*"|'[^'<]*'|/(?!>))*)"""
# Comments and scripts are matched only to be passed over.
_XML_SYNTAX = re.compile(
    rf"<!--.*?(?:-->|\Z)|<(?P<raw>script|style)\b{_ATTRIBUTES}>.*?(?:</(?P=raw)|\Z)"
    rf"|<!\[CDATA\[(?P<cdata>.*?)(?:\]\]>|\Z)|<(?!(?:{_VOID})[\s/])(?P<empty>(?>[a-z][\w:.-]*)){_ATTRIBUTES}/>",
    re.IGNORECASE | re.DOTALL,
)
_XML_TYPE = re.compile(r"\s*(?:text|application)/(?:[\w.-]+\+)?xml\b", re.IGNORECASE)
_XML_ROOTS = {"rss", "feed", "rdf:rdf", "urlset", "sitemapindex"}
_TABLE_PARTS = {
    **dict.fromkeys(("tr", "tbody", "thead", "tfoot", "caption", "colgroup"), "<table>"),
    **dict.fromkeys(("td", "th"), "<table><tr>"),
}
_AMPERSAND = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)(\w+;)?", re.S)
_EARLY_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
_OPEN_FRAME = re.compile(r"<iframe\b[^<>]*+>(?=\s*+</noscript)", re.IGNORECASE)
_STRIDE = 40


class Decoded(NamedTuple):
    text: str
    encoding: str | None = None
    """None where the content was text already, or plain ASCII."""
    is_lossy: bool = False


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


def decode(content: str | bytes, content_type: str | None, *, is_xml: bool = False) -> str:
    """The characters of a page."""
    return _decoded(content, content_type, is_xml).text


def _decoded(content: str | bytes, content_type: str | None, is_xml: bool) -> Decoded:
    """By a byte order mark or valid UTF-8, else by a declaration that the bytes bear out, else by the detector."""
    if isinstance(content, str):
        return Decoded(content.removeprefix("\ufeff"))
    # The detector's answer for nearly every page, without its cost. ISO-2022-JP and UTF-16 can pass for UTF-8.
    if not (b"\0" in content[:2] or (content.isascii() and b"\x1b" in content)):
        with suppress(UnicodeDecodeError):
            text = content.decode()
            return Decoded(text.removeprefix("\ufeff"), None if text.isascii() else "UTF-8")
    declared = _declared_encoding(content, content_type, is_xml)
    encoding = declared if declared and _fits(content, declared) else encoding_of(content)
    text = content.decode(f"whatwg-{encoding}")
    return Decoded(text.removeprefix("\ufeff"), encoding, _losses(content, text) > 0)


def _declared_encoding(content: bytes, content_type: str | None, is_xml: bool) -> str | None:
    """In a browser's order: byte order mark, header, `<meta>`, XML declaration. In XML, `<meta>` is only content."""
    tree = _parse(content[: len(codecs.BOM_UTF8) if is_xml else _HEAD_SIZE], _known(charset_of(content_type)))
    if tree.encoding_confidence != "certain" and not is_xml and b"charset" in content.lower():
        tree = _parse(content)
    return tree.encoding if tree.encoding_confidence == "certain" else _xml_encoding(content)


def _fits(content: bytes, encoding: str) -> bool:
    """A few bad bytes, as where a teaser is cut within a letter, do not refute a declaration.

    The detector would rule it out for one, and garble all the rest.
    """
    text = content.decode(f"whatwg-{encoding}")
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    # Other encodings' bytes are seldom valid as UTF-8, but mostly valid in one another.
    return _losses(content, text) <= beyond_ascii * (0.5 if encoding == "UTF-8" else 0.02)


def _losses(content: bytes, text: str) -> int:
    return text.count(REPLACEMENT) - content.count(REPLACEMENT.encode())


def page_encoding(page: RawPage) -> str:
    """The standard's name for what an HTML page is written in. Where it is plain ASCII, what it declares."""
    found = _decoded(page.content, page.content_type, False).encoding
    return found or output_encoding(_stated_encoding(page, False)) or "UTF-8"


def _stated_encoding(page: RawPage, is_xml: bool) -> str:
    content = page.content if isinstance(page.content, bytes) else page.content.encode("ascii", "ignore")
    return _declared_encoding(content, page.content_type, is_xml) or "UTF-8"


def query_encoding(doc: Document) -> str:
    """The standard's name for the encoding in which a browser sends the page's forms, and the queries of its links."""
    doc = doc.host
    if query_encoding not in doc.cache:
        label = doc.encoding or (_stated_encoding(doc.parsed_from, doc.is_xml) if doc.parsed_from else "")
        doc.cache[query_encoding] = output_encoding(label) or "UTF-8"
    found: str = doc.cache[query_encoding]
    return found


def query_codec(doc: Document) -> str:
    """Python's name for it."""
    return python_codec(query_encoding(doc)) or "utf-8"


def output_encoding(label: str) -> str | None:
    """The one that a browser writes in where it is given this label. None for a label that it does not know."""
    name = _known(label)
    codec = python_codec(name or "utf-8")
    return name if codec and "=".encode(codec) == b"=" else "UTF-8"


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
    if len(page.content) > limits.max_bytes:
        raise LimitError(f"the page is larger than {limits.max_bytes:,} bytes", "max_bytes")
    syntax, decoded = _syntax_and_text(page)
    text, layout = split_layout(decoded.text)
    if syntax == "frozen":
        document = _within_depth(_parse_frozen(text, page.url, parser), limits)
        charset = (frozen_notes(text) or {}).get("charset", "")
        document.cache[query_encoding] = output_encoding(charset) or "UTF-8"
    elif syntax == "xml":
        document = _within_depth(LxmlDocument(_xml_tree(text), page.url, is_xml=True), limits)
    else:
        document = _parse_html(text, page.url, parser, limits)
    document.layout_comment = layout
    document.parsed_from, document.encoding, document.is_lossy = page, decoded.encoding, decoded.is_lossy
    return document


def split_layout(text: str) -> tuple[str, str]:
    """A page's markup, and the last comment that holds its layout, if it has one."""
    start = text.rfind(LAYOUT_MARK) if "}-->" in text[-80:] else -1
    comment = text[start:].rstrip() if start > 0 else ""
    return (text[:start], comment) if comment and comment.find(">") == len(comment) - 1 else (text, "")


def with_layout(markup: str, comment: str, max_bytes: int) -> str:
    """A layout is left out where it would take the page past its limit, since most wrappers do without."""
    room = max_bytes - len(markup.encode(errors="replace")) - 1  # a file ends in a line break
    return markup + next((one for one in (comment, NO_ROOM_FOR_LAYOUT) if len(one) <= room), "")


def source_of(page: RawPage) -> str:
    """A text that parses to the page's tree even without its Content-Type or its name."""
    return _syntax_and_text(page)[1].text


def _syntax_and_text(page: RawPage) -> tuple[Literal["frozen", "xml", "html"], Decoded]:
    head = head_of(page.content)
    if head.startswith(_FROZEN_MARK):
        return "frozen", _decoded(page.content, FROZEN_CONTENT_TYPE, False)
    match = _FIRST_TAG.match(head)
    first_tag = match[1].lower() if match else ""
    if first_tag != "html" and _is_xml(head, first_tag, page.content_type):
        return "xml", _decoded(page.content, page.content_type, True)
    is_data = not first_tag and _is_data(head, page)
    decoded = _decoded(page.content, page.content_type, is_data)
    text = decoded.text
    if is_data:
        text = f"<pre>{html.escape(text, quote=False)}</pre>"
    elif _is_xhtml(head, page):
        text = _XML_SYNTAX.sub(_in_html_syntax, text)
    # Outside a table, an HTML parser throws row and cell tags away.
    return "html", decoded._replace(text=_TABLE_PARTS.get(first_tag, "") + text)


def _is_data(head: str, page: RawPage) -> bool:
    """JSON or JavaScript, whose strings may hold markup."""
    if JSON_START.match(head):
        return True
    return bool(_DATA_TYPE.search(page.media_type)) if page.content_type else page.suffix in _DATA_SUFFIXES


def _is_xhtml(head: str, page: RawPage) -> bool:
    """Much XHTML is served as HTML, and written for how browsers then read it."""
    if page.content_type:
        return bool(_XML_TYPE.match(page.content_type))
    return page.suffix == ".xhtml" or (head.startswith("<?xml") and page.suffix not in (".html", ".htm"))


def _in_html_syntax(match: re.Match[str]) -> str:
    """XHTML is respelled for the HTML parser, so that it has HTML's names and visible text, and may be ill-formed."""
    if match["empty"]:
        return f"{match[0][:-2]}></{match['empty']}>"
    return match[0] if match["cdata"] is None else html.escape(match["cdata"], quote=False)


def _parse_html(text: str, url: str | None, parser: Parser, limits: Limits) -> Document:
    if parser == "turbohtml":
        tree = _parse(text)
        # To a browser, a `<noscript>` ends at its end tag. Here a frame left open in it would swallow the page.
        if any("</noscript" in frame.text.lower() for frame in tree.select("iframe")):
            tree = _parse(_with_frames_closed(text))
        document = TurboDocument(tree, url)
        if not _reaches_depth(document, min(FLATTENS_AT, limits.max_depth + 1)):
            return document
        # Flattened, the records that lie deepest would lose their fields in silence. lxml keeps nesting.
    return _within_depth(LxmlDocument(_html_tree(_with_frames_closed(text)), url, is_xml=False), limits)


def _with_frames_closed(text: str) -> str:
    return _OPEN_FRAME.sub(r"\g<0></iframe>", text)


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


def frozen_notes(markup: str) -> dict[str, str] | None:
    """What a browser knew of a page that its tree does not show, from a last comment. None if it is not frozen."""
    if not markup.startswith(_FROZEN_MARK):
        return None
    found = _FROZEN_NOTES.search(split_layout(markup)[0])
    return dict(note.partition("=")[::2] for note in found[1].split()) if found else {}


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

    body = _FROZEN_NOTES.sub("", markup[start.end() :])
    return start[2] + _TAG.sub(renamed, body.rstrip().removesuffix("</html>")), names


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
