"""Feeds a run's tuples from the ledger to the cluster, a bounded window at a time, and stores what comes back."""

import math
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from distributed import KilledWorker

from elog.jobs.bundles import BatchReport, Task, TupleOutcome
from elog.jobs.cluster.connection import Cluster, ClusterError, connected
from elog.jobs.cluster.worker import BundleStore, TaskBatch, WorkerError, failed_outcome
from elog.jobs.job import PreparedJob
from elog.jobs.ledger.reader import Run
from elog.jobs.ledger.writer import RunWriter, now
from elog.jobs.plan import BROWSER, Plan

_POLL_SECONDS = 0.5
_IDLE_SECONDS = 0.2
_AHEAD = 1.5
"""Batches for each thread, so that none waits for the runner."""
_RATE_POLLS = 120
"""The latest polls, over which the rate for the forecast is taken."""
MOST_IN_A_BATCH = 200
_BATCHES_A_SECOND = 10
"""Each costs the runner a task and two transactions, whatever its size."""
_MEMORY = 50
"""Tuples, after which an old timing has lost most of its weight."""


class Scaling:
    """Follows a need for more workers, or for fewer, once it has lasted as long as the plan says."""

    def __init__(self, plan: Plan, workers: int) -> None:
        self.workers, self._plan = workers, plan
        self._pending: tuple[float, int] | None = None
        """Since when the need has been on one side of `workers`, and the nearest that it has been."""

    def follow(self, needed: int, now: float) -> int:
        is_up = needed > self.workers
        pending, self._pending = self._pending, None
        if needed != self.workers:
            since, nearest = pending if pending and (pending[1] > self.workers) == is_up else (now, needed)
            nearest = min(nearest, needed) if is_up else max(nearest, needed)
            if now - since >= (self._plan.scale_up_after if is_up else self._plan.scale_down_after):
                self.workers = nearest
            else:
                self._pending = since, nearest
        return self.workers


def batch_seconds(threads: int) -> float:
    """Short, so that a crash loses little, but longer on a large cluster, so that one runner keeps up with it."""
    return min(max(0.4, threads / _BATCHES_A_SECOND), 20)


@dataclass(slots=True)
class Pace:
    """How many of a source's tuples go into one batch, and how many of its batches are under way at once."""

    remaining: int
    work_seconds: float
    """For a tuple, without waits at the gate, which more workers would not shorten. At first the plan's guess."""
    window: int
    """It shrinks while tuples wait at the gate, so that a slow host does not take the threads of the others."""
    seconds: float = math.inf
    timed: int = 0
    batches: int = 0
    tuples: int = 0
    """Those that are under way, like `batches`."""

    @property
    def has_room(self) -> bool:
        return self.batches < self.window and self.remaining > self.tuples

    def batch_size(self, threads: int) -> int:
        """Batches grow as timings come in, and shrink towards the end so that all threads finish together."""
        fair_share = (self.remaining - self.tuples) // (2 * threads)
        fitting = int(batch_seconds(threads) / max(self.seconds, 1e-6))
        return max(1, min(fitting, MOST_IN_A_BATCH, self.timed, fair_share))

    def learn(self, outcomes: Sequence[TupleOutcome], widest: int) -> None:
        for outcome in outcomes:
            self.timed += 1
            weight = 1 / min(self.timed, _MEMORY)
            self.seconds = weight * outcome.seconds + (1 - weight) * (self.seconds if self.timed > 1 else 0)
            self.work_seconds += weight * (outcome.seconds - outcome.waited - self.work_seconds)
        is_held_up = 2 * sum(o.waited for o in outcomes) > sum(o.seconds for o in outcomes)
        self.window = max(1, min(widest, self.window + (-1 if is_held_up else 1)))


