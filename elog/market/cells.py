"""Prices, dates and barcodes in a table's cells, and prices made comparable by the user's rates."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal, InvalidOperation
from functools import lru_cache

from elog.engine.values.currencies import currency_code
from elog.engine.values.moments import parse_datetime
from elog.engine.values.prices import Price, parse_price
from elog.engine.values.tokens import NO_PEERS, Peers
from elog.errors import UsageError

_FRACTION = re.compile(r"\d([.,])\d\d?(?![\d.,])")
_NO_VALUE = re.compile(r"[-–—]*|n/?a|null|none|nan|#n/a", re.IGNORECASE)
_EXPONENT = re.compile(r"\d+(?:[.,]\d+)?e[-+]?\d\d?", re.IGNORECASE)
_SMALLEST, _LARGEST = Decimal("0.0001"), Decimal("1e15")
_BARCODE_IN_TEXT = re.compile(r"(?<![\w.,-])\d{12,14}(?![\w-]|[.,]\d)")
_BARCODE_IN_CELL = re.compile(r"'?(\d{7,14})(?:\.0)?")
_CENT, _NO_CENTS = Decimal("0.01"), Decimal("0.00")


class Notation:
    """How one table writes its values: where 1.299 or 03/04/2025 could be read two ways, the other cells decide.

    A cell that cannot be read raises ValueError.
    """

    def __init__(self, prices: Iterable[str] = (), dates: Iterable[str] = (), lang: str | None = None) -> None:
        marks = {mark for text in prices for mark in _FRACTION.findall(text)}
        self._of_prices = [lang] if lang else ["en"] if marks == {"."} else ["de"] if marks == {","} else ["en", "de"]
        self._lang, self._dates = lang, NO_PEERS if lang else Peers(set(dates).copy)
        self.price, self.moment = lru_cache(1 << 16)(self._price), lru_cache(1 << 12)(self._moment)

    def _price(self, text: str, currency: str = "") -> Price | None:
        """None for a cell that says there is no price."""
        if is_blank(text):
            return None
        code = currency_code(currency) if currency else None
        if currency and code is None:
            raise ValueError(f"{currency!r} is not a currency; write its code, such as EUR")
        if _EXPONENT.fullmatch(text):
            text = f"{Decimal(text.replace(',', '.')):.4f}"
        price, *others = (parse_price(text, lang, code) for lang in self._of_prices)
        if price is None or (price.amount and not _SMALLEST <= price.amount < _LARGEST):
            raise ValueError(f"{text!r} is not a price; leave the cell empty if there is none")
        if any(other is None or other.amount != price.amount for other in others):
            raise ValueError(f"{text!r} may be thousands or a fraction; say which with --lang, as in --lang de")
        if code and price.currency != code:
            raise ValueError(f"the price {text!r} is not in {code}, as its row says")
        return price

    def _moment(self, text: str) -> datetime:
        moment = parse_datetime(text, self._lang, peers=self._dates)
        if moment is None and parse_datetime(text, "en-GB"):
            raise ValueError(f"{text!r} may have its day or its month first; say which with --lang, as in --lang en-GB")
        if moment is None:
            raise ValueError(f"{text!r} is not a date; write it as in 2025-03-31")
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def is_blank(text: str) -> bool:
    return _NO_VALUE.fullmatch(text) is not None


def barcode(cell: str) -> str | None:
    """As 13 digits, or 14 if it needs them, so that a UPC equals its EAN. A spreadsheet may have dropped its zeros."""
    match = _BARCODE_IN_CELL.fullmatch(re.sub(r"[ -]", "", cell))
    if match is None:
        return None
    digits = match[1].lstrip("0").zfill(13)
    checked = sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(reversed(digits))) % 10 == 0
    # Shops fill the column with zeros or nines when they have no code.
    return digits if checked and len(set(digits[:-1].lstrip("0"))) > 1 else None


def barcodes_in(text: str) -> list[str]:
    return list(filter(None, map(barcode, _BARCODE_IN_TEXT.findall(text))))


@dataclass(frozen=True)
class Pricing:
    """How prices are made comparable. Raises UsageError for an unknown currency or a bad rate."""

    currency: str | None = None
    """Of the results, and of prices that name none."""
    rates: Mapping[str, Decimal | str | float] = field(default_factory=dict)
    """What one unit of each other currency is worth in `currency`."""
    shipping: bool = False
    _rates: dict[str, Decimal] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.rates and not self.currency:
            raise UsageError("rates need the currency that they lead to, as in --currency EUR --rate USD=0.92")
        object.__setattr__(self, "currency", self.currency and _code(self.currency))
        object.__setattr__(self, "_rates", {_code(name): _rate(name, rate) for name, rate in self.rates.items()})

    def convert(self, amount: Decimal, currency: str | None) -> tuple[Decimal, str | None]:
        """Return the amount in `self.currency`. Without a rate, the price stays in its own currency."""
        if currency != self.currency and currency in self._rates:
            return rounded(amount * self._rates[currency]), self.currency
        return with_cents(amount), currency or self.currency


def with_cents(amount: Decimal) -> Decimal:
    """The same number with two places, or as many more as it needs."""
    return amount.normalize() + _NO_CENTS


def rounded(number: Decimal) -> Decimal:
    """To two places, as in trade, and never to -0.00."""
    return number.quantize(_CENT, ROUND_HALF_UP) + 0


def _code(name: str) -> str:
    code = currency_code(name)
    if code is None:
        raise UsageError(f"{name!r} is not a currency; write its code, such as EUR")
    return code


def _rate(name: str, given: Decimal | str | float) -> Decimal:
    with suppress(InvalidOperation):
        rate = Decimal(str(given).replace(",", "."))
        if Decimal("1e-9") <= rate <= Decimal("1e9"):
            return rate
    raise UsageError(f"the rate for {name} must be a number above 0, not {str(given)!r}")
