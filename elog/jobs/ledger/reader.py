"""Questions to the ledger. None of them waits for a runner or holds one up."""

import json
import os
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from decimal import Decimal
from pathlib import Path
from typing import Any, Self, TypeVar

import sqlalchemy as sql

from elog.engine.model import Model
from elog.errors import UsageError
from elog.io.database import StorageError, open_engine, reading, shown, upgrade
from elog.jobs.bundles import FailedPage
from elog.jobs.ledger import schema, views
from elog.jobs.ledger.locks import is_locked, locked
from elog.jobs.ledger.schema import attempts, pages, results, runs, sources, stages, tuples, workers
from elog.jobs.ledger.views import Attempt, Run, StageResult, StoredResult, Tally, TupleState, WorkerLoad

T = TypeVar("T")
_TALLIES = sql.select(sources, runs.c.started).join(runs)


class Ledger:
    """One job's part of a database. Threads can share one."""

    def __init__(self, database: str | os.PathLike[str], job: str, folder: Path = Path(), *, create: bool = True):
        self.engine, self.job, self._is_held_here = open_engine(database, folder), job, False
        if self.engine.dialect.name not in ("sqlite", "postgresql"):
            raise StorageError(f"{shown(self.engine.url)}: a job's own database must be SQLite or PostgreSQL")
        if self.engine.dialect.name == "sqlite":
            file = Path(str(self.engine.url.database))
            if not create and not file.exists():
                raise UsageError(f"the job {job} has not run yet")
            file.parent.mkdir(parents=True, exist_ok=True)
        upgrade(self.engine, schema.MIGRATIONS, schema.VERSION_TABLE)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def held(self) -> Iterator[None]:
        """The job's lock, for whoever writes. Raises BusyError."""
        with locked(self.engine, self.job):
            self._is_held_here = True
            try:
                yield
            finally:
                self._is_held_here = False

    def is_held(self) -> bool:
        return self._is_held_here or is_locked(self.engine, self.job)

    def runs(self, limit: int = 20, offset: int = 0) -> list[Run]:
        """The newest first."""
        return self._runs(sql.true(), limit, offset)

    def run(self, run: int | None = None) -> Run:
        """The newest by default. Raises UsageError if there is none."""
        if found := self._runs(sql.true() if run is None else runs.c.id == _bounded(run), 1, 0):
            return found[0]
        raise UsageError(f"the job {self.job} has {'not run yet' if run is None else f'no run {run}'}")

    def unfinished(self) -> Run | None:
        return next(iter(self._runs(runs.c.state.in_(("open", "cancelling")), 1, 0)), None)

    def _runs(self, condition: sql.ColumnElement[bool], limit: int, offset: int) -> list[Run]:
        query = runs.select().where(runs.c.job == self.job, condition).order_by(runs.c.id.desc())
        # The lock first: a runner lets go of it only after it has closed its run.
        is_held, tallies, done = self.is_held(), defaultdict(list), defaultdict(list)
        with reading(self.engine) as connection:
            rows = {row["id"]: row for row in connection.execute(query.limit(limit).offset(offset)).mappings()}
            for row in connection.execute(_TALLIES.where(runs.c.id.in_(rows)).order_by(sources.c.position)).mappings():
                tallies[row["run"]].append(_view(Tally, row))
            for row in connection.execute(stages.select().where(stages.c.run.in_(rows)).order_by("time")).mappings():
                done[row["run"]].append(_view(StageResult, row))
        states = {"open": "running" if is_held else "interrupted", "cancelling": "running" if is_held else "cancelled"}
        return [
            _view(Run, row, state=states.get(row["state"], row["state"]), sources=tallies[run], stages=done[run])
            for run, row in rows.items()
        ]

    def tuples(
        self, run: int, states: Sequence[str] = (), *, source: str | None = None, after: int = 0, limit: int = 100
    ) -> list[TupleState]:
        """In the order of the inputs. For the next page, give the last one's number as `after`."""
        query = tuples.select().where(tuples.c.run == run, tuples.c.number > _bounded(after))
        query = query.where(tuples.c.state.in_(states)) if states else query
        query = query.where(tuples.c.source == source) if source else query
        made = defaultdict(list)
        with reading(self.engine) as connection:
            rows = connection.execute(query.order_by(tuples.c.number).limit(limit)).mappings().all()
            numbers = [row["number"] for row in rows]
            tried = attempts.select().where(attempts.c.run == run, attempts.c.number.in_(numbers))
            for row in connection.execute(tried.order_by(attempts.c.attempt)).mappings():
                made[row["number"]].append(_view(Attempt, row))
            stored = set(connection.scalars(sql.select(pages.c.number).where(pages.c.run == run)))
        return [
            _view(TupleState, row, inputs=json.loads(row["inputs"]), attempts=made[number], has_page=number in stored)
            for number, row in zip(numbers, rows, strict=True)
        ]

    def page(self, run: int, number: int) -> FailedPage | None:
        """A stranger's markup: show it as text, or in a sandbox."""
        query = pages.select().where(pages.c.run == run, pages.c.number == _bounded(number))
        return next((_view(FailedPage, row, body=zlib.decompress(row["zlib_body"])) for row in self._all(query)), None)

    def workers(self, run: int) -> list[WorkerLoad]:
        """All that have taken part, as they were last seen."""
        is_running = self.run(run).state == "running"
        query = sql.select(workers, runs.c.seen.label("now")).join(runs).where(runs.c.id == run)
        rows = self._all(query.order_by(workers.c.name, workers.c.seen))
        return [_view(WorkerLoad, row, is_present=is_running and row["seen"] == row["now"]) for row in rows]

    def health(self, limit: int = 30) -> dict[str, list[Tally]]:
        """Each source over the latest runs, the oldest first."""
        found = defaultdict(list)
        for run in reversed(self.runs(limit)):
            for tally in run.sources:
                found[tally.source].append(tally)
        return dict(found)

    def results(self, run: int, source: str | None = None) -> Iterator[StoredResult]:
        """In the order of the inputs, streamed, and as they stood when the first was read."""
        same = (tuples.c.run == results.c.run) & (tuples.c.number == results.c.number)
        query = sql.select(tuples.c.number, tuples.c.source, tuples.c.inputs, results.c.record).join(results, same)
        query = query.where(tuples.c.run == run, tuples.c.source == source if source else sql.true())
        with reading(self.engine) as connection:
            for number, name, inputs, record in connection.execution_options(yield_per=200).execute(
                query.order_by(tuples.c.number)
            ):
                yield StoredResult(number, name, json.loads(inputs), json.loads(record, parse_float=Decimal))

    def models(self, run: int) -> dict[str, Model]:
        rows = self._all(sources.select().where(sources.c.run == run).order_by(sources.c.position))
        return {row["source"]: views.from_json(row["model"]) for row in rows}

    def _all(self, query: sql.Select[Any]) -> Sequence[sql.RowMapping]:
        with reading(self.engine) as connection:
            return connection.execute(query).mappings().all()


def _view(kind: type[T], row: Mapping[Any, Any], **own: object) -> T:
    names = (field.name for field in fields(kind))  # type: ignore[arg-type]
    return kind(**{name: own[name] if name in own else row[name] for name in names})


def _bounded(number: int) -> int:
    """A larger number would be an error of the database's, and not just one that is not there."""
    return max(0, min(number, 2**31 - 1))
