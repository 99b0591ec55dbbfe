"""How far a value reaches where it is not the whole text of one element.

A browser measures text nodes and a PDF words, and neither tells of their parts. So this goes by the order of the text.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, takewhile
from typing import NamedTuple

from elog.engine.context import remember
from elog.engine.dom.document import Document, Node
from elog.engine.dom.geometry import Flag, Fragment, geometry_of
from elog.engine.dom.objects import Element, SiblingRun, TextNode, TextSpan, WebObject, encloses
from elog.engine.dom.text import visible_length
from elog.text import clean

COLONS = (":", "：")
_PHRASE = re.compile(r"\S+(?: \S+)*")
_REST_OF_WORD = re.compile(r"[a-z]*[.*]*")
_CUT_NUMBER = re.compile(r"(?:[^\w\s:：]|\d)\0[.,]?\d")
"""Matches two texts that are joined by a NUL."""
_TOUCHING = 2.0


class _Phrase(NamedTuple):
    """In preformatted text, the words of one line up to a wide gap."""

    start: int
    end: int
    """Among the visible characters of its text node."""
    row: int
    column: int
    text: str

    def span(self, node: Node, doc: Document) -> TextSpan:
        return TextSpan((node,), doc, self.start, self.end, self.text)


def _phrases(text: TextNode) -> list[_Phrase]:
    found, seen = [], 0
    for row, line in enumerate(text.raw.expandtabs().split("\n")):
        for match in _PHRASE.finditer(line):
            start, seen = seen, seen + visible_length(match[0])
            if seen > start:
                found.append(_Phrase(start, seen, row, match.start(), clean(match[0])))
    return found


def _holding(span: TextSpan, *, forward: bool) -> tuple[list[_Phrase], int]:
    """The phrases of the text node at one end of a span, and the number of the one that this end lies in."""
    phrases = remember(_phrases, TextNode(span.leaves[-1 if forward else 0], span.doc))
    return phrases, bisect_right(phrases, span.end - 1 if forward else span.start, key=lambda one: one.start) - 1


def _index(text: str, visible: int) -> int:
    """Where a cleaned text has had so many visible characters."""
    index = visible
    while (short := visible - index + text.count(" ", 0, index)) > 0 and index < len(text):
        index += short
    return index


def cut_at(text: str, visible: int, *, forward: bool) -> int:
    """Where the rest of a text begins or ends. The end of a label's word and the sign before a number do not count."""
    cut = _index(text, visible)
    if forward:
        ending = _REST_OF_WORD.match(text, cut) if text[cut - 1].isalpha() else None
        return ending.end() if ending else cut
    while cut and not (text[cut - 1].isalnum() or text[cut - 1] in (" ", *COLONS)):
        cut -= 1
    return cut


def rest_of_line(span: TextSpan, fragment: Fragment, *, forward: bool) -> WebObject | None:
    """What follows a part of a text node in that node, or comes before it."""
    doc, node = span.doc, span.leaves[-1 if forward else 0]
    point, other = span.end if forward else span.start, None
    whole: WebObject = TextNode(node, doc)
    if fragment.owner.flags & Flag.PREFORMATTED.value:
        phrases, number = _holding(span, forward=forward)
        own, number = phrases[number], number + (1 if forward else -1)
        whole, point = own.span(node, doc), point - own.start
        if 0 <= number < len(phrases) and phrases[number].row == own.row:
            other = phrases[number].span(node, doc)
    text = whole.text
    cut = cut_at(text, point, forward=forward)
    rest = (text[cut:] if forward else text[:cut]).strip()
    if not rest:
        return other
    if type(whole) is TextNode and rest not in COLONS:
        last = [node, *_inline_siblings(node, span, forward=forward)][-1]
        whole = SiblingRun(node, doc, last) if forward else SiblingRun(last, doc, node)
        cut += 0 if forward else len(whole.text) - len(text)
    start, end = (cut, len(whole.text)) if forward else (0, cut)
    return part_of(whole, start, end)


def part_of(item: WebObject, start: int, end: int) -> WebObject:
    """As `spans` gives it, but without reading all of a long text node again."""
    if type(item) is not TextSpan or len(item.leaves) > 1:
        return item.spans([(start, end)])[0]
    first, text = item.start + visible_length(item.text[:start]), item.text[start:end].strip()
    return TextSpan(item.leaves, item.doc, first, first + visible_length(text), text)


