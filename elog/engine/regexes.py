"""Users' regular expressions, with a time limit."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import regex

from elog.engine.context import current_context
from elog.errors import ExtractionError, LimitError

MAX_REPEATS = 100_000
_STRUCTURE = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{\s*(\d{1,20})[\d\s,]*\}|.", re.DOTALL)


class PathError(ExtractionError):
    """A path or a regular expression is invalid, or failed on a page."""

    code = "path"


class JsonPathError(PathError):
    def __init__(self, message: str, start: int = 0, end: int = 0, hint: str | None = None) -> None:
        super().__init__(message)
        self.start, self.end, self.hint = start, end, hint
        """Where in the path it goes wrong."""


@dataclass(frozen=True, slots=True)
class Regex:
    pattern: str
    compiled: regex.Pattern[str] = field(compare=False, repr=False)

    def __str__(self) -> str:
        return self.pattern

    def search(self, text: str) -> bool:
        return self._limited(self.compiled.search, text) is not None

    def fullmatch(self, text: str) -> bool:
        return self._limited(self.compiled.fullmatch, text) is not None

    def matches(self, text: str) -> list[regex.Match[str]]:
        found: list[regex.Match[str]] = self._limited(lambda **limit: list(self.compiled.finditer(text, **limit)))
        return found

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where each match lies, or its first group if it has one. Empty ones are left out."""
        group = min(self.compiled.groups, 1)
        return [match.span(group) for match in self.matches(text) if match[group]]

    def replace(self, text: str, replacement: str | Callable[[regex.Match[str]], str]) -> str:
        try:
            return str(self._limited(self.compiled.sub, replacement, text))
        except (regex.error, IndexError) as error:
            raise PathError(f"bad replacement for `{self.pattern}`: {error}") from None

    def _limited(self, method: Callable[..., Any], *args: Any) -> Any:
        seconds = current_context().limits.regex_seconds
        try:
            return method(*args, timeout=seconds)
        except (TimeoutError, MemoryError):
            what = f"the regular expression `{self.pattern}` took more than {seconds:g} s"
            raise LimitError(what, "regex_seconds") from None


@lru_cache(maxsize=1024)
def compile_regex(pattern: str, flags: int = 0) -> Regex:
    if _unrolled_size(pattern) > MAX_REPEATS:
        raise PathError(f"the regular expression `{pattern}` has repeat counts that multiply past {MAX_REPEATS:,}")
    try:
        return Regex(pattern, regex.compile(pattern, flags))
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        raise PathError(f"bad regular expression `{pattern}`: {error}") from None


def _unrolled_size(pattern: str) -> int:
    """The regex package unrolls least counts as it compiles, before any time limit applies."""
    sizes, last = [0], 0
    for token in _STRUCTURE.finditer(pattern):
        if token[0] == "(":
            sizes.append(0)
            continue
        if token[1]:
            sizes[-1] -= last
            last *= max(1, int(token[1]))
        else:
            last = sizes.pop() if token[0] == ")" and len(sizes) > 1 else 1
        sizes[-1] += last
    return sum(sizes)
