"""Tests a library's wrappers, records what it finds, and sends the alerts."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from elog.engine.builtins.registry import Registry
from elog.engine.diagnostics import ProgramError
from elog.errors import ElogError, UsageError
from elog.io.alerts import Alert
from elog.maintenance.library.entries import LibraryEntry
from elog.maintenance.library.folder import Library
from elog.maintenance.library.health import (
    AWAY,
    MEANINGS,
    STATES,
    STATUSES,
    Check,
    Health,
    as_record,
    details,
    timestamp,
)
from elog.maintenance.library.reports import summarise, write_html
from elog.maintenance.library.settings import SETTINGS_FILE
from elog.maintenance.library.trials import MonitoredPage, Trial, gather, one_line, run, untestable
from elog.maintenance.repair.procedure import repair
from elog.text import counted

# Automatic repair. The new version is made in a copy, and must earn its place on all the test inputs.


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


# Tests a library's wrappers, records what it finds, and sends the alerts.


@dataclass(frozen=True, slots=True)
class MonitorFinding:
    health: Health
    previous: Health | None

    @property
    def is_news(self) -> bool:
        """A repair is a new version, so it is news even if the state is as before."""
        return self.health.repaired or self.health.state != (self.previous.state if self.previous else "well")

    @property
    def headline(self) -> str:
        now, previous = self.health, self.previous
        was = f" (was {previous.state})" if previous and previous.state != now.state else ""
        return f"{now.wrapper}: {now.status}, {MEANINGS[now.state]}{', and it was repaired' * now.repaired}{was}"

    def as_alert(self) -> Alert:
        data = as_record(self.health) | {"previous": self.previous.state if self.previous else None}
        return Alert("wrapper", self.health.time, self.headline, details(self.health), data)


@dataclass(slots=True)
class MonitorOutcome:
    findings: list[MonitorFinding] = field(default_factory=list)
    complaints: list[str] = field(default_factory=list)
    """About the monitor's own work, such as an alert that was not sent."""

    def summary(self) -> str:
        statuses = Counter(finding.health.status for finding in self.findings)
        counts = ", ".join(f"{statuses[status]} {status}" for status in STATUSES if statuses[status])
        return f"{counted(len(self.findings), 'wrapper')}: {counts}"


def monitor(
    folder: Path,
    names: Sequence[str] = (),
    *,
    registries: Sequence[Registry] = (),
    accept: bool = False,
    html: Path | None = None,
    on_finding: Callable[[MonitorFinding], None] = lambda _: None,
) -> MonitorOutcome:
    """One whole run over these wrappers and bundles, or over all. It prints nothing, and blocks: call it in a thread.

    Raises an ElogError only if it cannot start: UsageError, or BusyError while another run is under way.
    """
    library, outcome = Library(folder), MonitorOutcome()
    if not (entries := library.entries(names)):
        raise UsageError("there is no wrapper to test; add one with `elog library add` or `elog library pull`")
    with library.locked():
        for entry in entries:
            health = replace(_test(library, entry, registries, accept), accepted=accept)
            outcome.findings.append(finding := _record(library, health, outcome.complaints))
            on_finding(finding)
        outcome.complaints += library.outbox.deliver()
        if html:
            try:
                write_html(summarise(library, names), html)
            except (ElogError, OSError) as error:
                outcome.complaints.append(f"the report was not written: {error}")
    outcome.complaints += sorted(library.history.newer)
    return outcome


def send_test_alert(folder: Path) -> list[str]:
    """Gives a complaint for each channel that failed."""
    library = Library(folder)
    if not library.settings.channels:
        raise UsageError(f"{library.folder / SETTINGS_FILE} has neither [alerts.webhook] nor [alerts.email]")
    with library.locked():
        library.outbox.put(Alert("test", timestamp(), "a test of the monitor's alerts"))
        return library.outbox.deliver()


def _record(library: Library, health: Health, complaints: list[str]) -> MonitorFinding:
    finding = MonitorFinding(health, None)
    try:
        finding = MonitorFinding(health, library.history.latest(health.wrapper))
        # The alert first: after a crash between the two, it is sent twice and not never.
        if finding.is_news:
            library.outbox.put(finding.as_alert())
        library.history.append(health)
    except OSError as error:
        complaints.append(f"the test of {health.wrapper} was not recorded: {error}")
    return finding


def _test(library: Library, entry: LibraryEntry, registries: Sequence[Registry], accept: bool) -> Health:
    settings, health = library.settings, Health(entry.name, timestamp(), "", ())
    try:
        health = replace(health, version=entry.version())
        wrapper = entry.load(registries, allow_sql=settings.allow_sql)
        trial = gather(entry.inputs, settings.patience, () if accept else library.history.newest_first(entry.name))
        if not trial:
            raise UsageError(f"it has no test input in {entry.inputs.folder}")
        health = replace(health, checks=run(wrapper, trial))
    except Exception as error:  # whatever one wrapper or its plugin does, the others are tested
        return replace(health, checks=(untestable(entry.name, _explained(error)),))
    if not settings.auto_repair or all(check.state != "recovered" for check in health.checks):
        return health
    try:
        repaired, note = heal(entry, trial, health.checks, registries, allow_sql=settings.allow_sql)
    except Exception as error:
        repaired, note = False, f"not repaired: {one_line(_explained(error))}"
    return replace(health, repaired=repaired, repair=note)


def _explained(error: Exception) -> str:
    if isinstance(error, ProgramError):
        return f"{error.diagnostics[0].span}: {error.diagnostics[0].message}"
    return str(error) if isinstance(error, ElogError | OSError) else f"{type(error).__name__}: {error}"
