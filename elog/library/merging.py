"""Merges the central library's copy of a wrapper with the client's, against what was pulled last."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from elog.errors import ElogError
from elog.library.entries import LibraryEntry
from elog.library.folder import Library
from elog.library.health import Check, mean, percent
from elog.library.inputs import EntryInputs
from elog.library.judging import MonitoredPage, one_line
from elog.library.notices import notice_in
from elog.library.programs import fingerprint, needs_of
from elog.library.pulled import Base
from elog.library.trials import Trial, gather, run

Side = Literal["central", "local"]
SIDES: tuple[Side, ...] = ("central", "local")


@dataclass(frozen=True, slots=True)
class Merge:
    wrapper: str
    outcome: str
    notes: Sequence[str] = ()
    failed: bool = False


class _Score(NamedTuple):
    """The greater is the better."""

    successes: int
    after: float
    without_recovery: int
    before: float

    @classmethod
    def of(cls, checks: Sequence[Check]) -> "_Score":
        return cls(
            sum(check.status == "success" for check in checks),
            mean(check.after for check in checks) or 0,
            sum(check.state == "well" for check in checks),
            mean(check.before for check in checks) or 0,
        )

    def describe(self, inputs: int) -> str:
        successes = f"succeeds on {self.successes} of {inputs} test inputs, {self.without_recovery} without recovery"
        return f"{successes}; accuracy {percent(self.after)}"


def base_of(central: LibraryEntry) -> Base:
    pages = {name: fingerprint(files) for name, files in central.inputs.saved().items()}
    return Base(central.version(), pages, central.inputs.urls())


def merge(library: Library, central: LibraryEntry, base: Base | None, prefer: Side | None) -> Merge:
    """`base` is None for a wrapper that was never pulled."""
    local, theirs = library.entry(central.name), central.version()
    if not local.folder.exists():
        local.create({**central.program(), **central.inputs.everything()})
        return Merge(local.name, f"is new, as version {theirs}")
    ours = local.version()
    if not base and ours != theirs and not prefer:
        advice = "rename its folder, or choose with --prefer"
        return Merge(local.name, f"is not pulled: this library has its own wrapper of that name; {advice}", failed=True)
    base = base or Base()
    notes = list(_merge_inputs(local.inputs, central.inputs, base))
    if ours == theirs:
        return Merge(local.name, "is up to date", notes)
    if prefer != "central" and theirs == base.version:
        return Merge(local.name, "keeps its local changes, as the central version has not changed", notes)
    winner: Side | None
    if prefer or ours == base.version:
        winner, outcome = prefer or "central", "is updated" if prefer != "local" else "keeps the local version"
    else:
        winner, scores = _compare(library, local, central)
        notes += scores
        outcome = f"has changed on both sides, and {_VERDICTS[winner]}"
    if winner == "central":
        notes += [f"the local version is kept in {folder}" for folder in local.install(central.program())]
    else:
        notes += [f"the central version is kept in {local.set_aside(central.program(), f'central-{theirs}')}"]
    return Merge(local.name, outcome, notes, failed=winner is None)


_VERDICTS: dict[Side | None, str] = {
    "central": "the central version is taken, as it does at least as well",
    "local": "the local version stays, as it does better",
    None: "the local version stays for now; pull again later, or choose with --prefer",
}


def _compare(library: Library, local: LibraryEntry, central: LibraryEntry) -> tuple[Side | None, list[str]]:
    """A tie goes to the central version, which people have checked."""
    if any(needs_of(entry.file, entry.folder).runs_sql for entry in (local, central)):
        return None, ["they cannot be compared, as a pull runs no SQL"]
    wrappers = {}
    for side, entry in zip(SIDES, (central, local), strict=True):
        try:
            wrappers[side] = entry.load()
        except ElogError:
            return None, [f"they cannot be compared: the {side} version is not valid, or needs a plugin"]
    trial = gather(local.inputs, library.settings.patience, library.history.newest_first(local.name))
    if obstacle := _obstacle(trial):
        return None, [f"they cannot be compared: {obstacle}"]
    scores = {side: _Score.of(run(wrapper, trial)) for side, wrapper in wrappers.items()}
    told = [f"{side}: {score.describe(len(trial))}" for side, score in scores.items()]
    if not any(score.after or score.successes for score in scores.values()):
        return None, ["they cannot be compared: neither gets any data from the test inputs"]
    return "central" if scores["central"] >= scores["local"] else "local", told


def _obstacle(trial: Trial) -> str | None:
    """Saved pages alone would favour the version from before the site changed."""
    for case in trial:
        if isinstance(case, MonitoredPage):
            if case.is_live and (notice := notice_in(case.page)) and notice.state != "gone":
                return f"{case.name}: {one_line(notice.reason)}"
        elif case.state != "gone":
            return f"{case.input}: {case.reason}"
    return None


def _merge_inputs(local: EntryInputs, central: EntryInputs, base: Base) -> Iterator[str]:
    ours, theirs, changed = local.saved(), central.saved(), 0
    urls, own_urls = central.urls(), local.urls()
    for name in sorted({*theirs, *base.pages}):
        here, there = (fingerprint(side[name]) if name in side else None for side in (ours, theirs))
        if there in (here, base.pages.get(name)):
            continue
        if here == base.pages.get(name):
            local.put(theirs.get(name, {}), in_place_of=ours.get(name, {}))
            changed += 1
        else:
            yield f"the test input {name.removesuffix('.json')} has changed on both sides, and stays as it is here"
    local.change_urls([url for url in urls if url not in base.urls], set(base.urls) - set(urls))
    if changed := changed + len(set(own_urls) ^ set(local.urls())):
        yield f"test inputs added, changed or removed: {changed}"
