"""What the writers of all formats share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, Self

from elog.output.rows import RowLayout

Record = Mapping[str, Any]

STATUS_COLUMNS = ("_source", "_status", "_problems")
# The cell is repeated on each of an input's rows, so a problem in every row would make the output quadratic.
MAX_PROBLEMS_IN_CELL = 20


class Writer(ABC):
    """Writes records inside a `with` block, and leaves its stream open.

    If the block ends with an exception, the document is not finished, so that it cannot pass for a whole one.
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: type[BaseException] | None, *details: object) -> None:
        return None

    @abstractmethod
    def write(self, record: Record) -> None: ...


def table_rows(layout: RowLayout, record: Record) -> Iterator[list[object]]:
    """The cells of the model's columns, then those of STATUS_COLUMNS."""
    problems = record.get("_problems") or []
    messages = [problem["message"] for problem in problems[:MAX_PROBLEMS_IN_CELL]]
    # Only the first reason: it is long, and the others mostly repeat it.
    if problems and "why" in problems[0]:
        messages[0] += f" ({problems[0]['why']})"
    if len(problems) > len(messages):
        messages.append(f"and {len(problems) - len(messages):,} more, which the JSON and XML formats list")
    status = [record.get("_source"), record.get("_status"), "; ".join(messages) or None]
    for row in layout.rows(record):
        yield [*row.values(), *status]
