"""The cookie jar, held against Chromium's."""

import pytest

from elog.io.browser.chromium import find_chromium
from elog.io.http.cookies import CookieJar
from elog.io.http.session import HttpSession
from elog.io.http.urls import parse_url
from elog.io.web import Web
from tests.io.http.servers import Raw, serving

HOME = "www.shop.co.uk"
PLACES = [f"{HOME}/", f"{HOME}/a", f"{HOME}/a/c?d", f"{HOME}/ab", f"sub.{HOME}/a", "shop.co.uk/a", "other.co.uk/a"]
OWN, ALL_PATHS, NOWHERE = "-++----", "++++---", "-------"
# What is set at /a/b, what is sent back, and to which of the places.
CASES = [
    *(
        (f"a=1; {rest}", "a=1", OWN)
        for rest in ("", "Domain=", "Max-Age=", "Max-Age=3600.0", "Max-Age=0x", "Path=", 'Path="/"', "Path=/; Path=x")
    ),
    *(
        (f"a=1; {rest}", "a=1", OWN)
        for rest in (
            'Version=1; Port="1"',
            "Version=x",
            "Expires=",
            "Expires=0",
            "Expires=31 Feb 2001 00:00:00",
            "Discard",
        )
    ),
    *(
        (f"a=1; {rest}", "a=1", OWN)
        for rest in (
            "Expires=Fri, 31 Dec 9999 23:59:59 GMT",
            "Max-Age=99; Expires=1 Jan 2001 00:00:00",
            "Max-Age=" + "9" * 30,
        )
    ),
    *(
        (f"a=1; {rest}", "", NOWHERE)
        for rest in (
            "Max-Age=0",
            "Max-Age=-1",
            "expires=Thu, 01-Jan-70 00:00:01 GMT",
            "Expires=Sun Nov  6 08:49:37 1994",
        )
    ),
    *(
        (f"a=1; {rest}", "", NOWHERE)
        for rest in (
            "Secure",
            "Domain=co.uk",
            "Domain=uk",
            "Domain=hop.co.uk",
            f"Domain=sub.{HOME}",
            'Domain="shop.co.uk"',
        )
    ),
    ("a=1; PATH = /", "a=1", ALL_PATHS),
    ("a=1; Path=/a/", "a=1", "--+----"),
    ("a=1; Domain=.SHOP.co.uk", "a=1", "-++-++-"),
    (f"a=1; Domain=other.co.uk; Domain={HOME}", "a=1", "-++-+--"),
    *((line, line, OWN) for line in ('a="b c"', "a=b=c,d", "a=", "bare", "$a=1", 'a b={"c":\\}', "path=1", "a=é")),
    (" a = 1 ;;", "a=1", OWN),
    ("=1", "1", OWN),
    ('a="1;2"', 'a="1', OWN),
    *((line, "", NOWHERE) for line in ("=", "__Host-a=1; Path=/", "__secure-a=1", "a=" + "x" * 4096)),
    ("a=1\nb=2\na=3", "b=2; a=3", OWN),
    ("a=1\nb=2\na=1", "a=1; b=2", OWN),
    ("a=1\na=; Max-Age=0", "", NOWHERE),
]


def expected(sent, where):
    return [sent if mark == "+" else "" for mark in where]


@pytest.mark.parametrize(("lines", "sent", "where"), CASES, ids=range(len(CASES)))
def test_a_cookie_goes_where_a_browser_sends_it(lines, sent, where):
    session = HttpSession(Web(), None)
    session.keep_cookies(parse_url(f"http://{HOME}/a/b"), lines.split("\n"))
    assert [session.headers_for(parse_url(f"http://{place}")).get("cookie", "") for place in PLACES] == expected(
        sent, where
    )


@pytest.mark.services
def test_the_cases_are_what_chromium_does():
    from playwright.sync_api import sync_playwright

    def answer(request):
        lines = setting.split("\n") if request.startswith(b"GET /a/b ") else []
        head = "".join(f"Set-Cookie: {line}\r\n" for line in lines)
        return f"HTTP/1.1 200 OK\r\n{head}Cache-Control: no-store\r\nContent-Length: 0\r\n\r\n".encode()

    with serving(Raw, answer) as server, sync_playwright() as playwright:
        flags = [f"--host-resolver-rules=MAP *.co.uk {server.address}, MAP * ~NOTFOUND", "--no-proxy-server"]
        tab = playwright.chromium.launch(executable_path=find_chromium(), args=flags).new_page()
        tab.goto(f"http://{HOME}/")
        visit = "async urls => { for (const url of urls) await fetch(url, {mode: 'no-cors', credentials: 'include'}) }"
        found = []
        for setting, _, _ in CASES:  # noqa: B007
            tab.context.clear_cookies()
            tab.evaluate(visit, [f"http://{place}" for place in (f"{HOME}/a/b", *PLACES)])
            requests = [request.decode() for _, request in server.asked if b"favicon" not in request][-len(PLACES) :]
            found.append([request.partition("\r\nCookie: ")[2].partition("\r\n")[0] for request in requests])
    assert [(case[0], got) for case, got in zip(CASES, found, strict=True) if got != expected(*case[1:])] == []


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "[::1]"])
def test_loopback_counts_as_secure_and_may_name_itself(host):
    jar, url = CookieJar(), parse_url(f"http://{host}:8000/")
    jar.receive(url, f"a=1; Secure; Domain={url.host}")
    assert jar.pairs_for(url) == [("a", "1")]


def test_a_site_cannot_fill_the_jar_and_longer_paths_come_first():
    jar, url = CookieJar(), parse_url("http://shop.test/a/b")
    for number in range(1000):
        jar.receive(url, f"c{number}=1; Path=/")
    jar.receive(url, "deep=1")
    assert (len(jar.all()), jar.pairs_for(url)[0]) == (180, ("deep", "1"))
