"""Brings wrappers from a central library into a client."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from elog.errors import ElogError, InputError, UsageError
from elog.library.entries import LibraryEntry
from elog.library.folder import WRAPPERS_FOLDER, Library
from elog.library.judging import one_line
from elog.library.merging import Merge, Side, base_of, merge
from elog.library.origins import CentralLibrary, is_git_url, opened
from elog.library.programs import is_inside, needs_of, write_new
from elog.library.pulled import Pulled
from elog.library.settings import SETTINGS_FILE, expand, is_name, parse_bundles


def pull(
    library: Library, names: Sequence[str] = (), *, source: str | None = None, prefer: Side | None = None
) -> Iterator[Merge]:
    """Without names: all that was asked for so far, or all that there is at the first pull."""
    if library.settings.role == "central":
        raise UsageError(
            f'a central library does not pull; to make it a client, set role = "client" in {SETTINGS_FILE}'
        )
    with library.locked():
        pulled = Pulled.read(library.folder)
        if not (source := source or _from_library(pulled.source, library.folder)):
            raise UsageError("nothing has been pulled yet; name the central library with --from")
        with opened(source) as origin:
            offered = _offered(origin)
            bundles = parse_bundles(origin.read(SETTINGS_FILE), Path(source, SETTINGS_FILE))
            if names:
                wanted = expand(names, offered, bundles)
            else:
                pulled.everything |= not pulled.names
                members = {name for asked in pulled.names for name in bundles.get(asked, ())}
                wanted = sorted({*members, *pulled.wrappers, *(offered if pulled.everything else ())})
            pulled.source, pulled.names = _remembered(source, library.folder), sorted({*pulled.names, *names})
            pulled.bundles = {name: list(bundles[name]) for name in pulled.names if name in bundles}
            pulled.write(library.folder)
            for name in wanted:
                if name in pulled.wrappers and not names and not library.entry(name).folder.exists():
                    yield Merge(name, "was removed here; name it to pull it again")
                elif name in offered:
                    yield _pull_one(library, origin, name, pulled, prefer)
                elif name in pulled.wrappers:
                    yield Merge(name, "is no longer in the central library, and stays here")
                else:
                    yield Merge(name, "is in a bundle, but not in the central library", failed=True)


def _remembered(source: str, folder: Path) -> str:
    """A relative path is kept relative to the library, as the next pull may start in another folder."""
    return source if is_git_url(source) or os.path.isabs(source) else os.path.relpath(source, folder.resolve())


def _from_library(source: str, folder: Path) -> str:
    if not source or is_git_url(source) or os.path.isabs(source):
        return source
    return os.path.relpath(folder.resolve() / source)


def _offered(origin: CentralLibrary) -> list[str]:
    paths = (path.split("/") for path in origin.files)
    return sorted({path[1] for path in paths if path[0] == WRAPPERS_FOLDER and len(path) > 2 and is_name(path[1])})


def _pull_one(library: Library, origin: CentralLibrary, name: str, pulled: Pulled, prefer: Side | None) -> Merge:
    with tempfile.TemporaryDirectory(prefix="elog-") as scratch:
        try:
            central = _copy(origin, LibraryEntry(Path(scratch, name)))
            base = base_of(central)
            outcome = merge(library, central, pulled.wrappers.get(name), prefer)
        except (ElogError, OSError) as error:
            return Merge(name, f"is not pulled: {one_line(str(error).replace(scratch + os.sep, ''))}", failed=True)
    if not outcome.failed:
        pulled.wrappers[name] = base
        pulled.write(library.folder)
    return outcome


def _copy(origin: CentralLibrary, entry: LibraryEntry) -> LibraryEntry:
    """Without its earlier versions, which are the central library's own affair."""
    top = f"{WRAPPERS_FOLDER}/{entry.name}/"
    for path in (path.removeprefix(top) for path in origin.files if path.startswith(top)):
        parts = path.split("/")
        if any(part.endswith(".versions") or (part.startswith(".") and part != "..") for part in parts):
            continue
        if not is_inside(path):
            raise InputError(f"it has a file named {path!r}, which would not stay in its folder on every system")
        write_new(entry.folder, {path: origin.read(top + path)})
    needs = needs_of(entry.file, entry.folder)
    if faults := [*needs.faults, *(f"{file} is missing" for file in needs.files if not file.is_file())]:
        raise InputError(faults[0])
    return entry
