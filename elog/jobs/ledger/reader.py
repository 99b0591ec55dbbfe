"""A job's ledger, what it tells, and its lock. No query waits for a runner or holds one up."""

import hashlib
import json
import os
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, fields
from datetime import datetime
from decimal import Decimal
from itertools import chain, count, takewhile
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sql

from elog.engine.model import Model
from elog.errors import BusyError, UsageError
from elog.io.database import StorageError, explained, open_engine, reading, shown, upgrade
from elog.jobs import locks
from elog.jobs.bundles import FailedPage
from elog.jobs.ledger import schema
from elog.jobs.ledger.identity import claim
from elog.jobs.ledger.models import merged_model, model_from_json
from elog.jobs.ledger.schema import attempts, pages, results, runs, sources, stages, tuples, workers

T = TypeVar("T")
_TALLIES = sql.select(sources, runs.c.started).join(runs)
_RUNS_AT_ONCE = 50
_LOCK_SECONDS = 5.0 if os.name == "nt" else 1.0
"""Long enough for a check by `is_held`, or for a dead runner's lock to be freed, which Windows may do late."""
_IS_HELD = sql.text(
    "select count(*) from pg_locks where locktype = 'advisory' and granted and objsubid = 1"
    " and (classid::bigint << 32 | objid::bigint) = :key"
    " and database = (select oid from pg_database where datname = current_database())"
)
# A machine that loses power closes no connection, and the server would wait two hours for it.
_KEEP_ALIVE = {"tcp_keepalives_idle": "20", "tcp_keepalives_interval": "5", "tcp_keepalives_count": "4"}


@dataclass(frozen=True, slots=True)
class Tally:
    """One source in one run."""

    run: int
    started: datetime
    source: str
    version: str
    total: int
    success: int
    failure: int
    error: int
    recovered: int
    """Attempts whose data came from recovery."""
    attempts: int
    retries: int
    loads: int
    seconds: float

    @property
    def done(self) -> int:
        return self.success + self.failure + self.error


@dataclass(frozen=True, slots=True)
class StageResult:
    name: str
    succeeded: bool
    message: str
    time: datetime


@dataclass(frozen=True, slots=True)
class Run:
    """One run of a job, as it stood when it was read. `sources` has each source's totals."""

    id: int
    job: str
    """The name that the job had when the run started."""
    state: str
    """`running`, `interrupted`, `cancelled` or `finished`."""
    input_names: list[str]
    started: datetime
    deadline: datetime | None
    finished: datetime | None
    seconds: float
    """How long runners have worked on it, without the pauses before it was resumed or retried."""
    expected_end: datetime | None
    planned_workers: int | None
    note: str | None
    """What it waits for, or why it stopped."""
    sources: list[Tally]
    stages: list[StageResult]

    def count(self, what: str) -> int:
        """The sum over its sources of `total`, `done`, a status, `recovered`, `attempts`, `retries` or `loads`."""
        return sum(getattr(tally, what) for tally in self.sources)

    def missing(self, source: str | None = None) -> int:
        """How many tuples have no result yet, of one source or of all."""
        return sum(tally.total - tally.done for tally in self.sources if source in (None, tally.source))

    @property
    def succeeded(self) -> bool:
        """Whether it finished, and every tuple and every stage succeeded."""
        is_whole = self.state == "finished" and self.count("success") == self.count("total")
        return is_whole and all(stage.succeeded for stage in self.stages)

    def summary(self) -> str:
        """One line with the run's state and counts."""
        counts = [f"{self.count(name):,} {name}" for name in ("success", "failure", "error") if self.count(name)]
        left = self.missing()
        if left:
            counts.append(f"{left:,} to go")
        return f"{self.job}, run {self.id}: {self.state}" + (f"; {', '.join(counts)}" if counts else "")


@dataclass(frozen=True, slots=True)
class Attempt:
    attempt: int
    status: str
    problem: str | None
    recovered: bool
    version: str
    worker: str | None
    started: datetime
    seconds: float
    loads: int


@dataclass(frozen=True, slots=True)
class TupleState:
    number: int
    source: str
    inputs: dict[str, str]
    state: str
    attempts: list[Attempt]
    has_page: bool

    @property
    def problem(self) -> str | None:
        return self.attempts[-1].problem if self.attempts else None


