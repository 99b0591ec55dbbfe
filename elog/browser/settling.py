"""Tells when a page has come to rest."""

import re
from collections import Counter
from dataclasses import dataclass, field
from time import monotonic, time
from typing import TypedDict

from elog.browser.traffic import Ask

POLL_SECONDS = 0.04
_QUIET_SECONDS = 0.1
_RESTLESS_SECONDS = 2.5
"""How long timers, images and changes are waited for, once the requests are over. A ticker never ends."""
_POLLS = 3
_AWAITED = ("Document", "Script", "Stylesheet", "XHR", "Fetch")
_NUMBER = re.compile(r"(?<==)(?:0\.\d{10,}|(\d{10})(?:\d{3})?)\b")


class ActivityReport(TypedDict):
    """From `activity.js`."""

    state: str
    requests: int
    changes: int
    timers: int
    leaving: bool


@dataclass(slots=True)
class Requests:
    """Those of a window that are under way. A request that a page keeps repeating by itself is not waited for."""

    awaited: dict[Ask, float] = field(default_factory=dict)
    """With the time of each one's start."""
    ignored: set[Ask] = field(default_factory=set)
    started: int = 0
    pages_started: int = 0
    last_change: float = 0.0
    _repeats: Counter[tuple[str, bytes | None]] = field(default_factory=Counter)
    _polls: set[tuple[str, bytes | None]] = field(default_factory=set)

    def begin(self, ask: Ask) -> None:
        if ask.kind not in _AWAITED:
            return
        key = _NUMBER.sub(_unless_cache_buster, ask.url), ask.body
        self._repeats[key] += ask.kind in ("XHR", "Fetch")
        if self._repeats[key] > _POLLS:
            self._polls.add(key)
        if key in self._polls and not ask.is_page:
            self.ignored.add(ask)
        else:
            self.awaited[ask] = self.last_change = monotonic()
            self.started += 1
            self.pages_started += ask.is_page

    def end(self, ask: Ask) -> None:
        self.ignored.discard(ask)
        if self.awaited.pop(ask, None):
            self.last_change = monotonic()

    def give_up(self) -> None:
        self.ignored.update(self.awaited)
        self.awaited.clear()

    def forget_repeats(self) -> None:
        self._repeats.clear()

    def is_loading_page(self) -> bool:
        return any(ask.is_page for ask in list(self.awaited))


def _unless_cache_buster(number: re.Match[str]) -> str:
    """That is a random number or the time. Any other may be the id of a record."""
    return number[0] if number[1] and abs(int(number[1]) - time()) > 600 else ""


class Rest:
    """One wait. `pages_before` is how many pages had been asked for before the action that it follows."""

    def __init__(self, requests: Requests, pages_before: int) -> None:
        self._requests, self._pages_before = requests, pages_before
        self._busy = self._restless = monotonic()
        self._changes = -1
        self.pause = POLL_SECONDS
        """Until the next look is worth taking."""

    def is_reached(self, report: ActivityReport | None, last_heard: float) -> bool:
        """There is no report while one document gives way to another."""
        now, requests = monotonic(), self._requests
        if report is None or requests.awaited or report["state"] == "loading":
            self._busy, self.pause = now, POLL_SECONDS
            return False
        # A script's request is counted there a moment before it arrives here.
        is_expected = report["requests"] > len(requests.ignored) or report["state"] != "complete" or report["timers"]
        is_leaving = report["leaving"] and requests.pages_started == self._pages_before
        if is_expected or is_leaving or report["changes"] != self._changes:
            self._restless, self._changes = now, report["changes"]
        busy = max(self._busy, requests.last_change)
        left = _QUIET_SECONDS - (now - max(busy, self._restless, last_heard))
        self.pause = min(left, _QUIET_SECONDS / 2)
        return left <= 0 or now - busy >= _RESTLESS_SECONDS
