"""`elog match`, `elog report` and `elog warehouse`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import Any

import click

import elog.market  # it imports the matcher (SciPy) and the warehouse (SQLAlchemy) on first use
from elog.errors import UsageError
from elog.frontends.cli.options import PATH, Decorator, decorated, pairs_option
from elog.frontends.cli.output import (
    format_option,
    note,
    output_file_option,
    output_format,
    output_option,
    protect,
    say,
    write,
)
from elog.io.inputs.files import open_file
from elog.market import Market, Pricing, Vocabulary
from elog.market.matcher.identity import names_of, with_lasting_ids
from elog.market.pair_tables import (
    decisions_table,
    pairs_table,
    prices_table,
    products_table,
    read_labels,
    review_table,
)
from elog.market.reports.comparisons import USUAL_BAND
from elog.market.reports.formats import FORMATS, all_tables, format_report
from elog.market.reports.tables import ReportTable, workbook
from elog.market.reports.timeline import alerts_table
from elog.market.sightings import Prices
from elog.market.tables.choices import recall, remember
from elog.market.tables.reader import PriceTable, Recall, check_choices, offers_to_match, tables_to_match

_date_option = click.option(
    "--date",
    "day",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="YYYY-MM-DD",
    help="The day of offers that have none.  [default: today]",
)
_CLEANSING = [
    click.option("--currency", metavar="CODE", help="The currency to compare in, and of prices that name none."),
    pairs_option("--rate", "rates", metavar="CODE=RATE", help="What one unit is worth in --currency."),
    click.option("--vocabulary", type=PATH, metavar="FILE", help="A table of synonyms and of names for features."),
    click.option("--lang", metavar="TAG", help="How to read 1.299 and 03/04/2025, where the table does not show it."),
]
_columns = pairs_option(
    "--column",
    "columns",
    metavar="ROLE=HEADER",
    help='Which column has a role, as in price="Selling Price". It is remembered for the source.',
)
_search = click.option("--search", default="", metavar="WORDS", help="Only products with these words in their names.")
_category = click.option("--category", metavar="NAME", help="Only products of this category.")
_week = click.option("--week", metavar="WEEK", help="Only this week: 2025-W14, 14, a day in it, or latest.")
_band = click.option(
    "--band",
    type=click.FloatRange(0, 100),
    default=USUAL_BAND,
    show_default=True,
    metavar="PERCENT",
    help="How far outside the competitors' prices yours may be.",
)


def _with_cleansing(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags for cleansing, and pass them to the command as `pricing`, `vocabulary` and `lang`."""

    @wraps(command)
    def gather(currency: str | None, rates: dict[str, str], vocabulary: Path | None, **flags: Any) -> None:
        pricing = Pricing(currency, rates, flags.pop("shipping", False))
        command(pricing=pricing, vocabulary=Vocabulary.read(vocabulary) if vocabulary else None, **flags)

    return decorated(gather, _CLEANSING)


def _tell(tables: Sequence[PriceTable], *, verbose: bool = False) -> None:
    """What was decided about them. A script is spared a header that merely has another name."""
    note(*(line for table in tables for line in table.notes(all=verbose or sys.stderr.isatty())))


def _remember(tables: Sequence[PriceTable], columns: dict[str, str]) -> None:
    """For commands that have no warehouse to keep it in."""
    for table in tables:
        if columns and table.path.is_file() and table.choices != recall(table.path):
            remember(table.path, table.choices)


def _vocabulary_file() -> Path | None:
    """The running command's `--vocabulary`, which no output may replace."""
    return click.get_current_context().params.get("vocabulary")


def _write_table(table: ReportTable, file: Path | None) -> None:
    """As CSV, or as a workbook if the file's name says so."""
    write(workbook([table]) if file and file.suffix.lower() == ".xlsx" else table.csv(), file)


