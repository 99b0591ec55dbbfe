"""Validates extracted data into a user's dataclass or pydantic model."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import is_dataclass
from functools import lru_cache
from typing import Any, TypeVar

from elog.errors import ElogError, UsageError

T = TypeVar("T")
Mismatch = tuple[str, str]
"""A path such as `book[2].price`, and what is wrong there."""
_NOT_A_NUMBER = ("decimal_type", "float_type", "int_type")


class ValidationError(ElogError, ValueError):
    """The data does not fit the class. `mismatches` has every path where it does not, with the reason."""

    def __init__(self, class_name: str, mismatches: Sequence[Mismatch]) -> None:
        super().__init__(class_name, mismatches)
        self.class_name = class_name
        self.mismatches = list(mismatches)

    def __str__(self) -> str:
        lines = (f"\n  {path}: {reason}" if path else f"\n  {reason}" for path, reason in self.mismatches)
        return f"the data does not fit {self.class_name}:{''.join(lines)}"


def bind(data: Mapping[str, Any], cls: type[T]) -> T:
    """Keys that the class does not have are ignored."""
    import pydantic  # slow to import, and most runs bind nothing

    if not isinstance(cls, type) or not (is_dataclass(cls) or issubclass(cls, pydantic.BaseModel)):
        raise UsageError(f"{cls!r} is neither a dataclass nor a pydantic model")
    try:
        data = deepcopy(data)
        while True:
            try:
                bound: T = _adapter(cls).validate_python(data)
                return bound
            except pydantic.ValidationError as error:
                details = error.errors()
                if not sum(_adapt(data, detail) for detail in details):
                    mismatches = [(_path(detail["loc"]), detail["msg"]) for detail in details]
                    raise ValidationError(cls.__name__, mismatches) from error
    except RecursionError:
        raise ValidationError(cls.__name__, [("", "it is nested deeper than Python's recursion limit")]) from None
    except pydantic.PydanticUserError as error:
        raise UsageError(f"an annotation of {cls.__name__} is not supported: {error.message}") from error


@lru_cache(maxsize=64)
def _adapter(cls: type) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(cls)


def _adapt(data: Any, detail: Mapping[str, Any]) -> bool:
    """Give a number field its price's amount, or a field that refuses None its default. Returns whether it did.

    Going by pydantic's complaints finds these fields, whatever aliases and unions lead to them.
    """
    holder: Any = None
    key, value = None, data
    for step in detail["loc"]:  # a step that is not in the data names a member of a union
        if (isinstance(value, dict) and step in value) or (isinstance(value, list) and step in range(len(value))):
            holder, key, value = value, step, value[step]
    if holder is None or value is not detail["input"]:
        return False
    if detail["type"] in _NOT_A_NUMBER and isinstance(value, dict) and value.keys() == {"amount", "currency"}:
        holder[key] = value["amount"]
        return True
    if value is None and isinstance(holder, dict):
        del holder[key]
        return True
    return False


def _path(steps: Sequence[int | str]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).removeprefix(".")
