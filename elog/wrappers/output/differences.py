"""Where extracted data departs from what was expected."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq
from typing import Any, Literal

from elog.engine.diagnostics import did_you_mean
from elog.engine.model import Field, as_list
from elog.engine.runtime.records import Trail, path_of
from elog.wrappers.output.serialization import to_json

PARTIAL = "_partial"
"""The key of labels that is true where they have only some of each list's items."""
_WIDTH = 70
_MAX_WEIGHED_PAIRS = 250_000

_Leaves = frozenset[tuple[str, object]]
_Pair = tuple[int | None, int | None]
"""A position in the expected list and one in the actual list. None where an item has no partner."""


@dataclass(frozen=True, slots=True)
class Difference:
    kind: Literal["changed", "missing", "unexpected"]
    path: str
    """As in `book[2].price`. An index counts in the expected list, but for an unexpected item."""
    expected: Any
    actual: Any
    hint: str | None = None

    def __str__(self) -> str:
        if self.kind == "changed":
            expected, actual = _contrasted(self.expected, self.actual)
            return f"{self.path}: expected {expected}, got {actual}"
        value = _shortened(to_json(self.expected if self.kind == "missing" else self.actual))
        return f"{self.path}: {self.kind} {value}" + (f" ({self.hint})" if self.hint else "")

    def between(self, left: str, right: str) -> str:
        """For two sides of equal standing, by their names."""
        if self.kind == "changed":
            expected, actual = _contrasted(self.expected, self.actual)
            return f"{self.path}: {left} has {expected}, {right} has {actual}"
        name, value = (left, self.expected) if self.kind == "missing" else (right, self.actual)
        return f"{self.path}: only {name} has {_shortened(to_json(value))}"


def differences(expected: Mapping[str, Any], actual: Mapping[str, Any]) -> list[Difference]:
    """Compares only the keys that `expected` has. None and [] are both absence, and numbers are exact decimals.

    Of the reserved keys, `_status` alone is compared, where both sides have it. With `_partial`, a list may have
    more items, in any order.
    """
    if expected.get(PARTIAL) is True:
        actual = _labelled_part(expected, actual)
    labelled = {key: value for key, value in expected.items() if key == "_status" or not key.startswith("_")}
    found: list[Difference] = []
    # A stack, as a thread may be deeper than Python's own.
    pending: list[Difference | tuple[Any, Any, Trail]] = [(labelled, actual, ())]
    while pending:
        step = pending.pop()
        if isinstance(step, Difference):
            found.append(step)
        else:
            pending += reversed(list(_compare(*step)))
    return found


def _labelled_part(labels: Any, data: Any) -> Any:
    """The data with each list cut down to the items that equal a label, in the labels' order."""
    if isinstance(labels, Mapping) and isinstance(data, Mapping):
        return {key: _labelled_part(labels.get(key), value) for key, value in data.items()}
    if not isinstance(data, list):
        return data
    rest, kept = list(data), []
    for label in as_list(labels):
        for index, item in enumerate(rest):
            part = _labelled_part(label, item)
            if _agree(label, part):
                kept.append(part)
                del rest[index]
                break
    return kept


def _compare(expected: Any, actual: Any, trail: Trail) -> Iterator[Difference | tuple[Any, Any, Trail]]:
    """The differences at this level, and the pairs below it that are still to be compared."""
    if isinstance(expected, Mapping) and isinstance(actual, Mapping):
        for key in _compared_keys(expected, actual):
            if key in actual or _is_absent(expected[key]):
                yield expected[key], actual.get(key), (trail, key)
            else:
                hint = "; ".join(filter(None, ["the output has no such key", did_you_mean(key, actual)]))
                yield Difference("missing", path_of((trail, key)), expected[key], None, hint)
    elif _is_absent(expected) != _is_absent(actual):
        yield Difference("missing" if _is_absent(actual) else "unexpected", path_of(trail), expected, actual)
    elif isinstance(expected, list) and isinstance(actual, list):
        for left, right in _align(expected, actual):
            if left is not None and right is not None:
                yield expected[left], actual[right], (trail, left)
            elif left is not None:
                yield Difference("missing", path_of((trail, left)), expected[left], None)
            elif right is not None:
                yield Difference("unexpected", path_of((trail, right)), None, actual[right])
    elif not _agree(expected, actual):
        yield Difference("changed", path_of(trail), expected, actual)


def _compared_keys(expected: Mapping[str, Any], actual: Mapping[str, Any]) -> list[str]:
    """An underscore marks a note, unless the output has that key too, as a `json` value may."""
    return [key for key in expected if key in actual or not key.startswith("_")]


def _is_absent(value: object) -> bool:
    return value is None or value == []


def _exact(value: object) -> object:
    """A scalar in a form in which 0.1 equals 0.10, and true does not equal 1."""
    if isinstance(value, bool):
        return (value,)
    return Decimal(repr(value)) if isinstance(value, float) else None if _is_absent(value) else value


def _agree(expected: Any, actual: Any) -> bool:
    pending = [(expected, actual)]
    while pending:
        left, right = pending.pop()
        if isinstance(left, Mapping) and isinstance(right, Mapping):
            pending += [(left[key], right.get(key)) for key in _compared_keys(left, right)]
        elif isinstance(left, list) and isinstance(right, list) and len(left) == len(right):
            pending += zip(left, right, strict=True)
        elif _exact(left) != _exact(right):
            return False
    return True


