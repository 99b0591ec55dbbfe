"""The console's routes: editing jobs, starting and stopping them, and what their ledgers hold."""

import tempfile
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import Any

from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import BaseRoute, Route

from elog.engine.dom.parser import decode
from elog.engine.page import RawPage
from elog.errors import ElogError, UsageError
from elog.frontends.server.api import api_routes, listed_wrappers, plain
from elog.frontends.server.job_files import JobFiles, check_job_name
from elog.frontends.server.launches import Launches, read_log
from elog.frontends.studio.pages import check_page_name, parsed
from elog.frontends.studio.picks import snapshot
from elog.induction.rules.outline import outline_of
from elog.io.inputs.workspace import Workspace
from elog.io.settings import SettingError
from elog.jobs import Job, Ledger, Run, cancel_job, check_job, export, open_ledger
from elog.jobs.bundles import FailedPage
from elog.jobs.editor import edited
from elog.jobs.job import ledger_of, runs_code
from elog.wrappers.output.writers import FORMATS

_RUNS = 30
_TUPLES = 50
_CHUNK = 1 << 16
_MAX_LISTED = 1000


@dataclass(frozen=True, slots=True)
class Change:
    keys: tuple[Any, ...]
    value: Any = None


def routes(workspace: Workspace) -> list[BaseRoute]:
    files = JobFiles(workspace)
    return [Route("/records/{run:int}.{format}", partial(_download, files)), *api_routes(workspace, ConsoleApi(files))]


