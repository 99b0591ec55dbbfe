"""The tables that a job's rows go into, in its own database or another."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice
from typing import Any, TypeVar

import sqlalchemy as sql
from sqlalchemy.schema import CreateColumn

from elog.io.database import StorageError, reading, shown
from elog.jobs.dataflow import ResultTable
from elog.jobs.ledger.schema import Moment

T = TypeVar("T")
CHUNK = 1000
_TYPES: dict[str, sql.types.TypeEngine[Any]] = {
    "text": sql.UnicodeText(),
    "int": sql.BigInteger(),
    "number": sql.Numeric().with_variant(sql.Numeric(asdecimal=False), "sqlite"),
    "bool": sql.Boolean(),
    "date": sql.Date(),
}
_COMPATIBLE_TYPES: dict[str, tuple[type, ...]] = {
    "text": (sql.String,),
    "int": (sql.Integer, sql.Numeric),
    "number": (sql.Numeric, sql.Float),
    "bool": (sql.Boolean, sql.Integer),
    "date": (sql.Date,),
}


def chunks(items: Iterable[T], size: int = CHUNK) -> Iterator[list[T]]:
    stream = iter(items)
    return iter(lambda: list(islice(stream, size)), [])


def insert_rows(connection: sql.Connection, table: sql.Table, rows: Iterable[dict[str, Any]]) -> int:
    count = 0
    for chunk in chunks(rows):
        connection.execute(table.insert(), chunk)
        count += len(chunk)
    return count


def sql_table(name: str, types: Mapping[str, str]) -> sql.Table:
    """A run's number is its ledger's own, so its job and its start tell it from others in a shared table."""
    return sql.Table(
        name,
        sql.MetaData(),
        sql.Column("_run", sql.Integer, primary_key=True),
        sql.Column("_tuple", sql.Integer, primary_key=True),
        sql.Column("_row", sql.Integer, primary_key=True),
        sql.Column("_job", sql.Unicode(60), primary_key=True),
        sql.Column("_started", Moment, primary_key=True),
        sql.Column("_source", sql.UnicodeText, nullable=False),
        sql.Column("_status", sql.Unicode(10), nullable=False),
        *(sql.Column(column, _TYPES[kind]) for column, kind in types.items()),
    )


def provide(connection: sql.Connection, name: str, types: Mapping[str, str]) -> sql.Table:
    """Creates the table, or adds the columns that it lacks. Nothing is ever dropped or retyped."""
    table, inspector = sql_table(name, types), sql.inspect(connection)
    if not inspector.has_table(name):
        table.create(connection)
        return table
    found = {column["name"]: column["type"] for column in inspector.get_columns(name)}
    place = f"{shown(connection.engine.url)}: the table {name}"
    if any(column.name not in found for column in table.primary_key):
        raise StorageError(f"{place} was not made by a job; choose another name")
    for column, kind in types.items():
        if column not in found:
            definition = CreateColumn(table.c[column]).compile(dialect=connection.dialect)
            quoted = connection.dialect.identifier_preparer.format_table(table)
            connection.exec_driver_sql(f"ALTER TABLE {quoted} ADD {definition}")
        elif not isinstance(found[column], _COMPATIBLE_TYPES[kind]):
            raise StorageError(
                f"{place} has the column {column} as {found[column]}, and the job now gives it the type {kind}; "
                "alter the column, or map the field to another in [table.columns]"
            )
    return table


def rows_of(engine: sql.Engine, table: sql.Table, run: int, order: Sequence[Any] = ()) -> Iterator[dict[str, Any]]:
    query = table.select().where(table.c["_run"] == run).order_by(*order, table.c["_tuple"], table.c["_row"])
    with reading(engine) as connection:
        yield from map(dict, connection.execution_options(yield_per=CHUNK).execute(query).mappings())


def fuse(engine: sql.Engine, result: ResultTable, run: int) -> int:
    """Fills a table that has a key from its parts. For each column, the first source that has a value gives it."""
    parts, whole = sql_table(result.staging_name, result.types), sql_table(result.name, result.types)
    rank = sql.case({name: index for index, name in enumerate(result.sources)}, value=parts.c["_source"])
    rows = rows_of(engine, parts, run, [*(parts.c[name] for name in result.key), rank])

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
