"""What the ledgers tell: jobs, runs, tuples, workers and health."""

import subprocess
import tempfile
import threading
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple

from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route

from elog.engine.dom.parser import decode
from elog.engine.page import RawPage
from elog.errors import ElogError, UsageError
from elog.frontends.server.job_files import JobFiles
from elog.frontends.server.sections import plain
from elog.frontends.studio.pages import PAGE_SUFFIXES
from elog.frontends.studio.picks import snapshot
from elog.induction.rules.outline import outline_of
from elog.induction.rules.proposals import document_of
from elog.io.settings import SettingError
from elog.jobs import Job, Ledger, Run, cancel_job, check_job, export, open_ledger, start_job
from elog.jobs.bundles import FailedPage
from elog.jobs.editor import edited
from elog.jobs.job import runs_code
from elog.jobs.ledger.reader import busy
from elog.wrappers.files import WRAPPER_SUFFIXES, is_companion
from elog.wrappers.output.writers import FORMATS

# Starting and stopping runs.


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
                raise busy(job.name)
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


# What the ledgers tell: jobs, runs, tuples, workers and health.


_RUNS = 30
_TUPLES = 50


@dataclass(frozen=True)
class Monitoring:
    _files: JobFiles
    _launcher: Launcher

    def jobs(self) -> list[dict[str, Any]]:
        found = []
        for file in self._files.names():
            try:
                found.append(self._summary(file, self._files.read(file)))
            except (ElogError, OSError) as error:
                found.append({"file": file, "fault": self._files.workspace.relative(str(error)), "runs": []})
        return found

    def job(self, file: str, run: int | None = None) -> dict[str, Any]:
        """With one run in full, by default the newest."""
        summary = self._summary(file, job := self._files.read(file))
        if not summary["runs"]:
            return {**summary, "run": None}
        with self._ledger(job) as ledger:
            found = ledger.run(run)
            workers, described = ledger.workers(found.id), _described(found)
        for stage in described["stages"]:
            stage["message"] = self._files.workspace.relative(stage["message"])
        return {**summary, "run": described, "workers": plain(workers)}

    def tuples(
        self, file: str, run: int, states: tuple[str, ...] = (), source: str | None = None, after: int = 0
    ) -> dict[str, Any]:
        with self._ledger(self._files.read(file)) as ledger:
            found = ledger.tuples(run, states, source=source, after=after, limit=_TUPLES + 1)
        shown = plain(found[:_TUPLES])
        for attempt in (attempt for one in shown for attempt in one["attempts"] if attempt["problem"]):
            attempt["problem"] = self._files.workspace.relative(attempt["problem"])
        return {"tuples": shown, "more": len(found) > _TUPLES}

    def failed_page(self, file: str, run: int, number: int) -> dict[str, Any]:
        """Its tree for the Studio's frame, if it has one, and its markup to show as text."""
        page, tree = self._page(file, run, number), None
        with suppress(ElogError):
            document = document_of(stored := RawPage(page.body, page.url, page.content_type))
            document.page = stored
            tree = snapshot(outline_of(document))
        markup = "" if b"\0" in page.body[:1000] else decode(page.body, page.content_type, is_xml=False)
        return {"url": page.url, "is_cut": page.is_cut, "tree": tree, "markup": markup}

    def save_failed_page(self, file: str, run: int, number: int, name: str) -> str:
        """For the Studio, `elog explain` or `elog repair`. It replaces no file."""
        if not name.lower().endswith(PAGE_SUFFIXES):
            raise UsageError(f"the name of a page ends in one of {', '.join(PAGE_SUFFIXES)}")
        workspace = self._files.workspace
        workspace.write(name, self._page(file, run, number).body, None)
        return workspace.name(workspace.path(name))

    def _summary(self, file: str, job: Job) -> dict[str, Any]:
        # Before the ledger is read, so that a runner that ends in between is not missed.
        launch, runs = self._launcher.state(job), list[Run]()
        if ledger := self._files.ledger(job):
            with ledger:
                runs = ledger.runs(_RUNS)
        schedule = job.plan.schedule
        return {
            "file": file,
            "name": job.name,
            "sources": {name: str(source.values.get("wrapper", "")) for name, source in job.sources.items()},
            "next": plain(next(schedule.times_after(datetime.now(UTC)), None)) if schedule else None,
            "runs": list(map(_described, runs)),
            **launch,
        }

    def _ledger(self, job: Job) -> Ledger:
        if ledger := self._files.ledger(job):
            return ledger
        raise UsageError(f"the job {job.name} has not run yet")

    def _page(self, file: str, run: int, number: int) -> FailedPage:
        with self._ledger(self._files.read(file)) as ledger:
            if page := ledger.page(run, number):
                return page
        raise UsageError(f"no page was kept for tuple {number}")


