"""Where a page's own requests may go. The browser is real; names and answers are fakes, and nothing is connected to."""

import socket

import pytest

import elog
from elog.io.browser.traffic import Traffic
from elog.io.client import Client
from elog.io.http.errors import FetchError
from elog.io.http.guard import AddressGuard, Permit, Zone
from elog.io.http.session import HttpResponse, HttpSession
from tests.io.http.kit import FOLLOW, messages

NAMES = {
    "shop.test": "93.184.216.34",
    "other.test": "93.184.216.35",
    "intranet.test": "10.0.0.5",
    "wiki.test": "10.0.0.6",
}
ALL_KINDS = """<img src="{0}/img"><script src="{0}/script"></script><link rel=stylesheet href="{0}/style"><iframe src="{0}/frame"></iframe>
<script>fetch("{0}/fetch", {{mode: "no-cors"}}).catch(() => {{}});
new Worker(URL.createObjectURL(new Blob([`fetch("{0}/worker", {{mode: "no-cors"}}).finally(() => postMessage(1))`]))).onmessage = () => clearInterval(wait);
const wait = setInterval(() => document.body.append("."), 20)</script><li>done""".format


class Internet:
    def __init__(self):
        self.pages, self.asked = {}, []

    def resolve(self, host):
        if host not in NAMES:
            raise socket.gaierror
        return [NAMES[host]]

    def fetch(self, exchange):
        self.asked.append(exchange)
        url = exchange.url
        if url.target.startswith("/to/"):
            return HttpResponse(307, {"location": f"http://{url.target[4:]}"}, b"")
        return HttpResponse(200, {"content-type": "text/html"}, self.pages.get(str(url), " ").encode())

    def close(self):
        pass

    def paths(self, host):
        return {exchange.url.target for exchange in self.asked if exchange.url.host == host}

    def crawl(self, markup, url="http://shop.test/"):
        self.pages[url] = markup
        return FOLLOW.crawl(url, self.client)


@pytest.fixture(scope="module")
def shared(chromium):
    internet = Internet()
    web = elog.Web(
        browser=True,
        robots=False,
        timeout=60,
        auth="me:pw",
        headers={"X-Key": "k"},
        cookies={"id": "1"},
        max_download=100_000,
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("urllib.request.getproxies", dict)
        with Client(web, http=internet, guard=AddressGuard(internet.resolve)) as internet.client:
            yield internet


@pytest.fixture
def internet(shared):
    shared.asked.clear()
    return shared


def test_a_public_page_reaches_no_private_host_directly_or_by_a_redirect(internet, caplog):
    internet.pages["http://other.test/inner"] = ALL_KINDS("http://shop.test/to/intranet.test")
    result = internet.crawl(ALL_KINDS("http://intranet.test") + '<iframe src="http://other.test/inner"></iframe>')
    assert (result.status, result.data["item"], internet.paths("intranet.test")) == ("success", ["done"], set())
    assert "/to/intranet.test/fetch" in internet.paths("shop.test") and "--allow-host" in caplog.text


@pytest.mark.parametrize("script", ["location = 'http://intranet.test/'", "open('/to/intranet.test/')"])
def test_nor_by_moving_on_or_by_a_popup(internet, script):
    result = internet.crawl(f"<li>a</li><script>{script}</script>")
    assert internet.paths("intranet.test") == set()
    assert "has a private address" in messages(result)[0] if "location" in script else result.status == "success"


def test_a_private_page_reaches_its_like_but_its_public_frame_does_not(internet):
    internet.pages["http://other.test/inner"] = '<img src="http://wiki.test/from-frame">'
    internet.crawl(
        '<iframe src="http://other.test/inner" onload="new Image().src = `http://wiki.test/own`"></iframe>',
        "http://intranet.test/",
    )
    assert internet.paths("wiki.test") == {"/own"} and internet.paths("other.test") == {"/inner"}


def test_credentials_go_with_every_request_to_the_named_origin_and_no_other(internet):
    internet.crawl(
        ALL_KINDS("http://shop.test/to/other.test")
        + '<img src="http://shop.test:81/port"><script>open("/to/other.test/popup")</script>'
    )
    assert internet.paths("other.test") >= {"/img", "/script", "/style", "/frame", "/fetch", "/popup"}
    for exchange in internet.asked:
        sent = exchange.headers.keys() & {"authorization", "x-key", "cookie"}
        assert len(sent) == (3 if exchange.url.origin == "http://shop.test" else 0), exchange


def test_a_posted_body_does_not_follow_a_redirect_to_another_site(internet):
    internet.crawl('<script>fetch("/to/other.test/", {method: "POST", body: "secret", mode: "no-cors"})</script>')
    assert (internet.paths("other.test"), "/to/other.test/" in internet.paths("shop.test")) == (set(), True)


def test_a_page_s_requests_spend_its_budget(internet):
    internet.pages["http://shop.test/big"] = "x" * 200_000
    assert "--max-download" in messages(internet.crawl('<script>fetch("/big")</script>'))[0]


def test_websockets_meet_the_guard(internet):
    traffic = Traffic(internet.client, HttpSession(elog.Web(), None), Permit(frozenset(), Zone.PUBLIC), elog.Limits())
    assert traffic.socket_addresses("other.test", 443) == (NAMES["other.test"],)
    with pytest.raises(FetchError, match="private address"):
        traffic.socket_addresses("intranet.test", 80)


def test_a_public_page_s_websocket_does_not_reach_loopback(internet, webshop):
    script = f'<script>const wait = setInterval(() => document.body.append("."), 20); new WebSocket("ws{webshop.url[4:]}/").onerror = () => clearInterval(wait)</script>'
    assert (internet.crawl("<li>a</li>" + script).status, webshop.log) == ("success", [])
