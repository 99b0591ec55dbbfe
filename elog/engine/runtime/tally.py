"""Puts the top-level instances of a crawl's parts together, into the data and problems of the whole."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

from elog.engine.compiler.constraints import check_cardinality
from elog.engine.dom.document import Document
from elog.engine.dom.objects import WebObject, sort_key, text_of
from elog.engine.model import Field, holds_data
from elog.engine.runtime.hierarchy import TOP, Slot
from elog.engine.runtime.parts import Part
from elog.engine.runtime.records import MAX_PROBLEMS, Problem, Records, more_problems, orphan_message, samples_of

_SAMPLES = 4
PASSING = ("document", "limit", "barren", "unavailable", "layout")
"""The codes of gaps that the run as a whole reports too."""


@dataclass(frozen=True, slots=True)
class Item:
    """An instance of a top-level list."""

    value: Any
    problems: list[Problem]
    """Their paths start at the item."""
    page: Document | None
    place: tuple[Any, ...]
    """Where in its page it stands."""


@dataclass(slots=True)
class _Count:
    """What one top-level field has had so far."""

    total: int = 0
    values: list[Any] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    samples: list[str] = field(default_factory=list)
    seen: set[Any] = field(default_factory=set)
    is_one_value: bool = True
    holds_data: bool = False
    broken_json: str | None = None


class Tally:
    """The items of `each` are handed on, and only counted."""

    def __init__(self, slots: list[Slot], batched: Field | None, each: Field | None) -> None:
        self._counts = {slot: _Count() for slot in slots}
        self._batched, self._each = batched, each
        self._orphans: dict[Slot, dict[Any, str]] = {}
        self._unlisted = 0
        self.has_problems = False

    def add(self, part: Part, records: Records) -> Iterator[Item]:
        for slot, count in self._counts.items():
            batch = part.batch if slot.field is self._batched else None
            if not part.is_first and slot.field is not self._batched:
                continue
            found = records.found_under(slot, TOP) if batch is None else batch
            if not count.broken_json and (slot.field.repeats or not (found or count.total)):
                count.broken_json = records.broken_json(slot, TOP)
            # Several pages may link to one that holds records.
            new = [(key, one) for one in found if (key := sort_key(one)) not in count.seen]
            instances = [one for _, one in new]
            count.seen.update(key for key, _ in new)
            count.samples += map(text_of, instances[: _SAMPLES - len(count.samples)])
            if slot.children and not slot.field.repeats:
                instances = instances[: 0 if count.total else 1]
            read = records.read_each(slot, instances, is_all=batch is None)
            for index, (instance, (value, problems)) in enumerate(zip(instances, read, strict=True), count.total):
                count.holds_data = count.holds_data or holds_data([[value] if slot.field.repeats else value])
                self.has_problems |= bool(problems)
                if slot.field is self._each:
                    page = instance.doc.host if isinstance(instance, WebObject) else None
                    yield Item(value, problems, page, instance.sort_key()[1:] if page else sort_key(instance))
                else:
                    self._keep(slot.field, count, index, value, problems)
            count.total += len(new)
        for slot, orphans in records.nesting.orphans.items():
            self._orphans.setdefault(slot, {}).update((sort_key(one), text_of(one)[:200]) for one in orphans)
        self._unlisted += 0 if self._each else records.unlisted

    def _keep(self, field: Field, count: _Count, index: int, value: Any, problems: list[Problem]) -> None:
        if index and not field.repeats:
            count.is_one_value &= value is not None and value == count.values[0]
            return
        count.values.append(value)
        path = f"{field.key}[{index}]" if field.repeats else field.key
        for problem in (problem for problem in problems if problem.code not in PASSING):
            if len(count.problems) < MAX_PROBLEMS:
                count.problems.append(replace(problem, field=f"{path}.{problem.field}" if problem.field else path))
            else:
                self._unlisted += 1

    def holds_data(self, keys: list[str]) -> bool:
        return any(count.holds_data for slot, count in self._counts.items() if slot.field.key in keys)

    def data(self) -> dict[str, Any]:
        return {
            slot.field.key: count.values if slot.field.repeats else next(iter(count.values), copy(slot.field.default))
            for slot, count in self._counts.items()
        }

    def own_problems(self) -> list[Problem]:
        """Those of the instances so far."""
        return [problem for count in self._counts.values() for problem in count.problems][:MAX_PROBLEMS]

    def problems(self, miscalculations: list[str]) -> list[Problem]:
        found = []
        for slot, count in self._counts.items():
            is_one = count.is_one_value and not (slot.field.repeats or slot.children)
            wrong = check_cardinality(slot.field, min(count.total, 1) if is_one else count.total)
            if wrong:
                samples = f": {samples_of(count.samples)}" if wrong[0] == "extra" else ""
                found.append(Problem(wrong[0], slot.field.key, wrong[1] + samples))
            elif count.broken_json and (slot.field.repeats or not count.total):
                found.append(Problem("json", slot.field.key, count.broken_json))
            found += count.problems
        for slot, orphans in self._orphans.items():
            found.append(Problem("orphan", slot.field.key, orphan_message(slot, list(orphans.values()))))
        found += [Problem("arithmetic", None, message) for message in miscalculations]
        unlisted = self._unlisted + len(found[MAX_PROBLEMS:])
        return found[:MAX_PROBLEMS] + ([more_problems(unlisted)] if unlisted else [])
