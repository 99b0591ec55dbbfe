import gc
import gzip
import io
import os
import pickle
import sys
import tracemalloc
from pathlib import Path

import pytest

from elog.errors import InputError, LimitError
from elog.io.inputs.arguments import count_inputs, iter_inputs
from elog.limits import Limits

LIMITS = Limits()


def names(*arguments):
    return [found.name for found in iter_inputs(arguments, LIMITS)]


def feed(monkeypatch, data):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_files_that_were_read_are_freed_without_the_garbage_collector(tmp_path, pack):
    page = b"<p>filler" * 5000
    for number in range(100):
        (tmp_path / f"{number}.html").write_bytes(pack(page))
    gc.disable()
    tracemalloc.start()
    try:
        assert sum(found.read(LIMITS).content == page for found in iter_inputs([str(tmp_path)], LIMITS)) == 100
        assert tracemalloc.get_traced_memory()[1] < 20 * len(page)
    finally:
        tracemalloc.stop()
        gc.enable()


def test_a_folder_gives_its_pages_in_natural_order(tree):
    tree("s/p10.html", "s/p2.HTM", "s/p2.json", "s/.p.html", "s/.git/a.html", "s/p3/feed.rss.gz", "s/logo.png")
    Path("s/p3/loop").symlink_to("..")
    assert names("./s/") == ["./s/p2.HTM", "./s/p3/feed.rss.gz", "./s/p10.html"]
    assert count_inputs(["s", "absent.html"]) == 4


def test_globs(tree):
    tree("s/p10.html", "s/p2.html", "s/p2.json", "s/in/p1.html", "s/list.php")
    assert names("s/*.html") == ["s/p2.html", "s/p10.html"]
    assert names("s/**/*.html") == names("s/**") == names("s/*") == ["s/in/p1.html", "s/p2.html", "s/p10.html"]
    assert names("s/*.php") == ["s/list.php"]


def test_an_existing_name_wins_over_a_glob(tree):
    tree("p[1].html", "p1.html")
    assert names("p[1].html") == ["p[1].html"]


def test_a_file_is_read_only_when_asked(tree):
    tree("page.html")
    (found,) = iter_inputs(["page.html"], LIMITS)
    Path("page.html").write_bytes(b"later")
    assert pickle.loads(pickle.dumps(found)).read(LIMITS).content == b"later"


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("absent.html", "no such file$"),
        ("www.shop.example", "start with https://"),
        ("shop.example/lamps?page=2", "start with https://"),
        ("*.xml", "no page matches"),
        ("notes", "holds no pages"),
        ("https://shop.example/?page=1", "save the page first"),
        ("", "empty"),
        ("nul\0*", "cannot be read"),
    ],
)
def test_a_bad_argument_fails_alone(tree, argument, cause):
    tree("good.html", "notes/a.txt")
    bad, good = pickle.loads(pickle.dumps(list(iter_inputs([argument, "good.html"], LIMITS))))
    assert bad.name == argument
    with pytest.raises(InputError, match=cause):
        bad.read(LIMITS)
    assert good.read(LIMITS).content == b"good.html"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input(monkeypatch, pack):
    feed(monkeypatch, pack(b"<p>hello"))
    assert count_inputs(["-"]) is None
    (found,) = iter_inputs(["-"], LIMITS)
    assert (found.name, found.read(LIMITS).content) == ("-", b"<p>hello")


def test_standard_input_carries_its_limit_error(monkeypatch):
    feed(monkeypatch, b"<p>hello")
    (found,) = iter_inputs(["-"], Limits(max_bytes=3))
    with pytest.raises(LimitError, match="standard input is larger than 3 bytes"):
        pickle.loads(pickle.dumps(found)).read(LIMITS)


def test_an_archive_on_standard_input(monkeypatch, warc, packing):
    feed(monkeypatch, warc.pack([warc.response(f"http://a.example/{n}", b"<p>") for n in (1, 2)], packing))
    assert names("-") == ["http://a.example/1", "http://a.example/2"]
    assert not sys.stdin.closed


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
def test_a_pipe_is_read_once_and_at_once():
    reading, writing = os.pipe()
    os.write(writing, gzip.compress(b"<p>piped"))
    os.close(writing)
    assert count_inputs([f"/dev/fd/{reading}"]) is None
    (found,) = iter_inputs([f"/dev/fd/{reading}"], LIMITS)
    os.close(reading)
    assert found.read(LIMITS).content == b"<p>piped"
