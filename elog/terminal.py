"""Text for the terminal: safe to print, and in columns."""

from collections.abc import Sequence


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
