"""The page that a flow's functions are given."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar
from urllib.parse import urljoin

from elog.engine.context import Context, entered
from elog.engine.page import RawPage
from elog.errors import ExtractionError, LimitError
from elog.flows import fingerprints
from elog.flows.controls import By, Controls
from elog.flows.finder import Where, action
from elog.flows.nodes import Download, Node, Provenance, Record, Snapshot, frozen_page
from elog.flows.run import FlowRun
from elog.flows.targets import FlowError, NotFound
from elog.io.browser.window import PageError
from elog.io.http.urls import check_blocks, parse_url
from elog.io.inputs.files import write_whole
from elog.wrappers.wrapper import Wrapper

if TYPE_CHECKING:
    from playwright.async_api import Page as Tab

# Runs a wrapper within a flow.


def extract(
    run: FlowRun,
    wrapper: str | Wrapper,
    source: Snapshot | RawPage,
    params: Mapping[str, object],
    load: Callable[[str], RawPage],
) -> Record:
    """The wrapper gets the flow's parameters of the same names. A breach of its model makes the run a failure."""
    name = wrapper if isinstance(wrapper, str) else repr(wrapper)
    if isinstance(wrapper, str):
        if wrapper not in run.bundle.wrappers:
            raise FlowError(f"there is no wrapper {run.bundle.script.beside(wrapper)} whose name is written out here")
        wrapper = run.bundle.wrappers[wrapper]
    declared = wrapper.extractor.program.directives.params
    values = {key: value for key, value in run.params.items() if key in declared} | dict(params)
    page = source if isinstance(source, RawPage) else frozen_page(source.live.markup, source.live.url)
    result = wrapper.extract(page, params=values, pages=load, recover=run.recover)
    if result.status == "error":
        raise FlowError(f"{name}: {result.problems[0]}")
    run.output.note(replace(one, field=None, message=f"{run.place()}: {name}: {one}") for one in result.problems)
    run.has_recovered |= result.recovered
    record: Record = Provenance(result, source if isinstance(source, Snapshot) else None).record(result.data)
    return record


# The page that a flow's functions are given.


F = TypeVar("F", bound=Callable[..., object])


