"""The ledger's tables, as the newest migration leaves them, and the result tables that a job's rows go into."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import groupby, islice
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sql
from sqlalchemy import Boolean, Column, Double, Integer, Text
from sqlalchemy.schema import CreateColumn

from elog.io.database import StorageError, reading, shown
from elog.jobs.dataflow import ResultTable

MIGRATIONS = Path(__file__).with_name("migrations")
VERSION_TABLE = "elog_ledger_version"
DONE = ("success", "failure", "error")
STATES = ("waiting", "running", *DONE)
metadata = sql.MetaData()
T = TypeVar("T")
CHUNK = 1000
_TYPES: dict[str, sql.types.TypeEngine[Any]] = {
    "text": sql.UnicodeText(),
    "int": sql.BigInteger(),
    "number": sql.Numeric().with_variant(sql.Numeric(asdecimal=False), "sqlite"),
    "bool": Boolean(),
    "date": sql.Date(),
}
_COMPATIBLE_TYPES: dict[str, tuple[type, ...]] = {
    "text": (sql.String,),
    "int": (Integer, sql.Numeric),
    "number": (sql.Numeric, sql.Float),
    "bool": (Boolean, Integer),
    "date": (sql.Date,),
}
_SYSTEM_COLUMNS = ("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid")
"""PostgreSQL refuses these names even in quotes. They get a `_`, with which no other short name ends."""


class Moment(sql.TypeDecorator[datetime]):
    """In UTC, which SQLite does not note."""

    impl, cache_ok = sql.DateTime(timezone=True), True

    def process_bind_param(self, value: datetime | None, _: sql.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, _: sql.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def _of_a_run(name: str, *parts: Any) -> sql.Table:
    run = Column("run", Integer, sql.ForeignKey("elog_runs.id", ondelete="CASCADE"), primary_key=True)
    return sql.Table(name, metadata, run, *parts)


def _counter(name: str, kind: Any = Integer) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default="0")


jobs = sql.Table(
    "elog_jobs",
    metadata,
    Column("key", Text, primary_key=True),  # its first name, numbered if another job had that
    Column("name", Text, nullable=False),
    Column("file", Text),
    Column("host", Text),
)
runs = sql.Table(
    "elog_runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("job", Text, nullable=False),  # the name under which it started
    Column("job_key", Text, nullable=False, server_default="", index=True),
    Column("state", Text, nullable=False),  # open, cancelling, cancelled, finished
    Column("input_names", sql.JSON, nullable=False),
    Column("started", Moment, nullable=False),
    Column("deadline", Moment),
    Column("finished", Moment),
    Column("runner", Text),
    Column("seen", Moment),
    Column("planned_workers", Integer),
    Column("expected_end", Moment),
    Column("note", Text),
    _counter("seconds", Double),
    sqlite_autoincrement=True,
)
# Totals, kept in step with the tuples, so that progress and health never scan those.
sources = _of_a_run(
    "elog_sources",
    Column("source", Text, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("version", Text, nullable=False),
    Column("model", sql.JSON, nullable=False),
    Column("earlier_models", sql.JSON, nullable=False, server_default="[]"),
    *map(_counter, ("total", *DONE, "recovered", "attempts", "retries", "loads")),
    _counter("seconds", Double),
)
tuples = _of_a_run(
    "elog_tuples",
    Column("number", Integer, primary_key=True),
    Column("source", Text, nullable=False),
    Column("inputs", Text, nullable=False),
    Column("state", Text, nullable=False, server_default="waiting"),
    _counter("attempts"),
    _counter("retried"),
    _counter("not_before", Double),
    sql.Index("elog_tuples_queue", "run", "state", "source", "not_before", "number"),
)
attempts = _of_a_run(
    "elog_attempts",
    Column("number", Integer, primary_key=True),
    Column("attempt", Integer, primary_key=True),
    Column("status", Text, nullable=False),
    Column("problem", Text),
    Column("recovered", Boolean, nullable=False),
    Column("version", Text, nullable=False),
    Column("worker", Text),
    Column("started", Moment, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("loads", Integer, nullable=False),
)
results = _of_a_run(
    "elog_results",
    Column("number", Integer, primary_key=True),
    Column("record", Text, nullable=False),
    Column("earlier_model", Integer),  # its place in `earlier_models`, unless it has the source's `model`
)
SAME_TUPLE = (tuples.c.run == results.c.run) & (tuples.c.number == results.c.number)
pages = _of_a_run(
    "elog_pages",
    Column("number", Integer, primary_key=True),
    Column("source", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("content_type", Text),
    Column("zlib_body", sql.LargeBinary, nullable=False),
    Column("is_cut", Boolean, nullable=False),
)
workers = _of_a_run(
    "elog_workers",
    Column("address", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("threads", Integer, nullable=False),
    Column("busy", Integer, nullable=False),
    Column("cpu", Double, nullable=False),
    Column("memory", sql.BigInteger, nullable=False),
    Column("seen", Moment, nullable=False),
)
stages = _of_a_run(
    "elog_stages",
    Column("name", Text, primary_key=True),
    Column("succeeded", Boolean, nullable=False),
    Column("message", Text, nullable=False),
    Column("time", Moment, nullable=False),
)


def chunks(items: Iterable[T], size: int = CHUNK) -> Iterator[list[T]]:
    stream = iter(items)
    return iter(lambda: list(islice(stream, size)), [])


def insert_rows(connection: sql.Connection, table: sql.Table, rows: Iterable[dict[str, Any]]) -> int:
    count = 0
    for chunk in chunks(rows):
        connection.execute(table.insert(), chunk)
        count += len(chunk)
    return count


def _sql_table(dialect: sql.Dialect, name: str, types: Mapping[str, str]) -> sql.Table:
    """A run's number is its ledger's own, so its job and its start tell it from others in a shared table."""
    reserved = _SYSTEM_COLUMNS if dialect.name == "postgresql" else ()
    return sql.Table(
        name,
        sql.MetaData(),
        Column("_run", Integer, primary_key=True),
        Column("_tuple", Integer, primary_key=True),
        Column("_row", Integer, primary_key=True),
        Column("_job", sql.Unicode(60), primary_key=True),
        Column("_started", Moment, primary_key=True),
        Column("_source", sql.UnicodeText, nullable=False),
        Column("_status", sql.Unicode(10), nullable=False),
        *(Column(f"{key}_" if key in reserved else key, _TYPES[kind], key=key) for key, kind in types.items()),
    )


def provide(connection: sql.Connection, name: str, types: Mapping[str, str]) -> sql.Table:
    """Creates the table, or adds the columns that it lacks. Nothing is ever dropped or retyped."""
    table, inspector = _sql_table(connection.dialect, name, types), sql.inspect(connection)
    if not inspector.has_table(name):
        table.create(connection)
        return table
    found = {column["name"]: column["type"] for column in inspector.get_columns(name)}
    place = f"{shown(connection.engine.url)}: the table {name}"
    if any(column.name not in found for column in table.primary_key):
        raise StorageError(f"{place} was not made by a job; choose another name")
    for key, kind in types.items():
        column = table.c[key].name
        if column not in found:
            definition = CreateColumn(table.c[key]).compile(dialect=connection.dialect)
            quoted = connection.dialect.identifier_preparer.format_table(table)
            connection.exec_driver_sql(f"ALTER TABLE {quoted} ADD {definition}")
        elif not isinstance(found[column], _COMPATIBLE_TYPES[kind]):
            raise StorageError(
                f"{place} has the column {column} as {found[column]}, and the job now gives it the type {kind}; "
                "alter the column, or map the field to another in [table.columns]"
            )
    return table


def filled_columns(engine: sql.Engine, result: ResultTable, run: int) -> dict[str, str]:
    """Those that the job no longer has, and in which the run has values from before, with their types."""
    with reading(engine) as connection:
        found = {}
        for column in sql.inspect(connection).get_columns(result.staging_name):
            name = column["name"]
            key = name[:-1] if name[:-1] in _SYSTEM_COLUMNS and name[-1] == "_" else name
            kinds = [kind for kind, types in _COMPATIBLE_TYPES.items() if isinstance(column["type"], types[0])]
            if kinds and key not in result.columns and not key.startswith("_"):
                found[key] = kinds[0]
        if not found:
            return {}
        table = _sql_table(engine.dialect, result.staging_name, found)
        counts = sql.select(*(sql.func.count(table.c[key]) for key in found)).where(table.c["_run"] == run)
        return {key: found[key] for key, count in zip(found, connection.execute(counts).one(), strict=True) if count}


def rows_of(engine: sql.Engine, result: ResultTable, run: int) -> Iterator[dict[str, Any]]:
    return _rows(engine, _sql_table(engine.dialect, result.name, result.types), run)


def _rows(engine: sql.Engine, table: sql.Table, run: int, order: Sequence[Any] = ()) -> Iterator[dict[str, Any]]:
    query = table.select().where(table.c["_run"] == run).order_by(*order, table.c["_tuple"], table.c["_row"])
    with reading(engine) as connection:
        keys = table.c.keys()
        for row in connection.execution_options(yield_per=CHUNK).execute(query):
            yield dict(zip(keys, row, strict=True))


def fuse(engine: sql.Engine, result: ResultTable, run: int) -> int:
    """Fills a table that has a key from its parts. For each column, the first source that has a value gives it."""
    parts, whole = (_sql_table(engine.dialect, name, result.types) for name in (result.staging_name, result.name))
    rank = sql.case({name: index for index, name in enumerate(result.sources)}, value=parts.c["_source"])
    rows = _rows(engine, parts, run, [*(parts.c[name] for name in result.key), rank])

    def identity(row: Mapping[str, Any]) -> object:
        values = [row[name] for name in result.key]
        return (row["_tuple"], row["_row"]) if None in values or "" in values else values

    with engine.begin() as connection:
        connection.execute(whole.delete().where(whole.c["_run"] == run))
        return insert_rows(connection, whole, (_fused(group) for _, group in groupby(rows, identity)))


def _fused(rows: Iterator[dict[str, Any]]) -> dict[str, Any]:
    first = next(rows)
    sources = {first["_source"]: None}
    for row in rows:
        sources[row["_source"]] = None
        first |= {name: value for name, value in row.items() if first[name] is None}
    return first | {"_source": ", ".join(sources)}
