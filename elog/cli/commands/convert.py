"""`elog convert`."""

import sys
from dataclasses import replace

import click

from elog.builtins.registry import Catalog
from elog.cli.options import limit_option, plugin_option
from elog.cli.web_options import page_or_path, with_web
from elog.converting import markup_of
from elog.errors import ExtractionError
from elog.limits import Limits
from elog.page import Page
from elog.plugins import load_plugin
from elog.sources.files import read_one
from elog.terminal import printable
from elog.values.urls import without_credentials
from elog.web.settings import Web


@click.command("convert")
@click.argument("file", type=click.Path(allow_dash=True))
@click.option("--type", "media_type", metavar="TYPE", help="Its media type, where neither its bytes nor its name tell.")
@plugin_option
@limit_option("max_bytes")
@limit_option("max_pdf_pages")
@limit_option("max_cells")
@with_web
def command(file: str, media_type: str | None, plugins: tuple[str, ...], web: Web, **bounds: int) -> None:
    """Print the HTML that rules see for a PDF, XLSX, DOCX or CSV file.

    FILE may be gzipped, a URL, or - for standard input.
    """
    limits = Limits(**bounds)
    converters = Catalog(*(registry for name in plugins for registry in load_plugin(name))).converters
    try:
        page = given if isinstance(given := page_or_path(file, web, limits), Page) else read_one(file, limits)
        markup = markup_of(replace(page, content_type=media_type or page.content_type), limits, converters)
    except ExtractionError as error:
        name = without_credentials(file)
        click.echo(printable(f"elog: {error}" if str(error).startswith(name) else f"elog: {name}: {error}"), err=True)
        sys.exit(1)
    click.echo(markup.removesuffix("\n").encode(errors="replace"))
