"""`elog repl`, `elog record`, `elog serve` and `elog lsp`, which run until the user ends them.

Each imports its own code when it runs, so that it does not load the others' and `--help` needs no extra.
"""

import sys
import threading
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path

import click

from elog.engine.builtins.registry import Catalog
from elog.engine.diagnostics import is_standard
from elog.engine.values.urls import is_url
from elog.errors import UsageError
from elog.frontends.cli import GroupedCommand
from elog.frontends.cli.options import PATH, Setup, plugin_option, with_setup, with_web
from elog.frontends.cli.output import note, output_option
from elog.io.inputs.workspace import Workspace
from elog.io.web import Web
from elog.wrappers.files import WRAPPER_SUFFIXES
from elog.wrappers.plugins import load_plugins


@click.command(cls=GroupedCommand)
@click.argument("files", nargs=-1, metavar="[PAGE] [WRAPPER]")
@click.option("-w", "--wrapper", type=PATH, metavar="FILE", help="Load this wrapper, whatever its suffix.")
@with_web
@with_setup
def repl_command(files: tuple[str, ...], wrapper: Path | None, setup: Setup) -> None:
    """Write rules against a page, and see what each one finds.

    Type rules, queries (?- p(X).), paths and commands (:help). Piped lines run without prompts.
    """
    from elog.frontends.repl.commands import page, rules, run_lines
    from elog.frontends.repl.screen import Screen
    from elog.frontends.repl.session import Session
    from elog.frontends.repl.shell import Shell

    named = [name for name in files if name.endswith(WRAPPER_SUFFIXES) or is_standard(name)]
    wrappers = [*map(Path, named), *([wrapper] if wrapper else [])]
    pages = [name if is_url(name) else Path(name) for name in files if name not in named]
    if len(wrappers) > 1 or len(pages) > 1:
        raise click.UsageError("name at most one page and one wrapper")
    interactive = sys.stdin.isatty() and sys.stdout.isatty()
    session = Session(setup.options(), setup.base_url, setup.source())
    shell = Shell(session, Screen(sys.stdout, sys.stderr, interactive=interactive))
    for path in wrappers:
        rules.load_wrapper(shell, path)
    for name in pages:
        page.open_page(shell, name)
    if interactive:
        from elog.frontends.repl.prompt import interact

        interact(shell)
    else:
        sys.exit(0 if run_lines(shell, sys.stdin) else 1)


@click.command(cls=GroupedCommand)
@click.argument("url")
@output_option
@click.option("-w", "--wrapper", type=PATH, metavar="FILE", help="End the flow by extracting with it.")
@with_web
def record_command(url: str, output: Path | None, wrapper: Path | None, web: Web) -> None:
    """Write a flow from what you do in a browser.

    Close its window, or press Ctrl-C, to finish. An --output must be a new .py file.
    """
    from elog.flows.recorder import record

    note("elog: recording; close the browser or press Ctrl-C to finish")
    source = record(url, output, wrapper=wrapper, web=web)
    if output is None:
        click.echo(source.encode(), nl=False)
    else:
        note(f"elog: replay it with: elog run {output}")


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
    """Open the studio, the console, the market dashboard and the search on the files of this folder."""
    if not all(map(find_spec, ("starlette", "uvicorn", "pygls"))):
        raise UsageError('the web application needs Starlette, uvicorn and pygls: pip install ".[ui]"')
    import webbrowser

    from elog.frontends.server.app import serve

    def announce(address: str) -> None:
        click.echo(address)
        if not no_browser:
            # A browser that runs in the terminal would not return until it had been answered.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    serve(Workspace(Path.cwd()), load_plugins(plugins), port, announce)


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
