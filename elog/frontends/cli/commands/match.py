"""`elog match`."""

from datetime import datetime
from pathlib import Path

import click

from elog import market
from elog.frontends.cli.market_options import FILE, date_option, vocabulary_file, with_cleansing, write_table
from elog.frontends.cli.options import output_option, protect, written_option
from elog.market.pair_tables import pairs_table, prices_table, products_table, read_labels, review_table
from elog.terminal import printable


@click.command("match")
@click.argument("tables", nargs=-1, required=True, metavar="TABLE...", type=FILE)
@output_option
@click.option(
    "--labels", multiple=True, type=FILE, metavar="FILE", help="A table of pairs that are known to match, or not to."
)
@written_option("--memory", "memory_file", help="Keep decisions, synonyms and products here between runs.")
@written_option("--review", help="Write the doubtful pairs here, to fill in and give to --labels.")
@written_option("--products", help="Write the products here, with every value and its origin.")
@written_option("--prices", help="Write the prices here, as `elog report` reads them.")
@date_option
@click.option("--explain", nargs=2, metavar="OFFER OFFER", help="Say why two offers match or not. Each is [SOURCE:]ID.")
@click.option("-v", "--verbose", is_flag=True, help="Say what each column was taken for, and what was found.")
@with_cleansing
def command(
    tables: tuple[Path, ...],
    output: Path | None,
    labels: tuple[Path, ...],
    memory_file: Path | None,
    review: Path | None,
    products: Path | None,
    prices: Path | None,
    day: datetime | None,
    explain: tuple[str, str] | None,
    verbose: bool,
    pricing: market.Pricing,
    vocabulary: market.Vocabulary | None,
    lang: str | None,
) -> None:
    """Find the rows of different tables that are the same product.

    Each TABLE is a CSV or XLSX file with a column `id`. A single one needs a column `source` too.
    """
    protect([*tables, *labels, vocabulary_file()], output, memory_file, review, products, prices)
    offers = market.read_offers(*tables)
    memory = market.Memory.read(memory_file) if memory_file else market.Memory()
    for file in labels:
        for label in read_labels(file, [offer.key for offer in offers]):
            memory.decide(*label)
    matching = market.match(offers, memory, vocabulary=vocabulary, pricing=pricing)
    if verbose:
        for source, roles in matching.roles.items():
            columns = ", ".join(f"{column} ({role})" for column, role in roles.items())
            click.echo(printable(f"{source}: {columns}"), err=True)
        counts = len(matching.products), len(matching.pairs), len(matching.doubtful)
        click.echo("products: {:,}; matches: {:,}; doubtful pairs: {:,}".format(*counts), err=True)
    if explain:
        first, second = (_key(name, side, list(matching.roles)) for side, name in enumerate(explain))
        click.echo(printable(matching.explain(first, second)))
    if prices:
        write_table(prices_table(matching, offers, (day or datetime.now()).date(), lang), prices)
    if products:
        write_table(products_table(matching), products)
    if review:
        write_table(review_table(matching.doubtful), review)
    if memory_file:
        memory.save(memory_file)
    if output or not explain:
        write_table(pairs_table(matching, with_sources=len(tables) != 2), output)


def _key(name: str, side: int, sources: list[str]) -> tuple[str, str]:
    for source in sources:
        if name.startswith(f"{source}:"):
            return source, name.removeprefix(f"{source}:")
    if len(sources) != 2:
        raise click.BadParameter(f"write SOURCE:ID, not `{name}`; the sources are {', '.join(sources)}")
    return sources[side], name
