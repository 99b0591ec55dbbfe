"""What a job file reaches for, told without opening any of it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from elog.io.settings import SettingsTable
from elog.io.tables.sql import database_url
from elog.jobs.inputs import database_named
from elog.jobs.job import Job
from elog.wrappers.files import is_flow


class Named(NamedTuple):
    """A file or a database, and the key that names it."""

    table: SettingsTable
    key: str
    path: Path | None
    """None for a database on a server."""


def ledger_of(job: Job) -> Named:
    return _database(job.settings, job.database)


def named_by(job: Job) -> Iterator[Named]:
    """All that a run reads or writes, but for what its wrappers name in turn."""
    top, folder = job.settings, job.file.parent
    yield ledger_of(job)
    yield from (Named(top, "name", path) for path in (job.log, folder / f".{job.name}.alerts"))
    places = [(top.table("inputs"), "file"), (top.table("market"), "vocabulary")]
    places += [(top.table("monitor"), key) for key in ("library", "html")]
    places += [(table, key) for kind, key in (("table", "xslt"), ("deliver", "file")) for table in top.tables(kind)]
    places += [(tls, key) for tls in [top.table("cluster").table("tls")] for key in tls.values]
    for source in job.sources.values():
        relations, params = source.table("relations"), source.table("params")
        places += [(source, "wrapper"), *((relations, name) for name in relations.values)]
        own = (params.table(name) for name, value in params.values.items() if isinstance(value, dict))
        places += [(param.table("lookup"), "file") for param in own]
    yield from (Named(table, key, table.path(key)) for table, key in places if key in table.values)
    for table, key in ((top, "plugins"), (top.table("market"), "reports")):
        yield from (Named(table, key, folder / name) for name in (table.texts(key) if key in table.values else ()))
    for table in (top.table("inputs"), *top.tables("deliver")):
        if table.values.keys() & {"database", "database_env"}:
            yield _database(table, database_named(table))


def runs_code(job: Job) -> bool:
    """Whether checking it would run Python: a plugin, a flow or a cluster's class."""
    has_flow = any(is_flow(source.path("wrapper")) for source in job.sources.values())
    return has_flow or "plugins" in job.settings.values or job.cluster.supplier is not None


def _database(table: SettingsTable, name: str) -> Named:
    key = "database_env" if "database_env" in table.values else "database"
    if "://" not in name:
        return Named(table, key, table.file.parent / name)
    with table.blaming(key):
        url = database_url(name)
    is_file = url.get_backend_name() == "sqlite" and not url.query
    return Named(table, key, table.file.parent / (url.database or "") if is_file else None)
