"""What the console shows of runs that fail, stop, and go on after their job has changed."""

import csv
import re
import subprocess
import threading
from datetime import timedelta

import pytest
from playwright.sync_api import expect
from webshop.routes import Reply

from elog import jobs
from elog.io.database import writing
from elog.jobs.ledger.schema import runs
from tests.frontends.server.console_kit import WRAPPER, press, state, tile, write_job
from tests.jobs.helpers import process, until
from tests.support import COMMAND

CRAWL = """
next(S, U) :- root(S), subelem(S, "//a/@href", U).
root(U, D) :- next(U), getDocument(U, D).
"""


@pytest.fixture
def folder(served):
    (served.folder / "items.elog").write_text(WRAPPER + CRAWL)
    return served.folder


@pytest.fixture
def stall():
    """An answer that comes only when the test is over. `asked` is set once it has been asked for."""
    release = threading.Event()

    def answer(_):
        answer.asked.set()
        release.wait(120)
        return Reply("<li>late")

    answer.asked = threading.Event()
    yield answer
    release.set()


def hasty_job(folder, webshop, more=""):
    file = write_job(folder, webshop.url, "retries = 0\n" + more)
    file.write_text(file.read_text().replace("delay = 0", "delay = 0\nretries = 0"))
    return file


def run_now(page, outcome):
    page.goto("/console#job=job.toml")
    press(page, "Run now")
    expect(state(page)).to_have_text(outcome)


def cancel(page):
    press(page, "Cancel run")
    press(page, "Cancel the run")
    expect(state(page)).to_have_text("cancelled")


def downloaded(page):
    press(page, "Download")
    with page.expect_download() as download:
        press(page, "CSV")
    return list(csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines()))


def test_the_page_that_failed_is_the_one_shown(page, folder, webshop):
    webshop.serve("/a", "<li>lamp</li><a href=/a2>next</a>")
    webshop.serve("/a2", "<h1>The database is down</h1>", 500)
    webshop.serve("/b", "<h1>No robots here</h1>", 403)
    hasty_job(folder, webshop)
    run_now(page, "finished with faults")
    for number, path, heading in ((1, "/a2", "The database is down"), (2, "/b", "No robots here")):
        press(page, f"Tuple {number}")
        expect(page.frame_locator("iframe").get_by_role("heading")).to_have_text(heading)
        expect(page.get_by_title(webshop.url + path, exact=True)).to_be_visible()
        page.keyboard.press("Escape")


def test_a_cancelled_retry_leaves_the_first_try_s_counts_and_rows_and_can_be_resumed(page, folder, webshop, stall):
    webshop.serve("/a", "<li>lamp</li><a href=/a2>next</a>")
    webshop.serve("/a2", "Broken", 500)
    webshop.serve("/b", "<p>Empty")
    hasty_job(folder, webshop)
    run_now(page, "finished with faults")
    before = downloaded(page)
    assert [(row["item"], row["_status"]) for row in before] == [("lamp", "error"), ("", "failure")]

    webshop.extra["/a"] = webshop.extra["/b"] = stall
    press(page, "Retry")
    assert stall.asked.wait(60)
    cancel(page)
    expect(page.get_by_text("2 of 2 tuples")).to_be_visible()
    assert [tile(page, label).inner_text() for label in ("Success", "Failure", "Error")] == ["0", "1", "1"]
    assert downloaded(page) == before

    webshop.serve("/a", "<li>lamp"), webshop.serve("/b", "<li>rug")
    press(page, "Resume")
    expect(state(page)).to_have_text("succeeded")


