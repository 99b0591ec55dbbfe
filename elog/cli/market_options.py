"""What `elog match`, `elog report` and `elog warehouse` share."""

import sys
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from elog.cli.options import _pairs
from elog.market import Pricing, Vocabulary
from elog.market.reports.tables import Table, workbook
from elog.sources.wrapper_files import write_whole

FILE = click.Path(dir_okay=False, path_type=Path)
output_option = click.option("-o", "--output", type=FILE, help="Write to this file.")
date_option = click.option(
    "--date",
    "day",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="YYYY-MM-DD",
    help="The day of offers that have none. [default: today]",
)
_CLEANSING = [
    click.option("--currency", metavar="CODE", help="The currency to compare in, and of prices that name none."),
    click.option(
        "--rate",
        "rates",
        multiple=True,
        metavar="CODE=RATE",
        callback=_pairs,
        help="What one unit is worth in --currency.",
    ),
    click.option("--vocabulary", type=FILE, help="A table of synonyms and of names for features."),
    click.option("--lang", metavar="TAG", help="How to read 1.299 and 03/04/2025, where the table does not show it."),
]


def with_cleansing(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags for cleansing, and hands them to the command as `pricing`, `vocabulary` and `lang`."""

    @wraps(command)
    def gather(currency: str | None, rates: dict[str, str], vocabulary: Path | None, **flags: Any) -> None:
        pricing = Pricing(currency, rates, flags.pop("shipping", False))
        command(pricing=pricing, vocabulary=Vocabulary.read(vocabulary) if vocabulary else None, **flags)

    for option in reversed(_CLEANSING):
        gather = option(gather)
    return gather


def protect(inputs: Iterable[Path | None], outputs: Iterable[Path | None]) -> None:
    taken = {path.resolve() for path in inputs if path}
    for output in filter(None, outputs):
        if output.resolve() in taken:
            raise click.UsageError(f"the output would overwrite {output}, which this command also uses")
        taken.add(output.resolve())


def write_table(table: Table, file: Path | None) -> None:
    """As CSV, or as a workbook if the file's name says so."""
    write(workbook([table]) if file and file.suffix.lower() == ".xlsx" else table.csv(), file)


def write(content: str | bytes, file: Path | None) -> None:
    data = content if isinstance(content, bytes) else content.encode(errors="replace")
    if file and (file.is_file() or not file.exists()):
        write_whole(file, data)
    elif file:
        file.write_bytes(data)  # a device or a pipe
    else:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
