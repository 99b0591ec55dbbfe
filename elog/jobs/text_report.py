"""A run, for a terminal."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from elog.jobs.ledger.reader import Ledger
from elog.jobs.ledger.views import Run, TupleState
from elog.jobs.ledger.writer import now

NAMED_TUPLES = 20
_COUNTS = ("total", "success", "failure", "error", "recovered", "retries", "loads")


def status_lines(ledger: Ledger, run: Run) -> Iterator[str]:
    yield run.summary() + (f" ({run.note})" if run.note else "")
    times = {"started": run.started, "finished": run.finished, "deadline": run.deadline}
    times |= {"expected to end": run.expected_end if run.state == "running" else None}
    yield ", ".join(f"{name} {_moment(time)}" for name, time in times.items() if time)
    if run.sources:
        rows = [
            [
                t.source,
                t.version[:8],
                *(f"{getattr(t, name):,}" for name in _COUNTS),
                f"{t.seconds / (t.attempts or 1):.2f}",
            ]
            for t in run.sources
        ]
        yield from ("", *_table(["source", "version", *_COUNTS, "s/tuple"], rows, texts=2))
    if workers := [worker for worker in ledger.workers(run.id) if worker.is_present]:
        rows = [
            [w.name, w.address, f"{w.busy}/{w.threads}", f"{w.cpu:.0f}%", f"{w.memory / 1e6:,.0f} MB"] for w in workers
        ]
        yield from ("", *_table(["worker", "address", "busy", "cpu", "memory"], rows, texts=2))
        yield f"the plan calls for {run.planned_workers}"
    if details := [*trouble_lines(ledger, run), *stage_lines(run)]:
        yield from ("", *details)


def history_lines(runs: Sequence[Run]) -> Iterator[str]:
    def took(run: Run) -> str:
        end = run.finished or (now() if run.state == "running" else None)
        return str(timedelta(seconds=round((end - run.started).total_seconds()))) if end else ""

    rows = [[str(r.id), r.state, _moment(r.started), took(r), *(f"{r.count(n):,}" for n in _COUNTS)] for r in runs]
    return _table(["run", "state", "started", "took", *_COUNTS], rows, texts=3)


def trouble_lines(ledger: Ledger, run: Run) -> Iterator[str]:
    if bad := run.count("failure") + run.count("error"):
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


def _table(header: list[str], rows: list[list[str]], texts: int) -> Iterator[str]:
    """The first columns hold text, and the others numbers."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        cells = (cell.ljust(widths[i]) if i < texts else cell.rjust(widths[i]) for i, cell in enumerate(row))
        yield "  ".join(cells)
