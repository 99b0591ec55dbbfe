"""The `elog` command. Each subcommand parses arguments and prints; the library does the work."""

import gc
import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from elog.engine.diagnostics import ProgramError, did_you_mean
from elog.errors import ElogError
from elog.frontends.cli.help import COMMANDS
from elog.terminal import printable

_YOUNG_OBJECTS = 50_000
"""Facts and nodes form no cycles, so looking for those after every 700 objects is mostly waste."""
_SHARED_MODULES = {
    **dict.fromkeys(["convert", "schema", "compile"], "conversion"),
    **dict.fromkeys(["test", "compare"], "comparison"),
    **dict.fromkeys(["match", "report", "warehouse"], "market"),
    **dict.fromkeys(["serve", "lsp"], "servers"),
    "companion": "repair",
    "monitor": "library",
}
"""Every other command is in a module of its own name."""


class _Elog(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(name for group in COMMANDS.values() for name in group)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        names = self.list_commands(ctx)
        if cmd_name not in names:
            hint = "; ".join(filter(None, [f"there is no command `{cmd_name}`", did_you_mean(cmd_name, names)]))
            raise click.UsageError(hint, ctx)
        gc.disable()  # imports make many objects and no garbage, and looking for it takes a tenth of a small run
        try:
            module = importlib.import_module(f"elog.frontends.cli.commands.{_SHARED_MODULES.get(cmd_name, cmd_name)}")
        finally:
            gc.freeze()
            gc.set_threshold(_YOUNG_OBJECTS)
            gc.enable()
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.list_commands(ctx)))
        for heading, summaries in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in summaries.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _handling_errors():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _handling_errors():
            return super().invoke(ctx)


@contextmanager
def _handling_errors() -> Iterator[None]:
    """The messages and exit statuses that all commands share."""
    try:
        yield
    except click.exceptions.NoArgsIsHelpError:
        raise
    except click.UsageError as error:
        message = error.format_message()
        click.echo(printable(f"elog: {message[:1].lower()}{message[1:]}"), err=True)
        if error.ctx:
            click.echo(f"Try `{error.ctx.command_path} --help`.", err=True)
        sys.exit(2)
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (ElogError, OSError) as error:
        click.echo(error_message(error), err=True)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


def error_message(error: ElogError | OSError) -> str:
    if isinstance(error, ProgramError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        cause = error.strerror[:1].lower() + error.strerror[1:]
        return printable(f"elog: {error.filename}: {cause}" if error.filename else f"elog: {cause}")
    return printable(f"elog: {error}")


@click.group(
    "elog",
    cls=_Elog,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="`elog COMMAND --help` shows a command's flags.",
)
@click.version_option(package_name="elog")
def main() -> None:
    """Turn web pages into typed records.

    \b
    A wrapper says what to take from one kind of page. To start:
      elog suggest page.html -o site.elog
      elog run site.elog page.html
    """
