"""Where in a page frameworks put their data."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

from elog.engine.builtins.embedded import note_read
from elog.engine.builtins.json_text import STRING, CutOff, assigned_name, parse_json, read_string
from elog.engine.builtins.payloads import link_caches, read_devalue, read_flight, read_turbo_stream
from elog.engine.builtins.registry import predicate
from elog.engine.builtins.script_state import is_state_name, states_in
from elog.engine.context import remember
from elog.engine.dom.objects import StateValue, WebObject
from elog.engine.dom.paths import Path
from elog.engine.dom.references import as_tree

_SCRIPTS = Path("descendant-or-self::script")
_INERTIA = Path("descendant-or-self::div/@data-page")
_FLIGHT_CHUNK = re.compile(rf"__next_f(?:\|\|\[\]\))?\.push\(\[\s*([13])\s*,\s*({STRING})\s*\]\)")
_TURBO_CHUNK = re.compile(rf"Context\.streamController\.enqueue\(\s*({STRING})\s*\)")
_NO_CODE = re.compile(r"json|template|html|importmap|speculationrules", re.IGNORECASE)
_ANGULAR_ESCAPE = re.compile(r"&([aqslg]);")
_ANGULAR_ESCAPED = {"a": "&", "q": '"', "s": "'", "l": "<", "g": ">"}


@predicate("appdata(+S:object, -X:object)", ordered=True)
def app_data(scope: WebObject) -> list[StateValue]:
    """X is a JSON value that a framework put in the page, with its references resolved."""
    payloads, cut = remember(_payloads, scope)
    for script in remember(_unread_states, scope):
        note_read(script, None)
    for payload in payloads:
        note_read(payload.source, payload.value)
    for script in cut:
        note_read(script, None, fault=str(CutOff()))
    return payloads


def _unread_states(scope: WebObject) -> list[WebObject]:
    """The scripts that are named as a framework's data, and gave none."""
    read = {payload.source for payload in remember(_payloads, scope)[0]}
    unread = (script for script in _SCRIPTS.select(scope) if script not in read)
    return [script for script in unread if _is_named_as_state(script)]


def _is_cut_chunk(text: str) -> bool:
    return text.startswith('self.__next_f.push([1,"') and not text.rstrip("; \r\n").endswith('"])')


def _is_named_as_state(script: WebObject) -> bool:
    kind = (script.get("type") or "").lower()
    if "json" not in kind:
        return is_state_name(assigned_name(script.raw))
    is_marked = any(script.get(name) is not None for name in ("data-page", "data-nuxt-data", "data-sveltekit-fetched"))
    return "ld+json" not in kind and (is_marked or is_state_name(script.get("id") or ""))


def _payloads(scope: WebObject) -> tuple[list[StateValue], list[WebObject]]:
    """With the scripts that are cut off."""
    found, cut = [], []
    for source, value in _sources_and_values(scope):
        if isinstance(value, CutOff):
            cut.append(source)
        elif value and isinstance(value, dict | list):
            link_caches(value)
            found.append((source, as_tree(value)))
    if len(found) > 1:
        found.sort(key=lambda pair: pair[0].sort_key())
    by_source = groupby(found, key=lambda pair: pair[0])
    # The negative start keeps a trail apart from those of `json` on the same script.
    values = [StateValue(source, (-1, n), value) for _, pairs in by_source for n, (source, value) in enumerate(pairs)]
    return values, cut


def _sources_and_values(scope: WebObject) -> Iterator[tuple[WebObject, Any]]:
    """A stream in several scripts stands at the first of them."""
    flight: list[tuple[WebObject, str, str]] = []
    turbo: list[tuple[WebObject, str]] = []
    for script in _SCRIPTS.select(scope):
        kind, text = (script.get("type") or "").lower(), script.raw
        if "json" in kind and "ld+json" not in kind:
            yield script, _in_json_script(script)
        elif _NO_CODE.search(kind):
            continue
        elif chunks := _FLIGHT_CHUNK.findall(text):
            flight += ((script, form, literal) for form, literal in chunks)
        elif _is_cut_chunk(text):
            yield script, CutOff()
        else:
            turbo += ((script, chunk) for chunk in _TURBO_CHUNK.findall(text))
            try:
                yield from ((script, value) for value in states_in(text))
            except CutOff:
                yield script, CutOff()
    if flight:
        yield flight[0][0], read_flight(b"".join(_flight_bytes([chunk[1:] for chunk in flight])))
    if turbo:
        yield turbo[0][0], read_turbo_stream(_joined([chunk for _, chunk in turbo]))
    for attribute in _INERTIA.select(scope):
        value = _json_or_none(attribute.raw)
        if isinstance(value, dict) and "props" in value:
            yield attribute, value


def _joined(literals: list[str]) -> str:
    """Read as one, since a chunk may end between the halves of a surrogate pair."""
    with suppress(ValueError):
        return read_string('"' + "".join(literal[1:-1] for literal in literals) + '"')
    return ""


def _flight_bytes(chunks: list[tuple[str, str]]) -> Iterator[bytes]:
    for kind, run in groupby(chunks, key=lambda chunk: chunk[0]):
        literals = [literal for _, literal in run]
        if kind == "1":
            yield _joined(literals).encode(errors="replace")
        else:
            with suppress(ValueError):
                yield b"".join(base64.b64decode(read_string(literal)) for literal in literals)


def _in_json_script(script: WebObject) -> Any:
    name, text = script.get("id") or "", script.raw
    if name == "__NUXT_DATA__" or script.get("data-nuxt-data") is not None:
        return read_devalue(_json_or_none(text))
    if script.get("data-sveltekit-fetched") is not None:
        response = _json_or_none(text)
        return _json_or_none(response.get("body")) if isinstance(response, dict) else None
    if not is_state_name(name) and script.get("data-page") is None:
        return None
    if text.lstrip().startswith("{&q;"):
        text = _ANGULAR_ESCAPE.sub(lambda escape: _ANGULAR_ESCAPED[escape[1]], text)
    return _json_or_none(text)


def _json_or_none(text: object) -> Any:
    """Not `json_in`, whose result others share: references are resolved in place."""
    with suppress(ValueError):
        return parse_json(text) if isinstance(text, str) else None
    return None
