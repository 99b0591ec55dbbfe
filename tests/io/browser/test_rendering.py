"""`--browser`, in a real Chromium, against the shop on loopback."""

import json
import os
import pickle
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote_plus

import pytest

import elog
from elog.engine.dom.parser import parse_page
from elog.engine.page import RawPage
from tests.io.http.kit import FOLLOW, ORDERS, PRODUCTS, WRAPPERS, messages, names
from tests.support import COMMAND, command, problems

SCRIPT = "<script>const add = text => document.body.insertAdjacentHTML('beforeend', `<li>${text}`)</script><body>"


@pytest.fixture(scope="module")
def client(chromium):
    with elog.Web(browser=True, retry_delay=0, retries=1, timeout=60).open() as opened:
        yield opened


def test_a_list_that_a_script_loads_is_waited_for_and_retried(client, webshop):
    assert names(PRODUCTS.crawl(f"{webshop.url}/deals")) == []
    webshop.fail("slow", "/api/deals", seconds=0.7)
    webshop.fail("500", "/api/deals")
    assert len(names(PRODUCTS.crawl(f"{webshop.url}/deals", client))) == 5


def test_a_list_that_cannot_be_loaded_is_an_error_and_not_an_empty_list(client, webshop):
    webshop.fail("500", "/api/deals", times=None)
    result = PRODUCTS.crawl(f"{webshop.url}/deals", client)
    assert problems(result) == [("fetch", None)] and "/api/deals failed: HTTP 500" in messages(result)[0]


def test_timers_and_chains_are_waited_for_but_not_polls_and_clocks(client, webshop):
    webshop.serve("/data", "loaded")
    url = webshop.serve("/p", SCRIPT + """<script>add(location.hash);
        setTimeout(async () => { add(await (await fetch("/data")).text());
          const x = new XMLHttpRequest(); x.onload = () => add("again"); x.open("POST", "/data"); x.send("é") }, 300);
        setInterval(() => fetch("/data?_=" + Date.now()), 50); (function tick() { setTimeout(tick, 20) })()</script>""")  # fmt: skip
    result = FOLLOW.crawl(f"{url}#route", client)
    assert (result.problems, result.data["item"]) == ((), ["#route", "loaded", "again"])
    assert [request.body for request in webshop.log if request.method == "POST"] == ["é".encode()]


ROUTED = """<body><script>
  const item = location.hash.match(/^#!?\\/item\\/(\\w+)/);
  document.body.innerHTML = item ? `<h1>Item ${item[1]}${location.search}</h1>` : `<h1>All items</h1>
    <li><a href="#/item/a">A</a><li><a href="#!/item/b">B</a><li><a href="#top">Top</a>`</script>"""
DETAILS = """@model { item+ = "//li" { name: text  at: text } }
    link(S, U) :- item(S), subelem(S, "a", U).
    name(S, X) :- link(S, U), getDocument(%s, D), subelem(D, "//h1", X).
    at(S, X)   :- link(S, U), getDocument(U, D), X = pageurl(D)."""


def test_a_link_to_a_route_is_a_page_of_its_own_and_replays(chromium, webshop, tmp_path):
    url, wrapper = webshop.serve("/app", ROUTED), elog.compile(DETAILS % "U")
    expected = [
        {"name": "Item a", "at": f"{url}#/item/a"},
        {"name": "Item b", "at": f"{url}#!/item/b"},
        {"name": "All items", "at": url},
    ]
    for offline in (False, True):
        result = wrapper.crawl(url, elog.Web(browser=True, timeout=60, cache=tmp_path / "a.warc", offline=offline))
        assert (result.problems, result.data["item"]) == ((), expected)


def test_a_query_goes_before_a_route(client, webshop):
    result = elog.compile(DETAILS % 'withquery(U, "v", 2)').crawl(webshop.serve("/app", ROUTED), client)
    assert [item["name"] for item in result.data["item"]] == ["Item a?v=2", "Item b?v=2", "All items"]


def test_without_a_browser_routes_are_one_page(webshop):
    links = '<li><a href="/shoe#/size-41">41</a><li><a href="/shoe#/size-42">42</a>'
    webshop.serve("/shoe", "<h1>Shoe</h1>")
    result = elog.compile(DETAILS % "U").crawl(webshop.serve("/list", links))
    assert result.data["item"] == [{"name": "Shoe", "at": f"{webshop.url}/shoe"}] * 2


def test_requests_that_differ_only_in_a_long_id_are_no_poll(client, webshop):
    webshop.serve("/price", "1")
    webshop.fail("slow", "/price?ean=2000000000005", seconds=0.6)
    url = webshop.serve(
        "/p",
        SCRIPT + "<script>for (const n of '012345') fetch('/price?ean=200000000000' + n).then(() => add(n))</script>",
    )
    assert sorted(FOLLOW.crawl(url, client).data["item"]) == list("012345")