def test_a_cancelled_run_is_resumed_from_the_list_and_its_pause_is_not_counted(page, folder, webshop, stall):
    webshop.extra["/a"] = webshop.extra["/b"] = stall
    file = hasty_job(folder, webshop)
    run_now(page, "running")
    cancel(page)
    with jobs.open_ledger(file) as ledger:
        started = ledger.run().started - timedelta(hours=5)
        with writing(ledger.engine) as connection:
            connection.execute(runs.update().values(started=started))
    webshop.serve("/a", "<li>lamp"), webshop.serve("/b", "<li>rug")
    page.get_by_role("link", name="Jobs").click()
    expect(page.get_by_role("heading", name="Jobs")).to_be_visible()
    press(page, "Resume")
    expect(page.locator("tbody .badge")).to_have_text("succeeded")
    page.get_by_role("link", name="watch").click()
    expect(page.get_by_role("heading", name="Run 1")).to_be_visible()
    expect(page.get_by_text(re.compile(r"took (\d min )?[\d.]+ s$"))).to_be_visible()


def test_earlier_rows_keep_their_values_when_a_field_is_renamed_for_a_retry(page, folder, webshop):
    webshop.serve("/a", "<li>lamp"), webshop.serve("/b", "Gone", 404)
    hasty_job(folder, webshop, '[[deliver]]\ntable = "results_watch"\nfile = "rows.csv"\n')
    run_now(page, "finished with faults")
    (folder / "items.elog").write_text(WRAPPER.replace("item", "thing"))
    webshop.serve("/b", "<li>rug")
    press(page, "Retry")
    expect(state(page)).to_have_text("succeeded")
    delivered = csv.DictReader((folder / "rows.csv").read_text(encoding="utf-8-sig").splitlines())
    for rows in (downloaded(page), delivered):
        first, second = rows
        assert ("lamp" in first["item"], "rug" in second["thing"]) == (True, True)


def test_runs_stay_with_a_renamed_job_and_a_copy_of_its_file_has_none(page, folder, webshop):
    webshop.serve("/a", "<li>lamp"), webshop.serve("/b", "<li>rug")
    file = hasty_job(folder, webshop)
    run_now(page, "succeeded")
    (folder / "copy.toml").write_text(file.read_text())
    page.get_by_role("link", name="Jobs").click()
    expect(page.locator("tbody .badge")).to_have_text(["never run", "succeeded"])
    page.goto("/console#edit=job.toml")
    page.locator("[data-key=name]").fill("rivals")
    press(page, "Save")
    expect(page.get_by_role("heading", name="rivals")).to_be_visible()
    expect(tile(page, "Success")).to_have_text("2")
    page.get_by_role("tab", name="Log").click()
    expect(page.get_by_role("tabpanel", name="Log")).to_contain_text("run 1: finished")


def test_a_delivery_that_would_replace_another_file_says_so_and_is_retried(page, folder, webshop):
    webshop.serve("/a", "<li>lamp"), webshop.serve("/b", "<li>rug")
    hasty_job(folder, webshop, '[[deliver]]\nfile = "run-{run}.csv"\n')
    (notes := folder / "run-1.csv").write_text("my,notes\n")
    run_now(page, "finished with faults")
    expect(page.get_by_role("alert")).to_contain_text("would overwrite run-1.csv")
    assert notes.read_text() == "my,notes\n"
    notes.unlink()
    press(page, "Retry")
    expect(state(page)).to_have_text("succeeded")
    assert "lamp" in notes.read_text()


def test_could_not_run_goes_when_its_cause_is_mended(page, folder):
    (folder / "mine.py").write_text("raise ValueError('no good')")
    (file := write_job(folder)).write_text('plugins = ["mine.py"]\n' + file.read_text())
    run_now(page, "could not run")
    (folder / "mine.py").write_text("from elog import Registry\nregistry = Registry()\n")
    expect(state(page)).to_have_text("never run")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_next_run_is_shown_only_while_a_scheduler_runs(page, folder):
    job = jobs.read_job(write_job(folder, more='schedule = "0 6 29 2 *"\n'))
    page.goto("/console")
    row = page.get_by_role("row", name="watch")
    expect(row).to_contain_text("no scheduler is running")
    with process([*COMMAND, "job", "schedule", job.file], stderr=subprocess.DEVNULL):
        until(job.is_scheduled)
        page.reload()
        expect(row).to_contain_text("29 Feb")
    page.reload()
    expect(row).to_contain_text("no scheduler is running")
