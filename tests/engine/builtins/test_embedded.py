import html
import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elog.engine.builtins.json_text import parse_json
from tests.support import values


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff{"a": [1, "b"]}',
        '//<![CDATA[\n{"a": [1, "b"]};\n//]]>',
        '//<![CDATA[ {"a": [1, "b"]}; //]]>',
        '/*<![CDATA[*/{"a": [1, "b"]}/*]]>*/',
        '<!-- {"a": [1, "b"]} -->',
        "{&quot;a&quot;: [1, &#34;b&#34;]}",
        '{"a": [1, "b",],}',
        "{a: [0x1, /* note } */ '\\x62'], // it's a note\n}",
        '"use strict"; window.q = window.q || []; var n = {}; window.__STATE__ = {"a": [1, "b"]}; start();',
        'var quote = /["{]/g, half = 1 / 2; if (x) { show("id", {a: [1, `b`]}) }',
        'window.s = JSON.parse("{\\"a\\": [1, \\u0022b\\u0022]}");',
        'window.s = JSON.parse(decodeURIComponent("%7B%22a%22:[1,%22b%22]%7D"))',
        'callback({"a": [1, "b"]})',
        '<!-- it\'s data --> {"a": [1, "b"]} <!-- end -->',
        '<!-- {"old": 1} -->\n{"a": [1, "b"]}',
        '<![CDATA[{"a": [1, "b"]}]]>',
        "x = {get c() { return 1 }, async *d(e, f) {}, 'g'() {}, [h]: 1, ...i, j, a: [1, 'b']}",
    ],
)
def test_finds_the_value(text):
    assert parse_json(text) == {"a": [1, "b"]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("null", None),
        ("'a';", "a"),
        ("[1.10, NaN, -Infinity]", [Decimal("1.10"), None, None]),
        ("[.5, undefined, !0, !1, void 0]", [Decimal("0.5"), None, True, False, None]),
        ('{"a": "one\ntwo"}', {"a": "one\ntwo"}),
        ('{"a": "&quot;",}', {"a": "&quot;"}),
        ("{&quot;a&quot;: &quot;it's ?x&copy=1&quot;}", {"a": "it's ?x&copy=1"}),
        ("['\\ud83d\\ude00', 'it\\'s']", ["😀", "it's"]),
    ],
)
def test_reads_loose_values(text, expected):
    assert repr(parse_json(text)) == repr(expected)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "no data [here]",
        '{"a": {"b": 1}, "c": ',
        'var small = {"x": 1}; var state = {"a": {"b": 1}, "c": [',
        '"a": {"b": 1}, "c": {"d": 2}}',
        '{"a": 1}, {"b": 2}]',
        '{"a": "she said "no" twice"}',
        "x = {a: launch(), b: {c: 1}",
        "[sold out]",
        '{"a": 1,299.00}',
        '{"a": 1, "b": 12 USD}',
        "x = {a: `${b}`}",
        "[1e99999999999999999999]",
    ],
)
def test_refuses_what_is_missing_cut_off_or_code(text):
    with pytest.raises(ValueError, match=r"JSON|code|range"):
        parse_json(text)


@pytest.mark.parametrize("depth", [201, 100_000])
@pytest.mark.parametrize("prefix", ["", "x = "])
def test_deep_nesting_is_a_value_error(prefix, depth):
    with pytest.raises(ValueError, match="nested"):
        parse_json(prefix + "[" * depth + "]" * depth)


def test_a_huge_integer_stays_exact():
    assert parse_json(f"[{'7' * 10_000}]") == [Decimal("7" * 10_000)]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None)
@given(VALUES)
def test_every_embedding_gives_the_same_value(value):
    source = json.dumps({"key": value})
    forms = [f"x = {source};", html.escape(source), f"x = JSON.parse({json.dumps(source)})", source[:-1] + ",}"]
    assert [parse_json(form) for form in forms] == [{"key": value}] * len(forms)


@settings(derandomize=True, deadline=None)
@given(VALUES, st.data())
def test_no_beginning_of_a_document_passes_for_one(value, data):
    source = json.dumps([{"key": value}, value])
    with pytest.raises(ValueError, match="cut off"):
        parse_json("x = " + source[: data.draw(st.integers(1, len(source) - 1))])


@pytest.mark.parametrize(
    "code",
    [
        "function (a, b) { if (a) { track('}', b) } }",
        "(a, b) => ({c: a / b / 2})",
        "new Date(2025, 1, 2)",
        "`a ${b({c: `}`})}, it's`",
        "/[,}'\"]\\//gi",
        "s.replace(/'/g, '')",
        "24.5 * n",
        "24 -1",
        "'a' + b",
        "[1, 2].map(f)",
        "on ? 1 : 2",
        "window.price /* it's, } */",
    ],
)
def test_code_among_members_is_null(code):
    assert parse_json(f"var x = {{a: {code}, b: [{code}, 2]}};") == {"a": None, "b": [None, 2]}


@pytest.mark.parametrize("gap", ["", "\n", ",", ";\n", " <!-- next --> "])
def test_several_values_make_a_list(gap):
    assert parse_json(f'{{"a": 1}}{gap}{{"a": 2}}') == [{"a": 1}, {"a": 2}]


LINKED = """
<script type="application/ld+json">{"@type": "Recipe", "@id": "#pie", "name": {"@value": "Pie", "@language": "en"},
  "author": [{"@id": "#ann"}, {"@type": "Person", "@id": "https://cook.example/#bo"}], "image": {"@id": "#photo"},
  "steps": {"@list": ["Mix", {"@value": "Bake"}]}, "publisher": {"@id": "#nobody"}}</script>
<script type="application/ld+json">{"@graph": [{"@type": "Person", "@id": "#ann", "name": "Ann", "made": {"@id": "#pie"}},
  {"@type": "Person", "@id": "#bo", "name": "Bo"}, {"@id": "#photo", "url": "/pie.jpg"}]}</script>"""


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("name", ["Pie"]),
        ("name.@value", ["Pie"]),
        ("name.@language", ["en"]),
        ("author.name", ["Ann", "Bo"]),
        ("author[1].name", ["Bo"]),
        ("author[0].@id", ["#ann"]),
        ("author.made.author.made.name", ["Pie"]),
        ("steps", ["Mix", "Bake"]),
        ("steps[-1]", ["Bake"]),
        ("steps[*]", ["Mix", "Bake"]),
        ("..name", ["Pie"]),
        ("publisher.name", []),
    ],
)
def test_json_ld_is_read_as_linked_data(path, expected, parser):
    body = f'jsonld(S, "Recipe", O), json(O, "{path}", X)'
    assert values(body, LINKED, "text", "https://cook.example/", parser=parser) == expected


def test_a_reference_can_be_passed_on_and_is_no_second_object():
    url = "https://cook.example/"
    assert values('jsonld(S, "Recipe", O), json(O, "author", A), json(A, "name", X)', LINKED, "text", url) == [
        "Ann",
        "Bo",
    ]
    assert values('jsonld(S, "Person", O), json(O, "name", X)', LINKED, "text", url) == ["Ann", "Bo"]
    assert values('jsonld(S, "Recipe", O), json(O, "image", X)', LINKED, "url", url) == [url + "pie.jpg"]