def test_a_page_that_keeps_reloading_ends(client, webshop):
    result = FOLLOW.crawl(webshop.serve("/p", "<script>location.reload()</script>"), client)
    assert messages(result) == ["it redirects more than 10 times (--max-redirects)"]


def test_cookies_pass_between_scripts_forms_and_pages(client, webshop):
    assert (
        len(
            ORDERS.crawl(f"{webshop.url}/login", client, params={"user": "demo", "password": "open-sesame"}).data[
                "order"
            ]
        )
        == 3
    )
    webshop.serve(
        "/a",
        "<script>document.cookie = 'script=1'; location.replace('/in/b')</script>",
        headers={"Set-Cookie": "site=2"},
    )
    webshop.serve("/in/b", "<a href=c>on</a>")
    webshop.serve("/in/c", SCRIPT + "<script>add(document.cookie.split('; ').sort())</script>")
    assert FOLLOW.crawl(f"{webshop.url}/a", client).data["item"] == ["script=1,site=2"]


def test_the_frozen_tree_is_the_live_one(client, webshop):
    url = webshop.serve("/p", """<p id=p></p><table id=t></table><a id=a></a><form><input name=childNodes id=i><input type=password value=secret>
        <input id=c type=checkbox><textarea id=x></textarea><select id=s><option selected>1<option>2</select></form>
        <x-card id=card><b slot=name>light</b><u>unslotted</u></x-card><template><i>inert</i></template><!-- <td>c</td> -->
        <svg viewBox="0 0 1 1"><linearGradient/></svg><script>
        const put = (parent, tag, text = "") => Object.assign(parent.appendChild(document.createElement(tag)), {textContent: text});
        put(p, "div", "block"); put(put(t, "tr"), "div", "stray"); put(a, "a", "inner"); put(p, "script", "'</scr" + "ipt><b>'").type = "x";
        i.value = '<"typed">'; c.checked = true; x.value = "\\nline"; s.value = "2";
        card.attachShadow({mode: "open"}).innerHTML = "<h2>shadow <slot name=name></slot></h2>"</script>""")  # fmt: skip
    page = client.get(url)
    expected = {
        "//p/div": ["block"], "//table/tr/div": ["stray"], "//a/a": ["inner"], "//p/script": ["'</script><b>'"],
        "//input/@value": ['<"typed">'], "//input[@checked]/@id": ["c"], "//textarea": ["line"], "//option[@selected]": ["2"],
        "//x-card/h2": ["shadow light"], "//u | //i | //td": [], "//comment()": ["<td>c</td>"], "/html/body/svg/*/name(..)": ["svg"],
    }  # fmt: skip
    for parser in ("turbohtml", "lxml"):
        wrapper = elog.compile(
            "@param path: text @model { v*: text } v(S, X) :- root(S), subelem(S, $path, X).", parser=parser
        )
        assert {path: wrapper.extract(page, params={"path": path}).data["v"] for path in expected} == expected


def test_a_saved_frozen_page_keeps_its_tree_and_a_newer_one_is_refused(parser):
    saved = '<!--elog frozen 1--><!doctype html><html lang="en"><head></head><body><p><div>a<br/>b</div></p></body></html>\n'
    doc = parse_page(RawPage(saved), parser, elog.Limits())
    assert [doc.name(node) for node in doc.all_nodes() if doc.is_element(node)] == [
        "html",
        "head",
        "body",
        "p",
        "div",
        "br",
    ]
    assert "a newer Elog froze this page" in messages(FOLLOW.extract(saved.replace("frozen 1", "frozen 2")))[0]


def test_a_websocket_works(client, webshop):
    url = webshop.serve(
        "/p", "<script>new WebSocket(`ws://${location.host}/socket`); setTimeout(() => {}, 500)</script>"
    )
    client.get(url)
    deadline = time.monotonic() + 20
    while not (sent := [request for request in webshop.log if request.path == "/socket"]):
        assert time.monotonic() < deadline
        client.get(url)
    assert sent[0].headers["upgrade"] == "websocket"


def test_the_cache_replays_without_a_browser_and_keeps_plain_pages_apart(chromium, webshop, tmp_path):
    url, cache = f"{webshop.url}/deals", tmp_path / "c.warc"
    assert names(PRODUCTS.crawl(url, elog.Web(cache=cache))) == []
    live = command("run", WRAPPERS / "products.elog", url, "--browser", "--cache", cache, "--block", "images")
    assert "/logo.svg" not in webshop.requested()
    offline = pickle.loads(pickle.dumps(elog.Web(browser=True, cache=cache, offline=True, chromium="/no/such")))
    assert (
        names(PRODUCTS.crawl(url, offline)) == [product["name"] for product in json.loads(live.stdout)["product"]] != []
    )


