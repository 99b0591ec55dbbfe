"""Each host's limits, kept by the scheduler for all workers and all jobs of a cluster.

Dask's Semaphore has no spacing in time, and keeps a dead worker's lease until it times out.
"""

import asyncio
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Lock
from time import monotonic
from typing import Any

from distributed import Scheduler, SchedulerPlugin, Worker

from elog.io.http.errors import FetchError

STORE_PREFIX = "elog-kit-"
_MANY_HOSTS = 10_000


@dataclass(slots=True)
class _HostSlots:
    line: asyncio.Lock = field(default_factory=asyncio.Lock)
    """First come, first served."""
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    inside: Counter[str] = field(default_factory=Counter)
    """By worker."""
    wanted: int = 0
    opens: float = 0.0


class GateKeeper(SchedulerPlugin):
    """Also takes a runner's bundles off the workers when that runner goes, however it goes."""

    name, idempotent = "elog-keeper", True

    async def start(self, scheduler: Scheduler) -> None:
        self._scheduler, self._hosts = scheduler, dict[str, _HostSlots]()
        self._tasks = set[asyncio.Task[Any]]()
        scheduler.handlers.update(elog_enter=self.enter, elog_pause=self.pause)
        scheduler.stream_handlers["elog-leave"] = self.leave  # it needs no answer, so it can ride with other messages

    async def enter(self, host: str, concurrency: int, delay: float, worker: str) -> float:
        """Gives the seconds that it had to wait."""
        state, asked = self._host(host), monotonic()
        state.wanted += 1
        try:
            async with state.line:
                while (wait := state.opens - monotonic()) > 0 or state.inside.total() >= concurrency:
                    state.changed.clear()
                    with suppress(TimeoutError):
                        await asyncio.wait_for(state.changed.wait(), wait if wait > 0 else None)
                if worker in self._scheduler.workers:  # it may have died in the line
                    state.inside[worker] += 1
                    state.opens = monotonic() + delay
        finally:
            state.wanted -= 1
        return monotonic() - asked

    def leave(self, host: str, worker: str) -> None:
        state = self._host(host)
        state.inside -= Counter([worker])
        state.changed.set()

    def pause(self, host: str, seconds: float) -> None:
        state = self._host(host)
        state.opens = max(state.opens, monotonic() + seconds)

    def remove_worker(self, scheduler: Scheduler, worker: str, **_: Any) -> None:
        for state in self._hosts.values():
            if state.inside.pop(worker, 0):
                state.changed.set()

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if STORE_PREFIX + client in scheduler.worker_plugins:
            task = asyncio.create_task(scheduler.unregister_worker_plugin(None, STORE_PREFIX + client))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    def _host(self, host: str) -> _HostSlots:
        if host not in self._hosts:
            if len(self._hosts) % _MANY_HOSTS == 0:
                now = monotonic()
                self._hosts = {name: s for name, s in self._hosts.items() if s.wanted or s.inside or s.opens > now}
            self._hosts[host] = _HostSlots()
        return self._hosts[host]


class WorkerGate:
    """The gate as one tuple on a worker sees it: it asks the scheduler's GateKeeper."""

    def __init__(self, worker: Worker) -> None:
        self._worker, self._lock = worker, Lock()
        self._inside = Counter[str]()
        self._is_shut = False
        self.waited = 0.0

    def enter(self, host: str, concurrency: int, delay: float) -> None:
        if not self._is_shut:
            limits = {"concurrency": concurrency, "delay": delay, "worker": self._worker.address}
            waited = self._ask("elog_enter", host=host, **limits)
            with self._lock:
                self._inside[host] += 1
                self.waited += waited
        if self._is_shut:
            self.leave(host)
            raise FetchError("the tuple has been given up", "blocked")

    def leave(self, host: str) -> None:
        with self._lock:
            if self._inside[host]:
                self._inside[host] -= 1
                self._worker.loop.add_callback(self._worker.batched_send, {"op": "elog-leave", "host": host})

    def pause(self, host: str, seconds: float) -> None:
        self._ask("elog_pause", host=host, seconds=seconds)

    def shut(self) -> None:
        """Frees the places of a tuple that hangs, and lets it into no more."""
        with self._lock:
            self._is_shut = True
            hosts = list(self._inside.elements())
        for host in hosts:
            self.leave(host)

    def _ask(self, handler: str, **arguments: object) -> Any:
        call = getattr(self._worker.scheduler, handler)(**arguments)
        return asyncio.run_coroutine_threadsafe(call, self._worker.loop.asyncio_loop).result()  # type: ignore[attr-defined]
