"""`elog suggest`."""

from pathlib import Path

import click

from elog.frontends.cli import GroupedCommand
from elog.frontends.cli.options import one_page, with_web
from elog.frontends.cli.output import fail, note, output_option, protect, write
from elog.induction.templates import TEMPLATES, Suggestion, Template, suggest
from elog.io.web import Web
from elog.terminal import printable
from elog.text import counted


@click.command(cls=GroupedCommand)
@click.argument("page")
@click.option("--template", type=click.Choice(TEMPLATES), help="Try only this kind of wrapper.")
@click.option("--list", "lists", is_flag=True, help="List all suggestions, the best first, instead of printing one.")
@click.option("--pick", type=click.IntRange(1), default=1, metavar="N", help="Print this one of the list.")
@output_option
@with_web
def suggest_command(
    page: str, template: Template | None, lists: bool, pick: int, output: Path | None, web: Web
) -> None:
    """Print a whole wrapper for a page, without labels.

    PAGE is a file, a URL, or - for standard input.
    """
    protect([page, web.cache], output)
    with one_page(page, web) as given:
        found = suggest(given, template=template)
    if not found:
        wanted = f"the {template} template fits nothing" if template else "no template fits"
        fail(f"{wanted} on {page}; if scripts build the page, add --browser")
    if lists:
        write("".join(f"{number}. {_summary(suggestion)}\n" for number, suggestion in enumerate(found, 1)), output)
    elif pick > len(found):
        raise click.BadParameter(f"the list ends at {len(found)}", param_hint="--pick")
    else:
        write(found[pick - 1].source, output)
        note(_summary(found[pick - 1]))


def _summary(suggestion: Suggestion) -> str:
    count = counted(suggestion.records, "record")
    return printable(f"{suggestion.template}, {count}: {', '.join(suggestion.fields)}")
