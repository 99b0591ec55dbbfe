"""A run's results on their way out: `export`, and `[[deliver]]` to a file, another database or a webhook.

Each delivery can safely be done twice. It shows the tuples that did not succeed, and is left out if there is no data.
One of changes waits for a complete run instead.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, BinaryIO

from elog.engine.model import Model
from elog.engine.runtime.records import Problem, empty_data
from elog.errors import StoppedError, UsageError
from elog.io.database import StorageError, open_engine, shown, writing
from elog.io.http.urls import Url
from elog.io.inputs.files import replacing
from elog.io.settings import SettingsTable
from elog.io.tables.sql import database_url
from elog.io.webhooks import DeliveryError, post_json, webhook_url
from elog.jobs.changes import CHANGE_FIELDS, RecordKey, check_columns
from elog.jobs.content import Content, has_done
from elog.jobs.dataflow import ResultTable, table_name
from elog.jobs.delivered_files import DeliveredFile
from elog.jobs.job import PreparedJob
from elog.jobs.ledger.models import merged_model
from elog.jobs.ledger.reader import Ledger, Run
from elog.jobs.ledger.schema import chunks, insert_rows, provide
from elog.jobs.ledger.writer import PRUNED
from elog.jobs.new_hits import SUPERSEDED, NewHits
from elog.jobs.searches import JobSearch
from elog.text import counted
from elog.wrappers.output.serialization import to_json
from elog.wrappers.output.writers import FORMATS, Record, open_writer
from elog.wrappers.result import Result
from elog.wrappers.sites.adapter import hint
from elog.wrappers.sites.params import EnvironmentSecrets, database_named

FORMAT = 1
"""Of a webhook's body."""
Action = Callable[[Ledger, Run], str]
"""Says what it has done, or raises an ElogError or an OSError."""
_CHANGES = "deliver changes"
_NEWS = "deliver new hits"
_CONTENT_KEYS = ("table", "source", "changes", "key")


