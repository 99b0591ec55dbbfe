import csv
import re
import subprocess
import sys
import threading

import pytest
from playwright.sync_api import expect
from webshop.routes import Reply

from elog import jobs
from tests.frontends.server.console_kit import WRAPPER, press, tile, write_job

HOSTILE = """<h1>Sold out</h1><script>top.pwned = 1</script><img src="http://127.0.0.1:1/x" onerror="top.pwned = 1">
<a href="javascript:top.pwned = 1">more</a><meta http-equiv="refresh" content="11;url=http://127.0.0.1:1/">"""


@pytest.fixture
def folder(served):
    (served.folder / "items.elog").write_text(WRAPPER)
    return served.folder


def test_a_job_is_created_and_followed_and_its_failed_tuple_is_inspected_and_retried(page, folder, webshop):
    webshop.serve("/a", "<li>lamp<li>rug")
    webshop.serve("/b", HOSTILE)
    page.goto("/console")
    press(page, "Create a job")
    page.locator("[data-key=name]").fill("Stock watch")
    page.get_by_label("Wrapper").fill("items.elog")
    page.get_by_label("URL").fill(webshop.url + "/{query}")
    page.get_by_label("Delay").fill("0")
    page.get_by_label("Workers").fill("1")
    press(page, "Add a list")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Values of query")).to_be_focused()
    page.keyboard.type("a\nb")
    press(page, "Save and run")

    expect(page.locator("header .badge")).to_have_text("finished with faults")
    assert jobs.read_job(folder / "stock-watch.toml").name == "Stock watch"
    expect(tile(page, "Success")).to_have_text("1")
    expect(tile(page, "Page loads")).to_have_text("2")
    page.get_by_label("State").select_option(label="Not successful")
    expect(page.get_by_role("button", name=re.compile("^Tuple"))).to_have_text(["Tuple 2"])
    press(page, "Tuple 2")
    expect(page.get_by_role("dialog")).to_contain_text("nothing found")
    shown = page.frame_locator("iframe")
    shown.get_by_text("more").click()
    expect(shown.get_by_role("heading")).to_have_text("Sold out")
    page.get_by_role("tab", name="Markup").click()
    expect(page.get_by_role("dialog")).to_contain_text("<script>top.pwned = 1</script>")
    assert page.evaluate("window.pwned") is None
    press(page, "Save the page")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Saved failed/site-1-2.html")).to_be_visible()
    assert (folder / "failed/site-1-2.html").read_text() == HOSTILE
    page.keyboard.press("Escape")

    webshop.serve("/b", "<li>vase")
    press(page, "Retry")
    expect(page.locator("header .badge")).to_have_text("succeeded")
    expect(page.get_by_text("No such tuples")).to_be_visible()
    page.get_by_role("tab", name="Workers").click()
    expect(page.get_by_role("tabpanel", name="Workers")).to_contain_text("MB")
    page.get_by_role("tab", name="Health").click()
    expect(page.get_by_role("tabpanel", name="Health")).to_contain_text("healthy")
    press(page, "Download")
    with page.expect_download() as download:
        press(page, "CSV")
    rows = list(csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines()))
    assert all(word in str(rows) for word in ("lamp", "rug", "vase"))


def test_a_run_is_cancelled(page, folder, webshop):
    release = threading.Event()
    webshop.extra["/a"] = webshop.extra["/b"] = lambda request: release.wait(120) and Reply("<li>late")
    file = write_job(folder, webshop.url)
    try:
        page.goto("/console")
        press(page, "Run now")
        press(page, "Cancel run")
        press(page, "Cancel the run")
        expect(page.get_by_role("row", name="watch").locator(".badge")).to_have_text("cancelled")
    finally:
        release.set()
    with jobs.open_ledger(file) as ledger:
        assert (ledger.run().state, ledger.run().count("done")) == ("cancelled", 0)


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        ('name = "watch"', 'name = "watch"\ndatabase = "../out.db"', "database"),
        ('name = "watch"', 'name = "watch"\ndatabase = "sqlite:///../out.db"', "database"),
        ('name = "watch"', 'name = "watch"\ndatabase = "postgresql://127.0.0.1:1/x"', "database"),
        ("items.elog", "../items.elog", "source[0].wrapper"),
        ("items.elog", "importing.elog", "source[0].wrapper"),
        ("[inputs]", '[[deliver]]\nfile = "../out.csv"\n[inputs]', "deliver[0].file"),
    ],
)
def test_nothing_outside_the_folder_is_touched(served, folder, old, new, key):
    (folder.parent / "items.elog").write_text(WRAPPER)
    (folder / "importing.elog").write_text('@import "../items.elog".\n')
    (file := write_job(folder)).write_text(text := file.read_text().replace(old, new))
    fault = served.call("console/api/edit_job", file="job.toml", text=text)[1]["fault"]
    assert (fault["key"], "folder" in fault["message"]) == (key, True)
    assert served.call("console/api/start", file="job.toml")[0] == 400
    assert served.call("console/api/save_job", file="../job.toml", text=text)[0] == 403
    assert not [*folder.parent.glob("out.*"), *folder.glob("watch.*")]


def test_a_plugin_runs_only_in_the_runner_whose_refusal_is_shown(page, served, folder):
    (folder / "mine.py").write_text("raise ValueError('no good')")
    (file := write_job(folder)).write_text('plugins = ["mine.py"]\n' + file.read_text())
    assert served.call("console/api/edit_job", file="job.toml", text=file.read_text())[1]["fault"] is None
    page.goto("/console#job=job.toml")
    press(page, "Run now")
    expect(page.get_by_role("alert")).to_contain_text("no good")


def test_without_the_extra_the_console_says_what_to_install_and_the_market_still_opens(tmp_path):
    script = """
import pathlib, sys
sys.modules["sqlalchemy"] = None
from elog.io.inputs.workspace import Workspace
from elog.frontends.server import app, market
workspace = Workspace(pathlib.Path())
print(app.console_routes(workspace)[0].endpoint(None).body, bool(app.create_app(workspace, (), "token", 1)), market.ListingApi(workspace).stores()["stores"])
"""
    said = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout
    assert re.search(r"pip install .*\[jobs].* True \[]", said)


def test_checking_a_job_reads_no_job_above_the_folder(served, folder):
    text = write_job(folder, more='[[deliver]]\nfile = "a.csv"\n').read_text()
    above = folder.parent / "above.toml"
    above.write_text(text.replace("a.csv", f"{folder.name}/a.csv"))
    (folder / "link.toml").symlink_to(above)
    (folder / ".elog-jobs").write_text(f"{above}\n")
    assert served.call("console/api/edit_job", file="job.toml", text=text)[1]["fault"] is None
    above.unlink()
    (folder / "beside.toml").write_text(text)
    fault = served.call("console/api/edit_job", file="job.toml", text=text)[1]["fault"]
    assert "is also delivered by beside.toml" in fault["message"]