class Page(Controls):
    """A tab, a popup or a frame. Each action waits until the page has come to rest. `with` closes a popup."""

    def __enter__(self) -> Self:
        return self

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

    @action
    def go(self, url: str) -> None:
        """It may be relative."""
        parse_url(url := urljoin(self._first_url or self._frame.url, str(url)))
        self._go(url)

    @action
    def back(self) -> None:
        self._return_to(self._place_in_history() - 1)

    @action
    def frame(self, target: Where) -> "Page":
        """The page in an `<iframe>`."""
        element = self._handle(target)
        if (frame := self._call(element.content_frame())) is None:
            raise FlowError("this element is not a frame")
        with suppress(PageError):
            self._call(element.evaluate("frame => frame.scrollIntoView({block: 'nearest'})"))  # it may load lazily
        self._window.settle(frame)
        return Page(self._run, frame)

    @action
    def popup(
        self, *, name: str | None = None, title: str | None = None, having: Where | None = None, first: bool = False
    ) -> "Page":
        """The newest, or the `first`, of the other tabs with this name, part of a title, and element."""

        def fits(tab: "Tab") -> bool:
            own_name, own_title = self._call(tab.evaluate("[window.name, document.title]"))
            return name in (None, own_name) and (title or "") in own_title

        def look() -> Page:
            tabs = [tab for tab in self._window.context.pages[1:] if tab is not self._frame.page]
            for tab in tabs if first else tabs[::-1]:
                self._window.settle(tab.main_frame)
                if fits(tab) and (having is None or Page(self._run, tab.main_frame).exists(having)):
                    return Page(self._run, tab.main_frame)
            raise NotFound(f"no popup{' of this kind' * bool(tabs)} is open")

        self._window.await_tabs()
        return self._patiently(look, self._run.patience)

    @contextmanager
    def branch(self, target: Where, *, by: By | None = None) -> Iterator["Page"]:
        """The page that a target leads to, for a `with` block, after which this one is as it was.

        A link opens in a tab of its own. Anything else, or anything with `by`, is clicked, and gone back from.
        """
        with ExitStack() as undo:
            with self._run.acting(self, target):
                element = self._handle(target)
                if by is None and (url := self._call(self._operation(target, element, "link"))):
                    page = undo.enter_context(Page(self._run, self._window.new_tab().main_frame))
                    page._go(url, self.url)
                else:
                    tabs, place = list(self._window.context.pages), self._place_in_history()
                    self._click(target, element, by or "mouse")
                    self._window.await_tabs()
                    if opened := [tab for tab in self._window.context.pages if tab not in tabs]:
                        page = undo.enter_context(Page(self._run, opened[-1].main_frame))
                        self._window.settle(page._frame)
                    else:
                        page = self
                        undo.push(lambda _, error, __: self._come_back(place, error))
                    page._check_status()
            yield page

    def answer_dialogs(self, answer: bool | str) -> AbstractContextManager[object]:
        """From now on, or for a `with` block: True accepts, False dismisses, and a text answers a prompt."""
        (undo := ExitStack()).callback(setattr, self._window, "answer", self._window.answer)
        self._window.answer = answer
        return undo

    def block(self, *what: str) -> AbstractContextManager[object]:
        """From now on, or for a `with` block: `images`, `scripts`, `styles`, `fonts`, or URLs with `*`."""
        check_blocks(what)
        traffic = self._window.traffic
        (undo := ExitStack()).callback(setattr, traffic, "blocks", traffic.blocks)
        traffic.blocks = [*traffic.blocks, *what]
        return undo

    @action
    def download(self, target: Where, *, by: By = "mouse") -> Download:
        """Clicks it, and gives the file that it leads to."""
        window, element = self._window, self._handle(target)
        seen, window.wants_download = len(window.downloads), True

        def look() -> Download:
            window.raise_trouble()
            if len(window.downloads) == seen:
                raise NotFound("the click started no download")
            file = Path(self._call((started := window.downloads[seen]).path()))
            if file.stat().st_size > (most := self._run.extractor.limits.max_bytes):
                raise LimitError(f"the download is larger than {most:,} bytes", "max_bytes")
            content = file.read_bytes()
            self._call(started.delete())
            return Download(Path(started.suggested_filename).name, started.url, content)

        try:
            self._click(target, element, by)
            return self._patiently(look, self._run.patience)
        finally:
            window.wants_download = False

    @action
    def run(self, script: str, *args: object) -> Any:
        """The value of a JavaScript expression, or of a function called with these values and nodes."""
        given = [self._handle(arg) if isinstance(arg, Node) else arg for arg in args]
        if given:
            script = f"args => ({script.strip().removesuffix(';')})(...args)"
        return self._act(self._ready().evaluate(script, given or None))

    @action
    def screenshot(self, path: str | os.PathLike[str]) -> None:
        write_whole(Path(path), self._call(self._ready().page.screenshot(full_page=True)))

    @action
    def extract(
        self, wrapper: str | Wrapper, download: Download | None = None, *, params: Mapping[str, object] | None = None
    ) -> Record:
        """Runs a wrapper on the frozen page, or on a download. A name is that of a file beside the flow."""
        source = RawPage(download.content, download.url, None, download.name) if download else self._snapshot()
        return extract(self._run, wrapper, source, params or {}, self._load)

    @action
    def emit(self, /, **fields: object) -> None:
        """Adds to the output: for each field of the MODEL, a value or a record, or a list of them."""
        with entered(Context(self._run.extractor.limits, document=self._run.document)):
            self._run.output.add(fields)

    @action
    def best_fit(self, *page_classes: F) -> F:
        """The function whose `@fingerprint` this page is most like. Raises NotFound if it is like none."""
        if not page_classes or not all(map(fingerprints.samples_of, page_classes)):
            raise FlowError("`best_fit` takes functions that have a @fingerprint")
        known = {one: list(map(self._run.fingerprint, fingerprints.samples_of(one))) for one in page_classes}
        return fingerprints.best_fit(fingerprints.take(self._snapshot().doc), known)

    def _load(self, url: str) -> RawPage:
        """For a wrapper's `getDocument`."""
        parse_url(url)
        with Page(self._run, self._window.new_tab().main_frame) as page:
            page._go(url)
            return frozen_page(page.html, page.url)

    def _place_in_history(self) -> int:
        return self._call(self._window.history(self._ready().page))[0]

    def _return_to(self, place: int) -> None:
        if place < 1:  # a tab starts blank
            raise FlowError("there is no page to go back to")
        self._window.go_to_entry(self._frame, place)

    def _come_back(self, place: int, error: BaseException | None) -> None:
        if isinstance(error, Exception):
            self._run.witness(error)
        if self._window.chromium.is_alive and isinstance(error, Exception | None) and self._place_in_history() != place:
            self._window.go_to_entry(self._frame, place)
