"""What a job tells its owner about a run: as lines for a terminal, and as alerts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from threading import Thread

from elog.errors import ElogError
from elog.io.alerts import Alert, Outbox
from elog.jobs.job import Job
from elog.jobs.ledger.reader import Ledger, Run, TupleState
from elog.jobs.ledger.writer import RunWriter, now
from elog.terminal import aligned
from elog.wrappers.sites.adapter import REFUSAL

NAMED_TUPLES = 20
_COUNTS = ("total", "success", "failure", "error", "recovered", "retries", "loads")
_TIMEOUT = 10
_EXAMPLES = 5
_WARMED_UP = 0.1
"""The share of the cycle after which a forecast is believed."""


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
        took = str(timedelta(seconds=round(run.seconds)))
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
    values = " ".join(f"{name}={value[:40]!r}" for name, value in item.inputs.items() if name != REFUSAL)
    return f"tuple {item.number}, {item.source}{f', {values[:160]}' if values else ''}"


def _moment(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}"


class Alerts:
    """Only the holder of the job's lock uses it. What a channel does not take waits in the job's outbox."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._outbox = Outbox(job.outbox, job.channels, _TIMEOUT)
        self._sender: Thread | None = None

    def watch(self, run: Run, writer: RunWriter) -> None:
        """Once a run, as soon as it is late or on course to be."""
        if not run.deadline or not self._wants("late") or any(stage.name == "late" for stage in run.stages):
            return
        is_believed = now() - run.started > _WARMED_UP * (run.deadline - run.started)
        is_at_its_limit = run.planned_workers == self._job.plan.most_workers
        if now() > run.deadline or (is_believed and is_at_its_limit and (run.expected_end or now()) > run.deadline):
            headline = "has overrun its cycle" if now() > run.deadline else "will not end within its cycle"
            self._put_if_wanted("late", run, headline)
            writer.note_stage("late", True, f"the run {headline}")
            # A receiver may ask for minutes of patience, and the run is late already.
            self._sender = Thread(target=self._outbox.deliver, daemon=True)
            self._sender.start()

    def ended(self, run: Run, writer: RunWriter) -> None:
        if self._sender:
            self._sender.join()
        if not self._job.channels or any(stage.name == "alerts" for stage in run.stages):
            return
        for cause, headline, details in self._findings(run, writer.ledger):
            self._put_if_wanted(cause, run, headline, details)
        # Noted first: what is in the outbox gets sent, and must not be put there again after a crash.
        writer.note_stage("alerts", True, "none is waiting")
        complaints = self._outbox.deliver()
        if complaints:
            writer.note_stage("alerts", False, "; ".join(complaints))

    @contextmanager
    def on_stop(self) -> Iterator[None]:
        """Tells of an error that ends the block."""
        try:
            yield
        except (ElogError, OSError) as error:
            if self._wants("stopped"):
                with suppress(ElogError, OSError):
                    self.put("stopped", None, "stopped", [str(error)])
                    self._outbox.deliver()
            raise

    def put(self, cause: str, run: Run | None, headline: str, details: Sequence[str], **facts: object) -> None:
        """Into the outbox, which is delivered at the latest when the run ends."""
        name = self._job.name
        subject = f"{name}, run {run.id}" if run else name
        data = {"job": name, "cause": cause} | ({"run": run.id} if run else {}) | facts
        self._outbox.put(Alert("job", f"{now():%Y-%m-%dT%H:%M:%SZ}", f"{subject}: {headline}", details, data))

    def _findings(self, run: Run, ledger: Ledger) -> Iterator[tuple[str, str, Sequence[str]]]:
        for tally in run.sources:
            bad = tally.failure + tally.error
            if bad > self._job.plan.alert_above * tally.total:
                found = ledger.tuples(run.id, ("failure", "error"), source=tally.source, limit=_EXAMPLES)
                examples = [f"tuple {item.number}: {item.problem}" for item in found]
                yield "errors", f"{bad:,} of {tally.total:,} tuples of {tally.source} did not succeed", examples
        for stage in run.stages:
            if not stage.succeeded:
                yield "stage", f"the stage `{stage.name}` failed", [stage.message]
        yield "finished", f"finished; {run.count('success'):,} of {run.count('total'):,} tuples succeeded", []

    def _wants(self, cause: str) -> bool:
        return bool(self._job.channels) and cause in self._job.plan.alert_on

    def _put_if_wanted(self, cause: str, run: Run, headline: str, details: Sequence[str] = ()) -> None:
        if self._wants(cause):
            counts = {name: run.count(name) for name in ("total", "success", "failure", "error")}
            self.put(cause, run, headline, details, **counts)
