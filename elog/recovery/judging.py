"""Decides whether recovered data can be called a success."""

from collections.abc import Iterator, Sequence

from elog.extraction import Extraction
from elog.recovery.agreement import Answer
from elog.recovery.voting import ENOUGH, Verdict

CONFIDENT = 0.5


def misgivings(verdicts: Sequence[Verdict], basic: Extraction, has_changed: bool) -> Iterator[tuple[str | None, str]]:
    usual = [verdict for verdict in verdicts if verdict.field.fill == 1]
    lost = [verdict for verdict in usual if verdict.winner is None]
    for verdict in verdicts:
        pattern = verdict.field.pattern
        if verdict.winner is None:
            if verdict in lost and (verdict.field.type is None or 2 * len(lost) > len(usual)):
                yield pattern, "not found, although every sample had it"
            elif verdict in lost and (verdict.score >= ENOUGH + 1 or (has_changed and len(lost) > 1)):
                yield pattern, "not found, and it is not clear that the page lacks it"
        elif verdict.confidence < CONFIDENT and not _is_confirmed(verdict, basic, has_changed):
            cause = "other values fit about as well" if verdict.lead < 1 else "few views speak for these values"
            yield pattern, f"recovered with a confidence of only {verdict.confidence:.2f}: {cause}"
        elif verdict.inner:
            yield from misgivings(verdict.inner, basic, has_changed)


def _is_confirmed(verdict: Verdict, basic: Extraction, has_changed: bool) -> bool:
    """The basic scan found the same, on a page that gave it no cause for alarm."""
    assert verdict.winner is not None
    found = [fact[1] for fact in basic.database.facts(verdict.field.pattern)]
    if verdict.field.type is None:
        return not basic.alarms and len(found) == len(verdict.winner.nodes)
    return not basic.alarms and Answer([item.text for item in found]).exactly(verdict.winner.answer) == 1
