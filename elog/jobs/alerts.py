"""What a job tells its owner."""

from collections.abc import Iterator, Sequence

from elog.io.alerts import Alert, Outbox
from elog.jobs.job import Job
from elog.jobs.ledger.reader import Ledger
from elog.jobs.ledger.views import Run
from elog.jobs.ledger.writer import RunWriter, now

_TIMEOUT = 10
_EXAMPLES = 5
_WARMED_UP = 0.1
"""The share of the cycle after which a forecast is believed."""


class Alerts:
    """Only the holder of the job's lock uses it. What a channel does not take waits in the job's outbox."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._outbox = Outbox(job.outbox, job.channels, _TIMEOUT)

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
            self._outbox.deliver()

    def ended(self, run: Run, writer: RunWriter) -> None:
        if not self._job.channels or any(stage.name == "alerts" for stage in run.stages):
            return
        for cause, headline, details in self._findings(run, writer.ledger):
            self._put_if_wanted(cause, run, headline, details)
        # Noted first: what is in the outbox gets sent, and must not be put there again after a crash.
        writer.note_stage("alerts", True, "none is waiting")
        complaints = self._outbox.deliver()
        if complaints:
            writer.note_stage("alerts", False, "; ".join(complaints))

    def stopped(self, cause: str) -> None:
        if self._wants("stopped"):
            self.put("stopped", None, "stopped", [cause])
            self._outbox.deliver()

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
