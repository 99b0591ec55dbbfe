"""A folder of documents as a source."""

import gzip
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elog.federation import read_federation, search
from elog.federation.adapters import index
from elog.wrappers.sites.queries import matches, parse_query
from tests.federation.kit import queries_of, write_sources
from tests.support import REPO


@pytest.fixture
def docs():
    write_sources('name = "docs"\nfolder = "docs"')
    Path("docs").mkdir()
    return Path("docs")


def page(path, text, title="Note"):
    """As if it had been there for long."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"<!DOCTYPE html><title>{title}</title><p>{text}")
    os.utime(path, (1_700_000_000, 1_700_000_000))


def paths(query, status="success"):
    answer = search("sources.toml", query)
    assert answer.reports[0].status == status, answer.reports[0]
    return sorted(hit.fields["path"] for hit in answer.hits)


def test_html_pdf_and_word_are_found_by_their_visible_text(docs):
    shutil.copytree(REPO / "examples/search/manuals", docs / "manuals")
    page(docs / "app.HTM", "<script>lamp</script><span hidden>lamp</span>saw")
    (docs / "old.html.gz").write_bytes(gzip.compress("<meta charset=latin1><p>Säge".encode("latin-1")))
    assert paths("säge") == ["old.html.gz"]
    hits = search("sources.toml", "lamp").hits
    assert [(hit.fields["title"], hit.fields["type"]) for hit in hits] == [
        ("Gannet Lamp L114: manual", "pdf"),
        ("Warranty terms", "docx"),
        ("Altura Kettle K101: manual", "html"),
    ]
    assert paths("type:html modified:<2024") == ["app.HTM"]
    assert paths("2023") == paths("2023 OR modified:<2000") == []


TEXTS = ["Café crème", "CAFE au lait", "Straße ﬁlter", "Лампа 台灯 a_b", "50% off AND NEAR", "crème café", "red-lamp ①"]
WORDS = [
    "cafe",
    "CAFÉ",
    "caf*",
    '"cafe creme"',
    '"caf*"',
    "strasse",
    "filter",
    "лампа",
    "灯",
    "台灯",
    "%",
    "a_b",
    "near",
    '"AND"',
    "1",
    "*",
    "red-la*",
    "html",
]
LEAVES = st.builds("{}{}".format, st.sampled_from(["", "text:", "title:", "title:=", "path:"]), st.sampled_from(WORDS))


def test_the_index_finds_just_what_the_check_would(docs):
    for number, text in enumerate(TEXTS):
        page(docs / f"{number}.html", text, TEXTS[number - 2])
    federation = read_federation("sources.toml")
    everything = [hit.fields for hit in search(federation, "*").hits]
    assert len(everything) == len(TEXTS)

    @settings(max_examples=200)
    @given(queries_of(LEAVES | st.just("modified:>2020")))
    def check(query):
        found = {hit.fields["path"] for hit in search(federation, query).hits}
        assert found == {row["path"] for row in everything if matches(parse_query(query), row)}

    check()


def test_added_changed_and_removed_files_show_at_once_and_others_are_not_read_again(docs, monkeypatch):
    for name in "abc":
        page(docs / f"{name}.html", "lamp")
    assert paths("lamp") == ["a.html", "b.html", "c.html"]
    read, reader = [], index.read_page
    monkeypatch.setattr(index, "read_page", lambda path, limits: read.append(path.name) or reader(path, limits))
    page(docs / "a.html", "desk")  # of the same size and date
    (docs / "b.html").unlink()
    page(docs / "new/d.html", "lamp")
    assert (paths("lamp"), paths("desk"), read) == (["c.html", "new/d.html"], ["a.html"], ["a.html", "d.html"])


def test_what_cannot_be_read_is_reported_each_time_until_it_is_mended_or_excluded(docs):
    page(docs / "good.html", "lamp")
    page(docs / os.fsdecode(b"caf\xe9.html"), "lamp")
    page(Path("elsewhere/out.html"), "lamp")
    bad = {"cut.pdf": b"%PDF-1.7 lamp", "empty.docx": b"", "text.docx": b"lamp", "~$open.docx": b"x", "photo.jpg": b"x"}
    for name, content in bad.items():
        (docs / name).write_bytes(content)
    (docs / "gone.html").symlink_to("nothing.html")
    (docs / "linked").symlink_to("../elsewhere")
    (docs / "loop").symlink_to(".")
    os.mkfifo(docs / "pipe.html")
    for _ in range(2):
        (report,) = search("sources.toml", "lamp").reports
        named = sorted(problem.partition(":")[0] for problem in report.problems)
        assert (report.status, len(report.found)) == ("partial", 2)
        assert named == ["cut.pdf", "empty.docx", "gone.html", "linked", "pipe.html", "text.docx"]
    shutil.copy(REPO / "examples/search/manuals/gannet-lamp.pdf", docs / "cut.pdf")
    write_sources('name = "docs"\nfolder = "docs"\nexclude = ["*.docx", "gone.html", "linked/", "pipe*"]')
    assert paths("lamp") == ["caf\ufffd.html", "cut.pdf", "good.html"]


def test_a_folder_that_is_empty_or_gone_is_an_error(docs):
    assert paths("lamp", "error") == []
    docs.rmdir()
    assert paths("lamp", "error") == []


def test_a_slow_document_holds_up_no_other_and_its_old_text_is_not_found(docs, monkeypatch):
    page(docs / "a.html", "lamp")
    page(docs / "slow.html", "lamp")
    paths("lamp")
    page(docs / "slow.html", "saw")
    go_on, reader = threading.Event(), index.read_page
    monkeypatch.setattr(index, "read_page", lambda path, limits: go_on.wait(60) and reader(path, limits))
    (report,) = search("sources.toml", "lamp", timeout=4).reports
    go_on.set()
    assert (report.status, [found.row["path"] for found in report.found]) == ("partial", ["a.html"])
    assert "lacks 1 of 2 documents" in report.problems[0]
    assert paths("saw") == ["slow.html"]


def test_the_command_finishes_the_document_that_it_was_reading(docs):
    page(docs / "slow.html", "lamp")
    code = """import time
from elog.federation import search
from elog.federation.adapters import index
reader = index.read_page
index.read_page = lambda *given: time.sleep(3) or reader(*given)
assert search("sources.toml", "lamp", timeout=3).reports[0].status != "success"
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    with index.open_index(Path(".sources.docs.index")) as own:
        assert list(own.entries()) == ["slow.html"]


def test_a_long_document_is_searched_whole_and_shown_by_its_passage(docs):
    page(docs / "long.html", "Straße clamp " * 2000 + "the Désk lamp is here " + "filler " * 2000)
    (hit,) = search("sources.toml", '"desk lamp"').hits
    assert "the Désk lamp is here" in hit.fields["text"] and len(hit.fields["text"]) < 300
    assert paths("clamp -filler") == []


def test_searches_at_once_share_the_index(docs):
    for number in range(20):
        page(docs / f"{number}.html", "lamp")
    with ThreadPoolExecutor(4) as pool:
        assert [len(found) for found in pool.map(paths, ["lamp"] * 4)] == [20] * 4


def test_another_database_is_not_taken_for_an_index(docs):
    with closing(sqlite3.connect("mine.db")) as connection:
        connection.execute("create table documents (x)")
    before = Path("mine.db").read_bytes()
    page(docs / "a.html", "lamp")
    write_sources('name = "docs"\nfolder = "docs"\nindex = "mine.db"')
    assert (paths("lamp", "error"), Path("mine.db").read_bytes()) == ([], before)
