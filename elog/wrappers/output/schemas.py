"""A model as a JSON Schema and as an XML Schema."""

import json
import math
import re
from collections.abc import Sequence
from copy import deepcopy
from decimal import Decimal
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from elog.engine.compiler.constraints import spelled
from elog.engine.model import Constraints, Field, Model
from elog.engine.schemas import JSON_NOTE, XML_NOTES
from elog.wrappers.output.patterns import json_schema_pattern, xml_schema_pattern
from elog.wrappers.output.rows import ShapeNode, count_range, distinct_names, resolve, walk
from elog.wrappers.output.xml import element_names

Schema = dict[str, Any]

_JSON_TYPES: dict[str | None, Schema] = {
    "text": {"type": "string"},
    # No format: a URL stays as written where no base is known.
    "url": {"type": "string"},
    "html": {"type": "string", "contentMediaType": "text/html"},
    "markdown": {"type": "string", "contentMediaType": "text/markdown"},
    "date": {"type": "string", "format": "date"},
    # No format: `duration` allows neither a fraction nor a gap, as in PT1H5S.
    "duration": {"type": "string", "description": "An ISO 8601 duration."},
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
_XML_TYPES: dict[str | None, str] = {
    "int": "xs:integer",
    "number": "xs:double",
    "price": "xs:decimal",
    "bool": "xs:boolean",
    "date": "xs:date",
    "datetime": "xs:dateTime",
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
                wishes[node] = node.key
            elif node.type == "custom" and node.field.type:
                wishes[node.field.type] = node.field.type
        names = distinct_names([(re.sub(r"[^A-Za-z0-9]", "_", wish), True) for wish in wishes.values()], "_")
        self._definitions = dict(zip(wishes, names, strict=True))

    def document(self) -> Schema:
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **self._record(self._top)}
        schema["properties"] |= deepcopy(_STATUS_KEYS)
        if self._model.inferred:
            schema[JSON_NOTE] = {"inferred": True}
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
            "properties": {node.key: self._field(node) | _json_annotations(node) for node in nodes},
            "required": [node.key for node in nodes if not node.field.is_idle and node.field.when_empty != "omitted"],
            "patternProperties": {"^_": {}},
            "additionalProperties": False,
        }

    def _field(self, node: ShapeNode) -> Schema:
        schema = self._instance(node)
        least, most = count_range(node.field)
        # An inferred model never makes a failure, so it promises no value.
        inferred = self._model.inferred
        if not node.field.repeats:
            is_never_null = (least and not inferred) or node.field.when_empty == "omitted"
            return schema if is_never_null else _or_null(schema)
        if inferred:
            return {"type": "array", "items": _or_null(schema) if node.kind == "value" else schema}
        least = least or int(node.field.when_empty != "kept")
        kind = ["array", "null"] if node.field.when_empty == "null" else "array"
        counts = {"minItems": least or None, "maxItems": most, "uniqueItems": node.field.constraints.unique or None}
        return {"type": kind, "items": schema} | {key: count for key, count in counts.items() if count is not None}

    def _instance(self, node: ShapeNode) -> Schema:
        if node.target or node.references:
            return {"$ref": f"#/$defs/{self._definitions[node.target or node]}"}
        if node.kind == "record":
            return self._record(node.children)
        constraints = _constraints(Constraints() if self._model.inferred else node.field.constraints)
        if node.type == "custom" and node.field.type:
            return {"$ref": f"#/$defs/{self._definitions[node.field.type]}", **constraints}
        if node.type == "price":
            code = node.field.constraints.currency
            currency = {"type": "string", **(_constraints(code.constraints) if code else {})}
            is_omitted = code is not None and code.when_empty == "omitted"
            currency = currency if is_omitted or (code and code.required) else _or_null(currency)
            return {
                "type": "object",
                "properties": {"amount": {"type": "number", **constraints}, "currency": currency},
                "required": ["amount"] if is_omitted else ["amount", "currency"],
                "additionalProperties": False,
            }
        return deepcopy(_JSON_TYPES.get(node.type, {})) | constraints


def _or_null(schema: Schema) -> Schema:
    if "type" not in schema:
        return {"anyOf": [schema, {"type": "null"}]} if schema else schema
    types = schema["type"]
    schema = schema | {"enum": [*schema["enum"], None]} if "enum" in schema else schema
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
        pattern = json_schema_pattern(constraints.pattern)
        if pattern:
            schema["pattern"] = pattern
        else:
            schema["$comment"] = f"Also matches the regular expression {constraints.pattern}"
    more = {"exclusiveMinimum": constraints.above, "exclusiveMaximum": constraints.below}
    schema |= {keyword: _json_number(bound) for keyword, bound in more.items() if isinstance(bound, Decimal)}
    lengths = {"minLength": constraints.min_length, "maxLength": constraints.max_length}
    schema |= {keyword: length for keyword, length in lengths.items() if length is not None}
    if constraints.choices is not None:
        schema["enum"] = _plain(list(constraints.choices))
    return schema


