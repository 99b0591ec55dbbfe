"""A job with a `[search]`: each source is one tuple, which the runner does itself, as workers have no disk."""

import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread

from elog.engine.model import Field, Model
from elog.engine.runtime.records import Problem
from elog.federation import SourceReport, read_federation
from elog.federation.answers import Search
from elog.federation.hits import SourceRecord
from elog.federation.saved import SavedQuery
from elog.io.settings import SettingsTable
from elog.jobs.bundles import Task, TupleOutcome
from elog.jobs.ledger.reader import StoredResult
from elog.jobs.ledger.writer import RunWriter, Wrappers
from elog.jobs.plan import Plan
from elog.wrappers.result import Result

INPUT_NAMES = ("query",)
_USUAL_TIMEOUT = 300
"""Nobody is waiting."""
_POLL_SECONDS = 0.5
_MAX_PROBLEM_LENGTH = 1000


class JobSearch:
    def __init__(self, table: SettingsTable) -> None:
        self.saved = SavedQuery.parse(table)
        with table.blaming("file"):
            self.federation = read_federation(self.saved.file)
        with table.blaming("query"):
            Search(self.federation, self.saved.query)
        with table.blaming("sources"):
            self.names = Search(self.federation, self.saved.query, self.saved.sources).names
        self._version = hashlib.sha256(self.federation.settings.text.encode()).hexdigest()[:16]

    def tuples(self) -> Iterator[tuple[str, dict[str, str]]]:
        return ((name, {"query": self.saved.query}) for name in self.names)

    def wrappers(self) -> Wrappers:
        return {name: (self._version, _model(self.federation.sources[name].fields)) for name in self.names}

    def run(self, writer: RunWriter, plan: Plan, on_poll: Callable[[], object]) -> None:
        """Returns when every tuple is done, or the run is cancelled."""
        arrivals = SimpleQueue[tuple[Task, SourceReport]]()

        def ask(query: str, tasks: dict[str, Task]) -> None:
            try:
                for report in Search(self.federation, query, list(tasks)).ask(self.saved.timeout or _USUAL_TIMEOUT):
                    arrivals.put((tasks.pop(report.source), report))
            except Exception as error:  # such as a field that the database turns out not to have
                for name, task in tasks.items():
                    arrivals.put((task, SourceReport(name, "skipped", [], 0, 0, [str(error)])))

        while writer.ledger.run(writer.run).missing() and not writer.is_cancelled():
            on_poll()
            due = {name: task for name in self.names for task in writer.claim(name, 1)}
            if due:
                # The run's own query, which an edit of the job's file does not change.
                Thread(target=ask, args=(next(iter(due.values())).inputs["query"], due), daemon=True).start()
            with suppress(Empty):
                self._store(*arrivals.get(timeout=_POLL_SECONDS), writer, plan)

    def _store(self, task: Task, report: SourceReport, writer: RunWriter, plan: Plan) -> None:
        model = _model(list(report.found[0].row) if report.found else ())
        if report.found:  # a table's columns are known only now
            writer.use({report.source: (self._version, model)})
        problems = [Problem("source", None, problem) for problem in report.problems]
        errors, violations = ([], problems) if report.status == "partial" else (problems, [])
        data = {"hit": [{**found.row, "_key": found.key} for found in report.found]}
        result = Result(model, data, report.source, errors, violations)
        outcome = TupleOutcome(task, result.status, result.to_json(), time.time() - report.seconds)
        outcome.problem = "; ".join(report.problems)[:_MAX_PROBLEM_LENGTH] or None
        outcome.is_down = report.status in ("slow", "error")
        outcome.seconds, outcome.loads = report.seconds, report.requests
        writer.store(report.source, self._version, [outcome], plan)


def _model(fields: Sequence[str]) -> Model:
    return Model((Field("hit", "hit", "*", fields=tuple(Field(name, name, "?", "any") for name in fields)),))


def found_in(result: StoredResult) -> list[SourceRecord]:
    """A stored tuple's records, as its source gave them."""
    return [
        SourceRecord(result.source, rank, {name: value for name, value in hit.items() if name != "_key"}, hit["_key"])
        for rank, hit in enumerate(result.record["hit"])
    ]
