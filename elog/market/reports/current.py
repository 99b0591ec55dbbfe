"""How long a price stays current. The grid, the alerts and the histories all ask here."""

from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal

Seen = tuple[datetime, Decimal | None]
LAPSE_WEEKS = 13


def supersedes(new: Seen, old: Seen) -> bool:
    """The later one holds, and of two at one time the cheaper."""
    if new[0] != old[0]:
        return new[0] > old[0]
    return new[1] is not None and (old[1] is None or new[1] < old[1])


def week_number(day: date) -> int:
    """It grows by one each Monday."""
    return (day.toordinal() - 1) // 7


class Visits:
    """The days on which each source was seen, and what they say about the offers that were not.

    With `infer_ends`, a source's rows of one week are all that it offers. The `own` source's prices never lapse.
    """

    def __init__(self, days: Mapping[str, Collection[date]], own: str | None, *, infer_ends: bool) -> None:
        self.of = {source: sorted(found) for source, found in days.items()}
        self.days = sorted(set[date]().union(*days.values()))
        self._own, self._infer_ends = own, infer_ends
        self._ends: dict[tuple[str, int], date | None] = {}

    def end_of(self, source: str, seen: date) -> date | None:
        """The day on which an offer ends that was `seen`, unless it is seen again by the end of that day's week."""
        key = source, week_number(seen)
        if key not in self._ends:
            unlisted = _first(self.of[source], key[1] + 1) if self._infer_ends else None
            lapsed = _first(self.days, key[1] + LAPSE_WEEKS + 1) if source != self._own else None
            self._ends[key] = min(filter(None, (unlisted, lapsed)), key=week_number, default=None)
        return self._ends[key]

    def shows_end(self, source: str, end: date) -> bool:
        """Whether an offer that ends on this day was missed at its source. If not, its price has only grown too old."""
        return self._infer_ends and _first(self.of[source], week_number(end)) == end

    def is_current(self, source: str, seen: date, until: date) -> bool:
        """Whether a price that was last `seen` then still holds on `until`, which ends a week."""
        end = self.end_of(source, seen)
        return end is None or end > until


def _first(days: Sequence[date], week: int) -> date | None:
    """In that week or later."""
    at = bisect_left(days, week, key=week_number)
    return days[at] if at < len(days) else None