def _described(run: Run) -> dict[str, Any]:
    counts = ("total", "done", "success", "failure", "error", "recovered", "retries", "loads")
    return {**plain(run), **{name: run.count(name) for name in counts}, "succeeded": run.succeeded}


# A run's records, as a file for the browser to save.


_CHUNK = 1 << 16


def download_route(files: JobFiles) -> Route:
    def download(request: Request) -> Response:
        run, format = request.path_params["run"], request.path_params["format"]
        if format not in FORMATS:
            return PlainTextResponse(f"The formats are: {', '.join(FORMATS)}.", 404)
        # Written whole first, so that a fault is an error and never half a file.
        stream = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            with open_ledger(files.read(request.query_params.get("file", ""))) as ledger:
                export(ledger, run, stream, format, with_inputs=format == "json")
        except (ElogError, OSError) as error:
            stream.close()
            return PlainTextResponse(files.workspace.relative(str(error)), 400)
        stream.seek(0)
        return StreamingResponse(
            iter(lambda: stream.read(_CHUNK), b""),
            headers={"Content-Disposition": "attachment"},
            media_type="application/octet-stream",
            background=BackgroundTask(stream.close),
        )

    return Route("/records/{run:int}.{format}", download)


# The job form. The file's text is the one truth: the browser sends it with each call, and the form only changes it.


_MOST_LISTED = 1000


@dataclass(frozen=True, slots=True)
class Change:
    keys: tuple[Any, ...]
    value: Any = None


@dataclass(frozen=True)
class Forms:
    _files: JobFiles

    def open_job(self, file: str | None = None) -> dict[str, Any]:
        """With the files that the form can offer."""
        workspace = self._files.workspace
        wrappers = (name for name in workspace.files(WRAPPER_SUFFIXES) if not is_companion(workspace.path(name)))
        return {
            **(plain(workspace.read(_job_file(file))) if file else {"text": "", "version": None}),
            "wrappers": list(islice(wrappers, _MOST_LISTED)),
            "tables": list(islice(workspace.files((".csv", ".xlsx")), _MOST_LISTED)),
        }

    def edit_job(self, file: str, text: str, changes: tuple[Change, ...] = ()) -> dict[str, Any]:
        """The new text, its values unless it is no TOML, and either its first fault or what a run would do."""
        for change in changes:
            text = edited(text, change.keys, change.value)
        answer: dict[str, Any] = {"text": text, "values": None, "fault": None, "checked": None}
        try:
            answer["values"] = _values(text)
            self._files.confine_all(job := self._files.read(file, text))
            answer["checked"] = None if runs_code(job) else plain(check_job(job))
        except (ElogError, OSError) as error:
            key, message = (error.key, error.complaint) if isinstance(error, SettingError) else (None, str(error))
            answer["fault"] = {"key": key, "message": self._files.workspace.relative(message)}
        return answer

    def save_job(self, file: str, text: str, version: str | None = None) -> dict[str, str]:
        workspace = self._files.workspace
        return {
            "version": workspace.write(_job_file(file), text, version),
            "file": workspace.name(workspace.path(file)),
        }


def _job_file(name: str) -> str:
    if not name.lower().endswith(".toml"):
        raise UsageError("the name of a job file ends in .toml")
    return name


def _values(text: str) -> Any:
    try:
        return plain(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"this is not valid TOML: {error}") from None
