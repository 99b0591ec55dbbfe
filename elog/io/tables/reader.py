"""The one table reader: CSV files, XLSX workbooks and SQL databases."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path

from elog.engine.values.numbers import is_ambiguous
from elog.errors import ExtractionError, InputError
from elog.io.inputs.files import decode_text, open_file, read_bytes, text_blocks
from elog.io.inputs.pages import COMPOUND_MAGIC, ZIP_MAGIC
from elog.io.tables.csv_files import csv_rows, csv_sheet
from elog.io.tables.office import Package
from elog.io.tables.sheets import HEADER_SEARCH_LINES, Cell, Header, Row, Rows, Sheet, header_with, title_rows
from elog.io.tables.sql import read_sql
from elog.io.tables.xlsx import xlsx_sheets
from elog.limits import Limits

__all__ = ["Rows", "csv_sheet", "open_table", "read_sql", "read_table", "xlsx_sheets"]

_PACKED = (ZIP_MAGIC, COMPOUND_MAGIC)


def read_table(path: Path, columns: Sequence[str], limits: Limits | None = None) -> list[tuple[str, ...]]:
    """The named columns of every row below the header, trimmed. Raises InputError.

    The file is CSV or XLSX, whatever its name. Of a workbook, the first visible sheet that has the columns is read.
    """
    rows = open_table(path, columns, limits)
    positions = [rows.position(column) for column in columns]
    return [tuple(cells[position] for position in positions) for _, cells in rows]


def open_table(path: Path, columns: Sequence[str] = (), limits: Limits | None = None, *, exact: bool = False) -> Rows:
    """All the columns of the table that has the named ones. A large CSV file is read as its rows are asked for.

    With `exact`, a workbook's numbers and dates are given as they are stored, not as they are shown.
    """
    if path.is_file():
        with open_file(path) as stream:
            if not stream.read(8).startswith(_PACKED):
                return csv_rows(text_blocks(path), columns, str(path))
    data = read_bytes(path)  # a pipe can be read only once
    if not data.startswith(_PACKED):
        return csv_rows(iter([decode_text(data, path)]), columns, str(path))
    limits, complaints = limits or Limits(), []
    try:
        package = Package(data, limits)
        if package.kind != "workbook":
            raise InputError("this is a Word document, not a CSV file or a workbook")
        for sheet in xlsx_sheets(package, limits):
            rows = _unmerged(sheet)
            headers = [
                Header(line - 1, [cell.text for cell in row])
                for line, row in zip(sheet.lines[:HEADER_SEARCH_LINES], rows, strict=False)
            ]
            if headers and not columns:
                headers = headers[title_rows([header.cells for header in headers]) :][:1]
            try:
                header = header_with(columns, headers, f"[{sheet.name}]")
            except InputError as complaint:
                complaints.append(
                    (min((len(header.missing(columns)) for header in headers), default=len(columns)), complaint)
                )
            else:
                return Rows(str(path), header, iter(list(_sheet_rows(sheet, rows, header, columns, exact))))
    except ExtractionError as error:
        raise InputError(f"{path}: {error.args[0]}") from None
    raise InputError(
        f"{path}: {min(complaints, key=lambda pair: pair[0])[1] if complaints else 'the workbook is empty'}"
    )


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
            yield line, [_stored(cell) if exact else cell.text for cell in row]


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
