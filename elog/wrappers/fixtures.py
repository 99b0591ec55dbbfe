"""Compares a wrapper's output with the `page.json` beside each page, or records it there."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from elog.errors import InputError
from elog.io.inputs.arguments import Input, iter_inputs
from elog.io.inputs.files import label_path, read_labels, write_whole
from elog.limits import Limits
from elog.wrappers.output.differences import PARTIAL, Difference, differences
from elog.wrappers.output.serialization import to_json
from elog.wrappers.result import Result

Verdict = Literal["passed", "failed", "unchecked", "created", "updated", "unchanged", "skipped"]
_RUN_KEYS = ("_source", "_status", "_problems", "_recovered", "_evidence")


@dataclass(frozen=True, slots=True)
class FixtureOutcome:
    page: str
    verdict: Verdict
    differences: Sequence[Difference] = ()
    notes: Sequence[str] = ()

    @property
    def is_good(self) -> bool:
        return self.verdict not in ("failed", "unchecked", "skipped")


def pages_to_test(arguments: Sequence[str], limits: Limits) -> Iterator[Input]:
    """A shell's `pages/*` also names the label files, which are left out."""
    labels = {label_path(Path(name)) for name in arguments if Path(name).suffix not in ("", ".json")}
    return iter_inputs([name for name in arguments if Path(name) not in labels], limits)


def check(page: Input, result: Result, cache: Path | None = None) -> FixtureOutcome:
    try:
        path = _label_file(page, cache)
        if not os.path.lexists(path):
            raise InputError(f"there is no {path}; write it, or record the output with --update")
        labels = read_labels(path)
        if all(key.startswith("_") and key != "_status" for key in labels):
            raise InputError(f"{path} labels nothing")
    except InputError as error:
        return FixtureOutcome(page.name, "unchecked", notes=[str(error)])
    if result.status == "error" and labels.get("_status") != "error":
        return FixtureOutcome(page.name, "failed", notes=_problems(result))
    found = differences(labels, result.to_dict())
    is_as_labelled = not found and "_status" in labels
    return FixtureOutcome(
        page.name, "failed" if found else "passed", found, [] if is_as_labelled else _problems(result)
    )


def update(page: Input, result: Result, cache: Path | None = None) -> FixtureOutcome:
    """A file that cannot be read is kept: it may be one typo away from good labels."""
    try:
        path = _label_file(page, cache)
        old = read_labels(path) if os.path.lexists(path) else None
    except InputError as error:
        return FixtureOutcome(page.name, "skipped", notes=[str(error)])
    if result.status == "error":
        if old and old.get("_status") == "error" and not differences(old, result.to_dict()):
            return FixtureOutcome(page.name, "unchanged")
        return FixtureOutcome(page.name, "skipped", notes=_problems(result))
    new = _labels_for(result, old or {})
    found = differences(old or {}, new)
    if old is not None and not found and new.keys() <= old.keys() and not differences(new, old):
        return FixtureOutcome(page.name, "unchanged")
    try:
        write_whole(path, (to_json(new, indent=True) + "\n").encode())
    except OSError as error:
        return FixtureOutcome(page.name, "skipped", notes=[f"{path} cannot be written: {error.strerror}"])
    return FixtureOutcome(page.name, "created" if old is None else "updated", found, _problems(result))


def _label_file(page: Input, cache: Path | None) -> Path:
    if isinstance(page.origin, str) and cache:
        return label_path(cache)
    if isinstance(page.origin, Exception):
        raise InputError(str(page.origin))
    if not isinstance(page.origin, Path):
        raise InputError("a page from an archive or a pipe has no page.json beside it")
    if not page.origin.exists():
        raise InputError(f"{page.origin}: no such file")
    if page.origin.suffix.lower() == ".json":
        raise InputError("a .json file holds labels; name the page beside it")
    return label_path(page.origin)


def _labels_for(result: Result, old: dict[str, Any]) -> dict[str, Any]:
    """Without `_source`, which changes with the working folder. The user's own notes stay."""
    notes = {key: value for key, value in old.items() if key.startswith("_") and key not in (*_RUN_KEYS, PARTIAL)}
    status = {"_status": result.status} if result.status != "success" or "_status" in old else {}
    return {**result.data, **status, **notes}


def _problems(result: Result) -> list[str]:
    if not result.problems:
        return []
    more, why = len(result.problems) - 1, result.to_dict()["_problems"][0].get("why")
    first = f"{result.status}: {result.problems[0]}" + (f" (and {more} more)" if more else "")
    return [first, f"why: {why}"] if why else [first]
