"""Reads or fetches a wrapper's test inputs once, and judges any version of it on them.

A page's accuracy is the share of its data that the wrapper got right: measured against labels, or else estimated.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

from elog.engine.dom.document import is_absolute
from elog.engine.dom.parser import decode
from elog.engine.model import Field, field_at
from elog.engine.notices import SEARCHED, notice_in
from elog.engine.page import RawPage
from elog.engine.runtime.records import Problem
from elog.errors import ElogError, LimitError
from elog.io.http.errors import FetchError
from elog.io.inputs.files import label_path, read_labels, read_page
from elog.io.web import Web
from elog.limits import Limits
from elog.maintenance.companions import found_in, linked_fields, without_fields
from elog.maintenance.library.entries import EntryInputs
from elog.maintenance.library.health import TARGET, Check, Health, MonitorVerdict, State
from elog.terminal import printable
from elog.text import clipped
from elog.wrappers.output.differences import PARTIAL, differences
from elog.wrappers.wrapper import Wrapper

Counts = Mapping[str, int]
_USUAL_TESTS = 7
"""How many of an input's latest successful tests say what is usual."""
# With fewer records, an optional field that they all had was luck.
_FEWEST_RECORDS = 10
_PART_OF_PRICE = re.compile(r"\.(amount|currency)$")
_WRONG = ("extra", "constraint")
_LOST = ("missing", "type", "orphan", "more")
_VALUE_PROBLEMS = (*_WRONG, *_LOST)
"""The codes of problems that cost single values, and say nothing against the rest."""
_MAX_REASON = 300


def _size(data: Any) -> int:
    """The values in it. A price is one."""
    count, pending = 0, [data]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, Mapping) and value.keys() != {"amount", "currency"}:
            pending += (inner for key, inner in value.items() if not key.startswith("_"))
        else:
            count += value is not None
    return count


def measured(labels: Mapping[str, Any], data: Mapping[str, Any]) -> float:
    """Right values, over the labelled values and the surplus ones."""
    lost: dict[str, int] = {}
    surplus = 0
    for difference in differences(labels, data):
        if difference.kind == "unexpected":
            surplus += _size(difference.actual)
        else:
            lost[_PART_OF_PRICE.sub("", difference.path)] = _size(difference.expected)
    expected = _size(labels)
    return max(0, expected - sum(lost.values())) / (expected + surplus) if expected + surplus else 1.0


def _estimated(data: Mapping[str, Any], problems: Sequence[Problem], unusually_absent: float) -> float:
    """Values without a problem, over those found and those known to be missing."""
    found, codes = _size(data), Counter[str]()
    for problem in problems:
        unlisted = re.search(r"\d+", problem.message) if problem.code == "more" else None
        codes[problem.code] += int(unlisted[0]) if unlisted else 1
    wrong, lost = (sum(codes[code] for code in kind) for kind in (_WRONG, _LOST))
    return max(0, found - wrong) / (found + lost + unusually_absent) if found else 0.0


def _fill_counts(fields: Sequence[Field], records: Sequence[Mapping[str, Any]], above: str = "") -> dict[str, int]:
    """For a list of records, their number; for any other field, how many of its parents have it."""
    counts = {}
    for field in fields:
        filled = [record[field.key] for record in records if record.get(field.key) not in (None, [])]
        items = [item for value in filled for item in value] if field.repeats else filled
        counts[above + field.key] = len(items if field.fields or not above else filled)
        if field.fields:
            counts |= _fill_counts(field.fields, [item for item in items if item], f"{above}{field.key}.")
    return counts


