"""What a page declares about itself, in JSON-LD and meta tags."""

import re
from collections.abc import Iterator

from elog.builtins.embedded import compile_json_path, json_ld, json_values
from elog.dom.objects import Attribute, WebObject
from elog.finding.embedded import json_sources
from elog.finding.outline import TOP, Outline

_JSON_LD = re.compile(r"""jsonld\(S, "(\w+)", J\), json\(J, "([^"]+)", X\)""")
Name = tuple[str, str]
"""The kind of thing that is described, which is empty for a meta tag, and the property."""


def declarations(page: Outline) -> dict[Name, list[WebObject]]:
    if declarations not in page.cache:
        page.cache[declarations] = found = dict[Name, list[WebObject]]()
        for name, values in (*_in_json_ld(page), *_in_meta_tags(page)):
            found.setdefault(name, []).extend(value for value in values if value.text)
    known: dict[Name, list[WebObject]] = page.cache[declarations]
    return {name: values for name, values in known.items() if values}


def _in_json_ld(page: Outline) -> Iterator[tuple[Name, list[WebObject]]]:
    items: dict[str, list[WebObject]] = {}
    for kind, item in json_ld(page.object(TOP)):
        items.setdefault(kind, []).append(item)
    for match in filter(None, map(_JSON_LD.fullmatch, json_sources(page))):
        path = compile_json_path(match[2])
        values = (value for item in items[match[1]][:200] for value in json_values(item, path))
        if "@" not in match[2]:
            yield (match[1], match[2]), [value for value in values if not isinstance(value.value, dict | list)]


def _in_meta_tags(page: Outline) -> Iterator[tuple[Name, list[WebObject]]]:
    for node in page.by_tag.get("meta", ()):
        own = page.attributes[node]
        if "content" in own and (name := own.get("property") or own.get("name") or own.get("itemprop")):
            yield ("", name.lower()), [Attribute(page.nodes[node], page.doc, "content")]
    for node in page.by_tag.get("title", ())[:1]:
        yield ("", "title tag"), [page.object(node)]
