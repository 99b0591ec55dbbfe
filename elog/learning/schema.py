"""The shape that a set of labels has."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from elog.errors import UsageError
from elog.ocer.learned import LearnedField

MAX_DEPTH = 20
_RESERVED = re.compile(
    r"root|not|as|none|true|false|subelem|subatt|subtext|before|after|contains|encloses|preceding|following|context"
    r"|tokenize|tokenat|json|jsonld|stuck|labelled|token_stream|cannot_label|field_missing|page_landmark"
    r"|content_(?:split|unlikely|value|at|odd)|(?:forward|backward)_.*|.*_(?:box|found|try\d+|and_.*|take\d+)"
)
"""Names that the compiled program has a use for."""


def is_price(value: object) -> bool:
    return isinstance(value, Mapping) and set(value) == {"amount", "currency"} and _is_number(value["amount"])


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def items(label: Any) -> list[Any]:
    """A label as a list, without blanks."""
    found = label if isinstance(label, list | tuple) else [label]
    return [item for item in found if item is not None and (not isinstance(item, str) or item.strip())]


def infer_fields(labels: Sequence[Mapping[str, Any]]) -> tuple[LearnedField, ...]:
    """Each has its key, pattern and shape, and no rule yet. Raises UsageError on labels that disagree."""
    return _named(_fields(labels, ()), "", set())


def _fields(records: Sequence[Mapping[str, Any]], above: tuple[str, ...]) -> tuple[LearnedField, ...]:
    if len(above) > MAX_DEPTH:
        raise UsageError(f"the labels nest more than {MAX_DEPTH} deep")
    keys = dict.fromkeys(key for record in records for key in record)
    if wrong := [key for key in keys if not isinstance(key, str) or not key]:
        raise UsageError(f"a field's name must be a text that is not empty, not {wrong[0]!r}")
    fields = []
    for key in (key for key in keys if not key.startswith("_")):
        labels, path = [record[key] for record in records if key in record], ".".join((*above, key))
        values = [value for label in labels for value in items(label)]
        repeated = any(isinstance(label, list | tuple) and label for label in labels)
        repeated |= not values and any(isinstance(label, list | tuple) for label in labels)
        kinds = {_type_of(value, path) for value in values} or {"text"}
        kinds -= {"int"} if "number" in kinds else set()
        if len(kinds) > 1:
            shown = " and ".join(sorted(kind or "record" for kind in kinds))
            raise UsageError(f"the labels of `{path}` are of different kinds: {shown}")
        inner = _fields(values, (*above, key)) if None in kinds else ()
        if None in kinds and not inner:
            raise UsageError(f"the records of `{path}` have no fields")
        fields.append(LearnedField(key, key, repeated, kinds.pop(), inner))
    return tuple(fields)


def _type_of(value: object, path: str) -> str | None:
    if isinstance(value, Mapping):
        return "price" if is_price(value) else None
    if isinstance(value, str | bool):
        return "text" if isinstance(value, str) else "bool"
    if _is_number(value):
        return "number"
    hint = "; make the inner lists fields of records" if isinstance(value, list | tuple) else ""
    raise UsageError(f"a label of `{path}` is a {type(value).__name__}, which no field can hold{hint}")


def _named(fields: Sequence[LearnedField], parent: str, taken: set[str]) -> tuple[LearnedField, ...]:
    named = []
    for field in fields:
        name = next(n for n in _names(field.key, parent) if n not in taken and not _RESERVED.fullmatch(n))
        taken.add(name)
        named.append(replace(field, pattern=name))
    return tuple(replace(field, fields=_named(field.fields, field.pattern, taken)) for field in named)


def _names(key: str, parent: str) -> Iterator[str]:
    base = re.sub(r"\W+", "_", key).strip("_")
    base = base[:1].lower() + base[1:] if not base.isupper() else base.lower()
    if not re.match(r"[^\W\dA-Z_]", base):
        base = f"field_{base}".rstrip("_")
    yield base
    yield f"{parent}_{base}" if parent else f"{base}_"
    plain = base.replace("_", "")
    yield from (f"{plain}{number}" for number in range(2, 1_000_000))
