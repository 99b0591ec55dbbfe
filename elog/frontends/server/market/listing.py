"""The files of the served folder that hold prices, and why others that might are not offered."""

import base64
import binascii
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import count, islice
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from elog.errors import ElogError, UsageError
from elog.frontends.server.market.stores import DATABASES, is_warehouse, kind_of
from elog.io.inputs.workspace import Workspace
from elog.io.tables.reader import open_tables
from elog.market.headers import role_of_header

_TABLES = (".csv", ".tsv", ".xlsx", ".txt")
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_SAVE_AS = "Elog does not read this format; save it as XLSX or CSV"
_MAX_FILES = 500
_KINDS = ("job", "warehouse", "table", "other")
_MARKET_TABLE = re.compile(r"^\s*\[\s*market\s*]", re.MULTILINE)
_OWN_COLUMNS = {
    "list of pairs": {"left_id", "right_id"},
    "list of products": {"number", "product", "field", "value", "source", "id"},
    "price grid": {"product", "meetbeat", "diff_pct"},
    "list of alerts": {"kind", "product", "reference", "change_pct"},
    "table of features": {"product", "lowest price"},
}


class _Verdict(NamedTuple):
    kind: str | None
    cause: str = ""
    """Why it has no kind, unless it is plainly none of the dashboard's business."""


class ListingApi:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def stores(self) -> dict[str, Any]:
        """A table of the kind `other` shows no prices in its header, or cannot be read. Opening it says why."""
        verdicts: dict[str, _Verdict] = {}
        ledgers: set[Path] = set()
        with suppress(UsageError):  # without the extra for jobs, price tables still work
            verdicts |= self._jobs(ledgers)
        files = self._workspace.files((*DATABASES, *_TABLES, *_OTHER_WORKBOOKS))
        names = (name for name in files if not PurePath(name).name.startswith("~$"))
        for name in islice(names, _MAX_FILES):
            with suppress(ElogError, OSError):  # it has just gone
                path = self._workspace.file(name)
                if path not in ledgers:
                    verdicts[name] = _judge(path)
        further = next(names, None)
        if further:
            verdicts[further] = _Verdict(None, f"this and all further files are past the first {_MAX_FILES}")
        stores = [{"file": name, "kind": kind} for name, (kind, _) in verdicts.items() if kind]
        return {
            "stores": sorted(stores, key=lambda store: _KINDS.index(store["kind"])),
            "left_out": [{"file": name, "cause": cause} for name, (_, cause) in verdicts.items() if cause],
        }

    def upload(self, name: str, content: str) -> str:
        """Put a table, in base 64, into the folder. Gives its name there, which is never that of a different file."""
        path = PurePath(PurePath(name).name.lstrip(".~$"))
        if path.suffix.lower() not in _TABLES:
            raise UsageError(f"{name}: {_SAVE_AS}")
        try:
            data = base64.b64decode(content, validate=True)
        except (binascii.Error, ValueError):
            raise UsageError(f"{name} did not arrive whole") from None
        for number in count(1):
            free = path.name if number == 1 else f"{path.stem} ({number}){path.suffix}"
            place = self._workspace.path(free)
            if not place.exists():
                self._workspace.write(free, data, None)
            if place.is_file() and place.stat().st_size == len(data) and place.read_bytes() == data:
                break
        return free

    def _jobs(self, ledgers: set[Path]) -> Iterator[tuple[str, _Verdict]]:
        """Adds their databases to `ledgers`."""
        from elog.frontends.server.job_files import JobFiles
        from elog.jobs.job import ledger_of

        files = JobFiles(self._workspace)
        for name in files.names():
            try:
                job = files.read(name)
            except (ElogError, OSError) as error:
                if _MARKET_TABLE.search(self._workspace.read(name).text):
                    yield name, _Verdict(None, self._workspace.relative(str(error)))
                continue
            if "market" in job.settings.values:
                ledgers.add(self._workspace.path(ledger_of(job).path or ""))
                yield name, _Verdict("job")


def _judge(path: Path) -> _Verdict:
    if kind_of(path.name) == "warehouse":
        return _Verdict("warehouse") if is_warehouse(path) else _Verdict(None, "this database is no warehouse")
    if path.suffix.lower() in _OTHER_WORKBOOKS:
        return _Verdict(None, _SAVE_AS)
    status = path.stat()
    return _judge_table(path, (status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=2 * _MAX_FILES)
def _judge_table(path: Path, _version: object) -> _Verdict:
    with suppress(ElogError):
        for table in open_tables(path, role_of_header):
            report = _own_report(table.names)
            if report:
                return _Verdict(None, f"this is Elog’s own {report}")
            roles = set(map(role_of_header, table.names))
            if len(table.names) > 1 and roles & {"name", "id", "barcode", "price"}:
                return _Verdict("table")
    return _Verdict(None if path.suffix.lower() == ".txt" else "other")


def _own_report(headers: list[str]) -> str | None:
    if len(headers) > 1 and headers[0] in ("week", "date") and not any(map(role_of_header, headers[1:])):
        return "report by date"
    has_price = "price" in map(role_of_header, headers)
    fitting = (report for report, columns in _OWN_COLUMNS.items() if columns <= set(headers))
    # A table that has a price beside its lowest price is somebody's own.
    return next((report for report in fitting if not (has_price and report == "table of features")), None)
