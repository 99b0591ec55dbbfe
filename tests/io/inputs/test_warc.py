import base64
import gzip
import hashlib
import io
import random
import zlib

import brotli
import pytest
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from elog.engine.page import RawPage
from elog.errors import ExtractionError, InputError, LimitError
from elog.io.inputs.arguments import count_inputs, iter_inputs
from elog.io.inputs.saved import SavedPages
from elog.limits import Limits
from tests.io.http.servers import zstd

URL = "http://a.example/"
BODY = b"<html><p>Hello, archive</p></html>"
LIMITS = Limits(max_bytes=500_000)


@pytest.fixture
def read(tmp_path):
    def outcomes(data):
        (tmp_path / "crawl").write_bytes(data)
        found = []
        for each in iter_inputs([str(tmp_path / "crawl")], LIMITS):
            try:
                found.append(each.read(LIMITS))
                assert each.name == found[-1].url
            except ExtractionError as error:
                found.append(error)
        return found

    return outcomes


def chunked(body):
    return b"".join(b"%x;x=1\r\n%s\r\n" % (len(part), part) for part in (body[:5], body[5:], b""))


def test_an_archive_that_warcio_wrote(read, tmp_path):
    stream = io.BytesIO()
    writer = WARCWriter(stream, gzip=True)
    writer.write_record(writer.create_warcinfo_record("crawl", {"software": "test"}))
    headers = StatusAndHeaders("200 OK", [("Content-Type", "text/html; charset=koi8-r")], protocol="HTTP/1.1")
    writer.write_record(writer.create_warc_record(URL, "response", io.BytesIO(BODY), len(BODY), http_headers=headers))
    assert read(stream.getvalue()) == [RawPage(BODY, URL, "text/html; charset=koi8-r")]
    assert count_inputs([str(tmp_path / "crawl")]) is None


def test_only_successful_pages_are_inputs(read, warc, packing):
    records = [
        warc.record("request", URL, b"GET / HTTP/1.1\r\n\r\n"),
        warc.record("response", "dns:a.example", b"20240101000000\na.example. 60 IN A 192.0.2.1"),
        warc.response(f"<{URL}wget>", BODY),
        warc.response(URL + "robots.txt", BODY, status=404),
        warc.response(URL + "feed", BODY, status=503),
        warc.response(URL + "moved", BODY, status=301),
        warc.response(URL + "logo", b"<svg/>", type="image/svg+xml"),
        warc.response(URL + "film", bytes(600_000), type="video/mp4"),
        warc.response(URL + "feed", b"<rss/>", type="application/rss+xml"),
        warc.response(URL + "untyped", BODY, type=None),
        warc.response(URL + "blob", b"\0\1", type=None),
        warc.record("resource", URL + "resource", BODY, "Content-Type: text/html"),
    ]
    urls = [page.url for page in read(warc.pack(records, packing))]
    assert urls == [URL + name for name in ("wget", "feed", "untyped", "resource")]


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (chunked(BODY), ["Transfer-Encoding: Chunked"]),
        (gzip.compress(BODY), ["Content-Encoding: gzip"]),
        (zlib.compress(BODY), ["Content-Encoding: deflate"]),
        (zlib.compress(BODY, wbits=-15), ["Content-Encoding: deflate"]),
        (gzip.compress(zlib.compress(BODY)), ["Content-Encoding: deflate, x-gzip"]),
        (chunked(gzip.compress(BODY)), ["Transfer-Encoding: chunked", "Content-Encoding: gzip"]),
        (BODY, ["Transfer-Encoding: chunked", "Content-Encoding: br"]),
        (brotli.compress(BODY), ["Content-Encoding: br"]),
        (zstd.compress(BODY), ["Content-Encoding: zstd"]),
        (gzip.compress(BODY), []),
    ],
    ids=range(10),
)
def test_encodings_are_undone(read, warc, body, headers):
    assert read(warc.response(URL, body, *headers)) == [RawPage(BODY, URL, "text/html")]


