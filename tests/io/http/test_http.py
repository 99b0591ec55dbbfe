"""The client as a citizen, against servers on loopback."""

import gzip
import socket
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from email.utils import formatdate
from itertools import pairwise

import pytest
import trustme
from webshop import PASSWORD, USER, Shop, catalogue
from webshop.routes import Reply

import elog
from tests.io.http.kit import DETAILS, PRODUCTS, crawl, messages, names, page


@pytest.mark.parametrize("fault", ["500", "cut", "429"])
def test_a_passing_fault_is_retried(webshop, fault):
    webshop.fail(fault, "/products?page=2", times=2, seconds=0)
    result = crawl(f"{webshop.url}/products", PRODUCTS)
    assert (result.status, len(names(result)), webshop.requested().count("/products?page=2")) == ("success", 25, 3)


def test_the_wait_doubles_and_then_the_client_gives_up(webshop):
    webshop.fail("500", times=None)
    assert messages(crawl(f"{webshop.url}/products", retry_delay=0.1)) == ["HTTP 500"]
    first, second = (b.time - a.time for a, b in pairwise(webshop.log[1:]))
    assert first >= 0.1 and second >= 0.2


def test_a_missing_page_is_not_retried(webshop):
    assert (messages(crawl(f"{webshop.url}/none")), webshop.requested()) == (["HTTP 404"], ["/none"])


def test_retry_after_holds_back_every_request_to_the_host(webshop):
    webshop.fail("429", "/product/1", seconds=1)
    webshop.fail("slow", "/product/2", seconds=0.3)
    assert crawl(f"{webshop.url}/products", DETAILS, concurrency=2).status == "success"
    refused = next(request.time for request in webshop.log if request.path == "/product/1")
    assert all(request.time - refused >= 1 for request in webshop.log[-24:])


@pytest.mark.parametrize("wait", ["3600", formatdate(time.time() + 7200, usegmt=True)], ids=["seconds", "date"])
def test_a_long_retry_after_ends_the_requests_to_that_host(webshop, wait):
    webshop.serve("/product/1", status=503, headers={"Retry-After": wait})
    result = crawl(f"{webshop.url}/products", DETAILS, concurrency=1)
    assert "asks for a pause" in messages(result)[0] and len(names(result)) == 10
    assert webshop.requested()[-2:] == ["/products", "/product/1"]


def test_the_delay_spaces_concurrent_requests(webshop):
    webshop.products, started = catalogue(5), time.monotonic()
    crawl(f"{webshop.url}/products", DETAILS, delay=0.05)
    assert all(request.time - started >= 0.05 * number for number, request in enumerate(webshop.log))


def test_robots_txt_is_obeyed_also_through_a_redirect(webshop):
    webshop.robots = (
        "\ufeffUser-agent: *\nDisallow: /\n\nUser-agent: Elog\nDisallow: /a\nAllow: /a/open\nDisallow: /*.php$\n"
    )
    webshop.serve("/a/open", page("open"))
    webshop.serve("/hop", status=302, headers={"Location": "/a/shut"})
    result = crawl(start := webshop.serve("/", page("home", "/a/shut", "/a/open", "/x.php", "/hop")))
    assert result.data["item"] == ["home", "open"]
    assert [("robots.txt" in message) for message in messages(result)] == [True] * 3
    assert sorted(webshop.requested()) == ["/", "/a/open", "/hop"]
    assert "robots.txt" in messages(crawl(start, user_agent="Other/1"))[0]
    assert crawl(f"{webshop.url}/a/open", user_agent="Other/1", robots=False).status == "success"


def test_crawl_delay_is_obeyed(webshop):
    webshop.robots, started = "User-agent: *\nCrawl-delay: 0.15\n", time.monotonic()
    crawl(f"{webshop.url}/products", PRODUCTS)
    assert webshop.log[-1].time - started >= 0.3


@pytest.mark.parametrize(("status", "outcome"), [(404, "success"), (403, "success"), (500, "error")])
def test_without_robots_txt_all_is_allowed_unless_the_site_is_down(webshop, status, outcome):
    webshop.serve("/robots.txt", "User-agent: *\nDisallow: /", status)
    assert crawl(f"{webshop.url}/products", PRODUCTS).status == outcome


def test_headers_cookies_and_the_user_agent_are_sent(webshop):
    webshop.serve("/2", page(2))
    start = webshop.serve("/1", page(1, "/2"), headers={"Set-Cookie": "b=new; Path=/"})
    crawl(start, headers={"X-Key": "k", "Accept-Language": "de"}, cookies={"a": "1", "b": "old"}, user_agent="Mine/2")
    first, second = (request.headers for request in webshop.log[1:])
    assert (first["x-key"], first["accept-language"], first["user-agent"], first["cookie"]) == (
        "k",
        "de",
        "Mine/2",
        "a=1; b=old",
    )
    assert (second["cookie"], second["referer"]) == ("b=new; a=1", start)
    crawl(start)
    assert webshop.log[-2].headers["user-agent"].startswith("Elog/") and "cookie" not in webshop.log[-2].headers


def test_basic_authentication_by_setting_or_in_the_url(webshop):
    assert messages(crawl(f"{webshop.url}/trade", PRODUCTS)) == ["HTTP 401"]
    assert len(names(crawl(f"{webshop.url}/trade", PRODUCTS, auth=f"{USER}:{PASSWORD}"))) == 25
    result = crawl(webshop.url.replace("//", f"//{USER}:{PASSWORD}@") + "/trade", PRODUCTS)
    assert len(names(result)) == 25 and PASSWORD not in result.to_json()


