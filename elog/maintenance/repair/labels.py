"""What each page of a repair should give: by its labels, by recovery, or by the basic scan where that is sound.

What recovery has labelled gets a second look, since a mistake that a repair learns is never noticed again.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from elog.engine.diagnostics import did_you_mean
from elog.engine.dom.objects import WebObject
from elog.engine.model import (
    Data,
    Field,
    Keys,
    as_list,
    column,
    count_values,
    dotted,
    fields_of,
    is_surprising_gap,
    located,
    without_defaults,
)
from elog.engine.runtime.records import Problem
from elog.errors import UsageError
from elog.induction.learned_wrapper import misses
from elog.induction.learner.samples import learn_from, sample_of, told_apart
from elog.induction.rules.readings import spread
from elog.io.inputs.files import label_path, read_labels
from elog.maintenance.repair.versions import Contents
from elog.wrappers.ocer.learned import Sample
from elog.wrappers.output.differences import differences
from elog.wrappers.output.serialization import to_json
from elog.wrappers.result import Result

MAX_NEW_SAMPLES = 6
_SHOWN = 4
_RARE = 0.05
_SHRINKAGE = 3
_ENOUGH_RECORDS = 5


class RepairRefused(Exception):
    """Why no new version is offered."""


@dataclass(frozen=True, slots=True)
class VerifiedVersion:
    """A wrapper's new files, which are right on all the pages, and the lines that say what changes."""

    files: Contents
    changes: Sequence[str]
    notes: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class PageResult:
    """What a wrapper makes of a page."""

    scan: Result
    data: Data
    """With recovery: the best guess, if there is a doubt."""
    doubt: str | None = None


@dataclass(frozen=True, slots=True)
class RepairCase:
    sample: Sample
    """Its labels are what the page should give."""
    is_changed: bool
    """The basic scan is wrong on it."""
    reading: PageResult
    own_labels: Data

    def describe(self) -> Iterator[str]:
        if not self.is_changed:
            yield f"{self.sample.name}: the basic scan is right"
            return
        yield f"{self.sample.name}: {'has labels' if self.own_labels else 'relabelled by recovery'}"
        found = differences(self.sample.labels, self.reading.scan.data)
        yield from (f"  {difference}" for difference in found[:_SHOWN])
        if len(found) > _SHOWN:
            yield f"  and {len(found) - _SHOWN} more"
        if not found:
            yield from (f"  {problem}" for problem in self.reading.scan.problems[:1])


def read_pages(pages: Iterable[Any], base_url: str | None) -> list[tuple[Sample, str | None]]:
    """Each page with the user's labels, if there are any, and the `_status` that they state."""
    if isinstance(pages, str | bytes | os.PathLike):
        raise TypeError("`pages` is a list of paths, or of (page, labels) pairs")
    found = []
    for number, given in enumerate(pages, 1):
        page, labels, url = (*given, None, None)[:3] if isinstance(given, tuple | list) else (Path(given), None, None)
        if labels is None and isinstance(page, os.PathLike):
            beside = label_path(Path(page))
            labels = read_labels(beside) if beside != Path(page) and os.path.lexists(beside) else None
        sample = sample_of(page, {} if labels is None else labels, url, partial=False, name=f"page {number}")
        if base_url and not sample.url:
            sample = sample_of(sample.markup, sample.labels, base_url, partial=sample.partial, name=sample.name)
        found.append((sample, page, labels.get("_status") if labels else None))
    if not found:
        raise UsageError("name at least one page")
    samples, sources, statuses = zip(*found, strict=True)
    return list(zip(told_apart(samples, sources), statuses, strict=True))


def relabel(
    sample: Sample, status: str | None, fields: Sequence[Field], read: Callable[[Sample], PageResult]
) -> RepairCase | None:
    """None for a page whose labels say that it holds no data. Raises RepairRefused where nothing is sure."""
    check_labels(fields, sample.labels, sample.name)
    own = without_defaults(fields, sample.labels)
    if status not in (None, "success"):
        if not count_values(fields, own):
            return None
        raise RepairRefused(f"the labels of {sample.name} have a `_status` of {status}; correct them, and remove it")
    reading = read(sample)
    if reading.doubt and not own:
        raise RepairRefused(f"recovery is unsure of {sample.name}: {reading.doubt}; label the page, or leave it out")
    if sample.partial:
        own = _completed(fields, replace(sample, labels=own), reading)
        sample = replace(sample, partial=False)
    labels = _merged(fields, own, {} if reading.doubt else reading.data)
    is_sound = reading.scan.status == "success" and not differences(labels, reading.scan.data)
    return RepairCase(replace(sample, labels=reading.scan.data if is_sound else labels), not is_sound, reading, own)


