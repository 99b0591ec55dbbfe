import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import elog
from tests.support import data, values

LIST = "<li>a &amp;lt; <b>b</b><li>c"
ESCAPED = LIST.replace("&", "&amp;").replace("<", "&lt;")


@pytest.mark.parametrize(
    ("path", "page"),
    [
        ('json("html")', json.dumps({"html": LIST})),
        ('"//comment()"', f"<p>x<!-- {LIST} -->"),
        ('"//code"', f"<code> <!--{LIST}--> </code>"),
        ('"//noscript"', f"<p>x</p><noscript><ul>{LIST}</ul></noscript>"),
        ('"//template"', f"<p>x</p><template><ul>{LIST}</ul></template>"),
        ('"//script"', f'<script type="text/html">{LIST}</script>'),
        ('"//textarea"', f"<textarea>{ESCAPED}</textarea>"),
        ('"//p/@data-tip"', f'<p data-tip="{ESCAPED}">'),
        ('"//description"', f"<rss><description><![CDATA[{LIST}]]></description></rss>"),
        ('"//description"', f"<rss><description>{ESCAPED}</description></rss>"),
        ('jsonld("A") / json("d")', f'<script type="application/ld+json">{{"@type": "A", "d": "{ESCAPED}"}}</script>'),
        (
            '"//content"',
            '<feed xmlns="http://www.w3.org/2005/Atom"><content type="xhtml"><ul xmlns="http://www.w3.org/1999/xhtml">'
            "<li>a &amp;lt; <b>b</b></li><li>c</li></ul></content></feed>",
        ),
    ],
)
def test_markup_is_read_wherever_it_is_kept(path, page, parser):
    assert data(f'@model {{ v*: text = {path} / parse() / "//li" }}', page, parser=parser) == {"v": ["a &lt; b", "c"]}


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("<tr><td>1</td></tr>", '"//td"'),
        ("<item><link>1</link></item>", '"/item/link"'),
        ('<?xml version="1.0"?><a><Big>1</Big></a>', '"/a/Big"'),
        ('{"a": "<b>1</b>"}', 'json("a") / parse() / "//b"'),
    ],
)
def test_a_text_is_html_xml_or_json(text, path, parser):
    assert data(f'@model {{ v: int = json("t") / parse() / {path} }}', json.dumps({"t": text}), parser=parser) == {
        "v": 1
    }


def test_the_page_lends_its_base_language_and_currency():
    page = """<html lang=de><base href="/shop/"><meta property="og:price:currency" content="CHF">
    <!-- <base href="/no/"><a href="a.html">1.234</a> -->"""
    rules = '@model { a = "//comment()" / parse() / "//a" { u: url = "@href"  p: price = "." } }'
    found = data(rules, page, "https://a.example/")["a"]
    assert found == {"u": "https://a.example/shop/a.html", "p": {"amount": 1234, "currency": "CHF"}}


MIXED = "<div><i>1</i><!--<i>2</i><i>3</i>--><i>4</i></div><div><!--<i>5</i>--></div>"
EITHER = """i(X) :- root(S), subelem(S, "//i", X).
i(X) :- root(S), subelem(S, "//comment()", C), parse(C, D), subelem(D, "//i", X)."""


def test_values_stand_where_their_text_does(parser):
    assert data(f"@model {{ i*: int }} {EITHER}", MIXED, parser=parser) == {"i": [1, 2, 3, 4, 5]}
    nested = data(f'@model {{ box* = "//div" {{ i*: int }} }} {EITHER}', MIXED, parser=parser)
    assert nested == {"box": [{"i": [1, 2, 3, 4]}, {"i": [5]}]}


def test_values_nest_under_json_records():
    rules = '@model { r* = json("r") { i*: int } } i(X) :- r(R), json(R, "h", H), parse(H, D), subelem(D, "//i", X).'
    assert data(rules, '{"r": [{"h": "<i>2</i>"}, {"h": "<i>1</i>"}]}') == {"r": [{"i": [2]}, {"i": [1]}]}