def _json_number(number: Decimal) -> int | float:
    return int(number) if number == int(number) else float(number)


def _plain(value: Any) -> Any:
    """Without decimals, which `json` does not write."""
    return json.loads(json.dumps(value, default=_json_number))


def _note(node: ShapeNode, told_types: Sequence[str]) -> Schema:
    """What neither standard has a word for, so that the schema can be read back as the same model."""
    field, limits, name = node.field, node.field.constraints, node.field.written_as or node.field.pattern
    note = {
        "name": name if name != field.key else None,
        "type": field.type if node.type not in told_types else None,
        "required": node.type in ("json", "custom") and not field.repeats and count_range(field)[0] > 0,
        "options": dict(field.options),
        "forms": [list(form) for form in limits.forms],
        "multiples": [str(step) for step in limits.multiples],
        "max_digits": limits.max_digits,
    }
    note |= {name: bound for name, bound in (("above", limits.above), ("below", limits.below)) if type(bound) is str}
    return {name: value for name, value in note.items() if value}


def _json_annotations(node: ShapeNode) -> Schema:
    note, field = _note(node, ("text", "html", "markdown", "date", "int", "number", "bool", "price", "any")), node.field
    if field.constraints.pattern is not None and not json_schema_pattern(field.constraints.pattern):
        note["pattern"] = field.constraints.pattern
    schema: Schema = {} if field.default is None else {"default": _plain(field.default)}
    # One pattern of an imported JSON Schema goes back to its own keyword.
    forms = field.constraints.forms
    is_text = _JSON_TYPES.get(node.type, {}).get("type") == "string" and not field.repeats
    if is_text and field.constraints.pattern is None and len(forms) == 1 and forms[0].written == forms[0].regex:
        schema["pattern"] = note.pop("forms")[0][0]
    return schema | ({JSON_NOTE: note} if note else {})


def xml_schema(model: Model) -> str:
    """A success has the type `complete`. Other records have `partial`, which has no counts and no constraints.

    A model that came from an XML Schema has that one.
    """
    if model.xml:
        return model.xml.schema
    schema = _XmlSchemaBuilder(model).document()
    indent(schema)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(schema, encoding="unicode")}\n'


def _add(parent: Element, tag: str, /, **attributes: str) -> Element:
    return SubElement(parent, f"xs:{tag}", attributes)


class _XmlSchemaBuilder:
    def __init__(self, model: Model) -> None:
        self._inferred = model.inferred
        self._top = resolve(model)
        self._names = element_names(self._top)
        nodes = list(walk(self._top))
        type_names = distinct_names([(self._names[node], True) for node in nodes], "_")
        self._type_names = dict(zip(nodes, type_names, strict=True))
        self._schema = Element("xs:schema", {"xmlns:xs": "http://www.w3.org/2001/XMLSchema"})

    def document(self) -> Element:
        records = _add(_add(_add(self._schema, "element", name="records"), "complexType"), "sequence")
        _add(records, "element", name="record", type="record", minOccurs="0", maxOccurs="unbounded")
        base = _add(self._schema, "complexType", name="record", abstract="true")
        _add(base, "attribute", name="source", type="xs:string")
        self._record_type("complete", ["success"], strict=not self._inferred)
        self._record_type("partial", ["failure", "error"], strict=False)
        self._problems_type()
        if any("elog:note" in element.attrib for element in self._schema.iter()):
            self._schema.set("xmlns:elog", XML_NOTES)
        return self._schema

    def _record_type(self, name: str, statuses: list[str], strict: bool) -> None:
        note = {"elog:note": '{"inferred": true}'} if self._inferred and name == "complete" else {}
        content = _add(_add(self._schema, "complexType", name=name, **note), "complexContent")
        extension = _add(content, "extension", base="record")
        fields = self._sequence(extension, self._top, name, strict)
        _add(fields, "element", name="_problems", type="problems", minOccurs="0")
        status = _add(extension, "attribute", name="status", use="required")
        choices = _add(_add(status, "simpleType"), "restriction", base="xs:string")
        for value in statuses:
            _add(choices, "enumeration", value=value)

    def _problems_type(self) -> None:
        problems = _add(_add(self._schema, "complexType", name="problems"), "sequence")
        problem = _add(problems, "element", name="problem", maxOccurs="unbounded")
        _with_attributes(problem, "xs:string", ["code", "field", "why"])

    def _sequence(self, parent: Element, nodes: Sequence[ShapeNode], family: str, strict: bool) -> Element:
        sequence = _add(parent, "sequence")
        for node in nodes:
            element = _add(sequence, "element", name=self._names[node], **_occurrence(node, strict))
            note = _xml_note(node) | ({"key": node.key} if self._is_renamed(node) else {})
            if note and family == "complete":
                element.set("elog:note", json.dumps(note, default=_json_number))
            if node.kind == "value":
                self._value_type(element, node, strict)
                continue
            element.set("type", f"{family}.{self._type_names[node.target or node]}")
            if node.kind == "record":
                record = _add(self._schema, "complexType", name=element.attrib["type"])
                self._sequence(record, node.children, family, strict)
                if any(self._is_renamed(user) for user in walk([node]) if node in (user, user.target)):
                    _add(record, "attribute", name="key", type="xs:string")
        return sequence

    def _value_type(self, element: Element, node: ShapeNode, strict: bool) -> None:
        base = _XML_TYPES.get(node.type, "xs:string")
        facets = [*_facets(node).items(), *_imported_facets(node.field)] if strict else []
        if facets:
            name = f"value.{self._type_names[node]}"
            restriction = _add(_add(self._schema, "simpleType", name=name), "restriction", base=base)
            for facet, value in facets:
                _add(restriction, facet, value=value)
            base = name
        attributes = (["key"] if self._is_renamed(node) else []) + (["currency"] if node.type == "price" else [])
        if attributes:
            _with_attributes(element, base, attributes)
        else:
            element.set("type", base)

    def _is_renamed(self, node: ShapeNode) -> bool:
        return self._names[node] != node.key


