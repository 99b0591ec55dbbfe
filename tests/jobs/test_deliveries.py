"""Deliveries and alerts, from a cluster given by address to real files, databases, a receiver and a mail server."""

import asyncio
import csv
import email.policy
import json
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import openpyxl
import pytest
from aiosmtpd.controller import Controller
from lxml import etree
from webshop.routes import Reply

import elog
from elog import jobs
from elog.io.database import open_engine, reading
from tests.jobs.helpers import webhook, write_job

NOWHERE = "http://127.0.0.1:1/{n}"
FILES = [f"{name}.{suffix}" for name in ("records", "rows") for suffix in ("csv", "json", "xml", "xlsx")]
TO_FILES = "".join(
    f'[[deliver]]\nfile = "{name}"\n' + 'table = "results_prices"\n' * ("rows" in name) for name in FILES
)
TO_SYSTEMS = """
    [[deliver]]
    database_env = "TARGET"
    into = "copy"
    [[deliver]]
    webhook_env = "HOOK_URL"
    table = "results_prices"
    batch = 2
"""


def copied(database, columns):
    with reading(engine := open_engine(database)) as target:
        rows = target.exec_driver_sql(f"select {columns} from copy order by _run, _tuple").all()
    engine.dispose()
    return list(map(tuple, rows))


def statuses(name):
    match Path(name).suffix:
        case ".csv":
            return [row["_status"] for row in csv.DictReader(Path(name).read_text().splitlines())]
        case ".json":
            return [json.loads(line)["_status"] for line in Path(name).read_text().splitlines()]
        case ".xml":
            return etree.parse(name).xpath("//record/@status")
    return [row[-2] for row in openpyxl.load_workbook(name).active.iter_rows(min_row=2, values_only=True)]


def test_a_partial_run_shows_in_every_delivery_and_a_run_without_data_changes_none(shop, remote, database, monkeypatch):
    monkeypatch.setenv("TARGET", database)
    bodies = webhook(shop, monkeypatch)
    shop.serve("/product/2", "", 404)
    shop.serve("/product/3", "<p>Nothing</p>")
    run = jobs.run_job(job := write_job(shop.url + "/product/{n}", TO_FILES + TO_SYSTEMS + str(remote), numbers=4))
    partial = ["success", "error", "failure", "success"]
    assert {name: statuses(name) for name in FILES} == dict.fromkeys(FILES, partial)
    assert Path("rows.csv").read_text().splitlines()[2] == "2,,,,shop,error,HTTP 404"
    assert copied(database, "input_n, _status, _row") == list(zip("1234", partial, [1, 0, 0, 1], strict=True))
    assert [row["_status"] for body in bodies for row in body["rows"]] == partial
    counts = {"total": 4, "success": 2, "failure": 1, "error": 1}
    assert [(body["complete"], body["tuples"]) for body in bodies] == [(False, counts)] * 2
    assert all(stage.message.endswith("; incomplete, as 2 of 4 tuples did not succeed") for stage in run.stages)

    del shop.extra["/product/2"], shop.extra["/product/3"], bodies[:]
    assert jobs.retry_job(job).succeeded
    assert {name: statuses(name) for name in FILES} == {name: ["success"] * 4 for name in FILES}
    whole = [(1, product.name) for product in shop.products[:4]]
    assert (copied(database, "_run, name"), [body["complete"] for body in bodies]) == (whole, [True, True])

    before = [Path(name).read_bytes() for name in FILES]
    for n in range(1, 5):
        shop.serve(f"/product/{n}", "<p>Nothing</p>", 404 if n % 2 else 200)
    stages = jobs.run_job(job).stages
    assert [(stage.succeeded, "no tuple gave data (4 of 4" in stage.message) for stage in stages] == [
        (False, True)
    ] * 10
    assert ([Path(name).read_bytes() for name in FILES], copied(database, "_run, name"), len(bodies)) == (
        before,
        whole,
        2,
    )