def test_places_and_why_lead_into_the_text():
    result = elog.compile('@model { i*: int = "//comment()" / parse() / "//i" }').extract(f"\n\n{MIXED}")
    place = result.places()["i[1]"]
    assert (place.xpath, place.line, place.within) == ("/html/body/div[1]/comment()", 3, ("/html/body/i[2]",))
    assert "line 3, parsed: /html/body/i[2]" in str(result.why("i[1]"))


@pytest.mark.parametrize("text", ["H", 'replace(H, "!", "")'])
def test_what_a_crawl_parses_belongs_to_each_page(text):
    first = "<a rel=next href=more/2.html>Next</a><!--<a href=z.html>z</a>-->"
    pages = {"https://a.example/more/2.html": "<p>Last<!--<a href=a.html>a</a>-->"}
    rules = f"""@model {{ item+ {{ link: url = "@href" }} }}
    root(U, D) :- root(S), subelem(S, "//a[@rel]/@href", U), getDocument(U, D).
    item(S, X) :- root(S), subelem(S, "//comment()", H), parse({text}, D), subelem(D, "//a", X)."""
    result = elog.compile(rules).extract(first, "https://a.example/", pages=pages)
    assert not result.problems
    assert result.data == {"item": [{"link": "https://a.example/z.html"}, {"link": "https://a.example/more/a.html"}]}
    assert "the input" in str(result.why("item[1].link"))


@pytest.mark.parametrize(
    ("last", "codes"),
    [
        ('{"html": "", "next": null}', []),
        ('{"html": null, "next": null}', []),
        ('{"html": "<ul> </ul>"}', []),
        ('{"html": "<p>No results found</p>"}', []),
        ('{"html": "<p>Please sign in</p>"}', ["barren"]),
        ('{"token": "abc"}', ["barren"]),
    ],
)
def test_a_crawl_through_markup_in_json_may_end_with_an_empty_one(last, codes):
    rules = """@model { item+ = json("html") / parse() / "//li" { name: text = "." } }
    root(U, D) :- root(S), json(S, "next", U), getDocument(U, D)."""
    pages = {"https://a.example/?page=2": '{"html": "<li>b", "next": "?page=3"}', "https://a.example/?page=3": last}
    result = elog.compile(rules).extract('{"html": "<li>a", "next": "?page=2"}', "https://a.example/", pages=pages)
    assert result.data == {"item": [{"name": "a"}, {"name": "b"}]}
    assert [problem.code for problem in result.problems] == codes


@pytest.mark.parametrize(
    "path", ['"//comment()" / parse() / "//li"', '"//comment()" / json("a")', 'appdata() / json("a")']
)
def test_a_bot_check_after_such_a_page_is_noticed(path):
    rules = f"""@model {{ item+ = {path} {{ name*: text = json("n") }} }}
    root(U, D) :- root(S), subelem(S, "//a/@href", U), getDocument(U, D)."""
    first = '<a href="?page=2">Next</a><p><!--{"a": [1]}--><!--<li>a--></p><script>window.__S = {"a": [1]}</script>'
    for last in ("<title>Just a moment...</title><p>Checking your browser", "<h1>Hello</h1><p><!--x-->"):
        result = elog.compile(rules).extract(first, "https://a.example/", pages={"https://a.example/?page=2": last})
        assert [problem.code for problem in result.problems] in (["barren"], ["unavailable"])


@pytest.mark.parametrize(("last", "codes"), [("<ul></ul>", []), ("<div>Desk</div>", ["barren"])])
@pytest.mark.parametrize(("path", "holder"), [("//comment()", "<!--{}-->"), ("//template", "<template>{}</template>")])
def test_an_empty_list_in_a_text_is_told_from_a_changed_one(path, holder, last, codes):
    rules = f"""@model {{ item+ = "{path}" / parse() / "//li" {{ name: text = "." }} }}
    root(U, D) :- root(S), subelem(S, "//a/@href", U), getDocument(U, D)."""
    first = f'<a href="?page=2">Next</a><div class=list>{holder.format("<li>Lamp")}</div>'
    pages = {"https://a.example/?page=2": f"<div class=list>{holder.format(last)}</div>"}
    result = elog.compile(rules).extract(first, "https://a.example/", pages=pages)
    assert [problem.code for problem in result.problems] == codes


