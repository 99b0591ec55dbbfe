"""What runs in a worker: batches of tuples, from bundles that it holds in memory for as long as their runner lives."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import TYPE_CHECKING

from distributed import Worker, WorkerPlugin, get_worker

from elog.errors import ExtractionError
from elog.io.http.client import Client
from elog.io.http.errors import FetchError
from elog.io.http.gate import Gate
from elog.io.http.session import Fetched, Visit
from elog.jobs.bundles import MAX_PAGE_BYTES, BatchReport, Bundle, FailedPage, Task, TupleOutcome
from elog.jobs.cluster.gate import WorkerGate
from elog.jobs.dataflow.tables import TableRoute
from elog.wrappers.output.serialization import to_json
from elog.wrappers.output.writer import Record
from elog.wrappers.result import Result
from elog.wrappers.sites.adapter import Adapter
from elog.wrappers.sites.params import DISTINCT

if TYPE_CHECKING:
    from elog.io.browser.pool import Browsers

# One tuple's run on a worker.


_PASSING = ("browser", "time")
_MAX_PROBLEM_LENGTH = 1000
_MAX_DATAFLOW_PROBLEMS = 20


class WatchedClient(Client):
    """A source's client, with its connections, browsers and robots.txt, as one tuple uses it."""

    def __init__(self, shared: Client, gate: Gate) -> None:
        _ = shared.fetcher(), shared.user_agent  # made once, and not for each tuple
        vars(self).update(vars(shared))
        self._shared, self.gate = shared, gate
        self.loads = 0
        self.latest: Fetched | None = None
        self.met_outage = False
        self.under_way = set[int]()

    def browsers(self) -> "Browsers":
        return self._shared.browsers()

    def visit(self, visit: Visit) -> Fetched:
        return self._watched(super().visit, visit)

    def relay(self, visit: Visit) -> Fetched:
        """A browser's request. Only one for a page counts."""
        is_page = visit.relayed and visit.relayed.role == "page"
        return self._watched(super().relay, visit) if is_page else super().relay(visit)

    def _watched(self, fetch: Callable[[Visit], Fetched], visit: Visit) -> Fetched:
        self.under_way.add(id(visit))
        try:
            fetched = fetch(visit)
        except FetchError as error:
            self.met_outage |= error.trouble == "down"
            raise
        finally:
            self.under_way.discard(id(visit))
        with self._lock:
            self.loads, self.latest = self.loads + 1, fetched
        return fetched

    def failed_page(self, adapter: Adapter) -> FailedPage | None:
        if (page := self.latest) is None:
            return None
        text = page.body[:MAX_PAGE_BYTES].decode(errors="surrogateescape")
        body = adapter.secrets.hidden(text, DISTINCT).encode(errors="surrogateescape")
        url, is_cut = adapter.secrets.hidden(page.url), len(page.body) > MAX_PAGE_BYTES
        return FailedPage(url, page.headers.get("content-type"), body, is_cut)


def outcome_of(
    task: Task, inputs: Mapping[str, str], result: Result, adapter: Adapter, routes: Sequence[TableRoute] = ()
) -> TupleOutcome:
    """An error's data may be incomplete, so it gives no rows. A fault in the dataflow makes a success a failure."""
    record, troubles = adapter.record(result), list[tuple[str, str]]()
    model, routes = adapter.wrapper.model, routes if result.status != "error" else ()
    rows = {route.table: list(route.rows(model, record, inputs, troubles)) for route in routes}
    if troubles:
        own = [{"code": "dataflow", "field": place, "message": text} for place, text in troubles]
        problems = [*record.get("_problems", ()), *own[:_MAX_DATAFLOW_PROBLEMS]]
        record = {**record, "_status": "failure", "_problems": problems}
    status, text, is_down = record["_status"], to_json(record), any(p.code in _PASSING for p in result.problems)
    return TupleOutcome(task, status, text, time.time(), _problem(record), is_down, result.recovered, rows=rows)


def _problem(record: Record) -> str | None:
    if not record.get("_problems"):
        return None
    first, *others = record["_problems"]
    text = ": ".join(filter(None, (first["field"], first["message"]))) + f" (and {len(others)} more)" * bool(others)
    return (text + (f"; why: {first['why']}" if first.get("why") else ""))[:_MAX_PROBLEM_LENGTH]


# What runs in a worker: batches of tuples, from bundles that it holds in memory for as long as their runner lives.


