"""The `elog` command. Each subcommand parses arguments and prints; the library does the work."""

import gc
import importlib
import os
import pkgutil
import sys
from typing import Any

import click

from elog.cli import commands
from elog.diagnostics import ProgramError, did_you_mean
from elog.errors import ElogError


class _Elog(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in (names := self.list_commands(ctx)):
            hint = did_you_mean(cmd_name, names) or f"there are: {', '.join(names)}"
            raise click.UsageError(f"there is no command `{cmd_name}`; {hint}", ctx)
        gc.disable()  # imports make many objects and no garbage, and looking for it takes a tenth of a small run
        try:
            command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        finally:
            gc.freeze()
            gc.enable()
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ProgramError as error:
            click.echo(error, err=True)
        except BrokenPipeError:
            # The reader has gone, as `head` does. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
        except (ElogError, OSError) as error:
            click.echo(f"elog: {error}", err=True)
        except KeyboardInterrupt:
            sys.exit(130)
        sys.exit(2)


@click.group("elog", cls=_Elog, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="elog")
def main() -> None:
    """Turn web pages into typed records."""
