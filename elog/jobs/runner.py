"""Checks, runs, resumes, retries and cancels a job, and runs the stages that follow its last tuple."""

import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from elog.errors import BusyError, ElogError, UsageError
from elog.federation.output import one_line
from elog.io.database import explained
from elog.io.signals import DETACHED
from elog.jobs.dataflow import ResultTable
from elog.jobs.deliveries import Action, checked_run, deliver_news, last_delivered, news_of, parse_delivery
from elog.jobs.job import Job, JobOrPath, PreparedJob, prepare, read_job
from elog.jobs.ledger.reader import Ledger, Run, busy
from elog.jobs.ledger.schema import filled_columns, fuse
from elog.jobs.ledger.writer import INPUTS_STAGE, RunWriter, Wrappers, ask_to_cancel, create_run, provide_tables
from elog.jobs.new_hits import NewHits
from elog.jobs.reports import Alerts
from elog.text import counted

_HITS_IN_AN_ALERT = 50
OnProgress = Callable[[Run], None]
Stages = dict[str, Action]
"""By name, in order. A crash can cut one short, so each must be safe to do again."""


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
    """Open a job's ledger, for a `with` block.

    Raises:
        UsageError: The job has no database file yet, and `create` is false.
        StorageError: The database cannot be opened.
    """
    job = read_job(job)
    return Ledger(job.database, job.name, job.file.parent, create=create, file=job.file)


def check_job(job: JobOrPath, text: str | None = None) -> CheckedJob:
    """Read all that a run would, and say what it would do. Nothing is fetched or written.

    Takes the arguments of `read_job`, and raises as that does, also for the files that the job names.
    """
    prepared = prepare(read_job(job, text))
    stages = _plan_stages(prepared)
    _ = prepared.job.database  # its variable must be set
    counts = dict.fromkeys(prepared.source_names, 0) | Counter(source for source, _ in prepared.tuples())
    tables = {table.name: table.types for table in prepared.tables}
    return CheckedJob(counts, tables, list(stages), [*prepared.inputs.notes, *prepared.inputs.refusals])


def run_job(job: JobOrPath, *, on_progress: OnProgress = lambda _: None) -> Run:
    """Resume the job's unfinished run, or else start one, and return it when it has ended.

    Args:
        job: A `Job`, or the path of its file.
        on_progress: Called with the run about twice a second.

    Raises:
        BusyError: Another process is running the job.
        ElogError: A setting is wrong, or the database or the cluster cannot be used. A failed tuple raises nothing.
    """
    job = read_job(job)
    with open_ledger(job, create=True) as ledger, ledger.held(), Alerts(job).on_stop():
        run = _unfinished(ledger)
        prepared = _resumable(job, run) if run else prepare(job, fetches=True)
        stages = _plan_stages(prepared)
        tables = provide_tables(ledger, prepared.tables)
        if run:
            number = run.id
        else:
            number = create_run(ledger, _wrappers(prepared), prepared.inputs.names, prepared.tuples(), job.plan.cycle)
        writer = RunWriter(ledger, number, tables)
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
    """Do again the tuples and stages that a run got wrong or left undone. Otherwise it is like `run_job`.

    Args:
        run: The run's id, by default the newest.
        statuses: Those of the tuples to retry. With none, only what was left undone is done.
        source: Only the tuples of this source.

    Raises:
        UsageError: The run or the source is not there, or another run is unfinished.
    """
    if not set(statuses) <= {"error", "failure"}:
        raise UsageError("only tuples with the status `error` or `failure` can be retried")
    job = read_job(job)
    with open_ledger(job) as ledger, ledger.held():
        found = checked_run(ledger, run, source)
        other = _unfinished(ledger)
        if other and other.id != found.id:
            raise UsageError(f"run {other.id} is unfinished; resume or cancel it first")
        again = [tally.source for tally in found.sources if any(getattr(tally, status) for status in statuses)]
        prepared = _resumable(job, found, [name for name in again if source in (None, name)])
        stages = _plan_stages(prepared)
        writer = RunWriter(ledger, found.id, provide_tables(ledger, prepared.tables))
        writer.reopen(statuses, source)
        return _carry_out(prepared, stages, writer, on_progress)


def cancel_job(job: JobOrPath) -> Run:
    """Cancel the job's unfinished run, and return it. Raises UsageError if there is none.

    A live runner stops within a second or two. What it has stored stays.
    """
    with open_ledger(job) as ledger:
        run = ledger.unfinished()
        if run is None:
            raise UsageError(f"the job {ledger.job} has no unfinished run")
        ask_to_cancel(ledger, run.id)
        with suppress(BusyError), ledger.held():
            _unfinished(ledger)
        return ledger.run(run.id)


def start_job(
    job: JobOrPath, *, retry: bool = False, run: int | None = None, only: str | None = None
) -> "subprocess.Popen[bytes]":
    """Start `elog job run` in a process that outlives this one, with its messages in `Job.log`.

    Args:
        retry: Start `elog job retry` instead.
        run: The id of the run to retry, by default the newest.
        only: Retry only the tuples that are an `error`, a `failure` or `undone`.

    Raises:
        BusyError: Another process is running the job.
    """
    job = read_job(job)
    with open_ledger(job, create=True) as ledger:
        if ledger.is_held():
            raise busy(job.name)
    # -P keeps the working folder off the import path.
    command = [sys.executable, "-P", "-m", "elog", "job", "retry" if retry else "run", str(job.file.absolute())]
    command += ["--run", str(run)] if retry and run is not None else []
    command += ["--only", only] if retry and only else []
    with job.log.open("ab") as log:
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **DETACHED)


