"""Reads what a flow emits into the shape of its model, and notes where it breaks it."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from elog.builtins.registry import Catalog
from elog.diagnostics import did_you_mean
from elog.flows.errors import FlowError
from elog.flows.nodes import Node
from elog.model import Model
from elog.output.records import MAX_PROBLEMS, Problem, Trail, breach, miscount, path_of
from elog.output.shape import ShapeNode, resolve
from elog.output.text import to_json


class Output:
    def __init__(self, model: Model, catalog: Catalog) -> None:
        self._model, self._catalog = model, catalog
        self._slots = {slot.key: slot for slot in resolve(model)}
        self._values: dict[str, list[Any]] = {key: [] for key in self._slots}
        self._problems: list[Problem] = []

    def add(self, fields: Mapping[str, object]) -> None:
        for key, given in fields.items():
            if (slot := self._slots.get(key)) is None:
                hint = did_you_mean(key, self._slots) or f"it has: {', '.join(self._slots) or 'none'}"
                raise FlowError(f"the flow's MODEL has no field `{key}`; {hint}")
            self._extend(self._values[key], slot, given, ((), key))

    def data(self) -> dict[str, Any]:
        return {key: _shaped(slot, self._values[key]) for key, slot in self._slots.items()}

    def note(self, problems: Iterable[Problem]) -> None:
        self._problems += problems

    def problems(self, *, is_complete: bool) -> list[Problem]:
        """A flow that was cut short is not blamed for what it had yet to emit."""
        for key, slot in self._slots.items() if is_complete else ():
            self._count(slot, len(self._values[key]), ((), key))
        more = len(self._problems) - MAX_PROBLEMS
        return self._problems[:MAX_PROBLEMS] + [Problem("more", None, f"and {more} more problems")] * (more > 0)

    def _extend(self, values: list[Any], slot: ShapeNode, given: object, trail: Trail) -> None:
        is_many = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
        is_one_value = slot.type in ("json", "custom") and not slot.field.repeats
        items: Any = given if is_many and not is_one_value else [given]
        for item in items:
            if item is not None:
                values.append(self._value(slot, item, (trail, len(values)) if slot.field.repeats else trail))

    def _record(self, slots: Sequence[ShapeNode], given: Mapping[str, object], trail: Trail) -> dict[str, Any]:
        record = {}
        for slot in slots:
            self._extend(values := list[Any](), slot, given.get(slot.key), (trail, slot.key))
            self._count(slot, len(values), (trail, slot.key))
            record[slot.key] = _shaped(slot, values)
        return record

    def _value(self, slot: ShapeNode, given: Any, trail: Trail) -> Any:
        if slot.kind != "value":
            if not isinstance(given, Mapping):
                raise FlowError(f"`{path_of(trail)}` is a record, so it takes a dict, not {type(given).__name__}")
            return self._record((slot.target or slot).children, given, trail)
        if (value := self._read(slot, given)) is None:
            self._note("type", trail, f'"{given!s:.40}" does not read as {slot.field.type}')
        elif wrong := breach(slot.field, value):
            self._note("constraint", trail, wrong)
        return value

    def _read(self, slot: ShapeNode, given: Any) -> Any:
        """A node or a text is read as on a page. What a wrapper has read already stays as it is."""
        kind = slot.field.type or ""
        if self._model.inferred:
            return given.text if isinstance(given, Node) else _as_json(given)
        if isinstance(given, Node):
            given = given._found
        elif kind == "json" or (slot.type == "custom" and not isinstance(given, str)):
            return _as_json(given)
        elif kind == "price" and isinstance(given, Mapping):
            return _as_price(given)
        elif isinstance(given, Mapping):
            return None
        elif kind in ("date", "datetime") and (moment := _as_moment(given)):
            return (moment.date() if kind == "date" else moment).isoformat()
        return self._catalog.types[kind].read(given, **slot.field.options)

    def _count(self, slot: ShapeNode, count: int, trail: Trail) -> None:
        if wrong := miscount(slot.field, count):
            self._note(wrong[0], trail, wrong[1])

    def _note(self, code: str, trail: Trail, message: str) -> None:
        if not self._model.inferred:
            self._problems.append(Problem(code, path_of(trail), message))


def _shaped(slot: ShapeNode, values: list[Any]) -> Any:
    return values if slot.field.repeats else next(iter(values), None)


def _as_json(given: object) -> Any:
    with suppress(TypeError, ValueError):
        return json.loads(to_json(given), parse_float=Decimal)
    return None


def _as_price(given: Mapping[str, Any]) -> dict[str, Any] | None:
    with suppress(ArithmeticError):
        amount, currency = Decimal(str(given.get("amount"))), given.get("currency")
        if amount.is_finite() and isinstance(currency, str | None):
            return {"amount": amount, "currency": currency}
    return None


def _as_moment(given: object) -> datetime | None:
    with suppress(ValueError):
        if isinstance(given, date) or (isinstance(given, str) and given[4:5] == "-"):
            return datetime.fromisoformat(str(given))
    return None
