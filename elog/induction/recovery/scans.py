"""The paper's multi-scan recovery: the backward and the forward transducer in turn, with the content classifier."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, islice

from elog.engine.compiler.emitter import Fact
from elog.engine.dom.document import Document
from elog.engine.dom.objects import WebObject
from elog.engine.regexes import compile_regex
from elog.engine.syntax.printer import quote, show
from elog.induction.learner.scans import extractor_of, run_on
from elog.limits import Limits
from elog.wrappers.extraction import Extraction, Extractor
from elog.wrappers.ocer import program as bridge
from elog.wrappers.ocer.learned import NONE, Direction, Learned, classify, walk
from elog.wrappers.ocer.program import model_of

_MAX_SCANS = 8
TokenLabels = dict[WebObject, dict[str, str]]
"""For each token that holds data: its label by each view that gave one."""


def run_with(extractor: Extractor, document: Document, rows: Mapping[str, Sequence[Fact]]) -> Extraction:
    """A traced run that starts from these facts too."""
    return run_on(extractor.with_rows(rows), document, traced=True)


def shaping(learned: Learned, limits: Limits) -> Extractor:
    """The wrapper's model over given instances: recovered data is typed, nested and placed as any other."""
    relations = (f"@relation {field.pattern}(parent, recovered)" for field in walk(learned.fields))
    return extractor_of("\n".join([show(model_of(learned.fields)), *relations]), limits)


class MultiScan:
    """Each scan is one pass of the engine, with the labels that earlier ones settled as facts."""

    def __init__(self, learned: Learned, limits: Limits) -> None:
        self._learned = learned
        self._takes = {take.label: (field, take) for field in walk(learned.fields) for take in field.takes}
        self._labels = {d: sorted({rule.label for rule in rules}) for d, rules in learned.transducers.items()}
        self._scans = {d: extractor_of("\n".join(self._program(d)), limits) for d in sorted(learned.transducers)}

    def _program(self, direction: Direction) -> Iterator[str]:
        yield bridge.stream_rule(self._learned.tokenizer)
        # This derives nothing. It tells the compiler that the given facts hold tokens.
        yield f'settled(X, "") :- {bridge.STREAM}(T), context(T, "[^]", X).'
        yield from bridge.transducer_rules(direction, self._learned.transducers[direction])
        for label in self._labels[direction]:
            yield f"{bridge.label_pattern(direction, label)}(X) :- settled(X, {quote(label)})."

    def labels(self, document: Document) -> TokenLabels:
        found: TokenLabels = {}
        settled: dict[WebObject, str] = {}
        idle = 0
        for direction in islice(cycle(self._scans), _MAX_SCANS):
            before = len(settled)
            facts = run_with(self._scans[direction], document, {"settled": list(settled.items())}).database.facts
            for label in (label for label in self._labels[direction] if label != NONE):
                for (token,) in facts(bridge.label_pattern(direction, label)):
                    if settled.get(token, label) == label and self._is_valid(token, label):
                        settled[token] = found.setdefault(token, {})[direction] = label
            for (token,) in facts(f"{direction}_stuck"):
                guess = None if token in settled else self._by_content(token)
                if guess:
                    settled[token] = guess
                    if guess != NONE:
                        found[token] = {"content": guess}
            # Each direction gets a turn after the last new label.
            idle = idle + 1 if len(settled) == before else 1
            if idle >= len(self._scans) and (before == len(settled) or len(self._scans) == 1):
                break
        return found

    def _texts(self, token: WebObject, label: str) -> Sequence[str]:
        take = self._takes[label][1]
        text = (token.get(take.attribute) or "") if take.attribute else token.text
        return [text[start:end] for start, end in compile_regex(take.cut).spans(text)] if take.cut else [text]

    def _probability(self, token: WebObject, label: str) -> float | None:
        """None for a label that the classifier does not know, such as a record's."""
        if label not in self._takes or not self._learned.content or self._takes[label][0].type != "text":
            return None
        pattern = self._takes[label][0].pattern
        chances = (classify(self._learned.content, text).get(pattern, 1.0) for text in self._texts(token, label))
        return max(chances, default=None)

    def _is_valid(self, token: WebObject, label: str) -> bool:
        chances = (self._probability(token, part) for part in label.split("+"))
        return all(chance is None or chance >= self._learned.validation_threshold for chance in chances)

    def _by_content(self, token: WebObject) -> str | None:
        if not self._learned.content or not token.text:
            return None
        chances = {label: self._probability(token, label) or 0.0 for label in self._takes}
        chances[NONE] = classify(self._learned.content, token.text).get(NONE, 0.0)
        best = max(chances, key=lambda label: chances[label])
        return best if chances[best] >= self._learned.recovery_threshold else None
