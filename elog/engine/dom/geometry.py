"""Where a page's elements and texts are drawn, read from the comment that ends a frozen page or a converted PDF.

The comment holds JSON, in which an element is its number in document order and a box is left, top, width and height:

- `count`: how many elements the page has.
- `styles`: rows of the values of PROPERTIES, and the direction of writing.
- `elements`: rows of an element, its style, its frame, its flags and, if it has one, its box.
- `lines`, from a browser: rows of an element, how many child elements come before one of its own texts, and the box of
  one line of that text.
- `phrases`, from a PDF: rows of an element, a box, and the length, left, width and style of each word in it. They
  follow each other through the element's text.
"""

import json
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntFlag
from itertools import accumulate
from typing import Any, NamedTuple

from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import Attribute, Element, Value, WebObject
from elog.engine.dom.parser import LAYOUT_MARK, NO_ROOM_FOR_LAYOUT, frozen_notes, source_of
from elog.engine.dom.text import positions_of, visible_length, visible_text
from elog.engine.values.urls import without_credentials
from elog.errors import LayoutError
from elog.text import clean

PROPERTIES = ("font-size", "font-weight", "color", "text-decoration-line")
FORMAT = 1
_SLIVER = 1.5
"""Of a text that is cut down to this, nothing can be read."""


class Flag(IntFlag):
    INLINE = 1
    CLIPS = 2
    """It is a frame: it shows only as much of its content as fits, as a scrolling list or a carousel does."""
    UNSEEN = 4
    """It is a frame that shows nothing: it is transparent, or off the page. A PDF's pages are kept apart by this."""
    SEVERAL = 8
    """A PDF's paragraph whose lines have wide gaps, so that its phrases are separate texts."""
    PREFORMATTED = 16
    """The line breaks of its text are drawn."""


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def cut_to(self, frame: "Rect") -> "Rect | None":
        left, top = max(self.left, frame.left), max(self.top, frame.top)
        right, bottom = min(self.right, frame.right), min(self.bottom, frame.bottom)
        if (left, top, right, bottom) == self:
            return self
        return Rect(left, top, right, bottom) if min(right - left, bottom - top) > _SLIVER else None


def hull(rects: Iterable[Rect]) -> Rect:
    lefts, tops, rights, bottoms = zip(*rects, strict=True)
    return Rect(min(lefts), min(tops), max(rights), max(bottoms))


def _rect(left: float, top: float, width: float, height: float) -> Rect:
    if not abs(left) + abs(top) + abs(width) + abs(height) < 1e15:
        raise ValueError("no box")
    return Rect(left, top, left + width, top + height)


@dataclass(slots=True, eq=False)
class DrawnElement:
    """How an element is drawn."""

    node: Node
    style: Sequence[str]
    frame: int
    """The number of the nearest element that clips it; 0 for the page, and -1 for the window if it is fixed there."""
    flags: int
    box: Rect | None
    inner_frame: int
    """The frame of its own text."""


class PdfWord(NamedTuple):
    start: int
    end: int
    """Points, as in a web object's extent."""
    characters: range
    """Its place among the visible characters of its element."""
    rect: Rect
    style: Sequence[str]


@dataclass(slots=True, eq=False)
class Fragment:
    """One line of an element's own text, or one phrase of a PDF."""

    start: int
    end: int
    """Points. A browser does not tell where a text breaks, so each of its lines has those of the whole text."""
    owner: DrawnElement
    rect: Rect
    words: Sequence[PdfWord] = ()
    nodes: Sequence[Node] = ()
    """On a web page, those of its text. Comments may have split that."""
    views: dict[int, Rect] = field(default_factory=dict)
    """What shows of it in its frame, and in those around that."""

    def words_within(self, start: int, end: int) -> list[PdfWord]:
        return [word for word in self.words if word.start < end and start < word.end]

    def rect_within(self, start: int, end: int) -> Rect:
        words = self.words_within(start, end)
        return hull(word.rect for word in words) if 0 < len(words) < len(self.words) else self.rect


