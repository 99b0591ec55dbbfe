"""CSV files as people and spreadsheets save them."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from elog.errors import InputError
from elog.sources.files import read_text

HEADER_SEARCH_LINES = 100
_DELIMITERS = ",;\t|"
# A table of one column has no delimiter, so a comma in it is part of the value. Text never holds this character.
_NO_DELIMITER = "\x01"


@dataclass(frozen=True, slots=True)
class _Header:
    line: int
    """Counted from 0."""
    delimiter: str
    cells: list[str]

    @property
    def width(self) -> int:
        """Without the unnamed cells at its end."""
        return max((index + 1 for index, cell in enumerate(self.cells) if cell), default=0)

    def missing(self, columns: Sequence[str]) -> list[str]:
        names = set(map(_fold, self.cells))
        return [column for column in columns if _fold(column) not in names]


def read_csv(path: Path, columns: Sequence[str]) -> list[tuple[str, ...]]:
    """The named columns of every row below the header, trimmed."""
    # A page's text has plain spaces in place of no-break ones, and the cells are there to be compared with it.
    text = re.sub("[\xa0\u2007\u202f]", " ", read_text(path))
    # A table that was copied from Markdown may still be in its fence.
    if fenced := re.fullmatch(r"(\s*)```\w*(\n.*\n)```\s*", text, re.DOTALL):
        text = fenced[1] + fenced[2]
    lines = [line + "\n" for line in text.split("\n")]
    header = _find_header(path, lines, columns)
    rows = _rows(path, "".join(lines[header.line :]), header)
    _, names = next(rows)
    positions = [_position(path, header, column) for column in columns]
    # Joined exports repeat their header.
    body = [(line, cells) for line, cells in rows if len(names) == 1 or cells != names]
    _check_widths(path, header, body)
    return [tuple(cells[position] for position in positions) for _, cells in body]


def _fold(name: str) -> str:
    return re.sub(r"[\s_\ufeff\u200b]+", "", unicodedata.normalize("NFKC", name).casefold())


def _find_header(path: Path, lines: list[str], columns: Sequence[str]) -> _Header:
    declared = re.fullmatch(r'"?sep=(.)"?[,;\s]*', lines[0], re.IGNORECASE)
    candidates = []
    for index in range(1 if declared else 0, min(len(lines), HEADER_SEARCH_LINES)):
        for delimiter in declared[1] if declared else _DELIMITERS:
            # Each line is tried afresh, so that a stray quote in a title does not swallow the header.
            try:
                cells = next(csv.reader(islice(lines, index, None), delimiter=delimiter, skipinitialspace=True))
            except (csv.Error, ValueError):
                continue
            if any(cells := [cell.strip() for cell in cells]):
                candidates.append(_Header(index, delimiter, cells))
    if not candidates:
        raise InputError(f"{path} is empty; it needs a header row with {_listed(columns)}")
    complete = [header for header in candidates if not header.missing(columns)]
    if not complete:
        nearest = min(candidates, key=lambda header: (len(header.missing(columns)), header.width == 1, header.line))
        raise InputError(
            f"{path}:{nearest.line + 1}: the header has no column {_listed(nearest.missing(columns))}; "
            f"found {_listed(nearest.cells)}"
        )
    # A line of one cell may be a title that happens to be the column's name.
    best = min(complete, key=lambda header: (header.width == 1, header.line, -len(header.cells)))
    return _Header(best.line, _NO_DELIMITER, best.cells) if len(best.cells) == 1 else best


def _position(path: Path, header: _Header, column: str) -> int:
    found = [index for index, cell in enumerate(header.cells) if _fold(cell) == _fold(column)]
    exact = [index for index in found if header.cells[index] == column]
    if len(exact or found) > 1:
        raise InputError(
            f"{path}:{header.line + 1}: the header has the column {column!r} more than once; "
            f"found {_listed(header.cells)}"
        )
    return (exact or found)[0]


def _rows(path: Path, text: str, header: _Header) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the line on which it starts."""
    # Only a strict reader notices an unclosed quote, but it also rejects padding around a quoted cell.
    delimiter = re.escape(header.delimiter)
    padding = rf"[^\S\n{delimiter}]*+"
    text = re.sub(rf'(?<![^\n{delimiter}]){padding}("(?:[^"]++|"")*+"){padding}', r"\1", text)
    reader = csv.reader((line + "\n" for line in text.split("\n")), delimiter=header.delimiter, strict=True)
    line = header.line + 1
    try:
        for cells in reader:
            if any(cells := [cell.strip().lstrip("\ufeff") for cell in cells]):
                yield line, cells
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        cause = f"a cell is longer than {csv.field_size_limit():,} characters, or " if "limit" in str(error) else ""
        found = text.split("\n")[line - header.line - 1]
        raise InputError(
            f"{path}:{line}: {cause}a quote is not closed at the end of its cell; found {found[:80]!r}"
        ) from error


def _check_widths(path: Path, header: _Header, body: list[tuple[int, list[str]]]) -> None:
    # Empty cells past the header are harmless if every row has them. In one row, they suggest that cells have shifted.
    uniform = len({len(cells) for _, cells in body}) == 1
    width = header.width
    for line, cells in body:
        surplus = any(cells[width:]) or (len(cells) > len(header.cells) and not uniform)
        if surplus or len(cells) < width:
            advice = f"; put quotes around a value that holds {header.delimiter!r}" if surplus else ""
            found = f"this row has {len(cells)}: {_listed(cells)}"
            raise InputError(f"{path}:{line}: the header has {width} columns, but {found}{advice}")


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name if len(name) <= 60 else name[:60] + "…") for name in names[:30])
    return shown + (", …" if len(names) > 30 else "")
