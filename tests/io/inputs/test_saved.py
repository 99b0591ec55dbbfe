import pickle
import random
from pathlib import Path

import pytest

from elog.engine.page import RawPage
from elog.errors import InputError, LimitError
from elog.io.inputs.saved import SavedPages
from elog.limits import Limits

SHOP = "https://shop.example"
BASE = f"{SHOP}/books/page-1.html"


@pytest.mark.parametrize(
    ("url", "file"),
    [
        (f"{SHOP}/books/page-2.html", "page-2.html"),
        (f"{SHOP}/books/", "index.html"),
        (f"{SHOP}/books/old/", "old/index.html"),
        (f"{SHOP}/books/about", "about.html"),
        (f"{SHOP}/books/caf%C3%A9%20noir.html", "café noir.html"),
        (f"{SHOP}/books/list?page=2", "list?page=2"),
        (f"{SHOP}/books/list?page=2", "list?page=2.html"),
        (f"{SHOP}/books/list?page=2", "list@page=2"),
        (f"{SHOP}/books/?in=a/b", "index.html?in=a%2Fb"),
        (f"{SHOP}/help/faq.html", "shop.example/help/faq.html"),
        ("http://other.example:8080/", "other.example:8080/index.html"),
    ],
)
def test_a_mirror_serves_a_url(tree, url, file):
    tree(f"site/{file}")
    pages = pickle.loads(pickle.dumps(SavedPages(Path("site"), Limits(), BASE)))
    assert pages(url + "#top") == RawPage(f"site/{file}".encode(), url)


def test_relative_urls(tree):
    tree("site/old/index.html", "site/page-2.html")
    assert SavedPages(Path("site"), Limits())("old/../page-2.html").content == b"site/page-2.html"
    assert SavedPages(Path("site"), Limits(), BASE)("old") == RawPage(b"site/old/index.html", f"{SHOP}/books/old/")


@pytest.mark.parametrize("url", [f"{SHOP}/books/a.html?page=2", f"{SHOP}/a.html", "https://other.example/books/a.html"])
def test_another_url_never_gets_a_similar_page(tree, url):
    tree("site/a.html")
    with pytest.raises(InputError, match="is not saved in site"):
        SavedPages(Path("site"), Limits(), BASE)(url)


@pytest.mark.parametrize("base", [None, BASE])
@pytest.mark.parametrize(
    "url",
    [
        "../private.html",
        "%2e%2e/private.html",
        "..%2fprivate.html",
        "..\\private.html",
        "../site-2/private.html",
        "{root}/private.html",
        "%2f{root}/private.html",
        "file://{root}/private.html",
        f"{SHOP}/books/..%2Fprivate.html",
        f"{SHOP}/books/{{root}}/private.html",
        "http://../private.html",
        "link.html",
        "up/private.html",
        "loop",
        "a%00.html",
        "http://[broken/",
        "\ud800",
        "x" * 5000,
    ],
    ids=lambda url: ascii(url[:50]),
)
def test_a_url_cannot_leave_the_folder(tree, tmp_path, base, url):
    tree("site/a.html", "private.html", "site-2/private.html")
    for name, target in (("link.html", "../private.html"), ("up", ".."), ("loop", "loop")):
        Path("site", name).symlink_to(target)
    with pytest.raises(InputError):
        SavedPages(Path("site"), Limits(), base)(url.format(root=tmp_path))


def test_an_archive_serves_every_page_in_any_order(tmp_path, warc, packing):
    chance = random.Random(0)
    bodies = {f"{SHOP}/{n}": chance.randbytes(chance.choice([5, 900, 70_000])) for n in range(60)}
    (tmp_path / "crawl").write_bytes(warc.pack([warc.response(*item) for item in bodies.items()], packing))
    pages = SavedPages(tmp_path / "crawl", Limits())
    for url in reversed(bodies):
        assert pages(url) == RawPage(bodies[url], url, "text/html")
    assert pickle.loads(pickle.dumps(pages))("HTTPS://Shop.Example:443/7#top").url == f"{SHOP}/7"
    with pytest.raises(LimitError):
        SavedPages(tmp_path / "crawl", Limits(max_bytes=2))(f"{SHOP}/7")


def test_redirects_failures_and_damage(tmp_path, warc):
    records = [
        warc.response(f"{SHOP}/old", b"", "Location: /new", status=301),
        warc.response(f"{SHOP}/new", b"<p>new"),
        warc.response(f"{SHOP}/loop", b"", "Location: loop", status=302),
        warc.response(f"{SHOP}/gone", b"<p>gone", status=404),
        warc.response(f"{SHOP}/cut", b"<p>a long page")[:-9],
    ]
    (tmp_path / "crawl").write_bytes(b"".join(records))
    pages = SavedPages(tmp_path / "crawl", Limits(), SHOP)
    assert pages("/old") == RawPage(b"<p>new", f"{SHOP}/new", "text/html")
    for url, cause in {"loop": "more than 20", "gone": "404", "cut": "cut off", "later": "not saved.*cut off"}.items():
        with pytest.raises(InputError, match=cause):
            pages(url)


def test_a_location_of_another_kind(tree):
    tree("page.html")
    with pytest.raises(InputError, match="neither a folder nor a WARC"):
        SavedPages(Path("page.html"), Limits())(BASE)
