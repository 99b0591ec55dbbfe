"""Reads an `.ocer` file, and says what is wrong with one that is damaged."""

import json
import re
import textwrap
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

import simplejson

from elog.engine.diagnostics import did_you_mean
from elog.engine.dom.stream import compile_tokenizer
from elog.engine.regexes import PathError
from elog.engine.values.features import FEATURES
from elog.errors import InputError
from elog.wrappers.ocer.learned import (
    DIRECTIONS,
    FORMAT,
    LINKS,
    NONE,
    VIEWS,
    Direction,
    Leaf,
    Learned,
    LearnedField,
    Sample,
    Selection,
    Split,
    Take,
    Tree,
    check_tokens,
    parse_rules,
    walk,
)

_REQUIRED: Any = object()
_KINDS = {
    str: "a string",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "a table",
}


class _Table:
    """Each key is taken once, so those that are left over are unknown."""

    def __init__(self, data: object, where: str) -> None:
        if not isinstance(data, dict):
            raise InputError(f"{where} must be a table")
        self._data, self.where, self._known = dict(data), where, list[str]()

    def take(self, key: str, kind: type, default: Any = _REQUIRED, among: Sequence[Any] = ()) -> Any:
        self._known.append(key)
        if key not in self._data:
            if default is _REQUIRED:
                raise InputError(f"{self.where} has no `{key}`")
            return default
        value = self._data.pop(key)
        if type(value) is not kind and (kind, type(value)) != (float, int):
            raise InputError(f"`{key}` of {self.where} must be {_KINDS[kind]}")
        if among and value not in among:
            raise InputError(f"`{key}` of {self.where} cannot be `{value}`; there are: {', '.join(among)}")
        return value

    def tables(self, key: str) -> list["_Table"]:
        return [_Table(item, f"{key} {n} of {self.where}") for n, item in enumerate(self.take(key, list, []), 1)]

    def close(self, made: Any) -> Any:
        for key in self._data:
            raise InputError(
                "; ".join(filter(None, [f"{self.where} has an unknown key `{key}`", did_you_mean(key, self._known)]))
            )
        return made


def parse(text: str, name: str) -> Learned:
    """Raises InputError."""
    stated = re.search(r"^[ \t]*ocer\s*=\s*(\d{1,9})\s*(?:#|$)", text, re.MULTILINE)
    if stated is None:
        raise InputError(f"{name} is not a learned wrapper: it has no line `ocer = {FORMAT}`")
    if int(stated[1]) > FORMAT:
        raise InputError(f"{name} has format {stated[1]}, and this Elog reads up to {FORMAT}; upgrade Elog")
    try:
        return _learned(_Table(tomllib.loads(text), "the file"))
    except (ValueError, InputError, PathError) as error:
        raise InputError(f"{name} is damaged: {error}") from None
    except RecursionError:
        raise InputError(f"{name} is damaged: it nests too deep") from None


def _learned(top: _Table) -> Learned:
    if (version := top.take("ocer", int)) < 1:
        raise InputError(f"there is no format {version}")
    samples = tuple(map(_sample, top.tables("sample")))
    if (count := top.take("sample_count", int, len(samples))) != len(samples):
        raise InputError(f"it has {len(samples)} of its {count} samples, so it may have been cut short")
    texts = {direction: top.take(direction, str, None) for direction in DIRECTIONS}
    learned = Learned(
        tuple(map(_read_field, top.tables("field"))),
        tuple(_strings(top, "views", VIEWS)),
        " ".join(top.take("tokenizer", str, "").strip().split("\n")),
        {direction: parse_rules(text, direction) for direction, text in texts.items() if text is not None},
        _tree(top.tables("content")),
        tuple(_strings(top, "landmarks", ())),
        samples,
        top.take("revision", int, 1),
        top.take("validation_threshold", float, Learned(()).validation_threshold),
        top.take("recovery_threshold", float, Learned(()).recovery_threshold),
    )
    _check(top.close(learned))
    return learned


def _strings(table: _Table, key: str, default: Sequence[str]) -> list[Any]:
    found: list[Any] = table.take(key, list, list(default))
    if not all(isinstance(item, str) and (not default or item in default) for item in found):
        raise InputError(f"`{key}` must list {', '.join(default) or 'strings'}")
    return found


