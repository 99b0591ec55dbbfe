"""`elog run`."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import monotonic

import click

from elog.engine.model import holds_data
from elog.engine.values.urls import is_url
from elog.errors import ElogError, StoppedError
from elog.frontends.cli import GroupedCommand, error_message
from elog.frontends.cli.options import Setup, with_setup, with_web, wrapper_argument
from elog.frontends.cli.output import (
    format_option,
    note,
    open_draft,
    output_format,
    output_option,
    protect,
    spare_earlier_file,
    stop_on_sigterm,
)
from elog.io.inputs.arguments import count_inputs, input_files, is_output, iter_inputs, names_urls, without_own_files
from elog.text import counted
from elog.wrappers.batch import Record, run_all
from elog.wrappers.files import companion_path, is_flow
from elog.wrappers.loader import load
from elog.wrappers.output.writers import FORMATS, open_writer

_MAX_PROBLEMS_SHOWN = 20
_INTERRUPTED = 130


@click.command(cls=GroupedCommand)
@wrapper_argument
@click.argument("inputs", nargs=-1, metavar="[INPUT]...")
@format_option(FORMATS, "json")
@output_option
@click.option("-j", "--jobs", type=click.IntRange(1), default=1, metavar="N", help="Number of processes.")
@click.option("--watch", is_flag=True, help="Run again whenever the wrapper or a file that it reads is saved.")
@click.option("--step", is_flag=True, help="Stop before each action of a flow.")
@click.option("--break", "breaks", multiple=True, metavar="LINE", help="Stop a flow at this line or function.")
@with_web
@with_setup
def run_command(
    wrapper: Path,
    inputs: tuple[str, ...],
    format_: str | None,
    output: Path | None,
    jobs: int,
    watch: bool,
    step: bool,
    breaks: tuple[str, ...],
    setup: Setup,
) -> None:
    """Extract records from pages.

    An INPUT is a URL, a list of URLs, a file, a folder, a glob, a WARC archive, or - for standard input. Files
    may be gzipped. WRAPPER may be a flow, which starts at each URL, or without one at its own.
    """
    if is_flow(wrapper) and not inputs:
        url = load(wrapper, **setup.options()).start_url
        if not url:
            raise click.UsageError("name the URL to start at, or set URL in the flow")
        inputs = (url,)
    if (step or breaks) and not (is_flow(wrapper) and len(inputs) == jobs == 1):
        raise click.UsageError("--step and --break need a flow, one input and one process")
    if (setup.web.headed or setup.web.block) and not (setup.web.browser or is_flow(wrapper)):
        raise click.UsageError("--headed and --block need --browser, or a flow")
    if watch and (not inputs or "-" in inputs or any(not is_url(name) and Path(name).is_fifo() for name in inputs)):
        raise click.UsageError("--watch needs files: a pipe can be read only once")
    if not inputs and sys.stdin.isatty():
        raise click.UsageError("name an INPUT, or pipe a page in")
    format_ = output_format(format_, output, FORMATS, "json")
    protect([wrapper, *inputs, *setup.plugins, setup.pages, setup.web.cache], output)
    if output and output.is_file() and output.stat().st_size and not is_output(str(output)):
        protect([*setup.files(wrapper), companion_path(wrapper), *input_files(inputs)], output)
    stop_on_sigterm()
    run = partial(_run_once, wrapper, inputs or ("-",), format_, output, jobs, setup, step, breaks)
    sys.exit(_run_on_save(run, wrapper, inputs, output, setup) if watch else run())


def _run_on_save(
    run: Callable[[], int], wrapper: Path, inputs: tuple[str, ...], output: Path | None, setup: Setup
) -> int:
    from elog.frontends.watcher import Watch

    others = [*map(Path, setup.relations.values()), *filter(None, [setup.pages])]
    while True:
        watch = Watch(wrapper, inputs, setup.plugins, others, output)
        try:
            if run() == _INTERRUPTED:
                return _INTERRUPTED
        except BrokenPipeError:
            raise
        except (ElogError, OSError) as error:
            print(error_message(error), file=sys.stderr)
        note("elog: watching for changes; Ctrl-C stops")
        first, *more = watch.wait()
        note(f"\nelog: {first}{f' and {len(more)} more' if more else ''} changed")


def _run_once(
    wrapper: Path,
    inputs: tuple[str, ...],
    format_: str,
    output: Path | None,
    jobs: int,
    setup: Setup,
    step: bool,
    breaks: tuple[str, ...],
) -> int:
    batch = setup.batch(wrapper)
    if step or breaks:
        from elog.flows.flow import stepped

        batch = replace(batch, wrapper=stepped(batch.wrapper, breaks, step=step))
    pages = without_own_files(iter_inputs(inputs, setup.limits), inputs, lambda: [*setup.files(wrapper), output])
    has_urls = names_urls(inputs, pipes=jobs > 1) and not (step or breaks)
    records = run_all(batch, pages, jobs, partial(setup.batch, wrapper), has_urls=has_urls)
    on_terminal = output is None and sys.stdout.isatty()
    statuses = Counter[str]()
    has_data = is_stopped = False
    with (
        open_draft(output) as draft,
        open_writer(format_, batch.wrapper.model, draft.stream, indent=on_terminal) as writer,
        _progress(inputs, shown=sys.stderr.isatty() and not on_terminal) as advance,
    ):
        try:
            for record in records:
                writer.write(record)
                statuses[record["_status"]] += 1
                if record["_status"] != "success" and statuses.total() - statuses["success"] <= _MAX_PROBLEMS_SHOWN:
                    draft.stream.flush()  # or on a shared pipe the line would land inside the record
                    note(_first_problem(record))
                has_data = has_data or holds_data(record)
                advance()
        except KeyboardInterrupt:  # caught here, so that the writer still closes what it has
            is_stopped, stop = True, f"stopped after {counted(statuses.total(), 'input')}"
            writer.write(batch.wrapper.error_result(StoppedError(f"{stop}; the rest is missing"), None).to_dict())
            note(f"elog: {stop}")
        if is_stopped or (not has_data and statuses.total() > statuses["success"]):
            spare_earlier_file(draft, has_data=has_data)
    if is_stopped:
        return _INTERRUPTED
    has_failed = statuses.total() > statuses["success"]
    if statuses.total() > 1 and (has_failed or sys.stderr.isatty()):
        note(f"{statuses.total()} inputs: " + ", ".join(f"{n} {status}" for status, n in statuses.items()))
    if statuses.keys() == {"success"} and not has_data and sys.stderr.isatty() and not is_flow(wrapper):
        scripts = "; if scripts build the page, add --browser" if has_urls and not setup.web.browser else ""
        note(f"elog: nothing was extracted; `elog explain {wrapper} PAGE` says why{scripts}")
    return 1 if has_failed else 0


def _first_problem(record: Record) -> str:
    first, *others = record["_problems"]
    message = first["message"].removeprefix(f"{record['_source']}: ")
    parts = [record["_source"], record["_status"], first["field"], message]
    line = ": ".join(filter(None, parts)) + (f" (and {len(others)} more)" if others else "")
    return line + (f"\n  why: {first['why']}" if first.get("why") else "")


@contextmanager
def _progress(inputs: tuple[str, ...], *, shown: bool) -> Iterator[Callable[[], None]]:
    total = count_inputs(inputs) if shown else 1
    if total == 1 or inputs == ("-",):
        yield lambda: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
    )
    # Refreshed by hand: a thread that holds a lock while workers fork could hang them.
    bar = progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, auto_refresh=False
    )
    with bar:
        task = bar.add_task("", total=total)
        drawn = 0.0

        def advance() -> None:
            nonlocal drawn
            is_due = monotonic() - drawn > 0.1
            bar.update(task, advance=1, refresh=is_due)
            if is_due:
                drawn = monotonic()

        yield advance
