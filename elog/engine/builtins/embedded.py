"""The predicates that read JSON in a page, and what JSON-LD's keywords and references stand for."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from elog.engine.builtins.json_paths import JsonPath, Place, Walk, containers, inside
from elog.engine.builtins.json_text import fault_in, parse_json
from elog.engine.builtins.registry import predicate
from elog.engine.context import current_context, remember
from elog.engine.dom.document import Document
from elog.engine.dom.objects import Element, JsonValue, StateValue, WebObject, as_object, is_json_ld, raw_of
from elog.engine.dom.paths import Path
from elog.engine.values.urls import resolve_url

_JSON_LD = Path("descendant-or-self::script[contains(translate(@type, 'LDJSON', 'ldjson'), 'ld+json')]")
_KEYWORDS = ("@value", "@list", "@set")


def json_in(value: object) -> Any:
    """The JSON data in an object's text, or None."""
    data = remember(_parse, value)
    if data is None or current_context().json_read is not None:
        note_read(value, data)
    return data


def note_read(source: object, data: Any, fault: str | None = None) -> None:
    """Keeps what a run needs to tell broken JSON from absent data."""
    if not isinstance(source, WebObject):
        return
    context = current_context()
    if data is None and not fault:
        fault = remember(_fault, source)
    context.met_broken_json |= bool(fault)
    if context.json_read is not None and (fault or isinstance(data, dict | list)):
        context.json_read[source] = fault


def _fault(source: WebObject) -> str | None:
    kind = (source.get("type") or "").lower()
    return None if "template" in kind else fault_in(source.raw, is_declared="json" in kind)


def _parse(value: object) -> Any:
    try:
        return parse_json(raw_of(value))
    except ValueError:
        return None


def _expanded(script: WebObject, start: tuple[int, ...], place: Place) -> Place:
    """What a JSON-LD object stands for: its `@value` or `@list`, or all that the page says under its `@id`.

    It goes one level deep, so a cycle does no harm. The object that a path starts from stays as it is: `jsonld` gives
    a typed reference as well as its target, and their values would come twice.
    """
    trail, data = place
    if not isinstance(data, dict) or trail == start:
        return place
    for keyword in _KEYWORDS:
        if keyword in data:
            return (*trail, list(data).index(keyword)), data[keyword]
    node = remember(_nodes_by_id, script.doc).get(_id_of(script, data), {}) if "@id" in data else {}
    return trail, data | {key: value for key, value in node.items() if key not in data}


def _id_of(script: WebObject, data: Any) -> object:
    name = data.get("@id") if isinstance(data, dict) else None
    if not name or not isinstance(name, str):
        return None
    # A blank node's name holds only within its script.
    return (script.node, name) if name.startswith("_:") else resolve_url(name, script.doc.base_url)


def _nodes_by_id(doc: Document) -> dict[object, dict[str, Any]]:
    nodes: dict[object, dict[str, Any]] = {}
    for script in _JSON_LD.select(Element(doc.top, doc)):
        for _, data in containers([((), json_in(script))]):
            name = _id_of(script, data)
            if name:
                nodes[name] = data | nodes.get(name, {})
    return nodes


def walk_from(scope: object) -> tuple[Walk, type[JsonValue], WebObject]:
    """A walk over the JSON that a value is or holds, with the class and the source of the values that it finds."""
    if isinstance(scope, JsonValue) and not isinstance(scope.value, str):
        kind, source, start = type(scope), scope.source, (scope.trail, scope.value)
    else:
        kind, source = JsonValue, as_object(scope)
        start = (), json_in(source)
    expand = partial(_expanded, source, start[0]) if is_json_ld(source) else None
    return Walk(start, expand, has_references=kind is StateValue), kind, source


@predicate("json(+S:any, +Path:jsonpath, -X:object)", ordered=True)
def json_values(scope: object, path: JsonPath) -> list[JsonValue]:
    """X is a value at Path in the JSON that S holds. A list gives each of its items, and null gives nothing."""
    walk, kind, source = walk_from(scope)
    holders = partial(walk.holders, path.steps)
    return [kind(source, trail, data, holders) for trail, data in walk.values(path.steps)]


@predicate("member(+S:any, -Key, -X:object)", ordered=True)
def members(scope: object) -> Iterator[tuple[str, JsonValue]]:
    """The JSON object S has X under Key. A list is one value here, and null gives nothing."""
    walk, kind, source = walk_from(scope)
    if isinstance(walk.start[1], dict):
        for key, place in zip(walk.start[1], inside(walk.start), strict=True):
            trail, data = walk.expand(place) if walk.expand else place
            if data is not None:
                yield key, kind(source, trail, data)


@predicate("jsonld(+S:object, -Type, -X:object)")
def json_ld(scope: WebObject) -> list[tuple[str, JsonValue]]:
    """X is an object of this `@type`, at any depth, in the JSON-LD scripts within S."""
    return remember(_typed_objects, scope) if current_context().json_read is None else _typed_objects(scope)


def _typed_objects(scope: WebObject) -> list[tuple[str, JsonValue]]:
    found = []
    for script in _JSON_LD.select(scope):
        for trail, data in containers([((), json_in(script))]):
            types = data.get("@type") if isinstance(data, dict) else None
            for name in types if isinstance(types, list) else [types]:
                if isinstance(name, str):
                    found.append((re.split("[/:#]", name)[-1], JsonValue(script, trail, data)))
    return found


@predicate("jsonld(+S:object, +Type, -X:object)")
def json_ld_of_type(scope: WebObject, wanted: str) -> list[JsonValue]:
    name = re.split("[/:#]", wanted)[-1].lower()
    return [item for own, item in json_ld(scope) if own.lower() == name]
