"""The ways in which values can be taken from the nodes that hold them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from math import log2
from typing import NamedTuple, TypeVar

from elog.engine.dom.text import BLOCKS
from elog.engine.syntax.printer import quote
from elog.induction.rules.cuts import cut, cut_lazily, cutters, is_quick, occurrences
from elog.induction.rules.occurrences import (
    STYLING,
    ValueLocation,
    Wanted,
    key_of,
    part_spots,
    whole_spots,
    wordings,
    written_keys,
)
from elog.induction.rules.outline import TEXT, Outline
from elog.induction.rules.search import Bag, Region
from elog.text import squash

T = TypeVar("T")
_TEXTS_TRIED = 8
_LINK = re.compile(r"(?:https?:)?/\S+$")


@dataclass(frozen=True, slots=True)
class Example:
    region: Region
    values: tuple[Wanted, ...]
    """All that the region should give; none where the field is absent."""

    def key(self, piece: str) -> str:
        """Of a piece that a pattern has cut out."""
        kind = self.values[0].type if self.values else "text"
        if (key := written_keys(self.region.page, kind).get(piece)) is not None:
            return key
        is_number = kind in ("int", "number")
        return key_of(float(piece)) if is_number and re.fullmatch(r"-?\d+(?:\.\d+)?", piece) else squash(piece)


class Reading(NamedTuple):
    """A node's text or attribute, whole or cut by a pattern."""

    tag: str
    attribute: str | None = None
    pattern: str | None = None

    def literals(self, node: str, value: str) -> list[str]:
        """From the variable `node` to the variable `value`; none where these are the same."""
        found = []
        if self.attribute:
            found.append(f"subatt({node}, {quote(self.attribute)}, {(node := 'A' if self.pattern else value)})")
        if self.pattern:
            found.append(f"subtext({node}, re({quote(self.pattern)}), {value})")
        return found

    def pieces(self, page: Outline, node: int) -> list[str]:
        text = page.text(node, self.attribute)
        return cut(self.pattern, text) if self.pattern else [text] * bool(text)

    def offers(self, page: Outline, node: int) -> bool:
        """Whether it gets anything from a node. A very long text is taken to give something."""
        if not self.attribute and not page.hidden[node] and (not self.pattern or page.ink_size(node) > 3000):
            return page.ink_size(node) > 0
        return not is_quick(self.pattern or "^", page.text(node, self.attribute)) or bool(self.pieces(page, node))


class ValueSource(NamedTuple):
    """A reading, and for each value the nodes where it gives that value."""

    reading: Reading
    bags: list[Bag]
    cost: float


