"""Runs, resumes, retries and cancels."""

import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from elog.errors import BusyError, ElogError, UsageError
from elog.io.database import explained
from elog.jobs.alerts import Alerts
from elog.jobs.dataflow.store import fuse
from elog.jobs.dataflow.tables import ResultTable
from elog.jobs.deliveries import Action, check_kept, check_source, parse_delivery
from elog.jobs.job import Job, JobOrPath, read_job
from elog.jobs.ledger.locks import busy
from elog.jobs.ledger.reader import Ledger
from elog.jobs.ledger.views import Run
from elog.jobs.ledger.writer import INPUTS_STAGE, RunWriter, Wrappers, ask_to_cancel, create_run, provide_tables
from elog.jobs.sources import Prepared, prepare

# What follows the last tuple. The ledger notes each stage, so one that is done is not repeated after a crash.


Stages = dict[str, Action]
"""By name, in order. A crash can cut one short, so each must be safe to do again."""


def plan_stages(prepared: Prepared) -> Stages:
    """Called before the run starts, so that a stage's faulty settings show at once."""
    return {name: action for kind in (_merges, _deliveries, _monitoring, _market) for name, action in kind(prepared)}


def run_stages(stages: Stages, writer: RunWriter) -> None:
    """A stage that fails does not stop the others, unless they would pass on a table that it has left unfilled."""
    run = writer.ledger.run(writer.run)
    done, is_unmerged = {stage.name for stage in run.stages}, False
    for name, action in stages.items():
        if name in done:
            continue
        try:
            if is_unmerged and name.startswith("deliver"):
                raise ElogError("it waits for a merge that has failed")
            with explained(writer.ledger.engine):
                succeeded, message = True, action(writer.ledger, run)
        except (ElogError, OSError) as error:
            succeeded, message = False, str(error)
            is_unmerged |= name.startswith("merge")
        writer.note_stage(name, succeeded, message)


def _merges(prepared: Prepared) -> Iterator[tuple[str, Action]]:
    def merge(table: ResultTable, ledger: Ledger, run: Run) -> str:
        return f"{fuse(ledger.engine, table, run.id):,} rows"

    return ((f"merge {table.name}", partial(merge, table)) for table in prepared.tables if table.key)


def _deliveries(prepared: Prepared) -> Iterator[tuple[str, Action]]:
    for number, settings in enumerate(prepared.job.settings.tables("deliver"), 1):
        yield f"deliver {number}", parse_delivery(settings, prepared)


def _monitoring(prepared: Prepared) -> Iterator[tuple[str, Action]]:
    if "monitor" not in prepared.job.settings.values:
        return
    from elog.maintenance.library.folder import Library
    from elog.maintenance.library.monitor import monitor

    (settings := prepared.job.settings.table("monitor")).allow("library", "wrappers", "html")
    folder, names = settings.path("library"), settings.texts("wrappers") if "wrappers" in settings.values else ()
    html = settings.path("html") if "html" in settings.values else None
    with settings.blaming("library"):
        library = Library(folder)
    with settings.blaming("wrappers"):
        library.entries(names)

    def watch(_: Ledger, __: Run) -> str:
        outcome = monitor(folder, names, registries=prepared.registries, html=html)
        unwell = [finding.headline for finding in outcome.findings if finding.health.status != "success"]
        if unwell or outcome.complaints:
            raise ElogError("; ".join([outcome.summary(), *unwell, *outcome.complaints]))
        return outcome.summary()

    yield "monitor", watch


def _market(prepared: Prepared) -> Iterator[tuple[str, Action]]:
    if "market" in prepared.job.settings.values:
        from elog.jobs.market import MarketStage

        yield "market", MarketStage.parse(prepared)


# Runs, resumes, retries and cancels.


OnProgress = Callable[[Run], None]


@dataclass(frozen=True, slots=True)
class CheckedJob:
    tuples: dict[str, int]
    """For each source."""
    tables: dict[str, dict[str, str]]
    """The columns of each, with their types."""
    stages: list[str]
    notes: list[str]
    """On the inputs."""


def open_ledger(job: JobOrPath, *, create: bool = False) -> Ledger:
    """For a `with` block. Raises UsageError if the job has no database file yet."""
    job = read_job(job)
    return Ledger(job.database, job.name, job.file.parent, create=create)


def check_job(job: JobOrPath, text: str | None = None) -> CheckedJob:
    """Reads all that a run would, and fetches and writes nothing. `text` stands in for the file's content."""
    prepared = prepare(job := read_job(job, text))
    stages, counts, _ = plan_stages(prepared), dict.fromkeys(prepared.sources, 0), job.database
    for source, _row in prepared.tuples():
        counts[source] += 1
    tables = {table.name: table.types for table in prepared.tables}
    return CheckedJob(counts, tables, list(stages), prepared.inputs.notes)


