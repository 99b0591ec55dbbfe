"""`elog repl`."""

import io
import sys
from pathlib import Path

import click

from elog.engine.values.urls import is_url
from elog.frontends.cli.help import GroupedCommand
from elog.frontends.cli.options import (
    PATH,
    Setup,
    with_setup,
    with_web,
)
from elog.frontends.repl.commands.page import open_page
from elog.frontends.repl.commands.rules import load_wrapper
from elog.frontends.repl.screen import Screen
from elog.frontends.repl.session import Session
from elog.frontends.repl.shell import Shell, run_lines
from elog.wrappers.files import WRAPPER_SUFFIXES


@click.command(cls=GroupedCommand)
@click.argument("files", nargs=-1, metavar="[PAGE] [WRAPPER]")
@click.option("-w", "--wrapper", type=PATH, metavar="FILE", help="Load this wrapper, whatever its suffix.")
@with_web
@with_setup
def repl_command(files: tuple[str, ...], wrapper: Path | None, setup: Setup) -> None:
    """Write rules against a page, and see what each one finds.

    Type rules, queries (?- p(X).), paths and commands (:help). Piped lines run without prompts.
    """
    wrappers = [Path(name) for name in files if name.endswith(WRAPPER_SUFFIXES)] + ([wrapper] if wrapper else [])
    pages = [name if is_url(name) else Path(name) for name in files if not name.endswith(WRAPPER_SUFFIXES)]
    if len(wrappers) > 1 or len(pages) > 1:
        raise click.UsageError("name at most one page and one wrapper")
    interactive = sys.stdin.isatty() and sys.stdout.isatty()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if interactive else "utf-8", errors="replace")
    session = Session(setup.options(), setup.base_url, setup.source())
    shell = Shell(session, Screen(sys.stdout, sys.stderr, interactive=interactive))
    for path in wrappers:
        load_wrapper(shell, path)
    for page in pages:
        open_page(shell, page)
    if interactive:
        from elog.frontends.repl.prompt import interact

        interact(shell)
    else:
        lines = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8", errors="replace")
        sys.exit(0 if run_lines(shell, lines) else 1)
