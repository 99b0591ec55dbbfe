"""JSON in the REPL: its shape, paths into it, and their keys."""

import json

import pytest

from elog.frontends.repl.completion import complete
from elog.frontends.repl.json_tree import shape_lines
from elog.frontends.repl.session import Session

LAMP = {"name": "Lamp", "price": {"amount": 24.95}, "tags": ["a", "b"], "in stock": True}
DATA = {"props": {"page": {"total": 2, "products": [LAMP, {"name": "Desk", "price": {"amount": 89}, "tags": []}]}}}
PRODUCTS = """\
name "Lamp", "Desk"
price.amount 24.95, 89
tags [0–2] "a", "b"
['in stock'] (in 1 of 2) true
"""
PAGE = f"""<h1>Lamps</h1><div class=cart data-cart='{{"lines": [{{"count": 3}}]}}'></div>
<script type="application/ld+json">{{"@type": "Product", "offers": {{"@type": "Offer", "price": 5}}}}</script>
<script id="__NEXT_DATA__" type="application/json">{json.dumps(DATA)}</script>"""


def indented(text, depth):
    return "".join("  " * depth + line for line in text.splitlines(keepends=True))


@pytest.fixture
def data(repl, folder):
    (folder / "data.json").write_text(json.dumps(DATA))
    repl(":open data.json")
    return repl


@pytest.fixture
def page(repl, folder):
    (folder / "next.html").write_text(PAGE)
    repl(":open next.html")
    return repl


def test_the_tree_of_a_json_page_is_its_shape(data):
    assert data(":tree") == "$\n  props.page\n    total 2\n    products [2]\n" + indented(PRODUCTS, 3)


@pytest.mark.parametrize("what", ["props.page.products", "$..products", 'json("..products")', "product"])
def test_the_tree_of_a_json_path_or_a_pattern_joins_its_values(data, what):
    data('product(S, X) :- root(S), json(S, "..products", X).')
    assert data(f":tree {what}") == "$ (2 values)\n" + indented(PRODUCTS, 1)
    assert data(":tree 2").startswith('$\n  name "Desk"\n')


def test_a_path_that_finds_nothing_says_why(data):
    data(":tree props.page.prodcts")
    assert not data.ok and "did you mean `products`" in data.errors


def test_the_tree_of_a_page_lists_its_data_by_paths_that_work(page):
    listed = page(":tree").partition("embedded data")[2].splitlines()[1:]
    routes = [line.split("  ")[1] for line in listed]
    assert routes == ['jsonld("Product")', "appdata()", 'css("script#__NEXT_DATA__")', '"//div/@data-cart"']
    shapes = [page(f":tree {route}") for route in routes]
    assert "price 5" in shapes[0] and "products [2]" in shapes[1] and shapes[1] == shapes[2]
    assert shapes[3] == "$\n  lines [1]\n    count 3\n"
    assert page(":tree h1").endswith("<h1> Lamps\n")


def test_paths_are_tried_as_the_model_has_them(page):
    assert page('appdata() / json("..name") [2]').endswith("1  Desk\n1 match\n")
    assert page('css("h2") else css("h1")').endswith("1  <h1> Lamps\n1 match\n")
    page('product+ = appdata() / json("..products")')
    assert page(":in product price.amount").endswith("product 2  89\n2 matches in 2 of 2 `product`\n")


def test_find_proposes_a_rule_from_a_pattern_of_json(data):
    data('product(S, X) :- root(S), json(S, "..products", X).')
    assert 'json(S, "price.amount", X)' in data(":find in product 24.95")
    assert "cost: 2 instances in 2 of 2 `product`" in data(":adopt cost")
    data(":find in product 2")
    assert '"2" is on the page, but in no `product`' in data.errors


def test_a_screenful_unfolds_what_holds_most():
    value = {"menu": {f"k{n}": n for n in range(9)}, "rows": [{"a": n, "b": n} for n in range(50)]}
    lines, is_folded = shape_lines([value], 8)
    assert is_folded and [line.plain[:16] for line in lines[1:4]] == [
        "  menu ▸ {k0, k1",
        "  rows [50]",
        "    a 0, 1, 2, …",
    ]


