"""The job files of the served folder. Nothing that they name outside it is touched."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, count, islice
from pathlib import Path

from elog.errors import ElogError, UsageError
from elog.frontends.server.search_files import confine_imports, confine_sources, read_search_file
from elog.io.inputs.workspace import OutsideError, Workspace
from elog.jobs import Job, read_job
from elog.jobs.delivered_files import delivered_by
from elog.jobs.job import KEYS, Named, ledger_of, named_by

_MAX_FILES = 500
_TABLE = re.compile(r"""^[ \t]*\[+[ \t"']*([\w-]+)[^\n=,]*]""", re.MULTILINE)
_KEY = re.compile(r"""^[ \t]*["']?([\w-]+)["']?[ \t]*[=.]""", re.MULTILINE)
_ONLY_IN_JOBS = {"inputs", "plan", "deliver", "cluster", "monitor"}


def _is_job(text: str) -> bool:
    """Without parsing, so that a faulty one is listed too. A search's file has sources, but no name."""
    table = _TABLE.search(text)
    own = set(_KEY.findall(text[: table.start()] if table else text))
    keys = own | set(_TABLE.findall(text))
    if "name" in own:
        return bool(keys & {"source", "monitor"}) or keys <= set(KEYS)
    return bool(keys & _ONLY_IN_JOBS) and ("source" in keys or keys <= set(KEYS))


def check_job_name(name: str) -> None:
    if not name.lower().endswith(".toml"):
        raise UsageError("the name of a job file ends in .toml")


@dataclass(frozen=True)
class JobFiles:
    workspace: Workspace
    _saved: set[Path] = field(default_factory=set)
    """These are jobs, whatever is left of their text."""

    def names(self) -> Iterator[str]:
        for name in islice(self.workspace.files((".toml",)), _MAX_FILES):
            try:
                text = self.workspace.read(name).text
            except (ElogError, OSError):
                continue
            if _is_job(text) or self.workspace.path(name) in self._saved:
                yield name

    def save(self, file: str, text: str, version: str | None) -> str:
        version = self.workspace.write(file, text, version)
        self._saved.add(self.workspace.path(file))
        return version

    def unused_delivery(self, file: str, text: str) -> str:
        path, name = self.workspace.path(file), "{job}"
        with suppress(ElogError):
            name = self.read(file, text).name
        taken = self._delivered_by_others(path)
        wishes = (f"out/{{job}}{number}-{{date}}.csv" for number in chain([""], (f"-{n}" for n in count(2))))
        return next(one for one in wishes if one not in text and path.parent / one.replace("{job}", name) not in taken)

    def _delivered_by_others(self, own: Path) -> set[Path]:
        found = set()
        for name in self.names():
            with suppress(ElogError, OSError):
                if self.workspace.path(name) != own:
                    found |= {Path(os.path.normpath(file.path())) for file in delivered_by(self.read(name))}
        return found

    def read(self, file: str, text: str | None = None) -> Job:
        """`text` stands in for the file's content."""
        check_job_name(file)
        job = read_job(self.workspace.path(file), self.workspace.read(file).text if text is None else text)
        self.confine(ledger_of(job))
        return replace(job, confined_to=self.workspace.root)

    def confine(self, named: Named) -> None:
        advice = "use `elog job` in a terminal"
        if named.path is None:
            named.table.fail(named.key, f"names a database server, and `elog serve` keeps to its folder; {advice}")
        try:
            self.workspace.path(named.path)
        except OutsideError:
            named.table.fail(named.key, f"lies outside the folder that is served; serve a folder above it, or {advice}")

    def confine_all(self, job: Job) -> None:
        for named in named_by(job):
            self.confine(named)
        if "search" in job.settings.values:
            confine_sources(self.workspace, read_search_file(self.workspace, job.settings.table("search").path("file")))
        for source in job.sources.values():
            confine_imports(self.workspace, source)
