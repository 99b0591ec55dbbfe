"""Finds the nearest text on one side of an object, in a k-d tree of the page's lines.

Along the way, distance goes by the texts themselves, as a block's box is often far wider than its text. Across it,
boxes count, so that a heading at the left of its cell is in line with a number at the right of the cell below.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import count
from math import inf
from operator import itemgetter
from typing import Any, Literal, NamedTuple

from elog.engine.context import remember
from elog.engine.dom import phrases
from elog.engine.dom.document import Document
from elog.engine.dom.geometry import DrawnElement, Flag, Fragment, Geometry, PdfWord, Rect, geometry_of, hull
from elog.engine.dom.objects import Element, TextNode, TextSpan, WebObject
from elog.engine.dom.text import positions_of

Side = Literal["rightof", "leftof", "above", "beneath"]
OPPOSITES: dict[Side, Side] = {"rightof": "leftof", "leftof": "rightof", "above": "beneath", "beneath": "above"}
_LEVEL = ("rightof", "leftof")
_LEAF_SIZE = 8
_SLACK = 2.0
"""By how many pixels two things may overlap, and still be side by side."""
_MARGIN = 1 / 5
"""The share of a line's height, at its top and at its bottom, by which lines that are set close overlap."""


class Neighbour(NamedTuple):
    found: WebObject
    gap: float


class _Turned(NamedTuple):
    """A text and its box, turned so that the side in question lies towards greater `start`."""

    start: float
    end: float
    low: float
    high: float
    text_low: float
    text_high: float
    margin: float
    """What was taken off at its start and its end."""
    fragment: Any = None


def _turned(side: Side, text: Rect, box: Rect, line_height: float, fragment: Fragment | None = None) -> _Turned:
    margin = 0 if side in _LEVEL else _MARGIN * min(line_height, text.bottom - text.top)
    if side in _LEVEL:
        start, end, low, high, box_low, box_high = text.left, text.right, text.top, text.bottom, box.top, box.bottom
    else:
        start, end, low, high, box_low, box_high = text.top, text.bottom, text.left, text.right, box.left, box.right
    if side in ("leftof", "above"):
        start, end = -end, -start
    return _Turned(start + margin, end - margin, min(low, box_low), max(high, box_high), low, high, margin, fragment)


class _Tree(NamedTuple):
    first: float
    last: float
    """The least and the greatest start."""
    low: float
    high: float
    branches: Sequence["_Tree"]
    entries: Sequence[_Turned]


def _tree(entries: list[_Turned], across: bool = True) -> _Tree:
    if len(entries) <= _LEAF_SIZE:
        starts, _, lows, highs, *_ = zip(*entries, strict=True)
        return _Tree(min(starts), max(starts), min(lows), max(highs), (), entries)
    entries, half = sorted(entries, key=itemgetter(2, 0) if across else itemgetter(0, 2)), len(entries) // 2
    one, other = _tree(entries[:half], not across), _tree(entries[half:], not across)
    first, last = min(one.first, other.first), max(one.last, other.last)
    return _Tree(first, last, min(one.low, other.low), max(one.high, other.high), (one, other), ())


def _ahead(tree: _Tree, start: float, low: float, high: float) -> Iterator[_Turned]:
    """The entries from `start` on that reach between `low` and `high`, the nearest first."""
    order = count()
    pending: list[tuple[float, int, _Tree | _Turned]] = [(start, next(order), tree)]
    while pending:
        nearest = heappop(pending)[2]
        if isinstance(nearest, _Turned):
            yield nearest
            continue
        for branch in nearest.branches:
            if branch.last >= start and branch.low < high and low < branch.high:
                heappush(pending, (branch.first, next(order), branch))
        for entry in nearest.entries:
            if entry.start >= start and entry.low < high and low < entry.high:
                heappush(pending, (entry.start, next(order), entry))


def _in_line(side: Side, low: float, high: float, other_low: float, other_high: float) -> bool:
    shared, smaller = min(high, other_high) - max(low, other_low), min(high - low, other_high - other_low)
    return shared >= (2 * _MARGIN * smaller if side in _LEVEL else min(_SLACK, smaller / 2))


