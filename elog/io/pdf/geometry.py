"""What is on a page: boxes, words and rules, in points from the top left."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple, TypeVar

T = TypeVar("T")
DESCENT = 0.2
"""The share of a word's height that is below its baseline."""
_AT = attrgetter("at")


@dataclass(slots=True, eq=False)
class Box:
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    def holds(self, other: "Box") -> bool:
        """Its centre, that is."""
        return self.left <= other.x <= self.right and self.top <= other.y <= self.bottom

    def shared_width(self, other: "Box") -> float:
        return min(self.right, other.right) - max(self.left, other.left)

    def shared_height(self, other: "Box") -> float:
        return min(self.bottom, other.bottom) - max(self.top, other.top)

    def grown(self, margin: float) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)


@dataclass(slots=True, eq=False)
class Word(Box):
    text: str
    markup: str
    """The text as HTML, with its raised characters in `sup`."""
    size: float
    bold: bool = False
    monospaced: bool = False
    turn: int = 0
    """Quarter turns from the page's main direction of writing."""
    colour: tuple[int, int, int] = (0, 0, 0)
    link: str | None = None

    @property
    def baseline(self) -> float:
        return self.bottom - DESCENT * self.size


class Ruling(NamedTuple):
    """A horizontal or vertical line."""

    at: float
    start: float
    end: float

    def shared_width(self, box: Box) -> float:
        return min(self.end, box.right) - max(self.start, box.left)


@dataclass(slots=True)
class Drawing:
    horizontals: list[Ruling] = field(default_factory=list)
    verticals: list[Ruling] = field(default_factory=list)
    shapes: list[Box] = field(default_factory=list)
    """Curves and slanted lines, of which charts are made."""
    fills: list[Box] = field(default_factory=list)
    pictures: list[Box] = field(default_factory=list)

    def divides(self, upper: Box, lower: Box) -> bool:
        """Whether a rule runs between two boxes, along most of the narrower."""
        narrower = min(upper, lower, key=lambda box: box.width)
        return any(rule.shared_width(narrower) > narrower.width * 0.6 for rule in self.between(upper.y, lower.y))

    def between(self, top: float, bottom: float) -> Sequence[Ruling]:
        return rules_between(self.horizontals, top, bottom)


def is_superscript(size: float, rise: float, base_size: float) -> bool:
    return size < 0.9 * base_size and rise > 0.15 * base_size


def rules_between(rules: Sequence[Ruling], low: float, high: float) -> Sequence[Ruling]:
    """The rules are sorted."""
    return rules[bisect_right(rules, low, key=_AT) : bisect_left(rules, high, key=_AT)]


def edges(boxes: Iterable[Box]) -> tuple[float, float, float, float]:
    lefts, tops, rights, bottoms = zip(*((box.left, box.top, box.right, box.bottom) for box in boxes), strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def around(boxes: Iterable[Box]) -> Box:
    return Box(*edges(boxes))


def grouped(items: Iterable[T], joins: Callable[[list[T], T], object]) -> list[list[T]]:
    """Runs of neighbours. `joins` tells whether an item goes on the run before it."""
    groups: list[list[T]] = []
    for item in items:
        if groups and joins(groups[-1], item):
            groups[-1].append(item)
        else:
            groups.append([item])
    return groups


def joined_rules(rules: Iterable[Ruling], apart: float, gap: float) -> list[Ruling]:
    """Pieces become one rule where they are at most `apart` beside each other, and `gap` behind each other."""
    joined: list[Ruling] = []
    for track in grouped(sorted(rules), lambda track, rule: rule.at - track[0].at <= apart):
        at, first = (track[0].at + track[-1].at) / 2, len(joined)
        for _, start, end in sorted(track, key=lambda rule: rule.start):
            if len(joined) > first and start <= joined[-1].end + gap:
                joined[-1] = Ruling(at, joined[-1].start, max(end, joined[-1].end))
            else:
                joined.append(Ruling(at, start, end))
    return joined