@click.command()
@click.argument("tables", nargs=-1, required=True, metavar="TABLE...", type=PATH)
@output_option
@click.option(
    "--labels", multiple=True, type=PATH, metavar="FILE", help="A table of pairs that are known to match, or not to."
)
@output_file_option("--memory", "memory_file", help="Keep decisions, synonyms and products here between runs.")
@output_file_option("--review", help="Write the doubtful pairs here, to fill in and give to --labels.")
@output_file_option("--products", help="Write the products here, with every value and its origin.")
@output_file_option("--prices", help="Write the prices here, as `elog report` reads them.")
@_date_option
@click.option("--explain", nargs=2, metavar="OFFER OFFER", help="Say why two offers match or not. Each is [SOURCE:]ID.")
@click.option("-v", "--verbose", is_flag=True, help="Say what each column was taken for, and what was found.")
@_columns
@_with_cleansing
def match_command(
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
    columns: dict[str, str],
    pricing: Pricing,
    vocabulary: Vocabulary | None,
    lang: str | None,
) -> None:
    """Find the rows of different tables that are the same product.

    Each TABLE is a CSV or XLSX file, and one source. A single one must name its sources itself.
    """
    protect([*tables, *labels, _vocabulary_file()], output, memory_file, review, products, prices)
    opened = tables_to_match(tables, columns, lang)
    check_choices(opened)
    offers = with_lasting_ids(offers_to_match(opened, priced=prices is not None))
    _tell(opened, verbose=verbose)
    memory = elog.market.Memory.read(memory_file) if memory_file else elog.market.Memory()
    if memory_file:
        memory.follow(offers)  # labels name offers by today's ids
    for file in labels:
        for label in read_labels(file, names_of(offers)):
            memory.decide(*label)
    matching = elog.market.match(offers, memory, vocabulary=vocabulary, pricing=pricing)
    if verbose:
        for source, roles in matching.roles.items():
            note(f"{source}: " + ", ".join(f"{column} ({role})" for column, role in roles.items()))
        counts = len(matching.products), len(matching.pairs), len(matching.doubtful)
        note("products: {:,}; matches: {:,}; doubtful pairs: {:,}".format(*counts))
    if explain:
        first, second = (_offer_key(name, side, list(matching.roles)) for side, name in enumerate(explain))
        say(matching.explain(first, second))
    if prices:
        _write_table(prices_table(matching, offers, (day or datetime.now()).date(), lang), prices)
    if products:
        _write_table(products_table(matching), products)
    if review:
        _write_table(review_table(matching.doubtful), review)
    if memory_file:
        memory.save(memory_file)
    _remember(opened, columns)
    if output or not explain:
        _write_table(pairs_table(matching, with_sources=len(tables) != 2), output)


def _offer_key(name: str, side: int, sources: list[str]) -> tuple[str, str]:
    for source in sources:
        if name.startswith(f"{source}:"):
            return source, name.removeprefix(f"{source}:")
    if len(sources) != 2:
        raise click.BadParameter(f"write SOURCE:ID, not `{name}`; the sources are {', '.join(sources)}")
    return sources[side], name


@click.group()
def report_command() -> None:
    """Report on prices, from a table or a warehouse.

    PRICES is a CSV or XLSX table of products and their prices, or a warehouse's database.
    """


@contextmanager
def _open_prices(name: str, columns: dict[str, str], lang: str | None, *, verbose: bool) -> Iterator[Prices]:
    if "://" in name or _is_sqlite(Path(name)):
        if columns:
            raise click.UsageError("--column is for tables; give it to `elog warehouse load`")
        with elog.market.Warehouse(name, create=False) as warehouse:
            yield warehouse
    else:
        table = PriceTable(name, lang, columns=columns)
        check_choices([table])
        yield table
        _tell([table], verbose=verbose)
        _remember([table], columns)


def _is_sqlite(path: Path) -> bool:
    if not path.is_file():
        return False
    with open_file(path) as stream:
        return stream.read(16) == b"SQLite format 3\0"


def _report(name: str, *options: Decorator) -> Callable[[Callable[..., Sequence[ReportTable]]], click.Command]:
    """Make a subcommand of a function that builds tables from a market and the values of `options`."""

    def register(tables: Callable[..., Sequence[ReportTable]]) -> click.Command:
        @wraps(tables)
        def run(
            prices: str,
            own: str | None,
            format_: str | None,
            output: Path | None,
            columns: dict[str, str],
            pricing: Pricing,
            vocabulary: Vocabulary | None,
            lang: str | None,
            **choice: Any,
        ) -> None:
            format_ = output_format(format_, output, FORMATS, "text")
            if choice.get("out_of_band") and not own:
                raise click.UsageError("--out-of-band needs --own")
            protect([prices, _vocabulary_file()], output)
            with _open_prices(prices, columns, lang, verbose=format_ == "text") as opened:
                market = Market(opened, own, pricing=pricing, vocabulary=vocabulary)
                write(format_report(market, lambda: tables(market, **choice), format_, choice), output)

        flags: list[Decorator] = [
            click.argument("prices"),
            click.option("--own", metavar="NAME", help="The source that is yours."),
            format_option(FORMATS, "text"),
            output_option,
            *options,
            click.option("--shipping", is_flag=True, help="Add the cost of shipping to each price."),
            _columns,
            _with_cleansing,
        ]
        return report_command.command(name)(decorated(run, flags))

    return register


