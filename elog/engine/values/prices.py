"""The price that a text states."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from itertools import islice, repeat
from typing import NamedTuple

from elog.engine.values.currencies import (
    DOUBTFUL_SIGNS,
    HUNDREDTHS,
    code_for_name,
    is_sign,
    local_code,
    resolve_sign,
    sign_pattern,
)
from elog.engine.values.dates import find_dates
from elog.engine.values.locales import decimal_mark
from elog.engine.values.numbers import (
    MAX_LENGTH,
    MINUS_SIGNS,
    NUMERAL,
    SCALE_LETTERS,
    SPACES,
    is_ambiguous,
    read_numeral,
    scale_at,
    shift,
    unit_at,
)

# Finds the amounts in a text and pairs each with its currency sign.


_BLANK = r"[\s\u200e\u200f\u061c]"  # with the direction marks that surround a sign in right-to-left text
_NUMERAL = re.compile(NUMERAL)
_GAP = re.compile(rf"{_BLANK}*+")
_GAP_AFTER_SIGN = re.compile(rf"(?:(?<=[^\W\d])[.:]|(?<=/)\.|\.(?=\.))?{_BLANK}*+(?P<minus>[{MINUS_SIGNS}](?=\.?\d))?")
_NO_CENTS = re.compile(rf"[.,:][{SPACES}]?[-–—=]{{1,2}}(?!\d)")
_SEPARATED_CENTS = re.compile(rf"(?:[{SPACES}][.,][{SPACES}]?|[.,][{SPACES}.,])(\d\d)(?![\d%]|[.,:/]\d|, \d)")
_CENTS_AFTER_SIGN = re.compile(rf"(\d\d)(?![\d%]|[.,]\d)|[{SPACES}](\d\d)(?![.,]\d|\s?[\w%])")
_REPEATED_MARK_CENTS = re.compile(r"(?!0)\d{1,3}([.,])(?:\d{3}\1)+\d\d")
_TWO_DECIMALS = re.compile(r"[.,٫]\d\d\Z")
_WITH_CENTS = re.compile(r"[\d'’]{1,20}[.,]\d\d")
_WORD = re.compile(rf"{_BLANK}*+[^\W\d]")
_MINUS_BEFORE = re.compile(rf"(?<![^\s(:=\u200e\u200f])[{MINUS_SIGNS}]")
_RANGE = re.compile(r"\s?(?:[-–—~〜]|to|bis|à|a|до|do|tot)\s?")

# Nobody quotes thousandths of these, whatever language the page declares.
_WHOLE_CURRENCIES = frozenset({"CLP", "COP", "HUF", "IDR", "IRR", "ISK", "JPY", "KRW", "PYG", "VND"})
_MARKS_OF_THOUSANDTHS = {"BHD": ".", "JOD": ".", "KWD": ".", "OMR": ".", "TND": ","}


class Sign(NamedTuple):
    text: str
    start: int
    end: int
    reach: int  # where an amount that follows the sign would start
    minus: bool  # as in "$-5"


@dataclass(slots=True)
class Amount:
    """A number that may be a price. `start` and `end` take in its sign, and the `digits_` offsets do not."""

    numeral: str  # empty if it cannot be read
    digits_start: int
    digits_end: int
    start: int
    end: int
    cents: str | None = None  # those written apart from the numeral; empty for the dash of "5,-"
    power: int = 0
    negative: bool = False
    sign: Sign | None = None
    opens_range: bool = False

    @property
    def has_cents(self) -> bool:
        return self.cents is not None or _TWO_DECIMALS.search(self.numeral[-3:]) is not None

    def is_surely_money(self, lang: str | None) -> bool:
        if self.sign is None:
            return False
        return self.sign.text not in DOUBTFUL_SIGNS or self.has_cents or local_code(self.sign.text, lang) is not None

    def currency(self, lang: str | None, stated: str | None) -> str | None:
        if self.sign is None:
            return stated.upper() if stated else None
        return resolve_sign(self.sign.text, lang, stated)

    def value(self, lang: str | None, currency: str | None) -> Decimal | None:
        numeral, cents = self.numeral, self.cents
        if not 0 < len(numeral) <= MAX_LENGTH:
            return None
        if _REPEATED_MARK_CENTS.fullmatch(numeral):
            numeral, cents = numeral[:-3], numeral[-2:]
        undecided = cents is None and is_ambiguous(numeral)
        value = read_numeral(numeral, self._decimal_mark(lang, currency) if undecided else None)
        if value is None:
            return None
        if cents:
            value = Decimal(f"{int(value)}.{cents}")
        power = self.power - (2 if self.sign and self.sign.text.lower() in HUNDREDTHS else 0)
        if power:
            value = shift(value, power)
        return value.copy_negate() if self.negative and value else value

    def _decimal_mark(self, lang: str | None, currency: str | None) -> str | None:
        """The mark that would start a fraction in 1,299 or 1.299, or None if both group."""
        if self.power:
            return decimal_mark(lang) or "."
        if currency in _WHOLE_CURRENCIES:
            return None
        if currency in _MARKS_OF_THOUSANDTHS:
            return _MARKS_OF_THOUSANDTHS[currency]
        if self.sign is not None:
            # "$1,299" and "1.299 €" are each in one tradition from end to end, so they outweigh the page's.
            leads = self.sign.start < self.digits_start
            if self.numeral[-4] == "," and leads and currency in ("USD", "GBP"):
                return None
            if self.numeral[-4] == "." and not leads and currency == "EUR":
                return None
        return decimal_mark(lang)


def find_amounts(text: str, lang: str | None) -> Iterator[Amount]:
    """Every number of the text in order, with or without a sign."""
    previous = None
    for amount in _Scanner(text, lang).amounts():
        if previous is not None:
            _join_range(text, previous, amount)
            yield previous
        previous = amount
    if previous is not None:
        yield previous


def find_signs(text: str) -> Iterator[Sign]:
    for match in sign_pattern().finditer(text):
        start, end = match.span()
        sign = match[0]
        if not is_sign(sign):
            # In "NOW $5" and "$ OFF" the capitals are no code, but the symbol still counts.
            if len(sign) < 4 or (sign[0] != "$" and sign[-1] not in "$£¥€"):
                continue
            start = start if sign[0] == "$" else end - 1
            sign, end = text[start], start + 1
        gap = _GAP_AFTER_SIGN.match(text, end)
        assert gap is not None
        minus = gap["minus"] is not None
        # "EUR-5" is more likely a part number than a debt, but "CHF-5.00" is how the Swiss write one.
        is_name = minus and gap[0] == "-" and sign.isalpha() and not _WITH_CENTS.match(text, gap.end())
        yield Sign(sign, start, end, end if is_name else gap.end(), minus)


def _join_range(text: str, low: Amount, high: Amount) -> None:
    """In "26 to 50 €" one sign serves both ends."""
    if not _RANGE.fullmatch(text, low.end, high.start):
        return
    if high.sign is None or high.sign.start > high.digits_start:
        low.opens_range = True
        if low.sign is None:
            low.sign, low.power = high.sign, low.power or high.power


class _Scanner:
    def __init__(self, text: str, lang: str | None) -> None:
        self._text = text
        self._lang = lang
        signs = list(find_signs(text))
        self._signs_by_start = {sign.start: sign for sign in signs}
        self._signs_by_reach = {sign.reach: sign for sign in signs}

    def amounts(self) -> Iterator[Amount]:
        position = 0
        while match := _NUMERAL.search(self._text, position):
            amount = self._start_amount(match, position)
            self._take_cents(amount)
            self._take_scale(amount)
            self._take_trailing_sign(amount)
            if amount.start > position and _MINUS_BEFORE.match(self._text, amount.start - 1):
                amount.negative = True
                amount.start -= 1
            position = amount.end
            yield amount

    def _start_amount(self, match: re.Match[str], free_from: int) -> Amount:
        text = self._text
        start, end = match.span()
        if text[start] == "." and not match[0][1:].isdecimal():
            start += 1  # the point of "$.750.30" belongs to the sign
        elif start and text[start - 1] == "." and start - 1 in self._signs_by_reach:
            start -= 1
        amount = Amount(text[start:end], start, end, start, end)
        sign = self._signs_by_reach.get(start) or self._signs_by_reach.get(match.start())
        if sign is not None and sign.start >= free_from and sign.text.lower() not in HUNDREDTHS:
            amount.sign, amount.start, amount.negative = sign, sign.start, sign.minus
        return amount

    def _take_cents(self, amount: Amount) -> None:
        if not _is_whole(amount.numeral):
            return
        dash = _NO_CENTS.match(self._text, amount.end)
        if dash:
            amount.cents = ""
            amount.end = amount.digits_end = dash.end()
        elif separated := _SEPARATED_CENTS.match(self._text, amount.end):
            # "$5, 10 left" is a price and a count.
            is_count = separated[0][-3] in SPACES and _WORD.match(self._text, separated.end())
            if not is_count or self._sign_after(separated.end()):
                amount.cents = separated[1]
                amount.end = amount.digits_end = separated.end()

    def _take_scale(self, amount: Amount) -> None:
        scale = scale_at(self._text, amount.end, self._lang)
        if scale is None:
            return
        word, power, end = scale
        if word in SCALE_LETTERS:
            # "£2m" is money, but "£2 m" may be by the metre and "2m" a length.
            attached = end == amount.end + 1
            if not (self._sign_after(end) if amount.sign is None else attached) and not (attached and word == "k"):
                return
        elif self._text.startswith(".", end) and self._sign_after(end + 1):
            end += 1
        amount.power = power
        amount.end = amount.digits_end = end
        rest = _NUMERAL.match(self._text, end)
        if rest:
            # 1万2800円: the lower places follow the scale.
            lower = rest[0].replace(",", "")
            is_sum = amount.numeral.isdecimal() and lower.isdecimal() and len(lower) <= power
            if is_sum and not scale_at(self._text, rest.end(), self._lang):
                amount.numeral, amount.power = amount.numeral + lower.zfill(power), 0
            else:
                amount.numeral = ""
            amount.end = amount.digits_end = rest.end()

    def _take_trailing_sign(self, amount: Amount) -> None:
        sign = self._sign_after(amount.end)
        if sign is None:
            return
        following = None if sign.minus else _NUMERAL.match(self._text, sign.reach)
        if amount.sign is not None and amount.sign.text not in DOUBTFUL_SIGNS:
            # In "$5 CAD" the code says which dollar, and in "$5 $4" the second sign opens the next price.
            if following is None and sign.text not in DOUBTFUL_SIGNS and sign.text.lower() not in HUNDREDTHS:
                amount.end = sign.end
                if len(sign.text) == 3 and sign.text.isalpha() and not amount.sign.text[:3].isupper():
                    amount.sign = sign
            return
        if self._take_cents_after_sign(amount, sign):
            return
        if following is not None and self._belongs_to_following(amount, sign, following):
            return
        if sign.text == "p" and amount.numeral.isdecimal() and len(amount.numeral) > 2:
            return  # 1080p
        amount.sign, amount.start, amount.end, amount.negative = sign, amount.digits_start, sign.end, False

    def _take_cents_after_sign(self, amount: Amount, sign: Sign) -> bool:
        """Reads "35€99", where the sign stands for the decimal mark."""
        if sign.text not in ("€", "$") or amount.cents is not None or amount.power or not _is_whole(amount.numeral):
            return False
        cents = _CENTS_AFTER_SIGN.match(self._text, sign.end)
        if cents is None or self._sign_after(cents.end()):
            return False
        if sign.start > amount.end and (cents[1] or sign.text == "$"):
            return False  # "2 €10" is a count and a price
        amount.sign, amount.cents = sign, cents[1] or cents[2]
        amount.end = amount.digits_end = cents.end()
        return True

    def _belongs_to_following(self, amount: Amount, sign: Sign, following: re.Match[str]) -> bool:
        """Settles a sign between two numbers."""
        if sign.start == amount.end or self._sign_after(following.end()):
            return sign.start > amount.end and sign.reach == sign.end
        if sign.reach == sign.end:
            return True
        return not amount.has_cents and (sign.text in "$£" or _TWO_DECIMALS.search(following[0]) is not None)

    def _sign_after(self, position: int) -> Sign | None:
        gap = _GAP.match(self._text, position)
        assert gap is not None
        return self._signs_by_start.get(gap.end())


def _is_whole(numeral: str) -> bool:
    if "." not in numeral and "," not in numeral:
        return True
    value = read_numeral(numeral, None)
    return value is not None and value.as_tuple().exponent == 0


# Chooses the price among them.


class Price(NamedTuple):
    amount: Decimal
    currency: str | None  # ISO 4217


# One amount, whose marks leave no doubt, with at most one common sign.
_PLAIN = re.compile(
    r"(?:([$€£¥₹]|USD|EUR|GBP|CHF|R\$)[ \xa0]?)?"
    r"(?:([0-9]{1,15}(?:\.[0-9]{1,2})?)"
    r"|([1-9][0-9]{0,2}(?:,[0-9]{3}){1,4}\.[0-9]{2})"
    r"|((?:[0-9]{1,15}|[1-9][0-9]{0,2}(?:\.[0-9]{3}){1,4}),[0-9]{2}))"
    r"(?(1)|(?:[ \xa0]?([$€£₽円]|USD|EUR|GBP|CHF|zł|Kč|kr))?)"
)
_GROUPED_DOLLARS = re.compile(r"([$£])([1-9][0-9]{0,2}(?:,[0-9]{3}){1,4})")
_FREE = re.compile(
    r"(?:[^\W\d]{1,12} ?: ?)?\W{0,3}(?:free|free of charge|gratis|grátis|gratuite?|gratuit[oa]|kostenlos|kostenfrei"
    r"|бесплатно|безкоштовно|zdarma|za darmo|ingyenes|ilmainen|ücretsiz|無料|免费|免費|무료)\W{0,3}",
    re.IGNORECASE,
)
_CURRENT_LABEL = re.compile(
    r"\b(?:now|sale|(?:sale|special|our|your|current|deal) price(?: is)?|jetzt|maintenant|ahora|agora|ora|nu|teraz)"
    r"(?: only| nur| from)?\W{0,3}\Z",
    re.IGNORECASE,
)
_OTHER_LABEL = re.compile(
    r"\b(?:was|were|rrp|msrp|uvp|statt|vorher|avant|antes|prima|before|old price|save|savings?|instead of"
    r"|au lieu de|économisez|ahorra|sparen)(?: up to)?\W{0,3}\Z",
    re.IGNORECASE,
)
_REDUCTION = re.compile(r" off\b", re.IGNORECASE)
_CLOCK_OR_CODE = re.compile(r":\d\d|[-/]\d++[-/]\d")
_JOINED_TO_NUMBER = re.compile(r"\d[-/:]")
_NAME_WORDS = re.compile(r"\s([^\W\d][\w-]{1,20})(\s[^\W\d][\w-]{1,20})?(\s[^\W\d][\w-]{1,20})?")
_DIGIT = re.compile(r"\d")
_MAX_AMOUNTS = 1000

# What may stand around a price without making a sentence of it.
_NOTES = re.compile(r"^[^:\d]{1,25}:|\([^()]{0,40}\)|(?:/|\b(?:per|pro|par|por)\s)\s?\w{1,12}")
_QUALIFIERS = """
    from starting starts at as low only just now was were price prices our your sale list regular special current
    original is total each ea a to up approx about ca around rrp msrp inc incl including ex exc excl excluding plus vat
    tax taxes gst net gross shipping month year night day u s ab nur jetzt statt preis uvp bis inkl zzgl exkl mwst ust
    versand versandkosten netto brutto prix à partir de dès ht ttc tva desde precio ahora antes iva incluido preço por
    apenas da partire prezzo inclusa vanaf prijs btw od do cena běžná naše s bez dph pris från fra moms от до цена ціна
    від fiyat kdv 税込 税抜 税別 価格 价格 售价 起
