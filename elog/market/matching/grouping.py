"""Joins linked records into products, the surest link first, and never into a product that contradicts itself."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from elog.market.matching.contests import Link
from elog.market.offers import Reason


@dataclass(slots=True)
class Group:
    members: list[int]
    sources: set[str]
    barcodes: set[str]
    refused: set[int] = field(default_factory=set)


class Groups:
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

    def all(self) -> list[list[int]]:
        return [sorted(group.members) for group in {id(group): group for group in self.of}.values()]
