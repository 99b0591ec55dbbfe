"""One gate for the worker processes of a run."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.managers import BaseManager
from typing import Any

from elog.io.http.gate import LocalGate


class _Keeper(BaseManager):
    """A process that listens on a local pipe, not on a port."""


_Keeper.register("gate", LocalGate)


@contextmanager
def shared_gate() -> Iterator[LocalGate]:
    """A stand-in for the gate, which pickles."""
    keeper: Any = _Keeper()
    keeper.start(signal.signal, (signal.SIGINT, signal.SIG_IGN))
    with keeper:
        yield keeper.gate()
