"""Prices made comparable: in one currency, by the user's rates alone, and with or without shipping."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal, InvalidOperation

from elog.errors import UsageError
from elog.values.currencies import currency_code

_CENT, _NO_CENTS = Decimal("0.01"), Decimal("0.00")


@dataclass(frozen=True)
class Pricing:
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
        """Without a rate, the price stays in its own currency."""
        if currency != self.currency and (rate := self._rates.get(currency or "")):
            return rounded(amount * rate), self.currency
        return with_cents(amount), currency or self.currency


def with_cents(amount: Decimal) -> Decimal:
    """The same number with two places, or as many more as it needs."""
    return amount.normalize() + _NO_CENTS


def rounded(number: Decimal) -> Decimal:
    """To two places, as in trade, and never to -0.00."""
    return number.quantize(_CENT, ROUND_HALF_UP) + 0


def _code(name: str) -> str:
    if (code := currency_code(name)) is None:
        raise UsageError(f"{name!r} is not a currency; write its code, such as EUR")
    return code


def _rate(name: str, given: Decimal | str | float) -> Decimal:
    try:
        if Decimal("1e-9") <= (rate := Decimal(str(given).replace(",", "."))) <= Decimal("1e9"):
            return rate
    except InvalidOperation:
        pass
    raise UsageError(f"the rate for {name} must be a number above 0, not {str(given)!r}")
