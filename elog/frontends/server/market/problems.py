"""The market's errors, with advice that names the dashboard's controls in place of the command line's flags."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from elog.errors import ElogError, UsageError
from elog.market.sightings import TableDoubt

Control = Literal["columns", "notation", "currency", "rates", "shipping"]
_CONTROLS: dict[str, Control] = {
    "column": "columns",
    "lang": "notation",
    "currency": "rates",
    "rate": "rates",
    "shipping": "shipping",
}
_ADVICE: dict[Control, str] = {
    "columns": "Say above each column what it holds",
    "notation": "Choose under “Numbers and dates”",
    "rates": "Fill in “Compare in” and the rates",
    "shipping": "Untick “Include shipping”",
}
_FLAG = re.compile(rf"(?<= )--({'|'.join(_CONTROLS)})\b")


@dataclass(frozen=True, slots=True)
class Problem:
    cause: str
    control: Control | None = None
    """The one that settles it. None if the file itself must be mended."""
    advice: str = ""

    @classmethod
    def at(cls, control: Control, cause: str) -> "Problem":
        return cls(cause, control, _ADVICE[control])

    @classmethod
    def of(cls, error: ElogError) -> "Problem":
        message = str(error)
        flag = _FLAG.search(message)
        if flag is None:
            return cls(message)
        if isinstance(error, TableDoubt):
            return cls.at(_CONTROLS[flag[1]], f"{error.args[0]}: {error.cause}")
        # The advice is the clause that holds the flag.
        before = message[: flag.start()]
        return cls.at(_CONTROLS[flag[1]], before[: max(map(before.rfind, ("; ", ": ", ", as in ")))])


@contextmanager
def without_flags() -> Iterator[None]:
    try:
        yield
    except ElogError as error:
        problem = Problem.of(error)
        if problem.control is None:
            raise
        raise UsageError(f"{problem.cause}. {problem.advice}.") from None
