"""The page that a flow's functions are given."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import wraps
from pathlib import Path as FilePath
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar
from urllib.parse import urljoin

from elog.engine.context import Context, entered
from elog.engine.dom.objects import Element, text_of
from elog.engine.dom.paths import Path
from elog.engine.page import RawPage
from elog.engine.runtime.records import Problem
from elog.errors import ExtractionError, LimitError
from elog.flows import fingerprints
from elog.flows.driver import SHOWN, By, FrameDriver, Where, is_mouse
from elog.flows.nodes import Download, Node, Provenance, Record, frozen_page
from elog.flows.targets import FlowError, NotFound, Target
from elog.io.browser.window import PageError
from elog.io.http.urls import check_blocks, parse_url
from elog.io.inputs.files import write_whole
from elog.wrappers.wrapper import Wrapper

if TYPE_CHECKING:
    from playwright.async_api import Frame

    from elog.flows.flow import FlowRun

P = ParamSpec("P")
T = TypeVar("T")
_SHOWN_LABEL = f"element => [...element.labels ?? []].find({SHOWN}) ?? element"


def _action(method: Callable[Concatenate[Any, P], T]) -> Callable[Concatenate[Any, P], T]:
    """Make a method one step of a flow."""

    @wraps(method)
    def step(page: "Page", /, *args: P.args, **kwargs: P.kwargs) -> T:
        with page._run.acting(page._driver, args[0] if args and method.__code__.co_varnames[1] == "target" else None):
            return method(page, *args, **kwargs)

    return step


class Page(AbstractContextManager["Page"]):
    """A tab, a popup or a frame. Each action waits until the page has come to rest. `with` closes a popup.

    A `target` is an XPath string, a `css(…)`, a `Target`, a `Node` or a `Record`. `by` is "mouse" for the real mouse
    and keys, or "event" for DOM events. An action raises NotFound if its target is missing or ambiguous, and FlowError
    if it cannot be done.
    """

    def __init__(self, run: "FlowRun", frame: "Frame", first_url: str | None = None) -> None:
        self._run, self._window, self._frame, self._call = run, run.window, frame, run.window.call
        self._driver = FrameDriver(run, frame, first_url)

    def __repr__(self) -> str:
        return f"<Page {self._driver.first_url or self._frame.url}>"

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, Exception):
            self._run.witness(error)
        if self._frame.parent_frame is None:
            with suppress(ExtractionError):
                self._call(self._frame.page.close())

    @property
    def dialogs(self) -> list[str]:
        """The texts of all dialogs so far."""
        return [dialog.text for dialog in self._window.dialogs]

    @property
    def url(self) -> str:
        return self._driver.ready().url

    @property
    def html(self) -> str:
        """The frozen tree, as rules see it, with its layout in a last comment."""
        return self._driver.snapshot().live.snapshot

    @_action
    def find(self, target: Where) -> Node:
        """Wait for the target's one match, and return it."""
        found = self.find_all(target) if isinstance(target, str | Path) else []
        return found[0] if len(found) == 1 else self._driver.locate(target, self._run.patience)

    @_action
    def find_all(self, path: str | Path) -> list[Node]:
        """Return all matches as they are now, hidden ones too."""
        snapshot = self._driver.snapshot()
        return Node(Element(snapshot.doc.top, snapshot.doc), snapshot).find_all(path)

    @_action
    def exists(self, target: Where) -> bool:
        """Tell whether the target can be seen now."""
        if isinstance(target, str | Path):
            nodes = self.find_all(target)
            return bool(nodes and self._driver.shown(nodes[0].snapshot, [node.element for node in nodes]))
        try:
            return bool(self._call(self._driver.control(target, 0).handle.evaluate(SHOWN)))
        except NotFound:
            return False

    @_action
    def wait_for(self, target: Where, *, gone: bool = False, seconds: float | None = None) -> None:
        """Wait until the target can be seen, or is `gone`. Raises NotFound after `seconds`, by default `--timeout`."""

        def look() -> None:
            if self.exists(target) == gone:
                name = target if isinstance(target, Target | Node | Record) else Target(target)
                raise NotFound(f"{name} {'is still there' if gone else 'did not appear'} after {seconds:g} s")

        seconds = self._window.web.timeout if seconds is None else seconds
        self._driver.retry(look, seconds)

    @_action
    def click(self, target: Where, *, by: By = "mouse", at: tuple[float, float] | None = None, count: int = 1) -> None:
        """Click `count` times. `at` is a point from the target's top left corner, as for an image map."""
        self._driver.control(target).click(by, at, count)

    @_action
    def click_if_exists(self, target: Where, *, by: By = "mouse") -> bool:
        """Click the target if it is there and not disabled, and tell whether it was."""
        control = self._driver.control(target) if self.exists(target) else None
        if not control or not self._call(control.handle.is_enabled()):
            return False
        control.click(by)
        return True

    @_action
    def hover(self, target: Where, *, by: By = "mouse") -> None:
        """Move the mouse over the target."""
        control = self._driver.control(target)
        if is_mouse(by):
            control.by_hand(control.handle.hover(timeout=control.timeout))
        else:
            control.do("hover")

    @_action
    def set(self, target: Where, value: object, *, by: By = "mouse") -> None:
        """Replace the text of a field."""
        self._driver.control(target).write(text_of(value), by)

    @_action
    def append(self, target: Where, value: object, *, by: By = "mouse") -> None:
        """Add to the text of a field."""
        control = self._driver.control(target)
        control.write(text_of(value), by, kept=control.ask("get"))

    @_action
    def get(self, target: Where) -> str:
        """Return the value of a field, or else the target's text."""
        node = self.find(target) if isinstance(target, str | Path | Node) else None
        if node and node.found.kind != "element":
            return node.text
        return str(self._driver.control(target).ask("get"))

    @_action
    def press(self, target: Where, key: str) -> None:
        """Focus the target and press a key, such as `Enter`, `ArrowDown` or `Control+a`."""
        self._call(self._driver.control(target).handle.focus())
        self._driver.act(self._frame.page.keyboard.press(key))

    @_action
    def select(self, target: Where, *options: object) -> None:
        """Choose options of a `<select>`, each by its value or its text."""
        self._driver.control(target).do("select", list(map(text_of, options)))

    @_action
    def check(self, target: Where, on: bool = True, *, by: By = "mouse") -> None:
        """Tick a checkbox or a radio button, or clear a checkbox."""
        box = self._driver.control(target)
        if box.ask("checked") == on:
            return
        # Styled boxes are often hidden behind their labels.
        label = self._call(box.handle.evaluate_handle(_SHOWN_LABEL)).as_element()
        is_plain = not is_mouse(by) or self._call(box.handle.evaluate(f"e => ({SHOWN})(e) && e.offsetWidth > 4"))
        clicked = box if is_plain or not label else replace(box, handle=label)
        clicked.click(by)
        with suppress(PageError):  # the click may have sent the form
            if box.ask("checked") != on:
                raise FlowError(f"{box.name} is still {'not ' * on}ticked after a click")

    @_action
    def submit(self, target: Where) -> None:
        """Send the form that the target is, or is in, as Enter does."""
        self._driver.control(target).do("submit")

    @_action
    def scroll(self, target: Where | None = None) -> bool:
        """Scroll to the end of the page; or to an element, and to its end. Tell whether more was loaded."""
        control = self._driver.control("/*" if target is None else target)
        before = control.ask("height")
        control.do("scroll")
        return bool(control.ask("height") > before)

    @_action
    def go(self, url: str) -> None:
        """Load a URL, which may be relative. Raises FetchError."""
        url = urljoin(self._driver.first_url or self._frame.url, str(url))
        parse_url(url)
        self._driver.go(url)

    @_action
    def back(self) -> None:
        """Go to the previous page in this tab's history."""
        place = self._place_in_history() - 1
        if place < 1:  # a tab starts blank
            raise FlowError("there is no page to go back to")
        self._window.go_to_entry(self._frame, place)

    @_action
    def frame(self, target: Where) -> "Page":
        """Return the page in an `<iframe>`."""
        element = self._driver.control(target).handle
        frame = self._call(element.content_frame())
        if frame is None:
            raise FlowError("this element is not a frame")
        with suppress(PageError):
            self._call(element.evaluate("frame => frame.scrollIntoView({block: 'nearest'})"))  # it may load lazily
        self._window.settle(frame)
        return Page(self._run, frame)

    @_action
    def popup(
        self, *, name: str | None = None, title: str | None = None, having: Where | None = None, first: bool = False
    ) -> "Page":
        """Wait for the newest, or the `first`, of the other tabs with this name, part of a title, and element."""

        def look() -> Page:
            tabs = [tab for tab in self._window.context.pages[1:] if tab is not self._frame.page]
            for tab in tabs if first else tabs[::-1]:
                self._window.settle(tab.main_frame)
                own_name, own_title = self._call(tab.evaluate("[window.name, document.title]"))
                page = Page(self._run, tab.main_frame)
                if name in (None, own_name) and (title or "") in own_title and (having is None or page.exists(having)):
                    return page
            raise NotFound(f"no popup{' of this kind' * bool(tabs)} is open")

        self._window.await_tabs()
        return self._driver.retry(look, self._run.patience)

    @contextmanager
    def branch(self, target: Where, *, by: By | None = None) -> Iterator["Page"]:
        """Give the page that a target leads to, for a `with` block, after which this one is as it was.

        A link opens in a tab of its own. Anything else, or anything with `by`, is clicked, and gone back from.
        """
        with ExitStack() as undo:
            with self._run.acting(self._driver, target):
                control = self._driver.control(target)
                url = control.ask("link") if by is None else None
                if url:
                    page = undo.enter_context(Page(self._run, self._window.new_tab().main_frame))
                    page._driver.go(url, self.url)
                else:
                    tabs, place = list(self._window.context.pages), self._place_in_history()
                    control.click(by or "mouse")
                    self._window.await_tabs()
                    opened = [tab for tab in self._window.context.pages if tab not in tabs]
                    if opened:
                        page = undo.enter_context(Page(self._run, opened[-1].main_frame))
                        self._window.settle(page._frame)
                    else:
                        page = self
                        undo.push(lambda _, error, __: self._come_back(place, error))
                    page._driver.check_status()
            yield page

    def answer_dialogs(self, answer: bool | str) -> AbstractContextManager[object]:
        """Answer dialogs from now on, or for a `with` block: True accepts, False dismisses, a text fills a prompt."""
        return _set_for_now(self._window, "answer", answer)

    def block(self, *what: str) -> AbstractContextManager[object]:
        """Block `images`, `scripts`, `styles`, `fonts`, or URLs with `*`, from now on or for a `with` block."""
        check_blocks(what)
        return _set_for_now(self._window.traffic, "blocks", [*self._window.traffic.blocks, *what])

    @_action
    def download(self, target: Where, *, by: By = "mouse") -> Download:
        """Click the target, and return the file that it leads to. Raises LimitError if that is too large."""
        window, control = self._window, self._driver.control(target)
        seen, window.wants_download = len(window.downloads), True

        def look() -> Download:
            window.raise_trouble()
            if len(window.downloads) == seen:
                raise NotFound("the click started no download")
            started, most = window.downloads[seen], self._run.extractor.limits.max_bytes
            file = FilePath(self._call(started.path()))
            if file.stat().st_size > most:
                raise LimitError(f"the download is larger than {most:,} bytes", "max_bytes")
            content = file.read_bytes()
            self._call(started.delete())
            return Download(FilePath(started.suggested_filename).name, started.url, content)

        try:
            control.click(by)
            return self._driver.retry(look, self._run.patience)
        finally:
            window.wants_download = False

    @_action
    def run(self, script: str, *args: object) -> Any:
        """Return the value of a JavaScript expression, or of a function called with these values and nodes."""
        given = [self._driver.control(arg).handle if isinstance(arg, Node) else arg for arg in args]
        if given:
            script = f"args => ({script.strip().removesuffix(';')})(...args)"
        return self._driver.act(self._driver.ready().evaluate(script, given or None))

    @_action
    def screenshot(self, path: str | os.PathLike[str]) -> None:
        """Save a picture of the whole page as PNG."""
        write_whole(FilePath(path), self._call(self._driver.ready().page.screenshot(full_page=True)))

    @_action
    def extract(
        self, wrapper: str | Wrapper, download: Download | None = None, *, params: Mapping[str, object] | None = None
    ) -> Record:
        """Run a wrapper on the frozen page, or on a download. A name is that of a file beside the flow.

        It gets `params`, and the flow's parameters of the same names. If it breaks its model, the run is a failure.
        """
        run = self._run
        if download:
            snapshot, page = None, RawPage(download.content, download.url, None, download.name)
        else:
            snapshot = self._driver.snapshot()
            page = frozen_page(snapshot.live.snapshot, snapshot.live.url)
        name = wrapper if isinstance(wrapper, str) else repr(wrapper)
        if isinstance(wrapper, str):
            if name not in run.bundle.wrappers:
                raise FlowError(f"there is no wrapper {run.bundle.script.beside(name)} whose name is written out here")
            wrapper = run.bundle.wrappers[name]
        declared = wrapper.extractor.program.directives.params
        values = {key: value for key, value in run.params.items() if key in declared} | dict(params or {})
        result = wrapper.extract(page, params=values, pages=self._load, recover=run.recover)
        if result.status == "error":
            raise FlowError(f"{name}: {result.problems[0]}")
        run.output.noted += [Problem(one.code, None, f"{run.place()}: {name}: {one}") for one in result.problems]
        run.has_recovered |= result.recovered
        record: Record = Provenance(result, snapshot).record(result.data)
        return record

    @_action
    def emit(self, /, **fields: object) -> None:
        """Add to the output: for each field of the MODEL, a value or a record, or a list of them."""
        with entered(Context(self._run.extractor.limits, document=self._run.document)):
            self._run.output.add(fields)

    @_action
    def best_fit(self, *page_classes: fingerprints.F) -> fingerprints.F:
        """Return the function whose `@fingerprint` this page is most like. Raises NotFound if it is like none."""
        if not page_classes or not all(map(fingerprints.samples_of, page_classes)):
            raise FlowError("`best_fit` takes functions that have a @fingerprint")
        known = {one: list(map(self._run.fingerprint, fingerprints.samples_of(one))) for one in page_classes}
        return fingerprints.best_fit(fingerprints.take(self._driver.snapshot().doc), known)

    def _load(self, url: str) -> RawPage:
        """For a wrapper's `getDocument`."""
        parse_url(url)
        with Page(self._run, self._window.new_tab().main_frame) as page:
            page._driver.go(url)
            return frozen_page(page.html, page.url)

    def _place_in_history(self) -> int:
        return self._call(self._window.history(self._driver.ready().page))[0]

    def _come_back(self, place: int, error: BaseException | None) -> None:
        if isinstance(error, Exception):
            self._run.witness(error)
        if self._window.chromium.is_alive and isinstance(error, Exception | None) and self._place_in_history() != place:
            self._window.go_to_entry(self._frame, place)


def _set_for_now(owner: object, name: str, value: object) -> ExitStack:
    """The old value comes back if the result is used in a `with` block."""
    undo = ExitStack()
    undo.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)
    return undo
