"""Reading and writing many rows at once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Table, bindparam, func, select

_VALUES_AT_ONCE = 5000
"""Databases limit a statement's parameters."""


def among(column: ColumnElement[Any], values: Iterable[Any]) -> Iterator[ColumnElement[bool]]:
    """Conditions that together cover the values."""
    ordered = sorted(set(values))
    return (column.in_(ordered[at : at + _VALUES_AT_ONCE]) for at in range(0, len(ordered), _VALUES_AT_ONCE))


def find(connection: Connection, query: Any, column: ColumnElement[Any], values: Iterable[Any]) -> list[Any]:
    return [row for condition in among(column, values) for row in connection.execute(query.where(condition))]


def delete(connection: Connection, column: Column[Any], values: Iterable[Any], *only: ColumnElement[bool]) -> None:
    for condition in among(column, values):
        connection.execute(column.table.delete().where(condition, *only))


def insert(connection: Connection, table: Table, rows: Sequence[Sequence[Any]]) -> None:
    if rows:
        names = table.c.keys()
        connection.execute(table.insert(), [dict(zip(names, row, strict=True)) for row in rows])


def update(connection: Connection, key: Column[Any], changes: Mapping[int, Mapping[str, Any]]) -> None:
    """`changes` has the new values by the key of their rows."""
    if changes:
        rows = [{"wanted": number, **values} for number, values in changes.items()]
        connection.execute(key.table.update().where(key == bindparam("wanted")), rows)


def next_number(connection: Connection, column: Column[int]) -> int:
    return (connection.scalar(select(func.max(column))) or 0) + 1
