import gzip
from base64 import b64encode
from pathlib import Path

import pytest
from warcio.archiveiterator import ArchiveIterator
from webshop import PASSWORD, USER
from webshop.routes import Reply

import elog
from tests.io.http.kit import DETAILS, ORDERS, PRODUCTS, crawl, messages, names, page

LOGIN = {"user": USER, "password": PASSWORD}
RELEASED = Path(__file__).with_name("format-1.warc")
"""As the first release recorded it: a redirect, a page in KOI8-R and a posted form. Never record it again."""


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "crawl.warc"


@pytest.mark.parametrize("name", ["crawl.warc", "crawl.warc.gz"])
def test_a_recorded_crawl_replays_without_a_request(webshop, tmp_path, name):
    webshop.serve("/product/3", status=404)
    start = webshop.serve("/old", status=301, headers={"Location": "/products"})
    live = crawl(start, DETAILS, cache=tmp_path / name)
    webshop.log.clear()
    for offline in (True, False):
        assert crawl(start, DETAILS, cache=tmp_path / name, offline=offline).to_json() == live.to_json()
    assert DETAILS.crawl(start, tmp_path / name).data == live.data
    assert (webshop.log, [path.name for path in tmp_path.iterdir()]) == ([], [name])
    with (tmp_path / name).open("rb") as stream:
        assert (
            sum(bool(record.content_stream().read()) for record in ArchiveIterator(stream, check_digests="raise")) == 27
        )


def test_a_cache_of_the_first_release_replays():
    wrapper = elog.compile("""@model { item*: text }
        item(S, X) :- root(S), subelem(S, "//li", X).
        root(U, D) :- root(S), subelem(S, "//a/@href", U), getDocument(U, D).
        root(U, D) :- root(S), subelem(S, "//form", F), U = submit(F, "q", "thé"), getDocument(U, D).""")
    result = crawl("http://127.0.0.1:42693/old", wrapper, cache=RELEASED, offline=True)
    assert (result.status, result.data) == ("success", {"item": ["first", "Чай", "thé"]})


def test_a_second_run_fetches_only_what_failed(webshop, cache):
    webshop.fail("500", "/products?page=3")
    assert crawl(f"{webshop.url}/products", PRODUCTS, cache=cache, retries=0).status == "error"
    assert "not in the cache" in messages(crawl(f"{webshop.url}/products", PRODUCTS, cache=cache, offline=True))[0]
    webshop.log.clear()
    assert len(names(crawl(f"{webshop.url}/products", PRODUCTS, cache=cache))) == 25
    assert webshop.requested() == ["/products?page=3"]


def test_refresh_replaces_what_is_replayed(webshop, cache):
    crawl(url := webshop.serve("/", page("old")), cache=cache)
    webshop.serve("/", page("new"))
    assert [crawl(url, cache=cache, refresh=refresh).data["item"] for refresh in (False, True, False)] == [
        ["old"],
        ["new"],
        ["new"],
    ]


def test_the_charset_and_a_packed_body_survive(webshop, cache):
    headers = {
        "Content-Type": "text/html; charset=koi8-r",
        "Content-Encoding": "gzip",
        "Content-Disposition": 'inline; filename="чай.html"',
    }
    crawl(url := webshop.serve("/", gzip.compress("<li>Чай</li>".encode("koi8-r")), headers=headers), cache=cache)
    assert crawl(url, cache=cache, offline=True).data["item"] == ["Чай"]


def test_a_session_replays_though_no_credential_is_stored(webshop, cache):
    secrets = {"auth": "me:basic-secret", "headers": {"X-Key": "header-secret"}, "cookies": {"a": "cookie-secret"}}
    live = crawl(f"{webshop.url}/account", ORDERS, LOGIN, cache=cache, **secrets)
    stored = cache.read_text()
    for secret in (PASSWORD, "-secret", b64encode(b"me:basic-secret").decode(), webshop.log[-1].cookie("session")):
        assert secret not in stored
    replayed = crawl(f"{webshop.url}/account", ORDERS, {"user": USER, "password": ""}, cache=cache, offline=True)
    assert (replayed.status, replayed.data) == ("success", live.data)


def test_a_replayed_session_is_not_continued_without_its_cookies(webshop, cache):
    crawl(f"{webshop.url}/login", ORDERS, LOGIN, cache=cache)
    assert "--refresh" in messages(crawl(f"{webshop.url}/login", ORDERS, LOGIN | {"user": "other"}, cache=cache))[0]


