"""Learns the forward and the backward transducer.

The tokenizer is adapted to the wrapper: the names and captions near its data become tokens of their own.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import NamedTuple

from elog.engine.dom.objects import Element
from elog.engine.dom.stream import ANY, NAME, TEXT, ContextItem, NameSet, Stream, caption, compile_tokenizer, tag_name
from elog.engine.dom.text import BLOCKS
from elog.induction.rules import marks
from elog.induction.rules.marks import caption_fragility, is_paging_link
from elog.induction.rules.outline import Outline, grouped
from elog.induction.rules.readings import spread
from elog.wrappers.ocer.learned import NONE, Direction, TransducerRule

_REACH = 32
_SAMPLE = 250
Carriers = Mapping[str, Sequence[tuple[Outline, int]]]
"""The labelled nodes, by label."""
_ATTRIBUTES = ("id", "itemprop", "property", "name", "rel", "data-testid")
_Branch = tuple[list["TrainingToken"], list["TrainingToken"], dict[int, ContextItem]]
"""The tokens that a context admits, the held-out ones that it admits, and the context."""


class TrainingToken(NamedTuple):
    """A token to label, within its page's symbols and labels. Both are padded, so that any offset can be read."""

    symbols: list[str]
    labels: list[str | None]
    position: int
    label: str


class _Question(NamedTuple):
    offset: int
    about_label: bool

    def answers(self, tokens: list[TrainingToken]) -> list[str]:
        offset, about_label = self
        return [(t.labels if about_label else t.symbols)[t.position + offset] or "" for t in tokens]


