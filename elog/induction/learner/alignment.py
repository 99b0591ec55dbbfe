"""Finds where on its page each labelled record stands."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise
from math import log2
from statistics import mean, median
from typing import Any

from elog.engine.builtins.registry import Catalog
from elog.engine.dom.objects import text_of
from elog.errors import UsageError
from elog.induction.rules.generator import try_body
from elog.induction.rules.occurrences import ValueLocation, Wanted, key_of, not_found, part_spots, whole_spots
from elog.induction.rules.outline import TOP, Outline
from elog.induction.rules.proposals import json_sources
from elog.induction.rules.readings import spread
from elog.induction.rules.search import Region
from elog.text import squash
from elog.wrappers.ocer.learned import LearnedField
from elog.wrappers.output.serialization import to_json

# The shape that a set of labels has.


MAX_DEPTH = 20
_RESERVED = re.compile(
    r"root|not|as|none|true|false|subelem|subatt|subtext|before|after|contains|encloses|preceding|following|context"
    r"|tokenize|tokenat|json|jsonld|stuck|labelled|token_stream|cannot_label|field_missing|page_landmark"
    r"|content_(?:split|unlikely|value|at|odd)|(?:forward|backward)_.*|.*_(?:box|found|try\d+|and_.*|take\d+)"
)
"""Names that the compiled program has a use for."""


def is_price(value: object) -> bool:
    return isinstance(value, Mapping) and set(value) == {"amount", "currency"} and _is_number(value["amount"])


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def items(label: Any) -> list[Any]:
    """A label as a list, without blanks."""
    found = label if isinstance(label, list | tuple) else [label]
    return [item for item in found if item is not None and (not isinstance(item, str) or item.strip())]


def infer_fields(labels: Sequence[Mapping[str, Any]]) -> tuple[LearnedField, ...]:
    """Each has its key, pattern and shape, and no rule yet. Raises UsageError on labels that disagree."""
    return _named(_fields(labels, ()), "", set())


def _fields(records: Sequence[Mapping[str, Any]], above: tuple[str, ...]) -> tuple[LearnedField, ...]:
    if len(above) > MAX_DEPTH:
        raise UsageError(f"the labels nest more than {MAX_DEPTH} deep")
    keys = dict.fromkeys(key for record in records for key in record)
    if wrong := [key for key in keys if not isinstance(key, str) or not key]:
        raise UsageError(f"a field's name must be a text that is not empty, not {wrong[0]!r}")
    fields = []
    for key in (key for key in keys if not key.startswith("_")):
        labels, path = [record[key] for record in records if key in record], ".".join((*above, key))
        values = [value for label in labels for value in items(label)]
        repeated = any(isinstance(label, list | tuple) and label for label in labels)
        repeated |= not values and any(isinstance(label, list | tuple) for label in labels)
        kinds = {_type_of(value, path) for value in values} or {"text"}
        kinds -= {"int"} if "number" in kinds else set()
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
        return "price" if is_price(value) else None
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


# Finds where on its page each labelled record stands.


Labels = Mapping[str, Any]
_MANY = 200


def values_of(field: LearnedField, labels: Labels) -> list[Wanted]:
    """All the values under a field, at any depth."""
    found = items(labels.get(field.key))
    if field.type:
        return [Wanted(value, field.type) for value in found]
    return [value for record in found for inner in field.fields for value in values_of(inner, record)]


def spots_of(region: Region, value: Wanted) -> list[ValueLocation]:
    """Whole or as a part."""
    key = spots_of, region.nodes, value.key, value.type
    if key not in region.page.cache:
        region.page.cache[key] = list(dict.fromkeys([*whole_spots(region, value), *part_spots(region, value)]))
    found: list[ValueLocation] = region.page.cache[key]
    return found


@dataclass(frozen=True, slots=True)
class Alignment:
    nodes: list[int | None]
    """For each record, the node that holds the anchor field's value."""
    score: float


