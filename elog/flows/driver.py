"""The browser's side of a `Page`: finds live elements, works them by mouse and keys or by events, and waits."""

from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from time import monotonic, sleep
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from elog.engine.dom.objects import Element
from elog.engine.dom.paths import Path
from elog.flows.nodes import Node, Record, Snapshot, found_again
from elog.flows.targets import FlowError, NotFound, Target, choose
from elog.io.browser.window import PageError
from elog.io.http.errors import FetchError

if TYPE_CHECKING:
    from playwright.async_api import ElementHandle, Frame

    from elog.flows.flow import FlowRun

T = TypeVar("T")
Where = str | Path | Target | Node | Record
By = Literal["mouse", "event"]
SHOWN = """element => element.checkVisibility({visibilityProperty: true})
    && [...element.getClientRects()].some(box => box.width && box.height)"""
_SHOWN_ABOVE = f"at => {{ while (at && !({SHOWN})(at)) at = at.parentElement; return at }}"
_CONTROLS = files("elog.flows").joinpath("controls.js").read_text("utf-8")
_SECOND_LOOK = 0.3
"""Seconds that the first path is given to match, before another is trusted."""
_LONGEST_TYPED = 200
_MENU_LEVELS = 4


class FrameDriver:
    def __init__(self, run: "FlowRun", frame: "Frame", first_url: str | None) -> None:
        self.run, self.window, self.frame, self.call = run, run.window, frame, run.window.call
        self.first_url = first_url
        """It is loaded by the first action, so that a flow can block things and answer dialogs beforehand."""

    def act(self, work: Coroutine[Any, Any, T]) -> T | None:
        """Do it, and wait for what comes of it."""
        seen, done = len(self.window.dialogs), None
        try:
            done = self.call(work)
        except PageError as error:
            # A popup may close, and a page move on, before the browser has confirmed what made it do so.
            if not self.frame.page.is_closed() and "context was destroyed" not in str(error):
                raise
        self.window.settle(self.frame)
        for question in self.window.dialogs[seen:]:
            if self.window.answer is None and question.kind in ("confirm", "prompt"):
                self.run.notice(f'the dialog "{question.text:.80}" was dismissed; see `answer_dialogs`')
        return done

    def ready(self) -> "Frame":
        if self.first_url:
            self.go(self.first_url)
        if self.window.chromium.is_alive and (self.frame.page.is_closed() or self.frame.is_detached()):
            raise FlowError("this page is closed")
        self.window.raise_trouble()
        return self.frame

    def go(self, url: str, referrer: str | None = None) -> None:
        self.first_url = None
        self.window.go(self.frame, url, referrer)
        self.check_status()

    def check_status(self) -> None:
        url = self.frame.url.partition("#")[0]
        status = self.window.statuses.get(url, 200)
        if status >= 400:
            raise FetchError(f"cannot load {url.partition('?')[0]}: HTTP {status}", "gone")

    def snapshot(self) -> Snapshot:
        return self.run.snapshot(self.ready())

    def shown(self, snapshot: Snapshot, elements: Sequence[Element]) -> list[Element]:
        ids = [snapshot.ids.get(element.node, 0) for element in elements]
        script = f"(frozen, ids) => ids.map(id => ({SHOWN})(frozen.elements[id]))"
        flags = self.call(snapshot.live.handle.evaluate(script, ids)) if ids else []
        return [element for element, flag in zip(elements, flags, strict=True) if flag]

    def retry(self, attempt: Callable[[], T], seconds: float) -> T:
        self.ready()
        deadline = monotonic() + seconds
        while monotonic() < deadline:
            with suppress(NotFound, PageError):
                return attempt()
            sleep(0.1)
        return attempt()

    def locate(self, target: Where, seconds: float) -> Node:
        if isinstance(target, Node | Record):
            return target if isinstance(target, Node) else target.node()
        if not isinstance(target, str | Path | Target):
            raise FlowError(f"a target is a path, a Target, a Node or a Record, not {type(target).__name__}")
        wanted = target if isinstance(target, Target) else Target(target)
        may_look_again = bool(seconds)

        def look() -> Node:
            nonlocal may_look_again
            snapshot = self.snapshot()
            element, notice = choose(wanted, snapshot.doc, partial(self.shown, snapshot))
            if notice:
                if not self.run.recover:
                    raise NotFound(f"{notice}, but recovery is off")
                if may_look_again:
                    may_look_again = False
                    sleep(_SECOND_LOOK)
                    return look()
                self.run.has_recovered = True
                self.run.notice(notice)
            return Node(element, snapshot)

        return self.retry(look, seconds)

    def control(self, target: Where, seconds: float | None = None) -> "Control":
        """For a node from earlier, an exact copy comes first: frameworks reuse elements for other rows."""
        node = self.locate(target, self.run.patience if seconds is None else seconds)
        if node.snapshot.frame is not self.frame:
            raise FlowError(f"{node!r} was found on another page or frame")
        handle = self._live(node.snapshot, node.element)
        if not handle or isinstance(target, Node | Record):
            snapshot = self.snapshot()
            if not handle or snapshot.live.markup != node.snapshot.live.markup:
                again = found_again(node.element, snapshot.doc)
                handle = (self._live(snapshot, again) if again else None) or handle
        if not handle:
            raise NotFound(f"{node!r} is no longer on the page")
        if isinstance(target, Node | Record):
            return Control(self, handle, repr(node))
        return Control(self, handle, str(target if isinstance(target, Target) else Target(target)))

    def _live(self, snapshot: Snapshot, element: Element) -> "ElementHandle | None":
        script = "({elements}, [id, count]) => elements.length === count && elements[id].isConnected && elements[id]"
        numbers = [snapshot.ids.get(element.node, 0), len(snapshot.ids)]
        with suppress(PageError):  # its document is gone
            return self.call(snapshot.live.handle.evaluate_handle(script, numbers)).as_element()
        return None


