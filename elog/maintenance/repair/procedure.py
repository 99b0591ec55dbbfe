"""`elog.repair`: relabel, choose a mode, draft and verify."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

from elog.engine.model import Field, column, dotted, fields_of
from elog.errors import UsageError
from elog.induction.learner.learner import outline_of_sample
from elog.induction.learner.redaction import is_copy
from elog.induction.rules.outline import TEXT
from elog.maintenance.repair import labels
from elog.maintenance.repair.labels import RepairCase, RepairRefused, VerifiedVersion
from elog.maintenance.repair.versions import Contents, commit
from elog.terminal import printable
from elog.text import counted
from elog.wrappers.extraction import Options
from elog.wrappers.files import is_companion, is_learned, require_own
from elog.wrappers.ocer.learned import Sample
from elog.wrappers.output.serialization import to_json

if TYPE_CHECKING:
    from elog.maintenance.repair.editor import Editor
    from elog.maintenance.repair.retrainer import Retrainer

Mode = Literal["evolutionary", "breakout"]
MODES: tuple[Mode, ...] = ("evolutionary", "breakout")
_POOR_RECOVERY = 0.5
_REDESIGN = 0.3
_PAGES_COMPARED = 4


@dataclass(slots=True, repr=False, eq=False)
class Repair:
    """What `elog.repair` proposes. `str()` tells what changes, and `apply()` writes it."""

    path: Path
    _read: Contents
    pages: list[str]
    """The lines of the report that say what was found on each page."""
    needed: bool = False
    mode: Mode = "evolutionary"
    recommended: Mode = "evolutionary"
    reason: str = ""
    """For the recommended mode."""
    draft: VerifiedVersion | None = None
    refusal: str | None = None
    is_vouched: bool = True
    """False where a page has no labels, and the wrapper no samples to compare it with."""

    def __repr__(self) -> str:
        state = "refused" if self.refusal else self.mode if self.needed else "not needed"
        return f"<Repair {self.path}: {state}>"

    def __str__(self) -> str:
        lines = list(self.pages)
        if not self.needed:
            lines.append("nothing to repair")
        elif self.reason:
            advice = "recommended" if self.mode == self.recommended else f"{self.recommended} is recommended"
            lines.append(f"mode: {self.mode} ({advice}: {self.reason})")
        if self.draft:
            lines += [*self.draft.changes, *(f"note: {note}" for note in self.draft.notes)]
        if self.refusal:
            lines.append(f"refused: {self.refusal}")
        return "\t".join(map(printable, "\n".join(lines).split("\t")))

    def apply(self) -> Path | None:
        """Write the new version, and return the folder that keeps the old one; None if there was nothing to repair.

        Raises UsageError, and writes nothing, if the repair was refused or a file has changed since it was read.
        """
        if self.refusal:
            raise UsageError(printable(f"the repair of {self.path} was refused: {self.refusal}"))
        return commit(self.path, self._read, self.draft.files) if self.draft else None


def repair(
    path: str | os.PathLike[str],
    pages: Iterable[Any],
    *,
    mode: Mode | None = None,
    base_url: str | None = None,
    **options: Unpack[Options],
) -> Repair:
    """Work out a wrapper's next version from pages of its changed site. Nothing is written before `apply()`.

    Args:
        path: The `.elog` or `.ocer` file.
        pages: Each is a path, `(page, labels)` or `(page, labels, url)`. Labels, or a `page.json` beside a path, win
            over recovery; they may be None.
        mode: "evolutionary" keeps the old samples, and "breakout" drops them. By default, the recommended one.
        base_url: The URL of pages that have none.
        options: Those of `elog.load`.

    Raises:
        UsageError: There is no such mode, no page is given, or the labels do not fit the model.
        InputError: The wrapper, a page or its labels cannot be read.
    """
    from elog.maintenance.repair.editor import Editor
    from elog.maintenance.repair.retrainer import Retrainer

    if mode is not None and mode not in MODES:
        raise UsageError(f"there is no mode `{mode}`; there are: {', '.join(MODES)}")
    file = Path(os.path.normpath(path))
    require_own(file)
    if is_companion(file):
        raise UsageError(f"{file} is a companion, which is repaired with its wrapper: name {file.with_suffix('')}")
    repairer = Retrainer(file, options) if is_learned(file) else Editor(file, options)
    cases, lines, doubts = [], list[str](), []
    samples = list(labels.read_pages(pages, base_url))
    if isinstance(repairer, Editor) and repairer.unseen:
        if not repairer.fields:
            raise UsageError(f"the data of {file} comes from linked pages, and a repair sees one page at a time")
        samples = [(repairer.seen(sample), status) for sample, status in samples]
        lines += [f"note: `{dotted(keys)}` is on linked pages, and is not checked" for keys in sorted(repairer.unseen)]
    for sample, status in samples:
        try:
            case = labels.relabel(sample, status, repairer.fields, repairer.reading)
        except RepairRefused as refusal:
            doubts.append(str(refusal))
            continue
        cases += [case] if case else []
        lines += case.describe() if case else [f"{sample.name}: left out, as its labels say that it has no data"]
    if not repairer.samples:
        doubts += labels.junk(repairer.fields, cases)
    if doubts:
        return Repair(file, repairer.read, lines, needed=True, mode=mode or "evolutionary", refusal="\n".join(doubts))
    if any(case.is_changed for case in cases):
        return _decided(Repair(file, repairer.read, lines, needed=True), repairer, cases, mode)
    is_vouched = bool(repairer.samples) or all(case.own_labels for case in cases)
    if not is_vouched:
        lines += labels.cautions(repairer.fields, cases)
    return Repair(file, repairer.read, [*lines, *labels.absences(cases, repairer.fills)], is_vouched=is_vouched)


def _decided(blank: Repair, repairer: "Editor | Retrainer", cases: Sequence[RepairCase], asked: Mode | None) -> Repair:
    """With a draft, or a refusal."""
    recommended, reason = _recommend(repairer.fields, cases, repairer.samples)
    try:
        labels.check_recovered(repairer.fields, cases, repairer.samples)
        notes = labels.unseen_fields(repairer.fields, cases, repairer.fills)
    except RepairRefused as refusal:
        return replace(blank, mode=asked or recommended, recommended=recommended, refusal=str(refusal))

    def attempt(mode: Mode) -> Repair:
        earlier = repairer.samples if mode == "evolutionary" else []
        old = [one for one in earlier if not any(is_copy(one.markup, case.sample.markup) for case in cases)]
        try:
            draft = repairer.draft(cases, old)
        except RepairRefused as refusal:
            return replace(blank, mode=mode, refusal=str(refusal))
        on_old = f" and {counted(len(old), 'old sample')}" if old else ""
        changes = [*draft.changes, f"verified on {counted(len(cases), 'page')}{on_old}"]
        return replace(blank, mode=mode, draft=VerifiedVersion(draft.files, changes, [*notes, *draft.notes]))

    outcome = attempt(asked or recommended)
    if not outcome.draft and outcome.mode == "evolutionary" and repairer.samples:
        alternative = attempt("breakout")
        if alternative.draft:
            recommended, reason = "breakout", "no one version was found that reads both the old and the new layout"
            outcome = outcome if asked else alternative
    return replace(outcome, recommended=recommended, reason=reason)


def _recommend(fields: Sequence[Field], cases: Sequence[RepairCase], old: Sequence[Sample]) -> tuple[Mode, str]:
    """As in the ECI system, good recovery marks a small change, and poor recovery a large one."""
    changed = [case for case in cases if case.is_changed]
    if len(changed) < len(cases):
        return "evolutionary", "some pages still have the old layout"
    if not old:
        return "breakout", "there are no old samples to keep"
    right = total = 0
    for case, keys in product(changed, (keys for keys, field in fields_of(fields) if not field.fields)):
        wanted, got = (Counter(map(to_json, column(data, keys))) for data in (case.sample.labels, case.reading.data))
        right, total = right + (wanted & got).total(), total + wanted.total()
    recovered = right / total if total else 1.0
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
