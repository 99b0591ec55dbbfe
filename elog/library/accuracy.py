"""The share of a page's data that a wrapper got right: measured against labels, or else estimated."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import median
from typing import Any

from elog.model import Field
from elog.output.differences import differences
from elog.output.records import Problem

Counts = Mapping[str, int]
USUAL_TESTS = 7
"""How many of an input's latest successful tests say what is usual."""
# With fewer records, an optional field that they all had was luck.
_FEWEST_RECORDS = 10
_PART_OF_PRICE = re.compile(r"\.(amount|currency)$")
_SPOILED = ("extra", "constraint")
_LOST = ("missing", "type", "orphan", "more")
VALUE_PROBLEMS = (*_SPOILED, *_LOST)
"""The codes of problems that cost single values, and say nothing against the rest."""


def size(data: Any) -> int:
    """The values in it. A price is one."""
    count, pending = 0, [data]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, Mapping) and value.keys() != {"amount", "currency"}:
            pending += (inner for key, inner in value.items() if not key.startswith("_"))
        else:
            count += value is not None
    return count


def measured(labels: Mapping[str, Any], data: Mapping[str, Any]) -> float:
    """Right values, over the labelled values and the surplus ones."""
    lost: dict[str, int] = {}
    surplus = 0
    for difference in differences(labels, data):
        if difference.kind == "unexpected":
            surplus += size(difference.actual)
        else:
            lost[_PART_OF_PRICE.sub("", difference.path)] = size(difference.expected)
    expected = size(labels)
    return max(0, expected - sum(lost.values())) / (expected + surplus) if expected + surplus else 1.0


def estimated(data: Mapping[str, Any], problems: Sequence[Problem], unusually_absent: float) -> float:
    """Values without a problem, over those found and those known to be missing."""
    found, codes = size(data), Counter[str]()
    for problem in problems:
        unlisted = re.search(r"\d+", problem.message) if problem.code == "more" else None
        codes[problem.code] += int(unlisted[0]) if unlisted else 1
    spoiled, lost = (sum(codes[code] for code in kind) for kind in (_SPOILED, _LOST))
    return max(0, found - spoiled) / (found + lost + unusually_absent) if found else 0.0


def fill_counts(fields: Sequence[Field], records: Sequence[Mapping[str, Any]], above: str = "") -> dict[str, int]:
    """For a list of records, their number; for any other field, how many of its parents have it."""
    counts = {}
    for field in fields:
        filled = [value for record in records if (value := record.get(field.key)) is not None and value != []]
        items = [item for value in filled for item in value] if field.repeats else filled
        counts[above + field.key] = len(items if field.fields or not above else filled)
        if field.fields:
            counts |= fill_counts(field.fields, [item for item in items if item], f"{above}{field.key}.")
    return counts


def shortfalls(
    fields: Sequence[Field], counts: Counts, earlier: Sequence[Counts], *, recovered: bool
) -> Iterator[tuple[float, str]]:
    """What the model allows to be absent, but this input never lacked: about how many values, and which.

    Pages change their content every day, so only a fall to under half of the least so far counts. Recovery gets no
    such allowance, since a repair would learn to miss the records that it missed.
    """
    for field in fields:
        past, now = [own[field.key] for own in earlier if field.key in own], counts[field.key]
        if field.repeats and past and now < min(past) / (1 if recovered else 2):
            values = (median(past) - now) * max(1, len(field.fields))
            yield values, f"{field.key}: {now} found, where there are usually {median(past):g}"
        yield from _rarely_filled(field, field.key, counts, earlier)


def _rarely_filled(parent: Field, above: str, counts: Counts, earlier: Sequence[Counts]) -> Iterator[tuple[float, str]]:
    for field in parent.fields:
        key = f"{above}.{field.key}"
        past = [own for own in earlier if key in own and own.get(above)]
        if not field.required and sum(own[above] for own in past) >= _FEWEST_RECORDS:
            expected = min(own[key] / own[above] for own in past) * counts[above]
            # A field that most records had is missed at once; a rare one, such as a sale price, comes and goes.
            if expected >= max(3, counts[above] / 2) and counts[key] < expected / 2:
                usual = f"where there are usually {expected:.0f}"
                yield expected - counts[key], f"{key}: {counts[key]} found in {counts[above]} records, {usual}"
        yield from _rarely_filled(field, key, counts, earlier)
