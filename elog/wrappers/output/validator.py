"""Validates extracted data into a user's dataclass or pydantic model."""

import dataclasses
import sys
from collections import abc
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints, is_typeddict

from elog.errors import ElogError, UsageError

T = TypeVar("T")
Mismatch = tuple[str, str]
"""A path such as `book[2].price`, and what is wrong there."""

_COLLECTIONS: dict[object, type] = {
    list: list,
    tuple: tuple,
    set: set,
    frozenset: frozenset,
    abc.Sequence: list,
    abc.Collection: list,
    abc.Iterable: list,
}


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
    if not isinstance(cls, type) or not (_is_pydantic(cls) or dataclasses.is_dataclass(cls)):
        raise UsageError(f"{cls!r} is neither a dataclass nor a pydantic model")
    binder = _Binder()
    try:
        result = binder.convert(data, cls, "")
    except RecursionError:
        raise ValidationError(cls.__name__, [("", "it is nested deeper than Python's recursion limit")]) from None
    if binder.mismatches:
        raise ValidationError(cls.__name__, binder.mismatches) from binder.cause
    return cast(T, result)


class _Binder:
    """Notes each mismatch and goes on. What `convert` returns counts only if it noted none."""

    def __init__(self) -> None:
        self.mismatches: list[Mismatch] = []
        self.cause: Exception | None = None
        self._hints: dict[type, dict[str, Any]] = {}

    def convert(self, value: Any, hint: Any, path: str) -> Any:
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if hint is Any or hint is object or isinstance(hint, TypeVar):
            return value
        if origin is Annotated:
            return self.convert(value, arguments[0], path)
        # A NewType, an InitVar, or the alias of a `type` statement.
        for attribute in ("__supertype__", "type", "__value__"):
            if not isinstance(origin, type) and hasattr(hint, attribute):
                return self.convert(value, getattr(hint, attribute), path)
        if origin in (Union, UnionType):
            return self._union(value, hint, path)
        if origin is Literal:
            return self._choice(value, arguments, path)
        if not isinstance(origin, type):
            raise UsageError(f"{path}: the annotation {hint!r} is not supported")
        if _is_pydantic(origin):
            return self._pydantic(value, origin, path)
        if issubclass(origin, Enum):
            return self._choice(value, list(origin), path)
        if dataclasses.is_dataclass(origin) or is_typeddict(origin) or origin in (dict, abc.Mapping):
            if not isinstance(value, Mapping):
                return self._unexpected(value, _describe(hint), path)
            if dataclasses.is_dataclass(origin):
                return self._dataclass(value, origin, path)
            return self._dict(value, hint, path)
        if origin in _COLLECTIONS:
            return self._collection(value, hint, path)
        try:
            return _scalar(value, origin)
        except (ValueError, ArithmeticError):
            return self._unexpected(value, _describe(hint), path)

    def _unexpected(self, value: object, expected: str, path: str) -> Any:
        found = "a list" if isinstance(value, list) else "a record" if isinstance(value, Mapping) else repr(value)
        if _is_price(value):
            found = "a price"
        self.mismatches.append((path, f"expected {expected}, found {found[:80]}{'…' * (len(found) > 80)}"))

    def _union(self, value: Any, hint: Any, path: str) -> Any:
        options = [option for option in get_args(hint) if option is not NoneType]
        if value is None and len(options) < len(get_args(hint)):
            return None
        if len(options) == 1:
            return self.convert(value, options[0], path)
        start = len(self.mismatches)
        # The value's own type comes first, so that `float | int` keeps an int.
        for option in sorted(options, key=lambda option: option is not type(value)):
            result = self.convert(value, option, path)
            if len(self.mismatches) == start:
                return result
            del self.mismatches[start:]
        return self._unexpected(value, _describe(hint), path)

    def _choice(self, value: Any, choices: Sequence[Any], path: str) -> Any:
        plain = [choice.value if isinstance(choice, Enum) else choice for choice in choices]
        for choice, spelling in zip(choices, plain, strict=True):
            if spelling == value and isinstance(spelling, bool) == isinstance(value, bool):
                return choice
        return self._unexpected(value, f"one of {', '.join(map(repr, plain))}", path)

    def _collection(self, value: Any, hint: Any, path: str) -> Any:
        kind, arguments = _COLLECTIONS[get_origin(hint) or hint], get_args(hint)
        if not isinstance(value, list | tuple):
            return self._unexpected(value, "a list", path)
        if kind is not tuple or not arguments or arguments[-1] is ...:
            arguments = (arguments[0] if arguments else Any,) * len(value)
        elif len(arguments) != len(value):
            self.mismatches.append((path, f"expected {len(arguments)} items, found {len(value)}"))
            return None
        items = [self.convert(item, arguments[index], f"{path}[{index}]") for index, item in enumerate(value)]
        return self._construct(lambda: kind(items), path)

    def _dict(self, value: Mapping[str, Any], hint: Any, path: str) -> Any:
        if is_typeddict(hint):
            hints = self._hints_of(hint)
            self.mismatches += [(_join(path, key), "missing") for key in sorted(hint.__required_keys__ - set(value))]
            return {key: self.convert(value[key], hints[key], _join(path, key)) for key in hints if key in value}
        key_hint, item_hint = get_args(hint) or (Any, Any)
        return {
            self.convert(key, key_hint, path): self.convert(item, item_hint, _join(path, key))
            for key, item in value.items()
        }

    def _dataclass(self, value: Mapping[str, Any], cls: Any, path: str) -> Any:
        hints = self._hints_of(cls)
        start = len(self.mismatches)
        ordinary = dataclasses.fields(cls)
        arguments = {}
        for name, field in cls.__dataclass_fields__.items():
            if not field.init or not (field in ordinary or isinstance(hints[name], dataclasses.InitVar)):
                continue
            has_default = field.default is not dataclasses.MISSING or field.default_factory is not dataclasses.MISSING
            if name not in value:
                if not has_default:
                    self.mismatches.append((_join(path, name), "missing"))
                continue
            before = len(self.mismatches)
            arguments[name] = self.convert(value[name], hints[name], _join(path, name))
            # Data says "absent" with None, so the default stands in where None itself is not allowed.
            if value[name] is None and has_default and len(self.mismatches) > before:
                del self.mismatches[before:], arguments[name]
        return self._construct(lambda: cls(**arguments), path) if len(self.mismatches) == start else None

    def _construct(self, build: Callable[[], object], path: str) -> Any:
        try:
            return build()
        except (ValueError, TypeError) as error:
            self.mismatches.append((path, str(error)))
            self.cause = self.cause or error

    def _hints_of(self, cls: type) -> dict[str, Any]:
        if cls not in self._hints:
            # A class that was defined in a function is not in its module, yet may name itself or an enclosing one.
            nested = {name: member for name, member in vars(cls).items() if isinstance(member, type)}
            known = {seen.__name__: seen for seen in (*self._hints, cls)} | nested
            try:
                self._hints[cls] = get_type_hints(cls, localns=known)
            except NameError as error:
                raise UsageError(f"an annotation of {cls.__name__} cannot be resolved: {error}") from error
        return self._hints[cls]

    def _pydantic(self, value: Any, cls: Any, path: str) -> Any:
        pydantic = sys.modules["pydantic"]
        while True:
            try:
                return cls.model_validate(value)
            except pydantic.ValidationError as error:
                details = error.errors()
                # Its complaints tell which prices were wanted as numbers, whatever aliases and unions lead to them.
                prices = {
                    id(detail["input"])
                    for detail in details
                    if detail["type"] in ("decimal_type", "float_type", "int_type") and _is_price(detail["input"])
                }
                if prices and (changed := _with_amounts(value, prices)) != value:
                    value = changed
                    continue
                for detail in details:
                    place = path
                    for step in detail["loc"]:
                        place = f"{place}[{step}]" if isinstance(step, int) else _join(place, step)
                    self.mismatches.append((place, detail["msg"]))
                self.cause = self.cause or error
                return None


