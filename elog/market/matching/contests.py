"""One source against another: blocking, comparing and weighing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from elog.market.matching.blocking import candidates, distinct
from elog.market.matching.comparing import Clue, compare
from elog.market.matching.records import NormalizedOffer
from elog.market.matching.vectors import Floats, Indices, Vectors, ranks
from elog.market.matching.weighing import weigh

Link = tuple[int, int]
"""Two records, by their places among those of all sources. The lower comes first."""
_TELLING_WORDS = Clue("name", "words that only one has", 0)
_EXPLAINED = 3


@dataclass(frozen=True)
class Contest:
    """The best few candidates of each record."""

    left: Indices
    right: Indices
    chances: Floats
    clues: Sequence[Clue]
    shares: Floats

    def above(self, chance: float) -> Iterator[tuple[Link, float]]:
        kept = self.chances > chance
        links = zip(self.left[kept].tolist(), self.right[kept].tolist(), strict=True)
        return zip(links, self.chances[kept].tolist(), strict=True)

    def evidence(self, link: Link) -> tuple[float, list[tuple[Clue, float]]] | None:
        """The pair's chance and what each clue added, if it was compared."""
        for at in np.flatnonzero((self.left == link[0]) & (self.right == link[1])):
            return float(self.chances[at]), list(zip(self.clues, self.shares[at].tolist(), strict=True))
        return None


def contest(
    everyone: Sequence[NormalizedOffer], ours: range, theirs: range, certain: Mapping[Link, bool]
) -> Contest | None:
    places = np.array([*ours, *theirs], np.intp)
    records, split = [everyone[place] for place in places.tolist()], len(ours)
    vectors = Vectors(records)
    told = {
        (a - ours.start, b - theirs.start + split): same
        for (a, b), same in certain.items()
        if a in ours and b in theirs
    }
    left, right = distinct(
        np.hstack([candidates(records, split, vectors), np.array([*told], np.intp).reshape(-1, 2).T])
    )
    if not len(left):
        return None
    known = np.array([_known(records, link, told) for link in zip(left.tolist(), right.tolist(), strict=True)], float)
    clues, values = compare(records, split, vectors, left, right)
    weights = np.array([clue.weight for clue in clues])
    chances, shares = weigh(left, right, values, weights, vectors.unshared(left, right), known)
    kept = (np.minimum(ranks(left, chances), ranks(right, chances)) < _EXPLAINED) | (known != 0)
    return Contest(places[left[kept]], places[right[kept]], chances[kept], [*clues, _TELLING_WORDS], shares[kept])


def _known(records: Sequence[NormalizedOffer], link: Link, told: Mapping[Link, bool]) -> int:
    if link in told:
        return 1 if told[link] else -1
    first, second = records[link[0]].barcode, records[link[1]].barcode
    return -1 if first and second and first != second else 0
