"""The runners that the console has started. One shows in the ledger late, or never if it cannot run."""

import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from elog.errors import ElogError
from elog.io.inputs.workspace import Workspace
from elog.jobs import Job, Run, open_ledger, start_job
from elog.jobs.job import ledger_of, named_by
from elog.jobs.ledger.reader import busy

_CANNOT_RUN = 2
_LOG_BYTES = 20_000


@dataclass(frozen=True, slots=True)
class _Launch:
    process: "subprocess.Popen[bytes]"
    time: datetime
    log_start: int
    file_states: list[object]


class Launches:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, threading.Lock()
        self._latest: dict[Path, _Launch] = {}

    def start(self, job: Job, retry: int | None, only: str | None) -> None:
        with self._lock:
            if self.is_alive(job):
                raise busy(job.name)
            open_ledger(job, create=True).close()  # which settles the name of its log
            before = datetime.now(UTC), job.log.stat().st_size if job.log.exists() else 0, _file_states(job)
            self._latest[job.file] = _Launch(start_job(job, retry=retry is not None, run=retry, only=only), *before)

    def is_alive(self, job: Job) -> bool:
        return job.file in self._latest and self._latest[job.file].process.poll() is None

    def refusal(self, job: Job, runs: Sequence[Run]) -> str | None:
        """Why the last runner could not run. It holds until one of the job's files changes, or another runner can."""
        launch = self._latest.get(job.file)
        if launch is None or launch.process.poll() != _CANNOT_RUN:
            return None
        has_run = any(run.state == "running" or (run.finished and run.finished > launch.time) for run in runs)
        if has_run or _file_states(job) != launch.file_states:
            return None
        return read_log(self._workspace, job, launch.log_start).strip()


def read_log(workspace: Workspace, job: Job, start: int = 0) -> str:
    path = job.log
    if not workspace.path(path).exists():
        return ""
    with workspace.file(path).open("rb") as log:
        log.seek(max(start, path.stat().st_size - _LOG_BYTES))
        return workspace.relative(log.read(_LOG_BYTES).decode(errors="replace"))


def _file_states(job: Job) -> list[object]:
    """Of the job's file and those that it names, but for those that a runner changes by starting."""
    paths = [job.file]
    with suppress(ElogError):
        own = (ledger_of(job).path, job.log, job.outbox)
        paths += [named.path for named in named_by(job) if named.path and named.path not in own]
    states: list[object] = []
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            states.append((path, status.st_ctime_ns, status.st_mtime_ns, status.st_size))
    return states
