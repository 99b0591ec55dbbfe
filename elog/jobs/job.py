"""The job file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from elog.io.alerts import Channels, parse_channels
from elog.io.inputs.files import read_bytes
from elog.io.settings import SettingsTable
from elog.jobs.cluster.settings import ClusterSettings, parse_cluster
from elog.jobs.inputs import check_inputs, database_named
from elog.jobs.plan import Plan, parse_plan
from elog.wrappers.sites.adapter import parse_name, source_tables

FORMAT = 1
_KEYS = ("name", "database", "database_env", "plugins", "source", "inputs", "table", "deliver")
_TABLES = ("plan", "cluster", "alerts", "monitor", "market")


@dataclass(frozen=True, slots=True, repr=False)
class Job:
    """A job file that has been read, but none of the files that it names: a broken wrapper hides no results."""

    name: str
    settings: SettingsTable
    sources: Mapping[str, SettingsTable]
    plan: Plan
    cluster: ClusterSettings
    channels: Channels

    def __repr__(self) -> str:
        return f"<Job {self.name}>"

    @property
    def file(self) -> Path:
        return self.settings.file

    @property
    def database(self) -> str:
        """A URL, or a file that is relative to the job's."""
        return database_named(self.settings, f"{self.name}.db")

    @property
    def log(self) -> Path:
        """Where a run in the background writes its messages."""
        return self.file.with_name(f"{self.name}.log")

    def owns(self, path: Path) -> bool:
        """Whether it is the job's file, its inputs or its database, which no output may replace."""
        inputs = self.settings.table("inputs")
        own = [self.file, self.file.parent / self.database, *([inputs.path("file")] if "file" in inputs.values else [])]
        return path.resolve() in [file.resolve() for file in own]


JobOrPath = Job | str | os.PathLike[str]


def read_job(job: JobOrPath, text: str | None = None) -> Job:
    """`text` stands in for the file's content. A fault raises UsageError, which names its key and line."""
    if isinstance(job, Job):
        return job
    file = Path(job)
    top = SettingsTable.parse(
        read_bytes(file) if text is None else text.encode(errors="replace"), file, FORMAT, assumed=FORMAT
    )
    top.allow(*_KEYS, *_TABLES)
    name, sources = parse_name(top), source_tables(top, "when", "resources")
    if not sources and "monitor" not in top.values:
        top.fail("source", "is missing; a job needs a [[source]], or a [monitor]")
    check_inputs(top.table("inputs"))
    cluster = parse_cluster(top.table("cluster"))
    plan = parse_plan(top.table("plan"), owns_workers=cluster.address is None)
    return Job(name, top, sources, plan, cluster, parse_channels(top.table("alerts")))
