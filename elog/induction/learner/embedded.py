"""Learns rules that lead into a page's embedded JSON: for one field, and for records that only the JSON has."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from elog.engine.builtins.embedded import json_ld
from elog.engine.dom.objects import JsonValue, WebObject, text_of
from elog.engine.dom.text import unescape_html
from elog.engine.syntax.printer import quote
from elog.induction.rules import marks
from elog.induction.rules.embedded_data import data_rules, data_sources, is_json_page, placed_rules
from elog.induction.rules.generator import try_body
from elog.induction.rules.json_shapes import Shape
from elog.induction.rules.occurrences import JSON_LD_BODY, TYPES, Wanted, items, key_of, keys_of
from elog.induction.rules.outline import TOP, Outline, cached_per_page
from elog.induction.rules.readings import spread
from elog.text import squash
from elog.wrappers.ocer.learned import LearnedField, Selection

_LAST_PATH = re.compile(r'(.*json\(\w+, )"([^"]+)", X\)')
_LAST_STEP = re.compile(r"(?:\.|^)[^.\[\]]+(?:\[\*\])*$|\['[^']*'\]$|\[-?\d+\]$")
_AS_SUBJECT = 0.5
"""The cost of a fitting property of the page's subject. Kept for search engines, it outlasts markup."""
_NO_CURRENCY = 12.0
_LONGEST_TYPED = 300
_MOST_PATHS = 3
Rules = tuple[Selection, ...]


class JsonExample(NamedTuple):
    page: Outline
    scope: WebObject
    values: Sequence[Wanted]


def is_data(page: Outline, node: int) -> bool:
    """Whether the node is a script or its text, or the page is a JSON response."""
    return "script" in (page.tag[node], page.tag[page.parent[node]]) or _is_response(page)


@cached_per_page
def _is_response(page: Outline) -> bool:
    return is_json_page(page.doc)


def is_in_json(page: Outline, value: Wanted) -> bool:
    return value.key in _wordings(page, value.type)


@cached_per_page
def _leaves(page: Outline) -> list[JsonValue]:
    top = page.object(TOP)
    shapes = (shape for source in data_sources([top]) for shape in Shape(source.values).walk())
    return [JsonValue(top, (), one) for one in {text_of(one): one for shape in shapes for one in shape.plain}.values()]


@cached_per_page
def _wordings(page: Outline, type_name: str) -> dict[str, str]:
    """For the key of each value of this type in the page's JSON: how it is written there."""
    if type_name == "text":
        texts = [leaf.raw for leaf in _leaves(page)]
        return {squash(form): text for text in texts for form in (text, unescape_html(text))}
    sign = re.compile(
        {"url": r"^\S*[/.]\S*$", "bool": "^.{1,12}$", "date": r"\d{4}"}.get(type_name, r"^.{0,12}\d.{0,30}$")
    )
    likely = (leaf for leaf in _leaves(page) if len(leaf.raw) < _LONGEST_TYPED and sign.search(leaf.raw))
    read = ((TYPES[type_name].read(leaf), leaf) for leaf in likely)
    return {key_of(value): leaf.raw for value, leaf in read if value is not None}


def _bodies(example: JsonExample, name: str) -> Iterator[tuple[float, str]]:
    """Those that give the example's first values, among others. Those by keys alone come first."""
    wordings = [_wordings(example.page, value.type).get(value.key) for value in example.values[:3]]
    if wordings and all(wordings):
        texts = [*filter(None, wordings)]
        yield from data_rules([example.scope], texts, name)
        yield from placed_rules(example.scope, texts[0])


def json_rules(examples: Sequence[JsonExample], name: str, *, single: bool) -> list[tuple[float, Rules]]:
    """The ways to get exactly the examples' values, the cheapest first.

    Where no one path serves all examples, each kind of example has its own, which gives nothing for the others.
    """
    wanted = {number: [value.key for value in one.values] for number, one in enumerate(examples) if one.values}
    options, total, chosen = list[tuple[float, Rules]](), 0.0, list[Selection]()
    while wanted and len(chosen) < _MOST_PATHS:
        sound = list(_sound_rules(examples, examples[min(wanted)], name, single))
        if not sound:
            break
        options = sorted(
            ((total + cost, (*chosen, rule)) for cost, rule, served in sound if served >= wanted.keys()),
            key=lambda option: option[0],
        )
        if options:
            break
        cost, rule, served = min(sound, key=lambda one: (-len(one[2]), one[0]))
        total, chosen = total + cost, [*chosen, rule]
        wanted = {number: keys for number, keys in wanted.items() if number not in served}
    return options


def _sound_rules(
    examples: Sequence[JsonExample], first: JsonExample, name: str, single: bool
) -> Iterator[tuple[float, Selection, set[int]]]:
    """Those for the `first` example that give no wrong value for any, each with the numbers of those that it serves."""
    wanted = [[value.key for value in example.values] for example in examples]
    for cost, body in _bodies(first, name):
        groups = try_body(body, [example.scope for example in examples])
        given = [keys_of(group, first.values[0].type) for group in groups]
        served = {number for number, keys in enumerate(given) if keys}
        if all((given[number][:1] if single else given[number]) == wanted[number] for number in served):
            # The first of several values may be another on the next page, as a variant's price is.
            is_first_of_many = single and any(len(set(keys)) > 1 for keys in given)
            match = JSON_LD_BODY.fullmatch(body) if single and not is_first_of_many else None
            is_subject = match and is_subjects_own(first.page, match[1], match[2], name, str(first.values[0].value))
            cost = _AS_SUBJECT + cost / 100 if is_subject else cost - 1 + 2 * is_first_of_many
            is_bare = any(_lacks_currency(groups[number][0], examples[number].values[0]) for number in served)
            yield cost + _NO_CURRENCY * is_bare, Selection(body), served


