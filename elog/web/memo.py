"""Answers that many threads need and that go out of date: a host's addresses, its robots.txt."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from threading import Lock
from time import monotonic
from typing import Generic, TypeVar

from elog.web.errors import FetchError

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
