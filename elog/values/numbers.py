"""Numbers and truth values in text."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Context, Decimal
from functools import lru_cache
from typing import NamedTuple

from elog.values.locales import decimal_mark, parse_tag
from elog.values.numerals import (
    ALL_SCALE_WORDS,
    MINUS_SIGNS,
    NUMERAL,
    SCALE_LETTERS,
    SPACES,
    is_ambiguous,
    read_numeral,
    scale_at,
    shift,
)

# The commonest forms: a number alone, or before a word.
_PLAIN = re.compile(
    r"(-?[0-9]{1,18}(?:\.[0-9]{1,2})?|[1-9][0-9]{0,2}(?:,[0-9]{3}){1,5}(?:\.[0-9]{1,2})?)(?: ([a-z]{2,}+)\b|%|\Z)"
)
_VULGAR = "¼-¾⅐-⅞"
_NUMBER = re.compile(
    rf"(?:(?<![\w%°{MINUS_SIGNS}])(?:(?P<minus>[{MINUS_SIGNS}])[$€£¥]?|\+))?"
    rf"(?:(?P<numeral>{NUMERAL})(?:[eE](?P<exponent>[-+−]?[0-9]++)(?![^\W\d]))?|(?=[{_VULGAR}]))"
    rf"(?:[{SPACES}]?(?P<vulgar>[{_VULGAR}])"
    rf"|[{SPACES}](?P<above>[1-9]|1[0-5])[/⁄](?P<below>[2348]|16|32)(?![\d/]))?"
)
# "1/2" is a half or the first of two. Scores, as in "4/5" and "7/10", have other denominators.
_DENOMINATOR = re.compile(r"[/⁄]([2348]|16|32)(?![\d/]|[.,]\d)")
_FRACTIONS = Context(prec=28)


class FoundNumber(NamedTuple):
    start: int
    end: int
    value: Decimal | None  # None where the digits are malformed or ambiguous
    digits_end: int  # where a scale starts, if there is one


def parse_number(text: str, lang: str | None = None) -> Decimal | None:
    """The first number in the text. `lang` settles 1,234 and 1.234; without it the point is the decimal mark."""
    plain = _PLAIN.match(text)
    if plain and plain[2] not in ALL_SCALE_WORDS:
        digits = plain[1]
        if "," not in digits:
            return Decimal(digits)
        if decimal_mark(lang) != ",":
            return Decimal(digits.replace(",", ""))
    match = _NUMBER.search(text)
    return None if match is None else _read_number(match, lang).value


def find_numbers(text: str, lang: str | None = None) -> Iterator[FoundNumber]:
    for match in _NUMBER.finditer(text):
        yield _read_number(match, lang)


def _read_number(match: re.Match[str], lang: str | None) -> FoundNumber:
    text, digits_end = match.string, match.end()
    value, end = _unsigned_value(match, lang), digits_end
    if value is not None and end < len(text):
        denominator = _DENOMINATOR.match(text, end)
        if denominator and match[0].isdecimal() and 0 < value < int(denominator[1]):
            value = None
        else:
            value, end = _apply_scale(value, text, end, lang)
    if value and match["minus"]:
        value = value.copy_negate()
    return FoundNumber(match.start(), end, value, digits_end)


def _unsigned_value(match: re.Match[str], lang: str | None) -> Decimal | None:
    numeral, exponent, vulgar, above, below = match.group("numeral", "exponent", "vulgar", "above", "below")
    numeral = numeral or "0"
    if exponent:
        mantissa = read_numeral(numeral, "," if "," in numeral else ".")
        if mantissa is None or len(exponent.lstrip("+-−")) > 3:
            return None
        return shift(mantissa, int(exponent.replace("−", "-")))
    value = read_numeral(numeral, (decimal_mark(lang) or ".") if is_ambiguous(numeral) else None)
    if vulgar:
        above, below = unicodedata.normalize("NFKC", vulgar).split("⁄")
    if value is not None and above and int(above) < int(below):
        return _FRACTIONS.add(value, _FRACTIONS.divide(int(above), int(below)))
    return value


def _apply_scale(value: Decimal, text: str, position: int, lang: str | None) -> tuple[Decimal | None, int]:
    scale = scale_at(text, position, lang)
    if scale is None:
        return value, position
    word, power, end = scale
    if text[end : end + 1].isdecimal():
        return None, end  # 1万2000 is one number, and not 10000
    if word in SCALE_LETTERS:
        attached = end == position + 1
        is_unit = {
            "K": value >= 1000,  # kelvins: a count would have moved on to M
            "m": not attached or text.startswith("/", end),
            "B": not attached and value == int(value),
            "b": not attached,
        }
        if is_unit.get(word):
            return value, position
        if word == "m" or (word in "bB" and value == int(value)):
            return None, end  # metres or millions; flat 12B or twelve billion
    return shift(value, power), end


_TRUTH = {
    **dict.fromkeys(("true", "yes", "y", "on", "1", "✓", "✔", "☑", "✅", "🗸", "√"), True),
    **dict.fromkeys(("false", "no", "n", "off", "0", "✗", "✘", "✕", "✖", "×", "☐", "❌", "❎"), False),
}
# CLDR has these words, but Babel does not ship them. Each entry is "yes words/no words".
_YES_AND_NO = {
    "af": "ja/nee", "ar": "نعم/لا", "bg": "да/не", "bn": "হ্যাঁ/না", "ca": "sí/no", "cs": "ano/ne", "da": "ja/nej",
    "de": "ja wahr/nein falsch", "el": "ναι/όχι", "es": "sí si verdadero/no falso", "et": "jah/ei",
    "fa": "بله آری/خیر نه", "fi": "kyllä/ei", "fil": "oo/hindi", "fr": "oui vrai/non faux", "he": "כן/לא",
    "hi": "हाँ हां/नहीं", "hr": "da/ne", "hu": "igen/nem", "id": "ya/tidak", "is": "já/nei",
    "it": "sì si vero/no falso", "ja": "はい あり 有/いいえ なし 無", "ko": "예 네/아니요 아니오", "lt": "taip/ne",
    "lv": "jā/nē", "ms": "ya/tidak", "nb": "ja/nei", "nl": "ja waar/nee onwaar", "nn": "ja/nei", "pl": "tak/nie",
    "pt": "sim verdadeiro/não nao falso", "ro": "da/nu", "ru": "да есть/нет", "sk": "áno/nie", "sl": "da/ne",
    "sr": "да da/не ne", "sv": "ja/nej", "sw": "ndiyo/hapana", "th": "ใช่/ไม่ ไม่ใช่", "tr": "evet/hayır hayir",
    "uk": "так/ні", "vi": "có/không", "zh": "是 有/否 无 無",
}  # fmt: skip


def parse_bool(text: str, lang: str | None = None) -> bool | None:
    """The truth value that the whole text names, in English, in signs or in the page's language."""
    word = text.strip().rstrip(".!\ufe0e\ufe0f").lower()
    value = _TRUTH.get(word)
    return _local_truth(lang).get(word) if value is None else value


@lru_cache(maxsize=256)
def _local_truth(lang: str | None) -> dict[str, bool]:
    yes, no = _YES_AND_NO.get(parse_tag(lang).language, "/").split("/")
    return dict.fromkeys(yes.split(), True) | dict.fromkeys(no.split(), False)
