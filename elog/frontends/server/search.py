"""The search screen's routes. A search runs in a thread, and the page asks for what has arrived."""

import io
import secrets
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from threading import Condition, Lock, Thread
from typing import Any

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Route

from elog.engine.builtins.registry import Registry
from elog.errors import ElogError, UsageError
from elog.federation import Answer, Hit, SourceReport
from elog.federation.answers import Search
from elog.federation.hits import sorted_by, wanted_words
from elog.federation.output import columns_of, gaps_in, headline, operator_hint, texts_by_name, write_hits
from elog.federation.saved import SavedQuery
from elog.federation.sources import kind_of, tables_of
from elog.frontends.server.api import api_routes
from elog.frontends.server.search_files import open_federation, read_search_file, saved_queries, search_files
from elog.io.inputs.workspace import Workspace
from elog.text import clipped
from elog.wrappers.output.writers import FORMATS
from elog.wrappers.sites.queries import parse_query

_KEPT_SEARCHES = 20
_HITS_ON_A_PAGE = 50
_LONGEST_VALUE = 600
_POLL_SECONDS = 1


def search_routes(workspace: Workspace, registries: Sequence[Registry]) -> list[BaseRoute]:
    searches = Searches()
    download = Route("/hits/{id}.{format}", partial(_download, searches))
    return [download, *api_routes(workspace, SearchApi(workspace, registries, searches))]


class RunningSearch:
    """`step` counts the changes to its answer: each source's report, and then the clusters."""

    def __init__(self, search: Search, asked: SavedQuery) -> None:
        self.asked, self.names = asked, search.names
        self.changed = Condition()
        self.answer, self.step, self.is_done = Answer([], []), 0, False
        self.fault: str | None = None
        Thread(target=self._run, args=(search,), daemon=True).start()

    def _run(self, search: Search) -> None:
        reports: list[SourceReport] = []
        try:
            for report in search.ask():
                reports.append(report)
                self._publish(search.answer(reports))
            self._publish(search.answer(reports, clusters=True), is_done=True)
        except Exception as error:  # or the page would wait for ever
            self.fault = str(error) or type(error).__name__
            self._publish(Answer([], []), is_done=True)

    def _publish(self, answer: Answer, *, is_done: bool = False) -> None:
        with self.changed:
            self.answer, self.step, self.is_done = answer, self.step + 1, is_done
            self.changed.notify_all()


class Searches:
    """The latest ones."""

    def __init__(self) -> None:
        self._kept: dict[str, RunningSearch] = {}
        self._lock = Lock()

    def add(self, search: RunningSearch) -> str:
        id = secrets.token_hex(8)
        with self._lock:
            self._kept = dict(list(self._kept.items())[1 - _KEPT_SEARCHES :]) | {id: search}
        return id

    def get(self, id: str) -> RunningSearch:
        found = self._kept.get(id)
        if found is None:
            raise UsageError("the server no longer has these results; search again")
        return found

    def finished(self, id: str) -> RunningSearch:
        found = self.get(id)
        if found.fault or not found.is_done:
            raise UsageError(found.fault or "the search is still running")
        return found


