"""Writes a flow from what a person does in a browser."""

import asyncio
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib.resources import files
from pathlib import Path, PurePath
from queue import Empty, SimpleQueue
from time import monotonic
from typing import TYPE_CHECKING, Any

from elog.engine.dom.objects import Element
from elog.engine.dom.parser import PARSERS, parse_page
from elog.engine.values.urls import is_url, without_credentials
from elog.errors import ExtractionError, UsageError
from elog.flows.nodes import elements_of, frozen_page
from elog.flows.recorder.selectors import Description, describe
from elog.flows.recorder.source import Name, RecordedStep, numbered, write_flow
from elog.io.browser.traffic import Traffic
from elog.io.browser.window import FREEZE, Window
from elog.io.client import Client
from elog.io.inputs.files import write_whole
from elog.io.web import Web
from elog.limits import Limits
from elog.wrappers.files import WRAPPER_SUFFIXES, is_flow

if TYPE_CHECKING:
    from playwright.async_api import Frame, Page

_LISTEN = files("elog.flows.recorder").joinpath("listen.js").read_text("utf-8")
_TYPED = ("typed", "address_bar", "auto_bookmark", "generated", "keyword")
_CAUSES = ("click", "press", "select", "check", "go")
_History = tuple[int, list[dict[str, Any]]]
_log = logging.getLogger("elog.flows")


class Recorder:
    """Events arrive on the driver's thread, and become steps on the one that calls `catch_up`."""

    def __init__(self, window: Window, url: str, wrapper: PurePath | None) -> None:
        self.window, self._url, self._wrapper = window, without_credentials(url), wrapper
        self._events = SimpleQueue[Callable[[], None]]()
        self._steps: list[RecordedStep] = []
        self._variables: dict[Frame, str] = {}
        self._histories: dict[Page, _History] = {}
        self._passwords: dict[object, Name] = {}
        self._last_page, self._last_click = "page", 0.0
        window.is_attended = True
        self.tab = window.new_tab()
        self._variables[self.tab.main_frame] = "page"
        window.call(self._listen())
        window.go(self.tab.main_frame, self._url)

    @property
    def is_open(self) -> bool:
        return self.window.chromium.is_alive and bool(self.window.context.pages)

    def source(self) -> str:
        parameters = [name.text for name in self._passwords.values()]
        return write_flow(self._url, self._steps, parameters, self._wrapper, self._last_page)

    def catch_up(self, seconds: float = 0) -> bool:
        """Waits this long for something to happen, and gives whether it did."""
        has_happened = False
        with suppress(Empty):
            while True:
                event, has_happened = self._events.get(timeout=0 if has_happened else seconds), True
                # A page can send anything by the same way, and a frame can go before it is looked at.
                with suppress(LookupError, TypeError, ValueError, ExtractionError):
                    event()
        return has_happened

    async def _listen(self) -> None:
        def on_message(source: dict[str, Any], message: dict[str, Any]) -> None:
            self._events.put(lambda: self._on_message(source["frame"], message))

        async def on_navigation(frame: "Frame") -> None:
            while frame.parent_frame is None and not frame.page.is_closed():
                with suppress(Exception):  # it does not answer between two documents
                    self._events.put(partial(self._on_history, frame, await self.window.history(frame.page)))
                    return
                await asyncio.sleep(0.05)

        def watch(tab: "Page") -> None:
            tab.on("framenavigated", on_navigation)
            tab.on("download", lambda _: self._events.put(self._on_download))

        async def on_tab(tab: "Page") -> None:
            watch(tab)
            opener = await tab.opener()
            self._events.put(lambda: self._on_tab(tab, opener))

        context = self.window.context
        watch(self.tab)
        context.on("page", on_tab)
        await context.expose_binding("elogRecord", on_message)
        await context.add_init_script(f"({_LISTEN})({FREEZE})")

    def _on_message(self, frame: "Frame", message: dict[str, Any]) -> None:
        kind, value, key = message["kind"], message.get("value"), message.get("key")
        last = self._steps[-1] if self._steps else RecordedStep("", "")
        if kind == "idle":
            self._steps = [step for step in self._steps if (step.key, step.method) != (key, "click")]
        elif kind == "double" and [(step.method, step.key) for step in self._steps[-2:]] == [("click", last.key)] * 2:
            self._steps.pop()
            self._steps[-1].keywords["count"] = 2
        elif kind == "dialog":
            self._on_dialog(self._password(object()) if value is None else value is True or (value and str(value)))
        elif kind in ("scroll", "upload"):
            self._add(frame, kind)
        elif kind in ("click", "set", "select", "check", "press"):
            is_again = last.key == key and kind in ("set", "select") and last.method in (kind, "click")
            target = last.args[0] if is_again else _described(message["markup"], message["id"])
            assert isinstance(target, Description)
            step = self._add(frame, kind, target, *self._arguments(kind, value, target), key=key)
            if is_again:
                self._steps.remove(last)
            if message.get("at"):
                step.keywords["at"] = int(message["at"][0]), int(message["at"][1])
            self._last_click = monotonic()

    def _arguments(self, kind: str, value: Any, target: Description) -> list[object]:
        if kind == "set":
            return [self._password(target) if value is None else str(value)]
        if kind == "select":
            return list(map(str, value))
        return [str(value)] if kind == "press" else [False] if kind == "check" and not value else []

    def _password(self, field: object) -> Name:
        return self._passwords.setdefault(field, Name(numbered("password", len(self._passwords) + 1)))

    def _on_dialog(self, answer: object) -> None:
        """The answer is given before the step that has caused the question."""
        place = max((index for index, step in enumerate(self._steps) if step.method in _CAUSES), default=0)
        earlier = [step.args for step in self._steps[:place] if step.method == "answer_dialogs"]
        if earlier[-1:] != [[answer]]:
            self._steps.insert(place, RecordedStep("page", "answer_dialogs", [answer]))

    def _on_download(self) -> None:
        clicks = [step for step in self._steps if step.method in ("click", "download")]
        if clicks:
            clicks[-1].method, clicks[-1].keywords = "download", {}

    def _on_tab(self, tab: "Page", opener: "Page | None") -> None:
        """A tab that the person opens is replayed in the first one."""
        self._variables[tab.main_frame] = "page"
        if opener:
            self._variables[tab.main_frame] = name = self._fresh("popup")
            self._add(opener.main_frame, "popup").gives = self._last_page = name

    def _on_history(self, frame: "Frame", history: _History) -> None:
        index, entries = history
        old_index, old_entries = self._histories.get(frame.page, (1 if frame.page is self.tab else -1, []))
        self._histories[frame.page], entry = history, entries[index]
        is_known = entry["id"] in {old["id"] for old in old_entries}
        if index == old_index and (is_known or not old_entries):
            return
        is_by_page, self._last_click = monotonic() - self._last_click < 1, 0.0
        if is_known and index < old_index and not is_by_page:
            for _ in range(old_index - index):
                self._add(frame, "back")
        elif (not is_by_page if is_known else entry["transitionType"] in _TYPED) and is_url(entry["userTypedURL"]):
            self._add(frame, "go", without_credentials(entry["url" if is_known else "userTypedURL"]))

    def _add(self, frame: "Frame", method: str, *args: object, key: str | None = None) -> RecordedStep:
        self._last_page = self._variable(frame)
        self._steps.append(RecordedStep(self._last_page, method, list(args), key=key))
        return self._steps[-1]

    def _variable(self, frame: "Frame") -> str:
        parent = frame.parent_frame
        if parent and frame not in self._variables:
            frozen, element = self.window.freeze(parent), self.window.call(frame.frame_element())
            number = self.window.call(frozen.handle.evaluate("(f, element) => f.elements.indexOf(element)", element))
            step = self._add(parent, "frame", _described(frozen.markup, number))
            self._variables[frame] = step.gives = self._fresh("frame")
        return self._variables.get(frame, "page")

    def _fresh(self, kind: str) -> str:
        return numbered(kind, 1 + sum(name.startswith(kind) for name in self._variables.values()))


