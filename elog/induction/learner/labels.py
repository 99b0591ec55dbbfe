"""Labels: the fields and types that they imply, and the check that each value is on its page."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from elog.errors import UsageError
from elog.induction.learner.embedded import is_data, is_in_json
from elog.induction.rules import occurrences
from elog.induction.rules.occurrences import ValueLocation, Wanted, items, not_found
from elog.induction.rules.outline import Outline, words_in
from elog.induction.rules.search import Region
from elog.wrappers.ocer.learned import LearnedField
from elog.wrappers.output.serialization import to_json

MAX_DEPTH = 20
_RESERVED = re.compile(
    r"root|not|as|none|true|false|subelem|subatt|subtext|before|after|contains|encloses|preceding|following|context"
    r"|tokenize|tokenat|json|jsonld|stuck|labelled|token_stream|cannot_label|field_missing|page_landmark"
    r"|content_(?:split|unlikely|value|at|odd)|(?:forward|backward)_.*|.*_(?:box|found|try\d+|and_.*|take\d+)"
)
"""Names that the compiled program has a use for."""
Labels = Mapping[str, Any]
_FORMS = {"date": r"\d{4}-\d\d-\d\d", "datetime": r"\d{4}-\d\d-\d\dT\d\d:\d\d\S*", "url": r"https?://\S+"}
_MAX_LISTED = 10
Labelled = tuple[str, Outline, Labels]
"""A sample's name, its page, and its labels or those of one of its records."""


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def infer_fields(labels: Sequence[Mapping[str, Any]]) -> tuple[LearnedField, ...]:
    """Each has its key, pattern and shape, and no rule yet. Raises UsageError on labels that disagree."""
    return _named(_fields(labels, ()), "", set())


def _fields(records: Sequence[Mapping[str, Any]], above: tuple[str, ...]) -> tuple[LearnedField, ...]:
    if len(above) > MAX_DEPTH:
        raise UsageError(f"the labels nest more than {MAX_DEPTH} deep")
    keys = dict.fromkeys(key for record in records for key in record)
    wrong = [key for key in keys if not isinstance(key, str) or not key]
    if wrong:
        raise UsageError(f"a field's name must be a text that is not empty, not {wrong[0]!r}")
    fields = []
    for key in (key for key in keys if not key.startswith("_")):
        labels, path = [record[key] for record in records if key in record], ".".join((*above, key))
        values = [value for label in labels for value in items(label)]
        repeated = any(isinstance(label, list | tuple) and label for label in labels)
        repeated |= not values and any(isinstance(label, list | tuple) for label in labels)
        kinds = {_type_of(value, path) for value in values} or {"text"}
        if len(kinds) > 1:
            shown = " and ".join(sorted(kind or "record" for kind in kinds))
            raise UsageError(f"the labels of `{path}` are of different kinds: {shown}")
        inner = _fields(values, (*above, key)) if None in kinds else ()
        if None in kinds and not inner:
            raise UsageError(f"the records of `{path}` have no fields")
        fields.append(LearnedField(key, key, repeated, kinds.pop(), inner))
    return tuple(fields)


def _type_of(value: object, path: str) -> str | None:
    if isinstance(value, Mapping):
        return "price" if set(value) == {"amount", "currency"} and _is_number(value["amount"]) else None
    if isinstance(value, str | bool):
        return "text" if isinstance(value, str) else "bool"
    if _is_number(value):
        return "number"
    hint = "; make the inner lists fields of records" if isinstance(value, list | tuple) else ""
    raise UsageError(f"a label of `{path}` is a {type(value).__name__}, which no field can hold{hint}")


def _named(fields: Sequence[LearnedField], parent: str, taken: set[str]) -> tuple[LearnedField, ...]:
    named = []
    for field in fields:
        name = next(n for n in _names(field.key, parent) if n not in taken and not _RESERVED.fullmatch(n))
        taken.add(name)
        named.append(replace(field, pattern=name))
    return tuple(replace(field, fields=_named(field.fields, field.pattern, taken)) for field in named)


def _names(key: str, parent: str) -> Iterator[str]:
    base = re.sub(r"\W+", "_", key).strip("_")
    base = base[:1].lower() + base[1:] if not base.isupper() else base.lower()
    if not re.match(r"[^\W\dA-Z_]", base):
        base = f"field_{base}".rstrip("_")
    yield base
    yield f"{parent}_{base}" if parent else f"{base}_"
    plain = base.replace("_", "")
    yield from (f"{plain}{number}" for number in range(2, 1_000_000))


def values_of(field: LearnedField, labels: Labels) -> list[Wanted]:
    """All the values under a field, at any depth."""
    found = items(labels.get(field.key))
    if field.type:
        return [Wanted(value, field.type) for value in found]
    return [value for record in found for inner in field.fields for value in values_of(inner, record)]


