"""The studio's routes."""

import hashlib
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from starlette.requests import Request
from starlette.responses import HTMLResponse

from elog.engine.builtins.registry import Registry
from elog.engine.context import Context, entered
from elog.engine.diagnostics import Diagnostic, ProgramError, Source, Span
from elog.engine.dom.objects import text_of
from elog.engine.page import RawPage
from elog.errors import ElogError, InputError, UsageError
from elog.frontends.cursor import cursor_at
from elog.frontends.lsp.completion import candidates
from elog.frontends.server.api import listed_wrappers
from elog.frontends.studio import conditions, corrections, fields, navigation, views
from elog.frontends.studio.fields import Placement
from elog.frontends.studio.pages import PAGE_SUFFIXES, OpenPages, StudioPage, parsed
from elog.frontends.studio.picks import Pick, snapshot, suggested_name
from elog.frontends.studio.runs import Runner, script_of
from elog.frontends.studio.workbench import Hints, Workbench, why
from elog.induction.rules.outline import outline_of
from elog.induction.templates import suggest
from elog.io.inputs.workspace import Workspace
from elog.wrappers import explain
from elog.wrappers.files import WRAPPER_SUFFIXES, is_flow, is_learned, read_source
from elog.wrappers.output.differences import PARTIAL, differences

_MAX_LISTED = 2000
_MAX_DIFFERENCES = 50
_MAX_OFFERS = 50
_PAGES_PER_FOLLOW = 12


@dataclass(frozen=True, slots=True)
class Work:
    """A wrapper as it stands in the editor, and the ids of the open pages. The one in view comes first."""

    text: str
    file: str | None = None
    pages: tuple[str, ...] = ()


