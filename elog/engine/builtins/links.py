"""Which address a value stands for: a link's own, or an image's real one behind a placeholder."""

import html
import re
from collections.abc import Iterator
from itertools import islice

from elog.engine.context import current_context
from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import Attribute, Batch, Element, JsonValue, SiblingRun, TextNode, WebObject, text_of
from elog.engine.dom.parser import query_codec
from elog.engine.values.tokens import Refusal
from elog.engine.values.urls import largest_in_srcset, resolve_url, resolve_urls, with_query_in

_LAZY = ("data-src", "data-lazy-src")
_MAYBE_LAZY = ("data-original", "data-lazy", "data-lazyload", "data-echo", "data-srcset", "data-lazy-srcset")
"""Beside a real image, these may name another, such as the one to zoom in on."""
_IMAGES = ("img", "source", "iframe", "video")
_CAPTIONS = ("alt", "title", "aria-label", "placeholder")
_BLANK = r"blank|spacer|spinner|loading|loader|preloader|placeholder|lazy(?:load)?|transparent|1x1"
_FILLER = r"ajax|image|img|icon|bg|small|large|pixel|px|clear|empty|gr[ae]y|white|dot|default|x"
_ONE_PIXEL_PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB"
_PLACEHOLDER = re.compile(
    rf"\A(?:#?|about:blank|data:,?|data:image/(?:gif|svg|png;base64,{_ONE_PIXEL_PNG}).{{0,300}})\Z|(?:\A|/)"
    rf"(?:(?:{_FILLER}|[\d_-]){{0,20}}(?:{_BLANK})(?:{_BLANK}|{_FILLER}|[\d_-]){{0,20}}\.(?:gif|svg|png)"
    rf"|(?:{_FILLER}|1px)\.gif)(?:[?#]|\Z)",
    re.IGNORECASE,
)
_MAYBE_PLACEHOLDER = re.compile(rf"\Adata:|{_BLANK}|lqip|blur|dummy|default", re.IGNORECASE)
# What a template or a script leaves where it has no address.
_NOTHING = re.compile(r"|javascript:\s*(?:void\s*\(0\))?;?|undefined|null|\{\{.*\}\}", re.IGNORECASE)
_IN_NOSCRIPT = re.compile(r"""<img\b[^<>]*?\ssrc\s*=\s*["']?([^"'\s<>]+)""", re.IGNORECASE)
_FILE = r"\.(?i:[sx]?html?|php|aspx?|jsp|cgi|jpe?g|png|gif|webp|avif|svg|pdf|docx?|xlsx?|csv|txt|xml|json|zip|mp[34])"
_START = r"(?i:[a-z][a-z\d+.-]*://|mailto:|tel:|data:|urn:)|\.{0,2}/"
# As a text that people read, an address must look like one. "N/A" and "Details" are relative URLs only in theory.
_ADDRESS = re.compile(
    rf"(?:{_START})\S*|\S*\?\w+=\S*|\S+{_FILE}(?:[?#]\S*)?|(?:{_START}).*{_FILE}"
    r"|[a-z][a-z\d_-]{2,}/(?:[^\s\d/_-]*[\d/_-]\S*)?"
)
_SPACED_ADDRESS = re.compile(
    rf"(?:\.{{0,2}}/|\S*\?\w+=|(?i:mailto|tel|data|javascript):).*|.*{_FILE}(?:[?#]\S*)?|\S+//\S+/.*"
)


class CaptionRefusal(Refusal):
    def __str__(self) -> str:
        return "it is a text, not an address"


def absolute_url(value: object) -> str:
    """An absolute URL, or the URL as written where no base is known. Raises Refusal."""
    written = written_url(value)
    doc = value.doc if isinstance(value, WebObject) else current_context().document
    if doc is None:
        return written
    # What a script or a rule puts together is not the page's link, and is sent in UTF-8.
    if not written.isascii() and isinstance(value, Element | Attribute) and not doc.is_xml and doc.base_url:
        written = with_query_in(written, query_codec(doc))
    url = resolve_url(written, doc.base_of(value.node) if doc.is_xml and isinstance(value, WebObject) else doc.base_url)
    if url is None:
        raise Refusal("it is not a valid URL")
    return url


def absolute_urls(batch: Batch) -> list[str | None] | None:
    """The same for plain links, all at once. None where they must be read one by one."""
    if batch.attribute not in ("href", "src") or batch.doc.is_xml:
        return None
    texts = batch.attribute_values()
    if any(map(_NOTHING.fullmatch, map(str.strip, texts))) or not "".join(texts).isascii():
        return None
    if batch.attribute == "src" and any(_is_placeholder(batch.doc, node) for node in batch.nodes):
        return None
    return resolve_urls(texts, batch.doc.base_url)


def written_url(value: object) -> str:
    """A link or an image stands for its address. Raises Refusal for a value that has none."""
    if type(value) is Attribute:
        address = _in_attribute(value)
    elif type(value) is Element and value.element() is not None:
        address = _of_element(value)
    elif isinstance(value, Element | SiblingRun | TextNode):
        address = _in_visible_text(value)
    else:
        address = _in_data(value)
    if _NOTHING.fullmatch(address.strip()):
        raise Refusal("it has no address")
    return address.strip()


