"""Learns the forward and the backward transducer."""

from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from elog.dom.objects import Element
from elog.dom.stream import Stream, compile_tokenizer
from elog.finding.outline import Outline
from elog.learning.tokenizers import Carriers, tokenizers
from elog.learning.tries import TrainingToken, Trie, padded
from elog.ocer.transducers import NONE, Direction, TransducerRule


@dataclass(frozen=True, slots=True)
class Transduction:
    tokenizer: str
    rules: dict[Direction, tuple[TransducerRule, ...]]
    accuracy: dict[Direction, dict[str, float]]
    """For each label, the F1 on pages that were left out in turn, or on the one sample."""


def learn_transducers(
    pages: Sequence[Outline], carriers: Carriers, directions: Sequence[Direction], in_tags: Set[str] = frozenset()
) -> Transduction:
    """`in_tags` are the labels whose values are in attributes."""
    labels: dict[tuple[Outline, int], list[str]] = {}
    for label, nodes in carriers.items():
        for place in dict.fromkeys(nodes):
            labels.setdefault(place, []).append(label)
    trials = [
        _Trial(t, [_tokens(page, t, labels) for page in pages], directions[0], carriers)
        for t in tokenizers(carriers, in_tags)
    ]
    best = min(sorted(trials, key=lambda trial: trial.badness(trial.fit))[:3], key=lambda t: t.badness(t.accuracy))
    found = [best, *(_Trial(best.tokenizer, best.pages, direction, carriers) for direction in directions[1:])]
    rules = {trial.trie.direction: tuple(trial.trie.rules) for trial in found}
    return Transduction(best.tokenizer, rules, {trial.trie.direction: trial.accuracy for trial in found})


def empty_cells(nodes: Sequence[tuple[Outline, int]]) -> list[tuple[Outline, int]]:
    """In the columns that these nodes fill. They take the column's label, as no context can tell them from the rest."""

    def column(page: Outline, cell: int) -> tuple[Outline, int, int]:
        return page, page.parent[page.parent[cell]], page.position[cell][0]

    counts = Counter(column(page, node) for page, node in nodes if page.tag[node] == "td")
    cells: dict[tuple[Outline, int, int], list[int]] = {key: [] for key, count in counts.items() if count > 1}
    for page in dict.fromkeys(page for page, *_ in cells):
        for cell in page.by_tag["td"]:
            cells.get(column(page, cell), []).append(cell)
    found = []
    for key, own in cells.items():
        empty = [(key[0], cell) for cell in own if not key[0].texts_in(cell)]
        found += empty if 2 * counts[key] > len(own) - len(empty) else []
    return found


def _tokens(page: Outline, tokenizer: str, labels: dict[tuple[Outline, int], list[str]]) -> list[TrainingToken]:
    stream = Stream(Element(page.doc.top, page.doc), compile_tokenizer(tokenizer))
    own = {position: labels.get((page, page.number[item.node]), ()) for position, item in stream.slots.items()}
    return padded(stream.symbols, {position: "+".join(sorted(names)) or NONE for position, names in own.items()})


class _Trial:
    """One tokenizer in one direction."""

    def __init__(
        self, tokenizer: str, pages: list[list[TrainingToken]], direction: Direction, carriers: Carriers
    ) -> None:
        self.tokenizer, self.pages = tokenizer, pages
        everything = [token for page in pages for token in page]
        self.trie = Trie(direction).grow(everything, everything)
        self.fit = {label: _f1(label, self.trie.verdicts) for label in carriers}

    @cached_property
    def accuracy(self) -> dict[str, float]:
        verdicts: Counter[tuple[str, str | None]] = Counter()
        for held in self.pages[:4] if len(self.pages) > 1 else ():
            rest = [token for page in self.pages if page is not held for token in page]
            verdicts += Trie(self.trie.direction).grow(rest, held).verdicts
        return {label: fit**2 * (_f1(label, verdicts) if verdicts else 1) for label, fit in self.fit.items()}

    def badness(self, scores: dict[str, float]) -> float:
        """Long contexts, and many of them, are learned by heart."""
        size = sum(len(rule.context) for rule in self.trie.rules if rule.label != NONE)
        return size / 25 - 3 * sum(scores.values())


def _f1(label: str, verdicts: Counter[tuple[str, str | None]]) -> float:
    counts = Counter[tuple[bool, bool]]()
    for (wanted, got), count in verdicts.items():
        counts[label in wanted.split("+"), label in (got or "").split("+")] += count
    right = 2 * counts[True, True]
    return right / (right + counts[True, False] + counts[False, True] or 1)
