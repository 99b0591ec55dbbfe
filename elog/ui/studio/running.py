"""Running the text in the editor, and asking about it."""

from dataclasses import asdict, dataclass
from typing import Any

from elog.authoring import asking, typing_aids
from elog.authoring.pages import labels_of
from elog.authoring.runs import outcome, view
from elog.diagnostics import Diagnostic, ProgramError, Source
from elog.errors import ElogError
from elog.output.differences import differences
from elog.suggesting import suggest
from elog.ui.studio.desk import Desk, Work

MAX_DIFFERENCES = 50


@dataclass(frozen=True)
class Running:
    desk: Desk

    def run(self, work: Work) -> dict[str, Any]:
        """A faulty text is no fault of the call: it gives diagnostics, and no `view`."""
        desk, source = self.desk, self.desk.source(work)
        found, answer = desk.runner.diagnostics(source), dict[str, Any](tokens=typing_aids.tokens(source.text))
        if work.pages and not any(one.severity == "error" for one in found):
            try:
                with desk.lock:
                    answer["view"] = view(desk.runner.run(source, desk.pages[work.pages[0]].document))
            except ProgramError as error:
                found = error.diagnostics
            except ElogError as error:
                answer["failure"] = desk.workspace.relative(str(error))
        return {**answer, "diagnostics": [self._diagnostic(one, source) for one in found]}

    def complete(self, work: Work, offset: int) -> dict[str, Any]:
        return typing_aids.completions(self.desk.runner, self.desk.source(work), offset)

    def why(self, work: Work, node: int, pattern: str | None = None) -> Any:
        with self.desk.bench(work) as bench:
            return self._explained(asking.why(bench, node, pattern).to_dict())

    def why_not(self, work: Work, target: str) -> Any:
        """For a pattern or a path in the output."""
        with self.desk.bench(work) as bench:
            return self._explained(asking.why_missing(bench, target).to_dict())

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
            labels, version = labels_of(desk.workspace, desk.pages[page])
        except ElogError as error:
            return {"id": page, "status": "error", "problems": [{"message": desk.workspace.relative(str(error))}]}
        result = outcome(run)
        found = differences(labels, {**run.extraction.records.data, "_status": result["status"]})
        return {
            **result,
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