def _completed(fields: Sequence[Field], sample: Sample, reading: PageResult) -> dict[str, Any]:
    """Partial labels with all the items of their lists: as the wrapper finds them, or else as they are learned."""

    def outputs() -> Iterator[Data]:
        yield from [reading.data] * (not reading.doubt) + [reading.scan.data] * (reading.scan.status == "success")
        with suppress(UsageError):
            yield learn_from([sample], ["structural"])[0].extract(sample.markup, sample.url, recover=False).data

    found = next((data for data in outputs() if not misses(sample, data)), None)
    if found is None:
        raise RepairRefused(f"the labels of {sample.name} are partial, and no rule finds their like; label more items")
    return _labelled_fields(fields, [sample.labels], found)


def _labelled_fields(fields: Sequence[Field], labels: Sequence[Data], data: Data) -> dict[str, Any]:
    """The data without the fields that none of the labels has."""
    kept = {}
    for field in (field for field in fields if any(field.key in own for own in labels)):
        kept[field.key] = value = data.get(field.key)
        if field.fields and value:
            inner = [record for own in labels for record in as_list(own.get(field.key))]
            records = [_labelled_fields(field.fields, inner, record) for record in as_list(value)]
            kept[field.key] = records if field.repeats else records[0]
    return kept


def junk(fields: Sequence[Field], cases: Sequence[RepairCase]) -> Iterator[str]:
    """Why a `success` that no label or sample vouches for is not believed. Optional fields make any page one."""
    values = {keys: field for keys, field in fields_of(fields) if not field.fields}
    if any(field.required and field.default is None and not field.repeats for field in values.values()):
        return
    given = {case.sample.markup: _values_in(values, case.reading.scan.data) for case in cases}
    for case in (case for case in cases if not case.is_changed and not case.own_labels):
        scan, own = case.reading.scan, given[case.sample.markup]
        empty = [f"`{dotted(keys)}`" for keys in values if not column(scan.data, keys)]
        others = [found for markup, found in given.items() if markup != case.sample.markup]
        instances = scan.trace().records.instances
        places = [instances.get(path) for keys in values for path, _ in located(scan.data, keys)]
        if 2 * len(empty) >= len(values) > 0:
            cause = f"they find no {', '.join(empty)}"
        elif any(own == found for found in others):
            cause = "they give the same values on another page"
        elif 2 * sum(map(_is_in_menu, places)) > len(places):
            cause = "most of what they find lies in its menus or its footer"
        else:
            continue
        yield f"the rules may not fit {case.sample.name}: {cause}; label the page, or leave it out"


def _values_in(fields: Iterable[Keys], data: Data) -> list[list[Any]]:
    return [column(data, keys) for keys in fields]


def _is_in_menu(value: object) -> bool:
    if not isinstance(value, WebObject):
        return False
    names = {value.doc.name(element) for element in value.elements_above()}
    return not names.isdisjoint(("nav", "footer")) and names.isdisjoint(("main", "article"))


def check_labels(fields: Sequence[Field], labels: Data, name: str, above: Keys = ()) -> None:
    known = {field.key: field for field in fields}
    for key, value in labels.items():
        path = dotted((*above, key))
        if key.startswith("_"):
            continue
        if key not in known:
            hint = did_you_mean(key, known) or "a repair keeps the model as it is"
            raise UsageError(f"the labels of {name} have `{path}`, and the wrapper does not; {hint}")
        field = known[key]
        if as_list(value) and field.type != "json" and isinstance(value, list) != field.repeats:
            raise UsageError(f"in the labels of {name}, `{path}` must {'' if field.repeats else 'not '}be a list")
        for record in as_list(value) if field.fields else ():
            if not isinstance(record, Mapping):
                raise UsageError(f"in the labels of {name}, `{path}` must hold records")
            check_labels(field.fields, record, name, (*above, key))


