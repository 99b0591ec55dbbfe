"""Wrapper files as tools handle them: found in folders, and rewritten in place."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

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
    with replacing(path) as stream:
        stream.write(data)


def rewrite(path: Path, data: bytes) -> None:
    if not path.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    write_whole(path, data)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """All or nothing. A file that is there keeps its mode, and a symbolic link stays one."""
    target = path.resolve()
    if (is_there := target.exists()) and not (target.is_file() and os.access(target, os.W_OK)):
        raise PermissionError(errno.EACCES, "the file is read-only", str(path))
    draft = target.with_name(f".elog-{os.urandom(8).hex()}")
    try:
        stream = draft.open("xb")
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None
    try:
        with stream:
            if is_there:
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
