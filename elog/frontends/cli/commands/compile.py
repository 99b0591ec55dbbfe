"""`elog compile`."""

from pathlib import Path

import click

from elog.errors import UsageError
from elog.frontends.cli.options import output_option, protect, write
from elog.induction.learned_wrapper import LearnedWrapper
from elog.wrappers.loader import load


@click.command("compile")
@click.argument("wrapper", type=click.Path(path_type=Path), metavar="W.ocer")
@output_option
def command(wrapper: Path, output: Path | None) -> None:
    """Print a learned wrapper's basic scan as an Elog program."""
    protect([wrapper], output)
    loaded = load(wrapper)
    if not isinstance(loaded, LearnedWrapper):
        raise UsageError(f"{wrapper} is Elog already; this command takes an .ocer file")
    write(loaded.to_elog(), output)
