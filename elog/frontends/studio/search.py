"""The one search behind every gesture: the simplest rules that obey all that the user has shown, on all the pages.

What was shown is binding. What it implies for the other nodes and pages is a guess, which only ranks the rules.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from elog.frontends.studio.generator import Body, Match, Scopes
from elog.frontends.studio.guesses import MAX_SCOPES_COMPARED, Guess
from elog.induction.rules.generator import InducedRule, loss, rough_loss
from elog.induction.rules.marks import is_paging_link
from elog.induction.rules.outline import TOP, grouped, words_in
from elog.induction.rules.readings import Reading, spread

_MAX_RULES = 4
_MAX_TRIED = 14
_FURTHER_RULE = 4.0


@dataclass(frozen=True)
class RuleSearch:
    """Of the rules for a `single` value, a later one counts only where the earlier ones find nothing."""

    scopes: Scopes
    right: Mapping[Match, Reading]
    wrong: Set[Match] = frozenset()
    single: bool = False
    firmness: float = 0.0
    """The cost of any departure from a guess on the page in view, whose matches the user has seen."""

    def best(self, guesses: Sequence[Guess] = ()) -> list[Body] | None:
        """None if no rules obey the examples. Without a guess, the right nodes are all that is wanted."""
        ranked = []
        for guess in guesses or [Guess(self.right)]:
            wanted = {one: way for one, way in {**guess.nodes, **self.right}.items() if one not in self.wrong}
            guess = replace(guess, nodes=wanted)
            with _as_data(self.scopes, spread(list(wanted), MAX_SCOPES_COMPARED) if self.scopes.textual else ()):
                # A guess about the other pages may be wrong, so the pages that were shown are also searched alone.
                is_about_others = not {index for index, _ in wanted} <= set(self._shown)
                for among in dict.fromkeys([self._compared] * is_about_others + [self._shown or self._compared]):
                    for bodies in chain(self._covers(wanted, among, _MAX_RULES), self._by_layout):
                        matches = self._matches(bodies)
                        if self._obeys(matches):
                            ranked.append((guess.cost + _cost(bodies) + self._misfit(matches, guess), bodies))
        if not ranked:
            return self._by_position()
        return list(map(self.scopes.applied, min(ranked, key=lambda entry: entry[0])[1]))

    @cached_property
    def _shown(self) -> tuple[int, ...]:
        """The scopes that examples speak for: a single value's own, and all those on a page of a list's."""
        own = {index for index, _ in (*self.right, *self.wrong)}
        pages = set() if self.single else {self.scopes.regions[index].page for index in own}
        return tuple(i for i, region in enumerate(self.scopes.regions) if i in own or region.page in pages)

    @cached_property
    def _compared(self) -> tuple[int, ...]:
        everything = range(len(self.scopes.regions))
        return tuple(sorted({*self._shown, *spread(everything, MAX_SCOPES_COMPARED)}) if self.single else everything)

    def _covers(self, wanted: Mapping[Match, Reading], among: Sequence[int], room: int) -> Iterator[list[Body]]:
        """Single rules for the wanted nodes, and where none has them all, several that share them."""
        inside = set(among)
        ways = {one: way._replace(tag=self.scopes.tag(one)) for one, way in wanted.items() if one[0] in inside}
        kinds = [way for way, _ in Counter(ways.values()).most_common(_MAX_RULES)]
        for reading in kinds:
            some = sorted(one for one, way in ways.items() if way == reading)
            rules = self.scopes.induce(some, reading, among, single=self.single)
            rules.sort(key=lambda induced: rough_loss(induced, len(some)))
            clean = min((one for one in rules if not one.wrong), key=lambda one: loss([one], len(some)), default=None)
            yield from ([self._tried(induced)] for induced in rules[:_MAX_TRIED])
            if not clean:
                continue
            first = self._tried(clean)
            yield [first]
            filled = {index for index, _ in first.matches} if self.single else ()
            rest = {one: way for one, way in ways.items() if one not in first.matches and one[0] not in filled}
            if room > 1 and 0 < len(rest) < len(ways):
                left = [index for index in among if index not in filled]
                yield from ([first, *more] for more in self._covers(rest, left, room - 1))
            # The rules of a list have no order, and a later fallback has only what is left to choose from.
            if not self.single or room < _MAX_RULES:
                return

    @cached_property
    def _by_layout(self) -> list[list[Body]]:
        shown = next(iter(self.right.items()), None) if self.single else None
        return [[body] for body in self.scopes.by_layout(*shown, self._compared)] if shown else []

    def _tried(self, induced: InducedRule) -> Body:
        body = Body(induced.body(), induced.pick, induced.reading, cost=induced.cost)
        return self.scopes.applied(body, self._compared)

    def _matches(self, bodies: Sequence[Body]) -> set[Match]:
        found = set[Match]()
        for body in bodies:
            filled = {index for index, _ in found} if self.single else ()
            found.update(one for one in body.matches if one[0] not in filled)
        return found

    def _obeys(self, matches: Set[Match]) -> bool:
        pinned = {index for index, _ in self.right} if self.single else ()
        extra = (one for one in matches if one[0] in pinned and one not in self.right)
        return self.right.keys() <= matches and matches.isdisjoint(self.wrong) and not any(extra)

    def _misfit(self, matches: Set[Match], guess: Guess) -> float:
        in_view, compared = self.scopes.regions[0].page, set(self._compared)
        departures = (one for one in matches ^ guess.nodes.keys() if one[0] in compared)
        is_other = any(self.scopes.page(one) is in_view for one in departures)
        return self.firmness * is_other + (self._single_misfit if self.single else self._list_misfit)(matches, guess)

    def _single_misfit(self, matches: Set[Match], guess: Guess) -> float:
        """A wrong value is worse than none, and several are worse still."""
        found, expected, costs = grouped(matches), {index for index, _ in guess.nodes}, []
        for index in set(self._compared) - {index for index, _ in self.right}:
            nodes = found.get(index)
            if nodes:
                first = index, min(nodes)
                costs.append(12 * (len(nodes) > 1) + (first not in guess.nodes) * max(1, 10 * guess.near.get(first, 1)))
            else:
                costs.append(8.0 if index in expected or self.scopes.regions[index].scope != TOP else 3.0)
        is_flawed, has_several = any(cost >= 8 for cost in costs), any(len(own) > 1 for own in found.values())
        return 2 * sum(costs) / (len(costs) or 1) + 2 * is_flawed + 3 * has_several

    def _list_misfit(self, matches: Set[Match], guess: Guess) -> float:
        """A page that was shown counts in full, and all the others together for less."""
        found, expected = (grouped((self.scopes.page(one), one) for one in own) for own in (matches, guess.nodes))
        shown, total, others = {self.scopes.regions[index].page for index in self._shown}, 0.0, []
        for page in dict.fromkeys(region.page for region in self.scopes.regions):
            given, wanted = set(found.get(page, ())), set(expected.get(page, ()))
            if page in shown:
                total += 20 * len(given ^ wanted) / (len(wanted) or 1)
            else:
                errors = len(wanted - given) + len(given - wanted - guess.near.keys())
                others.append(errors / len(given | wanted) if wanted else 0.3 * bool(errors))
        return total + 14 * sum(others) / (len(others) or 1)

    def _by_position(self) -> list[Body] | None:
        if len(self.right) != 1:
            return None
        body = self.scopes.by_position(*next(iter(self.right.items())))
        return [body] if body.matches.isdisjoint(self.wrong) else None


def _cost(bodies: Sequence[Body]) -> float:
    return sum(body.cost for body in bodies) + _FURTHER_RULE * (len(bodies) - 1)


@contextmanager
def _as_data(scopes: Scopes, values: Sequence[Match]) -> Iterator[None]:
    """Meanwhile, no rule leans on a value's own words, as one would on a link to `/team/Celtics`."""
    for match in values:
        page = scopes.page(match)
        if page.text_size(match[1]) < 200 and not is_paging_link(page, match[1]):
            page.data_words |= words_in(page.text(match[1]))
    try:
        yield
    finally:
        for match in values:
            scopes.page(match).data_words = frozenset()
