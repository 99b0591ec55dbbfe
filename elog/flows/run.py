"""One run of a flow: what its pages share, and how it ends."""

import inspect
import logging
import re
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING

from elog.browser.driver import BrowserError
from elog.browser.window import PageError, Window
from elog.dom.document import Document
from elog.errors import ElogError, LimitError
from elog.extraction import Extractor
from elog.flows.emitting import Output
from elog.flows.errors import FlowError
from elog.flows.fingerprints import Fingerprint, take
from elog.flows.nodes import Snapshot, frozen_page
from elog.flows.outfit import FlowBundle
from elog.flows.script import described
from elog.output.records import Problem
from elog.result import Result, Status
from elog.terminal import printable
from elog.web.errors import FetchError

if TYPE_CHECKING:
    from playwright.async_api import Frame, JSHandle, Page

    from elog.flows.finder import Finder
    from elog.flows.stepping import Stepper

_PATIENCE = 10
_log = logging.getLogger("elog.flows")


class FlowRun:
    def __init__(
        self,
        outfit: FlowBundle,
        extractor: Extractor,
        window: Window,
        params: Mapping[str, object],
        *,
        recover: bool,
        stepper: "Stepper | None",
    ) -> None:
        self.outfit, self.extractor, self.window, self.params = outfit, extractor, window, params
        self.recover, self.has_recovered = recover, False
        self.output, self.hide = Output(outfit.model, extractor.program.catalog), window.traffic.secrets.hide
        self.patience = min(window.web.timeout, _PATIENCE)
        """Seconds to wait for an element of a page that is at rest."""
        self.document: Document | None = None
        """The latest, against which emitted texts are read."""
        self._stepper, self._is_acting = stepper, False
        self._tab: Page | None = None
        self._fingerprints: dict[str, Fingerprint] = {}
        self._noticed: set[str] = set()
        self._unused: list[JSHandle] = []
        self._scene: tuple[BaseException, str] | None = None

    def result(self, page: "Finder", source: str) -> Result:
        failure = None
        try:
            with self.outfit.script.module() as names:
                names["start"](page, **self.params)
        except SystemExit as stop:
            failure = self._failure(FlowError(f"the flow exits with: {stop.code}"), stop) if stop.code else None
        except Exception as error:
            failure = self._failure(error, error)
        found = [*filter(None, [failure]), *self.output.problems(is_complete=failure is None)]
        problems = tuple(replace(problem, message=self.hide(problem.message)) for problem in found)
        status: Status = "error" if failure else "failure" if problems else "success"
        result = Result(self.outfit.model, self.output.data(), status, problems, source)
        result.recovered = self.has_recovered
        return result

    @contextmanager
    def acting(self, page: "Finder", target: object) -> Iterator[None]:
        """Around each action of the flow's own, but not around those that an action is made of."""
        if self._is_acting:
            yield
            return
        self._is_acting, self._tab = True, page._frame.page
        try:
            if self._stepper:
                self._stepper.before(self.frames(), page, target)
            yield
        except PageError as error:
            raise FlowError(str(error)) from None
        finally:
            self._is_acting = False

    def fingerprint(self, sample: str) -> Fingerprint:
        if sample not in self._fingerprints:
            self._fingerprints[sample] = take(self.extractor.parse_page(self.outfit.samples[sample]))
        return self._fingerprints[sample]

    def snapshot(self, frame: "Frame") -> Snapshot:
        while self._unused:
            with suppress(PageError):
                self.window.call(self._unused.pop().dispose())
        live = self.window.freeze(frame)
        self.document = self.extractor.parse_page(frozen_page(live.markup, live.url))
        weakref.finalize(live, self._unused.append, live.handle)
        return Snapshot(frame, live, self.document)

    def frames(self) -> list[FrameType]:
        """The flow's own on the stack, the innermost first."""
        found, frame = [], inspect.currentframe()
        while frame := frame and frame.f_back:
            if frame.f_code.co_filename == self.outfit.script.source.name:
                found.append(frame)
        return found

    def place(self) -> str:
        return ":".join([self.outfit.script.source.name, *(str(frame.f_lineno) for frame in self.frames()[:1])])

    def notice(self, message: str) -> None:
        if (line := self.hide(f"{self.place()}: {message}")) not in self._noticed:
            self._noticed.add(line)
            _log.warning("elog: %s", printable(line))

    def witness(self, error: BaseException) -> str:
        """Where the browser was when this was raised. It is asked before the flow leaves that page."""
        if self._scene is None or self._scene[0] is not error:
            self._scene = error, self._described_scene(error)
        return self._scene[1]

    def _described_scene(self, error: BaseException) -> str:
        tab = self._tab
        if tab is None or tab.is_closed() or tab.url == "about:blank" or isinstance(error, BrowserError):
            return ""
        status = self.window.statuses.get(tab.url.partition("#")[0], 200)
        scene = f"on {tab.url:.200}" + f", HTTP {status}" * (status >= 400)
        if (folder := self.window.web.screenshots) is None:
            return scene
        name = re.sub(r"\W", "_", Path(self.outfit.script.source.name).stem)
        file = Path(folder, f"{name}-{datetime.now():%Y%m%d-%H%M%S-%f}.png")
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(self.window.call(tab.screenshot(full_page=True, timeout=self.patience * 1000)))
        except (ElogError, OSError) as trouble:
            return f"{scene}; no screenshot: {trouble}"
        return f"{scene}; screenshot: {file}"

    def _failure(self, error: Exception, raised: BaseException) -> Problem:
        line, scene = self.outfit.script.failed_line(raised), self.witness(raised)
        message = f"{self.outfit.script.source.name}{f':{line}' if line else ''}: {described(error)}"
        code = error.code if isinstance(error, FetchError | LimitError) else FlowError.code
        return Problem(code, None, message + f" ({scene})" * bool(scene))
