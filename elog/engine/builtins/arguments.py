"""Turns a value into what a built-in's argument needs. A constant is converted once, at compile time."""

from collections.abc import Callable
from functools import partial
from typing import Any

from elog.engine.builtins.embedded import compile_json_path
from elog.engine.builtins.registry import Catalog
from elog.engine.builtins.tree import as_context
from elog.engine.builtins.types import read_number
from elog.engine.diagnostics import did_you_mean
from elog.engine.dom.objects import text_of
from elog.engine.dom.paths import Path, as_path
from elog.engine.dom.stream import compile_tokenizer
from elog.engine.regexes import Regex, compile_regex
from elog.engine.values.concepts import Concept
from elog.engine.values.features import FEATURES
from elog.errors import ExtractionError


def converter(kind: str, catalog: Catalog) -> Callable[[Any], Any] | None:
    """None where the value is handed over as it is. A converter raises ExtractionError on a wrong value."""
    return partial(_concept, catalog) if kind == "concept" else _CONVERTERS.get(kind)


def _integer(value: object) -> int:
    if type(value) is int:
        return value
    number = read_number(value)
    if number is None or number != number.to_integral_value() or number.adjusted() > 18:
        raise ExtractionError(f"expected a whole number, not `{text_of(value)[:60]}`")
    return int(number)


def _regex(value: object) -> Regex:
    if isinstance(value, Path):
        raise ExtractionError(f"expected a regular expression, not the selector `{value}`")
    return value if isinstance(value, Regex) else compile_regex(text_of(value))


def _concept(catalog: Catalog, value: object) -> Concept:
    name = text_of(value)
    if name not in catalog.concepts:
        hint = did_you_mean(name, catalog.concepts) or f"there are: {', '.join(catalog.concepts)}"
        raise ExtractionError(f"unknown concept `{name}`; {hint}")
    return catalog.concepts[name]


def _feature(value: object) -> str:
    name = text_of(value)
    if name not in FEATURES:
        raise ExtractionError(f"unknown feature `{name}`; {did_you_mean(name, FEATURES) or 'the manual lists them'}")
    return name


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "text": text_of,
    "integer": _integer,
    "path": as_path,
    "regex": _regex,
    "tokenizer": lambda value: compile_tokenizer(text_of(value)),
    "context": as_context,
    "feature": _feature,
    "jsonpath": lambda value: compile_json_path(text_of(value)),
}
