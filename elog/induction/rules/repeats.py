"""What repeats on a page: nodes in the same place of its template, and the records around them.

`siblings_of` starts from nodes that someone has shown. `roles` has no example, and gives every plausible group for the
caller to judge. Either way a record is `item_of` one of the nodes, and the callers only adjust its extent.

The tree similarities differ in what they have to go by. Within one page, `_in_like_items` compares a record with shown
ones, `item_like` picks the ancestor that is a record, and `templates.lists` has no shown record, so it compares each
with the majority. Across a change of markup, where no name need survive, `recovery.profiles` scores one node's chain of
ancestors, and `recovery.restorer` aligns two whole pages, since it needs the pairs of nodes and not a score.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from heapq import nlargest
from itertools import chain, pairwise
from typing import Any

from elog.induction.rules import marks
from elog.induction.rules.outline import TEXT, TOP, Outline, cached_per_page

_MIN_LIKENESS = 0.4
_NO_DATA = frozenset({"script", "style", "html", "head", "body", "svg", "path", "template"})
_MAX_GROUPS = 5000
_TELLING = ("itemprop", "property", "rel", "role", "target", "data-testid")


def siblings_of(page: Outline, shown: Sequence[int]) -> list[int]:
    """These nodes and all that have the same place in the template, in document order."""
    chains = [[node, *page.ancestors(node)] for node in shown]
    # Unclosed tags nest each record deeper than the last, and then only the lower end of the path is alike.
    levels_tags = ({page.tag[node] for node in level} for level in zip(*chains, strict=False))
    shared = next((height for height, tags in enumerate(levels_tags) if len(tags) > 1), None)
    is_regular = len({page.tag_path[node] for node in shown}) == 1
    height = len(chains[0]) if is_regular else shared or min(map(len, chains))
    home = page.common_ancestor(shown)
    levels = [_Level(page, [chain[k] for chain in chains]) for k in range(height)]
    found = set(shown)
    for node in page.by_tag[page.tag[shown[0]]]:
        chain = [node, *page.ancestors(node)]
        if node in found or page.hidden[node] != page.hidden[shown[0]] or len(chain) < height:
            continue
        if is_regular and page.tag_path[node] != page.tag_path[shown[0]]:
            continue
        is_near = len(shown) > 1 and page.holds(home, node)
        if all(level.admits(other, is_near) for level, other in zip(levels, chain, strict=False)):
            found.add(node)
    return _in_like_items(page, sorted(found), shown) if is_regular else sorted(found)


class _Level:
    """What the shown nodes' ancestors at one height have in common."""

    def __init__(self, page: Outline, elements: list[int]) -> None:
        self._page, self._elements = page, set(elements)
        self._tag = page.tag[elements[0]]
        self._classes = set.intersection(*(self._lasting_classes(element) for element in elements))
        # One from each of several parents, always in one place, is a column. So is a table cell.
        places = {page.position[element][0] for element in elements}
        is_column = len(places) == 1 and (len(self._elements) > 1 or self._tag == "td")
        self._place = places.pop() if is_column else None
        self._bare = not any(map(self._lasting_classes, elements))
        self._attributes = set.intersection(*(set(page.attributes[element]) for element in elements)) - {"class", "id"}

    def _lasting_classes(self, element: int) -> set[str]:
        stable = map(marks.lasting_name, self._page.classes(element))
        return {name for name in stable if name and not marks.is_state(name) and not name[-1].isdigit()}

    def admits(self, element: int, is_near: bool) -> bool:
        if element in self._elements:
            return True
        page, classes = self._page, self._lasting_classes(element)
        if page.tag[element] != self._tag or 2 * len(self._classes & classes) < len(self._classes):
            return False
        if self._place not in (None, page.position[element][0]) and not self._classes:
            return False
        if 2 * len(self._attributes & page.attributes[element].keys()) < len(self._attributes):
            return False
        return is_near or not (self._bare and classes)


def _in_like_items(page: Outline, found: list[int], shown: Sequence[int]) -> list[int]:
    """Drop those whose surroundings are built differently from the shown ones', such as a header row or a footer."""
    items = {node: item_of(page, node, found) for node in found}
    shapes = [_shape(page, items[node]) for node in shown]
    common = set.intersection(*shapes)
    kept = []
    for node in found:
        shape = _shape(page, items[node])
        likeness = max(len(shape & other) / len(shape | other) for other in shapes)
        if node in shown or likeness >= _MIN_LIKENESS or (len(common) > 2 and common <= shape):
            kept.append(node)
    is_headed = kept[0] not in shown and _is_header(page, items[kept[0]], [items[node] for node in kept[1:]])
    return kept[is_headed:]


def _is_header(page: Outline, first: int, rest: Sequence[int]) -> bool:
    """A table's first row may be built like the others, and differ only in having no figures."""
    if page.tag[first] != "tr" or page.position[first][0] != 1 or len(rest) < 3:
        return False
    has_digit = (any(map(str.isdigit, page.text(row))) for row in (first, *rest))
    return not next(has_digit) and all(has_digit)


def _shape(page: Outline, item: int) -> set[tuple[str, str, str]]:
    """Each kind of node in an item, as its parent's tag, its tag and its first class."""
    shape = {("", page.tag[item], "")}
    for node in range(item + 1, min(page.end[item], item + 300)):
        if page.tag[node] != TEXT or page.parent[node] == item:
            shape.add((page.tag[page.parent[node]], page.tag[node], next(iter(page.classes(node)), "")))
    return shape


def item_of(page: Outline, node: int, others: Sequence[int]) -> int:
    """The largest element around a node that holds none of the others, which are sorted."""
    place = bisect_left(others, node)
    after = place + (place < len(others) and others[place] == node)
    low, high = others[place - 1] if place else TOP, others[after] if after < len(others) else len(page)
    while (parent := page.parent[node]) > low and page.end[parent] <= high:
        node = parent
    return node


