"""The hidden files that hold a file's next content. Their names repeat, so a killed writer's is met and removed."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

if sys.platform != "win32":
    import fcntl


@contextmanager
def new_draft(target: Path) -> Iterator[tuple[Path, BinaryIO]]:
    """An empty file beside the target. No other writer takes it before the block ends, though its stream is closed."""
    for number in count():
        file = target.with_name(f".{target.name[:50]}.{number}.part")
        with suppress(OSError):
            _remove_if_abandoned(file)
        with ExitStack() as stack:
            try:
                stream = stack.enter_context(file.open("xb"))
            except FileExistsError:
                continue
            if sys.platform != "win32":
                holder = os.dup(stream.fileno())
                stack.callback(os.close, holder)
                with suppress(OSError):  # where there are no locks, nothing is removed either
                    fcntl.flock(holder, fcntl.LOCK_EX)
                if not _is_named(holder, file):  # it was taken for abandoned before it was locked
                    continue
            yield file, stream
            return


def _remove_if_abandoned(file: Path) -> None:
    """Raises OSError if it is in use."""
    if sys.platform == "win32":
        file.unlink()  # Windows refuses that for an open file
        return
    descriptor = os.open(file, os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if _is_named(descriptor, file):
            file.unlink()
    finally:
        os.close(descriptor)


def _is_named(descriptor: int, file: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), file.lstat())
    except FileNotFoundError:
        return False
