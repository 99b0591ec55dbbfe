"""An answer as plain data: one sentence, and a tree of lines."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from elog.diagnostics import Span
from elog.terminal import printable

if TYPE_CHECKING:
    from rich.text import Text

Role = Literal["heading", "rule", "passed", "failed", "skipped", "value", "hint", "note"]

_MARKS: dict[Role, str] = {"passed": "✓ ", "failed": "✗ ", "skipped": "· ", "hint": "hint: "}
_STYLES: dict[Role, str] = {
    "heading": "bold",
    "rule": "cyan",
    "passed": "green",
    "failed": "bold red",
    "skipped": "dim",
    "hint": "yellow",
}
_ALIGNED_WIDTH = 60


def _one_line(text: str) -> str:
    return text if text.isprintable() else printable(" ".join(text.split()))


@dataclass(frozen=True, slots=True)
class Line:
    role: Role
    text: str
    detail: str = ""
    """A count or a place, which stands to the right."""
    children: tuple["Line", ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", _one_line(self.text))
        object.__setattr__(self, "detail", _one_line(self.detail))

    def to_dict(self) -> dict[str, Any]:
        children = [child.to_dict() for child in self.children]
        return {"role": self.role, "text": self.text, "detail": self.detail, "children": children}


@dataclass(frozen=True, slots=True, repr=False)
class Explanation:
    """Print it to read it. It holds no part of the page's tree, and nothing that could steer a terminal."""

    summary: str
    """The answer in one line."""
    lines: tuple[Line, ...] = ()
    culprit: Span | None = None
    """The literal that is to blame, where something is missing."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "summary", _one_line(self.summary))

    def __str__(self) -> str:
        body = ["".join(text for text, _ in row) for row in _rows(self.lines, "")]
        return "\n".join([self.summary, "", *body] if body else [self.summary])

    __repr__ = __str__

    def __rich__(self) -> "Text":
        from rich.text import Text

        rows = [Text.assemble(*row) for row in _rows(self.lines, "")]
        return Text("\n").join([Text(self.summary, "bold"), *([Text(), *rows] if rows else [])])

    def to_dict(self) -> dict[str, Any]:
        span = self.culprit
        culprit = span and {"file": span.source.name, "line": span.line, "column": span.column, "text": span.text}
        return {"summary": self.summary, "culprit": culprit, "lines": [line.to_dict() for line in self.lines]}


def _rows(lines: tuple[Line, ...], indent: str) -> Iterator[list[tuple[str, str]]]:
    """Each row as texts with their styles. The details of sibling lines start in one column."""
    labels = [_MARKS.get(line.role, "") + line.text for line in lines]
    widths = (len(label) for label, line in zip(labels, lines, strict=True) if line.detail)
    width = max((width for width in widths if width <= _ALIGNED_WIDTH), default=0)
    for position, (label, line) in enumerate(zip(labels, lines, strict=True)):
        if position and not indent and (line.children or lines[position - 1].children):
            yield []
        row = [(indent, ""), (label, _STYLES.get(line.role, ""))]
        yield [*row, (" " * max(0, width - len(label)) + "  " + line.detail, "dim")] if line.detail else row
        yield from _rows(line.children, indent + ("    " if line.role in _MARKS else "  "))
