"""Feeds a run's tuples from the ledger to the cluster, a bounded window at a time, and stores what comes back."""

import json
import math
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from datetime import timedelta
from typing import Any
from uuid import uuid4

from distributed import KilledWorker

from elog.jobs.bundles import BatchReport, Task, TupleOutcome
from elog.jobs.cluster.connection import Cluster, ClusterError, connected
from elog.jobs.cluster.settings import BROWSER
from elog.jobs.cluster.worker import Kit, TaskBatch, WorkerError, outcome_of
from elog.jobs.ledger.views import Run
from elog.jobs.ledger.writer import RunWriter, now
from elog.jobs.plan import Pace, Scaling, batch_seconds
from elog.jobs.sources import Prepared
from elog.wrappers.sites.params import plain_name

_LOOK_SECONDS = 0.5
_IDLE_SECONDS = 0.2
_AHEAD = 1.5
"""Batches for each thread, so that none waits for the runner."""
_RATE_LOOKS = 120


def dispatch(prepared: Prepared, writer: RunWriter, run: Run, on_look: Callable[[], object]) -> None:
    """Returns when every tuple is done, or the run is cancelled."""
    job, sources = prepared.job, prepared.sources
    paces = {
        tally.source: Pace(tally.total - tally.done, job.plan.tuple_time, sources[tally.source].adapter.web.concurrency)
        for tally in run.sources
        if tally.done < tally.total
    }
    if paces:
        kit = Kit({name: sources[name].bundle for name in paces}, job.plan.time_limit)
        dispatcher = _Dispatcher(prepared, writer, run, paces)
        with connected(job.cluster, dispatcher.scaling.workers, kit) as cluster:
            dispatcher.work(cluster, on_look)


