"""Work in threads: results in order, and answers that the threads share."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from copy import copy
from dataclasses import dataclass, field
from queue import SimpleQueue
from threading import Lock, Thread
from time import monotonic
from typing import Generic, TypeVar

from elog.io.http.errors import FetchError

# Work in threads, with the results in order.


A = TypeVar("A")
B = TypeVar("B")
_AHEAD = 4


def in_order(work: Callable[[A], B], items: Iterable[A], threads: int) -> Iterator[B]:
    """Runs only a little ahead of its reader, and starts nothing more once it is closed.

    ThreadPoolExecutor is not used, as Ctrl-C would then wait for every slow server.
    """
    if threads == 1:
        yield from map(work, items)
        return
    tasks: SimpleQueue[tuple[A, Future[B]] | None] = SimpleQueue()
    waiting: deque[Future[B]] = deque()
    started = 0
    try:
        for item in items:
            waiting.append(Future())
            tasks.put((item, waiting[-1]))
            if started < threads:
                Thread(target=_serve, args=(work, tasks), daemon=True).start()
                started += 1
            if len(waiting) >= _AHEAD * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()
        for _ in range(started):
            tasks.put(None)


def _serve(work: Callable[[A], B], tasks: SimpleQueue[tuple[A, Future[B]] | None]) -> None:
    for item, future in iter(tasks.get, None):
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work(item))
            except BaseException as error:
                future.set_exception(error)


# Answers that many threads need and that go out of date: a host's addresses, its robots.txt.


K = TypeVar("K")
V = TypeVar("V")
_MOST_ENTRIES = 10_000


@dataclass(slots=True)
class _MemoEntry(Generic[V]):
    outcome: V | FetchError | None = None
    made: float = 0.0
    lock: Lock = field(default_factory=Lock)


class Memo(Generic[K, V]):
    """One thread works an answer out while the others wait. A failure serves only those that waited for it."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._lock = seconds, Lock()
        self._entries: dict[K, _MemoEntry[V]] = {}

    def get(self, key: K, work_out: Callable[[], V]) -> V:
        asked = monotonic()
        with self._lock:
            entry = self._entries[key] = self._entries.pop(key) if key in self._entries else _MemoEntry()
            if len(self._entries) > _MOST_ENTRIES:
                del self._entries[next(iter(self._entries))]
        with entry.lock:
            lifetime = 0 if isinstance(entry.outcome, FetchError) else self._seconds
            if entry.outcome is None or entry.made + lifetime <= asked:
                try:
                    entry.outcome = work_out()
                except FetchError as error:
                    entry.outcome = error.with_traceback(None)
                entry.made = monotonic()
            if isinstance(entry.outcome, FetchError):
                raise copy(entry.outcome)
            return entry.outcome
