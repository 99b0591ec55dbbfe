"""`elog run` on long crawls: records as they come, Ctrl-C, and what `elog check` says."""

import csv
import json
import os
import signal
import subprocess
import time

import pexpect
import pytest
from webshop import Shop, catalogue

from tests.io.http.kit import WRAPPERS, run
from tests.support import COMMAND, REPO, command

pytestmark = pytest.mark.slow

DETAILS = WRAPPERS / "details.elog"


@pytest.fixture
def shop():
    with Shop(catalogue(30), per_page=10) as served:
        yield served


def fields(record):
    return {key: value for key, value in record.items() if not key.startswith("_")}


def test_each_gives_the_records_of_a_whole_run(shop, tmp_path):
    url = f"{shop.url}/products"
    status, records, errors = run(DETAILS, url, "--each", "product")
    assert (status, errors) == (0, "")
    assert list(map(fields, records)) == run(DETAILS, url)[1][0]["product"]
    assert [record["_source"] for record in records[9:11]] == [url, f"{url}?page=2"]
    assert command("run", DETAILS, url, "--each", "product", "-o", tmp_path / "out.csv").returncode == 0
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert len(rows) == 30
    assert records[29]["ean"] in rows[29].values()


def test_a_lost_list_page_fails_the_run_and_spares_the_earlier_file(shop, tmp_path):
    (out := tmp_path / "out.jsonl").write_text("yesterday")
    shop.fail("500", "/products?page=3", times=None)
    status, _, errors = run(DETAILS, f"{shop.url}/products", "--each", "product", "--retries", 0, "-o", out)
    assert (status, out.read_text()) == (1, "yesterday")
    assert f"cannot load {shop.url}/products?page=3" in errors
    assert len((tmp_path / "out.partial.jsonl").read_text().splitlines()) == 20


def test_the_rows_of_threads_keep_their_ids():
    folder = REPO / "examples/thread"
    call = ["run", next(folder.glob("*.elog")), folder / "page.html", "--format", "csv"]
    assert command(*call, "--each", "comments").stdout == command(*call).stdout


def test_an_unknown_list_is_a_wrong_call(shop):
    status, _, errors = run(DETAILS, shop.url, "--each", "products")
    assert (status, shop.log) == (2, [])
    assert "there are: product" in errors


@pytest.mark.parametrize("each", [[], ["--each", "product"]], ids=["whole", "each"])
def test_ctrl_c_keeps_what_was_read_and_a_cache_goes_on_from_there(shop, tmp_path, each):
    call = [DETAILS, f"{shop.url}/products", "--cache", tmp_path / "shop.warc", *each]
    shop.fail("slow", "/products?page=3", seconds=20)
    with subprocess.Popen(
        [*COMMAND, "run", *map(str, call)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while "/products?page=3" not in shop.requested() and process.poll() is None:
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            *read, mark = map(json.loads, process.communicate(timeout=30)[0].splitlines())
        finally:
            process.kill()
    assert (process.returncode, mark["_problems"][0]["code"]) == (130, "stopped")
    assert len(read if each else read[0]["product"]) == 20
    assert each or read[0]["_status"] == "error"
    before = len(shop.requested())
    status, records, _ = run(*call)
    assert (status, len(records if each else records[0]["product"])) == (0, 30)
    assert len([path for path in shop.requested()[before:] if path != "/robots.txt"]) == 11


def test_a_terminal_shows_the_pages_so_far(shop, tmp_path):
    call = [*COMMAND, "run", DETAILS, f"{shop.url}/products", "-o", tmp_path / "out.json"]
    shown = pexpect.spawn(call[0], list(map(str, call[1:])), env=os.environ | {"TERM": "xterm"}, timeout=90).read()
    assert b" page" in shown
    assert len(json.loads((tmp_path / "out.json").read_text())["product"]) == 30


def test_check_notes_what_keeps_a_crawl_from_streaming(tmp_path):
    (wrapper := tmp_path / "total.elog").write_text("""@model { total: int }
        root(U, D) :- root(S), subelem(S, "//a/@href", U), getDocument(U, D).
        item(S, X) :- root(S), subelem(S, "//li", X).
        total(N) :- N = count{X : item(_, X)}.""")
    done = command("check", wrapper, "--strict")
    assert done.returncode == 0
    assert b"total.elog:4:35: note[no-stream]" in done.stderr
    assert b"no-stream" not in command("check", WRAPPERS).stderr
