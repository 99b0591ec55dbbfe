"""The part of a flow's page that looks, and finds live elements for the parts that act."""

from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from functools import partial, wraps
from time import monotonic, sleep
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from elog.engine.dom.objects import Element
from elog.engine.dom.paths import Path
from elog.flows.nodes import Node, Record, Snapshot, found_again
from elog.flows.targets import FlowError, NotFound, Target, as_path, choose
from elog.io.browser.window import PageError
from elog.io.http.errors import FetchError

if TYPE_CHECKING:
    from playwright.async_api import ElementHandle, Frame

    from elog.flows.run import FlowRun

P = ParamSpec("P")
T = TypeVar("T")
Where = str | Path | Target | Node | Record
_SECOND_LOOK = 0.3
"""Seconds that the first path is given to match, before another is trusted."""
SHOWN = """element => element.checkVisibility({visibilityProperty: true})
    && [...element.getClientRects()].some(box => box.width && box.height)"""


def action(method: Callable[Concatenate[Any, P], T]) -> Callable[Concatenate[Any, P], T]:
    """Makes a method one step of a flow."""

    @wraps(method)
    def step(page: "Finder", /, *args: P.args, **kwargs: P.kwargs) -> T:
        with page._run.acting(page, args[0] if args and method.__code__.co_varnames[1] == "target" else None):
            return method(page, *args, **kwargs)

    return step


