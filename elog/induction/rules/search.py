"""Finds the cheapest sets of traits that pick the wanted nodes and no others: a beam search over bit masks."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from math import log2
from typing import NamedTuple

from elog.induction.rules import marks
from elog.induction.rules.marks import Fragility, Mark, has_mark
from elog.induction.rules.outline import TOP, Outline, digits, grouped, mask_of, members, ones, words_in
from elog.induction.rules.traits import Trait, nodes_with, traits_of
from elog.text import squash

_ECHO, _OWN_ECHO = 5, 15
_BEAM = 10
_MAX_TRAITS = 5
_SPARSE = 40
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

    def among(self, nodes: Sequence[int]) -> Sequence[int]:
        """Those of the sorted nodes that lie in it."""
        return nodes[bisect_left(nodes, self.nodes.start) : bisect_left(nodes, self.nodes.stop)]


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
        scopes = grouped((region.page, region.scope) for region in regions)
        for page in scopes:
            self.offset[page] = sum(map(len, self.offset))
        self._scopes = {page: tuple(dict.fromkeys(own)) for page, own in scopes.items()}
        self._shifts = [self.offset[region.page] for region in regions]
        self._spans = [(r.nodes.start + s, r.nodes.stop + s) for r, s in zip(regions, self._shifts, strict=True)]
        self.is_whole = all(region.is_whole for region in regions)

    def numbers(self, region: int, nodes: Iterable[int]) -> list[int]:
        shift = self._shifts[region]
        return [node + shift for node in nodes]

    def mask(self, region: int, nodes: Iterable[int]) -> int:
        return mask_of(self.numbers(region, nodes))

    def having(self, trait: Trait) -> int:
        return sum(
            (nodes_with(page, trait, self._scopes[page]) & ((1 << len(page)) - 1)) << offset
            for page, offset in self.offset.items()
        )

    def nodes(self, mask: int) -> Iterator[tuple[int, ...]]:
        """For each region, its nodes in the mask."""
        bits = digits(mask)
        for (start, stop), shift in zip(self._spans, self._shifts, strict=True):
            yield tuple([number - shift for number in ones(bits, start, stop)])

    def nth(self, mask: int, place: int) -> int:
        """The mask of each region's node at a place, which counts from 1, or is -1 for the last."""
        bits = digits(mask)
        if place < 0:
            found = [bits.rfind("1", start, stop) for start, stop in self._spans]
        else:
            found = [bits.find("1", start, stop) for start, stop in self._spans]
        for _ in range(place - 1):
            found = [n if n < 0 else bits.find("1", n + 1, s) for n, (_, s) in zip(found, self._spans, strict=True)]
        return mask_of(number for number in found if number >= 0)


class _Tally:
    """Counts how far a set of nodes fills the bags. It keeps no mask for each bag, as one is as long as the page."""

    def __init__(self, space: Space, bags: Sequence[Bag]) -> None:
        numbered = [(set(space.numbers(bag.region, bag.nodes)), bag.wanted) for bag in bags]
        uses = Counter(number for own, _ in numbered for number in own)
        self.good = mask_of(uses)
        self._choices: list[tuple[set[int], int]] = []
        sure: list[int] = []
        for own, wanted in numbered:
            if len(own) <= wanted and all(uses[number] == 1 for number in own):
                sure += own
            else:
                self._choices.append((own, wanted))
        self._sure = mask_of(sure)

    def count(self, picked: int) -> tuple[int, int]:
        """The nodes that are wanted, and those that are more than their bag wants."""
        hits, doubles = (picked & self._sure).bit_count(), 0
        rest = set(members(picked & ~self._sure)) if self._choices else set()
        for own, wanted in self._choices:
            size = len(own & rest)
            if size > wanted:
                doubles += size - wanted
                size = wanted
            hits += size
        return hits, doubles


