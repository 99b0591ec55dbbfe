"""The first tables."""

from typing import Any

import sqlalchemy as sql
from alembic import op

revision, down_revision = "0001", None
MOMENT = sql.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "elog_runs",
        *_keys(id=sql.Integer),
        *_required(job=sql.Text, state=sql.Text, input_names=sql.JSON, started=MOMENT),
        *_optional(deadline=MOMENT, finished=MOMENT, runner=sql.Text, seen=MOMENT),
        *_optional(planned_workers=sql.Integer, expected_end=MOMENT, note=sql.Text),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_elog_runs_job", "elog_runs", ["job"])
    _of_a_run(
        "elog_sources",
        *_keys(source=sql.Text),
        *_required(position=sql.Integer, version=sql.Text, model=sql.JSON),
        *_counters(sql.Integer, "total", "success", "failure", "error", "recovered", "attempts", "retries", "loads"),
        *_counters(sql.Double, "seconds"),
    )
    _of_a_run(
        "elog_tuples",
        *_keys(number=sql.Integer),
        *_required(source=sql.Text, inputs=sql.Text),
        sql.Column("state", sql.Text, nullable=False, server_default="waiting"),
        *_counters(sql.Integer, "attempts", "retried"),
        *_counters(sql.Double, "not_before"),
    )
    op.create_index("elog_tuples_queue", "elog_tuples", ["run", "state", "source", "not_before", "number"])
    _of_a_run(
        "elog_attempts",
        *_keys(number=sql.Integer, attempt=sql.Integer),
        *_required(status=sql.Text, recovered=sql.Boolean, version=sql.Text, started=MOMENT),
        *_required(seconds=sql.Double, loads=sql.Integer),
        *_optional(problem=sql.Text, worker=sql.Text),
    )
    _of_a_run("elog_results", *_keys(number=sql.Integer), *_required(record=sql.Text))
    _of_a_run(
        "elog_pages",
        *_keys(number=sql.Integer),
        *_required(source=sql.Text, url=sql.Text, is_cut=sql.Boolean),
        *_optional(content_type=sql.Text),
        *_required(zlib_body=sql.LargeBinary),
    )
    _of_a_run(
        "elog_workers",
        *_keys(address=sql.Text),
        *_required(name=sql.Text, threads=sql.Integer, busy=sql.Integer, cpu=sql.Double),
        *_required(memory=sql.BigInteger, seen=MOMENT),
    )
    _of_a_run("elog_stages", *_keys(name=sql.Text), *_required(succeeded=sql.Boolean, message=sql.Text, time=MOMENT))


def _of_a_run(name: str, *columns: sql.Column[Any]) -> None:
    run = sql.Column("run", sql.Integer, sql.ForeignKey("elog_runs.id", ondelete="CASCADE"), primary_key=True)
    op.create_table(name, run, *columns)


def _keys(**kinds: Any) -> list[sql.Column[Any]]:
    return [sql.Column(name, kind, primary_key=True) for name, kind in kinds.items()]


def _required(**kinds: Any) -> list[sql.Column[Any]]:
    return [sql.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def _optional(**kinds: Any) -> list[sql.Column[Any]]:
    return [sql.Column(name, kind) for name, kind in kinds.items()]


def _counters(kind: Any, *names: str) -> list[sql.Column[Any]]:
    return [sql.Column(name, kind, nullable=False, server_default="0") for name in names]
