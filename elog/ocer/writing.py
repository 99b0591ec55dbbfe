"""Writes an `.ocer` file: TOML, laid out for reading and for diffs."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import simplejson

from elog.ocer.content import Split
from elog.ocer.learned import FORMAT, Learned, LearnedField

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
        yield from _field(field, "field")
    for sample in learned.samples:
        yield "\n[[sample]]"
        yield from _pairs(name=sample.name, url=sample.url, partial=sample.partial or None)
        yield "labels = " + _block(simplejson.dumps(sample.labels, ensure_ascii=False, indent=1) + "\n")
        yield "markup = " + _block(sample.markup)


def _node(node: Split | Mapping[str, float]) -> dict[str, Any]:
    if isinstance(node, Split):
        return {"feature": node.feature, "at_most": node.at_most, "then": node.then, "otherwise": node.otherwise}
    return {"probability": dict(node)}


def _field(field: LearnedField, table: str) -> Iterator[str]:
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
        yield from _field(inner, f"{table}.field")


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
