"""Positions in a document, numbered only when a program needs order or distance."""

from bisect import bisect_left
from functools import cached_property
from itertools import count
from weakref import proxy

from elog.engine.dom.document import Document, Node
from elog.engine.dom.text import visible_text
from elog.text import clean

SHIFT = 32
"""A point is a node's number in document order, shifted by this, plus an offset within the node."""


class Layout:
    def __init__(self, doc: Document) -> None:
        self._doc: Document = proxy(doc)
        self._numbers = dict(zip(doc.all_nodes(), count()))
        self._ends: dict[Node, int] = {}

    def start(self, node: Node) -> int:
        number = self._numbers.get(node)
        return (self._number_in_template(node) if number is None else number) << SHIFT

    def end(self, node: Node) -> int:
        """The point just past a node and all it holds."""
        if node not in self._numbers:
            return self.start(node) + (1 << SHIFT)
        last_children = []
        while (end := self._ends.get(node)) is None:
            if (following := self._doc.next_node(node)) is not None:
                end = self._numbers[following]
                break
            last_children.append(node)
            if (node := self._doc.parent(node)) is None:
                end = len(self._numbers)
                break
        self._ends.update(dict.fromkeys(last_children, end))
        return end << SHIFT

    def texts_ended_by(self, point: int) -> int:
        """How many visible, non-blank text nodes lie wholly before a point."""
        return bisect_left(self._texts, point >> SHIFT)

    def texts_started_by(self, point: int) -> int:
        return bisect_left(self._texts, -(-point >> SHIFT))

    @cached_property
    def _texts(self) -> list[int]:
        leaves: list[Node] = []
        visible_text(self._doc, self._doc.children(self._doc.top), leaves)
        return [self._numbers[leaf] for leaf in leaves if not leaf.data.isspace() and clean(leaf.data)]

    def _number_in_template(self, node: Node) -> int:
        """Text in a template, which a rule reaches by selecting the template itself, stands where that does."""
        above = set(self._doc.ancestors(node))
        owners = (owner for owner, content in self._doc.templates.items() if content in above)
        return self._numbers.get(next(owners, None), 0)


def layout_of(doc: Document) -> Layout:
    layout: Layout | None = doc.cache.get(Layout)
    if layout is None:
        layout = doc.cache[Layout] = Layout(doc)
    return layout
