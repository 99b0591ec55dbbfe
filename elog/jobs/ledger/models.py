"""A model as the ledger keeps it, so that results can be exported after their wrapper has changed or gone."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from elog.errors import UsageError
from elog.model import Field, Model

_KEPT = ("key", "pattern", "cardinality", "type", "refers_to")


def as_json(model: Model) -> dict[str, Any]:
    def plain(field: Field) -> dict[str, Any]:
        return {name: getattr(field, name) for name in _KEPT} | {"fields": list(map(plain, field.fields))}

    return {"fields": list(map(plain, model.fields)), "custom_types": list(model.custom_types)}


def from_json(data: dict[str, Any]) -> Model:
    def field(plain: dict[str, Any]) -> Field:
        return Field(**{name: plain[name] for name in _KEPT}, fields=tuple(map(field, plain["fields"])))

    return Model(tuple(map(field, data["fields"])), {name: {} for name in data["custom_types"]})


def united(models: Sequence[Model]) -> Model:
    """One model that holds the records of all. Raises UsageError where they give one key different shapes."""
    custom_types = {name: schema for model in models for name, schema in model.custom_types.items()}
    return Model(_united(field for model in models for field in model.fields), custom_types)


def _united(fields: Iterable[Field]) -> tuple[Field, ...]:
    found: dict[str, Field] = {}
    for field in fields:
        first = found.setdefault(field.key, field)
        if (first.repeats, first.type, first.refers_to is None) != (field.repeats, field.type, field.refers_to is None):
            raise UsageError(f"the sources' models disagree about `{field.key}`; choose one source, or JSON")
        if first is not field:
            found[field.key] = replace(first, fields=_united([*first.fields, *field.fields]))
    return tuple(found.values())
