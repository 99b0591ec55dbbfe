"""`elog run`."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from time import monotonic

import click

from elog.engine.model import Field, holds_data
from elog.engine.runtime.records import Problem, empty_data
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
from elog.io.inputs.arguments import (
    Input,
    count_inputs,
    input_files,
    is_output,
    iter_inputs,
    names_urls,
    without_own_files,
)
from elog.io.web import LazyClient, Progress
from elog.text import counted
from elog.wrappers.batch import BatchSetup, Record, run_all
from elog.wrappers.files import companion_path, is_flow
from elog.wrappers.loader import load
from elog.wrappers.output.writers import FORMATS, open_writer
from elog.wrappers.result import Result

_MAX_PROBLEMS_SHOWN = 20
_INTERRUPTED = 130


@click.command(cls=GroupedCommand)
@wrapper_argument
@click.argument("inputs", nargs=-1, metavar="[INPUT]...")
@format_option(FORMATS, "json")
@output_option
@click.option("--each", metavar="LIST", help="Write each record of this top-level list as soon as it is read.")
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1),
    metavar="N",
    help="Number of processes. By default, a long run on saved pages uses up to 8 cores.",
)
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
    each: str | None,
    jobs: int | None,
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
    if (step or breaks) and not (is_flow(wrapper) and len(inputs) == (jobs or 1) == 1):
        raise click.UsageError("--step and --break need a flow, one input and one process")
    if (setup.web.headed or setup.web.block) and not (setup.web.browser or is_flow(wrapper)):
        raise click.UsageError("--headed and --block need --browser, or a flow")
    if watch and (not inputs or "-" in inputs or any(not is_url(name) and Path(name).is_fifo() for name in inputs)):
        raise click.UsageError("--watch needs files: a pipe can be read only once")
    if each and (jobs or 1) > 1:
        raise click.UsageError("--each reads one input at a time, so it does not go with --jobs")
    if not inputs and sys.stdin.isatty():
        raise click.UsageError("name an INPUT, or pipe a page in")
    format_ = output_format(format_, output, FORMATS, "json")
    protect([wrapper, *inputs, *setup.plugins, setup.pages, setup.web.cache], output)
    if output and output.is_file() and output.stat().st_size and not is_output(str(output)):
        protect([*setup.files(wrapper), companion_path(wrapper), *input_files(inputs)], output)
    stop_on_sigterm()
    run = partial(_run_once, wrapper, inputs or ("-",), format_, output, each, jobs, setup, step, breaks)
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


def _may_spread(wrapper: Path, inputs: tuple[str, ...], setup: Setup, batch: BatchSetup) -> bool:
    """Whether workers would do just what one process does. Python code may keep state, and a pipe is read only once."""
    if setup.plugins or is_flow(wrapper) or batch.wrapper.extractor.follows_links or names_urls(inputs, pipes=True):
        return False
    return not any(path.is_fifo() or path.is_char_device() for path in (wrapper, *map(Path, setup.relations.values())))


def _run_once(
    wrapper: Path,
    inputs: tuple[str, ...],
    format_: str,
    output: Path | None,
    each: str | None,
    jobs: int | None,
    setup: Setup,
    step: bool,
    breaks: tuple[str, ...],
) -> int:
    batch = setup.batch(wrapper)
    if step or breaks:
        from elog.flows.flow import stepped

        batch = replace(batch, wrapper=stepped(batch.wrapper, breaks, step=step))
    pages = without_own_files(iter_inputs(inputs, setup.limits), inputs, lambda: [*setup.files(wrapper), output])
    if jobs is None and not _may_spread(wrapper, inputs, setup, batch):
        jobs = 1
    has_urls = jobs is not None and names_urls(inputs, pipes=jobs > 1) and not (step or breaks)
    model, statuses, unwritten = batch.wrapper.model, Counter[str](), list[Record]()
    if each:
        from elog.wrappers.output.xml_document import list_document
        from elog.wrappers.streams import list_named

        field = list_named(model, each)
        model = replace(model, fields=(field,), xml=list_document(model, field) if format_ == "xml" else None)
        records = _each_record(batch, pages, field, unwritten, is_flat=format_ == "json")
    else:
        records = run_all(batch, pages, jobs, partial(setup.batch, wrapper), has_urls=has_urls)
    progress = batch.pages.progress if isinstance(batch.pages, LazyClient) else Progress()
    noun = "record" if each else "input"
    on_terminal = output is None and sys.stdout.isatty()
    has_data = is_stopped = False
    with (
        open_draft(output) as draft,
        open_writer(format_, model, draft.stream, indent=on_terminal and not each) as writer,
        _progress_line(inputs, progress, each, batch, on_terminal=on_terminal) as advance,
    ):
        writer.ids = Counter() if each else None
        try:
            for record in records:
                advance()
                writer.write(record)
                statuses[record["_status"]] += 1
                if record["_status"] != "success" and statuses.total() - statuses["success"] <= _MAX_PROBLEMS_SHOWN:
                    draft.stream.flush()  # or on a shared pipe the line would land inside the record
                    note(_first_problem(record))
                has_data = has_data or holds_data(record)
        except KeyboardInterrupt:  # caught here, so that the writer still closes what it has
            is_stopped, stop = True, f"stopped after {counted(statuses.total(), noun)}"
            for result_so_far in [] if each else list(progress.unfinished.values()):
                record = result_so_far(StoppedError("stopped before its last page; the rest is missing")).to_dict()
                if holds_data(record):
                    writer.write(record)
                    has_data, stop = True, f"{stop} and part of {record['_source']}"
            mark = Problem(StoppedError.code, None, f"{stop}; the rest is missing")
            writer.write(Result(model, {} if each and format_ == "json" else empty_data(model), None, [mark]).to_dict())
            note(f"elog: {stop}")
        has_failed = bool(unwritten) or statuses.total() > statuses["success"]
        is_cut_short = is_stopped or any(one["_status"] == "error" for one in unwritten)
        if is_cut_short or (has_failed and not has_data):
            spare_earlier_file(draft, has_data=has_data)
    if is_stopped:
        return _INTERRUPTED
    if statuses.total() > 1 and (has_failed or sys.stderr.isatty()):
        note(f"{statuses.total()} {noun}s: " + ", ".join(f"{n} {status}" for status, n in statuses.items()))
    if statuses.keys() == {"success"} and not has_data and sys.stderr.isatty() and not is_flow(wrapper):
        scripts = "; if scripts build the page, add --browser" if has_urls and not setup.web.browser else ""
        note(f"elog: nothing was extracted; `elog explain {wrapper} PAGE` says why{scripts}")
    return 1 if has_failed else 0


def _each_record(
    batch: BatchSetup, inputs: Iterable[Input], field: Field, unwritten: list[Record], *, is_flat: bool
) -> Iterator[Record]:
    """Results with problems of no record go to standard error, and into `unwritten`."""
    for one in chain.from_iterable(batch.each(item, field) for item in inputs):
        if not isinstance(one, Result):
            value = one.data if field.fields else one.data[field.key]
            yield one if is_flat else {field.key: [value]} | {key: one[key] for key in one if key not in one.data}
        elif not one:
            unwritten.append(one.to_dict())
            for problem in one.problems[:_MAX_PROBLEMS_SHOWN]:
                note(": ".join(filter(None, [one.source, one.status, str(problem).removeprefix(f"{one.source}: ")])))


def _first_problem(record: Record) -> str:
    first, *others = record["_problems"]
    message = first["message"].removeprefix(f"{record['_source']}: ")
    parts = [record["_source"], record["_status"], first["field"], message]
    line = ": ".join(filter(None, parts)) + (f" (and {len(others)} more)" if others else "")
    return line + (f"\n  why: {first['why']}" if first.get("why") else "")


@contextmanager
def _progress_line(
    inputs: tuple[str, ...], progress: Progress, each: str | None, batch: BatchSetup, *, on_terminal: bool
) -> Iterator[Callable[[], None]]:
    """A bar of the inputs, and a count of the pages that their rules load. Records on a terminal say as much."""
    total = count_inputs(inputs) if sys.stderr.isatty() and inputs != ("-",) else 1
    is_single, crawls = total == 1, batch.wrapper.extractor.follows_links
    if not sys.stderr.isatty() or (on_terminal and (each or not is_single)) or (is_single and not crawls):
        yield lambda: None
        return
    from rich import progress as rich
    from rich.console import Console

    has_bar = not (is_single or each)
    bar = [rich.BarColumn(), rich.MofNCompleteColumn(), rich.TimeRemainingColumn()] if has_bar else []
    columns = *bar, rich.TextColumn("{task.description}"), rich.TimeElapsedColumn()
    # Refreshed by hand: a thread that holds a lock while workers fork could hang them.
    with rich.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, auto_refresh=False
    ) as line:
        task, counts, drawn = line.add_task("", total=total if has_bar else None), Counter[str](), 0.0

        def count(noun: str) -> None:
            nonlocal drawn
            counts[noun] += 1
            if noun == "input" and is_single:
                line.stop()  # its record may go to the same terminal
            is_due = monotonic() - drawn > 0.1
            text = ", ".join(counted(counts[name], name) for name in ("page", "record") if counts[name])
            line.update(task, completed=counts["input"], description=text, refresh=is_due)
            if is_due:
                drawn = monotonic()

        progress.on_page = partial(count, "page")
        yield partial(count, "record" if each else "input")
