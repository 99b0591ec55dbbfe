"""`elog lsp`."""

import sys
from contextlib import redirect_stdout
from importlib.util import find_spec

import click

from elog.engine.builtins.registry import Catalog
from elog.errors import UsageError
from elog.frontends.cli.options import plugin_option
from elog.wrappers.plugins import load_plugin


@click.command("lsp")
@click.option("--stdio", is_flag=True, expose_value=False, help="The only transport; some editors pass this flag.")
@plugin_option
def command(plugins: tuple[str, ...]) -> None:
    """Serve an editor over the Language Server Protocol, on standard input and output."""
    if find_spec("pygls") is None:
        raise UsageError('the language server needs pygls: pip install ".[lsp]"')
    from elog.frontends.lsp.server import create_server

    wire = sys.stdout.buffer
    # Anything that a plugin prints would break the protocol.
    with redirect_stdout(sys.stderr):
        catalog = Catalog(*(registry for name in plugins for registry in load_plugin(name)))
        create_server(catalog).start_io(stdout=wire)
