"""What runs in a worker: batches of tuples, from bundles that it holds in memory for as long as their runner lives."""

import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Lock, Thread

from distributed import Worker, WorkerPlugin, get_worker

from elog.adapters.adapter import Adapter
from elog.errors import ExtractionError
from elog.jobs.bundles import Bundle
from elog.jobs.cluster.errands import WatchedClient, outcome_of
from elog.jobs.cluster.gate import WorkerGate
from elog.jobs.dataflow.tables import TableRoute
from elog.jobs.outcomes import BatchReport, Task, TupleOutcome
from elog.web.client import Client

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
