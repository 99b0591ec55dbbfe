"""Finds the numbers in a text: digits, grouping and decimal marks, fractions, scales such as "k", and units."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from decimal import Context, Decimal
from functools import cache
from typing import NamedTuple

from elog.engine.values.locales import decimal_mark
from elog.engine.values.tokens import NO_PEERS, Peers
from elog.engine.values.words import UNSPACED, UNSURE, WORD, is_counted, scale_words

MAX_LENGTH = 400
SPACES = " \u00a0\u2007\u2009\u202f"
MINUS_SIGNS = "-−–‐‑‒－"

# Spaces group digits only in threes, since they also separate one number from the next.
NUMERAL = (
    rf"(?>(?:(?!0)\d{{1,3}}(?:[{SPACES}]\d{{3}}(?!\d))+|\d++|(?<![\w.,])(?=\.\d))"
    r"(?:[.,'’٫٬．]\d++|，\d{3}(?!\d))*)"
)

_GROUP_ONLY = f"{SPACES}'’٬"
_NORMAL_MARKS = str.maketrans({"．": ".", "，": ",", "٫": "."} | dict.fromkeys(_GROUP_ONLY, "'"))
_GROUPED = re.compile(r"(?!0)(?:\d{1,3}([.,'])\d{3}(?:\1\d{3})*|\d{1,2}(?:,\d\d)+,\d{3})")
_MARK_COULD_GROUP = re.compile(r"(?!0)\d{1,3}[.,，．]\d{3}")

_SURE_DECIMAL_MARK = re.compile(r"\d([.,])\d\d?(?![\d.,/-])")
_SURE_GROUP_MARK = re.compile(r"(?<![\d.,])\d{1,3}([.,])\d{3}\1\d{3}(?![\d.,])")

SCALE_LETTERS = {"k": 3, "K": 3, "m": 6, "M": 6, "b": 9, "B": 9}
# A word ends where no letter follows. Thai has no spaces, so its words may end anywhere.
_END_OF_WORD = re.compile(rf"(?<=[\u0e00-\u0e7f])|(?<=\S)(?![-&'’]?(?:{WORD}|\d)|\.[A-Z]\b)")
_FOLLOWING_WORD = re.compile(rf"\.?[{SPACES}]({WORD})")
_LONGEST_SCALE = 20
_MYRIADS = {"万": 4, "萬": 4, "만": 4, "億": 8, "亿": 8, "억": 8, "兆": 12, "조": 12}
_TENS = {"十": 1, "십": 1, "百": 2, "백": 2, "千": 3, "천": 3}
# 千 also starts the Chinese for kilogram, kilometre and the like, and 만 the Korean for "full marks".
_PLACES = re.compile(
    rf"[{SPACES}]?([万萬][億亿]|[十십百백千천]?[万萬만億亿억兆조](?!점)|[十십百백]|[千천](?![克米瓦卡]))"
)
_NEXT_PART = re.compile(rf"([{SPACES}]?)([0-9０-９]{{1,3}}[,，][0-9０-９]{{3}}|[0-9０-９]{{1,4}})(?![\d.,%])")

_VULGAR = "¼-¾⅐-⅞"
_NUMBER = re.compile(
    # After a letter a hyphen joins a name, but for the scripts that have no spaces.
    rf"(?:(?<![\d°{MINUS_SIGNS}])(?<!\d%)(?:(?<![^\W{UNSPACED}])|(?=−))"
    rf"(?:(?P<minus>[{MINUS_SIGNS}]|−[{SPACES}])[$€£¥%]?|\+))?"
    rf"(?:(?P<numeral>{NUMERAL})(?![⁄])"
    r"(?:(?:[eE]|(?P<times> ?[×x·⋅*] ?10\^)|(?<=10)(?P<power>\^))(?P<exponent>[-+−–]?[0-9]++)(?![^\W\d]))?"
    rf"|(?=[{_VULGAR}]|\d{{1,3}}⁄[1-9]))"
    rf"(?:(?: ?\+ ?|[{SPACES}])?(?P<vulgar>[{_VULGAR}]|\d{{1,3}}⁄[1-9]\d?\d?(?!\d))"
    rf"|[{SPACES}-](?P<typed>(?:[1-9]|1[0-5])/(?:[2348]|16|32))(?![\d/]))?"
)
# "1/2" is a half or the first of two. Scores, as in "4/5" and "7/10", have other denominators.
_DENOMINATOR = re.compile(r"/(?:([2348]|16|32)|(?<=\b1/)\d{1,4}|[5679]|64)(?![\d/]|[.,]\d)")
_FRACTIONS = Context(prec=28)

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
    taza tasse cucharada xícara colher watt kilowatt volt amp ampere ohm lumen calorie degree percent carat piece
"""
_PHRASES = r"fl\.? ?oz|sq\.? ?(?:ft|m|km|mi)|cu\.? ?ft|square (?:feet|foot|met(?:er|re)s?|miles?)"
_NEXT_WORD = re.compile(r" (?!x )\w")


class Scale(NamedTuple):
    word: str
    power: int
    end: int
    next_word: str


class FoundNumber(NamedTuple):
    start: int
    end: int
    value: Decimal | None  # None where the digits are malformed or ambiguous
    digits_end: int  # where a scale starts, if there is one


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


def mark_in_use(lang: str | None, peers: Peers) -> str | None:
    """The decimal mark that a field's other values show, or else the language's."""
    return peers.show(_only_decimal_mark) or decimal_mark(lang)


def _only_decimal_mark(texts: Iterable[str]) -> str | None:
    joined = "\n".join(texts)
    marks = {
        *_SURE_DECIMAL_MARK.findall(joined),
        *("." if mark == "," else "," for mark in _SURE_GROUP_MARK.findall(joined)),
    }
    return marks.pop() if len(marks) == 1 else None


