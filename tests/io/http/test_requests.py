"""Requests that rules put together, and what they read of the answers."""

from urllib.parse import parse_qsl, urlsplit
from urllib.request import ProxyHandler, build_opener

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from webshop import Shop
from webshop.routes import Reply

import elog
from elog.engine.page import RawPage
from tests.io.http.kit import WRAPPERS, crawl, messages, names, page

API = elog.load(WRAPPERS / "api.elog")
JSON = {"Content-Type": "application/json"}
TOKEN = "s3cret-" + "0123456789" * 8
PAGED = elog.compile("""@model { item*: text }
    item(S, X) :- root(S), subelem(S, "//li", X).
    root(U, D) :- root(S), linkheader(S, "next", U), getDocument(U, D).""")


def asking(*requests, head=""):
    rules = (f'item(S, X) :- root(S), getDocument({one}, D), subelem(D, "//li", X).' for one in requests)
    return elog.compile("\n".join([f'@model {{ item*: text }} @param token = "{TOKEN}"', head, *rules]))


@pytest.fixture
def home(webshop):
    """Beside it, /echo tells requests apart without repeating them."""
    webshop.extra["/echo"] = lambda _: Reply(page(f"answer {len(webshop.log)}"))
    return webshop.serve(
        "/", '<p>Home</p><script type="application/json">{"n": 1.50, "s": " a  b", "o": {"k": [null]}}</script>'
    )


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "crawl.warc"


def test_the_example_pages_by_cursor_and_replays(webshop, cache):
    live = crawl(f"{webshop.url}/app", API, cache=cache)
    assert (live.status, names(live)) == ("success", [product.name for product in webshop.products])
    assert webshop.requested() == ["/app", *["/api/products"] * 3]
    assert crawl(f"{webshop.url}/app", API, cache=cache, offline=True).to_json() == live.to_json()
    assert len(names(crawl(f"{webshop.url}/app", API, {"category": "tools"}))) == 8


def test_a_query_is_set_and_the_rest_kept(webshop, home):
    crawl(home, asking('withquery("/echo?page=1&a=b+c&flag#top", "page", 2, "q", "thé & +", "t", 1, "t", true)'))
    assert webshop.requested()[-1] == "/echo?page=2&a=b+c&flag&q=th%C3%A9%20%26%20%2B&t=1&t=true"


QUERY = elog.compile("""@model { item*: text } @param value = ""
    item(S, X) :- root(S), getDocument(withquery("/a?b=c", "q", $value), D), subelem(D, "//li", X).""")


@settings(max_examples=50)
@given(st.text(st.characters(exclude_categories=["Cs"])))
def test_any_text_survives_a_query(value):
    asked = []
    QUERY.extract("<p>", "http://shop.test/", params={"value": value}, pages=lambda url: asked.append(url) or page(1))
    assert parse_qsl(urlsplit(asked[0]).query, keep_blank_values=True) == [("b", "c"), ("q", value)]


def test_json_keeps_its_types(webshop, home):
    wrapper = elog.compile("""@model { item*: text }
        item(S, X) :- root(S), subelem(S, "//script", J), json(J, "n", N), json(J, "s", T), json(J, "o", O),
            B = object("a", array(1, "1", true, "true", 2 + 0.5), "n", N, "s", T, "o", O, "e", object(), "l", array()),
            getDocument(post("/echo", B), D), subelem(D, "//li", X).""")
    assert crawl(home, wrapper).status == "success"
    sent = webshop.log[-1]
    assert (sent.method, sent.headers["content-type"]) == ("POST", "application/json")
    assert sent.body == b'{"a":[1,"1",true,"true",2.5],"n":1.50,"s":" a  b","o":{"k":[null]},"e":{},"l":[]}'


def test_the_builders_nest_in_any_order(webshop, home):
    request = """withquery(post(withheader("/echo", "Content-Type", "text/x", "Cookie", "a=1"), " a=b "), "p", 1)"""
    crawl(home, asking(request), cookies={"b": "2"})
    sent = webshop.log[-1]
    assert (sent.target, sent.body, sent.headers["content-type"]) == ("/echo?p=1", b" a=b ", "text/x")
    assert sent.headers["cookie"] == "a=1; b=2"


