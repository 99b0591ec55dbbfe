"""Walks through a flow one action at a time, at a prompt on the terminal."""

import ast
import sys
from collections.abc import Sequence
from contextlib import suppress
from types import FrameType
from typing import Any

from elog.errors import ElogError, UsageError
from elog.flows.bundle import FlowScript, described
from elog.flows.controls import Controls
from elog.terminal import printable

_HELP = "Enter: next action   c: continue   v: variables   b LINE: breakpoint   q: stop   anything else: Python"


class Stepper:
    """A breakpoint is the number of a line, or the name of a function, which stops at its first action."""

    def __init__(self, script: FlowScript, breakpoints: Sequence[str], *, step: bool) -> None:
        self._breakpoints, self._is_stepping = set(breakpoints), step
        self._seen: list[tuple[FrameType, int]] = []
        self._has_helped = False
        self._script = script
        for breakpoint_ in self._breakpoints:
            self._check(breakpoint_)

    def before(self, frames: list[FrameType], page: Any, target: object) -> None:
        earlier, self._seen = self._seen, [(frame, frame.f_lineno) for frame in frames]
        # A line that calls a page class stops once, not at each action within that.
        lines = {str(line) for frame, line in self._seen if frame is frames[0] or (frame, line) not in earlier}
        entered = {frame.f_code.co_name for frame in frames if all(frame is not old for old, _ in earlier)}
        if frames and (self._is_stepping or self._breakpoints & (lines | entered)):
            self._pause(frames[0], page, target)

    def _check(self, breakpoint_: str) -> None:
        nodes = list(ast.walk(self._script.tree()))
        known = {str(node.lineno) for node in nodes if isinstance(node, ast.Call)}
        if breakpoint_ not in known | {node.name for node in nodes if isinstance(node, ast.FunctionDef)}:
            raise UsageError(f"`{breakpoint_}` is no function of {self._script.source.name}, nor a line with a call")

    def _pause(self, frame: FrameType, page: Controls, target: Any) -> None:
        def say(text: str) -> None:
            print(printable(page._run.hide(text)), file=sys.stderr)

        source = self._script.source
        say(f"{source.name}:{frame.f_lineno}: {source.text.splitlines()[frame.f_lineno - 1].strip()}")
        if target is not None:
            with suppress(ElogError):
                say(f"  on {page.url}: {(node := page._located(target, 0))!r}")
                page._call(page._operation(node, page._handle(node), "highlight"))
        if not self._has_helped:
            self._has_helped = True
            say(_HELP)
        while True:
            print("(flow) ", end="", file=sys.stderr, flush=True)
            command = line.strip() if (line := sys.stdin.readline()) else "c"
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
            self._check(place := command[2:].strip())
            self._breakpoints.add(place)
            return []
        value = eval(command, {**frame.f_globals, **frame.f_locals})
        return [] if value is None else [repr(value)]
