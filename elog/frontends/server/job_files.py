"""The job files of the served folder. Nothing that they name outside it is touched."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from elog.engine.diagnostics import ProgramError
from elog.errors import ElogError, UsageError
from elog.frontends.studio.runs import Runner
from elog.io.inputs.workspace import OutsideError, Workspace
from elog.jobs import Job, read_job
from elog.jobs.job import Named, ledger_of, named_by
from elog.wrappers.files import is_flow, read_source

_MAX_FILES = 500
_JOB_TABLE = re.compile(r"^[ \t]*(?:\[\[\s*source\s*]]|\[\s*monitor\s*])", re.MULTILINE)
_OWN_NAME = re.compile(r"""\A(?:(?![ \t]*\[).*\n)*?[ \t]*["']?name["']?[ \t]*=""")


def check_job_name(name: str) -> None:
    if not name.lower().endswith(".toml"):
        raise UsageError("the name of a job file ends in .toml")


@dataclass(frozen=True)
class JobFiles:
    workspace: Workspace

    def names(self) -> Iterator[str]:
        """Found without parsing, so that a faulty one is listed too. A search's file has sources, but no name."""
        for name in islice(self.workspace.files((".toml",)), _MAX_FILES):
            try:
                text = self.workspace.read(name).text
            except (ElogError, OSError):
                continue
            if _JOB_TABLE.search(text) and _OWN_NAME.match(text):
                yield name

    def read(self, file: str, text: str | None = None) -> Job:
        """`text` stands in for the file's content."""
        check_job_name(file)
        job = read_job(self.workspace.path(file), self.workspace.read(file).text if text is None else text)
        self.confine(ledger_of(job))
        return job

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
        for source in job.sources.values():
            path = source.path("wrapper")
            if not is_flow(path):
                with source.blaming("wrapper"):
                    errors = Runner(self.workspace).link(read_source(self.workspace.file(path))).errors
                    if errors:
                        raise ProgramError(errors)
