"""What a repair comes to, before anything is written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from elog.errors import UsageError
from elog.maintenance.repair.versions import Contents, commit
from elog.terminal import printable
from elog.text import counted
from elog.wrappers.ocer.learned import Learned, LearnedField, keyed

Mode = Literal["evolutionary", "breakout"]
MODES: tuple[Mode, ...] = ("evolutionary", "breakout")


class Refusal(Exception):
    """Why no new version is offered."""


@dataclass(frozen=True, slots=True)
class VerifiedVersion:
    """A new version that has been verified."""

    files: Contents
    changes: str
    notes: Sequence[str] = ()


class Repair:
    """From `elog.repair`. `str()` tells what changes, and `apply()` writes it."""

    __slots__ = ("_draft", "_pages", "_read", "mode", "needed", "path", "reason", "recommended", "refusal")

    def __init__(self, path: Path, read: Contents, pages: Sequence[str], verdict: "RepairDecision | None") -> None:
        self._read, self._pages = read, pages
        self.path, self.needed = path, verdict is not None
        verdict = verdict or RepairDecision("evolutionary", "evolutionary", "")
        self._draft, self.refusal = verdict.draft, verdict.refusal
        self.mode, self.recommended, self.reason = verdict.mode, verdict.recommended, verdict.reason

    def __repr__(self) -> str:
        state = "refused" if self.refusal else self.mode if self.needed else "not needed"
        return f"<Repair {self.path}: {state}>"

    def __str__(self) -> str:
        lines = list(self._pages)
        if not self.needed:
            lines.append("nothing to repair")
        elif self.reason:
            advice = "recommended" if self.mode == self.recommended else f"{self.recommended} is recommended"
            lines.append(f"mode: {self.mode} ({advice}: {self.reason})")
        if self._draft:
            lines += [self._draft.changes, *(f"note: {note}" for note in self._draft.notes)]
        if self.refusal:
            lines.append(f"refused: {self.refusal}")
        return "\t".join(map(printable, "\n".join(lines).split("\t")))

    def apply(self) -> Path | None:
        """Writes the new version, and gives the folder that keeps the old one; None if there was nothing to repair.

        Raises UsageError, and writes nothing, if the repair was refused or a file has changed since it was read.
        """
        if self.refusal:
            raise UsageError(printable(f"the repair of {self.path} was refused: {self.refusal}"))
        return commit(self.path, self._read, self._draft.files) if self._draft else None


@dataclass(frozen=True, slots=True)
class RepairDecision:
    """On a wrapper that needs a repair: a draft, or a refusal."""

    mode: Mode
    recommended: Mode
    reason: str
    draft: VerifiedVersion | None = field(default=None, kw_only=True)
    refusal: str | None = field(default=None, kw_only=True)


# How two versions of a learned wrapper differ, for a person to read.


def changes(old: Learned, new: Learned) -> Iterator[str]:
    yield f"revision {old.revision} -> {new.revision}, with {counted(len(new.samples), 'sample')}"
    unchanged = []
    for (key, before), (_, after) in zip(keyed(old.fields), keyed(new.fields), strict=True):
        removed, added = _rules(before), _rules(after)
        if removed == added:
            unchanged.append(key)
            continue
        yield f"  {key}"
        yield from (f"    {' ' if rule in added else '-'} {rule}" for rule in removed)
        yield from (f"    + {rule}" for rule in added if rule not in removed)
    if unchanged:
        yield f"  unchanged: {', '.join(unchanged)}"
    for direction, rules in new.transducers.items():
        earlier, later = set(map(str, old.transducers.get(direction, ()))), set(map(str, rules))
        if earlier != later:
            new_rules = counted(len(later - earlier), "rule")
            yield f"  {direction} transducer: {new_rules} added, {len(earlier - later)} removed"


def tally(pages: int, old_samples: int) -> str:
    return f"verified on {counted(pages, 'page')}" + f" and {counted(old_samples, 'old sample')}" * bool(old_samples)


def _rules(field: LearnedField) -> list[str]:
    if field.view != "structural":
        return [f"the {field.view} transducer"]
    where = "" if field.link == "within" else f" ({field.link})"
    return [rule.body + f" [{rule.pick}]" * bool(rule.pick) + where for rule in field.rules]
