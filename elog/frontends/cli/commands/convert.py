"""`elog convert`."""

from dataclasses import replace
from pathlib import Path

import click

from elog.engine.builtins.registry import Catalog
from elog.frontends.cli.help import GroupedCommand
from elog.frontends.cli.options import limit_option, one_page, output_option, plugin_option, protect, with_web, write
from elog.io.documents import markup_of
from elog.io.web import Web
from elog.limits import Limits
from elog.wrappers.plugins import load_plugin


@click.command("convert", cls=GroupedCommand)
@click.argument("file", type=click.Path(allow_dash=True))
@click.option("--type", "media_type", metavar="TYPE", help="Its media type, where neither its bytes nor its name tell.")
@output_option
@plugin_option
@limit_option("max_bytes")
@limit_option("max_pdf_pages")
@limit_option("max_cells")
@with_web
def command(
    file: str, media_type: str | None, output: Path | None, plugins: tuple[str, ...], web: Web, **bounds: int
) -> None:
    """Print the HTML that rules see for a PDF, XLSX, DOCX or CSV file.

    FILE may be gzipped, a URL, or - for standard input.
    """
    protect([file, *plugins, web.cache], output)
    limits = Limits(**bounds)
    converters = Catalog(*(registry for name in plugins for registry in load_plugin(name))).converters
    with one_page(file, web, limits) as page:
        markup = markup_of(replace(page, content_type=media_type or page.content_type), limits, converters)
    write(markup.removesuffix("\n") + "\n", output)
