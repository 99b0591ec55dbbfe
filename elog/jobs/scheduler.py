"""Starts jobs by their cron lines, each in a process of its own."""

import subprocess
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from os import PathLike
from threading import Event

from elog.errors import ElogError
from elog.io.signals import ask_to_stop
from elog.jobs.job import Job, read_job
from elog.jobs.ledger.writer import now
from elog.jobs.locks import acquire
from elog.jobs.runner import check_job, open_ledger, start_job

_NEVER = datetime(9999, 1, 1, tzinfo=UTC)
_TICK = 0.25
_REREAD_SECONDS = 5
_STOP_SECONDS = 60
_DELIBERATE_EXITS = (0, 2, 130)
"""A success, a job that cannot run, and a request to stop."""


@dataclass(slots=True)
class _ScheduledJob:
    job: Job
    due: datetime
    process: "subprocess.Popen[bytes] | None" = None
    complaint: str = ""
    was_revived: bool = False
    is_announced: bool = False


def next_start(job: Job, after: datetime) -> datetime:
    if job.plan.schedule is None:
        job.settings.table("plan").fail("schedule", 'is missing; give a cron line, such as "0 6 * * *"')
    return next(job.plan.schedule.times_after(after), _NEVER)


def schedule_jobs(
    files: Iterable[str | PathLike[str]], *, on_event: Callable[[str], None] = lambda _: None, stop: Event | None = None
) -> None:
    """Start each job by the cron line in its plan, until `stop` is set or Ctrl-C is pressed.

    The runs that it started then stop too, and the next call resumes them.

    Args:
        files: The job files. They are read again every few seconds.
        on_event: Called with a line of text on each start, end and fault.
        stop: Set it from another thread to make this return.

    Raises:
        UsageError: A job is faulty or has no schedule when this is called.
    """
    entries = list(map(_entry, files))
    for entry in entries:
        on_event(f"{entry.job.name}: next start {_shown(entry.due)}")
    stop, reread = stop or Event(), time.monotonic()
    locks = ExitStack()
    try:
        while not stop.wait(_TICK):
            is_time = time.monotonic() - reread > _REREAD_SECONDS
            if is_time:
                reread = time.monotonic()
            for entry in entries:
                _announce(entry, locks)
                if is_time or entry.due <= now():
                    _reread(entry, on_event)
                _start_if_due(entry, on_event)
    finally:
        locks.close()
        _stop_runs(entries, on_event)


def _announce(entry: _ScheduledJob, locks: ExitStack) -> None:
    """For `Job.is_scheduled`. Another scheduler may hold the lock for now."""
    if not entry.is_announced:
        with suppress(OSError):
            locks.enter_context(acquire(entry.job.schedule_lock, 0))
            entry.is_announced = True


def _stop_runs(entries: list[_ScheduledJob], on_event: Callable[[str], None]) -> None:
    running = [(entry.job.name, entry.process) for entry in entries if entry.process and entry.process.poll() is None]
    for _, process in running:
        ask_to_stop(process)
    deadline = time.monotonic() + _STOP_SECONDS
    for name, process in running:
        try:
            process.wait(max(0, deadline - time.monotonic()))
            on_event(f"{name}: stopped; its run is resumed when the scheduler starts again")
        except subprocess.TimeoutExpired:  # not killed: it may be shutting down machines that cost money
            on_event(f"{name}: still stopping, as process {process.pid}")


def _entry(file: str | PathLike[str]) -> _ScheduledJob:
    """An interrupted run is resumed at once, and starts that were missed are made up for by one."""
    job = read_job(file)
    due = next_start(job, now())
    check_job(job)
    with open_ledger(job, create=True) as ledger:
        last, unfinished = ledger.runs(1), ledger.unfinished()
    if unfinished:
        return _ScheduledJob(job, now() if unfinished.state == "interrupted" else due)
    return _ScheduledJob(job, min(due, next_start(job, last[0].started), key=datetime.timestamp) if last else due)


def _reread(entry: _ScheduledJob, on_event: Callable[[str], None]) -> None:
    try:
        job = read_job(entry.job.file)
        if job.plan.schedule != entry.job.plan.schedule:
            entry.due = next_start(job, now()) if job.plan.schedule else _NEVER
            on_event(f"{job.name}: next start {_shown(entry.due)}")
        entry.job, entry.complaint = job, ""
    except ElogError as error:
        if str(error) != entry.complaint:
            on_event(f"{entry.job.name}: {error}")
        entry.complaint = str(error)


def _start_if_due(entry: _ScheduledJob, on_event: Callable[[str], None]) -> None:
    name = entry.job.name
    status = entry.process.poll() if entry.process else None
    if status is not None:
        entry.process = None
        on_event(f"{name}: ended with the exit status {status}" + (f"; see {entry.job.log.name}" if status else ""))
        # A runner that was killed is resumed at once, but not over and over.
        entry.was_revived = not entry.was_revived and _was_killed(entry.job, status)
        entry.due = now() if entry.was_revived and entry.job.plan.schedule else entry.due
    if entry.due > now():
        return
    entry.due = next_start(entry.job, now())
    try:
        if entry.process:
            raise ElogError("its last run is still under way")
        entry.process = start_job(entry.job)
        on_event(f"{name}: started; next start {_shown(entry.due)}")
    except (ElogError, OSError) as error:
        on_event(f"{name}: not started: {error}")


def _was_killed(job: Job, status: int) -> bool:
    """Windows has no status for that, and often gives the 1 of a run that finished with errors."""
    if status < 0 or status in _DELIBERATE_EXITS:
        return status < 0
    with suppress(ElogError, OSError), open_ledger(job) as ledger:
        return ledger.run().state == "interrupted"
    return False


def _shown(due: datetime) -> str:
    if due == _NEVER:
        return "never"
    return "now" if due <= now() else f"{due:%Y-%m-%d %H:%M:%S %Z}"
