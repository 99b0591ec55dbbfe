import gzip

import pytest
from webshop import Shop
from webshop.routes import Reply

import elog
from tests.io.http.kit import WRAPPERS, crawl, messages, names

SPACE = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
RULES = '@model { page*: url } @param at = "/map" page(S, X) :- root(S), sitemap($at, X).'
LISTED = elog.compile(RULES)


def urlset(*paths):
    return f"<urlset {SPACE}>{''.join(f'<url><loc>{path}</loc></url>' for path in paths)}</urlset>"


def index(*paths):
    return f"<sitemapindex {SPACE}>{''.join(f'<sitemap><loc>{path}</loc></sitemap>' for path in paths)}</sitemapindex>"


def listed(shop, at="/map", wrapper=LISTED, **settings):
    result = crawl(f"{shop.url}/", wrapper, {"at": at}, **settings)
    return [url.removeprefix(shop.url) for url in result.data["page"]], messages(result)


def test_the_example_reads_each_product_and_replays(webshop, tmp_path):
    wrapper, cache = elog.load(WRAPPERS / "sitemap.elog"), tmp_path / "crawl.warc"
    live = crawl(f"{webshop.url}/", wrapper, cache=cache)
    assert (live.status, sorted(names(live))) == ("success", sorted(product.name for product in webshop.products))
    assert crawl(f"{webshop.url}/", wrapper, cache=cache, offline=True).to_json() == live.to_json()
    assert "sitemap" in str(live.why("product[0]"))


def test_robots_indexes_gzip_and_loops(webshop):
    webshop.robots = f"User-agent: *\r\nSITEMAP: {webshop.url}/map # all\r\nSitemap:/text\r\n"
    webshop.serve("/map", index("/a.xml.gz", "/inner", "/map"))
    webshop.serve("/inner", index("/map", "/b"))
    webshop.serve("/a.xml.gz", gzip.compress(urlset("/1", "/2").encode()), headers={"Content-Type": "application/gzip"})
    webshop.serve("/b", urlset("/2", "/3"))
    webshop.serve("/text", f"\ufeff{webshop.url}/4\r\n\r\n")
    assert listed(webshop, "/") == (["/1", "/2", "/3", "/4"], [])
    assert sorted(webshop.requested()) == ["/", "/a.xml.gz", "/b", "/inner", "/map", "/text"]


def test_a_site_that_names_none_has_it_at_the_usual_place(webshop):
    webshop.serve("/robots.txt", status=404)
    webshop.serve("/sitemap.xml", urlset("/1"))
    assert listed(webshop, "/") == (["/1"], [])
    webshop.serve("/sitemap.xml", status=404)
    assert listed(webshop, "/") == ([], [f"cannot load {webshop.url}/sitemap.xml: HTTP 404"])


@pytest.mark.parametrize(
    "body",
    [
        "\ufeff\n <?xml version='1.0'?><!-- c -->" + urlset("\n /1?a&b\n"),
        urlset("<![CDATA[/1?a&b]]>"),
        urlset("/1?a&amp;b").encode("utf-16"),
        '<urlset xmlns:i="i"><url><i:loc>/x</i:loc><i:image><i:loc>/y</i:loc></i:image><loc>/1?a&b</loc></url></urlset>',
        "<rss><channel><link>/</link><item><link>/1?a&amp;b</link></item></channel></rss>",
        '<feed xmlns="a"><entry><link rel="edit" href="/x"/><link href="/1?a&amp;b"/></entry></feed>',
    ],
)
def test_sitemaps_as_sites_write_them(webshop, body):
    webshop.serve("/map", body)
    assert listed(webshop) == (["/1?a&b"], [])


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply("", 404), "HTTP 404"),
        (Reply(""), "empty"),
        (Reply("<!DOCTYPE html><html><title>Just a moment<br></title>"), "a web page"),
        (Reply("<!doctype html><html lang=en><title>Just a moment</title>"), "a web page"),
        (Reply("Not here"), "neither a sitemap"),
        (Reply(urlset("/2", "/3")[:-20]), "cut off"),
        (Reply(gzip.compress(urlset("/2").encode())[:-9]), "cut off"),
        (Reply(gzip.compress(b" " * 200_000)), "--max-bytes"),
        (Reply('<!DOCTYPE urlset [<!ENTITY e "/2">]>' + urlset("&e;").replace("loc", "lox")), "no URL"),
    ],
)
def test_a_sitemap_that_fails_is_a_problem_and_the_others_count(webshop, reply, cause):
    webshop.serve("/map", index("/good", "/bad"))
    webshop.serve("/good", urlset("/1"))
    webshop.extra["/bad"] = lambda _: reply
    pages, (problem,) = listed(webshop, wrapper=elog.compile(RULES, limits=elog.Limits(max_bytes=100_000)))
    assert pages == ["/1"] and "/bad" in problem and cause in problem


def test_endless_indexes_end(webshop):
    webshop.extra["/map"] = lambda request: Reply(index(f"/map?n={int(request.fields.get('n', 0)) + 1}"))
    assert "within 5 others" in listed(webshop)[1][0]
    assert "--max-pages" in listed(webshop, max_pages=3)[1][0]


def test_dates_and_tests_of_a_link(webshop):
    webshop.serve("/map", urlset("/a", "/b").replace("</url>", "<lastmod> 2026-01-02 </lastmod></url>", 1))
    wrapper = elog.compile("""@model { dated*: text  listed*: text  unlisted*: text }
        dated(S, X) :- root(S), sitemap("/map", U, M), X = concat(substring(U, -1, -1), "=", M).
        listed(S, A) :- root(S), subelem(S, "//a", A), sitemap("/map", url(A)).
        unlisted(S, A) :- root(S), subelem(S, "//a", A), not sitemap("/map", url(A), _).""")
    result = crawl(webshop.serve("/", "<a href=a>A</a><a href=c>C</a>"), wrapper)
    assert result.data == {"dated": ["a=2026-01-02", "b="], "listed": ["A"], "unlisted": ["C"]}


def test_headers_go_to_sitemaps_of_one_origin(webshop):
    with Shop() as other:
        webshop.serve("/map", index("/a", other.serve("/b", urlset())))
        webshop.serve("/a", urlset("/1"))
        assert listed(webshop, wrapper=elog.compile(RULES.replace("($at", '(withheader($at, "A", 1)'))) == (["/1"], [])
    assert [one.path for one in [*webshop.log, *other.log] if "a" in one.headers] == ["/map", "/a"]


def test_a_full_sitemap_becomes_no_document(webshop):
    webshop.serve("/map", urlset(*(f"/{number}" for number in range(50_000))))
    wrapper = elog.compile('@model { n: int } n(S, N) :- root(S), N = count{U : sitemap("/map", U)}.')
    result = crawl(f"{webshop.url}/", wrapper)
    assert result.data == {"n": 50_000}
    assert result.trace().documents.count == 1
