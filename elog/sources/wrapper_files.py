"""Wrapper files as tools handle them: found in folders, and rewritten in place."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from elog.errors import UsageError


def find_wrappers(paths: Iterable[Path], suffixes: tuple[str, ...] = (".elog",)) -> list[Path]:
    """Each file once. A folder stands for the wrappers at any depth in it, hidden ones aside."""
    found: list[Path] = []
    for path in paths:
        files = sorted(_walk(path, suffixes)) if os.path.isdir(path) else [path]
        if not files:
            raise UsageError(f"there is no {' or '.join(suffixes)} file in {path}")
        found += (Path(os.path.normpath(file)) if os.path.isdir(path) else file for file in files)
    return list(dict.fromkeys(found))


def _walk(top: Path, suffixes: tuple[str, ...]) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    for folder, folders, names in os.walk(top, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(folder, name) for name in names if name.lower().endswith(suffixes) and name[0] != ".")


def write_whole(path: Path, data: bytes) -> None:
    """Like `rewrite`, for a file that may not be there yet."""
    if path.exists():
        return rewrite(path, data)
    path.touch()  # for the mode that the user's umask gives
    try:
        return rewrite(path, data)
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def rewrite(path: Path, data: bytes) -> None:
    """All or nothing. The file keeps its mode, and a symbolic link stays one."""
    target = path.resolve()
    if not target.is_file() or not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "the file is read-only", str(path))
    descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=".elog-")
    try:
        with open(descriptor, "wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(descriptor)
        shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        Path(draft).unlink(missing_ok=True)
