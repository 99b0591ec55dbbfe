"""A run, for a terminal."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from elog.jobs.ledger.reader import Ledger
from elog.jobs.ledger.views import Run, TupleState
from elog.jobs.ledger.writer import now
from elog.terminal import aligned

NAMED_TUPLES = 20
_COUNTS = ("total", "success", "failure", "error", "recovered", "retries", "loads")


def status_lines(ledger: Ledger, run: Run) -> Iterator[str]:
    yield run.summary() + (f" ({run.note})" if run.note else "")
    times = {"started": run.started, "finished": run.finished, "deadline": run.deadline}
    times |= {"expected to end": run.expected_end if run.state == "running" else None}
    yield ", ".join(f"{name} {_moment(time)}" for name, time in times.items() if time)
    if run.sources:
        rows = [["source", "version", *_COUNTS, "s/tuple"]]
        for tally in run.sources:
            counts = [f"{getattr(tally, name):,}" for name in _COUNTS]
            rows.append([tally.source, tally.version[:8], *counts, f"{tally.seconds / (tally.attempts or 1):.2f}"])
        yield from ("", *aligned(rows, left=2).split("\n"))
    workers = [
        [load.name, load.address, f"{load.busy}/{load.threads}", f"{load.cpu:.0f}%", f"{load.memory / 1e6:,.0f} MB"]
        for load in ledger.workers(run.id)
        if load.is_present
    ]
    if workers:
        yield from ("", *aligned([["worker", "address", "busy", "cpu", "memory"], *workers], left=2).split("\n"))
        yield f"the plan calls for {run.planned_workers}"
    details = [*trouble_lines(ledger, run), *stage_lines(run)]
    if details:
        yield from ("", *details)


def history_lines(runs: Sequence[Run]) -> Iterator[str]:
    rows = [["run", "state", "started", "took", *_COUNTS]]
    for run in runs:
        end = run.finished or (now() if run.state == "running" else None)
        took = str(timedelta(seconds=round((end - run.started).total_seconds()))) if end else ""
        rows.append([str(run.id), run.state, _moment(run.started), took, *(f"{run.count(name):,}" for name in _COUNTS)])
    yield from aligned(rows, left=3).split("\n")


def trouble_lines(ledger: Ledger, run: Run) -> Iterator[str]:
    bad = run.count("failure") + run.count("error")
    if bad:
        found = ledger.tuples(run.id, ("failure", "error"), limit=NAMED_TUPLES)
        yield from (f"{_named(item)}: {item.state}: {item.problem}" for item in found)
        if found and bad > len(found):
            yield f"and {bad - len(found):,} more"


def stage_lines(run: Run) -> Iterator[str]:
    for stage in run.stages:
        if not stage.succeeded or stage.name != "alerts":
            yield f"{stage.name}{'' if stage.succeeded else ' failed'}: {stage.message}"


def tuple_lines(item: TupleState) -> Iterator[str]:
    yield f"{_named(item)}: {item.state}"
    for made in item.attempts:
        where = f"worker {made.worker}, " if made.worker else ""
        facts = f"{_moment(made.started)}, {made.seconds:.2f} s, {where}version {made.version[:8]}"
        yield f"  attempt {made.attempt} ({facts}): {made.status}" + (f": {made.problem}" if made.problem else "")


def _named(item: TupleState) -> str:
    values = " ".join(f"{name}={value[:40]!r}" for name, value in item.inputs.items())
    return f"tuple {item.number}, {item.source}{f', {values[:160]}' if values else ''}"


def _moment(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}"