@pytest.mark.parametrize(
    ("pair", "token", "cause"),
    [
        ('"X-A", $token', "sesame\r\nX-B: 1", "one line"),
        ("$token, 1", "sesame: 1\r\nX-B", "name of a header"),
        ('"Host", $token', "sesame", "cannot be set"),
        ("$token", "sesame", "in pairs"),
    ],
)
def test_a_bad_header_is_not_sent(webshop, home, pair, token, cause):
    result = crawl(home, asking(f'withheader("/echo", {pair})'), {"token": token})
    assert (result.status, webshop.requested()) == ("error", ["/"])
    assert cause in messages(result)[0] and "sesame" not in result.to_json()


def test_headers_stay_within_their_origin(webshop, home):
    with Shop() as other:
        away = other.serve("/", status=302, headers={"Location": f"{webshop.url}/echo"})
        webshop.serve("/a", status=307, headers={"Location": "/b"})
        webshop.serve("/b", f'<meta http-equiv=refresh content="0;url={away}">')
        assert crawl(home, asking('withheader("/a", "X-Shop", "1")')).status == "success"
    assert [one.path for one in [*webshop.log, *other.log] if "x-shop" in one.headers] == ["/a", "/b"]


def test_robots_budgets_and_the_guard_apply(webshop, home):
    assert "robots.txt forbids" in messages(crawl(home, asking('post("/private", object())')))[0]
    assert "--max-pages" in messages(crawl(home, asking('withquery("/echo", "a", 1)'), max_pages=1))[0]
    saved = asking(f'withheader("{webshop.url}/echo", "A", 1)').extract("<p>", pages=elog.Web())
    assert "loopback" in messages(saved)[0] and "/echo" not in webshop.requested()


WITH_TOKENS = [
    'withheader("/echo", "Authorization", concat("Bearer ", $token))',
    'withquery("/echo", "api_key", $token)',
    'post("/echo", object("auth", object("accessToken", $token)))',
    'post("/echo", concat("a=1&csrf=", $token))',
]


@pytest.mark.parametrize("request_", WITH_TOKENS)
def test_a_token_is_not_stored_and_another_replays(webshop, home, cache, request_):
    wrapper = asking(request_)
    live = crawl(home, wrapper, cache=cache)
    assert "s3cret" in repr(webshop.log[-1]) and b"s3cret" not in cache.read_bytes()
    assert crawl(home, wrapper, {"token": "other"}, cache=cache, offline=True).to_json() == live.to_json()
    # The other token may be another account's.
    assert crawl(home, wrapper, {"token": "other"}, cache=cache).data != live.data
    assert crawl(home, wrapper, cache=cache, offline=True).data == live.data
    assert "several other tokens" in messages(crawl(home, wrapper, {"token": "3"}, cache=cache, offline=True))[0]


@pytest.mark.parametrize("request_", WITH_TOKENS)
@pytest.mark.parametrize("status", [200, 403])
def test_a_token_is_in_no_problem_or_explanation(webshop, request_, status):
    webshop.serve("/echo", page("one"), status)
    wrapper = elog.compile(f"""@model {{ item: text }}
        token(T) :- root(S), subelem(S, "//meta/@content", T).
        item(S, X) :- root(S), token(T), R = {request_.replace("$token", "T")}, getDocument(R, D), subelem(D, "//li", X).""")
    result = crawl(webshop.serve("/", f"<meta content={TOKEN}><p>Home"), wrapper)
    said = str(result.why("item") if status == 200 else result.why_not("item"))
    assert "getDocument" in said and "s3cret" not in said + result.to_json()


@pytest.mark.parametrize(
    "form",
    [
        'withheader("/echo", "X-Page", %d)',
        'withheader("/echo", "X-Token", %d)',
        'post("/echo", object("pageToken", "%d"))',
        'post("/echo", object("token", "%d"))',
        'withquery("/echo", "token", %d)',
    ],
)
def test_requests_that_differ_are_not_confused(home, cache, form):
    crawl(home, asking(form % 1), cache=cache)
    both = asking(form % 1, form % 2)
    assert "not in the cache" in messages(crawl(home, both, cache=cache, offline=True))[0]
    live = crawl(home, both, cache=cache)
    assert len(set(live.data["item"])) == 2
    assert crawl(home, both, cache=cache, offline=True).to_json() == live.to_json()


