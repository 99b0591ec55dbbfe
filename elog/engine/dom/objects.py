"""Web objects: the values that rules pass around.

They are tuples underneath, so that making, hashing and comparing one runs no Python code.
"""

import html
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import accumulate, chain, repeat
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import simplejson

from elog.engine.context import current_context
from elog.engine.dom.document import Document, Node
from elog.engine.dom.references import outlined
from elog.engine.dom.text import clean_all, content_of, positions_of, unescape_html, visible_length, visible_text
from elog.text import clean, clipped

Kind = Literal["element", "run", "span", "attribute", "token"]
_LONGEST_KEPT = 2000
"""Nested elements repeat their text, so keeping long ones could take many times the page's size."""


class WebObject:
    """A part of a page: an element, a run of siblings, a span of text, an attribute value or a token.

    Two are equal when they are the same place in one document.
    """

    __slots__ = ()
    kind: ClassVar[Kind]

    if TYPE_CHECKING:

        @property
        def doc(self) -> Document: ...
        @property
        def node(self) -> Node:
            """The node where it starts."""

    @property
    def text(self) -> str:
        """What a reader sees."""
        return clean(self.raw)

    @property
    def html(self) -> str:
        """Its markup, with its own tags; for anything but elements, its text, escaped."""
        return html.escape(self.text, quote=False)

    @property
    def raw(self) -> str:
        """Its characters as in the source, with white space kept."""
        raise NotImplementedError

    def get(self, name: str) -> str | None:
        """The value of the attribute `name`; None if it lacks one, or is no element."""
        element = self.element()
        key = None if element is None else self.doc.attribute_key(element, name)
        return None if key is None else self.doc.attribute(element, key)

    def element(self) -> Node | None:
        """The element that it is, if any."""
        return None

    def elements_above(self) -> Iterator[Node]:
        """The elements that it lies in, the nearest first."""
        return filter(self.doc.is_element, self.doc.ancestors(self.node))

    def extent(self) -> tuple[int, int]:
        """The points where it starts and ends."""
        positions = positions_of(self.doc)
        return positions.start(self.node), positions.end(self.node)

    def sort_key(self) -> tuple[Any, ...]:
        """Document order: by start, and the larger object first."""
        start, end = self.extent()
        if self.doc.origin is not None:
            # A parsed text stands where its origin does, in the form of that object's other values.
            return *self.doc.origin.sort_key(), ((start, -end), (2, type(self).__name__))
        return self.doc.order, start, -end, type(self).__name__

    def read(self) -> tuple[str, list[Node], int]:
        """Its text, the text nodes that hold it, and how many visible characters of the first lie before it."""
        return self.text, [], 0

    def spans(self, ranges: Iterable[tuple[int, int]]) -> list["WebObject"]:
        """The objects for these stretches of its text."""
        ranges = list(ranges)
        if not ranges:
            return []
        text, leaves, skipped = self.read()
        if not leaves:
            return [Value(self, (start, -end), text[start:end]) for start, end in ranges]
        leaves = [leaf for leaf in leaves if clean(leaf.data)]
        leaf_starts = list(accumulate((visible_length(leaf.data) for leaf in leaves), initial=0))
        found: list[WebObject] = []
        position, seen = 0, skipped
        for start, end in sorted(ranges):
            seen += start - position - text.count(" ", position, start)
            position, piece = start, text[start:end].strip()
            if piece:
                stop = seen + visible_length(piece)
                first, last = bisect_right(leaf_starts, seen) - 1, bisect_left(leaf_starts, stop) - 1
                held = tuple(leaves[first : last + 1])
                found.append(TextSpan(held, self.doc, seen - leaf_starts[first], stop - leaf_starts[last], piece))
        return found

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<{self.kind} {clipped(self.text)!r}>"


class _At(NamedTuple):
    node: Node
    doc: Document


