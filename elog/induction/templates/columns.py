"""Lays records over one another, finds the places in which they differ, and names those that become fields."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import sqrt
from statistics import fmean, median

from elog.induction.rules.marks import is_caption, is_for_looks, is_state, snake_case
from elog.induction.rules.outline import HEADINGS, TEXT, TOP, Outline, cached_per_page
from elog.induction.rules.readings import spread
from elog.induction.templates.drafts import class_name, distinct, is_a, stated_name

Members = Mapping[int, Sequence[int]]
"""For each record, by its number, some of its nodes."""
_MIN_FILL = 0.3
_MAX_DEPTH = 40
_INLINE = frozenset(
    {TEXT, "b", "strong", "em", "i", "u", "mark", "span", "font", "a", "br", "sup", "sub", "wbr", "code"}
)
_NO_DATA = frozenset({"script", "style", "svg", "noscript", "template", "select", "button", "input", "label", "iframe"})
_IMAGE_SOURCES = ("data-src", "data-original", "data-lazy-src", "src")
_CAPTIONED = re.compile(r"([^\W\d][^:\d]{0,29}):\s+(?=\S)")
_SEPARATORS = " \xa0,;:|·•-–—/()[]"
MAX_FIELDS = 12
_CONCEPTS = ("price", "date", "email", "url", "number", "quantity", "country")


@dataclass(frozen=True, slots=True, eq=False)
class ListColumn:
    nodes: Members
    values: Mapping[int, Sequence[str]]
    attribute: str | None = None
    caption: str = ""

    @property
    def is_repeated(self) -> bool:
        return any(len(own) > 1 for own in self.values.values())

    @property
    def texts(self) -> list[str]:
        return [text for own in self.values.values() for text in own]

    @property
    def firsts(self) -> list[int]:
        return [own[0] for own in self.nodes.values()]


def columns_of(page: Outline, records: Sequence[Sequence[int]]) -> list[ListColumn]:
    """In the order of the page. A record is an element, or a run of siblings."""
    found = _Overlay(page, len(records)).among(dict(enumerate(records)), 0)
    unique = {tuple(map(tuple, column.values.values())): column for column in reversed(list(found))}
    return list(unique.values())[::-1]


def substance(page: Outline, columns: Sequence[ListColumn], count: int) -> float:
    """How much data these columns hold. Long texts, full columns and prices count for more, and repeats for nothing."""
    total = 0.0
    for column in columns:
        firsts = {own[0] for own in column.values.values()}
        weight = 2.0 * len(firsts) if column.attribute else sum(sqrt(min(len(text), 200)) for text in firsts)
        if not column.attribute and is_a("price", column.texts[0], page.doc.lang):
            weight *= 3
        total += weight * (len(column.values) / count) ** 2
    return total


class _Overlay:
    def __init__(self, page: Outline, count: int) -> None:
        self._page, self._least = page, max(2, _MIN_FILL * count)

    def among(self, members: Members, depth: int) -> Iterator[ListColumn]:
        """The columns in and below these siblings."""
        for group in self._groups(members, depth):
            sizes = Counter(len(own) for own in group.values())
            if max(sizes) > 1 and self._is_list(group, sizes):
                yield from self._of(group, depth)
            else:
                for place in range(max(sizes)):
                    yield from self._of({r: own[place : place + 1] for r, own in group.items() if own[place:]}, depth)

    def _groups(self, members: Members, depth: int) -> list[Members]:
        """The nodes of each kind. What few records have, such as the class `sale` or `id-17`, makes no other kind."""
        page = self._page

        def is_shown(node: int) -> bool:
            return page.tag[node] not in _NO_DATA and not page.hidden[node]

        shown = {record: list(filter(is_shown, own)) for record, own in members.items()}
        captions = {n: _nearest_caption(page, n) for own in shown.values() for n in own}
        usage: Counter[tuple[str, str]] = Counter()
        for own in shown.values():
            usage.update({(page.tag[n], mark) for n in own for mark in (*page.classes(n), captions[n])})
        groups: dict[Hashable, dict[int, list[int]]] = {}
        for record, own in shown.items():
            kind: Hashable = ""
            for previous, node in pairwise([TOP, *own]):
                tag, caption = page.tag[node], captions[node]
                if tag in ("td", "th") and depth:
                    kind = page.position[node][0]
                elif caption and (usage[tag, caption] >= self._least or (depth and caption.endswith(":"))):
                    kind = caption
                elif tag == TEXT:
                    kind = page.tag[previous]
                elif (tag, page.classes(node)) != (page.tag[previous], page.classes(previous)) or "<" in str(kind):
                    common = [c for c in page.classes(node) if usage[tag, c] >= self._least and not is_state(c)]
                    kind = max(common, key=lambda c: (not is_for_looks(c), usage[tag, c]), default="")
                groups.setdefault((tag, kind), {}).setdefault(record, []).append(node)
        return [group for group in groups.values() if len(group) >= self._least]

    def _is_list(self, group: Members, sizes: Counter[int]) -> bool:
        """Items in varying number, such as tags, and not a row of different fields."""
        page, nodes = self._page, [node for own in group.values() for node in own]
        are_items = page.tag[nodes[0]] == "li" or all(map(page.classes, nodes))
        is_varied = len(sizes) > 2 or (len(sizes) == 2 and are_items)
        are_adjacent = all(
            page.tag[n] == TEXT or n in own for own in group.values() for n in self._siblings_between(own[0], own[-1])
        )
        is_plain = all(len(page.texts_in(node)) <= 1 for node in nodes) or page.tag[nodes[0]] == "li"
        return is_varied and are_adjacent and is_plain and page.tag[nodes[0]] != TEXT

    def _siblings_between(self, node: int, last: int) -> Iterator[int]:
        while (node := self._page.end[node]) < last:
            yield node

    def _of(self, group: Members, depth: int) -> Iterator[ListColumn]:
        if len(group) < self._least:
            return
        page, nodes = self._page, [node for own in group.values() for node in own]
        tag, is_repeated = page.tag[nodes[0]], len(nodes) > len(group)
        if tag == TEXT or is_repeated or depth > _MAX_DEPTH or self._is_one_value(nodes):
            yield from self._column(group, None)
            if not is_repeated and tag != "a":
                inside = {record: range(own[0], page.end[own[0]]) for record, own in group.items()}
                links = {record: [n for n in own if page.tag[n] == "a"] for record, own in inside.items()}
                yield from self._column({r: own for r, own in links.items() if len(own) == 1}, "href")
        else:
            yield from self.among({record: page.children[own[0]] for record, own in group.items()}, depth + 1)
        if tag == "a" and not is_repeated:
            yield from self._column(group, "href")
        elif tag == "img":
            yield from next(filter(None, (list(self._column(group, name)) for name in _IMAGE_SOURCES)), [])
        elif tag == "meta":
            yield from self._column(group, "content")

    def _is_one_value(self, nodes: Sequence[int]) -> bool:
        """A price with raised cents, or running text in which a word or two is marked up."""
        page, sample = self._page, nodes[:30]
        inside = [range(node + 1, page.end[node]) for node in sample]
        if any(len(own) > 300 for own in inside) or not any(map(page.text_size, sample)):
            return False
        if all(len(own) <= 1 and all(page.tag[n] == TEXT for n in own) for own in inside):
            return True
        if 2 * sum(is_caption(page, text) for node in sample for text in page.texts_in(node)[:1]) > len(sample):
            return False
        filled = filter(page.text_size, sample)
        if all(page.text_size(node) < 40 and is_a("price", page.text(node), page.doc.lang) for node in filled):
            return any(self._is_split_price(node) for node in sample)
        marked = [{page.tag[n] for n in own} for own in inside]
        if sum(tags <= _INLINE for tags in marked) < 0.9 * len(sample):
            return False
        shapes = Counter(tuple(page.tag[n] for n in page.children[node]) for node in sample)
        is_running = 2 * sum(count for shape, count in shapes.items() if TEXT in shape) > len(sample)
        is_named = any(page.classes(n) for own in inside for n in own)
        is_title = page.tag[nodes[0]] in HEADINGS | {"a"} and not any("br" in tags for tags in marked)
        is_lines = median(shape.count(TEXT) for shape in shapes.elements()) > 5
        return is_running and not is_named and (is_title or is_lines or max(shapes.values()) < 0.7 * len(sample))

    def _is_split_price(self, node: int) -> bool:
        page = self._page
        parts = [page.text(text) for text in page.texts_in(node)]
        is_struck = any(page.tag[n] in ("del", "s", "strike") for n in range(node, page.end[node]))
        is_raised = "sup" in page.tag[node : page.end[node]]
        return is_struck or is_raised or not any(is_a("price", part, page.doc.lang) for part in parts)

    def _column(self, group: Members, attribute: str | None) -> Iterator[ListColumn]:
        page = self._page
        values = {r: list(filter(None, (self._value(n, attribute) for n in own))) for r, own in group.items()}
        values = {record: own for record, own in values.items() if own}
        if len(values) < self._least:
            return
        texts, caption = [text for own in values.values() for text in own], ""
        openings = {start and start[0] for start in map(_CAPTIONED.match, texts)}
        opening = openings.pop() if len(openings) == 1 else None
        if opening and not attribute:
            caption = opening
            values = {record: [text[len(opening) :] for text in own] for record, own in values.items()}
        elif not attribute:
            captions = {_caption(page, group[record][0]) for record in values}
            caption = captions.pop() if len(captions) == 1 else ""
        is_wording = len(set(texts)) == 1 or all(text.endswith(":") for text in texts)
        if not is_wording or (caption and not texts[0].endswith(":")) or is_a("price", texts[0], page.doc.lang):
            yield ListColumn({record: group[record] for record in values}, values, attribute, caption)

    def _value(self, node: int, attribute: str | None) -> str:
        text = self._page.text(node, attribute)
        if attribute:
            return "" if text.startswith(("javascript:", "#", "data:")) else text
        return text if text.strip(_SEPARATORS) else ""


@cached_per_page
def _caption(page: Outline, node: int) -> str:
    """The text just before a node, if it is a caption and not far away in the tree."""
    before = page.text_before(node)
    if not before or not page.text_size(node) or node - before > 4:
        return ""
    return page.text(before) if is_caption(page, before) else ""


@cached_per_page
def _nearest_caption(page: Outline, node: int) -> str:
    """The one before a node, or else that with which it starts, where it holds one captioned value."""
    before, inside = _caption(page, node), page.texts_in(node)
    has_one = not before and 0 < len(inside) <= 30 and [text for text in inside if is_caption(page, text)] == inside[:1]
    return f"<{page.text(inside[0])}" if has_one else before


def named_columns(page: Outline, columns: Sequence[ListColumn], count: int) -> dict[str, ListColumn]:
    """The title first. A link is kept with its text, and the pictures' links only for want of others."""
    plain = [column for column in columns if column.attribute != "href"]
    kept = sorted(plain, key=lambda column: -substance(page, [column], count))[:MAX_FIELDS]
    title = max(kept, key=lambda column: _title_merit(page, column), default=None)
    title = title if title and _title_merit(page, title) else None
    links = [column for column in columns if column.attribute == "href"]
    main = next((link for link in links if title and _is_link_of(page, link, title)), next(iter(links), None))
    chosen = [(_name(page, title, is_title=True), title)] if title else []
    chosen += [("link", main)] if main and title else []
    for column in (column for column in plain if column in kept and column is not title):
        name = _name(page, column)
        chosen.append((name, column))
        for link in (link for link in links if link is not main and _is_link_of(page, link, column)):
            pairs = zip(link.values.values(), main.values.values() if main else (), strict=False)
            if main and not any(own[0].startswith(other[0]) for own, other in pairs):
                chosen.append((f"{name}_link", link))
    chosen += [("link", main)] if main and not title else []
    return dict(zip(distinct(name for name, _ in chosen), (column for _, column in chosen), strict=True))


