"""The XML Schema (1.0) of what the XML writer prints."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from elog.model import Model
from elog.output.patterns import xml_schema_pattern
from elog.output.shape import ShapeNode, count_range, distinct_names, resolve, walk
from elog.output.xml_names import element_names

_TYPES: dict[str | None, str] = {
    "int": "xs:integer",
    "number": "xs:double",
    "price": "xs:decimal",
    "bool": "xs:boolean",
    "date": "xs:date",
    "datetime": "xs:dateTime",
}


def xml_schema(model: Model) -> str:
    """A success has the type `complete`. Other records have `partial`, which has no counts and no constraints."""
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
        return self._schema

    def _record_type(self, name: str, statuses: list[str], strict: bool) -> None:
        content = _add(_add(self._schema, "complexType", name=name), "complexContent")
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
        base = _TYPES.get(node.type, "xs:string")
        if strict and (facets := _facets(node)):
            name = f"value.{self._type_names[node]}"
            restriction = _add(_add(self._schema, "simpleType", name=name), "restriction", base=base)
            for facet, value in facets.items():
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
