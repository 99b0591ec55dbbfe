"""Flat rows with Python's own types for dates and durations, and as a pandas DataFrame."""

from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta
from typing import Any

from elog.engine.model import Model
from elog.engine.values.durations import as_timedelta
from elog.errors import UsageError
from elog.wrappers.output.rows import Row, layout

_READERS: dict[str | None, Callable[[str], object]] = {
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "duration": lambda text: text if (length := as_timedelta(text)) is None else length,
}
_DTYPES = {"int": "Int64", "number": "float64", "price": "float64", "bool": "boolean"}


def typed_rows(model: Model, data: Mapping[str, Any]) -> list[Row]:
    rows = list(layout(model).rows(data))
    for name, kind in layout(model).types.items():
        for row in rows if kind in _READERS else ():
            row[name] = _typed(row[name], _READERS[kind])
    return rows


def _typed(value: object, read: Callable[[str], object]) -> object:
    if isinstance(value, list):
        return [_typed(item, read) for item in value]
    return read(value) if isinstance(value, str) else value


def data_frame(model: Model, data: Mapping[str, Any]) -> Any:
    try:
        import pandas  # type: ignore[import-untyped,unused-ignore]
    except ImportError:
        raise UsageError("a DataFrame needs pandas: pip install pandas") from None
    shape, rows = layout(model), typed_rows(model, data)
    # An empty list has one empty row, which in a file carries its status.
    rows = [row for row in rows if len(rows) > 1 or any(cell not in (None, []) for cell in row.values())]
    columns = {}
    for name, kind in shape.types.items():
        cells = [row[name] for row in rows]
        columns[name] = pandas.Series(cells, dtype=object) if name in shape.lists else _series(pandas, cells, kind)
    return pandas.DataFrame(columns)


def _series(pandas: Any, cells: list[Any], kind: str | None) -> Any:
    """Where one dtype would change a value, the column holds Python's objects."""
    values = [cell for cell in cells if cell is not None]
    if kind in ("date", "datetime"):
        offsets = {value.utcoffset() if isinstance(value, datetime) else None for value in values}
        if None not in offsets and len(offsets) > 1:
            return pandas.to_datetime(pandas.Series(cells, dtype=object), utc=True)
        if len(offsets) <= 1:
            return pandas.to_datetime(pandas.Series(cells, dtype=object))
    elif kind == "duration" and all(isinstance(value, timedelta) for value in values):
        return pandas.to_timedelta(pandas.Series(cells, dtype=object))
    elif kind in _DTYPES and all(abs(value) < 2**63 for value in values):
        return pandas.Series(
            [float(cell) if kind == "price" and cell is not None else cell for cell in cells], dtype=_DTYPES[kind]
        )
    elif kind != "duration":
        return pandas.Series(cells, dtype=None if values else object)
    return pandas.Series(cells, dtype=object)
