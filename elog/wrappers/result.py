"""What one extraction gives."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from elog.engine.context import entered
from elog.engine.model import Model
from elog.engine.runtime.records import Problem
from elog.errors import UsageError
from elog.wrappers.output.html import html_table
from elog.wrappers.output.places import Place, place_of
from elog.wrappers.output.rows import flat_rows
from elog.wrappers.output.validator import bind
from elog.wrappers.output.writers import to_json

if TYPE_CHECKING:
    from elog.wrappers.explain import Explanation
    from elog.wrappers.extraction import Extraction

T = TypeVar("T")
Status = Literal["success", "failure", "error"]


@dataclass(frozen=True, slots=True)
class Evidence:
    """How a learned field was found."""

    views: tuple[str, ...]
    confidence: float
    """From 0 to 1. It ranks results; it is not a calibrated probability."""


class Result:
    """The data of one input, its status, and what went wrong."""

    __slots__ = (
        "_reasons",
        "_traced",
        "data",
        "evidence",
        "model",
        "problems",
        "recovered",
        "replay",
        "source",
        "status",
    )

    def __init__(
        self,
        model: Model,
        data: dict[str, Any],
        status: Status,
        problems: tuple[Problem, ...],
        source: str | None,
        replay: "Callable[[], Extraction] | None" = None,
        reasons: dict[int, str] | None = None,
    ) -> None:
        self.data, self.status, self.problems, self.source = data, status, problems, source
        # Only the page's text is kept, not its tree, which is many times larger. Questions about it run it again.
        self.model, self.replay, self._reasons = model, replay, reasons
        self._traced: Extraction | None = None
        self.recovered = False
        """Whether the data comes from recovery, which runs where the basic scan fails or is in doubt."""
        self.evidence: dict[str, Evidence] = {}
        """For each learned field that was found, by its keys, as in `book.price`."""

    def __repr__(self) -> str:
        return f"<Result {self.status}{f': {self.problems[0]}' if self.problems else ''}>"

    def __reduce__(self) -> tuple[Any, ...]:
        made = self.model, self.data, self.status, self.problems, self.source, None, self.reasons()
        return Result, made, (None, {"recovered": self.recovered, "evidence": self.evidence})

    def _repr_html_(self) -> str:
        return html_table(self.model, self.to_dict())

    def to_dict(self) -> dict[str, Any]:
        """The object that `elog run` prints."""
        record = {**self.data, "_source": self.source or "", "_status": self.status}
        if self.recovered or self.evidence:
            record["_recovered"] = self.recovered
            record["_evidence"] = {
                key: {"views": list(found.views), "confidence": found.confidence}
                for key, found in self.evidence.items()
            }
        if self.problems:
            record["_problems"] = problems = [asdict(problem) for problem in self.problems]
            for index, reason in self.reasons().items():
                problems[index]["why"] = reason
        return record

    def to_json(self, *, indent: bool = False) -> str:
        """`to_dict()` as JSON, with exact decimals."""
        return to_json(self.to_dict(), indent=indent)

    def rows(self) -> list[dict[str, Any]]:
        """Flat rows, as for `pandas.DataFrame`: one for each innermost record, with its parents' values repeated."""
        return flat_rows(self.model, self.data)

    def into(self, cls: type[T]) -> T:
        """The data as a dataclass or pydantic model. Raises ValidationError where it does not fit."""
        return bind(self.data, cls)

    def places(self) -> dict[str, Place]:
        """Where each value and record was found, by its path in the data, such as `book[2].price`."""
        extraction = self.trace()
        with entered(extraction.context):
            found = {path: place_of(instance) for path, instance in extraction.records.instances.items()}
        return {path: place for path, place in found.items() if place}

    def why(self, target: str) -> "Explanation":
        """The proof of a value. `target` is a path in the data such as `book[2].price`, a pattern, or a text."""
        from elog.wrappers import explain

        return explain.why(self.trace(), target)

    def why_not(self, target: str | None = None, *, text: str | None = None) -> "Explanation":
        """Why a pattern or a path in the data is empty or short, or lacks this text. Without a target, all that are."""
        from elog.wrappers import explain

        return explain.why_not(self.trace(), target, text=text)

    def plan(self) -> "Explanation":
        """How the rules run on this page, with the facts and the time of each."""
        from elog.wrappers import explain

        return explain.plan(self.trace())

    def reasons(self) -> dict[int, str]:
        """The reasons for a failure's problems, by their index."""
        if self._reasons is None:
            self._reasons = {}
            if self.status == "failure" and self.replay:
                from elog.wrappers import explain

                # The data must get out, whatever a limit or a user's predicate does in the second run.
                with suppress(Exception):
                    extraction = self._traced or self.replay()
                    if tuple(extraction.records.problems) == self.problems:
                        self._reasons = explain.reasons(extraction)
        return self._reasons

    def trace(self) -> "Extraction":
        if self._traced is None:
            if self.replay is None:
                raise UsageError("this result has no page: it could not be extracted, or came from another process")
            self._traced = self.replay()
        return self._traced
