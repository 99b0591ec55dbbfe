"""XML Schema: elements, attributes and simple types as fields."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

from xmlschema.validators import XsdAnyElement, XsdElement, XsdGroup

from elog.engine.diagnostics import Span, did_you_mean
from elog.engine.model import Constraints, Form, XmlDocument, XmlName
from elog.engine.schemas import XML_NOTES
from elog.engine.schemas.declarations import (
    ChoiceBranch,
    Declared,
    DeclaredRecord,
    Schema,
    SchemaError,
    SchemaFiles,
    checked_form,
    inexpressible,
    narrowed,
    with_note,
)
from elog.engine.schemas.xsd_files import XS, XsdFiles

_NOTE = f"{{{XML_NOTES}}}note"
_TYPES = {
    **dict.fromkeys(("string", "anySimpleType", "anyAtomicType"), "text"),
    **dict.fromkeys(("decimal", "double", "float"), "number"),
    "integer": "int",
    "gYear": "int",
    "boolean": "bool",
    "anyURI": "url",
    "date": "date",
    "dateTime": "datetime",
    "duration": "duration",
}
_ZONE = r"(Z|[+-](0[0-9]|1[0-3]):[0-5][0-9]|[+-]14:00)"
_SPELLINGS = {
    "time": rf"([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]+)?{_ZONE}?",
    "gYearMonth": rf"(?!0000)[0-9]{{4}}-(0[1-9]|1[0-2]){_ZONE}?",
    "gMonth": rf"--(0[1-9]|1[0-2]){_ZONE}?",
    "gDay": rf"---(0[1-9]|[12][0-9]|3[01]){_ZONE}?",
    "hexBinary": "([0-9A-Fa-f]{2})*",
    "base64Binary": "([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}[AEIMQUYcgkosw048]=|[A-Za-z0-9+/][AQgw]==)?",
}
"""The types that are read as text, which must be spelled as they demand."""
_NARROWER = {
    "gYear": "(?!0000)[0-9]{4}",
    "dateTimeStamp": f".*{_ZONE}",
    "dayTimeDuration": "[^YM]*(T.*)?",
    "yearMonthDuration": "[^DT]*",
}
_BOUNDS = {"minInclusive": "min", "maxInclusive": "max", "minExclusive": "above", "maxExclusive": "below"}
_LENGTHS = {"length": ("min_length", "max_length"), "minLength": ("min_length",), "maxLength": ("max_length",)}
# The library leaves these as they are, though Python means other characters by them.
_CLASSES = {r"\w": r"[^\p{P}\p{Z}\p{C}]", r"\W": r"[\p{P}\p{Z}\p{C}]", r"\s": r"[ \t\n\r]", r"\S": r"[^ \t\n\r]"}


def read_xsd(files: SchemaFiles, fragment: str, span: Span) -> Schema:
    """`fragment` names the root element, and `span` is where it was asked for."""
    texts = XsdFiles(files)
    schema = texts.load()
    root = _root(schema, fragment, span)
    if root.name == "records" and "complete" in schema.types and "partial" in schema.types:
        reader, complete = _Reader(texts, is_own=True), schema.types["complete"]  # as `elog schema` prints it
        is_inferred = _NOTE in complete.elem.attrib
        return Schema(DeclaredRecord(None, partial(reader.fields, complete, span)), inferred=is_inferred)
    reader = _Reader(texts, is_own=False)
    top = reader.element(root, 1, 1)
    assert top.xml is not None
    if top.obstacle:
        raise SchemaError(top.obstacle.message, top.obstacle.span, top.obstacle.hint)
    text = replace(top, xml=replace(top.xml, role="text"))
    record = top.record or DeclaredRecord(None, lambda: [text])
    return Schema(record, XmlDocument(top.xml, schema=files.main.text))


def _root(schema: Any, fragment: str, span: Span) -> Any:
    """The global element that no other uses, unless `fragment` names one."""
    own = [one for one in schema.maps.elements.values() if one.target_namespace == schema.target_namespace]
    elements = {one.local_name: one for one in own}
    if fragment:
        if fragment not in elements:
            hint = did_you_mean(fragment, elements) or f"it has: {', '.join(elements) or 'none'}"
            raise SchemaError(f"the schema has no global element `{fragment}`", span, hint)
        return elements[fragment]
    files = [one for one in schema.maps.iter_schemas() if one.maps is schema.maps]
    used = {node.get("ref", "").rpartition(":")[2] for one in files for node in one.root.iter(f"{{{XS}}}element")}
    free = [one for name, one in elements.items() if not (name in used or one.abstract or one.substitution_group)]
    roots = [one for one in free if one.schema is schema] or free or own
    roots = [one for one in roots if one.type.is_complex()] or roots
    if not roots:
        raise SchemaError("the schema has no global element, which would be the document's root", span)
    if len(roots) > 1:
        names = ", ".join(one.local_name for one in roots[:10])
        hint = f'name one, as in "….xsd#{roots[0].local_name}"'
        raise SchemaError(f"several elements could be the document's root: {names}", span, hint)
    return roots[0]


def _times(count: int | None, other: int | None) -> int | None:
    return None if count is None or other is None else count * other


def _xml_name(component: Any, **more: Any) -> XmlName:
    namespace, _, name = component.name.removeprefix("{").rpartition("}")
    return XmlName(name, namespace, **more)


class _Reader:
    def __init__(self, files: XsdFiles, *, is_own: bool) -> None:
        self._span, self._is_own = files.span, is_own
        self._budget = 0

    def fields(self, kind: Any, span: Span) -> list[Declared]:
        """Of a complex type."""
        found = []
        if kind.has_simple_content():
            text = Declared("value", self._span(kind.elem, span), xml=XmlName("", role="text"))
            found.append(self._value(text, kind.content))
        else:
            self._budget = 20_000
            found += self._particle(kind.content, span)
        attributes = [self._attribute(one, span) for one in self._attributes(kind)]
        if self._is_own:
            return [replace(one, xml=None) for one in found if one.key != "_problems"]
        keys = {one.key for one in found}
        attributes = [replace(one, key=f"@{one.key}") if one.key in keys else one for one in attributes]
        return found + attributes if kind.has_simple_content() else attributes + found

    def _attributes(self, kind: Any) -> list[Any]:
        return [one for name, one in kind.attributes.items() if name and one.use != "prohibited"]

    def _attribute(self, attribute: Any, around: Span) -> Declared:
        is_required, name = attribute.use == "required", _xml_name(attribute, role="attribute")
        span = self._span(attribute.elem, around)
        made = Declared(name.name.lstrip("_") or "field", span, not is_required, int(is_required), xml=name)
        try:
            if attribute.name == "{http://www.w3.org/XML/1998/namespace}lang":  # a union with the empty string
                return self._value(made, attribute.type.member_types[0], attribute)
            return self._value(made, attribute.type, attribute)
        except SchemaError as error:
            return replace(made, obstacle=error.diagnostics[0])

    def _particle(self, particle: Any, around: Span) -> list[Declared]:
        span, least, most = self._span(particle.elem, around), particle.min_occurs, particle.max_occurs
        self._budget -= 1
        if self._budget < 0:
            raise SchemaError("this type has more than 20,000 parts once its groups are written out", around)
        if most == 0 and not self._is_own:
            return []
        if isinstance(particle, XsdElement):
            return [self.element(particle, least, most)]
        if isinstance(particle, XsdAnyElement):
            return [Declared("", span, not least, obstacle=inexpressible("`xs:any`", span).diagnostics[0])]
        assert isinstance(particle, XsdGroup)
        branches = [self._particle(one, span) for one in particle]
        members = [one for branch in branches for one in branch]
        is_choice = particle.model == "choice" and len(branches) > 1
        if is_choice and most is None and all(len(branch) == 1 for branch in branches) and particle.is_emptiable():
            return [_counted(one, 0, None) if one.least <= 1 else one for one in members]
        if not is_choice:
            if (least, most) == (1, 1):
                return members
            if all(one.may_be_absent for one in members) or (len(members) == 1 and members[0].least <= 1):
                return [_counted(one, least * (not one.may_be_absent), _times(one.most, most)) for one in members]
        construct = "`xs:choice`" if is_choice else f"an `xs:{particle.model}` that is optional or repeats as a whole"
        hint = "give rules to just one of its branches" if is_choice else "put an element around it"
        obstacle = inexpressible(construct, span, hint).diagnostics[0]
        found, choice, may_be_absent = [], object(), particle.is_emptiable()
        for index, branch in enumerate(branches):
            for one in branch:
                is_alone = len(branch) == 1 and one.least <= 1 and (least, most) != (1, 1)
                chosen = _counted(one, least * (not one.may_be_absent), _times(one.most, most)) if is_alone else one
                way_out = ChoiceBranch(choice, index, chosen) if is_choice and least <= 1 else None
                found.append(replace(one, obstacle=obstacle, may_be_absent=may_be_absent, branch=way_out))
        return found

    def element(self, element: Any, least: int, most: int | None) -> Declared:
        name, kind, span = _xml_name(element), element.type, self._span(element.elem)
        key = name.name if self._is_own else name.name.lstrip("_") or "field"
        made = _counted(Declared(key, span, xml=name), least, most)
        try:
            self._refuse(element, span)
            attributes = self._attributes(kind) if kind.is_complex() else []
            if kind.name == f"{{{XS}}}anyType":
                made = replace(made, type="text")
            elif kind.is_simple():
                made = self._value(made, kind, element)
            elif kind.has_simple_content() and (self._is_own or not attributes):
                made = self._value(made, kind.content, element)
                made = replace(made, type="price") if any(one.name == "currency" for one in attributes) else made
            elif kind.is_empty() and not attributes:
                raise inexpressible("an element that is always empty", span)
            elif kind.has_simple_content() and element.fixed is not None:
                raise inexpressible("`fixed` on an element with attributes", span)
            else:
                made = replace(made, record=DeclaredRecord(kind, partial(self.fields, kind, span)))
            # Without its required attributes, an element cannot be written as nil.
            if element.nillable and (least, most) == (1, 1) and all(one.use != "required" for one in attributes):
                made = replace(made, least=0, xml=replace(made.xml or name, nillable=True))
            return with_note(made, element.elem.get(_NOTE)) if _NOTE in element.elem.attrib else made
        except SchemaError as error:
            return replace(made, obstacle=error.diagnostics[0])

    def _refuse(self, element: Any, span: Span) -> None:
        kind = element.type
        if element.abstract:
            raise inexpressible("an `abstract` element with a `substitutionGroup`", span, "refer to one of its members")
        if kind.is_complex() and kind.abstract:
            raise inexpressible(f"the `abstract` type {kind.local_name}", span, "name a type that is derived from it")
        if kind.is_complex() and kind.has_mixed_content() and kind.name != f"{{{XS}}}anyType":
            raise inexpressible("`mixed` content", self._span(kind.elem, span), "make it an `xs:string`")
        hint = "remove it from this copy of the schema, and check it with a `@failure` rule"
        for check in (*element.identities, *element.alternatives, *getattr(kind, "assertions", ())):
            raise inexpressible(f"`xs:{check.elem.tag.rpartition('}')[2]}`", self._span(check.elem, span), hint)

    def _value(self, made: Declared, kind: Any, declaration: Any = None) -> Declared:
        chain = list(_ancestors(kind))
        for one in chain:
            if one.is_list() or one.is_union():
                raise inexpressible("`xs:list`" if one.is_list() else "`xs:union`", self._span(one.elem, made.span))
        built_in = [one.local_name for one in chain if one.target_namespace == XS and one.name]
        base = next((name for name in built_in if name in _TYPES or name in _SPELLINGS), None)
        if base is None or {"IDREF", "ENTITY"} & set(built_in):
            raise inexpressible(f"the type `xs:{built_in[0]}`", made.span)
        name, limits = _TYPES.get(base, "text"), Constraints()
        for word in built_in:
            spelling = _SPELLINGS.get(word) or _NARROWER.get(word)
            limits = narrowed(limits, forms=[Form(f"xs:{word}", rf"\A(?:{spelling})\Z")] if spelling else [])
        for one in chain:
            for facet, value in self._facets(one, base, made.span):
                limits = narrowed(limits, **{facet: value})
        fixed, default = getattr(declaration, "fixed", None), getattr(declaration, "default", None)
        if fixed is not None:
            limits, default = narrowed(limits, choices=(_typed(fixed, name),)), fixed
        if name == "text" and kind.white_space != "preserve" and limits != Constraints():
            limits = replace(limits, whitespace=kind.white_space)
        xml = made.xml and replace(made.xml, is_id="ID" in built_in, forms=limits.forms)
        default = None if default is None or made.repeats else _typed(default, name)
        return replace(made, type=name, constraints=limits, default=default, xml=xml)

    def _facets(self, kind: Any, base: str, around: Span) -> Iterator[tuple[str, Any]]:
        name, is_built_in = _TYPES.get(base, "text"), kind.target_namespace == XS
        for tag, facet in getattr(kind, "facets", {}).items():
            word = (tag or "").rpartition("}")[2]
            if word in ("", "whiteSpace") or (is_built_in and kind.local_name in (*_TYPES, *_SPELLINGS, *_NARROWER)):
                continue
            span = self._span(getattr(facet, "elem", None), around)
            if word == "pattern":
                regex = "|".join(f"(?:{one.pattern})" for one in facet.patterns)
                regex = re.sub(r"\\.", lambda escape: _CLASSES.get(escape[0], escape[0]), regex)
                written = f"xs:{kind.local_name}" if is_built_in else "|".join(facet.regexps)
                yield "forms", [checked_form(written, regex, span)]
            elif word == "enumeration":
                yield "choices", tuple(_typed(one.get("value"), name) for one in facet)
            elif word in _BOUNDS and name in ("int", "number", "date", "datetime"):
                text = facet.elem.get("value").strip()
                if text == "NaN":
                    raise inexpressible("a bound of NaN", span)
                yield (
                    _BOUNDS[word],
                    text[:10] if name == "date" else text if name == "datetime" else Decimal(_typed(text, name)),
                )
            elif word in _LENGTHS and base not in _SPELLINGS:
                yield from ((limit, facet.value) for limit in _LENGTHS[word])
            elif word == "fractionDigits":
                yield "multiples", [Decimal(1).scaleb(-min(facet.value, 400))]
            elif word == "totalDigits":
                yield "max_digits", facet.value
            else:
                raise inexpressible(f"`xs:{word}` on `xs:{base}`", span)


def _counted(made: Declared, least: int, most: int | None) -> Declared:
    xml = made.xml and replace(made.xml, nillable=False)
    made = replace(made, xml=xml, default=made.default if most == 1 else None, branch=None)
    return replace(made, may_be_absent=not least, least=least, most=most, repeats=most != 1)


def _ancestors(kind: Any) -> Iterator[Any]:
    """A simple type and those that it restricts. A restriction of simple content has a complex type as its base."""
    while kind is not None:
        if kind.is_simple():
            yield kind
        kind = kind.base_type if kind.is_simple() else kind.content if kind.has_simple_content() else None


def _typed(text: str, kind: str) -> Any:
    if kind == "bool":
        return text.strip() in ("true", "1")
    if kind in ("int", "number"):
        number = re.sub(rf"{_ZONE}$", "", text.strip())  # a year may have a zone
        return int(number) if kind == "int" else Decimal(number)
    return text if kind == "text" else text.strip()
