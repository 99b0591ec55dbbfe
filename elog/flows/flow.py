"""A flow as a wrapper: how it is loaded and run, and what it emits."""

import inspect
import json
import logging
import re
import traceback
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from hashlib import sha256
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Any
from urllib.parse import urldefrag

from elog.engine.builtins.registry import Catalog
from elog.engine.builtins.types import as_inferred
from elog.engine.compiler.constraints import check_cardinality, check_constraints
from elog.engine.diagnostics import Source, did_you_mean
from elog.engine.dom.document import Document
from elog.engine.model import Model
from elog.engine.page import RawPage, Tree
from elog.engine.runtime.barren import as_notice
from elog.engine.runtime.records import MAX_PROBLEMS, Problem, Trail, path_of
from elog.engine.values.urls import without_credentials
from elog.errors import ElogError, ExtractionError, InputError, LimitError, UsageError
from elog.flows.bundle import FlowBundle, described, read_bundle
from elog.flows.driver import FrameDriver
from elog.flows.fingerprints import Fingerprint, take
from elog.flows.nodes import Node, Snapshot, frozen_page
from elog.flows.page import Page
from elog.flows.stepper import Stepper
from elog.flows.targets import FlowError
from elog.io.browser.chromium import BrowserError
from elog.io.browser.traffic import Traffic, is_secret_name
from elog.io.browser.window import PageError, Window
from elog.io.client import Client
from elog.io.http.errors import FetchError
from elog.io.http.urls import parse_url
from elog.io.inputs.files import write_whole
from elog.io.web import LazyClient, PageLoader, Pages
from elog.terminal import printable
from elog.wrappers.extraction import Options
from elog.wrappers.output.rows import ShapeNode, resolve
from elog.wrappers.output.serialization import to_json
from elog.wrappers.result import Result
from elog.wrappers.wrapper import Wrapper, build

if TYPE_CHECKING:
    from playwright.async_api import Frame, JSHandle

_SHARED = ("registry", "parser", "limits")
_PATIENCE = 10
_log = logging.getLogger("elog.flows")


def load_flow(path: Path, options: Options, load: Callable[..., Wrapper]) -> "Flow":
    shared: Any = {key: value for key, value in options.items() if key in _SHARED}
    plain = build(Source(str(path), ""), shared).extractor
    return Flow(read_bundle(path, lambda file: load(file, **shared), plain.program.catalog, plain.limits), options)


def stepped(flow: Wrapper, breakpoints: Sequence[str], *, step: bool) -> "Flow":
    assert isinstance(flow, Flow)
    return Flow(flow.bundle, flow.options, Stepper(flow.bundle.script, breakpoints, step=step))


class Flow(Wrapper):
    """From `elog.load` of a `.py` file. Its program holds only its parameters."""

    needs_all_pages = True

    def __init__(self, bundle: FlowBundle, options: Options, stepper: Stepper | None = None) -> None:
        declarations = "\n".join(parameter.declaration for parameter in bundle.parameters)
        super().__init__(build(Source(bundle.script.source.name, declarations), options).extractor)
        self.bundle, self.model, self.start_url = bundle, bundle.model, bundle.url
        self.stepper = stepper
        # The declared defaults only stand in for Python's own.
        self._params = {name: self._params[name] for name in self.options["params"]}

    def __reduce__(self) -> tuple[Any, ...]:
        return Flow, (self.bundle, self.options)

    def bind_params(self, params: Mapping[str, object] | None = None) -> Mapping[str, object]:
        given = {name: value for name, value in {**self._params, **(params or {})}.items() if value is not None}
        values = self.extractor.program.directives.bind_params(given)
        return {p.name: p.type(values[p.name]) for p in self.bundle.parameters if p.name in given}

    def run(
        self, page: RawPage | Tree, source: str | None, params: Mapping[str, object], load: PageLoader, recover: bool
    ) -> Result:
        return self.error_result(InputError("a flow starts at a URL, not at a saved page"), source)

    def _crawl(self, url: str, pages: Pages | None, params: Mapping[str, object], recover: bool) -> Result:
        if not isinstance(pages, Client | LazyClient):
            raise UsageError("a flow cannot run on saved pages; record and replay it with --cache")
        source, limits = without_credentials(url), self.extractor.limits
        crawl = pages.crawl(url, limits)
        told = sorted((name, str(value)) for name, value in params.items() if not is_secret_name(name))
        trail = sha256(ascii((source, told)).encode()).hexdigest() if pages.web.cache or pages.web.offline else ""
        traffic = Traffic(crawl.client, crawl.session, crawl.first_permit(), limits, trail)
        for name, value in params.items():
            if is_secret_name(name):
                traffic.secrets.add(str(value))
        with ExitStack() as stack:
            try:
                parse_url(url)
                window = stack.enter_context(Window.open(traffic))
                run = FlowRun(self, window, params, recover=recover)
                page = Page(run, window.new_tab().main_frame, source)
            except ExtractionError as error:
                return self.error_result(error, source)
            return run.result(page, source)


