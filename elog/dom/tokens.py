"""A document as a sequence of tags and texts."""

from collections.abc import Iterator
from typing import NamedTuple

from elog.ambient import remember
from elog.dom.document import Document, Node
from elog.dom.layout import layout_of
from elog.dom.objects import WebObject
from elog.dom.text import clean, is_hidden

_VOID = frozenset("area base br col embed hr img input link meta param source track wbr".split())  # noqa: SIM905


class _TokenFields(NamedTuple):
    node: Node
    doc: Document
    name: str
    number: int


class Token(WebObject, _TokenFields):
    """A start tag (named `<td>`), an end tag (`</td>`) or a visible, non-blank text node (`#text`)."""

    __slots__ = ()
    kind = "token"

    @property
    def raw(self) -> str:
        return self.doc.data(self.node) if self.name == "#text" else ""

    def element(self) -> Node | None:
        return None if self.name == "#text" else self.node

    def extent(self) -> tuple[int, int]:
        start, end = layout_of(self.doc).start(self.node), layout_of(self.doc).end(self.node)
        if self.name == "#text":
            return start, end
        if self.name[1] != "/":
            return start, start + 1
        # End tags that meet take the last points of their last node, the innermost first.
        point = end - 1 - sum(1 for _ in self.doc.ancestors(self.node))
        return point, point + 1

    def read(self) -> tuple[str, list[Node], int]:
        return self.text, [self.node] if self.name == "#text" else [], 0

    def __repr__(self) -> str:
        return super().__repr__() if self.name == "#text" else f"<token {self.name}>"


class Tokens:
    def __init__(self, doc: Document) -> None:
        self.all: list[Token] = []
        self._first: dict[Node, int] = {doc.top: 0}
        self._past: dict[Node, int] = {}
        above: list[tuple[Node, Iterator[Node], bool]] = [(doc.top, doc.children(doc.top), False)]
        while above:
            parent, siblings, hidden = above[-1]
            for node in siblings:
                self._first[node] = len(self.all)
                if doc.is_element(node):
                    self.all.append(Token(node, doc, f"<{doc.name(node)}>", len(self.all)))
                    above.append((node, doc.children(node), hidden or is_hidden(doc, node)))
                    break
                if type(node) is doc.text_type and not hidden and clean(node.data):
                    self.all.append(Token(node, doc, "#text", len(self.all)))
                self._past[node] = len(self.all)
            else:
                above.pop()
                if above and (doc.is_xml or doc.name(parent) not in _VOID):
                    self.all.append(Token(parent, doc, f"</{doc.name(parent)}>", len(self.all)))
                self._past[parent] = len(self.all)

    def between(self, first: Node, last: Node) -> list[Token]:
        return self.all[self._first[first] : self._past[last]]


def tokens_of(doc: Document) -> Tokens:
    return remember(Tokens, doc)
