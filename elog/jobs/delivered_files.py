"""Where a `[[deliver]]` puts its file, and whether it may replace what is there."""

import mmap
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from elog.errors import ElogError
from elog.io.inputs.arguments import is_output
from elog.io.inputs.files import read_text
from elog.io.settings import SettingsTable
from elog.jobs.job import Job, read_job
from elog.wrappers.sites.params import Template

_VARYING = {name: f"{{{name}}}" for name in ("run", "date", "time")}
_VISITORS = ".elog-jobs"
"""Lists the job files that deliver into its folder from elsewhere, a line each."""
_JSON_STATUS = re.compile(rb'"_source": "(?:[^"\\]|\\.)*", "_status": "(?:success|failure|error)"')
_EMPTY_XML = re.compile(rb'<\?xml[^>]*>\s*<records xmlns:xsi="[^"]*">\s*</records>\s*')


@dataclass(frozen=True, slots=True)
class DeliveredFile:
    job: Job
    settings: SettingsTable
    name: Template

    @classmethod
    def parse(cls, job: Job, settings: SettingsTable) -> "DeliveredFile":
        name = Template.parse(settings, "file")
        settings.path("file")
        if not set(name.names) <= {"job", *_VARYING}:
            settings.fail("file", f"can hold only {', '.join(['{job}', *_VARYING.values()])}")
        return cls(job, settings, name)

    def path(self, **parts: str) -> Path:
        """A part that is not given stays in its braces."""
        return self.job.file.parent / self.name.fill({"job": self.job.name} | _VARYING | parts)

    def check(self) -> None:
        """As far as can be known before a run. Raises UsageError."""
        self._check(self.path(date=f"{datetime.now():%Y-%m-%d}"))

    def claim(self, run: int, started: datetime) -> Path:
        """A run's path, checked again and with its folder made. Raises UsageError."""
        local = started.astimezone()
        path = self.path(run=str(run), date=f"{local:%Y-%m-%d}", time=f"{local:%H%M%S}")
        self._check(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        own, folder = _real(self.job.file), self._fixed_folder()
        if not folder.is_relative_to(own.parent) and own not in _visitors(folder):
            with suppress(OSError), (folder / _VISITORS).open("ab") as visitors:
                visitors.write(f"{own}\n".encode(errors="replace"))
        return path

    def _check(self, path: Path) -> None:
        if self.job.owns(path):
            self.settings.fail("file", "would overwrite a file that the job reads")
        own = _real(self.path())
        for other in delivered_by(self.job):
            if other.settings.keys < self.settings.keys and _real(other.path()) == own:
                self.settings.fail("file", "is that of an earlier delivery")
        for job in self._other_jobs():
            if any(_real(other.path()) == own for other in delivered_by(job)):
                self.settings.fail("file", f"is also delivered by {job.file}; give each job a file of its own")
        if os.path.exists(path) and not _is_replaceable(path):
            self.settings.fail("file", f"would overwrite {path}, which is not Elog's output; move it, or name another")

    def _other_jobs(self) -> Iterator[Job]:
        """Those beside this one, those in or above the file's folder, and those that have left word there."""
        own, folder = _real(self.job.file), self._fixed_folder()
        places = filter(self._may_read, {own.parent, folder, *folder.parents})
        near = [file for place in places for file in _toml_files(place)]
        visitors = _visitors(folder) if self._may_read(folder / _VISITORS) else []
        for file in filter(self._may_read, sorted({*map(_real, near), *visitors} - {own})):
            with suppress(ElogError):  # no job, or one that cannot run
                if os.path.isfile(file):
                    yield read_job(file)

    def _may_read(self, path: Path) -> bool:
        return self.job.confined_to is None or _real(path).is_relative_to(self.job.confined_to)

    def _fixed_folder(self) -> Path:
        """The innermost that is the same for every run."""
        folders = _real(self.path()).parents
        return next(folder for folder in folders if not any(part in str(folder) for part in _VARYING.values()))


def delivered_by(job: Job) -> Iterator[DeliveredFile]:
    with suppress(ElogError):
        yield from (DeliveredFile.parse(job, own) for own in job.settings.tables("deliver") if "file" in own.values)


def _toml_files(folder: Path) -> list[Path]:
    try:
        return list(folder.glob("*.toml"))
    except OSError:
        return []


def _visitors(folder: Path) -> list[Path]:
    try:
        return list(map(Path, read_text(folder / _VISITORS).splitlines()))
    except ElogError:
        return []


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_replaceable(path: Path) -> bool:
    """Whether it is empty or Elog's output. Of JSON Lines, the first line tells."""
    if not path.is_file():
        return False
    if not path.stat().st_size or is_output(str(path)):
        return True
    with suppress(OSError), path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        is_json = data[:1] == b"{" and _JSON_STATUS.search(data, 0, data.find(b"\n")) is not None
        return is_json or _EMPTY_XML.fullmatch(data) is not None
    return False