class Output:
    """Reads what a flow emits into the shape of its model, and notes where it breaks it.

    It applies the checks of `violations` while it reads: finished data no longer shows a surplus value, nor an
    unreadable one apart from a missing one, and `violations` does not follow a `^reference`.
    """

    def __init__(self, model: Model, catalog: Catalog) -> None:
        self._model, self._catalog = model, catalog
        self._slots = {slot.key: slot for slot in resolve(model)}
        self._values: dict[str, list[Any]] = {key: [] for key in self._slots}
        self.noted: list[Problem] = []

    def add(self, fields: Mapping[str, object]) -> None:
        for key, given in fields.items():
            if key not in self._slots:
                hint = did_you_mean(key, self._slots) or f"it has: {', '.join(self._slots) or 'none'}"
                raise FlowError(f"the flow's MODEL has no field `{key}`; {hint}")
            self._extend(self._values[key], self._slots[key], given, ((), key))

    def data(self) -> dict[str, Any]:
        return {key: _shaped(slot, self._values[key]) for key, slot in self._slots.items()}

    def problems(self, *, is_complete: bool) -> list[Problem]:
        """A flow that was cut short is not blamed for what it had yet to emit."""
        if is_complete:
            for key, slot in self._slots.items():
                self._count(slot, len(self._values[key]), ((), key))
        more = len(self.noted) - MAX_PROBLEMS
        if more > 0:
            return [*self.noted[:MAX_PROBLEMS], Problem("more", None, f"and {more} more problems")]
        return self.noted

    def _extend(self, values: list[Any], slot: ShapeNode, given: object, trail: Trail) -> None:
        is_many = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
        is_one_value = slot.type in ("json", "custom") and not slot.field.repeats
        items: Any = given if is_many and not is_one_value else [given]
        for item in items:
            if item is not None:
                values.append(self._value(slot, item, (trail, len(values)) if slot.field.repeats else trail))

    def _value(self, slot: ShapeNode, given: Any, trail: Trail) -> Any:
        if slot.kind != "value":
            if not isinstance(given, Mapping):
                raise FlowError(f"`{path_of(trail)}` is a record, so it takes a dict, not {type(given).__name__}")
            record = {}
            for child in (slot.target or slot).children:
                values: list[Any] = []
                self._extend(values, child, given.get(child.key), (trail, child.key))
                self._count(child, len(values), (trail, child.key))
                record[child.key] = _shaped(child, values)
            return record
        value = self._read(slot, given)
        if value is None:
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
            given = given.found
        elif kind == "json" or (slot.type == "custom" and not isinstance(given, str)):
            return _as_json(given)
        elif kind == "price" and isinstance(given, Mapping):
            return _as_price(given)
        elif isinstance(given, Mapping):
            return None
        elif kind in ("date", "datetime") and (
            isinstance(given, date) or (isinstance(given, str) and given[4:5] == "-")
        ):
            with suppress(ValueError):
                moment = datetime.fromisoformat(str(given))
                return (moment.date() if kind == "date" else moment).isoformat()
        if kind not in self._catalog.types:  # a schema's field of no type
            return as_inferred(given)
        return self._catalog.types[kind].read(given, **slot.field.options)

    def _count(self, slot: ShapeNode, count: int, trail: Trail) -> None:
        wrong = check_cardinality(slot.field, count)
        if wrong:
            self._note(wrong[0], trail, wrong[1])

    def _note(self, code: str, trail: Trail, message: str) -> None:
        if not self._model.inferred:
            self.noted.append(Problem(code, path_of(trail), message))


def _shaped(slot: ShapeNode, values: list[Any]) -> Any:
    return values if slot.field.repeats else next(iter(values), copy(slot.field.default))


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


