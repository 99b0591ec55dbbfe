"""`elog repair` and `elog companion`."""

import sys
from pathlib import Path

import click

from elog.errors import UsageError
from elog.frontends.cli import GroupedCommand
from elog.frontends.cli.options import Setup, with_recovery_setup, wrapper_argument
from elog.frontends.cli.output import note, say
from elog.io.inputs.arguments import page_files
from elog.maintenance.repair.companions import save_companion
from elog.maintenance.repair.procedure import MODES, Mode, repair
from elog.maintenance.repair.versions import rollback
from elog.text import counted
from elog.wrappers.ocer.learned import keyed

_COLOURS = {"+": "green", "-": "red"}


@click.command(cls=GroupedCommand)
@wrapper_argument
@click.argument("inputs", nargs=-1, metavar="[PAGE]...")
@click.option("--mode", type=click.Choice(MODES), help="Keep the old samples, or not.  [default: as recommended]")
@click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing.")
@click.option("--rollback", "undo", is_flag=True, help="Undo the last repair.")
@with_recovery_setup
def repair_command(
    wrapper: Path, inputs: tuple[str, ...], mode: Mode | None, dry_run: bool, undo: bool, setup: Setup
) -> None:
    """Make a wrapper fit its changed site, and keep the old version.

    A PAGE is a file, a folder or a glob. Recovery labels it, unless there is a page.json beside it. The exit status
    is 1 if the repair is refused.
    """
    if undo:
        if inputs or mode or dry_run:
            raise click.UsageError("--rollback takes the wrapper alone")
        say(f"rolled {wrapper} back; the version that it replaces is in {rollback(wrapper)}")
        return
    if not inputs:
        raise click.UsageError("name the pages that have changed, or pass --rollback")
    proposal = repair(wrapper, page_files(inputs), mode=mode, base_url=setup.base_url, **setup.options())
    for line in str(proposal).split("\n"):
        click.secho(line, fg=_COLOURS.get(line.lstrip()[:1]))
    if proposal.refusal:
        sys.exit(1)
    if proposal.needed and dry_run:
        click.echo("nothing was written")
    elif proposal.needed:
        try:
            kept = proposal.apply()
        except UsageError as error:
            say(f"refused: {error}")
            sys.exit(1)
        say(f"repaired {wrapper}; the old version is in {kept}")


@click.command(cls=GroupedCommand)
@wrapper_argument
@click.argument("inputs", nargs=-1, required=True, metavar="PAGE...")
@with_recovery_setup
def companion_command(wrapper: Path, inputs: tuple[str, ...], setup: Setup) -> None:
    """Let a written wrapper recover from changes to its site.

    Learns a companion from the pages that the wrapper gets right, and saves it beside the wrapper. A PAGE is a file,
    a folder or a glob.
    """
    file, lesson = save_companion(wrapper, page_files(inputs), setup.base_url, setup.options())
    names = ", ".join(key for key, field in keyed(lesson.learned.fields) if field.type)
    learned = f"learned {names} from {counted(len(lesson.learned.samples), 'page')}"
    note(*lesson.notes, learned, f"wrote {file}")
