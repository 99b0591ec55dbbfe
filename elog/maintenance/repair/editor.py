"""Drafts the next version of an `.elog` file, and of its companion."""

import difflib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from elog.engine.compiler.ir import ROOT
from elog.engine.dom.objects import text_of
from elog.engine.model import (
    Field,
    Keys,
    as_list,
    column,
    dotted,
    field_at,
    fields_of,
    located_in,
    without_defaults,
)
from elog.errors import ExtractionError, UsageError
from elog.io.inputs.files import encode_like
from elog.maintenance.companions import (
    OTHER_DOCUMENTS,
    AccompaniedWrapper,
    Companion,
    linked_fields,
    outside_input,
    without_fields,
)
from elog.maintenance.repair.companions import MAX_SAMPLES, train_companion
from elog.maintenance.repair.edits import Edits, FieldLearner
from elog.maintenance.repair.labels import (
    PageResult,
    RepairCase,
    RepairRefused,
    VerifiedVersion,
    choose_samples,
    doubt_of,
)
from elog.maintenance.repair.splices import at_end, beside, instead_of
from elog.maintenance.repair.trials import LabelledPage, Version, VersionTester, blank
from elog.maintenance.repair.versions import content_of
from elog.text import squash
from elog.wrappers.extraction import Options
from elog.wrappers.files import companion_path, read_source
from elog.wrappers.ocer.learned import Learned, Sample, walk
from elog.wrappers.ocer.program import field_rules
from elog.wrappers.result import Result
from elog.wrappers.wrapper import Wrapper, build

_MAX_TRIES = 400
"""Of each group of edits."""
_MAX_RIVALS = 4


def _search(version: Version) -> Version:
    """Edit one field at a time, from the top down, until all are right. Raises RepairRefused where no edit helps."""
    while version.wrong:
        keys, fault = version.wrong[0], version.fault(version.wrong[0])
        _check_labelled(version, keys)
        enclosing = (_relearned(version, keys[:size], keys) for size in range(len(keys), 0, -1))
        better = _edited(version, keys) or next(filter(None, enclosing), None)
        if not better:
            raise RepairRefused(f"no edit was found that makes `{dotted(keys)}` right on every page; {fault}")
        version = better
    return version


def _check_labelled(version: Version, keys: Keys) -> None:
    """An edit that no label vouches for might give any value at all."""
    name = dotted(keys)
    parents = [parent for labelled in version.tester.changed for parent in version.parents(keys, labelled)]
    if not parents:
        raise RepairRefused(f"`{name}` is broken, and nothing says what it should be: label it; {version.fault(keys)}")
    lacking = [parent.labelled for parent in parents if not as_list(parent.labels[keys[-1]])]
    if version.fields[keys].required and version.fields[keys].default is None and lacking:
        raise RepairRefused(
            f"the model requires `{name}`, and {lacking[0].sample.name} lacks it; a repair keeps the "
            "model as it is, so make the field optional yourself"
        )


def _edited(version: Version, keys: Keys) -> Version | None:
    """The best of the smallest edits. A record's count may be right by chance, so its values must be in it too."""
    best: tuple[tuple[int, int], Version] | None = None
    for texts in Edits(version, keys).groups():
        for rival in islice(_right_ones(version, keys, texts), _MAX_RIVALS):
            rank = _strays(rival, keys), len(rival.wrong)
            best = (rank, rival) if best is None or rank < best[0] else best
            if rank == (0, 0):
                break
        if best and not best[0][0]:
            break
    return best[1] if best else None


def _right_ones(version: Version, keys: Keys, texts: Iterable[str]) -> Iterator[Version]:
    seen = {version.text}
    for text in islice(texts, _MAX_TRIES):
        rival = None if text in seen else version.tester.version(text)
        if rival and _is_right_down_to(rival, keys):
            yield rival
        seen.add(text)


def _is_right_down_to(version: Version, keys: Keys) -> bool:
    order = list(version.tester.fields)
    return not any(map(version.fault, reversed(order[: order.index(keys) + 1])))


def _strays(version: Version, keys: Keys) -> int:
    """How many labelled texts lie outside the records that should hold them."""
    texts = [inner for inner, field in fields_of(version.tester.fields[keys].fields) if field.type == "text"]
    count = 0
    for labelled in version.tester.changed if texts else ():
        run = version.run(labelled)
        if isinstance(run, ExtractionError):
            continue
        for parent in version.parents(keys, labelled):
            places = located_in(parent.data, keys[-1], parent.path)
            for labels, (path, _) in zip(as_list(parent.labels[keys[-1]]), places, strict=False):
                held = squash(text_of(run.records.instances[path]))
                wanted = (squash(str(value)) for inner in texts for value in column(labels, inner))
                count += sum(text not in held and text in labelled.page.visible_text for text in wanted)
    return count


def _relearned(version: Version, top: Keys, keys: Keys) -> Version | None:
    """The last resort, as for records that have lost their container: the rules that `elog learn` would give for
    the field `top` and all in it. Each field that can keeps its own rules."""
    everything, changed = version.tester.pages, version.tester.changed
    for pages, keeps_old in [(changed, True)] * (changed != everything) + [(everything, False)]:
        texts = _learned_rules(version, top, pages)
        best = _with_rules(version, texts, keeps_old)
        if best and _is_right_down_to(best, keys):
            for pattern in list(texts)[::-1]:
                fewer = {name: text for name, text in texts.items() if name != pattern}
                rival = _with_rules(version, fewer, keeps_old)
                if rival and set(rival.wrong) <= set(best.wrong):
                    best, texts = rival, fewer
            if not (keeps_old and any(wrong[: len(top)] == top for wrong in best.wrong)):
                return best
    return None


