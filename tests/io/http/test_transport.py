"""Single requests against servers on loopback: malformed answers, codings, HTTP/2, proxies and pinned addresses."""

import gzip
import random
import signal
import subprocess
import sys
import time
import tracemalloc
import zlib
from contextlib import closing
from dataclasses import replace

import brotli
import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

import elog
from elog.io.http.errors import FetchError
from elog.io.http.session import Exchange
from elog.io.http.transport import HttpFetcher
from elog.io.http.urls import parse_url, proxy_url
from elog.io.inputs.codings import CodingError, decoded
from tests.io.http.kit import WRAPPERS, crawl, messages, page
from tests.io.http.servers import Http2, Raw, Socks, Tunnel, serving, tls_for, zstd

BODY, START = b"<p>a</p>", b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
SIZED, CHUNKS = b"Content-Length: 8\r\n\r\n" + BODY, b"\r\n8\r\n<p>a</p>\r\n0\r\n\r\n"
CHUNKED = b"Transfer-Encoding: chunked\r\n"
PACKERS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": lambda data: brotli.compress(data, quality=2),
    "zstd": zstd.compress,
}


@pytest.fixture
def fetcher():
    with closing(HttpFetcher()) as fetcher:
        yield fetcher


def to(server, path="/", scheme="http", host="127.0.0.1", **changes):
    url = parse_url(f"{scheme}://{host}:{server.port}{path}")
    return replace(Exchange(url, {}, "GET", None, ("127.0.0.1",), None, 10, 100_000), **changes)


def packed(coding, body):
    return START + b"Content-Encoding: %s\r\nContent-Length: %d\r\n\r\n%s" % (coding.encode(), len(body), body)


@pytest.mark.parametrize(
    "answer",
    [
        *(
            START + line + b"\r\n" + SIZED
            for line in (b"X-A : b", b"X A: b", b": b", b"X-\xe9: b", b"X: a\x01\x7f", b"X: a\r\n b")
        ),
        *(START + line + b"\r\n" + SIZED for line in (b"Transfer-Encoding: identity", b"Content-Length: 8")),
        *(
            START + line + CHUNKS
            for line in (CHUNKED * 2, b"Transfer-Encoding: chunked, chunked\r\n", CHUNKED + b"Content-Length: 3\r\n")
        ),
        START.replace(b"Type:", b"Type :") + b"Content-Length : 8\r\n\r\n" + BODY,
        START + CHUNKED + CHUNKS.replace(b"\r", b""),
        START + CHUNKED + CHUNKS[:-2] + b"Content-Type: a/trailer\r\n\r\n",
        (START + SIZED).replace(b"\r", b""),
        START.lower() + SIZED,
        b"HTTP/1.1 103 Early\r\nContent-Type: a/hint\r\n\r\n" + START + SIZED,
        packed("gzip", gzip.compress(BODY, mtime=0)[:-8]),
        packed("gzip", gzip.compress(BODY[:3], mtime=0) + gzip.compress(BODY[3:], mtime=0)),
        packed("zstd", zstd.compress(BODY[:3]) + zstd.compress(BODY[3:])),
        packed("deflate", zlib.compress(BODY, wbits=-15)),
        packed("BR, utf-8, zstd", zstd.compress(brotli.compress(BODY))),
        *(packed(coding, pack(BODY) + b"\r\n") for coding, pack in PACKERS.items()),
    ],
    ids=lambda _: "",
)
def test_a_sloppy_answer_is_read_without_waiting_for_the_server_to_hang_up(fetcher, answer):
    with serving(Raw, lambda _: answer) as server:
        got = fetcher.fetch(to(server))
    assert (got.status, got.headers["content-type"], got.body) == (200, "text/html", BODY)


@pytest.mark.parametrize(
    "answer",
    [
        b"",
        START,
        START + SIZED[:-1],
        START + b"Content-Length : 9\r\n\r\n" + BODY,
        START + b"Content-Length: 3\r\n" + SIZED,
        START + CHUNKED + CHUNKS[:-5],
        START + b"Transfer-Encoding : chunked\r\n" + CHUNKS,
        START + b"Transfer-Encoding: identity\r\n\r\n<div><b>a",
        *(packed(coding, pack(BODY * 9)[:-9]) for coding, pack in PACKERS.items()),
    ],
    ids=lambda _: "",
)
def test_an_answer_that_may_be_a_part_is_refused(fetcher, answer):
    with serving(Raw, answer) as server, pytest.raises(FetchError, match=r"damaged|cut off"):
        fetcher.fetch(to(server))


