"""Cron lines where the clocks change, and runners that die."""

import os
import threading
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import islice, takewhile
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elog import jobs
from elog.jobs.plan import Schedule
from tests.jobs.helpers import write_job

# Among them are changes at midnight, by half an hour and by two hours, and a winter time that is the exception.
ZONES = [
    *("Europe/Vienna", "Europe/Dublin", "America/New_York", "America/Havana", "America/Santiago", "America/Nuuk"),
    *("Africa/Cairo", "Asia/Beirut", "Australia/Lord_Howe", "Pacific/Chatham", "Antarctica/Troll"),
]
STEP, DAY = timedelta(minutes=15), timedelta(days=1)


@cache
def changes(zone):
    days = [datetime(2025, 1, 1, tzinfo=UTC) + n * DAY for n in range(365)]
    return [day for day in days if day.astimezone(zone).utcoffset() != (day + DAY).astimezone(zone).utcoffset()]


def by_watching_the_clock(zone, hours, minutes, start, end):
    """An hourly line starts whenever the clock shows its time; another, when the clock first reaches or passes it."""
    reached = start.astimezone(zone).replace(tzinfo=None)
    while (start := start + STEP) <= end:
        shown = start.astimezone(zone).replace(tzinfo=None)
        passed = [shown] if len(hours) == 24 else [shown - n * STEP for n in range((shown - reached) // STEP)]
        reached = max(reached, shown)
        if any(time.hour in hours and time.minute in minutes for time in passed):
            yield start


@settings(max_examples=150)
@given(
    st.sampled_from(ZONES).map(ZoneInfo),
    st.integers(0, 1),
    st.sets(st.sampled_from([22, 23, 0, 1, 2, 3, 4]), min_size=1) | st.just(set(range(24))),
    st.sets(st.sampled_from([0, 15, 30, 45]), min_size=1),
    st.sampled_from(["", "0 "]),
)
def test_a_time_comes_once_from_whatever_moment_it_is_asked(zone, change, hours, minutes, seconds):
    day = changes(zone)[change]
    start, end = day - DAY, day + 2 * DAY
    schedule = Schedule(f"{seconds}{','.join(map(str, minutes))} {','.join(map(str, hours))} * * *", zone)
    expected = list(by_watching_the_clock(zone, hours, minutes, start, end + DAY))
    times = (time.astimezone(UTC) for time in schedule.times_after(start))
    assert list(takewhile(lambda time: time <= end + DAY, times)) == expected
    for moment in (day + n * timedelta(minutes=25) for n in range(-6, 64)):
        assert next(schedule.times_after(moment)).astimezone(UTC) == next(time for time in expected if time > moment)


@pytest.mark.parametrize(
    ("cron", "after", "starts"),
    [
        ("30 2 * * *", "2026-10-25 00:00", ["25 02:30 CEST", "26 02:30 CET"]),
        ("30 2 * * *", "2026-10-25 01:10", ["26 02:30 CET"]),
        ("*/30 2 * * *", "2026-10-24 23:00", ["25 02:00 CEST", "25 02:30 CEST", "26 02:00 CET"]),
        ("0 * * * *", "2026-10-24 23:00", ["25 02:00 CEST", "25 02:00 CET", "25 03:00 CET"]),
        ("*/30 2 * * *", "2026-03-29 00:00", ["29 03:00 CEST", "30 02:00 CEST"]),
        ("10 30 2 * * *", "2026-03-29 00:00", ["29 03:00 CEST", "30 02:30 CEST"]),
        ("30 * * * *", "2026-03-29 00:00", ["29 01:30 CET", "29 03:30 CEST"]),
    ],
)
def test_the_two_nights_in_vienna(cron, after, starts):
    times = Schedule(cron, ZoneInfo("Europe/Vienna")).times_after(datetime.fromisoformat(after + "Z"))
    assert [f"{time:%d %H:%M %Z}" for time in islice(times, len(starts))] == starts


@pytest.mark.slow
def test_a_runner_that_dies_with_an_ordinary_status_as_on_windows_is_resumed_at_once():
    """A plugin ends each runner once it has taken the run over."""
    Path("dying.py").write_text(
        "import os, elog\nfrom elog.jobs.ledger.writer import RunWriter\nregistry = elog.Registry()\n"
        f"if os.getpid() != {os.getpid()}:\n    RunWriter.use = lambda *_: os._exit(1)\n"
    )
    job = write_job("http://127.0.0.1:1/{n}", '[plan]\nschedule = "0 0 29 2 *"', top='plugins = ["dying.py"]')
    assert jobs.start_job(job).wait() == 1
    events, stop = [], threading.Event()

    def note(event):
        events.append(event.split()[1].strip(";"))
        if events.count("ended") == 2:
            threading.Timer(0.6, stop.set).start()

    jobs.schedule_jobs([job], on_event=note, stop=stop)
    assert events == ["next", "started", "ended", "started", "ended"]