def _described(markup: str, number: int) -> Description:
    doc = parse_page(frozen_page(markup, None), PARSERS[0], Limits())
    if number < 0:
        raise LookupError
    return describe(Element(elements_of(doc)[number], doc))


def record(
    url: str,
    path: str | os.PathLike[str] | None = None,
    *,
    wrapper: str | os.PathLike[str] | None = None,
    web: Web | None = None,
) -> str:
    """Show a browser at `url` until it is closed, and return a flow that does what was done in it.

    The flow is also written to `path`, a new `.py` file, after each step. With a `wrapper`, it ends by extracting.
    `web` says how to fetch, and may have no cache. Raises UsageError if an argument does not fit.
    """
    web = replace(web or Web(), headed=True)
    if not is_url(url):
        raise UsageError(f"write a URL that starts with http:// or https://, not `{url.rpartition('@')[2][:80]}`")
    if web.cache or web.offline:
        raise UsageError("a recording is of the live site; give --cache to the run of its flow")
    file = None if path is None else Path(path)
    if file and (os.path.lexists(file) or not is_flow(file) or not file.parent.is_dir()):
        raise UsageError(f"{file} is there already" if file.exists() else f"{file} must be a .py file, in a folder")
    if wrapper and not (os.path.isfile(wrapper) and os.fspath(wrapper).lower().endswith(WRAPPER_SUFFIXES)):
        raise UsageError(f"{wrapper} is not an .elog or .ocer file")
    named = Path(os.path.relpath(wrapper, file.parent if file else ".")) if wrapper else None

    def save() -> None:
        if file:
            write_whole(file, recorder.source().encode())

    with web.open() as client, recording(url, client, named) as recorder:
        try:
            with suppress(KeyboardInterrupt):
                while recorder.is_open:
                    if recorder.catch_up(0.2):
                        save()
                    _report(recorder)
            recorder.catch_up()
        finally:
            save()
    return recorder.source()


@contextmanager
def recording(url: str, client: Client, wrapper: Path | None = None) -> Iterator[Recorder]:
    limits = Limits()
    crawl = client.crawl(url, limits)
    with Window.open(Traffic(client, crawl.session, crawl.first_permit(), limits)) as window:
        yield Recorder(window, url, wrapper)


def _report(recorder: Recorder) -> None:
    """A page that is refused would otherwise look like a click that does nothing."""
    try:
        recorder.window.raise_trouble()
    except ExtractionError as error:
        _log.warning("elog: %s", error)
