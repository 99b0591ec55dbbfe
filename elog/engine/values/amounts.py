"""Finds the amounts in a text and pairs each with its currency sign."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from elog.engine.values import numerals
from elog.engine.values.currencies import DOUBTFUL_SIGNS, HUNDREDTHS, is_sign, local_code, sign_pattern
from elog.engine.values.numerals import MINUS_SIGNS, NUMERAL, SPACES, is_ambiguous, read_numeral
from elog.engine.values.tokens import NO_PEERS, Peers
from elog.engine.values.words import UNSURE, is_counted

_BLANK = r"[\s\u200e\u200f\u061c]"  # with the direction marks that surround a sign in right-to-left text
_NUMERAL = re.compile(NUMERAL)
_GAP = re.compile(rf"{_BLANK}*+")
_GAP_AFTER_SIGN = re.compile(rf"(?:(?<=[^\W\d])[.:]|(?<=/)\.|\.(?=\.))?{_BLANK}*+(?P<minus>[{MINUS_SIGNS}](?=\.?\d))?")
_NO_CENTS = re.compile(rf"[.,:][{SPACES}]?[-–—=]{{1,2}}(?!\d)")
_SEPARATED_CENTS = re.compile(rf"(?:[{SPACES}][.,][{SPACES}]?|[.,][{SPACES}.,])(\d\d)(?![\d%]|[.,:/]\d|, \d)")
_CENTS_AFTER_SIGN = re.compile(rf"(\d\d)(?![\d%]|[.,]\d)|[{SPACES}](\d\d)(?![.,]\d|\s?[\w%])")
_ODD_CENTS = re.compile(r"(?!0)\d{1,3}([.,])(?:\d{3}\1)+\d\d|[\d.]+['’]\d\d")
_COLON_CENTS = re.compile(rf":(\d\d)(?=[{SPACES}]?(?:kr|SEK)\b)")
_MINOR_UNITS = re.compile(
    rf"\.?[{SPACES}]?(?:(\d\d)[{SPACES}]?(?:коп|[öø]re|cent(?:s|avos|imes)?\b|(?<=zł \d\d )gr)|(\d)[角毛](?!\d))"
)
_TWO_DECIMALS = re.compile(r"[.,٫]\d\d\Z")
_WITH_CENTS = re.compile(r"[\d'’]{1,20}[.,]\d\d")
_WORD = re.compile(rf"{_BLANK}*+[^\W\d]")
_MM = re.compile(r"(?: ?MM|mm)\b")
_WORD_AFTER = re.compile(r" ([^\W\d]+)")
_MINUS_BEFORE = re.compile(rf"(?<![^\s(:=\u200e\u200f])[{MINUS_SIGNS}][\u200e\u200f]?\Z")
_RANGE = re.compile(r"\s?(?:[-–—~〜]|to|bis|à|a|до|do|tot)\s?")

# Nobody quotes thousandths of these, whatever language the page declares.
_WHOLE_CURRENCIES = frozenset({"CLP", "COP", "HUF", "IDR", "IRR", "ISK", "JPY", "KRW", "PYG", "VND"})
_GROUPED_BY_POINTS = frozenset({"ARS", "BRL", "DKK", "RON", "TRY"})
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

    @property
    def has_cents(self) -> bool:
        return self.cents is not None or _TWO_DECIMALS.search(self.numeral[-3:]) is not None

    def is_surely_money(self, lang: str | None) -> bool:
        if self.sign is None:
            return False
        return self.sign.text not in DOUBTFUL_SIGNS or self.has_cents or local_code(self.sign.text, lang) is not None

    def value(self, lang: str | None, currency: str | None, peers: Peers = NO_PEERS) -> Decimal | None:
        numeral, cents = self.numeral, self.cents
        if not 0 < len(numeral) <= numerals.MAX_LENGTH:
            return None
        if _ODD_CENTS.fullmatch(numeral):
            numeral, cents = numeral[:-3], numeral[-2:]
        if currency in _WHOLE_CURRENCIES:
            numeral = re.sub(r"['’](?=\d{3}\.\d{3})", ".", numeral)  # 1'299.900 pesos
        undecided = cents is None and is_ambiguous(numeral)
        value = read_numeral(numeral, self._decimal_mark(lang, currency, peers) if undecided else None)
        if value is None:
            return None
        if cents:
            value = Decimal(f"{int(value)}.{cents}")
        power = self.power - (2 if self.sign and self.sign.text.lower() in HUNDREDTHS else 0)
        if power:
            value = numerals.shift(value, power)
        return value.copy_negate() if self.negative and value else value

    def _decimal_mark(self, lang: str | None, currency: str | None, peers: Peers) -> str | None:
        """The mark that would start a fraction in 1,299 or 1.299, or None if both group."""
        if self.power:
            return numerals.mark_in_use(lang, peers) or "."
        if currency in _WHOLE_CURRENCIES:
            return None
        if currency in _MARKS_OF_THOUSANDTHS:
            return _MARKS_OF_THOUSANDTHS[currency]
        if self.sign is not None:
            # "$1,299" and "1.299 €" are each in one tradition from end to end, so they outweigh the page's.
            leads = self.sign.start < self.digits_start
            if self.numeral[-4] == "," and leads and currency in ("USD", "GBP"):
                return None
            if self.numeral[-4] == "." and (currency in _GROUPED_BY_POINTS or (not leads and currency == "EUR")):
                return None
        return numerals.mark_in_use(lang, peers)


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
    if low.sign is None and high.sign and high.sign.start > high.digits_start:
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
            self._take_minor_units(amount)
            minus = _MINUS_BEFORE.search(self._text, max(position, amount.start - 2), amount.start)
            if minus:
                amount.negative, amount.start = True, minus.start()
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
            following = _WORD_AFTER.match(text, end)
            if amount.numeral[-4:-3] == " " and (
                numerals.unit_at(text, end) or (following and is_counted(following[1]))
            ):
                amount.numeral, amount.end, amount.digits_end = amount.numeral[:-4], end - 4, end - 4  # $12 750 ml
        return amount

    def _take_cents(self, amount: Amount) -> None:
        if not _is_whole(amount.numeral):
            return
        dash, separated = _NO_CENTS.match(self._text, amount.end), _SEPARATED_CENTS.match(self._text, amount.end)
        colon = _COLON_CENTS.match(self._text, amount.end)
        if colon:
            amount.cents, amount.end, amount.digits_end = colon[1], colon.end(), colon.end()
        elif dash:
            amount.cents = ""
            amount.end = amount.digits_end = dash.end()
        elif separated:
            # "$5, 10 left" is a price and a count.
            is_count = amount.sign and separated[0][-3] in SPACES and _WORD.match(self._text, separated.end())
            if not is_count or self._sign_after(separated.end()):
                amount.cents = separated[1]
                amount.end = amount.digits_end = separated.end()

    def _take_scale(self, amount: Amount) -> None:
        myriads = numerals.myriads_at(self._text, amount.end, read_numeral(amount.numeral, "."))
        if myriads:
            amount.numeral = "" if myriads[0] is None else str(myriads[0])
            amount.end = amount.digits_end = myriads[1]
            return
        scale = numerals.scale_at(self._text, amount.end, self._lang)
        millions = _MM.match(self._text, amount.end)
        if millions and amount.sign:
            scale = numerals.Scale("MM", 6, millions.end(), "")
        if scale is None:
            return
        word, end = scale.word, scale.end
        if self._text.startswith(".", end) and self._sign_after(end + 1):
            end += 1
        if len(word) == 1:
            # "£2m" is money, but "£2 m" may be by the metre and "2m" a length.
            attached = end == amount.end + 1
            is_scale = attached or not numerals.unit_at(self._text, amount.end) or word in "KB"
            if word == "L" and amount.sign:
                is_scale = True  # lakhs, as only Indian pages have this scale
            if not (self._sign_after(end) if amount.sign is None else is_scale) and not (attached and word == "k"):
                return
        amount.numeral, amount.power = ("", 0) if scale.power == UNSURE else (amount.numeral, scale.power)
        amount.end = amount.digits_end = end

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

    def _take_minor_units(self, amount: Amount) -> None:
        """Reads "99 грн 90 коп"."""
        minor = _MINOR_UNITS.match(self._text, amount.end)
        if minor and amount.sign and not amount.has_cents and not amount.power:
            amount.cents, amount.end = minor[1] or minor[2], minor.end()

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
