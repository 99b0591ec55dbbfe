"""The job file: read alone as a `Job`, and with all that it names as a `PreparedJob`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from elog.engine.builtins.registry import Registry
from elog.federation.saved import SavedQuery
from elog.io.alerts import Channels, parse_channels
from elog.io.inputs.files import read_bytes
from elog.io.settings import SettingsTable
from elog.io.tables.sql import database_url
from elog.io.web import Web
from elog.jobs.bundles import Bundle, load_plugins
from elog.jobs.dataflow import ResultTable, parse_tables
from elog.jobs.inputs import JobInputs, check_inputs, open_inputs
from elog.jobs.ledger.identity import default_database, key_in
from elog.jobs.locks import is_locked
from elog.jobs.plan import ClusterSettings, Plan, parse_resources
from elog.jobs.searches import INPUT_NAMES, JobSearch
from elog.wrappers.files import is_flow
from elog.wrappers.sites.adapter import Adapter, load_adapter, parse_name, plugin_names, source_tables
from elog.wrappers.sites.params import database_named
from elog.wrappers.sites.queries import Query, check_fields, matches, parse_condition

FORMAT = 1
_TABLES = ("plan", "cluster", "alerts", "monitor", "market", "search")
KEYS = ("name", "database", "database_env", "plugins", "source", "inputs", "table", "deliver", *_TABLES)
_DEFAULT_WEB = Web(retries=1)
"""One quick retry of a request. The plan's retries come later, and hold no thread meanwhile."""


@dataclass(frozen=True, slots=True, repr=False)
class Job:
    """A parsed job file. No file that it names has been opened, so a broken wrapper hides no results."""

    name: str
    settings: SettingsTable
    sources: Mapping[str, SettingsTable]
    plan: Plan
    cluster: ClusterSettings
    channels: Channels
    confined_to: Path | None = None
    """The folder of a server, outside which no other job's file is read."""

    def __repr__(self) -> str:
        return f"<Job {self.name}>"

    @property
    def file(self) -> Path:
        """The path of the job file."""
        return self.settings.file

    @property
    def database(self) -> str:
        """The ledger's database: a URL, or a file relative to the job file."""
        if self.settings.values.keys() & {"database", "database_env"}:
            return database_named(self.settings)
        return default_database(self.name, self.file)

    @property
    def _stem(self) -> str:
        """Of its log and its outbox, which outlast a new name, and which no job of the same name may share."""
        if "database_env" in self.settings.values or "://" in self.database:
            return self.name
        return key_in(self.file.parent / self.database, self.name, self.file)

    @property
    def log(self) -> Path:
        """Where a run in the background writes its messages."""
        return self.file.with_name(f"{self._stem}.log")

    @property
    def outbox(self) -> Path:
        """The folder where alerts wait until their channel takes them."""
        return self.file.with_name(f".{self._stem}.alerts")

    @property
    def has_local_workers(self) -> bool:
        return bool(self.sources) and self.cluster.is_local

    @property
    def schedule_lock(self) -> Path:
        """The file that a scheduler keeps locked while it follows the job."""
        file = self.file.resolve()
        return file.with_name(f".{file.name}.schedule.lock")

    def is_scheduled(self) -> bool:
        """Whether it has a schedule, and a running `elog job schedule` follows it."""
        return self.plan.schedule is not None and is_locked(self.schedule_lock)

    def owns(self, path: Path) -> bool:
        """Whether it is the job's file, its inputs or its database, which no output may replace."""
        inputs = self.settings.table("inputs")
        own = [self.file, self.file.parent / self.database, *([inputs.path("file")] if "file" in inputs.values else [])]
        return path.resolve() in [file.resolve() for file in own]


JobOrPath = Job | str | os.PathLike[str]


def read_job(job: JobOrPath, text: str | None = None) -> Job:
    """Parse a job file, without opening the files that it names.

    Args:
        job: The file's path. A `Job` is returned as it is.
        text: Used in place of the file's content.

    Raises:
        UsageError: A setting is wrong. The message names its key and line.
        InputError: The file cannot be read.
    """
    if isinstance(job, Job):
        return job
    content = read_bytes(Path(job)) if text is None else text.encode(errors="replace")
    top = SettingsTable.parse(content, Path(job), FORMAT, assumed=FORMAT)
    top.allow(*KEYS)
    name = parse_name(top)
    sources = source_tables(top, "when", "resources")
    if "search" in top.values:
        SavedQuery.parse(top.table("search"))
        for key in sorted(top.values.keys() & {"source", "inputs", "table", "market", "cluster", "plugins"}):
            top.fail(key, "does not go with [search]")
    elif not sources and "monitor" not in top.values:
        top.fail("source", "is missing; a job needs a [[source]], a [search] or a [monitor]")
    check_inputs(top.table("inputs"))
    cluster = ClusterSettings(top.table("cluster"))
    plan = Plan(top.table("plan"), owns_workers=cluster.address is None)
    return Job(name, top, sources, plan, cluster, parse_channels(top.table("alerts")))


@dataclass(frozen=True, slots=True)
class JobSource:
    adapter: Adapter
    bundle: Bundle
    when: Query | None
    resources: Mapping[str, float]