@pytest.mark.parametrize(
    ("body", "header", "cause"),
    [
        (b"\x1b\x21\0", "Content-Encoding: br", "br data is cut off"),
        (b"rubbish", "Content-Encoding: gzip", "marked as gzip"),
        (gzip.compress(BODY)[:-9], "Content-Encoding: gzip", "cut off"),
        (zlib.compress(BODY)[:-9], "Content-Encoding: deflate", "cut off"),
        (chunked(BODY)[:-12], "Transfer-Encoding: chunked", "cut off"),
        (BODY, "Content-Length: 999", "cut off after 34 of 999 bytes"),
        (gzip.compress(bytes(600_000)), "Content-Encoding: gzip", "--max-bytes"),
        (zlib.compress(bytes(600_000)), "Content-Encoding: deflate", "--max-bytes"),
        (bytes(600_000), "Server: any", "--max-bytes"),
    ],
    ids=range(9),
)
def test_a_bad_record_fails_alone(read, warc, body, header, cause):
    bad, good = read(warc.response(URL, body, header) + warc.response(URL, BODY))
    assert isinstance(bad, LimitError if cause == "--max-bytes" else InputError)
    assert cause in str(bad)
    assert good.content == BODY


def test_parts_of_pages_are_errors(read, warc):
    truncated = warc.response(URL, BODY, fields=["WARC-Truncated: length"])
    partial = warc.response(URL, BODY, "Content-Range: bytes 0-33/900", status=206)
    assert ["only a part" in str(error) for error in read(truncated + partial)] == [True, True]


def test_a_cut_anywhere_is_reported(read, warc, packing):
    records = [warc.response(URL, BODY), warc.record("metadata", URL, b"via: x"), warc.response(URL, BODY)]
    data = warc.pack(records, packing)
    ends = [len(warc.pack(records[:count], packing)) for count in (1, 2, 3)]
    # A plain archive that lacks only the blank lines after a record has lost nothing of that record.
    between = {end - back for end in ends for back in range(5 if packing == "plain" else 1)}
    for size in set(range(5, len(data))) - between:
        *pages, last = read(data[:size])
        assert isinstance(last, InputError), size
        assert all(page.content == BODY for page in pages)


def test_a_damaged_member_never_gives_garbage(read, warc):
    body = BODY + random.Random(0).randbytes(200_000)
    good = gzip.compress(warc.response(URL, body))
    bad = bytearray(good)
    bad[1000] ^= 1
    page, error = read(good + bad + good)
    assert page.content == body
    assert "damaged" in str(error)


def test_a_wrong_record_length_is_damage(read, warc):
    (error,) = read(warc.response(URL, BODY).replace(b"Hello", b"Hello there"))
    assert "does not end at its Content-Length" in str(error)


def test_an_archive_without_pages_is_an_error(read, warc):
    (error,) = read(warc.response(URL, BODY, status=301))
    assert "holds no HTML or XML page" in str(error)


def test_an_error_answer_is_reported_once(read, warc):
    gone, blocked = (
        warc.response(URL + "gone", BODY, status=404),
        warc.response(URL + "b", b"no", status=429, type=None),
    )
    page, *errors = read(gone + gone + warc.response(URL, BODY) + blocked)
    assert page.url == URL
    assert list(map(str, errors)) == [
        f"{URL}gone was saved with HTTP status 404",
        f"{URL}b was saved with HTTP status 429",
    ]


def test_a_segmented_page_is_one_error(read, warc):
    first = warc.response(URL, BODY, fields=["WARC-Record-ID: <urn:1>", "WARC-Segment-Number: 1"])
    second = warc.record("continuation", URL, BODY, "WARC-Segment-Origin-ID: <urn:1>", "WARC-Segment-Number: 2")
    for data in (first + second, first, second):
        (error,) = read(data)
        assert "only a part" in str(error)