@pytest.mark.parametrize(
    ("rules", "text", "limits", "message"),
    [
        ("d(D) :- d(E), parse(E, D).", "word", {}, "more than 8 deep"),
        ("d(D) :- d(E), parse(E, D).", "word" * 100, {"max_bytes": 1000}, "--max-bytes"),
        ("", "<b>" * 30, {"max_depth": 20}, "--max-depth"),
        ("", '<?xml version="1.0"?><a>', {}, "not well-formed"),
    ],
)
def test_limits_and_broken_xml(rules, text, limits, message):
    wrapper = elog.compile(
        f'@model {{ d*: text }} d(D) :- root(S), json(S, "t", T), parse(T, D). {rules}', limits=elog.Limits(**limits)
    )
    result = wrapper.extract(json.dumps({"t": text}))
    assert result.status == "error"
    assert message in result.problems[0].message


def test_a_blank_text_is_no_document():
    assert values('json(S, "t", T), parse(T, X)', '{"t": " "}') == []


@pytest.mark.parametrize(
    ("page", "separator", "expected"),
    [
        ("<p>b, <i>a</i>x ,, b,", '","', ["b", "ax", "b"]),
        ("<p>1.5 | 2", '"|"', ["1.5", "2"]),
        ("<p>a and b; c", r're("(;)|\band\b")', ["a", "b", "c"]),
        ("<p>Main St\n 1 <br> Graz, AT", r're("[\n,]")', ["Main St 1", "Graz", "AT"]),
        ("<p>whole", '","', ["whole"]),
    ],
)
def test_split(page, separator, expected, parser):
    assert values(f'subelem(S, "//p", P), split(P, {separator}, X)', page, parser=parser) == expected


def test_parts_keep_their_place_and_their_order():
    assert values('subelem(S, "//p", P), split(P, ",", X), below(X, "i")', "<p>a, <i>b</i>") == ["b"]
    assert values(r'json(S, "t", T), split(T, re("\t|\n\n"), X)', r'{"t": "z y\tb\nc\n\na"}') == ["z y", "b c", "a"]
    assert values('subelem(S, "//p", P), split(upper(P), ",", X)', "<p>z,a,z,m") == ["Z", "A", "Z", "M"]


@given(st.text("ab, \n", max_size=20))
def test_split_agrees_with_python(text):
    expected = [" ".join(part.split()) for part in text.split(",") if part.strip()]
    assert values('json(S, "t", T), split(T, ",", X)', json.dumps({"t": text})) == expected


@pytest.mark.parametrize("name", ["parse", "split", "member", "appdata", "microdata", "property"])
def test_a_program_may_use_the_name_for_its_own(name):
    rules = f'{name}(S, X) :- root(S), subelem(S, "//p", X).  v(S, X) :- {name}(S, X).'
    assert data(f"@model {{ v: text  {name}: text }} {rules}", "<p>a") == {"v": "a", name: "a"}
    assert data(f'@model {{ {name}: text = "//p" / split(",") }}', "<p>a") == {name: "a"}


def test_a_frame_left_open_in_noscript_hides_nothing(parser):
    page = '<p>a</p><noscript><iframe src="t.html"/></noscript><p>b</p><noscript><iframe src=u></noscript><p>c</p>'
    assert values('subelem(S, "//p", X)', page, parser=parser) == ["a", "b", "c"]


def test_a_selector_is_no_separator():
    result = elog.compile('@model { v*: text = "//p" / split(css("br")) }').extract("<p>a bright<br>day")
    assert result.status == "error"
    assert "not a selector" in result.problems[0].message
