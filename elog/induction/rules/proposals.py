"""`elog.find`: given texts on a page, proposes rules that extract them and their like."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from math import log2
from typing import Any

from elog.engine.context import Context, entered
from elog.engine.dom.document import Document
from elog.engine.dom.objects import Element, WebObject, text_of
from elog.engine.dom.parser import PARSERS, Parser, adopt_tree, parse_page
from elog.engine.page import Tree
from elog.engine.syntax import ast
from elog.engine.syntax.parser import parse
from elog.engine.syntax.printer import show
from elog.errors import UsageError
from elog.induction.rules import marks
from elog.induction.rules.abridgement import abridged
from elog.induction.rules.embedded_data import data_of, data_rules
from elog.induction.rules.generator import at_position, node_rules, rough_loss, try_without_blanks
from elog.induction.rules.layout import layout_rules
from elog.induction.rules.marks import caption_of
from elog.induction.rules.occurrences import Wanted, not_found, text_locations, whole_locations
from elog.induction.rules.outline import TOP, Outline, outline_of
from elog.induction.rules.readings import Example, Sources, ValueSource
from elog.induction.rules.repeats import siblings_of
from elog.induction.rules.routes import route_of
from elog.induction.rules.search import Bag, Region, Space
from elog.io.documents import convert
from elog.io.inputs.pages import as_page
from elog.limits import Limits
from elog.text import clean, squash

_Option = tuple[float, str, int | None]


@dataclass(frozen=True, slots=True)
class Proposal:
    """A rule from `elog.find` as Elog text, and the `values` that it extracts from the page."""

    rule: str
    values: tuple[str, ...]

    @property
    def path(self) -> str | None:
        """The same as a field's path in the model. None if it takes a rule."""
        route = route_of(ast.find(ast.Rule, parse(self.rule))[0])
        return show(route) if route else None


def check_pattern_name(name: str) -> None:
    if not re.fullmatch(r"[^\W\dA-Z_]\w*", name):
        raise UsageError(f"`{name}` cannot name a pattern: use letters, digits and `_`, with a small initial")


def propose(
    document: Document,
    texts: Sequence[str],
    *,
    name: str = "item",
    parent: str = "root",
    scopes: Sequence[WebObject] | None = None,
    limit: int = 5,
) -> list[Proposal]:
    """As `find`, on a parsed page. `scopes` are the instances of `parent`."""
    texts = list(dict.fromkeys(filter(None, map(clean, texts))))
    if not texts:
        raise UsageError("give a text that is on the page")
    check_pattern_name(name)
    top = Element(document.top, document)
    starts = [top] if scopes is None else [scope for scope in scopes if scope.doc is document]
    searched = abridged(document, texts) if starts == [top] else document
    if searched is not document:
        with suppress(UsageError):  # only the whole page can tell what is wrong
            return _proposals(document, searched, starts, texts, name, parent, limit)
    return _proposals(document, document, starts, texts, name, parent, limit)


def _proposals(
    document: Document,
    searched: Document,
    starts: Sequence[WebObject],
    texts: list[str],
    name: str,
    parent: str,
    limit: int,
) -> list[Proposal]:
    """Rules are sought in `searched`, which may be an abridged copy, and tried on the document."""
    page = outline_of(searched)
    with entered(Context(document=document)):
        is_data = any(data_of(start) is not None for start in starts)
        if not is_data and not (starts and all(type(start) is Element for start in starts)):
            raise UsageError(f"`{parent}` must have instances that are elements or JSON, for a path to start from")
        scopes = [start.node for start in starts if type(start) is Element] if searched is document else [searched.top]
        regions = [Region.within(page, page.number[scope]) for scope in scopes]
        in_data = {body: cost for cost, body in data_rules(starts, texts, name)}
        options: list[_Option] = [(cost, body, None) for body, cost in in_data.items()]
        options += () if is_data and options else _from_markup(page, regions, texts, name, parent)
        if not options:
            for text in (text for text in texts if not (_region_with(regions, text) or data_rules(starts, [text]))):
                if _region_with([Region.within(page)], text) or data_rules([page.object(TOP)], [text]):
                    raise UsageError(f'"{text}" is on the page, but in no `{parent}`')
                raise UsageError(not_found(page, text))

        def tried(body: str, pick: int | None, scopes: Sequence[WebObject] = starts) -> Proposal:
            body, groups = try_without_blanks(body, scopes)
            values = tuple(text_of(value) for group in at_position(groups, pick) for value in group)
            return Proposal(f"{name}(S, X) :- {parent}(_, S), {body}{f' [{pick}]' if pick else ''}.", values)

        def fitting(options: Iterable[_Option], scopes: Sequence[WebObject]) -> Iterator[tuple[_Option, Proposal]]:
            for option in options:
                proposal = tried(option[1], option[2], scopes)
                if option[1] in in_data or set(map(squash, texts)) <= set(map(squash, proposal.values)):
                    yield option, proposal

        from_data = [tried(body, None) for body in in_data]
        by_layout = layout_rules(starts, texts)
        options += [(cost, body, None) for cost, body in by_layout]
        from_layout = [tried(body, None) for _, body in by_layout]
        options = sorted(options, key=lambda option: option[:2])[: 12 * limit]
        if searched is document:
            ranked = _varied(fitting(options, starts), limit)
        else:
            # With some to spare: a rule that counts siblings may not hold on the whole page.
            likely = _varied(fitting(options, [page.object(TOP)]), 3 * limit)
            ranked = list(islice(fitting((option for option, _ in likely), starts), limit))
    if not ranked:
        raise UsageError("these texts are in places of different kinds; no one rule gives them all")
    best = [proposal for _, proposal in ranked]
    # Data and layout outlast a change of markup, so they are offered even where that has many good rules.
    extra = [kind[0] for kind in (from_data, from_layout) if kind and set(kind).isdisjoint(best)][: limit - 1]
    return best[: limit - len(extra)] + extra


