"""Tests a library's wrappers, records what it finds, and queues the alerts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from elog.builtins.registry import Registry
from elog.diagnostics import ProgramError
from elog.errors import ElogError, UsageError
from elog.library.alerts import is_news
from elog.library.entries import Entry
from elog.library.folder import Library
from elog.library.healing import heal
from elog.library.health import Health
from elog.library.history import timestamp
from elog.library.judging import one_line
from elog.library.trials import gather, run, untestable


@dataclass(frozen=True, slots=True)
class Finding:
    health: Health
    previous: Health | None

    @property
    def is_news(self) -> bool:
        return is_news(self.health, self.previous)


@dataclass(frozen=True, slots=True)
class Complaint:
    """About the monitor's own work: a record that was not written, or an alert that was not sent."""

    text: str


def monitor(
    library: Library, names: Sequence[str] = (), *, registries: Sequence[Registry] = (), accept: bool = False
) -> Iterator[Finding | Complaint]:
    """Gives each finding once it is recorded. Raises BusyError if another run is under way."""
    if not (entries := library.entries(names)):
        raise UsageError("there is no wrapper to test; add one with `elog library add` or `elog library pull`")
    with library.locked():
        for entry in entries:
            finding = Finding(replace(_test(library, entry, registries, accept), accepted=accept), None)
            try:
                finding = replace(finding, previous=library.history.latest(entry.name))
                # The alert first: after a crash between the two, it is sent twice and not never.
                if finding.is_news:
                    library.outbox.put(finding.health, finding.previous)
                library.history.append(finding.health)
            except OSError as error:
                yield Complaint(f"the test of {entry.name} was not recorded: {error}")
            yield finding
        yield from map(Complaint, library.outbox.deliver())


def _test(library: Library, entry: Entry, registries: Sequence[Registry], accept: bool) -> Health:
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
