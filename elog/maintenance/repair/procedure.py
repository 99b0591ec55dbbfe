"""`elog.repair`: relabel, choose a mode, draft and verify."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, Unpack

from elog.engine.model import Field, Keys
from elog.errors import UsageError
from elog.induction.learner.learner import outline_of_sample
from elog.induction.rules.outline import TEXT
from elog.maintenance.repair.labels import PageResult, RepairCase, read_pages, relabel, share_right
from elog.maintenance.repair.outcome import MODES, Mode, Refusal, Repair, RepairDecision, VerifiedVersion
from elog.maintenance.repair.verification import absences, check_recovered, unseen_fields
from elog.maintenance.repair.versions import Contents
from elog.wrappers.extraction import Options
from elog.wrappers.files import is_companion, is_learned
from elog.wrappers.ocer.learned import Sample


class Mender(Protocol):
    """Knows one kind of wrapper."""

    @property
    def read(self) -> Contents: ...
    @property
    def fields(self) -> Sequence[Field]: ...
    @property
    def samples(self) -> Sequence[Sample]: ...
    @property
    def fills(self) -> Mapping[Keys, float]: ...
    def reading(self, sample: Sample) -> PageResult: ...
    def draft(self, cases: Sequence[RepairCase], mode: Mode) -> VerifiedVersion:
        """Raises Refusal unless the new version is right on the cases and, if evolutionary, on the samples."""


def repair(
    path: str | os.PathLike[str],
    pages: Iterable[Any],
    *,
    mode: Mode | None = None,
    base_url: str | None = None,
    **options: Unpack[Options],
) -> Repair:
    """Works out a wrapper's next version from pages of its changed site. Nothing is written before `apply()`.

    A page is a path, `(page, labels)` or `(page, labels, url)`. Labels, or a `page.json` beside a path, win over
    recovery; they may be None. Without a `mode`, the recommended one is used. `options` are those of `elog.load`.
    """
    if mode is not None and mode not in MODES:
        raise UsageError(f"there is no mode `{mode}`; there are: {', '.join(MODES)}")
    file = Path(os.path.normpath(path))
    mender = _mender(file, options)
    cases, lines, doubts = [], list[str](), []
    for given in read_pages(pages, base_url):
        try:
            case = relabel(given, mender.fields, mender.reading)
        except Refusal as refusal:
            doubts.append(str(refusal))
            continue
        cases += [case] if case else []
        lines += case.describe() if case else [f"{given.sample.name}: left out, as its labels say that it has no data"]
    if doubts:
        verdict = RepairDecision(mode or "evolutionary", "evolutionary", "", refusal="\n".join(doubts))
        return Repair(file, mender.read, lines, verdict)
    if any(case.is_changed for case in cases):
        return Repair(file, mender.read, lines, _decide(mender, cases, mode))
    return Repair(file, mender.read, [*lines, *absences(cases, mender.fills)], None)


def _mender(path: Path, options: Options) -> Mender:
    from elog.maintenance.repair.editor import Editor
    from elog.maintenance.repair.retrainer import Retrainer

    if is_companion(path):
        raise UsageError(f"{path} is a companion, which is repaired with its wrapper: name {path.with_suffix('')}")
    return Retrainer(path, options) if is_learned(path) else Editor(path, options)


def _decide(mender: Mender, cases: Sequence[RepairCase], asked: Mode | None) -> RepairDecision:

    recommended, reason = recommend(mender.fields, cases, mender.samples)
    mode = asked or recommended
    try:
        check_recovered(mender.fields, cases, mender.samples)
        notes = unseen_fields(mender.fields, cases, mender.fills)
    except Refusal as refusal:
        return RepairDecision(mode, recommended, "", refusal=str(refusal))

    def attempt(mode: Mode) -> VerifiedVersion | str:
        try:
            draft = mender.draft(cases, mode)
        except Refusal as refusal:
            return str(refusal)
        return VerifiedVersion(draft.files, draft.changes, [*notes, *draft.notes])

    outcome = attempt(mode)
    may_be_old_samples = isinstance(outcome, str) and mode == "evolutionary" and mender.samples
    if may_be_old_samples and isinstance(alternative := attempt("breakout"), VerifiedVersion):
        recommended, reason = "breakout", "no one version was found that reads both the old and the new layout"
        if not asked:
            mode, outcome = "breakout", alternative
    if isinstance(outcome, str):
        return RepairDecision(mode, recommended, reason, refusal=outcome)
    return RepairDecision(mode, recommended, reason, draft=outcome)


# Recommends a mode. As in the ECI system, good recovery marks a small change, and poor recovery a large one.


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