@given(
    st.sampled_from(list(PACKERS)),
    st.binary(max_size=40),
    st.sampled_from([1, 9, 20_000]),
    st.integers(0, 20_000),
    st.data(),
)
def test_a_coding_gives_all_or_an_error(coding, word, times, noise, data):
    body = word * times + random.Random(0).randbytes(noise)
    whole = PACKERS[coding](body)
    assert decoded(whole, [coding], len(body)) == body
    if len(whole) > 9:
        with pytest.raises(CodingError):
            decoded(whole[: data.draw(st.integers(1, len(whole) - 9))], [coding], len(body) + 1)


@pytest.mark.parametrize("coding", PACKERS)
def test_decoding_stops_at_the_limit(fetcher, coding):
    bomb, noise = PACKERS[coding](bytes(60_000_000)), random.Random(0).randbytes(300_000)
    tracemalloc.start()
    try:
        assert len(decoded(bomb, [coding], 1000)) > 1000 and tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()
    with serving(Raw, packed(coding, PACKERS[coding](noise))) as server:
        assert fetcher.fetch(to(server, max_bytes=len(noise))).body == noise
        assert len(fetcher.fetch(to(server, max_bytes=1000)).body) > 1000


@pytest.mark.parametrize(
    "headers", [{"Content-Type": "application/x-gzip"}, {"Content-Type": "text/xml"}, {"Content-Encoding": "gzip"}]
)
def test_a_gzip_file_stands_for_its_content(webshop, tmp_path, headers):
    xml = gzip.compress(b"<urlset><loc>a</loc>%s</urlset>" % (b" " * 5000))
    url = webshop.serve("/map.xml.gz", gzip.compress(xml) if "Content-Encoding" in headers else xml, headers=headers)
    rules = '@model { loc*: text } loc(S, X) :- root(S), subelem(S, "/urlset/loc", X).'
    for offline in (False, True):
        assert crawl(url, elog.compile(rules), cache=tmp_path / "c.warc", offline=offline).data == {"loc": ["a"]}
    assert "--max-bytes" in messages(crawl(url, elog.compile(rules, limits=elog.Limits(max_bytes=1000))))[0]


def test_the_request_is_the_one_that_was_asked_for(fetcher):
    with serving(Raw, START + SIZED) as server:
        fetcher.fetch(
            to(
                server,
                "/a%2Fb|c?{d}=[e]",
                method="PUT",
                body=b"\0" * 2000,
                headers={"x-empty": "", "content-length": "1"},
            )
        )
        for header in ({"x": "a\r\nY: b"}, {"x: y\r\nz": "a"}):
            with pytest.raises(FetchError, match="HTTP forbids"):
                fetcher.fetch(to(server, headers=header))
    ((_, request),) = server.asked
    head, _, body = request.decode().partition("\r\n\r\n")
    first, *lines = head.splitlines()
    assert (first, body) == (f"PUT {parse_url('http://a/a%2Fb|c?{d}=[e]').target} HTTP/1.1", "\0" * 2000)
    assert {line.partition(":")[0] for line in lines} == {"Host", "X-Empty", "Accept-Encoding", "Content-Length"}


def test_a_post_is_not_sent_again_when_a_kept_connection_dies(fetcher):
    with serving(Raw, lambda request: START + SIZED if request.startswith(b"GET") else None) as server:
        fetcher.fetch(to(server))
        with pytest.raises(FetchError) as caught:
            fetcher.fetch(to(server, method="POST", body=b"buy=1"))
    assert (len(server.asked), len(dict(server.asked)), caught.value.harmless) == (2, 1, False)


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_only_the_given_addresses_are_connected_to(fetcher, monkeypatch, host):
    with serving(Raw, lambda _: START + SIZED) as server, serving(Raw, b"") as proxy:
        monkeypatch.setenv("http_proxy", f"http://{proxy.address}")
        assert fetcher.fetch(to(server, host=host, addresses=("::1", "127.0.0.1"))).body == BODY
        with pytest.raises(FetchError):  # neither by the name, nor by the connection that is still open
            fetcher.fetch(to(server, host=host, addresses=("::1",)))
    assert (len(server.asked), proxy.asked) == (1, [])


