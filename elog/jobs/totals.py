"""The row of totals that spreadsheets put under a table, which is no input."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal

from elog.values.numbers import parse_number

_LABEL = re.compile(r"(grand )?(totals?|sum)|summe|gesamt(summe|ergebnis)?|totaal|totale|total général|suma", re.I)
_AMOUNT = re.compile(r"\W{0,3}\d[\d.,'’\s]{0,30}\W{0,2}")
_LANGUAGES = ("en", "de")
"""One for each decimal mark."""


def without_totals(rows: Iterable[tuple[int, Sequence[str]]], say: Callable[[str], None]) -> Iterator[Sequence[str]]:
    """`rows` have their lines. "Total" is also a brand, so only a last row that does add up the others is left out."""
    sums: dict[tuple[int, str], Decimal] = {}
    line, last, above = 0, None, 0
    for next_line, row in rows:
        if last is not None:
            yield last
            above += 1
            for place, amount in _amounts(last):
                sums[place] = sums.get(place, 0) + amount
        line, last = next_line, row
    if last is None:
        return
    label, *rest = [cell for cell in last if cell] or [""]
    if above and _LABEL.fullmatch(label.rstrip(": ")) and all(map(_AMOUNT.fullmatch, rest)):
        shown = f"line {line} ({', '.join([label, *rest])})"
        if above > 1 and any(amount and sums.get(place) == amount for place, amount in _amounts(last)):
            return say(f"{shown} is left out, as it adds up the rows above")
        say(f"{shown} is taken as an input; remove it if it is a row of totals")
    yield last


def _amounts(row: Sequence[str]) -> Iterator[tuple[tuple[int, str], Decimal]]:
    for column, cell in enumerate(row):
        if _AMOUNT.fullmatch(cell):
            for language in _LANGUAGES:
                amount = Decimal(cell) if cell.isdecimal() else parse_number(cell, language)
                if amount is not None:
                    yield (column, language), amount