def _align(expected: list[Any], actual: list[Any]) -> Iterator[_Pair]:
    """Pairs the items that belong together, so that one lost record does not shift all that follow."""
    start, end, shorter = 0, 0, min(len(expected), len(actual))
    while start < shorter and _agree(expected[start], actual[start]):
        start += 1
    while end < shorter - start and _agree(expected[-1 - end], actual[-1 - end]):
        end += 1
    left = {index: _leaves(expected[index]) for index in range(start, len(expected) - end)}
    labelled = {key for leaves in left.values() for key, _ in leaves}
    right = {
        index: frozenset(leaf for leaf in _leaves(actual[index]) if leaf[0] in labelled)
        for index in range(start, len(actual) - end)
    }
    for tag, *bounds in SequenceMatcher(None, list(left.values()), list(right.values())).get_opcodes():
        rows, columns = range(start + bounds[0], start + bounds[1]), range(start + bounds[2], start + bounds[3])
        if tag == "equal":
            yield from zip(rows, columns, strict=True)
        else:
            yield from _best_pairs(rows, columns, left, right)


def _leaves(item: Any) -> _Leaves:
    """The scalars in an item, each with its key."""
    found, pending = set(), [("", item)]
    while pending:
        key, value = pending.pop()
        if isinstance(value, Mapping):
            pending += value.items()
        elif isinstance(value, list):
            pending += [(key, inner) for inner in value]
        elif value is not None:
            found.add((key, _exact(value)))
    return frozenset(found)


def _best_pairs(rows: range, columns: range, left: dict[int, _Leaves], right: dict[int, _Leaves]) -> Iterator[_Pair]:
    """The pairing, in order, that shares the most values. Only a band around the diagonal is tried in long lists."""
    band = max(2, _MAX_WEIGHED_PAIRS // (2 * len(rows) + 1))
    best: dict[tuple[int, int], float] = {}

    def paired(row: int, column: int) -> float:
        shared = len(left[row] & right[column])
        # With nothing in common, a small item has changed, while a large one is another record.
        weight = shared or (0.001 if len(left[row]) <= 2 else -1)
        return weight + best.get((row + 1, column + 1), 0)

    for row in reversed(rows):
        middle = (row - rows.start) * len(columns) // len(rows)
        for column in reversed(columns[max(0, middle - band) : middle + band]):
            best[row, column] = max(paired(row, column), best.get((row + 1, column), 0), best.get((row, column + 1), 0))
    row, column = rows.start, columns.start
    while row in rows and column in columns:
        without_row, without_column = best.get((row + 1, column), 0), best.get((row, column + 1), 0)
        if paired(row, column) >= max(without_row, without_column):
            yield row, column
            row, column = row + 1, column + 1
        elif without_row >= without_column:
            yield row, None
            row += 1
        else:
            yield None, column
            column += 1
    yield from ((index, None) for index in range(row, rows.stop))
    yield from ((None, index) for index in range(column, columns.stop))


def _contrasted(expected: Any, actual: Any) -> tuple[str, str]:
    """Both values, cut to where they part, with what cannot be seen there spelled out."""
    left, right = to_json(expected), to_json(actual)
    same = sum(1 for _ in takewhile(bool, map(eq, left, right)))
    start = same - _WIDTH // 3 if max(len(left), len(right)) > _WIDTH and same > _WIDTH // 2 else 0
    return _shortened(left, start), _shortened(right, start)


def _shortened(text: str, start: int = 0) -> str:
    shown = "".join(char if _is_visible(char) else ascii(char)[1:-1] for char in text[start : start + _WIDTH])
    return "…" * (start > 0) + shown + "…" * (len(text) > start + _WIDTH)


def _is_visible(char: str) -> bool:
    """A combining accent looks just like the accented letter."""
    return char.isprintable() and not "\u0300" <= char <= "\u036f"


def unshared(fields: Sequence[Field], others: Sequence[Field], above: str = "") -> Iterator[str]:
    """The key paths of the fields that the other model lacks."""
    partners = {field.key: field for field in others}
    for field in fields:
        if field.key not in partners:
            yield above + field.key
        elif field.fields and partners[field.key].fields:
            yield from unshared(field.fields, partners[field.key].fields, f"{above}{field.key}.")


def disagreements(
    left: Mapping[str, Any], left_fields: Sequence[Field], right: Mapping[str, Any], right_fields: Sequence[Field]
) -> list[Difference]:
    """Where two wrappers' data differs, in the fields that both have. The left side counts as expected."""
    return differences(_shared(left, left_fields, right_fields), _shared(right, right_fields, left_fields))


def _shared(record: Mapping[str, Any], fields: Sequence[Field], others: Sequence[Field]) -> dict[str, Any]:
    partners, kept = {field.key: field for field in others}, {}
    for field in (field for field in fields if field.key in partners):
        value, partner = record[field.key], partners[field.key]
        values = value if field.repeats else [] if value is None else [value]
        if field.fields and partner.fields:
            values = [_shared(inner, field.fields, partner.fields) for inner in values]
        # A single value agrees with a list of just that.
        kept[field.key] = values if field.repeats or partner.repeats else next(iter(values), None)
    return kept