def run_job(job: JobOrPath, *, on_progress: OnProgress = lambda _: None) -> Run:
    """Resumes the job's unfinished run, or else starts one. Raises BusyError while another process has the job."""
    with _held(job := read_job(job), create=True) as ledger, _alerting(job):
        if run := _unfinished(ledger):
            prepared, stages = _resumable(job, run)
        else:
            stages = plan_stages(prepared := prepare(job))
        tables = provide_tables(ledger, prepared.tables)
        new = _wrappers(prepared), prepared.inputs.names, prepared.tuples(), job.plan.cycle
        writer = RunWriter(ledger, run.id if run else create_run(ledger, *new), tables)
        if prepared.inputs.notes:
            writer.note_stage(INPUTS_STAGE, True, "; ".join(prepared.inputs.notes))
        return _carry_out(prepared, stages, writer, on_progress)


def retry_job(
    job: JobOrPath,
    run: int | None = None,
    statuses: Sequence[str] = ("error", "failure"),
    *,
    source: str | None = None,
    on_progress: OnProgress = lambda _: None,
) -> Run:
    """Does again what a run, by default the last, got wrong or left undone: tuples, and stages that failed."""
    if not set(statuses) <= {"error", "failure"}:
        raise UsageError("only tuples with the status `error` or `failure` can be retried")
    with _held(job := read_job(job), create=False) as ledger:
        check_source(found := ledger.run(run), source)
        check_kept(found)
        if (other := _unfinished(ledger)) and other.id != found.id:
            raise UsageError(f"run {other.id} is unfinished; resume or cancel it first")
        again = [tally.source for tally in found.sources if any(getattr(tally, status) for status in statuses)]
        prepared, stages = _resumable(job, found, [name for name in again if source in (None, name)])
        writer = RunWriter(ledger, found.id, provide_tables(ledger, prepared.tables))
        writer.reopen(statuses, source)
        return _carry_out(prepared, stages, writer, on_progress)


def cancel_job(job: JobOrPath) -> Run:
    """A live runner stops within a second or two. What it has stored stays."""
    with open_ledger(job) as ledger:
        if (run := ledger.unfinished()) is None:
            raise UsageError(f"the job {ledger.job} has no unfinished run")
        ask_to_cancel(ledger, run.id)
        with suppress(BusyError), ledger.held():
            _unfinished(ledger)
        return ledger.run(run.id)


def start_job(job: JobOrPath, *, retry: bool = False, run: int | None = None) -> "subprocess.Popen[bytes]":
    """Starts `elog job run`, or `retry`, in a process that outlives this one. Its messages go to NAME.log."""
    with open_ledger(job := read_job(job), create=True) as ledger:
        if ledger.is_held():
            raise busy(job.name)
    # -P keeps the working folder off the import path.
    command = [sys.executable, "-P", "-m", "elog", "job", "retry" if retry else "run", str(job.file.absolute())]
    command += ["--run", str(run)] if retry and run is not None else []
    with job.log.open("ab") as log:
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)


@contextmanager
def _held(job: Job, *, create: bool) -> Iterator[Ledger]:
    with open_ledger(job, create=create) as ledger, ledger.held():
        yield ledger


@contextmanager
def _alerting(job: Job) -> Iterator[None]:
    try:
        yield
    except (ElogError, OSError) as error:
        with suppress(ElogError, OSError):
            Alerts(job).stopped(str(error))
        raise


def _unfinished(ledger: Ledger) -> Run | None:
    """For the holder of the lock. It closes a run whose runner did not live to see it cancelled."""
    if (run := ledger.unfinished()) and (writer := RunWriter(ledger, run.id)).is_cancelled():
        writer.close("cancelled")
        return None
    return run


def _resumable(job: Job, run: Run, also: Sequence[str] = ()) -> tuple[Prepared, Stages]:
    for tally in run.sources:
        if (tally.done < tally.total or tally.source in also) and tally.source not in job.sources:
            raise UsageError(f"run {run.id} needs the source {tally.source}; put it back, or cancel the run")
    prepared = prepare(job, run.input_names)
    return prepared, plan_stages(prepared)


def _wrappers(prepared: Prepared) -> Wrappers:
    return {name: (source.bundle.version, source.adapter.wrapper.model) for name, source in prepared.sources.items()}


def _carry_out(prepared: Prepared, stages: Stages, writer: RunWriter, on_progress: OnProgress) -> Run:
    from elog.jobs.dispatcher import dispatch  # Dask takes a while to import, and only this needs it

    ledger, alerts = writer.ledger, Alerts(prepared.job)

    def look() -> Run:
        alerts.watch(run := ledger.run(writer.run), writer)
        on_progress(run)
        return run

    try:
        writer.use(_wrappers(prepared))
        dispatch(prepared, writer, look(), look)
        if writer.is_cancelled():
            writer.close("cancelled")
        else:
            run_stages(stages, writer)
            alerts.ended(look(), writer)
            writer.close("finished")
            if prepared.job.plan.keep:
                writer.prune(prepared.job.plan.keep)
    except (ElogError, OSError, KeyboardInterrupt) as error:
        with suppress(ElogError):
            writer.close(None, str(error) or "its runner was asked to stop")
        raise
    return ledger.run(writer.run)