"""
_QUALIFYING_WORDS = frozenset(_QUALIFIERS.split())


def parse_price(text: str, lang: str | None = None, currency: str | None = None) -> Price | None:
    """The price in a text. `currency` replaces a missing sign, and settles one that could mean it."""
    plain = _PLAIN.fullmatch(text)
    if plain is None:
        grouped = _GROUPED_DOLLARS.fullmatch(text)
        code = grouped and resolve_sign(grouped[1], lang, currency)
        if grouped and code in ("USD", "GBP"):
            return Price(Decimal(grouped[2].replace(",", "")), code)
        return _read_price(text, lang, currency)
    before, digits, comma_grouped, comma_decimal, after = plain.groups()
    if digits is None:
        digits = comma_grouped.replace(",", "") if comma_grouped else comma_decimal.replace(".", "").replace(",", ".")
    sign = before or after
    if sign:
        return tuple.__new__(Price, (Decimal(digits), resolve_sign(sign, lang, currency)))  # Price() costs a call
    return Price(Decimal(digits), currency.upper() if currency else None)


def parse_prices(texts: list[str], lang: str | None) -> tuple[list[Decimal], str | None] | None:
    """The amounts and their one currency, if all these lines are as plain as the first and differ only in digits."""
    first = _PLAIN.fullmatch(texts[0])
    if first is None or first[3]:
        return None
    start, end = first.span(2 if first[2] else 4)
    lines = _lines_like(texts[0][:start], bool(first[2]), texts[0][end:]).findall("\n".join(texts))
    if len(lines) < len(texts):
        return None
    amounts = map(Decimal, lines if first[2] else map(str.replace, lines, repeat(","), repeat(".")))
    sign = first[1] or first[5]
    return list(amounts), resolve_sign(sign, lang, None) if sign else None


@cache
def _lines_like(before: str, has_dot: bool, after: str) -> re.Pattern[str]:
    fraction = r"(?:\.[0-9]{1,2})?" if has_dot else ",[0-9]{2}"
    return re.compile(f"^{re.escape(before)}([0-9]{{1,15}}{fraction}){re.escape(after)}$", re.MULTILINE)


def is_price(text: str, lang: str | None = None) -> bool:
    """Whether the text is a price, or two, and little else. A number with no sign must show its cents."""
    plain = _PLAIN.fullmatch(text)
    if plain:
        return bool(plain[1] or plain[5]) or text[-3:-2] in (".", ",")
    text = text.strip()
    if len(text) > 120:
        return False
    if _DIGIT.search(text) is None:
        return _FREE.fullmatch(text) is not None
    amounts = [
        amount
        for amount in find_amounts(text, lang)
        if (_has_price_sign(amount, lang) or (amount.has_cents and _could_be_bare_price(text, amount)))
        and amount.value(lang, None) is not None
    ]
    if not 1 <= len(amounts) <= 3:
        return False
    for amount in reversed(amounts):
        text = f"{text[: amount.start]} {text[amount.end :]}"
    words = re.findall(r"[\w%]+", _NOTES.sub(" ", text))
    return all(word.lower() in _QUALIFYING_WORDS or word.endswith("%") or is_sign(word) for word in words)


def _has_price_sign(amount: Amount, lang: str | None) -> bool:
    if amount.sign is None:
        return False
    return amount.is_surely_money(lang) or amount.sign.text in HUNDREDTHS or not amount.numeral.isdecimal()


def _read_price(text: str, lang: str | None, stated: str | None) -> Price | None:
    amounts = list(islice(find_amounts(text, lang), _MAX_AMOUNTS))
    if not amounts:
        return Price(Decimal(0), stated.upper() if stated else None) if _FREE.fullmatch(text.strip()) else None
    candidates = (
        [amount for amount in amounts if amount.is_surely_money(lang)]
        or [amount for amount in amounts if amount.sign is not None]
        or _bare_candidates(text, amounts, lang)
    )
    if not candidates:
        return None
    amount = candidates[0] if len(candidates) == 1 else min(candidates, key=lambda each: _rank(text, each))
    currency = amount.currency(lang, stated)
    if amount.sign is None:
        currency = _named_currency(text, amount.end, lang) or currency
    value = amount.value(lang, currency)
    return None if value is None else Price(value, currency)


def _bare_candidates(text: str, amounts: list[Amount], lang: str | None) -> list[Amount]:
    """The numbers that could be a price though they have no sign, those with cents if there are any."""
    dates = list(islice(find_dates(text, lang), 10)) if len(amounts) > 1 else []
    bare = [
        amount
        for amount in amounts
        if _could_be_bare_price(text, amount) and not any(date.start <= amount.start < date.end for date in dates)
    ]
    return [amount for amount in bare if amount.has_cents or amount.opens_range] or bare


def _could_be_bare_price(text: str, amount: Amount) -> bool:
    if unit_at(text, amount.end) or _CLOCK_OR_CODE.match(text, amount.end):
        return False
    return amount.has_cents or amount.start < 2 or not _JOINED_TO_NUMBER.match(text, amount.start - 2)


def _rank(text: str, amount: Amount) -> int:
    """Lowest for the price that holds now; among equals the first wins."""
    window = max(0, amount.start - 30), amount.start
    if _CURRENT_LABEL.search(text, *window):
        # Templates leave "Now $0.00" in place where there is no sale.
        return 0 if amount.numeral.strip("0.,") else 3
    return 2 if _OTHER_LABEL.search(text, *window) or _REDUCTION.match(text, amount.end) else 1


def _named_currency(text: str, position: int, lang: str | None) -> str | None:
    """The currency in "20 Canadian dollars"."""
    words = _NAME_WORDS.match(text, position)
    if words is None:
        return None
    names = (text[position : words.end(count)] for count in (3, 2, 1) if words[count])
    return next(filter(None, (code_for_name(name, lang) for name in names)), None)