def _varied(tried: Iterable[tuple[_Option, Proposal]], limit: int) -> list[tuple[_Option, Proposal]]:
    """Two ways to each outcome at most come first, so that other outcomes are seen too."""
    first, later = dict[str, tuple[_Option, Proposal]](), dict[str, tuple[_Option, Proposal]]()
    repeats = Counter[tuple[str, ...]]()
    for option, proposal in tried:
        if proposal.rule not in first and proposal.rule not in later:
            repeats[proposal.values] += 1
            (first if repeats[proposal.values] <= 2 else later)[proposal.rule] = option, proposal
            if len(first) == limit:
                break
    return [*first.values(), *later.values()][:limit]


def _from_markup(page: Outline, regions: list[Region], texts: list[str], name: str, parent: str) -> Iterator[_Option]:
    shown: dict[Region, list[Wanted]] = {}
    for text in texts:
        home = _region_with(regions, text)
        if not home:
            return
        shown.setdefault(home, []).append(Wanted(text))
    examples = [Example(region, tuple(values)) for region, values in shown.items()]
    single, hint = all(len(values) == 1 for values in shown.values()), marks.words(name)
    sources = Sources(examples, single)
    complete = [source for source in sources.whole() if len(source.bags) == len(texts)]
    if all(source.cost > 1 for source in complete):
        complete += [source for source in sources.partial() if len(source.bags) == len(texts)]
    for source in sorted(complete, key=lambda source: source.cost)[:5]:
        for rule in node_rules(Space(list(shown)), source, single=single, hint=hint):
            if rule.hits == len(texts) and not rule.wrong:
                # Under a parent, a rule for one instance is a rule for all.
                yield rule.cost + (parent == "root") * (0.5 if single else 3), rule.body(), rule.pick
        for nodes in _places(page, source):
            alike = [node for node in siblings_of(page, nodes) if source.reading.offers(page, node)]
            captions = {None, *(caption_of(page, node) for node in nodes)}
            same = [node for node in alike if caption_of(page, node) in captions]
            # Where the shown caption comes up again, the values under other captions are other fields.
            are_mixed = len(captions) == 2 and len(nodes) < len(same) < len(alike)
            for kind, extra in ((same, 0), (alike, 2.5)) if are_mixed else ((alike, 0),):
                if len(kind) > len(nodes):
                    yield from _for_all(regions, source._replace(cost=source.cost + extra), kind, hint)


def _for_all(regions: list[Region], source: ValueSource, nodes: list[int], hint: frozenset[str]) -> Iterator[_Option]:
    bags = [Bag(index, (node,)) for index, region in enumerate(regions) for node in region.among(nodes)]
    wider = source._replace(bags=bags, cost=source.cost - 0.4 * log2(min(len(nodes), 32)))
    for rule in node_rules(Space(regions), wider, hint=hint) if len(bags) > len(source.bags) else ():
        yield rough_loss(rule, len(bags)), rule.body(), None


def _places(page: Outline, source: ValueSource) -> list[list[int]]:
    """One node for each text, for each place in the template that has the first text."""
    first, *others = source.bags
    starts = {page.tag_path[node]: node for node in reversed(first.nodes)}
    return [
        [start, *(min(bag.nodes, key=lambda n: (page.tag_path[n] != path, abs(n - start))) for bag in others)]
        for path, start in sorted(starts.items(), key=lambda entry: entry[1])[:4]
    ]


def _region_with(regions: list[Region], text: str) -> Region | None:
    """The first that has the text whole, or else as a part."""
    whole = next((region for region in regions if whole_locations(region, Wanted(text))), None)
    return whole or next((region for region in regions if text_locations(region, text)), None)


def find(page: Any, *texts: str, name: str = "item", limit: int = 5, parser: Parser = PARSERS[0]) -> list[Proposal]:
    """Propose rules that extract these texts and others like them from a page, the most robust first.

    Args:
        page: Markup, a path or a parsed tree, as for `Wrapper.extract`.
        texts: Values as the page shows them.
        name: The pattern that the rules define.
        limit: The most proposals to return.
        parser: The HTML parser.

    Raises:
        UsageError: A text is not on the page (the nearest one is named), or no one rule gives them all.
    """
    return propose(document_of(page, parser), texts, name=name, limit=limit)


def document_of(page: Any, parser: Parser = PARSERS[0]) -> Document:
    given, limits = as_page(page, None, Limits()), Limits()
    if isinstance(given, Tree):
        return adopt_tree(given.root, given.url, limits)
    return parse_page(convert(given, limits), parser, limits)
