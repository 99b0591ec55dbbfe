"""A run's results on their way out: `export`, and `[[deliver]]` to a file, another database or a webhook.

Each delivery can safely be done twice.
"""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import BinaryIO

from elog.engine.model import Field, Model
from elog.errors import UsageError
from elog.io.alerts import DeliveryError, post_json
from elog.io.database import StorageError, open_engine, shown, writing
from elog.io.inputs.files import replacing
from elog.io.settings import SettingsTable
from elog.jobs.dataflow import ResultTable, table_name
from elog.jobs.inputs import database_named
from elog.jobs.job import PreparedJob
from elog.jobs.ledger.reader import Ledger, Run
from elog.jobs.ledger.schema import chunks, insert_rows, provide, rows_of, sql_table
from elog.jobs.ledger.writer import PRUNED
from elog.text import counted
from elog.wrappers.output.serialization import to_json
from elog.wrappers.output.writers import FORMATS, Record, open_writer
from elog.wrappers.sites.adapter import hint
from elog.wrappers.sites.params import EnvironmentSecrets, Template

FORMAT = 1
"""Of a webhook's body."""
Action = Callable[[Ledger, Run], str]
"""Says what it has done, or raises an ElogError or an OSError."""
_FILE_NAME_PARTS = ("job", "run", "date", "time")
_WEBHOOK_PAUSES = (0.5, 2.0)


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

    Raises:
        UsageError: The run or the source is not there, its results were pruned, or the format cannot hold them.
    """
    checked_run(ledger, run, source)
    if with_inputs and format != "json":
        raise UsageError("only JSON can hold the inputs; the job's result tables have them as columns")
    models = [model for name, model in ledger.models(run).items() if source in (None, name)]
    model = Model(()) if format == "json" else _merged_model(models)
    return _write(_records(ledger, run, source, with_inputs=with_inputs), format, model, stream, indent=indent)


def _write(records: Iterable[Record], format: str, model: Model, stream: BinaryIO, *, indent: bool = False) -> int:
    count = 0
    with open_writer(format, model, stream, indent=indent) as writer:
        for record in records:
            writer.write(record)
            count += 1
    return count


def _merged_model(models: Sequence[Model]) -> Model:
    """One model that holds the records of all. Raises UsageError where they give one key different shapes."""
    custom_types = {name: schema for model in models for name, schema in model.custom_types.items()}
    return Model(_merged_fields(field for model in models for field in model.fields), custom_types)


def _merged_fields(fields: Iterable[Field]) -> tuple[Field, ...]:
    found: dict[str, Field] = {}
    for field in fields:
        first = found.setdefault(field.key, field)
        if (first.repeats, first.type, first.refers_to is None) != (field.repeats, field.type, field.refers_to is None):
            raise UsageError(f"the sources' models disagree about `{field.key}`; choose one source, or JSON")
        if first is not field:
            found[field.key] = replace(first, fields=_merged_fields([*first.fields, *field.fields]))
    return tuple(found.values())


def parse_delivery(settings: SettingsTable, prepared: PreparedJob) -> Action:
    tables = {table.name: table for table in prepared.tables}
    for key, known in (("table", tables), ("source", prepared.sources)):
        if key in settings.values and settings.get(key, str) not in known:
            settings.fail(key, f"names no {key} of this job; {hint(settings.values[key], known)}")
    table, source = tables.get(settings.values.get("table", "")), settings.values.get("source")
    if table and source:
        settings.fail("source", "does not go with `table`")
    if "file" in settings.values:
        return _file(settings, prepared, table, source)
    if {"database", "database_env"} & settings.values.keys():
        settings.allow("database", "database_env", "table", "into")
        if table is None and len(tables) != 1:
            settings.fail("table", "is missing")
        table, database = table or prepared.tables[0], database_named(settings)
        with settings.blaming("database" if "database" in settings.values else "database_env"):
            open_engine(database)
        return partial(_to_database, database, settings.file.parent, table, table_name(settings, "into", table.name))
    settings.allow("webhook_env", "batch", "timeout", "table", "source", "file", "database_env")
    if "webhook_env" not in settings.values:
        settings.fail("file", "is missing; deliver to a `file`, a `database` or a `webhook_env`")
    url = EnvironmentSecrets().read(settings, "webhook_env").strip()
    size = settings.number("batch", int, 500, 1, 100_000)
    return partial(_to_webhook, url, size, settings.seconds("timeout", 30), table, source)


def _file(settings: SettingsTable, prepared: PreparedJob, table: ResultTable | None, source: str | None) -> Action:
    settings.allow("file", "format", "table", "source")
    name, path = Template.parse(settings, "file"), settings.path("file")
    if not set(name.names) <= set(_FILE_NAME_PARTS):
        settings.fail("file", f"can hold only {', '.join(f'{{{part}}}' for part in _FILE_NAME_PARTS)}")
    if prepared.job.owns(path):
        settings.fail("file", "would overwrite a file that the job reads")
    suffix = path.suffix[1:].lower().replace("jsonl", "json")
    format = settings.choice("format", FORMATS, suffix if suffix in FORMATS else None)
    if format != "json" and table is None:
        with settings.blaming("file"):
            _merged_model([own.adapter.wrapper.model for key, own in prepared.sources.items() if source in (None, key)])
    return partial(_to_file, settings.file.parent, name, format, table, source)


def _to_file(
    folder: Path, name: Template, format: str, table: ResultTable | None, source: str | None, ledger: Ledger, run: Run
) -> str:
    started = run.started.astimezone()
    parts = {"job": run.job, "run": str(run.id), "date": f"{started:%Y-%m-%d}", "time": f"{started:%H%M%S}"}
    path = folder / name.fill(parts)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as stream:
        if table is None:
            return f"wrote {export(ledger, run.id, stream, format, source=source):,} records to {path}"
        model = Model(tuple(Field(key, key, "?", kind) for key, kind in table.types.items()))
        return f"wrote {_write(_plain_rows(ledger, table, run), format, model, stream):,} rows to {path}"


def _plain_rows(ledger: Ledger, table: ResultTable, run: Run) -> Iterator[dict[str, object]]:
    for row in rows_of(ledger.engine, sql_table(table.name, table.types), run.id):
        cells = ((name, row[name]) for name in (*table.types, "_source", "_status", "_tuple", "_row"))
        yield {name: value.isoformat() if isinstance(value, date) else value for name, value in cells}


def _to_database(database: str, folder: Path, table: ResultTable, into: str, ledger: Ledger, run: Run) -> str:
    engine = open_engine(database, folder)
    try:
        if (shown(engine.url), into) == (shown(ledger.engine.url), table.name):
            raise StorageError("this is the job's own table; name another with `into`")
        with writing(engine) as connection:
            target = provide(connection, into, table.types)
            connection.execute(target.delete().filter_by(_run=run.id, _job=run.job, _started=run.started))
            count = insert_rows(connection, target, rows_of(ledger.engine, sql_table(table.name, table.types), run.id))
    finally:
        engine.dispose()
    return f"wrote {count:,} rows to {into} in {shown(engine.url)}"


def _to_webhook(
    url: str, size: int, timeout: float, table: ResultTable | None, source: str | None, ledger: Ledger, run: Run
) -> str:
    items = _plain_rows(ledger, table, run) if table else _records(ledger, run.id, source, with_inputs=True)
    parts = chunks(items, size)
    first = next(parts, [])  # without any items, there is one empty request
    for number, (part, following) in enumerate(pairwise(chain([first], parts, [None])), 1):
        head = {"format": FORMAT, "job": run.job, "run": run.id, "started": run.started.isoformat(), "part": number}
        _post(url, to_json({**head, "last": following is None, "rows" if table else "records": part}), timeout)
    return f"sent {counted(number, 'request')} to the webhook"


def _post(url: str, body: str, timeout: float) -> None:
    headers = {"Idempotency-Key": hashlib.sha256(body.encode()).hexdigest()}
    for pause in _WEBHOOK_PAUSES:
        try:
            return post_json(url, body, timeout, headers)
        except DeliveryError:
            time.sleep(pause)
    return post_json(url, body, timeout, headers)
