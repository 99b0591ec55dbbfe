"""What an export or a delivery holds: a run's records, a table's rows, or the changes in either."""

import heapq
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

from elog.engine.model import Field, Model
from elog.errors import UsageError
from elog.jobs.changes import CHANGE_FIELDS, KeyedRecord, KeyedRun, compare, keyed_rows
from elog.jobs.dataflow import ResultTable, given_fields, has_data
from elog.jobs.ledger.models import merged_model
from elog.jobs.ledger.reader import Ledger, Run, StoredResult
from elog.jobs.ledger.schema import rows_of
from elog.jobs.ledger.writer import PRUNED
from elog.text import counted
from elog.wrappers.output.writers import Record
from elog.wrappers.sites.params import MappingError

_COUNTS = ("total", "success", "failure", "error")


@dataclass(frozen=True, slots=True)
class Content:
    """What a delivery sends: the rows of a table, or else the records of one source or of all."""

    table: ResultTable | None
    source: str | None
    key: tuple[str, ...] = ()
    """With one, it sends only their changes."""
    stage: str | None = None
    """The delivery's name in the ledger."""

    def covers(self, source: str) -> bool:
        return source in self.table.sources if self.table else self.source in (None, source)

    def counts(self, run: Run) -> dict[str, int]:
        """Of its tuples."""
        tallies = [tally for tally in run.sources if self.covers(tally.source)]
        return {name: sum(getattr(tally, name) for tally in tallies) for name in _COUNTS}

    def is_complete(self, run: Run) -> bool:
        counts = self.counts(run)
        return 0 < counts["success"] == counts["total"]

    def lack(self, run: Run) -> str:
        total, success = itemgetter("total", "success")(self.counts(run))
        return (
            f"{total - success:,} of {counted(total, 'tuple')} did not succeed" if total else "the inputs gave no tuple"
        )

    def baseline(self, ledger: Ledger, run: Run) -> Run | None:
        """A delivery goes on from the last run that it has delivered, so that one that fails loses no change."""
        fits = partial(has_done, self.stage) if self.stage else self.is_complete
        return next(ledger.find_runs(lambda other: other.id < run.id and fits(other)), None)

    def read(
        self, ledger: Ledger, run: Run, format: str, *, with_inputs: bool = False
    ) -> tuple[Model, Iterator[Record]]:
        """Its rows, records or changes, and the model by which `format` writes them."""
        table = self.table
        if table:
            fields = tuple(Field(key, key, "?", kind) for key, kind in table.types.items())
            if self.key:
                return Model((*fields, *CHANGE_FIELDS)), self.changed_rows(table, ledger, run)
            return Model(fields), self.plain_rows(table, ledger, run)
        if self.key:
            models, records = self._changed_records(ledger, run, with_inputs=with_inputs)
        else:
            models = [] if format == "json" else list(ledger.models(run.id, self.source).values())
            records = _records(ledger, run.id, self.source, with_inputs=with_inputs)
        return Model(()) if format == "json" else merged_model(models), records

    def _changed_records(self, ledger: Ledger, run: Run, *, with_inputs: bool) -> tuple[list[Model], Iterator[Record]]:
        keyed = partial(KeyedRun, ledger, source=self.source, key=self.key, with_inputs=with_inputs)
        after, baseline = keyed(run), self.baseline(ledger, run)
        if baseline and baseline.note == PRUNED:
            raise UsageError(f"run {baseline.id} is the last complete one before run {run.id}, but {PRUNED}")
        before = baseline and keyed(baseline)
        models = after.models + (before.models if before else [])
        return models, compare(before or tuple, after, is_complete=self.is_complete(run))

    def changed_rows(self, table: ResultTable, ledger: Ledger, run: Run) -> Iterator[Record]:
        def keyed(one: Run | None) -> Iterable[KeyedRecord]:
            return keyed_rows(table, self.key, self.plain_rows(table, ledger, one), one.id) if one else ()

        before = partial(keyed, self.baseline(ledger, run))
        return compare(before, partial(keyed, run), is_complete=self.is_complete(run))

    def has_data(self, ledger: Ledger, run: Run) -> bool:
        if self.table:
            return any(rows_of(ledger.engine, self.table, run.id))
        return any(map(has_data, _records(ledger, run.id, self.source)))

    def rows(self, table: ResultTable, ledger: Ledger, run: Run) -> Iterator[dict[str, Any]]:
        """The table's rows, and one in place of each tuple that did not succeed and has none."""
        results = () if self.is_complete(run) else ledger.results(run.id, self.source)
        failed = (own for own in results if self.covers(own.source) and own.record["_status"] != "success")
        gaps, by_tuple = (_gap(table, run, result) for result in failed), itemgetter("_tuple")
        for _, group in groupby(heapq.merge(rows_of(ledger.engine, table, run.id), gaps, key=by_tuple), by_tuple):
            yield from (row for index, row in enumerate(group) if row["_row"] or not index)

    def plain_rows(self, table: ResultTable, ledger: Ledger, run: Run) -> Iterator[dict[str, object]]:
        for row in self.rows(table, ledger, run):
            names = (*table.types, "_source", "_status", "_problems", "_tuple", "_row")
            cells = ((name, row[name]) for name in names if name in row)
            yield {name: value.isoformat() if isinstance(value, date) else value for name, value in cells}


def _gap(table: ResultTable, run: Run, result: StoredResult) -> dict[str, Any]:
    """Columns that are made of the inputs tell which tuple it is, except where they would repeat a table's key."""
    given = given_fields(result.source, result.record, {name: result.inputs[name] for name in run.input_names})
    row = dict[str, Any].fromkeys(table.columns)
    for name, column in table.columns.items():
        if name not in table.key and set(column.param.value.names) <= given.keys():
            with suppress(MappingError):
                row[name] = column(given)
    origin = {"_run": run.id, "_job": run.job, "_started": run.started, "_tuple": result.number, "_row": 0}
    outcome = {"_status": result.record["_status"], "_problems": result.record.get("_problems", [])}
    return {**row, **origin, "_source": result.source, **outcome}


def _records(ledger: Ledger, run: int, source: str | None = None, *, with_inputs: bool = False) -> Iterator[Record]:
    for result in ledger.results(run, source):
        yield result.record | {"_tuple": result.origin} if with_inputs else result.record


def has_done(stage: str, run: Run) -> bool:
    return any(own.name == stage and own.succeeded for own in run.stages)
