"""One run of a flow: what its pages share, and how it ends."""

import inspect
import json
import logging
import re
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Any

from elog.engine.builtins.registry import Catalog
from elog.engine.diagnostics import did_you_mean
from elog.engine.dom.document import Document
from elog.engine.model import Model
from elog.engine.runtime.records import MAX_PROBLEMS, Problem, Trail, check_cardinality, check_constraints, path_of
from elog.errors import ElogError, LimitError
from elog.flows.bundle import FlowBundle, described
from elog.flows.fingerprints import Fingerprint, take
from elog.flows.nodes import Node, Snapshot, frozen_page
from elog.flows.targets import FlowError
from elog.io.browser.chromium import BrowserError
from elog.io.browser.window import PageError, Window
from elog.io.http.errors import FetchError
from elog.terminal import printable
from elog.wrappers.extraction import Extractor
from elog.wrappers.output.rows import ShapeNode, resolve
from elog.wrappers.output.serialization import to_json
from elog.wrappers.result import Result

if TYPE_CHECKING:
    from playwright.async_api import Frame, JSHandle, Page

    from elog.flows.finder import Finder
    from elog.flows.stepper import Stepper

# Reads what a flow emits into the shape of its model, and notes where it breaks it.


class Output:
    def __init__(self, model: Model, catalog: Catalog) -> None:
        self._model, self._catalog = model, catalog
        self._slots = {slot.key: slot for slot in resolve(model)}
        self._values: dict[str, list[Any]] = {key: [] for key in self._slots}
        self._problems: list[Problem] = []

    def add(self, fields: Mapping[str, object]) -> None:
        for key, given in fields.items():
            if (slot := self._slots.get(key)) is None:
                hint = did_you_mean(key, self._slots) or f"it has: {', '.join(self._slots) or 'none'}"
                raise FlowError(f"the flow's MODEL has no field `{key}`; {hint}")
            self._extend(self._values[key], slot, given, ((), key))

    def data(self) -> dict[str, Any]:
        return {key: _shaped(slot, self._values[key]) for key, slot in self._slots.items()}

    def note(self, problems: Iterable[Problem]) -> None:
        self._problems += problems

    def problems(self, *, is_complete: bool) -> list[Problem]:
        """A flow that was cut short is not blamed for what it had yet to emit."""
        for key, slot in self._slots.items() if is_complete else ():
            self._count(slot, len(self._values[key]), ((), key))
        more = len(self._problems) - MAX_PROBLEMS
        return self._problems[:MAX_PROBLEMS] + [Problem("more", None, f"and {more} more problems")] * (more > 0)

    def _extend(self, values: list[Any], slot: ShapeNode, given: object, trail: Trail) -> None:
        is_many = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
        is_one_value = slot.type in ("json", "custom") and not slot.field.repeats
        items: Any = given if is_many and not is_one_value else [given]
        for item in items:
            if item is not None:
                values.append(self._value(slot, item, (trail, len(values)) if slot.field.repeats else trail))

    def _record(self, slots: Sequence[ShapeNode], given: Mapping[str, object], trail: Trail) -> dict[str, Any]:
        record = {}
        for slot in slots:
            self._extend(values := list[Any](), slot, given.get(slot.key), (trail, slot.key))
            self._count(slot, len(values), (trail, slot.key))
            record[slot.key] = _shaped(slot, values)
        return record

    def _value(self, slot: ShapeNode, given: Any, trail: Trail) -> Any:
        if slot.kind != "value":
            if not isinstance(given, Mapping):
                raise FlowError(f"`{path_of(trail)}` is a record, so it takes a dict, not {type(given).__name__}")
            return self._record((slot.target or slot).children, given, trail)
        if (value := self._read(slot, given)) is None:
            self._note("type", trail, f'"{given!s:.40}" does not read as {slot.field.type}')
        elif wrong := check_constraints(slot.field, value):
            self._note("constraint", trail, wrong)
        return value

    def _read(self, slot: ShapeNode, given: Any) -> Any:
        """A node or a text is read as on a page. What a wrapper has read already stays as it is."""
        kind = slot.field.type or ""
        if self._model.inferred:
            return given.text if isinstance(given, Node) else _as_json(given)
        if isinstance(given, Node):
            given = given._found
        elif kind == "json" or (slot.type == "custom" and not isinstance(given, str)):
            return _as_json(given)
        elif kind == "price" and isinstance(given, Mapping):
            return _as_price(given)
        elif isinstance(given, Mapping):
            return None
        elif kind in ("date", "datetime") and (moment := _as_moment(given)):
            return (moment.date() if kind == "date" else moment).isoformat()
        return self._catalog.types[kind].read(given, **slot.field.options)

    def _count(self, slot: ShapeNode, count: int, trail: Trail) -> None:
        if wrong := check_cardinality(slot.field, count):
            self._note(wrong[0], trail, wrong[1])

    def _note(self, code: str, trail: Trail, message: str) -> None:
        if not self._model.inferred:
            self._problems.append(Problem(code, path_of(trail), message))


