"""`elog learn` and `elog find`, which make rules from examples. Each imports its own part of induction when it runs."""

from pathlib import Path

import click

from elog.engine.dom.parser import Parser
from elog.engine.values.urls import is_url, without_credentials
from elog.errors import UsageError
from elog.frontends.cli import GroupedCommand
from elog.frontends.cli.options import base_url_option, fetch_page, one_page, parser_option, with_web
from elog.frontends.cli.output import note, output_file_option, say
from elog.io.inputs.arguments import page_files
from elog.io.web import Web
from elog.text import clipped
from elog.wrappers.files import is_learned, read_learned
from elog.wrappers.ocer.learned import VIEWS

_VALUES_SHOWN = 3


@click.command(cls=GroupedCommand)
@click.argument("pages", nargs=-1, required=True, metavar="PAGE...")
@output_file_option("-o", "--output", required=True, metavar="W.ocer", help="Write the wrapper to this file.")
@click.option("--partial/--whole", default=None, help="Some of each list's records are labelled, or all wanted ones.")
@click.option("--views", default=",".join(VIEWS), show_default=True, metavar="LIST", help="The views to keep.")
@click.option("--field", "fields", multiple=True, metavar="NAME=VALUE", help="A label, in place of page.json.")
@base_url_option
@with_web
def learn_command(
    pages: tuple[str, ...],
    output: Path,
    partial: bool | None,
    views: str,
    fields: tuple[str, ...],
    base_url: str | None,
    web: Web,
) -> None:
    """Learn a wrapper from pages, each with its values in the page.json beside it.

    A PAGE is a file, a folder or a glob; with --field, it may be a URL. An .ocer file stands for its samples.
    """
    from elog.induction.learner.samples import check_lists_whole, labels_from_pairs, learn_from, sample_of, told_apart

    if not is_learned(output):
        raise UsageError(f"the name of a learned wrapper ends in .ocer, and {output} does not")
    urls = [page for page in pages if fields and is_url(page)]
    wrappers = [page for page in pages if page not in urls and is_learned(Path(page))]
    paths = page_files([page for page in pages if page not in (*urls, *wrappers)])
    if fields and (wrappers or len(paths) + len(urls) > 1):
        raise UsageError("--field labels one page; for several, write a page.json beside each")
    labels, some = labels_from_pairs(fields) if fields else None, bool(partial)
    samples = told_apart([sample_of(path, labels, base_url, partial=some, name=path.name) for path in paths], paths)
    stored = [sample for name in wrappers for sample in read_learned(Path(name)).samples]
    for url in urls:
        samples.append(sample_of(fetch_page(url, web), labels, None, partial=some, name=without_credentials(url)))
    wrapper, notes = learn_from([*stored, *samples], views.split(","))
    if partial is None:
        check_lists_whole(wrapper, samples, "--partial", "--whole")
    verb = "replaced" if output.exists() else "wrote"
    wrapper.save(output)
    note(*notes, wrapper.summary(), f"{verb} {output}")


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
    from elog.induction.rules.proposals import find

    with one_page(page, web) as given:
        proposals = find(given, *texts, name=name, limit=limit, parser=parser)
    for proposal in proposals:
        samples = [f'"{clipped(text)}"' for text in proposal.values[:_VALUES_SHOWN]]
        more = ", …" if len(proposal.values) > _VALUES_SHOWN else ""
        say(f"% {len(proposal.values)} found: {', '.join(samples)}{more}")
        if proposal.path and "\n" not in proposal.path:
            # As a comment, so that the output is a wrapper as it stands.
            say(f"% in a model: {name}{'+' * (len(proposal.values) > 1)}: text = {proposal.path}")
        say(proposal.rule)
