import re
import shutil

import pytest
from webshop.routes import Reply

import elog
from tests.io.http.kit import crawl, messages, page
from tests.io.http.test_cache import RELEASED

MONDAY, TUESDAY = "Mon, 01 Jan 2024 10:00:00 GMT", "Tue, 02 Jan 2024 10:00:00 GMT"
ASKED_BY = {"ETag": "if-none-match", "Last-Modified": "if-modified-since"}


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "crawl.warc"


@pytest.fixture
def statuses():
    return []


@pytest.fixture
def serve(webshop, statuses):
    """Adds a page that answers 304 to its own validator."""

    def add(path, body, validator='"1"', name="ETag", more=None):
        def answer(request):
            is_same = request.headers.get(ASKED_BY[name]) == validator
            statuses.append(304 if is_same else 200)
            return Reply("", 304) if is_same else Reply(body, 200, {name: validator, **(more or {})})

        webshop.extra[path] = answer
        return webshop.url + path

    return add


def items(url, cache, **settings):
    result = crawl(url, cache=cache, **{"refresh": "offline" not in settings, **settings})
    assert result.status == "success", messages(result)
    return result.data["item"]


@pytest.mark.parametrize(
    ("name", "old", "new"), [("ETag", '"1"', '"2"'), ("ETag", 'W/"1"', 'W/"2"'), ("Last-Modified", MONDAY, TUESDAY)]
)
def test_only_changed_pages_are_downloaded_and_stored(serve, statuses, cache, name, old, new):
    url = serve("/1", page("Чай", "/2").encode("koi8-r"), old, name, {"Content-Type": "text/html; charset=koi8-r"})
    serve("/2", page("old"), old, name)
    assert items(url, cache) == ["Чай", "old"]
    before = cache.read_bytes()
    assert (items(url, cache), statuses[2:], cache.read_bytes()) == (["Чай", "old"], [304, 304], before)
    serve("/2", page("new"), new, name)
    assert [items(url, cache), items(url, cache), items(url, cache, offline=True)] == [["Чай", "new"]] * 3
    assert statuses[4:] == [304, 200, 304, 304]


def test_an_unchanged_page_without_validators_is_not_stored_twice(webshop, cache):
    items(url := webshop.serve("/", page("one")), cache)
    before = cache.read_bytes()
    assert (items(url, cache), webshop.requested(), cache.read_bytes()) == (["one"], ["/", "/"], before)


@pytest.mark.parametrize(("renewed", "next_asked"), [('"2"', '"2"'), ('"1"', 'W/"1"')])
def test_a_304_renews_the_validator(webshop, serve, cache, renewed, next_asked):
    items(url := serve("/", page("one"), 'W/"1"'), cache)
    webshop.serve("/", "", 304, {"ETag": renewed})
    assert [items(url, cache), items(url, cache), items(url, cache, offline=True)] == [["one"]] * 3
    assert webshop.log[-1].headers["if-none-match"] == next_asked


def test_a_validator_goes_only_to_the_url_that_gave_it(webshop, serve, statuses, cache):
    serve("/a", page("a"), MONDAY, "Last-Modified")
    serve("/b", page("b"), MONDAY, "Last-Modified")
    url = webshop.serve("/latest", status=302, headers={"Location": "/a"})
    assert [items(url, cache), items(url, cache)] == [["a"]] * 2
    webshop.serve("/latest", status=302, headers={"Location": "/b"})
    assert (items(url, cache), statuses) == (["b"], [200, 304, 200])
    assert not any("if-modified-since" in request.headers for request in webshop.log if request.path != "/a")


def test_each_variant_has_its_own_validators(serve, statuses, cache):
    for _ in range(2):
        for shop in ("vienna", "graz"):
            assert items(serve("/", page(shop)), cache, cookies={"shop": shop}) == [shop]
    assert (items(serve("/", page("any")), cache), statuses) == (["any"], [200, 200, 304, 304, 200])


def test_a_record_that_states_no_variant_is_not_confirmed(serve, statuses, cache):
    items(url := serve("/", page("of a member"), MONDAY, "Last-Modified"), cache, cookies={"id": "7"})
    cache.write_bytes(re.sub(rb"Elog-Variant:.*\n", b"", cache.read_bytes()))
    serve("/", page("of a guest"), MONDAY, "Last-Modified")
    assert ([items(url, cache), items(url, cache)], statuses) == ([["of a guest"]] * 2, [200, 200, 304])


def test_a_cache_of_the_first_release_takes_new_pages(serve, statuses, cache):
    shutil.copy(RELEASED, cache)
    url = serve("/", page("one"))
    assert ([items(url, cache), items(url, cache)], statuses) == ([["one"]] * 2, [200, 304])
    assert cache.read_bytes().startswith(RELEASED.read_bytes())
    assert items("http://127.0.0.1:42693/old", cache, offline=True) == ["first", "Чай"]


def test_a_page_may_change_twice_in_one_second(serve, cache):
    for text in ("old", "new"):
        assert items(serve("/", page(text), MONDAY, "Last-Modified", {"Date": MONDAY}), cache) == [text]


def test_a_page_that_sets_cookies_is_fetched_whole(webshop, serve, cache):
    url = serve("/", page("one", "/next"), more={"Set-Cookie": "shop=graz"})
    webshop.extra["/next"] = lambda request: Reply(page(request.cookie("shop") or "nowhere"))
    assert [items(url, cache), items(url, cache)] == [["one", "graz"]] * 2


def test_a_posted_form_is_never_conditional(webshop, serve, statuses, cache):
    serve("/ask", page("answer"))
    url = webshop.serve("/form", "<form method=post action=/ask><input name=q></form>")
    wrapper = elog.compile("""@model { item*: text }
        root(U, D) :- root(S), subelem(S, "//form", F), U = submit(F, "q", "a"), getDocument(U, D).
        item(S, X) :- root(S), subelem(S, "//li", X).""")
    assert ([items(url, cache, wrapper=wrapper) for _ in range(2)], statuses) == ([["answer"]] * 2, [200, 200])


@pytest.mark.parametrize("stored", ["", "<title>Wait</title><script src=c.js></script>"])
def test_a_304_does_not_keep_a_blank_page_or_a_bot_check(serve, cache, stored):
    url = serve("/1", page("one", "/2"))
    serve("/2", stored)
    assert crawl(url, cache=cache).status == "error"
    serve("/2", page("two"))
    assert items(url, cache) == ["one", "two"]


def test_a_page_that_is_gone_or_a_304_that_was_not_asked_for_is_an_error(webshop, serve, cache):
    items(url := serve("/", page("one")), cache)
    for status in (404, 304):
        webshop.serve("/", status=status)
        assert f"HTTP {status}" in messages(crawl(url, cache=cache, refresh=True))[0]
