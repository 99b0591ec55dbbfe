"""Text for the terminal: safe to print, and in columns."""

import io
import sys
from collections.abc import Sequence
from contextlib import suppress


def use_utf8() -> None:
    """Make pipes and redirected files UTF-8 with LF line ends, as on Unix. Windows gives them its ANSI code page."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
            if not stream.isatty():
                stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    if isinstance(sys.stdin, io.TextIOWrapper) and not sys.stdin.isatty():
        with suppress(io.UnsupportedOperation):  # a program that calls the command has read from it
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")


def printable(text: str) -> str:
    """A page's text must not steer the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else "\ufffd" for char in text)


def aligned(rows: Sequence[Sequence[str]], *, left: int) -> str:
    """The first `left` columns are words, and the rest numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join((str.ljust if at < left else str.rjust)(cell, widths[at]) for at, cell in enumerate(row)).rstrip()
        for row in rows
    )
