"""The rows that people add to a table, and that are no offers: totals, and units under the header."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from elog.engine.values.currencies import is_sign
from elog.engine.values.prices import parse_price
from elog.io.tables.sheets import Row, is_total
from elog.market.headers import Role
from elog.market.vocabulary import name_key

_AVERAGE = re.compile(r"average|avg|durchschnitt|mittelwert|moyenne", re.IGNORECASE)
_RESULT = ("result", "ergebnis")
"""What some spreadsheets put after the name of a group."""
_COUNT = re.compile(r"\d+(?: (?:items|products|offers|rows|artikel|produkte))?", re.IGNORECASE)
_EXTREME = re.compile(r"mean|min(imum)?|max(imum)?", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d]{4}")
_UNIT = re.compile(r"[(\[](?:in )?(\D{1,12})[)\]]|(?:in )?(\D{1,8})")


class Totals:
    """Tells totals and subtotals from offers. "Total" is also a shop, and a word of products' names."""

    def __init__(self, roles: Sequence[Role | None], rows: Callable[[], Iterable[Row]]) -> None:
        def places(*wanted: Role) -> list[int]:
            return [place for place, role in enumerate(roles) if role in wanted]

        self._sources, self._ids = places("source"), places("id", "barcode")
        self._details = sorted({*range(len(roles))}.difference(places("source", "category", "date", "currency")))
        unnamed = [place for place, role in enumerate(roles) if role in (None, "description")]
        self._name = [*places("name"), *unnamed, *self._ids, 0][0]
        self._rows, self._ordinary = rows, {""}

    def label(self, cells: list[str], previous: list[str]) -> str:
        """What the row is called, if it is one of totals."""
        name = cells[self._name]
        label = name if name and not (name[0].isdecimal() and _COUNT.fullmatch(name)) else next(filter(None, cells), "")
        if label in self._ordinary:
            return ""
        group = _group_of(label)
        if group is None:
            self._ordinary.add(label)
            return ""
        place, has_source = cells.index(label), any(cells[at] for at in self._sources)
        if group:
            # As in "Barn Total" below Barn's rows, or "Lamp Total" below each shop's price for it.
            groups = [row[at] for row in (cells, previous) for at in self._sources]
            groups += [previous[place]] * (place != self._name or bool(self._sources and not has_source))
            return label if name_key(group) in map(name_key, groups) else ""
        if place == self._name:
            has_id = any(cells[at] for at in self._ids if at != place)
            if has_id or (has_source and (_EXTREME.fullmatch(label) or (_may_be_product(label) and not self._adds_up))):
                return ""
        details = (cells[at] for at in self._details if cells[at] not in (label, name))
        return "" if any(_WORD.search(cell) and not cell.startswith("=") for cell in details) else label

    @cached_property
    def _adds_up(self) -> bool:
        """Whether one of the first rows called "Total" has the sum of its shop's rows above it."""
        sums, misses = dict[str, Counter[int]](), 0
        for _, cells in self._rows():
            prices = ((at, parse_price(cells[at], "en")) for at in self._details if at != self._name and cells[at])
            amounts = Counter({at: round(100 * price.amount) for at, price in prices if price})
            above = sums.setdefault(name_key(cells[self._sources[0]]), Counter())
            if not _may_be_product(cells[self._name]):
                above.update(amounts)
            elif any(0 < amount == above[at] for at, amount in amounts.items()):
                return True
            else:
                misses += 1
                if misses == 3:
                    break
        return False


def _may_be_product(label: str) -> bool:
    return label.casefold() in ("total", "sum")


def _group_of(label: str) -> str | None:
    """What it would be the total of: empty for "Total", and "Barn" for "Barn Total". None if it is no such label."""
    label = label.rstrip(": ")
    if is_total(label) or _AVERAGE.fullmatch(label) or _EXTREME.fullmatch(label):
        return ""
    for word, rest in (label.partition(" ")[::2], label.rpartition(" ")[::-2]):
        if is_total(word) or _AVERAGE.fullmatch(word) or (rest and word.casefold() in _RESULT):
            return rest.strip("-–: ")
    return None


def units_in(cells: Sequence[str]) -> list[str] | None:
    """Each column's, if the row has nothing else."""
    found = [_UNIT.fullmatch(cell) for cell in cells]
    units = [match[1] or match[2] if match else "" for match in found]
    is_marked = any(map(is_sign, units)) or any(match and match[1] for match in found)
    return (
        units if is_marked and all(bool(unit) == bool(cell) for unit, cell in zip(units, cells, strict=True)) else None
    )
