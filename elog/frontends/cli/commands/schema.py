"""`elog schema`."""

from pathlib import Path

import click

from elog.engine.builtins.registry import Catalog
from elog.engine.compiler.linker import link
from elog.engine.compiler.program import compile_program
from elog.frontends.cli.options import (
    format_option,
    output_format,
    output_option,
    plugin_option,
    protect,
    wrapper_argument,
    write,
)
from elog.wrappers.files import import_file, is_flow, read_source
from elog.wrappers.loader import load
from elog.wrappers.output.schemas import json_schema, xml_schema
from elog.wrappers.output.writers import to_json
from elog.wrappers.plugins import load_plugin

_FORMATS = ("json", "xml")


@click.command("schema")
@wrapper_argument
@format_option(_FORMATS, "json")
@output_option
@plugin_option
def command(wrapper: Path, format_: str | None, output: Path | None, plugins: tuple[str, ...]) -> None:
    """Print a wrapper's model as JSON Schema or XML Schema."""
    protect([wrapper, *plugins], output)
    format_ = output_format(format_, output, _FORMATS, "json")
    registries = [registry for name in plugins for registry in load_plugin(name)]
    if is_flow(wrapper):
        model = load(wrapper, registry=registries).model
    else:
        model = compile_program(link(read_source(wrapper), import_file), Catalog(*registries)).model
    text = xml_schema(model) if format_ == "xml" else to_json(json_schema(model), indent=True)
    write(text.rstrip("\n") + "\n", output)
