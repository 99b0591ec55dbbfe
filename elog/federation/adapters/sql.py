"""A table or a view as a source, through SQLAlchemy.

A condition that is pushed down lets through at least the rows that `matches` keeps, and `matches` then decides.
"""

import math
import re
import sqlite3
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

import sqlalchemy as sql
from sqlalchemy.dialects.postgresql import JSONB, MONEY

from elog.errors import InputError
from elog.federation.adapters import Deadline, Reply, Source, checked, common_names, key_fields, max_hits, shown_filter
from elog.federation.hits import bm25_scores
from elog.federation.translator import Filter, Leaf, Operators, Request
from elog.io.database import explained, shown
from elog.io.settings import SettingsTable
from elog.io.tables.sql import database_url, open_read_only, without_secrets
from elog.wrappers.output.rows import distinct_names
from elog.wrappers.sites.adapter import hint
from elog.wrappers.sites.params import database_named, plain_name
from elog.wrappers.sites.queries import Query, QueryAnd, QueryNot, QueryOr, QueryRange, Term, leaves, number_in, words

Clause = sql.ColumnElement[bool]
_Kind = Literal["text", "number", "list", "jsonb", "mixed", "other"]
"""SQLite's columns are `mixed`, as each can hold texts and numbers. Nothing is pushed down for an `other`."""
_DAY_OR_MONTH = re.compile(r"[0-9]{4}-[0-9]{2}(-[0-9]{2})?")
_MOST_LEAVES, _MOST_WORDS, _MOST_COLUMNS = 16, 4, 200
"""SQLite limits the depth of an expression. What goes past these is left to the check."""
_ROWS_AT_ONCE = 500


class SqlSource(Source):
    is_described = False

    def __init__(self, table: SettingsTable) -> None:
        table.allow("name", "database", "database_env", "table", "schema", "columns", "fields", "key", "max_hits")
        self._settings, self._most = table, max_hits(table)
        self._name, self._schema = table.get("table", str), table.optional("schema", str)
        self._chosen = table.texts("columns", ())
        self._url = url_of(table)
        self._columns: dict[str, _Column] = {}

    def described(self, deadline: Deadline) -> "SqlSource":
        """A copy, so that each search sees the table as it is then."""
        # A type that SQLAlchemy does not know is read as text.
        warnings.filterwarnings("ignore", "Did not recognize type", sql.exc.SAWarning)
        with self._connected(deadline) as connection:
            inspector = sql.inspect(connection)
            try:
                types = {own["name"]: own["type"] for own in inspector.get_columns(self._name, self._schema)}
                primary = inspector.get_pk_constraint(self._name, self._schema)["constrained_columns"]
            except sql.exc.NoSuchTableError:
                known = [*inspector.get_table_names(self._schema), *inspector.get_view_names(self._schema)]
                self._settings.fail("table", f"names no table or view of {shown(self._url)}; {hint(self._name, known)}")
            dialect = connection.dialect.name
        names = common_names(self._settings, self._plain_names(types))
        source = copy(self)
        source._table = sql.table(self._name, *map(sql.column, types), schema=self._schema)
        source._order = [source._table.c[name] for name in primary]
        source._columns = {names[own]: _column(source._table.c[own], types[own], dialect) for own in names}
        source.fields, source.is_described = list(source._columns), True
        identifying = primary or [own for own in types if own.lower() == "id"]
        usual = [names[own] for own in identifying] if names.keys() >= set(identifying) else []
        source.key = key_fields(self._settings, source.fields, usual)
        source.abilities = Operators(lambda leaf: source._leaf(leaf) is not None, is_exact=False)
        return source

    _table: sql.TableClause
    _order: Sequence[sql.ColumnClause[Any]]

    def _plain_names(self, types: dict[str, Any]) -> dict[str, str]:
        readable = [name for name, kind in types.items() if not isinstance(kind, sql.types._Binary)]
        wishes = [(plain_name(name) or "column", plain_name(name) == name) for name in readable]
        own = dict(zip(readable, distinct_names(wishes, "_"), strict=True))
        by_name = {name: column for column, name in own.items()} | {column: column for column in own}
        chosen = [by_name.get(name) or by_name.get(plain_name(name)) or name for name in self._chosen]
        for name in chosen:
            if name not in own:
                self._settings.fail("columns", f"names no readable column `{name}`; {hint(name, own)}")
        return {name: own[name] for name in chosen} or own

    def ask(self, request: Request, deadline: Deadline) -> Reply:
        assert isinstance(request, Filter)
        values = (column.value.label(f"c{index}") for index, column in enumerate(self._columns.values()))
        query = sql.select(*values).select_from(self._table).where(*self._clauses(request.sent)).order_by(*self._order)
        with (
            self._connected(deadline) as connection,
            connection.execution_options(yield_per=_ROWS_AT_ONCE).execute(query) as found,
        ):
            columns = self._columns.items()
            rows = ({name: own.read(cell) for (name, own), cell in zip(columns, row, strict=True)} for row in found)
            reply = checked(rows, request, self._most, deadline)
        # A table's order says nothing about relevance.
        fits = zip(bm25_scores(reply.rows, QueryAnd(request.checks)), reply.rows, strict=True)
        return replace(reply, rows=[row for _, row in sorted(fits, key=lambda pair: -pair[0])])

    def shown(self, request: Request) -> str:
        return shown_filter(f"{self._name} in {shown(self._url)}", request)

    def hidden(self, message: str) -> str:
        return without_secrets(message, self._url)

    @contextmanager
    def _connected(self, deadline: Deadline) -> Iterator[sql.Connection]:
        """It cannot write, and the database gives up soon after the search does."""
        backend, seconds = self._url.get_backend_name(), math.ceil(deadline.left()) + 1
        options: dict[str, Any] = {}
        if backend == "sqlite":
            options["creator"] = lambda: _sqlite(Path(str(self._url.database)), deadline)
        elif self._url.drivername.startswith("postgresql+psycopg"):
            options["connect_args"] = {"connect_timeout": seconds, "client_encoding": "utf8"}
        try:
            engine = sql.create_engine(self._url, poolclass=sql.NullPool, hide_parameters=True, **options)
        except ImportError as error:
            advice = 'pip install ".[postgres]"' if error.name == "psycopg" else str(error)
            raise InputError(f"{shown(self._url)}: the database driver is not installed: {advice}") from None
        with explained(engine), engine.connect() as connection:
            if backend == "postgresql":
                connection.exec_driver_sql("SET TRANSACTION READ ONLY")
                settings = {"statement_timeout": f"{min(seconds, 10**6)}s", "datestyle": "ISO"}
                connection.execute(sql.select(*(sql.func.set_config(*pair, True) for pair in settings.items())))
            yield connection

    def _clauses(self, conditions: Sequence[Query]) -> Iterator[Clause]:
        room = _MOST_LEAVES
        for condition in conditions:
            size = len(list(leaves(condition)))
            if size <= room:
                room -= size
                yield self._clause(condition)

    def _clause(self, query: Query) -> Clause:
        if isinstance(query, QueryAnd | QueryOr):
            return (sql.and_ if isinstance(query, QueryAnd) else sql.or_)(*map(self._clause, query.parts))
        clause = None if isinstance(query, QueryNot) else self._leaf(query)
        assert clause is not None
        return clause

    def _leaf(self, leaf: Leaf) -> Clause | None:
        if isinstance(leaf, QueryRange):
            return self._columns[leaf.field].within(leaf)
        if leaf.field:
            return self._columns[leaf.field].has(leaf)
        clauses = [column.has(leaf) for column in self._columns.values() if column.may_hold_text]
        known = [clause for clause in clauses if clause is not None]
        return sql.or_(sql.false(), *known) if len(known) == len(clauses) <= _MOST_COLUMNS else None