def _shaped(slot: ShapeNode, values: list[Any]) -> Any:
    return values if slot.field.repeats else next(iter(values), None)


def _as_json(given: object) -> Any:
    with suppress(TypeError, ValueError):
        return json.loads(to_json(given), parse_float=Decimal)
    return None


def _as_price(given: Mapping[str, Any]) -> dict[str, Any] | None:
    with suppress(ArithmeticError):
        amount, currency = Decimal(str(given.get("amount"))), given.get("currency")
        if amount.is_finite() and isinstance(currency, str | None):
            return {"amount": amount, "currency": currency}
    return None


def _as_moment(given: object) -> datetime | None:
    with suppress(ValueError):
        if isinstance(given, date) or (isinstance(given, str) and given[4:5] == "-"):
            return datetime.fromisoformat(str(given))
    return None


# One run of a flow: what its pages share, and how it ends.


_PATIENCE = 10
_log = logging.getLogger("elog.flows")


class FlowRun:
    def __init__(
        self,
        bundle: FlowBundle,
        extractor: Extractor,
        window: Window,
        params: Mapping[str, object],
        *,
        recover: bool,
        stepper: "Stepper | None",
    ) -> None:
        self.bundle, self.extractor, self.window, self.params = bundle, extractor, window, params
        self.recover, self.has_recovered = recover, False
        self.output, self.hide = Output(bundle.model, extractor.program.catalog), window.traffic.secrets.hide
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
            with self.bundle.script.module() as names:
                names["start"](page, **self.params)
        except SystemExit as stop:
            failure = self._failure(FlowError(f"the flow exits with: {stop.code}"), stop) if stop.code else None
        except Exception as error:
            failure = self._failure(error, error)
        errors = self._without_secrets([failure] if failure else [])
        violations = self._without_secrets(self.output.problems(is_complete=failure is None))
        result = Result(self.bundle.model, self.output.data(), source, errors, violations)
        result.recovered = self.has_recovered
        return result

    def _without_secrets(self, problems: list[Problem]) -> list[Problem]:
        return [replace(problem, message=self.hide(problem.message)) for problem in problems]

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
            self._fingerprints[sample] = take(self.extractor.parse_page(self.bundle.samples[sample]))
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
            if frame.f_code.co_filename == self.bundle.script.source.name:
                found.append(frame)
        return found

    def place(self) -> str:
        return ":".join([self.bundle.script.source.name, *(str(frame.f_lineno) for frame in self.frames()[:1])])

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
        name = re.sub(r"\W", "_", Path(self.bundle.script.source.name).stem)
        file = Path(folder, f"{name}-{datetime.now():%Y%m%d-%H%M%S-%f}.png")
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(self.window.call(tab.screenshot(full_page=True, timeout=self.patience * 1000)))
        except (ElogError, OSError) as trouble:
            return f"{scene}; no screenshot: {trouble}"
        return f"{scene}; screenshot: {file}"

    def _failure(self, error: Exception, raised: BaseException) -> Problem:
        line, scene = self.bundle.script.failed_line(raised), self.witness(raised)
        message = f"{self.bundle.script.source.name}{f':{line}' if line else ''}: {described(error)}"
        code = error.code if isinstance(error, FetchError | LimitError) else FlowError.code
        return Problem(code, None, message + f" ({scene})" * bool(scene))