@dataclass(frozen=True, slots=True)
class StoredResult:
    number: int
    source: str
    inputs: dict[str, str]
    record: dict[str, Any]
    """As `Result.to_dict` gave it, with Decimal for each number that has a fraction."""

    @property
    def origin(self) -> dict[str, Any]:
        """What exports and webhooks give as `_tuple`."""
        return {"number": self.number, "source": self.source, "inputs": self.inputs}


@dataclass(frozen=True, slots=True)
class WorkerLoad:
    address: str
    name: str
    threads: int
    busy: int
    cpu: float
    """In percent of one core."""
    memory: int
    seen: datetime
    is_present: bool


class Ledger(AbstractContextManager["Ledger"]):
    """A job's runs, tuples and results in its database, from `open_ledger`. Threads can share one.

    Every method raises StorageError if the database cannot be read.
    """

    def __init__(
        self,
        database: str | os.PathLike[str],
        job: str,
        folder: Path = Path(),
        *,
        create: bool = True,
        file: Path | None = None,
    ):
        self.engine = open_engine(database, folder)
        self.job = job
        self._is_held_here = False
        if self.engine.dialect.name not in ("sqlite", "postgresql"):
            raise StorageError(f"{shown(self.engine.url)}: a job's own database must be SQLite or PostgreSQL")
        if self.engine.dialect.name == "sqlite":
            path = Path(str(self.engine.url.database))
            if not create and not path.exists():
                raise UsageError(f"the job {job} has not run yet")
            path.parent.mkdir(parents=True, exist_ok=True)
        upgrade(self.engine, schema.MIGRATIONS, schema.VERSION_TABLE)
        self.key = claim(self.engine, job, file, create=create) if file else job
        self._lock_key = int.from_bytes(hashlib.sha256(f"elog job {self.key}".encode()).digest()[:8]) >> 1

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections to the database, as leaving a `with` block does."""
        self.engine.dispose()

    @contextmanager
    def held(self) -> Iterator[None]:
        """The job's lock, for whoever writes. Raises BusyError.

        It dies with its process, so a killed runner leaves nothing to wait out or to clean up.
        """
        is_sqlite = self.engine.dialect.name == "sqlite"
        with self._lock_on_disk() if is_sqlite else self._lock_on_server():
            self._is_held_here = True
            try:
                yield
            finally:
                self._is_held_here = False

    def is_held(self) -> bool:
        if self._is_held_here:
            return True
        if self.engine.dialect.name != "sqlite":
            with reading(self.engine) as connection:
                return bool(connection.scalar(_IS_HELD, {"key": self._lock_key}))
        return locks.is_locked(self._lock_file())

    def _lock_file(self) -> Path:
        return Path(f"{os.path.realpath(str(self.engine.url.database))}-{self._lock_key % 2**32:08x}.lock")

    def _lock_on_disk(self) -> AbstractContextManager[object]:
        try:
            return locks.acquire(self._lock_file(), _LOCK_SECONDS)
        except TimeoutError:
            raise busy(self.job) from None

    @contextmanager
    def _lock_on_server(self) -> Iterator[None]:
        with explained(self.engine):
            connection = self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        try:
            with explained(self.engine):
                connection.execute(sql.select(*(sql.func.set_config(*pair, False) for pair in _KEEP_ALIVE.items())))
                deadline = time.monotonic() + _LOCK_SECONDS
                while not connection.scalar(sql.select(sql.func.pg_try_advisory_lock(self._lock_key))):
                    if time.monotonic() > deadline:
                        raise busy(self.job)
                    time.sleep(0.05)
            yield
        finally:
            connection.invalidate()  # closed, and not put back in the pool with its lock
            connection.close()

    def runs(self, limit: int = 20, offset: int = 0) -> list[Run]:
        """Up to `limit` runs, the newest first, after skipping `offset`."""
        return self._runs(sql.true(), limit, offset)

    def run(self, run: int | None = None) -> Run:
        """The run with this id, by default the newest. Raises UsageError if there is none."""
        found = self._runs(sql.true() if run is None else runs.c.id == _bounded(run))
        if not found:
            raise UsageError(f"the job {self.job} has {'not run yet' if run is None else f'no run {run}'}")
        return found[0]

    def find_runs(self, fits: Callable[[Run], bool]) -> Iterator[Run]:
        """The runs that fit, the newest first. They are read as they are needed."""
        batches = (self.runs(_RUNS_AT_ONCE, offset) for offset in count(0, _RUNS_AT_ONCE))
        return filter(fits, chain.from_iterable(takewhile(bool, batches)))

    def unfinished(self) -> Run | None:
        """The run that is running or was interrupted, if there is one."""
        return next(iter(self._runs(runs.c.state.in_(("open", "cancelling")))), None)

    def _runs(self, condition: sql.ColumnElement[bool], limit: int = 1, offset: int = 0) -> list[Run]:
        query = runs.select().where(runs.c.job_key == self.key, condition).order_by(runs.c.id.desc())
        # The lock first: a runner lets go of it only after it has closed its run.
        is_held = self.is_held()
        tallies, done = defaultdict(list), defaultdict(list)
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
        """A run's tuples with their attempts, in the order of the inputs.

        Args:
            run: The run's id.
            states: Only those that are `waiting`, `running`, `success`, `failure` or `error`. By default all.
            source: Only those of this source.
            after: Only those with a higher number. For the next page, give the last one's.
            limit: The most to return.
        """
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
        """The page on which tuple `number` failed, if it was kept. It is untrusted: show it as text, or sandboxed."""
        query = pages.select().where(pages.c.run == run, pages.c.number == _bounded(number))
        return next((_view(FailedPage, row, body=zlib.decompress(row["zlib_body"])) for row in self._all(query)), None)

    def workers(self, run: int) -> list[WorkerLoad]:
        """All workers that have taken part in a run, as they were last seen."""
        is_running = self.run(run).state == "running"
        query = sql.select(workers, runs.c.seen.label("now")).join(runs).where(runs.c.id == run)
        rows = self._all(query.order_by(workers.c.name, workers.c.seen))
        return [_view(WorkerLoad, row, is_present=is_running and row["seen"] == row["now"]) for row in rows]

    def health(self, limit: int = 30) -> dict[str, list[Tally]]:
        """Each source's totals in the latest `limit` runs, the oldest first."""
        found = defaultdict(list)
        for run in reversed(self.runs(limit)):
            for tally in run.sources:
                found[tally.source].append(tally)
        return dict(found)

    def results(self, run: int, source: str | None = None) -> Iterator[StoredResult]:
        """Stream a run's results, or one source's, in the order of the inputs and as they stood at the first read."""
        query = sql.select(tuples.c.number, tuples.c.source, tuples.c.inputs, results.c.record)
        query = query.join(results, schema.SAME_TUPLE).where(
            tuples.c.run == run, tuples.c.source == source if source else sql.true()
        )
        with reading(self.engine) as connection:
            rows = connection.execution_options(yield_per=200).execute(query.order_by(tuples.c.number))
            for number, name, inputs, record in rows:
                yield StoredResult(number, name, json.loads(inputs), json.loads(record, parse_float=Decimal))

    def models(self, run: int, source: str | None = None) -> dict[str, Model]:
        """The model of each source's results in a run, or of one's.

        If the wrapper changed during the run, it has the fields of each version that has results. Raises UsageError
        if those give one key different shapes.
        """
        query = sources.select().where(sources.c.run == run, sources.c.source == source if source else sql.true())
        found = {}
        for row in self._all(query.order_by(sources.c.position)):
            stored = [row["model"]]
            if row["earlier_models"]:
                used = sql.select(results.c.earlier_model).distinct().join(tuples, schema.SAME_TUPLE)
                used = used.where(tuples.c.run == run, tuples.c.source == row["source"])
                places = {one["earlier_model"] for one in self._all(used)}
                versions = [(None, row["model"]), *enumerate(row["earlier_models"])]
                stored = [model for place, model in versions if place in places] or stored
            whose = f"the versions of the wrapper that {row['source']} had in run {run}"
            models = list(map(model_from_json, stored))
            found[row["source"]] = merged_model(models, whose, "choose JSON, or start a new run")
        return found

    def _all(self, query: sql.Select[Any]) -> Sequence[sql.RowMapping]:
        with reading(self.engine) as connection:
            return connection.execute(query).mappings().all()


def _view(kind: type[T], row: Mapping[Any, Any], **own: object) -> T:
    names = (field.name for field in fields(kind))  # type: ignore[arg-type]
    return kind(**{name: own[name] if name in own else row[name] for name in names})


def _bounded(number: int) -> int:
    """A larger number would be an error of the database's, and not just one that is not there."""
    return max(0, min(number, 2**31 - 1))


def busy(job: str) -> BusyError:
    return BusyError(f"the job {job} is being run by another process; see `elog job status`")