def locations_of(region: Region, value: Wanted) -> list[ValueLocation]:
    """The locations that hold a value, whole or as a part."""
    key = locations_of, region.nodes, value.key, value.type
    if key not in region.page.cache:
        whole, parts = occurrences.whole_locations(region, value), occurrences.partial_locations(region, value)
        region.page.cache[key] = list(dict.fromkeys([*whole, *parts]))
    found: list[ValueLocation] = region.page.cache[key]
    return found


def settle_types(
    fields: Sequence[LearnedField], samples: Sequence[Labelled], notes: list[str], above: str = ""
) -> tuple[LearnedField, ...]:
    """A date or a link that is labelled as Elog would output it gets that type. Adds a note for each value that is not
    on its page, and raises UsageError if those are half of a field's."""
    return tuple(_settled(field, samples, above, notes) for field in fields)


def _settled(field: LearnedField, samples: Sequence[Labelled], above: str, notes: list[str]) -> LearnedField:
    values = [(name, page, value) for name, page, labels in samples for value in items(labels.get(field.key))]
    if field.type is None:
        return replace(field, fields=settle_types(field.fields, values, notes, f"{above}{field.key}."))
    forms = [form for form, shape in _FORMS.items() if all(re.fullmatch(shape, str(value)) for *_, value in values)]
    missing = {field.type: [entry for entry in values if not _is_on(entry[1], Wanted(entry[2], field.type))]}
    # A day within a timestamp in JSON is better read as a date than cut out of the data's source.
    is_cut = bool(forms) and all(_is_part_of_data(page, Wanted(value)) for _, page, value in values[:3])
    for form in forms if missing[field.type] or is_cut else ():
        missing[form] = [entry for entry in values if not _is_on(entry[1], Wanted(entry[2], form))]
    kind = min(missing, key=lambda kind: (len(missing[kind]), is_cut and kind == field.type))
    listed = missing[kind][:_MAX_LISTED]
    messages = [f"{name}: {above}{field.key}: {_complaint(page, value)}" for name, page, value in listed]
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
    in_markup = occurrences.whole_locations(region, value) or occurrences.partial_locations(region, value)
    return bool(in_markup) or is_in_json(page, value)


def _is_part_of_data(page: Outline, value: Wanted) -> bool:
    locations = locations_of(Region.within(page), value)
    return all(is_data(page, location.node) for location in locations) and not is_in_json(page, value)


def _complaint(page: Outline, value: object) -> str:
    text = value if isinstance(value, str) else to_json(value["amount"] if isinstance(value, Mapping) else value)
    if re.fullmatch(_FORMS["url"], text) and not page.doc.base_url:
        return f"{not_found(page, text)}; for a link that the page writes as relative, give the page's URL"
    return not_found(page, text)


def is_complete(fields: Sequence[LearnedField], labels: Labels) -> bool:
    return all(
        field.key in labels and (field.type or all(is_complete(field.fields, r) for r in items(labels[field.key])))
        for field in fields
    )


def completed(fields: Sequence[LearnedField], labels: Labels, data: Mapping[str, Any], partial: bool) -> Labels:
    """The labels, with what the structural rules find where they are silent."""
    merged = dict(data)
    for field in (field for field in fields if field.key in labels):
        given, found = items(labels[field.key]), items(data.get(field.key))
        if partial and field.repeated and len(found) > len(given):
            continue
        merged[field.key] = labels[field.key]
        if field.type is None and len(found) == len(given):
            records = [completed(field.fields, own, other, partial) for own, other in zip(given, found, strict=True)]
            merged[field.key] = records if field.repeated else next(iter(records), None)
    return merged


def texts_by_pattern(fields: Sequence[LearnedField], labels: Sequence[Labels]) -> dict[str, list[Any]]:
    """Each value field's labels."""
    found: dict[str, list[Any]] = {}
    for field in fields:
        values = [value for own in labels for value in items(own.get(field.key))]
        found |= {field.pattern: values} if field.type else texts_by_pattern(field.fields, values)
    return found


def mark_data(page: Outline, values: Sequence[Wanted]) -> None:
    """Note on a page which words are data, so that no rule takes them for a part of the template."""
    # What was searched for is data as well.
    inputs = (page.attributes[node] for node in page.by_tag.get("input", ()))
    texts = [own.get("value", "") for own in inputs if own.get("type", "text").lower() in ("text", "search")]
    texts += [str(value.value) for value in values]
    # A long value has common words too, so only its first counts.
    page.data_words = frozenset(words_in(" ".join(t if len(t) < 40 else t.partition(" ")[0] for t in texts)))
    page.data_texts = frozenset(value.key for value in values)
