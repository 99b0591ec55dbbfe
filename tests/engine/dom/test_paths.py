import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import elog
from elog.engine.dom.path_text import css_to_xpath
from elog.engine.syntax.printer import quote
from tests.support import data, selected, values

PAGE = """<h2>top</h2><b>0</b>
<div id="s" class="box wide" title="t">one<b>1</b>two<!--note--><p class="x"><b>2</b><a href="/h">link</a></p>one</div>
<div class="box"><b>3</b><i>4</i></div><template><b>hidden</b></template>"""


def from_scope(scope, path, parser, page=PAGE):
    path = path if path.startswith("css(") else quote(path)
    return values(f"{scope}, subelem(C, {path}, X)", page, parser=parser)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("b", ["1"]),
        ("/b", ["1"]),
        ("//b", ["1", "2"]),
        ("(//b)[last()]", ["2"]),
        ("//a | //b", ["1", "2", "link"]),
        ("//a[//i]", []),
        ("//a[//b = '1']", ["link"]),
        ("//b[. = '//b' or 4 div 2 = .]", ["2"]),
        ("following-sibling::*[1]/b", ["3"]),
        ("preceding-sibling::h2[1]", ["top"]),
        ("ancestor::body/h2", ["top"]),
        ("@title", ["t"]),
        ("//@href", ["/h"]),
        ("@*[starts-with(., 'box')]", ["box wide"]),
        ("text()", ["one", "two", "one"]),
        ("text()[3]", ["one"]),
        ("@id | text()[1] | b", ["s", "one", "1"]),
        ("comment()", ["note"]),
        ("count(//b)", ["2"]),
        ("string(@title)", ["t"]),
        ("self::*[has-class('wide', 'box')]/b", ["1"]),
        ("//a[re:test(@href, '^/H', 'i')]", ["link"]),
        ("//*[matches(., '^\\d$')]", ["1", "2"]),
        ("(//a, /b)", ["1", "link"]),
        ("//b except /b", ["2"]),
        ("for $b in //b return $b * 2", ["2", "4"]),
        ("if (//i) then //a else /b", ["1"]),
        ("//b ! (. || count(//b))", ["12", "22"]),
        ("string-join(//b, '+') => replace('(\\d)', '<$1>')", ["<1>+<2>"]),
        ("tokenize(@class, ' ')", ["box", "wide"]),
        ("upper-case(.)", ["ONE1TWO2LINKONE"]),
        ("//(a|p)/@*", ["x", "/h"]),
        ("text()[ends-with(., 'wo')]", ["two"]),
        ('css("b")', ["1", "2"]),
        ('css("div")', []),
        ('css("div > b")', ["1"]),
        ('css("body b")', []),
        ('css("> b")', ["1"]),
        ('css(":scope > b, a")', ["1", "link"]),
        ('css("+ div i")', ["4"]),
        ('css("p.x a::attr(href)")', ["/h"]),
        ('css("::attr(title)")', ["t"]),
        ('css("p > b::text")', ["2"]),
        ('css("p ::text")', ["2", "link"]),
        ('css("p:has(a) b:first-child")', ["2"]),
        ("css(\"b:contains('2')\")", ["2"]),
    ],
)
def test_paths_start_at_their_context(path, expected, parser):
    assert from_scope('subelem(S, css("#s"), C)', path, parser) == expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("html/body/b", ["0"]),
        ("/html/body/b", ["0"]),
        (".//h2", ["top"]),
        ("body", []),
        ("//b", list("0123")),
        ("//b[1 eq 1]", list("0123")),
        ("name(*)", ["html"]),
        ("//template", ["hidden"]),
        ("//template//b", []),
    ],
)
def test_the_root_is_the_document_node(path, expected, parser):
    assert selected(path, PAGE, parser=parser) == expected


@pytest.mark.parametrize(
    ("context", "path", "expected"),
    [
        ("//@href", "..", ["link"]),
        ("//@href", "ancestor::div/b", ["1"]),
        ("//@href", "string-length()", ["2"]),
        ("//div/text()[1]", "following-sibling::b", ["1"]),
        ("//div/text()[2]", "preceding-sibling::*[1]", ["1"]),
        ("//div/text()[2]", "../@id", ["s"]),
        ("//div/text()[2]", "//b", []),
        ("//comment()", "following-sibling::p/b", ["2"]),
    ],
)
def test_paths_from_attributes_and_texts(context, path, expected, parser):
    assert from_scope(f'subelem(S, "{context}", C)', path, parser) == expected


