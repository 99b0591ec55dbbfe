"""Where the data of two wrappers differs, in the fields that both have."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from elog.model import Field
from elog.output.differences import Difference, differences


def unshared(fields: Sequence[Field], others: Sequence[Field], above: str = "") -> Iterator[str]:
    """The key paths of the fields that the other model lacks."""
    partners = {field.key: field for field in others}
    for field in fields:
        if field.key not in partners:
            yield above + field.key
        elif field.fields and partners[field.key].fields:
            yield from unshared(field.fields, partners[field.key].fields, f"{above}{field.key}.")


def disagreements(
    left: Mapping[str, Any], left_fields: Sequence[Field], right: Mapping[str, Any], right_fields: Sequence[Field]
) -> list[Difference]:
    """With the left side as the expected one."""
    return differences(_shared(left, left_fields, right_fields), _shared(right, right_fields, left_fields))


def _shared(record: Mapping[str, Any], fields: Sequence[Field], others: Sequence[Field]) -> dict[str, Any]:
    partners, kept = {field.key: field for field in others}, {}
    for field in (field for field in fields if field.key in partners):
        value, partner = record[field.key], partners[field.key]
        values = value if field.repeats else [] if value is None else [value]
        if field.fields and partner.fields:
            values = [_shared(inner, field.fields, partner.fields) for inner in values]
        # A single value agrees with a list of just that.
        kept[field.key] = values if field.repeats or partner.repeats else next(iter(values), None)
    return kept
