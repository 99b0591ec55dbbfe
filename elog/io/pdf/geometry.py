"""What is on a page: boxes, words and rules, in points from the top left."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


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
    size: float
    bold: bool = False
    monospaced: bool = False
    turn: int = 0
    """Quarter turns from the page's main direction of writing."""
    link: str | None = None


class Ruling(NamedTuple):
    """A horizontal or vertical line."""

    at: float
    start: float
    end: float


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
        return any(
            min(rule.end, narrower.right) - max(rule.start, narrower.left) > narrower.width * 0.6
            for rule in self.between(upper.y, lower.y)
        )

    def between(self, top: float, bottom: float) -> list[Ruling]:
        return rules_between(self.horizontals, top, bottom)


def rules_between(rules: Sequence[Ruling], low: float, high: float) -> list[Ruling]:
    """The rules are sorted."""
    return list(rules[bisect_right(rules, low, key=_at) : bisect_left(rules, high, key=_at)])


def _at(rule: Ruling) -> float:
    return rule.at


def edges(boxes: Iterable[Box]) -> tuple[float, float, float, float]:
    lefts, tops, rights, bottoms = zip(*((box.left, box.top, box.right, box.bottom) for box in boxes), strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def around(boxes: Iterable[Box]) -> Box:
    return Box(*edges(boxes))


def joined_rules(rules: Iterable[Ruling], apart: float, gap: float) -> list[Ruling]:
    """Pieces become one rule where they are at most `apart` beside each other, and `gap` behind each other."""
    tracks: list[list[Ruling]] = []
    for rule in sorted(rules):
        if tracks and rule.at - tracks[-1][0].at <= apart:
            tracks[-1].append(rule)
        else:
            tracks.append([rule])
    joined: list[Ruling] = []
    for track in tracks:
        at, first = (track[0].at + track[-1].at) / 2, len(joined)
        for _, start, end in sorted(track, key=lambda rule: rule.start):
            if len(joined) > first and start <= joined[-1].end + gap:
                joined[-1] = Ruling(at, joined[-1].start, max(end, joined[-1].end))
            else:
                joined.append(Ruling(at, start, end))
    return joined
