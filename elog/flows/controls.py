"""The part of a flow's page that works its controls: with real mouse and keys, or by DOM events."""

from collections.abc import Coroutine
from contextlib import suppress
from importlib.resources import files
from typing import TYPE_CHECKING, Any, Literal

from elog.engine.dom.objects import text_of
from elog.engine.dom.paths import Path
from elog.flows.finder import SHOWN, Finder, Where, action
from elog.flows.nodes import Node, Record
from elog.flows.targets import FlowError, NotFound, Target
from elog.io.browser.window import PageError

if TYPE_CHECKING:
    from playwright.async_api import ElementHandle

By = Literal["mouse", "event"]
_CONTROLS = files("elog.flows").joinpath("controls.js").read_text("utf-8")
_LONGEST_TYPED = 200
_MENU_LEVELS = 4
_SHOWN_ABOVE = f"at => {{ while (at && !({SHOWN})(at)) at = at.parentElement; return at }}"
_SHOWN_LABEL = f"element => [...element.labels ?? []].find({SHOWN}) ?? element"


class Controls(Finder):
    @action
    def click(self, target: Where, *, by: By = "mouse", at: tuple[float, float] | None = None, count: int = 1) -> None:
        """`at` is a point from its top left corner, as for an image map. A `count` of 2 is a double click."""
        self._click(target, self._handle(target), by, at, count)

    @action
    def click_if_exists(self, target: Where, *, by: By = "mouse") -> bool:
        """Whether it was there, and not disabled."""
        if not self.exists(target) or not self._call((element := self._handle(target)).is_enabled()):
            return False
        self._click(target, element, by)
        return True

    @action
    def hover(self, target: Where, *, by: By = "mouse") -> None:
        element = self._handle(target)
        if _is_real(by):
            self._by_hand(target, element, element.hover(timeout=self._wait))
        else:
            self._act(self._operation(target, element, "hover"))

    @action
    def set(self, target: Where, value: object, *, by: By = "mouse") -> None:
        """Replaces the text of a field."""
        self._write(target, self._handle(target), text_of(value), by)

    @action
    def append(self, target: Where, value: object, *, by: By = "mouse") -> None:
        element = self._handle(target)
        self._write(target, element, text_of(value), by, self._call(self._operation(target, element, "get")))

    @action
    def get(self, target: Where) -> str:
        """The value of a field, or else the text."""
        if isinstance(target, str | Path | Node) and (node := self.find(target))._found.kind != "element":
            return node.text
        return str(self._call(self._operation(target, self._handle(target), "get")))

    @action
    def press(self, target: Where, key: str) -> None:
        """Such as `Enter`, `ArrowDown` or `Control+a`."""
        self._call(self._handle(target).focus())
        self._act(self._frame.page.keyboard.press(key))

    @action
    def select(self, target: Where, *options: object) -> None:
        """Each by its value or its text."""
        self._act(self._operation(target, self._handle(target), "select", list(map(text_of, options))))

    @action
    def check(self, target: Where, on: bool = True, *, by: By = "mouse") -> None:
        """Ticks a checkbox or a radio button, or clears a checkbox."""
        element = self._handle(target)
        if self._call(self._operation(target, element, "checked")) == on:
            return
        # Styled boxes are often hidden behind their labels.
        label = self._call(element.evaluate_handle(_SHOWN_LABEL)).as_element()
        is_plain = not _is_real(by) or self._call(element.evaluate(f"e => ({SHOWN})(e) && e.offsetWidth > 4"))
        self._click(target, element if is_plain or not label else label, by)
        with suppress(PageError):  # the click may have sent the form
            if self._call(self._operation(target, element, "checked")) != on:
                raise FlowError(f"{_name(target)} is still {'not ' * on}ticked after a click")

    @action
    def submit(self, target: Where) -> None:
        """Sends the form that this is, or is in, as Enter does."""
        self._act(self._operation(target, self._handle(target), "submit"))

    @action
    def scroll(self, target: Where | None = None) -> bool:
        """To the end of the page; or to an element, and to its end. Gives whether more was loaded."""
        element = self._handle(target := "/*" if target is None else target)
        before = self._call(self._operation(target, element, "height"))
        self._act(self._operation(target, element, "scroll"))
        return bool(self._call(self._operation(target, element, "height")) > before)

    @property
    def _wait(self) -> float:
        return self._run.patience * 1000

    async def _operation(self, target: Where, element: "ElementHandle", name: str, argument: object = None) -> Any:
        outcome = await element.evaluate(_CONTROLS, [name, argument])
        if refusal := outcome.get("refusal"):
            raise FlowError(f"{_name(target)}: {refusal}")
        return outcome.get("value")

    def _click(
        self, target: Where, element: "ElementHandle", by: By, at: tuple[float, float] | None = None, count: int = 1
    ) -> None:
        if _is_real(by):
            point: Any = at and {"x": at[0], "y": at[1]}
            click = element.click(position=point, click_count=count, timeout=self._wait, no_wait_after=True)
            self._by_hand(target, element, click)
        else:
            self._act(self._operation(target, element, "click", {"at": at and list(at), "count": count}))

    def _write(self, target: Where, element: "ElementHandle", text: str, by: By, kept: str = "") -> None:
        field = self._call(self._operation(target, element, "field"))
        if field["secret"]:
            self._window.traffic.secrets.add(kept + text)
        if not _is_real(by) or not field["typed"]:
            self._act(self._operation(target, element, "set", kept + text))
            return
        # Keys reach a field's suggestions and masks. A line break would send its form.
        is_typed = len(text) <= _LONGEST_TYPED and text.isprintable()

        async def write() -> None:
            await element.fill(kept if is_typed else kept + text, timeout=self._wait)
            if is_typed:
                await self._frame.page.keyboard.type(text)

        self._by_hand(target, element, write())

    def _by_hand(self, target: Where, element: "ElementHandle", work: Coroutine[Any, Any, None]) -> None:
        try:
            self._reveal(element)
            self._act(work)
        except PageError as error:
            if "not attached" in str(error):
                raise NotFound(f"{_name(target)} left the page as it was about to be used") from None
            if "Timeout" not in str(error):
                raise
            states = {"intercepts pointer": "covered by another element", "not enabled": "disabled"}
            states |= {"not editable": "read-only", "not stable": "moving"}
            state = next((state for sign, state in states.items() if sign in str(error.__cause__)), "not visible")
            hint = '; by="event" does not mind that' * (state != "disabled")
            raise FlowError(f"{_name(target)} is {state}{hint}") from None
        finally:
            work.close()

    def _reveal(self, element: "ElementHandle") -> None:
        """An item of a menu shows once the mouse is over what holds it."""
        for _ in range(_MENU_LEVELS):
            if self._call(element.evaluate(SHOWN)):
                return
            if above := self._call(element.evaluate_handle(_SHOWN_ABOVE)).as_element():
                self._act(above.hover(force=True, timeout=self._wait))


def _is_real(by: str) -> bool:
    if by not in ("mouse", "event"):
        raise FlowError(f'`by` is "mouse" or "event", not {by!r}')
    return by == "mouse"


def _name(target: Where) -> str:
    if isinstance(target, Node | Record):
        return repr(target if isinstance(target, Node) else target.node())
    return str(target if isinstance(target, Target) else Target(target))
