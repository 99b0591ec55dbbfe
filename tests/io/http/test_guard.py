"""Where links may lead, and where credentials go. The resolver and the transport are fakes: nothing is connected to."""

import socket
from ipaddress import IPv4Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

import elog
from elog.io.client import Client
from elog.io.http.guard import AddressGuard, Proxies
from elog.io.http.session import HttpResponse
from elog.io.http.urls import parse_url
from tests.io.http.kit import FOLLOW, ORDERS, messages, page

PUBLIC, OTHER = "93.184.216.34", "93.184.216.35"
NAMES = {
    "shop.test": [PUBLIC],
    "www.shop.test": [PUBLIC],
    "other.test": [OTHER],
    "localhost": ["::1", "127.0.0.1"],
    "intranet.test": ["10.0.0.5"],
    "wiki.test": ["10.0.0.6"],
    "both.test": ["10.0.0.5", OTHER],
}


@pytest.fixture(autouse=True)
def no_real_network(monkeypatch):
    def refuse(*args, **_):
        pytest.fail(f"a real look-up or connection: {args}")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr("pycurl.Curl", refuse)
    monkeypatch.setattr("urllib.request.getproxies", dict)


class FakeInternet:
    """`pages` has markup, or a status and headers, by host and path."""

    def __init__(self, pages):
        self.pages, self.connected, self.requests = pages, [], []

    def resolve(self, host):
        if host not in NAMES:
            raise socket.gaierror
        return NAMES[host]

    def fetch(self, exchange):
        url = exchange.url
        self.connected += [exchange.proxy.host] if exchange.proxy else exchange.addresses
        head = "".join(f"{name.title()}: {value}\r\n" for name, value in exchange.headers.items())
        text = f"{exchange.method} {url.target} \r\n{head}\r\n{(exchange.body or b'').decode()}"
        self.requests.append((url.authority, text))
        found = self.pages.get(url.authority + url.target, (404, ""))
        status, head, body = (200, "Content-Type: text/html", found) if isinstance(found, str) else (*found, "")
        lines = [(name.lower(), value) for name, value in (line.split(": ") for line in head.splitlines())]
        cookies = tuple(value for name, value in lines if name == "set-cookie")
        return HttpResponse(status, dict(lines), body.encode(), cookies)

    def client(self, **settings):
        return Client(elog.Web(retries=0, **settings), http=self, guard=AddressGuard(self.resolve))

    def crawl(self, url="http://shop.test/", **settings):
        return FOLLOW.crawl(url, self.client(**settings))

    def sent_to(self, host):
        return "".join(text for to, text in self.requests if to == host)


def redirect(url, status=302):
    return status, f"Location: {url}\r\n"


INNER = """
    127.0.0.1 127.1 2130706433 0x7f000001 0177.0.0.1 0x7f.1 127.0.0.1. １２７.０.０.１ %31%32%37.0.0.1 0 0.0.0.0 localhost LOCALHOST:8080
    10.1.2.3 172.16.0.1 192.168.1.1 100.64.0.1 169.254.169.254 224.0.0.1 255.255.255.255 intranet.test shop.test@10.1.2.3
    [::1] [::] [fe80::1] [fc00::1] [fec0::1] [ff02::1] [::ffff:127.0.0.1] [::ffff:a9fe:a9fe] [::10.0.0.1] [::ffff:0:a00:1]
    [64:ff9b::a00:1] [64:ff9b:1::1] [2002:7f00:1::] [2001:0:5db8:d822::80ff:fffe] 10.1.2.3\\@shop.test
""".split()  # noqa: SIM905


@pytest.mark.parametrize("host", INNER)
def test_a_public_page_cannot_lead_inwards(host):
    url = f"http://{host}/"
    internet = FakeInternet({"shop.test/": page(1, url, "/hop"), "shop.test/hop": redirect(url)})
    result = internet.crawl()
    assert result.data["item"] == ["1"] and ["--allow-host" in message for message in messages(result)] == [True, True]
    assert set(internet.connected) == {PUBLIC}


