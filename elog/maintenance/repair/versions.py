"""Replaces a wrapper's files, keeps what they held, and brings that back.

`W.versions/1`, `2`, … each hold the files as they were before one repair. `undone-1`, … hold what a rollback replaced.
"""

import json
import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

from elog.errors import InputError, UsageError
from elog.io.inputs.files import read_bytes, write_whole
from elog.wrappers.files import WRAPPER_SUFFIXES

Contents = Mapping[Path, bytes | None]
"""None stands for a file that is not there."""

_INDEX = "files.json"
_KEPT = ".old"
"""So that tools which look for wrappers pass a kept one by."""


def versions_folder(wrapper: Path) -> Path:
    return wrapper.with_name(f"{wrapper.name}.versions")


def content_of(path: Path) -> bytes | None:
    return read_bytes(path) if os.path.lexists(path) else None


def last_revision(wrapper: Path) -> int:
    """The highest among the kept files, so that a revision that was rolled back does not lend its number to another."""
    kept = versions_folder(wrapper).glob(f"*/*.ocer{_KEPT}")
    found = (re.search(rb"(?m)^revision = (\d{1,9})\s*$", read_bytes(file)) for file in kept)
    return max((int(match[1]) for match in found if match), default=0)


def commit(wrapper: Path, read: Contents, new: Contents) -> Path:
    """Writes all of `new` or none, if the files still hold what was `read`. Gives the folder with the old version."""
    folder = _keep(wrapper, {path: read[path] for path in new}, "")
    try:
        for path, content in read.items():
            if content_of(path) != content:
                raise UsageError(f"{path} has changed since it was read; nothing was written, so repair it again")
    except BaseException:
        _discard(folder)
        raise
    _swap(read, new, folder)
    return folder


def rollback(path: str | os.PathLike[str]) -> Path:
    """Undo the last repair of the wrapper at `path`, and return the folder that now holds the undone version.

    Raises UsageError if there is no earlier version, and InputError if the kept one is damaged.
    """
    wrapper = Path(path)
    numbers = _numbers(wrapper)
    if not numbers:
        raise UsageError(f"{wrapper} has no earlier version in {versions_folder(wrapper)}")
    earlier = versions_folder(wrapper) / str(max(numbers))
    restored = _read_version(wrapper, earlier)
    current = {file: content_of(file) for file in restored}
    undone = _keep(wrapper, current, "undone-")
    _swap(current, restored, undone)
    _discard(earlier)
    return undone


def _numbers(wrapper: Path) -> list[int]:
    names = (index.parent.name for index in versions_folder(wrapper).glob(f"*/{_INDEX}"))
    return [int(name) for name in names if re.fullmatch(r"[1-9][0-9]{0,8}", name)]


def _keep(wrapper: Path, contents: Contents, prefix: str) -> Path:
    versions_folder(wrapper).mkdir(exist_ok=True)
    for number in count(1 if prefix else max(_numbers(wrapper), default=0) + 1):
        folder = versions_folder(wrapper) / f"{prefix}{number}"
        with suppress(FileExistsError):
            folder.mkdir()
            break
    try:
        index: dict[str, str | None] = {}
        for position, (path, content) in enumerate(contents.items()):
            name = f"{position}-" * (path.name + _KEPT in index.values()) + path.name + _KEPT
            index[Path(os.path.relpath(path, wrapper.parent)).as_posix()] = None if content is None else name
            if content is not None:
                write_whole(folder / name, content)
        # Last, since a folder without it counts as no version.
        write_whole(folder / _INDEX, (json.dumps(index, indent=2) + "\n").encode())
    except BaseException:
        _discard(folder)
        raise
    return folder


def _read_version(wrapper: Path, folder: Path) -> Contents:
    try:
        index = json.loads(read_bytes(folder / _INDEX))
    except (ValueError, RecursionError):
        index = None
    if not (isinstance(index, dict) and index and all(_is_entry(*entry) for entry in index.items())):
        raise InputError(f"{folder / _INDEX} is damaged: it must map each wrapper file to its copy in that folder")
    files = {Path(os.path.normpath(wrapper.parent / target)): name for target, name in index.items()}
    # The folder may have come with a wrapper from elsewhere, so it cannot name just any file.
    own = Path(os.path.normpath(wrapper))
    for file in files:
        if file != own and file.suffix.lower() not in WRAPPER_SUFFIXES:
            raise InputError(f"{folder / _INDEX} names {file}, which is no wrapper file")
    return {file: None if name is None else read_bytes(folder / name) for file, name in files.items()}


def _is_entry(target: str, name: object) -> bool:
    return "\0" not in target and (name is None or (isinstance(name, str) and Path(name).name == name))


def _swap(old: Contents, new: Contents, kept: Path) -> None:
    """If a file cannot be written, the others are put back. `kept` stays unless that has worked."""
    written = []
    try:
        for path, content in new.items():
            _put(path, content)
            written.append(path)
    except BaseException:
        for path in written:
            _put(path, old[path])
        _discard(kept)
        raise


def _put(path: Path, content: bytes | None) -> None:
    if content is None:
        path.unlink(missing_ok=True)
    else:
        write_whole(path, content)


def _discard(folder: Path) -> None:
    shutil.rmtree(folder)
    with suppress(OSError):
        folder.parent.rmdir()
