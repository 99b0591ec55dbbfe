"""The nodes of a page that play one role in its template, and so may be the values of one field."""

from collections.abc import Callable, Hashable, Iterable, Sequence

from elog.finding import names
from elog.finding.outline import TEXT, Outline

_NO_DATA = frozenset({"script", "style", "html", "head", "body", "svg", "path", "template"})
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
    if (key := (roles, attribute, regional)) not in page.cache:
        found: dict[tuple[int, ...], None] = {}
        for grain in _grains(page, regional):
            found |= dict.fromkeys(_grouped(page, bearers(page, attribute), grain))
        page.cache[key] = list(found)
    groups: list[tuple[int, ...]] = page.cache[key]
    return groups


def _grains(page: Outline, regional: bool) -> list[Callable[[int], Hashable]]:
    parent, path, tag, place = page.parent, page.tag_path, page.tag, page.position
    kinds = [tuple(name for name in page.classes(node) if not names.is_state(name)) for node in range(len(page))]

    def up(node: int, levels: int) -> int:
        for _ in range(levels):
            node = parent[node]
        return node

    def caption(node: int) -> str:
        return page.text(page.texts[rank - 1]) if (rank := page.texts_before[node]) else ""

    def cell(node: int) -> int:
        return next((place[n][0] for n in (node, *page.ancestors(node)[:4]) if tag[n] == "td"), 0)

    grains: list[Callable[[int], Hashable]] = [
        lambda n: path[n],
        lambda n: (path[n], kinds[n]),
        lambda n: (path[n], kinds[n], kinds[parent[n]], kinds[up(n, 2)], cell(n)),
        lambda n: (path[n], place[n][0], kinds[parent[n]]),
        lambda n: (path[n], place[n][0], place[parent[n]][0]),
        lambda n: (path[n], cell(n)),
        lambda n: (path[n], caption(n)),
        lambda n: (tag[n], kinds[n]),
        lambda n: (tag[n], *page.attributes[n], *map(page.attributes[n].get, _TELLING)),
        lambda n: (tag[n], tag[parent[n]], kinds[n], kinds[parent[n]]),
        lambda n: (tag[n], tag[parent[n]], tag[up(n, 2)], place[n][0]),
    ]
    for levels in (1, 2, 3, 4, 6) if regional else (2, 4):
        grains.append(lambda n, k=levels: (path[n], up(n, k)))  # type: ignore[misc]
        grains.append(lambda n, k=levels: (path[n], up(n, k), kinds[n]))  # type: ignore[misc]
    return grains


def _grouped(page: Outline, nodes: Sequence[int], grain: Callable[[int], Hashable]) -> Iterable[tuple[int, ...]]:
    groups: dict[Hashable, list[int]] = {}
    for node in nodes:
        own = groups.setdefault(grain(node), [])
        if not own or node >= page.end[own[-1]]:  # a value does not lie within another
            own.append(node)
    return map(tuple, groups.values())