def _is_link_of(page: Outline, link: ListColumn, text: ListColumn) -> bool:
    pairs = [(own[0], text.nodes[record][0]) for record, own in link.nodes.items() if record in text.nodes]
    return not text.attribute and any(page.holds(a, b) or page.holds(b, a) for a, b in pairs[:1])


def _title_merit(page: Outline, column: ListColumn) -> float:
    text, node = column.texts[0], column.firsts[0]
    if column.attribute or column.is_repeated or not any(map(str.isalpha, text)) or is_a("price", text, page.doc.lang):
        return 0.0
    around = [n for n in page.ancestors(node)[:4] if page.text_size(n) <= 2 * page.text_size(node)]
    tags = {page.tag[n] for n in (*around, *range(node, min(page.end[node], node + 4)))}
    marks = 3 * bool(tags & HEADINGS) + 2 * ("a" in tags) + bool(tags & {"b", "strong", "dt"})
    is_named = column.caption or stated_name(page, column.firsts) not in ("", "name", "title", "headline")
    return 0.0 if is_named else marks * len(set(column.texts)) * sqrt(min(fmean(map(len, column.texts)), 30))


def _name(page: Outline, column: ListColumn, *, is_title: bool = False) -> str:
    if column.attribute not in (None, "content"):
        return "image"
    nodes = column.firsts
    # An element around the value names it only if it holds little else.
    is_snug = all(len(page.texts_in(page.parent[node])) <= len(page.texts_in(node)) + 1 for node in nodes)
    holders = [] if page.tag[nodes[0]] == TEXT else [nodes]
    if is_snug:
        holders.append([page.parent[node] for node in nodes])
    name = next(filter(None, (stated_name(page, own) for own in holders)), snake_case(column.caption))
    if name:
        return name
    by_class = next(filter(None, (class_name(page, own) for own in holders)), "")
    if is_title:
        return by_class if by_class in ("name", "author", "headline") else "title"
    sample = spread(column.texts, 8)
    concept = next((c for c in _CONCEPTS if all(is_a(c, text, page.doc.lang) for text in sample)), "")
    if concept == "price" and "price" not in by_class:
        return concept
    if all(re.fullmatch(r"\d+[.):]", text) for text in sample):
        return "rank"
    return by_class or concept or ("description" if fmean(map(len, sample)) > 60 else "text")
