"""Repairs a learned wrapper by learning it again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from elog.engine.diagnostics import ProgramError
from elog.engine.model import Keys
from elog.errors import UsageError
from elog.induction.learned_wrapper import LearnedWrapper, misses
from elog.induction.learner.samples import learn_from
from elog.maintenance.companions import is_under
from elog.maintenance.repair.labels import MAX_NEW_SAMPLES, PageResult, RepairCase, choose_samples, doubt_of
from elog.maintenance.repair.outcome import Mode, Refusal, VerifiedVersion, changes, tally
from elog.maintenance.repair.versions import Contents, content_of, last_revision
from elog.text import squash
from elog.wrappers.extraction import Options
from elog.wrappers.files import read_learned
from elog.wrappers.ocer.file import dump
from elog.wrappers.ocer.learned import LearnedField, Sample, walk
from elog.wrappers.output.differences import differences

MAX_SAMPLES = 12
"""A wrapper keeps no more, unless it was taught with more or needs them to be right."""
_ROUNDS = 3


class Retrainer:
    def __init__(self, path: Path, options: Options) -> None:
        self.read: Contents = {path: content_of(path)}
        self._path, self._options, self._old = path, options, read_learned(path)
        self._wrapper = LearnedWrapper(self._old, str(path), options)
        self.fields, self.samples = self._wrapper.model.fields, self._old.samples
        self.fills = dict(fills_of(self._old.fields))

    def reading(self, sample: Sample) -> PageResult:
        scan, result = (self._wrapper.extract(sample.markup, sample.url, recover=on) for on in (False, True))
        return PageResult(scan, result.data, doubt_of(result.problems))

    def draft(self, cases: Sequence[RepairCase], mode: Mode) -> VerifiedVersion:
        """Learns from a few pages, and adds those that it then gets wrong."""
        given = {case.sample.markup for case in cases}
        old = [sample for sample in self.samples if sample.markup not in given] if mode == "evolutionary" else []
        chosen = choose_samples(old, cases, max(MAX_SAMPLES, len(old)))
        for _ in range(_ROUNDS):
            wrapper, notes = self._learn(chosen)
            faults = [(case.sample, fault) for case in cases if (fault := _fault(wrapper, case))]
            faults += [(sample, fault) for sample in old if (fault := self._regression(wrapper, sample))]
            if not faults:
                text = "\n".join([*changes(self._old, wrapper.learned), tally(len(cases), len(old))])
                return VerifiedVersion({self._path: dump(wrapper.learned).encode()}, text, notes)
            if not (more := [sample for sample, _ in faults if sample not in chosen]):
                break
            chosen += more[:MAX_NEW_SAMPLES]
        raise Refusal(faults[-1][1])

    def _learn(self, samples: Sequence[Sample]) -> tuple[LearnedWrapper, list[str]]:
        old = self._old
        try:
            taught, notes = learn_from(samples, old.views)
            learned = replace(
                taught.learned,
                fields=_conformed(old.fields, taught.learned.fields, keep_rules="structural" in old.views),
                revision=max(old.revision, last_revision(self._path)) + 1,
                validation_threshold=old.validation_threshold,
                recovery_threshold=old.recovery_threshold,
            )
            if len({field.pattern for field in walk(learned.fields)}) < len(list(walk(learned.fields))):
                raise Refusal("the pages lack some of the model's records; add a page that has them all")
            return LearnedWrapper(learned, str(self._path), self._options), notes
        except (UsageError, ProgramError) as error:
            raise Refusal(f"the labels cannot be learned from: {error}") from None

    def _regression(self, wrapper: LearnedWrapper, sample: Sample) -> str | None:
        """What the old version got wrong on its own sample is not held against the new one."""
        before, after = (one.extract(sample.markup, sample.url, recover=False) for one in (self._wrapper, wrapper))
        known = misses(sample, before.data)
        # A label that is only spaced differently was learned right, and its value must stay.
        excused = [miss.path for miss in known if squash(str(miss.expected)) != squash(str(miss.actual))]
        if excused:
            found = (miss for miss in misses(sample, after.data) if miss not in known)
            faults = [str(miss) for miss in found if not is_under(miss.path, excused)]
        else:
            faults = [*map(str, differences(before.data, after.data))]
        if before.status == "success":
            faults += map(str, after.problems)
        return f"it would break the old sample {sample.name}: {faults[0]}" if faults else None


def fills_of(fields: Sequence[LearnedField], above: Keys = ()) -> Iterator[tuple[Keys, float]]:
    for field in fields:
        yield (*above, field.key), field.fill
        yield from fills_of(field.fields, (*above, field.key))


def _fault(wrapper: LearnedWrapper, case: RepairCase) -> str | None:
    sample = case.sample
    result = wrapper.extract(sample.markup, sample.url, recover=False)
    faults = [*differences(sample.labels, result.data), *result.problems]
    return f"the retrained wrapper is wrong on {sample.name}: {faults[0]}" if faults else None


def _conformed(
    old: Sequence[LearnedField], new: Sequence[LearnedField], *, keep_rules: bool
) -> tuple[LearnedField, ...]:
    """The new rules in the old model. Labels alone would not tell the type of a field that they lack, nor a link
    that the page writes in full from a text."""
    learned, fields = {field.key: field for field in new}, []
    for field in old:
        fresh = learned.get(field.key)
        if fresh is None or not (fresh.fill or fresh.rules or fresh.takes or fresh.fields):
            fields.append(_carried(field, fresh.pattern if fresh else field.pattern, keep_rules))
        elif (fresh.type is None, fresh.repeated) != (field.type is None, field.repeated):
            raise Refusal(f"the labels would change the shape of `{field.key}`")
        else:
            inner = _conformed(field.fields, fresh.fields, keep_rules=keep_rules)
            fields.append(replace(fresh, type=field.type, fields=inner))
    return tuple(fields)


def _carried(field: LearnedField, pattern: str, keep_rules: bool) -> LearnedField:
    """A field that no sample has any more keeps its structural rules, which may find it on other pages."""
    inner = tuple(_carried(one, one.pattern, keep_rules) for one in field.fields)
    kept = replace(field, pattern=pattern, view="structural", takes=(), fill=0.0, fields=inner)
    return kept if keep_rules else replace(kept, rules=(), spares=(), link="within")