def numbered_elements(doc: Document) -> list[Node]:
    """Without `<base>`, which may be added when a page is saved."""
    return [node for node in doc.elements_below(doc.top) if doc.name(node) != "base"]


class Geometry:
    """It holds no web object, and so can be kept with its document."""

    def __init__(self, doc: Document, tables: dict[str, Any]) -> None:
        nodes, styles = numbered_elements(doc), [tuple(map(str, row)) for row in tables["styles"]]
        if len(nodes) != tables["count"]:
            raise _refusal(doc, "was edited after its layout was taken; save it again")
        if any(len(style) != len(PROPERTIES) + 1 for style in styles):
            raise ValueError("no style")
        self._numbered: dict[int, DrawnElement] = {}
        for number, style, frame, flags, *box in tables["elements"]:
            if number in self._numbered or (frame > 0 and frame not in self._numbered):
                raise ValueError("frames in a circle")
            inner = number if flags & Flag.UNSEEN.value or (flags & Flag.CLIPS.value and box) else frame
            rect = _rect(*box) if box else None
            self._numbered[number] = DrawnElement(nodes[number], styles[style], frame, flags, rect, inner)
        self.has_words = "phrases" in tables
        self.shapes = {shape.node: shape for shape in self._numbered.values()}
        found = [*self._lines(doc, tables.get("lines", ())), *self._phrases(doc, tables.get("phrases", ()), styles)]
        self.fragments = sorted(found, key=lambda fragment: fragment.start)
        self._starts, self._ends = [one.start for one in self.fragments], [one.end for one in self.fragments]
        for fragment in self.fragments:
            fragment.views = dict(self.views(fragment.rect, fragment.owner.inner_frame))

    def _lines(self, doc: Document, rows: Iterable[list[Any]]) -> Iterator[Fragment]:
        positions, texts = positions_of(doc), dict[int, dict[int, list[Node]]]()
        for number, children, *box in rows:
            owner = self._numbered[number]
            if number not in texts:
                texts[number] = _own_texts(doc, owner.node)
            nodes = texts[number].get(children)
            if nodes:
                yield Fragment(positions.start(nodes[0]), positions.end(nodes[-1]), owner, _rect(*box), nodes=nodes)

    def _phrases(self, doc: Document, rows: Iterable[list[Any]], styles: Sequence[Sequence[str]]) -> Iterator[Fragment]:
        by_element = defaultdict(list)
        for number, *row in rows:
            by_element[number].append(row)
        positions = positions_of(doc)
        for number, phrases in by_element.items():
            owner, leaves, done = self._numbered[number], list[Node](), 0
            visible_text(doc, doc.children(owner.node), leaves)
            offsets = list(accumulate((visible_length(leaf.data) for leaf in leaves), initial=0))
            for row in phrases:
                rect, words = _rect(*row[:4]), []
                for length, left, width, style in row[4:]:
                    first, last = bisect_right(offsets, done) - 1, bisect_left(offsets, done + length) - 1
                    start = positions.start(leaves[first]) + done - offsets[first]
                    end = positions.start(leaves[last]) + done + length - offsets[last]
                    own = _rect(left, rect.top, width, rect.bottom - rect.top)
                    words.append(PdfWord(start, end, range(done, done + length), own, styles[style]))
                    done += length
                yield Fragment(words[0].start, words[-1].end, owner, rect, words)

    def views(self, rect: Rect, frame: int) -> Iterator[tuple[int, Rect]]:
        """What shows of a rectangle in its own frame, and then in each that lies around that."""
        shown: Rect | None = rect
        while shown:
            yield frame, shown
            if frame <= 0:
                return
            shape = self._numbered[frame]
            shown = shown.cut_to(shape.box) if shape.box and not shape.flags & Flag.UNSEEN.value else None
            frame = shape.frame

    def fragments_within(self, start: int, end: int) -> list[Fragment]:
        return self.fragments[bisect_right(self._ends, start) : bisect_left(self._starts, end)]

    def count_within(self, start: int, end: int) -> int:
        return bisect_left(self._starts, end) - bisect_right(self._ends, start)

    def fragments_of(self, item: WebObject) -> list[Fragment]:
        return [] if isinstance(item, Attribute | Value) else self.fragments_within(*item.extent())

    def first_fragment_of(self, item: WebObject) -> Fragment | None:
        start, end = item.extent()
        return self.fragments[bisect_right(self._ends, start)] if self.count_within(start, end) > 0 else None

    def shape_of(self, item: WebObject) -> DrawnElement | None:
        if type(item) is not Element:
            return None
        return self.shapes.get(item.doc.root if item.node is item.doc.top else item.node)

    def box(self, item: WebObject) -> Rect | None:
        """What has no box of its own, such as a text or a run, has the one around its lines."""
        shape = self.shape_of(item)
        if shape and shape.box:
            return shape.box
        fragments = self.fragments_of(item)
        if not fragments or (fragments[0].words and fragments[0].owner.frame != fragments[-1].owner.frame):
            return None  # each page of a PDF has its own corner
        start, end = item.extent()
        return hull(fragment.rect_within(start, end) for fragment in fragments)

    def style(self, item: WebObject) -> Sequence[str] | None:
        """Anything but an element has the style that its text starts in."""
        shape = self.shape_of(item)
        if shape and shape.box:
            return shape.style
        for fragment in self.fragments_of(item)[:1]:
            words = fragment.words_within(*item.extent())
            return words[0].style if words else (shape or fragment.owner).style
        return None


