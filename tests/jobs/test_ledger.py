"""The ledger alone, on SQLite and on PostgreSQL."""

import json
import random
import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import MetaData, Table, func, select

import elog
from elog.io.database import StorageError, open_engine, reading, upgrade
from elog.io.settings import SettingsTable
from elog.jobs import BusyError, Ledger
from elog.jobs.bundles import FailedPage, TupleOutcome
from elog.jobs.ledger import schema
from elog.jobs.ledger import writer as writing
from elog.jobs.ledger.schema import provide
from elog.jobs.ledger.writer import RunWriter, ask_to_cancel, create_run
from elog.jobs.plan import Plan

MODEL = elog.compile('@model { n: int } n(S, X) :- root(S), subelem(S, "//b", X).').model
PLAN = Plan(SettingsTable({"retry_delay": 0}, Path("job.toml"), ""), owns_workers=True)


@pytest.fixture
def ledger(database):
    with Ledger(database, "prices") as ledger:
        yield ledger


def begin(ledger, count):
    rows = (("shop", {"n": str(n)}) for n in range(1, count + 1))
    return take_over(ledger, create_run(ledger, {"shop": ("v1", MODEL)}, ["n"], rows))


def take_over(ledger, run):
    with ledger.engine.begin() as connection:
        table = provide(connection, "numbers", {"n": "int"})
    return RunWriter(ledger, run, {"numbers": table})


def outcome(task, status="success", **more):
    rows = {"numbers": [{"n": task.number}]} if status != "error" else {}
    return TupleOutcome(task, status, json.dumps({"n": task.number, "_status": status}), 1e9, **{"rows": rows} | more)


def store(writer, outcomes):
    return writer.store("shop", "v1", outcomes, PLAN)


def numbers(ledger):
    with reading(ledger.engine) as connection:
        return sorted(connection.exec_driver_sql("select n from numbers").scalars())


def test_the_migrations_make_the_tables_that_the_code_expects(ledger):
    with reading(ledger.engine) as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, schema.metadata) == []


@pytest.mark.parametrize("seed", range(3))
def test_whatever_is_repeated_lost_or_late_each_tuple_counts_once(ledger, seed):
    dice, writer, sent = random.Random(seed), begin(ledger, 30), []
    while ledger.run().count("done") < 30:
        match dice.randrange(8):
            case 0:
                writer = take_over(ledger, writer.run)  # a crash; what was under way may still arrive
            case 1 | 2 | 3:
                sent += writer.claim("shop", dice.randint(1, 9))
            case _:
                arrivals = dice.choices(sent[-15:], k=8) if sent else []
                store(
                    writer, [outcome(t, "error", is_down=True) if dice.random() < 0.3 else outcome(t) for t in arrivals]
                )
    items, run = ledger.tuples(writer.run), ledger.run()
    assert [(r.number, r.record["_status"]) for r in ledger.results(run.id)] == [(t.number, t.state) for t in items]
    assert numbers(ledger) == [item.number for item in items if item.state == "success"]
    assert run.count("success") == len(numbers(ledger))
    assert run.count("attempts") == sum(len(item.attempts) for item in items) == 30 + run.count("retries")


def test_a_result_and_its_state_are_stored_together_or_not_at_all(ledger):
    writer = begin(ledger, 2)
    first, second = writer.claim("shop", 2)
    with pytest.raises(StorageError):
        store(writer, [outcome(first), outcome(second, rows={"numbers": [{"n": 2, "_row": None}]})])
    assert [(item.state, item.attempts) for item in ledger.tuples(writer.run)] == [("running", [])] * 2
    assert (list(ledger.results(writer.run)), numbers(ledger), ledger.run().count("done")) == ([], [], 0)


def test_a_runner_that_has_been_replaced_writes_nothing(ledger):
    old = begin(ledger, 1)
    tasks = old.claim("shop", 1)
    take_over(ledger, old.run).claim("shop", 1)
    with pytest.raises(BusyError):
        store(old, list(map(outcome, tasks)))
    assert numbers(ledger) == []


def test_the_lock_is_one_job_s_and_tells_running_from_interrupted(ledger, database):
    begin(ledger, 1)
    with Ledger(database, "prices") as other, Ledger(database, "news") as news, ledger.held():
        assert (other.run().state, news.is_held()) == ("running", False)
        with pytest.raises(BusyError), other.held():
            pass
    with ledger.held():
        ask_to_cancel(ledger, 1)
        assert RunWriter(ledger, 1).is_cancelled()


def test_a_fault_in_the_last_input_leaves_no_run(ledger):
    def rows():
        yield from [("shop", {})] * 2500
        raise elog.InputError("a bad row")

    with pytest.raises(elog.InputError):
        create_run(ledger, {"shop": ("v1", MODEL)}, [], rows())
    assert ledger.runs() == []


def test_odd_text_is_kept_and_failed_pages_are_bounded(ledger, monkeypatch):
    monkeypatch.setattr(writing, "MAX_PAGES", 2)
    monkeypatch.setattr(writing, "RUNS_WITH_PAGES", 1)
    writer, page = begin(ledger, 3), FailedPage("http://shop.example/\0", None, b"\xff\0<p>", False)
    store(writer, [outcome(t, "failure", problem="'; drop--\0\ud800", page=page) for t in writer.claim("shop", 3)])
    assert [(t.problem, t.has_page) for t in ledger.tuples(1)] == [("'; drop--\ufffd\ufffd", n < 2) for n in range(3)]
    assert (ledger.page(1, 2).body, ledger.page(1, 10**30)) == (page.body, None)
    begin(ledger, 1)
    assert ledger.page(1, 2) is None


