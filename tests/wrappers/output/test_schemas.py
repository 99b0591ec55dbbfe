import json
import re
from decimal import Decimal
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from lxml import etree

import elog
from elog.wrappers.output.patterns import json_schema_pattern, xml_schema_pattern
from elog.wrappers.output.schemas import json_schema, xml_schema
from elog.wrappers.output.serialization import to_json
from tests.wrappers.output.shapes import THREAD, cases, field, model, price, record, written


def fits_json(shape, data):
    schema = json.loads(json.dumps(json_schema(shape)))
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema).is_valid(json.loads(to_json(data)))


def fits_xml(shape, *records, indent=False):
    schema = etree.XMLSchema(etree.fromstring(xml_schema(shape).encode()))
    document = written("xml", shape, *records, indent=indent)
    assert ElementTree.fromstring(document).tag == "records"
    return schema.validate(etree.fromstring(document))


@settings(derandomize=True, deadline=None, max_examples=80)
@given(cases(), st.booleans())
def test_output_fits_its_schemas(case, indent):
    shape, data = case
    assert fits_xml(shape, data, record({}, "error"), indent=indent)
    assert fits_json(shape, data) == (data["_status"] == "success")


@pytest.mark.parametrize(
    ("subject", "good", "bad"),
    [
        (field("v"), "", None),
        (field("v", "int"), 1, "one"),
        (field("v+"), ["a"], []),
        (field("v*"), [], [None]),
        (field("v*", min_count=2), ["a", "b"], ["a"]),
        (field("v*", max_count=1), ["a"], ["a", "b"]),
        (field("v", "int", min=Decimal("0.5")), 1, 0),
        (field("v?", "number", max=Decimal("0.3")), 0.3, 0.31),
        (field("v", "price", min=Decimal("0.10")), price("0.1"), price("0.09")),
        (field("v", pattern=r"^[A-Z]{2}-\d+$"), "AB-12", "AB-12x"),
        (field("v", pattern="a|b"), "b", "ab"),
        (field("v", [field("w"), field("x?")]), {"w": "", "x": None}, {"w": None, "x": ""}),
    ],
)
def test_both_schemas_hold_a_success_to_the_model(subject, good, bad):
    shape = model(subject)
    for fits in (fits_json, fits_xml):
        assert fits(shape, {"v": good})
        assert fits(shape, record({"v": good}, _later=[1]))
        assert not fits(shape, record({"v": bad}))


def test_a_failure_may_break_the_model_in_xml():
    shape = model(field("v", "date", min="2020-01-01"), field("w"))
    assert not fits_xml(shape, record({"v": "2019-12-31", "w": ""}))
    assert fits_xml(shape, record({"v": "2019-12-31", "w": None}, "failure"))


@pytest.mark.parametrize("fits", [fits_json, fits_xml])
def test_recursion(fits):
    for text in ("b", None):
        data = {"title": "T", "comment": [{"text": "a", "reply": [{"text": text, "reply": []}]}]}
        assert fits(THREAD, record(data)) == (text is not None)


@pytest.mark.parametrize("fits", [fits_json, fits_xml])
def test_an_inferred_model_promises_no_values(fits):
    assert fits(model(field("v+", "any"), field("w"), inferred=True), record({"v": [None, 1], "w": None}))


def test_a_custom_type_keeps_its_own_references():
    sizes = {"type": "array", "items": {"$ref": "#/$defs/size"}, "$defs": {"size": {"enum": ["S", "M"]}}}
    shape = model(field("v?", "sizes"), field("w?", "sizes"), custom_types={"sizes": sizes})
    assert fits_json(shape, {"v": ["S"], "w": None})
    assert not fits_json(shape, {"v": ["XL"], "w": None})


@pytest.mark.parametrize("pattern", [r"(?i)abc", r"\p{Lu}+", r"(?P<x>A)BC", r"[[:upper:]]+", r"\AABC\Z", r"\w++"])
def test_a_pattern_of_python_alone_is_left_out(pattern):
    assert json_schema_pattern(pattern) is xml_schema_pattern(pattern) is None
    shape = model(field("v", pattern=pattern))
    assert fits_json(shape, {"v": "ABC"})
    assert fits_xml(shape, {"v": "ABC"})


def test_negated_sets_that_overlap():
    shape = model(field("v", pattern="[^a]*."))
    assert fits_xml(shape, {"v": "bb"})
    assert not fits_xml(shape, {"v": "ab"})


@pytest.mark.parametrize("pattern", [r"(?!x).+", r"\bA", r"(a)\1", "a$|b", r"[^\w]"])
def test_xml_schema_cannot_express(pattern):
    assert xml_schema_pattern(pattern) is None


@pytest.mark.parametrize(
    "pattern", [r"\w+", r"\$\d+\.\d{2}", r"[\w.+-]+@[^\s@]+", r"(?:ab|c)*?\s\S", r"[a-c\]^-]{1,3}", r"https?:\/\/.*"]
)
@settings(derandomize=True, deadline=None, max_examples=15)
@given(data=st.data())
def test_a_translated_pattern_accepts_what_the_original_does(pattern, data):
    alphabet = "".join(map(chr, range(32, 127))) + "\r\n\t\xa0éЖ日"
    text = data.draw(st.from_regex(re.compile(pattern), fullmatch=True, alphabet=alphabet))
    assert xml_schema_pattern(pattern) is not None
    assert fits_xml(model(field("v", pattern=pattern)), {"v": text})


def test_a_default_is_always_there_and_no_made_up_name_is_shown():
    shape = elog.compile("""@model {
      post* = "li" { votes?: int [default = 0] = "b"  reply*: ^post = "ul/li" }
      top? { post: text }
    } top(S, S) :- root(S).  post(S, X) :- top(S), subelem(S, "h1", X).""").model
    post = json_schema(shape)["$defs"]["post"]
    assert post["properties"]["votes"] == {"type": "integer", "default": 0}
    assert "root_post" not in json.dumps(json_schema(shape)) + str(xml_schema(shape))