def _own_texts(doc: Document, element: Node) -> dict[int, list[Node]]:
    """An element's own text nodes, by the number of child elements before each."""
    found, children = dict[int, list[Node]](), 0
    for node in doc.children(element):
        if doc.is_element(node):
            children += doc.name(node) != "base"
        elif type(node) is doc.text_type and clean(node.data):
            found.setdefault(children, []).append(node)
    return found


def geometry_of(doc: Document) -> Geometry:
    """Raises LayoutError."""
    geometry: Geometry | None = doc.cache.get(Geometry)
    if geometry is None:
        geometry = doc.cache[Geometry] = _read(doc)
    return geometry


def has_layout(doc: Document) -> bool:
    return bool(doc.layout_comment) and not why_no_layout(doc)


def why_no_layout(doc: Document) -> str:
    """Empty if it has one."""
    if why_no_layout not in doc.cache:
        try:
            geometry_of(doc)
        except LayoutError as error:
            doc.cache[why_no_layout] = str(error)
    return str(doc.cache.get(why_no_layout, ""))


def _read(doc: Document) -> Geometry:
    if not doc.layout_comment:
        if doc.origin is not None:
            raise LayoutError("the rules ask how a text looks that `parse` has read, but only a page has a layout")
        if doc.parsed_from and frozen_notes(source_of(doc.parsed_from)) is not None:
            raise _refusal(doc, "was frozen without its layout; render it again with --browser, and --refresh a cache")
        raise _refusal(doc, "has no layout; only a page that was rendered with --browser has one, or a PDF")
    if doc.layout_comment == NO_ROOM_FOR_LAYOUT:
        raise _refusal(doc, "was too large to keep its layout; read it again with a higher --max-bytes")
    version, _, tables = doc.layout_comment.removeprefix(LAYOUT_MARK).removesuffix("-->").partition(" ")
    if version != str(FORMAT):
        raise _refusal(doc, f"has its layout from a newer Elog, in format {version[:9]}; this one reads {FORMAT}")
    try:
        return Geometry(doc, json.loads(tables))
    except (ValueError, TypeError, LookupError, ArithmeticError):
        raise _refusal(doc, "has a damaged layout; save it again") from None


def _refusal(doc: Document, cause: str) -> LayoutError:
    name = without_credentials(doc.url).partition("?")[0] if doc.order and doc.url else "it"
    return LayoutError(f"the rules ask how the page looks, but {name} {cause}")
