"""Drafts the next version of an `.elog` file, and of its companion."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from elog.columns import Data, Keys, column, dotted, field_at, fields_of, listed
from elog.companions.companion import Companion
from elog.companions.dependence import OTHER_DOCUMENTS, outside_input
from elog.companions.wrapper import AccompaniedWrapper
from elog.compiler.ir import ROOT
from elog.errors import UsageError
from elog.loading import companion_path, read_source
from elog.model import Field
from elog.ocer.learned import Sample
from elog.repairing.accompanying import MAX_SAMPLES, teach
from elog.repairing.changes import tally
from elog.repairing.editing.bench import BLANK, Version, VersionTester
from elog.repairing.editing.mending import mend
from elog.repairing.outcome import Mode, Refusal, VerifiedVersion
from elog.repairing.relabelling import PageResult, RepairCase, choose_samples, doubt_of
from elog.repairing.versions import content_of
from elog.result import Result
from elog.sources.files import encode_like
from elog.wrapper import Options, Wrapper, build


class Editor:
    def __init__(self, path: Path, options: Options) -> None:
        self._path, self._beside = path, companion_path(path)
        self.read = {file: content_of(file) for file in (path, self._beside)}
        self._written = build(read_source(path), options)
        self._written._bound()
        self.fields = self._written._model.fields
        self._accompanied = AccompaniedWrapper(self._written, self._beside)
        self._companion: Companion | str = "the wrapper has no companion"
        if self.read[self._beside] is not None:
            self._companion = self._accompanied.companion
        self._fills: Mapping[Keys, float] = {}
        self.fills: Mapping[Keys, float] = {}
        self.samples: list[Sample] = []
        if isinstance(self._companion, Companion) and self._accompanied.header:
            self._fills = self._accompanied.header.fills
            self.fills = {keys: fill for keys, fill in self._fills.items() if keys in self._companion.known}
            scans = ((sample, _extract(self._written, sample)) for sample in self._companion.learned.samples)
            self.samples = [replace(sample, labels=scan.data) for sample, scan in scans if scan.status == "success"]

    def reading(self, sample: Sample) -> PageResult:
        """What the companion cannot recover stays unlabelled. Its rules may work again once the others do."""
        scan = _extract(self._written, sample)
        if isinstance(self._companion, str):
            return PageResult(scan, scan.data, doubt_of(scan.problems) and f"{scan.problems[0]}, and {self._companion}")
        result, known = _extract(self._accompanied, sample), self._companion.known
        places = [(problem, field_at(problem.field, dict(fields_of(self.fields)))) for problem in result.problems]
        lost = {keys for _, keys in places if keys and keys not in known and result.recovered}
        doubt = doubt_of([problem for problem, keys in places if keys not in lost])
        return PageResult(scan, _without(self.fields, result.data, lost), doubt)

    def draft(self, cases: Sequence[RepairCase], mode: Mode) -> VerifiedVersion:
        given = {case.sample.markup for case in cases}
        old = [sample for sample in self.samples if sample.markup not in given] if mode == "evolutionary" else []
        changed, sound = ([case.sample for case in cases if case.is_changed == wanted] for wanted in (True, False))
        bench = VersionTester(self._written, changed, [*sound, *old], self._fills)
        version = mend(bench.original)
        for exhibit in bench.exhibits:
            if problems := _extract(version.wrapper, exhibit.sample).problems:
                raise Refusal(f"no edit was found that makes {exhibit.sample.name} a success: {problems[0]}")
        try:
            files = {self._path: encode_like(version.text, self.read[self._path] or b"", self._path)}
        except UnicodeEncodeError:
            raise Refusal(f"the edit has characters that {self._path} cannot hold; save it as UTF-8") from None
        notes = list(_unverified(version, changed))
        if self.read[self._beside] is not None:
            try:
                lesson = teach(version.wrapper, choose_samples(old, cases, MAX_SAMPLES))
                files[self._beside] = lesson.text.encode()
                notes += [f"in the companion, {note}" for note in lesson.notes]
            except UsageError as error:
                notes.append(f"the companion stays as it is: {str(error).splitlines()[-1]}")
        before, after = (text.removesuffix("\n").split("\n") for text in (bench.original.text, version.text))
        diff = difflib.unified_diff(before, after, str(self._path), str(self._path), n=1, lineterm="")
        return VerifiedVersion(files, "\n".join([*diff, tally(len(cases), len(old))]), notes)


def _extract(wrapper: Wrapper, sample: Sample) -> Result:
    return wrapper.extract(sample.markup, sample.url, pages=lambda _: BLANK)


def _without(fields: Sequence[Field], data: Data, lost: set[Keys], above: Keys = ()) -> Data:
    kept: dict[str, Any] = {}
    for field in (field for field in fields if (*above, field.key) not in lost):
        kept[field.key] = value = data[field.key]
        if field.fields and value:
            records = [_without(field.fields, record, lost, (*above, field.key)) for record in listed(value)]
            kept[field.key] = records if field.repeats else records[0]
    return kept


def _unverified(version: Version, changed: Sequence[Sample]) -> Iterator[str]:
    for keys in version.bench.fields:
        parents = [record for sample in changed for record in column(sample.labels, keys[:-1])]
        if parents and not any(keys[-1] in record for record in parents):
            yield f"`{dotted(keys)}` is neither labelled nor recovered, so check its values"
    if outside_input(version.linked, ROOT) == OTHER_DOCUMENTS:
        yield "the rules that lead to other documents are not tested"
