"""What one extraction gives."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from elog.engine.context import entered
from elog.engine.model import Model, as_written, record_fields
from elog.engine.runtime.duplicates import Duplicates
from elog.engine.runtime.records import MAX_PROBLEMS, Problem
from elog.errors import UsageError
from elog.wrappers.output.html import html_table
from elog.wrappers.output.places import Place, place_of
from elog.wrappers.output.serialization import to_json
from elog.wrappers.output.validator import ValidationError, bind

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
    """The chance that a value of the field is right, from 0 to 1."""


class Result:
    """The data of one input, its status, and what went wrong.

    Attributes:
        data: The records, in the shape of the wrapper's model.
        status: `error` if the data may not be whole, `failure` if it breaks the model, and otherwise `success`.
        problems: Why the status is not `success`.
        source: The page's file or URL.
        recovered: Whether the data comes from recovery, which runs where the basic scan fails or is in doubt.
        evidence: How each learned field was found, by its keys, as in `book.price`.
    """

    def __init__(
        self,
        model: Model,
        data: dict[str, Any],
        source: str | None,
        errors: Sequence[Problem] = (),
        violations: Sequence[Problem] = (),
        replay: "Callable[[], Extraction] | None" = None,
        reasons: dict[int, str] | None = None,
    ) -> None:
        self.model, self.data, self.source = model, data, source
        if model.forbids_duplicates:
            repeated = islice(Duplicates().in_data(model.fields, data), MAX_PROBLEMS)
            violations = [*violations, *(one for one in repeated if one not in violations)]
        # The one place where a status is derived.
        self.status: Status = "success"
        if errors:
            self.status = "error"
        elif violations:
            self.status = "failure"
        self.problems = (*errors, *violations)
        self.recovered = False
        self.evidence: dict[str, Evidence] = {}
        # Only the page's text is kept, not its tree, which is many times larger. Questions about it run it again.
        self.replay = replay
        self._reasons = reasons
        self._traced: Extraction | None = None

    def __bool__(self) -> bool:
        """Only a success is true, so that `if result:` hides no failure."""
        return self.status == "success"

    def __repr__(self) -> str:
        return f"<Result {self.status}{f': {self.problems[0]}' if self.problems else ''}>"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_reasons": self.reasons(), "replay": None, "_traced": None}

    def _repr_html_(self) -> str:
        return html_table(self.model, self.to_dict())

    def to_dict(self) -> dict[str, Any]:
        """Return the object that `elog run` prints: the data, with `_source`, `_status` and any `_problems`."""
        record = {**as_written(self.model, self.data), "_source": self.source or "", "_status": self.status}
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
        """Return `to_dict()` as JSON with exact decimals, on one line unless `indent` is set."""
        return to_json(self.to_dict(), indent=indent)

    def rows(self) -> list[dict[str, Any]]:
        """Return flat rows: one for each innermost record, with its parents' values repeated.

        Dates, times and durations are Python's `date`, `datetime` and `timedelta`.
        """
        from elog.wrappers.output.frames import typed_rows

        return typed_rows(self.model, self.data)

    def to_pandas(self) -> Any:
        """Return `rows()` as a DataFrame whose columns have their fields' types. Raises UsageError without pandas."""
        from elog.wrappers.output.frames import data_frame

        return data_frame(self.model, self.data)

    def into(self, cls: type[T]) -> T:
        """Return the data as an instance of `cls`, a dataclass, a pydantic model or a TypedDict.

        With `list[cls]`, it returns the items of the model's list of records.

        Raises:
            ValidationError: The data does not fit the class.
            UsageError: `cls` is none of these, or the model has several such lists.
        """
        return bind(self.data, cls, _list_keys(self.model))

    def places(self) -> dict[str, Place]:
        """Return where each value and record was found, by its path in the data, such as `book[2].price`.

        Raises:
            UsageError: The result has no page: it could not be extracted, or came from another process.
        """
        extraction = self.trace()
        with entered(extraction.context):
            found = {path: place_of(instance) for path, instance in extraction.records.instances.items()}
        return {path: place for path, place in found.items() if place}

    def why(self, target: str) -> "Explanation":
        """Prove a value, step by step.

        Args:
            target: A path in the data such as `book[2].price`, a pattern, or a text.

        Raises:
            UsageError: Nothing goes by that name, or the result has no page.
        """
        from elog.wrappers import explain

        return explain.why(self.trace(), target)

    def why_not(self, target: str | None = None, *, text: str | None = None) -> "Explanation":
        """Explain why data is missing.

        Args:
            target: A pattern, or a path in the data. Without one, every field that is empty or short.
            text: A text on the page that should have been extracted.

        Raises:
            UsageError: Nothing goes by that name, or the result has no page.
        """
        from elog.wrappers import explain

        return explain.why_not(self.trace(), target, text=text)

    def plan(self) -> "Explanation":
        """Show how the rules run on this page, with the facts and the time of each. Raises as `places` does."""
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
        """The run again, with what each value was read from."""
        if self._traced is None:
            if self.replay is None:
                raise UsageError("this result has no page: it could not be extracted, or came from another process")
            self._traced = self.replay()
        return self._traced


def misfits(model: Model, data: dict[str, Any], cls: Any) -> list[Problem]:
    """A class that is the model may demand more than its schema tells, as by its own validators."""
    try:
        bind(data, cls, _list_keys(model))
    except ValidationError as error:
        return [Problem("constraint", path or None, reason) for path, reason in error.mismatches[:MAX_PROBLEMS]]
    return []


def _list_keys(model: Model) -> list[str]:
    return [field.key for field in record_fields(model.fields) if field.repeats]
