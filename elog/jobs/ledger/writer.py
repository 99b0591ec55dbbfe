"""Changes to the ledger. Only the holder of the job's lock makes them, but for the request to cancel."""

import json
import os
import secrets
import socket
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import chain, product
from typing import Any

import sqlalchemy as sql

from elog.engine.model import Model
from elog.io.database import writing
from elog.jobs.bundles import Task, TupleOutcome
from elog.jobs.dataflow import ResultTable, has_data, storable
from elog.jobs.ledger import schema
from elog.jobs.ledger.models import model_as_json
from elog.jobs.ledger.reader import Ledger, busy
from elog.jobs.ledger.schema import attempts, pages, results, runs, sources, stages, tuples, workers
from elog.jobs.plan import Plan

MAX_PAGES = 100
"""Failed pages for each source of a run."""
RUNS_WITH_PAGES = 10
PRUNED = "its tuples and results have been removed, as `keep` in the plan says"
Wrappers = Mapping[str, tuple[str, Model]]
"""Each source's version and model."""
INPUTS_STAGE = "inputs"
"""A note on the inputs is kept as a stage, the only one that is never done again."""


def now() -> datetime:
    return datetime.now(UTC)


def create_run(
    ledger: Ledger,
    wrappers: Wrappers,
    input_names: Sequence[str],
    rows: Iterable[tuple[str, Mapping[str, str]]],
    cycle: float = 0,
) -> int:
    """Whole or not at all: a fault in the last row of the inputs leaves no run."""
    started, totals = now(), Counter[str]()
    values: dict[str, object] = {
        "job": ledger.job,
        "job_key": ledger.key,
        "state": "open",
        "input_names": list(input_names),
    }
    values["started"] = started
    values["deadline"] = started + timedelta(seconds=cycle) if cycle else None
    with writing(ledger.engine) as connection:
        run: int = connection.execute(runs.insert().values(values).returning(runs.c.id)).scalar_one()
        for chunk in schema.chunks(enumerate(rows, 1)):
            totals.update(source for _, (source, _) in chunk)
            new = [{"run": run, "number": n, "source": source, "inputs": json.dumps(row)} for n, (source, row) in chunk]
            connection.execute(tuples.insert(), new)
        for position, (name, (version, model)) in enumerate(wrappers.items()):
            own = {"source": name, "position": position, "version": version, "model": model_as_json(model)}
            connection.execute(sources.insert().values(run=run, total=totals[name], **own))
        earlier = sql.select(runs.c.id).where(runs.c.job_key == ledger.key).order_by(runs.c.id.desc())
        connection.execute(pages.delete().where(pages.c.run.in_(earlier.offset(RUNS_WITH_PAGES))))
    return run


def provide_tables(ledger: Ledger, tables: Sequence[ResultTable]) -> dict[str, sql.Table]:
    with writing(ledger.engine) as connection:
        types = {name: table.types for table in tables for name in (table.name, table.staging_name)}
        return {name: schema.provide(connection, name, types[name]) for name in types}


def ask_to_cancel(ledger: Ledger, run: int) -> None:
    with writing(ledger.engine) as connection:
        connection.execute(runs.update().where(runs.c.id == run, runs.c.state == "open").values(state="cancelling"))