@dataclass(frozen=True, slots=True)
class PreparedJob:
    job: Job
    registries: Sequence[Registry]
    sources: Mapping[str, JobSource]
    tables: Sequence[ResultTable]
    inputs: JobInputs
    search: JobSearch | None = None
    """It takes the place of the sources."""

    @property
    def source_names(self) -> list[str]:
        return self.search.names if self.search else list(self.sources)

    def tuples(self) -> Iterator[tuple[str, dict[str, str]]]:
        """Each row of the inputs, once for each source that takes it."""
        if self.search:
            return self.search.tuples()

        def takes(name: str, row: Mapping[str, str]) -> bool:
            when = self.sources[name].when
            return when is None or matches(when, row)

        return self.inputs.tuples({name: source.adapter.uses for name, source in self.sources.items()}, takes)


def prepare(job: Job, input_names: Sequence[str] | None = None, *, fetches: bool = False) -> PreparedJob:
    """Open all that a job names, so that every fault shows before anything runs.

    With `input_names`, which are those of a run that is resumed, the inputs are not opened. Only with `fetches` is a
    sitemap read.
    """
    if "search" in job.settings.values:
        return PreparedJob(
            job, (), {}, (), JobInputs(list(INPUT_NAMES), iter(())), JobSearch(job.settings.table("search"))
        )
    job.cluster.tls_files()
    job.cluster.supplier_class()
    names = plugin_names(job.settings)
    with job.settings.blaming("plugins"):
        plugins = {name: read_bytes(Path(name)) if name.endswith(".py") else None for name in names}
        registries = load_plugins(plugins)
    adapters = {name: load_adapter(table, registries, _DEFAULT_WEB) for name, table in job.sources.items()}
    if input_names is None:
        needed = dict.fromkeys(name for adapter in adapters.values() for name in adapter.reads)
        # As the source that takes its pages would fetch it.
        web = next((adapter.web for adapter in adapters.values() if adapter.url.only_name == "url"), _DEFAULT_WEB)
        inputs = open_inputs(job.settings.table("inputs"), list(needed), web if fetches else None)
    else:
        inputs = JobInputs(list(input_names), iter(()))
    models = {name: adapter.wrapper.model for name, adapter in adapters.items()}
    tables = parse_tables(job.settings, job.name, models, inputs.names)
    sources = {}
    for name, table in job.sources.items():
        adapter = adapters[name]
        adapter.check_inputs(table, inputs.names, "the inputs")
        when = parse_condition(table, "when")
        check_fields(table, "when", when, inputs.names)
        job.cluster.check_can_carry(table, has_secrets=bool(adapter.secrets))
        bundle = Bundle.pack(adapter, [result for result in tables if name in result.sources], plugins, registries)
        sources[name] = JobSource(adapter, bundle, when, parse_resources(table))
    return PreparedJob(job, registries, sources, tables, inputs)


class Named(NamedTuple):
    """A file or a database, and the key that names it."""

    table: SettingsTable
    key: str
    path: Path | None
    """None for a database on a server."""


def ledger_of(job: Job) -> Named:
    return _database(job.settings, job.database)


def named_by(job: Job) -> Iterator[Named]:
    """All that a run reads or writes, but for what its wrappers name in turn. None of it is opened."""
    top = job.settings
    yield ledger_of(job)
    yield Named(top, "name", job.log)
    yield Named(top, "name", job.outbox)
    yield from _files([top.table("inputs"), top.table("search")], "file")
    yield from _files([top.table("market")], "vocabulary")
    yield from _files([top.table("monitor")], "library", "html")
    yield from _files(top.tables("table"), "xslt")
    yield from _files(top.tables("deliver"), "file")
    tls = top.table("cluster").table("tls")
    yield from _files([tls], *tls.values)
    for source in job.sources.values():
        relations, params = source.table("relations"), source.table("params")
        yield from _files([source], "wrapper")
        yield from _files([relations], *relations.values)
        detailed = [name for name, value in params.values.items() if isinstance(value, dict)]
        yield from _files([params.table(name).table("lookup") for name in detailed], "file")
    for table, key in ((top, "plugins"), (top.table("market"), "reports")):
        yield from (Named(table, key, job.file.parent / name) for name in table.texts(key, ()))
    for table in (top.table("inputs"), *top.tables("deliver")):
        if table.values.keys() & {"database", "database_env"}:
            yield _database(table, database_named(table))


def runs_code(job: Job) -> bool:
    """Whether checking it may run Python: a plugin, a flow, a cluster's class, or what a search file names."""
    has_flow = any(is_flow(source.path("wrapper")) for source in job.sources.values())
    return has_flow or bool(job.settings.values.keys() & {"plugins", "search"}) or job.cluster.supplier is not None


def _files(tables: Sequence[SettingsTable], *keys: str) -> list[Named]:
    return [Named(table, key, table.path(key)) for table in tables for key in keys if key in table.values]


def _database(table: SettingsTable, name: str) -> Named:
    key = "database_env" if "database_env" in table.values else "database"
    if "://" not in name:
        return Named(table, key, table.file.parent / name)
    with table.blaming(key):
        url = database_url(name)
    is_file = url.get_backend_name() == "sqlite" and not url.query
    return Named(table, key, table.file.parent / (url.database or "") if is_file else None)
