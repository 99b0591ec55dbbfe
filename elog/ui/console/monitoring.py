"""What the ledgers tell: jobs, runs, tuples, workers and health."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from elog.authoring.pages import PAGE_SUFFIXES
from elog.authoring.snapshot import snapshot
from elog.dom.decoding import decode
from elog.errors import ElogError, UsageError
from elog.finding.outline import outline_of
from elog.jobs import Job, Ledger, Run
from elog.jobs.outcomes import FailedPage
from elog.page import RawPage
from elog.searching import document_of
from elog.ui.console.launcher import Launcher
from elog.ui.job_files import JobFiles
from elog.ui.plain import plain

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
