"""Comparisons, arithmetic and aggregates."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal, DecimalException
from functools import partial
from typing import Any

from elog.engine.builtins.landmarks import OrderedObjects
from elog.engine.builtins.types import exact_number, read_amount
from elog.engine.dom.objects import WebObject, lang_of, text_of
from elog.engine.values.concepts import CONCEPTS
from elog.errors import ExtractionError

_ARITHMETIC = Context(prec=50, Emax=999, Emin=-999)
_NUMERIC_TESTS = [concept.test for concept in CONCEPTS if concept.name in ("number", "price")]


def narrow_number(number: Decimal | None) -> int | Decimal | None:
    """A number written without decimals becomes an int."""
    if number is None or number.adjusted() > _ARITHMETIC.Emax:
        return None
    return int(number) if number.as_tuple().exponent >= 0 else number  # type: ignore[operator]


def equal(left: object, right: object) -> bool:
    """Two web objects are equal when they are the same one. Anything else is compared by its text."""
    if isinstance(left, WebObject) and isinstance(right, WebObject):
        return left == right
    return text_of(left) == text_of(right)


def _unequal(left: object, right: object) -> bool:
    return not equal(left, right)


def _is_numeric(value: object) -> bool:
    if exact_number(value) is not None:
        return True
    text, lang = text_of(value), lang_of(value)
    return any(test(text, lang) for test in _NUMERIC_TESTS)


def _ordered(holds: Callable[[Any, Any], bool], left: object, right: object) -> bool:
    if type(left) is int and type(right) is int:
        return holds(left, right)
    has_number = any(isinstance(side, int | float | Decimal) for side in (left, right))
    if has_number or (_is_numeric(left) and _is_numeric(right)):
        first, second = read_amount(left), read_amount(right)
        return first is not None and second is not None and holds(first, second)
    return holds(text_of(left), text_of(right))


COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": equal,
    "!=": _unequal,
    "<": partial(_ordered, operator.lt),
    "<=": partial(_ordered, operator.le),
    ">": partial(_ordered, operator.gt),
    ">=": partial(_ordered, operator.ge),
}


def _calculate(operation: Callable[[Decimal, Decimal], Decimal], left: object, right: object) -> int | Decimal | None:
    first, second = (Decimal(side) if type(side) is int else read_amount(side) for side in (left, right))
    if first is None or second is None or (not second and operation == _ARITHMETIC.divide):
        return None
    try:
        return narrow_number(operation(first, second))
    except DecimalException:
        raise ExtractionError(f"a computed number has more than {_ARITHMETIC.Emax} digits") from None


OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": partial(_calculate, _ARITHMETIC.add),
    "-": partial(_calculate, _ARITHMETIC.subtract),
    "*": partial(_calculate, _ARITHMETIC.multiply),
    "/": partial(_calculate, _ARITHMETIC.divide),
}


@dataclass(frozen=True, slots=True)
class Aggregator:
    run: Callable[..., Any]
    doc: str


def _amounts(values: Sequence[object]) -> list[Decimal]:
    return [amount for amount in map(read_amount, values) if amount is not None]


def _sum(values: Sequence[object]) -> int | Decimal | None:
    return narrow_number(sum(_amounts(values), Decimal(0)))


def _average(values: Sequence[object]) -> Any:
    amounts = _amounts(values)
    return OPERATIONS["/"](_sum(amounts), len(amounts))


def _extreme(pick: Callable[..., Any], values: Sequence[object]) -> Any:
    numbers = _amounts([value for value in values if _is_numeric(value)])
    return narrow_number(pick(sorted(numbers, key=str))) if numbers else pick(map(text_of, values), default=None)


def _join(values: Sequence[object], separator: object = " ") -> str:
    return text_of(separator).join(map(text_of, values))


AGGREGATES = {
    "count": Aggregator(len, "How many distinct values there are."),
    "sum": Aggregator(_sum, "The sum of the values that hold a number."),
    "avg": Aggregator(_average, "Their mean."),
    "min": Aggregator(partial(_extreme, min), "The least number or price, or where there is none the first text."),
    "max": Aggregator(partial(_extreme, max), "The greatest number or price, or where there is none the last text."),
    "ordered": Aggregator(OrderedObjects, "The objects in document order, for `preceding` and `following`."),
    "join": Aggregator(_join, "The texts in document order, parted by a space or by the given separator."),
}