class _Dispatcher:
    def __init__(self, prepared: Prepared, writer: RunWriter, run: Run, paces: Mapping[str, Pace]) -> None:
        self._sources, self._plan, self._writer, self._paces = prepared.sources, prepared.job.plan, writer, paces
        self._deadline, self._threads_each = run.deadline, prepared.job.cluster.threads
        self.scaling = Scaling(self._plan, self._workers_needed())
        self._threads = self._room = 0
        self._offered = set[str]()
        self._flying: dict[Future[BatchReport], TaskBatch] = {}
        self._suspects = deque[tuple[str, Task]]()
        """Tuples of batches whose workers kept dying. Each runs alone, so that only the guilty one fails."""
        self._lone: Future[BatchReport] | None = None
        self._history = deque[tuple[float, int]](maxlen=_RATE_LOOKS)

    @property
    def _remaining(self) -> int:
        return sum(pace.remaining for pace in self._paces.values())

    def work(self, cluster: Cluster, on_look: Callable[[], object]) -> None:
        next_look = 0.0
        while self._remaining:
            if time.monotonic() >= next_look:
                if self._writer.is_cancelled():
                    return
                self._look(cluster)
                on_look()
                next_look = time.monotonic() + _LOOK_SECONDS
            self._fill(cluster)
            if not self._flying:
                time.sleep(_IDLE_SECONDS)
            for future in wait(self._flying, _IDLE_SECONDS, FIRST_COMPLETED).done:
                self._land(cluster, future)

    def _workers_needed(self) -> int:
        work = sum(pace.remaining * pace.work_seconds for pace in self._paces.values())
        seconds_left = (self._deadline - now()).total_seconds() if self._deadline else None
        needed = self._plan.workers_for(work, seconds_left, self._threads_each)
        return max(self._plan.least_workers, min(needed, math.ceil(self._remaining / self._threads_each)))

    def _look(self, cluster: Cluster) -> None:
        workers, before = cluster.workers(), self.scaling.workers
        threads = sum(worker["nthreads"] for worker in workers.values())
        self._threads_each = max(1, threads // len(workers)) if workers else self._threads_each
        self._offered = {name for worker in workers.values() for name in worker.get("resources", ())}
        if (planned := self.scaling.follow(self._workers_needed(), time.monotonic())) != before:
            cluster.scale(planned)
        # Of a cluster that has more workers than the plan calls for, the run takes only its share.
        self._threads = threads if planned >= len(workers) else planned * self._threads_each
        self._room = math.ceil(_AHEAD * threads) if planned >= len(workers) else self._threads
        loads = [_load(address, worker) for address, worker in workers.items()]
        note = self._awaited() if workers else "it waits for a worker"
        self._writer.report(loads, planned_workers=planned, expected_end=self._expected_end(), note=note)

    def _awaited(self) -> str | None:
        wanted = {name for source, pace in self._paces.items() if pace.remaining for name in self._needs(source)}
        return f"it waits for a worker that offers {min(wanted - self._offered)}" if wanted - self._offered else None

    def _expected_end(self) -> object:
        self._history.append((time.monotonic(), self._remaining))
        (then, remained), (latest, remaining) = self._history[0], self._history[-1]
        if remained == remaining:
            return None
        return now() + timedelta(seconds=min(remaining * (latest - then) / (remained - remaining), 10**9))

    def _needs(self, name: str) -> dict[str, float]:
        """Workers that state no number of browsers run one in each thread."""
        source = self._sources[name]
        takes_a_browser = source.adapter.web.browser and BROWSER in self._offered
        return ({BROWSER: 1.0} if takes_a_browser else {}) | dict(source.resources)

    def _fill(self, cluster: Cluster) -> None:
        if self._suspects or self._lone:
            if self._suspects and not self._flying:
                source, task = self._suspects.popleft()
                self._lone = self._send(cluster, source, [task])
            return
        ready = [name for name, pace in self._paces.items() if self._offered.issuperset(self._needs(name))]
        while len(self._flying) < self._room and (ready := [name for name in ready if self._paces[name].has_room]):
            name = min(ready, key=lambda name: (self._paces[name].batches, self._paces[name].timed))
            if tasks := self._writer.claim(name, self._paces[name].batch_size(self._threads)):
                self._send(cluster, name, tasks)
            else:
                ready.remove(name)  # what it has left waits for its retry

    def _send(self, cluster: Cluster, source: str, tasks: Sequence[Task]) -> "Future[BatchReport]":
        batch, pace = TaskBatch(cluster.kit, source, tasks, 2 * batch_seconds(self._threads)), self._paces[source]
        key = f"elog_{plain_name(source)}-{uuid4().hex}"
        self._flying[future := cluster.submit(batch, key, self._plan.priority, self._needs(source))] = batch
        pace.batches, pace.tuples = pace.batches + 1, pace.tuples + len(tasks)
        return future

    def _land(self, cluster: Cluster, future: "Future[BatchReport]") -> None:
        batch, was_alone, self._lone = self._flying.pop(future), future is self._lone, None
        pace, source = self._paces[batch.source], self._sources[batch.source]
        pace.batches, pace.tuples = pace.batches - 1, pace.tuples - len(batch.tasks)
        try:
            report = future.result()
        except KilledWorker:
            if not was_alone:
                self._suspects.extend((batch.source, task) for task in batch.tasks)
                return
            report = BatchReport([self._fatal(batch)])
        except (CancelledError, OSError):
            raise ClusterError("the connection to the cluster is lost") from None
        except Exception as error:
            cause = source.adapter.secrets.hidden(f"{type(error).__name__}: {error}")
            raise ClusterError(f"a worker cannot run the source {batch.source}: {cause}") from None
        else:
            pace.learn(report.outcomes, max(self._room, 1))
        pace.remaining -= self._writer.store(batch.source, source.bundle.version, report.outcomes, self._plan)
        if unstarted := batch.tasks[len(report.outcomes) :]:
            self._writer.give_back(unstarted)
        if report.stuck_worker:
            cluster.restart(report.stuck_worker)

    def _fatal(self, batch: TaskBatch) -> TupleOutcome:
        adapter, (task,) = self._sources[batch.source].adapter, batch.tasks
        inputs, cause = json.loads(task.inputs), WorkerError("each worker that ran it died, perhaps for lack of memory")
        return outcome_of(task, inputs, adapter.failed(inputs, cause), adapter)


def _load(address: str, worker: Mapping[str, Any]) -> dict[str, object]:
    metrics = worker.get("metrics", {})
    return {
        "address": address,
        "name": str(worker["name"]),
        "threads": worker["nthreads"],
        "busy": metrics.get("task_counts", {}).get("executing", 0),
        "cpu": metrics.get("cpu", 0),
        "memory": metrics.get("memory", 0),
    }
