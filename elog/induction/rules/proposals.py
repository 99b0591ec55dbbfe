"""Given texts on a page, proposes rules that extract them and their like."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import log2
from typing import Any

from elog.engine.builtins.embedded import json_in, json_ld
from elog.engine.context import Context, entered
from elog.engine.dom.document import Document
from elog.engine.dom.objects import Element, WebObject, text_of
from elog.engine.dom.parser import PARSERS, Parser, adopt_tree, parse_page
from elog.engine.page import Tree
from elog.engine.syntax.printer import quote
from elog.errors import UsageError
from elog.induction.rules import marks
from elog.induction.rules.generator import node_rules, try_body
from elog.induction.rules.marks import caption_price
from elog.induction.rules.occurrences import Wanted, not_found, partial_spots, whole_spots
from elog.induction.rules.outline import TEXT, TOP, Outline, outline_of
from elog.induction.rules.readings import Example, Sources, ValueSource
from elog.induction.rules.search import Bag, Region, Space
from elog.io.documents import convert
from elog.io.inputs.pages import as_page
from elog.limits import Limits
from elog.text import clean, squash

# From a few nodes to all of their kind.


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
        stable = (marks.stable_part(n) if marks.is_generated(n) else n for n in self._page.classes(element))
        return {name for name in stable if name and not marks.is_state(name) and not name[-1].isdigit()}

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


# Rules that read values from the JSON that a page carries.


_KEY = re.compile(r"[\w@$-]+")
_MAX_VALUES = 20_000


def json_sources(page: Outline) -> dict[str, list[Any]]:
    """For each rule body that leads from the document S into JSON, the plain values that it gives."""
    if json_sources not in page.cache:
        page.cache[json_sources] = found = dict[str, list[Any]]()
        for kind, item in json_ld(page.object(TOP)):
            for path, value in _leaves(item.value, depth=3):
                found.setdefault(f"jsonld(S, {quote(kind)}, J), json(J, {quote(path)}, X)", []).append(value)
        for node in page.by_tag.get("script", ()):
            name, kind = (page.attributes[node].get(key, "") for key in ("id", "type"))
            if kind.endswith("/json") and re.fullmatch(r"[A-Za-z_][\w-]*", name) and not marks.is_generated(name):
                for path, value in _leaves(json_in(page.object(node)), depth=12):
                    found.setdefault(f'subelem(S, css("script#{name}"), J), json(J, {quote(path)}, X)', []).append(
                        value
                    )
    sources: dict[str, list[Any]] = page.cache[json_sources]
    return sources


def _leaves(data: Any, depth: int) -> Iterator[tuple[str, Any]]:
    pending, count = [("", data, 0)], 0
    while pending and (count := count + 1) < _MAX_VALUES:
        path, value, level = pending.pop()
        if isinstance(value, list):
            pending += [(path, item, level) for item in reversed(value)]
        elif isinstance(value, dict):
            inner = [(key, item) for key, item in value.items() if _KEY.fullmatch(key) and level < depth]
            pending += [(f"{path}.{key}".lstrip("."), item, level + 1) for key, item in reversed(inner)]
        elif value is not None and path:
            yield path, value


# Given texts on a page, proposes rules that extract them and their like.


@dataclass(frozen=True, slots=True)
class Proposal:
    """A rule, and the texts that it extracts from the page."""

    rule: str
    values: tuple[str, ...]


def propose(
    document: Document,
    texts: Sequence[str],
    *,
    name: str = "item",
    parent: str = "root",
    scopes: Sequence[WebObject] | None = None,
    limit: int = 5,
) -> list[Proposal]:
    """The most robust first. `scopes` are the instances of `parent`. Raises UsageError if a text is not there."""
    page, texts = outline_of(document), list(dict.fromkeys(filter(None, map(clean, texts))))
    if not texts:
        raise UsageError("give a text that is on the page")
    if not re.fullmatch(r"[^\W\dA-Z_]\w*", name):
        raise UsageError(f"`{name}` cannot name a pattern: use letters, digits and `_`, with a small initial")
    if scopes is not None and not (scopes and all(type(scope) is Element for scope in scopes)):
        raise UsageError(f"`{parent}` must have instances that are elements, for a path to start from")
    numbers = [page.number[scope.node] for scope in scopes if scope.doc is document] if scopes else [TOP]
    regions = [Region.within(page, number) for number in numbers]
    with entered(Context(document=document)):
        options = [*_from_markup(page, regions, texts, name, parent), *_from_json(page, texts, numbers)]
        if not options:
            raise UsageError(_missing(page, regions, texts, parent))
        found: dict[str, tuple[int, Proposal]] = {}
        repeats: dict[tuple[str, ...], int] = {}
        for _, body, pick in sorted(options, key=lambda option: option[:2])[: 12 * limit]:
            groups = try_body(body, starts := [page.object(number) for number in numbers])
            if has_blanks := not all(text_of(value) for group in groups for value in group):
                body += ', X != ""'
            if has_blanks or pick:
                groups = try_body(body, starts, pick)
            values = tuple(text_of(value) for group in groups for value in group)
            rule = f"{name}(S, X) :- {parent}(_, S), {body}{f' [{pick}]' if pick else ''}."
            if rule not in found and set(map(squash, texts)) <= set(map(squash, values)):
                repeats[values] = repeats.get(values, 0) + 1
                found[rule] = repeats[values], Proposal(rule, values)
                # No later rule can come before these.
                if sum(count <= 2 for count, _ in found.values()) == limit:
                    break
    if not found:
        raise UsageError("these texts stand in places of different kinds; no one rule gives them all")
    # Two ways to each outcome at most come first, so that other outcomes are seen too.
    return [proposal for _, proposal in sorted(found.values(), key=lambda entry: entry[0] > 2)][:limit]


_Option = tuple[float, str, int | None]


def _from_markup(page: Outline, regions: list[Region], texts: list[str], name: str, parent: str) -> Iterator[_Option]:
    shown: dict[Region, list[Wanted]] = {}
    for text in texts:
        homes = [r for r in regions if whole_spots(r, Wanted(text))] or [r for r in regions if partial_spots(r, text)]
        if not homes:
            return
        shown.setdefault(homes[0], []).append(Wanted(text))
    examples = [Example(region, tuple(values)) for region, values in shown.items()]
    single, hint = all(len(values) == 1 for values in shown.values()), marks.words(name)
    sources = Sources(examples, single)
    complete = [source for source in sources.whole() if len(source.bags) == len(texts)]
    if all(source.cost > 1 for source in complete):
        complete += [source for source in sources.partial() if len(source.bags) == len(texts)]
    for source in sorted(complete, key=lambda source: source.cost)[:5]:
        for finding in node_rules(Space(list(shown)), source, single=single, hint=hint):
            if finding.hits == len(texts) and not finding.wrong:
                # Under a parent, a rule for one instance is a rule for all.
                yield finding.cost + (parent == "root") * (0.5 if single else 3), finding.body(), finding.pick
        for nodes in _places(page, source):
            alike = [node for node in siblings_of(page, nodes) if source.reading.offers(page, node)]
            captions = {None, *(_caption(page, node) for node in nodes)}
            same = [node for node in alike if _caption(page, node) in captions]
            # Where the shown caption comes up again, the values under other captions are other fields.
            are_mixed = len(captions) == 2 and len(nodes) < len(same) < len(alike)
            for kind, extra in ((same, 0), (alike, 2.5)) if are_mixed else ((alike, 0),):
                if len(kind) > len(nodes):
                    yield from _for_all(regions, source._replace(cost=source.cost + extra), kind, hint)


def _for_all(regions: list[Region], source: ValueSource, nodes: list[int], hint: frozenset[str]) -> Iterator[_Option]:
    bags = [
        Bag(index, (node,))
        for index, region in enumerate(regions)
        for node in nodes[bisect_left(nodes, region.nodes.start) : bisect_left(nodes, region.nodes.stop)]
    ]
    wider = source._replace(bags=bags, cost=source.cost - 0.4 * log2(min(len(nodes), 32)))
    for finding in node_rules(Space(regions), wider, hint=hint) if len(bags) > len(source.bags) else ():
        yield finding.cost + 20 * (finding.wrong + len(bags) - finding.hits) / len(bags), finding.body(), None


def _caption(page: Outline, node: int) -> str | None:
    """The text just before a node, if that is plainly a caption."""
    text = page.texts[page.texts_before[node] - 1] if page.texts_before[node] else None
    return page.text(text) if text and (price := caption_price(page, text)) and price.base < 1.5 else None


def _places(page: Outline, source: ValueSource) -> list[list[int]]:
    """One node for each text, for each place in the template where the first text stands."""
    first, *others = source.bags
    starts = {page.tag_path[node]: node for node in reversed(first.nodes)}
    return [
        [start, *(min(bag.nodes, key=lambda n: (page.tag_path[n] != path, abs(n - start))) for bag in others)]
        for path, start in sorted(starts.items(), key=lambda entry: entry[1])[:4]
    ]


def _from_json(page: Outline, texts: list[str], scopes: list[int]) -> Iterator[_Option]:
    for body, values in json_sources(page).items() if scopes == [TOP] else ():
        if set(map(squash, texts)) <= {squash(text_of(value)) for value in values}:
            yield 4.6 + 0.4 * body.count("."), body, None


def _missing(page: Outline, regions: list[Region], texts: list[str], parent: str) -> str:
    for text in texts:
        if not any(whole_spots(region, Wanted(text)) or partial_spots(region, text) for region in regions):
            is_outside = whole_spots(Region.within(page), Wanted(text)) or partial_spots(Region.within(page), text)
            return f'"{text}" is on the page, but in no `{parent}`' if is_outside else not_found(page, text)
    return "these texts stand in places of different kinds; no one rule gives them all"


# `elog.find`.


def find(page: Any, *texts: str, name: str = "item", limit: int = 5, parser: Parser = PARSERS[0]) -> list[Proposal]:
    """Rules that extract these texts and their siblings from a page, the most robust first.

    Raises UsageError, naming the nearest text, where one is not on the page.
    """
    return propose(document_of(page, parser), texts, name=name, limit=limit)


def document_of(page: Any, parser: Parser = PARSERS[0]) -> Document:
    given, limits = as_page(page, None, Limits()), Limits()
    if isinstance(given, Tree):
        return adopt_tree(given.root, given.url, limits)
    return parse_page(convert(given, limits), parser, limits)
