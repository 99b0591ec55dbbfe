import gzip
import random
from types import SimpleNamespace

import pytest

import elog
from tests.support import problems, selected, values

ANY = "@model { v*: text } v(X) :- label(X, p)."


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<p>£5".encode("cp1252"), "£5"),
        ("<p>Chef’s crème brûlée – 25 €, größer".encode("cp1252"), "Chef’s crème brûlée – 25 €, größer"),
        ("<p>Чайник электрический".encode("cp1251"), "Чайник электрический"),
        ("<p>Żółty kubek</p>".encode("utf-16"), "Żółty kubek"),
        ("<p>Żółty, żółty, żółty</p>é".encode()[:-1], "Żółty, żółty, żółty"),
        (f"<!--{' ' * 5000}--><meta charset=koi8-r><p>Да".encode("koi8-r"), "Да"),
        ("<meta charset=gb2312><p>镕".encode("gbk"), "镕"),
        ("<meta charset=nonsense><p>é".encode(), "é"),
        ('<?xml version="1.0" encoding="koi8-r"?><html><p>Да'.encode("koi8-r"), "Да"),
        ('<?xml version="1.0" encoding="koi8-r"?><r><p>Да</p></r>'.encode("koi8-r"), "Да"),
        ('<?xml version="1.0" encoding="utf-16"?><r><p>Да</p></r>'.encode("utf-16"), "Да"),
        ("\ufeff<meta charset=koi8-r><p>é", "é"),
        (b"<p>one stray\x00 byte", None),
    ],
)
def test_decoding(page, expected, parser):
    (text,) = selected("//p", page, parser=parser)
    assert text == expected if expected else text.startswith("one stray")


@pytest.mark.parametrize(
    ("markup", "encoding", "stated"),
    [("<meta charset=koi8-r><p>лампа", "utf-8", "utf-8"), ("<p>лампа", "cp855", "cp855"), ("<p>лампа", "cp1251", None)],
)
def test_an_encoding_that_a_spider_states_wins_but_not_scrapys_guess(markup, encoding, stated):
    from scrapy.http import HtmlResponse

    response = HtmlResponse("https://a.example/", body=markup.encode(encoding), encoding=stated)
    assert selected("//p", response) == ["лампа"]


def served(content, content_type):
    return SimpleNamespace(url="https://a.example/", headers={"Content-Type": content_type}, content=content)


@pytest.mark.parametrize(
    ("text", "real", "declared"),
    [
        ("Café Müller, 12,50 €", "cp1252", "utf-8"),
        ("Чайник электрический", "cp1251", "utf-8"),
        ("電気ケトルを販売しています", "cp932", "utf-8"),
        ("電気ケトルを販売しています", "cp932", "euc-jp"),
        ("電気ケトル", "utf-8", "shift_jis"),
        ("Café Müller", "utf-8", "iso-8859-1"),
        ("電気ケトル", "iso-2022-jp", "iso-2022-jp"),
    ],
)
def test_the_bytes_win_over_a_wrong_declaration(text, real, declared, parser):
    pages = [
        served(f"<p>{text}</p>".encode(real), f"text/html; charset={declared}"),
        f"<meta charset={declared}><p>{text}</p>".encode(real),
        f'<?xml version="1.0" encoding="{declared}"?><r><p>{text}</p></r>'.encode(real),
    ]
    assert [selected("//p", page, parser=parser) for page in pages] == [[text]] * 3


def test_a_bad_byte_fails_only_the_value_that_holds_it(parser):
    page = "<meta charset=utf-8><p>Café Müller<p>Größe".encode() + b"\xc3"
    result = elog.compile(ANY, parser=parser).extract(page)
    assert (result.status, problems(result)) == ("failure", [("encoding", "v[1]")])
    assert result.data == {"v": ["Café Müller", "Größe\ufffd"]}
    assert elog.compile(ANY, parser=parser).extract("<p>the sign \ufffd".encode()).status == "success"


@pytest.mark.parametrize(
    ("content", "content_type"),
    [(b'cb([1, "a<b>&amp;"])', "text/javascript"), (b'[1, "a<b>&amp;"]', "application/vnd.api+json; charset=utf-8")],
)
def test_json_and_javascript_are_not_markup(content, content_type, parser):
    assert values('json(S, "[1]", X)', served(content, content_type), "json", parser=parser) == ["a<b>&amp;"]


@pytest.mark.parametrize("end", ["</body></html>", "<p>ill-formed & cut"])
def test_xhtml_has_empty_elements_and_cdata(end, parser):
    page = f"""<html xmlns="http://www.w3.org/1999/xhtml"><head><title/><script src="a/b.js" /></head><body>
        <script>w("<i/>")</script><b title="a>b"/><h1>A<br/><![CDATA[<B>]]></h1>{end}""".encode()
    for given in (served(page, "application/xhtml+xml"), b'<?xml version="1.0"?>' + page):
        assert selected('css("body > h1, body > script")', given, parser=parser) == ['w("<i/>")', "A <B>"]


