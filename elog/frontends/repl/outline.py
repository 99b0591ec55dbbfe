"""Part of a page's tree, one node a line."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby, islice

from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import Element, SiblingRun, WebObject
from elog.engine.dom.text import is_hidden
from elog.engine.syntax.printer import quote
from elog.frontends.repl.screen import selector_of
from elog.text import clean

_ALIKE_SHOWN = 2


@dataclass(frozen=True)
class TreeLine:
    depth: int
    tag: str = ""
    attributes: str = ""
    text: str = ""
    omission: str = ""


def tops_of(item: WebObject) -> list[Node]:
    """The nodes to show for an object: itself, or the element that it lies in."""
    doc = item.doc
    if isinstance(item, SiblingRun):
        return [node for node in item.members() if _is_shown(doc, node)]
    if isinstance(item, Element):
        return [doc.root if item.node is doc.top else item.node]
    return [next(item.elements_above(), doc.root)]


def outline(doc: Document, tops: list[Node], height: int | None = None) -> list[TreeLine]:
    """With `height`, the whole if it fits in so many lines. Otherwise what holds most text is unfolded first."""
    whole = list(islice(_lines(doc, tops, None), height and height + 1))
    if height is None or len(whole) <= height:
        return whole
    unfolded: dict[Node, list[Node]] = {}
    weights = dict.fromkeys(filter(doc.is_element, tops), 0)
    room = height - len(tops)
    while weights and room > 0:
        node = max(weights, key=weights.__getitem__)
        del weights[node]
        children = _children(doc, node)
        shown = list(_fold(doc, children))
        if any(map(doc.is_element, children)) and (len(shown) <= room or not unfolded):
            unfolded[node], room = shown, room - len(shown)
            elements = (child for child in shown if not isinstance(child, _Folded) and doc.is_element(child))
            weights |= {child: 0 if is_hidden(doc, child) else len(Element(child, doc).text) for child in elements}
    return list(_lines(doc, tops, unfolded))


def _lines(doc: Document, tops: list[Node], unfolded: Mapping[Node, list[Node]] | None) -> Iterator[TreeLine]:
    pending: list[tuple[Node, int]] = [(node, 0) for node in reversed(tops)]
    while pending:
        node, depth = pending.pop()
        if isinstance(node, _Folded):
            yield TreeLine(depth, omission=f"… {node.count} more {node.look}")
        elif not doc.is_element(node):
            yield TreeLine(depth, text=clean(doc.data(node)))
        else:
            children = _children(doc, node)
            written = " ".join(f"{key}={quote(clean(value))}" for key, value in doc.attributes(node).items())
            if not any(map(doc.is_element, children)):
                yield TreeLine(depth, doc.name(node), written, clean(doc.raw_text(node)))
            elif unfolded is not None and node not in unfolded:
                yield TreeLine(depth, doc.name(node), written, Element(node, doc).text, "▸")
            else:
                yield TreeLine(depth, doc.name(node), written)
                pending += [(child, depth + 1) for child in reversed(children if unfolded is None else unfolded[node])]


@dataclass(frozen=True)
class _Folded:
    count: int
    look: str


def _fold(doc: Document, children: list[Node]) -> Iterator[Node]:
    def look_of(node: Node) -> str:
        if not doc.is_element(node):
            return ""
        first_class = "".join(f".{name}" for name in (doc.attribute(node, "class") or "").split()[:1])
        return "that are not displayed" if is_hidden(doc, node) else f"<{doc.name(node)}{first_class}>"

    for look, group in groupby(children, look_of):
        alike = list(group)
        if look and len(alike) > _ALIKE_SHOWN + 1:
            alike[_ALIKE_SHOWN:] = [_Folded(len(alike) - _ALIKE_SHOWN, look)]
        yield from alike


def _children(doc: Document, element: Node) -> list[Node]:
    return [child for child in doc.children(element) if _is_shown(doc, child)]


def trail_of(doc: Document, node: Node) -> str:
    elements = [element for element in (node, *doc.ancestors(node)) if doc.is_element(element)]
    return " > ".join(selector_of(doc, element) for element in reversed(elements))


def _is_shown(doc: Document, node: Node) -> bool:
    return doc.is_element(node) or (type(node) is doc.text_type and bool(clean(doc.data(node))))