def url_of(table: SettingsTable) -> sql.URL:
    """That of a SQLite file has its path from here."""
    name, key = database_named(table), "database" if "database" in table.values else "database_env"
    with table.blaming(key):
        url = database_url(name) if "://" in name else sql.URL.create("sqlite", database=name)
    if key == "database" and url.password:
        table.fail(key, "holds a password; put the URL in an environment variable, and name that in `database_env`")
    if url.get_backend_name() != "sqlite":
        return url
    return sql.URL.create("sqlite", database=str(table.file.parent / (url.database or "")))


def _sqlite(path: Path, deadline: Deadline) -> sqlite3.Connection:
    connection = open_read_only(path)
    connection.text_factory = lambda data: data.decode(errors="replace")
    connection.set_progress_handler(lambda: deadline.elapsed > deadline.seconds + 1, 100_000)
    return connection


@dataclass(frozen=True, slots=True)
class _Column:
    value: sql.ColumnElement[Any]
    """Both what is read and what is tested, so that the database and the check see the same text."""
    kind: _Kind
    is_bool: bool = False

    @property
    def may_hold_text(self) -> bool:
        return self.kind != "number" and not (self.is_bool and self.kind == "other")

    def read(self, cell: object) -> object:
        if isinstance(cell, str | None):
            return cell
        if isinstance(cell, int):
            return bool(cell) if self.is_bool and cell in (0, 1) else cell
        if isinstance(cell, float | Decimal):
            return number_in(cell)
        if isinstance(cell, list | dict):
            return list(map(self.read, cell.values() if isinstance(cell, dict) else cell))
        if isinstance(cell, bytes | memoryview):
            return None
        return cell.isoformat() if isinstance(cell, date | time) else str(cell)

    def has(self, term: Term) -> Clause | None:
        if self.kind == "other" or not term.text or (term.field and (self.is_bool or self.kind == "jsonb")):
            return None
        if term.text == "*":
            return self.value.is_not(None)
        number = number_in(term.text) if term.field else None
        return self._either(sql.false() if number is None else self._between(number, number), self._contains(term))

    def within(self, bounds: QueryRange) -> Clause | None:
        if self.kind in ("other", "list", "jsonb"):
            return None
        as_number = self._between(number_in(bounds.low), number_in(bounds.high))
        if self.kind == "number":
            return as_number
        if not all(_DAY_OR_MONTH.fullmatch(bound) for bound in (bounds.low, bounds.high) if bound):
            # A text may spell a number in many ways.
            return self._either(as_number, sql.true()) if self.kind == "mixed" and as_number is not None else None
        low, high = (sql.func.substr(self._lower, 1, len(bound)) for bound in (bounds.low, bounds.high))
        ends = [*([low >= bounds.low] if bounds.low else []), *([high <= bounds.high] if bounds.high else [])]
        return self._either(sql.false(), sql.or_(sql.and_(*ends), self._is_beyond_ascii))

    def _either(self, as_number: Clause | None, as_text: Clause | None) -> Clause | None:
        if self.kind != "mixed":
            return as_number if self.kind == "number" else as_text
        if as_number is None or as_text is None:
            return None
        return sql.case((sql.func.typeof(self.value) == "text", as_text), else_=as_number)

    def _between(self, low: Decimal | None, high: Decimal | None) -> Clause | None:
        """Whole numbers suit every numeric type. They are a little wider, as a float is not quite what it prints."""
        ends = []
        if low is not None and low.adjusted() < 18:
            ends.append(self.value >= sql.literal(math.floor(low) - abs(int(low)) // 10**6, sql.BigInteger))
        if high is not None and high.adjusted() < 18:
            ends.append(self.value <= sql.literal(math.ceil(high) + abs(int(high)) // 10**6, sql.BigInteger))
        return sql.and_(*ends) if ends else None

    def _contains(self, term: Term) -> Clause | None:
        """No database folds case, accents and ligatures as `words` does, so it judges only texts in ASCII."""
        wanted = words(term.text)
        if not wanted and (self.kind in ("list", "jsonb") or "\0" in term.text):
            return None
        parts = wanted[:_MOST_WORDS] or [term.text]
        if not all(part.isascii() for part in parts):
            return self._is_beyond_ascii
        found = (self._lower.contains(part, autoescape=True) for part in parts)
        return sql.or_(sql.and_(*found), self._is_beyond_ascii)

    @property
    def _text(self) -> sql.ColumnElement[str]:
        """On PostgreSQL, free of the column's collation, in which the small I may be another letter."""
        return self.value if self.kind == "mixed" else sql.cast(self.value, sql.Text).collate("C")

    @property
    def _lower(self) -> sql.ColumnElement[str]:
        return sql.func.lower(self._text, type_=sql.Text)

    @property
    def _is_beyond_ascii(self) -> Clause:
        if self.kind != "mixed":
            return self._text.regexp_match(r"[^\x01-\x7f]")
        # GLOB stops at a NUL, and so does the length of a text.
        has_more_bytes = sql.func.length(self.value) != sql.func.length(sql.cast(self.value, sql.LargeBinary))
        return sql.or_(has_more_bytes, self.value.bool_op("GLOB")("*[^\x01-\x7f]*"))


def _column(column: sql.ColumnClause[Any], declared: Any, dialect: str) -> _Column:
    is_bool, is_moment = isinstance(declared, sql.Boolean), isinstance(declared, sql.DateTime)
    if dialect == "sqlite":
        iso = sql.case((column.bool_op("GLOB")("????-??-?? ??:*"), sql.func.replace(column, " ", "T")), else_=column)
        return _Column(iso if is_moment else column, "mixed", is_bool)
    if isinstance(declared, sql.Integer | sql.Numeric | sql.Float):
        return _Column(column, "number")
    if is_bool or dialect != "postgresql":
        return _Column(column, "other", is_bool)
    if isinstance(declared, MONEY):
        return _Column(sql.cast(column, sql.Numeric), "number")
    if isinstance(declared, sql.ARRAY):
        return _Column(sql.cast(column, sql.ARRAY(sql.Text)), "list")
    if isinstance(declared, sql.JSON):  # only jsonb is sure to spell each letter without an escape
        return _Column(sql.type_coerce(column, sql.JSON), "jsonb" if isinstance(declared, JSONB) else "other")
    text = sql.cast(column, sql.Text)
    return _Column(sql.func.replace(text, " ", "T") if is_moment else text, "text")