class Element(WebObject, _At):
    """An element, or the document node."""

    __slots__ = ()
    kind = "element"

    @property
    def text(self) -> str:
        node, doc = self
        text = doc.texts.get(node)
        if text is None:
            plain = doc.plain_text(node)
            text = visible_text(doc, content_of(doc, node)) if plain is None else clean(plain)
            if len(text) <= _LONGEST_KEPT:
                doc.texts[node] = text
        return text

    @property
    def html(self) -> str:
        return self.doc.html(self.node)

    @property
    def raw(self) -> str:
        return self.doc.raw_text(self.doc.templates.get(self.node, self.node))

    def element(self) -> Node | None:
        return None if self.node is self.doc.top else self.node

    def read(self) -> tuple[str, list[Node], int]:
        leaves: list[Node] = []
        return visible_text(self.doc, content_of(self.doc, self.node), leaves), leaves, 0


class TextNode(WebObject, _At):
    """A whole text node, or a comment."""

    __slots__ = ()
    kind = "span"

    @property
    def raw(self) -> str:
        return self.doc.data(self.node)

    def read(self) -> tuple[str, list[Node], int]:
        return self.text, [self.node] if type(self.node) is self.doc.text_type else [], 0


class _AttributeFields(NamedTuple):
    node: Node
    doc: Document
    key: str


class Attribute(WebObject, _AttributeFields):
    __slots__ = ()
    kind = "attribute"

    @property
    def raw(self) -> str:
        return self.doc.attribute(self.node, self.key) or ""

    def elements_above(self) -> Iterator[Node]:
        return chain([self.node], super().elements_above())

    def extent(self) -> tuple[int, int]:
        start = positions_of(self.doc).start(self.node) + self.position()
        return start, start + 1

    def position(self) -> int:
        """Among its element's attributes, from 1."""
        keys = list(self.doc.attributes(self.node))
        return 1 + (keys if self.key in keys else [key.lower() for key in keys]).index(self.key)


class _SiblingRunFields(NamedTuple):
    node: Node
    doc: Document
    last: Node


class SiblingRun(WebObject, _SiblingRunFields):
    """Sibling elements, with the text among them."""

    __slots__ = ()
    kind = "run"

    def members(self) -> Iterator[Node]:
        node = self.node
        yield node
        while node != self.last:
            node = self.doc.next_node(node)
            yield node

    @property
    def text(self) -> str:
        return visible_text(self.doc, self.members())

    @property
    def html(self) -> str:
        return "".join(map(self.doc.html, self.members()))

    @property
    def raw(self) -> str:
        doc = self.doc
        kept = (node for node in self.members() if doc.is_element(node) or type(node) is doc.text_type)
        return "".join(doc.raw_text(node) if doc.is_element(node) else node.data for node in kept)

    def extent(self) -> tuple[int, int]:
        positions = positions_of(self.doc)
        return positions.start(self.node), positions.end(self.last)

    def read(self) -> tuple[str, list[Node], int]:
        leaves: list[Node] = []
        return visible_text(self.doc, self.members(), leaves), leaves, 0


class _TextSpanFields(NamedTuple):
    leaves: tuple[Node, ...]
    doc: Document
    start: int
    end: int
    content: str


class TextSpan(WebObject, _TextSpanFields):
    """Part of a text. `start` and `end` count visible characters into its first and its last text node."""

    __slots__ = ()
    kind = "span"

    @property
    def node(self) -> Node:
        return self.leaves[0]

    @property
    def text(self) -> str:
        return self.content

    @property
    def raw(self) -> str:
        return self.content

    def elements_above(self) -> Iterator[Node]:
        above_end = set(self.doc.ancestors(self.leaves[-1]))
        return filter(above_end.__contains__, super().elements_above())

    def extent(self) -> tuple[int, int]:
        positions = positions_of(self.doc)
        return positions.start(self.leaves[0]) + self.start, positions.start(self.leaves[-1]) + self.end

    def read(self) -> tuple[str, list[Node], int]:
        return self.content, list(self.leaves), self.start


