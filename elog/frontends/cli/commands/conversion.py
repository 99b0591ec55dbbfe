"""`elog convert`, `elog schema` and `elog compile`, which each print a file in another form."""

from dataclasses import replace
from pathlib import Path

import click

from elog.engine.builtins.registry import Catalog
from elog.engine.compiler.linker import link
from elog.engine.compiler.listing import as_one_file
from elog.engine.compiler.program import compile_program
from elog.engine.diagnostics import is_standard
from elog.frontends.cli import GroupedCommand
from elog.frontends.cli.options import limit_option, one_page, plugin_option, with_web, wrapper_argument
from elog.frontends.cli.output import format_option, output_format, output_option, protect, write
from elog.frontends.watcher import wrapper_files
from elog.io.documents import markup_of
from elog.io.web import Web
from elog.limits import Limits
from elog.wrappers.files import import_file, is_flow, read_source
from elog.wrappers.loader import load
from elog.wrappers.output.schemas import json_schema, xml_schema
from elog.wrappers.output.serialization import to_json
from elog.wrappers.plugins import load_plugins

_SCHEMA_FORMATS = ("json", "xml")


@click.command(cls=GroupedCommand)
@click.argument("file", type=click.Path(allow_dash=True))
@click.option("--type", "media_type", metavar="TYPE", help="Its media type, where neither its bytes nor its name tell.")
@output_option
@plugin_option
@limit_option("max_bytes")
@limit_option("max_pdf_pages")
@limit_option("max_cells")
@with_web
def convert_command(
    file: str, media_type: str | None, output: Path | None, plugins: tuple[str, ...], web: Web, **bounds: int
) -> None:
    """Print the HTML that rules see for a PDF, XLSX, DOCX or CSV file.

    FILE may be gzipped, a URL, or - for standard input.
    """
    protect([file, *plugins, web.cache], output)
    limits = Limits(**bounds)
    converters = Catalog(*load_plugins(plugins)).converters
    with one_page(file, web, limits) as page:
        markup = markup_of(replace(page, content_type=media_type or page.content_type), limits, converters)
    write(markup.removesuffix("\n") + "\n", output)


@click.command()
@wrapper_argument
@format_option(_SCHEMA_FORMATS, "json")
@output_option
@plugin_option
def schema_command(wrapper: Path, format_: str | None, output: Path | None, plugins: tuple[str, ...]) -> None:
    """Print a wrapper's model as JSON Schema or XML Schema."""
    protect([*wrapper_files(wrapper), *plugins], output)
    format_ = output_format(format_, output, _SCHEMA_FORMATS, "json")
    registries = load_plugins(plugins)
    if is_flow(wrapper):
        model = load(wrapper, registry=registries).model
    else:
        model = compile_program(link(read_source(wrapper), import_file), Catalog(*registries)).model
    text = xml_schema(model) if format_ == "xml" else to_json(json_schema(model), indent=True)
    write(text.rstrip("\n") + "\n", output)


@click.command()
@wrapper_argument
@output_option
@plugin_option
def compile_command(wrapper: Path, output: Path | None, plugins: tuple[str, ...]) -> None:
    """Print a wrapper as ordinary rules.

    The paths in its model and each `else` are written out. Of a learned wrapper, it prints the basic scan, and a
    standard wrapper, such as std:product, is printed as it is written.
    """
    protect([*wrapper_files(wrapper), *plugins], output)
    source = read_source(wrapper)
    linked = link(source, import_file)
    compile_program(linked, Catalog(*load_plugins(plugins)))
    is_plain = linked.written_out[0] is linked.modules or is_standard(wrapper)
    write(source.text if is_plain else as_one_file(linked), output)
