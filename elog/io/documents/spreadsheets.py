"""Workbooks and CSV files as HTML."""

from elog.engine.dom.parser import charset_of
from elog.engine.page import RawPage
from elog.engine.values.numerals import is_ambiguous
from elog.io.inputs.files import decode_text
from elog.io.markup import TableCell, attribute, document, escaped, header_depth, joined, linked, table
from elog.io.tables.office import Package
from elog.io.tables.reader import csv_sheet
from elog.io.tables.sheets import HEADER_SEARCH_LINES, Cell, Sheet, title_rows
from elog.io.tables.xlsx import xlsx_sheets
from elog.limits import Limits
from elog.text import python_codec

_SOURCE = "the CSV file"


def csv_html(page: RawPage, limits: Limits) -> str:
    data = page.content if isinstance(page.content, bytes) else page.content.encode(errors="replace")
    # Many servers say UTF-8 of any file, and one that is UTF-8 is recognised anyway.
    charset = python_codec(charset_of(page.content_type))
    text = decode_text(data, _SOURCE, None if charset == "utf-8" else charset)
    return document(_sheet_html(csv_sheet(text, _SOURCE, limits)))


def workbook_html(package: Package, limits: Limits) -> str:
    sections = (
        f'<section class="sheet"{attribute("data-name", sheet.name)}>\n<h2>{escaped(sheet.name)}</h2>\n'
        f"{_sheet_html(sheet)}\n</section>"
        for sheet in xlsx_sheets(package, limits)
    )
    return document(joined(sections))


def _sheet_html(sheet: Sheet) -> str:
    """Titles become paragraphs, so that the table starts with its header."""
    titles = title_rows([_spread(row) for row in sheet.rows[:HEADER_SEARCH_LINES]])
    # A row that a cell reaches down from is part of the table.
    for index in reversed(range(titles)):
        if any(cell and index + cell.rowspan > titles for cell in sheet.rows[index]):
            titles = index
    paragraphs = [" ".join(_markup(cell) for cell in row if cell and cell.text) for row in sheet.rows[:titles]]
    rows = [[_table_cell(cell) for cell in row if cell] for row in _without_empty_columns(sheet.rows[titles:])]
    return joined([*(f"<p>{text}</p>" for text in paragraphs), table(rows, header_depth(rows)) if rows else ""])


def _spread(row: list[Cell | None]) -> list[str]:
    """A merged cell fills each of its columns, unless it is a title: alone in its row, and at its start."""
    texts = [cell.text if cell else "" for cell in row]
    if any(texts[1:]):
        for index, cell in enumerate(row):
            if cell:
                texts[index : index + cell.colspan] = [cell.text] * cell.colspan
    return texts


def _without_empty_columns(rows: list[list[Cell | None]]) -> list[list[Cell | None]]:
    """Only the titles had anything in them."""
    empty = Cell()
    kept = [index for index in range(len(rows[0]) if rows else 0) if any(row[index] != empty for row in rows)]
    return [[row[index] for index in kept] for row in rows]


def _table_cell(cell: Cell) -> TableCell:
    is_plain = cell.number is None or (cell.number == cell.text and not is_ambiguous(cell.text.lstrip("-")))
    attributes = "" if is_plain else attribute("data-value", cell.number)
    if cell.formula is not None:
        attributes += attribute("data-formula", cell.formula)
    return TableCell(_markup(cell), cell.rowspan, cell.colspan, attributes)


def _markup(cell: Cell) -> str:
    text = escaped(cell.text)
    if cell.moment:
        text = f"<time{attribute('datetime', cell.moment)}>{text}</time>"
    return linked(text, cell.link) if cell.link else text
