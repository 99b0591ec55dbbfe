"""Repairs a learned wrapper by learning it again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from elog.engine.diagnostics import ProgramError
from elog.errors import UsageError
from elog.induction.learned_wrapper import LearnedWrapper, misses
from elog.induction.learner.samples import learn_from
from elog.maintenance.companions import is_under, learned_by_keys
from elog.maintenance.repair import labels
from elog.maintenance.repair.labels import PageResult, RepairCase, RepairRefused, VerifiedVersion
from elog.maintenance.repair.versions import Contents, content_of, last_revision
from elog.text import counted, squash
from elog.wrappers.extraction import Options
from elog.wrappers.files import read_learned
from elog.wrappers.ocer.file import dump
from elog.wrappers.ocer.learned import Learned, LearnedField, Sample, keyed, walk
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
        self.fills = {keys: field.fill for keys, field in learned_by_keys(self._old.fields).items()}

    def reading(self, sample: Sample) -> PageResult:
        scan, result = (self._wrapper.extract(sample.markup, sample.url, recover=on) for on in (False, True))
        return PageResult(scan, result.data, labels.doubt_of(result.problems))

    def draft(self, cases: Sequence[RepairCase], old: Sequence[Sample]) -> VerifiedVersion:
        """Learns from a few pages, and adds those that it then gets wrong. Raises RepairRefused if some stay wrong."""
        chosen = labels.choose_samples(old, cases, max(MAX_SAMPLES, len(old)))
        for _ in range(_ROUNDS):
            wrapper, notes = self._learn(chosen)
            faults = [(case.sample, fault) for case in cases for fault in _faults(wrapper, case.sample)[:1]]
            faults += [(sample, fault) for sample in old for fault in self._regressions(wrapper, sample)[:1]]
            if not faults:
                changes = list(_changes(self._old, wrapper.learned))
                return VerifiedVersion({self._path: dump(wrapper.learned).encode()}, changes, notes)
            more = [sample for sample, _ in faults if sample not in chosen]
            if not more:
                break
            chosen += more[: labels.MAX_NEW_SAMPLES]
        raise RepairRefused(faults[-1][1])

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
                raise RepairRefused("the pages lack some of the model's records; add a page that has them all")
            return LearnedWrapper(learned, str(self._path), self._options), notes
        except (UsageError, ProgramError) as error:
            raise RepairRefused(f"the labels cannot be learned from: {error}") from None

    def _regressions(self, wrapper: LearnedWrapper, sample: Sample) -> list[str]:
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
        return [f"it would break the old sample {sample.name}: {fault}" for fault in faults]


def _faults(wrapper: LearnedWrapper, sample: Sample) -> list[str]:
    result = wrapper.extract(sample.markup, sample.url, recover=False)
    faults = [*differences(sample.labels, result.data), *result.problems]
    return [f"the retrained wrapper is wrong on {sample.name}: {fault}" for fault in faults]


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
            raise RepairRefused(f"the labels would change the shape of `{field.key}`")
        else:
            inner = _conformed(field.fields, fresh.fields, keep_rules=keep_rules)
            fields.append(replace(fresh, type=field.type, fields=inner))
    return tuple(fields)


def _carried(field: LearnedField, pattern: str, keep_rules: bool) -> LearnedField:
    """A field that no sample has any more keeps its structural rules, which may find it on other pages."""
    inner = tuple(_carried(one, one.pattern, keep_rules) for one in field.fields)
    kept = replace(field, pattern=pattern, view="structural", takes=(), fill=0.0, fields=inner)
    return kept if keep_rules else replace(kept, rules=(), spares=(), link="within")


def _changes(old: Learned, new: Learned) -> Iterator[str]:
    """How two versions differ, for a person to read."""
    yield f"revision {old.revision} -> {new.revision}, with {counted(len(new.samples), 'sample')}"
    unchanged = []
    for (key, before), (_, after) in zip(keyed(old.fields), keyed(new.fields), strict=True):
        removed, added = _rules(before), _rules(after)
        if removed == added:
            unchanged.append(key)
            continue
        yield f"  {key}"
        yield from (f"    {' ' if rule in added else '-'} {rule}" for rule in removed)
        yield from (f"    + {rule}" for rule in added if rule not in removed)
    if unchanged:
        yield f"  unchanged: {', '.join(unchanged)}"
    for direction, rules in new.transducers.items():
        earlier, later = set(map(str, old.transducers.get(direction, ()))), set(map(str, rules))
        if earlier != later:
            new_rules = counted(len(later - earlier), "rule")
            yield f"  {direction} transducer: {new_rules} added, {len(earlier - later)} removed"


def _rules(field: LearnedField) -> list[str]:
    if field.view != "structural":
        return [f"the {field.view} transducer"]
    where = "" if field.link == "within" else f" ({field.link})"
    return [rule.body + f" [{rule.pick}]" * bool(rule.pick) + where for rule in field.rules]
