"""`elog record`."""

from pathlib import Path

import click

from elog.flows.recorder.recorder import record
from elog.frontends.cli.help import GroupedCommand
from elog.frontends.cli.options import output_option, with_web
from elog.io.web import Web


@click.command("record", cls=GroupedCommand)
@click.argument("url")
@output_option
@click.option(
    "-w", "--wrapper", type=click.Path(path_type=Path), metavar="FILE", help="End the flow by extracting with it."
)
@with_web
def command(url: str, output: Path | None, wrapper: Path | None, web: Web) -> None:
    """Write a flow from what you do in a browser.

    Close its window, or press Ctrl-C, to finish. An --output must be a new .py file.
    """
    click.echo("elog: recording; close the browser or press Ctrl-C to finish", err=True)
    source = record(url, output, wrapper=wrapper, web=web)
    if output is None:
        click.echo(source.encode(), nl=False)
    else:
        click.echo(f"elog: replay it with: elog run {output}", err=True)
