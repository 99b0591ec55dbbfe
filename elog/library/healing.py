"""Automatic repair. The new version is made in a copy, and must earn its place on all the test inputs."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from elog.builtins.registry import Registry
from elog.library.entries import LibraryEntry
from elog.library.health import AWAY, STATES, Check
from elog.library.judging import MonitoredPage, one_line
from elog.library.trials import Trial, run
from elog.repairing import repair


def heal(
    entry: LibraryEntry, trial: Trial, checks: Sequence[Check], registries: Sequence[Registry], *, allow_sql: bool
) -> tuple[bool, str]:
    """For a wrapper that succeeds on some input only by recovery. Gives whether it is repaired, and what to say."""
    if absent := [check for check in checks if check.state in AWAY]:
        return False, f"not repaired: a new version cannot be tested while {absent[0].input} is {absent[0].state}"
    # A page with even one value in doubt would teach the new version that mistake.
    sure = [(case, check) for case, check in zip(trial, checks, strict=True) if check.after == 1 and not check.reason]
    if not any(check.state == "recovered" for _, check in sure):
        return False, "not repaired: recovery got no page entirely right"
    pages = [(case.page, case.labels, case.page.url) for case, _ in sure if isinstance(case, MonitoredPage)]
    with tempfile.TemporaryDirectory(prefix="elog-") as scratch:
        draft = LibraryEntry(shutil.copytree(entry.folder, Path(scratch, entry.name)))
        version = draft.version()
        proposal = repair(draft.file, pages, params=draft.manifest.params, registry=registries)
        if proposal.refusal or not proposal.needed:
            return False, f"not repaired: {one_line(proposal.refusal or 'the repair found nothing to change')}"
        proposal.apply()
        if objection := _objection(checks, run(draft.load(registries, allow_sql=allow_sql), trial)):
            return False, f"not repaired: the new version ({proposal.mode}) {objection}"
        if entry.version() != version:
            return False, "not repaired: the wrapper was edited meanwhile"
        kept = entry.install(draft.program())
    place = kept[0].relative_to(entry.folder.parents[1]).as_posix()  # the history travels to other machines
    return True, f"repaired ({proposal.mode}) as version {entry.version()}; the old one is kept in {place}"


def _objection(old: Sequence[Check], new: Sequence[Check]) -> str | None:
    for before, after in zip(old, new, strict=True):
        if STATES.index(after.state) > STATES.index(before.state) or (after.after or 0) < (before.after or 0):
            return f"does worse on {before.input}"
    if not any(before.state == "recovered" and after.state == "well" for before, after in zip(old, new, strict=True)):
        return "still needs recovery"
    return None