def _shortfalls(
    fields: Sequence[Field], counts: Counts, earlier: Sequence[Counts], *, recovered: bool
) -> Iterator[tuple[float, str]]:
    """What the model allows to be absent, but this input never lacked: about how many values, and which.

    Pages change their content every day, so only a fall to under half of the least so far counts. Recovery gets no
    such allowance, since a repair would learn to miss the records that it missed.
    """
    for field in fields:
        past, now = [own[field.key] for own in earlier if field.key in own], counts[field.key]
        if field.repeats and past and now < min(past) / (1 if recovered else 2):
            values = (median(past) - now) * max(1, len(field.fields))
            yield values, f"{field.key}: {now} found, where there are usually {median(past):g}"
        yield from _rarely_filled(field, field.key, counts, earlier)


def _rarely_filled(parent: Field, above: str, counts: Counts, earlier: Sequence[Counts]) -> Iterator[tuple[float, str]]:
    for field in parent.fields:
        key = f"{above}.{field.key}"
        past = [own for own in earlier if key in own and own.get(above)]
        if (not field.required or field.default is not None) and sum(own[above] for own in past) >= _FEWEST_RECORDS:
            expected = min(own[key] / own[above] for own in past) * counts[above]
            # A field that most records had is missed at once; a rare one, such as a sale price, comes and goes.
            if expected >= max(3, counts[above] / 2) and counts[key] < expected / 2:
                usual = f"where there are usually {expected:.0f}"
                yield expected - counts[key], f"{key}: {counts[key]} found in {counts[above]} records, {usual}"
        yield from _rarely_filled(field, key, counts, earlier)


@dataclass(frozen=True, slots=True)
class MonitoredPage:
    """A test input, read or fetched once, so that several versions of a wrapper meet the same page."""

    name: str
    page: RawPage
    labels: Mapping[str, Any]
    is_live: bool = False
    earlier: Sequence[Counts] = ()

    @property
    def values(self) -> dict[str, Any]:
        """The labels without notes and reserved keys, but for the one that says how to compare them."""
        values = {key: value for key, value in self.labels.items() if not key.startswith("_")}
        return {**values, PARTIAL: True} if values and self.labels.get(PARTIAL) is True else values


def one_line(text: object) -> str:
    return clipped(printable(" ".join(str(text).split())), _MAX_REASON)


def _judge(wrapper: Wrapper, case: MonitoredPage) -> Check:
    unseen = linked_fields(wrapper)
    if unseen and all((field.key,) in unseen for field in wrapper.model.fields):
        return untestable(case.name, "all its data comes from linked pages, and a test follows no links")
    result, case = wrapper.extract(case.page), replace(case, labels=without_fields(case.labels, unseen))
    if case.labels.get("_status", "success") != "success":  # a page that the wrapper must not accept
        found = differences(case.labels, {**result.data, "_status": result.status})
        return Check(case.name, "failure", "broken", _summary(found)) if found else Check(case.name, "success", "well")
    # Links are not followed: a test covers the page that it names.
    problems = [problem for problem in result.problems if problem.code not in ("document", "barren", "unavailable")]
    problems = [problem for problem in problems if not field_at(problem.field, unseen)]
    basic = wrapper.extract(case.page, recover=False) if result.recovered else result
    # Recovery also runs on a doubt, and may only confirm the basic scan. Then there is nothing to repair.
    was_needed = (basic.data, basic.status) != (result.data, result.status)
    has_stopped = result.status == "error" and any(problem.code not in _VALUE_PROBLEMS for problem in problems)
    counts: Counts = {}
    reasons: Sequence[object]
    if case.values:
        before, after = measured(case.values, basic.data), measured(case.values, result.data)
        reasons = [*(problems if has_stopped else ()), *differences(case.values, result.data)] or problems
    else:
        counts = _fill_counts(wrapper.model.fields, [found_in(result)])
        absent = list(_shortfalls(wrapper.model.fields, counts, case.earlier, recovered=was_needed))
        is_trusted = all(problem.code in (*_VALUE_PROBLEMS, "count") for problem in problems)
        after = _estimated(found_in(result), problems, sum(values for values, _ in absent)) if is_trusted else 0.0
        before = after * measured(result.data, basic.data) if result.recovered else after
        reasons = [*problems, *(text for _, text in absent)]
        if not (reasons or after):
            reasons = ["nothing was found"]
    # The 98% rule. Unlike a result's status, it weighs accuracy, and lets a few values in a long list go.
    verdict: MonitorVerdict = "failure"
    state: State = "broken"
    if has_stopped or (result.recovered and after < TARGET):
        verdict = "error"
    elif after >= TARGET and all(map(_is_minor, problems)):
        verdict, state = "success", "recovered" if was_needed else "well"
    outage = error_page(case) if state == "broken" and after < 0.5 else None
    check = Check(case.name, verdict, state, _summary(reasons), _rounded(before), _rounded(after))
    return outage or replace(check, estimated=not case.values, recovered=result.recovered, counts=counts)


