"""`elog monitor`."""

import json
import sys
from pathlib import Path

import click

from elog.frontends.cli.commands.library import library_option, names_argument
from elog.frontends.cli.options import plugin_option, text_or_json_option, written_option
from elog.maintenance.library.health import AWAY, as_record, details
from elog.maintenance.library.monitor import MonitorFinding, MonitorOutcome, monitor, send_test_alert
from elog.terminal import printable
from elog.wrappers.plugins import load_plugin

_ONLY_SITES_ARE_AWAY = 3


@click.command("monitor")
@names_argument
@library_option
@click.option("-v", "--verbose", is_flag=True, help="List every wrapper and every input.")
@text_or_json_option
@written_option("--html", help="Then write the report of the last days as a page.")
@click.option("--accept", is_flag=True, help="Take today's numbers of records and values as the usual ones.")
@click.option("--test-alerts", is_flag=True, help="Send a test alert by each channel, and test no wrapper.")
@plugin_option
def command(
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
    the only trouble is sites that are down or blocking.
    """

    def show(finding: MonitorFinding) -> None:
        if format_ == "json":
            click.echo(json.dumps(as_record(finding.health)))
        elif verbose or finding.is_news or finding.health.status != "success":
            click.echo(printable("\n  ".join([finding.headline, *details(finding.health, every_input=verbose)])))

    if test_alerts:
        complaints = send_test_alert(folder)
        click.echo(printable("\n".join(f"elog: {text}" for text in complaints) or "sent a test alert"), err=True)
        sys.exit(1 if complaints else 0)
    registries = [registry for name in plugins for registry in load_plugin(name)]
    outcome = monitor(folder, names, registries=registries, accept=accept, html=html, on_finding=show)
    for complaint in outcome.complaints:
        click.echo(printable(f"elog: {complaint}"), err=True)
    # Cron mails whatever is printed, so only a person gets a word when all is well.
    if verbose or sys.stderr.isatty():
        click.echo(outcome.summary(), err=True)
    sys.exit(_exit_status(outcome))


def _exit_status(outcome: MonitorOutcome) -> int:
    troubles = {finding.health.state for finding in outcome.findings if finding.health.status != "success"}
    if outcome.complaints or troubles.difference(AWAY):
        return 1
    return _ONLY_SITES_ARE_AWAY if troubles else 0
