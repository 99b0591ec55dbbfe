"""A library as a whole."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from elog.alerting import Outbox
from elog.errors import ElogError, UsageError
from elog.library.entries import LibraryEntry
from elog.library.history import HealthHistory
from elog.library.pulled import Pulled
from elog.library.settings import SETTINGS_FILE, Role, check_name, expand, parse_settings, template
from elog.sources.files import read_bytes
from elog.sources.wrapper_files import write_whole

WRAPPERS_FOLDER = "wrappers"
_LOCAL_FOLDER = ".elog"
# Versions are told apart by their bytes, so git must not change line ends. Two histories merge line by line.
_GIT_ATTRIBUTES = b"wrappers/** -text\nhistory/** -text merge=union\n"


class BusyError(ElogError):
    """Another process is at work on the library."""


class Library:
    def __init__(self, folder: Path) -> None:
        self.folder = Path(os.path.normpath(folder))
        if not (file := self.folder / SETTINGS_FILE).exists():
            advice = "name one with --library, or make one with `elog library init`"
            raise UsageError(f"{os.path.abspath(folder)} is not a library, as it has no {SETTINGS_FILE}; {advice}")
        self.settings = parse_settings(read_bytes(file), file)
        self.history = HealthHistory(self.folder / "history")
        self.outbox = Outbox(
            self.folder / _LOCAL_FOLDER / "outbox", self.settings.channels, self.settings.patience.timeout
        )

    @classmethod
    def create(cls, folder: Path, role: Role) -> "Library":
        if os.path.lexists(folder / SETTINGS_FILE):
            raise UsageError(f"{folder} is a library already")
        folder.mkdir(parents=True, exist_ok=True)
        attributes = folder / ".gitattributes"
        theirs = attributes.read_bytes().removesuffix(b"\n") + b"\n" if attributes.exists() else b""
        write_whole(attributes, theirs + _GIT_ATTRIBUTES)
        write_whole(folder / SETTINGS_FILE, template(role).encode())
        return cls(folder)

    def entry(self, name: str) -> LibraryEntry:
        return LibraryEntry(self.folder / WRAPPERS_FOLDER / check_name(name))

    def entries(self, requested: Sequence[str] = ()) -> list[LibraryEntry]:
        """Those that these names of wrappers and bundles stand for; without a name, all."""
        top = self.folder / WRAPPERS_FOLDER
        names = sorted(folder.name for folder in top.glob("[!.]*") if folder.is_dir())
        return [LibraryEntry(top / name) for name in self.select(requested, names)]

    def select(self, requested: Sequence[str], known: Sequence[str]) -> Sequence[str]:
        """A bundle that was pulled has its name here too, unless that name is taken."""
        if not requested:
            return known
        pulled = Pulled.read(self.folder).bundles
        bundles = {name: set(members) & set(known) for name, members in pulled.items() if name not in known}
        names = expand(requested, known, {**bundles, **self.settings.bundles})
        if absent := [name for name in names if name not in known]:
            raise UsageError(f"a bundle in {SETTINGS_FILE} names `{absent[0]}`, which is not in the library")
        return names

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system lifts the lock when its holder dies, so none is ever stale."""
        (local := self.folder / _LOCAL_FOLDER).mkdir(exist_ok=True)
        try:
            lock = FileLock(local / "lock").acquire(timeout=0)
        except Timeout:
            raise BusyError(f"another elog is at work on the library in {os.path.abspath(self.folder)}") from None
        with lock:
            if not (ignore := local / ".gitignore").exists():
                ignore.write_bytes(b"*\n")
            yield
