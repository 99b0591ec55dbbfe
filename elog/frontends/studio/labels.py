"""Edits of a page's labels, and what the page says about them: which record a value is in, and whether more follow."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from elog.errors import UsageError
from elog.frontends.studio.generator import Scopes
from elog.frontends.studio.guesses import guesses_for
from elog.frontends.studio.picks import Pick
from elog.induction.rules.occurrences import Wanted, partial_locations, whole_locations
from elog.induction.rules.outline import TOP, Outline
from elog.induction.rules.readings import Reading
from elog.induction.rules.repeats import item_of, siblings_of
from elog.induction.rules.search import Region

Labels = dict[str, Any]
_STEP = re.compile(r"([^.\[\]_][^.\[\]]*)(?:\[(\d{0,6})\])?")
_MAX_PLACES = 20


@dataclass(frozen=True, slots=True)
class Spot:
    """Where a new label's value stands."""

    page: Outline
    node: int

    def is_in(self, record: Labels) -> bool | None:
        """None where the record's values are not found on the page."""
        places = _places(self.page, record)
        return any(_is_one_record(self.page, place, self.node) for place in places) if places else None

    def precedes(self, record: Labels) -> bool:
        places = _places(self.page, record)
        return bool(places) and self.node < min(places)


def _located(page: Outline, item: object) -> Iterator[list[int]]:
    """For a value, or each of a record's own, the nodes that show it."""
    is_record = isinstance(item, Mapping) and item.keys() != {"amount", "currency"}
    for value in item.values() if isinstance(item, Mapping) and is_record else [item]:
        is_price = isinstance(value, Mapping) and value.keys() == {"amount", "currency"}
        if value is None or isinstance(value, list | bool) or (isinstance(value, Mapping) and not is_price):
            continue
        wanted = Wanted(value, "price" if is_price else "text" if isinstance(value, str) else "number")
        region = Region.within(page)
        found = whole_locations(region, wanted) or partial_locations(region, wanted)
        found = [one for one in found if not page.hidden[one.node]]
        nodes = sorted({one.node for one in found if not one.attribute} or {one.node for one in found})
        # Of nested elements with one text, the innermost.
        if nodes:
            yield [node for node, after in zip(nodes, [*nodes[1:], TOP], strict=True) if not page.holds(node, after)]


def _places(page: Outline, record: Labels) -> list[int]:
    """Those of its least ambiguous value."""
    return min(_located(page, record), key=len, default=[])[:_MAX_PLACES]


def _is_one_record(page: Outline, known: int, new: int) -> bool:
    if page.holds(known, new) or page.holds(new, known) or known == new:
        return True
    kinds = {node: siblings_of(page, [node]) for node in (known, new)}
    for one, other in ((known, new), (new, known)):
        items = [item_of(page, node, kinds[one]) for node in kinds[one]]
        if len(items) > 1 and any(page.holds(item, node) and item != node for item in items for node in kinds[other]):
            return page.holds(item_of(page, one, kinds[one]), other)
    # Records without an element of their own: the two are neighbours, in the order that their kinds have at first.
    first, second = sorted((known, new))
    is_apart = any(first < node < second for nodes in kinds.values() for node in nodes)
    return not is_apart and kinds[first][0] <= kinds[second][0]


def looks_partial(page: Outline, labels: Labels) -> bool:
    """Whether the page has more items like those of a labelled list. It needs an entered context."""
    scopes = Scopes([page.object(TOP)])
    for items in (value for key, value in labels.items() if isinstance(value, list) and not key.startswith("_")):
        for node, *_ in _located(page, items[0]) if items else ():
            reading = Reading(page.tag[node], None if page.text_size(node) else "src")
            if len(guesses_for(scopes, (0, node), Pick(node), reading, single=False)[0].nodes) > len(items):
                return True
    return False


def keys_of(path: str) -> tuple[str, ...]:
    return tuple(key for key, _ in _steps(path))


def set_label(labels: Labels, path: str, value: object, spot: Spot | None = None) -> None:
    """`title` sets a value and `tag[]` adds one. `book[2].price` names a record, and `book.price` goes into the one
    that the spot lies in, or a new one.
    """
    steps, record = _steps(path), labels
    for (key, index), inner in pairwise(steps):
        if index is None and isinstance(record.get(key), dict):
            record = record[key]
            continue
        records = _list_at(record, key)
        if index:
            record = records[_position(records, key, index)]
            continue
        single = inner[0] if inner == steps[-1] and inner[1] is None else None
        found = None if index == "" else _record_for(records, single, spot)
        if found is None:
            found = {}
            records.insert(_place_among(records, spot), found)
        record = found
    key, index = steps[-1]
    if index:
        values = _list_at(record, key, of_records=False)
        values[_position(values, key, index)] = value
    elif index == "":
        values = _list_at(record, key, of_records=False)
        values.insert(_place_among(values, spot), value)
    elif isinstance(record.get(key), list) and record[key]:
        raise UsageError(f"`{key}` is a list; write `{key}[]` or `{key}.NAME` to add to it")
    else:
        record[key] = value


def _record_for(records: list[Labels], single: str | None, spot: Spot | None) -> Labels | None:
    """One that has the `single` value already is full. Where the page does not tell, it is the last."""
    verdicts = [(record, spot and spot.is_in(record)) for record in records]
    found = [record for record, is_in in verdicts if is_in or (is_in is None and record is records[-1])]
    return next((record for record in found if single not in record), None)


def _place_among(items: list[Any], spot: Spot | None) -> int:
    """Labels are in the page's order, whatever the order of the clicks."""
    return next((place for place, item in enumerate(items) if spot and spot.precedes(item)), len(items))


def remove_label(labels: Labels, path: str) -> None:
    """A record that is left empty goes too."""
    trail: list[tuple[Any, Any]] = []
    holder: Any = labels
    try:
        for step in (step for key, index in _steps(path) for step in ([key, int(index)] if index else [key])):
            trail.append((holder, step))
            holder = holder[step]
        for holder, step in reversed(trail):
            del holder[step]
            if holder:
                break
    except (LookupError, TypeError):
        raise UsageError(f"there is no label `{path}`") from None


def _steps(path: str) -> list[tuple[str, str | None]]:
    found = [_STEP.fullmatch(step.strip()) for step in path.split(".")]
    if not all(found):
        raise UsageError(f"write a name such as `title`, `tag[]` or `book.price`, not `{path}`")
    return [(step[1], step[2]) for step in found if step]


def _list_at(record: Labels, key: str, *, of_records: bool = True) -> list[Any]:
    if record.get(key) is None:
        record[key] = []
    found = record[key]
    if not isinstance(found, list) or (of_records and not all(isinstance(item, dict) for item in found)):
        raise UsageError(f"`{key}` is labelled as something else than a list{' of records' if of_records else ''}")
    return found


def _position(items: list[Any], key: str, index: str) -> int:
    if int(index) >= len(items):
        raise UsageError(f"there is no `{key}[{index}]`")
    return int(index)