def _lacks_currency(found: WebObject, label: Wanted) -> bool:
    """Data keeps an amount apart from its currency, and the page may declare none, or several."""
    return label.type == "price" and TYPES["price"].read(found)["currency"] != label.value["currency"]


def is_subjects_own(page: Outline, kind: str, path: str, name: str, value: str) -> bool:
    """Whether JSON-LD gives a value as a property of the page's subject, under a name that suits the field's.

    That says nothing for a link, as an image comes in many sizes.
    """
    subject = marks.subject_among({own for own, _ in json_ld(page.object(TOP))})
    return kind == subject and marks.names_field(path, name) and not value.startswith(("http:", "https:", "/"))


def json_records(
    field: LearnedField, parents: Sequence[tuple[Outline, WebObject, Any]], *, partial: bool
) -> LearnedField | None:
    """A list of records with all its rules, if a list in JSON has them. Each parent comes with its labelled records."""
    records = [record for *_, own in parents for record in own]
    leaders = (one for one in field.fields if one.type and not one.repeated)
    leader = max(leaders, key=lambda one: len({str(record.get(one.key)) for record in records}), default=None)
    if leader is None:
        return None
    ways = [list(_ways(parent, leader)) for parent in spread([one for one in parents if one[2]], _MOST_PATHS)]
    # Failing one path for all parents, they may keep the same records in different places.
    several = (
        ([outer, *(next((o for o, i in own if i == inner), outer) for own in ways[1:])], inner)
        for outer, inner in ways[0]
    )
    for outers, inner in chain((([outer], inner) for outer, inner in ways[0]), several):
        rules = tuple(map(Selection, dict.fromkeys(outers)))
        pairs = _paired(rules, inner, leader, parents, partial=partial)
        fields = _fields_within(field.fields, pairs, partial=partial) if pairs else None
        if fields:
            return replace(field, rules=rules, fields=fields)
    return None


def _ways(parent: tuple[Outline, WebObject, Any], leader: LearnedField) -> Iterator[tuple[str, str]]:
    page, scope, records = parent
    values = [Wanted(record[leader.key], leader.type or "") for record in records if record.get(leader.key) is not None]
    for _, body in _bodies(JsonExample(page, scope, values), leader.key):
        yield from _splits(body)


def _splits(body: str) -> Iterator[tuple[str, str]]:
    """A value's rule as one for an object around the value, and one from there. The nearest object first."""
    match = _LAST_PATH.fullmatch(body)
    path = outer = match[2] if match else ""
    while match and (step := _LAST_STEP.search(outer)):
        outer = outer[: step.start()]
        yield f"{match[1]}{quote(outer or '$')}, X)", f"json(S, {quote(path[len(outer) :].lstrip('.'))}, X)"


_Labelled = list[tuple[Outline, WebObject, Any]]


def _paired(
    outer: Rules, inner: str, leader: LearnedField, parents: _Labelled | Sequence[Any], *, partial: bool
) -> _Labelled:
    """Each labelled record with its object. Empty unless the rule gives those, and if the labels are whole, no more."""
    pairs: _Labelled = []
    for page, scope, records in parents:
        objects = [one for rule in outer for one in try_body(rule.body, [scope])[0]]
        found = try_body(inner, objects, 1)
        rest = iter(
            [
                (key_of(TYPES[leader.type or ""].read(own[0]) if own else None), one)
                for own, one in zip(found, objects, strict=True)
            ]
        )
        if len(objects) != len(records) and not partial:
            return []
        for record in records:
            item = next((one for key, one in rest if key == key_of(record.get(leader.key))), None)
            if item is None:
                return []
            pairs.append((page, item, record))
    return pairs


def _fields_within(
    fields: Sequence[LearnedField], records: _Labelled, *, partial: bool
) -> tuple[LearnedField, ...] | None:
    learned = []
    for field in fields:
        labels = [(page, item, record[field.key]) for page, item, record in records if field.key in record]
        known = [(page, item, items(label)) for page, item, label in labels]
        made: LearnedField | None = replace(
            field, fill=round(sum(bool(own) for *_, own in known) / (len(known) or 1), 3)
        )
        assert made is not None
        if made.fill and field.type:
            examples = [JsonExample(page, item, [Wanted(one, field.type) for one in own]) for page, item, own in known]
            options = json_rules(examples, field.key, single=not field.repeated)
            made = replace(made, rules=options[0][1]) if options else None
        elif made.fill and field.repeated:
            made = json_records(made, known, partial=partial)
        elif made.fill:
            absent = dict.fromkeys(inner.key for inner in field.fields)
            inner = _fields_within(
                field.fields, [(page, item, own[0] if own else absent) for page, item, own in known], partial=partial
            )
            made = replace(made, link="self", fields=inner) if inner else None
        if made is None:
            return None
        learned.append(made)
    return tuple(learned)
