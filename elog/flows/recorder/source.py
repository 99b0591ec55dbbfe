"""Writes recorded steps as Python, laid out as Ruff and Black would. What came from a page is only ever a literal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import PurePath

from elog.engine.dom.paths import CssPath
from elog.flows.recorder.selectors import Description

_WIDTH = 88
_WIDEST = 120
"""A longer string is split. Formatters would join a shorter one again."""
_PIECE = 70


@dataclass(frozen=True, slots=True)
class Name:
    """Of a variable or a parameter, made by the recorder."""

    text: str


@dataclass(slots=True, eq=False)
class RecordedStep:
    page: str
    method: str
    args: list[object] = field(default_factory=list)
    keywords: dict[str, object] = field(default_factory=dict)
    gives: str | None = None
    """The variable for a popup or a frame, whose step is left out if nothing happens there."""
    key: str | None = None
    """The same for all steps on one element."""


def write_flow(
    url: str, steps: Sequence[RecordedStep], parameters: Sequence[str], wrapper: PurePath | None, last: str
) -> str:
    """`wrapper` extracts at the end, from the page in the variable `last`."""
    steps = _used(steps, last if wrapper else "page")
    names: dict[Description, str] = {}
    for target in (arg for step in steps for arg in step.args if isinstance(arg, Description)):
        choices = (numbered(target.name, number) for number in count(1))
        names.setdefault(target, next(name for name in choices if name not in names.values()))
    uses_css = any(isinstance(path, CssPath) for target in names for path in target.paths)
    lines = ['"""Recorded with `elog record`."""', ""]
    lines += [f"from elog.flows import {', '.join(['Page', *['Target'] * bool(names), *['css'] * uses_css])}", ""]
    lines += _laid_out("URL = ", url)
    if wrapper:
        lines += _laid_out("MODEL = ", wrapper.as_posix())
    lines += [""] * bool(names)
    for target, name in names.items():
        lines += [f"{name} = Target(", *_target_arguments(target), ")"]
    declared = [Name("page: Page"), *(Name(f"{name}: str") for name in parameters)]
    lines += ["", "", *_call("def start", declared, {}, "", " -> None:")]
    body = [line for step in steps for line in _statement(step, names)]
    if wrapper:
        body.append(f"    page.emit(**{last}.extract(MODEL))")
    return "\n".join([*lines, *(body or ["    page.go(URL)"]), ""])


def numbered(name: str, number: int) -> str:
    return f"{name}_{number}" if number > 1 else name


def _used(steps: Sequence[RecordedStep], last: str) -> list[RecordedStep]:
    kept, needed = [], {last}
    for step in reversed(steps):
        if step.gives is None or step.gives in needed:
            kept.append(step)
            needed.add(step.page)
    return kept[::-1]


def _statement(step: RecordedStep, names: dict[Description, str]) -> list[str]:
    if step.method == "upload":
        return ['    raise NotImplementedError("a file was chosen here, which a flow cannot do")']
    args = [Name(names[arg]) if isinstance(arg, Description) else arg for arg in step.args]
    head = f"{f'{step.gives} = ' if step.gives else ''}{step.page}.{step.method}"
    return _call(head, args, step.keywords, "    ", '.save(".")' * (step.method == "download"))


def _call(head: str, args: Sequence[object], keywords: dict[str, object], indent: str, tail: str) -> list[str]:
    parts = [*(("", arg) for arg in args), *((f"{name}=", value) for name, value in keywords.items())]
    line = f"{indent}{head}({', '.join(label + _literal(value) for label, value in parts)}){tail}"
    if len(line) <= _WIDTH:
        return [line]
    inner = [line for label, value in parts for line in _laid_out(label, value, indent + "    ", ",")]
    return [f"{indent}{head}(", *inner, f"{indent}){tail}"]


def _target_arguments(target: Description) -> Iterator[str]:
    for path in target.paths:
        if isinstance(path, CssPath):
            yield from _call("css", [path.source], {}, "    ", ",")
        else:
            yield from _laid_out("", path.source, "    ", ",")
    for label, value in (("text=", target.text), ("within=", target.within), ("place=", target.place)):
        if value is not None:
            yield from _laid_out(label, value, "    ", ",")


def _laid_out(label: str, value: object, indent: str = "", end: str = "") -> list[str]:
    """An argument or an assignment. A long string goes in pieces, between parentheses."""
    line = f"{indent}{label}{_literal(value)}{end}"
    if not isinstance(value, str) or len(line) <= _WIDEST:
        return [line]
    pieces = [""]
    for char in value:
        if len(_literal(pieces[-1] + char)) > _PIECE:
            pieces.append("")
        pieces[-1] += char
    return [f"{indent}{label}(", *(f"{indent}    {_literal(piece)}" for piece in pieces), f"{indent}){end}"]


def _literal(value: object) -> str:
    if isinstance(value, Name):
        return value.text
    if not isinstance(value, str):
        return repr(value)
    mark = "'" if value.count('"') > value.count("'") else '"'
    escaped = (f"\\{char}" if char == mark else char if char in "'\"" else repr(char)[1:-1] for char in value)
    return mark + "".join(escaped) + mark