def align(
    region: Region, records: Sequence[Labels], anchor: LearnedField, fields: Sequence[LearnedField], partial: bool
) -> Alignment:
    """A value may occur many times. Those count that share a place in the template, in the records' order, and have
    the records' other values nearby."""
    page, values = region.page, [next(iter(values_of(anchor, record)), None) for record in records]
    roles: dict[tuple[Any, ...], list[list[int]]] = defaultdict(lambda: [[] for _ in records])
    # A part is searched for in all of the region, which in a long list is done only for values that are nowhere whole.
    is_long = len(records) > _MANY
    for index, value in enumerate(values):
        whole = dict.fromkeys(whole_spots(region, value) if value else ())
        for spot in spots_of(region, value) if value and not (is_long and whole) else whole:
            for role in _roles(page, spot, spot in whole):
                roles[role][index].append(spot.node)
    placed = {role: _in_order(options) for role, options in roles.items()}
    reach = {role: sum(node is not None for node in nodes) for role, nodes in placed.items()}
    best = Alignment([None] * len(records), 0.0)
    for role in sorted(placed, key=lambda role: (-reach[role], role[:3]))[:24]:
        looseness, is_part, is_attribute, *_ = role
        nodes = placed[role]
        peers = Counter(page.tag_path[node] for node in nodes if node is not None).most_common(1)[0][0]
        crowd = page.tag_path[region.nodes.start : region.nodes.stop].count(peers) / reach[role]
        score = 12 * reach[role] / len(records) + 6 * _nearness(region, records, nodes, anchor, fields)
        score += (0.3 if partial else -0.3) * min(log2(max(crowd, 1)), 4) - 0.5 * looseness - is_part - is_attribute / 2
        if score > best.score:
            best = Alignment(nodes, score)
    return Alignment(_completed(region, records, best.nodes, [anchor, *fields]), best.score)


def _roles(page: Outline, spot: ValueLocation, is_whole: bool) -> Iterator[tuple[Any, ...]]:
    """From the strictest: all tags from the top, the last few, the node's own."""
    chain = [spot.node, *page.ancestors(spot.node)[:2]]
    for looseness, place in enumerate((page.tag_path[spot.node], [page.tag[n] for n in chain], page.tag[spot.node])):
        yield looseness, not is_whole, spot.attribute is not None, spot.attribute or "", str(place)


def _in_order(options: list[list[int]]) -> list[int | None]:
    """The longest rising choice of one node for each record. Labels need not be in page order where that is plain."""
    if all(len(own) == 1 for own in options) and len({own[0] for own in options}) == len(options):
        return [own[0] for own in options]
    ends: list[int] = []
    chains: list[Any] = []
    for index, own in enumerate(options):
        for node in sorted(set(own), reverse=True):
            place = bisect_left(ends, node)
            if place == len(ends) or node < ends[place]:
                ends[place : place + 1] = [node]
                chains[place : place + 1] = [(index, node, chains[place - 1] if place else None)]
    nodes: list[int | None] = [None] * len(options)
    link = chains[-1] if chains else None
    while link:
        index, node, link = link
        nodes[index] = node
    return _tightened(nodes, options)


def _tightened(nodes: list[int | None], options: list[list[int]]) -> list[int | None]:
    """A teaser far above the list may repeat its first records."""
    found = [(index, node) for index, node in enumerate(nodes) if node is not None]
    usual = median([b - a for (_, a), (_, b) in pairwise(found)] or [0])
    for (index, node), (later, _) in reversed(list(pairwise(found))):
        limit = nodes[later] or 0
        if limit - node > 4 * usual or len(found) <= 3:
            closest = max(option for option in options[index] if option < limit)
            nodes[index] = closest if 3 * (limit - closest) < limit - node else node
    return nodes


def _nearness(
    region: Region,
    records: Sequence[Labels],
    nodes: list[int | None],
    anchor: LearnedField,
    fields: Sequence[LearnedField],
) -> float:
    found = sorted((node, index) for index, node in enumerate(nodes) if node is not None)
    gap = max(8.0, median([b - a for (a, _), (b, _) in pairwise(found)] or [40]))
    scores = [
        1 / (1 + (min((abs(spot.node - node) for spot in spots_of(region, value)), default=1e6) / gap) ** 2)
        for node, index in spread(found, 6)
        for field in fields
        if field is not anchor
        for value in values_of(field, records[index])[:1]
    ]
    return mean(scores or [1.0])


def _completed(
    region: Region, records: Sequence[Labels], nodes: list[int | None], fields: Sequence[LearnedField]
) -> list[int | None]:
    """A record that is built differently, or lacks the anchor, is placed by any value between its neighbours."""
    nodes = list(nodes)
    for index in (index for index, node in enumerate(nodes) if node is None):
        low = max((n for n in nodes[:index] if n is not None), default=-1)
        high = min((n for n in nodes[index:] if n is not None), default=len(region.page))
        for value in (value for field in fields for value in values_of(field, records[index])[:1]):
            between = [spot.node for spot in spots_of(region, value) if low < spot.node < high]
            between = [
                n for n in between if not region.page.holds(n, high) and (low < 0 or not region.page.holds(low, n))
            ]
            if between:
                nodes[index] = between[0] if low >= 0 else between[-1]
                break
    return nodes


# Settles the form of each field's labels, and makes sure that each value is on its page.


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