class Dispatcher:
    def __init__(self, prepared: PreparedJob, writer: RunWriter, run: Run) -> None:
        self._sources, self._plan, self._settings = prepared.sources, prepared.job.plan, prepared.job.cluster
        self._writer, self._deadline = writer, run.deadline
        left = {tally.source: tally.total - tally.done for tally in run.sources if tally.done < tally.total}
        self._paces = {
            name: Pace(left[name], self._plan.tuple_time, self._sources[name].adapter.web.concurrency) for name in left
        }
        self._threads_each = prepared.job.cluster.threads
        self._scaling = Scaling(self._plan, self._workers_needed())
        self._threads = self._room = 0
        self._offered = set[str]()
        self._under_way: dict[Future[BatchReport], TaskBatch] = {}
        self._suspects = deque[tuple[str, Task]]()
        """Tuples of batches whose workers kept dying. Each runs alone, so that only the one that kills them fails."""
        self._isolated: Future[BatchReport] | None = None
        self._history = deque[tuple[float, int]](maxlen=_RATE_POLLS)

    @property
    def _remaining(self) -> int:
        return sum(pace.remaining for pace in self._paces.values())

    def run(self, on_poll: Callable[[], object]) -> None:
        """Returns when every tuple is done, or the run is cancelled."""
        if self._paces:
            store = BundleStore({name: self._sources[name].bundle for name in self._paces}, self._plan.time_limit)
            with connected(self._settings, self._scaling.workers, store) as cluster:
                self._work(cluster, on_poll)

    def _work(self, cluster: Cluster, on_poll: Callable[[], object]) -> None:
        next_poll = 0.0
        while self._remaining:
            if time.monotonic() >= next_poll:
                if self._writer.is_cancelled():
                    return
                self._poll(cluster)
                on_poll()
                next_poll = time.monotonic() + _POLL_SECONDS
            self._fill(cluster)
            if not self._under_way:
                time.sleep(_IDLE_SECONDS)
            for future in wait(self._under_way, _IDLE_SECONDS, FIRST_COMPLETED).done:
                self._receive(cluster, future)

    def _workers_needed(self) -> int:
        work = sum(pace.remaining * pace.work_seconds for pace in self._paces.values())
        seconds_left = (self._deadline - now()).total_seconds() if self._deadline else None
        needed = self._plan.workers_for(work, seconds_left, self._threads_each)
        return max(self._plan.least_workers, min(needed, math.ceil(self._remaining / self._threads_each)))

    def _poll(self, cluster: Cluster) -> None:
        workers = cluster.workers()
        threads = sum(worker["nthreads"] for worker in workers.values())
        self._threads_each = max(1, threads // len(workers)) if workers else self._threads_each
        self._offered = {name for worker in workers.values() for name in worker.get("resources", ())}
        before = self._scaling.workers
        planned = self._scaling.follow(self._workers_needed(), time.monotonic())
        if planned != before:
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

    def _expected_end(self) -> datetime | None:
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
        if self._suspects or self._isolated:
            if self._suspects and not self._under_way:
                source, task = self._suspects.popleft()
                self._isolated = self._send(cluster, source, [task])
            return
        ready = [name for name, pace in self._paces.items() if self._offered.issuperset(self._needs(name))]
        while len(self._under_way) < self._room and (ready := [name for name in ready if self._paces[name].has_room]):
            name = min(ready, key=lambda name: (self._paces[name].batches, self._paces[name].timed))
            tasks = self._writer.claim(name, self._paces[name].batch_size(self._threads))
            if tasks:
                self._send(cluster, name, tasks)
            else:
                ready.remove(name)  # what it has left waits for its retry

    def _send(self, cluster: Cluster, source: str, tasks: Sequence[Task]) -> "Future[BatchReport]":
        batch = TaskBatch(cluster.store, source, tasks, 2 * batch_seconds(self._threads))
        future = cluster.submit(batch, self._plan.priority, self._needs(source))
        self._under_way[future] = batch
        self._paces[source].batches += 1
        self._paces[source].tuples += len(tasks)
        return future

    def _receive(self, cluster: Cluster, future: "Future[BatchReport]") -> None:
        batch = self._under_way.pop(future)
        was_alone = future is self._isolated
        self._isolated = None
        pace, source = self._paces[batch.source], self._sources[batch.source]
        pace.batches -= 1
        pace.tuples -= len(batch.tasks)
        try:
            report = future.result()
        except KilledWorker:
            if not was_alone:
                self._suspects.extend((batch.source, task) for task in batch.tasks)
                return
            died = WorkerError("each worker that ran it died, perhaps for lack of memory")
            report = BatchReport([failed_outcome(batch.tasks[0], source.adapter, died)])
        except (CancelledError, OSError):
            raise ClusterError("the connection to the cluster is lost") from None
        except Exception as error:
            cause = source.adapter.secrets.hidden(f"{type(error).__name__}: {error}")
            raise ClusterError(f"a worker cannot run the source {batch.source}: {cause}") from None
        else:
            pace.learn(report.outcomes, max(self._room, 1))
        pace.remaining -= self._writer.store(batch.source, source.bundle.version, report.outcomes, self._plan)
        if len(report.outcomes) < len(batch.tasks):
            self._writer.give_back(batch.tasks[len(report.outcomes) :])
        if report.stuck_worker:
            cluster.restart(report.stuck_worker)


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
