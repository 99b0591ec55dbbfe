"""Built-ins that search a page as a visitor does: by its visible texts, whatever markup they stand in."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate, chain, islice

from elog.engine.builtins.registry import function, predicate
from elog.engine.context import remember
from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import TextNode, WebObject, encloses
from elog.engine.dom.text import is_shown, positions_of
from elog.text import clean, fold

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
"""Scripts that put no spaces between words, in which each character counts as one."""
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_LONGEST_LINE = 200
_COLONS = ":：#"
_NO_VALUES = frozenset({"th", "dt", "option", "button"})


@function("overlap(A, B)")
def overlap(first: str, second: str) -> Decimal | int:
    """The share of A's words that B has too, from 0 to 1. Case and accents do not count."""
    own = remember(_words, first)
    return round(Decimal(len(own & remember(_words, second))) / len(own), 3) if own else 0


def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(fold(text)))


@predicate("visible(+X:object)")
def is_visible(item: WebObject) -> bool:
    """Neither X nor an element around it is left out of the visible text."""
    own = item.element()
    return is_shown(item.doc, chain([] if own is None else [own], item.elements_above()))


@function("distance(X:object, Y:object)")
def distance(first: WebObject, second: WebObject) -> int | None:
    """How many visible texts start from X's start up to Y's. It is negative if Y comes first."""
    return _place(second) - _place(first) if first.doc is second.doc else None


def _place(item: WebObject) -> int:
    return positions_of(item.doc).texts_ended_by(item.extent()[0])


@predicate("near(+X:object, +Min:integer, +Max:integer, -Y:object)", ordered=True)
def near(item: WebObject, least: int, most: int) -> list[TextNode]:
    """Y is a visible text node at a `distance` of Min to Max from X."""
    place = _place(item)
    nodes = positions_of(item.doc).texts[max(0, place + least) : max(0, place + most + 1)]
    return [tuple.__new__(TextNode, (node, item.doc)) for node in nodes]


class _Lines:
    """The short visible texts of a document, in small letters, as one text that is quick to search."""

    def __init__(self, doc: Document) -> None:
        self.nodes = positions_of(doc).texts
        self.text = "\n".join([" ".join(node.data.strip()[:_LONGEST_LINE].split()) for node in self.nodes]).lower()
        self.lines = self.text.split("\n") if self.nodes else []
        self.starts = list(accumulate((len(line) + 1 for line in self.lines), initial=0))


@predicate("occurrence(+S:object, +Text, -X:object)", ordered=True)
def occurrences(scope: WebObject, wanted: str) -> list[TextNode]:
    """X is a visible text node within S whose first 200 characters have Text as whole words, in any case."""
    lines, needle = remember(_Lines, scope.doc), clean(wanted).lower()
    text, numbers = lines.text, dict[int, None]()
    start = text.find(needle) if needle else -1
    while start >= 0:
        end = start + len(needle)
        if not _joins(text[start - 1 : start], needle[0]) and not _joins(needle[-1], text[end : end + 1]):
            numbers[bisect_right(lines.starts, start) - 1] = None
        start = text.find(needle, start + 1)
    found = (TextNode(lines.nodes[number], scope.doc) for number in numbers)
    return [item for item in found if encloses(scope, item)]


def _joins(left: str, right: str) -> bool:
    return len(left + right) == 2 and _WORD.fullmatch(left + right) is not None


@predicate("captioned(+S:object, +Captions, -X:object)", ordered=True)
def captioned(scope: WebObject, captions: str) -> Iterator[WebObject]:
    """X is the visible text within S after one of these comma-separated captions, in its line or the next cell."""
    lines, (openings, pattern) = remember(_Lines, scope.doc), _caption_pattern(captions)
    for number in [number for number, line in enumerate(lines.lines) if line[:2] in openings]:
        caption = TextNode(lines.nodes[number], scope.doc)
        match = pattern.match(caption.text)
        if match is None or not encloses(scope, caption):
            continue
        if match.end() < len(match.string):
            yield from caption.spans([(match.end(), len(match.string))])
        else:
            yield from _value_after(caption, lines.nodes[number + 1 : number + 4], has_colon=bool(match["colon"]))


@lru_cache(maxsize=256)
def _caption_pattern(captions: str) -> tuple[frozenset[str], re.Pattern[str]]:
    """Without a colon, a caption is all of its text, or stands before a code, as in "Ref. 4711"."""
    names = sorted(filter(None, (clean(name).strip(f" .{_COLONS}").lower() for name in captions.split(","))), key=len)
    spelled = (r"[ .-]*".join(map(re.escape, re.split("[ .-]+", name))) for name in reversed(names))
    ending = rf"[.\u200e\u200f ]*(?:(?P<colon>[{_COLONS}])[{_COLONS}\u200e\u200f ]*|$|(?<=[. ])(?=\S*\d\S*$))"
    openings = {name[:2] for name in names} | {name[0] + mark for name in names for mark in f" .-{_COLONS}"}
    return frozenset(openings), re.compile(f"(?:{'|'.join(spelled) or '(?!)'}){ending}", re.IGNORECASE)


def _value_after(caption: TextNode, following: list[Node], *, has_colon: bool) -> Iterator[WebObject]:
    """A menu's heading has a text after it too, so without a colon the two must be a pair."""
    doc = caption.doc
    if following and not clean(following[0].data).strip(f"{_COLONS}\u200e\u200f "):
        following, has_colon = following[1:], True
    if not following:
        return
    value = TextNode(following[0], doc)
    above = set(islice(caption.elements_above(), 5))
    steps = list(islice(value.elements_above(), 6))
    common = next((node for node in steps if node in above), None)
    if common is None:
        return
    own = {doc.name(node) for node in steps[: steps.index(common)]}
    is_pair = "dd" in own or not any(common in doc.ancestors(node) for node in following[1:2])
    is_heading = not own.isdisjoint(_NO_VALUES) and not (is_pair and doc.name(common) == "tr")
    if (has_colon or is_pair) and not is_heading and not value.text.endswith((":", "：")):
        start = len(value.text) - len(value.text.lstrip(":：\u200e\u200f "))
        yield from value.spans([(start, len(value.text))])