@dataclass
class Trie:
    """Grows a transducer's contexts until each has one label, so that its rules exclude one another.

    `held_out` tokens only follow the branches: `verdicts` counts their labels against those of their leaves.
    """

    direction: Direction
    rules: list[TransducerRule] = field(default_factory=list)
    verdicts: Counter[tuple[str, str | None]] = field(default_factory=Counter)

    def grow(self, tokens: list[TrainingToken], held_out: list[TrainingToken]) -> "Trie":
        pending = list(self._branches((tokens, held_out, {}), _Question(0, False)))[::-1]
        while pending:
            tokens, held, context = pending.pop()
            labels = Counter([token.label for token in tokens])
            question = self._next_question(tokens, context) if len(labels) > 1 else None
            if question is None:
                label = max(labels, key=lambda label: (labels[label], label != NONE)) if labels else NONE
                self.rules.append(TransducerRule(_spelled(context), label))
                self.verdicts.update([(token.label, label) for token in held])
            else:
                pending += list(self._branches((tokens, held, context), question))[::-1]
        return self

    def _branches(self, branch: _Branch, question: _Question) -> Iterator[_Branch]:
        tokens, held, context = branch
        given, held_given = question.answers(tokens), question.answers(held)
        answers = grouped(zip(given, tokens, strict=True))
        # Answers that lead to the same data are one branch, which keeps the examples of a label together.
        merged = grouped((frozenset({t.label for t in own} - {NONE}), name) for name, own in sorted(answers.items()))
        plain = merged.pop(frozenset(), [])
        choices = [NameSet.of(names) for names in merged.values()]
        varied = [c for c in choices if len(c.names) > 1 and any(len(answers[name]) == 1 for name in c.names)]
        data = len(tokens) - [token.label for token in tokens].count(NONE)
        if varied and question.offset and len(choices) == 1 and plain:
            # Where the data's answers vary, it is the others that are known.
            choices = [NameSet.of(plain, inverted=True), NameSet.of(plain)]
        elif question.offset and 2 * data > len(tokens) and len(context) > 2:
            choices += [NameSet.of(plain)] if plain else []  # amid data, an unknown context is an error
        else:
            choices.append(NameSet.of({name for choice in choices for name in choice.names}, inverted=True))
        admitted = {choice: set(filter(choice.admits, {*given, *held_given})) for choice in choices}
        unknown = set(held_given).difference(*admitted.values())
        self.verdicts.update((token.label, None) for token in _answering(unknown, held, held_given))
        for choice, names in admitted.items():
            if question.about_label:
                item = context[question.offset]._replace(label=choice)
            else:
                item = ContextItem(question.offset, choice)
            own, followers = _answering(names, tokens, given), _answering(names, held, held_given)
            yield own, followers, context | {question.offset: item}

    def _next_question(self, tokens: list[TrainingToken], context: dict[int, ContextItem]) -> _Question | None:
        """The question that best separates the labels for the context that it needs, or a sure step to it."""
        data = [token for token in tokens if token.label != NONE]
        plain = [token for token in tokens if token.label == NONE]
        sample = data[:: len(data) // _SAMPLE + 1] + plain[:: len(plain) // _SAMPLE + 1]
        # `Next` tells a link from `Previous`, which a first page does not show, so a link's own words win a tie.
        own_words = _Question(1, False) if any(map(_is_captioned_link, data)) else None
        best, best_merit = None, 0.0
        for side in (-1, 1):
            is_labelled = (side < 0) == (self.direction == "forward")
            steps, first_sure = 0.0, None
            for offset in range(side, side * _REACH, side):
                asked, symbol = context.get(offset), _Question(offset, False)
                questions = [] if asked else [symbol]
                is_open = is_labelled and (not asked or asked.label == ANY)
                if is_open and all(token.labels[token.position + offset] for token in tokens):
                    questions.append(_Question(offset, True))
                for question in questions:
                    separation, scatter = _quality(sample, question)
                    handicap = -0.1 if question == own_words else 0.22 * steps + 0.25 * (not is_labelled)
                    merit = separation * (1 - scatter) ** 3 / (1 + handicap)
                    if merit + 1e-6 * separation > best_merit:
                        needs_symbol = question.about_label and not asked
                        best = first_sure or (symbol if needs_symbol else question)
                        best_merit = merit + 1e-6 * separation
                    if not question.about_label:
                        first_sure = first_sure or (None if scatter else question)
                        steps += 1 + 2 * bool(scatter)
                if 1 / (1 + 0.22 * steps) < best_merit:
                    break
        return best


def _answering(wanted: set[str], tokens: list[TrainingToken], answers: list[str]) -> list[TrainingToken]:
    return list(compress(tokens, map(wanted.__contains__, answers)))


def _is_captioned_link(token: TrainingToken) -> bool:
    own, following = token.symbols[token.position : token.position + 2]
    return own == "<a>" and following.startswith('"')


def _quality(tokens: list[TrainingToken], question: _Question) -> tuple[float, float]:
    """The share of pairs of unlike labels that it separates, and how far it scatters the examples of one label."""
    cells = Counter(zip(question.answers(tokens), [token.label for token in tokens], strict=True))
    by_answer, by_label, answers = Counter[str](), Counter[str](), Counter[str]()
    for (answer, label), count in cells.items():
        by_answer[answer] += count
        by_label[label] += count
        answers[label] += 1
    before = len(tokens) ** 2 - sum(count**2 for count in by_label.values())
    after = sum(count**2 for count in by_answer.values()) - sum(count**2 for count in cells.values())
    spreads = [(answers[label] - 1) / by_label[label] ** 0.5 for label in by_label if label != NONE]
    return 1 - after / before if before else 0.0, min(0.9, max(spreads, default=0.0))


def _spelled(context: dict[int, ContextItem]) -> tuple[ContextItem, ...]:
    """A token that was not asked about may be any."""
    return tuple(context.get(offset, ContextItem(offset, ANY)) for offset in range(min(context), max(context) + 1))


@dataclass(frozen=True, slots=True)
class Transduction:
    tokenizer: str
    rules: dict[Direction, tuple[TransducerRule, ...]]
    accuracy: dict[Direction, dict[str, float]]
    """For each label, the F1 on pages that were left out in turn, or on the one sample."""


def learn_transducers(
    pages: Sequence[Outline], carriers: Carriers, directions: Sequence[Direction], in_tags: Set[str]
) -> Transduction:
    """`in_tags` are the labels whose values are in attributes."""
    labels = grouped((place, label) for label, nodes in carriers.items() for place in dict.fromkeys(nodes))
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
    symbols = [stream.symbols[0]] * _REACH + list(stream.symbols) + [stream.symbols[-1]] * _REACH
    names = {_REACH + slot: labels.get((page, page.number[item.node]), ()) for slot, item in stream.slots.items()}
    by_position = {position: "+".join(sorted(own)) or NONE for position, own in names.items()}
    row = list(map(by_position.get, range(len(symbols))))
    return [TrainingToken(symbols, row, position, label) for position, label in by_position.items()]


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
        """Long contexts, and many of them, are overfitted."""
        size = sum(len(rule.context) for rule in self.trie.rules if rule.label != NONE)
        return size / 25 - 3 * sum(scores.values())


def _f1(label: str, verdicts: Counter[tuple[str, str | None]]) -> float:
    counts = Counter[tuple[bool, bool]]()
    for (wanted, got), count in verdicts.items():
        counts[label in wanted.split("+"), label in (got or "").split("+")] += count
    right = 2 * counts[True, True]
    return right / (right + counts[True, False] + counts[False, True] or 1)


def tokenizers(carriers: Carriers, in_tags: Set[str]) -> list[str]:
    """From one that keeps every tag to one that keeps next to none. Learning picks the one that generalises best."""
    tags = {page.tag[node] for nodes in carriers.values() for page, node in nodes}
    slots = sorted({tag if tag == TEXT else tag_name(tag) for tag in tags})
    holders = {(page, text) for nodes in carriers.values() for page, node in nodes for text in page.texts_in(node)[:1]}
    common: set[str] = set()
    blocks: set[str] = set()
    for label, nodes in carriers.items():
        sample = spread(nodes, 30)
        common |= _link_words(sample) if label in in_tags else set()
        seen: Counter[str] = Counter()
        for page, node in sample:
            seen.update(set(_symbols_near(page, node, holders, len(sample))))
        common |= {symbol for symbol, count in seen.items() if count > 0.6 * len(sample)}
        blocks |= {page.tag[n] for page, node in sample for n in (node, *page.ancestors(node)[:5])} & BLOCKS
    base = [*(f"[{tag}]" if tag == TEXT else f"[<{tag}>]" for tag in slots), *sorted(common)]
    starts = [f"<{tag}>" for tag in sorted(blocks - set(slots))]
    ends = [f"</{tag}>" for tag in sorted(blocks | set(slots) - {TEXT})]
    return [" ".join([*base, *more]) for more in ([], starts, [*starts, *ends], ["<*>"], ["<*>", "</*>", TEXT])]


def _link_words(nodes: Sequence[tuple[Outline, int]]) -> set[str]:
    """Where the value is in a tag, the element's own text may be its caption, as `Next` is."""
    texts = {page.text(text) for page, node in nodes for text in page.texts_in(node)[:1]}
    is_fixed = len(texts) == 1 and (len(nodes) > 1 or is_paging_link(*nodes[0]))
    return {caption(text) for text in texts if len(text) <= 50} if is_fixed else set()


def _symbols_near(page: Outline, node: int, holders: set[tuple[Outline, int]], support: int) -> Iterator[str]:
    before = [n for n in range(max(1, node - 4), node) if page.tag[n] != TEXT]
    for element in {node, *page.ancestors(node)[:6], *before, *range(node + 1, min(node + 3, page.end[node]))}:
        tag, attributes = page.tag[element], page.attributes[element]
        names = [(".", n) for n in page.classes(element) if not (marks.is_state(n) or marks.is_for_looks(n))]
        names += [("#" if key == "id" else f"@{key}=", attributes[key]) for key in _ATTRIBUTES if key in attributes]
        names += [("@", key) for key in ("selected", "checked") if key in attributes]
        for sign, value in names if tag == tag_name(tag) else ():
            if re.fullmatch(NAME, value) and not marks.is_generated(value):
                yield f"<{tag}{sign}{value}>"
    first, past = page.texts_before[node], page.texts_before[page.end[node]]
    for text in (*page.texts[max(0, first - 3) : first + (past - first > 1)], *page.texts[past : past + 1]):
        fragility = caption_fragility(page, text)
        is_other_value = (page, text) in holders and text not in page.texts_in(node)
        if fragility and (support > 1 or fragility.doubt < 5) and not is_other_value:
            yield caption(page.text(text))
