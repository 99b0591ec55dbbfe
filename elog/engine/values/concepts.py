"""Concepts: kinds of value that a whole text can be tested for, and that can be found in running text."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import starmap
from types import MappingProxyType
from typing import NamedTuple

from elog.engine.values import places
from elog.engine.values.amounts import find_amounts, find_signs
from elog.engine.values.currencies import DOUBTFUL_SIGNS, code_for_name, is_sign
from elog.engine.values.dates import find_dates, is_weekday, read_iso
from elog.engine.values.moments import clock_spans
from elog.engine.values.numerals import find_numbers, unit_at
from elog.engine.values.prices import is_price
from elog.engine.values.urls import resolve_url


class Mention(NamedTuple):
    """Where a concept occurs in a text, and where its parts do."""

    start: int
    end: int
    parts: Mapping[str, tuple[int, int]] = MappingProxyType({})


@dataclass(frozen=True)
class Concept:
    name: str
    doc: str
    test: Callable[[str, str | None], bool]  # whether the whole text is one
    find: Callable[[str, str | None], Iterable[Mention]]  # in order, not overlapping
    parts: tuple[str, ...] = ()


_Finder = Callable[[str, str | None], Iterator[Mention]]
_PLAIN_NAMES = ("dollar", "euro", "peso", "rupee", "ruble", "rouble", "yen", "yuan")

# These are left to the cache of `re`, so that they are compiled only if used.
_EMAIL = r"(?<![\w%+-])\w[\w%+'.-]{0,63}+(?<!\.)@(?:[^\W_][\w-]{0,62}+\.){1,8}(?:xn--[a-z0-9]+|[^\W\d_]{2,24})(?![\w@])"
_URL = r"(?i)(?<![a-z0-9@./-])(?:(?:https?|ftp)://|www\.(?=[\w-]++\.\w))[^\s<>\"“”«»，。、）]++"
_GTIN = r"(?<![\w-])(?<!\d[.,])(?:[0-9]{12,14}|[0-9]{8}|97[89](?:-?[0-9]){10})(?!\w|[-.,]\d)"
# Between a date and its time.
_LINK = r"(?:[\s,.:;|@·•/()（）–—-]{0,5}[^\W\d]{1,12}\b){0,3}[\s,.:;|@·•/()（）–—-]{0,5}|[^\W\d]{1,3}"
# The small words that belong to a date in some language: "le 3 avril", "3 апреля 2025 г."
_DATE_PARTICLES = frozenset({"the", "on", "le", "el", "am", "den", "il", "г", "года", "р", "року", "r", "d", "ngày"})


def _whole(find: _Finder) -> Callable[[str, str | None], bool]:
    def test(text: str, lang: str | None) -> bool:
        text = text.strip()
        first = next(find(text, lang), None)
        return first is not None and (first.start, first.end) == (0, len(text))

    return test


def _find_prices(text: str, lang: str | None) -> Iterator[Mention]:
    range_start = None
    for amount in find_amounts(text, lang):
        if amount.sign is None or not amount.is_surely_money(lang) or amount.value(lang, None) is None:
            continue
        if amount.sign.start >= amount.end:
            # "26 to 50 €" is one mention, as its two ends share a sign. Its amount is the lower one.
            range_start = amount
            continue
        first = range_start if range_start is not None and range_start.sign is amount.sign else amount
        digits_start = first.start if first.negative and first.start + 1 == first.digits_start else first.digits_start
        parts = {"amount": (digits_start, first.digits_end), "currency": (amount.sign.start, amount.sign.end)}
        yield Mention(first.start, amount.end, parts)


def _is_currency(text: str, lang: str | None) -> bool:
    name = text.strip()
    if is_sign(name):
        return len(name) > 1 or not name.isalpha() or name not in DOUBTFUL_SIGNS
    return len(name) <= 60 and code_for_name(name, lang) is not None


def _find_currencies(text: str, lang: str | None) -> Iterator[Mention]:
    """Symbols and codes anywhere, but a word such as "lei" or "TRY" only as part of a price."""
    in_prices = {mention.parts["currency"] for mention in _find_prices(text, lang)}
    for sign in find_signs(text):
        is_word = sign.text.isalpha() and not (len(sign.text) == 3 and sign.text.isupper())
        stands_alone = sign.text not in DOUBTFUL_SIGNS and (not is_word or sign.text.lower().startswith(_PLAIN_NAMES))
        if stands_alone or (sign.start, sign.end) in in_prices:
            yield Mention(sign.start, sign.end)


def _find_dates(text: str, lang: str | None) -> Iterator[Mention]:
    """Each date, with the time that follows it."""
    position = 0
    for found in find_dates(text, lang):
        if found.start >= position:
            start, end = next(iter(clock_spans(text[found.start : found.end + 60], lang)), (0, 0))
            is_linked = re.fullmatch(_LINK, text[found.end : found.start + start])
            position = max(found.end, found.start + end if is_linked else 0)
            yield Mention(found.start, position)


def _is_date(text: str, lang: str | None) -> bool:
    text = text.strip()
    if len(text) > 100:
        return False
    found = next(find_dates(text, lang), None)
    if found is None:
        # The compact forms of ISO 8601; but eight bare digits are as likely an article number.
        return not text.isdecimal() and read_iso(text) is not None
    start, end = found.start, found.end
    for first, last in clock_spans(text, lang)[:1] if end - start < len(text) else ():
        if re.fullmatch(_LINK, text[min(end, last) : max(start, first)]):
            start, end = min(start, first), max(end, last)
    words = re.findall(r"[^\s,.()（）،]+", f"{text[:start]} {text[end:]}")
    rest = [word for word in words if word.lower() not in _DATE_PARTICLES]
    return not rest or is_weekday(" ".join(rest), lang)


def _find_numbers(text: str, lang: str | None) -> Iterator[Mention]:
    for number in find_numbers(text, lang):
        if number.value is not None and not _ends_latin_word(text, number.start):
            yield Mention(number.start, number.end)


def _find_quantities(text: str, lang: str | None) -> Iterator[Mention]:
    position = 0
    for number in find_numbers(text, lang):
        if number.start < position or _ends_latin_word(text, number.start):
            continue
        # A letter that could be a scale is a unit here if it can be: "5m" is five metres.
        end = number.digits_end
        unit = unit_at(text, end)
        if unit is not None and number.value is not None and text[unit[0]] in "KB" and unit[1] == number.end:
            unit = None  # but "5K" is five thousand
        if unit is None and number.end > end:
            end, unit = number.end, unit_at(text, number.end)
        is_money = number.start > 0 and text[number.start - 1] in "$€£¥"
        if unit is not None and not is_money and (number.value is not None or number.end > number.digits_end):
            position = unit[1]
            yield Mention(number.start, position, {"number": (number.start, end), "unit": unit})


def _ends_latin_word(text: str, position: int) -> bool:
    """The 4 of "A4" is no number, but the one of "2x4" is."""
    if position == 0 or not (text[position - 1].isascii() and text[position - 1].isalpha()):
        return False
    return not (text[position - 1] == "x" and position > 1 and text[position - 2].isdecimal())


def _find_emails(text: str, lang: str | None) -> Iterator[Mention]:
    for match in re.finditer(_EMAIL, text):
        # "logo@2x.png" is a picture.
        if ".." not in match[0] and not match[0].lower().endswith((".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg")):
            yield Mention(match.start(), match.end())


def _is_url(text: str, lang: str | None) -> bool:
    text = text.strip()
    if re.fullmatch(_URL, text) is None:
        return False
    return resolve_url(f"http://{text}" if text[0] in "wW" else text, "file:///") is not None


def _find_urls(text: str, lang: str | None) -> Iterator[Mention]:
    for match in re.finditer(_URL, text):
        url = _without_closing_punctuation(match[0])
        if _is_url(url, lang):
            yield Mention(match.start(), match.start() + len(url))


def _without_closing_punctuation(url: str) -> str:
    """Drops the sentence's punctuation, and the brackets that the URL did not open."""
    unopened = {")": url.count(")") - url.count("("), "]": url.count("]") - url.count("[")}
    end = len(url)
    while (last := url[end - 1]) in ".,;:!?'’" or unopened.get(last, 0) > 0:
        if last in unopened:
            unopened[last] -= 1
        end -= 1
    return url[:end]


