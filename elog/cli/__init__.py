"""The `elog` command. Each subcommand parses arguments and prints; the library does the work."""

import os
import sys
from typing import Any

import click

from elog.cli import run, schema
from elog.diagnostics import ProgramError
from elog.errors import ElogError


class _Elog(click.Group):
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


for _command in (run.run, schema.schema):
    main.add_command(_command)