def items_around(page: Outline, nodes: Sequence[int]) -> list[int]:
    """For each of the sorted nodes, the largest element that holds no other."""
    chains = [[node, *page.ancestors(node, page.parent[item_of(page, node, nodes)])] for node in nodes]
    height, tag = Counter((len(chain), page.tag[chain[-1]]) for chain in chains).most_common(1)[0][0]
    # One that is alone in its section would otherwise get the whole section.
    return [
        chain[height - 1] if len(chain) > height and page.tag[chain[height - 1]] == tag else chain[-1]
        for chain in chains
    ]


def item_like(page: Outline, node: int, items: Sequence[int]) -> int:
    """The element around a node that is most like these items, and holds none of them."""
    chain = [above for above in (node, *page.ancestors(node)) if not any(page.holds(above, item) for item in items)]
    parents, tags = {page.parent[item] for item in items}, {page.tag[item] for item in items}
    classes, depths = {name for item in items for name in page.classes(item)}, {page.depth[item] for item in items}

    def likeness(above: int) -> tuple[bool, ...]:
        shares_class = not classes.isdisjoint(page.classes(above))
        return page.parent[above] in parents, shares_class, page.tag[above] in tags, page.depth[above] in depths

    return max(chain, key=likeness, default=node)


def run_starts(page: Outline, items: Sequence[int], node: int) -> list[int] | None:
    """Where records of several siblings would start, if the node is a field that comes again between these items."""
    parents = {page.parent[item] for item in items}
    top = next((above for above in (node, *page.ancestors(node)) if page.parent[above] in parents), None)
    gaps = [range(page.end[a], b) for a, b in pairwise(items) if page.parent[a] == page.parent[b]]
    if top is None or not gaps or 2 * len(parents) > len(items):
        return None
    if 2 * sum(any(page.tag_path[other] == page.tag_path[node] for other in gap) for gap in gaps) < len(gaps):
        return None
    starts, stride = list(items), Counter(_count_siblings(page, gap) + 1 for gap in gaps).most_common(1)[0][0]
    tail = [page.tag[sibling] for sibling in page.children[page.parent[items[-1]]] if sibling >= items[-1]]
    # What comes before every item, and not after the last, opens a record and does not close the one before.
    for back in range(1, stride):
        earlier = [_sibling(page, item, -back) for item in items]
        tags = {page.tag[sibling] if sibling and sibling not in items else None for sibling in earlier}
        if len(tags) > 1 or None in tags:
            break
        is_needed = page.tag[starts[0]] == TEXT or top < starts[0]
        if TEXT not in tags and (is_needed or tail[stride - back : stride - back + 1] != [*tags]):
            starts = [sibling for sibling in earlier if sibling]
    is_inside = starts[0] <= top and (top < starts[-1] or _count_siblings(page, range(starts[-1], top)) < stride)
    return starts if is_inside and all(page.tag[start] != TEXT for start in starts) else None


def _count_siblings(page: Outline, gap: range) -> int:
    return sum(node in gap for node in page.children[page.parent[gap.stop]])


def _sibling(page: Outline, node: int, step: int) -> int | None:
    siblings = page.children[page.parent[node]]
    place = siblings.index(node) + step
    return siblings[place] if place >= 0 else None


@cached_per_page
def value_nodes(page: Outline, attribute: str | None) -> list[int]:
    """The nodes that have a text, or the attribute. A text that fills its element is left to that."""
    if attribute:
        return [node for node, own in enumerate(page.attributes) if own.get(attribute)]
    return [node for node in range(1, len(page)) if _has_own_text(page, node)]


def _has_own_text(page: Outline, node: int) -> bool:
    if page.tag[node] == TEXT and len(page.children[page.parent[node]]) == 1:
        return False
    is_small = bool(page.children[node]) and page.end[node] - node < 12
    return page.tag[node] not in _NO_DATA and (0 < page.text_size(node) < 20_000 or (page.hidden[node] and is_small))


@cached_per_page
def roles(page: Outline, attribute: str | None, regional: bool) -> list[tuple[int, ...]]:
    """The groups of nodes that play one role in the template. `regional` adds more that lie within one element.

    They are grouped at several grains, since no one of those is right for all pages.
    """
    grains = (groups for is_regional, groups in _groupings(page, attribute) if regional or not is_regional)
    return list(dict.fromkeys(chain.from_iterable(grains)))


@cached_per_page
def _groupings(page: Outline, attribute: str | None) -> list[tuple[bool, list[tuple[int, ...]]]]:
    nodes = value_nodes(page, attribute)
    return [(regional, _unnested(page, nodes, zip(*grain, strict=True))) for regional, grain in _grains(page, nodes)]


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

    (path,) = of(page.tag_path, 0)
    tag, tag_1, tag_2 = of(page.tag, 0, 1, 2)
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


@cached_per_page
def _kinds(page: Outline) -> list[str]:
    """For each node, its classes without those that only tell a state."""
    written = [own.get("class", "") for own in page.attributes]
    lasting = {text: " ".join(name for name in text.split() if not marks.is_state(name)) for text in set(written)}
    return [lasting[text] for text in written]


def _unnested(page: Outline, nodes: Sequence[int], keys: Iterable[Hashable]) -> list[tuple[int, ...]]:
    """The nodes grouped by their keys."""
    groups: defaultdict[Hashable, list[int]] = defaultdict(list)
    end = page.end
    for node, key in zip(nodes, keys, strict=True):
        own = groups[key]
        if not own or node >= end[own[-1]]:  # a value does not lie within another
            own.append(node)
    return list(map(tuple, groups.values()))
