"""Gives a wrapper's test on one page its status, by the 98% rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from elog.library.accuracy import VALUE_PROBLEMS, Counts, estimated, fill_counts, measured, shortfalls
from elog.library.health import TARGET, Check
from elog.library.notices import notice_in
from elog.output.differences import differences
from elog.output.records import Problem
from elog.page import RawPage
from elog.phrases import clipped
from elog.result import Result, Status
from elog.terminal import printable
from elog.wrapper import Wrapper

_MAX_REASON = 300


@dataclass(frozen=True, slots=True)
class MonitoredPage:
    """A test input, read or fetched once, so that several versions of a wrapper meet the same page."""

    name: str
    page: RawPage
    labels: Mapping[str, Any] | None = None
    is_live: bool = False
    earlier: Sequence[Counts] = ()

    @property
    def is_labelled(self) -> bool:
        return any(not key.startswith("_") for key in self.labels or ())


def one_line(text: object) -> str:
    line = printable(" ".join(str(text).split()))
    return clipped(line, _MAX_REASON)


def judge(wrapper: Wrapper, case: MonitoredPage) -> Check:
    result = wrapper.extract(case.page)
    # Links are not followed: a test covers the page that it names.
    problems = [problem for problem in result.problems if problem.code != "document"]
    if (case.labels or {}).get("_status", "success") != "success":
        return _as_refusal(case, result)
    basic = wrapper.extract(case.page, recover=False) if result.recovered else result
    # Recovery also runs on a doubt, and may only confirm the basic scan. Then there is nothing to repair.
    was_needed = (basic.data, basic.status) != (result.data, result.status)
    has_stopped = result.status == "error" and any(problem.code not in VALUE_PROBLEMS for problem in problems)
    counts: Counts = {}
    if case.labels and case.is_labelled:
        labels = {key: value for key, value in case.labels.items() if not key.startswith("_")}
        before, after = measured(labels, basic.data), measured(labels, result.data)
        reasons = [*map(str, problems if has_stopped else ()), *map(str, differences(labels, result.data))]
        reasons = reasons or list(map(str, problems))
    else:
        counts = fill_counts(wrapper._model.fields, [result.data])
        absent = list(shortfalls(wrapper._model.fields, counts, case.earlier, recovered=was_needed))
        is_trusted = all(problem.code in (*VALUE_PROBLEMS, "count") for problem in problems)
        after = estimated(result.data, problems, sum(values for values, _ in absent)) if is_trusted else 0.0
        before = after * measured(result.data, basic.data) if result.recovered else after
        reasons = [*map(str, problems), *(text for _, text in absent)] or ["nothing was found"] * (not after)
    status = _status(has_stopped, result.recovered, after, problems)
    check = Check(
        case.name,
        status,
        "broken" if status != "success" else "recovered" if was_needed else "well",
        _summary(reasons),
        _rounded(before),
        _rounded(after),
        estimated=not case.is_labelled,
        recovered=result.recovered,
        counts=counts,
    )
    if case.is_live and status != "success" and after < 0.5 and (notice := notice_in(case.page)):
        return Check(case.name, "failure", notice.state, one_line(notice.reason))
    return check


def _status(has_stopped: bool, recovered: bool, accuracy: float, problems: Sequence[Problem]) -> Status:
    if has_stopped or (recovered and accuracy < TARGET):
        return "error"
    return "success" if accuracy >= TARGET and all(map(_is_slip, problems)) else "failure"


def _is_slip(problem: Problem) -> bool:
    """A value lost in one of many records. A field of the page itself, or a designer's constraint, is never one."""
    is_in_list = problem.code in ("orphan", "more") or "[" in (problem.field or "")
    return is_in_list and problem.code in VALUE_PROBLEMS and problem.code != "constraint"


def _as_refusal(case: MonitoredPage, result: Result) -> Check:
    """A page that is labelled as one that the wrapper must not accept."""
    check = Check(case.name, "success", "well")
    if found := differences(case.labels or {}, {**result.data, "_status": result.status}):
        return replace(check, status="failure", state="broken", reason=_summary(list(map(str, found))))
    return check


def _summary(reasons: Sequence[str]) -> str:
    more = f" (and {len(reasons) - 1} more)" if len(reasons) > 1 else ""
    return one_line(reasons[0]) + more if reasons else ""


def _rounded(share: float) -> float:
    """Down, so that it stays on its side of the target and of 1."""
    return int(share * 10_000 + 1e-6) / 10_000
