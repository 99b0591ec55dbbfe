"""What learning came to, for a person to read."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from elog.induction.learner.labels import items
from elog.induction.rules.occurrences import key_of
from elog.wrappers.ocer.learned import Learned, LearnedField, Sample, walk

_SHOWN = 3


def misses(
    fields: Sequence[LearnedField], labels: Mapping[str, Any], data: Mapping[str, Any], partial: bool
) -> list[str]:
    """Where the data departs from the labels. With `partial`, a list may have more than its labels."""
    found = []
    for field in (field for field in fields if field.key in labels):
        wanted, given = items(labels[field.key]), items(data.get(field.key))
        if field.type is None and not field.repeated:
            inner = misses(field.fields, wanted[0], given[0] if given else {}, partial) if wanted else []
            found += [f"{field.key}.{miss}" for miss in inner]
            continue
        for index, value in enumerate(wanted):
            partner = next((n for n, other in enumerate(given) if _agree(field, value, other, partial)), None)
            if partner is None:
                found.append(f"{field.key}{f'[{index}]' * field.repeated} is not reproduced")
            else:
                del given[partner]
        if given and not (partial and field.repeated) and (field.repeated or not wanted):
            found.append(f"{field.key} gets {len(given)} that the labels do not have")
    return found


def _agree(field: LearnedField, wanted: Any, given: Any, partial: bool) -> bool:
    return key_of(wanted) == key_of(given) if field.type else not misses(field.fields, wanted, given, partial)


def summary(learned: Learned, outcomes: Sequence[tuple[Sample, list[str]]]) -> str:
    """`outcomes` holds each sample's misses."""
    rows = [("field", "type", "view", "confidence"), *_rows(learned.fields, "")]
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    table = ["  ".join([*map(str.ljust, row, widths), row[-1]]).rstrip() for row in rows]
    counts = (
        {"structural": sum(len(field.rules) for field in walk(learned.fields))} if "structural" in learned.views else {}
    )
    counts |= {direction: len(rules) for direction, rules in learned.transducers.items()}
    missed = [(sample, own) for sample, own in outcomes if own]
    return "\n".join(
        [
            *table,
            "rules: " + ", ".join(f"{count} {view}" for view, count in counts.items()),
            f"reproduces {len(outcomes) - len(missed)} of {len(outcomes)} samples",
            *(f"  {sample.name}: {'; '.join(own[:_SHOWN])}{'; …' * (len(own) > _SHOWN)}" for sample, own in missed),
        ]
    )


def _rows(fields: Sequence[LearnedField], above: str) -> Iterator[tuple[str, str, str, str]]:
    for field in fields:
        kind = f"{'list of ' * field.repeated}{field.type or 'record' + 's' * field.repeated}"
        if not field.fill and not field.rules:
            yield above + field.key, kind, "none", "no sample has it"
        else:
            yield (
                above + field.key,
                kind,
                *(("", "") if field.link == "self" else (field.view, f"{field.confidence:.2f}")),
            )
        yield from _rows(field.fields, f"{above}{field.key}.")
