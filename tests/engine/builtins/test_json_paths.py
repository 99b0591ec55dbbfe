import json
import subprocess
import sys

import jsonpath_rfc9535
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import elog
from elog.engine.builtins.json_paths import Walk, compile_json_path, written_key
from elog.engine.builtins.json_text import parse_json
from tests.support import data, errors, values

SHOP = """{"most": 10, "i": [
  {"k": 1, "v": "a", "price": 0.3, "id": 9007199254740993, "tags": ["x"], "on": true, "@type": "A]"},
  {"k": 2, "v": "b", "price": 24.95, "id": 9007199254740992, "tags": [], "on": 1, "note": null},
  {"k": "1", "v": "c\\nd", "price": 10, "tags": ["x", "y"], "sub": {"k": 1, "v": "e"}}
], "flags": [0, false, "", null]}"""


def found(path, page=SHOP, **options):
    return values(f'json(S, """{path}""", X)', page, **options)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("i[?(@.k==1)].v", ["a"]),
        ("$.i[?@.k == '1'].sub.v", ["e"]),
        ("i[?@.price == 24.95].v", ["b"]),
        ("i[?@.price <= 0.3 || @.price > 2e1].v", ["a", "b"]),
        ("i[?@.id == 9007199254740993].v", ["a"]),
        ("i[?@.on == true].v", ["a"]),
        ("i[?@.note].v", ["b"]),
        ("i[?!@.sub && @.price < $.most].v", ["a"]),
        ("i[?@['@type'] == 'A]'].v", ["a"]),
        ("i[?length(@.tags) > 1].tags", ["x", "y"]),
        ("i[?count(@..k) == 2].k", ["1"]),
        ("i[?@.tags[?@ == 'x' && $.most == 10]].k", ["1", "1"]),
        ("i[?match(@.v, '[ab]|c.d')].v", ["a", "b"]),
        ("i[?search(@.v, 'd')].price", ["10"]),
        ("..[?@.k == 1].v", ["a", "e"]),
        ("flags[?@]", ["0", "false", ""]),
        ("i[1:].k", ["2", "1"]),
        ("i[::-2].price", ["0.3", "10"]),
        ("i[::0]", []),
        ("i.tags[:1]", ["x", "x"]),
        ("most[:1]", ["10"]),
        ("i[1, 0, 0].v", ["a", "b"]),
        ("i[0]['v', 'tags']", ["a", "x"]),
    ],
)
def test_filters_slices_and_unions(path, expected):
    assert found(path) == expected


def test_a_filter_on_json_ld_follows_references_and_takes_a_single_item():
    page = """<script type="application/ld+json">[{"@type": "Product", "offers": {"price": 5, "seller": {"@id": "#a"}}},
    {"@type": "Product", "offers": [{"price": 7, "seller": {"@id": "#a"}}, {"price": 8}]}, {"@id": "#a", "name": "A"}]
    </script>"""
    body = """jsonld(S, "https://schema.org/Product", P), json(P, "offers[?@.seller.name == 'A'].price", X)"""
    assert values(body, page) == ["5", "7"]


KEYS = st.sampled_from("ab")
SCALARS = st.sampled_from([None, True, False, 2, 3, 2.5, "", "a", "ab"])
TREES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=8)
OPERANDS = SCALARS.map(json.dumps) | st.sampled_from(
    ["@.a", "@.b", "@[0]", "@[-1].a", "@.a.b", "length(@.a)", "count(@.*)", "value(@..a)", "count(@[1:])"]
)
TESTS = st.recursive(
    st.builds("{} {} {}".format, OPERANDS, st.sampled_from(["==", "!=", "<", "<=", ">", ">="]), OPERANDS)
    | st.sampled_from(["@.a", "@..b", "@[::-1]", "@[?@.a]", "match(@.a, 'a.')", "search(@.a, 'b')", "$[1]"]),
    lambda inner: inner.map("!({})".format) | st.builds("{} {} {}".format, inner, st.sampled_from(["&&", "||"]), inner),
    max_leaves=3,
)


@settings(max_examples=300)
@given(st.lists(TREES, max_size=4), TESTS, st.sampled_from(["$", "$.."]))
def test_a_filter_selects_what_the_library_does(items, test, start):
    path = f"{start}[?{test}]"
    places = Walk(((), parse_json(json.dumps(items)))).places(compile_json_path(path).steps)
    assert [value for _, value in places] == jsonpath_rfc9535.find(path, items).values()


@given(st.text())
def test_any_key_can_be_written(key):
    assert [step.selectors for step in compile_json_path(f"a{written_key(key)}").steps] == [("a",), (key,)]


@pytest.mark.parametrize(
    ("path", "spot", "hint"),
    [
        ("a b", " b", '["a key"]'),
        ("i[?@.k == 1.v", "[?@.k == 1.v", None),
        ("i[?@.k = 1].v", "=", "`==`"),
        ("i[?@.k == 1 and @.v]", "and", "`&&`"),
        ("i[?@.@type == 'A']", "@", "@['@type']"),
        ("i[?size(@) > 1]", "size", "write a filter"),
        ("i[first]", "f", "a quoted key"),
        ("i[?match(@.v, '(')]", "[?match(@.v, '(')]", None),
    ],
)
def test_a_bad_path_is_marked_where_it_goes_wrong(path, spot, hint):
    for rules in (f'v(S, X) :- root(S), json(S, "{path}", X).', f'@model {{ v: text = json("""{path}""") }}'):
        (error,) = errors(rules)
        assert (error.code, rules[error.span.start : error.span.end]) == ("bad-path", spot)
        assert hint is None or hint in error.hint


def test_a_regular_expression_in_a_filter_has_the_time_limit():
    wrapper = elog.compile(
        """@model { v*: text = json("a[?match(@, '(a|aa)+')]") }""", limits=elog.Limits(regex_seconds=0.01)
    )
    result = wrapper.extract(json.dumps({"a": ["a" * 60 + "b"]}))
    assert (result.status, result.problems[0].code) == ("error", "limit")


def test_member():
    page = '{"stock": {"z": 1, "a": [2, 3], "n": null}}'
    assert values('json(S, "stock", J), member(J, K, V), X = concat(K, V)', page) == ["z1", "a[2, 3]"]
    assert data('@model { a: json = json("stock") / member("a") }', page) == {"a": [2, 3]}
    assert values('json(S, "stock.a", J), member(J, _, X)', page) == []
    assert values('json(S, "stock", J), member(J, X, _)', page) == ["z", "a"]


def test_json_in_a_computed_text_keeps_its_order():
    page = '<p>x{"n": "z"}<p>x{"n": "a"}<p>x{"n": "z"}'
    assert values('subelem(S, "//p", P), json(replace(P, "x", ""), "n", X)', page) == ["z", "a", "z"]
    assert values("""json('{"n": [1, 2]}', "n", X)""", page) == ["1", "2"]


def test_plain_paths_do_not_load_the_library():
    rules = """@model { v*: text = json("a[0]..b['c'].*") }"""
    script = f"import sys, elog; elog.compile({rules!r}).extract('[[1]]'); print('jsonpath_rfc9535' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"
