"""Reads and writes `.ocer` files: TOML, laid out for reading and for diffs."""

import json
import re
import textwrap
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import simplejson

from elog.engine.diagnostics import did_you_mean
from elog.engine.dom.stream import compile_tokenizer
from elog.engine.regexes import PathError
from elog.engine.values.features import FEATURES
from elog.errors import InputError
from elog.io.settings import SettingError, SettingsTable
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
    TransducerRule,
    Tree,
    check_neighbours,
    check_tokens,
    parse_rules,
    walk,
)

_SETTINGS = ("revision", "views", "tokenizer", "content", "landmarks", "validation_threshold", "recovery_threshold")
_NEEDS_ESCAPES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]|'''")


def parse(text: str, name: str) -> Learned:
    """Raises InputError."""
    stated = re.search(r"^[ \t]*ocer\s*=\s*(\d{1,9})\s*(?:#|$)", text, re.MULTILINE)
    if stated is None:
        raise InputError(f"{name} is not a learned wrapper: it has no line `ocer = {FORMAT}`")
    if int(stated[1]) > FORMAT:
        raise InputError(f"{name} has format {stated[1]}, and this Elog reads up to {FORMAT}; upgrade Elog")
    try:
        # Finding a key's line parses the text many times, so the long samples are left out of that.
        return _learned(SettingsTable(tomllib.loads(text), Path(name), text.partition("\n[[sample]]")[0]))
    except SettingError as error:
        raise InputError(str(error)) from None
    except (ValueError, InputError, PathError) as error:
        raise InputError(f"{name} is damaged: {error}") from None
    except RecursionError:
        raise InputError(f"{name} is damaged: it nests too deep") from None


def _learned(top: SettingsTable) -> Learned:
    top.allow("ocer", "sample_count", "sample", "field", *DIRECTIONS, *_SETTINGS)
    if top.get("ocer", int) < 1:
        raise InputError(f"there is no format {top.get('ocer', int)}")
    samples = tuple(map(_sample, top.tables("sample")))
    count = top.get("sample_count", int, len(samples))
    if count != len(samples):
        raise InputError(f"it has {len(samples)} of its {count} samples, so it may have been cut short")
    views: Any = top.choices("views", VIEWS, VIEWS)
    transducers = {key: parse_rules(top.get(key, str), key) for key in DIRECTIONS if key in top.values}
    learned = Learned(
        tuple(_read_field(table, transducers) for table in top.tables("field")),
        views,
        " ".join(top.get("tokenizer", str, "").strip().split("\n")),
        transducers,
        _tree(top.tables("content")),
        top.texts("landmarks", ()),
        samples,
        top.get("revision", int, 1),
        top.get("validation_threshold", float, Learned(()).validation_threshold),
        top.get("recovery_threshold", float, Learned(()).recovery_threshold),
    )
    _check(learned)
    return learned


def _check(learned: Learned) -> None:
    tokenizer = compile_tokenizer(learned.tokenizer)
    for direction, rules in learned.transducers.items():
        check_tokens(rules, direction, tokenizer)
        _check_labels(learned, direction)
        if not learned.samples:  # a learned rule may name a label that was pruned
            check_neighbours(rules, direction, tokenizer)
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


def _read_field(
    table: SettingsTable, transducers: Mapping[Direction, Sequence[TransducerRule]], *, is_inner: bool = False
) -> LearnedField:
    table.allow(*(name for name in LearnedField.__slots__ if name != "fields"), "field")
    key = table.get("key", str)
    fields = tuple(_read_field(inner, transducers, is_inner=True) for inner in table.tables("field"))
    pattern, view = table.get("pattern", str, key), table.choice("view", VIEWS, VIEWS[0])
    kind = table.get("type", str, "record" if fields else "text")
    if (kind == "record") != bool(fields):
        raise InputError(f"the field `{key}` must either be a record with fields, or have a type and none")
    takes = tuple(map(_take, table.tables("takes")))
    repeated, link = table.get("repeated", bool, False), table.choice("link", LINKS, LINKS[0])
    if not ("view" in table.values or table.tables("rules") or link == "self"):
        labels = {take.label for take in takes} or {pattern}
        givers = [name for name, rules in transducers.items() for rule in rules if labels & {*rule.label.split("+")}]
        # Labels run through the page with no regard to its tree, so a record lasts until the next one starts.
        link = link if "link" in table.values or not is_inner else "after"
        if givers:
            view = givers[0]
        elif fields and not takes and not repeated:
            link = "self"
        elif fields and not takes and fields[0].view != "structural":
            view, takes = fields[0].view, tuple(Take(take.label) for take in fields[0].takes)
        else:
            hint = did_you_mean(min(labels), {rule.label for rules in transducers.values() for rule in rules})
            lack = f"the field `{key}` has no `rules`, and no transducer gives the label `{min(labels)}`"
            raise InputError(f"{lack}; {hint}" if hint else lack)
    return LearnedField(
        key,
        pattern,
        repeated,
        None if fields else kind,
        fields,
        view,
        link,
        tuple(map(_selection, table.tables("rules"))),
        tuple(map(_selection, table.tables("spares"))),
        takes if takes or view == "structural" else (Take(pattern),),
        table.optional("anchor", str),
        table.get("fill", float, 0.0),
        table.get("confidence", float, 0.0),
    )


def _selection(table: SettingsTable) -> Selection:
    table.allow("body", "pick")
    return Selection(table.get("body", str), table.optional("pick", int))


def _take(table: SettingsTable) -> Take:
    table.allow("label", "attribute", "cut")
    return Take(table.get("label", str), table.optional("attribute", str), table.optional("cut", str))


def _tree(tables: list[SettingsTable]) -> Tree:
    nodes: list[Split | Leaf] = []
    for number, table in enumerate(tables):
        if "probability" in table.values:
            table.allow("probability")
            leaf = table.table("probability")
            nodes.append({pattern: leaf.get(pattern, float) for pattern in leaf.values})
            continue
        table.allow("feature", "at_most", "then", "otherwise")
        for key in ("then", "otherwise"):
            if not number < table.get(key, int) < len(tables):
                table.fail(key, "leads to no later node")
        feature, at_most = table.choice("feature", list(FEATURES)), table.get("at_most", int)
        nodes.append(Split(feature, at_most, table.get("then", int), table.get("otherwise", int)))
    return tuple(nodes)


def _sample(table: SettingsTable) -> Sample:
    table.allow("name", "markup", "labels", "url", "partial")
    try:
        labels = json.loads(table.get("labels", str), parse_float=Decimal)
    except json.JSONDecodeError as error:
        table.fail("labels", f"are not JSON: {error}")
    if not isinstance(labels, dict):
        table.fail("labels", "are not a JSON object")
    name, markup = table.get("name", str), table.get("markup", str)
    return Sample(name, markup, labels, table.optional("url", str), table.get("partial", bool, False))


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
