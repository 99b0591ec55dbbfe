"""The written form of one number: digits, grouping and decimal marks, and a scale such as "k" or "million"."""

import re
from decimal import Decimal

from elog.values.locales import parse_tag

MAX_LENGTH = 400
SPACES = " \u00a0\u2007\u2009\u202f"
MINUS_SIGNS = "-−–‐‑‒－"

# Spaces group digits only in threes, since they also part one number from the next.
NUMERAL = (
    rf"(?:(?:(?!0)\d{{1,3}}(?:[{SPACES}]\d{{3}}(?!\d))++|\d++|(?<![\w.,])(?=\.\d))"
    r"(?:[.,'’٫٬．]\d++|，\d{3}(?!\d))*+)"
)

_GROUP_ONLY = f"{SPACES}'’٬"
_NORMAL_MARKS = str.maketrans({"．": ".", "，": ",", "٫": "."} | dict.fromkeys(_GROUP_ONLY, "'"))
_GROUPED = re.compile(r"(?!0)(?:\d{1,3}([.,'])\d{3}(?:\1\d{3})*|\d{1,2}(?:,\d\d)+,\d{3})")
_MARK_COULD_GROUP = re.compile(r"(?!0)\d{1,3}[.,，．]\d{3}")

_SCALE_WORDS = {
    word: power
    for power, words in {
        3: "thousand tsd tausend tys тыс тис mila rb ribu 千 천",
        4: "万 萬 만",
        5: "lakh lakhs lac lacs",
        6: "million millions millionen mio mn mln millón millones milhão milhões milione milioni miljoen milyon млн"
        " миллион миллиона миллионов juta jt triệu 百万 百萬",
        7: "crore crores 千万 千萬",
        8: "億 亿 억",
        9: "billion billions bn mrd mld milliard milliards milliarde milliarden miliardi miljard млрд tỷ",
        12: "trillion trillions billionen 兆",
    }.items()
    for word in words.split()
}
_LOCAL_SCALE_WORDS = {
    ("es", "mil"): 3, ("pt", "mil"): 3, ("en", "mil"): 6, ("pt", "mi"): 6, ("tr", "bin"): 3, ("es", "mil millones"): 9,
    ("de", "billion"): 12, ("fr", "billion"): 12, ("fr", "billions"): 12,
}  # fmt: skip
SCALE_LETTERS = {"k": 3, "K": 3, "m": 6, "M": 6, "b": 9, "B": 9}
ALL_SCALE_WORDS = frozenset({*_SCALE_WORDS, *(word for _, word in _LOCAL_SCALE_WORDS)})
_SCALE = re.compile(
    rf"[{SPACES}]?([百千]?[万萬]|[億亿兆억만천]|千(?![克米瓦卡])|mil millones|[^\W\d_]{{1,10}}+(?!\w|[-&'’]\w))"
)


def is_ambiguous(numeral: str) -> bool:
    """Whether the numeral's one mark could group thousands as well as start a fraction, as in 1,234."""
    return _MARK_COULD_GROUP.fullmatch(numeral) is not None


def read_numeral(numeral: str, decimal_mark: str | None) -> Decimal | None:
    """The value of a match of NUMERAL, or None if its marks make no sense, as in 1.2.3.

    `decimal_mark` matters only to an ambiguous numeral, whose mark groups unless it is that one.
    """
    if len(numeral) > MAX_LENGTH:
        return None
    if numeral.isdecimal():
        return Decimal(numeral)
    ambiguous = is_ambiguous(numeral)
    if not numeral.isascii() or " " in numeral:
        numeral = numeral.translate(_NORMAL_MARKS)
    last = max(numeral.rfind("."), numeral.rfind(","))
    mark = numeral[last]
    if last < 0 or numeral.count(mark) > 1 or (ambiguous and mark != decimal_mark):
        digits = ungroup(numeral)
        return None if digits is None else Decimal(digits)
    whole, fraction = ungroup(numeral[:last] or "0"), numeral[last + 1 :]
    return Decimal(f"{whole}.{fraction}") if whole is not None and fraction.isdecimal() else None


def ungroup(whole: str) -> str | None:
    """The digits of a whole number, if it is grouped in threes, in the Indian way or not at all."""
    if whole.isdecimal():
        return whole
    match = _GROUPED.fullmatch(whole)
    return None if match is None else whole.replace(match[1] or ",", "")


def scale_at(text: str, position: int, lang: str | None) -> tuple[str, int, int] | None:
    """The scale word or letter that may follow a numeral: itself, its power of ten and its end."""
    match = _SCALE.match(text, position)
    if match is None:
        return None
    word = match[1]
    lowered = word.lower()
    power = (
        SCALE_LETTERS.get(word)
        or _LOCAL_SCALE_WORDS.get((parse_tag(lang).language, lowered))
        or _SCALE_WORDS.get(lowered)
    )
    return None if power is None else (word, power, match.end())


def shift(value: Decimal, power: int) -> Decimal:
    """The value times a power of ten, exact whatever the thread's decimal context, and with no exponent."""
    return Decimal(format(Decimal(f"{value:f}e{power}"), "f"))
