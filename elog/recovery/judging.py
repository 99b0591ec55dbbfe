"""Decides whether recovered data can be called a success."""

from collections.abc import Iterator, Sequence

from elog.extraction import Extraction
from elog.recovery.agreement import FieldAnswer
from elog.recovery.voting import ENOUGH, FieldVerdict

CONFIDENT = 0.5
_UNLIKE = -2.0
_FEW_RECORDS = 2
"""So many may all lack a usual field by chance."""


def misgivings(
    verdicts: Sequence[FieldVerdict], basic: Extraction, has_changed: bool, usual: int
) -> Iterator[tuple[str | None, str]]:
    """`usual` counts the fields of this level that every sample had, with those that needed no verdict."""
    lost = [verdict for verdict in verdicts if verdict.field.fill == 1 and verdict.winner is None]
    for verdict in verdicts:
        pattern = verdict.field.pattern
        if verdict.winner is None:
            if verdict in lost and (
                verdict.field.type is None or 2 * len(lost) > usual or len(verdict.frame.items) > _FEW_RECORDS
            ):
                yield pattern, "not found, although every sample had it"
            elif verdict in lost and (verdict.score >= ENOUGH + 1 or (has_changed and len(lost) > 1)):
                yield pattern, "not found, and it is not clear that the page lacks it"
        elif verdict.confidence < CONFIDENT and (basic.alarms or not is_as_scanned(verdict, basic)):
            cause = "other values fit about as well" if verdict.lead < 1 else "few views speak for these values"
            yield pattern, f"recovered with a confidence of only {verdict.confidence:.2f}: {cause}"
        elif verdict.field.type and basic.alarms and verdict.winner.views.get("content", 0) < _UNLIKE:
            yield pattern, "found, but its values are unlike the samples"
        elif verdict.inner:
            yield from misgivings(verdict.inner, basic, has_changed, sum(v.field.fill == 1 for v in verdict.inner))


def is_as_scanned(verdict: FieldVerdict, basic: Extraction) -> bool:
    assert verdict.winner is not None
    found = [fact[1] for fact in basic.database.facts(verdict.field.pattern)]
    if verdict.field.type is None:
        return len(found) == len(verdict.winner.nodes)
    return FieldAnswer([item.text for item in found]).exactly(verdict.winner.answer) == 1
