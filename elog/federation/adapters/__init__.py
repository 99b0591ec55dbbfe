"""What a search needs of a source. Each module here adapts one kind."""

import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from threading import Lock

from elog.errors import StoppedError
from elog.federation.translator import Abilities, Filter, Operators, Request
from elog.io.client import Client
from elog.io.http.gate import LocalGate
from elog.io.settings import SettingsTable
from elog.io.web import Web
from elog.wrappers.sites.adapter import hint
from elog.wrappers.sites.params import plain_name
from elog.wrappers.sites.queries import Row, matches, spelled

_WORKING_SHARE = 0.9
"""Of a search's time. The rest is for handing over what has been found."""


@dataclass(frozen=True, slots=True)
class Reply:
    rows: list[Row]
    """By their common names, the best first."""
    problems: Sequence[str] = ()
    is_whole: bool = True


class Deadline(AbstractContextManager["Deadline"]):
    """The time that one search has, and the connections that end with it."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self._started = seconds, time.monotonic()
        self._gate, self._lock, self._is_over = LocalGate(), Lock(), False
        self._clients: dict[Source, Client] = {}

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def left(self, share: float = 1) -> float:
        return max(0, self.seconds * share - self.elapsed)

    def client(self, source: "Source", web: Web) -> Client:
        with self._lock:
            if self._is_over:
                raise StoppedError("the search has ended")
            if source not in self._clients:
                self._clients[source] = Client(web, gate=self._gate)
            return self._clients[source]

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._is_over = True
        for client in self._clients.values():
            client.close()


class Source(ABC):
    """Its methods run in threads of their own, and may raise anything."""

    abilities: Abilities | Operators
    fields: Sequence[str] = ()
    """The common names of what its records hold."""
    key: Sequence[str] = ()
    """The fields that identify a record from one search to the next."""
    is_described = True
    """Whether the above are known. A database tells them only when it is asked."""

    def described(self, deadline: Deadline) -> "Source":
        return self

    @property
    def askable(self) -> Sequence[str]:
        """The fields that a query can name."""
        return self.fields

    @abstractmethod
    def ask(self, request: Request, deadline: Deadline) -> Reply: ...

    @abstractmethod
    def shown(self, request: Request) -> str:
        """For `--plan`."""

    def hidden(self, message: str) -> str:
        """Without the source's secrets."""
        return message


def common_names(source: SettingsTable, own: Mapping[str, str]) -> dict[str, str]:
    """Each column's name after `fields` has renamed some. `own` has their plain names."""
    table, renamed = source.table("fields"), {}
    for common in table.values:
        name = plain_name(table.get(common, str))
        if name not in own.values():
            table.fail(common, f"names no field of the source; {hint(name, own.values())}")
        renamed[name] = plain_name(common)
    renamed = {f"{old}_currency": f"{new}_currency" for old, new in renamed.items()} | renamed
    taken = {renamed[name] for name in own.values() if name in renamed}
    return {column: renamed.get(name, name) for column, name in own.items() if name in renamed or name not in taken}


def key_fields(source: SettingsTable, fields: Collection[str], usual: Sequence[str]) -> list[str]:
    key = list(map(plain_name, source.texts("key", usual)))
    for name in key:
        if name not in fields:
            source.fail("key", f"names the unknown field `{name}`; {hint(name, fields)}")
    return key


def max_hits(source: SettingsTable) -> int:
    return source.number("max_hits", int, 1000, 1, 1_000_000)


def checked(rows: Iterable[Row], request: Filter, most: int, deadline: Deadline) -> Reply:
    """The rows that pass the request's checks, until there are too many or the time is up."""
    kept: list[Row] = []
    for count, row in enumerate(rows):
        if not deadline.left(_WORKING_SHARE):
            return Reply(kept, [f"the time was up after {count:,} of its records; raise the timeout"], is_whole=False)
        if all(matches(check, row) for check in request.checks):
            if len(kept) == most:
                return Reply(kept, [f"it has more than {most:,} hits; narrow the query, or raise `max_hits`"], False)
            kept.append(row)
    return Reply(kept)


def shown_filter(place: str, request: Request) -> str:
    assert isinstance(request, Filter)
    return f"{place} for {' '.join(map(spelled, request.sent)) or 'all its records'}"