class Search:
    """`candidates` are the nodes that a rule without any trait would pick. `hint` holds words that suit the field."""

    def __init__(
        self, space: Space, candidates: int, bags: Sequence[Bag], *, single: bool, hint: frozenset[str] = frozenset()
    ) -> None:
        self._space, self._candidates = space, candidates
        self._single, self._hint = single, hint
        tally = _Tally(space, bags)
        self._good, self._count = tally.good, cache(tally.count)
        self._nth = cache(space.nth)
        self._total = sum(bag.wanted for bag in bags)
        self._support = len({bag.region for bag in bags})
        # How a lone value starts says nothing about the next, even if that is a word and a colon.
        lone = [(space.regions[bag.region].page, bag.nodes[0]) for bag in bags] if self._support == 1 else []
        texts = [page.text(node) for page, node in lone if squash(page.text(node)) in page.data_texts]
        self._openings = {text[: text.index(":") + 1] for text in texts if ":" in text}

    def fits(self, region: Region, seed: int) -> list[Fit]:
        """Rules that pick the seed, from exact ones to those that miss or overshoot."""
        known = traits_of(region.page, seed, region.scope)
        bare = self._fit((), 0.0, self._candidates)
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
            beam = sorted((fit for fit in grown.values() if fit.wrong), key=self._estimate)[:_BEAM]
            found += beam
        return found

    def _having(self, trait: Trait) -> int:
        """The candidates with a trait. Where they are a small part of a page, each is asked, and not the whole page."""
        if trait.relation != "at" or self._few is None:
            return self._space.having(trait) & self._candidates
        found = []
        for number, page, node in self._few:
            for _ in range(trait.level):
                node = page.parent[node]
            if has_mark(page, node, trait.mark) != trait.negated:
                found.append(number)
        return mask_of(found)

    @cached_property
    def _few(self) -> list[tuple[int, Outline, int]] | None:
        """Each candidate's number, page and node, unless they are many."""
        offsets, bits = self._space.offset, digits(self._candidates)
        if _SPARSE * self._candidates.bit_count() > sum(map(len, offsets)):
            return None
        return [(n, page, n - start) for page, start in offsets.items() for n in ones(bits, start, start + len(page))]

    def _confirmed(self, traits: dict[Trait, Fragility]) -> list[Fit]:
        """Where the tag alone would do here, a trait still guards against that tag elsewhere on other pages."""
        return [self._fit((trait,), cost, self._having(trait)) for cost, trait in self._by_cost(traits)[:20]]

    def _by_cost(self, traits: dict[Trait, Fragility]) -> list[tuple[float, Trait]]:
        return sorted((self._cost(trait, fragility), trait) for trait, fragility in traits.items())

    def _estimate(self, fit: Fit) -> float:
        missed = 1 - fit.hits / self._total
        return fit.cost + 1.6 * log2(1 + fit.wrong) + 30 * missed + 5 * (missed > 0)

    def _fit(self, traits: tuple[Trait, ...], cost: float, mask: int, pick: int | None = None) -> Fit:
        hits, doubles = self._count(mask & self._good)
        return Fit(traits, pick, cost, hits, (mask & ~self._good).bit_count() + (0 if self._single else doubles), mask)

    def _options(self, traits: dict[Trait, Fragility], must_keep: int = 0) -> list[tuple[Trait, float, int]]:
        """The traits that tell anything, with one for each set of nodes, or four where that set is exact."""
        by_mask: dict[int, list[tuple[Trait, float, int]]] = {}
        for cost, trait in self._by_cost(traits):
            mask = self._having(trait)
            if mask != self._candidates and mask & self._good and mask & must_keep == must_keep:
                by_mask.setdefault(mask, []).append((trait, cost, mask))
        return [option for mask, same in by_mask.items() for option in same[: 1 if mask & ~self._good else 4]]

    def _cost(self, trait: Trait, fragility: Fragility) -> float:
        suits = not trait.negated and bool(self._hint & marks.words(trait.mark.value))
        # More examples say nothing about what is absent from them.
        doubt = fragility.doubt * (0.3 if suits else 1) / (1 if trait.negated else self._support**2)
        # A rule that spells how the values start can find no other.
        echo = _OWN_ECHO if trait.mark.test == "starts" else _ECHO
        # A vocabulary's name for a value is meant, where a class may have the word by chance.
        is_meant = trait.mark.name == "itemprop" and marks.words(trait.mark.value) == self._hint
        bonus = suits * (1.2 if is_meant else 0.6)
        # Until there is a sale, the list price is the price too.
        is_former = self._hint == {"price"} and not trait.negated and marks.names_former_price(trait.mark.value)
        return fragility.base - bonus + doubt + 2 * is_former + echo * (not suits and self._echoes_data(trait.mark))

    def _echoes_data(self, mark: Mark) -> bool:
        """Samples may all be of one brand, say. Its name is then everywhere, and is no part of the template."""
        if mark.test == "starts" and mark.value in self._openings:
            return True
        is_wording = mark.test in ("text", "starts") or mark.name in ("href", "src", "alt", "title", "value")
        own = words_in(mark.value) if is_wording else None
        if not own or mark.value.endswith(":"):
            return False
        return all(2 * len(own & page.data_words) >= len(own) for page in self._space.offset)

    def _exceptions(self, options: list[tuple[Trait, float, int]]) -> dict[Trait, Fragility]:
        """What sets apart the wrong nodes that look most like the wanted ones."""
        lookalikes = self._candidates
        for _, cost, mask in options:
            keeps_all = self._count(lookalikes & mask & self._good)[0] == self._count(lookalikes & self._good)[0]
            if cost < 3.5 and keeps_all and lookalikes & mask & ~self._good:
                lookalikes &= mask
        wrong = zip(self._space.regions, self._space.nodes(lookalikes & ~self._good), strict=True)
        return {
            trait._replace(negated=True): fragility.plus(2.2)
            for region, node in islice(((region, node) for region, own in wrong for node in own), 4)
            for trait, fragility in traits_of(region.page, node, region.scope).items()
            if trait.relation in ("at", "inside", "holds") and trait.level <= 2
        }

    def _by_position(self, fit: Fit) -> Iterator[Fit]:
        if not self._single:
            return
        for pick, cost in _PICK_COSTS.items():
            if pick == 1 or self._space.is_whole:
                kept = self._nth(fit.mask, pick)
                if kept & self._good:
                    crowd = fit.wrong / self._support
                    yield self._fit(fit.traits, fit.cost + cost + 0.5 * log2(1 + crowd), kept, pick)
