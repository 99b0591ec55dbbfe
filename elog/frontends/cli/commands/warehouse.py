"""`elog warehouse`."""

from datetime import datetime
from pathlib import Path

import click

from elog import market
from elog.frontends.cli.market_options import FILE, date_option, with_cleansing, write_table
from elog.frontends.cli.options import output_option, protect
from elog.market.offers import read_loads
from elog.market.pair_tables import read_labels, review_table

database_argument = click.argument("database")


@click.group("warehouse")
def command() -> None:
    """Keep offers, matched products and their price history in a database.

    DATABASE is a SQLite file or a URL, and may be a job's.
    """


@command.command("load")
@database_argument
@click.argument("tables", nargs=-1, required=True, metavar="TABLE...", type=FILE)
@date_option
@click.option("--source", metavar="NAME", help="The source of all the tables.  [default: their column, or their name]")
@click.option("--partial", is_flag=True, help="The tables do not list every offer, so a missing one has not ended.")
@with_cleansing
def load(
    database: str,
    tables: tuple[Path, ...],
    day: datetime | None,
    source: str | None,
    partial: bool,
    pricing: market.Pricing,
    vocabulary: market.Vocabulary | None,
    lang: str | None,
) -> None:
    """Store offers, and match them with those that are there."""
    offers = read_loads(tables, source)
    incomplete = {offer.source for offer in offers} if partial else ()
    with market.Warehouse(database, vocabulary=vocabulary, pricing=pricing) as warehouse:
        click.echo(warehouse.load(offers, day and day.date(), partial=incomplete, lang=lang))


@command.command("review")
@database_argument
@output_option
def review(database: str, output: Path | None) -> None:
    """List the doubtful matches, with a column `match` to fill in."""
    protect([database], output)
    with market.Warehouse(database, create=False) as warehouse:
        write_table(review_table(warehouse.doubtful()), output)


@command.command("decide")
@database_argument
@click.argument("labels", type=FILE)
@with_cleansing
def decide(
    database: str, labels: Path, pricing: market.Pricing, vocabulary: market.Vocabulary | None, **_: object
) -> None:
    """Take the decisions in a table of pairs, and match anew."""
    with market.Warehouse(database, create=False, vocabulary=vocabulary, pricing=pricing) as warehouse:
        decisions = list(read_labels(labels, [offer.key for _, offer in warehouse.listings()]))
        warehouse.decide(*decisions)
        click.echo(f"decisions: {len(decisions):,}; doubtful pairs: {len(warehouse.doubtful()):,}")
