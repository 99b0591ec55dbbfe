"""The nodes of a page that play one role in its template, and so may be the values of one field."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from heapq import nlargest
from itertools import chain
from statistics import median
from typing import Any, NamedTuple

from elog.engine.dom.objects import Attribute, JsonValue, TextSpan, Value, WebObject
from elog.engine.dom.paths import select
from elog.engine.regexes import compile_regex
from elog.induction.rules import marks
from elog.induction.rules.occurrences import ValueLocation, object_at
from elog.induction.rules.outline import TEXT, TOP, Outline
from elog.induction.rules.proposals import item_of
from elog.wrappers.ocer.learned import Link

_NO_DATA = frozenset({"script", "style", "html", "head", "body", "svg", "path", "template"})
_MAX_GROUPS = 5000
_TELLING = ("itemprop", "property", "rel", "role", "target", "data-testid")


def bearers(page: Outline, attribute: str | None) -> list[int]:
    """The nodes that have a text, or the attribute. A text that fills its element is left to that."""
    if (key := (bearers, attribute)) not in page.cache:
        if attribute:
            page.cache[key] = [node for node, own in enumerate(page.attributes) if own.get(attribute)]
        else:
            page.cache[key] = [node for node in range(1, len(page)) if _bears_text(page, node)]
    found: list[int] = page.cache[key]
    return found


def _bears_text(page: Outline, node: int) -> bool:
    if page.tag[node] == TEXT and len(page.children[page.parent[node]]) == 1:
        return False
    is_small = bool(page.children[node]) and page.end[node] - node < 12
    return page.tag[node] not in _NO_DATA and (0 < page.ink_size(node) < 20_000 or (page.hidden[node] and is_small))


def roles(page: Outline, attribute: str | None, *, regional: bool) -> list[tuple[int, ...]]:
    """At several grains, since no one of them is right for all pages. `regional` ones lie within one element."""
    if (key := (roles, attribute)) not in page.cache:
        nodes = bearers(page, attribute)
        page.cache[key] = [
            (is_regional, list(_grouped(page, nodes, zip(*grain, strict=True))))
            for is_regional, grain in _grains(page, nodes)
        ]
    if (own := (*key, regional)) not in page.cache:
        grains = (groups for is_regional, groups in page.cache[key] if regional or not is_regional)
        page.cache[own] = list(dict.fromkeys(chain.from_iterable(grains)))
    found: list[tuple[int, ...]] = page.cache[own]
    return found


def longest(groups: Collection[tuple[int, ...]]) -> list[tuple[int, ...]]:
    """A page of thousands of records has as many small groups within them, of which none is its list."""
    if len(groups) <= _MAX_GROUPS:
        return list(groups)
    return nlargest(_MAX_GROUPS, groups, key=lambda group: (len(group), group))


def _grains(page: Outline, nodes: Sequence[int]) -> Iterator[tuple[bool, tuple[Sequence[Hashable], ...]]]:
    """Each is a few properties with a value for every node, and comes with whether it is a regional one."""
    above = [nodes]
    for _ in range(6):
        above.append([page.parent[node] for node in above[-1]])

    def of(values: Sequence[Any], *levels: int) -> list[list[Any]]:
        return [[values[node] for node in above[level]] for level in levels]

    (path,), (tag, tag_1, tag_2) = of(page.tag_path, 0), of(page.tag, 0, 1, 2)
    kind, kind_1, kind_2 = of(_kinds(page), 0, 1, 2)
    place, place_1 = ([number for number, _ in own] for own in of(page.position, 0, 1))
    cell = [0] * len(nodes)
    for level in reversed(above[:5] if "td" in page.by_tag else ()):
        cell = [page.position[n][0] if page.tag[n] == "td" else outer for n, outer in zip(level, cell, strict=True)]
    captions = ["", *map(page.text, page.texts)]
    general: list[tuple[Sequence[Hashable], ...]] = [
        (path,),
        (path, kind),
        (path, kind, kind_1, kind_2, cell),
        (path, place, kind_1),
        (path, place, place_1),
        (path, cell),
        (path, [captions[page.texts_before[node]] for node in nodes]),
        (tag, kind),
        (tag, [(*own, *map(own.get, _TELLING)) if own else () for own in of(page.attributes, 0)[0]]),
        (tag, tag_1, kind, kind_1),
        (tag, tag_1, tag_2, place),
    ]
    yield from ((False, grain) for grain in general)
    for levels in (1, 2, 3, 4, 6):
        yield levels not in (2, 4), (path, above[levels])
        yield levels not in (2, 4), (path, above[levels], kind)


def _kinds(page: Outline) -> list[str]:
    """For each node, its classes without those that only tell a state."""
    if _kinds not in page.cache:
        written = [own.get("class", "") for own in page.attributes]
        lasting = {text: " ".join(name for name in text.split() if not marks.is_state(name)) for text in set(written)}
        page.cache[_kinds] = [lasting[text] for text in written]
    found: list[str] = page.cache[_kinds]
    return found


def _grouped(page: Outline, nodes: Sequence[int], keys: Iterable[Hashable]) -> Iterable[tuple[int, ...]]:
    groups: defaultdict[Hashable, list[int]] = defaultdict(list)
    end = page.end
    for node, key in zip(nodes, keys, strict=True):
        own = groups[key]
        if not own or node >= end[own[-1]]:  # a value does not lie within another
            own.append(node)
    return map(tuple, groups.values())


# Between the objects that rules give and the nodes of an outline.


class Way(NamedTuple):
    """How a value is taken from a node."""

    attribute: str | None = None
    cut: str | None = None

    def objects(self, page: Outline, node: int) -> list[WebObject]:
        if self.attribute and self.attribute not in page.attributes[node]:
            return []
        whole = object_at(page, ValueLocation(node, self.attribute))
        return (
            list(select(whole, compile_regex(self.cut)))
            if self.cut
            else [whole] * bool(page.text(node, self.attribute))
        )


def carrier(page: Outline, item: WebObject) -> ValueLocation | None:
    """The smallest node that holds an object; None for a value in JSON."""
    while isinstance(item, Value):
        if isinstance(item, JsonValue):
            return None
        item = item.source
    if isinstance(item, TextSpan):
        return ValueLocation(
            page.common_ancestor(page.number.get(leaf, 0) for leaf in (item.leaves[0], item.leaves[-1]))
        )
    node = page.number.get(item.node)
    return None if node is None else ValueLocation(node, item.key if isinstance(item, Attribute) else None)


# The parents that a field's values are shared out among: the page, or the records of a list.


class Frame:
    def __init__(self, page: Outline, leads: Sequence[int] = (TOP,)) -> None:
        """`leads` holds, in order, a node that each record surely has."""
        self.page, self.leads = page, leads
        self.is_page = list(leads) == [TOP]
        self.items = [TOP] if self.is_page else [item_of(page, lead, leads) for lead in leads]
        """The largest element of each record."""
        # The last of a grid's row or of a section, being alone there, would take in all that is around it.
        heights = [page.depth[lead] - page.depth[item] for lead, item in zip(leads, self.items, strict=True)]
        usual = int(median(heights)) if len(leads) > 1 else min(heights[0], 5)
        for index, lead in enumerate(leads):
            if heights[index] > usual + (len(leads) > 1):
                self.items[index] = [lead, *page.ancestors(lead)][usual]
        steps = [b - a for a, b in zip(self.items, self.items[1:], strict=False)]
        self._reach = 2 * int(median(steps)) if steps else len(page)

    def objects(self) -> list[WebObject]:
        return [self.page.object(item) for item in self.items]

    def owner(self, node: int, link: Link) -> int | None:
        """The index of the record that a node belongs to."""
        if self.is_page:
            return 0
        page, items = self.page, self.items
        index = bisect_right(items, node) - 1
        if index >= 0 and page.holds(items[index], node):
            return index
        if link == "before":
            index = bisect_left(items, node)
            return index if index < len(items) and items[index] - node <= self._reach else None
        return index if index >= 0 and node - items[index] <= self._reach and node >= page.end[items[index]] else None

    def shared_out(self, placed: Iterable[tuple[int, WebObject]], link: Link) -> list[list[tuple[int, WebObject]]]:
        placed = list(placed)
        if link == "page":
            return [placed for _ in self.items]
        if link == "shared":
            nodes = [node for node, _ in placed]
            return [placed[max(0, (past := bisect_right(nodes, item)) - 1) : past] for item in self.items]
        shares: list[list[tuple[int, WebObject]]] = [[] for _ in self.items]
        for node, item in placed:
            if (index := self.owner(node, link)) is not None:
                shares[index].append((node, item))
        return shares
