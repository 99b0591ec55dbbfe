"""What can be said about a node by looking around it. A rule is a few traits that only the wanted nodes share."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from elog.induction.rules.marks import CAPTION_TAGS, Fragility, Mark, caption_fragility, is_spellable, marked, marks_of
from elog.induction.rules.outline import TEXT, TOP, Outline, cached_per_page, grouped, mask_of, mask_of_spans, members

Relation = Literal["at", "inside", "holds", "follows", "under", "before", "after", "since", "until", "depth"]
_MAX_LEVEL = 7
_MAX_ANCESTORS = 40


class Trait(NamedTuple):
    """
    at: the ancestor `level` steps up has the mark. inside: some ancestor has. holds: some descendant has.
    follows: the element before that ancestor has it. under: the nearest one of the mark's tag before it has.
    before, after: a text with the mark is `level` texts away. since, until: an element with it, at any distance.
    depth: the node is `level` steps below its scope.
    """

    relation: Relation
    level: int
    mark: Mark
    negated: bool = False


def traits_of(page: Outline, node: int, scope: int) -> dict[Trait, Fragility]:
    found: dict[Trait, Fragility] = {}
    for trait, fragility in (*_upward(page, node, scope), *_captions(page, node, scope), *_downward(page, node)):
        found[trait] = min(fragility, found.get(trait, fragility))
    return found


def _upward(page: Outline, node: int, scope: int) -> Iterator[tuple[Trait, Fragility]]:
    chain = [node, *page.ancestors(node, scope)]
    if len(chain) <= _MAX_LEVEL:
        yield Trait("depth", len(chain), Mark("")), Fragility(0.9 + 0.4 * len(chain))
    for level, element in enumerate(chain[:_MAX_ANCESTORS]):
        if page.tag[element] in ("html", "body") and level > 1:
            break
        for mark, fragility in marks_of(page, element):
            if level <= _MAX_LEVEL and (level or mark.test != "tag"):
                yield Trait("at", level, mark), fragility.plus(0.45 * level)
            if level and mark.test not in ("nth", "last", "has", "text"):
                yield Trait("inside", 0, mark), fragility.plus(0.5 + min(level, 10) * 0.06)
        if level <= 4:
            yield from _beside(page, element, level)


def _beside(page: Outline, element: int, level: int) -> Iterator[tuple[Trait, Fragility]]:
    siblings = page.children[page.parent[element]]
    earlier = [sibling for sibling in siblings[: siblings.index(element)][:-60:-1] if page.tag[sibling] != TEXT]
    for mark, fragility in marks_of(page, earlier[0]) if earlier and level <= 2 else ():
        if mark.test not in ("nth", "last", "has", "text"):
            yield Trait("follows", level, mark), fragility.plus(1.6 + 0.5 * level + 0.6 * (mark.test == "tag"))
    seen = {page.tag[element]} - {page.tag[sibling] for sibling in earlier[:1]}
    for sibling in earlier:
        tag, inside = page.tag[sibling], page.texts_in(sibling)
        may_be_caption = tag not in seen and len(inside) == 1 and (tag in CAPTION_TAGS or sibling == earlier[0])
        caption = caption_fragility(page, inside[0]) if may_be_caption and is_spellable(tag) else None
        if caption:
            mark = Mark(tag, "text", value=page.text(sibling))
            yield Trait("under", level, mark), caption.plus(0.2 + 0.3 * level + 0.6 * (sibling != earlier[0]))
        seen.add(tag)


def _captions(page: Outline, node: int, scope: int) -> Iterator[tuple[Trait, Fragility]]:
    if page.hidden[node]:
        return
    first, past = page.texts_before[node], page.texts_before[page.end[node]]
    sides: list[tuple[Relation, list[int], float]] = [
        ("before", page.texts[max(0, first - 4) : first][::-1], 0.0),
        ("after", page.texts[past : past + 2], 2.2),
    ]
    for relation, texts, extra in sides:
        for distance, text in enumerate(texts):
            fragility = caption_fragility(page, text)
            if fragility and page.holds(scope, text):
                mark = Mark(TEXT, "text", value=page.text(text))
                yield Trait(relation, distance, mark), fragility.plus(extra + 1.6 * distance)
    headings = page.headings if scope == TOP else []
    ranges: list[tuple[Relation, list[int]]] = [
        ("since", [heading for heading in headings if page.end[heading] <= node][-3:]),
        ("until", [heading for heading in headings if heading >= page.end[node]][:3]),
    ]
    for relation, near in ranges:
        for heading in near:
            inside = page.texts_in(heading)
            fragility = caption_fragility(page, inside[0]) if len(inside) == 1 else None
            if fragility:
                yield Trait(relation, 0, Mark(page.tag[heading], "text", value=page.text(heading))), fragility.plus(2.4)


def _downward(page: Outline, node: int) -> Iterator[tuple[Trait, Fragility]]:
    for inner in range(node + 1, min(page.end[node], node + 60)):
        for mark, fragility in marks_of(page, inner) if page.tag[inner] != TEXT else ():
            if mark.test not in ("nth", "last", "has", "starts", "text"):
                yield Trait("holds", 0, mark), fragility.plus(1.3)


def nodes_with(page: Outline, trait: Trait, scopes: tuple[int, ...]) -> int:
    """The mask of the nodes that have a trait, as seen from these scopes."""
    return _nodes_with(page, trait, scopes if trait.relation in ("inside", "depth") else ())


@cached_per_page
def _nodes_with(page: Outline, trait: Trait, scopes: tuple[int, ...]) -> int:
    mask = _mask(page, trait, scopes)
    return ~mask if trait.negated else mask


def _mask(page: Outline, trait: Trait, scopes: tuple[int, ...]) -> int:
    relation, level, mark, _ = trait
    if relation == "depth":
        return _down(page, scopes, level)
    found = marked(page, mark)
    if not found:
        return 0
    match relation:
        case "at":
            return _down(page, found, level)
        case "inside":
            within = mask_of(found) & _below(page, scopes)
            return _below(page, members(within))
        case "holds":
            return _above(page, found)
        case "follows" | "under":
            return _down(page, _later_siblings(page, found, mark.tag if relation == "under" else None), level)
        case "since":
            return (1 << len(page)) - (1 << min(page.end[element] for element in found))
        case "until":
            return ((1 << found[-1]) - 1) & ~mask_of(page.ancestors(found[-1]))
    ranks = [page.texts_before[text] for text in found]
    wanted = {rank + 1 + level if relation == "before" else rank - level for rank in ranks}
    groups = _by_texts_before(page, relation == "before")
    return mask_of(node for rank in wanted for node in groups.get(rank, ()))


@cached_per_page
def _by_texts_before(page: Outline, at_start: bool) -> dict[int, list[int]]:
    """Nodes by the number of visible texts before their start, or before their end.

    As lists: a mask is as long as the page, so one for each text would take quadratic memory.
    """
    return grouped((page.texts_before[node if at_start else page.end[node]], node) for node in range(len(page)))


def _later_siblings(page: Outline, elements: list[int], stop_tag: str | None) -> Iterator[int]:
    """The siblings after each element, up to and with the next element, or the next of one tag."""
    starts = set(elements)
    for parent in {page.parent[element] for element in elements}:
        is_open = False
        for previous, sibling in pairwise(page.children[parent]):
            if page.tag[previous] == stop_tag or (stop_tag is None and page.tag[previous] != TEXT):
                is_open = previous in starts
            if is_open:
                yield sibling


def _down(page: Outline, elements: Iterable[int], levels: int) -> int:
    for _ in range(levels):
        elements = [child for element in elements for child in page.children[element]]
    return mask_of(elements)


def _below(page: Outline, elements: Iterable[int]) -> int:
    return mask_of_spans((element + 1, page.end[element]) for element in elements)


def _above(page: Outline, elements: Iterable[int]) -> int:
    found: set[int] = set()
    for element in elements:
        while (element := page.parent[element]) != TOP and element not in found:
            found.add(element)
    return mask_of(found)