def _is_pydantic(cls: type) -> bool:
    # Whoever has a pydantic model has imported pydantic.
    pydantic = sys.modules.get("pydantic")
    return pydantic is not None and issubclass(cls, pydantic.BaseModel)


def _is_price(value: object) -> bool:
    return isinstance(value, dict) and value.keys() == {"amount", "currency"}


def _with_amounts(value: Any, price_ids: set[int]) -> Any:
    if id(value) in price_ids:
        return value["amount"]
    if isinstance(value, dict):
        return {key: _with_amounts(item, price_ids) for key, item in value.items()}
    return [_with_amounts(item, price_ids) for item in value] if isinstance(value, list) else value


def _scalar(value: Any, cls: type) -> object:
    """Raises ValueError unless the value is a `cls`, or becomes one without loss of meaning."""
    if cls in (int, float, Decimal):
        number = value["amount"] if _is_price(value) else value
        if isinstance(number, int | float | Decimal) and not isinstance(number, bool):
            exact = Decimal(repr(number)) if isinstance(number, float) else number
            if cls is not int or exact == int(exact):
                return cls(exact)
    elif isinstance(value, cls):
        return value
    elif isinstance(value, str) and issubclass(cls, date | datetime | time):
        return cls.fromisoformat(value)
    raise ValueError(value)


def _describe(hint: Any) -> str:
    if get_origin(hint) in (Union, UnionType):
        return " or ".join(map(_describe, get_args(hint)))
    return "None" if hint is NoneType else str(getattr(hint, "__name__", hint))


def _join(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key
