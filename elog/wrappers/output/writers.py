"""The output formats of `elog run`, and the writers of JSON Lines and CSV."""

import codecs
import csv
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO, Self

from elog.engine.model import Model
from elog.errors import UsageError
from elog.wrappers.output.rows import RowLayout, ShapeNode, layout
from elog.wrappers.output.serialization import plain_text, to_json

Record = Mapping[str, Any]

FORMATS = ("json", "csv", "xml", "xlsx")
STATUS_COLUMNS = ("_source", "_status", "_problems")
# The cell is repeated on each of an input's rows, so a problem in every row would make the output quadratic.
MAX_PROBLEMS_IN_CELL = 20
# Spreadsheets skip leading blanks and control characters, and some accept the full-width signs.
_FORMULA = re.compile(r"[\t\r]|[\s\x00-\x1f\ufeff]*[=+\-@＝＋－＠]")
_HARMLESS = re.compile(r"-(?:[0-9]+(?:[.,][0-9]+)*)?")


class Writer(ABC):
    """Writes records inside a `with` block, and leaves its stream open.

    If the block ends with an exception, the document is not finished, so that it cannot pass for a whole one.
    """

    ids: Counter[ShapeNode] | None = None
    """Set where the records are parts of one result, so that no two rows of its threads share an `_id`."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: type[BaseException] | None, *details: object) -> None:
        return None

    @abstractmethod
    def write(self, record: Record) -> None: ...


def open_writer(format: str, model: Model, stream: BinaryIO, *, indent: bool = False) -> Writer:
    """`indent` lays out JSON and XML for reading."""
    match format:
        case "json":
            return JsonWriter(stream, indent)
        case "csv":
            return CsvWriter(model, stream)
        case "xml" if model.xml:
            from elog.wrappers.output.xml_document import DocumentWriter

            return DocumentWriter(model, stream, indent)
        case "xml":
            from elog.wrappers.output.xml import XmlWriter

            return XmlWriter(model, stream, indent)
        case "xlsx":
            from elog.wrappers.output.xlsx import XlsxWriter

            return XlsxWriter(model, stream)
    raise UsageError(f"unknown format {format!r}; choose one of {', '.join(FORMATS)}")


def table_rows(layout: RowLayout, record: Record, ids: Counter[ShapeNode] | None = None) -> Iterator[list[object]]:
    """The cells of the model's columns, then those of STATUS_COLUMNS."""
    problems = record.get("_problems") or []
    messages = [problem["message"] for problem in problems[:MAX_PROBLEMS_IN_CELL]]
    # Only the first reason: it is long, and the others mostly repeat it.
    if problems and "why" in problems[0]:
        messages[0] += f" ({problems[0]['why']})"
    if len(problems) > len(messages):
        messages.append(f"and {len(problems) - len(messages):,} more, which the JSON and XML formats list")
    status = [record.get("_source"), record.get("_status"), "; ".join(messages) or None]
    for row in layout.rows(record, ids):
        yield [*row.values(), *status]


class JsonWriter(Writer):
    def __init__(self, stream: BinaryIO, indent: bool) -> None:
        self._stream = stream
        self._indent = indent

    def write(self, record: Record) -> None:
        self._stream.write(to_json(dict(record), indent=self._indent).encode() + b"\n")
        self._stream.flush()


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
        self._csv.writerows(map(safe_cell, row) for row in table_rows(self._layout, record, self.ids))
        self._stream.flush()


def safe_cell(value: object) -> str:
    """A text that a spreadsheet will not run as a formula."""
    text = plain_text(value)
    if isinstance(value, str) and _FORMULA.match(text) and not _HARMLESS.fullmatch(text):
        return f"'{text}"
    return text