def test_references_in_a_circle_are_shown_once(repl, folder):
    cache = {"A:1": {"name": "Lamp", "next": {"__ref": "A:1"}}}
    (folder / "a.html").write_text(f"<script>window.__APOLLO_STATE__ = {json.dumps(cache)}</script>")
    assert repl(":open a.html", ":tree appdata()").endswith('name "Lamp"\n    next  as elsewhere\n')


def offered(repl, text):
    return [item.text for item in complete(repl.session, text)]


KEYS = ["name", "price", "tags", "['in stock']"]


@pytest.mark.parametrize(
    ("typed", "keys"),
    [
        ('p(S, X) :- root(S), appdata(S, D), json(D, "', ["props"]),
        ('p(S, X) :- root(S), appdata(S, D), json(D, "props.page.products.', KEYS),
        ("else p(S, X) :- product(S), json(S, 'in", ['["in stock"]']),
        ('p(S, X) :- product(S), S != "", not json(S, "price.a', ["amount"]),
        ('?- jsonld(_, "Pro', ["Product"]),
        ('?- root(S), jsonld(S, "Product", P), json(P, "offers.p', ["price"]),
        ('?- product(P), N = count{T : json(P, "t', ["tags"]),
        ('?- product(P), count{T : json(P, "price", T), json(T, "', ["amount"]),
        ('?- root(S), appdata(S, D), json(D, "..am', ["amount"]),
        ('?- root(S), appdata(S, D), json(D, "..products[?@.price.', ["amount"]),
        ("?- root(S), appdata(S, D), json(D, \"..products[0]['in", ["in stock']"]),
        (':replace 1 p(S, X) :- product(S), json(S, "n', ["name"]),
        ('@model {\n  a: text = "//div/@data-cart" / json("lines.', ["count"]),
        ('@model {\n  a+ = appdata() / json("props.page.p', ["products"]),
        ('@model {\n  a+ = appdata() / json("..products") {\n    b: text = json("x") else json("', KEYS),
        ('@model {\n  product+ {\n    cost = json("price") {\n      n: int = json("', ["amount"]),
        ('product.cost: price = json("pr', ["price"]),
        (':replace product.name name: text = json("pr', ["price"]),
        (':tree appdata() / json("props.', ["page"]),
        ('jsonld("Offer") / json("p', ["price"]),
        (":in product price.", ["amount"]),
        (':in product json("ta', ["tags"]),
        ('?- json(Unbound, "', []),
        ('?- product(P), json(P, "[[.', []),
    ],
)
def test_keys_complete_wherever_a_json_path_stands(page, typed, keys):
    page('@model { product+ = appdata() / json("..products") { name: text = json("name") } }')
    assert offered(page, typed) == keys


@pytest.mark.parametrize("typed", ["props.", "$.props.p", ":tree props.pa", 'json("props.'])
def test_keys_complete_in_a_bare_path_on_a_json_page(data, typed):
    assert offered(data, typed) == ["page"]


def test_completion_loads_no_page(folder):
    asked = []
    session = Session(pages=asked.append)
    session.open(folder / "page.html", "https://shop.example/")
    assert complete(session, '?- getDocument("/api", D), json(D, "') == asked == []


def test_only_json_is_taken_for_json(repl, folder):
    scripts = "<script>go()</script><script>track({event: 1})</script>"
    (folder / "a.html").write_text(f"""<sup>[1]</sup>{scripts}<b data-a:b:c='{{"n": 2}}'></b>""")
    assert repl(":open a.html", ":tree sup").endswith("<sup> [1]\n")
    assert repl(":tree //script") == "$\n  event 1\n"
    assert """"//b/@*[name()='data-a:b:c']", J), json(J, "n", X)""" in repl(":find 2")
