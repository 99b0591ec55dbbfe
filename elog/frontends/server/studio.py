"""The Studio's routes."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any, Literal

from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import BaseRoute, Route

from elog.engine.context import Context, entered
from elog.engine.diagnostics import Diagnostic, ProgramError, Source
from elog.engine.dom.objects import text_of
from elog.errors import ElogError, UsageError
from elog.frontends.server.sections import Section, Site, calls
from elog.frontends.studio import corrections, editor_aids, fields, questions, review
from elog.frontends.studio import corrections as conditions
from elog.frontends.studio import fields as reshaping
from elog.frontends.studio import pages as labelling
from elog.frontends.studio.fields import Placement
from elog.frontends.studio.pages import PAGE_SUFFIXES, OpenPages, StudioPage, labels_of
from elog.frontends.studio.picks import Pick, snapshot, suggested_name
from elog.frontends.studio.runs import Runner, marks_of, outcome, view
from elog.frontends.studio.script import WrapperText
from elog.frontends.studio.workbench import Hints, Workbench
from elog.induction.rules.outline import outline_of
from elog.induction.templates import suggest
from elog.maintenance.repair.outcome import Mode, Repair
from elog.wrappers.files import WRAPPER_SUFFIXES, is_companion, is_flow, is_learned, read_source
from elog.wrappers.output.differences import differences

# What the studio's calls share. A wrapper's text is not part of it: the browser sends that with each call.


@dataclass(frozen=True, slots=True)
class Work:
    """A wrapper as it stands in the editor, and the ids of the open pages. The one in view comes first."""

    text: str
    file: str | None = None
    pages: tuple[str, ...] = ()


class Desk:
    def __init__(self, site: Site) -> None:
        self.workspace = site.workspace
        self.runner = Runner(site.workspace, site.registries)
        self.pages = OpenPages(site.workspace)
        self.memory = Hints()
        self.lock = threading.Lock()
        """Held while a document is in use, since each has caches."""

    def source(self, work: Work) -> Source:
        return self.runner.source(work.text, work.file)

    @contextmanager
    def bench(self, work: Work) -> Iterator[Workbench]:
        if not (documents := [self.pages[page].document for page in work.pages]):
            raise UsageError("open a page first")
        with self.lock, entered(Context(document=documents[0])):
            bench = Workbench(self.runner, self.memory, WrapperText(self.source(work).text), work.file, documents)
            bench.check()
            yield bench


# Opening and saving wrappers and pages.


MAX_LISTED = 2000


@dataclass(frozen=True)
class Files:
    desk: Desk

    def files(self) -> dict[str, Any]:
        workspace = self.desk.workspace
        wrappers = (name for name in workspace.files(WRAPPER_SUFFIXES) if not is_companion(workspace.path(name)))
        return {
            "pages": list(islice(workspace.files(PAGE_SUFFIXES), MAX_LISTED)),
            "wrappers": list(islice(wrappers, MAX_LISTED)),
            "types": list(self.desk.runner.catalog.types),
        }

    def open_wrapper(self, file: str) -> dict[str, Any]:
        workspace = self.desk.workspace
        if is_flow(path := workspace.file(file)):
            raise UsageError(f"{file} is a flow, and the studio runs no Python; open one of its wrappers")
        if path.suffix.lower() not in WRAPPER_SUFFIXES:
            raise UsageError("the name of a wrapper ends in .elog or .ocer")
        read = workspace.read(file)
        text = read_source(path).text if is_learned(path) else read.text
        return {"file": workspace.name(path), "text": text, "version": read.version, "learned": is_learned(path)}

    def save_wrapper(self, file: str, text: str, version: str | None = None) -> dict[str, Any]:
        workspace = self.desk.workspace
        if (path := workspace.path(file)).suffix.lower() != ".elog":
            raise UsageError("the name of a wrapper ends in .elog")
        return {"file": workspace.name(path), "version": workspace.write(file, text, version)}

    def open_page(self, name: str, browser: bool = False) -> dict[str, Any]:
        return _described(self.desk.pages.open(name.strip(), browser=browser))

    def save_page(self, page: str, file: str, version: str | None = None) -> dict[str, Any]:
        return _described(self.desk.pages.save(page, file, version))

    def close_page(self, page: str) -> None:
        self.desk.pages.close(page)

    def tree(self, page: str, assets: bool = False) -> dict[str, Any]:
        with self.desk.lock:
            return snapshot(outline_of(self.desk.pages[page].document), with_assets=assets)


def _described(page: StudioPage) -> dict[str, Any]:
    return {"id": page.id, "name": page.name, "file": page.file}


# The gestures. Each takes the wrapper's text, and gives the text after it.


@dataclass(frozen=True)
class Pointing:
    desk: Desk

    def inspect(self, work: Work, pick: Pick, place: Placement | None = None) -> dict[str, Any]:
        """What a node is already, and what naming it would give."""
        with self.desk.bench(work) as bench:
            text = pick.text(bench.page)
            matches = {name: bench.match_at(name, pick.node) for name in bench.run.program.parents}
            places = fields.placements(bench, pick)
            found = {
                "text": text,
                "name": fields.free_name(bench, suggested_name(bench.page, pick)),
                "matches": {name: node for name, node in matches.items() if node is not None},
                "places": [{**asdict(one), "label": one.label} for one in places],
            }
            try:
                place, after = fields.tried(bench, pick, str(found["name"]), [place] if place else places)
            except UsageError as error:
                return {**found, "place": asdict(place or places[0]), "obstacle": str(error)}
            return {**found, "place": asdict(place), "preview": _preview(after, str(found["name"]))}

    def add(
        self, work: Work, pick: Pick, name: str | None = None, place: Placement | None = None, type: str | None = None
    ) -> dict[str, Any]:
        """What is not given is as `inspect` has it."""
        with self.desk.bench(work) as bench:
            pick.text(bench.page)
            name = name or fields.free_name(bench, suggested_name(bench.page, pick))
            _, after = fields.tried(bench, pick, name, [place] if place else fields.placements(bench, pick), type)
            return _edit(bench, after, name)

    def narrow(self, work: Work, pattern: str, node: int) -> dict[str, Any]:
        with self.desk.bench(work) as bench:
            return _edit(bench, corrections.narrow(bench, pattern, node), pattern)

    def widen(self, work: Work, pattern: str, pick: Pick) -> dict[str, Any]:
        with self.desk.bench(work) as bench:
            return _edit(bench, corrections.widen(bench, pattern, pick), pattern)

    def conditions(self, work: Work, pattern: str, node: int) -> list[dict[str, Any]]:
        with self.desk.bench(work) as bench:
            return [
                {
                    "kind": one.kind,
                    "label": one.label,
                    **_edit(bench, after, pattern),
                    "marks": marks_of(after.run, pattern),
                }
                for one, after in conditions.conditions(bench, pattern, node)
            ]

    def reshape(
        self, work: Work, pattern: str, name: str, cardinality: Literal["", "?", "*", "+"] | None, type: str | None
    ) -> dict[str, Any]:
        with self.desk.bench(work) as bench:
            return _edit(bench, reshaping.reshape(bench, pattern, name, cardinality, type), name)

    def remove(self, work: Work, pattern: str) -> dict[str, Any]:
        with self.desk.bench(work) as bench:
            return _edit(bench, reshaping.remove(bench, pattern), pattern)


def _edit(before: Workbench, after: Workbench, pattern: str) -> dict[str, Any]:
    after.check()
    text = after.script.laid_out_like(before.script).text
    return {"text": text, "pattern": pattern, "before": before.run.count(pattern), "after": after.run.count(pattern)}


def _preview(bench: Workbench, name: str) -> dict[str, Any]:
    run = bench.run
    return {
        "type": run.field(name).type,
        "values": [text_of(value)[:200] for value in run.instances(name)[:3]],
        "marks": marks_of(run, name),
        "records": marks_of(run, parent) if (parent := run.parent(name)) in run.slots else [],
    }


# Running the text in the editor, and asking about it.


MAX_DIFFERENCES = 50


@dataclass(frozen=True)
class Running:
    desk: Desk

    def run(self, work: Work) -> dict[str, Any]:
        """A faulty text is no fault of the call: it gives diagnostics, and no `view`."""
        desk, source = self.desk, self.desk.source(work)
        found, answer = desk.runner.diagnostics(source), dict[str, Any](tokens=editor_aids.tokens(source.text))
        if work.pages and not any(one.severity == "error" for one in found):
            try:
                with desk.lock:
                    run = desk.runner.run(source, desk.pages[work.pages[0]].document)
                    answer["view"] = view(run, desk.runner.result(run))
            except ProgramError as error:
                found = error.diagnostics
            except ElogError as error:
                answer["failure"] = desk.workspace.relative(str(error))
        return {**answer, "diagnostics": [self._diagnostic(one, source) for one in found]}

    def complete(self, work: Work, offset: int) -> dict[str, Any]:
        return editor_aids.completions(self.desk.runner, self.desk.source(work), offset)

    def why(self, work: Work, node: int, pattern: str | None = None) -> Any:
        with self.desk.bench(work) as bench:
            return self._explained(questions.why(bench, node, pattern).to_dict())

    def why_not(self, work: Work, target: str) -> Any:
        """For a pattern or a path in the output."""
        with self.desk.bench(work) as bench:
            return self._explained(questions.why_missing(bench, target).to_dict())

    def check(self, work: Work) -> list[dict[str, Any]]:
        """Each page's outcome, and where that departs from its labels."""
        return [self._checked(work, page) for page in work.pages]

    def templates(self, page: str) -> list[dict[str, Any]]:
        opened, runner = self.desk.pages[page], self.desk.runner
        found = suggest(opened.page)
        with self.desk.lock:
            runs = [runner.run(runner.source(one.source, None), opened.document) for one in found]
        return [{**asdict(one), "data": run.extraction.records.data} for one, run in zip(found, runs, strict=True)]

    def _checked(self, work: Work, page: str) -> dict[str, Any]:
        desk = self.desk
        try:
            with desk.lock:
                run = desk.runner.run(desk.source(work), desk.pages[page].document)
                result = desk.runner.result(run)
            labels, version = labels_of(desk.workspace, desk.pages[page])
        except ElogError as error:
            return {"id": page, "status": "error", "problems": [{"message": desk.workspace.relative(str(error))}]}
        found = differences(labels, {**result.data, "_status": result.status})
        return {
            **outcome(result),
            "id": page,
            "counts": {pattern: run.count(pattern) for pattern in run.slots},
            "differences": [str(one) for one in found[:MAX_DIFFERENCES]] if version else None,
        }

    def _diagnostic(self, found: Diagnostic, source: Source) -> dict[str, Any]:
        is_here, span = found.span.source.name == source.name, found.span
        message = self.desk.workspace.relative(found.message if is_here else f"{span}: {found.message}")
        place = (
            {"start": span.start, "end": span.end, "line": span.line} if is_here else {"start": 0, "end": 0, "line": 1}
        )
        return {**place, "severity": found.severity, "message": message, "hint": found.hint}

    def _explained(self, part: Any) -> Any:
        """With files named as in the workspace."""
        if isinstance(part, dict):
            return {key: self._explained(value) for key, value in part.items()}
        if isinstance(part, list):
            return list(map(self._explained, part))
        return self.desk.workspace.relative(part) if isinstance(part, str) else part


