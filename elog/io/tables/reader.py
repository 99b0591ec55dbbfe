"""Finds the header and the rows of a table: a CSV file as people and spreadsheets save it, or a workbook."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path

from elog.engine.values.numerals import is_ambiguous
from elog.errors import ExtractionError, InputError
from elog.io.inputs.files import decode_text, open_file, read_bytes, text_blocks
from elog.io.inputs.pages import COMPOUND_MAGIC, ZIP_MAGIC
from elog.io.tables import sheets
from elog.io.tables.damage import damage
from elog.io.tables.office import Package
from elog.io.tables.sheets import HEADER_SEARCH_LINES, Cell, Header, Row, Rows, Sheet
from elog.io.tables.xlsx import xlsx_sheets
from elog.limits import Limits

_PACKED = (ZIP_MAGIC, COMPOUND_MAGIC)
_DELIMITERS = ",;\t|"
# A table of one column has no delimiter, so a comma in it is part of the value. Text never holds this character.
_NO_DELIMITER = "\x01"


def read_table(path: Path, columns: Sequence[str], limits: Limits | None = None) -> list[tuple[str, ...]]:
    """The named columns of every row below the header, trimmed. Raises InputError.

    The file is CSV or XLSX, whatever its name. Of a workbook, the first visible sheet that has the columns is read.
    An error value or a rounded code in one of the columns is refused, as it would pass for data.
    """
    rows = open_table(path, columns, limits)
    positions = [rows.position(column) for column in columns]
    found = []
    for line, cells in rows:
        values = tuple(cells[position] for position in positions)
        for column, cause in zip(columns, map(damage, values), strict=True):
            if cause:
                raise InputError(f"{rows.source}:{line}: the column {column!r} {cause}")
        found.append(values)
    return found


def open_table(path: Path, columns: Sequence[str] = (), limits: Limits | None = None, *, exact: bool = False) -> Rows:
    """All the columns of the table that has the named ones. A large CSV file is read as its rows are asked for.

    With `exact`, a workbook's numbers and dates are given as they are stored, not as they are shown.
    """
    blocks, data = _content(path)
    if blocks:
        return _csv_rows(blocks, columns, str(path))
    complaints = dict[int, InputError]()
    try:
        for sheet in _sheets(data, limits or Limits()):
            rows = _unmerged(sheet)
            headers = _headers(sheet, rows)
            if headers and not columns:
                headers = headers[sheets.title_rows([header.cells for header in headers]) :][:1]
            try:
                header = sheets.header_with(columns, headers, f"[{sheet.name}]")
            except InputError as complaint:
                missing = min((len(header.missing(columns)) for header in headers), default=len(columns))
                complaints.setdefault(missing, complaint)
            else:
                return Rows(str(path), header, iter(list(_sheet_rows(sheet, rows, header, columns, exact))))
    except ExtractionError as error:
        raise InputError(f"{path}: {error.args[0]}") from None
    raise InputError(f"{path}: {complaints[min(complaints)] if complaints else 'the workbook is empty'}")


def open_tables(path: Path, known: Callable[[str], object]) -> Iterator[Rows]:
    """A CSV file's table, or that of each visible sheet, with values as they are stored. Raises InputError.

    The header is the row with the most `known` names. A formula without a value is given as it is written.
    """
    blocks, data = _content(path)
    if blocks:
        yield _csv_rows(blocks, (), str(path), known)
        return
    try:
        for sheet in _sheets(data, Limits()):
            rows = _unmerged(sheet)
            headers = _headers(sheet, rows)
            if headers:
                header = sheets.best_header(headers, known) or headers[sheets.title_rows([h.cells for h in headers])]
                rows = [[cell if cell.formula is None else Cell(f"={cell.formula}") for cell in row] for row in rows]
                yield Rows(f"{path}[{sheet.name}]", header, _sheet_rows(sheet, rows, header, (), True), sheet.name)
    except ExtractionError as error:
        raise InputError(f"{path}: {error.args[0]}") from None


def _content(path: Path) -> tuple[Iterator[str] | None, bytes]:
    """A CSV file's text in blocks, or else a workbook's bytes."""
    if path.is_file():
        with open_file(path) as stream:
            if not stream.read(8).startswith(_PACKED):
                return text_blocks(path), b""
    data = read_bytes(path)  # a pipe can be read only once
    return (None, data) if data.startswith(_PACKED) else (iter([decode_text(data, path)]), b"")


def _sheets(data: bytes, limits: Limits) -> Iterable[Sheet]:
    package = Package(data, limits)
    if package.kind != "workbook":
        raise InputError("this is a Word document, not a CSV file or a workbook")
    return xlsx_sheets(package, limits)


def _headers(sheet: Sheet, rows: list[list[Cell]]) -> list[Header]:
    top = zip(sheet.lines[:HEADER_SEARCH_LINES], rows, strict=False)
    return [Header(line - 1, [cell.text for cell in row]) for line, row in top]


def _unmerged(sheet: Sheet) -> list[list[Cell]]:
    """A cell that is merged down several rows is a value of each of them."""
    rows = [[cell or Cell() for cell in row] for row in sheet.rows]
    for top, row in enumerate(sheet.rows):
        for column, cell in enumerate(row):
            if cell and cell.rowspan > 1:
                for below in rows[top + 1 : top + cell.rowspan]:
                    below[column] = cell
    return rows


def _sheet_rows(
    sheet: Sheet, rows: list[list[Cell]], header: Header, columns: Sequence[str], exact: bool
) -> Iterator[Row]:
    positions = [header.position(column, f"[{sheet.name}]") for column in columns] or range(header.width)
    top = sheet.lines.index(header.line + 1)
    start = top + max((rows[top][position].rowspan for position in positions), default=1)
    for line, row in zip(sheet.lines[start:], rows[start:], strict=True):
        for position in positions:
            if row[position].formula is not None:
                raise InputError(
                    f"[{sheet.name}]:{line}: the formula in the column {header.cells[position]!r} has never been "
                    "calculated; open the workbook in a spreadsheet program, and save it"
                )
        if header.width == 1 or [cell.text for cell in row] != header.cells:
            yield line, [_stored(cell) if exact else _shown(cell) for cell in row]


def _shown(cell: Cell) -> str:
    """A spreadsheet keeps 15 digits of a number. Padded with zeros, a longer code would pass for a whole one."""
    is_cut = cell.number is not None and cell.text.isdecimal() and len(cell.text.lstrip("0")) > 15
    return f"{Decimal(cell.text).normalize():E}" if is_cut else cell.text


def _stored(cell: Cell) -> str:
    """What a format adds to the value stays: a barcode's leading zeros, a currency's sign, a unit."""
    if cell.moment or cell.number is None or "%" in cell.text:
        return cell.moment or cell.text
    number = Decimal(f"{float(cell.number):.15g}")
    if cell.text.isdecimal() and Decimal(cell.text) == number:
        return cell.text
    digits = f"{number:f}"
    # One more zero keeps 1.299 from being taken for a thousand.
    return f"{digits}{'0' * is_ambiguous(digits)} {re.sub(r'E[-+][0-9]+|[-0-9.,()#]', '', cell.text).strip()}".strip()


def _csv_rows(
    blocks: Iterator[str], columns: Sequence[str], source: str, known: Callable[[str], object] = lambda _: False
) -> Rows:
    """`blocks` are the text in pieces of whole lines. The header is the row with `columns`, or else the likeliest."""
    first, second = next(blocks, ""), next(blocks, None)
    lines = _lines(first)
    candidates = _candidates(lines)
    if columns:
        header = sheets.header_with(columns, candidates, source)
    else:
        top = _top_rows(lines, candidates, source)
        header = sheets.best_header(candidates, known) or top[sheets.title_rows([one.cells for one in top])]
    if len(header.cells) == 1 and columns:
        header = replace(header, delimiter=_NO_DELIMITER)
    rest = () if second is None else map(sheets.with_plain_spaces, chain([second], blocks))
    body = _body(source, chain(["".join(lines[header.line :])[:-1]], rest), header)
    return Rows(source, header, _of_even_width(source, header, body))


def csv_sheet(text: str, source: str, limits: Limits) -> Sheet:
    """The whole file, titles included. As no column is asked for, a row may have any width."""
    lines = _lines(text)
    top = _top_rows(lines, _candidates(lines), source)
    titles = sheets.title_rows([candidate.cells for candidate in top])
    header = top[titles]
    rows = [[lines[title.line].strip()] if "\n" in "".join(title.cells) else title.cells for title in top[:titles]]
    body = ["".join(lines[header.line :])]
    rows.append(next(_rows(source, body, header), (0, header.cells))[1])
    width = max(map(len, rows))
    for _, cells in _body(source, body, header):
        rows.append(cells)
        width = max(width, len(cells))
        sheets.check_cells(len(rows) * width, limits)
    sheets.check_cells(len(rows) * width, limits)
    width = max(Header(0, cells).width for cells in rows)
    return Sheet("", [[*map(Cell, cells[:width]), *[Cell()] * (width - len(cells))] for cells in rows])


def _top_rows(lines: list[str], candidates: list[Header], source: str) -> list[Header]:
    delimiter = _likeliest_delimiter(lines, candidates)
    if delimiter == _NO_DELIMITER:
        top = [Header(candidate.line, [lines[candidate.line].strip()], delimiter) for candidate in candidates[:1]]
    else:
        top = [candidate for candidate in candidates if candidate.delimiter == delimiter]
    if not top:
        raise InputError(f"{source} is empty")
    return top


def _lines(text: str) -> list[str]:
    text = sheets.with_plain_spaces(text)
    # A table that was copied from Markdown may still be in its fence.
    text = re.sub(r"\A(\s*)```\w*(\n.*\n)```\s*\Z", r"\1\2", text, flags=re.DOTALL)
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
            if any(map(str.strip, cells)):
                candidates.append(Header(index, [cell.strip() for cell in cells], delimiter))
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


def _body(source: str, blocks: Iterable[str], header: Header) -> Iterator[Row]:
    rows = _rows(source, blocks, header)
    _, names = next(rows, (0, header.cells))
    # Joined exports repeat their header.
    return ((line, cells) for line, cells in rows if len(names) == 1 or cells != names)


def _rows(source: str, blocks: Iterable[str], header: Header) -> Iterator[Row]:
    """Each row that is not blank, with the line on which it starts."""
    top = header.line
    for text in _unpadded(blocks, header.delimiter):
        reader = csv.reader((line + "\n" for line in text.split("\n")), delimiter=header.delimiter, strict=True)
        line = top + 1
        try:
            for cells in reader:
                cells = [cell.strip().lstrip("\ufeff") for cell in cells]
                if any(cells):
                    yield line, cells
                line = top + reader.line_num + 1
        except csv.Error as error:
            cause = f"a cell is longer than {csv.field_size_limit():,} characters, or " if "limit" in str(error) else ""
            found = text.split("\n")[line - top - 1]
            raise InputError(
                f"{source}:{line}: {cause}a quote is not closed at the end of its cell; found {found[:80]!r}"
            ) from error
        top += text.count("\n")


def _unpadded(blocks: Iterable[str], delimiter: str) -> Iterator[str]:
    """Only a strict reader notices an unclosed quote, but it also rejects padding around a quoted cell.

    A block that ends inside a quoted cell is joined with the next.
    """
    delimiter = re.escape(delimiter)
    padding = rf"[^\S\n{delimiter}]*+"
    quoted = re.compile(rf'(?<![^\n{delimiter}]){padding}("(?>[^"]++|"")*+("|\Z)){padding}')
    text = ""
    for block in blocks:
        text += block
        if '"' in text:
            last = deque(quoted.finditer(text), maxlen=1)
            if last and not last[0][2] and len(last[0][1]) <= csv.field_size_limit():
                continue
            text = quoted.sub(r"\1", text)
        yield text
        text = ""
    yield quoted.sub(r"\1", text)


def _of_even_width(source: str, header: Header, body: Iterable[Row]) -> Iterator[Row]:
    # Empty cells past the header are harmless if every row has them. In one row, they suggest that cells have shifted.
    width, first = header.width, None
    for row in body:
        first = first or row
        if len(row[1]) != width or len(first[1]) != width:
            longer = max(first, row, key=lambda each: len(each[1]))
            shifted = len(row[1]) != len(first[1]) and len(longer[1]) > len(header.cells)
            surplus = shifted or any(row[1][width:])
            if surplus or len(row[1]) < width:
                line, cells = longer if shifted else row
                advice = f"; put quotes around a value that holds {header.delimiter!r}" if surplus else ""
                found = f"this row has {len(cells)}: {sheets.listed(cells)}"
                raise InputError(f"{source}:{line}: the header has {width} columns, but {found}{advice}")
        yield row