class FlowRun:
    """What the pages of one run share, and how it ends."""

    def __init__(self, flow: Flow, window: Window, params: Mapping[str, object], *, recover: bool) -> None:
        self.bundle, self.extractor, self.window, self.params = flow.bundle, flow.extractor, window, params
        self.recover, self.has_recovered = recover, False
        self.output, self.hide = Output(flow.model, flow.extractor.program.catalog), window.traffic.secrets.hide
        self.patience = min(window.web.timeout, _PATIENCE)
        """Seconds to wait for an element of a page that is at rest."""
        self.document: Document | None = None
        """The latest, against which emitted texts are read."""
        self._stepper, self._is_acting = flow.stepper, False
        self._file_name = flow.bundle.script.source.name
        self._latest_frame: Frame | None = None
        self._fingerprints: dict[str, Fingerprint] = {}
        self._noticed: set[str] = set()
        self._unused: list[JSHandle] = []
        self._scene: tuple[BaseException, str] | None = None

    def result(self, page: Page, source: str) -> Result:
        failure = None
        try:
            with self.bundle.script.module() as names:
                names["start"](page, **self.params)
        except SystemExit as stop:
            failure = self._failure(FlowError(f"the flow exits with: {stop.code}"), stop) if stop.code else None
        except Exception as error:
            failure = self._failure(error, error)
        failure = failure or self._dead_end()
        errors = self._without_secrets([failure] if failure else [])
        violations = self._without_secrets(self.output.problems(is_complete=failure is None))
        result = Result(self.bundle.model, self.output.data(), source, errors, violations)
        result.recovered = self.has_recovered
        return result

    def _dead_end(self) -> Problem | None:
        """A loop that stops where it finds no "next" also stops at a bot check."""
        doc, frame = self.document, self._latest_frame
        if doc is None or frame is None or urldefrag(frame.url).url != urldefrag(doc.url or "").url:
            return None
        barren = as_notice(doc)
        return Problem(barren.code, None, barren.message) if barren else None

    def _without_secrets(self, problems: list[Problem]) -> list[Problem]:
        return [replace(problem, message=self.hide(problem.message)) for problem in problems]

    @contextmanager
    def acting(self, driver: FrameDriver, target: object) -> Iterator[None]:
        """Around each action of the flow's own, but not around those that an action is made of."""
        if self._is_acting:
            yield
            return
        self._is_acting, self._latest_frame = True, driver.frame
        try:
            if self._stepper:
                self._stepper.before(self.frames(), driver, target)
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
        self.document = self.extractor.parse_page(frozen_page(live.snapshot, live.url))
        weakref.finalize(live, self._unused.append, live.handle)
        return Snapshot(frame, live, self.document)

    def frames(self) -> list[FrameType]:
        """The flow's own on the stack, the innermost first."""
        stack = traceback.walk_stack(inspect.currentframe())
        return [frame for frame, _ in stack if frame.f_code.co_filename == self._file_name]

    def place(self) -> str:
        return ":".join([self._file_name, *(str(frame.f_lineno) for frame in self.frames()[:1])])

    def notice(self, message: str) -> None:
        line = self.hide(f"{self.place()}: {message}")
        if line not in self._noticed:
            self._noticed.add(line)
            _log.warning("elog: %s", printable(line))

    def witness(self, error: BaseException) -> str:
        """Where the browser was when this was raised. It is asked before the flow leaves that page."""
        if self._scene is None or self._scene[0] is not error:
            self._scene = error, self._described_scene(error)
        return self._scene[1]

    def _described_scene(self, error: BaseException) -> str:
        tab = self._latest_frame.page if self._latest_frame else None
        if tab is None or tab.is_closed() or tab.url == "about:blank" or isinstance(error, BrowserError):
            return ""
        status = self.window.statuses.get(tab.url.partition("#")[0], 200)
        scene = f"on {tab.url:.200}" + (f", HTTP {status}" if status >= 400 else "")
        folder = self.window.web.screenshots
        if folder is None:
            return scene
        name = re.sub(r"\W", "_", Path(self._file_name).stem)
        file = Path(folder, f"{name}-{datetime.now():%Y%m%d-%H%M%S-%f}.png")
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            write_whole(file, self.window.call(tab.screenshot(full_page=True, timeout=self.patience * 1000)))
        except (ElogError, OSError) as trouble:
            return f"{scene}; no screenshot: {trouble}"
        return f"{scene}; screenshot: {file}"

    def _failure(self, error: Exception, raised: BaseException) -> Problem:
        line, scene = self.bundle.script.failed_line(raised), self.witness(raised)
        message = f"{self._file_name}{f':{line}' if line else ''}: {described(error)}"
        dead_end = self._dead_end() if isinstance(error, FlowError) else None
        own_code = dead_end.code if dead_end else FlowError.code
        code = error.code if isinstance(error, FetchError | LimitError) else own_code
        return Problem(code, None, f"{message} ({scene})" if scene else message)
