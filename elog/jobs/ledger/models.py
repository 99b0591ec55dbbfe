"""The models of a run's records, kept so that those can be exported after their wrapper has changed or gone."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any

from elog.engine.model import Field, Form, Model, XmlDocument, XmlName
from elog.errors import UsageError

_FIELD_KEYS = ("key", "pattern", "cardinality", "type", "refers_to")


def model_as_json(model: Model) -> dict[str, Any]:
    def plain(field: Field) -> dict[str, Any]:
        own = {name: getattr(field, name) for name in _FIELD_KEYS} | {"fields": list(map(plain, field.fields))}
        return own | ({"xml": asdict(field.xml)} if field.xml else {})

    xml = {"xml": asdict(replace(model.xml, schema=""))} if model.xml else {}
    return {"fields": list(map(plain, model.fields)), "custom_types": list(model.custom_types), **xml}


def model_from_json(data: dict[str, Any]) -> Model:
    def field(plain: dict[str, Any]) -> Field:
        xml = _xml_name(plain["xml"]) if "xml" in plain else None
        return Field(**{name: plain[name] for name in _FIELD_KEYS}, fields=tuple(map(field, plain["fields"])), xml=xml)

    xml = _xml_document(data["xml"]) if "xml" in data else None
    return Model(tuple(map(field, data["fields"])), {name: {} for name in data["custom_types"]}, xml=xml)


def _xml_document(plain: dict[str, Any]) -> XmlDocument:
    attributes = tuple((_xml_name(name), value) for name, value in plain["attributes"])
    return XmlDocument(_xml_name(plain["root"]), plain["is_list"], attributes)


def _xml_name(plain: dict[str, Any]) -> XmlName:
    currency = _xml_name(plain["currency"]) if plain["currency"] else None
    return replace(XmlName(**plain), currency=currency, forms=tuple(Form(*form) for form in plain["forms"]))


def merged_model(
    models: Sequence[Model], whose: str = "the sources' models", advice: str = "choose one source, or JSON"
) -> Model:
    """One model that holds the records of all. Raises UsageError where they give one key different shapes."""

    def merged(fields: Iterable[Field]) -> tuple[Field, ...]:
        found: dict[str, Field] = {}
        for field in fields:
            first = found.setdefault(field.key, field)
            if _is_empty(first) != _is_empty(field):  # in a schema's field, one source fills what the other does not
                found[field.key] = field if _is_empty(first) else first
                continue
            if _shape(first) != _shape(field):
                raise UsageError(f"{whose} disagree about `{field.key}`; {advice}")
            if first is not field:
                found[field.key] = replace(first, fields=merged([*first.fields, *field.fields]))
        return tuple(found.values())

    custom_types = {name: schema for model in models for name, schema in model.custom_types.items()}
    documents = {model.xml for model in models}
    xml = documents.pop() if len(documents) == 1 else None
    return Model(merged(field for model in models for field in model.fields), custom_types, xml=xml)


def _is_empty(field: Field) -> bool:
    return field.type == "any" and field.xml is not None


def _shape(field: Field) -> tuple[object, ...]:
    return field.repeats, field.type, field.refers_to is None
