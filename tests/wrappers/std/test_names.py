"""`std:NAME` wherever a wrapper's path stands, and files that override a standard wrapper."""

import pickle

import pytest

import elog
from elog.engine.syntax.printer import format_source
from elog.wrappers.files import read_source, standard_wrappers

PAGE = """<title>Arc Lamp</title><meta property="og:type" content="product"><meta property="og:price:amount" content="40">
<h1>Arc Lamp</h1><p class="price">$45</p><i>$7</i><u>Lumo</u><ol><li><b>Ann</b></ol>"""


def extract(rules):
    return elog.compile(f'@import "std:product"\n{rules}').extract(PAGE)


@pytest.mark.parametrize("name", standard_wrappers())
def test_each_is_formatted_and_pickles(name):
    source = read_source(standard_wrappers()[name])
    assert format_source(source) == source.text
    assert pickle.loads(pickle.dumps(elog.load(name))).extract(PAGE).data == elog.load(name).extract(PAGE).data


def test_a_rule_replaces_a_field_and_its_checks():
    assert extract("").status == "failure"
    result = extract('price(S, X) :- root(S), subelem(S, "//i", X).')
    assert (result.status, result.data["price"]["amount"], result.data["name"]) == ("success", 7, "Arc Lamp")


def test_an_else_only_fills_in():
    rules = "".join(f'else {name}(S, X) :- root(S), subelem(S, "//u", X).' for name in ("name", "brand"))
    data = extract(rules).data
    assert (data["name"], data["brand"]) == ("Arc Lamp", "Lumo")


def test_a_model_chooses_fields_and_their_checks():
    result = extract('@model { name: text  brand: text = "//u" }')
    assert (result.status, result.data) == ("success", {"name": "Arc Lamp", "brand": "Lumo"})
    assert extract('@model { price: price = "//i" }').data["price"]["amount"] == 7


def test_a_nested_field_of_the_same_name_overrides_nothing():
    result = extract('@model { name: text  review* = "//li" { name: text = "b" } }')
    assert result.data == {"name": "Arc Lamp", "review": [{"name": "Ann"}]}


def test_an_unknown_name_gets_a_hint():
    with pytest.raises(elog.InputError, match="did you mean `std:product`"):
        elog.load("std:products")


def test_it_cannot_be_changed_in_place(tmp_path):
    with pytest.raises(elog.UsageError, match="@import"):
        elog.repair("std:product", [tmp_path / "a.html"])


def test_failure_rules():
    rules = """@model { n: int = "//b" } @failure odd
        odd(n, concat(X, " is odd")) :- n(X), X = "3".
        odd(page, "too long") :- root(S), contains(S, "//i")."""
    wrapper = elog.compile(rules)
    assert wrapper.extract("<b>2</b>").status == "success"
    result = wrapper.extract("<b>3</b><i></i>")
    assert (result.status, result.data) == ("failure", {"n": 3})
    assert [(one.code, str(one)) for one in result.problems] == [("check", "too long"), ("check", "n: 3 is odd")]


def test_failure_rules_in_a_crawl():
    rules = """@model { n*: int = "//b" } @failure odd
        root(U, D) :- root(S), subelem(S, "//a", A), getDocument(A, D), U = url(A).
        odd(concat(X, " is odd")) :- root(S), subelem(S, "//b", X), X = "3"."""
    pages = {"https://a.example/": "<b>2</b><a href=/2>next</a>", "https://a.example/2": "<b>3</b>"}
    result = elog.compile(rules).crawl("https://a.example/", pages)
    assert (result.data, list(map(str, result.problems))) == ({"n": [2, 3]}, ["3 is odd"])


def test_a_helper_or_a_field_never_mixes_with_a_standard_helper():
    result = extract("""@model { name: text  stock: text = "//u"  sku: text }
        product_heading(X) :- root(S), subelem(S, "//b", X).
        variant(S, "a", X) :- root(S), product_heading(X).
        sku(S, X) :- root(S), variant(S, _, X).""")
    assert (result.status, result.data) == ("success", {"name": "Arc Lamp", "stock": "Lumo", "sku": "Ann"})


def test_helpers_can_be_called_and_word_lists_extended():
    wrapper = elog.compile('@import "std:product"\ncaptions(sku, "kodas").\nmpn(S, X) :- root(S), product_heading(X).')
    data = wrapper.extract(f"{PAGE}<p>Kodas: AL-1</p><p>Brand: Lumo</p>").data
    assert (data["sku"], data["brand"], data["mpn"]) == ("AL-1", "Lumo", "Arc Lamp")


def test_both_standard_wrappers_keep_their_own_helpers():
    data = extract('@import "std:article"\n@model { name: text  price: price  title: text }').data
    assert (data["name"], data["price"]["amount"], data["title"]) == ("Arc Lamp", 45, "Arc Lamp")