SHA1 = hashlib.sha1(BODY).digest()
DIGEST = f"WARC-Payload-Digest: sha1:{base64.b32encode(SHA1).decode()}"
IDENTICAL, UNMODIFIED = (
    f"WARC-Profile: http://netpreserve.org/warc/1.1/revisit/{name}"
    for name in ("identical-payload-digest", "server-not-modified")
)
OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 9999\r\n\r\n"
AGAIN = URL + "again"
REVISITS = {
    "digest": (OK, IDENTICAL, DIGEST, "WARC-Truncated: length"),
    "digest in hexadecimal, without headers": (b"", IDENTICAL, f"WARC-Payload-Digest: SHA-1:{SHA1.hex()}"),
    "record id": (OK, IDENTICAL, "WARC-Refers-To: <urn:1>"),
    "URI and date": (
        b"HTTP/1.1 304 Not Modified\r\n\r\n",
        UNMODIFIED,
        f"WARC-Refers-To-Target-URI: {URL}",
        "WARC-Refers-To-Date: 2024-01-02T00:00:00Z",
    ),
}


@pytest.fixture
def original(warc):
    fields = ["WARC-Record-ID: <urn:1>", "WARC-Date: 2024-01-02T00:00:00Z", DIGEST]
    return warc.response(URL, gzip.compress(BODY), "Content-Encoding: gzip", fields=fields)


@pytest.mark.parametrize("how", REVISITS)
def test_a_revisit_has_its_originals_payload(read, warc, packing, original, how, tmp_path, monkeypatch):
    revisit, page = warc.record("revisit", AGAIN, *REVISITS[how]), RawPage(BODY, AGAIN, "text/html")
    older = warc.response(URL, b"<html>older", fields=["WARC-Date: 2024-01-01T00:00:00Z"])
    assert read(warc.pack([older, original, revisit], packing))[2] == page
    data = warc.pack([revisit, older, original], packing)
    assert read(data)[0] == page
    assert SavedPages(tmp_path / "crawl", LIMITS)(AGAIN) == page
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert [each.read(LIMITS) for each in iter_inputs(["-"], LIMITS)][2] == page

    (tmp_path / "1.warc").write_bytes(warc.pack([revisit, older], packing))
    with pytest.raises(InputError, match=r"again: the record is a revisit, and its original.* is missing"):
        next(iter_inputs([str(tmp_path / "1.warc")], LIMITS)).read(LIMITS)
    with pytest.raises(InputError, match="is a revisit"):
        SavedPages(tmp_path, LIMITS)(AGAIN)
    (tmp_path / "2.warc").write_bytes(warc.pack([original], packing))
    assert next(iter_inputs([str(tmp_path)], LIMITS)).read(LIMITS) == page
    assert SavedPages(tmp_path, LIMITS)(AGAIN) == page


def test_not_modified_means_the_last_capture_before(read, warc):
    captures = [warc.response(URL, b"<html>%d" % n, fields=[f"WARC-Date: 202{n}-01-01T00:00:00Z"]) for n in (2, 1, 4)]
    revisit = warc.record("revisit", URL, b"", UNMODIFIED, "WARC-Date: 2023-01-01T00:00:00Z")
    assert read(b"".join([*captures, revisit]))[3].content == b"<html>2"


def test_revisits_of_a_part_or_of_each_other_are_errors(read, warc):
    part = warc.response(URL, BODY, fields=[DIGEST, "WARC-Truncated: time"])
    assert "again: the record holds only a part" in str(read(part + warc.record("revisit", AGAIN, OK, DIGEST))[1])
    ring = (warc.record("revisit", URL, OK, f"WARC-Record-ID: <{n}>", f"WARC-Refers-To: <{1 - n}>") for n in (0, 1))
    assert ["is missing" in str(error) for error in read(b"".join(ring))] == [True, True]


def test_saved_pages_prefer_a_whole_capture(warc, tmp_path):
    (tmp_path / "a").write_bytes(warc.response(URL, b"<ht", fields=["WARC-Truncated: time"]) + warc.response(URL, BODY))
    assert SavedPages(tmp_path / "a", LIMITS)(URL).content == BODY