def _unfinished(ledger: Ledger) -> Run | None:
    """For the holder of the lock. It closes a run whose runner did not live to see it cancelled."""
    run = ledger.unfinished()
    if run:
        writer = RunWriter(ledger, run.id)
        if writer.is_cancelled():
            writer.close("cancelled")
            return None
    return run


def _resumable(job: Job, run: Run, also: Sequence[str] = ()) -> PreparedJob:
    prepared = prepare(job, run.input_names)
    for tally in run.sources:
        if (tally.done < tally.total or tally.source in also) and tally.source not in prepared.source_names:
            raise UsageError(f"run {run.id} needs the source {tally.source}; put it back, or cancel the run")
    return prepared


def _wrappers(prepared: PreparedJob) -> Wrappers:
    if prepared.search:
        return prepared.search.wrappers()
    return {name: (source.bundle.version, source.adapter.wrapper.model) for name, source in prepared.sources.items()}


def _carry_out(prepared: PreparedJob, stages: Stages, writer: RunWriter, on_progress: OnProgress) -> Run:
    ledger, alerts = writer.ledger, Alerts(prepared.job)

    def poll() -> Run:
        run = ledger.run(writer.run)
        alerts.watch(run, writer)
        on_progress(run)
        return run

    try:
        writer.use(_wrappers(prepared))
        is_continued = ledger.run(writer.run).count("attempts") > 0
        for table in prepared.tables if is_continued else ():
            writer.fill(table)
        if prepared.search:
            prepared.search.run(writer, prepared.job.plan, poll)
        else:
            from elog.jobs.dispatcher import Dispatcher  # Dask takes a while to import, and only this needs it

            Dispatcher(prepared, writer, poll()).run(poll)
        if writer.is_cancelled():
            writer.close("cancelled")
        else:
            _run_stages(_plan_stages(_with_earlier_columns(prepared, writer)) if is_continued else stages, writer)
            alerts.ended(poll(), writer)
            writer.close("finished")
            if prepared.job.plan.keep:
                writer.prune(prepared.job.plan.keep, last_delivered(ledger, stages, prepared))
    except (ElogError, OSError, KeyboardInterrupt) as error:
        with suppress(ElogError):
            writer.close(None, str(error) or "its runner was asked to stop")
        raise
    return ledger.run(writer.run)


def _with_earlier_columns(prepared: PreparedJob, writer: RunWriter) -> PreparedJob:
    """A field or column that was renamed during the run is still merged and delivered for the rows that have it."""
    engine = writer.ledger.engine
    tables = [table.with_columns(filled_columns(engine, table, writer.run)) for table in prepared.tables]
    return replace(prepared, tables=tables)


def _plan_stages(prepared: PreparedJob) -> Stages:
    """Called before the run starts, so that a stage's faulty settings show at once."""
    settings = prepared.job.settings
    stages: Stages = {f"merge {table.name}": partial(_merge, table) for table in prepared.tables if table.key}
    for number, delivery in enumerate(settings.tables("deliver"), 1):
        name, action = parse_delivery(delivery, prepared, number)
        stages[name] = action
    if prepared.search and prepared.job.channels:
        news = news_of(prepared.search, None, "the alerts")
        stages[str(news.stage)] = partial(deliver_news, news, partial(_alert_news, prepared.job, news), None)
    if "monitor" in settings.values:
        stages["monitor"] = _monitor_stage(prepared)
    if "market" in settings.values:
        from elog.jobs.market import MarketStage

        stages["market"] = MarketStage(prepared)
    return stages


def _merge(table: ResultTable, ledger: Ledger, run: Run) -> str:
    return f"{fuse(ledger.engine, table, run.id):,} rows"


def _alert_news(job: Job, news: NewHits, ledger: Ledger, run: Run) -> str:
    hits = news.hits(ledger, run)
    lines = [one_line(hit) for hit in hits[:_HITS_IN_AN_ALERT]]
    lines += [f"and {len(hits) - len(lines):,} more"] * (len(hits) > len(lines))
    Alerts(job).put("new", run, counted(len(hits), "new hit"), lines, new=len(hits))
    return "put in the outbox"


def _monitor_stage(prepared: PreparedJob) -> Action:
    from elog.maintenance.library.folder import Library
    from elog.maintenance.library.monitor import monitor

    settings = prepared.job.settings.table("monitor")
    settings.allow("library", "wrappers", "html")
    folder, names = settings.path("library"), settings.texts("wrappers", ())
    html = settings.path("html") if "html" in settings.values else None
    with settings.blaming("library"):
        library = Library(folder)
    with settings.blaming("wrappers"):
        library.entries(names)

    def watch(_: Ledger, __: Run) -> str:
        outcome = monitor(folder, names, registries=prepared.registries, html=html)
        failed = [finding.headline for finding in outcome.findings if finding.health.status != "success"]
        if failed or outcome.complaints:
            raise ElogError("; ".join([outcome.summary(), *failed, *outcome.complaints]))
        return outcome.summary()

    return watch


def _run_stages(stages: Stages, writer: RunWriter) -> None:
    """The ledger notes each stage, so one that is done is not repeated after a crash.

    A stage that fails does not stop the others, unless they would pass on a table that it has left unfilled.
    """
    run = writer.ledger.run(writer.run)
    done = {stage.name for stage in run.stages}
    is_unmerged = False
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
