"""What a user who shows one node probably means: the nodes like it, on its page and on the others."""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace

from elog.frontends.studio.generator import Match, Scopes
from elog.frontends.studio.picks import Pick
from elog.induction.rules import marks
from elog.induction.rules.marks import caption_of, section_of
from elog.induction.rules.outline import TEXT, TOP, Outline, grouped
from elog.induction.rules.readings import Reading, spread
from elog.induction.rules.repeats import siblings_of
from elog.induction.rules.search import Region, Space
from elog.induction.rules.traits import Trait, traits_of

MAX_SCOPES_COMPARED = 40
_MAX_SPLITS = 6
_OTHER_PLACE = 0.4
_DRAWN_BEFORE = 4.0
"""The most that a layout rule costs whose caption is on the left, and not just before the value in the markup."""
_NUMBER = re.compile(r"\d+")


@dataclass(frozen=True, slots=True)
class Guess:
    """The nodes that a pattern may be meant to have, and how each is read. A simple rule may depart from them."""

    nodes: Mapping[Match, Reading]
    cost: float = 0.0
    """How bold it is."""
    near: Mapping[Match, float] = field(default_factory=dict)
    """Other nodes that would do, with their distance from what was shown, which is below 1."""


def guesses_for(scopes: Scopes, shown: Match, pick: Pick, reading: Reading, *, single: bool) -> list[Guess]:
    """The likeliest comes first."""
    found = [_counterparts(scopes, shown, reading)] if single else list(_lists(scopes, shown, reading))
    if not pick.part:
        return found
    # The cut is chosen on the texts of all the nodes, so that it does not lean on this one's wording.
    texts = [scopes.page(match).text(match[1], pick.attribute) for match in sorted(found[0].nodes)]
    cutting = pick.reading(scopes.page(shown), texts)
    return guesses_for(scopes, shown, replace(pick, part=None), cutting, single=single)


def _near(scopes: Scopes, shown: Match, reading: Reading, others: Sequence[int]) -> dict[int, list[tuple[float, int]]]:
    among = [shown[0], *(index for index in others if index != shown[0])]
    similarity = _Similarity([scopes.regions[index] for index in among], shown[1])
    return {among[place]: nodes for place, nodes in similarity.near(reading)}


def _counterparts(scopes: Scopes, shown: Match, reading: Reading) -> Guess:
    among = spread(range(len(scopes.regions)), MAX_SCOPES_COMPARED)
    # Where a caption is drawn before the value but written elsewhere, the markup's order says nothing.
    for body in scopes.by_layout(shown, reading, sorted({shown[0], *among}))[:1]:
        found = grouped(body.matches)
        is_shared = 2 * len(found) > len(among) > 1 and len(found) == len(body.matches)
        if body.cost <= _DRAWN_BEFORE and is_shared and shown in body.matches:
            return Guess(dict.fromkeys([shown, *sorted(body.matches)], reading), near=dict.fromkeys(body.matches, 0.0))
    near = _near(scopes, shown, reading, among)
    closest = [(index, nodes[0][1]) for index, nodes in near.items()]
    distances = {(index, node): distance for index, nodes in near.items() for distance, node in nodes}
    return Guess(dict.fromkeys([shown, *closest], reading), near=distances)