def _check(learned: Learned) -> None:
    tokenizer = compile_tokenizer(learned.tokenizer)
    for direction, rules in learned.transducers.items():
        check_tokens(rules, direction, tokenizer)
        _check_labels(learned, direction)
    if not learned.fields:
        raise InputError("it has no field")
    if not 0 <= learned.validation_threshold < learned.recovery_threshold <= 1:
        raise InputError("the thresholds must lie within 0 to 1, that for validation below that for recovery")
    patterns = [field.pattern for field in walk(learned.fields)]
    for field in walk(learned.fields):
        if not re.fullmatch(r"[^\W\dA-Z_]\w*", field.pattern) or patterns.count(field.pattern) > 1:
            raise InputError(f"the field `{field.key}` needs a `pattern` of its own: a name with a small initial")
        if field.view != "structural" and field.view not in learned.transducers:
            raise InputError(f"the field `{field.key}` has the view {field.view}, but there are no such rules")
        if field.anchor not in (None, *(inner.pattern for inner in field.fields)):
            raise InputError(f"the anchor of `{field.key}` is not one of its fields")


def _check_labels(learned: Learned, direction: Direction) -> None:
    """A label that no field takes is a state, unless a field is left without any: then it may be misspelt."""
    given = {label for rule in learned.transducers[direction] for label in rule.label.split("+")}
    untaken = given - {take.label for field in walk(learned.fields) for take in field.takes} - {NONE}
    for field in walk(learned.fields):
        if untaken and field.view == direction and given.isdisjoint(take.label for take in field.takes):
            others = ", ".join(f"`{label}`" for label in sorted(untaken))
            raise InputError(f"no {direction} rule gives the label `{field.takes[0].label}`; no field takes {others}")


def _read_field(table: _Table) -> Any:
    key = table.take("key", str)
    table.where = f"the field `{key}`"
    pattern, fields = table.take("pattern", str, key), tuple(map(_read_field, table.tables("field")))
    kind, view = table.take("type", str, "record" if fields else "text"), table.take("view", str, VIEWS[0], VIEWS)
    rules, spares = (
        tuple(one.close(Selection(one.take("body", str), one.take("pick", int, None))) for one in table.tables(name))
        for name in ("rules", "spares")
    )
    takes = [
        one.close(Take(one.take("label", str), one.take("attribute", str, None), one.take("cut", str, None)))
        for one in table.tables("takes")
    ]
    if (kind == "record") != bool(fields):
        raise InputError(f"{table.where} must either be a record with fields, or have a type and none")
    return table.close(
        LearnedField(
            key,
            pattern,
            table.take("repeated", bool, False),
            None if fields else kind,
            fields,
            view,
            table.take("link", str, LINKS[0], LINKS),
            rules,
            spares,
            tuple(takes or [Take(pattern)] * (view != "structural")),
            table.take("anchor", str, None),
            table.take("fill", float, 0.0),
            table.take("confidence", float, 0.0),
        )
    )


def _tree(tables: list[_Table]) -> Tree:
    nodes: list[Split | Leaf] = []
    for number, table in enumerate(tables):
        if (leaf := table.take("probability", dict, None)) is not None:
            if not all(type(value) in (int, float) for value in leaf.values()):
                raise InputError(f"{table.where} has a probability that is not a number")
            nodes.append(table.close(leaf))
            continue
        name = table.take("feature", str, among=list(FEATURES))
        nodes.append(split := table.close(Split(name, *(table.take(k, int) for k in ("at_most", "then", "otherwise")))))
        if not all(number < branch < len(tables) for branch in (split.then, split.otherwise)):
            raise InputError(f"{table.where} leads to no later node")
    return tuple(nodes)


def _sample(table: _Table) -> Any:
    try:
        labels = json.loads(table.take("labels", str), parse_float=Decimal)
    except ValueError as error:
        raise InputError(f"the labels of {table.where} are not JSON: {error}") from None
    if not isinstance(labels, dict):
        raise InputError(f"the labels of {table.where} are not a JSON object")
    name, markup = table.take("name", str), table.take("markup", str)
    return table.close(Sample(name, markup, labels, table.take("url", str, None), table.take("partial", bool, False)))