def _is_minor(problem: Problem) -> bool:
    """A value lost in one of many records. A field of the page itself, or a designer's constraint, is never one."""
    is_in_list = problem.code in ("orphan", "more") or "[" in (problem.field or "")
    return is_in_list and problem.code in _VALUE_PROBLEMS and problem.code != "constraint"


def error_page(case: MonitoredPage) -> Check | None:
    """For a live page that gave no data, and is a site's error or bot check."""
    if not case.is_live:
        return None
    markup = decode(case.page.content[:SEARCHED], case.page.content_type, is_xml=False)
    if not markup.strip():
        return Check(case.name, "failure", "down", "the page is empty")
    notice = notice_in(markup)
    if notice is None:
        return None
    reason = f'the page says "{notice.heading}"' if notice.heading else "the page is a check for bots"
    return Check(case.name, "failure", notice.trouble, one_line(reason))


def _summary(reasons: Sequence[object]) -> str:
    more = f" (and {len(reasons) - 1} more)" if len(reasons) > 1 else ""
    return one_line(reasons[0]) + more if reasons else ""


def _rounded(share: float) -> float:
    """Down, so that it stays on its side of the target and of 1."""
    return int(share * 10_000 + 1e-6) / 10_000


Trial = Sequence[MonitoredPage | Check]
"""An input that gives no page has its verdict already."""


def gather(inputs: EntryInputs, web: Web, history: Iterable[Health]) -> Trial:
    """`history` has the newest first."""
    found = [*map(_saved, inputs.pages()), *(_live(url, web) for url in inputs.urls())]
    unlabelled = {case.name for case in found if isinstance(case, MonitoredPage) and not case.values}
    usual = _usual_counts(unlabelled, history)
    return [replace(one, earlier=usual.get(one.name, ())) if isinstance(one, MonitoredPage) else one for one in found]


def run(wrapper: Wrapper, trial: Trial) -> tuple[Check, ...]:
    return tuple(_judge(wrapper, case) if isinstance(case, MonitoredPage) else case for case in trial)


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


def _live(url: str, web: Web) -> MonitoredPage | Check:
    try:
        with web.open() as client:
            return MonitoredPage(url, client.get(url), {}, is_live=True)
    except FetchError as error:
        return Check(url, "failure", error.trouble, one_line(error))
    except LimitError as error:
        return untestable(url, error.args[0])
    except ElogError as error:
        return untestable(url, error)


def _usual_counts(names: Collection[str], history: Iterable[Health]) -> dict[str, list[Counts]]:
    """Only the basic scan's successes count, or a broken wrapper would become the usual within a week."""
    usual: dict[str, list[Counts]] = {name: [] for name in names}
    for health in history:
        if all(len(counts) >= _USUAL_TESTS for counts in usual.values()):
            break
        for check in health.checks:
            is_trusted = check.state == "well" or (check.state == "recovered" and health.accepted)
            if is_trusted and check.input in usual and len(usual[check.input]) < _USUAL_TESTS:
                usual[check.input].append(check.counts)
        if health.accepted:
            break
    return usual
