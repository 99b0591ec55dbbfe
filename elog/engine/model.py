"""The shape of a wrapper's output."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal

Cardinality = Literal["", "?", "*", "+"]


@dataclass(frozen=True, slots=True)
class Constraints:
    """What a field's values must meet. All bounds are inclusive."""

    min: Decimal | str | None = None
    """A number (the amount, for a price), or ISO 8601 text for a date or datetime."""
    max: Decimal | str | None = None
    pattern: str | None = None
    """A regular expression that the whole of a textual value must match."""
    min_count: int | None = None
    max_count: int | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Field:
    """A value (`type`), a record (`fields`), or a record in the shape of an enclosing one (`refers_to`)."""

    key: str
    """Its name in the output: any text that does not start with an underscore."""
    pattern: str
    cardinality: Cardinality = ""
    type: str | None = None
    """A built-in or registered type, or `any` in a model that was inferred from the rules."""
    fields: tuple["Field", ...] = ()
    refers_to: str | None = None
    """The pattern of the nearest enclosing record whose fields this one shares."""
    constraints: Constraints = Constraints()
    options: Mapping[str, str] = field(default_factory=dict)
    """How to read the value: `locale`, `currency`, `format`."""

    @property
    def repeats(self) -> bool:
        return self.cardinality in ("*", "+")

    @property
    def required(self) -> bool:
        return self.cardinality in ("", "+")


@dataclass(frozen=True, slots=True, eq=False)
class Model:
    fields: tuple[Field, ...]
    custom_types: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The JSON Schema of each type that a user registered; empty where any value goes."""
    inferred: bool = False
    """The wrapper has no `@model`, so this one follows its rules and never makes a failure."""
