"""Rules that read values from the JSON that a page carries."""

import re
from collections.abc import Iterator
from typing import Any

from elog.builtins.embedded import json_in, json_ld
from elog.finding import names
from elog.finding.outline import TOP, Outline
from elog.syntax.printer import quote

_KEY = re.compile(r"[\w@$-]+")
_MAX_VALUES = 20_000


def json_sources(page: Outline) -> dict[str, list[Any]]:
    """For each rule body that leads from the document S into JSON, the plain values that it gives."""
    if json_sources not in page.cache:
        page.cache[json_sources] = found = dict[str, list[Any]]()
        for kind, item in json_ld(page.object(TOP)):
            for path, value in _leaves(item.value, depth=3):
                found.setdefault(f"jsonld(S, {quote(kind)}, J), json(J, {quote(path)}, X)", []).append(value)
        for node in page.by_tag.get("script", ()):
            name, kind = (page.attributes[node].get(key, "") for key in ("id", "type"))
            if kind.endswith("/json") and re.fullmatch(r"[A-Za-z_][\w-]*", name) and not names.is_generated(name):
                for path, value in _leaves(json_in(page.object(node)), depth=12):
                    found.setdefault(f'subelem(S, css("script#{name}"), J), json(J, {quote(path)}, X)', []).append(
                        value
                    )
    sources: dict[str, list[Any]] = page.cache[json_sources]
    return sources


def _leaves(data: Any, depth: int) -> Iterator[tuple[str, Any]]:
    pending, count = [("", data, 0)], 0
    while pending and (count := count + 1) < _MAX_VALUES:
        path, value, level = pending.pop()
        if isinstance(value, list):
            pending += [(path, item, level) for item in reversed(value)]
        elif isinstance(value, dict):
            inner = [(key, item) for key, item in value.items() if _KEY.fullmatch(key) and level < depth]
            pending += [(f"{path}.{key}".lstrip("."), item, level + 1) for key, item in reversed(inner)]
        elif value is not None and path:
            yield path, value
