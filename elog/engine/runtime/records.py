"""Reads nested instances into data in the model's shape, and notes where they break it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate, chain, filterfalse, pairwise
from typing import Any, NamedTuple
from urllib.parse import unquote

from elog.engine.builtins.types import BULK_READERS, as_badge, as_bool, as_inferred, is_hidden_badge, refusal_of
from elog.engine.compiler.constraints import check_cardinality, check_constraints
from elog.engine.compiler.program import Program
from elog.engine.context import current_context
from elog.engine.dom.objects import Batch, Instances, text_of
from elog.engine.dom.parser import REPLACEMENT
from elog.engine.model import Constraints, Data, Field, Model, as_list, fields_of, located, located_in
from elog.engine.runtime.broken_json import BrokenJson
from elog.engine.runtime.evaluation import Database, InstanceRow
from elog.engine.runtime.hierarchy import TOP, Nester, Nesting, Slot, bare, walk
from elog.errors import ExtractionError
from elog.text import clipped

MAX_PROBLEMS = 100
MAX_THREAD_DEPTH = 200
_HOW_TO_PICK = 'to read a part of it, select that with a narrower path, or with subtext(S, re("…"), X)'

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


class Gap(NamedTuple):
    """A page that a record links to, and that did not come."""

    url: str
    code: str
    message: str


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
        self.badges = set[Slot]()
        for slot in walk(self.nester.slots):
            if slot.field.type:
                is_any = self.inferred or slot.field.type not in program.catalog.types
                read = as_inferred if is_any else program.catalog.types[slot.field.type].read
                if read is as_bool and slot.field.default is False:
                    read = as_badge
                    self.badges.add(slot)
                self.readers[slot] = partial(read, **slot.field.options) if slot.field.options else read
        self.constrained = {slot for slot in walk(self.nester.slots) if slot.field.constraints != Constraints()}

    def read_all(self, slot: Slot, instances: Instances) -> list[Any] | None:
        """None if one does not read, or breaks a constraint."""
        read = self.readers[slot]
        in_bulk = BULK_READERS.get(read) if type(instances) is Batch else None
        values = (in_bulk(instances) if in_bulk else None) or list(map(read, instances))  # type: ignore[arg-type]
        if None in values:
            return None
        is_broken = slot in self.constrained and any(check_constraints(slot.field, value) for value in values)
        return None if is_broken else values


@cache
def _record_maker(width: int) -> Callable[..., list[dict[str, Any]]]:
    """From the keys and the rows. A dict display is three times as fast as `dict(zip(…))`."""
    keys, values = ([f"{letter}{n}" for n in range(width)] for letter in "kv")
    display = ", ".join(map("{}: {}".format, keys, values))
    return eval(f"lambda {''.join(f'{key}, ' for key in keys)}rows: [{{{display}}} for [{', '.join(values)}] in rows]")  # type: ignore[no-any-return]


class Records:
    """Reads instances into values. With `traced`, `instances` tells what each value was read from.

    `is_lossy` says that a page had bytes that could not be decoded. `gaps` has the pages that records lack.
    """

    def __init__(
        self,
        shaper: Shaper,
        db: Database,
        found: Mapping[str, InstanceRow],
        gaps: Mapping[Any, Sequence[Gap]],
        *,
        traced: bool = False,
        is_lossy: bool,
    ) -> None:
        self.problems: list[Problem] = []
        self.shortfalls: dict[int, tuple[Slot, Any]] = {}
        """For each problem of too few instances, by its index: the field, and the parent that lacks them."""
        self.instances: dict[str, Any] = {}
        self.unlisted = 0
        """The number of problems past the most that are listed."""
        self.blamed = set[str]()
        """The URLs of the gaps that are problems of their records."""
        self._shaper, self._traced, self._gaps, self._depth = shaper, traced, gaps, 0
        self._context, self._fields = current_context(), dict[Slot, Callable[[], Iterable[object]]]()
        self.nesting, self._is_lossy = Nesting(shaper.nester, db, found), is_lossy
        self._is_plain = not (traced or is_lossy or gaps or shaper.nester.threads)
        self._broken = BrokenJson(shaper.nester.program, db) if self._context.met_broken_json else None
        self.data: dict[str, Any] = {}

    def read_whole(self) -> None:
        """Fills `data` and `problems` with those of a whole run."""
        slots = self._shaper.nester.slots
        built = self._build_columns(slots, [TOP]) if self._is_plain else None
        self.data = built[0] if built else self._record(slots, TOP, ())
        self._context.instances = None
        for slot, orphans in self.nesting.orphans.items():
            self._note("orphan", ((), slot.field.key), orphan_message(slot, orphans))
        for message in self._context.miscalculations:
            self._note("arithmetic", (), message)
        if self.unlisted:
            self.problems.append(more_problems(self.unlisted))

    def read_each(self, slot: Slot, instances: list[Any], *, is_all: bool) -> Iterator[tuple[Any, list[Problem]]]:
        """Top-level instances, each with its problems, whose paths start at it. `is_all`: none lacks its peers."""
        values = self._build_values(slot, instances) if is_all and self._is_plain else None
        if values is not None:
            yield from ((value, []) for value in values)
            return
        for instance in instances:
            self.problems = []
            yield self._value(slot, instance, ()), self.problems

    def found_under(self, slot: Slot, parent: Any) -> list[Any]:
        """A field's instances. A badge that is shown stands for its hidden copies."""
        found = self.nesting.groups_of(slot).get(parent, [])
        if len(found) > 1 and slot in self._shaper.badges:
            return list(filterfalse(is_hidden_badge, found)) or found
        return found

    def broken_json(self, slot: Slot, parent: Any) -> str | None:
        """The broken JSON that may be why a field has no instance, or a list lacks some."""
        if not self._broken:
            return None
        has_some = bool(self.found_under(slot, parent))
        return self._broken.cause(slot, parent, has_some=has_some) if slot.field.repeats or not has_some else None

    def _build_columns(self, slots: list[Slot], parents: Instances) -> list[Any] | None:
        """The records of all these parents, made a field at a time, which keeps the loops in C.

        None as soon as anything breaks the model: `_record` then goes value by value, and says what and where.
        """
        columns = []
        for slot in slots:
            field, (instances, sizes) = slot.field, self.nesting.row_of(slot, parents)
            for size in set(sizes):
                if check_cardinality(field, size):
                    return None
            if self._broken and any(self.broken_json(slot, parent) for parent in parents):
                return None
            values = self._build_values(slot, instances)
            if values is None:
                return None
            if field.repeats:
                ends = list(accumulate(sizes, initial=0))
                values = [values[start:end] for start, end in pairwise(ends)]
            elif len(values) < len(sizes):
                rest = iter(values)
                values = [next(rest) if size else copy(field.default) for size in sizes]
            columns.append(values)
        return _record_maker(len(slots))(*[slot.field.key for slot in slots], zip(*columns, strict=True))

    def _build_values(self, slot: Slot, instances: Instances) -> list[Any] | None:
        if slot.children:
            return self._build_columns(
                slot.children, instances if type(instances) is Batch else [*map(bare, instances)]
            )
        self._context.instances = instances.__iter__
        return self._shaper.read_all(slot, instances)

    def _record(self, slots: list[Slot], parent: Any, trail: Trail) -> dict[str, Any]:
        data: dict[str, Any] = {}
        for gap in self._gaps.get(parent, ()):
            self.blamed.add(gap.url)
            self._note(gap.code, trail, gap.message)
        for slot in slots:  # no comprehensions here: their frames would count in deep threads
            field, found = slot.field, self.found_under(slot, parent)
            here = trail, field.key
            wrong = check_cardinality(field, 1 if self._are_one(slot, found) else len(found))
            if wrong:
                code, message = wrong
                is_short = len(found) < max(1, field.constraints.min_count or 0)
                message += f": {samples_of(found)}" if code == "extra" else ""
                self._note(code, here, message, (slot, parent) if is_short else None)
            elif cause := self.broken_json(slot, parent):
                self._note("json", here, cause)
            if field.repeats:
                data[field.key] = values = list[Any]()
                for index, instance in enumerate(found):
                    values.append(self._value(slot, instance, (here, index)))
            else:
                data[field.key] = self._value(slot, found[0], here) if found else copy(field.default)
        return data

    def _are_one(self, slot: Slot, found: list[Any]) -> bool:
        """Whether a single field's several matches all read as one value, as those for two sizes of screen do."""
        if len(found) < 2 or slot.field.repeats or slot not in self._shaper.readers:
            return False
        self._context.instances = self._instances_of(slot)
        values = map(self._shaper.readers[slot], found)
        first = next(values)
        return first is not None and all(value == first for value in values)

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
        self._context.instances = self._instances_of(slot)
        value = self._shaper.readers[slot](instance)
        if value is None:
            self._note("type", trail, self._why_unread(slot, instance))
        elif self._is_lossy and _is_garbled(slot.field, instance, value):
            self._note(
                "encoding", trail, f"{samples_of([instance])} has bytes that are not valid in the page's encoding"
            )
        elif wrong := check_constraints(slot.field, value):
            self._note("constraint", trail, wrong)
        return value

    def _instances_of(self, slot: Slot) -> Callable[[], Iterable[object]]:
        if slot not in self._fields:
            groups = self.nesting.groups_of(slot)
            self._fields[slot] = lambda: chain.from_iterable(groups.values())
        return self._fields[slot]

    def _why_unread(self, slot: Slot, instance: Any) -> str:
        message = f'"{clipped(text_of(instance), 80)}" does not read as {slot.field.type}'
        refusal = refusal_of(self._shaper.readers[slot], instance) if len(self.problems) < MAX_PROBLEMS else ""
        if refusal and slot.field.type == "url":
            return f"{message}: {refusal}"
        return f"{message}: {refusal}; {_HOW_TO_PICK}" if refusal else message

    def _note(self, code: str, trail: Trail, message: str, shortfall: tuple[Slot, Any] | None = None) -> None:
        if len(self.problems) >= MAX_PROBLEMS:
            self.unlisted += 1
            return
        if shortfall:
            self.shortfalls[len(self.problems)] = shortfall
        self.problems.append(Problem(code, path_of(trail) or None, message))


