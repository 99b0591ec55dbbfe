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
from elog.terminal import printable, use_utf8

# Written out, so that `elog --help` imports no command.
COMMANDS = {
    "Extract": {
        "run": "Extract records from pages with a wrapper.",
        "convert": "Print the HTML that rules see for a PDF, XLSX, DOCX or CSV file.",
        "schema": "Print a wrapper's model as JSON Schema or XML Schema.",
    },
    "Make a wrapper": {
        "suggest": "Get a whole wrapper for a page, without labels.",
        "learn": "Learn one from pages and their values.",
        "serve": "Build one by clicking on a page; also the console and dashboard.",
        "repl": "Write rules against a page, and see what each one finds.",
        "find": "Get rules that extract a given text.",
        "record": "Write a flow from what you do in a browser.",
        "compile": "Print a learned wrapper as rules that you can edit.",
    },
    "Check a wrapper": {
        "check": "Report its errors and warnings.",
        "test": "Compare its output with the page.json beside each page.",
        "explain": "Say why a value was extracted, or why not.",
        "compare": "Show where two wrappers disagree.",
        "fmt": "Rewrite it in the standard layout.",
        "lsp": "Check it in your editor, as a language server.",
    },
    "Keep wrappers working": {
        "repair": "Make a wrapper fit its changed site.",
        "companion": "Let a written wrapper recover from changes.",
        "library": "Keep wrappers with their test inputs.",
        "monitor": "Test a library's wrappers, and alert on a change.",
    },
    "Use many sites": {
        "job": "Run wrappers over many inputs, into a database.",
        "search": "Send one query to many sources, and merge what they find.",
    },
    "Compare prices": {
        "match": "Find the same product in different shops' tables.",
        "report": "Show where your prices stand, and what has changed.",
        "warehouse": "Keep offers and their price history in a database.",
    },
}
_YOUNG_OBJECTS = 50_000
"""Facts and nodes form no cycles, so looking for those after every 700 objects is mostly waste."""
_SHARED_MODULES = {
    **dict.fromkeys(["convert", "schema", "compile"], "conversion"),
    **dict.fromkeys(["check", "test", "compare", "explain"], "inspection"),
    **dict.fromkeys(["match", "report", "warehouse"], "market"),
    **dict.fromkeys(["repl", "record", "serve", "lsp"], "interactive"),
    "find": "learn",
    "companion": "repair",
    "monitor": "library",
}
"""Every other command is in a module of its own name."""


class Grouped(click.Option):
    """A flag that `--help` lists under a heading, after the command's own."""

    def __init__(self, *args: Any, heading: str, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.heading = heading


class GroupedCommand(click.Command):
    """A command with `Grouped` flags."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {"Options": [], "Wrapper": []}
        for param in self.get_params(ctx):
            row = param.get_help_record(ctx)
            if row:
                groups.setdefault(param.heading if isinstance(param, Grouped) else "Options", []).append(row)
        for heading, rows in groups.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)


class _Elog(click.Group):
    def main(self, *args: Any, **settings: Any) -> Any:
        use_utf8()
        return super().main(*args, **settings)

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
