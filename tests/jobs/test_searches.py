"""A saved query as a job, which tells of new hits only."""

import csv
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from webshop.routes import Reply

import elog
from elog import jobs
from tests.federation.kit import copy_example
from tests.jobs.helpers import webhook


@pytest.fixture
def bodies(webshop, tmp_path, monkeypatch):
    copy_example(tmp_path, webshop)
    return webhook(webshop, monkeypatch)


def write_job(more='[[deliver]]\nwebhook_env = "HOOK_URL"', plan="retries = 0", query="lamp", top=""):
    Path("job.toml").write_text(
        f'name = "lamps"\n{top}\n[search]\nfile = "sources.toml"\nquery = "{query}"\n[plan]\n{plan}\n{more}'
    )


def stock(statement):
    with closing(sqlite3.connect("stock.db")) as connection, connection:
        connection.execute(statement)


def told(bodies, run=jobs.run_job):
    bodies.clear()
    run("job.toml")
    return sorted(record.get("title") or f"({record['_source']})" for body in bodies for record in body["records"])


@pytest.mark.parametrize("keep", ["", "keep = 1"])
def test_only_new_hits_are_told_also_while_a_source_is_down_and_after_it(bodies, webshop, database, monkeypatch, keep):
    monkeypatch.setenv("LEDGER", database)
    write_job(plan=f"retries = 0\n{keep}", top='database_env = "LEDGER"')
    assert len(told(bodies)) == 10
    assert (told(bodies), bodies) == ([], [])

    webshop.fail("500", "/api/search", times=None)
    stock("insert into articles values (50, 'Floor lamp', null, 5, 'A1')")
    assert told(bodies) == ["(shop)", "Floor lamp"]
    # Neither a changed row is new, nor what the source that is down has already given.
    stock("update articles set price = 4 where id = 50")
    stock("insert into articles values (20, 'Fjordic Lamp', '2000000000206', 5, 'A1')")
    Path("manuals/altura-kettle.html").write_text("<h1>A lamp, rewritten</h1>")
    assert told(bodies) == []
    stock("delete from articles where id = 20")
    assert told(bodies) == []

    webshop.faults.clear()
    Path("manuals/new.html").write_text("<h1>Lamp care</h1>")
    assert told(bodies) == ["Lamp care"]
    assert told(bodies) == []


@pytest.mark.parametrize("keep", ["", "keep = 1"])
def test_a_hit_that_was_gone_for_a_while_is_not_new(bodies, keep):
    write_job(plan=keep)
    stock("insert into articles values (50, 'Floor lamp', null, 5, 'A1')")
    assert "Floor lamp" in told(bodies)
    stock("delete from articles where id = 50")
    for _ in range(4):
        stock("update articles set price = price + 1")
        assert told(bodies) == []
    stock("insert into articles values (50, 'Floor lamp', null, 4, 'A1'), (51, 'Wall lamp', null, 4, 'A1')")
    assert told(bodies) == ["Wall lamp"]
    with jobs.open_ledger("job.toml") as ledger:
        assert [run for run in range(1, 7) if any(ledger.results(run))] == ([1, 5, 6] if keep else [1, 2, 3, 4, 5, 6])


def test_a_source_that_is_never_whole_tells_of_each_hit_once(bodies):
    write_job(plan="keep = 1")
    Path("manuals/bad.pdf").write_text("%PDF-1.7")
    assert len(told(bodies)) == 11
    Path("manuals/new.html").write_text("<h1>Lamp care</h1>")
    assert [told(bodies) for _ in range(3)] == [["(manuals)", "Lamp care"], [], []]
    assert not jobs.run_job("job.toml").succeeded


def test_by_default_a_row_is_new_by_its_primary_key_unless_another_source_has_told_of_it(bodies):
    Path("sources.toml").write_text(Path("sources.toml").read_text().replace('duplicates = ["ean"]', ""))
    write_job()
    told(bodies)
    stock(
        "insert into articles values (51, 'Second lamp', '2000000000268', 5, 'A1'), (52, 'Known lamp', '2000000000206', 5, 'A1')"
    )
    assert told(bodies) == ["Second lamp"]


def test_hits_that_a_failed_delivery_missed_come_with_the_next(bodies, webshop):
    write_job()
    told(bodies)
    receiver, webshop.extra["/hook"] = webshop.extra["/hook"], lambda _: Reply(status=400)
    stock("insert into articles values (50, 'Floor lamp', null, 5, 'A1')")
    failed = jobs.run_job("job.toml")
    webshop.extra["/hook"] = receiver
    assert (failed.succeeded, told(bodies)) == (False, ["Floor lamp"])
    assert told(bodies, lambda file: jobs.retry_job(file, failed.id)) == told(bodies) == []


def test_a_source_that_is_down_is_retried(bodies, webshop):
    write_job(plan="retries = 1\nretry_delay = 0")
    webshop.fail("500", "/api/search", times=2)
    run = jobs.run_job("job.toml")
    assert (run.succeeded, run.count("retries")) == (True, 1)


def test_files_and_alerts_tell_of_new_hits_only(bodies):
    write_job(
        '[[deliver]]\nfile = "new-{run}.csv"\n[[deliver]]\nfile = "latest.csv"\n[alerts.webhook]\nurl_env = "HOOK_URL"',
        query="gannet lamp",
    )
    jobs.run_job("job.toml")
    assert len(list(csv.DictReader(Path("latest.csv").read_text().splitlines()))) == 2
    jobs.run_job("job.toml")
    assert [path.name for path in Path().glob("new-*")] == ["new-1.csv"]
    assert list(csv.DictReader(Path("latest.csv").read_text().splitlines())) == []
    (body,) = bodies
    assert (body["text"], body["alerts"][0]["details"][0][:16]) == ("lamps, run 1: 2 new hits", "Gannet Lamp L114")
    stock("insert into articles values (50, 'Gannet floor lamp', null, 5, 'A1')")
    assert jobs.run_job("job.toml").succeeded
    assert "Gannet floor lamp" in Path("latest.csv").read_text()


def test_a_field_that_no_source_turns_out_to_have_ends_the_run_with_errors(bodies):
    write_job(query="prize:5")
    run = jobs.run_job("job.toml")
    with jobs.open_ledger("job.toml") as ledger:
        assert (run.state, run.count("error")) == ("finished", 3)
        assert "did you mean `price`" in ledger.tuples(run.id)[0].problem


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ({"query": "(lamp"}, "`search.query` cannot be used"),
        ({"more": "[inputs]\nfile = 'a.csv'"}, r"`inputs` does not go with \[search]"),
        ({"more": "[[deliver]]\ndatabase = 'a.db'"}, r"does not go with \[search]"),
        ({"more": "[[deliver]]\nfile = '{date}.csv'"}, "needs {run} or {time}"),
    ],
)
def test_a_fault_in_the_job_is_named(bodies, job, message):
    write_job(**job)
    with pytest.raises(elog.UsageError, match=message):
        jobs.check_job("job.toml")
