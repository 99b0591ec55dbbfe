"""A flow's file, and the files that it names."""

import ast
import inspect
import os
import sys
import traceback
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from itertools import count
from pathlib import Path
from typing import Any

from elog.diagnostics import Diagnostic, ProgramError, Source, Span
from elog.errors import ElogError
from elog.sources.files import read_text
from elog.syntax.parser import source_of

_KINDS: dict[Any, str] = {str: "text", int: "int", float: "number", Decimal: "number", bool: "bool"}
_numbers = count()


@dataclass(frozen=True, slots=True)
class FlowParameter:
    name: str
    type: type
    default: object
    """`inspect.Parameter.empty` without one."""

    @property
    def declaration(self) -> str:
        """Only whether it has a default counts: the value is Python's to fill in."""
        default = {str: '""', bool: "false"}.get(self.type, "0")
        return f"@param {self.name}: {_KINDS[self.type]}" + f" = {default}" * (
            self.default is not inspect.Parameter.empty
        )


@dataclass(frozen=True, slots=True)
class FlowScript:
    source: Source

    @classmethod
    def read(cls, path: Path) -> "FlowScript":
        return cls(source_of(read_text(path), str(path)))

    def tree(self) -> ast.Module:
        """Raises ProgramError."""
        try:
            tree = ast.parse(self.source.text, self.source.name)
            compile(tree, self.source.name, "exec")  # only this finds a `return` outside a function
        except SyntaxError as error:
            raise self.fault("syntax", error.msg, error.lineno) from None
        return tree

    @contextmanager
    def module(self) -> Iterator[dict[str, Any]]:
        """Run anew each time, so that no global variable passes from one input to another."""
        module = types.ModuleType(f"elog_flow_{next(_numbers)}")
        module.__file__, sys.modules[module.__name__] = self.source.name, module  # dataclasses look for it there
        try:
            exec(compile(self.source.text, self.source.name, "exec"), vars(module))
            yield vars(module)
        finally:
            del sys.modules[module.__name__]

    def named_files(self, suffixes: tuple[str, ...]) -> dict[str, Path]:
        """Those beside it whose names stand in its text as strings."""
        texts = (node.value for node in ast.walk(self.tree()) if isinstance(node, ast.Constant))
        names = [text for text in texts if isinstance(text, str) and text.lower().endswith(suffixes)]
        return {name: self.beside(name) for name in names if self.has_file(name)}

    def has_file(self, name: str) -> bool:
        return os.path.isfile(self.beside(name))

    def beside(self, name: str) -> Path:
        return Path(self.source.name).parent / name

    def line_of(self, name: str) -> int:
        """Of the value of a variable at the top level."""
        for node in self.tree().body:
            targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
            if any(isinstance(target, ast.Name) and target.id == name for target in targets):
                return getattr(node, "value", node).lineno
        return 1

    def failed_line(self, error: BaseException) -> int | None:
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == self.source.name]
        return lines[-1] if lines else getattr(error, "lineno", None)

    def fault(self, code: str, message: str, line: int | None, hint: str | None = None) -> ProgramError:
        lines = self.source.text.split("\n")
        index = min(line or 1, len(lines)) - 1
        end = sum(map(len, lines[: index + 1])) + index
        return ProgramError([Diagnostic(code, message, Span(self.source, end - len(lines[index].lstrip()), end), hint)])

    def start_fault(self, line: int | None) -> ProgramError:
        """There is no line if there is no `start`."""
        message = "`start` must be a plain function that takes the page" if line else "a flow needs a function `start`"
        hint = "write `def start(page: Page) -> None:`, with any parameters after `page`"
        return self.fault("argument", message, line, hint)

    def parameters(self, start: Callable[..., object] | None) -> list[FlowParameter]:
        """Those of `start` after the page. Raises ProgramError."""
        if not inspect.isfunction(start):
            raise self.start_fault(None)
        line, given = start.__code__.co_firstlineno, inspect.signature(start, eval_str=True).parameters
        if not given or inspect.iscoroutinefunction(start) or inspect.isgeneratorfunction(start):
            raise self.start_fault(line)
        found = []
        for one in list(given.values())[1:]:
            kind = _type_of(one)
            if kind not in _KINDS or one.kind not in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY):
                message = f"the parameter `{one}` must be a str, int, float, Decimal or bool"
                raise self.fault("argument", message, line)
            if not (one.name.isascii() and one.name[0].islower()):
                raise self.fault(
                    "argument", f"the name `{one.name}` must be ASCII, and start with a small letter", line
                )
            found.append(FlowParameter(one.name, kind, one.default))
        return found


def _type_of(parameter: inspect.Parameter) -> Any:
    if parameter.annotation is parameter.empty:
        return str if parameter.default is parameter.empty or parameter.default is None else type(parameter.default)
    options = [kind for kind in getattr(parameter.annotation, "__args__", ()) if kind is not types.NoneType]
    return options[0] if len(options) == 1 and parameter.default is None else parameter.annotation


def described(error: BaseException) -> str:
    return str(error) if isinstance(error, ElogError) else f"{type(error).__name__}: {error}".removesuffix(": ")
