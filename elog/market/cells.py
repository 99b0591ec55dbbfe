"""Prices, dates and barcodes in a table's cells, and prices made comparable by the user's rates."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal, InvalidOperation
from functools import cached_property, lru_cache

from elog.engine.values.currencies import codes_for, currency_code, is_sign, local_code, sign_pattern
from elog.engine.values.moments import parse_datetime
from elog.engine.values.numerals import mark_in_use
from elog.engine.values.prices import Price, parse_price
from elog.engine.values.tokens import Peers
from elog.errors import UsageError
from elog.io.tables.damage import damage

_MAY_GROUP = re.compile(r"\d[.,]\d{3}(?!\d)")
_WHOLE = re.compile(r"(?<![\d.,])[1-9]\d+(?![.,]?\d)")
_CENTS = re.compile(r"(\d{1,3}(?:[., ]\d{3})+|\d+)(?:[.,](\d\d?))?")
_SERIAL_DAY = re.compile(r"[3-5]\d{4}(?:[.,]\d+)?")
"""A spreadsheet's number for a day from 1982 to 2064."""
_WEEK = re.compile(r"\d{4}-W\d\d")
_LANGUAGES = {".": "en", ",": "de"}
"""One for each decimal mark."""
_NO_VALUE = re.compile(r"[-–—]*|#?n/?a|#nv|null|none|nan", re.IGNORECASE)
_NO_PRICE = re.compile(
    r"sold ?out|out of stock|oos|(currently )?(unavailable|not (available|listed|stocked|sold|found))|discontinued"
    r"|(price )?(on|upon) (request|application)|p\.?o\.?a\.?|call( us)?( for (a )?(price|pricing|quote))?|tb[ad]"
    r"|(preis )?auf anfrage|ausverkauft|nicht (lieferbar|verfügbar|gelistet)|k\. ?a\.|épuisé|indisponible|sur devis"
    r"|agotado|no disponible|esaurito|uitverkocht",
    re.IGNORECASE,
)
_FREE = r"(free|gratis|gratuite?|kostenlos|kostenfrei|versandkostenfrei|frei|included|inklusive)( shipping| delivery)?"
_FREE_SHIPPING = re.compile(rf"{_FREE}(?: (?:on orders )?(over|above|from|ab|über|dès) (.+))?", re.IGNORECASE)
_FEED_SHIPPING = re.compile(r"[A-Z]{0,2}:[^:,]*:[^:,]*:([^:,]+(?:,\d\d [A-Z]{3})?)")
"""Google's: country, region, service and price."""
_EXPONENT = re.compile(r"\d+(?:[.,]\d+)?e[-+]?\d\d?", re.IGNORECASE)
_SMALLEST, _LARGEST = Decimal("0.0001"), Decimal("1e15")
_BARCODE_IN_TEXT = re.compile(r"(?<![\w.,-])\d{12,14}(?![\w-]|[.,]\d)")
_BARCODE_IN_CELL = re.compile(r"'?(\d{7,14})(?:\.0)?")
_CENT, _NO_CENTS = Decimal("0.01"), Decimal("0.00")


Column = Callable[[], Iterable[tuple[str, str]]]
"""Gives a column's cells, each after its source. It is asked only in doubt."""


class NotationError(ValueError):
    """A cell can be read in two ways, and no other shows which."""

    def __init__(self, text: str, readings: str, lang: str) -> None:
        super().__init__(f"{text!r} may {readings}")
        self.lang = lang
        """What to give `--lang` to settle it."""


