"""What runs in a worker: batches of tuples, from bundles that it holds in memory for as long as their runner lives."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Lock, Thread

from distributed import Worker, WorkerPlugin, get_worker

from elog.errors import ExtractionError
from elog.io.client import BorrowedClient, Client
from elog.io.http.errors import FetchError
from elog.io.http.gate import Gate
from elog.io.http.session import HttpResponse, Visit, refusal
from elog.jobs.bundles import BatchReport, Bundle, FailedPage, Task, TupleOutcome
from elog.jobs.cluster.gate import WorkerGate
from elog.jobs.cluster.visits import Visited, failed_visit
from elog.jobs.dataflow import ResultTable
from elog.wrappers.output.serialization import to_json
from elog.wrappers.output.writers import Record
from elog.wrappers.result import Result
from elog.wrappers.sites.adapter import Adapter
from elog.wrappers.sites.params import DISTINCT

_LoadedSource = tuple[Adapter, Sequence[ResultTable], Client]
_TRANSIENT_CODES = ("browser", "time", "unavailable")
_MAX_PROBLEM_LENGTH = 1000
_MAX_DATAFLOW_PROBLEMS = 20
_MAX_PAGE_BYTES = 1_000_000
_GRACE = 1.0
"""Seconds that a tuple past its time limit is given to end, before its worker counts as stuck."""


class WatchedClient(BorrowedClient):
    """A source's client as one tuple uses it."""

    def __init__(self, shared: Client, gate: Gate) -> None:
        super().__init__(shared)
        self.gate = gate
        self._count_lock = Lock()
        self.loads = 0
        self.visits: list[Visited] = []
        self.met_outage = False
        self.under_way = set[int]()

    def visit(self, visit: Visit) -> HttpResponse:
        return self._watched(super().visit, visit)

    def relay(self, visit: Visit) -> HttpResponse:
        """A browser's request. Only one for a page counts."""
        is_page = visit.relayed and visit.relayed.role == "page"
        return self._watched(super().relay, visit) if is_page else super().relay(visit)

    def _watched(self, fetch: Callable[[Visit], HttpResponse], visit: Visit) -> HttpResponse:
        self.under_way.add(id(visit))
        try:
            fetched = fetch(visit)
        except FetchError as error:
            self.met_outage |= error.trouble == "down"
            self.visits.append(Visited(visit.name, error.answer, is_refused=True))
            raise
        finally:
            self.under_way.discard(id(visit))
        with self._count_lock:
            self.loads += 1
        self.visits.append(Visited(visit.name, fetched, refusal(fetched) is not None))
        return fetched

    def failed_page(self, adapter: Adapter, result: Result) -> FailedPage | None:
        visit = failed_visit(list(self.visits), result)
        if visit is None or visit.answer is None:
            return None
        page = visit.answer
        text = page.body[:_MAX_PAGE_BYTES].decode(errors="surrogateescape")
        body = adapter.secrets.hidden(text, DISTINCT).encode(errors="surrogateescape")
        is_cut = len(page.body) > _MAX_PAGE_BYTES
        return FailedPage(adapter.secrets.hidden(page.url), page.headers.get("content-type"), body, is_cut)


def failed_outcome(task: Task, adapter: Adapter, error: ExtractionError) -> TupleOutcome:
    return _outcome(task, adapter, adapter.failed(task.inputs, error), ())


def _outcome(task: Task, adapter: Adapter, result: Result, tables: Sequence[ResultTable]) -> TupleOutcome:
    """An error's data may be incomplete, so it gives no rows. A fault in the dataflow makes a success a failure."""
    record = adapter.record(result)
    faults: list[tuple[str, str]] = []
    tables = () if result.status == "error" else tables
    rows = {
        table.staging_name: list(table.rows(adapter.name, adapter.wrapper.model, record, task.inputs, faults))
        for table in tables
    }
    if faults:
        own = [{"code": "dataflow", "field": place, "message": text} for place, text in faults]
        problems = [*record.get("_problems", ()), *own[:_MAX_DATAFLOW_PROBLEMS]]
        record = {**record, "_status": "failure", "_problems": problems}
    is_down = any(problem.code in _TRANSIENT_CODES for problem in result.problems)
    return TupleOutcome(
        task, record["_status"], to_json(record), time.time(), _problem(record), is_down, result.recovered, rows=rows
    )


def _problem(record: Record) -> str | None:
    if not record.get("_problems"):
        return None
    first, *others = record["_problems"]
    text = ": ".join(filter(None, (first["field"], first["message"])))
    if others:
        text += f" (and {len(others)} more)"
    if first.get("why"):
        text += f"; why: {first['why']}"
    return text[:_MAX_PROBLEM_LENGTH]


