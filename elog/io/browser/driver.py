"""Playwright on a thread of its own, so that any thread can use it, and pages are served while callers do other things.

Its driver process ends when its standard input closes, and Chromium when its pipe to the driver does. So neither
outlives this process, however that ends.
"""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from threading import Thread
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeVar

from elog.errors import UsageError
from elog.io.http.errors import FetchError

if TYPE_CHECKING:
    from playwright.async_api import Playwright

T = TypeVar("T")
START_SECONDS = 60


class BrowserError(FetchError):
    """The browser hung or died. Another one may well succeed."""

    code = "browser"

    def __init__(self, message: str) -> None:
        super().__init__(message, harmless=True)


class Driver:
    def __init__(self) -> None:
        try:
            from playwright.async_api import async_playwright
        except ImportError:
            raise UsageError('a browser needs Playwright: pip install ".[browser]"') from None
        self._loop = asyncio.new_event_loop()
        # Work that a dead browser has cut short ends in errors that its caller has already reported.
        self._loop.set_exception_handler(lambda *_: None)
        Thread(target=self._serve, name="elog-browser", daemon=True).start()
        self.playwright: Playwright = self.run(async_playwright().start(), START_SECONDS)

    def run(self, work: Coroutine[Any, Any, T], seconds: float, is_excused: Callable[[], bool] = bool) -> T:
        """Raises TimeoutError. The time starts anew for as long as the delay `is_excused`."""
        if self._loop.is_closed():
            work.close()
            raise BrowserError("the browser is closed")
        future, deadline = asyncio.run_coroutine_threadsafe(work, self._loop), monotonic() + seconds
        try:
            while not wait([future], 0.1).done:
                if is_excused():
                    deadline = monotonic() + seconds
                elif monotonic() > deadline:
                    raise TimeoutError
            return future.result()
        finally:
            future.cancel()

    def close(self) -> None:
        with suppress(Exception):
            self.run(self.playwright.stop(), 10)
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._loop.stop)

    def _serve(self) -> None:
        self._loop.run_forever()
        if tasks := asyncio.all_tasks(self._loop):
            for task in tasks:
                task.cancel()
            self._loop.run_until_complete(asyncio.wait(tasks, timeout=1))
        self._loop.close()


async def in_thread(work: Callable[[], T]) -> T:
    """As `asyncio.to_thread`, whose pool would hold up the end of the program for every slow server."""
    future: Future[T] = Future()

    def serve() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

    Thread(target=serve, daemon=True).start()
    return await asyncio.wrap_future(future)
