"""The job form. The file's text is the one truth: the browser sends it with each call, and the form only changes it."""

import tomllib
from dataclasses import dataclass
from itertools import islice
from typing import Any

from elog.errors import ElogError, UsageError
from elog.jobs import check_job
from elog.jobs.editing import edited
from elog.jobs.reach import runs_code
from elog.loading import WRAPPER_SUFFIXES, is_companion
from elog.sources.settings import SettingError
from elog.ui.job_files import JobFiles
from elog.ui.plain import plain

_MOST_LISTED = 1000


@dataclass(frozen=True, slots=True)
class Change:
    keys: tuple[Any, ...]
    value: Any = None


@dataclass(frozen=True)
class Forms:
    _files: JobFiles

    def open_job(self, file: str | None = None) -> dict[str, Any]:
        """With the files that the form can offer."""
        workspace = self._files.workspace
        wrappers = (name for name in workspace.files(WRAPPER_SUFFIXES) if not is_companion(workspace.path(name)))
        return {
            **(plain(workspace.read(_job_file(file))) if file else {"text": "", "version": None}),
            "wrappers": list(islice(wrappers, _MOST_LISTED)),
            "tables": list(islice(workspace.files((".csv", ".xlsx")), _MOST_LISTED)),
        }

    def edit_job(self, file: str, text: str, changes: tuple[Change, ...] = ()) -> dict[str, Any]:
        """The new text, its values unless it is no TOML, and either its first fault or what a run would do."""
        for change in changes:
            text = edited(text, change.keys, change.value)
        answer: dict[str, Any] = {"text": text, "values": None, "fault": None, "checked": None}
        try:
            answer["values"] = _values(text)
            self._files.confine_all(job := self._files.read(file, text))
            answer["checked"] = None if runs_code(job) else plain(check_job(job))
        except (ElogError, OSError) as error:
            key, message = (error.key, error.complaint) if isinstance(error, SettingError) else (None, str(error))
            answer["fault"] = {"key": key, "message": self._files.workspace.relative(message)}
        return answer

    def save_job(self, file: str, text: str, version: str | None = None) -> dict[str, str]:
        workspace = self._files.workspace
        return {
            "version": workspace.write(_job_file(file), text, version),
            "file": workspace.name(workspace.path(file)),
        }


def _job_file(name: str) -> str:
    if not name.lower().endswith(".toml"):
        raise UsageError("the name of a job file ends in .toml")
    return name


def _values(text: str) -> Any:
    try:
        return plain(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"this is not valid TOML: {error}") from None
