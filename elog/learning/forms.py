"""Settles the form of each field's labels, and makes sure that each value is on its page."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from elog.builtins.registry import Catalog
from elog.dom.objects import text_of
from elog.errors import UsageError
from elog.finding.embedded import json_sources
from elog.finding.outline import TOP, Outline, squash
from elog.finding.search import Region
from elog.finding.spots import Wanted, key_of, not_found, part_spots, whole_spots
from elog.finding.trial import try_body
from elog.learning.aligning import Labels
from elog.learning.schema import items
from elog.ocer.learned import LearnedField
from elog.output.text import to_json

_FORMS = {"date": r"\d{4}-\d\d-\d\d", "datetime": r"\d{4}-\d\d-\d\dT\d\d:\d\d\S*", "url": r"https?://\S+"}
_MAX_LISTED = 10
Labelled = tuple[str, Outline, Labels]
"""A sample's name, its page, and its labels or those of one of its records."""


def settle_types(
    fields: Sequence[LearnedField], samples: Sequence[Labelled]
) -> tuple[tuple[LearnedField, ...], list[str]]:
    """A date or a link that is labelled as Elog would output it gets that type. Also gives a message for each value
    that is not on its page, and raises UsageError if those are half of a field's."""
    notes: list[str] = []
    settled = tuple(_settled(field, samples, "", notes) for field in fields)
    return settled, notes


def _settled(field: LearnedField, samples: Sequence[Labelled], above: str, notes: list[str]) -> LearnedField:
    values = [(name, page, value) for name, page, labels in samples for value in items(labels.get(field.key))]
    if field.type is None:
        return replace(field, fields=tuple(_settled(f, values, f"{above}{field.key}.", notes) for f in field.fields))
    forms = [form for form, shape in _FORMS.items() if all(re.fullmatch(shape, str(value)) for *_, value in values)]
    missing = {field.type: [entry for entry in values if not _is_on(entry[1], Wanted(entry[2], field.type))]}
    for form in forms if missing[field.type] else ():
        missing[form] = [entry for entry in values if not _is_on(entry[1], Wanted(entry[2], form))]
    kind = min(missing, key=lambda kind: len(missing[kind]))
    messages = [
        f"{name}: {above}{field.key}: {_complaint(page, value)}" for name, page, value in missing[kind][:_MAX_LISTED]
    ]
    if missing[kind] and 2 * len(missing[kind]) >= len(values):
        raise UsageError("\n".join(messages))
    notes += messages
    return replace(field, type=kind)


def without_strays(fields: Sequence[LearnedField], page: Outline, labels: Labels) -> Labels:
    """A field with a value that is not on the page counts as not labelled there."""
    kept = {}
    for field in (field for field in fields if field.key in labels):
        values = items(labels[field.key])
        if field.type is None:
            records = [without_strays(field.fields, page, record) for record in values]
            kept[field.key] = records if field.repeated else next(iter(records), None)
        elif all(_is_on(page, Wanted(value, field.type)) for value in values):
            kept[field.key] = labels[field.key]
    return kept


def _is_on(page: Outline, value: Wanted) -> bool:
    region = Region.within(page)
    return bool(whole_spots(region, value) or part_spots(region, value)) or value.key in _json_keys(page, value.type)


def _json_keys(page: Outline, type_name: str) -> set[str]:
    if (key := (_json_keys, type_name)) not in page.cache:
        page.cache[key] = set(_read_json(page, type_name))
    found: set[str] = page.cache[key]
    return found


def _read_json(page: Outline, type_name: str) -> Iterator[str]:
    read = Catalog().types[type_name].read
    for body, values in json_sources(page).items():
        if type_name == "text" and not any("&" in text_of(value) for value in values):
            yield from (squash(text_of(value)) for value in values)
        elif body.startswith("jsonld") or len(values) <= 3:
            yield from (key_of(read(value)) for value in try_body(body, [page.object(TOP)])[0])


def _complaint(page: Outline, value: object) -> str:
    text = value if isinstance(value, str) else to_json(value["amount"] if isinstance(value, Mapping) else value)
    if re.fullmatch(_FORMS["url"], text) and not page.doc.base_url:
        return f"{not_found(page, text)}; for a link that the page writes as relative, give the page's URL"
    return not_found(page, text)
