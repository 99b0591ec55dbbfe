"""Records as an Excel workbook."""

import shutil
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, Self

from elog.engine.model import Model
from elog.errors import UsageError
from elog.wrappers.output.rows import layout
from elog.wrappers.output.serialization import plain_text
from elog.wrappers.output.writers import STATUS_COLUMNS, Record, Writer, table_rows

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL_LENGTH = 32_767
"""In UTF-16 units."""
# Even a piece made of emoji, at two units each, leaves room for the note that says where the text goes on.
_PIECE_LENGTH = 16_000
# Before this day, spreadsheets have no dates or disagree about them.
_FIRST_DAY = datetime(1900, 3, 1)


class SheetRows:
    """Rows under a header, which go on in a new sheet when one is full."""

    def __init__(self, workbook: Any, title: str, header: Sequence[str]) -> None:
        self._workbook = workbook
        self._title = title
        self._header = header
        self._sheets = 0
        self.add_sheet()

    def add_sheet(self) -> None:
        self._sheets += 1
        self.sheet = self._workbook.add_worksheet(self._title + (f" {self._sheets}" if self._sheets > 1 else ""))
        self.sheet.freeze_panes(1, 0)
        bold = self._workbook.add_format({"bold": True})
        for column, name in enumerate(self._header):
            # A date in too narrow a column shows as ####.
            self.sheet.set_column(column, column, min(max(len(name) + 2, 20), 60))
            self.sheet.write_string(0, column, plain_text(name), bold)
        self.row = 0

    def add_row(self) -> None:
        if self.row + 1 == MAX_ROWS:
            self.add_sheet()
        self.row += 1


class XlsxWriter(Writer):
    """Rows are kept in temporary files, and the workbook reaches the stream when the block ends."""

    def __init__(self, model: Model, stream: BinaryIO) -> None:
        self._layout = layout(model)
        self._stream = stream
        self._header = [*self._layout.types, *STATUS_COLUMNS]
        self._types = [*self._layout.types.values(), *(None for _ in STATUS_COLUMNS)]
        self._long_texts: SheetRows | None = None
        if len(self._header) > MAX_COLUMNS or not all(map(_fits, self._header)):
            raise UsageError("the model's columns are too many, or their names too long, for a sheet; write CSV")

    def __enter__(self) -> Self:
        import xlsxwriter

        self._scratch = TemporaryDirectory(prefix="elog-")
        self._file = Path(self._scratch.name, "records.xlsx")
        options = {"constant_memory": True, "tmpdir": self._scratch.name, "use_zip64": True}
        self._workbook = xlsxwriter.Workbook(self._file, options)
        # The general format would show a barcode as 4.00638E+12.
        formats = {"int": "0", "date": "yyyy-mm-dd", "datetime": "yyyy-mm-dd hh:mm:ss"}
        self._formats = {name: self._workbook.add_format({"num_format": code}) for name, code in formats.items()}
        self._records = SheetRows(self._workbook, "Records", self._header)
        return self

    def __exit__(self, exception_type: type[BaseException] | None, *details: object) -> None:
        from xlsxwriter.exceptions import FileCreateError

        with self._scratch:
            try:
                self._workbook.close()
            except FileCreateError as error:  # around an OSError, as on a full disk
                raise error.args[0] from None
            if exception_type is None:
                with self._file.open("rb") as finished:
                    shutil.copyfileobj(finished, self._stream)
                self._stream.flush()

    def write(self, record: Record) -> None:
        for cells in table_rows(self._layout, record, self.ids):
            self._records.add_row()
            for column, value in enumerate(cells):
                if value is not None:
                    self._write_cell(column, value)

    def _write_cell(self, column: int, value: object) -> None:
        sheet, row, type_name = self._records.sheet, self._records.row, self._types[column]
        if isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif isinstance(value, int | float | Decimal) and _is_exact_in_a_cell(value):
            sheet.write_number(row, column, float(value), self._formats["int"] if isinstance(value, int) else None)
        elif type_name in ("date", "datetime") and isinstance(value, str) and (moment := _moment(value, type_name)):
            sheet.write_datetime(row, column, moment, self._formats[type_name])
        else:
            text = plain_text(value)
            sheet.write_string(row, column, text if _fits(text) else self._continue_elsewhere(column, text))

    def _continue_elsewhere(self, column: int, text: str) -> str:
        """Puts the whole text on a sheet of its own, a piece a row, and returns what its cell shows."""
        from xlsxwriter.utility import xl_rowcol_to_cell

        if self._long_texts is None:
            self._long_texts = SheetRows(self._workbook, "Long texts", ("sheet", "cell", "text"))
        table = self._long_texts
        cell = xl_rowcol_to_cell(self._records.row, column)
        note = ""
        for start in range(0, len(text), _PIECE_LENGTH):
            table.add_row()
            note = note or f"… [too long for a cell: see the sheet {table.sheet.name!r} from row {table.row + 1}]"
            for index, content in enumerate((self._records.sheet.name, cell, text[start : start + _PIECE_LENGTH])):
                table.sheet.write_string(table.row, index, content)
        return text[:_PIECE_LENGTH] + note


def _fits(text: str) -> bool:
    return len(text) <= MAX_CELL_LENGTH // 2 or len(text.encode("utf-16-le", "replace")) // 2 <= MAX_CELL_LENGTH


def _is_exact_in_a_cell(number: int | float | Decimal) -> bool:
    """A spreadsheet keeps 15 digits."""
    exact = Decimal(repr(number)) if isinstance(number, float) else Decimal(number)
    return exact.is_finite() and abs(exact.adjusted()) < 300 and Decimal(f"{float(exact):.15g}") == exact


def _moment(text: str, type_name: str) -> datetime | None:
    """None where a cell would lose something: a time zone, a fraction of a second, or an early year."""
    try:
        if type_name == "date":
            moment = datetime.combine(date.fromisoformat(text), datetime.min.time())
        else:
            moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment if moment.tzinfo is None and not moment.microsecond and moment >= _FIRST_DAY else None
