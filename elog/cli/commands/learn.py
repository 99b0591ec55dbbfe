"""`elog learn`."""

from pathlib import Path
from typing import Any

import click

from elog.cli.options import base_url_option
from elog.errors import UsageError
from elog.loading import is_learned
from elog.ocer.learned import VIEWS
from elog.sources.inputs import page_files
from elog.teaching import learn_from, sample_of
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
    labels = _labels(fields) if fields else None
    samples = [sample_of(path, labels, base_url, partial=partial, name=path.name) for path in paths]
    wrapper, notes = learn_from(samples, views.split(","))
    wrapper.save(output)
    click.echo(printable("\n".join([*notes, wrapper.summary(), f"wrote {output}"])), err=True)


def _labels(fields: tuple[str, ...]) -> dict[str, Any]:
    """A name that is given again makes a list. `list.name` is a field of a record, and given again starts the next."""
    labels: dict[str, Any] = {}
    for field in fields:
        name, is_pair, value = field.partition("=")
        if not (name and is_pair) or name.startswith("_"):
            raise UsageError(f"write --field NAME=VALUE, with a name that does not start with `_`, not `{field}`")
        outer, _, inner = name.partition(".")
        earlier = labels.get(outer)
        if earlier is not None and bool(inner) != (isinstance(earlier, list) and isinstance(earlier[0], dict)):
            raise UsageError(f"`{outer}` is given both as a value and as a list of records")
        if not inner:
            labels[outer] = value if earlier is None else [*([earlier] if isinstance(earlier, str) else earlier), value]
        elif earlier is None or inner in earlier[-1]:
            labels[outer] = [*(earlier or ()), {inner: value}]
        else:
            earlier[-1][inner] = value
    return labels