class _Index:
    """A tree for each frame and side, built when it is first asked for."""

    def __init__(self, doc: Document, geometry: Geometry) -> None:
        positions, own = positions_of(doc), defaultdict[DrawnElement, int](int)
        self._shown: dict[int, list[Fragment]] = defaultdict(list)
        for fragment in geometry.fragments:
            own[fragment.owner] += 1
            for frame in fragment.views:
                self._shown[frame].append(fragment)
        self.extents = {shape: (positions.start(shape.node), positions.end(shape.node)) for shape in own}
        self.cells = {
            shape: shape.box
            for shape, number in own.items()
            if shape.box
            and not shape.flags & (Flag.INLINE.value | Flag.SEVERAL.value)
            and geometry.count_within(*self.extents[shape]) == number
        }
        """The boxes of the blocks that hold one text and no other."""
        self._trees: dict[tuple[int, Side], _Tree] = {}

    def ahead(self, frame: int, side: Side, start: float, low: float, high: float) -> Iterator[_Turned]:
        if frame not in self._shown:
            return iter(())
        if (frame, side) not in self._trees:
            shown = ((one, one.views[frame]) for one in self._shown[frame])
            entries = [_turned(side, rect, self.cells.get(one.owner, rect), inf, one) for one, rect in shown]
            self._trees[frame, side] = _tree(entries)
        return _ahead(self._trees[frame, side], start, low, high)


class _Search:
    """From one object, to one side."""

    def __init__(self, item: WebObject, side: Side) -> None:
        self.item, self.doc, self.side = item, item.doc, side
        self.geometry = geometry = geometry_of(item.doc)
        if _Index not in item.doc.cache:
            item.doc.cache[_Index] = _Index(item.doc, geometry)
        self.index: _Index = item.doc.cache[_Index]
        self.start, self.end = item.extent()
        self.fragments, self.shape = geometry.fragments_of(item), geometry.shape_of(item)
        if self.shape is None or self.shape.box is None:
            self.shape = self._filled_cell()
        style = geometry.style(item)
        self.is_reversed = side not in _LEVEL and style is not None and style[-1] == "rtl"

    def _filled_cell(self) -> DrawnElement | None:
        """The block whose whole text the object is, and for which it then stands."""
        if not self.fragments or self.fragments[0].owner not in self.index.cells:
            return None
        first, last = self.fragments[0], self.fragments[-1]
        is_whole = all(len(one.words_within(self.start, self.end)) == len(one.words) for one in (first, last))
        has_all = self.geometry.count_within(*self.index.extents[first.owner]) == len(self.fragments)
        return first.owner if is_whole and has_all and last.owner is first.owner else None

    def nearest(self) -> Neighbour | None:
        rest = self._rest_of_phrase()
        if rest:
            return rest
        found = [
            (entry.start - entry.margin - origin.end - origin.margin, entry.fragment)
            for frame, origin in self._origins()
            for entry in self._best(frame, origin)
        ]
        if not found:
            return None
        gap, fragment = min(found, key=itemgetter(0))
        return Neighbour(self._object(fragment), max(0.0, gap))

    def _rest_of_phrase(self) -> Neighbour | None:
        """In a PDF, a value may be only a space away from its label."""
        if not self.fragments or self.side not in _LEVEL:
            return None
        forward = self.side == "rightof"
        fragment, point = (self.fragments[-1], self.end) if forward else (self.fragments[0], self.start)
        words = [word for word in fragment.words if (word.end > point if forward else word.start < point)]
        if not words:
            return None
        rest, own = self._span(fragment, words), fragment.rect_within(self.start, self.end)
        word = words[0 if forward else -1]
        if word.start < point < word.end:  # or not even that, as in `No:12`
            visible = word.characters[0] - words[0].characters[0] + min(point - word.start, len(word.characters))
            cut = phrases.cut_at(rest.text, visible, forward=forward)
            return next(
                (Neighbour(one, 0) for one in rest.spans([(cut, len(rest.text)) if forward else (0, cut)])), None
            )
        return Neighbour(rest, max(0.0, word.rect.left - own.right, own.left - word.rect.right))

    def _origins(self) -> Iterator[tuple[int, _Turned]]:
        """Where to look from, in each frame that shows the object."""
        shape, fragments, side = self.shape, self.fragments, self.side
        if shape.flags & Flag.UNSEEN.value if shape else not fragments:
            return
        frame = shape.frame if shape else fragments[0].owner.inner_frame
        shown = (one for one in fragments if frame in one.views)
        lines = [one.rect_within(self.start, self.end) if one.words else one.views[frame] for one in shown]
        box = shape.box if shape else None
        height = min((line.bottom - line.top for line in lines), default=0)
        texts = [hull(lines)] if lines else [box] if box else []
        if side in _LEVEL and (not shape or shape.flags & Flag.INLINE.value):
            # Text that wraps ends in the middle of a line, where the box around it does not.
            rows = _rows(lines)
            texts, box = (rows, None) if len(rows) > 1 else (texts, box)
        for text in texts:
            for outer, rect in self.geometry.views(text, frame):
                yield outer, _turned(side, rect, box or rect, height)

    def _best(self, frame: int, origin: _Turned) -> list[_Turned]:
        """Of those abreast with the nearest: one whose text is in line too, then the nearest, then the first read."""
        abreast: list[_Turned] = []
        for entry in self.index.ahead(frame, self.side, origin.end - _SLACK, origin.low, origin.high):
            if abreast and entry.start > max(abreast[0].start, abreast[0].end - _SLACK):
                break
            is_beyond = entry.end > origin.end and _in_line(self.side, origin.low, origin.high, entry.low, entry.high)
            if is_beyond and not (entry.fragment.start < self.end and self.start < entry.fragment.end):
                abreast.append(entry)

        def rank(entry: _Turned) -> tuple[float, ...]:
            is_off = not _in_line(self.side, origin.text_low, origin.text_high, entry.text_low, entry.text_high)
            offset = max(entry.text_low - origin.text_high, origin.text_low - entry.text_high) if is_off else 0
            place = -entry.text_high if self.is_reversed else entry.text_low
            return is_off, round(offset), round(entry.start - abreast[0].start), place, entry.fragment.start

        return [min(abreast, key=rank)] if abreast else []

    def _is_within(self, shape: DrawnElement) -> bool:
        start, end = self.index.extents[shape]
        return start <= self.start and self.end <= end

    def _object(self, fragment: Fragment) -> WebObject:
        owner = fragment.owner
        is_part = fragment.words and self.geometry.count_within(*self.index.extents[owner]) > 1
        # Where a PDF's lines were run together into one paragraph or cell, a line goes with a line.
        if is_part and (not self.shape or owner not in self.index.cells or self._is_within(owner)):
            return self._span(fragment, fragment.words)
        if not fragment.words and self._is_within(owner):
            return phrases.own_text(fragment, self.item, is_level=self.side in _LEVEL)
        element = Element(self._phrase_around(owner).node, self.doc)
        return element if fragment.words else phrases.whole_number(element, self.item)

    def _phrase_around(self, shape: DrawnElement) -> DrawnElement:
        """The `$` of `<p><b>$</b>12</p>` is nearest, but the element with the whole amount starts no farther away."""
        whole = shape
        for node in self.doc.ancestors(shape.node):
            outer = self.geometry.shapes.get(node)
            if outer is None or not shape.flags & Flag.INLINE.value:
                break
            shape = outer
            if outer in self.index.extents:
                start, end = self.index.extents[outer]
                if start < self.end and self.start < end:
                    break
                whole = outer
        return whole

    def _span(self, fragment: Fragment, words: Sequence[PdfWord]) -> WebObject:
        element = Element(fragment.owner.node, self.doc)
        places = [place for place, character in enumerate(element.text) if character != " "]
        return element.spans([(places[words[0].characters[0]], places[words[-1].characters[-1]] + 1)])[0]


