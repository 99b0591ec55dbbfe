"""Numbers with units, in one form however a shop writes them."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from elog.engine.values.numbers import is_ambiguous, read_numeral, unit_at

# A family's units convert into each other exactly. Each has its size in the dimension's base, and spellings.
_FAMILIES = [
    ("capacity", {
        "kB": ("1e3", "kb kib kilobyte"), "MB": ("1e6", "mb mib mo megabyte мб"),
        "GB": ("1e9", "gb gib go gigabyte гб"), "TB": ("1e12", "tb tib to terabyte тб"),
    }),
    ("weight", {
        "mg": ("0.001", "milligram мг"), "g": ("1", "gr gram gramme г 克"),
        "kg": ("1000", "kilo kilogram кг 千克 公斤"),
    }),
    ("weight", {"oz": ("28.3495", "ounce"), "lb": ("453.592", "pound")}),
    ("volume", {
        "ml": ("1", "cc milliliter millilitre мл 毫升"), "cl": ("10", ""), "dl": ("100", ""),
        "l": ("1000", "liter litre л 升"),
    }),
    ("volume", {"fl oz": ("29.5735", "floz")}),
    ("volume", {"gal": ("3785.41", "gallon")}),
    ("length", {
        "mm": ("1", "millimeter millimetre мм 毫米"), "cm": ("10", "centimeter centimetre см 厘米"),
        "m": ("1000", "meter metre м 米"), "km": ("1e6", "kilometer kilometre км"),
    }),
    ("length", {"in": ("25.4", 'inch inches zoll " ” ″ 英寸')}),
    ("length", {"ft": ("304.8", "foot feet ′")}),
    ("frequency", {"Hz": ("1", "гц"), "kHz": ("1e3", ""), "MHz": ("1e6", ""), "GHz": ("1e9", "")}),
    ("power", {"W": ("1", "watt вт"), "kW": ("1000", "kilowatt квт")}),
    ("voltage", {"V": ("1", "volt в")}),
    ("charge", {"mAh": ("1", "")}),
    ("energy", {"Wh": ("1", ""), "kWh": ("1000", "")}),
    ("resolution", {"MP": ("1", "megapixel")}),
    ("speed", {"rpm": ("1", "")}),
    ("count", {"pcs": ("1", "pc piece pack pk ct count шт stk stück")}),
]  # fmt: skip
DIMENSIONS = frozenset(dimension for dimension, _ in _FAMILIES)
_ONLY_READ = frozenset({"cl", "dl"})
_TOLERANCE = 0.03  # 1 TB is also sold as 1024 GB, and 15.6 in as 39.6 cm


class _Unit(NamedTuple):
    symbol: str
    dimension: str
    size: Decimal


def _units_by_spelling() -> dict[str, tuple[_Unit, list[_Unit]]]:
    units = {}
    for dimension, members in _FAMILIES:
        family = [_Unit(symbol, dimension, Decimal(size)) for symbol, (size, _) in members.items()]
        for unit in family:
            for spelling in (unit.symbol.lower(), *members[unit.symbol][1].split()):
                units[spelling] = unit, [other for other in reversed(family) if other.symbol not in _ONLY_READ]
    return units


_UNITS = _units_by_spelling()
_NUMERAL = re.compile(r"(?<![\w.])(?<!\d,)(?<!\d[-/])(\d{1,9}(?:[.,]\d{1,3}){0,2})(?![\d])")
# Catalogues count in words that are no units elsewhere, and some are all in lower case.
_TRADE_UNIT = re.compile(r"[ -]?(pack|pk|count|stk|stück|w)\b(?!/)", re.IGNORECASE)
_IN_A_CODE = re.compile(r"(?<=[^\W\d]-)")  # DC-50W is a model, whatever its power


class Quantity(NamedTuple):
    value: Decimal
    unit: str
    dimension: str
    magnitude: float
    """In the dimension's base, for comparing only."""

    def agrees_with(self, other: "Quantity") -> bool:
        gap = abs(self.magnitude - other.magnitude)
        return self.dimension == other.dimension and gap <= _TOLERANCE * self.magnitude * (self.unit != other.unit)


def find_quantities(text: str) -> Iterator[tuple[int, int, Quantity]]:
    """Each with its span."""
    for match in _NUMERAL.finditer(text):
        trade = _TRADE_UNIT.match(text, match.end())
        span = trade.span(1) if trade else unit_at(text, match.end())
        if span and span[1] == match.end() + 1 and _IN_A_CODE.match(text, match.start()) and text[span[0]].isalpha():
            continue
        if span and (quantity := _quantity(match[1], text[span[0] : span[1]])):
            yield match.start(), span[1], quantity


@lru_cache(maxsize=1 << 14)
def _quantity(numeral: str, spelling: str) -> Quantity | None:
    spelling = re.sub(r"[. ]", "", spelling.lower())
    known = _UNITS.get(spelling) or _UNITS.get(spelling.removesuffix("s"))
    if known is None:
        return None
    unit, family = known
    # 1.250 kg has a fraction, and 1.250 g a thousand: nobody counts in thousands of a family's large unit.
    fractional = is_ambiguous(numeral) and unit.symbol in ("kg", "l", "m", "km", "GHz", "kW", "in", "lb", "TB")
    value = read_numeral(numeral, numeral[-4] if fractional else None)
    if value is None:
        return None
    base = value * unit.size
    if unit.dimension == "capacity" and value % 1024 == 0:
        base = base / 1024 * 1000
    # The largest unit that gives a round number of at least one.
    shown = next((each for each in family if base >= each.size and base * 100 % each.size == 0), family[-1])
    return Quantity(Decimal(f"{(base / shown.size).normalize():f}"), shown.symbol, unit.dimension, float(base))