class Finder:
    def __init__(self, run: "FlowRun", frame: "Frame", first_url: str | None = None) -> None:
        self._run, self._window, self._frame = run, run.window, frame
        self._first_url = first_url
        """It is loaded by the first action, so that a flow can block things and answer dialogs beforehand."""

    def __repr__(self) -> str:
        return f"<Page {self._first_url or self._frame.url}>"

    @property
    def url(self) -> str:
        return self._ready().url

    @property
    def html(self) -> str:
        """The frozen tree, as rules see it."""
        return self._snapshot().live.markup

    @action
    def find(self, target: Where) -> Node:
        """The one match. Raises NotFound."""
        if isinstance(target, str | Path):
            found = self.find_all(target)
            if len(found) == 1:
                return found[0]
        return self._located(target, self._run.patience)

    @action
    def find_all(self, path: str | Path) -> list[Node]:
        """All matches now, hidden ones too."""
        snapshot = self._snapshot()
        top = Element(snapshot.doc.top, snapshot.doc)
        return [Node(found, snapshot) for found in as_path(path).select(top)]

    @action
    def exists(self, target: Where) -> bool:
        """Whether it can be seen now."""
        if isinstance(target, str | Path):
            nodes = self.find_all(target)
            return bool(nodes and self._shown(nodes[0]._snapshot, [node._element() for node in nodes]))
        try:
            return bool(self._call(self._handle(target, 0).evaluate(SHOWN)))
        except NotFound:
            return False

    @action
    def wait_for(self, target: Where, *, gone: bool = False, seconds: float | None = None) -> None:
        """Until it can be seen, or no longer can. Raises NotFound after `seconds`, by default those of `--timeout`."""

        def look() -> None:
            if self.exists(target) == gone:
                name = target if isinstance(target, Target | Node | Record) else Target(target)
                raise NotFound(f"{name} {'is still there' if gone else 'did not appear'} after {seconds:g} s")

        seconds = self._window.web.timeout if seconds is None else seconds
        self._patiently(look, seconds)

    def _call(self, work: Coroutine[Any, Any, T]) -> T:
        return self._window.call(work)

    def _act(self, work: Coroutine[Any, Any, T]) -> T | None:
        """Does it, and waits for what comes of it."""
        seen, done = len(self._window.dialogs), None
        try:
            done = self._call(work)
        except PageError as error:
            # A popup may close, and a page move on, before the browser has confirmed what made it do so.
            if not self._frame.page.is_closed() and "context was destroyed" not in str(error):
                raise
        self._window.settle(self._frame)
        for question in self._window.dialogs[seen:]:
            if self._window.answer is None and question.kind in ("confirm", "prompt"):
                self._run.notice(f'the dialog "{question.text:.80}" was dismissed; see `answer_dialogs`')
        return done

    def _ready(self) -> "Frame":
        if url := self._first_url:
            self._go(url)
        if self._window.chromium.is_alive and (self._frame.page.is_closed() or self._frame.is_detached()):
            raise FlowError("this page is closed")
        self._window.raise_trouble()
        return self._frame

    def _go(self, url: str, referrer: str | None = None) -> None:
        self._first_url = None
        self._window.go(self._frame, url, referrer)
        self._check_status()

    def _check_status(self) -> None:
        if (status := self._window.statuses.get(url := self._frame.url.partition("#")[0], 200)) >= 400:
            raise FetchError(f"cannot load {url.partition('?')[0]}: HTTP {status}", "gone")

    def _snapshot(self) -> Snapshot:
        return self._run.snapshot(self._ready())

    def _shown(self, snapshot: Snapshot, elements: Sequence[Element]) -> list[Element]:
        ids = [snapshot.ids.get(element.node, 0) for element in elements]
        script = f"(frozen, ids) => ids.map(id => ({SHOWN})(frozen.elements[id]))"
        flags = self._call(snapshot.live.handle.evaluate(script, ids)) if ids else []
        return [element for element, flag in zip(elements, flags, strict=True) if flag]

    def _patiently(self, attempt: Callable[[], T], seconds: float) -> T:
        self._ready()
        deadline = monotonic() + seconds
        while monotonic() < deadline:
            with suppress(NotFound, PageError):
                return attempt()
            sleep(0.1)
        return attempt()

    def _located(self, target: Where, seconds: float) -> Node:
        if isinstance(target, Node | Record):
            return target if isinstance(target, Node) else target.node()
        if not isinstance(target, str | Path | Target):
            raise FlowError(f"a target is a path, a Target, a Node or a Record, not {type(target).__name__}")
        wanted, first_miss = target if isinstance(target, Target) else Target(target), list[float]()

        def look() -> Node:
            snapshot = self._snapshot()
            choice = choose(wanted, snapshot.doc, partial(self._shown, snapshot))
            if choice.notice:
                first_miss.append(monotonic())
                if not self._run.recover:
                    raise NotFound(f"{choice.notice}, but recovery is off")
                if seconds and len(first_miss) == 1:
                    sleep(_SECOND_LOOK)
                    return look()
                self._run.has_recovered = True
                self._run.notice(choice.notice)
            return Node(choice.element, snapshot)

        return self._patiently(look, seconds)

    def _handle(self, target: Where, seconds: float | None = None) -> "ElementHandle":
        """For a node from earlier, an exact copy comes first: frameworks reuse elements for other rows."""
        node = self._located(target, self._run.patience if seconds is None else seconds)
        if node._snapshot.frame is not self._frame:
            raise FlowError(f"{node!r} was found on another page or frame")
        own, is_held = self._live(node._snapshot, node._element()), isinstance(target, Node | Record)
        if own and not is_held:
            return own
        snapshot = self._snapshot()
        if own and snapshot.live.markup == node._snapshot.live.markup:
            return own
        again = found_again(node._element(), snapshot.doc)
        if handle := (self._live(snapshot, again) if again else None) or own:
            return handle
        raise NotFound(f"{node!r} is no longer on the page")

    def _live(self, snapshot: Snapshot, element: Element) -> "ElementHandle | None":
        script = "({elements}, [id, count]) => elements.length === count && elements[id].isConnected && elements[id]"
        numbers = [snapshot.ids.get(element.node, 0), len(snapshot.ids)]
        with suppress(PageError):  # its document is gone
            return self._call(snapshot.live.handle.evaluate_handle(script, numbers)).as_element()
        return None
