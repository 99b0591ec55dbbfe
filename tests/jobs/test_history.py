"""What a job has stored stays its own, and stays whole, when the job changes."""

import csv
import io
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from sqlalchemy import text

from elog import UsageError, jobs
from elog.frontends.cli.commands.job import job_command as job_commands
from elog.io.database import open_engine, reading, writing
from elog.jobs.ledger.writer import RunWriter, create_run
from tests.jobs.helpers import ITEM, exported, job_command, sql, write_job
from tests.postgres import new_database

URL = "http://127.0.0.1:1/{n}"


def add_run(file):
    with jobs.open_ledger(file, create=True) as ledger, ledger.held():
        run = create_run(ledger, {}, [], [])
        RunWriter(ledger, run).close("finished")
        return run


def runs_of(file):
    with jobs.open_ledger(file) as ledger:
        return [run.id for run in ledger.runs()]


def change(file, old, new):
    Path(file).write_text(Path(file).read_text().replace(old, new))


def csv_rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


@pytest.mark.parametrize("top", ["", 'database_env = "LEDGER"'], ids=["default", "named"])
def test_runs_follow_a_new_name_and_a_new_file_and_not_a_copy(top, database, monkeypatch):
    monkeypatch.setenv("LEDGER", database)
    add_run(write_job(URL, top=top))
    shutil.copy("job.toml", "copy.toml")
    assert runs_of("copy.toml") == []
    with jobs.open_ledger("job.toml") as ledger, ledger.held():
        add_run("copy.toml")
    change("job.toml", '"prices"', '"costs"')
    assert runs_of("job.toml") == [1]
    Path("job.toml").rename("costs.toml")
    add_run("costs.toml")
    assert (runs_of("costs.toml"), runs_of("copy.toml")) == ([3, 1], [2])


def test_a_folder_moves_with_its_runs_and_each_job_has_its_own_log(tmp_path):
    add_run(write_job(URL))
    add_run(shutil.copy("job.toml", "copy.toml"))
    change("job.toml", '"prices"', '"costs"')
    shutil.copy("prices.db", "backup.db")
    Path("notes.db").write_text("no database")
    moved = Path(shutil.copytree(".", tmp_path.with_name(tmp_path.name + " #moved?")))
    assert (runs_of(moved / "job.toml"), runs_of(moved / "copy.toml")) == ([1], [2])
    found = [jobs.read_job(moved / name) for name in ("job.toml", "copy.toml")]
    assert [(job.database, job.log.name) for job in found] == [
        ("prices.db", "prices.log"),
        ("prices.db", "prices~2.log"),
    ]


def test_jobs_at_one_path_on_two_machines_are_told_apart_by_their_names(postgres_server, monkeypatch):
    monkeypatch.setenv("LEDGER", new_database(postgres_server))
    add_run(write_job(URL, top='database_env = "LEDGER"'))
    monkeypatch.setattr("socket.gethostname", lambda: "another-host")
    change("job.toml", '"prices"', '"news"')
    assert (add_run("job.toml"), runs_of("job.toml")) == (2, [2])
    change("job.toml", '"news"', '"prices"')
    assert runs_of("job.toml") == [1]


