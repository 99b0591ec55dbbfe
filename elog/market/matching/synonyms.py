"""Learns which words mean the same, from sure matches in which one stands where the other does."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product

from elog.market.cleansing.vocabulary import COLOURS
from elog.market.matching.contests import Link
from elog.market.matching.records import NormalizedOffer

_LEAST_MATCHES = 6
_LEAST_FOR_A_SHORT_FORM = 3
_MOST_UNSHARED = 4


def learn_synonyms(records: Sequence[NormalizedOffer], sure: Iterable[Link]) -> dict[str, str]:
    swaps, unshared = Counter[tuple[str, str]](), Counter[str]()
    for first, second in sure:
        a, b = records[first], records[second]
        ours, theirs = _only_in(a, b), _only_in(b, a)
        unshared.update([*ours, *theirs])
        if len(ours) <= _MOST_UNSHARED >= len(theirs):
            swaps.update(_shorter_first(*words) for words in product(ours, theirs))
        for short, other in ((ours, b), (theirs, a)):
            swaps.update((word, long) for word in short if (long := _spelled_out(word, other.name)))
    likely = [
        (short, long)
        for (short, long), count in swaps.items()
        if count >= (_LEAST_FOR_A_SHORT_FORM if _abbreviates(short, long) else _LEAST_MATCHES)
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


def _abbreviates(short: str, long: str) -> bool:
    letters = iter(long)
    return short[0] == long[0] and all(letter in letters for letter in short)


def _shorter_first(first: str, second: str) -> tuple[str, str]:
    return (first, second) if (len(first), first) < (len(second), second) else (second, first)


def _spelled_out(acronym: str, words: list[str]) -> str | None:
    start = "".join(word[0] for word in words).find(acronym)
    return " ".join(words[start : start + len(acronym)]) if start >= 0 else None