def in_next_line(span: TextSpan, *, forward: bool) -> WebObject | None:
    """In preformatted text, the nearest phrase of a later or an earlier line that shares a column with the span."""
    phrases, number = _holding(span, forward=forward)
    own = phrases[number]
    left = own.column + (_index(own.text, max(0, span.start - own.start) + 1) - 1 if len(span.leaves) == 1 else 0)
    found = None
    for one in map(phrases.__getitem__, range(number, len(phrases)) if forward else range(number, -1, -1)):
        if found and one.row != found.row:
            break
        if one.row != own.row and one.column < left + len(span.text) and left < one.column + len(one.text):
            found = min(found or one, one)
    return found.span(span.leaves[-1 if forward else 0], span.doc) if found else None


def own_text(fragment: Fragment, item: WebObject, *, is_level: bool) -> WebObject:
    """For a text of an element around the object: it, with the inline elements that go on in its line."""
    node, doc = fragment.nodes[0], item.doc
    text = TextNode(node, doc)
    if fragment.owner.flags & Flag.PREFORMATTED.value:
        forward = fragment.start >= item.extent()[1]
        shared_row, phrases = 0 if forward else text.raw.count("\n"), remember(_phrases, text)
        fitting = (one for one in (phrases if forward else phrases[::-1]) if (one.row == shared_row) == is_level)
        return next((one.span(node, doc) for one in fitting), text)
    return text if len(fragment.nodes) == 1 and text.text in COLONS else _stretch(node, item)


def whole_number(found: Element, item: WebObject) -> WebObject:
    """Markup may cut an amount into pieces, as in `<i>$</i><b>12</b><sup>.99</sup>`. One piece is a wrong value."""
    doc, geometry = found.doc, geometry_of(found.doc)
    start, end = found.extent()
    first = bisect_left(geometry.fragments, start, key=lambda one: one.start)
    last = first + geometry.count_within(start, end) - 1
    for pair in (geometry.fragments[max(0, first - 1) : first + 1], geometry.fragments[last : last + 2]):
        if not _cuts_number(pair):
            continue
        for node in takewhile(lambda node: _is_inline(node, doc), chain([found.node], doc.ancestors(found.node))):
            if encloses(Element(node, doc), item):
                break
            whole = _stretch(node, item)
            if whole.extent()[0] < pair[0].end and pair[-1].start < whole.extent()[1]:
                return whole
    return found


def _cuts_number(fragments: Sequence[Fragment]) -> bool:
    return any(
        abs(other.rect.left - one.rect.right) <= _TOUCHING
        and _CUT_NUMBER.match(f"{one.nodes[-1].data[-1]}\0{other.nodes[0].data[:2]}")
        for one, other in pairwise(fragments)
    )


def _stretch(node: Node, item: WebObject) -> WebObject:
    """A node with its inline siblings. That is their parent, if it has no other text."""
    first, last = ([node, *_inline_siblings(node, item, forward=forward)][-1] for forward in (False, True))
    run, parent = SiblingRun(first, item.doc, last), Element(next(item.doc.ancestors(node)), item.doc)
    if not encloses(parent, item) and parent.text == run.text:
        return parent
    return next(iter(run.spans([(0, len(run.text))])), run)


def _is_inline(node: Node, doc: Document) -> bool:
    shape = geometry_of(doc).shapes.get(node)
    return shape is not None and bool(shape.flags & Flag.INLINE.value) and doc.name(node) != "br"


def _inline_siblings(node: Node, item: WebObject, *, forward: bool) -> Iterator[Node]:
    """Up to a break, to the object, or to the next label of its kind."""
    doc, (start, end) = item.doc, item.extent()
    label = item.element() if type(item) is Element else next(item.elements_above(), None)
    step = doc.next_node if forward else doc.previous_node
    while (node := step(node)) is not None:
        if doc.is_element(node):
            sibling: WebObject = Element(node, doc)
            if not _is_inline(node, doc) or (label is not None and _is_like(sibling, Element(label, doc))):
                return
        else:
            sibling = TextNode(node, doc)
        own_start, own_end = sibling.extent()
        if own_start < end and start < own_end:
            return
        yield node


def _is_like(one: WebObject, label: WebObject) -> bool:
    if one.text.endswith(COLONS):
        return True
    is_same_kind = one.doc.name(one.node) == one.doc.name(label.node) and one.get("class") == label.get("class")
    return is_same_kind and _is_inline(label.node, label.doc) and not label.text.endswith(COLONS)
