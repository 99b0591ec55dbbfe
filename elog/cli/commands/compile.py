"""`elog compile`."""

from pathlib import Path

import click

from elog.errors import UsageError
from elog.learned_wrapper import LearnedWrapper
from elog.opening import load


@click.command("compile")
@click.argument("wrapper", type=click.Path(path_type=Path), metavar="W.ocer")
def command(wrapper: Path) -> None:
    """Print a learned wrapper's basic scan as an Elog program."""
    loaded = load(wrapper)
    if not isinstance(loaded, LearnedWrapper):
        raise UsageError(f"{wrapper} is Elog already; this command takes an .ocer file")
    click.echo(loaded.to_elog().encode(), nl=False)
