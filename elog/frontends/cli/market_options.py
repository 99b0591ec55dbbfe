"""What `elog match`, `elog report` and `elog warehouse` share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from elog.frontends.cli.options import _pairs, write
from elog.market import Pricing, Vocabulary
from elog.market.reports.tables import ReportTable, workbook

FILE = click.Path(path_type=Path)
date_option = click.option(
    "--date",
    "day",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="YYYY-MM-DD",
    help="The day of offers that have none.  [default: today]",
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
    click.option("--vocabulary", type=FILE, metavar="FILE", help="A table of synonyms and of names for features."),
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


def vocabulary_file() -> Path | None:
    """That of the running command, which no output may replace."""
    return click.get_current_context().params.get("vocabulary")


def write_table(table: ReportTable, file: Path | None) -> None:
    """As CSV, or as a workbook if the file's name says so."""
    write(workbook([table]) if file and file.suffix.lower() == ".xlsx" else table.csv(), file)
