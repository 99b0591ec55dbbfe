"""The browsers of one client."""

import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock, Semaphore

from elog.io.browser.chromium import Chromium, find_chromium
from elog.io.browser.driver import BrowserError
from elog.io.browser.traffic import Traffic
from elog.io.browser.window import Window
from elog.io.http.settings import Web


class Browsers:
    """They start when they are needed, and one that has died is replaced."""

    def __init__(self, web: Web) -> None:
        self._web, self._executable = web, find_chromium(web.chromium)
        self._room, self._lock = Semaphore(min(web.concurrency, os.cpu_count() or 1)), Lock()
        self._all: list[Chromium] = []
        self._idle: list[Chromium] = []
        self._finalizer = weakref.finalize(self, _close, os.getpid(), self._all)

    def close(self) -> None:
        self._finalizer()

    @contextmanager
    def window(self, traffic: Traffic) -> Iterator[Window]:
        """A context of its own, with no cookies and no storage."""
        with self._room:
            chromium = self._take()
            try:
                with Window(chromium, traffic) as window:
                    yield window
            finally:
                self._idle.append(chromium)

    def _take(self) -> Chromium:
        with self._lock:
            if not self._finalizer.alive:
                raise BrowserError("the browser is closed")
            while self._idle:
                if (chromium := self._idle.pop()).is_alive:
                    return chromium
                self._all.remove(chromium)
                chromium.close()
        self._all.append(chromium := Chromium(self._executable, headed=self._web.headed))
        return chromium


def _close(owner: int, browsers: list[Chromium]) -> None:
    if os.getpid() == owner:  # not in a forked child
        for chromium in browsers:
            chromium.close()