class StudioApi:
    """It keeps no wrapper's text: the browser sends that with each call, and an edit answers with the new text."""

    def __init__(self, workspace: Workspace, registries: Sequence[Registry]) -> None:
        self.workspace = workspace
        self.runner = Runner(workspace, registries)
        self.pages = OpenPages(workspace, self.runner.trails)
        self.hints = Hints()
        self.lock = threading.Lock()
        """Held while a document is in use, since each has caches."""

    def files(self) -> dict[str, Any]:
        return {
            "pages": list(islice(self.workspace.files(PAGE_SUFFIXES), _MAX_LISTED)),
            "wrappers": listed_wrappers(self.workspace, _MAX_LISTED),
        }

    def session(self) -> dict[str, Any]:
        """A browser's tab may outlive its server, and meet one that has other pages open, or another folder."""
        folder = hashlib.sha256(os.fsencode(self.workspace.root)).hexdigest()[:16]
        return {"folder": folder, "open": list(self.pages), "types": list(self.runner.catalog.types)}

    def open_wrapper(self, file: str) -> dict[str, Any]:
        path = self.workspace.file(file)
        if is_flow(path):
            raise UsageError(f"{file} is a flow, and the studio runs no Python; open one of its wrappers")
        if path.suffix.lower() not in WRAPPER_SUFFIXES:
            raise UsageError("the name of a wrapper ends in .elog or .ocer")
        read = self.workspace.read(file)
        text = read_source(path).text if is_learned(path) else read.text
        return {"file": self.workspace.name(path), "text": text, "version": read.version, "learned": is_learned(path)}

    def save_wrapper(self, file: str, text: str, version: str | None = None) -> dict[str, Any]:
        file = completed_name(file, ".elog")
        path = self.workspace.path(file)
        if path.suffix.lower() != ".elog":
            raise UsageError("the name of a wrapper ends in .elog")
        return {"file": self.workspace.name(path), "version": self.workspace.write(file, text, version)}

    def open_page(self, name: str, browser: bool = False) -> dict[str, Any]:
        return _described(self.pages.open(name.strip(), browser=browser))

    def page_name(self, page: str) -> str:
        return self.pages.free_name(self.pages[page])

    def save_page(self, page: str, file: str, version: str | None = None) -> dict[str, Any]:
        return _described(self.pages.save(page, completed_name(file, ".html"), version))

    def close_page(self, page: str) -> None:
        self.pages.close(page)

    def tree(self, page: str, assets: bool = False) -> dict[str, Any]:
        with self.lock:
            return snapshot(outline_of(self.pages[page].document), with_assets=assets)

    def inspect(self, work: Work, pick: Pick, place: Placement | None = None) -> dict[str, Any]:
        """What a node is already, and what naming it would give."""
        with self._bench(work) as bench:
            text = pick.text(bench.page)
            matches = {
                one: bench.match_at(one, pick.node) for one in views.listed(bench.run) if one not in bench.run.loaders
            }
            places = fields.placements(bench, pick)
            name = fields.free_name(bench, suggested_name(bench.page, pick))
            found = {
                "text": text,
                "name": name,
                "matches": {one: node for one, node in matches.items() if node is not None},
                "places": [{**asdict(one), "label": one.label(bench)} for one in places],
            }
            try:
                place, after = fields.add_where_possible(bench, pick, name, [place] if place else places)
            except UsageError as error:
                return {**found, "place": asdict(place or places[0]), "obstacle": str(error)}
            return {**found, "place": asdict(place), "preview": _preview(after, name)}

    def add(
        self, work: Work, pick: Pick, name: str | None = None, place: Placement | None = None, type: str | None = None
    ) -> dict[str, Any]:
        """What is not given is as `inspect` has it."""
        with self._bench(work) as bench:
            pick.text(bench.page)
            name = name or fields.free_name(bench, suggested_name(bench.page, pick))
            if bench.script.is_standard(name) and name in bench.run.slots:
                return _edit(bench, corrections.widen(bench, name, pick), name)
            places = [place] if place else fields.placements(bench, pick)
            _, after = fields.add_where_possible(bench, pick, name, places, type)
            return _edit(bench, after, name)

    def narrow(self, work: Work, pattern: str, node: int) -> dict[str, Any]:
        with self._bench(work) as bench:
            return _edit(bench, corrections.narrow(bench, pattern, node), pattern)

    def widen(self, work: Work, pattern: str, pick: Pick) -> dict[str, Any]:
        with self._bench(work) as bench:
            return _edit(bench, corrections.widen(bench, pattern, pick), pattern)

    def conditions(self, work: Work, pattern: str, node: int) -> list[dict[str, Any]]:
        with self._bench(work) as bench:
            return [
                {
                    "kind": one.kind,
                    "label": one.label,
                    **_edit(bench, after, pattern),
                    "marks": views.marks_of(after.run, pattern),
                }
                for one, after in conditions.conditions(bench, pattern, node)
            ]

    def reshape(
        self, work: Work, pattern: str, name: str, cardinality: Literal["", "?", "*", "+"] | None, type: str | None
    ) -> dict[str, Any]:
        with self._bench(work) as bench:
            after = fields.reshape(bench, pattern, name, cardinality, type)
            return _edit(bench, after, pattern if name == bench.script.written_name(pattern) else name)

    def remove(self, work: Work, pattern: str) -> dict[str, Any]:
        with self._bench(work) as bench:
            return _edit(bench, fields.remove(bench, pattern), pattern)

    def mark_link(self, work: Work, node: int, kind: Literal["next", "detail"]) -> dict[str, Any]:
        """Makes the wrapper follow a link and its like, and opens the page that this one leads to."""
        with self._bench(work) as bench:
            link, request = navigation.link_at(bench, node)
        trail = self.pages[work.pages[0]].trail
        with trail.fetching() as fetch:
            (target,) = fetch([request])
        if not isinstance(target, RawPage):
            raise InputError(f"cannot load {request.url}: {target}")
        with self._bench(work) as bench:
            if kind == "next":
                document = parsed(target)
                after, pattern = navigation.with_next_link(bench, link, document)
                page = self.pages.keep(document, browser=trail.browser)
            else:
                after, pattern = navigation.with_detail_link(bench, link)
                held = next((one for one in after.run.extraction.documents.held if one.page is target), None)
                if held is None:
                    raise UsageError("this link leads to a page that the wrapper has already")
                page = self.pages.keep(held, trail=trail)
            edit = _edit(bench, after, pattern)
        if kind == "detail":  # what is marked there is then found on the others too
            self.follow(replace(work, text=edit["text"]))
        return {**edit, "page": _described(page)}

    def follow(self, work: Work) -> None:
        """Fetches the next few pages that the wrapper asks for, and tries again those that failed."""
        trail, room = self.pages[work.pages[0]].trail if work.pages else None, _PAGES_PER_FOLLOW
        if trail is None:
            raise UsageError("open a page first")
        trail.forget_failures()
        with trail.fetching() as fetch:
            while room:
                with self._bench(work) as bench:
                    wanted = bench.run.unfollowed[:room]
                if not wanted:
                    break
                room -= len(list(fetch(wanted)))

    def run(self, work: Work) -> dict[str, Any]:
        """A faulty text is no fault of the call: it gives diagnostics, and no `view`."""
        source = self._source(work)
        found, answer = self.runner.diagnostics(source), dict[str, Any](tokens=views.tokens(source.text))
        if work.pages and not any(one.severity == "error" for one in found):
            try:
                with self.lock:
                    run = self.runner.run(source, self.pages[work.pages[0]].document)
                    answer["view"] = views.view(run, self.runner.result(run))
            except ProgramError as error:
                found = error.diagnostics
            except ElogError as error:
                answer["failure"] = self.workspace.relative(str(error))
        return {**answer, "diagnostics": [self._diagnostic(one, source) for one in found]}

    def complete(self, work: Work, offset: int) -> dict[str, Any]:
        """Each offer replaces the text from `start` up to the offset. Offsets count code points."""
        source = self._source(work)
        path, cursor = Path(source.name), cursor_at(source.text, max(0, min(offset, len(source.text))))
        details: dict[str, str | None] = {}
        with suppress(ElogError):
            if cursor.inside:  # an import's completion lists a folder, which must lie in the workspace
                self.workspace.path(path.parent / cursor.word.rpartition("/")[0] if cursor.word[:1] != "/" else "/")
            for one in candidates(cursor, path, self.runner.link(source), self.runner.catalog):
                if one.word.lower().startswith(cursor.word.lower()):
                    details.setdefault(one.word, one.detail)
        offers = [{"word": word, "detail": detail} for word, detail in details.items()]
        return {"start": cursor.start, "offers": offers[:_MAX_OFFERS]}

    def why(self, work: Work, node: int, pattern: str | None = None) -> Any:
        with self._bench(work) as bench:
            return self._explained(why(bench, node, pattern).to_dict())

    def why_not(self, work: Work, target: str) -> Any:
        """For a pattern or a path in the output."""
        with self._bench(work) as bench:
            return self._explained(explain.why_not(bench.run.extraction, target).to_dict())

    def check(self, work: Work) -> list[dict[str, Any]]:
        """Each page's outcome, and where that departs from its labels."""
        return [self._checked(work, page) for page in work.pages if not self.pages[page].is_linked]

    def templates(self, page: str) -> list[dict[str, Any]]:
        opened, runner = self.pages[page], self.runner
        found = suggest(opened.page)
        with self.lock:
            runs = [runner.run(runner.source(one.source, None), opened.document) for one in found]
        return [{**asdict(one), "data": run.extraction.records.data} for one, run in zip(found, runs, strict=True)]

    def _source(self, work: Work) -> Source:
        return self.runner.source(work.text, work.file)

    @contextmanager
    def _bench(self, work: Work) -> Iterator[Workbench]:
        documents = [self.pages[page].document for page in work.pages]
        if not documents:
            raise UsageError("open a page first")
        with self.lock, entered(Context(document=documents[0])):
            bench = Workbench(
                self.runner, self.hints, script_of(self.runner.link(self._source(work))), work.file, documents
            )
            bench.check()
            yield bench

    def _checked(self, work: Work, page: str) -> dict[str, Any]:
        try:
            with self.lock:
                run = self.runner.run(self._source(work), self.pages[page].document)
                result = self.runner.result(run)
            labels, _ = self.pages.labels_of(self.pages[page])
        except ElogError as error:
            return {"id": page, "status": "error", "problems": [{"message": self.workspace.relative(str(error))}]}
        is_labelled = any(key == "_status" or not key.startswith("_") for key in labels)
        found = differences(labels, {**result.data, "_status": result.status})
        return {
            **views.outcome(result, run),
            "id": page,
            "counts": {pattern: run.count(pattern) for pattern in run.slots},
            "differences": [str(one) for one in found[:_MAX_DIFFERENCES]] if is_labelled else None,
            "partial": labels.get(PARTIAL) is True,
        }

    def _diagnostic(self, found: Diagnostic, source: Source) -> dict[str, Any]:
        span, message = found.span, found.message
        if span.source.name != source.name:
            span, message = Span(source, 0, 0), f"{span}: {message}"
        place = {"start": span.start, "end": span.end, "line": span.line}
        return {**place, "severity": found.severity, "message": self.workspace.relative(message), "hint": found.hint}

    def _explained(self, part: Any) -> Any:
        """With files named as in the workspace."""
        if isinstance(part, dict):
            return {key: self._explained(value) for key, value in part.items()}
        if isinstance(part, list):
            return list(map(self._explained, part))
        return self.workspace.relative(part) if isinstance(part, str) else part


