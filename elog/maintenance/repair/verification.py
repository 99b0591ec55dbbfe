"""A second look at what recovery has labelled. A mistake that a repair learns is never noticed again."""

from collections.abc import Iterator, Mapping, Sequence

from elog.engine.model import Field, Keys, column, dotted, fields_of, is_surprising_gap
from elog.maintenance.repair.labels import RepairCase
from elog.maintenance.repair.outcome import Refusal
from elog.wrappers.ocer.learned import Sample
from elog.wrappers.output.serialization import to_json

_RARE = 0.05
_SHRINKAGE = 3
_ENOUGH_RECORDS = 5


def check_recovered(fields: Sequence[Field], cases: Sequence[RepairCase], samples: Sequence[Sample]) -> None:
    """Raises Refusal where a field that no label vouches for is plainly unlike that of the samples."""
    changed = [case for case in cases if case.is_changed]
    for keys, field in fields_of(fields):
        usual = [values for sample in samples if (values := column(sample.labels, keys))]
        found = [values for case in changed if (values := column(case.sample.labels, keys))]
        if not (usual and found) or any(column(case.own_labels, keys) for case in changed):
            continue
        most, least = max(map(len, found)), min(map(len, usual))
        if field.fields and field.repeats and most < _ENOUGH_RECORDS and _SHRINKAGE * most <= least:
            raise Refusal(
                f"recovery finds at most {most} of `{dotted(keys)}` on a page, and the samples have {least} or more; "
                "add a fuller page, or label one"
            )
        before, now = ([to_json(value) for values in pages for value in values] for pages in (usual, found))
        if not field.fields and len(now) > 2 and len(set(now)) == 1 and 2 * len(set(before)) > max(len(before), 2):
            raise Refusal(
                f"recovery finds {now[0]:.60} for every `{dotted(keys)}`, which varies in the samples; "
                "label a page, with null if the field is gone"
            )


def unseen_fields(fields: Sequence[Field], cases: Sequence[RepairCase], fills: Mapping[Keys, float]) -> list[str]:
    """Notes on the fields that no changed page has. Raises Refusal if that is unusual, and no label confirms it."""
    changed, notes = [case for case in cases if case.is_changed], []
    for keys, _ in fields_of(fields):
        parents = sum(len(column(case.sample.labels, keys[:-1])) for case in changed)
        if not (fills.get(keys) and parents) or any(column(case.sample.labels, keys) for case in changed):
            continue
        is_confirmed = any(keys[-1] in record for case in changed for record in column(case.own_labels, keys[:-1]))
        if not is_confirmed and is_surprising_gap(fills[keys], parents, _RARE):
            raise Refusal(
                f"`{dotted(keys)}` was found on no changed page, though the samples have it; "
                "label it on one, as null if it is gone"
            )
        notes.append(f"no changed page has `{dotted(keys)}`, so its rules are not tested on the new layout")
    return notes


def absences(cases: Sequence[RepairCase], fills: Mapping[Keys, float]) -> Iterator[str]:
    """Where all seems well, an optional field may still have been lost."""
    for keys, fill in fills.items():
        parents = sum(len(column(case.sample.labels, keys[:-1])) for case in cases)
        if is_surprising_gap(fill, parents, _RARE) and not any(column(case.sample.labels, keys) for case in cases):
            yield f"note: `{dotted(keys)}` was found on no page, though the samples have it; label it if it is there"