def test_a_whole_job_is_run_changed_and_retried_with_names_that_postgresql_reserves(
    shop, remote, database, monkeypatch
):
    monkeypatch.setenv("LEDGER", database)
    long = "a" * 70
    Path("box.elog").write_text(ITEM.replace("name", "xmin"))
    shop.serve("/product/2", "Gone", 404)
    more = f'{long}1 = ["x"]\n{long}2 = ["y"]\n[[deliver]]\ndatabase_env = "LEDGER"\ninto = "copy"\n'
    more += '[[deliver]]\nfile = "rows.csv"\ntable = "results_prices"\n'
    job = write_job(shop.url + "/product/{n}", more + str(remote), top='database_env = "LEDGER"', wrapper="box.elog")
    assert jobs.run_job(job).summary() == "prices, run 1: finished; 2 success, 1 error"

    shop.extra.clear()
    change("box.elog", "xmin", "ctid")
    change(job, "prices", "costs")
    assert jobs.retry_job(job).succeeded
    first, second, third = (product.name for product in shop.products[:3])
    expected = [(first, ""), ("", second), (third, "")]
    assert [(row["xmin"], row["ctid"]) for row in csv_rows(job_command("export", job, "--format", "csv"))] == expected
    rows = csv_rows(Path("rows.csv").read_bytes())
    assert [(row["xmin"], row["ctid"]) for row in rows] == expected
    assert [value for name, value in rows[0].items() if name.startswith("input_a")] == ["x", "y"]
    end = "_" if "://" in database else ""
    with reading(engine := open_engine(database)) as connection:
        for table in ("results_costs", "copy"):
            query = f"select coalesce(xmin{end}, ''), coalesce(ctid{end}, '') from {table} order by _tuple"
            assert list(map(tuple, connection.execute(text(query)))) == expected
    engine.dispose()


def test_a_field_that_no_result_has_any_more_is_not_exported(shop, remote):
    job = write_job(shop.url + "/product/{n}", remote)
    change("item.elog", "//h1", "//h6")
    assert jobs.run_job(job).count("failure") == 3
    Path("item.elog").write_text(ITEM.replace("name", "title"))
    assert jobs.retry_job(job).succeeded
    assert {"name", "title"} & csv_rows(job_command("export", job, "--format", "csv"))[0].keys() == {"title"}


def test_results_of_two_shapes_are_exported_only_as_json(shop, remote):
    shop.serve("/product/2", "Gone", 404)
    job = write_job(shop.url + "/product/{n}", remote, top="table = []")
    jobs.run_job(job)
    shop.extra.clear()
    change("item.elog", "price: price", "price: text")
    assert jobs.retry_job(job).succeeded
    assert len(job_command("export", job).splitlines()) == 3
    with jobs.open_ledger(job) as ledger, pytest.raises(UsageError, match="had in run 1 disagree about `price`"):
        jobs.export(ledger, 1, io.BytesIO(), "csv")


def test_a_retry_that_gets_nothing_leaves_the_partial_result(shop, remote):
    shop.serve("/1", "<h1>No price</h1>")
    jobs.run_job(job := write_job(shop.url + "/{n}", remote, numbers=1))
    shop.serve("/1", "Keep out", 403)
    assert jobs.retry_job(job).summary() == "prices, run 1: finished; 1 failure"
    assert ([record["name"] for record in exported()], sql("select name from results_prices")) == (
        ["No price"],
        [("No price",)],
    )


def test_an_export_that_is_unfinished_or_has_no_data_replaces_no_file(shop, remote):
    def export():
        return CliRunner().invoke(job_commands, ["export", job, "-o", "out.csv"]).exit_code

    job = write_job(shop.url + "/product/{n}", f"[plan]\nretries = 0{remote}")
    assert jobs.run_job(job).succeeded and export() == 0
    whole = Path("out.csv").read_bytes()
    with jobs.open_ledger(job) as ledger, writing(ledger.engine) as connection:
        connection.execute(text("update elog_runs set state = 'cancelled'"))
        connection.execute(text("update elog_sources set total = total + 2"))
    assert (export(), Path("out.csv").read_bytes()) == (1, whole)
    rows = csv_rows(Path("out.partial.csv").read_bytes())
    assert [row["_status"] for row in rows] == ["success"] * 3 + ["error"]
    assert "is cancelled, and lacks the results of 2 tuples" in rows[-1]["_problems"]
    write_job(shop.url + "/nowhere/{n}", f"[plan]\nretries = 0{remote}")
    assert jobs.run_job(job).count("error") == 3
    assert (export(), Path("out.csv").read_bytes()) == (1, whole)
