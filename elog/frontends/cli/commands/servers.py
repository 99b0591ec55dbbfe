"""`elog serve` and `elog lsp`. Each imports its extra when it runs, so that `--help` works without it."""

import sys
import threading
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path

import click

from elog.engine.builtins.registry import Catalog
from elog.errors import UsageError
from elog.frontends.cli.options import (
    plugin_option,
)
from elog.io.inputs.workspace import Workspace
from elog.wrappers.plugins import load_plugins


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port on 127.0.0.1.  [default: any free one]",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@plugin_option
def serve_command(port: int, no_browser: bool, plugins: tuple[str, ...]) -> None:
    """Open the studio, the console and the market dashboard on the files of this folder."""
    if not all(map(find_spec, ("starlette", "uvicorn", "pygls"))):
        raise UsageError('the web application needs Starlette, uvicorn and pygls: pip install ".[ui]"')
    import webbrowser

    from elog.frontends.server.app import serve
    from elog.frontends.server.sections import Site

    def announce(address: str) -> None:
        click.echo(address)
        if not no_browser:
            # A browser that runs in the terminal would not return until it had been answered.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    serve(Site(Workspace(Path.cwd()), load_plugins(plugins)), port, announce)


@click.command()
@click.option("--stdio", is_flag=True, expose_value=False, help="The only transport; some editors pass this flag.")
@plugin_option
def lsp_command(plugins: tuple[str, ...]) -> None:
    """Serve an editor over the Language Server Protocol, on standard input and output."""
    if find_spec("pygls") is None:
        raise UsageError('the language server needs pygls: pip install ".[lsp]"')
    from elog.frontends.lsp.server import create_server

    wire = sys.stdout.buffer
    # Anything that a plugin prints would break the protocol.
    with redirect_stdout(sys.stderr):
        create_server(Catalog(*load_plugins(plugins))).start_io(stdout=wire)
