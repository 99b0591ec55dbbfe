"""A wrapper that was learned from samples."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

from elog.extraction import Extraction
from elog.loading import compiled_source
from elog.ocer.learned import Learned, filled_patterns, keyed
from elog.ocer.program import to_elog
from elog.ocer.writing import dump
from elog.result import Evidence, Result
from elog.sources.wrapper_files import write_whole
from elog.wrapper import Options, Wrapper, build


class LearnedWrapper(Wrapper):
    """From `elog.learn`, or from `elog.load` of an `.ocer` file."""

    def __init__(self, learned: Learned, name: str, options: Options) -> None:
        compiled = build(compiled_source(learned, name), options)
        super().__init__(compiled._extractor, compiled._options)
        self._learned, self._name = learned, name

    def __reduce__(self) -> tuple[Any, ...]:
        return LearnedWrapper, (self._learned, self._name, self._options)

    def _reviewed(self, result: Result, extraction: Extraction, recover: bool) -> Result:
        filled = filled_patterns(self._learned.fields, [result.data])
        result.evidence = {
            key: Evidence((field.view,), field.confidence)
            for key, field in keyed(self._learned.fields)
            if field.type and field.pattern in filled
        }
        return result

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes an `.ocer` file, whole or not at all."""
        write_whole(Path(path), dump(self._learned).encode())

    def to_elog(self) -> str:
        """Its basic scan, without recovery, as a program that runs on its own."""
        return to_elog(self._learned)

    def summary(self) -> str:
        """Its fields, their views and confidence, the number of rules, and the samples that it does not reproduce."""
        from elog.learning.summary import summary

        return summary(self._learned, list(zip(self._learned.samples, self._misses, strict=True)))

    @cached_property
    def _misses(self) -> list[list[str]]:
        """For each sample, where the basic scan departs from its labels."""
        from elog.learning.summary import misses

        found = []
        for sample in self._learned.samples:
            result = self.extract(sample.markup, sample.url, recover=False)
            own = misses(self._learned.fields, sample.labels, result.data, sample.partial)
            found.append([*own, *map(str, result.problems)])
        return found