_GRACE = 1.0


class TimeLimitError(ExtractionError):
    code = "time"


class WorkerError(ExtractionError):
    code = "worker"


@dataclass(frozen=True, slots=True)
class _Tools:
    adapter: Adapter
    routes: Sequence[TableRoute]
    client: Client


class Kit(WorkerPlugin):
    """Dask hands it to each worker, also to one that joins later. Secrets travel in it, and never in a task."""

    def __init__(self, bundles: Mapping[str, Bundle], time_limit: float) -> None:
        self.bundles, self.time_limit = bundles, time_limit

    def setup(self, worker: Worker) -> None:
        self._tools, self._lock, self.is_closed = dict[str, _Tools](), Lock(), False
        self.waiting = set[SimpleQueue[TupleOutcome | None]]()

    def teardown(self, worker: Worker) -> None:
        """Dask's `cancel` stops no running task. This does, at its next request."""
        self.is_closed = True
        for answer in list(self.waiting):
            answer.put(None)
        Thread(target=self._close).start()  # a browser takes its time, and this is the worker's event loop

    def _close(self) -> None:
        with self._lock:
            while self._tools:
                self._tools.popitem()[1].client.close()

    def tools(self, source: str) -> _Tools:
        with self._lock:
            if source not in self._tools:
                adapter, routes = self.bundles[source].unpack()
                client = Client(adapter.web)
                if adapter.web.browser:
                    client.browsers()  # without Chromium, the run stops, and does not fail tuple by tuple
                self._tools[source] = _Tools(adapter, routes, client)
            return self._tools[source]


@dataclass(frozen=True, slots=True, repr=False)
class TaskBatch:
    """Called as a task. As an argument, it would be searched for futures, and written to the log on a failure."""

    kit: str
    source: str
    tasks: Sequence[Task]
    seconds: float
    """After this it hands back what it has. That bounds what a crash loses, however slow its tuples turn out."""

    def __call__(self) -> BatchReport:
        worker, report = get_worker(), BatchReport([])
        if not isinstance(kit := worker.plugins.get(self.kit), Kit):  # its runner has gone
            return report
        tools, deadline = kit.tools(self.source), time.monotonic() + self.seconds
        for task in self.tasks:
            if kit.is_closed or report.stuck_worker or (report.outcomes and time.monotonic() > deadline):
                break
            _attempt(task, tools, kit, worker, report)
        return report


def _attempt(task: Task, tools: _Tools, kit: Kit, worker: Worker, report: BatchReport) -> None:
    """In a thread of its own, which can be left behind if it hangs."""
    adapter, inputs, answer = tools.adapter, json.loads(task.inputs), SimpleQueue[TupleOutcome | None]()
    client, started, clock = WatchedClient(tools.client, gate := WorkerGate(worker)), time.time(), time.monotonic()

    def work() -> None:
        try:
            answer.put(outcome_of(task, inputs, adapter.run(inputs, client), adapter, tools.routes))
        except BaseException as error:  # whatever one tuple does, the others go on
            client.met_outage |= isinstance(error, OSError | MemoryError)
            cause = WorkerError(f"{type(error).__name__}: {error}")
            answer.put(outcome_of(task, inputs, adapter.failed(inputs, cause), adapter))

    kit.waiting.add(answer)
    (thread := Thread(target=work, daemon=True)).start()
    outcome = None
    with suppress(Empty):
        outcome = answer.get(timeout=0 if kit.is_closed else kit.time_limit)
    kit.waiting.discard(answer)
    gate.shut()
    if kit.is_closed:
        return
    if outcome is None:
        late = TimeLimitError(f"the tuple took more than {kit.time_limit:g} s; raise `time_limit` in [plan]")
        outcome = outcome_of(task, inputs, adapter.failed(inputs, late), adapter)
        thread.join(_GRACE)
        # One that waits for a site ends by the request's own time-out.
        report.stuck_worker = worker.address if thread.is_alive() and not client.under_way else None
    outcome.started, outcome.seconds, outcome.worker = started, time.monotonic() - clock, str(worker.name)
    outcome.loads, outcome.waited = client.loads, min(gate.waited, outcome.seconds)
    if outcome.status != "success":
        outcome.is_down |= outcome.status == "error" and client.met_outage
        outcome.page = client.failed_page(adapter)
    report.outcomes.append(outcome)
