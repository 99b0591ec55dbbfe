"""The nodes of a page that play one role in its template, and so may be the values of one field."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from heapq import nlargest
from itertools import chain
from typing import Any

from elog.finding import names
from elog.finding.outline import TEXT, Outline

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
        lasting = {text: " ".join(name for name in text.split() if not names.is_state(name)) for text in set(written)}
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
