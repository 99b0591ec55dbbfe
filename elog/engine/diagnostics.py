"""What is wrong with a program, as data that the command line and the editor both print."""

import difflib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from elog.errors import ElogError

WARNINGS = (
    "unused-rule",
    "lone-variable",
    "lower-case-variable",
    "unused-parameter",
    "never-holds",
    "unconnected",
    "css-as-xpath",
    "escape",
)
NOTES = ("no-stream", "left-empty")
"""Every other code is an error."""
SCHEMA_SUFFIXES = (".xsd", ".json", ".xml", ".jsonschema")


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    text: str


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of source text, by character offsets."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"


NOWHERE = Span(Source("<generated>", ""), 0, 0)
RECOVERED = "<recovered>"
"""The name of a program whose relations hold what recovery found."""


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """An error or a warning in a wrapper's source. `str()` shows it with the line that it concerns.

    Attributes:
        code: Its kind, such as `syntax` or `unused-rule`.
        message: What is wrong.
        span: Where, with `line`, `column`, `text` and `source.name`.
        hint: How to fix it, if that is known.
    """

    code: str
    message: str
    span: Span
    hint: str | None = None

    @property
    def severity(self) -> Literal["error", "warning", "note"]:
        if self.code in NOTES:
            return "note"
        return "warning" if self.code in WARNINGS else "error"

    def __str__(self) -> str:
        lines = [f"{self.span}: {self.severity}[{self.code}]: {self.message}", *_excerpt(self.span)]
        return "\n".join([*lines, f"  hint: {self.hint}"] if self.hint else lines)


def _excerpt(span: Span, width: int = 160) -> list[str]:
    """The span's first line, and carets under the span."""
    offset = span.column - 1
    line = span.source.text[span.start - offset :].partition("\n")[0]
    if not line.strip():
        return []
    skipped = max(0, offset - width + 40) if len(line) > width else 0
    line, offset = line[skipped : skipped + width], offset - skipped
    line = "".join(char if char.isprintable() else " " for char in line)
    carets = "^" * max(1, min(span.end - span.start, len(line) - offset))
    gutter = str(span.line)
    return [f"  {gutter} | {line}", f"  {' ' * len(gutter)} | {' ' * offset}{carets}"]


def in_source_order(diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    return tuple(sorted(dict.fromkeys(diagnostics), key=lambda d: (d.span.source.name, d.span.start)))


class ProgramError(ElogError):
    """An invalid wrapper. `diagnostics` holds all its errors."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = in_source_order(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    by_lower = {candidate.lower(): candidate for candidate in sorted(known) if candidate != name}
    close = difflib.get_close_matches(name.lower(), by_lower, 1)
    return f"did you mean `{by_lower[close[0]]}`?" if close else None


def is_schema(name: str | os.PathLike[str]) -> bool:
    """Whether a file that a wrapper names is a schema, which has a model and no rules."""
    return os.fspath(name).lower().endswith(SCHEMA_SUFFIXES)


def is_standard(name: str | os.PathLike[str]) -> bool:
    """Whether a wrapper's name is that of a standard one, which is no file of the user's."""
    return os.fspath(name).startswith("std:")
