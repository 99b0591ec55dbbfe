"""File locks that show whether a process is at work. They end with their process, however it ends."""

from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_POLL_SECONDS = 0.01
_TURN_SECONDS = 2


def acquire(file: Path, seconds: float) -> AbstractContextManager[object]:
    """Raises TimeoutError. The file says nothing by being there: Windows deletes it on release, and Unix does not."""
    return FileLock(file).acquire(seconds, poll_interval=_POLL_SECONDS)


def is_locked(file: Path) -> bool:
    """The only way to ask is to take the lock. Those who ask take turns, so that none takes another for its holder."""
    if not file.exists():
        return False
    with ExitStack() as turn:
        with suppress(Timeout):
            turn.enter_context(acquire(file.with_suffix(".turn"), _TURN_SECONDS))
        with suppress(Timeout), acquire(file, 0):
            return False
    return True