@dataclass(frozen=True, slots=True)
class Control:
    """A live element. The operations that `ask` and `do` take are those of `controls.js`."""

    driver: FrameDriver
    handle: "ElementHandle"
    name: str
    """For messages."""

    @property
    def timeout(self) -> float:
        return self.driver.run.patience * 1000

    def ask(self, operation: str) -> Any:
        return self.driver.call(self._operate(operation, None))

    def do(self, operation: str, argument: object = None) -> None:
        self.driver.act(self._operate(operation, argument))

    async def _operate(self, operation: str, argument: object) -> Any:
        outcome = await self.handle.evaluate(_CONTROLS, [operation, argument])
        if outcome.get("refusal"):
            raise FlowError(f"{self.name}: {outcome['refusal']}")
        return outcome.get("value")

    def click(self, by: By, at: tuple[float, float] | None = None, count: int = 1) -> None:
        if is_mouse(by):
            point: Any = at and {"x": at[0], "y": at[1]}
            self.by_hand(self.handle.click(position=point, click_count=count, timeout=self.timeout, no_wait_after=True))
        else:
            self.do("click", {"at": at and list(at), "count": count})

    def write(self, text: str, by: By, kept: str = "") -> None:
        field = self.ask("field")
        if field["secret"]:
            self.driver.window.traffic.secrets.add(kept + text)
        if is_mouse(by) and field["typed"]:
            self.by_hand(self._type(text, kept))
        else:
            self.do("set", kept + text)

    async def _type(self, text: str, kept: str) -> None:
        """Keys reach a field's suggestions and masks. A line break would send its form."""
        is_typed = len(text) <= _LONGEST_TYPED and text.isprintable()
        await self.handle.fill(kept if is_typed else kept + text, timeout=self.timeout)
        if is_typed:
            await self.driver.frame.page.keyboard.type(text)

    def by_hand(self, work: Coroutine[Any, Any, None]) -> None:
        """Use the real mouse or keys, and say what was in the way if that fails."""
        try:
            self._reveal()
            self.driver.act(work)
        except PageError as error:
            if "not attached" in str(error):
                raise NotFound(f"{self.name} left the page as it was about to be used") from None
            if "Timeout" not in str(error):
                raise
            states = {"intercepts pointer": "covered by another element", "not enabled": "disabled"}
            states |= {"not editable": "read-only", "not stable": "moving"}
            state = next((state for sign, state in states.items() if sign in str(error.__cause__)), "not visible")
            hint = "" if state == "disabled" else '; by="event" does not mind that'
            raise FlowError(f"{self.name} is {state}{hint}") from None
        finally:
            work.close()

    def _reveal(self) -> None:
        """An item of a menu shows once the mouse is over what holds it."""
        for _ in range(_MENU_LEVELS):
            if self.driver.call(self.handle.evaluate(SHOWN)):
                return
            above = self.driver.call(self.handle.evaluate_handle(_SHOWN_ABOVE)).as_element()
            if above:
                self.driver.act(above.hover(force=True, timeout=self.timeout))


def is_mouse(by: str) -> bool:
    if by not in ("mouse", "event"):
        raise FlowError(f'`by` is "mouse" or "event", not {by!r}')
    return by == "mouse"
