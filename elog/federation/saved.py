"""A saved query: a job file with a `[search]`, which `elog search` also reads."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from elog.errors import UsageError
from elog.federation.answers import SourceReport
from elog.io.settings import SettingsTable
from elog.wrappers.output.serialization import plain_text
from elog.wrappers.sites.queries import parse_condition


@dataclass(frozen=True, slots=True)
class SavedQuery:
    file: Path
    """The search file."""
    query: str
    sources: Sequence[str] = ()
    timeout: float | None = None

    @classmethod
    def parse(cls, table: SettingsTable) -> "SavedQuery":
        table.allow("file", "query", "sources", "timeout")
        parse_condition(table, "query")
        if not table.seconds("timeout", 1):
            table.fail("timeout", "must be above 0")
        timeout = table.seconds("timeout", 0) or None
        return cls(table.path("file"), table.get("query", str), table.texts("sources", ()), timeout)

    def narrowed(self, reports: Sequence[SourceReport]) -> "SavedQuery":
        """Without the sources that cannot answer it, which would be an error in every run."""
        able = [report.source for report in reports if report.status != "skipped"]
        if not able:
            raise UsageError("no source can answer this query, so it is not saved")
        return replace(self, sources=able) if len(able) < len(reports) else self

    def job_text(self, path: Path, schedule: str | None) -> str:
        """A job file for `path`, which delivers each run's new hits to a file."""
        name = re.sub(r"[^\w .-]+", "-", path.stem)[:60].strip(" .-")
        if path.suffix.lower() != ".toml" or not name:
            raise UsageError("a saved query needs a file with a name that ends in .toml")
        file = Path(os.path.relpath(self.file.resolve(), path.resolve().parent)).as_posix()
        lines = [f"name = {_quoted(name)}", "", "[search]", f"file = {_quoted(file)}", f"query = {_quoted(self.query)}"]
        lines += [f"sources = [{', '.join(map(_quoted, self.sources))}]"] if self.sources else []
        lines += ["", "[plan]", f"schedule = {_quoted(schedule)}"] if schedule else []
        return "\n".join([*lines, "", "[[deliver]]", 'file = "new/{job}-{run}.csv"', ""])


def _quoted(text: str) -> str:
    """As JSON's strings, but TOML also bars DEL."""
    return json.dumps(plain_text(text), ensure_ascii=False).replace("\x7f", "\\u007f")
