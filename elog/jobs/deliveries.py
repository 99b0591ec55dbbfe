"""A run's results on their way out: `export`, and `[[deliver]]` to a file, another database or a webhook.

Each delivery can safely be done twice. It shows the tuples that did not succeed, and is left out if there is no data.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import chain, groupby, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any, BinaryIO

from elog.engine.model import Field, Model
from elog.engine.runtime.records import Problem, empty_data
from elog.errors import StoppedError, UsageError
from elog.io.database import StorageError, open_engine, shown, writing
from elog.io.http.urls import Url
from elog.io.inputs.files import replacing
from elog.io.settings import SettingsTable
from elog.io.webhooks import DeliveryError, post_json, webhook_url
from elog.jobs.dataflow import ResultTable, given_fields, has_data, table_name
from elog.jobs.delivered_files import DeliveredFile
from elog.jobs.inputs import database_named
from elog.jobs.job import PreparedJob
from elog.jobs.ledger.models import merged_model
from elog.jobs.ledger.reader import Ledger, Run, StoredResult
from elog.jobs.ledger.schema import chunks, insert_rows, provide, rows_of
from elog.jobs.ledger.writer import PRUNED
from elog.text import counted
from elog.wrappers.output.serialization import to_json
from elog.wrappers.output.writers import FORMATS, Record, open_writer
from elog.wrappers.result import Result
from elog.wrappers.sites.adapter import hint
from elog.wrappers.sites.params import EnvironmentSecrets, MappingError

FORMAT = 1
"""Of a webhook's body."""
Action = Callable[[Ledger, Run], str]
"""Says what it has done, or raises an ElogError or an OSError."""
_COUNTS = ("total", "success", "failure", "error")


def checked_run(ledger: Ledger, run: int | None, source: str | None) -> Run:
    """The run, if it has this source and still has its results. Raises UsageError."""
    found = ledger.run(run)
    names = [tally.source for tally in found.sources]
    if source is not None and source not in names:
        raise UsageError(f"run {found.id} has no source `{source}`; {hint(source, names)}")
    if found.note == PRUNED:
        raise UsageError(f"run {found.id}: {PRUNED}")
    return found


def _records(ledger: Ledger, run: int, source: str | None = None, *, with_inputs: bool = False) -> Iterator[Record]:
    for result in ledger.results(run, source):
        origin = {"number": result.number, "source": result.source, "inputs": result.inputs}
        yield result.record | {"_tuple": origin} if with_inputs else result.record


def export(
    ledger: Ledger,
    run: int,
    stream: BinaryIO,
    format: str = "json",
    *,
    source: str | None = None,
    with_inputs: bool = False,
    indent: bool = False,
    mark_missing: bool = False,
) -> int:
    """Write a run's records, one for each tuple in the order of the inputs, and return their number.

    Args:
        ledger: From `open_ledger`.
        run: The run's id.
        stream: Where to write.
        format: One of those of `elog run`.
        source: Only the records of this source.
        with_inputs: Add each tuple's number, source and inputs as `_tuple`. Only for JSON.
        indent: Indent the output.
        mark_missing: If some tuples have no result yet, end with a record in `error` that says so.

    Raises:
        UsageError: The run or the source is not there, its results were pruned, or the format cannot hold them.
    """
    found = checked_run(ledger, run, source)
    if with_inputs and format != "json":
        raise UsageError("only JSON can hold the inputs; the job's result tables have them as columns")
    model = Model(()) if format == "json" else merged_model(list(ledger.models(run, source).values()))
    records = _records(ledger, run, source, with_inputs=with_inputs)
    missing = found.missing(source)
    if mark_missing and missing:
        message = f"run {found.id} is {found.state}, and lacks the results of {counted(missing, 'tuple')}"
        mark = Result(model, empty_data(model), None, [Problem(StoppedError.code, None, message)])
        records = chain(records, [mark.to_dict()])
    return _write(records, format, model, stream, indent=indent)


def has_nothing_to_show(ledger: Ledger, run: Run, source: str | None) -> bool:
    """Whether some tuples did not succeed, and none gave data."""
    content = _Content(None, source)
    return not (content.is_complete(run) or content.has_data(ledger, run))


def _write(records: Iterable[Record], format: str, model: Model, stream: BinaryIO, *, indent: bool = False) -> int:
    count = 0
    with open_writer(format, model, stream, indent=indent) as writer:
        for record in records:
            writer.write(record)
            count += 1
    return count


@dataclass(frozen=True, slots=True)
class _Content:
    """What a delivery sends: the rows of a table, or else the records of one source or of all."""

    table: ResultTable | None
    source: str | None

    def covers(self, source: str) -> bool:
        return source in self.table.sources if self.table else self.source in (None, source)

    def counts(self, run: Run) -> dict[str, int]:
        """Of its tuples."""
        tallies = [tally for tally in run.sources if self.covers(tally.source)]
        return {name: sum(getattr(tally, name) for tally in tallies) for name in _COUNTS}

    def is_complete(self, run: Run) -> bool:
        counts = self.counts(run)
        return 0 < counts["success"] == counts["total"]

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


