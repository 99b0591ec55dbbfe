"""Finds the cheapest sets of traits that pick the wanted nodes and no others: a beam search over bit masks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from math import log2
from typing import NamedTuple

from elog.finding import names
from elog.finding.marks import Mark, Price
from elog.finding.outline import TOP, Outline, mask_of, members, squash, words_in
from elog.finding.traits import Trait, nodes_with, traits_of

_BEAM = 10
_MAX_TRAITS = 5
_PICK_COSTS = {1: 2.6, -1: 4.5, 2: 5.0, 3: 6.0}


@dataclass(frozen=True, slots=True)
class Region:
    """Where one example lies: the element that paths start from, and the nodes that count."""

    page: Outline
    scope: int
    nodes: range

    @classmethod
    def within(cls, page: Outline, scope: int = TOP) -> "Region":
        return cls(page, scope, range(scope, page.end[scope]))

    @property
    def is_whole(self) -> bool:
        return self.nodes == range(self.scope, self.page.end[self.scope])


class Bag(NamedTuple):
    """One wanted value: `wanted` of these nodes should be picked, and it does not matter which."""

    region: int
    nodes: tuple[int, ...]
    wanted: int = 1


class Fit(NamedTuple):
    traits: tuple[Trait, ...]
    pick: int | None
    """Only the match at this position counts."""
    cost: float
    hits: int
    wrong: int
    mask: int


class Space:
    """The nodes of all regions' pages, numbered in one row."""

    def __init__(self, regions: Sequence[Region]) -> None:
        self.regions = regions
        self.offset: dict[Outline, int] = {}
        self._scopes: dict[Outline, tuple[int, ...]] = {}
        for page in dict.fromkeys(region.page for region in regions):
            self.offset[page] = sum(map(len, self.offset))
            self._scopes[page] = tuple(dict.fromkeys(region.scope for region in regions if region.page is page))
        self.windows = [((1 << len(r.nodes)) - 1) << (r.nodes.start + self.offset[r.page]) for r in regions]

    def mask(self, region: int, nodes: Sequence[int]) -> int:
        return mask_of(nodes) << self.offset[self.regions[region].page]

    def having(self, trait: Trait) -> int:
        return sum(
            (nodes_with(page, trait, self._scopes[page]) & ((1 << len(page)) - 1)) << offset
            for page, offset in self.offset.items()
        )

    def nodes(self, mask: int, region: int) -> list[int]:
        where = self.regions[region]
        return [where.nodes.start + n for n in members((mask & self.windows[region]) >> self._start(region))]

    def _start(self, region: int) -> int:
        return self.regions[region].nodes.start + self.offset[self.regions[region].page]

    def locate(self, mask: int, limit: int) -> Iterator[tuple[Region, int]]:
        found = ((r, n) for i, r in enumerate(self.regions) if mask & self.windows[i] for n in self.nodes(mask, i))
        return islice(found, limit)


