"""A report as a plain table, and its forms for the terminal and for spreadsheets."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cache

from elog.terminal import aligned, printable
from elog.wrappers.output.serialization import plain_text
from elog.wrappers.output.writers import safe_cell
from elog.wrappers.output.xlsx import SheetRows

Value = str | int | Decimal | date | None
_WIDEST_TEXT = 60


@dataclass(frozen=True)
class ReportTable:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Value]]

    def __str__(self) -> str:
        """For the terminal."""
        texts = [[_clipped(_shown(value)) for value in row] for row in (self.columns, *self.rows)]
        left = next((at for at in range(len(self.columns)) if self.is_numeric(at)), len(self.columns))
        return aligned(texts, left=left)

    def is_numeric(self, column: int) -> bool:
        return any(isinstance(row[column], int | Decimal) for row in self.rows)

    def csv(self) -> str:
        text = io.StringIO()
        rows = ([_shown(v) if isinstance(v, date) else safe_cell(v) for v in row] for row in (self.columns, *self.rows))
        csv.writer(text).writerows(rows)
        return text.getvalue()


def workbook(tables: Sequence[ReportTable]) -> bytes:
    """A sheet for each table."""
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        day = book.add_format({"num_format": "yyyy-mm-dd"})
        with_places = cache(lambda places: book.add_format({"num_format": f"#,##0.{'0' * places}".rstrip(".")}))
        for table in tables:
            sheets = SheetRows(book, table.title, table.columns)
            for row in table.rows:
                sheets.add_row()
                for column, value in enumerate(row):
                    if isinstance(value, str):
                        sheets.sheet.write_string(sheets.row, column, plain_text(value))
                    elif isinstance(value, date):
                        sheets.sheet.write_datetime(sheets.row, column, value, day)
                    elif isinstance(value, Decimal):
                        places = len(f"{value:f}".partition(".")[2])
                        sheets.sheet.write_number(sheets.row, column, value, with_places(places))
                    elif value is not None:
                        sheets.sheet.write_number(sheets.row, column, value)
            sheets.sheet.autofilter(0, 0, sheets.row, len(table.columns) - 1)
            for column, name in enumerate(table.columns):
                widest = max((len(_shown(row[column])) for row in table.rows), default=0)
                sheets.sheet.set_column(column, column, min(max(widest, len(name) + 2, 8) + 3, _WIDEST_TEXT))
    return file.getvalue()


def _shown(value: Value) -> str:
    return value.isoformat() if isinstance(value, date) else plain_text(value)


def _clipped(text: str) -> str:
    text = printable(" ".join(text.split()))
    # From the middle, as variants differ at the end.
    return text if len(text) <= _WIDEST_TEXT else f"{text[: _WIDEST_TEXT - 21]}…{text[-20:]}"
