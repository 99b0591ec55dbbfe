"""The ledger's tables, as the newest migration leaves them."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Boolean, Column, Double, Integer, Text

from elog.engine.model import Field, Model

MIGRATIONS = Path(__file__).with_name("migrations")
VERSION_TABLE = "elog_ledger_version"
DONE = ("success", "failure", "error")
STATES = ("waiting", "running", *DONE)
_FIELD_KEYS = ("key", "pattern", "cardinality", "type", "refers_to")


class Moment(sql.TypeDecorator[datetime]):
    """In UTC, which SQLite does not note."""

    impl, cache_ok = sql.DateTime(timezone=True), True

    def process_bind_param(self, value: datetime | None, _: sql.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, _: sql.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


metadata = sql.MetaData()


def _of_a_run(name: str, *parts: Any) -> sql.Table:
    run = Column("run", Integer, sql.ForeignKey("elog_runs.id", ondelete="CASCADE"), primary_key=True)
    return sql.Table(name, metadata, run, *parts)


def _counter(name: str, kind: Any = Integer) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default="0")


runs = sql.Table(
    "elog_runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("job", Text, nullable=False, index=True),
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
    sqlite_autoincrement=True,
)
# Totals, kept in step with the tuples, so that progress and health never scan those.
sources = _of_a_run(
    "elog_sources",
    Column("source", Text, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("version", Text, nullable=False),
    Column("model", sql.JSON, nullable=False),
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
results = _of_a_run("elog_results", Column("number", Integer, primary_key=True), Column("record", Text, nullable=False))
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


def model_as_json(model: Model) -> dict[str, Any]:
    """As the ledger keeps it, so that results can be exported after their wrapper has changed or gone."""

    def plain(field: Field) -> dict[str, Any]:
        return {name: getattr(field, name) for name in _FIELD_KEYS} | {"fields": list(map(plain, field.fields))}

    return {"fields": list(map(plain, model.fields)), "custom_types": list(model.custom_types)}


def model_from_json(data: dict[str, Any]) -> Model:
    def field(plain: dict[str, Any]) -> Field:
        return Field(**{name: plain[name] for name in _FIELD_KEYS}, fields=tuple(map(field, plain["fields"])))

    return Model(tuple(map(field, data["fields"])), {name: {} for name in data["custom_types"]})
