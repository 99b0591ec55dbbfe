"""`elog library` and `elog monitor`."""

import json
import sys
from pathlib import Path

import click

from elog.errors import ElogError
from elog.frontends.cli.options import base_url_option, pairs_option, plugin_option, wrapper_argument
from elog.frontends.cli.output import (
    format_option,
    note,
    output_file_option,
    output_format,
    output_option,
    say,
    text_or_json_option,
    write,
)
from elog.maintenance.library.entries import LibraryEntry
from elog.maintenance.library.folder import ROLES, Library, Pulled, Role, add
from elog.maintenance.library.health import AWAY, HealthHistory, as_record, details
from elog.maintenance.library.pull import SIDES, Side, pull
from elog.maintenance.library.reports import USUAL_DAYS, as_html, as_text, summarise
from elog.terminal import aligned
from elog.wrappers.plugins import load_plugins

_library_option = click.option(
    "-L",
    "--library",
    "folder",
    default=".",
    envvar="ELOG_LIBRARY",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="The library.  [default: by ELOG_LIBRARY, or the working folder]",
)
_names_argument = click.argument("names", nargs=-1, metavar="[NAME]...")
_REPORT_FORMATS = ("text", "html")
_EXIT_SITES_UNAVAILABLE = 3


@click.group()
def library_command() -> None:
    """Keep wrappers with their test inputs, for `elog monitor`."""


@library_command.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--role", type=click.Choice(ROLES), default=ROLES[0], show_default=True, help="Only a client pulls.")
def init(folder: Path, role: Role) -> None:
    """Make a folder a library."""
    Library.create(folder, role)
    say(f"made a {role} library in {folder}")


@library_command.command("add")
@wrapper_argument
@click.argument("inputs", nargs=-1, metavar="[INPUT]...")
@_library_option
@click.option("--name", metavar="NAME", help="Its name in the library.  [default: the file's]")
@pairs_option("--param", "params", help="Set a @param in tests.")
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
    registries = load_plugins(plugins)
    added = add(Library(folder), wrapper, inputs, name=name, params=params, base_url=base_url, registries=registries)
    entry = added.entry
    version = f"added as version {entry.version()}" if added.is_new else f"version {entry.version()}"
    say(f"{entry.name}: {version}; test inputs: {_count(entry)}")
    say(*(f"  what it replaced is kept in {kept}" for kept in added.kept))


@library_command.command("list")
@_names_argument
@_library_option
def list_wrappers(names: tuple[str, ...], folder: Path) -> None:
    """List the wrappers, each with its last test."""
    library = Library(folder)
    bases = Pulled.read(library.folder).wrappers
    rows = [["wrapper", "version", "origin", "state", "tested", "inputs"]]
    for entry in library.entries(names):
        try:
            version, inputs = entry.version(), str(_count(entry))
        except (ElogError, OSError):
            version, inputs = "unreadable", "-"
        origin = "own"
        if entry.name in bases:
            origin = "pulled" if bases[entry.name].version == version else "pulled, changed"
        last = library.history.latest(entry.name)
        state, day = (last.state, last.time[:10]) if last else ("-", "-")
        rows.append([entry.name, version, origin, state, day, inputs])
    say(aligned(rows, left=5))
    _warn_of_skipped_lines(library.history)


@library_command.command("pull")
@_names_argument
@_library_option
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
        say("\n  ".join([f"{merge.wrapper} {merge.outcome}", *merge.notes]))
        failed |= merge.failed
    sys.exit(1 if failed else 0)


@library_command.command()
@_names_argument
@_library_option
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
        more = f", and {len(history.damaged) - 1} more" if len(history.damaged) > 1 else ""
        warnings.append(f"skipped a damaged line at {min(history.damaged)}{more}")
    note(*(f"elog: {warning}" for warning in warnings))


def _count(entry: LibraryEntry) -> int:
    return len(entry.inputs.pages()) + len(entry.inputs.urls())


@click.command()
@_names_argument
@_library_option
@click.option("-v", "--verbose", is_flag=True, help="List every wrapper and every input.")
@text_or_json_option
@output_file_option("--html", help="Then write the report of the last days as a page.")
@click.option("--accept", is_flag=True, help="Take today's numbers of records and values as the usual ones.")
@click.option("--test-alerts", is_flag=True, help="Send a test alert by each channel, and test no wrapper.")
@plugin_option
def monitor_command(
    names: tuple[str, ...],
    folder: Path,
    verbose: bool,
    format_: str,
    html: Path | None,
    accept: bool,
    test_alerts: bool,
    plugins: tuple[str, ...],
) -> None:
    """Test a library's wrappers, record it, and alert on a change.

    A NAME is a wrapper or a bundle; the default is all. The exit status is 1 if something needs attention, and 3 if
    the only problem is sites that are down or blocking.
    """
    # It brings in repair and the learner, which `elog library` starts faster without.
    from elog.maintenance.library.monitor import MonitorFinding, monitor, send_test_alert

    def show(finding: MonitorFinding) -> None:
        if format_ == "json":
            click.echo(json.dumps(as_record(finding.health)))
        elif verbose or finding.is_news or finding.health.status != "success":
            say("\n  ".join([finding.headline, *details(finding.health, every_input=verbose)]))

    if test_alerts:
        complaints = send_test_alert(folder)
        note("\n".join(f"elog: {text}" for text in complaints) or "sent a test alert")
        sys.exit(1 if complaints else 0)
    registries = load_plugins(plugins)
    outcome = monitor(folder, names, registries=registries, accept=accept, html=html, on_finding=show)
    note(*(f"elog: {complaint}" for complaint in outcome.complaints))
    # Cron mails whatever is printed, so the summary is only for a terminal.
    if verbose or sys.stderr.isatty():
        note(outcome.summary())
    states = {finding.health.state for finding in outcome.findings if finding.health.status != "success"}
    if outcome.complaints or states.difference(AWAY):
        sys.exit(1)
    sys.exit(_EXIT_SITES_UNAVAILABLE if states else 0)
