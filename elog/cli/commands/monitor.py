"""`elog monitor`."""

import json
import sys
from pathlib import Path

import click

from elog.cli.commands.library import library_option, warn_of_skipped_lines
from elog.cli.options import plugin_option
from elog.library.alerts import details, headline
from elog.library.folder import BusyError, Library
from elog.library.history import as_record
from elog.library.monitoring import Complaint, Finding, monitor
from elog.plugins import load_plugin
from elog.terminal import printable

_NEEDS_ATTENTION, _SITE_IS_AWAY, _BUSY = 1, 3, 4


@click.command("monitor")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@library_option
@click.option("-v", "--verbose", is_flag=True, help="List every wrapper and every input.")
@click.option("--json", "as_json", is_flag=True, help="Print each wrapper's test as a line of JSON.")
@click.option("--accept", is_flag=True, help="Take today's numbers of records and values as the usual ones.")
@plugin_option
def command(
    names: tuple[str, ...], folder: Path, verbose: bool, as_json: bool, accept: bool, plugins: tuple[str, ...]
) -> None:
    """Test a library's wrappers, record it, and alert on a change.

    A NAME is a wrapper or a bundle; the default is all. Nothing is printed while all is well. Exit status: 1 if
    something needs attention, 3 if only sites are down or blocking, 4 if another run is under way.
    """
    library, statuses = Library(folder), set[int]()
    registries = [registry for name in plugins for registry in load_plugin(name)]
    try:
        for event in monitor(library, names, registries=registries, accept=accept):
            if isinstance(event, Complaint):
                click.echo(f"elog: {printable(event.text)}", err=True)
                statuses.add(_NEEDS_ATTENTION)
                continue
            _show(event, verbose, as_json)
            if event.health.status != "success":
                statuses.add(_SITE_IS_AWAY if event.health.state in ("down", "blocked") else _NEEDS_ATTENTION)
    except BusyError as error:
        click.echo(f"elog: {error}", err=True)
        sys.exit(_BUSY)
    if verbose:
        warn_of_skipped_lines(library)
    sys.exit(min(statuses, default=0))


def _show(finding: Finding, verbose: bool, as_json: bool) -> None:
    health = finding.health
    if as_json:
        click.echo(json.dumps(as_record(health)))
    elif verbose or finding.is_news or health.status != "success":
        click.echo(printable("\n  ".join([headline(health, finding.previous), *details(health, every_input=verbose)])))
