"""Reads nested instances into data in the model's shape, and notes where they break it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any

from elog.builtins.types import as_inferred
from elog.compiler.program import Program
from elog.dom.objects import text_of
from elog.engine.database import Database
from elog.errors import ExtractionError
from elog.model import Constraints, Field, Model
from elog.output.nesting import TOP, Groups, Nester, Nesting, Slot, bare, walk
from elog.regexes import compile_regex

MAX_PROBLEMS = 100
MAX_THREAD_DEPTH = 200
_UNCONSTRAINED = Constraints()

Trail = tuple[Any, ...]
"""Where in the output: empty at the top, and otherwise the parent's trail and a key or an index."""


@dataclass(frozen=True, slots=True)
class Problem:
    """Why a result is not a success."""

    code: str
    field: str | None
    """Where in the data, as in `book[2].price`."""
    message: str

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message


def path_of(trail: Trail) -> str:
    steps = []
    while trail:
        trail, step = trail
        steps.append(f"[{step}]" if isinstance(step, int) else f".{step}")
    return "".join(reversed(steps)).removeprefix(".")


def empty_data(model: Model) -> dict[str, Any]:
    return {field.key: [] if field.repeats else None for field in model.fields}


class Shaper:
    """What can be worked out once for a program."""

    def __init__(self, program: Program) -> None:
        self.nester, self.inferred = Nester(program), program.model.inferred
        self.readers: dict[Slot, Callable[[Any], Any]] = {}
        for slot in walk(self.nester.slots):
            if slot.field.type:
                read = as_inferred if self.inferred else program.catalog.types[slot.field.type].read
                self.readers[slot] = partial(read, **slot.field.options) if slot.field.options else read


class Records:
    """One run's data. With `traced`, `instances` tells what each value was read from."""

    def __init__(self, shaper: Shaper, db: Database, *, traced: bool = False) -> None:
        self.problems: list[Problem] = []
        self.shortfalls: dict[int, tuple[Slot, Any]] = {}
        """For each problem of too few instances, by its index: the field, and the parent that lacks them."""
        self.instances: dict[str, Any] = {}
        self._shaper, self._traced, self._unlisted, self._depth = shaper, traced, 0, 0
        self._nesting = nesting = Nesting(shaper.nester, db)
        self._columns: dict[Slot | None, list[tuple[str, Groups, Callable[[Any], Any] | None, Slot]]] = {}
        for slot in walk(shaper.nester.slots):
            is_plain = not (traced or slot.field.repeats or slot.field.constraints != _UNCONSTRAINED)
            column = slot.field.key, nesting.groups[slot], shaper.readers.get(slot) if is_plain else None, slot
            self._columns.setdefault(slot.parent, []).append(column)
        self.data = self._record(None, TOP, ())
        for slot, orphans in nesting.orphans.items():
            parent = (slot.parent or slot).field.pattern
            message = f"{len(orphans)} `{slot.field.pattern}` found outside any `{parent}`: {_samples(orphans)}"
            self._note("orphan", ((), slot.field.key), message)
        if self._unlisted:
            self.problems.append(Problem("more", None, f"and {self._unlisted} more problems"))

    def _record(self, shape: Slot | None, parent: Any, trail: Trail) -> dict[str, Any]:
        data = {}
        for key, groups, read, slot in self._columns.get(shape, ()):
            found = groups.get(parent, ())
            # Nearly every field is one value that converts, so that case makes no further call.
            if read is None or len(found) != 1 or (value := read(found[0])) is None:
                value = self._field(slot, found, parent, (trail, key))
            data[key] = value
        return data

    def _field(self, slot: Slot, found: Any, parent: Any, trail: Trail) -> Any:
        field, limits = slot.field, slot.field.constraints
        if not found and field.required:
            self._note("missing", trail, "nothing found", (slot, parent))
        elif limits.min_count is not None and len(found) < limits.min_count:
            self._note("count", trail, f"{len(found)} found, but at least {limits.min_count} expected", (slot, parent))
        elif limits.max_count is not None and len(found) > limits.max_count:
            self._note("count", trail, f"{len(found)} found, but at most {limits.max_count} expected")
        if field.repeats:
            values = []
            for index, instance in enumerate(found):  # no comprehension: its frame would count in deep threads
                values.append(self._value(slot, instance, (trail, index)))
            return values
        if len(found) > 1:
            self._note("extra", trail, f"{len(found)} matches for a single field: {_samples(found)}")
        return self._value(slot, found[0], trail) if found else None

    def _value(self, slot: Slot, instance: Any, trail: Trail) -> Any:
        if self._traced:
            self.instances[path_of(trail)] = instance
        if slot.children:
            return self._record(slot, bare(instance), trail)
        if slot.target:
            self._depth += 1
            if self._depth > MAX_THREAD_DEPTH:
                raise ExtractionError(f"`{slot.target.field.key}` records nest more than {MAX_THREAD_DEPTH} deep")
            data = self._record(slot.target, bare(instance), trail)
            self._depth -= 1
            return data
        value = self._shaper.readers[slot](instance)
        if value is None:
            self._note("type", trail, f"{_samples([instance])} does not read as {slot.field.type}")
        elif breach := _breach(slot.field, value):
            self._note("constraint", trail, breach)
        return value

    def _note(self, code: str, trail: Trail, message: str, shortfall: tuple[Slot, Any] | None = None) -> None:
        if len(self.problems) >= MAX_PROBLEMS:
            self._unlisted += 1
            return
        if shortfall:
            self.shortfalls[len(self.problems)] = shortfall
        self.problems.append(Problem(code, path_of(trail), message))


def _samples(instances: list[Any]) -> str:
    texts = [text if len(text := text_of(instance)) <= 40 else text[:39] + "…" for instance in instances[:3]]
    return ", ".join(f'"{text}"' for text in texts) + (", …" if len(instances) > 3 else "")


def _breach(field: Field, value: Any) -> str | None:
    limits = field.constraints
    if limits.pattern is not None and not compile_regex(limits.pattern).fullmatch(value):
        return f"{_samples([value])} does not match `{limits.pattern}`"
    value = value["amount"] if field.type == "price" else value
    if limits.min is not None and _compare(value, limits.min) < 0:
        return f"{value} is below the least allowed, {limits.min}"
    if limits.max is not None and _compare(value, limits.max) > 0:
        return f"{value} is above the most allowed, {limits.max}"
    return None


def _compare(value: Any, bound: Decimal | str) -> int:
    if isinstance(bound, Decimal):
        return int(Decimal(str(value)).compare(bound))
    # A bound without a time takes in its whole day, and one without an offset is in the value's own zone.
    moment, limit = datetime.fromisoformat(value[:10] if len(bound) <= 10 else value), datetime.fromisoformat(bound)
    if moment.tzinfo is None or limit.tzinfo is None:
        moment, limit = moment.replace(tzinfo=None), limit.replace(tzinfo=None)
    return (moment > limit) - (moment < limit)