def _is_gtin(text: str, lang: str | None) -> bool:
    digits = text.strip().replace("-", "").replace(" ", "")
    if len(digits) not in (8, 12, 13, 14) or not (digits.isascii() and digits.isdigit()) or not digits.strip("0"):
        return False
    return sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(reversed(digits))) % 10 == 0


def _find_gtins(text: str, lang: str | None) -> Iterator[Mention]:
    for match in re.finditer(_GTIN, text):
        if _is_gtin(match[0], lang):
            yield Mention(match.start(), match.end())


def _is_country(text: str, lang: str | None) -> bool:
    return places.country_name(text, lang) is not None


def _find_countries(text: str, lang: str | None) -> Iterator[Mention]:
    return starmap(Mention, places.find_countries(text, lang))


def _find_cities(text: str, lang: str | None) -> Iterator[Mention]:
    return starmap(Mention, places.find_cities(text, lang))


CONCEPTS: tuple[Concept, ...] = (
    Concept("price", "An amount of money, such as $5 or 12,50 €.", is_price, _find_prices, ("amount", "currency")),
    Concept("currency", "A currency's sign, ISO 4217 code or name.", _is_currency, _find_currencies),
    Concept("date", "A date with its day, month and year, and perhaps a time.", _is_date, _find_dates),
    Concept("number", "A number, such as 1,234, −3.5 or 1.2k.", _whole(_find_numbers), _find_numbers),
    Concept(
        "quantity",
        "A number with a unit of measure, such as 2.5 kg or 160GB.",
        _whole(_find_quantities),
        _find_quantities,
        ("number", "unit"),
    ),
    Concept("email", "An email address.", _whole(_find_emails), _find_emails),
    Concept("url", "An absolute http, https or ftp URL, or an address that starts with www.", _is_url, _find_urls),
    Concept(
        "gtin", "A GTIN (EAN, UPC, ISBN-13) of 8, 12, 13 or 14 digits, its check digit right.", _is_gtin, _find_gtins
    ),
    Concept("country", "A country's name, in English or in the page's language.", _is_country, _find_countries),
    Concept("city", "A capital, or a city of 15,000 people or more.", places.is_city, _find_cities),
)
