"""What a page says of itself in JSON-LD and meta tags, and what the standard wrappers make of it."""

from collections.abc import Iterator
from contextlib import suppress

from elog.engine.builtins.content import content
from elog.engine.builtins.embedded import json_ld, json_values
from elog.engine.builtins.json_paths import compile_json_path
from elog.engine.dom.objects import Attribute, WebObject
from elog.errors import ExtractionError
from elog.induction.learned_wrapper import run_on, standard_extractor
from elog.induction.rules.occurrences import JSON_LD_BODY, json_sources
from elog.induction.rules.outline import TOP, Outline, cached_per_page, grouped
from elog.text import squash

Name = tuple[str, str]
"""The kind of thing that is described, and the property. The kind is empty for a meta tag."""
STANDARD = ("std:product", "std:article")
_WHOLE_TEXTS = ("body", "markdown")


@cached_per_page
def declarations(page: Outline) -> dict[Name, list[WebObject]]:
    return grouped((name, value) for name, value in _declared(page) if value.text)


def _declared(page: Outline) -> Iterator[tuple[Name, WebObject]]:
    items = grouped(json_ld(page.object(TOP)))
    for match in filter(None, map(JSON_LD_BODY.fullmatch, json_sources(page))):
        path = compile_json_path(match[2])
        values = (value for item in items[match[1]][:200] for value in json_values(item, path))
        if "@" not in match[2]:
            yield from (((match[1], match[2]), value) for value in values if not isinstance(value.value, dict | list))
    for node in page.by_tag.get("meta", ()):
        own = page.attributes[node]
        name = own.get("property") or own.get("name") or own.get("itemprop")
        if name and "content" in own:
            yield ("", name.lower()), Attribute(page.nodes[node], page.doc, "content")
    for node in page.by_tag.get("title", ())[:1]:
        yield ("", "title tag"), page.object(node)


@cached_per_page
def opinions(page: Outline, wrapper: str) -> dict[Name, list[WebObject]]:
    """A standard wrapper's values, but for those that it doubts itself."""
    with suppress(ExtractionError):
        records = run_on(standard_extractor(wrapper), page.doc, traced=True).records
        doubted = {problem.field for problem in records.problems}
        keyed = ((path.partition("[")[0], value) for path, value in records.instances.items())
        found = ((key, value) for key, value in keyed if key not in (*doubted, *_WHOLE_TEXTS))
        if None not in doubted:
            return grouped(((wrapper, key), value) for key, value in found if isinstance(value, WebObject))
    return {}


@cached_per_page
def main_text(page: Outline) -> str:
    """Squashed. It needs an entered context."""
    return "".join(squash(found.text) for found in content(page.object(TOP)))
