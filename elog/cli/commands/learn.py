"""`elog learn`."""

from pathlib import Path

import click

from elog.cli.options import base_url_option
from elog.errors import UsageError
from elog.loading import is_learned
from elog.ocer.learned import VIEWS
from elog.sources.inputs import page_files
from elog.teaching import labels_from_pairs, learn_from, sample_of
from elog.terminal import printable


@click.command("learn")
@click.argument("pages", nargs=-1, required=True, metavar="PAGE...")
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), metavar="W.ocer")
@click.option("--partial", is_flag=True, help="Only some of each list's records are labelled.")
@click.option("--views", default=",".join(VIEWS), show_default=True, metavar="LIST", help="The views to keep.")
@click.option("--field", "fields", multiple=True, metavar="NAME=VALUE", help="A label, in place of page.json.")
@base_url_option
def command(
    pages: tuple[str, ...], output: Path, partial: bool, views: str, fields: tuple[str, ...], base_url: str | None
) -> None:
    """Learn a wrapper from pages, each with its values in the page.json beside it.

    A PAGE is a file, a folder or a glob.
    """
    if not is_learned(output):
        raise UsageError(f"the name of a learned wrapper ends in .ocer, and {output} does not")
    paths = page_files(pages)
    if fields and len(paths) > 1:
        raise UsageError("--field labels one page; for several, write a page.json beside each")
    labels = labels_from_pairs(fields) if fields else None
    samples = [sample_of(path, labels, base_url, partial=partial, name=path.name) for path in paths]
    wrapper, notes = learn_from(samples, views.split(","))
    wrapper.save(output)
    click.echo(printable("\n".join([*notes, wrapper.summary(), f"wrote {output}"])), err=True)