def test_each_delivery_answers_for_its_own_sources_and_a_merged_table_shows_its_gaps(shop, remote):
    rival = f'[[source]]\nname = "rival"\nwrapper = "item.elog"\nurl = "{shop.url}/gone/{{n}}"'
    more = """
        [[table]]
        name = "goods"
        key = "n"
        columns = { n = "{input.n}", name = "{name}" }
        [[deliver]]
        file = "goods.json"
        table = "goods"
        [[deliver]]
        file = "shop.json"
        source = "shop"
        [[deliver]]
        file = "rival.json"
        source = "rival"
    """
    run = jobs.run_job(write_job(shop.url + "/product/{n}", more + str(remote), source=rival, numbers=1))
    rows = map(json.loads, Path("goods.json").read_text().splitlines())
    assert [(row["n"], row["_source"], row["_status"]) for row in rows] == [
        ("1", "shop", "success"),
        (None, "rival", "error"),
    ]
    assert [(stage.succeeded, "did not" in stage.message) for stage in run.stages[1:]] == [
        (True, True),
        (True, False),
        (False, True),
    ]
    assert not Path("rival.json").exists()


def test_an_empty_result_of_a_complete_run_is_delivered_and_later_replaced(shop, remote):
    more = TO_FILES + '[[table]]\nname = "results_prices"\nwhere = "price:<0"\n'
    job = write_job(shop.url + "/product/{n}", more + str(remote), numbers=1)
    assert jobs.run_job(job).succeeded
    assert [statuses(name) for name in FILES[4:]] == [[]] * 4
    assert jobs.run_job(job).succeeded


def test_inputs_without_rows_deliver_nothing():
    Path("none.csv").write_text("query\n")
    job = write_job(NOWHERE, '[inputs]\nfile = "none.csv"\n[[deliver]]\nfile = "a.csv"')
    (stage,) = jobs.run_job(job).stages
    assert (stage.succeeded, "the inputs gave no tuple" in stage.message, Path("a.csv").exists()) == (
        False,
        True,
        False,
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("prices.csv", "name,price\nLamp,5\n"),
        ("prices.json", '{"_index": "shop", "_source": {"name": "Lamp"}}'),
        ("prices.xml", '<?xml version="1.0"?>\n<records><record/></records>'),
        ("prices.xlsx", None),
    ],
)
def test_a_file_that_is_not_elog_s_output_is_refused_before_the_run(name, content):
    Path(name).write_text(content) if content else openpyxl.Workbook().save(name)
    before, job = Path(name).read_bytes(), write_job(NOWHERE, f'[[deliver]]\nfile = "{{job}}{Path(name).suffix}"')
    for action in (jobs.check_job, jobs.run_job):
        with pytest.raises(elog.UsageError, match=rf":11: `deliver\[0\].file` would overwrite {name}, which is not"):
            action(job)
    assert Path(name).read_bytes() == before


def test_a_file_whose_name_only_the_run_knows_is_refused_when_it_is_delivered(shop, remote):
    Path("1.csv").write_text("mine\n")
    job = write_job(shop.url + "/product/{n}", f'[[deliver]]\nfile = "{{run}}.csv"\n{remote}', numbers=1)
    (stage,) = jobs.run_job(job).stages
    assert (stage.succeeded, "would overwrite 1.csv" in stage.message) == (False, True)
    assert Path("1.csv").rename("mine.csv").read_text() == "mine\n"
    assert jobs.retry_job(job).succeeded


def another_job(file, delivered):
    Path(file).parent.mkdir(exist_ok=True)
    source = f"[[source]]\nname = 'a'\nwrapper = '{Path('item.elog').absolute()}'\nurl = 'http://127.0.0.1:1/'"
    Path(file).write_text(f"name = 'other'\n{source}\n[[deliver]]\nfile = '{delivered}'")
    return file