def _with_attributes(element: Element, base: str, names: list[str]) -> None:
    extension = _add(_add(_add(element, "complexType"), "simpleContent"), "extension", base=base)
    for name in names:
        _add(extension, "attribute", name=name, type="xs:string")


def _occurrence(node: ShapeNode, strict: bool) -> dict[str, str]:
    repeats = node.field.repeats
    least, most = count_range(node.field) if strict else (0, None if repeats else 1)
    # For these, null may be the value that was found.
    may_be_null = not strict or node.type in ("json", "custom")
    if may_be_null and not repeats:
        least = 0
    attributes = {"minOccurs": str(least), "maxOccurs": "unbounded" if most is None else str(max(most, least))}
    if may_be_null and repeats:
        attributes["nillable"] = "true"
    return {name: value for name, value in attributes.items() if value != "1"}


def _xml_note(node: ShapeNode) -> Schema:
    field, facets = node.field, _facets(node)
    note = _note(node, ("text", "date", "datetime", "int", "number", "bool", "price"))
    limits = field.constraints
    for name, facet in (("min", "minInclusive"), ("max", "maxInclusive"), ("above", ""), ("below", "")):
        bound = getattr(limits, name)
        if bound is not None and facets.get(facet) != spelled(bound, ()):
            note[name] = spelled(bound, ())
    more = {
        "pattern": limits.pattern,
        "facet": facets.get("pattern"),
        "default": field.default,
        "list": (field.repeats and limits.max_count == 1) or None,
        "unique": limits.unique or None,
    }
    return note | {name: value for name, value in more.items() if value is not None}


def _imported_facets(field: Field) -> list[tuple[str, str]]:
    limits = field.constraints
    is_text = field.type not in _XML_TYPES
    lengths = [("minLength", limits.min_length), ("maxLength", limits.max_length)] if is_text else []
    choices = limits.choices or () if field.type not in ("bool", "date", "datetime") else ()
    values = [("enumeration", int(one) if field.type == "int" else one) for one in choices]
    return [(facet, spelled(value, ())) for facet, value in (*lengths, *values) if value is not None]


def _facets(node: ShapeNode) -> dict[str, str]:
    constraints = node.field.constraints
    if node.type in ("text", "url", "html"):
        pattern = None if constraints.pattern is None else xml_schema_pattern(constraints.pattern)
        return {} if pattern is None else {"pattern": pattern}
    facets = {}
    bounds = (("minInclusive", constraints.min, math.ceil), ("maxInclusive", constraints.max, math.floor))
    for facet, bound, inwards in bounds:
        # A datetime gets no bounds: XML Schema cannot order one that has a time zone and one that has none.
        if isinstance(bound, str):
            if node.type == "date" and re.fullmatch(r"\d{4}-\d\d-\d\d", bound):
                facets[facet] = bound
        elif bound is not None and node.type in ("int", "number", "price"):
            facets[facet] = str(inwards(bound)) if node.type == "int" else format(Decimal(bound), "f")
    if len(facets) == 2:
        low, high = facets.values()
        # A range with nothing in it would make the schema itself invalid.
        if low > high if node.type == "date" else Decimal(low) > Decimal(high):
            del facets["maxInclusive"]
    return facets
