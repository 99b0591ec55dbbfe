"""`elog find`."""

import click

from elog.cli.web_options import page_or_path, with_web
from elog.dom.parsing import PARSERS, Parser
from elog.searching import find
from elog.terminal import printable
from elog.web.settings import Web

_SHOWN = 3


@click.command("find")
@click.argument("page")
@click.argument("texts", nargs=-1, required=True, metavar="TEXT...")
@click.option("--name", default="item", show_default=True, help="The pattern that the rules define.")
@click.option("--limit", type=click.IntRange(1), default=5, show_default=True, help="Number of proposals.")
@click.option("--parser", type=click.Choice(PARSERS), default=PARSERS[0], show_default=True, help="The HTML parser.")
@with_web
def command(page: str, texts: tuple[str, ...], name: str, limit: int, parser: Parser, web: Web) -> None:
    """Propose rules that extract a text and its siblings, the most robust first."""
    for proposal in find(page_or_path(page, web), *texts, name=name, limit=limit, parser=parser):
        samples = [f'"{text[:39]}…"' if len(text) > 40 else f'"{text}"' for text in proposal.values[:_SHOWN]]
        more = ", …" * (len(proposal.values) > _SHOWN)
        click.echo(printable(f"% {len(proposal.values)} found: {', '.join(samples)}{more}\n{proposal.rule}"))
