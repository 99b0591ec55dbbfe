"""`elog job`. Each subcommand imports the extra when it runs, so that `--help` works without it."""

import gc
import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from elog.errors import UsageError
from elog.frontends.cli.options import PATH
from elog.frontends.cli.output import (
    format_option,
    note,
    open_draft,
    output_format,
    output_option,
    protect,
    say,
    spare_earlier_file,
    stop_on_sigterm,
    text_or_json_option,
)
from elog.terminal import printable
from elog.text import counted
from elog.wrappers.output.writers import FORMATS

if TYPE_CHECKING:
    from elog.jobs import Ledger, Run

_file = click.argument("file", metavar="JOB.toml", type=PATH)
_run = click.option("--run", "number", type=click.IntRange(1), metavar="N", help="This run, and not the last.")
_source = click.option("--source", metavar="NAME", help="Only this source.")


@click.group()
def job_command() -> None:
    """Run wrappers over many inputs, with a ledger that survives crashes."""


@job_command.command()
@_file
def run(file: Path) -> None:
    """Run a job, or resume its unfinished run."""
    from elog.jobs import run_job

    _run_in_foreground(file, partial(run_job, file))


@job_command.command()
@_file
@_run
@_source
@click.option(
    "--only",
    type=click.Choice(["error", "failure", "undone"]),
    help="Redo only tuples with this status. Undone ones are always done.",
)
def retry(file: Path, number: int | None, source: str | None, only: str | None) -> None:
    """Run again the tuples that failed or were left undone."""
    from elog.jobs import retry_job

    statuses = [status for status in ("error", "failure") if only in (None, status)]
    _run_in_foreground(file, partial(retry_job, file, number, statuses, source=source))


@job_command.command()
@_file
def cancel(file: Path) -> None:
    """End the unfinished run. Its results stay."""
    from elog.jobs import cancel_job

    found = cancel_job(file)
    note(f"{found.job}, run {found.id}: asked its runner to stop" if found.state == "running" else found.summary())


@job_command.command()
@_file
def check(file: Path) -> None:
    """Check a job and all that it names, and run nothing."""
    from elog.jobs import check_job

    checked = check_job(file)
    for name, count in checked.tuples.items():
        say(f"source {name}: {counted(count, 'tuple')}")
    say(*(f"inputs: {remark}" for remark in checked.notes))
    for name, columns in checked.tables.items():
        say(f"table {name}: {', '.join(f'{column} {kind}' for column, kind in columns.items())}")
    say(*(f"then {stage}" for stage in checked.stages))


@job_command.command()
@_file
@_run
@click.option("--watch", is_flag=True, help="Follow the run until it stops.")
@click.option("--history", is_flag=True, help="List the latest runs.")
@click.option("--tuple", "tuple_", type=click.IntRange(1), metavar="N", help="Show each attempt at this tuple.")
@click.option("--page", type=click.IntRange(1), metavar="N", help="Print the page on which this tuple failed.")
@text_or_json_option
def status(
    file: Path, number: int | None, watch: bool, history: bool, tuple_: int | None, page: int | None, format_: str
) -> None:
    """Show a run's progress, workers and problems."""
    from elog.jobs import open_ledger, reports

    with open_ledger(file) as ledger:
        found = ledger.run(number)
        if watch:
            found = _follow(ledger, found)
        if page:
            stored = ledger.page(found.id, page)
            if stored is None:
                raise UsageError(f"run {found.id} holds no page for tuple {page}")
            body = stored.body
            click.echo(printable(body.decode(errors="replace")) if sys.stdout.isatty() else body, nl=False)
            return
        if tuple_:
            items = ledger.tuples(found.id, after=tuple_ - 1, limit=1)
            if not items or items[0].number != tuple_:
                raise UsageError(f"run {found.id} has no tuple {tuple_}")
            data = [asdict(items[0])]
            lines = reports.tuple_lines(items[0])
        elif history:
            runs = ledger.runs()
            data = list(map(asdict, runs))
            lines = reports.history_lines(runs)
        else:
            data = [asdict(found) | {"workers": list(map(asdict, ledger.workers(found.id)))}]
            lines = reports.status_lines(ledger, found)
        if format_ == "json":
            say(*(json.dumps(item, default=datetime.isoformat) for item in data))
        else:
            say(*lines)


