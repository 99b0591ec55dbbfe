"""What `elog schema` prints comes back as the same model."""

import json
from dataclasses import replace

import jsonschema
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from lxml import etree

import elog
from elog.engine.builtins.registry import Catalog
from elog.engine.compiler.linker import link
from elog.engine.compiler.program import compile_program
from elog.engine.diagnostics import Source
from elog.engine.syntax.printer import quote
from elog.wrappers.output.rows import count_range
from elog.wrappers.output.schemas import json_schema, xml_schema

REGISTRY = elog.Registry()
REGISTRY.type("words", schema={"type": "array", "items": {"not": {"const": ""}}})(str.split)
NAMES = ["a", "b", "amount", "currency", "value", "record", "a_b", "aB", "größe"]
KEYS = ["a", "A", "a b", "a-b", "a_b", "1", "Price (€)", "<&>", "amount", "root"]
OPTIONS = {
    "text": ['pattern = "\\w+"', 'pattern = "(?i)ab.*"', 'pattern = "^a|b$"', "lines = true", 'default = "ab"'],
    "url": ['pattern = "https://.*"', 'default = "https://a.example/"'],
    "html": ['pattern = "<.*"'],
    "markdown": ['default = "*a*"'],
    "int": ["min = 0", "min = 0.5", "max = 10", "default = 0", 'locale = "de"'],
    "number": ["min = -1.5", "max = 100", "default = 2.5"],
    "price": ["min = 0.01", "max = 5", 'currency = "EUR"', 'default = "1.50 EUR"'],
    "bool": ["default = false", "default = true"],
    "date": ['min = "2020-01-01"', 'max = "2030-01-01T10:00"', 'format = "%d.%m.%Y"', 'pattern = "2.*"'],
    "datetime": ['min = "2020-01-01"', 'default = "2024-01-01 10:00"'],
    "duration": ['default = "PT1H"', 'pattern = "PT.*"'],
    "json": ['default = "[1, 2.5]"'],
    "words": ['default = "a b"'],
}


@st.composite
def fields(draw, enclosing=()):
    found = {}
    for name in draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=3)):
        key = draw(st.just(name) | st.sampled_from(KEYS))
        kind = draw(st.sampled_from([*OPTIONS, *["record"] * 4 * (len(enclosing) < 2), *["^"] * 3 * bool(enclosing)]))
        mark = draw(st.sampled_from(["?", "*"] if kind == "^" else ["", "?", "*", "+"]))
        options = OPTIONS.get(kind, [])
        if mark in ("*", "+"):
            options = [one for one in options if "default" not in one] + [
                "max_count = 1",
                "max_count = 4",
                "min_count = 2" if kind != "^" else "min_count = 0",
            ]
        option = draw(st.sampled_from(["", *(f"[{one}]" for one in options)]))
        if kind == "record":
            shape = f"{option} {{ {draw(fields((*enclosing, name)))} }}"
        else:
            shape = f": {kind}{draw(st.sampled_from(enclosing)) if kind == '^' else ''} {option}"
        found[key] = f"{name}{mark} as {quote(key)} {shape}"
    return ", ".join(found.values())


def model_of(text, schema=""):
    return compile_program(link(Source("w.elog", text), lambda name, _: Source(name, schema)), Catalog(REGISTRY)).model


def meaning(fields):
    return [
        (
            one.key,
            one.pattern,
            one.type,
            one.refers_to,
            one.repeats,
            count_range(one),
            one.options,
            one.default,
            meaning(one.fields),
            replace(one.constraints, min_count=None),
        )
        for one in fields
    ]


def printed(model, suffix):
    return xml_schema(model) if suffix == "xsd" else json.dumps(json_schema(model))


@pytest.mark.parametrize("suffix", ["json", "xsd"])
@settings(max_examples=60, deadline=None, derandomize=True, phases=[Phase.generate])
@given(fields())
def test_a_printed_schema_comes_back(suffix, declarations):
    rules = "".join(f"\n{name}(S, X) :- root(S), child(S, X)." for name in NAMES)
    model = model_of(f"@model {{ {declarations} }}{rules}")
    schema = printed(model, suffix)
    if suffix == "xsd":
        etree.XMLSchema(etree.fromstring(schema.encode()))
    else:
        jsonschema.Draft202012Validator.check_schema(json.loads(schema))
    again = model_of(f'@model from "m.{suffix}"{rules}', schema)
    assert meaning(again.fields) == meaning(model.fields)
    assert (printed(again, "json"), printed(again, "xsd")) == (printed(model, "json"), printed(model, "xsd"))


@pytest.mark.parametrize("suffix", ["json", "xsd"])
def test_so_does_an_inferred_model(suffix):
    rules = 'a(S, X) :- root(S), subelem(S, "//p", X).\nb(S, X) :- a(S), child(S, X).'
    model = model_of(rules)
    again = model_of(f'@model from "m.{suffix}"\n{rules}', printed(model, suffix))
    assert again.inferred
    assert meaning(again.fields) == meaning(model.fields)
