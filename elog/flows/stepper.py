"""Walks through a flow one action at a time, at a prompt on the terminal."""

import ast
import sys
from collections.abc import Sequence
from contextlib import suppress
from types import FrameType
from typing import Any

from elog.errors import ElogError, UsageError
from elog.flows.bundle import FlowScript, described
from elog.flows.driver import FrameDriver
from elog.terminal import printable

_HELP = "Enter: next action   c: continue   v: variables   b LINE: breakpoint   q: stop   anything else: Python"


class Stepper:
    """A breakpoint is the number of a line, or the name of a function, which stops at its first action."""

    def __init__(self, script: FlowScript, breakpoints: Sequence[str], *, step: bool) -> None:
        self._script, self._is_stepping = script, step
        self._breakpoints: set[str] = set()
        self._seen: list[tuple[FrameType, int]] = []
        self._has_helped = False
        for place in breakpoints:
            self._add_breakpoint(place)

    def before(self, frames: list[FrameType], driver: FrameDriver, target: Any) -> None:
        earlier, self._seen = self._seen, [(frame, frame.f_lineno) for frame in frames]
        # A line that calls a page class stops once, not at each action within that.
        lines = {str(line) for frame, line in self._seen if frame is frames[0] or (frame, line) not in earlier}
        entered = {frame.f_code.co_name for frame in frames if all(frame is not old for old, _ in earlier)}
        if frames and (self._is_stepping or self._breakpoints & (lines | entered)):
            self._pause(frames[0], driver, target)

    def _add_breakpoint(self, place: str) -> None:
        nodes = list(ast.walk(self._script.tree()))
        known = {str(node.lineno) for node in nodes if isinstance(node, ast.Call)}
        if place not in known | {node.name for node in nodes if isinstance(node, ast.FunctionDef)}:
            raise UsageError(f"`{place}` is no function of {self._script.source.name}, nor a line with a call")
        self._breakpoints.add(place)

    def _pause(self, frame: FrameType, driver: FrameDriver, target: Any) -> None:
        def say(text: str) -> None:
            print(printable(driver.run.hide(text)), file=sys.stderr)

        source = self._script.source
        say(f"{source.name}:{frame.f_lineno}: {source.text.splitlines()[frame.f_lineno - 1].strip()}")
        if target is not None:
            with suppress(ElogError):
                url, node = driver.ready().url, driver.locate(target, 0)
                say(f"  on {url}: {node!r}")
                driver.control(node).ask("highlight")
        if not self._has_helped:
            self._has_helped = True
            say(_HELP)
        while True:
            print("(flow) ", end="", file=sys.stderr, flush=True)
            command = (sys.stdin.readline() or "c").strip()
            if command in ("", "c"):
                self._is_stepping = not command
                return
            if command == "q":
                raise SystemExit("stopped at the prompt")
            try:
                for answer in self._answers(command, frame):
                    say(answer)
            except Exception as error:
                say(described(error))

    def _answers(self, command: str, frame: FrameType) -> list[str]:
        if command == "v":
            return [f"{name} = {value!r:.200}" for name, value in frame.f_locals.items()]
        if command.startswith("b "):
            self._add_breakpoint(command[2:].strip())
            return []
        value = eval(command, {**frame.f_globals, **frame.f_locals})
        return [] if value is None else [repr(value)]