# Labels, learning and repair.


@dataclass(frozen=True)
class Teaching:
    desk: Desk
    proposals: dict[str, Repair] = field(default_factory=dict)
    """The last one, by its id: what is accepted must be what was reviewed."""

    def labels(self, page: str) -> dict[str, Any]:
        labels, version = labelling.labels_of(self.desk.workspace, self.desk.pages[page])
        return {"data": {key: value for key, value in labels.items() if not key.startswith("_")}, "version": version}

    def label(self, page: str, version: str | None, path: str, pick: Pick | None) -> dict[str, Any]:
        """Without a pick, the label is removed."""
        workspace, opened = self.desk.workspace, self.desk.pages[page]
        labels = labelling.labels_to_change(workspace, opened, version)
        if pick:
            with self.desk.lock:
                value = pick.value(outline_of(opened.document))
            labelling.set_label(labels, path, value)
        else:
            labelling.remove_label(labels, path)
        labelling.store(workspace, opened, labels, version)
        return self.labels(page)

    def label_from_output(self, work: Work, version: str | None) -> dict[str, Any]:
        with self.desk.bench(work) as bench:
            workspace, opened = self.desk.workspace, self.desk.pages[work.pages[0]]
            old = labelling.labels_to_change(workspace, opened, version)
            notes = {key: value for key, value in old.items() if key.startswith("_")}
            labelling.store(workspace, opened, {**self.desk.runner.result(bench.run).data, **notes}, version)
        return self.labels(work.pages[0])

    def learn(self, pages: list[str], file: str, partial: bool = False, version: str | None = None) -> dict[str, Any]:
        opened = [self.desk.pages[page] for page in pages]
        return {"summary": labelling.learn(self.desk.workspace, opened, file, version, partial=partial)}

    def repair(self, file: str, pages: list[str], mode: Mode | None = None) -> dict[str, Any]:
        opened = [self.desk.pages[page] for page in pages]
        proposal = review.propose(self.desk.runner, file, opened, mode)
        self.proposals.clear()
        self.proposals[key := secrets.token_hex(8)] = proposal
        with self.desk.lock:
            return {**review.review(self.desk.runner, proposal, opened), "id": key}

    def accept_repair(self, id: str) -> dict[str, Any]:
        if (proposal := self.proposals.pop(id, None)) is None:
            raise UsageError("this repair is no longer open; propose it again")
        kept = proposal.apply()
        return {"kept": kept and self.desk.workspace.name(kept)}


# The Studio's routes.


def _frame(request: Request) -> HTMLResponse:
    """An empty document, for a page's tree to be built in. Only with `assets` may anything be loaded."""
    web = " http: https:" * ("assets" in request.query_params)
    policy = (
        f"sandbox allow-same-origin; default-src 'none'; style-src 'unsafe-inline'{web}; img-src data:{web}; "
        f"font-src data:{web}; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    )
    headers = {"Content-Security-Policy": policy, "X-DNS-Prefetch-Control": "off"}
    return HTMLResponse("<!DOCTYPE html>" * ("quirks" not in request.query_params) + "<html></html>", headers=headers)


def _routes(site: Site) -> list[BaseRoute]:
    desk = Desk(site)
    groups = (Files(desk), Running(desk), Pointing(desk), Teaching(desk))
    return [Route("/frame", _frame), *calls(site, *groups)]


SECTION = Section("studio", "Studio", _routes)
