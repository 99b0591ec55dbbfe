"""`elog library`."""

import sys
from pathlib import Path

import click

from elog.errors import ElogError
from elog.frontends.cli.options import (
    _pairs,
    base_url_option,
    format_option,
    output_format,
    output_option,
    plugin_option,
    wrapper_argument,
    write,
)
from elog.maintenance.library.entries import LibraryEntry
from elog.maintenance.library.folder import Library, Pulled, add
from elog.maintenance.library.health import HealthHistory
from elog.maintenance.library.pull import SIDES, Side, pull
from elog.maintenance.library.reports import USUAL_DAYS, as_html, as_text, summarise
from elog.maintenance.library.settings import ROLES, Role
from elog.terminal import aligned, printable
from elog.wrappers.plugins import load_plugin

library_option = click.option(
    "-L",
    "--library",
    "folder",
    default=".",
    envvar="ELOG_LIBRARY",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="The library.  [default: by ELOG_LIBRARY, or the working folder]",
)
names_argument = click.argument("names", nargs=-1, metavar="[NAME]...")
_REPORT_FORMATS = ("text", "html")


@click.group("library")
def command() -> None:
    """Keep wrappers with their test inputs, for `elog monitor`."""


@command.command("init")
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--role", type=click.Choice(ROLES), default=ROLES[0], show_default=True, help="Only a client pulls.")
def init(folder: Path, role: Role) -> None:
    """Make a folder a library."""
    Library.create(folder, role)
    click.echo(printable(f"made a {role} library in {folder}"))


@command.command("add")
@wrapper_argument
@click.argument("inputs", nargs=-1, metavar="[INPUT]...")
@library_option
@click.option("--name", metavar="NAME", help="Its name in the library.  [default: the file's]")
@click.option("--param", "params", multiple=True, metavar="NAME=VALUE", callback=_pairs, help="Set a @param in tests.")
@base_url_option
@plugin_option
def add_wrapper(
    wrapper: Path,
    inputs: tuple[str, ...],
    folder: Path,
    name: str | None,
    params: dict[str, str],
    base_url: str | None,
    plugins: tuple[str, ...],
) -> None:
    """Add a wrapper, its next version, or test inputs.

    WRAPPER is a file, or the name of a wrapper in the library. An INPUT is a URL, a saved page, a folder or a glob.
    The page.json beside a page comes with it.
    """
    registries = [registry for plugin in plugins for registry in load_plugin(plugin)]
    added = add(Library(folder), wrapper, inputs, name=name, params=params, base_url=base_url, registries=registries)
    entry = added.entry
    lines = [f"{entry.name}: {'added as ' * added.is_new}version {entry.version()}; test inputs: {_count(entry)}"]
    click.echo(printable("\n  ".join([*lines, *(f"what it replaced is kept in {kept}" for kept in added.kept)])))


@command.command("list")
@names_argument
@library_option
def list_wrappers(names: tuple[str, ...], folder: Path) -> None:
    """List the wrappers, each with its last test."""
    library = Library(folder)
    bases, rows = Pulled.read(library.folder).wrappers, [["wrapper", "version", "origin", "state", "tested", "inputs"]]
    for entry in library.entries(names):
        try:
            version, inputs = entry.version(), str(_count(entry))
        except (ElogError, OSError):
            version, inputs = "unreadable", "-"
        base, last = bases.get(entry.name), library.history.latest(entry.name)
        origin = "own" if not base else "pulled" if base.version == version else "pulled, changed"
        rows.append([entry.name, version, origin, *((last.state, last.time[:10]) if last else "--"), inputs])
    click.echo(printable(aligned(rows, left=5)))
    _warn_of_skipped_lines(library.history)


@command.command("pull")
@names_argument
@library_option
@click.option(
    "--from", "source", metavar="SOURCE", help="The central library: a folder or a git URL. It is remembered."
)
@click.option("--prefer", type=click.Choice(SIDES), help="Take this side's version, without a comparison.")
def pull_wrappers(names: tuple[str, ...], folder: Path, source: str | None, prefer: Side | None) -> None:
    """Bring wrappers from a central library, and keep local repairs.

    A NAME is a wrapper or a bundle there. The default is all that was pulled before, and at first all that there is.
    """
    failed = False
    for merge in pull(Library(folder), names, source=source, prefer=prefer):
        click.echo(printable("\n  ".join([f"{merge.wrapper} {merge.outcome}", *merge.notes])))
        failed |= merge.failed
    sys.exit(int(failed))


@command.command("report")
@names_argument
@library_option
@click.option(
    "--days",
    type=click.IntRange(1, 36_500),
    default=USUAL_DAYS,
    show_default=True,
    metavar="N",
    help="The days to cover.",
)
@format_option(_REPORT_FORMATS, "text")
@output_option
def report(names: tuple[str, ...], folder: Path, days: int, format_: str | None, output: Path | None) -> None:
    """Show the daily ratios, and accuracy before and after recovery."""
    library = Library(folder)
    try:
        figures = summarise(library, names, days)
    finally:
        _warn_of_skipped_lines(library.history)
    is_page = output_format(format_, output, _REPORT_FORMATS, "text") == "html"
    write(as_html(figures) if is_page else f"{as_text(figures)}\n", output)


def _warn_of_skipped_lines(history: HealthHistory) -> None:
    warnings = sorted(history.newer)
    if history.damaged:
        more = f", and {len(history.damaged) - 1} more" * (len(history.damaged) > 1)
        warnings.append(f"skipped a damaged line at {min(history.damaged)}{more}")
    for warning in warnings:
        click.echo(printable(f"elog: {warning}"), err=True)


def _count(entry: LibraryEntry) -> int:
    return len(entry.inputs.pages()) + len(entry.inputs.urls())