def test_links_resolve_against_where_the_redirects_ended(webshop):
    webshop.serve("/new/2", page(2))
    webshop.serve("/new/%C3%A9", page(1, "2"))
    assert crawl(webshop.serve("/old", status=301, headers={"Location": "new/é"})).data["item"] == ["1", "2"]


def test_a_ring_of_redirects_ends(webshop):
    assert (
        "more than 3 times"
        in messages(crawl(webshop.serve("/r", status=302, headers={"Location": "/r"}), max_redirects=3))[0]
    )
    assert len(webshop.requested()) == 4


def test_the_charset_of_the_header_wins(webshop):
    body = '<meta charset="utf-8"><li>Чай</li>'.encode("koi8-r")
    assert crawl(webshop.serve("/", body, headers={"Content-Type": "text/html; charset=KOI8-R"})).data["item"] == [
        "Чай"
    ]


def test_bytes_are_counted_as_they_are_inflated(webshop):
    packed = {"Content-Encoding": "gzip"}
    assert crawl(webshop.serve("/", gzip.compress(b"<li>a</li>"), headers=packed)).data["item"] == ["a"]
    assert "damaged" in messages(crawl(webshop.serve("/", b"<li>a</li>", headers=packed)))[0]
    wrapper = elog.compile("p(X) :- label(X, li).", limits=elog.Limits(max_bytes=10_000))
    assert (
        "--max-bytes"
        in messages(crawl(webshop.serve("/", gzip.compress(b" " * 20_000_000), headers=packed), wrapper))[0]
    )


@contextmanager
def raw_server(serve):
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def accept():
            with suppress(OSError), listener.accept()[0] as connection:
                connection.recv(9999)
                serve(connection)

        threading.Thread(target=accept, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"


def test_the_time_out_covers_a_server_that_drips():
    def drip(connection):
        for byte in b"HTTP/1.1 200 OK\r\nX: " + b"x" * 2000:
            connection.send(bytes([byte]))
            time.sleep(0.02)

    with raw_server(drip) as url:
        assert messages(crawl(url, timeout=0.3, retries=0, robots=False)) == ["no complete answer in 0.3 s (--timeout)"]


def test_what_is_not_http_is_reported():
    with raw_server(lambda connection: connection.send(b"SSH-2.0\r\n\r\n")) as url:
        assert "damaged" in messages(crawl(url, retries=0, robots=False))[0]


def test_overlong_headers_are_named(webshop):
    def with_header(length):
        return crawl(webshop.serve("/", b"<li>a</li>", headers={"X-Filler": "x" * length}), retries=0)

    assert with_header(99_000).data["item"] == ["a"]
    assert messages(with_header(1_000_000)) == ["the answer's headers are too long"]


def test_a_refused_connection_is_named():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        assert "connection is refused" in messages(crawl(f"http://127.0.0.1:{unheard.getsockname()[1]}/"))[0]


def test_a_proxy_gets_the_request_and_its_own_password(webshop):
    with Shop() as proxy:
        proxy.serve("/", page("by proxy"))
        assert crawl(webshop.url, proxy=proxy.url.replace("//", "//u:p@")).data["item"] == ["by proxy"]
    assert (webshop.log, proxy.log[-1].target) == ([], f"{webshop.url}/")
    assert proxy.log[-1].headers["proxy-authorization"] == "Basic dTpw"


def test_the_certificate_is_checked(tmp_path, monkeypatch):
    authority, context, shop = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), Shop()
    authority.issue_cert("localhost").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    shop._server.socket = context.wrap_socket(shop._server.socket, server_side=True)
    by_address = shop.url.replace("http:", "https:") + "/products"
    by_name = by_address.replace("127.0.0.1", "localhost")
    with shop:
        assert "certificate is not trusted" in messages(crawl(by_name, PRODUCTS, retries=0))[0]
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert len(names(crawl(by_name, PRODUCTS))) == 25
        assert "certificate is not trusted" in messages(crawl(by_address, PRODUCTS, retries=0))[0]


def test_a_cookie_set_on_the_way_is_sent_on(webshop):
    def gate(request):
        return (
            Reply(page("in"))
            if request.cookie("ok")
            else Reply(status=302, headers={"Location": "/", "Set-Cookie": "ok=1"})
        )

    webshop.extra["/"] = gate
    assert crawl(webshop.url).data["item"] == ["in"]


def test_no_encoding_is_taken_for_the_page_itself(webshop):
    url = webshop.serve("/", gzip.compress(b"<li>a</li>"), headers={"Content-Encoding": "X-Gzip"})
    assert crawl(url, headers={"Accept-Encoding": "gzip, dcb"}).data["item"] == ["a"]
    assert webshop.log[-1].headers["accept-encoding"] == "gzip, deflate, br, zstd"
    assert crawl(webshop.serve("/", "<li>a</li>", headers={"Content-Encoding": "utf-8"})).data["item"] == ["a"]
    assert (
        "`dcb`, which is not supported"
        in messages(crawl(webshop.serve("/", b"<li>a", headers={"Content-Encoding": "dcb"})))[0]
    )
