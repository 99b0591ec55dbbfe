"""The one table reader: CSV files, XLSX workbooks and SQL databases."""

from collections.abc import Sequence
from pathlib import Path

from elog.errors import ExtractionError, InputError
from elog.limits import Limits
from elog.sources.csv_tables import csv_columns, csv_sheet
from elog.sources.document_kinds import COMPOUND_MAGIC, ZIP_MAGIC
from elog.sources.files import decode_text, read_bytes
from elog.sources.office import Package
from elog.sources.sheets import HEADER_SEARCH_LINES, Cell, Header, Sheet, header_with
from elog.sources.sql_tables import read_sql
from elog.sources.xlsx_sheets import xlsx_sheets

__all__ = ["csv_sheet", "read_sql", "read_table", "xlsx_sheets"]


def read_table(path: Path, columns: Sequence[str], limits: Limits | None = None) -> list[tuple[str, ...]]:
    """The named columns of every row below the header, trimmed. Raises InputError.

    The file is CSV or XLSX, whatever its name. Of a workbook, the first visible sheet that has the columns is read.
    """
    data = read_bytes(path)
    if not data.startswith((ZIP_MAGIC, COMPOUND_MAGIC)):
        return csv_columns(decode_text(data, path), columns, str(path))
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
            try:
                header = header_with(columns, headers, f"[{sheet.name}]")
            except InputError as complaint:
                complaints.append(
                    (min((len(header.missing(columns)) for header in headers), default=len(columns)), complaint)
                )
            else:
                return _sheet_columns(sheet, rows, header, columns)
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


def _sheet_columns(
    sheet: Sheet, rows: list[list[Cell]], header: Header, columns: Sequence[str]
) -> list[tuple[str, ...]]:
    positions = [header.position(column, f"[{sheet.name}]") for column in columns]
    top = sheet.lines.index(header.line + 1)
    start = top + max((rows[top][position].rowspan for position in positions), default=1)
    found = []
    for line, row in zip(sheet.lines[start:], rows[start:], strict=True):
        for column, position in zip(columns, positions, strict=True):
            if row[position].formula is not None:
                raise InputError(
                    f"[{sheet.name}]:{line}: the formula in the column {column!r} has never been calculated; "
                    "open the workbook in a spreadsheet program, and save it"
                )
        if header.width == 1 or [cell.text for cell in row] != header.cells:
            found.append(tuple(row[position].text for position in positions))
    return found
