"""The ways to take values from the nodes that hold them: whole, or cut out by a regular expression."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, product
from math import log2
from typing import NamedTuple

from elog.engine.dom.text import BLOCKS
from elog.engine.syntax.printer import quote
from elog.induction.rules import occurrences
from elog.induction.rules.marks import is_generated
from elog.induction.rules.occurrences import STYLING, ValueLocation, Wanted, key_of
from elog.induction.rules.outline import TEXT, Outline, T, cached_per_page, words_in
from elog.induction.rules.privacy import MASK, is_plain_attribute, is_private
from elog.induction.rules.search import Bag, Region
from elog.text import squash

_TEXTS_TRIED = 8
_LINK = re.compile(r"(?:https?:)?/\S+$")
_PIECE = re.compile(r"\d+|[^\W\d]+|\s+|.", re.DOTALL)
_SHAPE_PIECE = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d]+(?: [^\W\d]+)*|.", re.DOTALL)
_FIRM_START = re.compile(r"\^(?!\.)|(?:\\.|[^(\\])*?[^\W\d]{3}")
_RUN = re.compile(r"[^\W_]+")
_CODE = re.compile(r"""=|[:(,\[]\s*["']|//[^/]*@""")
_AFTER_NAME = re.compile(r"""\w*(?:\\?["']?\s*:|\s*=(?![="'&;]*(?:$|[;&,}]))|[(\[/])""")
_LONG_TEXT = 600
_JOINING_WORDS = frozenset({"at", "by", "for", "from", "in", "of", "on", "to", "with"})
Option = tuple[str, float]
_compiled = lru_cache(maxsize=4096)(re.compile)


@dataclass(frozen=True, slots=True)
class Example:
    region: Region
    values: tuple[Wanted, ...]
    """All that the region should give; none where the field is absent."""

    def key(self, piece: str) -> str:
        """The key of a piece that a pattern has cut out."""
        kind = self.values[0].type if self.values else "text"
        key = occurrences.written_keys(self.region.page, kind).get(piece)
        if key is not None:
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
        if self.attribute and self.pattern:
            return [f"subatt({node}, {quote(self.attribute)}, A)", f"subtext(A, re({quote(self.pattern)}), {value})"]
        if self.attribute:
            return [f"subatt({node}, {quote(self.attribute)}, {value})"]
        return [f"subtext({node}, re({quote(self.pattern)}), {value})"] if self.pattern else []

    def pieces(self, page: Outline, node: int) -> list[str]:
        text = page.text(node, self.attribute)
        if self.pattern:
            return cut(self.pattern, text)
        return [text] if text else []

    def is_shown(self, page: Outline, nodes: Sequence[int]) -> bool:
        """Whether a reader of the page sees what it reads from these nodes."""
        if self.attribute:
            return is_plain_attribute(self.attribute)
        return not any(page.hidden[node] or is_private(page, node) for node in nodes)

    def offers(self, page: Outline, node: int) -> bool:
        """Whether it gets anything from a node. A very long text is taken to give something."""
        if not self.attribute and not page.hidden[node] and (not self.pattern or page.text_size(node) > 3000):
            return page.text_size(node) > 0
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
        self._whole = [occurrences.whole_locations(examples[index].region, value) for index, value, _ in self._values]

    def whole(self) -> Iterator[ValueSource]:
        for reading in self._readings(self._whole):
            yield self._source(reading, self._nodes(reading, self._whole), 0.0)

    def partial(self) -> Iterator[ValueSource]:
        locations = []
        for (index, value, _), whole in zip(self._values, self._whole, strict=True):
            parts = occurrences.partial_locations(self._examples[index].region, value)
            locations.append(parts if value.type in ("url", "bool") else [*parts, *whole[:5]])
        for reading in self._readings(locations)[:6]:
            yield from self._cuttings(reading, self._nodes(reading, locations))

    def _readings(self, locations: list[list[ValueLocation]]) -> list[Reading]:
        """Those that reach the most values first."""
        reach = Counter(
            reading
            for page, own in zip(self._pages, locations, strict=True)
            for reading in dict.fromkeys(Reading(page.tag[node], attribute) for node, attribute in own)
        )
        ranked = sorted(reach, key=lambda reading: (-reach[reading], reading.attribute is not None))
        return [reading for reading in ranked[:8] if 3 * reach[reading] >= reach[ranked[0]]]

    def _nodes(self, reading: Reading, locations: list[list[ValueLocation]]) -> list[list[int]]:
        return [
            list(dict.fromkeys(n for n, name in own if name == reading.attribute and page.tag[n] == reading.tag))
            for page, own in zip(self._pages, locations, strict=True)
        ]

    def _source(self, reading: Reading, nodes: list[list[int]], cost: float) -> ValueSource:
        bags = [Bag(index, tuple(own), n) for (index, _, n), own in zip(self._values, nodes, strict=True) if own]
        is_unseen = all(page.hidden[node] for page, own in zip(self._pages, nodes, strict=True) for node in own)
        are_links = all(_LINK.match(str(value.value)) for _, value, _ in self._values)
        if are_links and reading.attribute in ("href", "src"):
            cost -= 1.0  # a link's text is often its address, until that is too long to show
        elif reading.attribute or is_unseen:
            cost += 1.8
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
        excess = []
        for page, own, locations in zip(self._pages, nodes, self._whole, strict=True):
            smallest = min(map(page.text_size, own), default=0)
            sizes = [page.text_size(location.node) for location in locations if not location.attribute]
            if smallest and any(sizes):
                excess.append(log2(smallest / min(filter(None, sizes))))
        return 2 * sum(excess) / len(excess) if excess else 0.0

    def _cuttings(self, reading: Reading, nodes: list[list[int]]) -> Iterator[ValueSource]:
        """The simplest patterns that cut out the most values."""
        texts = [[page.text(n, reading.attribute) for n in own] for page, own in zip(self._pages, nodes, strict=True)]
        reachable = [number for number, own in enumerate(texts) if own]
        support = len({self._values[number][1].key for number in reachable})
        options: dict[str, float] = {}
        for number in spread(reachable, 3):
            page = self._pages[number]
            public = None if reading.is_shown(page, nodes[number]) else _visible_words(page)
            for text in sorted(texts[number], key=len)[:3]:
                written = occurrences.wordings(page, self._values[number][1])
                spans = (span for one in written for span in occurrences.spans_of(text, one))
                for start, end in islice(spans, 2):
                    clutter = 0.25 * log2(len(text) / (end - start))
                    if clutter:
                        for pattern, cost in cutters(text, start, end, support, page.data_words, public):
                            options.setdefault(pattern, cost + clutter)
        best: list[tuple[int, float, str]] = []
        checked = spread(reachable, 200)
        # A name may stand in a hundred teasers, and thousands of patterns are tried on each.
        shortest = {number: sorted(dict.fromkeys(texts[number]), key=len)[:_TEXTS_TRIED] for number in checked}
        for pattern, cost in sorted(options.items(), key=lambda option: option[::-1]):
            allowed, misses = min(best)[0] if best else len(checked) - 1, 0
            for number in checked:
                misses += not any(self._cuts(pattern, text, number) for text in shortest[number])
                if misses > allowed:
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
            key = example.key(piece) if len(piece) <= self._longest_piece else None
            if key not in wanted:
                return False
            if self._single:
                return key == value.key
            found |= key == value.key
        return found


def _merely_wraps(page: Outline, node: int) -> bool:
    inner = (child for child in page.children[node] if page.tag[child] not in (TEXT, "b", "i", "font", "strong", "em"))
    return any(page.text_size(child) == page.text_size(node) for child in inner)


def spread(items: Sequence[T], count: int) -> list[T]:
    """At most so many, evenly from the first to the last."""
    return list(items) if len(items) <= count else [items[i * (len(items) - 1) // (count - 1)] for i in range(count)]


def cut_lazily(pattern: str, text: str) -> Iterator[str]:
    return filter(None, (match[1].strip() for match in _compiled(pattern).finditer(text)))


def cut(pattern: str, text: str) -> list[str]:
    return list(cut_lazily(pattern, text))


def is_quick(pattern: str, text: str) -> bool:
    """Unless a pattern starts at the beginning or at a word, a search takes time quadratic in the text."""
    return len(text) <= _LONG_TEXT or _FIRM_START.match(pattern) is not None


def cutters(
    text: str, start: int, end: int, support: int, data_words: Set[str], public: Set[str] | None = None
) -> list[Option]:
    """Patterns with one group that may give this stretch, the most robust first. `support` counts the examples.

    For a text that the page does not show, `public` holds the words that it does. The patterns then quote no secret.
    """
    left, value, right = text[:start], text[start:end], text[end:]

    def doubt(word: str) -> float:
        return (0.3 if word in _JOINING_WORDS else 1.5) / support**2 + 2 * (word.lower() in data_words)

    low, high = max(0, start - 60), min(len(text), end + 60)
    for word in _possible_secrets(text, max(0, low - 60), high + 60, public) if public is not None else ():
        if word.end() <= start:
            low = max(low, word.end())
        elif word.start() >= end:
            high = min(high, word.start())
    lefts = [*_sides(_PIECE.findall(text[low:start])[::-1], low == 0, doubt, is_left=True), *_counted(left)]
    rights = list(_sides(_PIECE.findall(text[end:high]), high == len(text), doubt, is_left=False))
    lefts = [option for option in lefts if is_quick(option[0], text)]
    found: dict[str, float] = {}
    for (before, a), (body, b), (after, c) in product(lefts, _bodies(value, left, right, support), rights):
        is_loose = body.startswith(".") and (not before or (not after and body == ".+?"))
        if not is_loose:
            found.setdefault(f"{before}({body}){after}", a + b + c)
    return sorted(found.items(), key=lambda option: (option[1], len(option[0]), option[0]))


def _possible_secrets(text: str, start: int, stop: int, public: Set[str]) -> Iterator[re.Match[str]]:
    """Random words, and in code or a query all words but the names of things. Patterns never quote digits."""
    is_code = _CODE.search(text, start, stop) is not None
    for word in _RUN.finditer(text, start, stop):
        is_value = is_code and word[0].lower() not in public and not _AFTER_NAME.match(text, word.end())
        if word[0] == MASK or (not word[0].isdigit() and (is_value or is_generated(word[0]))):
            yield word


@cached_per_page
def _visible_words(page: Outline) -> set[str]:
    return words_in(" ".join(page.text(node) for node in page.texts if not is_private(page, node)))


def _sides(pieces: list[str], reaches_edge: bool, doubt: Callable[[str], float], *, is_left: bool) -> Iterator[Option]:
    """`pieces` lead away from the value."""
    edge = "^" if is_left else "$"
    if not pieces and reaches_edge:
        yield edge, 0.0
    yield "", 1.3
    taken: list[str] = []
    for count, piece in enumerate(pieces[:8], 1):
        taken.append(r"\d+" if piece.isdigit() else " " if piece.isspace() else escape(piece))
        words = [part for part in pieces[:count] if part.isalpha()]
        if piece.isspace() and count > 1:
            continue
        literal = "".join(taken[::-1] if is_left else taken)
        by_words = 0.3 + sum(0.1 + doubt(word) for word in words) + 0.1 * count + 0.3 * (not words)
        cost = 1.1 if piece.isspace() else by_words
        yield literal, cost
        if reaches_edge and count == len(pieces):
            yield (edge + literal if is_left else literal + edge), cost - 0.25
        if not words:
            yield (f"(?:^|{literal})" if is_left else f"(?={literal}|$)"), cost + (0.5 if is_left else 0.2)
            if is_left:
                yield f"^.*{literal}", cost + 0.4


def _counted(left: str) -> Iterator[Option]:
    """The value comes after so many of one separator."""
    separator = left.rstrip()[-1:] if not left.rstrip()[-1:].isalnum() else left[-1:]
    count = left.count(separator)
    if separator and not separator.isalnum() and 1 <= count <= 8:
        skip = f"[^{_in_class(separator)}]*{escape(separator)}"
        start = f"^{skip}" if count == 1 else f"^(?:{skip}){{{count}}}"
        yield (start, 1.0 + 0.5 * count) if separator == " " else (f"{start} ?", 1.0 + 0.1 * count)


def _bodies(value: str, left: str, right: str, support: int) -> Iterator[Option]:
    yield ".+?", 0.7
    yield ".+", 0.8
    pieces = _SHAPE_PIECE.findall(value)
    if len(pieces) <= 12 and any(piece[0].isdigit() for piece in pieces):
        number = r"\d+(?:[.,]\d+)*"
        shape = (number if p[0].isdigit() else r"[^\W\d]+" if p.isalpha() else escape(p) for p in pieces)
        # A code that is all digits in one example may have letters in the next.
        is_unsure = support == 1 and len(value) > 4 and value.isdigit()
        yield "".join(shape), 0.5 + 0.12 * len(pieces) + 0.5 * is_unsure
    if " " not in value:
        yield r"\S+", 1.0
    marks = {mark for mark in (left.rstrip()[-1:], right.lstrip()[:1]) if mark and not mark.isalnum()} - set(value)
    if marks:
        yield f"[^{''.join(map(_in_class, sorted(marks)))}]+", 0.85


def escape(text: str) -> str:
    """Unlike `re.escape`, leaves spaces and hyphens readable."""
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text)


def _in_class(mark: str) -> str:
    return "\\" + mark if mark in "\\]^-[" else mark
