"""How far two answers for one field agree."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from elog.finding.outline import squash


class FieldAnswer:
    """The texts of a field's values."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self.keys = tuple(map(squash, texts))

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(self.keys)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", " ".join(self.texts).lower()))

    def share_of_words_in(self, vocabulary: frozenset[str]) -> float:
        own = [word for word in self.words if word.isalpha()]
        return sum(word in vocabulary for word in own) / (len(own) or 1)

    def exactly(self, other: "FieldAnswer") -> float:
        """The F1 over whole values."""
        return 2 * (self._counts & other._counts).total() / (len(self.keys) + len(other.keys) or 1)

    def roughly(self, other: "FieldAnswer") -> float:
        """1 only for the same values. The same words in other pieces, or with a site's name added, still count."""
        if self.keys == other.keys:
            return 1.0
        words = 2 * len(self.words & other.words) / (len(self.words) + len(other.words) or 1)
        sizes = sorted((len(self.keys), len(other.keys)))
        return max(0.9 * self.exactly(other) ** 2, 0.7 * words**2 * (sizes[0] / (sizes[1] or 1)) ** 0.5)
