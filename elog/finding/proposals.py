"""Given texts on a page, proposes rules that extract them and their like."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import log2

from elog.ambient import Context, entered
from elog.dom.document import Document
from elog.dom.objects import Element, WebObject, text_of
from elog.dom.text import clean
from elog.errors import UsageError
from elog.finding import names
from elog.finding.embedded import json_sources
from elog.finding.induction import node_rules
from elog.finding.marks import caption_price
from elog.finding.outline import TOP, Outline, outline_of, squash
from elog.finding.readings import Example, Sources, ValueSource
from elog.finding.search import Bag, Region, Space
from elog.finding.siblings import siblings_of
from elog.finding.spots import Wanted, not_found, partial_spots, whole_spots
from elog.finding.trial import try_body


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
    single, hint = all(len(values) == 1 for values in shown.values()), names.words(name)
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
