"""Work in threads: results in order, and answers that the threads share."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from queue import SimpleQueue
from threading import Lock, Thread
from time import monotonic
from typing import Generic, TypeVar

from elog.io.http.errors import FetchError

A = TypeVar("A")
B = TypeVar("B")
_AHEAD = 4
_MOST_ENTRIES = 10_000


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

    def serve() -> None:
        for item, future in iter(tasks.get, None):
            run_into(future, partial(work, item))

    try:
        for item in items:
            waiting.append(Future())
            tasks.put((item, waiting[-1]))
            if started < threads:
                Thread(target=serve, daemon=True).start()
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


def run_into(future: Future[B], work: Callable[[], B]) -> None:
    """Gives the future the work's result or error, unless it has been cancelled."""
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)


@dataclass(slots=True)
class _MemoEntry(Generic[B]):
    outcome: B | FetchError | None = None
    made: float = 0.0
    lock: Lock = field(default_factory=Lock)


class Memo(Generic[B]):
    """A cache whose entries expire. One thread computes an entry while the others wait, and only they see it fail."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._lock = seconds, Lock()
        self._entries: dict[str, _MemoEntry[B]] = {}

    def get(self, key: str, compute: Callable[[], B]) -> B:
        asked = monotonic()
        with self._lock:
            entry = self._entries[key] = self._entries.pop(key) if key in self._entries else _MemoEntry()
            if len(self._entries) > _MOST_ENTRIES:
                del self._entries[next(iter(self._entries))]
        with entry.lock:
            lifetime = 0 if isinstance(entry.outcome, FetchError) else self._seconds
            if entry.outcome is None or entry.made + lifetime <= asked:
                try:
                    entry.outcome = compute()
                except FetchError as error:
                    entry.outcome = error.with_traceback(None)
                entry.made = monotonic()
            if isinstance(entry.outcome, FetchError):
                raise copy(entry.outcome)
            return entry.outcome