def _lists(scopes: Scopes, shown: Match, reading: Reading) -> Iterator[Guess]:
    """Like nodes under other captions are other fields at first, as a film's actors are beside its directors."""
    page, own = scopes.page(shown), alike(scopes, shown, reading)
    caption = section_of(page, shown[1])

    def in_section(matches: Sequence[Match]) -> list[Match]:
        return [one for one in matches if not caption or section_of(scopes.page(one), one[1]) in (caption, None)]

    first = next((one for one in own if section_of(page, one[1]) == caption), shown)
    others = [index for index, region in enumerate(scopes.regions) if region.page is not page]
    lists = {page: own}
    for index, ((distance, node), *_) in _near(scopes, first, reading, spread(others, MAX_SCOPES_COMPARED)).items():
        if distance < _OTHER_PLACE and scopes.regions[index].page not in lists:
            lists[scopes.regions[index].page] = alike(scopes, (index, node), reading)
    everything, sections = [one for found in lists.values() for one in found], list(map(in_section, lists.values()))
    is_narrower = max(map(len, sections)) > 1 and sum(map(len, sections)) < len(everything)
    if is_narrower:
        yield Guess({one: reading for found in sections for one in found})
    yield Guess(dict.fromkeys(everything, reading), 6.0 * is_narrower)


def in_one_list(scopes: Scopes, one: Match, other: Match, reading: Reading) -> bool:
    page = scopes.page(one)
    is_twin = one != other and other in alike(scopes, one, reading)
    return is_twin and section_of(page, one[1]) == section_of(page, other[1])


def alike(scopes: Scopes, shown: Match, reading: Reading) -> list[Match]:
    """The nodes in the same place of the page's template."""
    page, node = scopes.page(shown), shown[1]
    found = siblings_of(page, [node])
    nested = _nested_like(page, node) if len(found) == 1 else []
    if len(nested) > 3:
        found = siblings_of(page, list(dict.fromkeys([node, *spread(nested, 3)])))
    found = [other for other in found if other == node or not scopes.textual or reading.offers(page, other)]
    # Where the caption comes up again, the values under other captions are other fields.
    same = [other for other in found if caption_of(page, other) == caption_of(page, node)]
    return scopes.locate(page, same if caption_of(page, node) and len(same) > 1 else found)


@dataclass(frozen=True, order=True, slots=True)
class Split:
    """A trait that tells wrong matches from others, a node that has it, and the matches that it keeps."""

    cost: float
    trait: Trait
    seed: Match
    kept: frozenset[Match] = field(compare=False)


def splits(scopes: Scopes, matches: Set[Match], wrong: Sequence[Match], right: Sequence[Match]) -> list[Split]:
    """Those that keep the right matches and none of the wrong ones, the plainest first."""
    space, costs = Space(scopes.regions), dict[Trait, tuple[float, Match]]()
    for seed in (*wrong[:2], *(right[:2] or spread(sorted(matches - set(wrong)), 3))):
        region = scopes.regions[seed[0]]
        for trait, fragility in traits_of(region.page, seed[1], region.scope).items():
            costs.setdefault(trait._replace(negated=seed in wrong), (fragility.base + fragility.doubt / 3, seed))

    def mask(some: Sequence[Match] | Set[Match]) -> int:
        return sum({space.mask(index, nodes) for index, nodes in grouped(some).items()})

    def members(mask: int) -> Iterator[Match]:
        found = ((index, node) for index, nodes in enumerate(space.nodes(mask)) for node in nodes)
        return (one for one in found if one in matches)

    everything, needed, unwanted = mask(matches), mask(matches & set(right)), mask(wrong)
    ranked = []
    for trait, (cost, seed) in costs.items():
        kept = space.having(trait) & everything
        if kept and not kept & unwanted and kept & needed == needed:
            # Dropping many is a bolder guess, above all while no match is known to be right.
            ranked.append((cost + (4 if right else 6) * (1 - kept.bit_count() / len(matches)), trait, seed, kept))
    return [
        Split(cost, trait, seed, frozenset(members(kept))) for cost, trait, seed, kept in sorted(ranked)[:_MAX_SPLITS]
    ]


