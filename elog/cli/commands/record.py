"""`elog record`."""

from pathlib import Path

import click

from elog.cli.web_options import with_web
from elog.flows.recording.session import record
from elog.web.settings import Web


@click.command("record")
@click.argument("url")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write to this new .py file.")
@click.option("--wrapper", type=click.Path(dir_okay=False, path_type=Path), help="End the flow by extracting with it.")
@with_web
def command(url: str, output: Path | None, wrapper: Path | None, web: Web) -> None:
    """Write a flow from what you do in a browser.

    Close its window, or press Ctrl-C, to finish.
    """
    click.echo("elog: recording; close the browser or press Ctrl-C to finish", err=True)
    source = record(url, output, wrapper=wrapper, web=web)
    if output is None:
        click.echo(source.encode(), nl=False)
    else:
        click.echo(f"elog: replay it with: elog run {output}", err=True)