class Notation:
    """How one table writes its values: where 1.299 or 03/04/2025 could be read two ways, the other cells decide.

    Those of the same source count first. A cell that cannot be read raises ValueError.
    """

    def __init__(self, prices: Column = tuple, dates: Column = tuple, lang: str | None = None) -> None:
        self._prices, self._dates, self._lang = prices, dates, lang
        self._readings, self.moment = lru_cache(1 << 16)(self._read), lru_cache(1 << 12)(self._moment)

    def price(self, text: str, currency: str = "", source: str = "") -> Price | None:
        """None for a cell that says there is no price. A sign that several currencies share stays as the currency."""
        first, second = self._readings(text, currency)
        if first is second:
            return first
        marks, group = self._marks, "." if first and second and first.amount < second.amount else ","
        mark = marks.get(source) or marks.get(None)
        # Few prices have three decimals, so another shop's habit is not enough to read one so, unless it has them too.
        if mark is None or (not marks.get(source) and mark == group and group not in self._three_decimals):
            whole, fraction = ("de", "en") if group == "." else ("en", "de")
            raise NotationError(text, "be thousands or a fraction", f"{whole} for thousands, or --lang {fraction}")
        return second if mark == "," else first

    def shipping(self, text: str, price: Price, source: str = "") -> Decimal | None:
        """What it costs to have a thing of this price sent. None if the cell does not say."""
        free, feed = _FREE_SHIPPING.fullmatch(text), _FEED_SHIPPING.fullmatch(text)
        if is_blank(text) or (free and not free[3]):
            return Decimal(0)
        with suppress(ValueError):
            found = self.price(free[4] if free else feed[1] if feed else text, price.currency or "", source)
            if found and free:
                return Decimal(0) if price.amount > found.amount else None
            return found and found.amount
        return None

    def _read(self, text: str, currency: str) -> tuple[Price | None, Price | None]:
        """With a decimal point and with a decimal comma: one object twice, where that makes no difference."""
        if says_no_price(text):
            return None, None
        stated = _currency_of(currency, self._lang) if currency else None
        if _EXPONENT.fullmatch(text) and not damage(text):
            text = f"{Decimal(text.replace(',', '.')):.4f}"
        signs = [sign for sign in sign_pattern().findall(text) if is_sign(sign)]
        own = next((_currency_of(sign, self._lang) for sign in signs), None)
        is_open = own is not None and not any(_is_code(_currency_of(sign, self._lang)) for sign in signs)
        code = stated if stated and _is_code(stated) else None
        languages = [self._lang] if self._lang else [*_LANGUAGES.values()][: 1 + bool(_MAY_GROUP.search(text))]
        prices = []
        for price in (parse_price(text, lang, code) for lang in languages):
            if price is None or (price.amount and not _SMALLEST <= price.amount < _LARGEST):
                raise ValueError(_unreadable(text, "a price; leave the cell empty if there is none"))
            found = (code if own and code in codes_for(own) else own) if is_open else price.currency
            if stated and found and found != stated and found not in codes_for(stated):
                raise ValueError(f"the price {text!r} is not in {stated}, as its row says")
            prices.append(Price(price.amount, found or stated))
        return prices[0], prices[0] if prices[0] == prices[-1] else prices[-1]

    @cached_property
    def _marks(self) -> dict[str | None, str | None]:
        return {source: _decimal_mark(texts) for source, texts in self._texts.items()}

    @cached_property
    def _three_decimals(self) -> set[str]:
        """The marks after which some source is known to write them."""
        known = ((mark, self._texts[source]) for source, mark in self._marks.items() if mark and source is not None)
        return {
            mark for mark, texts in known if any(found[1] == mark for t in texts for found in _MAY_GROUP.findall(t))
        }

    @cached_property
    def _texts(self) -> dict[str | None, set[str]]:
        return _by_source(self._prices)

    @cached_property
    def _peers(self) -> dict[str | None, Peers]:
        return {source: Peers(texts.copy) for source, texts in _by_source(self._dates).items()}

    def _moment(self, text: str, source: str = "") -> datetime:
        """As the clock showed it where it was taken: in another zone, it could fall on another day."""
        text = respell_date(text)
        readings = [parse_datetime(text, lang) for lang in (None, "en-GB", "en-US")]
        moment = parse_datetime(text, self._lang)
        if readings[0] is None and any(readings):
            shown = (parse_datetime(text, None, peers=self._peers[key]) for key in (source, None) if key in self._peers)
            moment = next(filter(None, shown), moment)
            if moment is None:
                raise NotationError(text, "have its day or its month first", "en-GB")
        if moment is None:
            raise ValueError(_unreadable(text, "a date; write it as in 2025-03-31"))
        return moment.replace(tzinfo=None)


def _by_source(column: Column) -> dict[str | None, set[str]]:
    """With all of them under None."""
    found: dict[str | None, set[str]] = {}
    for source, text in column():
        found.setdefault(source, set()).add(text)
    return found | {None: set[str]().union(*found.values())}


def _decimal_mark(texts: set[str]) -> str | None:
    # 0,999 shows a decimal comma as well as 0,9 does.
    mark = mark_in_use(None, Peers(lambda: (re.sub(r"(?<![\d.,])(0[.,]\d)\d\d\b", r"\1", text) for text in texts)))
    used = {found[1] for text in texts for found in re.finditer(r"\d([.,])\d", text)}
    wholes = [found[0] for found in map(_WHOLE.search, texts) if found]
    # Beside 49 and 799, 1,299 is whole too. But a car wash at 15 says little about a column of prices for fuel.
    are_many = 2 * len(wholes) >= sum(any(map(str.isdecimal, text)) for text in texts)
    if mark is None and len(used) == 1 and wholes and (are_many or max(map(len, wholes)) > 2):
        return "," if used == {"."} else "."
    return mark