def _described(page: StudioPage) -> dict[str, Any]:
    return {
        "id": page.id,
        "name": page.name,
        "file": page.file,
        "browser": page.trail.browser,
        "linked": page.is_linked,
    }


def completed_name(name: str, suffix: str) -> str:
    """A file's name, with the suffix unless it has one that says what it is."""
    name = name.strip()
    if not Path(name).stem or name.endswith("/"):
        raise UsageError("type a name for the file")
    is_typed = name.lower().endswith((*PAGE_SUFFIXES, *WRAPPER_SUFFIXES, ".json", ".py"))
    return name if is_typed else name.rstrip(".") + suffix


def _edit(before: Workbench, after: Workbench, pattern: str) -> dict[str, Any]:
    after.check()
    text = after.script.laid_out_like(before.script).text
    return {"text": text, "pattern": pattern, "before": before.run.count(pattern), "after": after.run.count(pattern)}


def _preview(bench: Workbench, name: str) -> dict[str, Any]:
    run, parent = bench.run, bench.run.parent(name)
    return {
        "type": run.field(name).type,
        "values": [text_of(value)[:200] for value in run.instances(name)[:3]],
        "marks": views.marks_of(run, name),
        "records": views.marks_of(run, parent) if parent in run.slots else [],
    }


def frame(request: Request) -> HTMLResponse:
    """An empty document, for a page's tree to be built in. Only with `assets` may anything be loaded."""
    web = " http: https:" * ("assets" in request.query_params)
    policy = (
        f"sandbox allow-same-origin; default-src 'none'; style-src 'unsafe-inline'{web}; img-src data:{web}; "
        f"font-src data:{web}; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    )
    headers = {"Content-Security-Policy": policy, "X-DNS-Prefetch-Control": "off"}
    return HTMLResponse("<!DOCTYPE html>" * ("quirks" not in request.query_params) + "<html></html>", headers=headers)
