"""A page as numbered nodes, so that a set of nodes is one integer and an intersection is one machine operation."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, wraps
from itertools import accumulate
from typing import Any, TypeVar, TypeVarTuple

from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import Element, TextNode, WebObject
from elog.engine.dom.text import is_hidden_by_markup
from elog.text import clean, squash

K = TypeVar("K")
T = TypeVar("T")
Args = TypeVarTuple("Args")
HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
TEXT = "#text"
TOP = 0
"""The number of the document node."""


def words_in(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", text.lower()))


def mask_of(numbers: Iterable[int]) -> int:
    # In bytes, since each `|` of whole masks would copy all their bits.
    numbers = list(numbers)
    bits = bytearray((max(numbers, default=0) >> 3) + 1)
    for number in numbers:
        bits[number >> 3] |= 1 << (number & 7)
    return int.from_bytes(bits, "little")


def digits(mask: int) -> str:
    """Its bits, the lowest first. A part of these is searched without the cost of the whole."""
    return f"{mask:b}"[::-1]


def ones(bits: str, start: int, stop: int) -> Iterator[int]:
    number = start - 1
    while (number := bits.find("1", number + 1, stop)) >= 0:
        yield number


def members(mask: int) -> Iterator[int]:
    return ones(digits(mask), 0, mask.bit_length())


class Outline:
    """Elements and non-blank text nodes in document order. Each list is indexed by a node's number."""

    def __init__(self, doc: Document) -> None:
        self.doc = doc
        self.nodes: list[Node] = [doc.top]
        self.tag = [""]
        self.parent = [TOP]
        self.depth = [0]
        self.hidden = [False]
        self.attributes: list[dict[str, str]] = [{}]
        self.children: list[list[int]] = [[]]
        self.end = [0]
        """The number after its last descendant's."""
        self.texts: list[int] = []
        """The visible text nodes."""
        self.texts_before = [0]
        self.data_words: frozenset[str] = frozenset()
        """The words of the values that are known to be data on this page, in lower case."""
        self.data_texts: frozenset[str] = frozenset()
        """Those values, squashed."""
        self.cache: dict[Any, Any] = {}
        self._own_text: dict[int, str] = {}
        self._walk()
        pieces = [squash(self.text(number)) for number in self.texts]
        self.visible_text = "".join(pieces)
        """All visible text, squashed."""
        self._text_starts = [0, *accumulate(map(len, pieces))]
        offsets = [self._text_starts[rank] for rank in self.texts_before]
        self._text_sizes = [offsets[end] - offset for end, offset in zip(self.end, offsets, strict=False)]

    def _walk(self) -> None:
        doc, above = self.doc, [(TOP, self.doc.children(self.doc.top))]
        while above:
            parent, siblings = above[-1]
            for node in siblings:
                if doc.is_element(node):
                    number = self._add(
                        node, parent, doc.name(node), doc.attributes(node), is_hidden_by_markup(doc, node)
                    )
                    above.append((number, doc.children(node)))
                    break
                text = clean(node.data) if type(node) is doc.text_type else ""
                if text:
                    number = self._add(node, parent, TEXT, {}, False)
                    self._own_text[number] = text
                    if not self.hidden[number]:
                        self.texts.append(number)
            else:
                self.end[above.pop()[0]] = len(self.nodes)
        self.texts_before.append(len(self.texts))

    def _add(self, node: Node, parent: int, tag: str, attributes: dict[str, str], hides: bool) -> int:
        number = len(self.nodes)
        self.nodes.append(node)
        self.tag.append(tag)
        self.parent.append(parent)
        self.depth.append(self.depth[parent] + 1)
        self.hidden.append(hides or self.hidden[parent])
        self.attributes.append({name: value or "" for name, value in attributes.items()})
        self.children.append([])
        self.children[parent].append(number)
        self.end.append(number + 1)
        self.texts_before.append(len(self.texts))
        return number

    def __len__(self) -> int:
        return len(self.nodes)

    def object(self, number: int) -> WebObject:
        return (TextNode if self.tag[number] == TEXT else Element)(self.nodes[number], self.doc)

    def text(self, number: int, attribute: str | None = None) -> str:
        if attribute:
            return clean(self.attributes[number].get(attribute, ""))
        if number not in self._own_text:
            self._own_text[number] = self.object(number).text
        return self._own_text[number]

    def text_offset(self, number: int) -> int:
        return self._text_starts[self.texts_before[number]]

    def text_size(self, number: int) -> int:
        return self._text_sizes[number]

    def text_at_offset(self, offset: int) -> int:
        return self.texts[bisect_right(self._text_starts, offset) - 1]

    def texts_in(self, number: int) -> list[int]:
        return self.texts[self.texts_before[number] : self.texts_before[self.end[number]]]

    def text_before(self, number: int) -> int | None:
        rank = self.texts_before[number]
        return self.texts[rank - 1] if rank else None

    def ancestors(self, number: int, scope: int = TOP) -> list[int]:
        """Those below `scope`, the nearest first."""
        found = []
        while (number := self.parent[number]) > scope:
            found.append(number)
        return found

    def holds(self, outer: int, inner: int) -> bool:
        return outer <= inner < self.end[outer]

    def common_ancestor(self, numbers: Iterable[int]) -> int:
        first, *others = sorted(numbers)
        while others and not self.holds(first, others[-1]):
            first = self.parent[first]
        return first

    def classes(self, number: int) -> list[str]:
        return self._classes[number]

    @cached_property
    def _classes(self) -> list[list[str]]:
        written = [own.get("class", "") for own in self.attributes]
        split = {text: text.split() for text in set(written)}
        return [split[text] for text in written]

    @cached_property
    def number(self) -> dict[Node, int]:
        return {node: number for number, node in enumerate(self.nodes)}

    @cached_property
    def by_tag(self) -> dict[str, list[int]]:
        return grouped(zip(self.tag, range(len(self)), strict=True))

    @cached_property
    def headings(self) -> list[int]:
        return sorted(node for tag in HEADINGS for node in self.by_tag.get(tag, ()))

    @cached_property
    def position(self) -> list[tuple[int, int]]:
        """Among its siblings of the same name: its place from 1, and how many there are."""
        found = [(1, 1)] * len(self)
        for siblings in (own for own in self.children if len(own) > 1):
            tags = [self.tag[sibling] for sibling in siblings]
            if len(set(tags)) < len(tags):
                for same in grouped(zip(tags, siblings, strict=True)).values():
                    for place, sibling in enumerate(same, 1):
                        found[sibling] = place, len(same)
        return found

    @cached_property
    def tag_path(self) -> list[int]:
        """Equal for nodes that have the same tags from the top down."""
        known: dict[tuple[int, str], int] = {}
        paths = [0]
        for number in range(1, len(self)):
            paths.append(known.setdefault((paths[self.parent[number]], self.tag[number]), len(known) + 1))
        return paths


def grouped(pairs: Iterable[tuple[K, T]]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def cached_per_page(compute: Callable[[Outline, *Args], T]) -> Callable[[Outline, *Args], T]:
    """Keep a function's results with the page that is its first argument, so that they are freed with it."""

    @wraps(compute)
    def cached(page: Outline, /, *args: *Args) -> T:
        key = compute, args
        if key not in page.cache:
            page.cache[key] = compute(page, *args)
        found: T = page.cache[key]
        return found

    return cached


def outline_of(doc: Document) -> Outline:
    """The outline of a document, made once and kept with it."""
    if Outline not in doc.cache:
        doc.cache[Outline] = Outline(doc)
    outline: Outline = doc.cache[Outline]
    return outline