def test_posted_values_tell_answers_at_one_url_apart(webshop, cache):
    webshop.extra["/ask"] = lambda request: Reply(page(request.fields["q"]))
    start = webshop.serve("/form", "<form method=post action=/ask><input name=q></form>")
    wrapper = elog.compile("""@model { item*: text }  q("b"). q("a").
        root(U, D) :- root(S), subelem(S, "//form", F), q(Q), U = submit(F, "q", Q), getDocument(U, D).
        item(S, X) :- root(S), subelem(S, "//li", X).""")
    assert [crawl(start, wrapper, cache=cache, offline=offline).data["item"] for offline in (False, True)] == [
        ["a", "b"]
    ] * 2


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"notes", "not a WARC"),
        (lambda data: data.replace(b"Lamp", b"", 1), "damaged"),
        (lambda data: data.replace(b"Elog-Format: 1", b"Elog-Format: 2"), "newer Elog"),
        (lambda data: data.replace(b"Elog-", b"Else-"), "--pages"),
    ],
)
def test_a_file_that_is_no_sound_cache_is_refused_and_left_alone(webshop, cache, spoil, cause):
    crawl(f"{webshop.url}/products", PRODUCTS, cache=cache)
    cache.write_bytes(spoilt := spoil(cache.read_bytes()))
    with pytest.raises(elog.UsageError, match=cause):
        crawl(f"{webshop.url}/help", cache=cache)
    assert cache.read_bytes() == spoilt


def test_offline_needs_its_cache_to_exist(webshop, cache):
    with pytest.raises(elog.UsageError, match="no such file"):
        crawl(webshop.url, cache=cache, offline=True)
    assert not cache.exists()


@pytest.mark.parametrize("name", ["crawl.warc", "crawl.warc.gz"])
def test_a_torn_last_record_costs_only_its_own_page(webshop, tmp_path, name):
    cache, url = tmp_path / name, webshop.serve("/1", page("one", webshop.serve("/2", page("two"))))
    crawl(url, cache=cache, max_pages=1)
    first = cache.stat().st_size
    crawl(url, cache=cache)
    whole = cache.read_bytes()
    for size in (*range(first, first + 12), *range(first + 12, len(whole), 41), *range(len(whole) - 12, len(whole))):
        cache.write_bytes(whole[:size])
        assert crawl(url, cache=cache, offline=True).data["item"][0] == "one"
        assert cache.stat().st_size == size
        webshop.log.clear()
        assert crawl(url, cache=cache, robots=False).status == "success"
        assert "/1" not in webshop.requested()
        crawl(webshop.serve("/3", page("three")), cache=cache, robots=False)
        assert crawl(url, cache=cache, offline=True).data["item"] == ["one", "two"]


@pytest.mark.parametrize(
    "setting",
    [
        lambda city: {"cookies": {"store": city}},
        lambda city: {"headers": {"Accept-Language": city}},
        lambda city: {"user_agent": city},
        lambda city: {"auth": f"api:{city}"},
    ],
)
def test_a_page_is_replayed_only_to_who_asked_for_it(webshop, cache, setting):
    url = webshop.serve("/", page("vienna"))
    crawl(url, cache=cache, **setting("vienna"))
    assert "only for other cookies" in messages(crawl(url, cache=cache, offline=True, **setting("london")))[0]
    assert crawl(url, cache=cache, offline=True).data["item"] == ["vienna"]
    webshop.serve("/", page("london"))
    for city in ("london", "vienna"):
        assert crawl(url, cache=cache, **setting(city)).data["item"] == [city]
    assert "several sets" in messages(crawl(url, cache=cache, offline=True))[0]
    webshop.serve("/", page("anybody"))
    assert crawl(url, cache=cache).data["item"] == ["anybody"]


def test_a_cookie_that_the_site_sets_counts_too_and_is_fetched_again_to_go_on(webshop, cache):
    def choose(request):
        return Reply(page("chosen", "/prices"), headers={"Set-Cookie": f"store={request.fields['store']}"})

    webshop.extra |= {"/choose": choose, "/prices": lambda request: Reply(page(request.cookie("store")))}
    assert crawl(f"{webshop.url}/choose?store=vienna", cache=cache).data["item"] == ["chosen", "vienna"]
    crawl(f"{webshop.url}/choose?store=london", cache=cache, max_pages=1)
    for offline in (False, True):
        for store in ("london", "vienna"):
            assert crawl(f"{webshop.url}/choose?store={store}", cache=cache, offline=offline).data["item"][1] == store


@pytest.mark.parametrize("blocked", ["/1", "/2"])
def test_a_bot_check_is_asked_for_again(webshop, cache, blocked):
    pages = {"/1": page("one", "/2"), "/2": page("two")}
    for path, body in (pages | {blocked: "<title>Wait</title><script src=c.js></script>"}).items():
        webshop.serve(path, body)
    assert [crawl(f"{webshop.url}/1", cache=cache, offline=offline).status for offline in (False, True)] == [
        "error"
    ] * 2
    webshop.serve(blocked, pages[blocked])
    for offline in (False, True):
        result = crawl(f"{webshop.url}/1", cache=cache, offline=offline, max_pages=2)
        assert (result.status, result.data["item"]) == ("success", ["one", "two"])
