"""`elog find`."""

import click

from elog.engine.dom.parser import Parser
from elog.frontends.cli.help import GroupedCommand
from elog.frontends.cli.options import (
    one_page,
    parser_option,
    with_web,
)
from elog.frontends.cli.output import (
    say,
)
from elog.induction.rules.proposals import find
from elog.io.web import Web
from elog.text import clipped

_SHOWN = 3


@click.command(cls=GroupedCommand)
@click.argument("page")
@click.argument("texts", nargs=-1, required=True, metavar="TEXT...")
@click.option("--name", default="item", metavar="NAME", show_default=True, help="The pattern that the rules define.")
@click.option("--limit", type=click.IntRange(1), default=5, metavar="N", show_default=True, help="Number of proposals.")
@parser_option
@with_web
def find_command(page: str, texts: tuple[str, ...], name: str, limit: int, parser: Parser, web: Web) -> None:
    """Propose rules that extract a text and its siblings, the most robust first.

    PAGE is a file, a URL, or - for standard input.
    """
    with one_page(page, web) as given:
        proposals = find(given, *texts, name=name, limit=limit, parser=parser)
    for proposal in proposals:
        samples = [f'"{clipped(text)}"' for text in proposal.values[:_SHOWN]]
        more = ", …" if len(proposal.values) > _SHOWN else ""
        say(f"% {len(proposal.values)} found: {', '.join(samples)}{more}\n{proposal.rule}")
