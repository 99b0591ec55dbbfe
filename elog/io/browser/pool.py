"""The browsers of one client, and `--browser`: running a fetched page's scripts in one of them."""

import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from threading import Lock, Semaphore
from typing import TYPE_CHECKING

from elog.engine.dom.parser import FROZEN_CONTENT_TYPE, decode
from elog.engine.values.urls import is_url
from elog.io.browser.chromium import BrowserError, Chromium, find_chromium
from elog.io.browser.traffic import Traffic, for_browser, keep_changes
from elog.io.browser.window import PageError, Window
from elog.io.http.session import Fetched, Visit
from elog.io.inputs.pages import kind_of
from elog.limits import Limits

if TYPE_CHECKING:
    from elog.io.client import Client
    from elog.io.web import Web


class Browsers:
    """They start when they are needed, and one that has died is replaced."""

    def __init__(self, web: "Web") -> None:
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


def needs_rendering(visit: Visit, fetched: Fetched) -> bool:
    """Documents, feeds and JSON have no scripts."""
    page = fetched.page()
    is_whole = 200 <= fetched.status < 300 and 0 < len(fetched.body) <= visit.max_bytes
    is_markup = "html" in page.media_type or (not page.media_type and b"<html" in fetched.body[:1024].lower())
    return is_whole and is_markup and not kind_of(page)


def render(client: "Client", visit: Visit, fetched: Fetched) -> Fetched:
    """Raises ExtractionError."""
    session = visit.session
    traffic = Traffic(client, session, visit.permit, Limits(max_bytes=visit.max_bytes))
    traffic.first = _to_show(fetched)
    with client.browsers().window(traffic) as window:
        for cookie in for_browser(session):
            with suppress(PageError):  # one that browsers refuse
                window.call(window.context.add_cookies([cookie]))
        cookies, tab = window.call(window.context.cookies()), window.new_tab()
        window.go(
            tab.main_frame, fetched.url + visit.url.fragment, f"{visit.referrer.origin}/" if visit.referrer else None
        )
        tree = window.freeze(tab.main_frame)
        keep_changes(session, cookies, later := window.call(window.context.cookies()))
    url = tree.url.partition("#")[0] if is_url(tree.url) else fetched.url
    return Fetched(
        url,
        window.statuses.get(url, 200),
        {"content-type": FROZEN_CONTENT_TYPE},
        tree.markup.encode(),
        traffic.zones,
        fetched.sets_cookies or later != cookies,
        extra_bytes=traffic.bytes,
    )


def _to_show(fetched: Fetched) -> Fetched:
    """Chromium guesses a missing charset by other rules, and would save an attachment instead of showing it."""
    page = fetched.page()
    headers = {name: value for name, value in fetched.headers.items() if name != "content-disposition"}
    headers["content-type"] = f"{page.media_type or 'text/html'}; charset=utf-8"
    return replace(
        fetched, status=200, headers=headers, body=decode(fetched.body, page.content_type).encode(errors="replace")
    )
