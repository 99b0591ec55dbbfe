"""`elog companion`."""

from pathlib import Path

import click

from elog.frontends.cli.help import GroupedCommand
from elog.frontends.cli.options import Setup, with_setup, wrapper_argument
from elog.io.inputs.arguments import page_files
from elog.maintenance.repair.companions import save_companion
from elog.terminal import printable
from elog.text import counted
from elog.wrappers.ocer.learned import keyed


@click.command("companion", cls=GroupedCommand)
@wrapper_argument
@click.argument("inputs", nargs=-1, required=True, metavar="PAGE...")
@with_setup
def command(wrapper: Path, inputs: tuple[str, ...], setup: Setup) -> None:
    """Let a written wrapper recover from changes to its site.

    Learns a companion from the pages that the wrapper gets right, and saves it beside the wrapper. A PAGE is a file,
    a folder or a glob.
    """
    if setup.no_recover or setup.pages:
        raise click.UsageError("a companion recovers single pages, so it takes neither --no-recover nor --pages")
    file, lesson = save_companion(wrapper, page_files(inputs), setup.base_url, setup.options())
    names = ", ".join(key for key, field in keyed(lesson.learned.fields) if field.type)
    learned = f"learned {names} from {counted(len(lesson.learned.samples), 'page')}"
    click.echo(printable("\n".join([*lesson.notes, learned, f"wrote {file}"])), err=True)