def over_http2(peer, stream, path):
    if path == "/silent":
        return
    peer.send_headers(
        stream, [(":status", "200"), ("content-type", "text/html"), ("content-encoding", "br"), ("set-cookie", "a=1")]
    )
    peer.send_data(
        stream, brotli.compress((page(1, "/2") if path == "/" else "<div><li>2").encode()), end_stream=path != "/cut"
    )
    if path == "/cut":
        peer.reset_stream(stream, 2)


@pytest.fixture
def authority(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return authority


def test_a_crawl_over_http2_keeps_its_connection_and_its_checks(authority):
    with serving(Http2, over_http2, tls_for(authority, "127.0.0.1")) as server:
        url = f"https://{server.address}"
        result = crawl(url, robots=False)
        assert (result.status, result.data["item"]) == ("success", ["1", "2"])
        assert len(dict(server.asked)) == 1 and server.asked[1][1]["cookie"] == "a=1"
        assert "cut off" in messages(crawl(f"{url}/cut", robots=False, retries=0))[0]
        assert "--timeout" in messages(crawl(f"{url}/silent", robots=False, retries=0, timeout=0.2))[0]


def test_certificates_that_cannot_be_read_are_named(authority, fetcher, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "none.pem"))
    with (
        serving(Http2, over_http2, tls_for(authority, "127.0.0.1")) as server,
        pytest.raises(FetchError, match="SSL_CERT_FILE"),
    ):
        fetcher.fetch(to(server, scheme="https"))


@pytest.mark.parametrize(
    ("kind", "scheme", "login"), [(Socks, "socks5", (b"me", b"p@ss")), (Tunnel, "http", b"bWU6cEBzcw==")]
)
def test_tls_goes_through_a_proxy_which_resolves_the_name(authority, fetcher, monkeypatch, kind, scheme, login):
    monkeypatch.setenv("no_proxy", "*")
    with serving(Http2, over_http2, tls_for(authority, "shop.test")) as server, serving(kind) as proxy:
        via = {"scheme": "https", "proxy": proxy_url(f"{scheme}://me:p%40ss@{proxy.address}")}
        assert fetcher.fetch(to(server, host="shop.test", **via)).cookies == ("a=1",)
        assert proxy.asked == [("shop.test", login)] and "proxy-authorization" not in server.asked[0][1]
        with pytest.raises(FetchError, match="certificate is not trusted"):
            fetcher.fetch(to(server, host="other.test", **via))
        with pytest.raises(FetchError, match="the proxy refuses the connection"):
            fetcher.fetch(to(server, host="barred.test", **via))


def test_a_crawl_goes_through_a_socks_proxy(webshop):
    with serving(Socks) as proxy:
        url = webshop.serve("/", page(1)).replace("127.0.0.1", "localhost")
        assert crawl(url, proxy=f"SOCKS5://{proxy.address}").data["item"] == ["1"]
    assert set(proxy.asked) == {("localhost", None)}
    assert [proxy_url(f"socks5://a.test{port}").port for port in ("", ":80", ":9050/")] == [1080, 80, 9050]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_ctrl_c_ends_a_request_that_is_waiting():
    with serving(Raw, lambda _: b"") as server:
        call = [
            sys.executable,
            "-m",
            "elog",
            "run",
            WRAPPERS / "products.elog",
            f"http://{server.address}/",
            "--timeout",
            "300",
        ]
        with subprocess.Popen(
            call, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        ) as run:
            try:
                while not server.asked and run.poll() is None:
                    time.sleep(0.02)
                run.send_signal(signal.SIGINT)
                assert b"Traceback" not in run.communicate(timeout=20)[1]
            finally:
                run.kill()
    assert len(server.asked) == 1 and run.returncode in (130, -signal.SIGINT)
