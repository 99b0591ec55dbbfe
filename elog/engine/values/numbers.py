"""Numbers, their units of measure, and truth values in text."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Context, Decimal
from functools import cache, lru_cache
from typing import NamedTuple

from elog.engine.values.locales import decimal_mark, parse_tag

# The written form of one number: digits, grouping and decimal marks, and a scale such as "k" or "million".


MAX_LENGTH = 400
SPACES = " \u00a0\u2007\u2009\u202f"
MINUS_SIGNS = "-−–‐‑‒－"

# Spaces group digits only in threes, since they also separate one number from the next.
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


# Numbers in running text.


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


# Truth values.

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


# The units of measure that may follow a number.


# Case tells these apart from words and from each other: "5 A" is a current and "5 a" is not, "5 Ft" is a price.
_SYMBOLS = """
    m g t l L s h d A V W J N K B ft in nm µm μm µg μg µs μs ms mA mV kV mW kW MW GW Wh Ah kJ Nm Pa hPa kPa MPa
    Ω kΩ dB PS pt px ct % ‰ ° °C °F ℃ ℉ ″ ′ " ” m² m2 m³ m3 cm² cm³ km² mm² ft² m/s km/h l/100km g/m²
    мм см м км г кг мг т л мл Вт кВт В ГБ МБ ТБ Гц шт Go Mo To 克 千克 公斤 米 厘米 毫米 公里 升 毫升 英寸
"""
_WORDS = """
    mm cm dm km mg kg kgs gr ml cl dl hl cc oz lb lbs gal qt yd mi ha sqm sqft kb mb gb tb pb kib mib gib tib
    kbps mbps gbps kbit/s mbit/s gbit/s kb/s mb/s gb/s hz khz mhz ghz mah kwh mwh kcal cal btu psi bar mbar hp bhp rpm
    mph kph mpg fps dpi ppi mp lm lux sec secs min mins hr hrs tsp tbsp pcs inch inches foot feet zoll
"""
_COUNTED_WORDS = """
    millimeter millimetre centimeter centimetre meter metre kilometer kilometre yard mile acre hectare milligram gram
    gramme kilogram kilo tonne ton ounce pound milliliter millilitre liter litre gallon quart pint cup teaspoon
    tablespoon second minute hour day week month year bit byte kilobyte megabyte gigabyte terabyte pixel megapixel
    watt kilowatt volt amp ampere ohm lumen calorie degree percent carat piece
"""
_PHRASES = r"fl\.? ?oz|sq\.? ?(?:ft|m|km|mi)|cu\.? ?ft|square (?:feet|foot|met(?:er|re)s?|miles?)"
_NEXT_WORD = re.compile(r" (?!x )\w")


def unit_at(text: str, position: int) -> tuple[int, int] | None:
    """The span of the unit after a number that ends at the position."""
    match = _unit_pattern().match(text, position)
    # "3 in stock" counts no inches.
    if match is None or (match[1] == "in" and match[0] != "in" and _NEXT_WORD.match(text, match.end())):
        return None
    return match.span(1)


@cache
def _unit_pattern() -> re.Pattern[str]:
    def either(words: str) -> str:
        return "|".join(map(re.escape, sorted(words.split(), key=len, reverse=True)))

    any_case = f"{_PHRASES}|(?:{either(_COUNTED_WORDS)})s?|{either(_WORDS)}"
    return re.compile(rf"[{SPACES}-]?((?i:{any_case})|{either(_SYMBOLS)})(?![^\W\u3040-\u9fff])")