class RunWriter:
    """Takes a run over. Each transaction checks that no other runner has done so since, as one may after a lost
    connection has cost this one its lock."""

    def __init__(self, ledger: Ledger, run: int, tables: Mapping[str, sql.Table] | None = None) -> None:
        self.ledger, self.run, self._tables = ledger, run, tables or {}
        self._runner = f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(4)}"
        with writing(ledger.engine) as connection:
            taken = runs.update().where(runs.c.id == run).values(runner=self._runner, note=None)
            job, started, seconds = connection.execute(
                taken.returning(runs.c.job, runs.c.started, runs.c.seconds)
            ).one()
            self._origin = {"_run": run, "_job": job, "_started": started}
            self._clock_start: float = time.monotonic() - seconds
            connection.execute(self._tuples(tuples.c.state == "running").values(state="waiting"))

    @contextmanager
    def _transaction(self) -> Iterator[sql.Connection]:
        with writing(self.ledger.engine) as connection:
            runner = connection.scalar(sql.select(runs.c.runner).where(runs.c.id == self.run).with_for_update())
            if runner != self._runner:
                raise busy(self.ledger.job)
            yield connection

    def _progress(self) -> sql.Update:
        """An update of the run, which also notes how long runners have worked on it."""
        return runs.update().where(runs.c.id == self.run).values(seconds=time.monotonic() - self._clock_start)

    def _tuples(self, *conditions: sql.ColumnElement[bool]) -> sql.Update:
        return tuples.update().where(tuples.c.run == self.run, *conditions)

    def _source(self, name: str) -> sql.Update:
        return sources.update().where(sources.c.run == self.run, sources.c.source == name)

    def use(self, wrappers: Wrappers) -> None:
        """Record the versions and models in use: a run may be resumed with a repaired wrapper."""
        with self._transaction() as connection:
            for name, (version, model) in wrappers.items():
                row = connection.execute(sources.select().filter_by(run=self.run, source=name)).first()
                values = {"version": version, "model": model_as_json(model)}
                if row and row.model != values["model"]:
                    own = sql.select(tuples.c.number).where(tuples.c.run == self.run, tuples.c.source == name)
                    made = results.update().filter_by(run=self.run, earlier_model=None).where(results.c.number.in_(own))
                    connection.execute(made.values(earlier_model=len(row.earlier_models)))
                    values["earlier_models"] = [*row.earlier_models, row.model]
                connection.execute(self._source(name).values(values))

    def fill(self, table: ResultTable) -> None:
        """Gives a table the rows of the results so far, if it has none: it was added or renamed during the run."""
        with self._transaction() as connection:
            if connection.scalar(
                sql.select(sql.exists().where(self._tables[table.staging_name].c["_run"] == self.run))
            ):
                return
            for source in table.sources:
                for model in self.ledger.models(self.run, source).values():
                    own = table.with_fields_of(model)
                    schema.provide(connection, own.name, own.types)
                    target = schema.provide(connection, own.staging_name, own.types)
                    schema.insert_rows(connection, target, self._rows_so_far(own, source, model))

    def _rows_so_far(self, table: ResultTable, source: str, model: Model) -> Iterator[dict[str, object]]:
        for result in self.ledger.results(self.run, source):
            status = result.record["_status"]
            if status != "error":
                rows = table.rows(source, model, result.record, result.inputs, [])
                yield from self._placed(rows, source, result.number, status)

    def _placed(
        self, rows: Iterable[dict[str, object]], source: str, number: int, status: str
    ) -> Iterator[dict[str, object]]:
        origin = {**self._origin, "_source": source, "_tuple": number, "_status": status}
        return ({**origin, "_row": index, **row} for index, row in enumerate(rows, 1))

    def claim(self, source: str, limit: int) -> list[Task]:
        """The next tuples that are due. Retries come after those that have not been tried."""
        due = tuples.select().where(tuples.c.run == self.run, tuples.c.state == "waiting", tuples.c.source == source)
        due = due.where(tuples.c.not_before <= time.time()).order_by(tuples.c.not_before, tuples.c.number)
        with self._transaction() as connection:
            rows = connection.execute(due.limit(limit))
            found = [Task(row.number, row.attempts + 1, row.retried, json.loads(row.inputs)) for row in rows]
            if found:
                connection.execute(self._tuples(_among(tuples, found)).values(state="running"))
        return found

    def give_back(self, tasks: Sequence[Task]) -> None:
        with self._transaction() as connection:
            connection.execute(self._tuples(_among(tuples, tasks), tuples.c.state == "running").values(state="waiting"))

    def store(self, source: str, version: str, outcomes: Sequence[TupleOutcome], plan: Plan) -> int:
        """Writes states, attempts, results and rows in one transaction. Gives the number of tuples that are done.

        An outcome counts only if its attempt is the one that the tuple waits for, so one that comes twice counts once.
        """
        with self._transaction() as connection:
            query = sql.select(tuples.c.number, tuples.c.attempts, tuples.c.state)
            query = query.where(tuples.c.run == self.run, _among(tuples, [outcome.task for outcome in outcomes]))
            awaited = {(number, made + 1) for number, made, state in connection.execute(query) if state == "running"}
            fresh = list({o.task.number: o for o in outcomes if o.task[:2] in awaited}.values())
            if not fresh:
                return 0
            kept = self._better_results(connection, fresh)
            changes = [_change(outcome, plan, kept.get(outcome.task.number)) for outcome in fresh]
            connection.execute(self._tuples(tuples.c.number == sql.bindparam("tuple")), changes)
            connection.execute(attempts.insert().values(run=self.run, version=version), list(map(_attempt, fresh)))
            final = [str(change["state"]) for change in changes if change["state"] in schema.DONE]
            # One that waits for its retry keeps what it has got, in case that never comes.
            shown = [
                o
                for o, change in zip(fresh, changes, strict=True)
                if change["state"] in schema.DONE or _has_data(o.record)
            ]
            self._store_results(connection, source, [outcome for outcome in shown if outcome.task.number not in kept])
            self._store_pages(connection, source, shown)
            totals: dict[str, float] = dict(Counter(final))
            totals |= {name: sum(getattr(o, name) for o in fresh) for name in ("recovered", "loads", "seconds")}
            totals |= {"attempts": len(fresh), "retries": sum(outcome.task.attempt > 1 for outcome in fresh)}
            connection.execute(self._source(source).values({name: sources.c[name] + n for name, n in totals.items()}))
        return len(final)

    def _better_results(self, connection: sql.Connection, outcomes: Sequence[TupleOutcome]) -> dict[int, str]:
        """The status of each earlier result that stays: it has data, and the new attempt is an error without any."""
        empty = [o.task for o in outcomes if o.task.attempt > 1 and o.status == "error" and not _has_data(o.record)]
        earlier = results.select().where(results.c.run == self.run, _among(results, empty))
        rows = connection.execute(earlier) if empty else ()
        return {row.number: json.loads(row.record)["_status"] for row in rows if _has_data(row.record)}

    def _store_results(self, connection: sql.Connection, source: str, outcomes: Sequence[TupleOutcome]) -> None:
        again = [outcome.task for outcome in outcomes if outcome.task.attempt > 1]
        if again:
            connection.execute(results.delete().where(results.c.run == self.run, _among(results, again)))
            for table in self._tables.values():
                connection.execute(table.delete().where(table.c["_run"] == self.run, _among(table, again, "_tuple")))
        records = ({"run": self.run, "number": outcome.task.number, "record": outcome.record} for outcome in outcomes)
        schema.insert_rows(connection, results, records)
        for name, table in self._tables.items():
            rows = (self._placed(o.rows.get(name, ()), source, o.task.number, o.status) for o in outcomes)
            schema.insert_rows(connection, table, chain.from_iterable(rows))

    def _store_pages(self, connection: sql.Connection, source: str, outcomes: Sequence[TupleOutcome]) -> None:
        again = [outcome.task for outcome in outcomes if outcome.task.attempt > 1]
        if again:
            connection.execute(pages.delete().where(pages.c.run == self.run, _among(pages, again)))
        failed = [(outcome.task.number, outcome.page) for outcome in outcomes if outcome.page]
        if not failed:
            return
        stored = sql.select(sql.func.count()).where(pages.c.run == self.run, pages.c.source == source)
        for number, page in failed[: max(0, MAX_PAGES - connection.execute(stored).scalar_one())]:
            texts = {"url": storable(page.url), "content_type": page.content_type and storable(page.content_type)}
            content = {"zlib_body": zlib.compress(page.body), "is_cut": page.is_cut}
            connection.execute(pages.insert().values(run=self.run, number=number, source=source, **texts, **content))

    def report(self, loads: Sequence[Mapping[str, Any]], **forecast: object) -> None:
        """The workers that are there now, and `planned_workers`, `expected_end` and `note`."""
        with self._transaction() as connection:
            seen = now()
            connection.execute(self._progress().values(seen=seen, **forecast))
            if loads:
                present = workers.c.address.in_([load["address"] for load in loads])
                connection.execute(workers.delete().where(workers.c.run == self.run, present))
                connection.execute(workers.insert().values(run=self.run, seen=seen), loads)

    def is_cancelled(self) -> bool:
        with self._transaction() as connection:
            return bool(connection.scalar(sql.select(runs.c.state).where(runs.c.id == self.run)) == "cancelling")

    def note_stage(self, name: str, succeeded: bool, message: str) -> None:
        with self._transaction() as connection:
            connection.execute(stages.delete().where(stages.c.run == self.run, stages.c.name == name))
            outcome = {"succeeded": succeeded, "message": storable(message), "time": now()}
            connection.execute(stages.insert().values(run=self.run, name=name, **outcome))
            connection.execute(self._progress())

    def close(self, state: str | None, note: str | None = None) -> None:
        """As `finished` or `cancelled`. With None it stays open, to be resumed."""
        ending = {"state": state, "finished": now()} if state else {}
        with self._transaction() as connection:
            connection.execute(self._tuples(tuples.c.state == "running").values(state="waiting"))
            if state == "cancelled":
                self._settle(connection)
            connection.execute(self._progress().values(note=note and storable(note), expected_end=None, **ending))

    def _settle(self, connection: sql.Connection) -> None:
        """Tuples whose retry will not come now count by the results that they have."""
        query = sql.select(tuples.c.number, tuples.c.source, results.c.record).join(results, schema.SAME_TUPLE)
        rows = connection.execute(query.where(tuples.c.run == self.run, tuples.c.state == "waiting"))
        found = [(number, source, json.loads(record)["_status"]) for number, source, record in rows]
        if found:
            changes = [{"tuple": number, "state": status, "not_before": 0} for number, _, status in found]
            connection.execute(self._tuples(tuples.c.number == sql.bindparam("tuple")), changes)
        for (source, status), count in Counter((source, status) for _, source, status in found).items():
            connection.execute(self._source(source).values({status: sources.c[status] + count}))

    def reopen(self, statuses: Sequence[str], source: str | None = None) -> None:
        """Puts tuples back in the queue. Each keeps its result until it has a new one."""
        with self._transaction() as connection:
            reopened = 0
            names = connection.scalars(sql.select(sources.c.source).where(sources.c.run == self.run)).all()
            for name, status in product([name for name in names if source in (None, name)], statuses):
                chosen = self._tuples(tuples.c.state == status, tuples.c.source == name)
                reopened += connection.execute(chosen.values(state="waiting", retried=0, not_before=0)).rowcount
                connection.execute(self._source(name).values({status: 0}))
            # New results go through every stage again. Otherwise only the stages that failed are due.
            due = stages.c.name != INPUTS_STAGE if reopened else ~stages.c.succeeded
            connection.execute(stages.delete().where(stages.c.run == self.run, due))
            connection.execute(runs.update().where(runs.c.id == self.run).values(state="open", finished=None))

    def prune(self, keep: int, spared: Sequence[int] = ()) -> int:
        """Empties all but the newest and the spared runs of their tuples and results. Totals and result tables stay."""
        newest_first = sql.select(runs.c.id).where(runs.c.job_key == self.ledger.key).order_by(runs.c.id.desc())
        old = sql.select(runs.c.id).where(
            runs.c.id.in_(newest_first.offset(keep)), runs.c.id.not_in([self.run, *spared])
        )
        with self._transaction() as connection:
            pruned = connection.scalars(old.where(runs.c.note.is_distinct_from(PRUNED))).all()
            for table in (results, attempts, pages, workers, tuples):
                connection.execute(table.delete().where(table.c.run.in_(pruned)))
            connection.execute(runs.update().where(runs.c.id.in_(pruned)).values(note=PRUNED))
        return len(pruned)


def _among(table: sql.Table, tasks: Sequence[Task], column: str = "number") -> sql.ColumnElement[bool]:
    return table.c[column].in_([task.number for task in tasks])


def _has_data(record: str) -> bool:
    return has_data(json.loads(record))


def _change(outcome: TupleOutcome, plan: Plan, kept_status: str | None) -> dict[str, object]:
    task = outcome.task
    delay = plan.delay_before_retry(outcome.status, outcome.is_down, task.retried)
    change = {"tuple": task.number, "attempts": task.attempt, "retried": task.retried + (delay is not None)}
    if delay is None:
        return {**change, "state": kept_status or outcome.status, "not_before": 0}
    return {**change, "state": "waiting", "not_before": time.time() + delay}


def _attempt(outcome: TupleOutcome) -> dict[str, object]:
    return {name: getattr(outcome, name) for name in ("status", "recovered", "worker", "seconds", "loads")} | {
        "number": outcome.task.number,
        "attempt": outcome.task.attempt,
        "problem": outcome.problem and storable(outcome.problem),
        "started": datetime.fromtimestamp(outcome.started, UTC),
    }
