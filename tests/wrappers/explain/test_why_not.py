"""Funnels, near misses, and texts that were expected."""

import pytest

import elog
from elog.engine.dom.paths import CssPath, Path
from elog.wrappers import explain
from tests.support import REPO

SHOP = REPO / "examples/shop"


@pytest.fixture(scope="module")
def shop():
    return elog.load(SHOP / "shop.elog").extract(SHOP / "page.html")


def missing(body, page, **options):
    return elog.compile(f"@model {{ v+: text }} v(S, X) :- root(_, S), {body}.", **options).extract(page).why_not()


def roles(lines):
    return [pair for line in lines for pair in [(line.role, line.text), *roles(line.children)]]


@pytest.mark.parametrize(
    ("path", "page", "said"),
    [
        (Path("//table/tr/td"), "<table><tbody><tr><td>1</table>", '"//table/tbody/tr/td"? (the page has a <tbody>'),
        (CssPath("table > tr"), "<table><tbody><tr><td>1</table>", 'css("table > tbody > tr")'),
        (Path("//table/tbody/tr"), "<table><thead><tr><td>1</table>", "these rows are in a <thead>"),
        (Path("//table/tbody/tr"), "<?xml version='1.0'?><table><tr/></table>", "in no <tbody>"),
        (Path("//p[@class='a']"), "<p class='a b'>1", "has-class('a')"),
        (Path("//p[has-class('prise')]"), "<p class='a price'>1", "has-class('price')"),
        (Path("//p[contains(@class, 'prise')]"), "<p class='a price'>1", "contains(@class, 'price')"),
        (Path("//b[.='Price']"), "<b> Price </b>", "normalize-space()='Price'"),
        (Path("//b[text()='Price']"), "<b> Price: </b>", "normalize-space()='Price:'"),
        (Path("//tr[th='Prize']/td"), "<table><tr><th>Price<td>1</table>", "[th='Price']"),
        (Path("(//b)[3]"), "<b>1</b><b>2</b>", "at `[3]`; the positions there go from 1 to 2"),
        (CssPath("p > .prise"), "<p class=a><b class=price>1</b>", 'css("p > .price")'),
        (Path("//@ref"), "<p><a href=x>1</a>", '"//@href"'),
        (Path("//*[.='Total time']"), "<i>x</i>" * 3000 + "<b>Total Time:</b>", "'Total Time:'"),
        (Path("//x | //b[@id='one']"), "<b id='ones'>1</b>", "@id='ones'"),
        (Path("//b/text()"), "<b></b>", "at `/text()`"),
        (CssPath("a[data-skuu]"), "<a data-sku=1>1</a>", "a[data-sku]"),
        (CssPath("a[rel='nxt']"), "<a rel=next>1</a>", "a[rel='next']"),
        (CssPath("a::attr(ref)"), "<a href=x>1</a>", "a::attr(href)"),
        (CssPath(".prise"), "<a class=price>1</a>", 'css(".price")'),
        (CssPath("p.cost"), "<p class='price big'>1", "the classes there are price, big"),
        (CssPath(".price"), "<p>Hello<template><b class=price>1</b></template>", "in a <template>"),
        (Path("//table"), "<p>Hello<!-- <table><tr><td>1</table> -->", "in a comment"),
        (CssPath(".price"), "<div id=root></div><script src=app.js></script>", "an empty shell"),
        (Path("//b"), "<b>1</b><b>2</b>", "selects 2"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_near_misses_of_a_path(path, page, said, parser):
    extraction = elog.compile("", parser=parser).extract(page).trace()
    assert said in explain.why_not_path(extraction, path).summary


def test_the_funnel_goes_literal_by_literal_and_step_by_step():
    answer = missing('subelem(S, "//ul/li[@id][b]/i", X), isPrice(X)', "<ul><li id=1>a<li id=2>b<li>c</ul>")
    assert [pair for pair in roles(answer.lines) if pair[0] in ("passed", "failed", "skipped")] == [
        ("passed", "root(_, S)"),
        ("failed", 'subelem(S, "//ul/li[@id][b]/i", X)'),
        ("passed", "//ul"),
        ("passed", "/li"),
        ("passed", "[@id]"),
        ("failed", "[b]"),
        ("skipped", "/i"),
        ("skipped", "isPrice(X)"),
    ]


def test_blame_follows_the_order_of_reading_not_the_planner():
    assert missing('subelem(S, "//b", X), contains(X, "i"), X = "z"', "<b>1</b>").culprit.text == 'contains(X, "i")'
    assert missing('isDate(X), subelem(S, "//b", X)', "<b>x</b>").culprit.text == "isDate(X)"


@pytest.mark.parametrize(
    ("body", "page", "said"),
    [
        (
            'subelem(S, "//b", X), isPrice(X)',
            "<b>This lamp is yours for £3.50 while our stocks last</b>",
            'mention(X, price, Y) finds "£3.50"',
        ),
        (r'subtext(S, re("Price:\n(\d+)"), X)', "<pre>Price:\n12</pre>", "white space differs"),
        ('subtext(S, re("<b>(.)"), X)', "<b>1</b>", "sees only the visible text"),
        (r'subtext(S, re("Price: (\d+) EUR"), X)', "<b>Price: 12 USD</b>", "as far as"),
        ('subelem(S, "//li", L), subatt(L, "href", X)', "<li><a href=x>1</a>", '<a> "1" inside it'),
        ('subelem(S, "//b", X), after(S, X, "//i", 0, 0)', "<i>1</i><b>2</b>", "did you mean `before`"),
        ('subelem(S, "//b", X), below(X, css("p.nte"))', "<p class=note><b>2</b>", 'css("p.note")'),
        ('subelem(S, "//b", X), subelem(S, "//i", Y), X = Y', "<i>1</i><b>1</b>", "compare text("),
        ('subelem(S, "//b", B), X = B * 2', "<b>many</b>", 'has no value for <b> "many"'),
        ('subelem(S, "//b", B), json(B, "a", X)', "<b>plain</b>", "finds no JSON"),
        ('subelem(S, "//b", X), label(X, "bb")', "<b>1</b>", 'among "b"'),
        ('subelem(S, css("div.item"), X)', "<div id=app></div><script src=a.js></script>", "an empty shell"),
    ],
)
def test_near_misses_of_other_literals(body, page, said):
    assert said in missing(body, page).summary


def test_the_root_cause_is_named_through_empty_parents():
    source = (SHOP / "shop.elog").read_text(encoding="utf-8").replace("article.product", "article.item")
    answer = elog.compile(source).extract(SHOP / "page.html").why_not("link")
    assert "it needs `title` → `book`, where" in answer.summary
    assert answer.culprit.line == 12


def test_a_path_that_matches_only_outside_its_parent():
    rules = '@model { row+ { v: text } } row(S, X) :- root(_, S), subelem(S, "//li", X). v(S, X) :- row(S), subelem(S, "//h1", X).'
    assert (
        'under the document, `root`, not `row`, the rule would find "T"'
        in elog.compile(rules).extract("<h1>T</h1><li>a").why_not().summary
    )


def test_records_that_lack_a_field_for_different_reasons_get_their_own():
    rules = '@model { row+ { v: text } } row(S, X) :- root(_, S), subelem(S, "//li", X). v(S, X) :- row(S), subelem(S, "b", X), isNumber(X).'
    result = elog.compile(rules).extract("<li><b>1</b><li>none<li><b>x</b><li>none")
    reasons = {problem["field"]: problem["why"].split("(")[0] for problem in result.to_dict()["_problems"]}
    assert reasons == {"row[1].v": "`subelem", "row[2].v": "`isNumber", "row[3].v": "`subelem"}
    assert result.why_not("row[2].v").culprit.text == "isNumber(X)"


def test_a_pattern_that_the_model_leaves_out_is_followed():
    rules = """@model { row+ { v: text } } row(S, X) :- root(_, S), subelem(S, "//li", X).
        box(S, X) :- row(S), subelem(S, "p", X).  v(S, X) :- box(S), subelem(S, "b", X)."""
    result = elog.compile(rules).extract("<li><p><b>1</b></p><li><p>x</p><li><b>3</b>")
    assert result.why_not("row[1].v").culprit.text == 'subelem(S, "b", X)'
    assert result.why_not("row[2].v").culprit.text == 'subelem(S, "p", X)'


def test_too_few_instances_blame_the_literal_that_rejected_some():
    rules = '@model { v+: text [min_count = 3] } v(S, X) :- root(_, S), subelem(S, "//li", X), isNumber(X).'
    answer = elog.compile(rules).extract("<li>1<li>two<li>3").why_not()
    assert "v has only 2: `isNumber(X)`" in answer.summary and '<li> "two"' in str(answer)


def test_a_success_has_nothing_missing(shop):
    assert (shop.why_not().summary, shop.why_not().culprit) == ("nothing is missing, and no pattern is empty", None)


@pytest.mark.parametrize(
    ("target", "text", "guilty", "said"),
    [
        ("price", "£2.50", "before(", "is no `price`"),
        (None, "£2.50", "before(", "is no `price`"),
        ("book", "Gift cards", 'contains(X, "//h3")', "is no `book`"),
        ("title", "gift  CARDS", 'contains(X, "//h3")', "it needs `book`"),
        ("tag", "Sold out", 'subelem(S, css("a.tag")', "loses it at `a`"),
        ("book[1].tag", "science", "book(S)", "is outside it"),
        (None, "science", None, "is extracted, as book[0].tag[1]"),
        (None, "Useful", None, "text that is read for book[1].title"),
        (None, "Home", None, "at page line 9, but no rule selects it"),
        (None, "Sold outt", None, 'is not on the page; the page has "Sold out"'),
        (None, "sale.png", None, "in the attribute `src` of <img>"),
    ],
)
def test_an_expected_text(shop, target, text, guilty, said):
    answer = shop.why_not(target, text=text)
    assert said in answer.summary
    assert answer.culprit.text.startswith(guilty) if guilty else answer.culprit is None


@pytest.mark.parametrize(
    ("markup", "where"),
    [
        ('<script>var a = {"n": "Caf\\u00e9 9"}</script>', "in a script"),
        ('<script type="application/ld+json">{"n": "Café 9"}</script>', "in a JSON-LD script"),
        ("<!-- Café 9 -->", "in a comment"),
        ("<template><p>Café 9</p></template>", "in a <template>"),
        ("<p hidden>Café 9</p>", "in the hidden element <p>"),
        ("<p title='Café 9'></p>", "in the attribute `title`"),
    ],
)
def test_a_text_that_no_reader_sees(markup, where, parser):
    result = elog.compile('v(S, X) :- root(_, S), subelem(S, "//b", X).', parser=parser).extract(f"<b>1</b>{markup}")
    assert f"is on the page, but {where}" in result.why_not("v", text="Café 9").summary


def test_a_text_that_a_range_leaves_out():
    result = elog.compile('v(S, X) :- root(_, S), subelem(S, "//li", X) [1].').extract("<li>a<li>b")
    assert result.why_not("v", text="b").culprit.text == "[1]"
