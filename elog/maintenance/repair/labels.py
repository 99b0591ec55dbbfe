"""Settles what each given page should give: by its labels, by recovery, or by the basic scan where that is sound."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from elog.engine.diagnostics import did_you_mean
from elog.engine.model import Data, Field, Keys, as_list, column, count_values, dotted, fields_of
from elog.engine.runtime.records import Problem
from elog.errors import UsageError
from elog.induction.learner.samples import sample_of
from elog.induction.rules.readings import spread
from elog.io.inputs.files import label_path, read_labels
from elog.maintenance.repair.outcome import Refusal
from elog.wrappers.ocer.learned import Sample
from elog.wrappers.output.differences import differences
from elog.wrappers.output.serialization import to_json
from elog.wrappers.result import Result

MAX_NEW_SAMPLES = 6
_SHOWN = 4


@dataclass(frozen=True, slots=True)
class Given:
    sample: Sample
    """Its labels are the user's; there may be none."""
    status: str | None
    """What its labels say of `_status`."""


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
    origin: Literal["labels", "recovery", "scan"]
    reading: PageResult
    own_labels: Data

    @property
    def is_changed(self) -> bool:
        return self.origin != "scan"

    def describe(self) -> Iterator[str]:
        if not self.is_changed:
            yield f"{self.sample.name}: the basic scan is right"
            return
        yield f"{self.sample.name}: {'relabelled by recovery' if self.origin == 'recovery' else 'has labels'}"
        found = differences(self.sample.labels, self.reading.scan.data)
        yield from (f"  {difference}" for difference in found[:_SHOWN])
        if len(found) > _SHOWN:
            yield f"  and {len(found) - _SHOWN} more"
        if not found:
            yield from (f"  {problem}" for problem in self.reading.scan.problems[:1])


def read_pages(pages: Iterable[Any], base_url: str | None) -> list[Given]:
    """Each is a path, `(page, labels)` or `(page, labels, url)`. Labels may be None."""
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
            sample = sample_of(sample.markup, sample.labels, base_url, partial=False, name=sample.name)
        found.append(Given(sample, labels.get("_status") if labels else None))
    if not found:
        raise UsageError("name at least one page")
    return found


def relabel(given: Given, fields: Sequence[Field], read: Callable[[Sample], PageResult]) -> RepairCase | None:
    """None for a page whose labels say that it holds no data. Raises Refusal where nothing is sure."""
    sample, own = given.sample, given.sample.labels
    check_labels(fields, own, sample.name)
    if given.status not in (None, "success"):
        if not count_values(fields, own):
            return None
        raise Refusal(f"the labels of {sample.name} have a `_status` of {given.status}; correct them, and remove it")
    reading = read(sample)
    if reading.doubt and not own:
        raise Refusal(f"recovery is unsure of {sample.name}: {reading.doubt}; label the page, or leave it out")
    labels = _merged(fields, own, {} if reading.doubt else reading.data)
    is_sound = reading.scan.status == "success" and not differences(labels, reading.scan.data)
    origin: Literal["labels", "recovery", "scan"] = "scan" if is_sound else "labels" if own else "recovery"
    return RepairCase(replace(sample, labels=reading.scan.data if is_sound else labels), origin, reading, own)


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


def share_right(fields: Sequence[Field], pairs: Iterable[tuple[Data, Data]]) -> float:
    """Of the expected values in these (expected, actual) pairs, the share that is there."""
    right = total = 0
    for expected, actual in pairs:
        for keys in (keys for keys, field in fields_of(fields) if not field.fields):
            wanted, got = (Counter(map(to_json, column(data, keys))) for data in (expected, actual))
            right, total = right + (wanted & got).total(), total + wanted.total()
    return right / total if total else 1.0
