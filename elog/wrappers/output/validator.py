"""Validates extracted data into a user's dataclass, pydantic model or TypedDict."""

import json
import sys
import typing
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import is_dataclass
from functools import lru_cache, reduce
from operator import or_
from types import GenericAlias, UnionType
from typing import Any, NotRequired, Required, TypeVar, Union, get_args, get_origin, get_type_hints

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


def bind(data: Mapping[str, Any], cls: type[T], lists: Sequence[str] = ()) -> T:
    """Keys that the class does not have are ignored. `lists` are the keys whose items a `list[…]` may stand for."""
    import pydantic  # slow to import, and most runs bind nothing

    hint: Any = cls
    is_list = get_origin(cls) in (list, Sequence)
    _check_class(cls)
    if is_list and len(lists) != 1:
        cause = f"has several: {', '.join(lists)}" if lists else "has none"
        raise UsageError(
            f"a list takes the model's one list, but it {cause}; use a class with these keys as its fields"
        )
    above, name = (lists[:1], str(cls)) if is_list else ((), cls.__name__)
    try:
        data = deepcopy(data[above[0]] if above else data)
        while True:
            try:
                bound: T = _adapter(hint).validate_python(data)
                return bound
            except pydantic.ValidationError as error:
                details = error.errors()
                if not sum(_adapt(data, detail) for detail in details):
                    mismatches = [(_path([*above, *detail["loc"]]), detail["msg"]) for detail in details]
                    raise ValidationError(name, mismatches) from error
    except RecursionError:
        raise ValidationError(name, [("", "it is nested deeper than Python's recursion limit")]) from None
    except pydantic.PydanticUserError as error:
        raise UsageError(f"an annotation of {name} is not supported: {error.message}") from error


def schema_of(cls: Any) -> str:
    """The JSON Schema of the data that a class takes."""
    import pydantic

    _check_class(cls)
    try:
        return json.dumps(_adapter(cls).json_schema(), indent=2, ensure_ascii=False)
    except (pydantic.PydanticUserError, pydantic.PydanticUndefinedAnnotation) as error:
        cause = error.message.partition("\n")[0].partition(". Set `")[0]
        raise UsageError(f"an annotation of {cls.__name__} is not supported: {cause}") from error


def list_type(cls: Any, key: str) -> Any:
    """The type of a class's list of this key, without what the class demands of the list as a whole."""
    if get_origin(cls):
        return cls
    fields = getattr(cls, "__pydantic_fields__", None)
    hints = (
        {
            one.validation_alias if isinstance(one.validation_alias, str) else name: one.annotation
            for name, one in fields.items()
        }
        if fields
        else get_type_hints(cls)
    )
    hint = hints.get(key)
    if get_origin(hint) in (Union, UnionType):
        hint = next(one for one in get_args(hint) if one is not type(None))
    return GenericAlias(list, get_args(hint)[:1] or (Any,))


def _check_class(cls: Any) -> None:
    import pydantic
    from typing_extensions import is_typeddict

    is_class = isinstance(cls, type) and (is_dataclass(cls) or is_typeddict(cls) or issubclass(cls, pydantic.BaseModel))
    if not (is_class or get_origin(cls) in (list, Sequence)):
        raise UsageError(f"{cls!r} is no dataclass, pydantic model or TypedDict, nor a list of one")


@lru_cache(maxsize=64)
def _adapter(cls: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(_for_pydantic(cls, ()))


def _for_pydantic(hint: Any, enclosing: tuple[Any, ...]) -> Any:
    """Before Python 3.12, pydantic takes only the TypedDict of `typing_extensions`, so those of `typing` are copied."""
    from typing_extensions import TypedDict

    if sys.version_info >= (3, 12):
        return hint
    if hint in enclosing:
        raise UsageError(f"{hint.__name__} holds itself, so on Python 3.11 it must be a TypedDict of typing_extensions")
    if typing.is_typeddict(hint):
        fields = {
            key: (Required if key in hint.__required_keys__ else NotRequired)[_for_pydantic(inner, (*enclosing, hint))]
            for key, inner in get_type_hints(hint).items()
        }
        return TypedDict(hint.__name__, fields)  # type: ignore[operator]
    args = tuple(_for_pydantic(arg, enclosing) for arg in get_args(hint))
    if args == get_args(hint):
        return hint
    return reduce(or_, args) if get_origin(hint) in (Union, UnionType) else get_origin(hint)[args]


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