def _rows(lines: list[Rect]) -> list[Rect]:
    rows: list[Rect] = []
    for line in lines:
        if rows and rows[-1].top < (line.top + line.bottom) / 2 < rows[-1].bottom:
            rows[-1] = hull((rows[-1], line))
        else:
            rows.append(line)
    return rows


def _searched(item: WebObject, side: Side) -> Neighbour | None:
    return _Search(item, side).nearest()


def _in_same_text(span: TextSpan, side: Side) -> WebObject | None:
    fragment = geometry_of(span.doc).first_fragment_of(span)
    if fragment is None:
        return None
    if side in _LEVEL:
        forward = (side == "rightof") != (fragment.owner.style[-1] == "rtl")
        return phrases.rest_of_line(span, fragment, forward=forward)
    is_preformatted = fragment.owner.flags & Flag.PREFORMATTED.value
    return phrases.in_next_line(span, forward=side == "beneath") if is_preformatted else None


def _nearest(item: WebObject, side: Side) -> Neighbour | None:
    if type(item) is not TextSpan or geometry_of(item.doc).has_words:
        return _searched(item, side)
    found = _in_same_text(item, side)
    if found is not None:
        return Neighbour(found, 0)
    # All parts of a text node stand where it does, so a long one is searched from once.
    return remember(_searched, TextNode(item.node, item.doc), side) if len(item.leaves) == 1 else _searched(item, side)


def neighbour(item: WebObject, side: Side) -> Neighbour | None:
    """The colon between a label and its value is part of neither. Raises LayoutError."""
    nearest = _nearest(item, side)
    if nearest and side in _LEVEL and nearest.found.text in phrases.COLONS:
        nearest = _nearest(nearest.found, side)
    elif nearest and side in _LEVEL and nearest.found.text.startswith(phrases.COLONS):
        nearest = nearest._replace(found=phrases.part_of(nearest.found, 1, len(nearest.found.text)))
    return nearest
