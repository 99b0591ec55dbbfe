"""Reads nested instances into data in the model's shape, and notes where they break it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import partial
from itertools import accumulate, chain, repeat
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
        self.constrained = {slot for slot in walk(self.nester.slots) if slot.field.constraints != Constraints()}


class Records:
    """One run's data. With `traced`, `instances` tells what each value was read from."""

    def __init__(self, shaper: Shaper, db: Database, grouped: Mapping[str, Groups], *, traced: bool = False) -> None:
        self.problems: list[Problem] = []
        self.shortfalls: dict[int, tuple[Slot, Any]] = {}
        """For each problem of too few instances, by its index: the field, and the parent that lacks them."""
        self.instances: dict[str, Any] = {}
        self._shaper, self._traced, self._unlisted, self._depth = shaper, traced, 0, 0
        self._nesting = nesting = Nesting(shaper.nester, db, grouped)
        flawless = None if traced or shaper.nester.threads else self._flawless(shaper.nester.slots, [TOP])
        self.data = flawless[0] if flawless else self._record(shaper.nester.slots, TOP, ())
        for slot, orphans in nesting.orphans.items():
            parent = (slot.parent or slot).field.pattern
            message = f"{len(orphans)} `{slot.field.pattern}` found outside any `{parent}`: {_samples(orphans)}"
            self._note("orphan", ((), slot.field.key), message)
        if self._unlisted:
            self.problems.append(Problem("more", None, f"and {self._unlisted} more problems"))

    def _flawless(self, slots: list[Slot], parents: list[Any]) -> list[dict[str, Any]] | None:
        """The records of all these parents, made a field at a time, which keeps the loops in C.

        None as soon as anything breaks the model: `_record` then goes value by value, and says what and where.
        """
        columns = []
        for slot in slots:
            field, groups = slot.field, list(map(self._nesting.groups[slot].get, parents, repeat(())))
            instances, sizes = list(chain.from_iterable(groups)), set(map(len, groups))
            for size in sizes:
                if miscount(field, size):
                    return None
            if slot.children:
                values: list[Any] | None = self._flawless(slot.children, list(map(bare, instances)))
            else:
                values = list(map(self._shaper.readers[slot], instances))
            if values is None or None in values:
                return None
            if slot in self._shaper.constrained and not slot.children and any(breach(field, v) for v in values):
                return None
            if field.repeats:
                ends = list(accumulate(map(len, groups), initial=0))
                values = list(map(values.__getitem__, map(slice, ends, ends[1:])))
            elif 0 in sizes:
                rest = iter(values)
                values = [next(rest) if group else None for group in groups]
            columns.append(values)
        return list(map(dict, map(zip, repeat([slot.field.key for slot in slots]), zip(*columns, strict=True))))

    def _record(self, slots: list[Slot], parent: Any, trail: Trail) -> dict[str, Any]:
        data: dict[str, Any] = {}
        for slot in slots:  # no comprehensions here: their frames would count in deep threads
            field, found = slot.field, self._nesting.groups[slot].get(parent, [])
            here = trail, field.key
            if wrong := miscount(field, len(found)):
                code, message = wrong
                is_short = len(found) < max(1, field.constraints.min_count or 0)
                message += f": {_samples(found)}" if code == "extra" else ""
                self._note(code, here, message, (slot, parent) if is_short else None)
            if field.repeats:
                data[field.key] = values = list[Any]()
                for index, instance in enumerate(found):
                    values.append(self._value(slot, instance, (here, index)))
            else:
                data[field.key] = self._value(slot, found[0], here) if found else None
        return data

    def _value(self, slot: Slot, instance: Any, trail: Trail) -> Any:
        if self._traced:
            self.instances[path_of(trail)] = instance
        if slot.children:
            return self._record(slot.children, bare(instance), trail)
        if slot.target:
            self._depth += 1
            if self._depth > MAX_THREAD_DEPTH:
                raise ExtractionError(f"`{slot.target.field.key}` records nest more than {MAX_THREAD_DEPTH} deep")
            data = self._record(slot.target.children, bare(instance), trail)
            self._depth -= 1
            return data
        value = self._shaper.readers[slot](instance)
        if value is None:
            self._note("type", trail, f"{_samples([instance])} does not read as {slot.field.type}")
        elif wrong := breach(slot.field, value):
            self._note("constraint", trail, wrong)
        return value

    def _note(self, code: str, trail: Trail, message: str, shortfall: tuple[Slot, Any] | None = None) -> None:
        if len(self.problems) >= MAX_PROBLEMS:
            self._unlisted += 1
            return
        if shortfall:
            self.shortfalls[len(self.problems)] = shortfall
        self.problems.append(Problem(code, path_of(trail), message))


def miscount(field: Field, count: int) -> tuple[str, str] | None:
    least, most = field.constraints.min_count, field.constraints.max_count
    if not count and field.required:
        return "missing", "nothing found"
    if count > 1 and not field.repeats:
        return "extra", f"{count} matches for a single field"
    if least is not None and count < least:
        return "count", f"{count} found, but at least {least} expected"
    if most is not None and count > most:
        return "count", f"{count} found, but at most {most} expected"
    return None


def _samples(instances: list[Any]) -> str:
    texts = [text if len(text := text_of(instance)) <= 40 else text[:39] + "…" for instance in instances[:3]]
    return ", ".join(f'"{text}"' for text in texts) + (", …" if len(instances) > 3 else "")


def breach(field: Field, value: Any) -> str | None:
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
