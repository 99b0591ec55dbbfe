"""Prices and dates in a table's cells. Where 1.299 or 03/04/2025 could be read two ways, the other cells decide."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache

from elog.values.currencies import currency_code
from elog.values.dates import parse_datetime
from elog.values.prices import Price, parse_price

_FRACTION = re.compile(r"\d([.,])\d\d?(?![\d.,])")
_NO_VALUE = re.compile(r"[-–—]*|n/?a|null|none|nan|#n/a", re.IGNORECASE)
_EXPONENT = re.compile(r"\d+(?:[.,]\d+)?e[-+]?\d\d?", re.IGNORECASE)
_SMALLEST, _LARGEST = Decimal("0.0001"), Decimal("1e15")


class Notation:
    """How one table writes its values. A cell that cannot be read raises ValueError."""

    def __init__(self, prices: Iterable[str] = (), dates: Iterable[str] = (), lang: str | None = None) -> None:
        marks = {mark for text in prices for mark in _FRACTION.findall(text)}
        self._of_prices = [lang] if lang else ["en"] if marks == {"."} else ["de"] if marks == {","} else ["en", "de"]
        self._of_dates = [lang] if lang else _date_orders(set(dates))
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
        readings = {parse_datetime(text, lang) for lang in self._of_dates}
        if len(readings) > 1:
            raise ValueError(f"{text!r} may have its day or its month first; say which with --lang, as in --lang en-GB")
        if (moment := readings.pop()) is None:
            raise ValueError(f"{text!r} is not a date; write it as in 2025-03-31")
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def is_blank(text: str) -> bool:
    return _NO_VALUE.fullmatch(text) is not None


def _date_orders(texts: set[str]) -> list[str]:
    pairs = [match for text in texts if (match := re.match(r"(\d\d?)[-/](\d\d?)[-/]\d", text))]
    shown = [lang for place, lang in ((1, "en-GB"), (2, "en-US")) if any(int(pair[place]) > 12 for pair in pairs)]
    return shown or ["en-GB", "en-US"]
