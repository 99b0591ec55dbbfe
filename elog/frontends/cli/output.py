"""What commands print and write: messages, `--output` and `--format`, and files that must not be overwritten."""

import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

import click

from elog.errors import UsageError
from elog.io.inputs.files import Draft, drafting
from elog.terminal import printable

# Programs go by these suffixes, so a file of another format under one is unreadable, and may replace a database.
_FOREIGN_SUFFIXES = ("xls", "xlsm", "ods", "tsv", "parquet", "db", "sqlite", "sqlite3", "pdf", "docx", "gz", "zip")


def say(*lines: str) -> None:
    """Print a command's answer, on standard output."""
    for line in lines:
        click.echo(printable(line))


def note(*lines: str) -> None:
    """Print on standard error. Not through click, which would bypass a progress bar's redirection of it."""
    for line in lines:
        print(printable(line), file=sys.stderr, flush=True)


def fail(message: str) -> NoReturn:
    """End with status 1: the call was right, but the page gave no result."""
    note(f"elog: {message}")
    sys.exit(1)


def stop_on_sigterm() -> None:
    """As on Ctrl-C, but only once: a service manager and the scheduler may both send it."""
    from elog.io.signals import STOP_SIGNALS

    own = os.getpid()

    def stop(*_: object) -> None:
        if os.getpid() != own:  # a worker that was forked from this process
            os._exit(1)
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    for number in STOP_SIGNALS:
        signal.signal(number, stop)


def _writable(_: click.Context, __: click.Parameter, file: Path | None) -> Path | None:
    """Refuse a file that cannot be written, before any work is done."""
    if file and file.is_dir():
        raise UsageError(f"{file} is a folder, not a file")
    if file and not file.parent.is_dir():
        raise UsageError(f"cannot write {file}: there is no folder {file.parent}")
    return file


def output_file_option(*names: str, **settings: Any) -> Callable[[Any], Any]:
    settings = {"metavar": "FILE", "callback": _writable, **settings}
    return click.option(*names, type=click.Path(readable=False, path_type=Path), **settings)


output_option = output_file_option(
    "-o",
    "--output",
    callback=lambda context, option, file: None if file == Path("-") else _writable(context, option, file),
    help="Write to this file, and not to standard output.",
)
text_or_json_option = click.option(
    "--format", "format_", type=click.Choice(["text", "json"]), default="text", show_default=True, help="The format."
)


def format_option(formats: Sequence[str], default: str) -> Callable[[Any], Any]:
    help = f"The format.  [default: by the name of --output, or {default}]"
    return click.option("--format", "format_", type=click.Choice(formats), help=help)


def output_format(chosen: str | None, output: Path | None, formats: Sequence[str], default: str) -> str:
    """The format that `--format` names, else the one that the output's suffix names, else the default."""
    if chosen == "xlsx" and output is None and sys.stdout.isatty():
        raise UsageError("a workbook cannot be shown on a terminal; use -o FILE.xlsx")
    suffix = output.suffix[1:].lower() if output else ""
    suffix = {"htm": "html", "xsd": "xml"}.get(suffix, suffix)
    if suffix in _FOREIGN_SUFFIXES and not chosen:
        raise UsageError(f"cannot write {output} as .{suffix}; the formats are {', '.join(formats)}")
    return chosen or (suffix if suffix in formats else default)


def protect(inputs: Iterable[str | os.PathLike[str] | None], *outputs: Path | None) -> None:
    """Refuse an output that would replace an input, or another output. Without an output, `inputs` is not read."""
    files = [file for file in outputs if file and not _is_stream(file)]
    if not files:
        return
    taken = {_identity(path) for path in inputs if path}
    for file in files:
        if _identity(file) in taken:
            raise UsageError(f"the output would overwrite {file}, which this command also uses")
        taken.add(_identity(file))


def _identity(path: str | os.PathLike[str]) -> object:
    """The same for all the names of one file."""
    try:
        found = os.stat(path)
    except OSError:
        return os.path.realpath(path)
    return found.st_dev, found.st_ino


def _is_stream(file: Path) -> bool:
    """A device, a pipe or a descriptor, which is written to and never replaced."""
    return (file.exists() and not file.is_file()) or os.path.abspath(file).startswith(("/dev/fd/", "/dev/stdout"))


@contextmanager
def open_draft(output: Path | None) -> Iterator[Draft]:
    """A file, written whole or not at all; or else standard output, a pipe or a device, which has no `target`."""
    if output is None:
        yield Draft(sys.stdout.buffer, None)
        sys.stdout.buffer.flush()
    elif _is_stream(output):
        with output.open("wb") as stream:
            yield Draft(stream, None)
    else:
        with drafting(output) as draft:
            yield draft


def spare_earlier_file(draft: Draft, *, has_data: bool) -> None:
    """A run that did not finish, or has nothing to show, replaces no file."""
    file = draft.target
    if file and file.exists() and file.stat().st_size:
        draft.target = file.with_stem(f"{file.stem}.partial") if has_data else None
        note(f"elog: {file.name} is left as it was" + (f"; the new records are in {draft.target}" if has_data else ""))


@contextmanager
def open_output(output: Path | None) -> Iterator[BinaryIO]:
    with open_draft(output) as draft:
        yield draft.stream


def write(content: str | bytes, output: Path | None) -> None:
    with open_output(output) as stream:
        stream.write(content if isinstance(content, bytes) else content.encode(errors="replace"))