def _in_attribute(attribute: Attribute) -> str:
    node, doc, key = attribute
    if key == "src":
        return _real_image(doc, node) if _is_placeholder(doc, node) else attribute.raw
    if key == "href":
        return attribute.raw
    if key.endswith("srcset"):
        address = largest_in_srcset(attribute.raw)
        return _real_image(doc, node) if _PLACEHOLDER.search(address) else address
    return _in_visible_text(attribute) if key in _CAPTIONS else _unless_sentence(attribute.raw.strip())


def _of_element(element: Element) -> str:
    node, doc = element
    href = element.get("href")
    if href is not None:
        return href
    if doc.name(node) == "picture":
        node = next(iter(doc.elements_below(node, "img")), node)
    lazy = next(filter(None, (doc.attribute(node, name) for name in _LAZY)), None)
    if lazy or _is_placeholder(doc, node):
        return _real_image(doc, node)
    src = Element(node, doc).get("src")
    if src is not None:
        return src
    if element.text:
        return _in_visible_text(element)
    return _unless_sentence(element.get("content") or element.get("value") or "")


def _is_placeholder(doc: Document, node: Node) -> bool:
    """Whether it is an image whose `src` is missing, or only stands in until a script has run."""
    if doc.is_xml or node.tag not in _IMAGES:
        return False
    src = (doc.attribute(node, "src") or "").strip()
    if _PLACEHOLDER.search(src):
        return True
    if not _MAYBE_PLACEHOLDER.search(src) and "lazy" not in (doc.attribute(node, "class") or "").lower():
        return False
    others = _other_sources(doc, node) if src.startswith("data:") else _in_attributes(doc, node, _LAZY + _MAYBE_LAZY)
    return any(others)


def _real_image(doc: Document, node: Node) -> str:
    address = next((one for one in _other_sources(doc, node) if not _PLACEHOLDER.search(one)), None)
    if address is None:
        raise Refusal("it has only a placeholder" if doc.attribute(node, "src") else "it has no address")
    return address


def _other_sources(doc: Document, image: Node) -> Iterator[str]:
    """Where lazy loaders keep the address, the likeliest first."""
    yield from _in_attributes(doc, image, (*_LAZY, *_MAYBE_LAZY, "srcset"))
    # lxml does not know that `<source>` is empty, and nests what follows in it.
    parent = next(node for node in doc.ancestors(image) if node is doc.top or doc.name(node) != "source")
    is_in_picture = parent is not doc.top and doc.name(parent) == "picture"
    if is_in_picture or doc.name(image) == "video":
        for source in doc.elements_below(parent if is_in_picture else image, "source"):
            yield from _in_attributes(doc, source, (*_LAZY, *_MAYBE_LAZY, "srcset", "src"))
    for start in (image, parent) if is_in_picture else (image,):
        yield from _in_twin(doc, start)
    yield from _in_attributes(doc, image, tuple(name for name in doc.attributes(image) if name.endswith("-src")))


def _in_attributes(doc: Document, node: Node, names: tuple[str, ...]) -> Iterator[str]:
    for name in names:
        text = (doc.attribute(node, name) or "").strip()
        if name.endswith("srcset"):
            text = largest_in_srcset(text)
        # Some of these names are also used for flags, as in `data-lazy="true"`.
        # Others hold a template, whose {width} a script fills in.
        if ("/" in text or "." in text or (text and name in _LAZY)) and not re.search(r"\{\w+\}", text):
            yield text


def _in_twin(doc: Document, image: Node) -> Iterator[str]:
    """The image in a `<noscript>` right beside it."""
    before = list(islice(doc.sibling_elements(image, backward=True), 1))
    after = list(islice(doc.sibling_elements(image), 1))
    # Among several images, the run's first element tells whether twins come before theirs or after.
    if before and doc.name(before[0]) == "noscript":
        kin = (doc.name(node) for node in doc.child_elements(doc.parent(image)))
        twins_lead = next(name for name in kin if name in ("noscript", doc.name(image))) == "noscript"
        after = before if twins_lead else after
    for twin in after:
        if doc.name(twin) == "noscript":
            yield from map(html.unescape, _IN_NOSCRIPT.findall(doc.html(twin))[:1])


def _in_visible_text(value: WebObject) -> str:
    text = value.text
    if text[:4].lower() == "www." and " " not in text:
        return f"http://{text}"
    is_path_in_xml = value.doc.is_xml and "/" in text and " " not in text
    if text and not is_path_in_xml and not _ADDRESS.fullmatch(text):
        raise CaptionRefusal
    return text


def _in_data(value: object) -> str:
    if isinstance(value, JsonValue) and isinstance(value.value, dict):
        # JSON-LD writes an image or a page either as its address or as an object.
        named = (value.value.get(key) for key in ("contentUrl", "url", "@id"))
        return next((address for address in named if isinstance(address, str)), "")
    return _unless_sentence(text_of(value))


def _unless_sentence(text: str) -> str:
    if len(text.split()) > 1 and not _SPACED_ADDRESS.fullmatch(" ".join(text.split())):
        raise CaptionRefusal
    return text
