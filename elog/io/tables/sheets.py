"""A sheet of cells, whatever file it came from, and how its header is found."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from elog.errors import InputError, LimitError
from elog.limits import Limits
from elog.text import caseless, squash

HEADER_SEARCH_LINES = 100
_NUMBER = re.compile(r"\W{0,3}\d[\d.,'’\s]{0,30}(?:\W{0,2}|[A-Z]{3})")
_TOTAL = re.compile(
    r"(grand |sub-?)?(totals?|sum)|(zwischen)?summe|gesamt(summe|ergebnis)?|totaal|totale|total général|suma", re.I
)
Row = tuple[int, list[str]]
"""The line on which it starts, and its cells, trimmed."""


class Cell(NamedTuple):
    text: str = ""
    """As a spreadsheet shows it."""
    number: str | None = None
    """Unrounded, as a plain decimal. A percentage is in percent."""
    moment: str | None = None
    """A date, a time or a duration, in ISO 8601."""
    link: str | None = None
    formula: str | None = None
    """Only of a formula whose value the file lacks."""
    rowspan: int = 1
    colspan: int = 1


@dataclass(slots=True)
class Sheet:
    name: str
    rows: list[list[Cell | None]]
    """All of one width, and none blank. None is a place that a merged cell covers."""
    lines: list[int] = field(default_factory=list)
    """The number of each row in a workbook."""


@dataclass(frozen=True, slots=True)
class Header:
    """A row that may be the header."""

    line: int
    """Counted from 0."""
    cells: list[str]
    delimiter: str = ""

    @property
    def width(self) -> int:
        """Without the unnamed cells at its end."""
        return max((index + 1 for index, cell in enumerate(self.cells) if cell), default=0)

    def missing(self, columns: Sequence[str]) -> list[str]:
        names = set(map(_header_key, self.cells))
        return [column for column in columns if _header_key(column) not in names]

    def position(self, column: str, source: str) -> int:
        found = [index for index, cell in enumerate(self.cells) if _header_key(cell) == _header_key(column)]
        exact = [index for index in found if self.cells[index] == column]
        if len(exact or found) > 1:
            cause = f"the header has the column {column!r} more than once"
            raise InputError(f"{source}:{self.line + 1}: {cause}; found {listed(self.cells)}")
        return (exact or found)[0]


@dataclass(frozen=True, slots=True)
class Rows:
    """A table whose rows can be gone through once."""

    source: str
    header: Header
    body: Iterator[Row]
    sheet: str = ""

    def __iter__(self) -> Iterator[Row]:
        return self.body

    @property
    def names(self) -> list[str]:
        return self.header.cells[: self.header.width]

    def position(self, column: str) -> int:
        return self.header.position(column, self.source)

    def find(self, column: str) -> int | None:
        return None if self.header.missing([column]) else self.position(column)


def header_with(columns: Sequence[str], candidates: Sequence[Header], source: str) -> Header:
    if not candidates:
        raise InputError(f"{source} is empty; it needs a header row with {listed(columns)}")
    complete = [header for header in candidates if not header.missing(columns)]
    if not complete:
        nearest = min(candidates, key=lambda header: (len(header.missing(columns)), header.width == 1, header.line))
        cause = f"the header has no column {listed(nearest.missing(columns))}"
        raise InputError(f"{source}:{nearest.line + 1}: {cause}; found {listed(nearest.cells)}")
    # A line of one cell may be a title that happens to be the column's name.
    return min(complete, key=lambda header: (header.width == 1, header.line, -len(header.cells)))


def best_header(candidates: Sequence[Header], known: Callable[[str], object]) -> Header | None:
    """The first of the rows with the most known names. A title's "Date, 2025-09-01" has as many numbers as names."""

    def worth(header: Header) -> tuple[int, int]:
        cells = [cell for cell in header.cells if cell]
        names = sum(len(cell) < 60 and bool(known(cell)) for cell in cells)
        return (names - sum(bool(_NUMBER.fullmatch(cell)) for cell in cells), len(cells)) if len(cells) > 1 else (0, 0)

    best = max(candidates, key=worth, default=None)
    return best if best and worth(best)[0] > 0 else None


def is_total(label: str) -> bool:
    """Whether it is what spreadsheets call a row of totals. "Total" is also a brand."""
    return _TOTAL.fullmatch(label.rstrip(": ")) is not None


def title_rows(rows: Sequence[Sequence[str]]) -> int:
    """How many rows stand above a header whose names are not known: the first that fills most of the columns."""
    filled = [sum(map(bool, row)) for row in rows[:HEADER_SEARCH_LINES]]
    widths = sorted(count for count in filled if count > 1) or [1]
    most = widths[3 * (len(widths) - 1) // 4 if len(widths) > 2 else -1]
    for index, count in enumerate(filled):
        # A header may leave the corner above the rows' labels empty.
        if count > most / 2 or (count and count == most - 1 and not rows[index][0]):
            return index
    return 0


def check_cells(count: int, limits: Limits) -> None:
    if count > limits.max_cells:
        raise LimitError(f"the document's tables have more than {limits.max_cells:,} cells", "max_cells")


def with_plain_spaces(text: str) -> str:
    """A page's text has plain spaces in place of no-break ones, and cells are there to be compared with it."""
    return re.sub("[\xa0\u2007\u202f]", " ", text)


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name if len(name) <= 60 else name[:60] + "…") for name in names[:30])
    return shown + (", …" if len(names) > 30 else "")


def _header_key(name: str) -> str:
    return caseless(squash(name)).replace("_", "")