def respell_date(text: str) -> str:
    """A spreadsheet's number for a day, or an ISO week for its Monday, as an ISO date. Any other text stays."""
    if _SERIAL_DAY.fullmatch(text):
        seconds = round(float(text.replace(",", ".")) * 86_400)
        return (datetime(1899, 12, 30) + timedelta(seconds=seconds)).isoformat()
    with suppress(ValueError):
        return datetime.fromisoformat(f"{text}-1").isoformat() if _WEEK.fullmatch(text) else text
    return text


def from_cents(text: str) -> str:
    """A bare number of cents as an amount. Any other text says itself what it is."""
    found = _CENTS.fullmatch(text)
    if found is None:
        return text
    amount = Decimal(f"{re.sub('[., ]', '', found[1])}.{found[2] or 0}") / 100
    # With three decimals, it would pass for thousands.
    return f"{amount:.{2 if amount == rounded(amount) else 4}f}"


def _unreadable(text: str, wanted: str) -> str:
    if text.startswith("="):
        return f"the formula {text[:40]!r} has no value yet; open the file in a spreadsheet program, and save it"
    cause = damage(text)
    return f"the cell {cause}" if cause else f"{text!r} is not {wanted}"


@lru_cache(maxsize=256)
def _currency_of(name: str, lang: str | None) -> str:
    """Its code; or the sign itself, where several currencies in wide use have it and `lang` does not say which."""
    codes = next(filter(None, map(codes_for, (name, name.upper()))), ())
    if len(codes) > 1 and (codes[0] in ("?", "USD", "JPY")):
        shared = {"USD": "$", "JPY": "¥"}.get(codes[0], name.lower().rstrip("."))
        return local_code(name, lang) or shared
    code = currency_code(name)
    if code is None:
        raise ValueError(f"{name!r} is not a currency; write its code, such as EUR")
    return code


def _is_code(currency: str) -> bool:
    return len(currency) == 3 and currency.isascii() and currency.isupper()


def is_blank(text: str) -> bool:
    return _NO_VALUE.fullmatch(text) is not None


def says_no_price(text: str) -> bool:
    return is_blank(text) or _NO_PRICE.fullmatch(text) is not None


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
        """Return the amount in `self.currency`, as it is shown. Without a rate, the price stays in its own currency."""
        if currency and not _is_code(currency):
            currency = self._meant_by(currency)
        currency = currency or self.currency
        is_fine = in_tenths(amount, currency)
        if currency != self.currency and currency in self._rates:
            amount, currency = amount * self._rates[currency], self.currency
        return as_shown(amount, currency, tenths=is_fine), currency

    def _meant_by(self, sign: str) -> str:
        """A sign such as `$` means the one currency of its kind that the user has named."""
        named = [code for code in dict.fromkeys([self.currency, *self._rates]) if code in codes_for(sign)]
        return named[0] if sign not in self._rates and len(named) == 1 else sign


def in_tenths(amount: Decimal, currency: str | None) -> bool:
    """Whether it is priced to a tenth of a cent, as fuel is. A higher or a longer one was merely calculated."""
    cents = amount / _smallest_unit(currency)
    return cents < 1000 and cents % 1 != 0 and cents * 10 % 1 == 0


def as_shown(amount: Decimal, currency: str | None, *, tenths: bool = False) -> Decimal:
    """In whole cents, or what the currency has for them. Under ten of those, with up to three significant digits."""
    unit = _smallest_unit(currency)
    if amount >= 10 * unit:
        return amount.quantize(unit / 10 if tenths and amount < 1000 * unit else unit, ROUND_HALF_UP)
    return amount.quantize(Decimal(1).scaleb(amount.adjusted() - 2), ROUND_HALF_UP).normalize() + 0 * unit


@lru_cache(maxsize=256)
def _smallest_unit(currency: str | None) -> Decimal:
    from babel.numbers import get_currency_precision

    return Decimal(1).scaleb(-get_currency_precision(currency)) if currency else _CENT


def with_cents(amount: Decimal) -> Decimal:
    """The same number with two places, or as many more as it needs."""
    return amount.normalize() + _NO_CENTS


def rounded(number: Decimal) -> Decimal:
    """To two places, as in trade, and never to -0.00."""
    return number.quantize(_CENT, ROUND_HALF_UP) + 0


def _code(name: str) -> str:
    try:
        return _currency_of(name.strip(), None)
    except ValueError as error:
        raise UsageError(str(error)) from None


def _rate(name: str, given: Decimal | str | float) -> Decimal:
    with suppress(InvalidOperation):
        rate = Decimal(str(given).replace(",", "."))
        if Decimal("1e-9") <= rate <= Decimal("1e9"):
            return rate
    raise UsageError(f"the rate for {name} must be a number above 0, not {str(given)!r}")
