"""Which runs of a ledger are a job's. A job is its file, and keeps its runs if it or its file is renamed."""

import os
import socket
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from itertools import chain, count
from pathlib import Path

import sqlalchemy as sql

from elog.io.database import StorageError, reading, writing
from elog.jobs.ledger.schema import jobs

_NUMBER_SIGN = "~"
"""No job's name has it."""


@dataclass(frozen=True, slots=True)
class _Entry:
    key: str
    name: str
    file: str | None
    host: str | None


@dataclass(frozen=True, slots=True)
class _Claimant:
    """A job, as one ledger knows it. A SQLite file moves with its folder, so it knows files by relative paths."""

    name: str
    file: Path
    ledger_folder: Path | None

    @property
    def host(self) -> str | None:
        return None if self.ledger_folder else socket.gethostname()

    def entry(self, key: str) -> _Entry:
        file = self.file.resolve()
        if self.ledger_folder:
            with suppress(ValueError):  # on another drive
                file = Path(os.path.relpath(file, self.ledger_folder))
        return _Entry(key, self.name, os.fsencode(file.as_posix()).decode(errors="replace"), self.host)

    def own(self, entries: Sequence[_Entry]) -> _Entry | None:
        """On another machine, the same path with another name is another job."""
        file = self.entry("").file
        here = [entry for entry in entries if entry.file == file or self._is_same_file(entry)]
        by_name = (entry for entry in here if entry.name == self.name)
        return next(chain(by_name, (entry for entry in here if entry.host == self.host)), None)

    def orphan(self, entries: Sequence[_Entry]) -> _Entry | None:
        """One of its name whose file has gone, or is not known."""
        named = (entry for entry in entries if entry.name == self.name)
        return next((entry for entry in named if entry.file is None or not os.path.exists(self._path(entry))), None)

    def key(self, entries: Sequence[_Entry]) -> str:
        found = self.own(entries) or self.orphan(entries)
        taken = {entry.key for entry in entries}
        keys = chain([self.name], (f"{self.name}{_NUMBER_SIGN}{number}" for number in count(2)))
        return found.key if found else next(key for key in keys if key not in taken)

    def _path(self, entry: _Entry) -> Path:
        return (self.ledger_folder or Path()) / (entry.file or "")

    def _is_same_file(self, entry: _Entry) -> bool:
        with suppress(OSError):
            return self._path(entry).samefile(self.file)
        return False


def claim(engine: sql.Engine, name: str, file: Path, *, create: bool) -> str:
    """The key of the job's runs. The ledger notes a new name or file, and with `create` a new job."""
    folder = Path(str(engine.url.database)).resolve().parent if engine.dialect.name == "sqlite" else None
    claimant = _Claimant(name, file, folder)
    with reading(engine) as connection:
        entries = _entries(connection)
    key = claimant.key(entries)
    is_new = all(entry.key != key for entry in entries)
    if claimant.entry(key) in entries or (is_new and not create):
        return key
    # A reader may lack the right to write.
    with suppress(*(() if create else (StorageError,))), writing(engine) as connection:
        if folder is None:
            connection.exec_driver_sql(f"LOCK TABLE {jobs.name} IN EXCLUSIVE MODE")
        key = claimant.key(_entries(connection))
        connection.execute(jobs.delete().where(jobs.c.key == key))
        connection.execute(jobs.insert().values(asdict(claimant.entry(key))))
    return key


def key_in(database: Path, name: str, file: Path) -> str:
    """The key that `claim` would give for a SQLite file, which is neither created nor changed."""
    return _Claimant(name, file, database.resolve().parent).key(_entries_in(database))


def default_database(name: str, file: Path) -> str:
    """`NAME.db`, with the name that the job had when it first ran."""
    usual, claimant = file.with_name(f"{name}.db"), _Claimant(name, file, file.parent.resolve())
    found = {usual: _entries_in(usual)}
    if not claimant.own(found[usual]):
        for other in sorted(set(file.parent.glob("*.db")) - {usual}):
            # Not a copy of a ledger, nor one that a job has named itself.
            entries = [] if other.is_symlink() else _entries_in(other)
            found[other] = [entry for entry in entries if entry.key.partition(_NUMBER_SIGN)[0] == other.stem]
    matches = (path for match in (claimant.own, claimant.orphan) for path, entries in found.items() if match(entries))
    return next(matches, usual).name


def _entries(connection: sql.Connection) -> list[_Entry]:
    return [_Entry(*row) for row in connection.execute(jobs.select().order_by(jobs.c.key))]


def _entries_in(database: Path) -> list[_Entry]:
    """None for a file that is no ledger, which `open_engine` would switch to WAL."""
    if os.path.isfile(database):
        uri = f"{database.absolute().as_uri()}?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as connection:
            return [_Entry(*row) for row in connection.execute(str(jobs.select().order_by(jobs.c.key)))]
    return []