class SearchApi:
    def __init__(self, workspace: Workspace, registries: Sequence[Registry], searches: Searches) -> None:
        self._workspace, self._registries, self._searches = workspace, registries, searches

    def files(self) -> dict[str, Any]:
        workspace = self._workspace
        saved = [
            {"name": name, "file": workspace.name(workspace.path(own.file)), "query": own.query, "sources": own.sources}
            for name, own in saved_queries(workspace)
        ]
        return {"files": list(map(self._file, search_files(workspace))), "saved": saved}

    def _file(self, name: str) -> dict[str, Any]:
        try:
            tables = tables_of(read_search_file(self._workspace, name))
            return {"name": name, "sources": [{"name": own, "kind": kind_of(table)} for own, table in tables.items()]}
        except (ElogError, OSError) as error:
            return {"name": name, "sources": [], "fault": self._workspace.relative(str(error))}

    def start(self, file: str, query: str, sources: tuple[str, ...] = ()) -> str:
        search = Search(open_federation(self._workspace, file, self._registries), query, sources)
        return self._searches.add(RunningSearch(search, SavedQuery(self._workspace.path(file), query, sources)))

    def results(
        self, id: str, after: int = -1, cluster: str | None = None, sort: str | None = None, offset: int = 0
    ) -> dict[str, Any]:
        """One page of hits. It first waits a moment for a step beyond `after`."""
        search = self._searches.get(id)
        with search.changed:
            search.changed.wait_for(lambda: search.step > after or search.is_done, _POLL_SECONDS)
            answer, step, is_done = search.answer, search.step, search.is_done
        if search.fault:
            raise UsageError(search.fault)
        hits = _chosen(answer, cluster, sort)
        return {
            "step": step,
            "is_done": is_done,
            "asked": search.names,
            "reports": list(map(self._report, answer.reports)),
            "clusters": [{"label": own.label, "count": len(own.hits)} for own in answer.clusters],
            "fields": columns_of(answer.hits),
            "words": sorted(wanted_words(parse_query(search.asked.query))),
            "total": len(answer.hits),
            "count": len(hits),
            "page_size": _HITS_ON_A_PAGE,
            "hits": list(map(_shown, hits[offset : offset + _HITS_ON_A_PAGE])),
            "hint": None if answer.hits else operator_hint(search.asked.query),
        }

    def _report(self, report: SourceReport) -> dict[str, Any]:
        problems = list(map(self._workspace.relative, report.problems))
        facts = {"found": len(report.found), "seconds": report.seconds, "problems": problems}
        return {"source": report.source, "status": report.status, **facts}

    def save(self, id: str, file: str, schedule: str | None = None) -> str:
        """As a job, which replaces no file."""
        search, path = self._searches.finished(id), self._workspace.path(file)
        if schedule:
            from elog.jobs.plan import check_cron

            check_cron(schedule)
        self._workspace.write(file, search.asked.narrowed(search.answer.reports).job_text(path, schedule), None)
        return self._workspace.name(path)


def _chosen(answer: Answer, cluster: str | None, sort: str | None) -> list[Hit]:
    hits = [hit for hit in answer.hits if cluster in (None, hit.cluster)]
    # Copies, as sorting also reorders each hit's records.
    copies = [replace(hit, records=list(hit.records)) for hit in hits] if sort else []
    return sorted_by(copies, sort.removeprefix("-"), descending=sort[0] == "-") if sort else hits


def _shown(hit: Hit) -> dict[str, Any]:
    """Values go as text, since JavaScript would round a long number."""
    title, details = headline(hit)
    others = [
        {"source": own.pop("_source"), "values": _pairs(texts_by_name(own))} for own in hit.to_dict().get("_others", ())
    ]
    return {
        "title": clipped(title, _LONGEST_VALUE),
        "values": _pairs(details),
        "sources": hit.sources,
        "others": others,
    }


def _pairs(texts: dict[str, str]) -> list[tuple[str, str]]:
    """A link is of use only if it is whole."""
    return [(name, clipped(text, _LONGEST_VALUE) if " " in text else text) for name, text in texts.items()]


def _download(searches: Searches, request: Request) -> Response:
    format, stream = request.path_params["format"], io.BytesIO()
    if format not in FORMATS:
        return PlainTextResponse(f"The formats are: {', '.join(FORMATS)}.", 404)
    try:
        answer = searches.finished(request.path_params["id"]).answer
        hits = _chosen(answer, request.query_params.get("cluster"), request.query_params.get("sort"))
        write_hits(hits, format, stream, gaps_in(answer.reports))
    except ElogError as error:
        return PlainTextResponse(str(error), 400)
    return Response(stream.getvalue(), 200, {"Content-Disposition": "attachment"}, "application/octet-stream")