def checked_run(ledger: Ledger, run: int | None, source: str | None) -> Run:
    """The run, if it has this source and still has its results. Raises UsageError."""
    found = ledger.run(run)
    names = [tally.source for tally in found.sources]
    if source is not None and source not in names:
        raise UsageError(f"run {found.id} has no source `{source}`; {hint(source, names)}")
    if found.note == PRUNED:
        raise UsageError(f"run {found.id}: {PRUNED}")
    return found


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
    changes_by: Sequence[str] = (),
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
        changes_by: The fields of a key. With them, write the records that were added, changed or removed since the
            last complete run. If this run is not complete, none is removed, and a last record in `error` says so.

    Raises:
        UsageError: The run or the source is not there, its results were pruned, or the format cannot hold them.
            A record lacks the key, or different records share it.
    """
    found = checked_run(ledger, run, source)
    if with_inputs and format != "json":
        raise UsageError("only JSON can hold the inputs; the job's result tables have them as columns")
    content = Content(None, source, (changes_by,) if isinstance(changes_by, str) else tuple(changes_by))
    model, records = content.read(ledger, found, format, with_inputs=with_inputs)
    missing, message = found.missing(source), None
    if changes_by and not content.is_complete(found):
        message = f"run {found.id} is not complete ({content.lack(found)}), so no record counts as removed"
    elif mark_missing and missing:
        message = f"run {found.id} is {found.state}, and lacks the results of {counted(missing, 'tuple')}"
    if message:
        mark = Result(model, empty_data(model), None, [Problem(StoppedError.code, None, message)])
        records = chain(records, [mark.to_dict()])
    return _write(records, format, model, stream, indent=indent)


def last_delivered(ledger: Ledger, stages: Iterable[str], prepared: PreparedJob) -> list[int]:
    """The runs with which these stages will compare the next one, or the last one again after a retry."""
    if prepared.search:
        last, federation = ledger.run().id, prepared.search.federation
        news = [NewHits(None, None, stage=stage, federation=federation) for stage in stages if stage.startswith(_NEWS)]
        return [run for own in news for before in (last, last + 1) for run in own.needed_runs(ledger, before)]
    found = (ledger.find_runs(partial(has_done, stage)) for stage in stages if stage.startswith(_CHANGES))
    return [run.id for runs in found for run in islice(runs, 2)]


def _write(records: Iterable[Record], format: str, model: Model, stream: BinaryIO, *, indent: bool = False) -> int:
    count = 0
    with open_writer(format, model, stream, indent=indent) as writer:
        for record in records:
            writer.write(record)
            count += 1
    return count


def parse_delivery(settings: SettingsTable, prepared: PreparedJob, number: int) -> tuple[str, Action]:
    """Its name as a stage, and what it does."""
    if prepared.search:
        return _news_delivery(settings, prepared, prepared.search)
    tables = {table.name: table for table in prepared.tables}
    for key, known in (("table", tables), ("source", prepared.sources)):
        if key in settings.values and settings.get(key, str) not in known:
            settings.fail(key, f"names no {key} of this job; {hint(settings.values[key], known)}")
    content = Content(tables.get(settings.values.get("table", "")), settings.values.get("source"))
    if content.table and content.source:
        settings.fail("source", "does not go with `table`")
    is_to_database = "file" not in settings.values and {"database", "database_env"} & settings.values.keys()
    if is_to_database:
        settings.allow("database", "database_env", "table", "into", "changes", "key")
        if content.table is None and len(tables) != 1:
            settings.fail("table", "is missing")
        content = Content(content.table or prepared.tables[0], None)
    if settings.get("changes", bool, False):
        content = _only_changes(settings, prepared, content)
    elif "key" in settings.values:
        settings.fail("key", "needs `changes = true`")
    if "file" in settings.values:
        send = _file(settings, prepared, content)
    elif is_to_database and content.table:
        database, table = database_named(settings), content.table
        with settings.blaming("database" if "database" in settings.values else "database_env"):
            open_engine(database)
        into = table_name(settings, "into", f"{table.name}_changes" if content.key else table.name)
        send = partial(_to_database, database, settings.file.parent, content, table, into)
    else:
        send = _webhook(settings, content)
    return content.stage or f"deliver {number}", partial(_deliver_changes if content.key else _deliver, content, send)


def _news_delivery(settings: SettingsTable, prepared: PreparedJob, search: JobSearch) -> tuple[str, Action]:
    for key in sorted(settings.values.keys() & {"table", "changes", "key", "database", "database_env", "into"}):
        settings.fail(key, "does not go with [search], whose new hits go to a `file` or a `webhook_env`")
    source = settings.choice("source", search.names) if "source" in settings.values else None
    target = settings.get("file" if "file" in settings.values else "webhook_env", str, "")
    news = news_of(search, source, target)
    if "file" not in settings.values:
        return str(news.stage), partial(deliver_news, news, _webhook(settings, news), None)
    send = _file(settings, prepared, news)
    return str(news.stage), partial(deliver_news, news, send, DeliveredFile.parse(prepared.job, settings))


def news_of(search: JobSearch, source: str | None, target: str) -> NewHits:
    stage = f"{_NEWS}{f' of {source}' if source else ''} to {target}"
    return NewHits(None, source, stage=stage, federation=search.federation)


def deliver_news(news: NewHits, send: Action, file: DeliveredFile | None, ledger: Ledger, run: Run) -> str:
    """Without new hits nothing is sent, but a file that every run replaces is emptied of the old ones."""
    last = next(ledger.find_runs(news.has_told), None)
    if last and last.id > run.id:
        return SUPERSEDED
    count = len(news.hits(ledger, run))
    is_due = count or (file and file.path().exists())
    return counted(count, "new hit") + (f"; {send(ledger, run)}" if is_due else "")


def _only_changes(settings: SettingsTable, prepared: PreparedJob, content: Content) -> Content:
    """The stage is named by what it sends and where to, so that it finds its last run though others come and go."""
    table = content.table
    key = settings.texts("key", table.key if table else ())
    if not key:
        settings.fail("key", "is missing; name the fields that identify a record")
    with settings.blaming("key"):
        if table:
            check_columns(table, key)
        for name in () if table else filter(content.covers, prepared.sources):
            RecordKey(prepared.sources[name].adapter.wrapper.model, key, prepared.inputs.names, name)
    places = ("file", "webhook_env", "into", "database", "database_env")
    named = {name: settings.get(name, str) for name in places if name in settings.values}
    if "://" in named.get("database", ""):
        with settings.blaming("database"):
            named["database"] = shown(database_url(named["database"]))
    whose = table.name if table else content.source or "all sources"
    return replace(
        content, key=key, stage=f"{_CHANGES} of {whose} by {', '.join(key)} to {' in '.join(named.values())}"
    )


def _deliver_changes(content: Content, send: Action, ledger: Ledger, run: Run) -> str:
    """Whoever applies each delivery in turn has the last complete run. Changes out of turn would spoil that."""
    if not content.is_complete(run):
        raise DeliveryError(f"the changes wait for a complete run, as {content.lack(run)}")
    last = next(ledger.find_runs(partial(has_done, content.stage or "")), None)
    if last and last.id > run.id:
        return f"sent nothing, as run {last.id} has delivered later changes"
    baseline = content.baseline(ledger, run)
    return f"{send(ledger, run)}; " + (f"changes since run {baseline.id}" if baseline else "all count as added")


def _deliver(content: Content, send: Action, ledger: Ledger, run: Run) -> str:
    """Where every tuple succeeded, an empty result is the truth, and is delivered."""
    if content.is_complete(run):
        return send(ledger, run)
    lack = content.lack(run)
    if not content.has_data(ledger, run):
        cause = f"no tuple gave data ({lack})" if content.counts(run)["total"] else lack
        raise DeliveryError(f"there is nothing to deliver, as {cause}; what was delivered before stays")
    return f"{send(ledger, run)}; incomplete, as {lack}"


def _file(settings: SettingsTable, prepared: PreparedJob, content: Content) -> Action:
    settings.allow("file", "format", *_CONTENT_KEYS)
    file = DeliveredFile.parse(prepared.job, settings)
    file.check()
    if prepared.search and "{date}" in str(file.path()) and not {"run", "time"} & set(file.name.names):
        settings.fail("file", "needs {run} or {time} beside {date}, or a day's second run would replace its new hits")
    suffix = file.path().suffix[1:].lower().replace("jsonl", "json")
    format = settings.choice("format", FORMATS, suffix if suffix in FORMATS else None)
    if format != "json" and content.table is None and not prepared.search:
        with settings.blaming("file"):
            merged_model([own.adapter.wrapper.model for key, own in prepared.sources.items() if content.covers(key)])
    return partial(_to_file, file, format, content)


def _to_file(file: DeliveredFile, format: str, content: Content, ledger: Ledger, run: Run) -> str:
    path = file.claim(run.id, run.started)
    model, items = content.read(ledger, run, format)
    with replacing(path) as stream:
        written = counted(_write(items, format, model, stream), "row" if content.table else "record")
    return f"wrote {written} to {path}"


def _to_database(
    database: str, folder: Path, content: Content, table: ResultTable, into: str, ledger: Ledger, run: Run
) -> str:
    engine = open_engine(database, folder)
    try:
        if (shown(engine.url), into) == (shown(ledger.engine.url), table.name):
            raise StorageError("this is the job's own table; name another with `into`")
        if content.key:
            rows = _change_rows(table, run, content.changed_rows(table, ledger, run))
            types = table.types | {field.key: "text" for field in CHANGE_FIELDS}
        else:
            rows, types = content.rows(table, ledger, run), table.types
        with writing(engine) as connection:
            target = provide(connection, into, types)
            connection.execute(target.delete().filter_by(_run=run.id, _job=run.job, _started=run.started))
            cells = ({name: value for name, value in row.items() if name != "_problems"} for row in rows)
            count = insert_rows(connection, target, cells)
    finally:
        engine.dispose()
    return f"wrote {counted(count, 'row')} to {into} in {shown(engine.url)}"


def _change_rows(table: ResultTable, run: Run, changes: Iterable[Record]) -> Iterator[dict[str, Any]]:
    """As a database takes them. They are numbered through, as a removed row has no tuple in this run."""
    origin = {"_run": run.id, "_job": run.job, "_started": run.started, "_tuple": 0}
    for number, change in enumerate(changes, 1):
        dates = {
            name: date.fromisoformat(change[name])
            for name, kind in table.types.items()
            if kind == "date" and change[name]
        }
        texts = {name: change[name] and to_json(change[name]) for name in ("_key", "_previous")}
        yield {**change, **dates, **texts, **origin, "_row": number}


def _webhook(settings: SettingsTable, content: Content) -> Action:
    settings.allow("webhook_env", "batch", "timeout", *_CONTENT_KEYS, "file", "database_env")
    if "webhook_env" not in settings.values:
        settings.fail("file", "is missing; deliver to a `file`, a `database` or a `webhook_env`")
    secret = EnvironmentSecrets().read(settings, "webhook_env")
    with settings.blaming("webhook_env"):
        url = webhook_url(secret)
    size = settings.number("batch", int, 500, 1, 100_000)
    return partial(_to_webhook, url, size, settings.seconds("timeout", 30), content)


def _to_webhook(url: Url, size: int, timeout: float, content: Content, ledger: Ledger, run: Run) -> str:
    _, items = content.read(ledger, run, "json", with_inputs=True)
    head = {"format": FORMAT, "job": run.job, "run": run.id, "started": run.started.isoformat()}
    head |= {"complete": content.is_complete(run), "tuples": content.counts(run)}
    if content.key:
        baseline = content.baseline(ledger, run)
        head["since"] = baseline and baseline.id
    parts = chunks(items, size)
    first = next(parts, [])  # without any items, there is one empty request
    for number, (part, following) in enumerate(pairwise(chain([first], parts, [None])), 1):
        body = {**head, "part": number, "last": following is None, "rows" if content.table else "records": part}
        post_json(url, to_json(body), timeout)
    return f"sent {counted(number, 'request')} to the webhook"
