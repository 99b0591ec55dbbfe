from types import SimpleNamespace

import pytest

import elog
from tests.support import problems, selected

SITE = "https://shop.example/"
PIXEL = "data:image/gif;base64,R0lGODlhAQABAAAAACw="


@pytest.mark.parametrize("path", ["//*[@id='x']", "//*[@id='x']/@src"])
@pytest.mark.parametrize(
    "markup",
    [
        f'<img id=x src="{PIXEL}" data-src=/a.jpg>',
        '<img id=x src="" data-lazy-src=/a.jpg>',
        "<img id=x src=/i/blank.gif data-original=/a.jpg>",
        "<img id=x src=/i/ajax-loader.gif?v=2 data-lazy=true data-srcset='/s.jpg 1x, /a.jpg 2x'>",
        "<img id=x src=/i/tiny.jpg class=lazyload data-src=/a.jpg>",
        f'<img id=x src="data:image/jpeg;base64,{"A" * 900}" srcset="/a.jpg 9w">',
        f'<picture><source srcset="{PIXEL}" data-srcset=/a.jpg><img id=x src="{PIXEL}"></picture>',
        "<img src=1x1.png><noscript><img src=/b.jpg></noscript><img id=x src=1x1.png><noscript><img src=/a.jpg></noscript>",
        "<noscript><img src=/a.jpg></noscript><img id=x src=1x1.png><noscript><img src=/b.jpg></noscript><img src=1x1.png>",
        "<img id=x src=/a.jpg data-original=/zoom.jpg srcset='/big.jpg 2x'>",
    ],
)
def test_an_image_gives_its_real_address(markup, path, parser):
    assert selected(path, f"<div>{markup}</div>", "url", SITE, parser=parser) == [SITE + "a.jpg"]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<picture id=x><source srcset=a.webp><img src=a.jpg></picture>", "a.jpg"),
        ("<img id=x srcset='a.jpg 2x'>", "a.jpg"),
        ("<img id=x src=fidget-spinner.png>", "fidget-spinner.png"),
        ("<img id=x src=loading-dock.jpg srcset='b.jpg 2x'>", "loading-dock.jpg"),
        ("<a id=x href='a b'>Kettle</a>", "a%20b"),
        ("<p id=x>/files/price list.pdf", "files/price%20list.pdf"),
        ("<p id=x>item/7", "item/7"),
        (f"<p id=x> {SITE}a ", "a"),
        ("<meta id=x content=a>", "a"),
    ],
)
def test_an_element_stands_for_its_address(markup, expected, parser):
    assert selected("//*[@id='x']", markup, "url", SITE, parser=parser) == [SITE + expected]


@pytest.mark.parametrize(
    ("srcset", "expected"),
    [
        ("c/w_6,h_4/a.jpg 600w", "c/w_6,h_4/a.jpg"),
        ("b.jpg 1200w,a.jpg 300w", "b.jpg"),
        ("a.jpg, b.jpg 1.5x,\n c.jpg .5x,", "b.jpg"),
        ("a.jpg 1x, b.jpg 9q, c.jpg (1, 2) 3x", "a.jpg"),
        ("a.jpg", "a.jpg"),
    ],
)
def test_a_srcset_gives_its_largest_image(srcset, expected):
    assert selected("//@srcset", f'<img srcset="{srcset}">', "url", SITE) == [SITE + expected]


@pytest.mark.parametrize(
    ("path", "markup", "reason"),
    [
        ("//img", "<img alt='No photo'>", "no address"),
        ("//a/@href", "<a href=' '>x</a>", "no address"),
        ("//p", "<p></p>", "no address"),
        ("//img/@srcset", "<img srcset=''>", "no address"),
        ("//img/@src", f"<img src='{PIXEL}'>", "placeholder"),
        ("//img", "<img src=/i/spinner.svg>", "placeholder"),
        ("//a", "<a>Details</a>", "not an address"),
        ("//p", "<p>N/A", "not an address"),
        ("//p", "<p>black/white", "not an address"),
        ("//p/text()", f"<p>{SITE} is our shop", "not an address"),
        ("//img/@alt", "<img alt=Kettle>", "not an address"),
        ("//meta/@content", "<meta content='Photo coming soon.'>", "not an address"),
    ],
)
def test_what_is_no_address_is_refused(path, markup, reason, parser):
    wrapper = elog.compile(f'@model {{ v: url }} v(S, X) :- root(S), subelem(S, "{path}", X).', parser=parser)
    result = wrapper.extract(markup, SITE)
    assert (result.data, problems(result)) == ({"v": None}, [("type", "v")])
    assert reason in result.problems[0].message


def test_xml_base_nests():
    feed = (
        '<feed xml:base="/blog/"><link href="a"/><entry xml:base="2025/"><link href="b"/><id>c.html</id></entry></feed>'
    )
    assert selected("//@href", feed, "url", SITE) == [SITE + "blog/a", SITE + "blog/2025/b"]
    assert selected("//id", feed, "url", SITE) == [SITE + "blog/2025/c.html"]


@pytest.mark.parametrize(
    ("charset", "link", "expected"),
    [
        ("windows-1252", "ö?q=ö#ö", "%C3%B6?q=%F6#%C3%B6"),
        ("windows-1252", "?q=&ouml;&#9731;", "?q=%F6%26%239731%3B"),
        ("shift_jis", "?q=家具", "?q=%89%C6%8B%EF"),
        ("utf-8", "?q=ö", "?q=%C3%B6"),
        ("utf-16", "?q=ö", "?q=%C3%B6"),
    ],
)
def test_a_query_is_in_the_pages_encoding(charset, link, expected, parser):
    headers = {"Content-Type": f"text/html; charset={charset}"}
    response = SimpleNamespace(url=SITE, headers=headers, content=f'<a href="{link}">x</a>'.encode(charset))
    assert selected("//a/@href", response, "url", parser=parser) == [SITE + expected]
    asked = []
    rules = 'page(S, D) :- root(S), subelem(S, "//a", A), getDocument(A, D).'
    elog.compile(rules, parser=parser).extract(response, pages=asked.append)
    assert asked == [SITE + expected.partition("#")[0]]
