"""How values, places and counts are put into words."""

from collections.abc import Iterable
from itertools import islice

from elog.diagnostics import NOWHERE
from elog.dom.document import Document, Node
from elog.dom.objects import Attribute, Element, SiblingRun, Value, WebObject, text_of
from elog.dom.tokens import Token
from elog.explain.explanation import Line
from elog.output.places import place_of
from elog.phrases import clipped
from elog.syntax import ast
from elog.syntax.printer import show

_MAX_XPATH = 100


def quoted(text: str, width: int = 40) -> str:
    return f'"{clipped(text, width)}"'


def listed(items: Iterable[str], most: int = 4) -> str:
    """The first distinct ones. It reads no further, so `items` may be costly."""
    shown: dict[str, None] = {}
    for item in islice(items, 50 * most):
        shown[item] = None
        if len(shown) > most:
            return ", ".join([*list(shown)[:most], "…"])
    return ", ".join(shown)


def texts(values: Iterable[object], most: int = 4) -> str:
    return listed((quoted(text) if (text := text_of(value)) else describe(value) for value in values), most)


def code(node: ast.Node) -> str:
    return clipped(show(node), 120)


def file_line(node: ast.Node) -> str:
    return node.span.source.name if node.span is NOWHERE else f"{node.span.source.name}:{node.span.line}"


def start_tag(doc: Document, element: Node) -> str:
    names = (name for name in ("id", "class") if doc.attribute(element, name))
    attributes = "".join(f" {name}={quoted(doc.attribute(element, name) or '', 30)}" for name in names)
    return f"<{doc.name(element)}{attributes}>"


def is_document(value: object) -> bool:
    return isinstance(value, Element) and value.element() is None


def describe(value: object) -> str:
    if not isinstance(value, WebObject):
        return quoted(value, 60) if isinstance(value, str) else clipped(text_of(value), 60)
    if is_document(value):
        return f"the document {value.doc.url or ''}".strip()
    if isinstance(value, Token) and value.name != "#text":
        return f"the token {value.name}"
    if isinstance(value, Attribute):
        return f"@{value.key}={quoted(value.text)}"
    if isinstance(value, Value) and isinstance(value.value, dict | list):
        return clipped(value.text, 50)
    if isinstance(value, Element | SiblingRun):
        tag = start_tag(value.doc, value.node) + ("…" if isinstance(value, SiblingRun) else "")
        return f"{tag} {quoted(text, 30)}" if (text := value.text) else tag
    return quoted(value.text)


def page_line(value: object) -> str:
    """As in ` at page line 12`, or nothing."""
    place = None if is_document(value) else place_of(value)
    return f" at page line {place.line}" if place and place.line else ""


def located(value: object, label: str = "") -> Line:
    """A value, with its XPath and its line in the page."""
    place = None if is_document(value) else place_of(value)
    parts = []
    if place and isinstance(value, WebObject):
        parts = [place.xpath if len(place.xpath) <= _MAX_XPATH else "…" + place.xpath[-_MAX_XPATH:]]
        parts += [f"line {place.line}"] if place.line else []
        parts += [place.url] if place.url and value.doc.order else []
    return Line("value", label + describe(value), ", ".join(parts))
