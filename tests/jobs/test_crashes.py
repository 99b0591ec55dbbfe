"""Real processes are killed in mid-run, on the local cluster that a job gets by default."""

import json
import signal
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from elog import jobs
from tests.jobs.helpers import (
    Turnstile,
    exported,
    family,
    has_ended,
    job_command,
    last_run,
    runner,
    sql,
    tuples,
    until,
    write_job,
)
from tests.support import command

pytestmark = pytest.mark.services
ONE_WORKER = "[plan]\nworkers = 1\nretry_delay = 0\n"


def assert_each_once(shop, count):
    names = [product.name for product in shop.products[:count]]
    assert [record["name"] for record in exported()] == names
    assert sql("select name from results_prices order by _tuple") == [(name,) for name in names]
    assert (last_run().id, last_run().count("success"), last_run().state) == (1, count, "finished")


def workers_of(child):
    """The children of its fork server."""
    found = []
    for member in family(child):
        with suppress(psutil.Error):
            found += [member] if "forkserver" in " ".join(member.parent().cmdline()) else []
    return found


def test_a_killed_runner_s_run_resumes_at_once_and_nothing_is_lost_or_doubled(shop, database, monkeypatch):
    monkeypatch.setenv("LEDGER", database)
    write_job(shop.url + "/product/{n}", ONE_WORKER, top='database_env = "LEDGER"', numbers=60)
    turnstile = Turnstile(shop, 31)
    with runner() as child:
        until(lambda: len(turnstile.held) == 4 and last_run().count("done"))
        with pytest.raises(jobs.BusyError, match="being run by another process"):
            jobs.run_job("job.toml")
        assert last_run().state == "running"
        members = [psutil.Process(child.pid), *family(child)]
        listening = [c.laddr.ip for m in members for c in m.net_connections() if c.status == psutil.CONN_LISTEN]
        assert set(listening) == {"127.0.0.1"}
        child.kill()
        until(lambda: all(map(has_ended, members)))  # no worker is left behind
    until(lambda: last_run().state == "interrupted")
    stored = [record["_source"].removeprefix(shop.url) for record in exported()]
    turnstile.open()
    assert command("job", "run", "job.toml").returncode == 0
    assert_each_once(shop, 60)
    assert {Counter(shop.requested())[path] for path in stored} == {1}


def test_a_killed_worker_is_replaced_and_loses_its_places_at_the_gate(shop):
    write_job(shop.url + "/product/{n}", ONE_WORKER, source="concurrency = 2\ntimeout = 100", numbers=40)
    turnstile = Turnstile(shop, 21)
    with runner() as child:
        until(lambda: len(turnstile.held) == 2)
        (worker,) = workers_of(child)
        worker.kill()
        until(lambda: len(turnstile.held) == 4)
        turnstile.open()
        assert child.wait(120) == 0
    assert_each_once(shop, 40)


def test_a_tuple_that_kills_or_hangs_its_workers_fails_alone(shop):
    Path("plugin.py").write_text(
        "import os, time, elog\nregistry = elog.Registry()\n"
        "@registry.function\ndef checked(name):\n"
        "    if name.endswith('102'): os._exit(1)\n"
        "    while name.endswith('105'): time.sleep(1)\n"
        "    return name\n"
    )
    Path("risky.elog").write_text('@model { name: text } name(S, Y) :- root(S), subelem(S, "//h1", X), Y = checked(X).')
    plan = ONE_WORKER + "retries = 0\ntime_limit = 3"
    write_job(shop.url + "/product/{n}", plan, top='plugins = "plugin.py"', numbers=6, wrapper="risky.elog")
    assert command("job", "run", "job.toml").returncode == 1
    problems = {item.number: item.problem for item in tuples() if item.state != "success"}
    assert problems.keys() == {2, 5}
    assert "each worker that ran it died" in problems[2]
    assert "took more than 3 s" in problems[5]