@dataclass(frozen=True, slots=True, repr=False)
class Value(WebObject):
    """Something read out of another object: part of an attribute, a JSON value, or what an XPath computed."""

    kind = "span"
    source: WebObject
    trail: tuple[Any, ...]
    """Orders it among the values of its source."""
    value: Any = field(hash=False)

    @property
    def doc(self) -> Document:
        return self.source.doc

    @property
    def node(self) -> Node:
        return self.source.node

    @property
    def raw(self) -> str:
        if isinstance(self.value, dict | list):
            return simplejson.dumps(self.value, ensure_ascii=False)
        return text_of(self.value)

    def elements_above(self) -> Iterator[Node]:
        element = self.source.element()
        return chain([] if element is None else [element], self.source.elements_above())

    def extent(self) -> tuple[int, int]:
        return self.source.extent()

    def sort_key(self) -> tuple[Any, ...]:
        own = () if isinstance(self.value, dict | list) else sort_key(self.value)
        return *self.source.sort_key(), (self.trail, own)


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class JsonValue(Value):
    """A value in embedded JSON. Its trail is its position in each container on the way down."""

    holders: Callable[[], Mapping[tuple[Any, ...], Any]] = dict
    """By their trails, the objects that have it and the other values of its path as members."""

    @property
    def text(self) -> str:
        # Templates escape JSON-LD strings as they do any text, though nothing decodes a script's content.
        if isinstance(self.value, str) and "&" in self.value and is_json_ld(self.source):
            return clean(unescape_html(self.value))
        return clean(self.raw)


class StateValue(JsonValue):
    """A value in a framework's payload, which may hold references."""

    __slots__ = ()

    @property
    def raw(self) -> str:
        if isinstance(self.value, dict | list):
            return simplejson.dumps(outlined(self.value), ensure_ascii=False)
        return text_of(self.value)


class FreeText(Value):
    """A computed text that is read as a document. It stands at the object that it was computed from."""

    __slots__ = ()

    def __hash__(self) -> int:
        return hash((self.source, self.value))


def is_json_ld(script: WebObject) -> bool:
    return "ld+json" in (script.get("type") or "").lower()


def as_object(value: object, source: object = None) -> WebObject:
    """A text that comes from no object stands at the top of the input."""
    if isinstance(value, WebObject):
        return value
    if not isinstance(source, WebObject):
        doc = current_context().document
        source = Element(doc.top, doc)
    return FreeText(source, (), text_of(value))


class Computed(Value):
    """A plain value on its way to the output, with the position of the object that it was computed from."""

    __slots__ = ()


@dataclass(slots=True)
class Batch:
    """Elements of one document, or one attribute that they all have.

    Their work is done by loops in C, with no web object for each.
    """

    nodes: list[Node]
    doc: Document
    attribute: str | None = None

    def __len__(self) -> int:
        return len(self.nodes)

    def __iter__(self) -> Iterator[WebObject]:
        if self.attribute is None:
            return map(tuple.__new__, repeat(Element), zip(self.nodes, repeat(self.doc)))
        return map(tuple.__new__, repeat(Attribute), zip(self.nodes, repeat(self.doc), repeat(self.attribute)))

    def attribute_values(self) -> list[str]:
        return list(map(self.doc.attribute, self.nodes, repeat(self.attribute)))  # type: ignore[arg-type]

    def texts(self) -> list[str]:
        if self.attribute is not None:
            return clean_all(self.attribute_values())
        plain: list[Any] = self.doc.plain_texts(self.nodes)
        if None not in plain:
            return clean_all(plain)
        return [item.text if text is None else clean(text) for item, text in zip(self, plain, strict=True)]


Instances = Batch | Sequence[Any]


def text_of(value: object) -> str:
    """The text by which any value is compared and output."""
    if isinstance(value, WebObject):
        return value.text
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float | Decimal):
        number = Decimal(str(value))
        if not number.is_finite() or abs(number.adjusted()) > 1000:
            return str(number)
        digits = f"{number:f}"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    return "" if value is None else str(value)


def raw_of(value: object) -> str:
    return value.raw if isinstance(value, WebObject) else text_of(value)


