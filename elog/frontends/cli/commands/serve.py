"""`elog serve`."""

import threading
import webbrowser
from importlib.util import find_spec
from pathlib import Path

import click

from elog.errors import UsageError
from elog.frontends.cli.options import plugin_option
from elog.io.inputs.workspace import Workspace
from elog.wrappers.plugins import load_plugin


@click.command("serve")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port on 127.0.0.1.  [default: any free one]",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@plugin_option
def command(port: int, no_browser: bool, plugins: tuple[str, ...]) -> None:
    """Open the studio, the console and the market dashboard on the files of this folder."""
    if not all(map(find_spec, ("starlette", "uvicorn", "pygls"))):
        raise UsageError('the web application needs Starlette, uvicorn and pygls: pip install ".[ui]"')
    from elog.frontends.server.app import serve
    from elog.frontends.server.sections import Site

    def announce(address: str) -> None:
        click.echo(address)
        if not no_browser:
            # A browser that runs in the terminal would not return until it had been answered.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    serve(Site(Workspace(Path.cwd()), [found for name in plugins for found in load_plugin(name)]), port, announce)
