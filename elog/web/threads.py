"""Work in threads, with the results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from queue import SimpleQueue
from threading import Thread
from typing import TypeVar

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
