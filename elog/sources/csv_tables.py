"""CSV files as people and spreadsheets save them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from elog.errors import InputError
from elog.limits import Limits
from elog.sources.sheets import (
    HEADER_SEARCH_LINES,
    Cell,
    Header,
    Sheet,
    check_cells,
    header_with,
    listed,
    title_rows,
    with_plain_spaces,
)

_DELIMITERS = ",;\t|"
# A table of one column has no delimiter, so a comma in it is part of the value. Text never holds this character.
_NO_DELIMITER = "\x01"


def csv_columns(text: str, columns: Sequence[str], source: str) -> list[tuple[str, ...]]:
    lines = _lines(text)
    header = header_with(columns, _candidates(lines), source)
    if len(header.cells) == 1:
        header = replace(header, delimiter=_NO_DELIMITER)
    positions = [header.position(column, source) for column in columns]
    body = list(_body(source, lines, header))
    _check_widths(source, header, body)
    return [tuple(cells[position] for position in positions) for _, cells in body]


def csv_sheet(text: str, source: str, limits: Limits) -> Sheet:
    """The whole file, titles included. As no column is asked for, a row may have any width."""
    lines = _lines(text)
    candidates = _candidates(lines)
    delimiter = _likeliest_delimiter(lines, candidates)
    if delimiter == _NO_DELIMITER:
        top = [Header(candidate.line, [lines[candidate.line].strip()], delimiter) for candidate in candidates[:1]]
    else:
        top = [candidate for candidate in candidates if candidate.delimiter == delimiter]
    if not top:
        raise InputError(f"{source} is empty")
    titles = title_rows([candidate.cells for candidate in top])
    header = top[titles]
    rows = [[lines[title.line].strip()] if "\n" in "".join(title.cells) else title.cells for title in top[:titles]]
    rows.append(next(_rows(source, "".join(lines[header.line :]), header), (0, header.cells))[1])
    width = max(map(len, rows))
    for _, cells in _body(source, lines, header):
        rows.append(cells)
        width = max(width, len(cells))
        check_cells(len(rows) * width, limits)
    check_cells(len(rows) * width, limits)
    width = max(Header(0, cells).width for cells in rows)
    return Sheet("", [[*map(Cell, cells[:width]), *[Cell()] * (width - len(cells))] for cells in rows])


def _lines(text: str) -> list[str]:
    text = with_plain_spaces(text)
    # A table that was copied from Markdown may still be in its fence.
    if fenced := re.fullmatch(r"(\s*)```\w*(\n.*\n)```\s*", text, re.DOTALL):
        text = fenced[1] + fenced[2]
    return [line + "\n" for line in text.split("\n")]


def _candidates(lines: list[str]) -> list[Header]:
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
                candidates.append(Header(index, cells, delimiter))
    return candidates


def _likeliest_delimiter(lines: list[str], candidates: list[Header]) -> str:
    """The one that gives the most rows the same width. A comma loses a tie, as it also stands in numbers."""
    best, most = _NO_DELIMITER, 0
    starts = {header.delimiter: header.line for header in reversed(candidates) if len(header.cells) > 1}
    for delimiter in sorted(starts, key=lambda delimiter: (delimiter == ",", delimiter)):
        widths = Counter(1 for line in lines[: starts[delimiter]] if line.strip())
        with suppress(csv.Error):
            rows = csv.reader(islice(lines, starts[delimiter], None), delimiter=delimiter, skipinitialspace=True)
            widths.update(len(row) for row in islice(rows, HEADER_SEARCH_LINES) if len(row) > 1 or "".join(row).strip())
        undivided = widths.pop(1, 0)
        agreeing = max(widths.values(), default=0)
        if agreeing > most and 2 * widths.total() > undivided:
            best, most = delimiter, agreeing
    return best


def _body(source: str, lines: list[str], header: Header) -> Iterator[tuple[int, list[str]]]:
    rows = _rows(source, "".join(lines[header.line :]), header)
    _, names = next(rows, (0, header.cells))
    # Joined exports repeat their header.
    return ((line, cells) for line, cells in rows if len(names) == 1 or cells != names)


def _rows(source: str, text: str, header: Header) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the line on which it starts."""
    # Only a strict reader notices an unclosed quote, but it also rejects padding around a quoted cell.
    delimiter = re.escape(header.delimiter)
    padding = rf"[^\S\n{delimiter}]*+"
    if '"' in text:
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
            f"{source}:{line}: {cause}a quote is not closed at the end of its cell; found {found[:80]!r}"
        ) from error


def _check_widths(source: str, header: Header, body: list[tuple[int, list[str]]]) -> None:
    # Empty cells past the header are harmless if every row has them. In one row, they suggest that cells have shifted.
    uniform = len({len(cells) for _, cells in body}) == 1
    width = header.width
    for line, cells in body:
        surplus = any(cells[width:]) or (len(cells) > len(header.cells) and not uniform)
        if surplus or len(cells) < width:
            advice = f"; put quotes around a value that holds {header.delimiter!r}" if surplus else ""
            found = f"this row has {len(cells)}: {listed(cells)}"
            raise InputError(f"{source}:{line}: the header has {width} columns, but {found}{advice}")
