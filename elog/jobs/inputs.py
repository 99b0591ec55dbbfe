"""`[inputs]`: the rows of a file, a query or a sitemap, times a product of lists."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import starmap
from unicodedata import normalize

from elog.engine.values.numbers import parse_number
from elog.errors import InputError
from elog.io.settings import SettingsTable, scalar_text
from elog.io.tables.damage import damage
from elog.io.tables.reader import open_table
from elog.io.tables.sheets import Row, is_total
from elog.io.tables.sql import query_sql
from elog.io.web import Web
from elog.jobs.sitemaps import COLUMNS, check_sitemap, sitemap_rows
from elog.text import counted
from elog.wrappers.sites.adapter import REFUSAL
from elog.wrappers.sites.params import database_named, plain_name

MOST_TUPLES = 100_000_000
_AMOUNT = re.compile(r"\W{0,3}\d[\d.,'’\s]{0,30}\W{0,2}")
_LANGUAGES = ("en", "de")
"""One for each decimal mark."""
_NO_VALUES = ("NULL", "\\N", "NaN")
"""As exports of databases and data frames spell them."""
_NAMED_REFUSALS = 10
_PlacedRow = tuple[str, Sequence[object]]
"""Where it stands, as a message names that, and its values."""


@dataclass(frozen=True, slots=True)
class InputRow:
    values: dict[str, str]
    place: str
    cells: Mapping[str, object]
    """The values that come from the file or the query. Those of a product are as the job's author meant them."""
    barred: str | None = None
    """Why no source may take it."""

    def refusal(self, uses: Mapping[str, str | None]) -> str | None:
        """Why it cannot be put to a source that has these `Adapter.uses`."""
        if self.barred:
            return self.barred
        for name, needed_by in uses.items():
            cause = _fault(self.cells[name], needed_by) if name in self.cells else None
            if cause:
                return f"{self.place}: the column `{name}` {cause}"
        return None


def _fault(cell: object, needed_by: str | None) -> str | None:
    text = scalar_text(cell).strip()
    if not text and needed_by:
        advice = f'fill it in, or allow that with `{needed_by} = {{ default = "" }}` in [source.params]'
        return f"is {'NULL' if cell is None else 'blank'}; {advice}"
    if text in _NO_VALUES or cell != cell:
        return f"holds {text}, which stands for a missing value; fill it in, or leave it blank"
    return damage(text.replace("e+", "E+"))


@dataclass(frozen=True, slots=True)
class JobInputs:
    names: list[str]
    rows: Iterator[InputRow]
    notes: list[str] = field(default_factory=list)
    """What the user should know of the rows, once they have all been read."""
    refusals: list[str] = field(default_factory=list)
    """The first faulty cells, likewise."""

    def tuples(
        self, uses: Mapping[str, Mapping[str, str | None]], takes: Callable[[str, Mapping[str, str]], bool]
    ) -> Iterator[tuple[str, dict[str, str]]]:
        """Each row once for each source that takes it. `uses` is by source.

        A tuple with a faulty cell carries its refusal, so it ends as an error, also on a retry, and costs no other.
        """
        refused = 0
        for row in self.rows:
            for source in uses:
                if not takes(source, row.values):
                    continue
                refusal = row.refusal(uses[source])
                refused += refusal is not None
                if refusal and len(self.refusals) < _NAMED_REFUSALS and refusal not in self.refusals:
                    self.refusals.append(refusal)
                yield source, row.values | {REFUSAL: refusal} if refusal else row.values
        if refused:
            self.notes.append(f"nothing is sent for {counted(refused, 'tuple')} with a faulty cell")


def check_inputs(table: SettingsTable) -> None:
    """What can be said without reading the rows."""
    table.allow("file", "sql", "database", "database_env", "sitemap", "match", "product")
    if "sitemap" in table.values:
        for key in table.values.keys() & {"file", "sql"}:
            table.fail(key, "does not go with `sitemap`")
        check_sitemap(table)
    elif "match" in table.values:
        table.fail("match", "needs a `sitemap`")
    if "file" in table.values and "sql" in table.values:
        table.fail("sql", "does not go with `file`")
    for key in ("database", "database_env"):
        if key in table.values and "sql" not in table.values:
            table.fail(key, "needs a query in `sql`")
    if math.prod(map(len, _lists(table).values())) > MOST_TUPLES:
        table.fail("product", f"has more than {MOST_TUPLES:,} combinations")


