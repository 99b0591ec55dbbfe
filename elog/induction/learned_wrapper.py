"""A wrapper that was learned from samples, and runs of generated rules on pages that are already parsed."""

import os
from collections.abc import Callable, Collection
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from elog.engine.compiler.linker import link
from elog.engine.diagnostics import Source
from elog.engine.dom.document import Document
from elog.engine.model import Data
from elog.engine.page import RawPage
from elog.engine.runtime.records import Problem
from elog.errors import InputError
from elog.io.inputs.files import write_whole
from elog.limits import Limits
from elog.terminal import aligned
from elog.wrappers.extraction import Extraction, Extractor, Options, assemble
from elog.wrappers.files import compiled_source, read_source
from elog.wrappers.ocer.file import dump
from elog.wrappers.ocer.learned import Learned, LearnedField, Sample, filled_patterns, keyed, walk
from elog.wrappers.ocer.program import to_elog
from elog.wrappers.output.differences import PARTIAL, Difference, differences
from elog.wrappers.result import Evidence, Result
from elog.wrappers.wrapper import Wrapper, build

if TYPE_CHECKING:
    from elog.induction.recovery.driver import Recoverer

_MISSES_SHOWN = 3


class LearnedWrapper(Wrapper):
    """A wrapper from `elog.learn`, or from `elog.load` of an `.ocer` file. It recovers from changes to its site."""

    needs_all_pages = True

    def __init__(self, learned: Learned, name: str, options: Options) -> None:
        super().__init__(build(compiled_source(learned, name), options).extractor)
        self.learned, self._name = learned, name

    def __reduce__(self) -> tuple[Any, ...]:
        return LearnedWrapper, (self.learned, self._name, self.options)

    def result_of(
        self,
        extraction: Extraction,
        source: str | None,
        replay: Callable[[], Extraction],
        recover: bool,
        disputed: Collection[LearnedField] = (),
    ) -> Result:
        result = super().result_of(extraction, source, replay, recover)
        fields = dict(keyed(self.learned.fields))
        recovered = self._recoverer.review(extraction, disputed) if recover and self.learned.samples else None
        if recovered is None:
            filled = filled_patterns(self.learned.fields, [result.data])
            found = ((key, field) for key, field in fields.items() if field.type and field.pattern in filled)
            result.evidence = {key: Evidence((field.view,), field.confidence) for key, field in found}
            return result
        keys = {field.pattern: key for key, field in fields.items()}
        records = self._recoverer.shaped(extraction, recovered).records
        errors = [Problem("unsure", keys.get(pattern or ""), message) for pattern, message in recovered.uncertainties]
        if errors:
            errors = [*(problem for problem in result.problems if problem.code == "rejected"), *errors]
        result = Result(
            self.model, records.data, source, errors, records.problems, partial(self._again, result, disputed)
        )
        result.recovered = True
        support = ((key, recovered.support.get(field.pattern)) for key, field in fields.items() if field.type)
        result.evidence = {key: Evidence(*own) for key, own in support if own}
        return result

    def _again(self, basic: Result, disputed: Collection[LearnedField]) -> Extraction:
        extraction = basic.trace()
        recovered = self._recoverer.review(extraction, disputed)
        return self._recoverer.shaped(extraction, recovered) if recovered else extraction

    @cached_property
    def _recoverer(self) -> "Recoverer":
        from elog.induction.recovery.driver import Recoverer

        return Recoverer(self.learned, self.extractor)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the wrapper to an `.ocer` file at `path`, whole or not at all. Raises OSError if that fails."""
        write_whole(Path(path), dump(self.learned).encode())

    def to_elog(self) -> str:
        """Its basic scan, without recovery, as a program that runs on its own."""
        return to_elog(self.learned)

    def summary(self) -> str:
        """Its fields, their views and confidence, the number of rules, and the samples that it does not reproduce."""
        learned, missed = self.learned, []
        for sample in learned.samples:
            result = self.extract(sample.markup, sample.url, recover=False)
            faults = [*map(str, misses(sample, result.data)), *map(str, result.problems)]
            if faults:
                more = "; …" if len(faults) > _MISSES_SHOWN else ""
                missed.append(f"  {sample.name}: {'; '.join(faults[:_MISSES_SHOWN])}{more}")
        counts = [f"{len(rules)} {direction}" for direction, rules in learned.transducers.items()]
        if "structural" in learned.views:
            counts.insert(0, f"{sum(len(field.rules) for field in walk(learned.fields))} structural")
        rows = [_summary_row(key, field) for key, field in keyed(learned.fields)]
        table = aligned([("field", "type", "view", "confidence"), *rows], left=4)
        total = f"reproduces {len(learned.samples) - len(missed)} of {len(learned.samples)} samples"
        return "\n".join([table, f"rules: {', '.join(counts)}", total, *missed])


def misses(sample: Sample, data: Data) -> list[Difference]:
    """Where the data departs from a sample's labels, as `elog test` judges it. A partial list may have more items."""
    return differences({**sample.labels, PARTIAL: sample.partial}, data)


def _summary_row(key: str, field: LearnedField) -> tuple[str, str, str, str]:
    kind = f"list of {field.type or 'records'}" if field.repeated else field.type or "record"
    if not field.fill and not field.rules:
        return key, kind, "none", "no sample has it"
    return (key, kind, "", "") if field.link == "self" else (key, kind, field.view, f"{field.confidence:.2f}")


def _refuse(*_: object) -> NoReturn:
    raise InputError("generated rules read nothing but their page")


def extractor_of(rules: str, limits: Limits | None = None, name: str = "<learned>") -> Extractor:
    return assemble(link(Source(name, rules), _refuse), Options(limits=limits or Limits()), rows={})


@cache
def standard_extractor(name: str) -> Extractor:
    return build(read_source(Path(name)), {}).extractor


def run_on(extractor: Extractor, document: Document, *, traced: bool = False) -> Extraction:
    return extractor.run(RawPage("", document.url), {}, _refuse, document=document, traced=traced)
