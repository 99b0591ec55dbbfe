"""A part of a page is never taken for the page."""

import gzip
import socketserver
import threading
import urllib.error
import urllib.request

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from elog.io.http.truncation import breaks_off
from tests.io.http.kit import FOLLOW, crawl, messages

HTML = '<!doctype html><html><head><title>A</title></head><body><p>Hi<ul><li class="p"><i>$599.50</i></ul><p>Bye</body>'
WHOLE = {
    "text/html": HTML,
    "application/json": '{"items": [{"name": "Lamp", "price": 599.5, "new": true}, {}], "next": null}',
    "application/rss+xml": '<?xml version="1.0"?><rss><channel><item><title>A & B</title></item></channel></rss>',
}


@given(st.sampled_from(list(WHOLE)), st.data())
def test_a_body_breaks_off_wherever_it_is_cut(kind, data):
    body = WHOLE[kind].encode()
    assert not breaks_off(body, kind)
    assert breaks_off(body[: data.draw(st.integers(body.index(b"A" if b"A" in body else b"i"), len(body) - 1))], kind)


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("<li>one<li>two", "text/html"),
        ("<title>A</title><center><p>text", "text/html"),
        ("<html><body><div><b>left open</body></html><!-- served in 1 ms -->", "text/html"),
        ('{"a": 1}\n{"a": 2}\n', "application/x-ndjson"),
        ("a,b\n1,", "text/csv"),
        ("<feed/>", "application/xml"),
    ],
)
def test_a_sloppy_body_is_whole(body, kind):
    assert not breaks_off(body.encode(), kind)


@pytest.fixture
def answering():
    """Serves these raw answers, one for each request."""
    answers = []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            while self.rfile.readline().strip():
                pass
            self.wfile.write(answers.pop(0))

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield lambda *given: answers.extend(given) or f"http://127.0.0.1:{server.server_address[1]}/"
        server.shutdown()


def answer(body, status=200, *headers):
    return "\r\n".join([f"HTTP/1.0 {status} X", "Content-Type: text/html", *headers, "", ""]).encode() + body


def chunked(body):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n"
    return head + b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)


CUT = HTML[: HTML.index("99.50")].encode()
PACKED = gzip.compress(HTML.encode(), 0)[:-30]


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        (answer(CUT), "states no length"),
        (chunked(CUT), "states no length"),
        (answer(CUT, 206, f"Content-Length: {len(CUT)}", f"Content-Range: bytes 0-{len(CUT) - 1}/999"), "HTTP 206"),
        (answer(PACKED, 200, f"Content-Length: {len(PACKED)}", "Content-Encoding: gzip"), "cut off"),
    ],
    ids=["no length", "chunks", "206", "gzip"],
)
def test_a_part_is_asked_for_again_and_then_refused(answering, part, cause):
    assert cause in messages(crawl(answering(part), retries=0, robots=False))[0]
    assert crawl(answering(part, answer(HTML.encode())), robots=False).data == {"item": ["$599.50"]}


def test_a_range_that_holds_everything_is_the_page(answering):
    whole = answer(HTML.encode(), 206, f"Content-Range: bytes 0-{len(HTML) - 1}/{len(HTML)}")
    assert crawl(answering(whole), robots=False).status == "success"


@pytest.mark.parametrize("status", [404, 500, 206])
def test_a_response_from_python_must_be_the_page(answering, status):
    url = answering(*[answer(HTML.encode(), status)] * 2)
    try:
        of_urllib = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url)
    except urllib.error.HTTPError as error:
        of_urllib = error
    with of_urllib:
        for response in (of_urllib, httpx2.get(url, trust_env=False)):
            result = FOLLOW.extract(response)
            assert (result.status, result.data) == ("error", {"item": []}) and f"HTTP {status}" in messages(result)[0]


@pytest.mark.parametrize("body", [HTML.removesuffix("</body>"), HTML.replace("</body>", "<div>"), "<div><ul><li>1"])
def test_a_sloppy_page_whose_chunks_end_is_whole(answering, body):
    assert crawl(answering(chunked(body.encode())), robots=False).status == "success"