def test_health_goes_back_over_runs_whose_tuples_are_gone(ledger):
    for status in ("success", "failure"):
        writer = begin(ledger, 2)
        store(writer, [outcome(task, status, loads=3) for task in writer.claim("shop", 2)])
        writer.close("finished")
    assert writer.prune(1) == 1
    assert [(t.run, t.success, t.failure, t.loads) for t in ledger.health()["shop"]] == [(1, 2, 0, 6), (2, 0, 2, 6)]
    with reading(ledger.engine) as connection:
        assert connection.scalar(select(func.count()).select_from(schema.results)) == 2
    assert (ledger.tuples(1), numbers(ledger)) == ([], [1, 1, 2, 2])


def test_a_table_gains_columns_but_is_never_retyped_or_taken_over(ledger):
    with ledger.engine.begin() as connection:
        provide(connection, "offers", {"name": "text"})
        connection.exec_driver_sql("create table mine (name text)")
        for _ in range(2):
            provide(connection, "offers", {"select": "number", "a": "int", "b": "bool", "c": "date"})
        with pytest.raises(StorageError, match="has the column name as TEXT"):
            provide(connection, "offers", {"name": "int"})
        with pytest.raises(StorageError, match="was not made by a job"):
            provide(connection, "mine", {"name": "text"})


def test_a_cancelled_run_counts_each_tuple_by_the_result_that_it_has(ledger):
    writer = begin(ledger, 4)
    first, second, third, _ = writer.claim("shop", 4)
    store(writer, [outcome(first), outcome(second, "failure"), outcome(third, "error", is_down=True)])
    for _ in range(2):
        writer.close("cancelled")
        assert [item.state for item in ledger.tuples(1)] == ["success", "failure", "error", "waiting"]
        assert ledger.run().summary() == "prices, run 1: cancelled; 1 success, 1 failure, 1 error, 1 to go"
        assert ([result.number for result in ledger.results(1)], numbers(ledger)) == ([1, 2, 3], [1, 2])
        writer.reopen(["failure", "error"])
        assert len(writer.claim("shop", 2)) == 2


def test_a_run_s_time_is_that_of_its_runners(ledger, monkeypatch):
    clock = SimpleNamespace(now=0, time=time.time)
    clock.monotonic = lambda: clock.now
    monkeypatch.setattr(writing, "time", clock)
    writer = begin(ledger, 1)
    clock.now = 10
    writer.report([])  # and then it is killed
    clock.now = 5000
    writer = take_over(ledger, writer.run)
    clock.now = 5003
    writer.close("finished")
    assert ledger.run().seconds == 13


def test_readers_do_not_take_each_other_for_a_runner():
    with Ledger("jobs.db", "prices") as ledger, ThreadPoolExecutor(4) as pool:
        assert not ledger.is_held()
        assert not list(Path().glob("*.lock"))
        with ledger.held():
            pass
        assert not any(pool.map(lambda _: ledger.is_held(), range(200)))


def load_first_schema(database):
    """The sample's rows, in the tables that the first migration makes on PostgreSQL."""
    with closing(sqlite3.connect("sample.db" if "://" in database else database)) as connection:
        connection.executescript(Path(__file__).with_name("ledger-0001.sql").read_text())
    if "://" not in database:
        return
    (first := Path("migrations")).mkdir()
    shutil.copy(schema.MIGRATIONS / "0001_first_tables.py", first)
    sample, server, tables = open_engine("sample.db"), open_engine(database), MetaData()
    upgrade(server, first, schema.VERSION_TABLE)
    tables.reflect(sample, only=lambda name, _: name not in (schema.VERSION_TABLE, "results_prices"))
    with reading(sample) as old, server.begin() as new:
        new.exec_driver_sql("set local time zone 'UTC'")
        for table in tables.sorted_tables:
            rows = map(dict, old.execute(table.select()).mappings())
            schema.insert_rows(new, Table(table.name, MetaData(), autoload_with=new), rows)
    sample.dispose(), server.dispose()


def test_a_ledger_of_the_first_schema_opens_whole_and_is_the_job_s_of_its_name(database):
    load_first_schema(database)
    for name in ("prices", "renamed"):
        with Ledger(database, name, file=Path("job.toml"), create=False) as ledger:
            run = ledger.run()
            assert run.summary() == "prices, run 1: finished; 1 success, 1 error"
            assert (run.input_names, run.seconds) == (["n"], pytest.approx(5.976, abs=0.01))
            assert [(item.inputs["n"], item.problem) for item in ledger.tuples(1)] == [("1", None), ("999", "HTTP 404")]
            assert next(ledger.results(1)).record["price"]["amount"] == Decimal("55.86")
            assert [field.key for field in ledger.models(1)["shop"].fields] == ["name", "price"]
            assert (b"Not found" in ledger.page(1, 2).body, ledger.workers(1)[0].threads) == (True, 4)