def test_css_finds_the_names_of_svg(parser):
    page = "<svg viewBox='0 0 9 9'><linearGradient id=g></linearGradient></svg>"
    assert selected("css(\"svg[viewBox^='0 0']::attr(viewBox)\")", page, parser=parser) == ["0 0 9 9"]
    assert selected('css("SVG > linearGradient:first-child::attr(id)")', page, parser=parser) == ["g"]


def test_a_tables_footer_comes_last(parser):
    page = "<table><thead><tr><th>H</thead><tfoot><tr><td>total</tfoot><tbody><tr><td>first</table>"
    assert values('subelem(S, "//table", T), cellat(T, 2, 1, X)', page, parser=parser) == ["first"]


def test_the_header_wins_over_meta(parser):
    content = "<meta charset=utf-8><p>Да".encode("koi8-r")
    response = SimpleNamespace(
        url="https://a.example/", headers={"Content-Type": "text/html; charset=KOI8-R"}, content=content
    )
    assert selected("//p", response, parser=parser) == ["Да"]


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (b"", "empty"),
        (" \n", "empty"),
        (b"\xef\xbb\xbf", "empty"),
        (b"%PDF-1.7 ...", "PDF"),
        (b"\x89PNG\r\n", "PNG"),
        (gzip.compress(b"<p>", mtime=0), "gzip"),
        (random.Random(1).randbytes(2000), "binary"),
        (b"<rss><item>cut off", "not well-formed"),
    ],
)
def test_what_is_no_page_is_an_error_with_its_cause(page, cause):
    result = elog.compile(ANY).extract(page)
    assert (result.status, result.data) == ("error", {"v": []})
    assert cause in result.problems[0].message


@pytest.mark.parametrize("page", ["<!-- more --><td>a</td><td>b</td>", "\n<tbody><tr><td>a<td>b", "<tr><td>a<tr><td>b"])
def test_table_fragments_keep_their_cells(page, parser):
    assert selected("//tr/td", page.encode(), parser=parser) == ["a", "b"]


def test_a_huge_script_cuts_nothing_short(parser):
    assert selected("//p", f"<script>{'x' * 11_000_000}</script><p>after", parser=parser) == ["after"]


def test_end_tags_in_a_script_stay(parser):
    assert selected("//script | //p", "<script>w('</body></html>')</script></html><p>late", parser=parser) == [
        "w('</body></html>')",
        "late",
    ]


@pytest.mark.parametrize("depth", [300, 508, 509, 510, 511, 1500])
def test_unclosed_rows_keep_their_fields_at_any_depth(depth, parser):
    assert selected("//div/b", "<div><b>x</b>" * depth, parser=parser) == ["x"] * depth


def test_nesting_has_an_adjustable_limit(parser):
    def status(depth, **limits):
        return elog.compile(ANY, parser=parser, limits=elog.Limits(**limits)).extract("<div>" * depth + "<p>x")

    assert "--max-depth" in status(100_000).problems[0].message
    assert (status(97, max_depth=100).status, status(98, max_depth=100).status) == ("success", "error")
    assert status(3000, max_depth=5000).data == {"v": ["x"]}


def test_size_has_an_adjustable_limit():
    assert (
        "--max-bytes" in elog.compile(ANY, limits=elog.Limits(max_bytes=5)).extract("<p>too long").problems[0].message
    )


def test_xml_entities_stay_unresolved(tmp_path):
    (secret := tmp_path / "secret").write_text("secret")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    page = f"""<?xml version="1.0"?><!DOCTYPE r [<!ENTITY file SYSTEM "{secret.as_uri()}"><!ENTITY e0 "ha">{laughs}]>
        <r><p>&file;</p><p a="&e12;">&e12;</p><p>R&D&nbsp;&amp;&#33;<![CDATA[&nbsp;]]></p></r>"""
    assert selected("//p | //@a", page) == ["&file;", "&e12;", "&e12;", "R&D &!&nbsp;"]


@pytest.mark.parametrize(
    ("inner", "expected"),
    [
        ("a<br>b<span>c</span><div>d</div>e", "a bc d e"),
        ("a<span hidden>x</span><i style='color:red; DISPLAY : none'>x</i><i style='visibility:hidden'>x</i>b", "ab"),
        ("a<svg><title>x</title><desc>x</desc><text>b</text></svg>", "a b"),
        ("a<template>x</template><!--x--><noscript>x</noscript>b", "ab"),
        ("<select><option>S<option>M</select>", "S M"),
        ("\u200b a\u00adb \u200b c\u00a0", "ab c"),
    ],
)
def test_text_is_what_a_reader_sees(inner, expected, parser):
    assert selected("//main", f"<main>{inner}</main>", parser=parser) == [expected]


def test_a_selected_hidden_element_gives_its_own_text(parser):
    assert selected("//title | //i", "<title>T</title><i hidden>x<b hidden>y</b></i>", parser=parser) == ["T", "x"]
