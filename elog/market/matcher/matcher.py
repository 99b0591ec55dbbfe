"""Runs the steps of matching: scores pairs, joins them into products, and learns synonyms from the sure ones."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, product

from elog.market.cells import Pricing
from elog.market.headers import Roles
from elog.market.matcher.differences import are_far_apart
from elog.market.matcher.identity import name_of
from elog.market.matcher.memory import Memory, identify
from elog.market.matcher.pairs import Link, score_pairs
from elog.market.matcher.records import NormalizedOffer, records_of
from elog.market.offers import Key, Offer, Pair, Reason, check_known, roles_of
from elog.market.vocabulary import COLOURS, Vocabulary, abbreviates

_LEAST_MATCHES = 6
_LEAST_FOR_A_SHORT_FORM = 3
_MOST_UNSHARED = 4
_DOUBT = 0.15
"""A pair is doubtful if the decision on it has at least this chance of being wrong."""
_SURE = 0.9
_MOST_WITH_ONE_BARCODE = 20
"""In one source. More have a placeholder in common, not a product."""


@dataclass(slots=True)
class Group:
    members: list[int]
    sources: set[str]
    barcodes: set[str]
    refused: set[int] = field(default_factory=set)


class Groups:
    """Joins linked records into products, but never into one that contradicts itself."""

    def __init__(self, sources: Sequence[str], barcodes: Sequence[str | None], apart: Iterable[Link]) -> None:
        self.of = [
            Group([place], {source}, {code} if code else set())
            for place, (source, code) in enumerate(zip(sources, barcodes, strict=True))
        ]
        self.joined: dict[Link, tuple[float, Reason]] = {}
        """Every two members of a group, with the link that brought them together."""
        self._sources = sources
        for first, second in apart:
            self.of[first].refused.add(second)
            self.of[second].refused.add(first)

    def obstacle(self, link: Link, reason: Reason = "similarity") -> str | None:
        """Why the two cannot be joined. The surer the reason, the less stands in its way."""
        ours, theirs = self.of[link[0]], self.of[link[1]]
        if not ours.refused.isdisjoint(theirs.members):
            return "a decision keeps them apart"
        if reason != "decision" and ours.barcodes and theirs.barcodes and ours.barcodes.isdisjoint(theirs.barcodes):
            return "their barcodes differ"
        if reason == "similarity" and not ours.sources.isdisjoint(theirs.sources):
            return "one of them has a better partner"
        return None

    def join(self, link: Link, chance: float, reason: Reason) -> None:
        ours, theirs = sorted((self.of[link[0]], self.of[link[1]]), key=lambda group: -len(group.members))
        if ours is theirs or self.obstacle(link, reason):
            return
        for newcomer in theirs.members:
            self.of[newcomer] = ours
            for member in ours.members:
                if self._sources[member] != self._sources[newcomer]:
                    self.joined[min(member, newcomer), max(member, newcomer)] = chance, reason
        ours.members += theirs.members
        ours.sources |= theirs.sources
        ours.barcodes |= theirs.barcodes
        ours.refused |= theirs.refused

    def doubles(self, link: Link) -> Iterator[Link]:
        """The records of one source that joining the two would put into one product."""
        ours, theirs = self.of[link[0]], self.of[link[1]]
        if ours is not theirs and not ours.sources.isdisjoint(theirs.sources):
            pairs = product(ours.members, theirs.members)
            yield from (pair for pair in pairs if self._sources[pair[0]] == self._sources[pair[1]])

    def join_similar(self, chances: Mapping[Link, float], least: float) -> None:
        """The likeliest first."""
        for link in sorted(chances, key=chances.__getitem__, reverse=True):
            if chances[link] > least:
                self.join(link, chances[link], "similarity")

    def all(self) -> list[list[int]]:
        return [sorted(group.members) for group in {id(group): group for group in self.of}.values()]


def learn_synonyms(records: Sequence[NormalizedOffer], sure: Iterable[Link]) -> dict[str, str]:
    """From sure matches in which one word stands where the other does."""
    swaps, unshared = Counter[tuple[str, str]](), Counter[str]()
    for first, second in sure:
        a, b = records[first], records[second]
        ours, theirs = _only_in(a, b), _only_in(b, a)
        unshared.update([*ours, *theirs])
        if len(ours) <= _MOST_UNSHARED >= len(theirs):
            swaps.update(_shorter_first(*words) for words in product(ours, theirs))
        for short, other in ((ours, b), (theirs, a)):
            swaps.update(_acronyms(short, other.name))
    likely = [
        (short, long)
        for (short, long), count in swaps.items()
        if count >= (_LEAST_FOR_A_SHORT_FORM if abbreviates(short, long) else _LEAST_MATCHES)
        and count > 0.7 * max(unshared[short], unshared[long])
    ]
    # Words that always come together, as those of a brand do, cannot be told apart. An acronym explains itself.
    acronyms = {short: long for short, long in likely if " " in long}
    uses = Counter(word for pair in likely for word in pair)
    pairs = {short: long for short, long in likely if uses[short] == uses[long] == 1}
    # Two words of one name are not two ways to say one thing.
    beside = {word for record in records for word in record.name if pairs.get(word) in record.name}
    return {short: long for short, long in pairs.items() if short not in beside} | acronyms


def _only_in(a: NormalizedOffer, b: NormalizedOffer) -> list[str]:
    words = (word for word in dict.fromkeys(a.name) if word.isalpha() and len(word) > 1 and word not in COLOURS)
    return [word for word in words if word not in b.text]


def _shorter_first(first: str, second: str) -> tuple[str, str]:
    return (first, second) if (len(first), first) < (len(second), second) else (second, first)


def _acronyms(candidates: list[str], words: list[str]) -> Iterator[tuple[str, str]]:
    """Those that are the initials of some of the words, each with those words."""
    initials = "".join(word[0] for word in words)
    for acronym in candidates:
        if acronym in initials:
            yield acronym, " ".join(words[initials.index(acronym) :][: len(acronym)])


class Matching:
    """The result of `match`.

    `pairs` are more likely one product than not, and `doubtful` are those worth a review. `products` join only what is
    beyond doubt: a pair without a `reason` is in two products until it is decided.
    """

    def __init__(
        self,
        offers: Iterable[Offer],
        memory: Memory,
        vocabulary: Vocabulary,
        pricing: Pricing,
        fresh: Collection[Key] | None = None,
    ) -> None:
        """If only some offers are `fresh`, the others are not joined with each other by similarity."""
        by_source: dict[str, dict[str, Offer]] = {}
        for offer in offers:
            by_source.setdefault(offer.source, {})[offer.id] = offer
        self.roles: dict[str, Roles] = {name: roles_of([*found.values()]) for name, found in by_source.items()}
        self._records: list[NormalizedOffer] = []
        self._offers: list[list[Offer]] = []  # of each record
        vocabulary = vocabulary.with_learned(memory.synonyms)
        spans = [self._add([*found.values()], memory, vocabulary, pricing) for found in by_source.values()]
        self._places = {offer.key: place for place, alike in enumerate(self._offers) for offer in alike}

        decided = self._decided(memory)
        same_barcode = dict.fromkeys(self._with_same_barcode(), True)
        certain = same_barcode | decided
        new = {*range(len(self._records))} if fresh is None else {self._places[key] for key in fresh}
        compared = (two for two in combinations(spans, 2) if not all(map(new.isdisjoint, two)))
        self._scored = list(filter(None, (score_pairs(self._records, *two, certain) for two in compared)))
        chances = {link: chance for each in self._scored for link, chance in each.above(_DOUBT / 10)}

        sources, barcodes = [alike[0].source for alike in self._offers], [each.barcode for each in self._records]
        self._groups = groups = Groups(sources, barcodes, (link for link, same in decided.items() if not same))
        self._join_known(memory, same_barcode, chances)
        chances = {
            link: chance for link, chance in chances.items() if link in groups.joined or not new.isdisjoint(link)
        }
        groups.join_similar(chances, 1 - _DOUBT)
        # Products feed the reports, so they are fixed before the pairs that are only likely are added.
        members = [[offer for place in group for offer in self._offers[place]] for group in groups.all()]
        settled = set(groups.joined)
        groups.join_similar(chances, 0.5)
        for link, chance in (second for each in self._scored for second in each.seconds.items()):
            if not new.isdisjoint(link) and len([*groups.doubles(link)]) == 1:
                groups.join(link, chance, "earlier run")  # as for those, a partner is no obstacle

        joined = {
            link: (max(chance, chances.get(link, 0)), why if link in settled else None)
            for link, (chance, why) in groups.joined.items()
        }
        self.pairs = [pair for link in sorted(joined) for pair in self._pairs(link, *joined[link])]
        self.doubtful = sorted(self._doubtful(joined, chances), key=lambda pair: abs(pair.score - 0.5))
        self.products = identify(members, self.roles, memory)
        memory.synonyms |= learn_synonyms(self._records, (link for link in joined if joined[link][0] > _SURE))
        self._joined = joined

    def explain(self, first: Key, second: Key) -> str:
        """Why two offers, each given as (source, id), were or were not matched."""
        check_known((first, second), self._places)
        link = _link(self._places[first], self._places[second])
        chance, shares = next(filter(None, (each.evidence(link) for each in self._scored)), (None, []))
        lines = [f"{key[0]} {key[1]}: {self._name_of(self._offers[self._places[key]][0])}" for key in (first, second)]
        lines.append(self._verdict(link, chance))
        for clue, share in sorted(shares, key=lambda pair: -abs(pair[1])):
            if abs(share) >= 0.05:
                lines.append(f"  {share:+5.1f}  {clue.field}: {clue.meaning}")
        for place, other in (link, link[::-1]):
            for partner in self._groups.of[place].members:
                offer = self._offers[partner][0]
                if partner not in link and offer.source == self._offers[other][0].source:
                    lines.append(f"partner in {offer.source}: {offer.id}: {self._name_of(offer)}")
        return "\n".join(lines)

    def _name_of(self, offer: Offer) -> str:
        return name_of(offer, self.roles[offer.source])

    def _verdict(self, link: Link, chance: float | None) -> str:
        difference = next((clue.meaning for each in self._scored if (clue := each.difference(link))), None)
        if link in self._joined:
            score, reason = self._joined[link]
            if reason is None:
                doubt = f"{difference}, so " if difference else ""
                return f"likely, score {score:.2f}: {doubt}they stay two products until you decide"
            through = ", through another source" if reason == "similarity" and (chance or 0) <= 0.5 else ""
            return f"matched by {reason}{through}, score {score:.2f}"
        if self._groups.of[link[0]] is self._groups.of[link[1]]:
            return "one product, which its source lists twice"
        if self._offers[link[0]][0].source == self._offers[link[1]][0].source:
            return "not compared: they are of one source"
        usual = "neither is among the other's best candidates" if chance is None else "they are too little alike"
        usual = difference or usual
        return f"not matched{'' if chance is None else f', score {chance:.2f}'}: {self._groups.obstacle(link) or usual}"

    def _add(self, offers: list[Offer], memory: Memory, vocabulary: Vocabulary, pricing: Pricing) -> range:
        """Offers that differ in nothing but their price share a record, or each would be the other's rival."""
        start, places = len(self._records), dict[object, int]()
        parted = {key for pair, same in memory.decisions.items() if not same for key in pair}
        records = records_of(offers, self.roles[offers[0].source], vocabulary, pricing)
        for offer, record in zip(offers, records, strict=True):
            can_share = record.compact and offer.key not in parted
            likeness = (record.compact, record.numbers, record.barcode) if can_share else offer.key
            place = places.setdefault(likeness, len(self._records))
            if place < len(self._records) and are_far_apart(record.price, self._records[place].price):
                place = len(self._records)  # a part or a pack under the product's name
            if place == len(self._records):
                self._records.append(record)
                self._offers.append([])
            self._offers[place].append(offer)
        return range(start, len(self._records))

    def _decided(self, memory: Memory) -> dict[Link, bool]:
        return {
            _link(self._places[first], self._places[second]): same
            for (first, second), same in memory.decisions.items()
            if first in self._places and second in self._places
        }

    def _with_same_barcode(self) -> Iterator[Link]:
        holders: dict[str, dict[str, list[int]]] = {}
        for place, record in enumerate(self._records):
            if record.barcode:
                holders.setdefault(record.barcode, {}).setdefault(self._offers[place][0].source, []).append(place)
        for by_source in holders.values():
            places = [place for found in by_source.values() for place in found]
            if max(map(len, by_source.values())) <= _MOST_WITH_ONE_BARCODE:
                yield from combinations(places, 2)
            else:
                for place in places:
                    self._records[place].barcode = None

    def _join_known(self, memory: Memory, same_barcode: Iterable[Link], chances: Mapping[Link, float]) -> None:
        """Decisions, then barcodes, then earlier products. None joins two offers of one source by way of a third."""
        groups, records = self._groups, self._records
        decided = self._join_decided(memory)
        numbers = {self._places[key]: number for key, number in memory.products.items() if key in self._places}

        def were_one(a: int, b: int) -> bool:
            has_one_barcode = records[a].barcode is not None and records[a].barcode == records[b].barcode
            return has_one_barcode or (a in numbers and numbers[a] == numbers.get(b))

        # Of a decided pair it is the later source's offer that moves, and the other keeps its partners.
        staying, moving = {first for first, _ in decided}, {second for _, second in decided}
        members: dict[int, list[int]] = {}
        for place, number in sorted(numbers.items()):
            members.setdefault(number, []).append(place)
        remembered = [link for places in members.values() for link in combinations(places, 2)]
        remembered.sort(key=lambda link: (not moving.isdisjoint(link), staying.isdisjoint(link), -chances.get(link, 0)))
        for link in sorted(same_barcode, key=lambda link: not moving.isdisjoint(link)):
            if all(records[a].barcode == records[b].barcode for a, b in groups.doubles(link)):
                groups.join(link, 1, "barcode")
        for link in remembered:
            if all(were_one(*pair) for pair in groups.doubles(link)):
                groups.join(link, chances.get(link, 0), "earlier run")

    def _join_decided(self, memory: Memory) -> list[Link]:
        """The latest first, as it overrules the earlier ones. Return every decided pair."""
        groups, decided = self._groups, self._decided(memory)
        known = (pair for pair in memory.decisions if all(key in self._places for key in pair))
        rounds = {_link(self._places[a], self._places[b]): memory.rounds.get((a, b), 0) for a, b in known}
        across = {link for link in decided if self._offers[link[0]][0].source != self._offers[link[1]][0].source}
        latest: dict[int, int] = {}  # the round that gave each record its first partner
        for link in sorted(filter(decided.get, decided), key=lambda link: (link in across, -rounds[link])):
            members = (*groups.of[link[0]].members, *groups.of[link[1]].members)
            is_overruled = any(latest.get(place, 0) > rounds[link] for place in members)
            if link not in across or not is_overruled or not any(groups.doubles(link)):
                groups.join(link, 1, "decision")
                latest |= {place: rounds[link] for place in link if link in across and place not in latest}
        return list(decided)

    def _doubtful(
        self, joined: Mapping[Link, tuple[float, Reason | None]], chances: Mapping[Link, float]
    ) -> Iterator[Pair]:
        for link, (chance, reason) in joined.items():
            if reason is None or chance < 1 - _DOUBT:
                yield next(self._pairs(link, chance, reason))
        for link, chance in chances.items():
            if link in joined or self._groups.obstacle(link, "earlier run"):
                continue
            # One that would unseat a partner has to come closer.
            if chance > (0.5 - _DOUBT if self._groups.obstacle(link) else _DOUBT):
                yield next(self._pairs(link, chance, None))

    def _pairs(self, link: Link, chance: float, reason: Reason | None) -> Iterator[Pair]:
        for left, right in product(self._offers[link[0]], self._offers[link[1]]):
            yield Pair(left, right, (self._name_of(left), self._name_of(right)), chance, reason)


def _link(first: int, second: int) -> Link:
    return min(first, second), max(first, second)


def match(
    offers: Iterable[Offer],
    memory: Memory | None = None,
    *,
    vocabulary: Vocabulary | None = None,
    pricing: Pricing | None = None,
) -> Matching:
    """Find the offers of different sources that are the same product. `memory` is used, and brought up to date."""
    offers = list(offers)
    if memory:
        memory.follow(offers)
        memory.runs += 1
    return Matching(offers, memory or Memory(), vocabulary or Vocabulary(), pricing or Pricing())