def _nested_like(page: Outline, node: int) -> list[int]:
    """Unclosed tags put each record deeper than the last, so that their paths differ in how often steps repeat."""

    def steps(other: int) -> set[tuple[str, ...]]:
        return {(page.tag[n], *page.classes(n)) for n in page.ancestors(other)}

    def ending(other: int) -> list[tuple[str, list[str]]]:
        return [(page.tag[n], page.classes(n)) for n in (other, page.parent[other])]

    def lead(other: int) -> str | None:
        before = page.text_before(other)
        return page.text(before) if before else None

    peers = page.by_tag[page.tag[node]] if lead(node) else []
    same = [other for other in peers if ending(other) == ending(node) and lead(other) == lead(node)]
    same = [other for other in same if steps(other) == steps(node)]
    return same if len({page.tag_path[other] for other in same}) > 1 else []


def _wording(page: Outline, text: int) -> str:
    """Without its numbers, as in `No. 20`, which change from page to page."""
    return _NUMBER.sub("0", page.text(text))


class _Similarity:
    """How much nodes in other regions resemble one in the first. They share a template, so classes must agree."""

    def __init__(self, regions: Sequence[Region], node: int) -> None:
        self._regions, self._page, self._node = regions, regions[0].page, node
        self._chain = self._chain_of(regions[0], node)
        before = self._page.text_before(node)
        self._lead = None
        if before and before in regions[0].nodes:
            lead = _wording(self._page, before)
            holders = sum(any(_wording(r.page, n) == lead for n in r.among(r.page.texts)) for r in regions[1:])
            # What looks like a caption, and is in no other scope, may be a value: the term of a glossary, say.
            is_sure = ":" in lead or (regions[0].scope == TOP and marks.is_caption(self._page, before))
            if (caption_of(self._page, node) and (holders or is_sure)) or 2 * holders > len(regions) - 1:
                self._lead = lead

    def near(self, reading: Reading) -> Iterator[tuple[int, list[tuple[float, int]]]]:
        """For each other region that has any, its close nodes with their distances, the closest first."""
        for index, region in enumerate(self._regions[1:], 1):
            page = region.page
            nodes = (n for n in region.among(page.by_tag.get(reading.tag, [])) if reading.offers(page, n))
            distances = ((self._distance(region, n), n) for n in nodes)
            close = sorted((distance, self._shift(region, n), n) for distance, n in distances if distance < 1)
            if close:
                yield index, [(distance, node) for distance, _, node in close]

    def _distance(self, region: Region, node: int) -> float:
        page, chain = region.page, self._chain_of(region, node)
        before = page.text_before(node)
        if self._lead and (before is None or _wording(page, before) != self._lead):
            return 1.0
        own, other = self._page.classes(self._chain[0]), page.classes(chain[0])
        if (own or other) and not set(own) & set(other) and not any(map(marks.is_generated, own)):
            return 1.0
        paths = [
            [(p.tag[n], p.classes(n)[:1]) for n in nodes[1:6]]
            for p, nodes in ((self._page, self._chain), (page, chain))
        ]
        has_letters = [any(map(str.isalpha, p.text(n)[:80])) for p, n in ((self._page, self._node), (page, node))]
        # Within one named box, editors write a list with `ol` on one page and with `ul` on the next.
        boxes = [next((step for step in path if step[1]), None) for path in paths]
        moved = (
            0.0 if paths[0] == paths[1] or self._lead else 0.1 if boxes[0] and boxes[0] == boxes[1] else _OTHER_PLACE
        )
        return moved + 0.2 * (has_letters[0] != has_letters[1])

    def _shift(self, region: Region, node: int) -> tuple[int, int]:
        pairs = zip(self._chain, self._chain_of(region, node), strict=False)
        moved = sum(self._page.position[a][0] != region.page.position[b][0] for a, b in pairs)
        offset = abs((node - region.nodes.start) - (self._node - self._regions[0].nodes.start))
        return (moved if region.is_whole else 0), offset

    @staticmethod
    def _chain_of(region: Region, node: int) -> list[int]:
        """From the node's element up to the scope."""
        chain = [node, *region.page.ancestors(node, region.scope)]
        return chain[1:] or [TOP] if region.page.tag[node] == TEXT else chain
