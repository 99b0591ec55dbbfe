import io
import sqlite3
import threading
from contextlib import closing

import openpyxl
import pytest
import sqlalchemy as sql
from playwright.sync_api import expect

from elog import jobs
from elog.io.tables.sql import database_url
from tests.federation.kit import copy_example
from tests.frontends.server.console_kit import press
from tests.frontends.server.kit import Served, Watched

MARKUP = "=1+1 <img src=x onerror=top.pwned=1> lamp"


@pytest.fixture
def file(served, webshop):
    return copy_example(served.folder, webshop)


def ask(page, query):
    page.get_by_label("Query").fill(query)
    page.keyboard.press("Enter")


def state(page, name):
    return page.get_by_role("group", name=name).locator(".badge")


def test_results_come_as_the_sources_answer_and_are_clustered_sorted_and_exported(page, file, webshop):
    with closing(sqlite3.connect(file.with_name("stock.db"))) as connection, connection:
        connection.execute(
            "insert into articles values (9007199254740993, ?, null, 1, 'javascript:alert(1)')", [MARKUP]
        )
    (file.parent / "manuals/cut.pdf").write_text("%PDF-1.7")
    go_on, answer = threading.Event(), webshop.answer
    webshop.answer = lambda request: go_on.wait(60) and answer(request)
    page.goto("/search")
    ask(page, "lamp")
    expect(page.locator(".hit")).to_have_count(10)
    expect(page.locator(".source .badge")).to_have_text(["waiting", "success", "partial"])
    expect(page.get_by_role("group", name="manuals")).to_contain_text("cut.pdf")
    expect(page.get_by_role("button", name="Export")).to_be_disabled()

    go_on.set()
    expect(state(page, "shop")).to_have_text("success")
    page.get_by_role("navigation", name="Clusters").get_by_role("button", name="Gannet Lamp").click()
    expect(page.locator(".hit h2")).to_have_text(["Gannet Lamp L114", "Gannet Lamp L114: manual"])
    expect(page.get_by_role("link", name="Gannet Lamp L114")).to_have_attribute("href", f"{webshop.url}/product/14")
    page.get_by_role("button", name="All hits").click()
    page.get_by_label("Order").select_option("price")
    expect(page.locator(".hit h2").first).to_have_text(MARKUP)
    expect(page.locator(".hit").first).to_contain_text("9007199254740993")
    expect(page.locator(".hit").first.locator("a, img")).to_have_count(0)

    press(page, "Export")
    with page.expect_download() as download:
        press(page, "Excel")
    header, first, *_, last = openpyxl.load_workbook(io.BytesIO(download.value.path().read_bytes())).active.rows
    title = first[[cell.value for cell in header].index("title")]
    assert (title.value, title.data_type, "cut.pdf" in last[-1].value) == (MARKUP, "s", True)


def test_a_query_is_saved_and_found_again_and_its_job_runs_in_the_console(page, file):
    page.goto("/search")
    page.get_by_label("shop").uncheck()
    ask(page, "gannet lamp")
    press(page, "Save query")
    expect(page.get_by_role("dialog").get_by_label("File")).to_be_focused()
    page.get_by_label("Runs").select_option("@daily")
    page.get_by_role("dialog").get_by_role("button", name="Save").click()
    expect(page.locator(".toast")).to_contain_text("elog job schedule gannet-lamp.toml")
    assert jobs.check_job(file.with_name("gannet-lamp.toml")).tuples == {"stock": 1, "manuals": 1}
    page.goto("/search")
    page.get_by_role("link", name="gannet lamp").click()
    expect(page.locator(".source h2")).to_have_text(["stock", "manuals"])
    page.go_back()
    page.get_by_role("link", name="Its runs").click()
    press(page, "Run now")
    expect(page.locator("header .badge")).to_have_text("succeeded")
    assert len((file.parent / "new/gannet-lamp-1.csv").read_text().splitlines()) == 3


def test_faults_are_shown(page, watched, served, webshop):
    watched.tolerate("status of 400")
    page.goto("/search")
    expect(page.get_by_text("No search file in this folder")).to_be_visible()
    copy_example(served.folder, webshop)
    webshop.fail("500", times=None)
    page.reload()
    for query, message in [("(lamp", "a `)` is missing"), ("prize:5", "did you mean `price`")]:
        ask(page, query)
        expect(page.get_by_role("alert")).to_contain_text(message)
    ask(page, "zebra")
    expect(state(page, "shop")).to_have_text("error")
    expect(page.get_by_text("Not every source has answered in full")).to_be_visible()


def test_a_table_on_postgresql_is_searched_page_by_page(browser, postgres_server, tmp_path, monkeypatch):
    from tests.postgres import new_database

    monkeypatch.setenv("SHOP_DB", url := new_database(postgres_server))
    with sql.create_engine(database_url(url), poolclass=sql.NullPool).begin() as connection:
        connection.exec_driver_sql(
            "create table items as select n as id, 'Lämp ' || n as name from generate_series(1, 60) n"
        )
    (tmp_path / "db.toml").write_text(
        'timeout = 60\n[[source]]\nname = "db"\ndatabase_env = "SHOP_DB"\ntable = "items"'
    )
    with Served(tmp_path) as served, Watched(browser, served) as watched:
        watched.page.goto("/search#file=db.toml&query=lamp")
        press(watched.page, "Next")
        expect(watched.page.locator(".hit mark")).to_have_text(["Lämp"] * 10)
    assert watched.faults == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[source]]\nname = "a"\nfolder = ".."', "lies outside"),
        ('[[source]]\nname = "a"\nfolder = "."\nindex = "../a.index"', "lies outside"),
        ('[[source]]\nname = "a"\ndatabase = "sqlite:///../a.db"\ntable = "t"', "lies outside"),
        ('[[source]]\nname = "a"\nwrapper = "flow.py"', "is a flow"),
        ('plugins = ["mine.py"]\n[[source]]\nname = "a"\nfolder = "."', "only if it is given with --plugin"),
    ],
)
def test_the_server_keeps_to_its_folder_and_runs_no_code_of_a_file(served, text, message):
    (served.folder / "s.toml").write_text(text)
    status, answer = served.call("search/api/start", file="s.toml", query="lamp")
    assert (status, message in answer["error"]) == (400, True)