def lang_of(value: object) -> str | None:
    context = current_context()
    doc = value.doc if isinstance(value, WebObject) else context.document
    return context.locale or (doc.lang if doc else None)


def sort_key(value: object) -> tuple[Any, ...]:
    """A total order: web objects in document order, then numbers, then the rest by text."""
    if isinstance(value, WebObject):
        return 0, value.sort_key()
    if isinstance(value, int | float | Decimal):
        return 1, value
    return 2, text_of(value)


def distinct_starts(values: list[Any]) -> list[int] | None:
    """Numbers that order them as `sort_key` does, at a fraction of its cost; None unless each has a node to itself."""
    if not {Element, Attribute, TextNode, TextSpan}.issuperset(map(type, values)):
        return None
    if len({value.doc for value in values}) != 1:
        return None
    starts = list(map(positions_of(values[0].doc).start, [value.node for value in values]))
    return starts if len(set(starts)) == len(starts) else None


def encloses(outer: object, inner: object) -> bool:
    if not isinstance(outer, WebObject) or not isinstance(inner, WebObject):
        return False
    if outer.doc is not inner.doc:
        return encloses(outer, inner.doc.origin)
    if isinstance(outer, Value):
        # Values have no extent of their own: one JSON value holds another when its trail leads there.
        while isinstance(inner, Value) and inner.source != outer.source:
            inner = inner.source
        return isinstance(inner, Value) and inner.trail[: len(outer.trail)] == outer.trail
    if type(outer) is Element and outer.node is outer.doc.top:
        return True
    (start, end), (inner_start, inner_end) = outer.extent(), inner.extent()
    return start <= inner_start and inner_end <= end


def nearest_enclosing(items: list[Any], parents: set[Any], *, strictly: bool) -> dict[Any, Any]:
    """For each item that has one, the smallest of `parents` that it lies in. A parsed text lies in its origin."""
    by_document: dict[Document, tuple[list[Any], set[Any]]] = {}
    for item in items:
        if isinstance(item, WebObject):
            by_document.setdefault(item.doc, ([], set()))[0].append(item)
    for parent in parents:
        if isinstance(parent, WebObject) and parent.doc in by_document:
            by_document[parent.doc][1].add(parent)
    found: dict[Any, Any] = {}
    for own_items, own_parents in by_document.values():
        found |= _nearest_in_document(own_items, own_parents, strictly)
    parsed = [item for doc, (own, _) in by_document.items() if doc.origin for item in own if item not in found]
    if parsed:
        outer = nearest_enclosing(list({item.doc.origin for item in parsed}), parents, strictly=False)
        found |= {item: outer[item.doc.origin] for item in parsed if item.doc.origin in outer}
    return found


def _nearest_in_document(items: list[Any], parents: set[Any], strictly: bool) -> dict[Any, Any]:
    found: dict[Any, Any] = {}
    if all(type(parent) is Element for parent in parents):
        by_node = {parent.node: parent for parent in parents}
        for item in items:
            above = (by_node.get(node) for node in chain(item.elements_above(), [item.doc.top]))
            nearest = next((parent for parent in above if parent and parent != item), None)
            owner = item if not strictly and item in parents else nearest
            if owner:
                found[item] = owner
        return found
    # Runs and spans are no nodes of the tree, so this sweeps over positions, with the open parents on a stack.
    events = [(parent, False) for parent in parents] + [(item, True) for item in items]
    stack: list[Any] = []
    for item, is_item in sorted(events, key=_sweep_order):
        while stack and stack[-1].extent()[1] <= item.extent()[0]:
            stack.pop()
        if not is_item:
            stack.append(item)
        elif (parent := next((p for p in reversed(stack) if _holds(p, item, strictly)), None)) is not None:
            found[item] = parent
    return found


def _sweep_order(event: tuple[WebObject, bool]) -> tuple[Any, ...]:
    start, end = event[0].extent()
    return start, -end, event[1], event[0].sort_key()


def _holds(parent: Any, item: Any, strictly: bool) -> bool:
    return not strictly if parent == item else encloses(parent, item)