def _learned_rules(version: Version, top: Keys, pages: Sequence[LabelledPage]) -> dict[str, str]:
    """By pattern, each with its helpers."""
    arities = version.wrapper.extractor.program.arities
    learned = FieldLearner(version, top, pages).learned()
    parent = version.pattern(top[:-1])
    texts = {field.pattern: list[str]() for field in walk([learned]) if field.rules or field.link == "self"}
    owners = sorted((field.pattern for field in walk([learned])), key=len, reverse=True)
    for rule in field_rules(Learned(()), [replace(learned, anchor=None)], parent, parent):
        head = rule.partition("(")[0]
        owner = next(name for name in owners if head == name or head.startswith(f"{name}_"))
        texts.get(owner, []).append(rule)
    return {name: "\n".join(_with_arities(rules, arities)) for name, rules in texts.items()}


def _with_arities(rules: Sequence[str], arities: Mapping[str, int]) -> Iterator[str]:
    """The learner writes every pattern with its parent, and the author may have left that out."""
    for rule in rules:
        for name in (name for name, arity in arities.items() if arity == 1):
            rule = rule.replace(f" {name}(_, ", f" {name}(")
            rule = f"{name}({rule.removeprefix(f'{name}(S, ')}" if rule.startswith(f"{name}(S, ") else rule
        yield rule


def _with_rules(version: Version, texts: Mapping[str, str], keeps_old: bool) -> Version | None:
    splices = []
    for pattern, text in texts.items():
        own = version.rules_of(pattern)
        if not own:
            splices.append(at_end(version.text, text))
        else:
            splices += [beside(own[-1], text)] if keeps_old else instead_of(own, text)
    return version.tester.version(version.definitions.spliced(splices))


class Editor:
    def __init__(self, path: Path, options: Options) -> None:
        self._path, self._beside = path, companion_path(path)
        self.read = {file: content_of(file) for file in (path, self._beside)}
        self._written = build(read_source(path), options)
        self._written.bind_params()
        self.unseen = linked_fields(self._written)
        self.fields = _fields_without(self._written.model.fields, self.unseen)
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

    def seen(self, sample: Sample) -> Sample:
        """Without the labels of linked pages."""
        return replace(sample, labels=without_fields(sample.labels, self.unseen))

    def reading(self, sample: Sample) -> PageResult:
        """What the companion cannot recover stays unlabelled. Its rules may work again once the others do."""
        scan = _extract(self._written, sample)
        if isinstance(self._companion, str):
            return PageResult(scan, scan.data, doubt_of(scan.problems) and f"{scan.problems[0]}, and {self._companion}")
        result, known = _extract(self._accompanied, sample), self._companion.known
        places = [(problem, field_at(problem.field, dict(fields_of(self.fields)))) for problem in result.problems]
        lost = {keys for _, keys in places if keys and keys not in known and result.recovered}
        doubt = doubt_of([problem for problem, keys in places if keys not in lost])
        return PageResult(scan, without_fields(result.data, lost), doubt)

    def draft(self, cases: Sequence[RepairCase], old: Sequence[Sample]) -> VerifiedVersion:
        """Raises RepairRefused unless the new version is right on the cases and on the old samples."""
        changed, sound = ([case.sample for case in cases if case.is_changed == wanted] for wanted in (True, False))
        tester = VersionTester(self._written, changed, [*sound, *old], self._fills)
        version = _search(tester.original)
        for labelled in tester.pages:
            problems = _extract(version.wrapper, labelled.sample).problems
            if problems:
                raise RepairRefused(f"no edit was found that makes {labelled.sample.name} a success: {problems[0]}")
        files = {self._path: encode_like(version.text, self.read[self._path] or b"", self._path)}
        notes = list(_unverified(version, changed))
        if self.read[self._beside] is not None:
            try:
                trained = train_companion(version.wrapper, choose_samples(old, cases, MAX_SAMPLES))
                files[self._beside] = trained.text.encode()
                notes += [f"in the companion, {note}" for note in trained.notes]
            except UsageError as error:
                notes.append(f"the companion stays as it is: {str(error).splitlines()[-1]}")
        before, after = (text.removesuffix("\n").split("\n") for text in (tester.original.text, version.text))
        diff = difflib.unified_diff(before, after, str(self._path), str(self._path), n=1, lineterm="")
        return VerifiedVersion(files, list(diff), notes)


def _extract(wrapper: Wrapper, sample: Sample) -> Result:
    """With what the page gives, and no defaults, since those would stand in for a field that is lost."""
    result, unseen = wrapper.extract(sample.markup, sample.url, pages=blank), linked_fields(wrapper)
    if unseen and result.status == "failure":
        own = [problem for problem in result.problems if not field_at(problem.field, unseen)]
        result = Result(result.model, result.data, result.source, (), own, result.replay)
    result.data = without_fields(without_defaults(wrapper.model.fields, result.data), unseen)
    return result


def _fields_without(fields: Sequence[Field], lost: set[Keys], above: Keys = ()) -> tuple[Field, ...]:
    kept = (field for field in fields if (*above, field.key) not in lost)
    return tuple(replace(field, fields=_fields_without(field.fields, lost, (*above, field.key))) for field in kept)


def _unverified(version: Version, changed: Sequence[Sample]) -> Iterator[str]:
    for keys in (keys for keys in version.tester.fields if keys not in version.tester.unseen):
        parents = [record for sample in changed for record in column(sample.labels, keys[:-1])]
        if parents and not any(keys[-1] in record for record in parents):
            yield f"`{dotted(keys)}` is neither labelled nor recovered, so check its values"
    if outside_input(version.linked, ROOT) == OTHER_DOCUMENTS:
        yield "the rules that lead to other documents are not tested"
