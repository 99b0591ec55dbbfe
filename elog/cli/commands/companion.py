"""`elog companion`."""

from pathlib import Path

import click

from elog.cli.helping import GroupedCommand
from elog.cli.options import Setup, with_setup, wrapper_argument
from elog.ocer.learned import keyed
from elog.phrases import counted
from elog.repairing.accompanying import save_companion
from elog.sources.inputs import page_files
from elog.terminal import printable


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