RUNS = "<div><h1>t</h1><h2 id=a>a</h2>x<p><b>1</b></p><p>2<b>3</b></p>y<h2>b</h2><p><b>4</b></p></div>"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("p", ["1", "23"]),
        ("p[2]/b", ["3"]),
        ("*[last()]", ["23"]),
        ("//p", ["1", "23"]),
        ("//b[1]", ["1", "3"]),
        ("(//b)[2]", ["3"]),
        ("//@id", ["a"]),
        ("text()", ["x", "y"]),
        ("p[//h2/@id]", ["1", "23"]),
        ("preceding-sibling::h1", ["t"]),
        ("following-sibling::h2", ["b"]),
        ("../h1", ["t"]),
        ("count(p)", ["2"]),
        ("string()", ["ax123y"]),
        ("p[ends-with(., '3')]", ["23"]),
        (".", ["a x 1 23 y"]),
        ('css("h2 + p b")', ["1"]),
        ('css("b")', ["1", "3"]),
    ],
)
def test_a_run_is_the_parent_of_its_members(path, expected, parser):
    assert from_scope('subsq(S, "//div", "h2", C), contains(C, "h2[@id]")', path, parser, RUNS) == expected


@pytest.mark.parametrize(
    "path",
    [
        "//table/tr[2]/td",
        "//table/tbody/tr[2]/td",
        "//tbody/tr[2]/td",
        "//table[tr/td = 'a']//tr[2]/td",
        "//table/tr[2 eq position()]/td",
        "//table/tbody/tr[2 eq position()]/td",
        'css("table > tr + tr td")',
        'css("tbody > tr:last-child td")',
    ],
)
def test_a_tbody_that_the_source_leaves_out_is_optional(path, parser):
    assert selected(path, "<table><tr><td>a</td></tr><tr><td>b</td></tr></table>", parser=parser) == ["b"]


def test_a_tbody_in_the_source_is_a_step_like_any_other(parser):
    assert selected("//table/tr", "<table><tbody><tr><td>a</td></tr></tbody></table>", parser=parser) == []


def test_prefixed_names_in_html(parser):
    page = '<o:p>word</o:p><svg><a xlink:href="#x"></a></svg>'
    assert selected("//o:p | //@xlink:href", page, parser=parser) == ["word", "#x"]
    assert selected("//o:p[1 eq 1]", page, parser=parser) == ["word"]


FEED = """<?xml version="1.0"?>
<feed xmlns="http://www.w3.org/2005/Atom" xmlns:g="urn:shop" xml:lang="de"><title>Shop</title>
<entry g:id="7"><title><![CDATA[A & <B>]]></title><link href="/a"/><g:price>1,679 €</g:price><pubDate>x</pubDate></entry></feed>"""


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("//entry/title", "A & <B>"),
        ("/feed/title", "Shop"),
        ("//g:price", "1,679 €"),
        ("//g:*", "1,679 €"),
        ("//entry/@g:id", "7"),
        ("//*:price", "1,679 €"),
        ("//entry[exists(g:price)]/pubDate", "x"),
        ('css("entry > pubDate")', "x"),
        ("//entry", "A & <B> 1,679 € x"),
    ],
)
def test_feeds_are_read_with_their_own_prefixes(path, expected):
    assert selected(path, FEED.encode()) == [expected]


def test_a_declared_namespace_matches_whatever_the_prefix():
    rules = """@namespace shop = "urn:shop" @model { p: price  id: int }
        p(X) :- root(S), subelem(S, "//shop:price", X).
        id(X) :- label(E, entry), subatt(E, "g:id", X)."""
    found = data(rules, FEED)
    assert (str(found["p"]["amount"]), found["id"]) == ("1.679", 7)


@st.composite
def markup(draw, depth=3):
    parts = []
    for _ in range(draw(st.integers(1, 3))):
        tag = draw(
            st.sampled_from(["div", "span", "b", "section", "#text", "#text", "#comment"] if depth else ["#text"])
        )
        if tag[0] == "#":
            parts.append("<!--c-->" if tag == "#comment" else draw(st.sampled_from(["x", " y ", "1 &amp; 2", "é"])))
        else:
            attribute = draw(st.sampled_from(["", ' class="a"', ' class="a b" id="i"', ' style="display:none"']))
            parts.append(f"<{tag}{attribute}>{draw(markup(depth - 1))}</{tag}>")
    return "".join(parts)


