import tomllib
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from elog.frontends.server.job_files import JobFiles
from elog.io.inputs.workspace import Workspace
from tests.frontends.server.console_kit import WRAPPER, press, write_job
from tests.frontends.server.kit import Served, Watched


@pytest.fixture
def folder(served):
    (served.folder / "items.elog").write_text(WRAPPER)
    return served.folder


def test_the_form_keeps_what_was_written_by_hand_and_shows_a_fault_at_its_field(page, folder):
    written = (file := write_job(folder)).read_text()
    file.write_bytes(b"\xef\xbb\xbf" + written.replace("\n", "\r\n").encode())
    page.goto("/console#edit=job.toml")
    expect(page.get_by_text("Ready: 2 tuples from 1 source.")).to_be_visible()
    page.get_by_label("Retries").fill("many")
    expect(page.locator("[aria-invalid] + .complaint")).to_have_text("This must be a whole number")
    page.get_by_label("Retries").fill("5")
    page.get_by_label("Delay").fill("1.5")
    page.keyboard.press("Control+s")
    expect(page.get_by_text("This job has not run yet")).to_be_visible()
    expected = written.replace("delay = 0", "delay = 1.5") + "retries = 5\n"
    assert file.read_bytes() == b"\xef\xbb\xbf" + expected.replace("\n", "\r\n").encode()


def test_the_text_and_the_form_follow_each_other_and_an_unknown_key_stays(page, folder):
    file = write_job(folder, more="wrokers = 3\n")
    page.goto("/console")
    page.get_by_role("link", name="job.toml").click()
    expect(page.get_by_role("alert")).to_contain_text("plan.wrokers is not a setting")
    page.get_by_label("The job file’s text").fill(file.read_text().replace('"shop"', '"store"'))
    expect(page.get_by_label("Source name")).to_have_value("store")
    page.get_by_label("Cycle").fill("2h")
    page.get_by_role("link", name="Jobs").click()
    press(page, "Cancel")
    press(page, "Save")
    press(page, "Save anyway")
    expect(page.get_by_text("Saved job.toml")).to_be_visible()
    assert file.read_text().endswith('wrokers = 3\ncycle = "2h"\n')


def test_a_file_that_changed_on_disk_is_not_overwritten(watched, page, folder):
    watched.tolerate("status of 409")
    file = write_job(folder)
    page.goto("/console#edit=job.toml")
    page.get_by_label("Retries").fill("5")
    theirs = write_job(folder, more="retries = 9\n").read_text()
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("job.toml has changed on disk")
    press(page, "Drop my changes and reload")
    expect(page.get_by_label("Retries")).to_have_value("9")
    assert file.read_text() == theirs


COMMENTED = """\
name = "watch"

# Our main rival.
[[source]]
name = "first"
wrapper = "items.elog"
url = "http://127.0.0.1:1/{page}"

# Ask Legal before changing this one.

[[source]]  # the second
name = "second"
wrapper = "items.elog"
url = "http://127.0.0.1:1/{page}"
delay = 2  # they blocked us once

[inputs.product]
page = [
    # Best sellers
    "a",  # all year
    "b",  # in winter
    # "old",
    "c",
]

[plan]
# Their site is slow.
retries = 5
"""


def source_text(page):
    return page.get_by_label("The job file’s text")


def held(page, call):
    """Keeps the next answer of the server back. Gives the function that waits for its request, and gives its route."""
    routes = []
    page.route(f"**/api/{call}", lambda route: route.continue_() if routes else routes.append(route))

    def requested():
        while not routes:
            page.wait_for_timeout(20)
        return routes[0]

    return requested


def test_comments_outlast_a_changed_list_a_cleared_field_and_a_removed_source(page, folder):
    (file := folder / "job.toml").write_text(COMMENTED)
    page.goto("/console#edit=job.toml")
    page.get_by_label("Values of page").fill("a\nc\nd")
    page.get_by_label("Delay").nth(1).fill("")
    page.get_by_label("Retries").fill("")
    press(page, "Remove source 1")
    press(page, "Save")
    expect(page.get_by_text("This job has not run yet")).to_be_visible()
    saved = file.read_text()
    values = tomllib.loads(saved)
    assert (values["inputs"]["product"]["page"], values["plan"]) == (["a", "c", "d"], {})
    assert values["source"] == [{"name": "second", "wrapper": "items.elog", "url": "http://127.0.0.1:1/{page}"}]
    assert [line.partition("#")[2] for line in saved.splitlines() if "#" in line] == [
        line.partition("#")[2] for line in COMMENTED.splitlines() if "#" in line
    ]
    assert '    "a",  # all year\n' in saved