# Writes an `.ocer` file: TOML, laid out for reading and for diffs.


_NEEDS_ESCAPES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]|'''")


def dump(learned: Learned) -> str:
    return "\n".join(_lines(learned)) + "\n"


def _lines(learned: Learned) -> Iterator[str]:
    yield "# A wrapper that Elog learned. `elog compile` prints it as rules."
    yield from _pairs(
        ocer=FORMAT,
        revision=learned.revision,
        views=learned.views,
        validation_threshold=learned.validation_threshold,
        recovery_threshold=learned.recovery_threshold,
        sample_count=len(learned.samples),
    )
    yield from _rows("landmarks", learned.landmarks)
    if learned.tokenizer:
        # Only between entries: a caption has spaces of its own.
        entries = (entry.replace(" ", "\0") for entry in re.findall(r'"(?:\\.|[^"\\])*"|\S+', learned.tokenizer))
        lines = textwrap.wrap(" ".join(entries), 110, break_long_words=False, break_on_hyphens=False)
        yield "\ntokenizer = " + _block("\n".join(lines).replace("\0", " ") + "\n")
    for direction, rules in learned.transducers.items():
        yield f"\n{direction} = " + _block("".join(f"{rule}\n" for rule in rules))
    yield from _rows("content", [_node(node) for node in learned.content])
    for field in learned.fields:
        yield from _field_lines(field, "field")
    for sample in learned.samples:
        yield "\n[[sample]]"
        yield from _pairs(name=sample.name, url=sample.url, partial=sample.partial or None)
        yield "labels = " + _block(simplejson.dumps(sample.labels, ensure_ascii=False, indent=1) + "\n")
        yield "markup = " + _block(sample.markup)


def _node(node: Split | Mapping[str, float]) -> dict[str, Any]:
    if isinstance(node, Split):
        return {"feature": node.feature, "at_most": node.at_most, "then": node.then, "otherwise": node.otherwise}
    return {"probability": dict(node)}


def _field_lines(field: LearnedField, table: str) -> Iterator[str]:
    yield f"\n[[{table}]]"
    yield from _pairs(
        key=field.key,
        pattern=field.pattern if field.pattern != field.key else None,
        type=field.type or "record",
        repeated=field.repeated or None,
        view=field.view,
        link=field.link if field.link != "within" else None,
        anchor=field.anchor,
        fill=field.fill,
        confidence=field.confidence,
    )
    for name, selections in (("rules", field.rules), ("spares", field.spares)):
        yield from _rows(name, [{"body": one.body, "pick": one.pick} for one in selections], gap="")
    yield from _rows("takes", [{"label": t.label, "attribute": t.attribute, "cut": t.cut} for t in field.takes], gap="")
    for inner in field.fields:
        yield from _field_lines(inner, f"{table}.field")


def _pairs(**values: Any) -> Iterator[str]:
    return (f"{key} = {_value(value)}" for key, value in values.items() if value is not None)


def _rows(key: str, items: Any, gap: str = "\n") -> Iterator[str]:
    if items:
        yield from (f"{gap}{key} = [", *(f"  {_value(item)}," for item in items), "]")


def _value(value: Any) -> str:
    if isinstance(value, dict):
        keys = {key: key if re.fullmatch(r"[A-Za-z\d_]+", key) else _escaped(key) for key in value}
        return "{ " + ", ".join(f"{keys[k]} = {_value(v)}" for k, v in value.items() if v is not None) + " }"
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_value, value))}]"
    if not isinstance(value, str):
        return json.dumps(value)
    if not re.search(r'["\\]', value) or _NEEDS_ESCAPES.search(value) or "\n" in value or value.endswith("'"):
        return _escaped(value)
    return f"'''{value}'''" if "'" in value else f"'{value}'"


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")


def _block(text: str) -> str:
    """For a text that ends in a line break."""
    if not _NEEDS_ESCAPES.search(text):
        return f"'''\n{text}'''"
    return '"""\n' + "\n".join(_escaped(line)[1:-1] for line in text.split("\n")) + '"""'