class ConsoleApi:
    def __init__(self, files: JobFiles) -> None:
        self._files, self._workspace, self._launches = files, files.workspace, Launches(files.workspace)

    def start(self, file: str, retry: int | None = None, undone: bool = False) -> None:
        """Starts or resumes a run, or does the bad tuples of the run `retry` again, or only its `undone` ones."""
        job = self._files.read(file)
        self._files.confine_all(job)
        if not runs_code(job):
            check_job(job)
        self._launches.start(job, retry, "undone" if undone else None)

    def cancel(self, file: str) -> None:
        cancel_job(self._files.read(file))

    def log(self, file: str) -> str:
        return read_log(self._workspace, self._files.read(file))

    def jobs(self) -> list[dict[str, Any]]:
        found = []
        for file in self._files.names():
            try:
                found.append(self._summary(file, self._files.read(file)))
            except (ElogError, OSError) as error:
                found.append({"file": file, "fault": self._workspace.relative(str(error)), "runs": []})
        return found

    def job(self, file: str, run: int | None = None) -> dict[str, Any]:
        """With one run in full, by default the newest."""
        job = self._files.read(file)
        summary = self._summary(file, job)
        if not summary["runs"]:
            return {**summary, "run": None}
        with self._ledger(job) as ledger:
            found = ledger.run(run)
            workers, described = ledger.workers(found.id), _described(found)
        for stage in described["stages"]:
            stage["message"] = self._workspace.relative(stage["message"])
        return {**summary, "run": described, "workers": plain(workers)}

    def tuples(
        self, file: str, run: int, states: tuple[str, ...] = (), source: str | None = None, after: int = 0
    ) -> dict[str, Any]:
        with self._ledger(self._files.read(file)) as ledger:
            found = ledger.tuples(run, states, source=source, after=after, limit=_TUPLES + 1)
        shown = plain(found[:_TUPLES])
        for attempt in (attempt for one in shown for attempt in one["attempts"] if attempt["problem"]):
            attempt["problem"] = self._workspace.relative(attempt["problem"])
        return {"tuples": shown, "more": len(found) > _TUPLES}

    def failed_page(self, file: str, run: int, number: int) -> dict[str, Any]:
        """Its tree for the studio's frame, if it has one, and its markup to show as text."""
        page, tree = self._page(file, run, number), None
        with suppress(ElogError):
            tree = snapshot(outline_of(parsed(RawPage(page.body, page.url, page.content_type))))
        markup = "" if b"\0" in page.body[:1000] else decode(page.body, page.content_type, is_xml=False)
        return {"url": page.url, "is_cut": page.is_cut, "tree": tree, "markup": markup}

    def save_failed_page(self, file: str, run: int, number: int, name: str) -> str:
        """For the studio, `elog explain` or `elog repair`. It replaces no file."""
        check_page_name(name)
        self._workspace.write(name, self._page(file, run, number).body, None)
        return self._workspace.name(self._workspace.path(name))

    def open_job(self, file: str | None = None) -> dict[str, Any]:
        """With the files that the form can offer."""
        if file:
            check_job_name(file)
        return {
            **(plain(self._workspace.read(file)) if file else {"text": "", "version": None}),
            "wrappers": listed_wrappers(self._workspace, _MAX_LISTED),
            "tables": list(islice(self._workspace.files((".csv", ".xlsx")), _MAX_LISTED)),
        }

    def edit_job(self, file: str, text: str, changes: tuple[Change, ...] = ()) -> dict[str, Any]:
        """The new text, its values if it is valid TOML, and either its first fault or what a run would do.

        The server keeps no form: the browser sends the file's text with each call.
        """
        for change in changes:
            text = edited(text, change.keys, change.value)
        answer: dict[str, Any] = {"text": text, "values": None, "fault": None, "checked": None}
        try:
            answer["values"] = _values(text)
            job = self._files.read(file, text)
            self._files.confine_all(job)
            answer["checked"] = None if runs_code(job) else plain(check_job(job))
        except (ElogError, OSError) as error:
            key, message = (error.key, error.complaint) if isinstance(error, SettingError) else (None, str(error))
            answer["fault"] = {"key": key, "message": self._workspace.relative(message)}
        return answer

    def new_delivery(self, file: str, text: str) -> str:
        """A file for the form to suggest, to which neither this job nor another delivers."""
        return self._files.unused_delivery(file, text)

    def save_job(self, file: str, text: str, version: str | None = None) -> dict[str, str]:
        check_job_name(file)
        version = self._files.save(file, text, version)
        return {"version": version, "file": self._workspace.name(self._workspace.path(file))}

    def _summary(self, file: str, job: Job) -> dict[str, Any]:
        # Before the ledger is read, so that a runner that ends in between is not missed.
        is_launched, runs = self._launches.is_alive(job), list[Run]()
        if _has_ledger(job):
            with open_ledger(job) as ledger:
                runs = ledger.runs(_RUNS)
        schedule = job.plan.schedule
        is_scheduled = job.is_scheduled()
        starts = schedule.times_after(datetime.now(UTC)) if schedule and is_scheduled else iter(())
        return {
            "file": file,
            "name": job.name,
            "sources": {name: str(source.values.get("wrapper", "")) for name, source in job.sources.items()},
            "next": plain(next(starts, None)),
            "lacks_scheduler": schedule is not None and not is_scheduled,
            "runs": list(map(_described, runs)),
            "launched": is_launched,
            "refusal": self._launches.refusal(job, runs),
        }

    def _ledger(self, job: Job) -> Ledger:
        if _has_ledger(job):
            return open_ledger(job)
        raise UsageError(f"the job {job.name} has not run yet")

    def _page(self, file: str, run: int, number: int) -> FailedPage:
        with self._ledger(self._files.read(file)) as ledger:
            page = ledger.page(run, number)
        if page:
            return page
        raise UsageError(f"no page was kept for tuple {number}")


def _has_ledger(job: Job) -> bool:
    path = ledger_of(job).path
    return path is not None and path.exists()


def _described(run: Run) -> dict[str, Any]:
    counts = ("total", "done", "success", "failure", "error", "recovered", "retries", "loads")
    return {**plain(run), **{name: run.count(name) for name in counts}, "succeeded": run.succeeded}


def _values(text: str) -> Any:
    try:
        return plain(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"this is not valid TOML: {error}") from None


def _download(files: JobFiles, request: Request) -> Response:
    """A run's records, as a file for the browser to save."""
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