def test_an_edit_waits_on_the_page_while_the_server_is_stopped(browser, tmp_path):
    (tmp_path / "items.elog").write_text(WRAPPER)
    written = (file := write_job(tmp_path)).read_text()
    with ExitStack() as stack:
        first = stack.enter_context(Served(tmp_path))
        page = stack.enter_context(Watched(browser, first)).page
        page.goto("/console#edit=job.toml")
        expect(page.get_by_text("Ready: 2 tuples")).to_be_visible()
        first.process.kill(), first.process.wait()
        page.get_by_label("Retries").fill("7")
        press(page, "Save")
        expect(page.get_by_role("alert").first).to_contain_text("Your changes are not saved")
        assert (page.get_by_text("Saved job.toml").count(), file.read_text()) == (0, written)

        second = stack.enter_context(Served(tmp_path, "--port", str(first.port)))
        page.context.new_page().goto(second.address)
        press(page, "Save")
        expect(page.get_by_text("Saved job.toml")).to_be_visible()
    assert file.read_text() == written + "retries = 7\n"


def test_what_is_typed_while_the_form_is_refreshed_stays_in_its_field(page, folder):
    (file := folder / "job.toml").write_text(COMMENTED)
    page.goto("/console#edit=job.toml")
    expect(page.get_by_text("Ready: 6 tuples")).to_be_visible()
    requested = held(page, "edit_job")
    press(page, "Remove source 1")
    route = requested()
    page.get_by_label("Source name").nth(1).click()
    page.keyboard.press("Home")
    page.keyboard.type("the ")
    route.continue_()
    expect(page.get_by_label("Source name")).to_have_count(1)
    page.keyboard.type("only ")
    expect(page.get_by_label("Source name")).to_have_value("the only second")

    requested = held(page, "save_job")
    press(page, "Save")
    route = requested()
    page.get_by_label("Cycle").fill("2h")
    route.continue_()
    expect(page.get_by_text("This job has not run yet")).to_be_visible()
    values = tomllib.loads(file.read_text())
    assert ([source["name"] for source in values["source"]], values["plan"]["cycle"]) == (["the only second"], "2h")


def test_a_change_that_the_text_has_no_place_for_does_not_block_the_others(watched, page, folder):
    watched.tolerate("status of 400")
    (file := folder / "job.toml").write_text("market = 1\n" + COMMENTED)
    page.goto("/console#edit=job.toml")
    page.get_by_label("Cycle").fill("2h")
    page.get_by_label("Currency").fill("EUR")
    expect(page.get_by_text("cannot be set by the form")).to_be_visible()
    expect(page.get_by_label("Currency")).to_have_value("")
    expect(source_text(page)).to_have_value(file.read_text() + 'cycle = "2h"\n')


@pytest.mark.parametrize("fault", ["no name", "no source", "no TOML"])
def test_a_job_that_is_saved_with_a_fault_stays_in_the_list(page, folder, fault):
    write_job(folder)
    (folder / "search.toml").write_text('duplicates = ["name"]\n[[source]]\nname = "shop"\n')
    (folder / "pyproject.toml").write_text('[project]\nname = "mine"\n')
    page.goto("/console#edit=job.toml")
    if fault == "no name":
        page.locator("[data-key=name]").fill("")
    elif fault == "no source":
        press(page, "Remove source 1")
    else:
        source_text(page).fill("to be continued")
    press(page, "Save")
    press(page, "Save anyway")
    expect(page.get_by_text("Saved job.toml")).to_be_visible()
    page.get_by_role("link", name="Jobs").click()
    expect(page.locator("tbody a.name")).to_have_text(["job.toml"])
    expect(page.locator("tbody .badge")).to_have_text("cannot be read")
    if fault != "no TOML":  # also for a server that has not seen it saved
        assert list(JobFiles(Workspace(folder)).names()) == ["job.toml"]


def test_each_delivery_gets_a_file_of_its_own(page, folder):
    other = write_job(folder, more='[[deliver]]\nfile = "out/{job}-{date}.csv"\n').rename(folder / "other.toml")
    write_job(folder)
    page.goto("/console#edit=job.toml")
    press(page, "Add a file")
    expect(page.get_by_label("Deliver to")).to_have_value("out/{job}-2-{date}.csv")
    press(page, "Add a file")
    expect(page.get_by_label("Deliver to").nth(1)).to_have_value("out/{job}-3-{date}.csv")
    page.get_by_label("Deliver to").nth(1).fill("out/watch-{date}.csv")
    expect(page.locator("[aria-invalid] + .complaint")).to_contain_text(f"is also delivered by {other.name}")
    (folder / "notes.csv").write_text("my,notes\n")
    page.get_by_label("Deliver to").nth(1).fill("notes.csv")
    expect(page.locator("[aria-invalid] + .complaint")).to_contain_text("would overwrite notes.csv")
