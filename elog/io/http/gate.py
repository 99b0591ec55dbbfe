"""Each host's limits on rate and concurrency."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Condition, Lock
from time import monotonic
from typing import Any, Protocol


class Gate(Protocol):
    """Clients that share one share their limits. Its arguments are plain data, so it can live in another process.

    `host` includes a port that is not the usual one.
    """

    def enter(self, host: str, concurrency: int, delay: float) -> None:
        """Waits until fewer than `concurrency` are inside, and keeps the next one out for `delay` seconds."""

    def leave(self, host: str) -> None: ...

    def pause(self, host: str, seconds: float) -> None:
        """Lets nobody enter for this long."""


@dataclass(slots=True)
class _Host:
    changed: Condition = field(default_factory=lambda: Condition(Lock()))
    inside: int = 0
    opens: float = 0.0


class LocalGate:
    """For the threads of one process."""

    def __init__(self) -> None:
        self._hosts: dict[str, _Host] = {}

    def enter(self, host: str, concurrency: int, delay: float) -> None:
        state = self._hosts.get(host) or self._hosts.setdefault(host, _Host())
        with state.changed:
            while (wait := state.opens - monotonic()) > 0 or state.inside >= concurrency:
                state.changed.wait(wait if wait > 0 else None)
            state.inside += 1
            state.opens = monotonic() + delay

    def leave(self, host: str) -> None:
        state = self._hosts[host]
        with state.changed:
            state.inside = max(0, state.inside - 1)
            state.changed.notify_all()

    def pause(self, host: str, seconds: float) -> None:
        state = self._hosts.setdefault(host, _Host())
        with state.changed:
            state.opens = max(state.opens, monotonic() + seconds)

    def vacate(self) -> None:
        """Frees the places of processes that died inside."""
        for state in list(self._hosts.values()):
            with state.changed:
                state.inside = 0
                state.changed.notify_all()


@contextmanager
def shared_gate() -> Iterator[LocalGate]:
    """One gate for the worker processes of a run: a proxy, which pickles."""
    from multiprocessing.managers import BaseManager

    # The manager is a process that listens on a local pipe, not on a port.
    BaseManager.register("elog_gate", LocalGate)
    manager: Any = BaseManager()
    manager.start(signal.signal, (signal.SIGINT, signal.SIG_IGN))
    with manager:
        yield manager.elog_gate()
