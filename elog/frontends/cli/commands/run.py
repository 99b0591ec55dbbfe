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

from elog.engine.values.urls import is_url
from elog.errors import ElogError
from elog.frontends.cli import complaint
from elog.frontends.cli.help import GroupedCommand
from elog.frontends.cli.options import (
    Setup,
    format_option,
    opened,
    output_format,
    output_option,
    protect,
    with_setup,
    with_web,
    wrapper_argument,
)
from elog.io.inputs.arguments import count_inputs, input_files, is_output, iter_inputs, without_own_files
from elog.terminal import printable
from elog.wrappers.batch import Record, run_all
from elog.wrappers.files import companion_path, is_flow
from elog.wrappers.loader import load
from elog.wrappers.output.writers import FORMATS, open_writer

_NAMED_INPUTS = 20
_INTERRUPTED = 130


@click.command("run", cls=GroupedCommand)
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
def command(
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

    An INPUT is a URL, a file, a folder, a glob, a WARC archive, or - for standard input. Files may be gzipped.
    WRAPPER may be a flow, which starts at each URL, or without one at its own.
    """
    if is_flow(wrapper) and not inputs:
        inputs = (_start_url(wrapper, setup),)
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
    run = partial(run_once, wrapper, inputs or ("-",), format_, output, jobs, setup, step, breaks)
    sys.exit(_run_on_save(run, wrapper, inputs, output, setup) if watch else run())


def _start_url(flow: Path, setup: Setup) -> str:
    if url := load(flow, **setup.options()).start_url:
        return url
    raise click.UsageError("name the URL to start at, or set URL in the flow")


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
            print(complaint(error), file=sys.stderr)
        print("elog: watching for changes; Ctrl-C stops", file=sys.stderr)
        first, *more = watch.wait()
        print(printable(f"\nelog: {first}{f' and {len(more)} more' if more else ''} changed"), file=sys.stderr)


def run_once(
    wrapper: Path,
    inputs: tuple[str, ...],
    format_: str,
    output: Path | None,
    jobs: int,
    setup: Setup,
    step: bool = False,
    breaks: tuple[str, ...] = (),
) -> int:
    job = setup.job(wrapper)
    if step or breaks:
        from elog.flows.flow import stepped

        job = replace(job, wrapper=stepped(job.wrapper, breaks, step=step))
    pages = without_own_files(iter_inputs(inputs, setup.limits), inputs, lambda: [*setup.files(wrapper), output])
    prepare, has_urls = partial(setup.job, wrapper), any(map(is_url, inputs)) and not (step or breaks)
    records = run_all(job, pages, jobs, prepare, has_urls=has_urls)
    on_terminal, statuses, has_data = output is None and sys.stdout.isatty(), Counter[str](), False
    with (
        opened(output, whole=False) as stream,
        open_writer(format_, job.wrapper.model, stream, indent=on_terminal) as writer,
        _progress(inputs, shown=sys.stderr.isatty() and not on_terminal) as advance,
    ):
        try:
            for record in records:
                writer.write(record)
                statuses[record["_status"]] += 1
                if record["_status"] != "success" and statuses.total() - statuses["success"] <= _NAMED_INPUTS:
                    stream.flush()  # or on a shared pipe the line would land inside the record
                    print(_first_problem(record), file=sys.stderr)
                has_data = has_data or _holds_data(record)
                advance()
        except KeyboardInterrupt:  # caught here, so that the writer still closes what it has
            print(f"elog: stopped after {statuses.total()} inputs", file=sys.stderr)
            return _INTERRUPTED
    if statuses.total() > 1 and (statuses.total() > statuses["success"] or sys.stderr.isatty()):
        print(
            f"{statuses.total()} inputs: " + ", ".join(f"{n} {status}" for status, n in statuses.items()),
            file=sys.stderr,
        )
    if statuses.keys() == {"success"} and not has_data and sys.stderr.isatty() and not is_flow(wrapper):
        scripts = "; if scripts build the page, add --browser" * (has_urls and not setup.web.browser)
        print(f"elog: nothing was extracted; `elog explain {wrapper} PAGE` says why{scripts}", file=sys.stderr)
    return int(statuses.total() > statuses["success"])


def _holds_data(record: Record) -> bool:
    return any(value is not None and value != [] for key, value in record.items() if not key.startswith("_"))


def _first_problem(record: Record) -> str:
    first, *others = record["_problems"]
    message = first["message"].removeprefix(f"{record['_source']}: ")
    parts = [record["_source"], record["_status"], first["field"], message]
    line = ": ".join(filter(None, parts)) + (f" (and {len(others)} more)" if others else "")
    return printable(line + (f"\n  why: {first['why']}" if first.get("why") else ""))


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
        task, drawn = bar.add_task("", total=total), 0.0

        def advance() -> None:
            nonlocal drawn
            is_due = monotonic() - drawn > 0.1
            bar.update(task, advance=1, refresh=is_due)
            drawn = monotonic() if is_due else drawn

        yield advance