def _is_garbled(field: Field, instance: Any, value: Any) -> bool:
    # What a price has lost is its currency, which leaves no trace in the value.
    text = text_of(instance) if field.type == "price" else str(value)
    return REPLACEMENT in (unquote(text, errors="ignore") if field.type == "url" else text)


def violations(fields: Sequence[Field], data: Data) -> Iterator[Problem]:
    """Where data that no run has built breaks the model's cardinalities and constraints."""
    for keys, field in fields_of(fields):
        for above, record in located(data, keys[:-1]):
            value = record.get(field.key)
            wrong_count = check_cardinality(field, len(as_list(value)) if field.repeats else int(value is not None))
            if wrong_count:
                yield Problem(wrong_count[0], f"{above}.{field.key}" if above else field.key, wrong_count[1])
            if field.type in (None, "json"):
                continue
            for path, item in located_in(record, field.key, above):
                wrong_value = check_constraints(field, item)
                if wrong_value:
                    yield Problem("constraint", path, wrong_value)


def orphan_message(slot: Slot, orphans: list[Any]) -> str:
    parent = (slot.parent or slot).field.pattern
    return f"{len(orphans)} `{slot.field.pattern}` found outside any `{parent}`: {samples_of(orphans)}"


def more_problems(count: int) -> Problem:
    return Problem("more", None, f"and {count} more problems")


def samples_of(instances: list[Any]) -> str:
    texts = [clipped(text_of(instance)) for instance in instances[:3]]
    return ", ".join(f'"{text}"' for text in texts) + (", …" if len(instances) > 3 else "")