def open_inputs(table: SettingsTable, needed: Sequence[str], web: Web | None = None) -> JobInputs:
    """`needed` helps to find a file's header below a title. Without any inputs, there is one empty tuple.

    A sitemap is fetched with `web`, and without that has no rows.
    """
    barred: dict[object, str | None] = {}
    lists = _lists(table)
    names, notes = list[str](), list[str]()
    rows: Iterable[_PlacedRow] = [("", ())]
    if "file" in table.values:
        names, rows = _file(table, [name for name in needed if name not in lists], notes)
    elif "sql" in table.values:
        names, rows = _query(table)
    elif "sitemap" in table.values:
        pages = list(sitemap_rows(table, web)) if web else []
        names, rows = list(COLUMNS), [("the sitemap", (page, date)) for page, date, _ in pages]
        barred = {page: refusal for page, _, refusal in pages if refusal}
        notes += [] if web else ["the sitemap is read when a run starts"]
    for key in table.table("product").values:
        if plain_name(key) in names:
            table.table("product").fail(key, "is also a column of the rows")
    all_names = [*names, *lists]
    for choices in lists.values():
        rows = _times(rows, choices)

    def named(place: str, values: Sequence[object]) -> InputRow:
        texts = dict(zip(all_names, map(scalar_text, values), strict=True))
        return InputRow(texts, place, dict(zip(names, values, strict=False)), barred.get(values[0]) if barred else None)

    return JobInputs(all_names, starmap(named, rows), notes)


def _times(rows: Iterable[_PlacedRow], choices: Sequence[object]) -> Iterator[_PlacedRow]:
    """Not itertools.product, which holds every number of a range in memory."""
    return ((place, (*row, choice)) for place, row in rows for choice in choices)


def _file(table: SettingsTable, needed: Sequence[str], notes: list[str]) -> tuple[list[str], Iterable[_PlacedRow]]:
    path = table.path("file")
    with table.blaming("file"):
        rows = open_table(path, needed)
        named = {rows.position(name): name for name in needed}
        found = [named.get(index) or plain_name(name) for index, name in enumerate(rows.names)]
        kept = [index for index, name in enumerate(found) if name]
        names = _distinct([found[index] for index in kept])

    def cells() -> Iterator[_PlacedRow]:
        with table.blaming("file"):
            for line, row in _without_totals(rows, lambda note: notes.append(f"{path.name}, {note}")):
                # Composed, as a site's own search box would send it.
                yield f"{path.name}:{line}", [normalize("NFC", row[index]) for index in kept]

    return names, cells()


def _query(table: SettingsTable) -> tuple[list[str], Iterable[_PlacedRow]]:
    database, query = database_named(table), table.get("sql", str)
    with table.blaming("sql"):
        names, rows = query_sql(database, query, table.file.parent)
        if not names:
            raise InputError("the query gives no columns")
        placed = ((f"row {number} of the query", row) for number, row in enumerate(rows, 1))
        return _distinct(list(map(plain_name, names))), placed


def _distinct(names: list[str]) -> list[str]:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"two columns are named `{name}`")
    return names


def _lists(inputs: SettingsTable) -> dict[str, Sequence[object]]:
    table = inputs.table("product")
    return {plain_name(key): _values(table, key) for key in table.values}


def _values(table: SettingsTable, key: str) -> Sequence[object]:
    values = table.values[key]
    if isinstance(values, dict):
        span = table.table(key)
        span.allow("from", "to", "step")
        first = span.get("from", int)
        step = span.number("step", int, 1, 1, MOST_TUPLES)
        last = span.number("to", int, span.get("to", int), first, first + MOST_TUPLES)
        return range(first, last + 1, step)
    if not isinstance(values, list) or not values or any(isinstance(value, dict | list) for value in values):
        table.fail(key, "must be a list of values, or a range such as { from = 1, to = 20 }")
    return values


def _without_totals(rows: Iterable[Row], note: Callable[[str], None]) -> Iterator[Row]:
    """Drop the row of totals that spreadsheets put under a table.

    "Total" is also a brand, so only a last row that does add up the others is left out.
    """
    sums: dict[tuple[int, str], Decimal] = {}
    line, last, above = 0, None, 0
    for next_line, row in rows:
        if last is not None:
            yield line, last
            above += 1
            for place, amount in _amounts(last):
                sums[place] = sums.get(place, 0) + amount
        line, last = next_line, row
    if last is None:
        return
    label, *rest = [cell for cell in last if cell] or [""]
    if above and is_total(label) and all(map(_AMOUNT.fullmatch, rest)):
        shown = f"line {line} ({', '.join([label, *rest])})"
        if above > 1 and any(amount and sums.get(place) == amount for place, amount in _amounts(last)):
            return note(f"{shown} is left out, as it adds up the rows above")
        note(f"{shown} is taken as an input; remove it if it is a row of totals")
    yield line, last


def _amounts(row: Sequence[str]) -> Iterator[tuple[tuple[int, str], Decimal]]:
    for column, cell in enumerate(row):
        if _AMOUNT.fullmatch(cell):
            for language in _LANGUAGES:
                amount = Decimal(cell) if cell.isdecimal() else parse_number(cell, language)
                if amount is not None:
                    yield (column, language), amount