def test_a_killed_browser_is_replaced_and_its_tuple_retried(shop, chromium):
    Path("flow.py").write_text(
        'MODEL = "@model { name: text  greeting: text }"\n'
        "def start(page, n: int):\n"
        "    page.emit(greeting=page.find('//p'))\n"
        f"    page.go(f'{shop.url}/product/{{n}}')\n"
        "    page.emit(name=page.find('//h1'))\n"
    )
    start = shop.serve("/start", "<p>Hello", headers={"Set-Cookie": "visitor=1"})
    write_job(start, ONE_WORKER + "[cluster]\nbrowsers = 1", numbers=4, wrapper="flow.py")
    turnstile = Turnstile(shop, 3)
    with runner() as child:
        until(lambda: turnstile.held or child.poll() is not None)
        assert child.poll() is None, child.stderr.read()
        browsers = [member for member in family(child) if "chrom" in member.name()]
        next(member for member in browsers if member.parent() not in browsers).kill()
        turnstile.open()
        assert child.wait(120) == 0, child.stderr.read()
    assert_each_once(shop, 4)
    (retried,) = [item for item in tuples() if len(item.attempts) > 1]
    assert "browser" in retried.attempts[0].problem
    # No tuple sees the cookie that the one before it was given.
    assert [request.cookie("visitor") for request in shop.log if request.path == "/start"] == [""] * 5


def test_workers_come_and_go_as_tuples_take_longer_or_shorter_and_ctrl_c_leaves_the_run_resumable(shop):
    shop.fail("slow", times=None, seconds=0.5)
    plan = '[plan]\ncycle = "10m"\ntuple_time = 0.001\nworkers = [1, 2]\nscale_up_after = 0\nscale_down_after = 0\n'
    write_job(shop.url + "/product/1?n={n}", plan + "[cluster]\nthreads = 1", source="delay = 0.05", numbers=1200)

    def present():
        status = json.loads(job_command("status", "job.toml", "--format", "json"))
        threads = [worker["threads"] for worker in status["workers"] if worker["is_present"]]
        return status["state"], status["planned_workers"], threads

    with runner() as child:
        until(lambda: shop.log and sql("select count(distinct worker) from elog_attempts") == [(2,)])
        until(lambda: present() == ("running", 2, [1, 1]))
        shop.faults.clear()
        until(lambda: len(workers_of(child)) == 1 and present() == ("running", 1, [1]))
        done = last_run().count("done")
        until(lambda: last_run().count("done") > done)
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == 130
        assert [line for line in child.stderr if not line.startswith(("prices, run 1", "elog: stopped"))] == []
    assert sql("select distinct state from elog_tuples order by 1") == [("success",), ("waiting",)]
    assert (last_run().state, jobs.cancel_job("job.toml").state) == ("interrupted", "cancelled")


def test_sigterm_stops_the_scheduler_with_its_run_and_a_runner_whose_workers_are_starting(shop):
    write_job(shop.url + "/product/{n}", ONE_WORKER + 'schedule = "* * * * * *"', numbers=20)
    turnstile = Turnstile(shop, 11)

    def terminate(child):
        members = family(child)
        child.terminate()
        assert child.wait(60) == 130
        until(lambda: all(map(has_ended, members)))
        assert (last_run().id, last_run().state) == (1, "interrupted")
        return child.stderr.read()

    with runner("schedule", "job.toml") as child:
        until(lambda: turnstile.held and last_run().count("done"))
        assert terminate(child).endswith("prices: stopped; its run is resumed when the scheduler starts again\n")
    assert "Traceback" not in Path("prices.log").read_text()
    with runner() as child:
        while not workers_of(child):  # without a pause, as a worker is up within a moment
            assert child.poll() is None
        assert terminate(child).endswith("elog: stopped; `elog job run job.toml` resumes the run\n")
    turnstile.open()
    assert jobs.run_job("job.toml").succeeded
    assert_each_once(shop, 20)