class TimeLimitError(ExtractionError):
    code = "time"


class WorkerError(ExtractionError):
    code = "worker"


class BundleStore(WorkerPlugin):
    """Dask hands it to each worker, also to one that joins later. Secrets travel in it, and never in a task."""

    def __init__(self, bundles: Mapping[str, Bundle], time_limit: float) -> None:
        self.bundles, self.time_limit = bundles, time_limit

    def setup(self, worker: Worker) -> None:
        self._loaded: dict[str, _LoadedSource] = {}
        self._lock = Lock()
        self.is_closed = False
        self.waiting = set[SimpleQueue[TupleOutcome | None]]()

    def teardown(self, worker: Worker) -> None:
        """Dask's `cancel` stops no running task. This does, at its next request."""
        self.is_closed = True
        for answer in list(self.waiting):
            answer.put(None)
        Thread(target=self._close).start()  # a browser takes its time, and this is the worker's event loop

    def _close(self) -> None:
        with self._lock:
            while self._loaded:
                _, (_, _, client) = self._loaded.popitem()
                client.close()

    def load(self, source: str) -> _LoadedSource:
        with self._lock:
            if source not in self._loaded:
                adapter, tables = self.bundles[source].unpack()
                client = Client(adapter.web)
                if adapter.web.browser:
                    client.browsers()  # without Chromium, the run stops, and does not fail tuple by tuple
                self._loaded[source] = adapter, tables, client
            return self._loaded[source]


@dataclass(frozen=True, slots=True, repr=False)
class TaskBatch:
    """Called as a task. As an argument, it would be searched for futures, and written to the log on a failure."""

    store: str
    """The name of the BundleStore among the worker's plugins."""
    source: str
    tasks: Sequence[Task]
    seconds: float
    """After this it hands back what it has. That bounds what a crash loses, however slow its tuples turn out."""

    def __call__(self) -> BatchReport:
        worker, report = get_worker(), BatchReport([])
        store = worker.plugins.get(self.store)
        if not isinstance(store, BundleStore):  # its runner has gone
            return report
        source = store.load(self.source)
        deadline = time.monotonic() + self.seconds
        for task in self.tasks:
            if store.is_closed or report.stuck_worker or (report.outcomes and time.monotonic() > deadline):
                break
            _attempt(task, source, store, worker, report)
        return report


def _attempt(task: Task, source: _LoadedSource, store: BundleStore, worker: Worker, report: BatchReport) -> None:
    """In a thread of its own, which can be left behind if it hangs."""
    adapter, tables, shared = source
    gate = WorkerGate(worker)
    client = WatchedClient(shared, gate)
    answer = SimpleQueue[TupleOutcome | None]()
    started, clock = time.time(), time.monotonic()

    def concluded(result: Result, tables: Sequence[ResultTable] = ()) -> TupleOutcome:
        outcome = _outcome(task, adapter, result, tables)
        if outcome.status != "success":
            outcome.page = client.failed_page(adapter, result)
        return outcome

    def work() -> None:
        try:
            answer.put(concluded(adapter.run(task.inputs, client), tables))
        except BaseException as error:  # whatever one tuple does, the others go on
            client.met_outage |= isinstance(error, OSError | MemoryError)
            answer.put(concluded(adapter.failed(task.inputs, WorkerError(f"{type(error).__name__}: {error}"))))

    store.waiting.add(answer)
    thread = Thread(target=work, daemon=True)
    thread.start()
    outcome = None
    with suppress(Empty):
        outcome = answer.get(timeout=0 if store.is_closed else store.time_limit)
    store.waiting.discard(answer)
    gate.shut()
    if store.is_closed:
        return
    if outcome is None:
        late = TimeLimitError(f"the tuple took more than {store.time_limit:g} s; raise `time_limit` in [plan]")
        outcome = concluded(adapter.failed(task.inputs, late))
        if client.under_way:  # the page that has not come is to blame, and not the one before it
            outcome.page = None
        thread.join(_GRACE)
        # One that waits for a site ends by the request's own time-out.
        report.stuck_worker = worker.address if thread.is_alive() and not client.under_way else None
    outcome.worker = str(worker.name)
    outcome.started, outcome.seconds = started, time.monotonic() - clock
    outcome.loads, outcome.waited = client.loads, min(gate.waited, outcome.seconds)
    outcome.is_down |= outcome.status == "error" and client.met_outage
    report.outcomes.append(outcome)