def test_documents_need_no_browser_and_a_missing_one_is_a_wrong_call(webshop):
    web = elog.Web(browser=True, chromium="/no/such")
    with web.open() as client:
        assert client.get(f"{webshop.url}/prices.csv").content.startswith(b"name,ean")
    with pytest.raises(elog.UsageError, match="/no/such is not a program"):
        PRODUCTS.crawl(webshop.url, web)
    with pytest.raises(elog.UsageError, match="not `image`"):
        elog.Web(block=["image"])


def test_a_browser_that_dies_is_replaced_and_the_page_tried_again(client, webshop):
    client.get(webshop.url)
    answer, victims = webshop.answer, [browser._pid for browser in client.browsers()._idle[-1:]]
    webshop.extra["/api/deals"] = lambda request: (victims and os.kill(victims.pop(), signal.SIGKILL), answer(request))[
        1
    ]
    assert len(names(PRODUCTS.crawl(f"{webshop.url}/deals", client))) == 5 and not victims


def test_a_page_that_hangs_is_an_error_and_the_next_one_works(chromium, webshop):
    with elog.Web(browser=True, timeout=1, retries=0).open() as client:
        result = FOLLOW.crawl(webshop.serve("/p", "<script>for (;;);</script>"), client)
        assert problems(result) == [("browser", None)] and "hung" in messages(result)[0]
        client.web = elog.Web(browser=True, timeout=60)
        assert FOLLOW.crawl(webshop.serve("/q", "<li>well"), client).data["item"] == ["well"]


def living():
    """Each process that is no zombie, with its parent."""
    found = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent = stat.read_text().rpartition(")")[2].split()[:2]
            found |= {} if state == "Z" else {int(stat.parent.name): int(parent)}
    return found


@pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="reads /proc")
def test_no_process_outlives_one_that_is_killed(chromium, webshop):
    webshop.fail("slow", "/api/deals", seconds=60)
    arguments = ["run", WRAPPERS / "products.elog", f"{webshop.url}/deals", "--browser"]
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.DEVNULL) as process:
        while "/api/deals?page=1" not in webshop.requested():
            assert process.poll() is None
            time.sleep(0.05)
        family, parents = [process.pid], living()
        for member in family:
            family += [pid for pid, parent in parents.items() if parent == member]
        process.kill()
    assert len(family) > 4
    deadline = time.monotonic() + 45
    while living().keys() & family:
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_an_answer_too_large_for_the_browser_is_refused(client, webshop):
    webshop.serve("/big", b" " * 25_000_001)
    result = FOLLOW.crawl(webshop.serve("/p", "<script>fetch('/big')</script>"), client)
    assert result.status == "error" and "more than 25,000,000 bytes" in messages(result)[0]


def test_a_page_that_grows_past_the_limit_stays_in_the_browser(client, webshop):
    url = webshop.serve("/p", SCRIPT + "<script>add('x'.repeat(2000))</script>")
    with pytest.raises(elog.ElogError, match=r"grown larger than 1,000 bytes.*--max-bytes"):
        client.get(url, elog.Limits(max_bytes=1000))


@pytest.mark.parametrize(
    ("header", "start", "codec", "word"),
    [
        ("; charset=iso-8859-1", "é", "cp1252", "Größe €"),
        ("", "<meta charset=shift_jis>", "cp932", "家具"),
        ("", "<p>Купить диван в нашем магазине можно с доставкой по всей стране</p>", "cp1251", "Мебель"),
        ("; charset=iso-8859-1", "é", "utf-8", "Größe"),
        ("; charset=utf-16", "", "utf-8", "Größe"),
    ],
)
def test_scripts_and_forms_are_in_the_page_s_encoding(client, webshop, header, start, codec, word):
    webshop.serve(
        "/a.js", f'document.forms[0].q.value = "{word}"'.encode(codec), headers={"Content-Type": "text/javascript"}
    )
    markup = f"{start}<form action=/s><input name=q></form><script src=/a.js></script>"
    url = webshop.serve("/p", markup.encode(codec), headers={"Content-Type": f"text/html{header}"})
    rules = """@model { q: text  u: text }
        q(S, X) :- root(S), subelem(S, "//input/@value", X).
        u(S, U) :- root(S), subelem(S, "//form", F), U = submit(F)."""
    assert elog.compile(rules).crawl(url, client).data == {
        "q": word,
        "u": f"{webshop.url}/s?q={quote_plus(word, encoding=codec)}",
    }
