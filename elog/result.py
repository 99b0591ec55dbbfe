"""What one extraction gives."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from elog.ambient import entered
from elog.errors import UsageError
from elog.model import Model
from elog.output.binding import bind
from elog.output.places import Place, place_of
from elog.output.records import Problem
from elog.output.rows import flat_rows
from elog.output.writers import to_json

if TYPE_CHECKING:
    from elog.extraction import Extraction

T = TypeVar("T")
Status = Literal["success", "failure", "error"]


class Result:
    """The data of one input, its status, and what went wrong."""

    __slots__ = ("_model", "_replay", "_traced", "data", "problems", "source", "status")

    def __init__(
        self,
        model: Model,
        data: dict[str, Any],
        status: Status,
        problems: tuple[Problem, ...],
        source: str | None,
        replay: "Callable[[], Extraction] | None" = None,
    ) -> None:
        self.data, self.status, self.problems, self.source = data, status, problems, source
        # Only the page's text is kept, not its tree, which is many times larger. Questions about it run it again.
        self._model, self._replay = model, replay
        self._traced: Extraction | None = None

    def __repr__(self) -> str:
        return f"<Result {self.status}{f': {self.problems[0]}' if self.problems else ''}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Result, (self._model, self.data, self.status, self.problems, self.source)

    def to_dict(self) -> dict[str, Any]:
        """The object that `elog run` prints."""
        record = {**self.data, "_source": self.source or "", "_status": self.status}
        if self.problems:
            record["_problems"] = [asdict(problem) for problem in self.problems]
        return record

    def to_json(self, *, indent: bool = False) -> str:
        """`to_dict()` as JSON, with exact decimals."""
        return to_json(self.to_dict(), indent=indent)

    def rows(self) -> list[dict[str, Any]]:
        """Flat rows, as for `pandas.DataFrame`: one for each innermost record, with its parents' values repeated."""
        return flat_rows(self._model, self.data)

    def into(self, cls: type[T]) -> T:
        """The data as a dataclass or pydantic model. Raises ValidationError where it does not fit."""
        return bind(self.data, cls)

    def places(self) -> dict[str, Place]:
        """Where each value and record was found, by its path in the data, such as `book[2].price`."""
        extraction = self._extraction()
        with entered(extraction.ambient):
            found = {path: place_of(instance) for path, instance in extraction.records.instances.items()}
        return {path: place for path, place in found.items() if place}

    def _extraction(self) -> "Extraction":
        if self._traced is None:
            if self._replay is None:
                raise UsageError("this result has no page: it could not be extracted, or came from another process")
            self._traced = self._replay()
        return self._traced
