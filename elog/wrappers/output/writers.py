"""The output formats of `elog run`."""

from typing import BinaryIO

from elog.engine.model import Model
from elog.errors import UsageError
from elog.wrappers.output.serialization import to_json
from elog.wrappers.output.writer import CsvWriter, Record, Writer
from elog.wrappers.output.xlsx import XlsxWriter
from elog.wrappers.output.xml import XmlWriter

__all__ = ["FORMATS", "Writer", "open_writer", "to_json"]

FORMATS = ("json", "csv", "xml", "xlsx")


def open_writer(format: str, model: Model, stream: BinaryIO, *, indent: bool = False) -> Writer:
    """`indent` lays out JSON and XML for reading."""
    match format:
        case "json":
            return JsonWriter(stream, indent)
        case "csv":
            return CsvWriter(model, stream)
        case "xml":
            return XmlWriter(model, stream, indent)
        case "xlsx":
            return XlsxWriter(model, stream)
    raise UsageError(f"unknown format {format!r}; choose one of {', '.join(FORMATS)}")


class JsonWriter(Writer):
    def __init__(self, stream: BinaryIO, indent: bool) -> None:
        self._stream = stream
        self._indent = indent

    def write(self, record: Record) -> None:
        self._stream.write(to_json(dict(record), indent=self._indent).encode() + b"\n")
        self._stream.flush()
