"""From a few nodes to all of their kind."""

from bisect import bisect_left
from collections.abc import Sequence

from elog.finding import names
from elog.finding.outline import TEXT, TOP, Outline

_MIN_LIKENESS = 0.4


def siblings_of(page: Outline, shown: Sequence[int]) -> list[int]:
    """The nodes that stand in the same place of the template as these do, with them, in document order."""
    chains = [[node, *page.ancestors(node)] for node in shown]
    # Unclosed tags nest each record deeper than the last, and then only the lower end of the path is alike.
    shared = next(
        (k for k, level in enumerate(zip(*chains, strict=False)) if len({page.tag[n] for n in level}) > 1), None
    )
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
        self._classes = set.intersection(*(self._telling(element) for element in elements))
        # One from each of several parents, always in one place, is a column. So is a table cell.
        places = {page.position[element][0] for element in elements}
        is_column = len(places) == 1 and (len(self._elements) > 1 or self._tag == "td")
        self._place = places.pop() if is_column else None
        self._bare = not any(map(self._telling, elements))
        self._attributes = set.intersection(*(set(page.attributes[element]) for element in elements)) - {"class", "id"}

    def _telling(self, element: int) -> set[str]:
        stable = (names.stable_part(n) if names.is_generated(n) else n for n in self._page.classes(element))
        return {name for name in stable if name and not names.is_state(name) and not name[-1].isdigit()}

    def admits(self, element: int, is_near: bool) -> bool:
        if element in self._elements:
            return True
        page, classes = self._page, self._telling(element)
        if page.tag[element] != self._tag or 2 * len(self._classes & classes) < len(self._classes):
            return False
        if self._place not in (None, page.position[element][0]) and not self._classes:
            return False
        if 2 * len(self._attributes & page.attributes[element].keys()) < len(self._attributes):
            return False
        return is_near or not (self._bare and classes)


def _in_like_items(page: Outline, found: list[int], shown: Sequence[int]) -> list[int]:
    """Drops those whose surroundings are built differently, such as a header row or a footer's table."""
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


def item_of(page: Outline, node: int, others: Sequence[int]) -> int:
    """The largest element around a node that holds none of the others, which are sorted."""
    place = bisect_left(others, node)
    after = place + (place < len(others) and others[place] == node)
    low, high = others[place - 1] if place else TOP, others[after] if after < len(others) else len(page)
    while (parent := page.parent[node]) > low and page.end[parent] <= high:
        node = parent
    return node


def _shape(page: Outline, item: int) -> set[tuple[str, str, str]]:
    return {
        (
            page.tag[page.parent[node]] if node != item else "",
            page.tag[node],
            next(iter(page.classes(node)), "") if node != item else "",
        )
        for node in range(item, min(page.end[item], item + 300))
        if page.tag[node] != TEXT or node == item or page.parent[node] == item
    }
