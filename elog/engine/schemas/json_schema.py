"""JSON Schema, from draft 4 to 2020-12."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from typing import Any
from urllib.parse import unquote, urldefrag

from elog.engine.diagnostics import Source, Span, did_you_mean
from elog.engine.model import Constraints
from elog.engine.regexes import PathError, compile_regex
from elog.engine.schemas import JSON_NOTE
from elog.engine.schemas.declarations import (
    Declared,
    DeclaredRecord,
    Schema,
    SchemaError,
    SchemaFiles,
    checked_form,
    inexpressible,
    narrowed,
    pattern_name,
    with_note,
)
from elog.engine.schemas.json_files import JsonFile, SchemaNode, joined
from elog.engine.syntax.parser import MAX_NESTING

_STATUS_KEYS = ("_source", "_status", "_recovered", "_evidence", "_problems")
_TYPES = {"string": "text", "integer": "int", "number": "number", "boolean": "bool"}
_ALL_TYPES = (*_TYPES, "object", "array", "null")
_FORMATS = {
    **dict.fromkeys(("uri", "url", "iri", "uri-reference", "iri-reference"), "url"),
    "date": "date",
    "date-time": "datetime",
    "duration": "duration",
    "text/html": "html",
    "text/markdown": "markdown",
}
_FORMS = {"email": r"\A[^@\s]+@[^@\s]+\Z", "uuid": r"(?i)\A[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\Z"}
_INEXPRESSIBLE = (
    *("not", "if", "dependencies", "dependentRequired", "dependentSchemas", "propertyNames", "minProperties"),
    *("maxProperties", "contains", "prefixItems", "unevaluatedItems", "$dynamicRef", "$recursiveRef"),
)
_NUMBER = (int, Decimal)
_SHAPES: dict[str, tuple[tuple[type, ...], str]] = {
    **dict.fromkeys(("$ref", "pattern", "format", "contentMediaType"), ((str,), "a string")),
    **dict.fromkeys(("formatMinimum", "formatMaximum"), ((str,), "a string")),
    **dict.fromkeys(("allOf", "anyOf", "oneOf", "enum", "required"), ((list,), "an array")),
    **dict.fromkeys(("properties", "patternProperties", JSON_NOTE), ((dict,), "an object")),
    **dict.fromkeys(("minimum", "maximum", "multipleOf"), (_NUMBER, "a number")),
    **dict.fromkeys(("exclusiveMinimum", "exclusiveMaximum"), ((*_NUMBER, bool), "a number")),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems"), ((int,), "a whole number")),
    "type": ((str, list), "a string or an array"),
}


@dataclass
class _Merged:
    """The schemas that one value must meet, by `$ref` and `allOf`."""

    parts: list[SchemaNode]
    nullable: bool = False
    forbids_null: bool = False
    """By a part that holds whichever branch of a union the value takes."""
    choices: list[Any] | None = None
    as_text: SchemaNode | None = None
    """The string that pydantic allows in place of a decimal, whose pattern limits its digits."""

    def having(self, keyword: str) -> list[SchemaNode]:
        return [part / keyword for part in self.parts if keyword in part.value]

    def values(self, keyword: str) -> list[Any]:
        return [place.value for place in self.having(keyword)]


def read_json_schema(files: SchemaFiles, fragment: str, span: Span) -> Schema:
    """`fragment` is a pointer to a part of the file, and `span` is where it was asked for."""
    reader = _Reader(files)
    top = SchemaNode(reader.document(files.main), ())
    if not isinstance(top.value, dict):
        raise SchemaError("this is no JSON Schema, which is an object", top.span)
    place = reader.within(top, fragment, span) if fragment else top
    merged = reader.merged([place])
    if merged.having("items"):
        items = reader.merged(merged.having("items"))
        names = [*items.values("title"), *(ref.rpartition("/")[2] for ref in items.values("$ref")), "item"]
        only = reader.declared(pattern_name(str(names[0])), [place], is_required=True)
        return Schema(DeclaredRecord(None, lambda: [only]))
    if not merged.having("properties"):
        groups = [top / "$defs", top / "definitions", top / "components" / "schemas"]
        parts = [
            "/".join((group / name).pointer) for group in groups if type(group.value) is dict for name in group.value
        ]
        hint = f'name a part of it, as in "….json#/{parts[0]}"' if parts else "is it data, and not a JSON Schema?"
        raise SchemaError("this schema has no `properties`", place.span, hint)
    is_inferred = any(note.get("inferred") for note in merged.values(JSON_NOTE))
    return Schema(DeclaredRecord(None, partial(reader.fields, merged, _STATUS_KEYS)), inferred=is_inferred)


class _Reader:
    def __init__(self, files: SchemaFiles) -> None:
        self._files, self._documents = files, dict[str, JsonFile]()

    def document(self, source: Source) -> JsonFile:
        if source.name not in self._documents:
            self._documents[source.name] = JsonFile(source)
        return self._documents[source.name]

    def within(self, top: SchemaNode, fragment: str, span: Span) -> SchemaNode:
        steps = [step.replace("~1", "/").replace("~0", "~") for step in unquote(fragment).split("/")]
        pointer = top.document.names.get(f"{top.base}#{fragment}") if steps[0] else (*top.pointer, *steps[1:])
        if pointer is None or SchemaNode(top.document, pointer).value is None:
            raise SchemaError(f"{top.document.source.name} has nothing at `#{fragment}`", span)
        return SchemaNode(top.document, pointer)

    def _target(self, reference: SchemaNode) -> SchemaNode:
        document, (location, _, fragment) = reference.document, reference.value.partition("#")
        uri = joined(SchemaNode(document, reference.pointer[:-1]).base, location)
        if uri in document.names:
            return self.within(SchemaNode(document, document.names[uri]), fragment, reference.span)
        # The files that were published beside a schema are looked for beside it.
        folder = urldefrag(SchemaNode(document, ()).base).url.rpartition("/")[0]
        location = location.removeprefix(f"{folder}/") if "://" in folder else location
        other = self.document(self._files.open(location, reference.span))
        return self.within(SchemaNode(other, ()), fragment, reference.span)

    def merged(self, places: Sequence[SchemaNode]) -> _Merged:
        merged = _Merged([])
        for place in places:
            self._gather(place, merged, ())
        return merged

    def _gather(
        self, place: SchemaNode, merged: _Merged, above: tuple[SchemaNode, ...], *, beside_null: bool = False
    ) -> None:
        if place in above:
            raise SchemaError("this `$ref` leads back to itself, with no object in between", above[-1].span)
        if len(above) > MAX_NESTING:
            raise SchemaError(f"`$ref` and `allOf` nest more than {MAX_NESTING} levels deep", place.span)
        if place.value is True or place in merged.parts:
            return
        _check(place)
        merged.parts.append(place)
        data = place.value
        inner = [self._target(place / "$ref")] if "$ref" in data else []
        inner += [place / "allOf" / index for index in range(len(data.get("allOf", ())))]
        merged.forbids_null |= not beside_null and _forbids_null(data)
        for other in inner:
            self._gather(other, merged, (*above, place), beside_null=beside_null)
        for keyword in (keyword for keyword in ("anyOf", "oneOf") if keyword in data):
            for other in self._branch(place / keyword, merged):
                self._gather(
                    other, merged, (*above, place), beside_null=beside_null or any(map(_is_null, data[keyword]))
                )

    def _branch(self, union: SchemaNode, merged: _Merged) -> list[SchemaNode]:
        """The one branch that is left where the others only allow null, or name constants."""
        branches = [union / index for index in range(len(union.value))]
        data = {one: one.value if isinstance(one.value, dict) else {} for one in branches}
        others = [one for one in branches if not _is_null(one.value)]
        merged.nullable |= len(others) < len(branches)
        if len(others) == 1:
            return others
        if others and all("const" in data[one] or isinstance(data[one].get("enum"), list) for one in others):
            merged.choices = [value for one in others for value in data[one].get("enum", [data[one].get("const")])]
            return []
        if union.pointer[-1] == "anyOf" and [data[one].get("type") for one in others] == ["number", "string"]:
            _check(others[1])
            merged.as_text = others[1]
            return others[:1]
        raise inexpressible(f"`{union.pointer[-1]}` of several shapes", union.span, "keep the one that the pages have")

    def fields(self, merged: _Merged, skipped: Sequence[str] = ()) -> list[Declared]:
        if _choices(merged) is not None:
            raise inexpressible("`enum` or `const` of objects", merged.parts[0].span)
        required = {str(key): names for names in merged.having("required") for key in names.value}
        listed = [key for properties in merged.values("properties") for key in properties]
        found = []
        for key in (key for key in dict.fromkeys([*listed, *required]) if key not in skipped):
            places = _places_of(key, merged)
            if any(place.value is False for place in places):
                if key in required:
                    raise SchemaError(f"the schema both requires and forbids `{key}`", required[key].span)
            elif places:
                found.append(self.declared(key, places, is_required=key in required))
            else:
                found.append(Declared(key, required[key].span, type="any"))
        return found

    def declared(self, key: str, places: Sequence[SchemaNode], *, is_required: bool) -> Declared:
        made = Declared(key, places[0].span, not is_required, int(is_required))
        made = made if is_required else replace(made, when_empty="omitted")
        try:
            if not key or key.startswith("_"):
                raise inexpressible(f"the key `{key}`", made.span, "keys that start with `_` are reserved")
            note = (places[0] / JSON_NOTE).value
            noted = note.get("type") if isinstance(note, dict) else None
            # A registered type has any schema, and checks its values itself.
            is_opaque = noted not in (None, *_FORMATS.values())
            if is_opaque:
                _check(places[0])
            merged = _Merged([places[0]], nullable=True) if is_opaque else self.merged(places)
            types, is_nullable = _types(merged)
            made = replace(made, least=0) if is_nullable and not (is_opaque and types == {"array"}) else made
            made = replace(made, when_empty="kept") if is_nullable else made
            if types == {"array"}:
                made = _listed(made, merged, is_nullable=is_nullable)
                merged = merged if is_opaque else self.merged(merged.having("items"))
            else:
                defaults = merged.values("default") + (merged.values("const") if is_required else [])
                made = replace(made, default=next(iter(defaults), None))
            made = made if is_opaque else self._typed(made, merged, noted)
            return made if note is None else with_note(made, note)
        except SchemaError as error:
            return replace(made, obstacle=error.diagnostics[0])

    def _typed(self, made: Declared, merged: _Merged, noted: str | None) -> Declared:
        types, _ = _types(merged)
        where = next(iter(merged.having("type") or merged.having("enum")), None)
        span = where.span if where else made.span
        if types == {"object"}:
            if not any(merged.values("properties")):
                raise inexpressible("an object of free keys, with `additionalProperties` or no `properties`", span)
            identity = frozenset(merged.having("properties") + merged.having("required"))
            return replace(made, record=DeclaredRecord(identity, partial(self.fields, merged)))
        if types == {"array"}:
            raise inexpressible("an array of arrays", span, "make the inner array a property of an object")
        if types >= _TYPES.keys():
            return replace(made, type="any")
        types -= {"integer"} if "number" in types else set()
        if len(types) != 1:
            raise inexpressible(f"a `type` of {' or '.join(sorted(types)) or 'null alone, or of nothing'}", span)
        kind = _TYPES[min(types)]
        if kind == "text":
            formats = [*merged.values("format"), *merged.values("contentMediaType")]
            kind = noted or next((_FORMATS[name] for name in formats if name in _FORMATS), kind)
        return replace(made, type=kind, constraints=_constraints(made.constraints, merged, kind))


def _places_of(key: str, merged: _Merged) -> list[SchemaNode]:
    """The schemas that a key's value must meet. `additionalProperties` goes by its own part's keys alone."""
    named, others = list[SchemaNode](), list[SchemaNode]()
    for part in merged.parts:
        patterns, own = part / "patternProperties", key in part.value.get("properties", ())
        regexes = {one: checked_form(one, one, patterns.span).regex for one in patterns.value or ()}
        matched = [patterns / one for one, regex in regexes.items() if compile_regex(regex).search(key)]
        named += [part / "properties" / key] if own else []
        others += matched
        if not (own or matched) and "additionalProperties" in part.value:
            others.append(part / "additionalProperties")
    return [*named, *others] or merged.having("unevaluatedProperties")


def _is_null(data: Any) -> bool:
    return isinstance(data, dict) and data.get("type") in ("null", ["null"])


def _forbids_null(data: dict[str, Any]) -> bool:
    return "null" not in data.get("type", "null") or None not in data.get("enum", [data.get("const")])


def _listed(made: Declared, merged: _Merged, *, is_nullable: bool) -> Declared:
    least, most = max(merged.values("minItems"), default=0), min(merged.values("maxItems"), default=None)
    if not least:
        made = replace(made, when_empty="kept")
    elif is_nullable and not made.least:
        made = replace(made, when_empty="null")
    least = least if made.least or least > 1 else 0  # an empty list stands for one that is absent
    for items in merged.having("items"):
        if isinstance(items.value, list):
            raise inexpressible("`items` as a tuple", items.span)
    limits = Constraints(unique=True in merged.values("uniqueItems"))
    return replace(made, least=least, most=most, repeats=True, constraints=limits)


def _check(place: SchemaNode) -> None:
    if not isinstance(place.value, dict):
        raise SchemaError(f"a schema is an object, and this is {json.dumps(place.value, default=str):.40}", place.span)
    for keyword, value in place.value.items():
        if keyword in _INEXPRESSIBLE:
            raise inexpressible(f"`{keyword}`", (place / keyword).span)
        if keyword in _SHAPES and type(value) not in _SHAPES[keyword][0]:
            raise SchemaError(f"`{keyword}` takes {_SHAPES[keyword][1]}", (place / keyword).span)
        if isinstance(value, Decimal) and abs(value.adjusted()) > 400:
            raise SchemaError(f"`{keyword}` has too many digits", (place / keyword).span)


def _choices(merged: _Merged) -> list[Any] | None:
    lists = [*merged.values("enum"), *([value] for value in merged.values("const"))]
    lists += [merged.choices] if merged.choices is not None else []
    return [value for value in lists[0] if all(value in other for other in lists)] if lists else None


def _types(merged: _Merged) -> tuple[set[str], bool]:
    """Those that all its parts allow, and whether it may be null."""
    allowed = set(_ALL_TYPES)
    for place in merged.having("type"):
        names = [str(name) for name in (place.value if isinstance(place.value, list) else [place.value])]
        for name in (name for name in names if name not in _ALL_TYPES):
            hint = did_you_mean(name, _ALL_TYPES) or f"there are: {', '.join(_ALL_TYPES)}"
            raise SchemaError(f"JSON Schema has no type `{name}`", place.span, hint)
        allowed &= {*names, *(["integer"] if "number" in names else [])}
    choices = _choices(merged)
    if choices is not None:
        kinds = {str: "string", int: "integer", Decimal: "number", bool: "boolean", dict: "object", list: "array"}
        allowed &= {kinds.get(type(value), "null") for value in choices}
    elif not merged.having("type"):
        signs = {"properties": "object", "items": "array", "minimum": "number", "maximum": "number"}
        signs |= dict.fromkeys(("pattern", "format", "minLength", "maxLength"), "string")
        signs |= dict.fromkeys(("exclusiveMinimum", "exclusiveMaximum", "multipleOf"), "number")
        allowed = next(({kind} for keyword, kind in signs.items() if merged.having(keyword)), allowed - {"null"})
    is_nullable = "null" in allowed or (merged.nullable and not merged.forbids_null)
    return allowed - {"null"}, is_nullable or True in merged.values("nullable")


def _constraints(limits: Constraints, merged: _Merged, kind: str) -> Constraints:
    choices = _choices(merged)
    if choices is not None:
        limits = replace(limits, choices=tuple(value for value in choices if value is not None))
    for part in merged.parts if kind != "bool" else ():
        for name, value in _number_limits(part) if kind in ("int", "number") else _text_limits(part, kind):
            is_second = name == "pattern" and limits.pattern is not None
            name, value = ("forms", [checked_form(value, f"^(?:{value})$", part.span)]) if is_second else (name, value)
            limits = narrowed(limits, **{name: value})
    if merged.as_text and "pattern" in merged.as_text.value:
        pattern = merged.as_text.value["pattern"]
        limits = narrowed(limits, forms=[checked_form(pattern, pattern, merged.as_text.span)])
    return limits


def _number_limits(part: SchemaNode) -> Iterator[tuple[str, Any]]:
    data = part.value
    for keyword, inclusive, exclusive in (("minimum", "min", "above"), ("maximum", "max", "below")):
        strict = data.get(f"exclusive{keyword.title()}")  # in draft 4, a flag on the other bound
        if keyword in data:
            yield exclusive if strict is True else inclusive, Decimal(data[keyword])
        if type(strict) in _NUMBER:
            yield exclusive, Decimal(strict)
    if "multipleOf" in data:
        if data["multipleOf"] <= 0:
            raise SchemaError("`multipleOf` takes a number above 0", (part / "multipleOf").span)
        yield "multiples", [Decimal(data["multipleOf"])]


def _text_limits(part: SchemaNode, kind: str) -> Iterator[tuple[str, Any]]:
    data, names = part.value, {"minLength": "min_length", "maxLength": "max_length"}
    names |= {"formatMinimum": "min", "formatMaximum": "max"} if kind in ("date", "datetime") else {}
    yield from ((name, data[keyword]) for keyword, name in names.items() if keyword in data)
    if data.get("format") in _FORMS:
        yield "forms", [checked_form(data["format"], _FORMS[data["format"]], part.span)]
    if "pattern" in data:
        whole = re.fullmatch(r"\^\(\?:(.*)\)\$", data["pattern"], re.DOTALL)
        with suppress(PathError):  # as for the middle of `^(?:a)(?:b)$`
            if whole:
                yield "pattern", compile_regex(whole[1]).pattern
                return
        yield "forms", [checked_form(data["pattern"], data["pattern"], (part / "pattern").span)]
