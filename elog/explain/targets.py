"""What a user's question is about: a place in the data, or a pattern."""

import re
from dataclasses import dataclass
from typing import Any

from elog.diagnostics import did_you_mean
from elog.errors import UsageError
from elog.extraction import Extraction
from elog.output.nesting import TOP, Slot, bare, walk

_INDEX = re.compile(r"\[(-?\d{1,9})\]")


@dataclass(frozen=True, slots=True)
class FieldTarget:
    """A field under one record."""

    slot: Slot
    parent: Any
    path: str
    """Without an index of its own."""
    instances: dict[str, Any]
    """What the output has there, by path."""


def spots(extraction: Extraction) -> list[FieldTarget]:
    """Each field of each record, in the output's order."""
    known, found = extraction.records.instances, []
    pending = [(slot, TOP, "") for slot in reversed(extraction.extractor.shaper.nester.slots)]
    while pending:
        slot, parent, above = pending.pop()
        path = above + slot.field.key
        instances = {path: known[path]} if path in known and not slot.field.repeats else {}
        while slot.field.repeats and (item := f"{path}[{len(instances)}]") in known:
            instances[item] = known[item]
        found.append(FieldTarget(slot, parent, path, instances))
        children = (slot.target or slot).children[::-1]
        pending += [(child, bare(one), f"{item}.") for item, one in reversed(instances.items()) for child in children]
    return found


def without_indexes(path: str) -> str:
    return _INDEX.sub("", path)


def spots_at(everywhere: list[FieldTarget], target: str) -> list[FieldTarget]:
    """`book[2].price` and `book[2]` name one spot, and `book.price` one in each book."""
    exact = [spot for spot in everywhere if target == spot.path or target in spot.instances]
    return exact or [spot for spot in everywhere if without_indexes(spot.path) == target]


def spot_short_of(everywhere: list[FieldTarget], target: str) -> FieldTarget | None:
    """The list that is too short, or the record that is absent, on the way to a path that the data lacks."""
    for spot in everywhere:
        if target.startswith(spot.path):
            index = _INDEX.match(target, len(spot.path))
            if index and spot.slot.field.repeats and int(index[1]) >= len(spot.instances):
                return spot
            if not spot.instances and spot.slot.children and target.startswith(f"{spot.path}."):
                return spot
    return None


def unknown(extraction: Extraction, target: str, what: str) -> UsageError:
    program, slots = extraction.extractor.program, extraction.extractor.shaper.nester.slots
    paths = [spot.path for spot in spots(extraction)[:500]] if re.search(r"[.\[]", target) else []
    names = [*program.arities, *(slot.field.key for slot in walk(slots))]
    hint = did_you_mean(target, paths or names) or f"the patterns are: {', '.join(program.rules) or 'none'}"
    return UsageError(f"`{target}` is no {what}; {hint}")