def _merged(fields: Sequence[Field], labels: Data, found: Data) -> dict[str, Any]:
    """The labels, with what was found where they are silent."""
    merged = {field.key: own[field.key] for field in fields for own in (found, labels) if field.key in own}
    for field in (field for field in fields if field.fields and field.key in labels):
        given, others = as_list(labels[field.key]), as_list(found.get(field.key))
        if given and len(given) == len(others):
            records = [_merged(field.fields, *pair) for pair in zip(given, others, strict=True)]
            merged[field.key] = records if field.repeats else records[0]
    return merged


def choose_samples(old: Sequence[Sample], cases: Sequence[RepairCase], room: int) -> list[Sample]:
    """The old ones are thinned evenly, so that each earlier layout is likely to keep one."""
    changed, sound = ([case.sample for case in cases if case.is_changed == wanted] for wanted in (True, False))
    new = [*spread(sound, 2), *spread(changed, MAX_NEW_SAMPLES)]
    return [*spread(old, max(2, room - len(new))), *new]


def doubt_of(problems: Sequence[Problem]) -> str | None:
    return "; ".join(map(str, problems[:2])) or None


def check_recovered(fields: Sequence[Field], cases: Sequence[RepairCase], samples: Sequence[Sample]) -> None:
    """Raises RepairRefused where a field that no label vouches for is plainly unlike that of the samples."""
    changed = [case for case in cases if case.is_changed]
    for keys, field in fields_of(fields):
        usual = list(filter(None, (column(sample.labels, keys) for sample in samples)))
        found = list(filter(None, (column(case.sample.labels, keys) for case in changed)))
        if not (usual and found) or any(column(case.own_labels, keys) for case in changed):
            continue
        most, least = max(map(len, found)), min(map(len, usual))
        if field.fields and field.repeats and most < _ENOUGH_RECORDS and _SHRINKAGE * most <= least:
            raise RepairRefused(
                f"recovery finds at most {most} of `{dotted(keys)}` on a page, and the samples have {least} or more; "
                "add a fuller page, or label one"
            )
        before, now = ([to_json(value) for values in pages for value in values] for pages in (usual, found))
        if not field.fields and len(now) > 2 and len(set(now)) == 1 and 2 * len(set(before)) > max(len(before), 2):
            raise RepairRefused(
                f"recovery finds {now[0]:.60} for every `{dotted(keys)}`, which varies in the samples; "
                "label a page, with null if the field is gone"
            )


def unseen_fields(fields: Sequence[Field], cases: Sequence[RepairCase], fills: Mapping[Keys, float]) -> list[str]:
    """Notes on the fields that no changed page has. Raises RepairRefused if that is unusual and unconfirmed."""
    changed, notes = [case for case in cases if case.is_changed], []
    for keys, _ in fields_of(fields):
        parents = sum(len(column(case.sample.labels, keys[:-1])) for case in changed)
        if not (fills.get(keys) and parents) or any(column(case.sample.labels, keys) for case in changed):
            continue
        is_confirmed = any(keys[-1] in record for case in changed for record in column(case.own_labels, keys[:-1]))
        if not is_confirmed and is_surprising_gap(fills[keys], parents, _RARE):
            raise RepairRefused(
                f"`{dotted(keys)}` was found on no changed page, though the samples have it; "
                "label it on one, as null if it is gone"
            )
        notes.append(f"no changed page has `{dotted(keys)}`, so its rules are not tested on the new layout")
    return notes


def cautions(fields: Sequence[Field], cases: Sequence[RepairCase]) -> Iterator[str]:
    """Where all seems well, and there is nothing to compare the pages with."""
    yield "note: with no labels and no companion, only the model was checked; look at the values"
    for keys, field in fields_of(fields):
        if not field.fields and not any(column(case.sample.labels, keys) for case in cases):
            yield f"note: `{dotted(keys)}` was found on no page; label it if it is there"


def absences(cases: Sequence[RepairCase], fills: Mapping[Keys, float]) -> Iterator[str]:
    """Where all seems well, an optional field may still have been lost."""
    for keys, fill in fills.items():
        parents = sum(len(column(case.sample.labels, keys[:-1])) for case in cases)
        if is_surprising_gap(fill, parents, _RARE) and not any(column(case.sample.labels, keys) for case in cases):
            yield f"note: `{dotted(keys)}` was found on no page, though the samples have it; label it if it is there"