@_report(
    "grid",
    _search,
    _category,
    _week,
    click.option("--out-of-band", is_flag=True, help="Only products that you sell at a much higher or lower price."),
    _band,
    click.option("--sort", default="product", metavar="COLUMN", help="Order by this column."),
    click.option("--descending", is_flag=True, help="The highest first."),
)
def grid(market: Market, **choice: Any) -> list[ReportTable]:
    """Your price of each product beside the competitors'."""
    return [market.grid(**choice).table()]


@_report("features", _search, _category, _week)
def features(market: Market, **choice: Any) -> list[ReportTable]:
    """Products' features side by side."""
    return [market.features(**choice)]


@_report("changes", _search, _category)
def changes(market: Market, **choice: Any) -> list[ReportTable]:
    """The number of price changes, by source and week."""
    return [market.price_changes(**choice).table()]


@_report("new", _search, _category)
def new(market: Market, **choice: Any) -> list[ReportTable]:
    """The number of new products, by source and week."""
    return [market.new_products(**choice).table()]


@_report("history", click.argument("product"))
def history(market: Market, product: str) -> list[ReportTable]:
    """One product's prices over time. PRODUCT is its name, or words of it."""
    return [market.history(product).table()]


@_report("alerts", _search, _category, _week)
def alerts(market: Market, **choice: Any) -> list[ReportTable]:
    """Undercuts, promotions, new lows, and new and vanished products."""
    return [alerts_table(market.alerts(**choice))]


@_report("all", _search, _category, _week, _band)
def all_reports(market: Market, **choice: Any) -> list[ReportTable]:
    """All the reports, for the latest week unless another is named."""
    return all_tables(market, **choice)


@click.group()
def warehouse_command() -> None:
    """Keep offers, matched products and their price history in a database.

    DATABASE is a SQLite file or a URL, and may be a job's.
    """


@warehouse_command.command()
@click.argument("database")
@click.argument("tables", nargs=-1, required=True, metavar="TABLE...", type=PATH)
@_date_option
@click.option("--source", metavar="NAME", help="The source of all the tables.  [default: their column, or their name]")
@click.option("--partial", is_flag=True, help="The tables do not list every offer, so a missing one has not ended.")
@_columns
@click.option("--replace", is_flag=True, help="Drop the offers that earlier loads have for these sources and days.")
@_with_cleansing
def load(
    database: str,
    tables: tuple[Path, ...],
    day: datetime | None,
    source: str | None,
    partial: bool,
    columns: dict[str, str],
    replace: bool,
    pricing: Pricing,
    vocabulary: Vocabulary | None,
    lang: str | None,
) -> None:
    """Store offers, and match them with those that are there."""
    if partial and replace:
        raise click.UsageError("--replace needs tables that list every offer, so it cannot go with --partial")
    with _earlier_choices(database) as earlier:
        opened = [PriceTable(file, lang, columns=columns, source=source, earlier=earlier) for file in tables]
        check_choices(opened)
        offers = [offer for table in opened for offer in table.offers()]
    _tell(opened, verbose=True)
    incomplete = {offer.source for offer in offers if partial or offer.values.get("_status", "success") != "success"}
    with elog.market.Warehouse(database, vocabulary=vocabulary, pricing=pricing) as warehouse:
        click.echo(warehouse.load(offers, day and day.date(), partial=incomplete, replace=replace, lang=lang))


@contextmanager
def _earlier_choices(database: str) -> Iterator[Recall]:
    """A load that is refused must not leave a new database behind."""
    with ExitStack() as stack:
        warehouse = None
        with suppress(UsageError):
            warehouse = stack.enter_context(elog.market.Warehouse(database, create=False))
        yield warehouse.choices if warehouse else lambda _: {}


@warehouse_command.command()
@click.argument("database")
@output_option
@click.option("--decided", is_flag=True, help="List your decisions instead, to change or withdraw them.")
def review(database: str, output: Path | None, decided: bool) -> None:
    """List the doubtful matches, with a column `match` to fill in."""
    protect([database], output)
    with elog.market.Warehouse(database, create=False) as warehouse:
        _write_table(decisions_table(warehouse.decisions()) if decided else review_table(warehouse.doubtful()), output)


@warehouse_command.command()
@click.argument("database")
@click.argument("labels", type=PATH)
@_with_cleansing
def decide(database: str, labels: Path, pricing: Pricing, vocabulary: Vocabulary | None, **_: object) -> None:
    """Take the decisions in a table of pairs, and match again. Its column `match` has yes, no or withdraw."""
    with elog.market.Warehouse(database, create=False, vocabulary=vocabulary, pricing=pricing) as warehouse:
        decisions = list(read_labels(labels, names_of([offer for _, offer in warehouse.listings()])))
        warehouse.decide(*decisions)
        click.echo(f"decisions: {len(decisions):,}; doubtful pairs: {warehouse.count_doubtful():,}")
