"""The JSON Schema of a successful record."""

import re
from collections.abc import Sequence
from copy import deepcopy
from decimal import Decimal
from typing import Any

from elog.model import Constraints, Model
from elog.output.patterns import json_schema_pattern
from elog.output.shape import ShapeNode, count_range, distinct_names, resolve, walk

Schema = dict[str, Any]

_TYPES: dict[str | None, Schema] = {
    "text": {"type": "string"},
    # No format: a URL stays as written where no base is known.
    "url": {"type": "string"},
    "html": {"type": "string", "contentMediaType": "text/html"},
    "date": {"type": "string", "format": "date"},
    # No format: `date-time` demands a time zone, which a page need not give.
    "datetime": {"type": "string", "description": "An ISO 8601 date and time."},
    "int": {"type": "integer"},
    "number": {"type": "number"},
    "bool": {"type": "boolean"},
    "any": {"type": ["string", "number", "boolean"]},
}
_STATUS_KEYS: Schema = {
    "_source": {"type": "string"},
    "_status": {"const": "success"},
    "_recovered": {"type": "boolean"},
    "_evidence": {"type": "object"},
    "_problems": {
        "type": "array",
        "items": {
            "type": "object",
            "properties": {
                "code": {"type": "string"},
                "field": {"type": ["string", "null"]},
                "message": {"type": "string"},
                "why": {"type": "string"},
            },
            "required": ["code", "message"],
        },
    },
}


def json_schema(model: Model) -> Schema:
    """Draft 2020-12, for a record with or without its `_` keys."""
    return _JsonSchemaBuilder(model).document()


class _JsonSchemaBuilder:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._top = resolve(model)
        # Recursive records are defined by node, and registered types by name.
        wishes: dict[ShapeNode | str, str] = {}
        for node in walk(self._top):
            if node.references:
                wishes[node] = node.field.pattern
            elif node.type == "custom" and node.field.type:
                wishes[node.field.type] = node.field.type
        names = distinct_names([(re.sub(r"[^A-Za-z0-9]", "_", wish), True) for wish in wishes.values()], "_")
        self._definitions = dict(zip(wishes, names, strict=True))

    def document(self) -> Schema:
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **self._record(self._top)}
        schema["properties"] |= deepcopy(_STATUS_KEYS)
        if self._definitions:
            schema["$defs"] = {name: self._define(subject, name) for subject, name in self._definitions.items()}
        return schema

    def _define(self, subject: ShapeNode | str, name: str) -> Schema:
        if isinstance(subject, ShapeNode):
            return self._record(subject.children)
        schema = deepcopy(dict(self._model.custom_types[subject]))
        # With an id of its own, its references to "#/…" keep their meaning.
        return {"$id": f"urn:elog:type:{name}", **schema} if "$ref" in repr(schema) else schema

    def _record(self, nodes: Sequence[ShapeNode]) -> Schema:
        return {
            "type": "object",
            "properties": {node.key: self._field(node) for node in nodes},
            "required": [node.key for node in nodes],
            "patternProperties": {"^_": {}},
            "additionalProperties": False,
        }

    def _field(self, node: ShapeNode) -> Schema:
        schema = self._instance(node)
        least, most = count_range(node.field)
        # An inferred model never makes a failure, so it promises no value.
        inferred = self._model.inferred
        if not node.field.repeats:
            return schema if least and not inferred else _or_null(schema)
        if inferred:
            return {"type": "array", "items": _or_null(schema) if node.kind == "value" else schema}
        counts = {"minItems": least or None, "maxItems": most}
        return {"type": "array", "items": schema} | {key: count for key, count in counts.items() if count is not None}

    def _instance(self, node: ShapeNode) -> Schema:
        if node.target or node.references:
            return {"$ref": f"#/$defs/{self._definitions[node.target or node]}"}
        if node.kind == "record":
            return self._record(node.children)
        constraints = _constraints(Constraints() if self._model.inferred else node.field.constraints)
        if node.type == "custom" and node.field.type:
            return {"$ref": f"#/$defs/{self._definitions[node.field.type]}", **constraints}
        if node.type == "price":
            return {
                "type": "object",
                "properties": {"amount": {"type": "number", **constraints}, "currency": {"type": ["string", "null"]}},
                "required": ["amount", "currency"],
                "additionalProperties": False,
            }
        return deepcopy(_TYPES.get(node.type, {})) | constraints


def _or_null(schema: Schema) -> Schema:
    if "type" not in schema:
        return {"anyOf": [schema, {"type": "null"}]} if schema else schema
    types = schema["type"]
    return schema | {"type": [*types, "null"] if isinstance(types, list) else [types, "null"]}


def _constraints(constraints: Constraints) -> Schema:
    schema: Schema = {}
    for keyword, bound in (("minimum", constraints.min), ("maximum", constraints.max)):
        if isinstance(bound, str):
            # The standard has no bounds for dates. Ajv checks these, and other validators pass over them.
            schema[f"format{keyword.title()}"] = bound
        elif bound is not None:
            schema[keyword] = _json_number(bound)
    if constraints.pattern is not None:
        if pattern := json_schema_pattern(constraints.pattern):
            schema["pattern"] = pattern
        else:
            schema["$comment"] = f"Also matches the regular expression {constraints.pattern}"
    return schema


def _json_number(number: Decimal) -> int | float:
    return int(number) if number == int(number) else float(number)