def scale_at(text: str, position: int, lang: str | None) -> Scale | None:
    """The scale word or letter that may follow a numeral."""
    start = position + text.startswith(tuple(SPACES), position)
    if not text[start : start + 1].isalpha():
        return None
    known = scale_words(lang)
    for end in range(min(start + _LONGEST_SCALE, len(text)), start, -1):
        word = text[start:end].replace("\xa0", " ")
        power = known.get(word.lower()) if len(word) > 1 else known.get(word) or SCALE_LETTERS.get(word)
        if power and _END_OF_WORD.match(text, end):
            following = _FOLLOWING_WORD.match(text, end)
            return Scale(word, power, end, following[1] if following else "")
    return None


def myriads_at(text: str, position: int, first: Decimal | None) -> tuple[Decimal | None, int] | None:
    """The value and the end of a number such as 1億2000万 or 3만 5,000, whose first digits end at the position."""
    places = _PLACES.match(text, position)
    if places is None or first is None:
        return None
    total, section, part, bound = 0, 0, first, 16
    while places:
        tens, myriad = _TENS.get(places[1][0], 0), sum(_MYRIADS.get(sign, 0) for sign in places[1])
        section += int(shift(part, 16 + tens))  # in fixed point, so that no decimal context can round it
        if myriad:
            if myriad >= bound:
                return None, places.end()
            total, section, bound = total + section * 10**myriad, 0, myriad
        position = places.end()
        rest = _NEXT_PART.match(text, position)
        if rest is None:
            break
        part, places = Decimal(re.sub("[,，]", "", rest[2])), _PLACES.match(text, rest.end())
        if places is None and (len(rest[2]) >= 3 or not rest[1]):
            position, section = rest.end(), section + int(part) * 10**16
            # In Chinese, 3万5 is 35,000, and in Korean 3억 5,000 leaves out a 만.
            if len(rest[2]) == 1 or myriad > 4 or part >= 10 ** (myriad or tens):
                return None, position
    whole, fraction = divmod(total + section, 10**16)
    return Decimal(f"{whole}.{fraction:016}".rstrip("0").rstrip(".")), position


def shift(value: Decimal, power: int) -> Decimal:
    """The value times a power of ten, exact whatever the thread's decimal context, and with no exponent."""
    return Decimal(format(Decimal(f"{value:f}e{power}"), "f"))


def find_numbers(text: str, lang: str | None = None, peers: Peers = NO_PEERS) -> Iterator[FoundNumber]:
    """`lang` and `peers` settle 1,234 and 1.234; without them the point is the decimal mark."""
    position = 0
    while match := _NUMBER.search(text, position):
        value, position = _unsigned_value(match, lang, peers), match.end()
        if value is not None and position < len(text):
            value, position = _with_suffix(value, match, lang)
        if value and match["minus"]:
            value = value.copy_negate()
        yield FoundNumber(match.start(), position, value, match.end())


def _unsigned_value(match: re.Match[str], lang: str | None, peers: Peers) -> Decimal | None:
    numeral, exponent, fraction = match["numeral"] or "0", match["exponent"], match["vulgar"] or match["typed"]
    if exponent:
        mantissa = read_numeral(numeral, "," if "," in numeral else ".")
        if mantissa is None or len(exponent.lstrip("+-−–")) > 3 or (match["power"] and numeral != "10"):
            return None
        return shift(Decimal(1) if match["power"] else mantissa, int(re.sub("[−–]", "-", exponent)))
    noun = _FOLLOWING_WORD.match(match.string, match.end())
    is_count = noun is not None and is_counted(noun[1]) and not unit_at(match.string, match.end())
    value = read_numeral(numeral, (mark_in_use(lang, peers) or ".") if is_ambiguous(numeral) and not is_count else None)
    if value is None or not fraction:
        return value
    above, below = map(int, re.split("[/⁄]", unicodedata.normalize("NFKC", fraction)))
    return _FRACTIONS.add(value, _FRACTIONS.divide(above, below)) if above < below else None


def _with_suffix(value: Decimal, match: re.Match[str], lang: str | None) -> tuple[Decimal | None, int]:
    text, position = match.string, match.end()
    below = _DENOMINATOR.match(text, position)
    if below and match[0].isdecimal() and 0 < value < int(below[0][1:]):
        if unit_at(text, below.end()):
            return _FRACTIONS.divide(value, int(below[0][1:])), below.end()
        if below[1]:
            return None, below.end()
    myriads = myriads_at(text, position, value)
    if myriads:
        return myriads
    scale = scale_at(text, position, lang)
    if scale is None:
        return value, position
    if scale.power == UNSURE:
        return None, scale.end
    word, is_whole, attached = scale.word, value == int(value), scale.end == position + 1
    if len(word) > 1 or is_counted(scale.next_word):
        return shift(value, scale.power), scale.end
    if scale.power != SCALE_LETTERS.get(word):  # the language's own letter, which may also be a unit's
        return None if word != "B" and unit_at(text, position) else shift(value, scale.power), scale.end
    is_unit = {
        "K": value >= 1000,  # kelvins: a count would have moved on to M
        "m": not attached or text.startswith(("/", "^"), scale.end),
        "B": not attached and is_whole,
        "b": not attached,
    }
    if is_unit.get(word):
        return value, position
    # Metres or millions; flat 12B or twelve billion; a 4K screen or four thousand.
    is_doubtful = word == "m" or (is_whole and (word in "bB" or bool(scale.next_word)))
    return None if is_doubtful else shift(value, scale.power), scale.end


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