def test_a_token_from_a_header_replays_but_cannot_go_on(webshop, home, cache):
    def wrapper(path):
        return elog.compile(f"""@model {{ item*: text }}
            item(S, X) :- root(S), header(S, "X-CSRF-Token", T), getDocument(withheader("{path}", "X-Token", T), D),
                subelem(D, "//li", X).""")

    for number in (1, 2):
        webshop.serve("/", "<p>Home", headers={"X-CSRF-Token": f"{TOKEN}{number}"})
        live = crawl(home, wrapper("/echo"), cache=cache, refresh=True)
    assert webshop.log[-1].headers["x-token"] == f"{TOKEN}2" and b"s3cret" not in cache.read_bytes()
    webshop.log.clear()
    for offline in (True, False):
        assert crawl(home, wrapper("/echo"), cache=cache, offline=offline).to_json() == live.to_json()
    assert "needs a token" in messages(crawl(home, wrapper("/new"), cache=cache))[0]
    assert webshop.log == []


def test_a_key_that_the_site_repeats_stays_hidden(webshop, home, cache):
    def answer(request):
        link = {} if "p" in request.fields else {"Link": f"</api?key={request.fields['key']}&p=2>; rel=next"}
        return Reply(page(request.fields.get("p", 1)), headers=link)

    webshop.extra["/api"] = answer
    wrapper = elog.compile("""@model { item*: text } @param token
        answer(D) :- root(_), getDocument(withquery("/api", "key", $token), D).
        answer(E) :- answer(D), linkheader(D, "next", U), getDocument(U, E).
        item(S, X) :- root(S), answer(D), subelem(D, "//li", X).""")
    assert crawl(home, wrapper, {"token": TOKEN}, cache=cache).data == {"item": ["1", "2"]}
    assert b"s3cret" not in cache.read_bytes()
    assert crawl(home, wrapper, {"token": "other"}, cache=cache, offline=True).data == {"item": ["1", "2"]}


@pytest.mark.parametrize(("status", "body"), [(404, "<title>Page not found</title>"), (410, ""), (404, page(2))])
def test_paging_until_there_is_no_page(webshop, home, cache, status, body):
    webshop.extra["/list"] = lambda r: Reply(page(r.fields["p"])) if int(r.fields["p"]) < 3 else Reply(body, status)
    wrapper = elog.compile("""@model { item*: text  last: int }
        number(1) :- root(_).
        page(N, D) :- number(N), getDocument(withquery("/list", "p", N), D, 200).
        number(M) :- page(N, _), M = N + 1.
        item(S, X) :- root(S), page(_, D), subelem(D, "//li", X).
        last(S, X) :- root(S), getDocument("/list?p=3", _, X).""")
    results = [crawl(home, wrapper, cache=cache), crawl(home, wrapper, cache=cache, offline=True)]
    for result in [*results, wrapper.crawl(home, cache)]:
        assert (result.status, result.data) == ("success", {"item": ["1", "2"], "last": status})
    assert len(webshop.requested()) == 4


def test_only_a_rule_that_asks_for_the_status_is_spared_a_problem(webshop, home):
    head = 'item(S, X) :- root(S), getDocument("/gone", _, X).'
    result = crawl(home, asking('"/gone"', head=head))
    assert (result.data, messages(result)) == ({"item": ["404"]}, [f"cannot load {webshop.url}/gone: HTTP 404"])
    webshop.serve("/gone", status=403)
    assert messages(crawl(home, asking(head=head))) == [f"cannot load {webshop.url}/gone: HTTP 403"]


def test_headers_from_the_site_the_cache_an_archive_and_a_response(webshop, cache):
    wrapper = elog.compile("""@model { total: int  next: url }
        total(S, X) :- root(S), header(S, "X-TOTAL", X).
        next(S, X) :- root(S), linkheader(S, "next", X).""")
    url = webshop.serve("/a/b", "[1]", headers=JSON | {"x-total": "7", "Link": '<c?p=2>; rel="next"'})
    results = [crawl(url, wrapper, cache=cache), crawl(url, wrapper, cache=cache, offline=True)]
    results += [wrapper.crawl(url, cache), wrapper.extract(build_opener(ProxyHandler({})).open(url))]
    assert [result.data for result in results] == [{"total": 7, "next": f"{webshop.url}/a/c?p=2"}] * 4