def parse_delivery(settings: SettingsTable, prepared: PreparedJob) -> Action:
    tables = {table.name: table for table in prepared.tables}
    for key, known in (("table", tables), ("source", prepared.sources)):
        if key in settings.values and settings.get(key, str) not in known:
            settings.fail(key, f"names no {key} of this job; {hint(settings.values[key], known)}")
    content = _Content(tables.get(settings.values.get("table", "")), settings.values.get("source"))
    if content.table and content.source:
        settings.fail("source", "does not go with `table`")
    if "file" in settings.values:
        send = _file(settings, prepared, content)
    elif {"database", "database_env"} & settings.values.keys():
        settings.allow("database", "database_env", "table", "into")
        if content.table is None and len(tables) != 1:
            settings.fail("table", "is missing")
        table, database = content.table or prepared.tables[0], database_named(settings)
        with settings.blaming("database" if "database" in settings.values else "database_env"):
            open_engine(database)
        content = _Content(table, None)
        send = partial(_to_database, database, settings.file.parent, table, table_name(settings, "into", table.name))
    else:
        send = _webhook(settings, content)
    return partial(_deliver, content, send)


def _deliver(content: _Content, send: Action, ledger: Ledger, run: Run) -> str:
    """Where every tuple succeeded, an empty result is the truth, and is delivered."""
    if content.is_complete(run):
        return send(ledger, run)
    counts = content.counts(run)
    lack = f"{counts['total'] - counts['success']:,} of {counted(counts['total'], 'tuple')} did not succeed"
    if not content.has_data(ledger, run):
        cause = f"no tuple gave data ({lack})" if counts["total"] else "the inputs gave no tuple"
        raise DeliveryError(f"there is nothing to deliver, as {cause}; what was delivered before stays")
    return f"{send(ledger, run)}; incomplete, as {lack}"


def _file(settings: SettingsTable, prepared: PreparedJob, content: _Content) -> Action:
    settings.allow("file", "format", "table", "source")
    file = DeliveredFile.parse(prepared.job, settings)
    file.check()
    suffix = file.path().suffix[1:].lower().replace("jsonl", "json")
    format = settings.choice("format", FORMATS, suffix if suffix in FORMATS else None)
    if format != "json" and content.table is None:
        with settings.blaming("file"):
            merged_model([own.adapter.wrapper.model for key, own in prepared.sources.items() if content.covers(key)])
    return partial(_to_file, file, format, content)


def _to_file(file: DeliveredFile, format: str, content: _Content, ledger: Ledger, run: Run) -> str:
    path, table = file.claim(run.id, run.started), content.table
    with replacing(path) as stream:
        if table is None:
            written = counted(export(ledger, run.id, stream, format, source=content.source), "record")
        else:
            model = Model(tuple(Field(key, key, "?", kind) for key, kind in table.types.items()))
            written = counted(_write(content.plain_rows(table, ledger, run), format, model, stream), "row")
    return f"wrote {written} to {path}"


def _to_database(database: str, folder: Path, table: ResultTable, into: str, ledger: Ledger, run: Run) -> str:
    engine = open_engine(database, folder)
    try:
        if (shown(engine.url), into) == (shown(ledger.engine.url), table.name):
            raise StorageError("this is the job's own table; name another with `into`")
        rows = _Content(table, None).rows(table, ledger, run)
        with writing(engine) as connection:
            target = provide(connection, into, table.types)
            connection.execute(target.delete().filter_by(_run=run.id, _job=run.job, _started=run.started))
            cells = ({name: value for name, value in row.items() if name != "_problems"} for row in rows)
            count = insert_rows(connection, target, cells)
    finally:
        engine.dispose()
    return f"wrote {counted(count, 'row')} to {into} in {shown(engine.url)}"


def _webhook(settings: SettingsTable, content: _Content) -> Action:
    settings.allow("webhook_env", "batch", "timeout", "table", "source", "file", "database_env")
    if "webhook_env" not in settings.values:
        settings.fail("file", "is missing; deliver to a `file`, a `database` or a `webhook_env`")
    secret = EnvironmentSecrets().read(settings, "webhook_env")
    with settings.blaming("webhook_env"):
        url = webhook_url(secret)
    size = settings.number("batch", int, 500, 1, 100_000)
    return partial(_to_webhook, url, size, settings.seconds("timeout", 30), content)


def _to_webhook(url: Url, size: int, timeout: float, content: _Content, ledger: Ledger, run: Run) -> str:
    table, source = content.table, content.source
    items = content.plain_rows(table, ledger, run) if table else _records(ledger, run.id, source, with_inputs=True)
    head = {"format": FORMAT, "job": run.job, "run": run.id, "started": run.started.isoformat()}
    head |= {"complete": content.is_complete(run), "tuples": content.counts(run)}
    parts = chunks(items, size)
    first = next(parts, [])  # without any items, there is one empty request
    for number, (part, following) in enumerate(pairwise(chain([first], parts, [None])), 1):
        body = {**head, "part": number, "last": following is None, "rows" if table else "records": part}
        post_json(url, to_json(body), timeout)
    return f"sent {counted(number, 'request')} to the webhook"
