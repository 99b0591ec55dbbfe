"""Values inside embedded JSON and JSON-LD."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from elog.engine.builtins.registry import predicate
from elog.engine.context import remember
from elog.engine.dom.objects import JsonValue, WebObject, raw_of
from elog.engine.dom.paths import Path
from elog.engine.regexes import PathError
from elog.engine.values.embedded_json import parse_json

_STEP = re.compile(r"""(\.\.|\.)?(?:([^.\[\]\s]+)|\[\s*(?:(-?\d{1,9})|(\*)|"([^"]*)"|'([^']*)')\s*\])""")
_JSON_LD = Path("descendant-or-self::script[contains(translate(@type, 'LDJSON', 'ldjson'), 'ld+json')]")
Place = tuple[tuple[int, ...], Any]


@dataclass(frozen=True, slots=True)
class JsonPath:
    source: str
    steps: tuple[tuple[bool, str | int | None], ...]
    """For each: whether it looks at any depth, and a key, an index, or None for all."""

    def __str__(self) -> str:
        return self.source


@lru_cache(maxsize=1024)
def compile_json_path(source: str) -> JsonPath:
    text = re.sub(r"^\$(?![\w$])|^\.$", "", source.strip())
    steps: list[tuple[bool, str | int | None]] = []
    position = 0
    while position < len(text):
        step = _STEP.match(text, position)
        if step is None or (position and step[2] and not step[1]):
            raise PathError(f"bad JSON path `{source}` at `{text[position:]}`; write it as in `offers[0].price`")
        word, index, _, *quoted = step.groups()[1:]
        key: str | int | None = None if word == "*" else word
        if index:
            key = int(index)
        elif quoted != [None, None]:
            key = quoted[0] or quoted[1] or ""
        steps.append((step[1] == "..", key))
        position = step.end()
    return JsonPath(source, tuple(steps))


def json_in(value: object) -> Any:
    """The JSON data in an object's text, or None."""
    return remember(_parse, value)


def _parse(value: object) -> Any:
    try:
        return parse_json(raw_of(value))
    except ValueError:
        return None


def _inside(place: Place) -> list[Place]:
    trail, data = place
    items = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    return [((*trail, position), item) for position, item in enumerate(items)]


def _with_descendants(place: Place) -> Iterator[Place]:
    pending = [place]
    while pending:
        place = pending.pop()
        yield place
        pending += reversed(_inside(place))


def _step(place: Place, key: str | int | None, *, through_lists: bool) -> Iterator[Place]:
    trail, data = place
    if key is None:
        yield from _inside(place)
    elif isinstance(key, int):
        # JSON-LD writes one item without its list, so a lone value is its own first and last.
        items = _inside(place) if isinstance(data, list) else [place]
        if (through_lists or isinstance(data, list)) and -len(items) <= key < len(items):
            yield items[key]
    elif isinstance(data, dict):
        if key in data:
            yield (*trail, list(data).index(key)), data[key]
    elif through_lists:
        for item in _inside(place):
            yield from _step(item, key, through_lists=True)


def _start(scope: WebObject) -> tuple[WebObject, Place]:
    if isinstance(scope, JsonValue) and not isinstance(scope.value, str):
        return scope.source, (scope.trail, scope.value)
    return scope, ((), json_in(scope))


@predicate("json(+S:object, +Path:jsonpath, -X:object)", ordered=True)
def json_values(scope: WebObject, path: JsonPath) -> list[JsonValue]:
    """X is a value at Path in the JSON that S holds. A list gives each of its items, and null gives nothing."""
    source, start = _start(scope)
    places = [start]
    for anywhere, key in path.steps:
        if anywhere:
            places = [inner for place in places for inner in _with_descendants(place)]
        places = [found for place in places for found in _step(place, key, through_lists=not anywhere)]
    names_items = bool(path.steps) and not isinstance(path.steps[-1][1], str)
    if not names_items:
        places = [item for place in places for item in (_inside(place) if isinstance(place[1], list) else [place])]
    return [JsonValue(source, trail, data) for trail, data in sorted(dict(places).items()) if data is not None]


@predicate("jsonld(+S:object, -Type, -X:object)")
def json_ld(scope: WebObject) -> Iterator[tuple[str, JsonValue]]:
    """X is an object of this `@type`, at any depth, in the JSON-LD scripts within S."""
    for script in _JSON_LD.select(scope):
        for trail, data in _with_descendants(((), json_in(script))):
            types = data.get("@type") if isinstance(data, dict) else None
            for name in types if isinstance(types, list) else [types]:
                if isinstance(name, str):
                    yield re.split("[/:#]", name)[-1], JsonValue(script, trail, data)