@given(
    st.sampled_from(["10.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "192.168.0.0/16"]).flatmap(
        lambda net: st.ip_addresses(network=net)
    ),
    st.sampled_from(["{0}", "{1}", "0x{1:x}", "0{1:o}", "[::ffff:{0}]", "[64:ff9b::{0}]"]),
)
def test_no_spelling_of_an_inner_address_gets_through(address: IPv4Address, form):
    internet = FakeInternet({"shop.test/": page(1, f"http://{form.format(address, int(address))}/")})
    assert "--allow-host" in messages(internet.crawl())[0] and set(internet.connected) == {PUBLIC}


@pytest.mark.parametrize("url", ["file:///secret.html", "FILE:secret.html", "ftp://other.test/", "data:text/html,a"])
def test_only_http_is_followed(url):
    internet = FakeInternet({"shop.test/": page(1, url, "/hop"), "shop.test/hop": redirect(url)})
    assert ["only http and https" in message for message in messages(internet.crawl(allow_private=True))] == [
        True,
        True,
    ]


def test_the_address_that_was_checked_is_the_one_connected_to():
    answers = iter([[PUBLIC], [OTHER]])
    internet = FakeInternet({"shop.test/": page(1, "http://flip.test/"), "flip.test/": page(2)})
    internet.resolve = lambda _: next(answers, ["127.0.0.1"])
    assert (internet.crawl().data["item"], set(internet.connected)) == (["1", "2"], {PUBLIC, OTHER})


def test_of_a_name_s_addresses_only_the_public_ones_are_used():
    internet = FakeInternet({"shop.test/": page(1, "http://both.test/"), "both.test/": page(2)})
    assert (internet.crawl().data["item"], set(internet.connected)) == (["1", "2"], {PUBLIC, OTHER})


@pytest.mark.parametrize("settings", [{"allow_hosts": ["INTRANET.test"]}, {"allow_private": True}], ids=str)
def test_the_user_can_allow_it(settings):
    internet = FakeInternet(
        {"shop.test/": page(1, "/hop"), "shop.test/hop": redirect("http://intranet.test/"), "intranet.test/": page(2)}
    )
    assert internet.crawl(**settings).data["item"] == ["1", "2"]


def test_a_private_page_reaches_its_own_zone_until_the_way_leads_through_a_public_one():
    pages = {
        "intranet.test/": page(
            "start", "http://wiki.test/", "http://shop.test/", "http://127.0.0.1/", "http://169.254.169.254/"
        ),
        "wiki.test/": page("wiki"),
        "shop.test/": page("public", "http://intranet.test/named", "http://wiki.test/secret"),
        "intranet.test/named": page("named", "http://wiki.test/secret2"),
    }
    result = (internet := FakeInternet(pages)).crawl("http://intranet.test/")
    assert (result.data["item"], len(result.problems)) == (["start", "wiki", "public", "named"], 4)
    assert "secret" not in internet.sent_to("wiki.test") and set(internet.connected) == {"10.0.0.5", "10.0.0.6", PUBLIC}


def test_a_url_that_rules_put_together_counts_as_from_the_outermost_page():
    wrapper = elog.compile(
        """root(U, D) :- root(S), subelem(S, "//a/@href", A), U = concat(A, ""), getDocument(U, D)."""
    )
    internet = FakeInternet(
        {"intranet.test/": page(1, "http://shop.test/"), "shop.test/": page(2, "http://wiki.test/")}
    )
    assert "--allow-host" in messages(wrapper.crawl("http://intranet.test/", internet.client()))[0]


def test_a_saved_page_counts_as_public():
    internet = FakeInternet({})
    assert "--allow-host" in messages(FOLLOW.extract(page(1, "http://localhost/"), pages=internet.client()))[0]


def test_robots_txt_cannot_redirect_inwards():
    internet = FakeInternet({"shop.test/robots.txt": redirect("http://intranet.test/"), "shop.test/": page(1)})
    assert (internet.crawl().status, set(internet.connected)) == ("success", {PUBLIC})


@pytest.mark.parametrize("is_cached", [False, True])
def test_one_input_s_way_in_does_not_serve_another(tmp_path, is_cached):
    internet = FakeInternet({"intranet.test/": page("inner"), "shop.test/": page(1, "http://intranet.test/")})
    client = internet.client(cache=tmp_path / "c.warc" if is_cached else None)
    assert FOLLOW.crawl("http://intranet.test/", client).data["item"] == ["inner"]
    assert FOLLOW.crawl("http://shop.test/", client).data["item"] == ["1"]


def test_the_guard_also_stands_before_a_proxy():
    links = ["http://10.0.0.5/", "http://both.test/", "http://a.localhost/", "http://unknown.test/"]
    internet = FakeInternet({"shop.test/": page(1, *links), "unknown.test/": page(2)})
    result = internet.crawl(proxy="proxy.test:3128")
    assert (result.data["item"], len(result.problems), set(internet.connected)) == (["1", "2"], 3, {"proxy.test"})


def test_the_proxy_of_the_environment_is_used_but_not_for_loopback(monkeypatch):
    monkeypatch.setattr("urllib.request.getproxies", lambda: {"http": "http://proxy.test:3128"})
    monkeypatch.setattr("urllib.request.proxy_bypass", lambda host: host == "other.test")
    internet = FakeInternet({"localhost/": page(1, "http://shop.test/", "http://other.test/")})
    internet.crawl("http://localhost/")
    assert set(internet.connected) == {"::1", "127.0.0.1", "proxy.test", OTHER}


SECRETS = {"auth": "me:s3cret", "headers": {"X-Key": "s3cret", "Accept-Language": "de"}, "cookies": {"id": "s3cret"}}


@pytest.mark.parametrize(
    "away", ["https://other.test", "https://www.shop.test", "https://shop.test:8443", "http://shop.test"]
)
def test_credentials_stay_with_the_origin_that_the_user_named(away):
    host = away.partition("//")[2]
    internet = FakeInternet(
        {
            "shop.test/": page(1, "/hop", f"{away}/linked"),
            "shop.test/hop": redirect(f"{away}/moved"),
            f"{host}/moved": page(2),
        }
    )
    assert internet.crawl("https://shop.test/", **SECRETS).data["item"] == ["1", "2"]
    sent = {text.split()[1]: text for _, text in internet.requests}
    assert sent["/hop"].count("s3cret") == 2 and "Authorization" in sent["/hop"]
    for path in ("/moved", "/linked"):
        assert "s3cret" not in sent[path] and "Authorization" not in sent[path] and "Accept-Language: de" in sent[path]


def test_credentials_follow_a_move_to_https():
    internet = FakeInternet({"shop.test/": redirect("https://shop.test/safe"), "shop.test/safe": page(1)})
    assert internet.crawl(**SECRETS).status == "success" and "Authorization" in internet.requests[-1][1]


def test_a_site_s_cookies_go_only_where_a_browser_would_send_them():
    cookies = (
        "Set-Cookie: own=1\r\nSet-Cookie: wide=1; Domain=shop.test\r\nSet-Cookie: planted=1; Domain=other.test\r\n"
    )
    internet = FakeInternet(
        {
            "shop.test/": (302, f"{cookies}Location: /2\r\n"),
            "shop.test/2": page(1, "http://www.shop.test/", "http://other.test/"),
        }
    )
    internet.crawl()
    assert "Cookie: wide=1\r\n" in internet.sent_to("www.shop.test") and "Cookie" not in internet.sent_to("other.test")


@pytest.mark.parametrize("status", [302, 307])
def test_a_posted_password_does_not_follow_a_redirect_to_another_host(status):
    form = (
        '<form id="login" method="post" action="/in"><input name="user"><input type="password" name="password"></form>'
    )
    internet = FakeInternet({"shop.test/": form, "shop.test/in": redirect("http://other.test/", status)})
    result = ORDERS.crawl("http://shop.test/", internet.client(), params={"user": "me", "password": "s3cret"})
    assert (
        "s3cret" in internet.sent_to("shop.test") and "s3cret" not in internet.sent_to("other.test") + result.to_json()
    )


@pytest.mark.parametrize(
    ("exempt", "direct", "proxied"),
    [
        ("10.0.0.0/8, 192.168.1.7", ["10.2.3.4:81", "192.168.1.7"], ["11.0.0.1", "192.168.1.70", "shop.test"]),
        (
            "fd00::/8,[2001:db8::1]:8080,2001:DB8:0::2",
            ["[fd12::1]", "[2001:db8::1]:8080", "[2001:db8::2]"],
            ["[2001:db8::1]"],
        ),
        (
            ".shop.test *.b.test c.test:81",
            ["shop.test", "www.shop.test.", "a.b.test", "c.test:81"],
            ["myshop.test", "c.test"],
        ),
        ("a.test,*", ["shop.test", "10.0.0.1"], []),
    ],
)
def test_no_proxy_takes_domains_addresses_and_ranges(monkeypatch, exempt, direct, proxied):
    monkeypatch.setattr("urllib.request.getproxies", lambda: {"http": "http://proxy.test:3128", "no": exempt})
    chosen = [Proxies(None).choose(parse_url(f"http://{host}/")) is not None for host in (*direct, *proxied)]
    assert chosen == [False] * len(direct) + [True] * len(proxied)
