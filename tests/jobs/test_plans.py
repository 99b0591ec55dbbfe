"""Workers, batches, alerts and schedules."""

import threading
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import elog
from elog import jobs
from elog.frontends.cli.commands.library import library_command
from elog.io.settings import SettingsTable
from elog.jobs.bundles import Task, TupleOutcome
from elog.jobs.dispatcher import MOST_IN_A_BATCH, Pace, Scaling
from elog.jobs.plan import Plan
from tests.jobs.helpers import last_run, until, webhook, write_job

pytestmark = pytest.mark.slow


def plan(**values):
    return Plan(SettingsTable(values, Path("job.toml"), ""), owns_workers=True)


def timings(count, seconds, waited=0.0):
    return [TupleOutcome(Task(1, 1, 0, {}), "success", "{}", 0, seconds=seconds, waited=waited)] * count


@given(st.floats(1, 1e7), st.floats(1, 1e5), st.integers(1, 16))
def test_the_workers_are_the_fewest_in_their_range_that_end_the_work_in_time(work, seconds_left, threads):
    workers = plan(workers=[2, 50]).workers_for(work, seconds_left, threads)
    assert 2 <= workers <= 50
    assert workers == 50 or work / (workers * threads) < seconds_left
    assert workers == 2 or work / ((workers - 1) * threads) > 0.79 * seconds_left


def test_a_run_past_its_deadline_gets_all_workers():
    assert plan(workers=[1, 7]).workers_for(100, -5, 4) == 7


def test_a_need_is_followed_only_once_it_has_lasted():
    scaling = Scaling(plan(scale_up_after="10s", scale_down_after="1m"), 2)
    needs = [(0, 9), (5, 2), (6, 9), (12, 4), (16, 9), (20, 1), (70, 2), (80, 1)]
    assert [scaling.follow(need, time) for time, need in needs] == [2, 2, 2, 2, 4, 4, 4, 2]


def test_retries_back_off_and_are_for_the_chosen_causes():
    assert [plan(retry_delay=10).delay_before_retry("error", True, n) for n in range(3)] == [10, 20, None]
    assert plan().delay_before_retry("error", False, 0) is plan().delay_before_retry("failure", False, 0) is None
    assert plan(retry_on=["failure"]).delay_before_retry("failure", False, 0) == 3


def test_batches_follow_the_measured_time_and_waits_at_the_gate_call_for_no_workers():
    pace = Pace(100_000, 5, window=4)
    assert pace.batch_size(4) == 1
    pace.learn(timings(500, 0.0001), 6)
    assert (pace.batch_size(4), pace.window) == (MOST_IN_A_BATCH, 5)
    pace.learn(timings(500, 10, waited=9.9), 6)
    assert (pace.batch_size(4), pace.window, round(pace.work_seconds, 2)) == (1, 4, 0.1)


def test_cron_lines_keep_local_time_across_a_change_of_the_clocks():
    times = plan(schedule="30 6 * * *", timezone="Europe/Vienna").schedule.times_after(
        datetime(2026, 3, 28, tzinfo=UTC)
    )
    assert [f"{time.astimezone(UTC):%d %H:%M}" for time in islice(times, 2)] == ["28 05:30", "29 04:30"]


def test_alerts_tell_of_lateness_errors_and_a_job_that_cannot_run(shop, remote, monkeypatch):
    bodies = webhook(shop, monkeypatch)
    shop.serve("/product/2", "", 404)
    more = '[plan]\ncycle = "1ms"\n[alerts.webhook]\nurl_env = "HOOK_URL"'
    jobs.run_job(job := write_job(shop.url + "/product/{n}", more + str(remote)))
    Path("item.elog").write_text("broken(")
    with pytest.raises(elog.UsageError):
        jobs.run_job(job)
    assert [alert["headline"] for body in bodies for alert in body["alerts"]] == [
        "prices, run 1: has overrun its cycle",
        "prices, run 1: 1 of 3 tuples of shop did not succeed",
        "prices: stopped",
    ]
    assert bodies[1]["alerts"][0]["details"] == ["tuple 2: HTTP 404"]


def test_the_schedule_runs_the_monitor_again_and_again(shop):
    write_job("")
    for arguments in (["init", "lib"], ["add", "item.elog", f"{shop.url}/product/1", "-L", "lib"]):
        assert CliRunner().invoke(library_command, arguments).exit_code == 0
    Path("job.toml").write_text('name = "watch"\n[monitor]\nlibrary = "lib"\n[plan]\nschedule = "* * * * * *"')
    events, stop = [], threading.Event()

    def note(event):
        events.append(event)
        if "ended" in event:
            shop.serve("/product/1", "<p>All new</p>")
        if sum("ended" in event for event in events) == 2:
            Path("job.toml").write_text('name = "watch"\n[monitor]\nlibrary = "lib"\n[plan]\nschedule = "0 0 29 2 *"')
            stop.set()

    jobs.schedule_jobs(["job.toml"], on_event=note, stop=stop)
    until(lambda: last_run().state != "running")
    with jobs.open_ledger("job.toml") as ledger:
        assert [(stage.succeeded, stage.message[:20]) for n in (1, 2) for stage in ledger.run(n).stages] == [
            (True, "1 wrapper: 1 success"),
            (False, "1 wrapper: 1 failure"),
        ]
    assert "watch: ended with the exit status 1; see watch.log" in events
