"""A wrapper that was learned from samples."""

import os
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from elog.engine.runtime.records import Problem
from elog.io.inputs.files import write_whole
from elog.wrappers.extraction import Extraction, Options
from elog.wrappers.files import compiled_source
from elog.wrappers.ocer.file import dump
from elog.wrappers.ocer.learned import Learned, filled_patterns, keyed
from elog.wrappers.ocer.program import to_elog
from elog.wrappers.result import Evidence, Result
from elog.wrappers.wrapper import Wrapper, build

if TYPE_CHECKING:
    from elog.induction.recovery.driver import Recoverer


class LearnedWrapper(Wrapper):
    """From `elog.learn`, or from `elog.load` of an `.ocer` file."""

    def __init__(self, learned: Learned, name: str, options: Options) -> None:
        super().__init__(build(compiled_source(learned, name), options).extractor)
        self.learned, self._name = learned, name

    def __reduce__(self) -> tuple[Any, ...]:
        return LearnedWrapper, (self.learned, self._name, self.options)

    def result_of(
        self, extraction: Extraction, source: str | None, replay: Callable[[], Extraction], recover: bool
    ) -> Result:
        result = super().result_of(extraction, source, replay, recover)
        fields = dict(keyed(self.learned.fields))
        recovered = self._recoverer.review(extraction) if recover and self.learned.samples else None
        if recovered is None:
            filled = filled_patterns(self.learned.fields, [result.data])
            found = ((key, field) for key, field in fields.items() if field.type and field.pattern in filled)
            result.evidence = {key: Evidence((field.view,), field.confidence) for key, field in found}
            return result
        keys, records = {field.pattern: key for key, field in fields.items()}, recovered.extraction.records
        errors = [Problem("unsure", keys.get(pattern or ""), message) for pattern, message in recovered.uncertainties]
        if errors:
            errors = [*(problem for problem in result.problems if problem.code == "rejected"), *errors]
        result = Result(self.model, records.data, source, errors, records.problems, partial(self._again, result))
        result.recovered = True
        support = ((key, recovered.support.get(field.pattern)) for key, field in fields.items() if field.type)
        result.evidence = {key: Evidence(*own) for key, own in support if own}
        return result

    def _again(self, basic: Result) -> Extraction:
        extraction = basic.trace()
        recovered = self._recoverer.review(extraction)
        return recovered.extraction if recovered else extraction

    @cached_property
    def _recoverer(self) -> "Recoverer":
        from elog.induction.recovery.driver import Recoverer

        return Recoverer(self.learned, self.extractor)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes an `.ocer` file, whole or not at all."""
        write_whole(Path(path), dump(self.learned).encode())

    def to_elog(self) -> str:
        """Its basic scan, without recovery, as a program that runs on its own."""
        return to_elog(self.learned)

    def summary(self) -> str:
        """Its fields, their views and confidence, the number of rules, and the samples that it does not reproduce."""
        from elog.induction.learner.summary import summary

        return summary(self.learned, list(zip(self.learned.samples, self._misses, strict=True)))

    @cached_property
    def _misses(self) -> list[list[str]]:
        """For each sample, where the basic scan departs from its labels."""
        from elog.induction.learner.summary import misses

        found = []
        for sample in self.learned.samples:
            result = self.extract(sample.markup, sample.url, recover=False)
            own = misses(self.learned.fields, sample.labels, result.data, sample.partial)
            found.append([*own, *map(str, result.problems)])
        return found