def test_two_deliveries_may_not_share_a_file():
    Path("notes.toml").write_text("not [ a job")
    job = write_job(NOWHERE, '[[deliver]]\nfile = "out/{job}-{date}.csv"\n')
    jobs.check_job(another_job("other.toml", "out/{job}-{date}.csv"))
    another_job("other.toml", "./out/prices-{date}.csv")
    for own, other in ((job, "other.toml"), ("other.toml", job)):
        with pytest.raises(elog.UsageError, match=f"is also delivered by .*{other}"):
            jobs.check_job(own)
    with pytest.raises(elog.UsageError, match=r"`deliver\[1\].file` is that of an earlier delivery"):
        jobs.check_job(write_job(NOWHERE, '[[deliver]]\nfile = "a.csv"\n' * 2))


def test_a_job_in_another_folder_is_refused_the_file_for_as_long_as_the_first_delivers_it(shop, remote, monkeypatch):
    Path("first").mkdir()
    monkeypatch.chdir("first")
    job = write_job(shop.url + "/product/{n}", f'[[deliver]]\nfile = "../shared/a.csv"\n{remote}', numbers=1)
    assert jobs.run_job(job).succeeded
    other = another_job("../second/job.toml", "../shared/a.csv")
    with pytest.raises(elog.UsageError, match=r"is also delivered by .*first"):
        jobs.check_job(other)
    write_job(NOWHERE)
    assert jobs.check_job(other).stages == ["deliver 1"]


def test_a_database_that_refuses_a_row_keeps_what_it_had(shop, remote):
    job = write_job(shop.url + "/product/{n}", f'[[deliver]]\ndatabase = "target.db"\ninto = "copy"\n{remote}')
    shop.serve("/product/3", "", 404)
    jobs.run_job(job)
    with closing(sqlite3.connect("target.db")) as target:
        target.execute(
            "create trigger t before insert on copy when new._tuple = 3 begin select raise(abort, 'no'); end"
        )
    del shop.extra["/product/3"]
    assert not jobs.retry_job(job).succeeded
    assert copied("target.db", "_status") == [("success",), ("success",), ("error",)]


def test_a_job_in_an_event_loop_waits_for_a_busy_webhook_and_mails_what_another_refuses(shop, remote, monkeypatch):
    mails, posts = [], []

    class Mailbox:
        async def handle_DATA(self, server, session, envelope):
            mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    def busy_at_first(request):
        posts.append(request)
        return Reply(status=429 if len(posts) == 1 else 200, headers={"Retry-After": "1"})

    async def main():
        return jobs.run_job(write_job(shop.url + "/product/{n}", more + str(remote)))

    alerts = webhook(shop, monkeypatch)
    shop.extra["/busy"] = busy_at_first
    shop.serve("/s3cret", "", 410)
    monkeypatch.setenv("BUSY", shop.url + "/busy")
    monkeypatch.setenv("GONE", shop.url + "/s3cret")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    more = f"""
        [[deliver]]
        webhook_env = "BUSY"
        [[deliver]]
        webhook_env = "GONE"
        [alerts]
        webhook = {{ url_env = "HOOK_URL" }}
        email = {{ to = "me@example.com", from = "elog@example.com", host = "127.0.0.1", port = {port}, security = "none" }}
    """
    server = Controller(Mailbox(), hostname="127.0.0.1", port=port, server_hostname="localhost")
    server.start()
    try:
        run = asyncio.run(main())
    finally:
        server.stop()
    assert [stage.succeeded for stage in run.stages] == [True, False, True]
    assert posts[1].time - posts[0].time >= 1 and len(json.loads(posts[1].body)["records"]) == 3
    assert sum(request.path == "/s3cret" for request in shop.log) == 1
    assert [alert["details"] for body in alerts for alert in body["alerts"]] == [["HTTP 410"]]
    (mail,) = mails
    assert (mail["Subject"], "HTTP 410" in mail.get_content()) == (
        "[elog] prices, run 1: the stage `deliver 2` failed",
        True,
    )


def test_a_webhook_s_url_is_checked_before_the_run(monkeypatch):
    monkeypatch.setenv("HOOK_URL", "hooks.example/s3cret")
    with pytest.raises(
        elog.UsageError, match=r"webhook_env` cannot be used: its URL is not a valid http or https URL$"
    ):
        jobs.check_job(write_job(NOWHERE, '[[deliver]]\nwebhook_env = "HOOK_URL"'))
