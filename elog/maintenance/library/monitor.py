"""Tests a library's wrappers, repairs those that need recovery, records what it finds, and sends the alerts."""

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
from elog.io.inputs.files import write_whole
from elog.maintenance.library.entries import SETTINGS_FILE, LibraryEntry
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
from elog.maintenance.library.reports import as_html, summarise
from elog.maintenance.library.trials import MonitoredPage, Trial, gather, one_line, run, untestable
from elog.maintenance.repair.labels import RepairRefused
from elog.maintenance.repair.procedure import repair
from elog.text import counted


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
        repaired = ", and it was repaired" if now.repaired else ""
        return f"{now.wrapper}: {now.status}, {MEANINGS[now.state]}{repaired}{was}"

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
    entries = library.entries(names)
    if not entries:
        raise UsageError("there is no wrapper to test; add one with `elog library add` or `elog library pull`")
    with library.locked():
        for entry in entries:
            health = replace(_test(library, entry, registries, accept), accepted=accept)
            finding = _record(library, health, outcome.complaints)
            outcome.findings.append(finding)
            on_finding(finding)
        outcome.complaints += library.outbox.deliver()
        if html:
            try:
                write_whole(html, as_html(summarise(library, names)).encode(errors="replace"))
            except (ElogError, OSError) as error:
                outcome.complaints.append(f"the report was not written: {error}")
    outcome.complaints += sorted(library.history.newer)
    return outcome


def send_test_alert(folder: Path) -> list[str]:
    """Gives a complaint for each channel that failed."""
    library = Library(folder)
    if not library.channels:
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
    health = Health(entry.name, timestamp(), "", ())
    try:
        health = replace(health, version=entry.version())
        wrapper = entry.load(registries, allow_sql=library.allow_sql)
        trial = gather(entry.inputs, library.web, () if accept else library.history.newest_first(entry.name))
        if not trial:
            raise UsageError(f"it has no test input in {entry.inputs.folder}")
        health = replace(health, checks=run(wrapper, trial))
    except Exception as error:  # whatever one wrapper or its plugin does, the others are tested
        return replace(health, checks=(untestable(entry.name, _explained(error)),))
    if not library.auto_repair or all(check.state != "recovered" for check in health.checks):
        return health
    try:
        note = _auto_repair(entry, trial, health.checks, registries, library.allow_sql)
    except RepairRefused as refusal:
        return replace(health, repair=f"not repaired: {refusal}")
    except Exception as error:
        return replace(health, repair=f"not repaired: {one_line(_explained(error))}")
    return replace(health, repaired=True, repair=note)


def _auto_repair(
    entry: LibraryEntry, trial: Trial, checks: Sequence[Check], registries: Sequence[Registry], allow_sql: bool
) -> str:
    """Repair a wrapper that succeeds on some input only by recovery, and say what was done. Raises RepairRefused.

    The new version is made in a copy, and is only installed if it does as well on all the test inputs.
    """
    for check in checks:
        if check.state in AWAY:
            raise RepairRefused(f"a new version cannot be tested while {check.input} is {check.state}")
    # A page with even one value in doubt would teach the new version that mistake.
    sure = [(case, check) for case, check in zip(trial, checks, strict=True) if check.after == 1 and not check.reason]
    if not any(check.state == "recovered" for _, check in sure):
        raise RepairRefused("recovery got no page entirely right")
    pages = [(case.page, case.labels, case.page.url) for case, _ in sure if isinstance(case, MonitoredPage)]
    with tempfile.TemporaryDirectory(prefix="elog-") as scratch:
        draft = LibraryEntry(shutil.copytree(entry.folder, Path(scratch, entry.name)))
        version = draft.version()
        proposal = repair(draft.file, pages, params=draft.manifest.params, registry=registries)
        if proposal.refusal or not proposal.needed:
            raise RepairRefused(one_line(proposal.refusal or "the repair found nothing to change"))
        proposal.apply()
        pairs = list(zip(checks, run(draft.load(registries, allow_sql=allow_sql), trial), strict=True))
        for old, new in pairs:
            if STATES.index(new.state) > STATES.index(old.state) or (new.after or 0) < (old.after or 0):
                raise RepairRefused(f"the new version ({proposal.mode}) does worse on {old.input}")
        if not any(old.state == "recovered" and new.state == "well" for old, new in pairs):
            raise RepairRefused(f"the new version ({proposal.mode}) still needs recovery")
        if entry.version() != version:
            raise RepairRefused("the wrapper was edited meanwhile")
        kept = entry.install(draft.program())
    place = kept[0].relative_to(entry.folder.parents[1]).as_posix()  # the history travels to other machines
    return f"repaired ({proposal.mode}) as version {entry.version()}; the old one is kept in {place}"


def _explained(error: Exception) -> str:
    if isinstance(error, ProgramError):
        return f"{error.diagnostics[0].span}: {error.diagnostics[0].message}"
    return str(error) if isinstance(error, ElogError | OSError) else f"{type(error).__name__}: {error}"
