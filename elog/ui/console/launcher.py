"""Starting and stopping runs."""

import subprocess
import threading
from typing import Any, NamedTuple

from elog.jobs import BusyError, Job, cancel_job, check_job, start_job
from elog.jobs.reach import runs_code
from elog.ui.job_files import JobFiles

_CANNOT_RUN = 2
_LOG_BYTES = 20_000


class _Launch(NamedTuple):
    process: "subprocess.Popen[bytes]"
    log_start: int


class Launcher:
    """A runner takes a moment to show in the ledger, and one that cannot run never does. This knows of both."""

    def __init__(self, files: JobFiles) -> None:
        self._files, self._launches, self._lock = files, dict[str, _Launch](), threading.Lock()

    def start(self, file: str, retry: int | None = None) -> None:
        """`retry` is the run whose bad tuples are done again. Without it, a run starts or resumes."""
        self._files.confine_all(job := self._files.read(file))
        if not runs_code(job):
            check_job(job)
        with self._lock:
            if self.state(job)["launched"]:
                raise BusyError(job.name)
            log_start = job.log.stat().st_size if job.log.exists() else 0
            self._launches[str(job.file)] = _Launch(start_job(job, retry=retry is not None, run=retry), log_start)

    def cancel(self, file: str) -> None:
        cancel_job(self._files.read(file))

    def log(self, file: str) -> str:
        return self._log(self._files.read(file), 0)

    def state(self, job: Job) -> dict[str, Any]:
        launch = self._launches.get(str(job.file))
        status = launch.process.poll() if launch else 0
        refusal = self._log(job, launch.log_start).strip() if launch and status == _CANNOT_RUN else None
        return {"launched": status is None, "refusal": refusal}

    def _log(self, job: Job, start: int) -> str:
        workspace = self._files.workspace
        if not workspace.path(job.log).exists():
            return ""
        with workspace.file(job.log).open("rb") as log:
            log.seek(max(start, job.log.stat().st_size - _LOG_BYTES))
            return workspace.relative(log.read(_LOG_BYTES).decode(errors="replace"))