@job_command.command()
@_file
@_run
@_source
@format_option(FORMATS, "json")
@output_option
@click.option("--with-inputs", is_flag=True, help="Add _tuple, with the source's name and the inputs, to JSON.")
@click.option("--changes", is_flag=True, help="Only what was added, changed or removed since the last complete run.")
@click.option("--key", multiple=True, metavar="FIELD", help="What identifies a record for --changes. Repeatable.")
def export_command(
    file: Path,
    number: int | None,
    source: str | None,
    format_: str | None,
    output: Path | None,
    with_inputs: bool,
    changes: bool,
    key: tuple[str, ...],
) -> None:
    """Print a run's results as `elog run` does."""
    from elog.jobs import export, open_ledger, read_job
    from elog.jobs.content import Content

    if changes != bool(key):
        raise UsageError(
            "--changes needs --key, with a field that identifies a record" if changes else "--key needs --changes"
        )
    protect([output] if output and read_job(file).owns(output) else [], output)
    format_ = output_format(format_, output, FORMATS, "json")
    indent = output is None and sys.stdout.isatty()
    with open_ledger(file) as ledger, open_draft(output) as draft:
        found, is_file = ledger.run(number), draft.target is not None
        shape = {"with_inputs": with_inputs, "indent": indent, "mark_missing": is_file}
        export(ledger, found.id, draft.stream, format_, source=source, changes_by=key, **shape)
        content = Content(None, source)
        is_complete = content.is_complete(found)
        is_void = is_file and not (is_complete or content.has_data(ledger, found))
        is_partial = is_void or (is_file and found.missing(source) > 0) or (changes and not is_complete)
        if changes:
            baseline = content.baseline(ledger, found)
            note(
                f"changes from run {baseline.id} to run {found.id}"
                if baseline
                else f"no run before run {found.id} is complete, so all records count as added"
            )
        if is_partial:
            spare_earlier_file(draft, has_data=not is_void)
    if is_partial or found.state != "finished":
        note(found.summary())
    if is_partial:
        sys.exit(1)


@job_command.command()
@click.argument("files", metavar="JOB.toml...", nargs=-1, required=True, type=PATH)
@click.option("--next", "count", type=click.IntRange(1, 1000), metavar="N", help="Print the next N starts, and stop.")
def schedule(files: tuple[Path, ...], count: int | None) -> None:
    """Keep running, and start each job by the cron line in its plan."""
    from elog.jobs import read_job, schedule_jobs
    from elog.jobs.scheduler import next_start

    if count is None:
        stop_on_sigterm()
        schedule_jobs(files, on_event=lambda event: note(f"{datetime.now():%Y-%m-%d %H:%M:%S} {event}"))
        return
    for job in map(read_job, files):
        moment = datetime.now(UTC)
        for _ in range(count):
            moment = next_start(job, moment)
            say(f"{job.name}: {moment:%a %Y-%m-%d %H:%M:%S %Z}")


def _run_in_foreground(file: Path, work: "Callable[..., Run]") -> None:
    stop_on_sigterm()
    try:
        from elog.jobs import read_job
        from elog.jobs.cluster.forkserver import forked_workers

        workers = forked_workers() if read_job(file).has_local_workers else nullcontext()
        with workers, _progress() as show:
            found = work(on_progress=show)
    except KeyboardInterrupt:
        note(f"elog: stopped; `elog job run {file}` resumes the run")
        raise
    finally:
        gc.freeze()  # or Python searches all of Dask and SQLAlchemy for cycles as it exits
    from elog.jobs import open_ledger, reports

    with open_ledger(file) as ledger:
        note(*reports.trouble_lines(ledger, found), *reports.stage_lines(found), found.summary())
    sys.exit(0 if found.succeeded else 1)


def _follow(ledger: "Ledger", found: "Run") -> "Run":
    with _progress() as show:
        while found.state == "running":
            show(found)
            time.sleep(0.5)
            found = ledger.run(found.id)
    return found


@contextmanager
def _progress() -> "Iterator[Callable[[Run], None]]":
    """A bar for each source on a terminal, and elsewhere a line each minute."""
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
    )
    bars = progress.Progress(*columns, "{task.fields[rest]}", console=Console(stderr=True), transient=True)
    tasks: dict[str, progress.TaskID] = {}
    next_line: float | None = None

    def show(found: "Run") -> None:
        nonlocal next_line
        if next_line is None and found.count("done"):
            note(found.summary())
        elif next_line and time.monotonic() > next_line and not sys.stderr.isatty():
            note(found.summary() + (f" ({found.note})" if found.note else ""))
        if next_line is None or time.monotonic() > next_line:
            next_line = time.monotonic() + 60
        end = f", ends about {found.expected_end.astimezone():%H:%M:%S}" if found.expected_end else ""
        rows = [(t.source, t.done, t.total, f"{t.failure:,} failure, {t.error:,} error") for t in found.sources]
        overall = found.note or f"workers: {found.planned_workers or 'starting'}{end}"
        rows.append((f"(run {found.id})", found.count("done"), found.count("total"), overall))
        for name, done, total, rest in rows:
            if name not in tasks:
                tasks[name] = bars.add_task(name, total=total, rest=rest)
            bars.update(tasks[name], completed=done, total=total, rest=rest)

    with bars if sys.stderr.isatty() else nullcontext():
        yield show
