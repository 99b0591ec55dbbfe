"""Records as CSV that is safe to open in a spreadsheet."""

import codecs
import csv
import re
from typing import BinaryIO, Self

from elog.model import Model
from elog.output.rows import layout
from elog.output.text import plain_text
from elog.output.writer import STATUS_COLUMNS, Record, Writer, table_rows

# Spreadsheets skip leading blanks and control characters, and some accept the full-width signs.
_FORMULA = re.compile(r"[\t\r]|[\s\x00-\x1f\ufeff]*[=+\-@＝＋－＠]")
_HARMLESS = re.compile(r"-(?:[0-9]+(?:[.,][0-9]+)*)?")


class CsvWriter(Writer):
    def __init__(self, model: Model, stream: BinaryIO) -> None:
        self._layout = layout(model)
        self._stream = stream
        # Unlike a TextIOWrapper, this one never closes the stream.
        self._csv = csv.writer(codecs.getwriter("utf-8")(stream))

    def __enter__(self) -> Self:
        self._csv.writerow(map(safe_cell, [*self._layout.types, *STATUS_COLUMNS]))
        self._stream.flush()
        return self

    def write(self, record: Record) -> None:
        self._csv.writerows(map(safe_cell, row) for row in table_rows(self._layout, record))
        self._stream.flush()


def safe_cell(value: object) -> str:
    text = plain_text(value)
    if isinstance(value, str) and _FORMULA.match(text) and not _HARMLESS.fullmatch(text):
        return f"'{text}"
    return text