def test_a_cache_without_headers_says_so():
    released = WRAPPERS.parents[2] / "tests/io/http/format-1.warc"
    assert (
        "without its headers" in messages(crawl("http://127.0.0.1:42693/old", PAGED, cache=released, offline=True))[0]
    )


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ('</1>; rel=prev, </a,b;c>; title="x, </no>; rel=next"; REL="last Next"', ["/a,b;c"]),
        ("</1>;rel=next,</2>;rel=next;rel=prev, </3>; rel=prev; rel=next", ["/1", "/2"]),
        ('</1>; title="rel=next"', []),
        ("<" * 50_000, []),
    ],
    ids=range(4),
)
def test_link_headers(link, expected):
    wrapper = elog.compile('@model { next*: url } next(S, X) :- root(S), linkheader(S, "next", X).')
    found = wrapper.extract(RawPage("<p>", "http://shop.test/", headers={"link": link})).data["next"]
    assert found == [f"http://shop.test{path}" for path in expected]


def test_several_link_lines_count(webshop):
    webshop.serve("/2", page(2))
    url = webshop.serve("/1", page(1), headers={"Link": "</2>; rel=next", "link": "</a.css>; rel=preload"})
    assert crawl(url, PAGED).data == {"item": ["1", "2"]}


def test_equal_bodies_with_other_links_are_other_pages(webshop):
    for number, body in enumerate([page(0), "<ul></ul>", "<ul></ul>"]):
        webshop.serve(f"/{number}", body, headers={"Link": f"</{number + 1}>; rel=next"})
    webshop.serve("/3", page(3))
    result = crawl(f"{webshop.url}/0", PAGED)
    assert (result.status, result.data) == ("success", {"item": ["0", "3"]})


def test_programs_keep_their_own_words(tmp_path):
    (tmp_path / "part.elog").write_text("post(S, X) :- sitemap(S, X), header(S, object, _).")
    (tmp_path / "main.elog").write_text("""@import "part.elog"
        @model { post: text  array: text }
        sitemap(S, X) :- root(S), subelem(S, "//li", X).
        header(S, object, 1) :- root(S).
        array(S, withquery) :- root(S).""")
    assert elog.load(tmp_path / "main.elog").extract(page(1)).data == {"post": "1", "array": "withquery"}


def meta(content):
    return f'<META HTTP-EQUIV="Refresh" content="{content}">'


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (meta("0;url=/new"), "new"),
        (meta("5 ; URL = '/new?a=1&amp;b'") + page("old"), "new"),
        ('<base href="/">' + meta(".5,new"), "new"),
        (f"<noscript>{meta('0;url=/new')}</noscript><title>Link</title><script>go()</script>", "new"),
        (f"<noscript>{meta('0;url=/new')}</noscript>{page('old')}", "old"),
        (f"{page('old')}<noscript>{meta('0;url=/new')}</noscript>", "old"),
        (meta("900;url=/new") + page("old"), "old"),
        (meta("0") + page("old"), "old"),
        (meta("0;url=old#top") + page("old"), "old"),
        (meta("0;url=app://open") + page("old"), "old"),
        (f"<!--{meta('0;url=/new')}--><template>{meta('0;url=/new')}</template>{page('old')}", "old"),
    ],
)
def test_a_refresh_is_a_redirect(webshop, cache, markup, expected):
    webshop.serve("/new", page("new"))
    url = webshop.serve("/in/old", markup)
    for result in (crawl(url, cache=cache), crawl(url, cache=cache, offline=True)):
        assert (result.status, result.data) == ("success", {"item": [expected]})


def test_a_refresh_is_held_to_the_rules_of_redirects(webshop):
    webshop.serve("/a", meta("0;url=/b"))
    assert "redirects more than" in messages(crawl(webshop.serve("/b", meta("0;/a"))))[0]
    assert "robots.txt forbids" in messages(crawl(webshop.serve("/c", headers={"Refresh": "0; url=/private"})))[0]


def test_a_refresh_among_saved_pages(tmp_path):
    (tmp_path / "old.html").write_text(meta("0;url=new.html"))
    (tmp_path / "new.html").write_text(page("new"))
    assert asking('"old.html"').extract("<p>", "http://shop.test/", pages=tmp_path).data == {"item": ["new"]}
