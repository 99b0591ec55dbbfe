import pytest
from ada_url import join_url
from hypothesis import given, settings
from hypothesis import strategies as st

from elog.engine.values.urls import resolve_url, resolve_urls

BASE = "https://shop.example/a/b/page.html?x=1#top"


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("item.html", "https://shop.example/a/b/item.html"),
        ("../../../item", "https://shop.example/item"),
        ("/c?d=e/f", "https://shop.example/c?d=e/f"),
        ("//cdn.example/x", "https://cdn.example/x"),
        ("?page=2", "https://shop.example/a/b/page.html?page=2"),
        ("", "https://shop.example/a/b/page.html?x=1"),
        (" \\c d\n", "https://shop.example/c%20d"),
        ("HTTP://Bücher.example:80", "http://xn--bcher-kva.example/"),
        ("mailto:ann@shop.example", "mailto:ann@shop.example"),
        ("/\ud800", "https://shop.example/%EF%BF%BD"),
        ("http://", None),
        ("http://a b/", None),
    ],
)
def test_resolves_as_a_browser_does(link, expected):
    assert resolve_url(link, BASE) == expected


@pytest.mark.parametrize("base", [None, "", "pages/saved.html"])
def test_a_link_stays_as_written_without_a_base(base):
    assert resolve_url(" ../a b\n", base) == "../a b"


def joined(*pieces, **size):
    return st.lists(st.sampled_from(pieces), **size).map("".join)


PATHS = joined(*"aaB0//////.?#:@;=&%+~-_[]'^|\\ é", "..", "../", "./", "%2e", "%2E", "x.html", max_size=7)
HOSTS = joined("a", "b.example", ".", "-", "1", "0x1", "xn--", "A", ":80", ":443", ":8080", min_size=1, max_size=3)
ABSOLUTE = st.builds("{}://{}/{}".format, st.sampled_from(["http", "https"]), HOSTS, PATHS)
BASES = st.builds("https://shop.example/a/{}".format, PATHS) | ABSOLUTE


@settings(derandomize=True, deadline=None, max_examples=1500)
@given(PATHS | ABSOLUTE, BASES)
def test_plain_links_resolve_as_the_standard_says(link, base):
    try:
        join_url(base, "")
    except ValueError:
        base = BASE
    try:
        expected = join_url(base, link)
    except ValueError:
        expected = None
    assert resolve_url(link, base) == expected


@given(
    st.lists(
        st.sampled_from(
            [
                "/a/b?c#d",
                "/",
                "a.html",
                "a/b",
                "../a",
                "//b.example/a",
                "https://b.example/a",
                "a\nb",
                "a:b",
                "",
                " a",
                "a/./b",
            ]
        ),
        max_size=3,
    ),
    st.sampled_from([None, "https://a.example", "https://a.example/x/y?z", "https://ä.example/"]),
)
def test_links_resolved_together_are_those_resolved_one_by_one(links, base):
    assert resolve_urls(links, base) == [resolve_url(link, base) for link in links]
