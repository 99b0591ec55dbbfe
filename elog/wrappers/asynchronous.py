"""Crawls for asyncio. The engine works in a thread of its own, so that the event loop stays free."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import TypeVar

from elog.io.web import STOP

T = TypeVar("T")


def _worker(stop: Event) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, initializer=STOP.set, initargs=(stop,))


async def in_thread(work: Callable[[], T]) -> T:
    stop = Event()
    worker = _worker(stop)
    try:
        return await asyncio.wrap_future(worker.submit(work))
    finally:
        stop.set()
        worker.shutdown(wait=False)


async def iterate_in_thread(items: Generator[T, None, None]) -> AsyncGenerator[T, None]:
    stop = Event()
    worker = _worker(stop)
    try:
        while (item := await asyncio.wrap_future(worker.submit(next, items, None))) is not None:
            yield item
    finally:
        stop.set()
        worker.submit(items.close)
        worker.shutdown(wait=False)