SCOPES = [
    'subelem(S, "//body//*", C)',
    'subsq(S, "//body", "*", C)',
    'subelem(S, "//body//text()", C)',
    'subtext(S, "x ?y?", C)',
]
GOALS = [
    f"subelem(C, {quote(path)}, X)"
    for path in (
        "*",
        "//b",
        "//text()",
        "node()[2]",
        "//@class",
        "..",
        "following-sibling::*[1]",
        "preceding::span",
        "*[//b]",
        "(//*)[last()]",
        "//*[ends-with(., 'x')]",
    )
] + [
    'subelem(C, css(".a"), X)',
    'subelem(C, css("div .b, span > b"), X)',
    'subelem(C, css("div > .a"), X)',
    'subelem(C, css("b:first-child"), X)',
    'subtext(C, "\\w+ \\w", X)',
    "token(C, X)",
    'before(S, C, "//b", 0, 1, X, _)',
    'after(S, C, re("y"), 1, -1, X, _)',
    "X = C",
]


@settings(max_examples=300)
@given(markup(), st.sampled_from(SCOPES), st.sampled_from(GOALS))
def test_the_back_ends_agree_on_well_formed_pages(body, scope, goal):
    page = f"<!DOCTYPE html><html><head></head><body>{body}</body></html>"
    answers = [
        (values(f"{scope}, {goal}", page, parser=p), values(f"{scope}, {goal}", page, "html", parser=p))
        for p in ("turbohtml", "lxml")
    ]
    assert answers[0] == answers[1]


@pytest.mark.parametrize(
    ("selector", "expected"), [("b + p", ["2"]), ("b + *", ["2", "4"]), ("b + p.x + b + i", ["4"])]
)
def test_the_next_sibling_is_found_without_trying_the_later_ones(selector, expected, parser):
    page = "<b>1</b> <!----> <p class=x>2</p><b>3</b><i>4</i><p>5</p>"
    assert selected(f'css("{selector}")', page, parser=parser) == expected
    assert "position()" not in css_to_xpath(selector)


def test_a_number_may_have_an_exponent(parser):
    assert selected("//b[. > 1e1]", "<b>5</b><b>50</b>", parser=parser) == ["50"]


@pytest.mark.parametrize(
    ("path", "code", "words"),
    [
        ("1 to 1000000000000", "limit", "max-facts"),
        ("(1 to xs:integer(//b))[1]", "limit", "max-facts"),
        ("math:pow(10, xs:integer(//b))", "path", "no power beyond"),
        ("round(1.5, xs:integer(//b))", "path", "no power beyond"),
        ("map:merge(.)", "path", "wrong type"),
        ("[1, 2]", "path", "an array"),
        ("string#1", "path", "a function"),
    ],
)
def test_what_a_path_cannot_give_is_an_error(path, code, words):
    wrapper = elog.compile(f"v(S, X) :- root(_, S), subelem(S, {quote(path)}, X).")
    (problem,) = wrapper.extract("<b>1000000000000</b>").problems
    assert problem.code == code and words in problem.message


@pytest.mark.parametrize("path", ["math:pow(10, 400)", "math:exp10(1000000000)", "subsequence('a', ())"])
def test_a_constant_that_cannot_be_worked_out_is_a_bad_path(path):
    with pytest.raises(elog.ProgramError, match="bad XPath"):
        elog.compile(f"v(S, X) :- root(_, S), subelem(S, {quote(path)}, X).")


def test_a_range_within_the_limit():
    assert selected("2 to xs:integer(//b)", "<b>4</b>") == ["2", "3", "4"]


def test_threads_do_not_see_the_arguments_of_each_other_s_calls():
    """One thread is held in the middle of a call while another makes the same call."""
    wrapper = elog.compile("""@model { v: text } v(S, X) :- root(_, S), subelem(S, "//b => concat('!')", X).""")
    others = []

    def interrupt(frame, event, _):
        if event == "call" and frame.f_code.co_name == "evaluate__concat" and not others:
            with ThreadPoolExecutor(1) as pool:
                others.append(pool.submit(wrapper.extract, "<b>other</b>").result().data)

    wrapper.extract("<b>first</b>")
    sys.setprofile(interrupt)
    try:
        own = wrapper.extract("<b>own</b>").data
    finally:
        sys.setprofile(None)
    assert (own, others) == ({"v": "own!"}, [{"v": "other!"}])