class Search:
    """`candidates` are the nodes that a rule without any trait would pick. `hint` holds words that suit the field."""

    def __init__(
        self, space: Space, candidates: int, bags: Sequence[Bag], *, single: bool, hint: frozenset[str] = frozenset()
    ) -> None:
        self._space, self._candidates, self._single, self._hint = space, candidates, single, hint
        masks = [(space.mask(bag.region, bag.nodes), bag.wanted) for bag in bags]
        self._good = 0
        for mask, _ in masks:
            self._good |= mask
        self._total = sum(bag.wanted for bag in bags)
        self._support = len({bag.region for bag in bags})
        # How a lone value starts says nothing about the next, even if that is a word and a colon.
        lone = [(space.regions[bag.region].page, bag.nodes[0]) for bag in bags] if self._support == 1 else []
        texts = [page.text(node) for page, node in lone if squash(page.text(node)) in page.data_texts]
        self._openings = {text[: text.index(":") + 1] for text in texts if ":" in text}

        @cache
        def count(picked: int) -> tuple[int, int]:
            sizes = [((picked & mask).bit_count(), wanted) for mask, wanted in masks]
            hits = sum(min(size) for size in sizes)
            return hits, 0 if single else sum(size for size, _ in sizes) - hits

        self._count = count

    def fits(self, region: Region, seed: int) -> list[Fit]:
        """Rules that pick the seed, from exact ones to those that miss or overshoot."""
        known, bare = traits_of(region.page, seed, region.scope), self._fit((), 0.0, self._candidates)
        if not bare.wrong:
            return [bare, *self._confirmed(known)]
        options = self._options(known)
        own = 1 << (seed + self._space.offset[region.page])
        options += self._options(self._exceptions(options), must_keep=own)
        beam = [bare]
        found, seen = list(beam), {self._candidates: 0.0}
        for _ in range(_MAX_TRAITS):
            found += [picked for fit in beam if fit.wrong for picked in self._by_position(fit)]
            grown: dict[frozenset[Trait], Fit] = {}
            for fit in (fit for fit in beam if fit.wrong):
                for trait, cost, mask in options:
                    narrowed, total = fit.mask & mask, fit.cost + cost
                    # Rules that pick the same nodes by other means are worth having only once they are exact.
                    if narrowed != fit.mask and (seen.get(narrowed, 1e9) > total or not narrowed & ~self._good):
                        seen[narrowed] = min(total, seen.get(narrowed, total))
                        traits = (*fit.traits, trait)
                        grown[frozenset(traits)] = self._fit(traits, total, narrowed)
            found += (fit for fit in grown.values() if not fit.wrong)
            beam = sorted((fit for fit in grown.values() if fit.wrong), key=self._promise)[:_BEAM]
            found += beam
        return found

    def _confirmed(self, traits: dict[Trait, Price]) -> list[Fit]:
        """Where the tag alone would do here, a trait still guards against that tag elsewhere on other pages."""
        costs = sorted((self._cost(trait, price), trait) for trait, price in traits.items())
        return [self._fit((trait,), cost, self._space.having(trait) & self._candidates) for cost, trait in costs[:20]]

    def _promise(self, fit: Fit) -> float:
        missed = 1 - fit.hits / self._total
        return fit.cost + 1.6 * log2(1 + fit.wrong) + 30 * missed + 5 * (missed > 0)

    def _fit(self, traits: tuple[Trait, ...], cost: float, mask: int, pick: int | None = None) -> Fit:
        hits, doubles = self._count(mask & self._good)
        return Fit(traits, pick, cost, hits, (mask & ~self._good).bit_count() + doubles, mask)

    def _options(self, traits: dict[Trait, Price], must_keep: int = 0) -> list[tuple[Trait, float, int]]:
        """The traits that tell anything, with at most three for each set of nodes."""
        by_mask: dict[int, list[tuple[Trait, float, int]]] = {}
        for trait, cost in sorted(((t, self._cost(t, price)) for t, price in traits.items()), key=lambda o: o[::-1]):
            mask = self._space.having(trait) & self._candidates
            if mask != self._candidates and mask & self._good and mask & must_keep == must_keep:
                by_mask.setdefault(mask, []).append((trait, cost, mask))
        return [option for mask, same in by_mask.items() for option in same[: 1 if mask & ~self._good else 4]]

    def _cost(self, trait: Trait, price: Price) -> float:
        suits = not trait.negated and bool(self._hint & names.words(trait.mark.value))
        # More examples say nothing about what is absent from them.
        doubt = price.doubt * (0.3 if suits else 1) / (1 if trait.negated else self._support**2)
        return price.base - 0.6 * suits + doubt + 5 * (not suits and self._echoes_data(trait.mark))

    def _echoes_data(self, mark: Mark) -> bool:
        """Samples may all be of one brand, say. Its name is then everywhere, and is no part of the template."""
        if mark.test == "starts" and mark.value in self._openings:
            return True
        is_wording = mark.test in ("text", "starts") or mark.name in ("href", "src", "alt", "title", "value")
        if not is_wording or mark.value.endswith(":") or not (own := words_in(mark.value)):
            return False
        return all(2 * len(own & page.data_words) >= len(own) for page in self._space.offset)

    def _exceptions(self, options: list[tuple[Trait, float, int]]) -> dict[Trait, Price]:
        """What sets apart the wrong nodes that look most like the wanted ones."""
        lookalikes = self._candidates
        for _, cost, mask in options:
            keeps_all = self._count(lookalikes & mask & self._good)[0] == self._count(lookalikes & self._good)[0]
            if cost < 3.5 and keeps_all and lookalikes & mask & ~self._good:
                lookalikes &= mask
        return {
            trait._replace(negated=True): price.plus(2.2)
            for region, node in self._space.locate(lookalikes & ~self._good, 4)
            for trait, price in traits_of(region.page, node, region.scope).items()
            if trait.relation in ("at", "inside", "holds") and trait.level <= 2
        }

    def _by_position(self, fit: Fit) -> Iterator[Fit]:
        if not self._single:
            return
        groups = [fit.mask & window for window in self._space.windows]
        for pick, cost in _PICK_COSTS.items():
            if pick == 1 or all(region.is_whole for region in self._space.regions):
                kept = sum(_nth_bit(group, pick) for group in groups)
                if kept & self._good:
                    crowd = fit.wrong / self._support
                    yield self._fit(fit.traits, fit.cost + cost + 0.5 * log2(1 + crowd), kept, pick)


def _nth_bit(mask: int, place: int) -> int:
    if place < 0:
        return (1 << mask.bit_length()) >> 1
    for _ in range(place - 1):
        mask &= mask - 1
    return mask & -mask