class Sources:
    def __init__(self, examples: Sequence[Example], single: bool) -> None:
        self._examples, self._single = examples, single
        self._values: list[tuple[int, Wanted, int]] = []
        """Each distinct value of each example: the example's index, the value, and how often it is wanted."""
        for index, example in enumerate(examples):
            counts = Counter(value.key for value in example.values)
            self._values += [(index, value, counts[key]) for key, value in {v.key: v for v in example.values}.items()]
        self._keys = [{value.key for value in example.values} for example in examples]
        self._longest_piece = 100 + 4 * max((len(value.key) for _, value, _ in self._values), default=0)
        self._pages = [examples[index].region.page for index, _, _ in self._values]
        self._whole = [whole_spots(examples[index].region, value) for index, value, _ in self._values]

    def whole(self) -> Iterator[ValueSource]:
        return (
            self._source(reading, self._nodes(reading, self._whole), 0.0) for reading in self._readings(self._whole)
        )

    def partial(self) -> Iterator[ValueSource]:
        spots = [
            [*part_spots(self._examples[index].region, value), *whole[:5] * (value.type not in ("url", "bool"))]
            for (index, value, _), whole in zip(self._values, self._whole, strict=True)
        ]
        for reading in self._readings(spots)[:6]:
            yield from self._cuttings(reading, self._nodes(reading, spots))

    def _readings(self, spots: list[list[ValueLocation]]) -> list[Reading]:
        """Those that reach the most values first."""
        reach = Counter(
            reading
            for page, own in zip(self._pages, spots, strict=True)
            for reading in dict.fromkeys(Reading(page.tag[node], attribute) for node, attribute in own)
        )
        ranked = sorted(reach, key=lambda reading: (-reach[reading], reading.attribute is not None))
        return [reading for reading in ranked[:8] if 3 * reach[reading] >= reach[ranked[0]]]

    def _nodes(self, reading: Reading, spots: list[list[ValueLocation]]) -> list[list[int]]:
        return [
            list(dict.fromkeys(n for n, name in own if name == reading.attribute and page.tag[n] == reading.tag))
            for page, own in zip(self._pages, spots, strict=True)
        ]

    def _source(self, reading: Reading, nodes: list[list[int]], cost: float) -> ValueSource:
        bags = [Bag(index, tuple(own), n) for (index, _, n), own in zip(self._values, nodes, strict=True) if own]
        is_unseen = all(page.hidden[node] for page, own in zip(self._pages, nodes, strict=True) for node in own)
        are_links = all(_LINK.match(str(value.value)) for _, value, _ in self._values)
        # A link's text is often its address, until that is too long to show.
        cost += (
            -1.0 if are_links and reading.attribute in ("href", "src") else 1.8 * bool(reading.attribute or is_unseen)
        )
        cost += reading.attribute in STYLING
        if not (reading.attribute or reading.pattern) and self._values[0][1].type != "text":
            cost += self._clutter(nodes)
        if reading.tag in BLOCKS and not reading.attribute:  # a wrapper may hold more on other pages
            firsts = [(page, own[0]) for page, own in zip(self._pages, nodes, strict=True) if own]
            cost += 0.7 * all(_merely_wraps(page, node) for page, node in firsts)
        if reading.tag == TEXT:  # its element, where that holds no more, also survives inline markup
            holders = (page.children[page.parent[n]] for page, own in zip(self._pages, nodes, strict=True) for n in own)
            cost += 1.5 if all(len(siblings) == 1 for siblings in holders) else 0.5
        return ValueSource(reading, bags, cost)

    def _clutter(self, nodes: list[list[int]]) -> float:
        """A type reads the first value in any text, so the elements around a number give it too, until one has two."""
        excess = [
            log2(min(map(page.ink_size, own)) / min(sizes))
            for page, own, spots in zip(self._pages, nodes, self._whole, strict=True)
            if own and all(map(page.ink_size, own))
            if (sizes := [size for spot in spots if not spot.attribute and (size := page.ink_size(spot.node))])
        ]
        return 2 * sum(excess) / len(excess) if excess else 0.0

    def _cuttings(self, reading: Reading, nodes: list[list[int]]) -> Iterator[ValueSource]:
        """The simplest patterns that cut out the most values."""
        texts = [[page.text(n, reading.attribute) for n in own] for page, own in zip(self._pages, nodes, strict=True)]
        reachable = [number for number, own in enumerate(texts) if own]
        support = len({self._values[number][1].key for number in reachable})
        options: dict[str, float] = {}
        for number in spread(reachable, 3):
            for text in sorted(texts[number], key=len)[:3]:
                written = wordings(self._pages[number], self._values[number][1])
                for start, end in islice((span for one in written for span in occurrences(text, one)), 2):
                    clutter = 0.25 * log2(len(text) / (end - start))
                    for pattern, cost in (
                        cutters(text, start, end, support, self._pages[number].data_words) if clutter else ()
                    ):
                        options.setdefault(pattern, cost + clutter)
        best: list[tuple[int, float, str]] = []
        checked = spread(reachable, 200)
        # A name may stand in a hundred teasers, and thousands of patterns are tried on each.
        shortest = {number: sorted(dict.fromkeys(texts[number]), key=len)[:_TEXTS_TRIED] for number in checked}
        for pattern, cost in sorted(options.items(), key=lambda option: option[::-1]):
            allowed, misses = min(best)[0] if best else len(checked) - 1, 0
            for number in checked:
                if (misses := misses + (not any(self._cuts(pattern, t, number) for t in shortest[number]))) > allowed:
                    break
            else:
                best.append((misses, cost, pattern))
                if sum(not entry[0] for entry in best) == 3:
                    break
        for _, cost, pattern in sorted(best)[:3]:
            kept = [
                [node for node, text in zip(own, texts[number], strict=True) if self._cuts(pattern, text, number)]
                for number, own in enumerate(nodes)
            ]
            yield self._source(reading._replace(pattern=pattern), kept, 0.6 + cost)

    def _cuts(self, pattern: str, text: str, number: int) -> bool:
        index, value, _ = self._values[number]
        example = self._examples[index]
        wanted, found = self._keys[index], False
        for piece in cut_lazily(pattern, text) if is_quick(pattern, text) else ():
            # A loose pattern cuts out half an article, which is slow to squash and cannot be a short value.
            if len(piece) > self._longest_piece or (key := example.key(piece)) not in wanted:
                return False
            if self._single:
                return key == value.key
            found |= key == value.key
        return found


def _merely_wraps(page: Outline, node: int) -> bool:
    inner = (child for child in page.children[node] if page.tag[child] not in (TEXT, "b", "i", "font", "strong", "em"))
    return any(page.ink_size(child) == page.ink_size(node) for child in inner)


def spread(items: Sequence[T], count: int) -> list[T]:
    """At most so many, evenly from the first to the last."""
    return list(items) if len(items) <= count else [items[i * (len(items) - 1) // (count - 1)] for i in range(count)]
