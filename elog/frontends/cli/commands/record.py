"""`elog record`."""

from pathlib import Path

import click

from elog.flows.recorder.recorder import record
from elog.frontends.cli.help import GroupedCommand
from elog.frontends.cli.options import (
    PATH,
    with_web,
)
from elog.frontends.cli.output import (
    note,
    output_option,
)
from elog.io.web import Web


@click.command(cls=GroupedCommand)
@click.argument("url")
@output_option
@click.option("-w", "--wrapper", type=PATH, metavar="FILE", help="End the flow by extracting with it.")
@with_web
def record_command(url: str, output: Path | None, wrapper: Path | None, web: Web) -> None:
    """Write a flow from what you do in a browser.

    Close its window, or press Ctrl-C, to finish. An --output must be a new .py file.
    """
    note("elog: recording; close the browser or press Ctrl-C to finish")
    source = record(url, output, wrapper=wrapper, web=web)
    if output is None:
        click.echo(source.encode(), nl=False)
    else:
        note(f"elog: replay it with: elog run {output}")
