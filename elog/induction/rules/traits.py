"""What can be said about a node by looking around it. A rule is a few traits that only the wanted nodes share.

A trait is read off one node, looked up on a whole page, and written as CSS where that can say it, or else as XPath.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

from elog.engine.syntax.printer import quote
from elog.induction.rules.marks import CAPTION_TAGS, Fragility, Mark, caption_fragility, is_spellable, marked, marks_of
from elog.induction.rules.outline import TEXT, TOP, Outline, cached_per_page, grouped, mask_of, members

Relation = Literal["at", "inside", "holds", "follows", "under", "before", "after", "since", "until", "depth"]
_MAX_LEVEL = 7
_MAX_ANCESTORS = 40
_CSS_NAME = re.compile(r"[A-Za-z_][A-Za-z\d_-]*")
_XPATH_BLANKS = re.compile(r"[ \t\r\n]+")
_CONDITIONS = {"before": "before", "after": "after", "since": "before", "until": "after"}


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
    mask = _mask(page, trait, scopes if trait.relation in ("inside", "depth") else ())
    return ~mask if trait.negated else mask


@cached_per_page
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
    starts, stops = list[int](), list[int]()
    for element in sorted(elements):
        if not stops or element >= stops[-1]:  # an element within another adds nothing
            starts.append(element + 1)
            stops.append(page.end[element])
    return mask_of(stops) - mask_of(starts)


def _above(page: Outline, elements: Iterable[int]) -> int:
    found: set[int] = set()
    for element in elements:
        while (element := page.parent[element]) != TOP and element not in found:
            found.add(element)
    return mask_of(found)


@dataclass
class _Step:
    tag: str
    traits: list[Trait] = field(default_factory=list)
    is_child: bool = True


def literals(page: Outline, picked: Sequence[tuple[Outline, int]], scope: int, traits: Sequence[Trait]) -> list[str]:
    """The literals that lead from `{S}` to `{X}`. `picked` are the nodes meant, the first one on `page`."""
    steps = _steps(page, picked, scope, [trait for trait in traits if trait.relation not in _CONDITIONS])
    found = [f"subelem({{S}}, {braced(_path(page, steps))}, {{X}})"]
    for relation, level, mark, _ in traits:
        if relation in _CONDITIONS:
            distance = f", {level}, {level}" if relation in ("before", "after") else ""
            found.append(f"{_CONDITIONS[relation]}({{S}}, {{X}}, {braced(quote(_landmark(page, mark)))}{distance})")
    return found


def mark_path(page: Outline, mark: Mark) -> str:
    """The path, as an Elog term, of the nodes that have a mark."""
    if mark.tag == TEXT:
        return quote(_landmark(page, mark))
    return _path(page, [_Step(mark.tag, [Trait("at", 0, mark)], is_child=False)])


def braced(text: str) -> str:
    """Escape a text for a literal whose variables are still to be filled in."""
    return text.replace("{", "{{").replace("}", "}}")


def _steps(page: Outline, picked: Sequence[tuple[Outline, int]], scope: int, traits: list[Trait]) -> list[_Step]:
    one_per_path = {(owner, owner.tag_path[node]): node for owner, node in picked}
    chains = [(owner, [node, *owner.ancestors(node)]) for (owner, _), node in one_per_path.items()]
    seed = [picked[0][1], *page.ancestors(picked[0][1], scope)]
    depth = next((trait.level for trait in traits if trait.relation == "depth"), None)
    height = depth or 1 + max((trait.level for trait in traits), default=0)
    steps = []
    for level in range(height):
        tags = {owner.tag[chain[level]] if level < len(chain) else "" for owner, chain in chains}
        steps.append(_Step(_only_tag(tags) or "*"))
    outer: dict[int, _Step] = {}
    for trait in traits:
        if trait.relation == "inside" and not trait.negated:
            # The outermost such ancestor, which leaves the most room for the steps below it.
            level = max((k for k, node in enumerate(seed) if node in marked(page, trait.mark)), default=0)
            step = steps[level] if level < height else outer.setdefault(level, _Step(trait.mark.tag, is_child=False))
            step.traits.append(trait._replace(relation="at") if level else trait)
        elif trait.relation != "depth":
            steps[trait.level].traits.append(trait)
    steps[-1].is_child = depth is not None
    path = [*(outer[level] for level in sorted(outer, reverse=True)), *reversed(steps)]
    if scope == TOP and depth and not outer:
        path[0].is_child = path[0].tag != "html"
    return path


def _only_tag(tags: set[str]) -> str | None:
    return next(filter(is_spellable, tags), None) if len(tags) == 1 else None


def bare_path(page: Outline, node: int, traits: Sequence[Trait]) -> tuple[str, bool]:
    """The text of a path from the top to a node with these traits, and whether it is CSS."""
    return _bare(page, _steps(page, [(page, node)], TOP, list(traits)))


def _path(page: Outline, steps: list[_Step]) -> str:
    text, is_css = _bare(page, steps)
    return f"css({quote(text)})" if is_css else quote(text)


def _bare(page: Outline, steps: list[_Step]) -> tuple[str, bool]:
    tests = [trait.mark.test for step in steps for trait in step.traits]
    parts = [_css_step(step) for step in steps]
    uses_names = "class" in tests or any(t.mark.name == "id" for step in steps for t in step.traits)
    if uses_names and all(parts) and not page.doc.is_xml:
        joined = "".join(f"{' > ' if step.is_child else ' '}{part}" for step, part in zip(steps, parts, strict=True))
        return joined.strip(), True
    text = "".join(("/" if step.is_child else "//") + _xpath_step(page, step) for step in steps)
    return text.removeprefix("/") if steps[0].is_child else text, False


def _css_step(step: _Step) -> str | None:
    if step.tag != "*" and not _CSS_NAME.fullmatch(step.tag):
        return None
    text = step.tag
    for relation, _, mark, negated in step.traits:
        test = _css_test(mark)
        if test is None or relation != "at" or (negated and mark.test in ("nth", "last")):
            return None
        text += f":not({(mark.tag if mark.tag != step.tag else '') + test})" if negated else test
    return text


def _css_test(mark: Mark) -> str | None:
    _, test, name, value = mark
    if (test == "class" or (test, name) == ("equals", "id")) and _CSS_NAME.fullmatch(value):
        return ("." if test == "class" else "#") + value
    operator = {"equals": "=", "class": "~=", "prefix": "^=", "fragment": "*="}.get(test)
    if operator:
        return None if "\\" in value else f"[{name}{operator}'{value}']"
    return {"tag": "", "has": f"[{name}]", "nth": f":nth-of-type({value})", "last": ":last-of-type"}.get(test)


def _xpath_step(page: Outline, step: _Step) -> str:
    conditions: list[str] = []
    # A position counts among all siblings only while it is the first predicate.
    for trait in sorted(step.traits, key=lambda trait: trait.negated or trait.mark.test not in ("nth", "last")):
        relation, _, mark, negated = trait
        test = _xpath_test(page, mark)
        named = _node_test(mark.tag) + (f"[{test}]" if test else "")
        if relation == "at" and mark.test in ("nth", "last") and (conditions or negated):
            test = f"count(preceding-sibling::{mark.tag}) = {int(mark.value) - 1}" if mark.value else ""
            test = test or f"not(following-sibling::{mark.tag})"
        elif relation == "at" and negated and mark.tag != step.tag:
            test = f"self::{named}"
        elif relation != "at":
            test = {
                "inside": f"ancestor::{named}",
                "holds": f".//{named}",
                "follows": f"preceding-sibling::*[1][self::{named}]",
                "under": f"preceding-sibling::{mark.tag}[1][{test}]",
            }[relation]
        if test or negated:
            conditions.append(f"[not({test or f'self::{named}'})]" if negated else f"[{test}]")
    return _node_test(step.tag) + "".join(conditions)


def _node_test(tag: str) -> str:
    return "text()" if tag == TEXT else tag


def _xpath_test(page: Outline, mark: Mark) -> str:
    _, test, name, value = mark
    literal = f'"{value}"' if "'" in value else f"'{value}'"
    if test in ("text", "starts"):
        return _text_test(page, mark, literal)
    return {
        "tag": "",
        "equals": f"@{name}={literal}",
        "class": f"has-class({literal})",
        "has": f"@{name}",
        "prefix": f"starts-with(@{name}, {literal})",
        "fragment": f"contains(@{name}, {literal})",
        "nth": value,
        "last": "last()",
    }[test]


def _text_test(page: Outline, mark: Mark, literal: str) -> str:
    """XPath does not take a non-breaking space for a blank, so a text with one needs more."""
    sources = [page.object(node).raw for node in marked(page, mark)[:5]]
    is_plain = all(_XPATH_BLANKS.sub(" ", source).lstrip(" ").startswith(mark.value) for source in sources)
    is_plain &= mark.test == "starts" or not any("\xa0" in source for source in sources)
    text = "normalize-space()" if is_plain else "normalize-space(translate(., '\xa0', ' '))"
    return f"{text}={literal}" if mark.test == "text" else f"starts-with({text}, {literal})"


def _landmark(page: Outline, mark: Mark) -> str:
    if mark.tag == TEXT:
        # By its element, where that holds nothing else: such a path is shorter to read and quicker to run.
        parents = {page.parent[node] for node in marked(page, mark)}
        tags = {page.tag[parent] if len(page.children[parent]) == 1 else "" for parent in parents}
        mark = mark._replace(tag=_only_tag(tags) or TEXT)
    return f"//{_node_test(mark.tag)}[{_xpath_test(page, mark)}]"
