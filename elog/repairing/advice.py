"""Recommends a mode. As in the ECI system, good recovery marks a small change, and poor recovery a large one."""

from collections.abc import Sequence

from elog.finding.outline import TEXT
from elog.learning.learner import outline_of_sample
from elog.model import Field
from elog.ocer.learned import Sample
from elog.repairing.outcome import Mode
from elog.repairing.relabelling import RepairCase, share_right

_POOR_RECOVERY = 0.5
_REDESIGN = 0.3
_PAGES_COMPARED = 4


def recommend(fields: Sequence[Field], cases: Sequence[RepairCase], old: Sequence[Sample]) -> tuple[Mode, str]:
    changed = [case for case in cases if case.is_changed]
    if len(changed) < len(cases):
        return "evolutionary", "some pages still have the old layout"
    if not old:
        return "breakout", "there are no old samples to keep"
    recovered = share_right(fields, ((case.sample.labels, case.reading.data) for case in changed))
    new_markup = _markup_of([case.sample for case in changed[:_PAGES_COMPARED]])
    familiar = len(new_markup & _markup_of(old[-_PAGES_COMPARED:])) / max(1, len(new_markup))
    facts = f"recovery finds {recovered:.0%} of the values, and {familiar:.0%} of the markup is familiar"
    if recovered < _POOR_RECOVERY or familiar < _REDESIGN:
        return "breakout", f"a large change; {facts}"
    return "evolutionary", f"a small change; {facts}"


def _markup_of(samples: Sequence[Sample]) -> set[tuple[str, str]]:
    """Which tags nest in which, and the class names."""
    found: set[tuple[str, str]] = set()
    for page in map(outline_of_sample, samples):
        for node in (node for node in range(1, len(page)) if page.tag[node] != TEXT and page.depth[node] > 2):
            found.add((page.tag[page.parent[node]], page.tag[node]))
            found.update((".", name) for name in page.classes(node))
    return found
