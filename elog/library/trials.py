"""Reads or fetches a wrapper's test inputs once, and runs any version of it on them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from elog.dom.document import is_absolute
from elog.errors import ElogError, LimitError
from elog.library.accuracy import USUAL_TESTS, Counts
from elog.library.health import Check, Health
from elog.library.inputs import EntryInputs
from elog.library.judging import MonitoredPage, judge, one_line
from elog.library.live import Patience, fetch_page
from elog.library.notices import Absence
from elog.limits import Limits
from elog.sources.files import read_page
from elog.sources.labels import label_path, read_labels
from elog.wrapper import Wrapper

Trial = Sequence[MonitoredPage | Check]
"""An input that gives no page has its verdict already."""


def gather(inputs: EntryInputs, patience: Patience, history: Iterable[Health]) -> Trial:
    """`history` has the newest first."""
    found = [*map(_saved, inputs.pages()), *(_live(url, patience) for url in inputs.urls())]
    usual = _usual_counts(
        {case.name for case in found if isinstance(case, MonitoredPage) and not case.is_labelled}, history
    )
    return [
        replace(case, earlier=usual.get(case.name, ())) if isinstance(case, MonitoredPage) else case for case in found
    ]


def run(wrapper: Wrapper, trial: Trial) -> tuple[Check, ...]:
    return tuple(judge(wrapper, case) if isinstance(case, MonitoredPage) else case for case in trial)


def untestable(name: str, error: object) -> Check:
    return Check(name, "error", "invalid", one_line(error))


def _saved(page: Path) -> MonitoredPage | Check:
    try:
        labels = read_labels(label_path(page)) if label_path(page).exists() else {}
        source = labels.get("_source")
        url = source if isinstance(source, str) and is_absolute(source) else None
        return MonitoredPage(page.name, replace(read_page(page, Limits()), url=url), labels)
    except ElogError as error:
        return untestable(page.name, error)


def _live(url: str, patience: Patience) -> MonitoredPage | Check:
    try:
        found = fetch_page(url, patience)
    except LimitError as error:
        return untestable(url, error.args[0])
    except ElogError as error:
        return untestable(url, error)
    if isinstance(found, Absence):
        return Check(url, "failure", found.state, one_line(found.reason))
    return MonitoredPage(url, found, is_live=True)


def _usual_counts(names: Collection[str], history: Iterable[Health]) -> dict[str, list[Counts]]:
    """Only the basic scan's successes count, or a broken wrapper would become the usual within a week."""
    usual: dict[str, list[Counts]] = {name: [] for name in names}
    for health in _since_accepted(history):
        if all(len(counts) >= USUAL_TESTS for counts in usual.values()):
            break
        for check in health.checks:
            is_trusted = check.state == "well" or (check.state == "recovered" and health.accepted)
            if is_trusted and check.input in usual and len(usual[check.input]) < USUAL_TESTS:
                usual[check.input].append(check.counts)
    return usual


def _since_accepted(history: Iterable[Health]) -> Iterator[Health]:
    for health in history:
        yield health
        if health.accepted:
            return
