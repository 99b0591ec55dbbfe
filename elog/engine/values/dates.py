"""Dates in text. A date needs its day, month and year: nothing is taken from the day it is read on."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from typing import NamedTuple

from elog.engine.values.locales import date_order, find_locale, parse_tag
from elog.text import fold

# The time of day, and its zone, written next to a date.


# Hours from UTC. An abbreviation with several meanings has the one of RFC 2822, or else goes by region.
_ZONES = {
    "Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2,
    "EET": 2, "SAST": 2, "EEST": 3, "MSK": 3, "МСК": 3, "WIB": 7, "SGT": 8, "HKT": 8, "AWST": 8, "JST": 9, "KST": 9,
    "ACST": 9.5, "AEST": 10, "ACDT": 10.5, "AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "EDT": -4, "EST": -5,
    "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "AKDT": -8, "AKST": -9, "HST": -10,
}  # fmt: skip
_LOCAL_ZONES = {
    ("IST", "IN"): 5.5, ("IST", "hi"): 5.5, ("IST", "IE"): 1, ("IST", "IL"): 2, ("IST", "he"): 2,
    ("CST", "zh"): 8, ("CST", "CN"): 8, ("CST", "TW"): 8, ("BST", "BD"): 6, ("PST", "PH"): 8,
}  # fmt: skip
_SEASONAL_ZONES = {
    "ET": "America/New_York", "CT": "America/Chicago", "MT": "America/Denver", "PT": "America/Los_Angeles",
}  # fmt: skip

_AFTERNOON = ("午後", "下午", "晚上", "오후")
_MORNING = ("午前", "上午", "凌晨", "오전")
_HALF = r"[ap]\.?\s?m\b\.?"
_CLOCK = (
    rf"(?P<clock>(?:(?P<half_before>{'|'.join(_AFTERNOON + _MORNING)})\s?)?"
    r"(?<!\d)(?:(?<!\d:)|(?<=\d{4}:))(?P<hour>\d{1,2})"
    r"(?:(?:[:：]|\s?h\s?|[時时点시]\s?)(?P<minute>\d\d|\d(?=[分분]))[分분]?"
    r"(?:(?:[:：]|(?<=[分분])\s?)(?P<second>\d\d)[秒초]?(?:[.,](?P<fraction>\d++))?)?"
    # "14.30" is a time only where a word says so.
    rf"|\.(?P<dotted>\d\d)(?:(?=\s?(?i:{_HALF}|uhr|uur|h\b|wib))|(?<=(?:kl.|klo|.um|ore|.at) \d\d\.\d\d))"
    rf"|[時时点시]|(?=\s?(?i:{_HALF}|uhr\b)|h\b(?! ago)))(?!\d)"
    rf"(?:\s?(?i:(?P<half>{_HALF})|uhr\b|uur\b|h\b|hrs\b))?"
    rf"(?:\s?\(?(?P<zone>{'|'.join([*_ZONES, *_SEASONAL_ZONES, 'IST'])})(?![^\W\d])(?:(?<=\w)\))?)?"
    r"(?:\s?(?P<offset>[-+−](?P<offset_hours>\d\d?)(?::?(?P<offset_minutes>\d\d))?)"
    rf"(?![\d:]|\s?(?i:{_HALF}|uhr|h\b)))?)"
)
_PUNCTUATION = r"[\s,.;|@·•/()（）–—-]"
_LINK = rf"{_PUNCTUATION}{{0,5}}+(?:[^\W\d]{{1,12}}+{_PUNCTUATION}{{0,4}}+){{0,3}}?"


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    return re.compile(rf"(?:T|:|{_LINK}){_CLOCK}"), re.compile(rf"{_CLOCK}{_LINK}\Z")


def find_clock(text: str, start: int, end: int) -> re.Match[str] | None:
    """The time that follows the date at start..end, or else the one that precedes it."""
    after, before = _patterns()
    return after.match(text, end) or before.search(text, max(0, start - 50), start)


def clock_at(text: str, position: int) -> re.Match[str] | None:
    return _patterns()[0].match(text, position)


def combine(day: date, clock: re.Match[str], lang: str | None) -> datetime | None:
    """The moment on that day, or None if no clock shows such a time."""
    hour, minute, second = int(clock["hour"]), int(clock["minute"] or clock["dotted"] or 0), int(clock["second"] or 0)
    microsecond = int(clock["fraction"][:6].ljust(6, "0")) if clock["fraction"] else 0
    half = clock["half"] or clock["half_before"]
    if half and hour <= 12:
        hour = hour % 12 + (12 if half[0] in "pP" or half in _AFTERNOON else 0)
    try:
        if (hour, minute, second) == (24, 0, 0):
            day, hour = day + timedelta(days=1), 0
        # Python has no leap seconds.
        moment = datetime(day.year, day.month, day.day, hour, minute, 59 if second == 60 else second, microsecond)
        return moment.replace(tzinfo=_zone(moment, clock, lang))
    except (ValueError, OverflowError):
        return None


def _zone(moment: datetime, clock: re.Match[str], lang: str | None) -> tzinfo | None:
    name = clock["zone"]
    if clock["offset"] and _is_offset(clock):
        offset = timedelta(hours=int(clock["offset_hours"]), minutes=int(clock["offset_minutes"] or 0))
        return timezone(offset if clock["offset"][0] == "+" else -offset)
    if name is None:
        return None
    if name in _SEASONAL_ZONES:
        return _seasonal_zone(moment, _SEASONAL_ZONES[name])
    tag = parse_tag(lang)
    hours = _LOCAL_ZONES.get((name, tag.region)) or _LOCAL_ZONES.get((name, tag.language)) or _ZONES.get(name)
    if hours is None:
        return None
    return timezone(timedelta(hours=hours)) if hours else UTC


def _is_offset(clock: re.Match[str]) -> bool:
    """Tells an offset from the end of a span of time, as in "10:00-12:00"."""
    if clock["zone"]:
        return clock["zone"] in ("UT", "UTC", "GMT")
    is_iso = clock.string[clock.start("clock") - 1 : clock.start("clock")] == "T"
    is_rfc = len(clock["offset"]) == 5 and ":" not in clock["offset"]
    return is_iso or is_rfc or bool(clock["second"]) or clock["offset"][0] == "+"


def _seasonal_zone(moment: datetime, key: str) -> tzinfo | None:
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        offset = ZoneInfo(key).utcoffset(moment)
    except ZoneInfoNotFoundError:
        return None
    return None if offset is None else timezone(offset)


# Names of months and weekdays, in the page's language and, for months, in any common one.


_ENGLISH_MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_ENGLISH = {name[:length]: number for number, name in enumerate(_ENGLISH_MONTHS, 1) for length in (3, 9)} | {"sept": 9}
_ENGLISH_WEEKDAYS = frozenset({"tues", "thur", "thurs"}).union(
    *((day, day[:3]) for day in ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"))
)

# Tried when the page's language is missing or wrong. Only the first group's short forms are known widely enough:
# the Czech for December would make a date of "iPhone 15 Pro 2023".
_MAJOR_LANGUAGES = ("de", "fr", "es", "it", "pt", "nl", "sv", "ru")
_OTHER_LANGUAGES = (
    "ar", "bg", "bn", "ca", "cs", "da", "el", "et", "fa", "fi", "he", "hi", "hr", "hu", "id", "lt", "lv", "ms",
    "nb", "pl", "ro", "sk", "sl", "sr", "th", "tr", "uk",
)  # fmt: skip
_ENGLISH_WORDS = frozenset({"gen", "set", "out", "mag", "sett", "mart"})


@lru_cache(maxsize=4096)
def month_number(word: str, lang: str | None, *, abroad: bool = True) -> int | None:
    """The month that a word names, or None: also where languages disagree, as on "listopad", and `lang` is no help."""
    key = _name_key(word)
    if key in _ENGLISH:
        return _ENGLISH[key]
    language = parse_tag(lang).language
    own = None if language in ("", "en") else _own_names(lang).get(key)
    return own or (_foreign_names().get(key) if abroad else None)


def is_weekday(name: str, lang: str | None) -> bool:
    key = _name_key(name)
    return key in _ENGLISH_WEEKDAYS or any(key in _weekdays(each) for each in (lang, *_MAJOR_LANGUAGES))


@lru_cache(maxsize=32)
def _weekdays(lang: str | None) -> frozenset[str]:
    locale = find_locale(lang)
    if locale is None:
        return frozenset()
    return frozenset(
        _name_key(name) for width in ("wide", "abbreviated") for name in locale.days["format"][width].values()
    )


def _name_key(name: str) -> str:
    """Pages drop accents, and capitals drop them too in some languages."""
    folded = re.sub("[.׳॰]", "", fold(name).replace("ı", "i"))
    return folded.removeprefix("de ").removeprefix("d’").removeprefix("ב")  # "of" in Catalan, "in" in Hebrew


@lru_cache(maxsize=32)
def _own_names(lang: str | None) -> dict[str, int]:
    names = _spellings(parse_tag(lang).language)
    locale = find_locale(lang)
    if locale:
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                names |= {_name_key(name): number for number, name in locale.months[context][width].items()}
    return names


@cache
def _foreign_names() -> dict[str, int | None]:
    names: dict[str, int | None] = {}
    for language in _MAJOR_LANGUAGES + _OTHER_LANGUAGES:
        for name, number in _spellings(language).items():
            is_distinct = len(name) > 3 or language in _MAJOR_LANGUAGES or not name.isascii()
            if is_distinct and len(name) > 2 and name not in _ENGLISH_WORDS:
                names[name] = number if names.get(name, number) == number else None
    return names


def _spellings(language: str) -> dict[str, int]:
    """dateparser's word lists hold the informal spellings that CLDR lacks. Its parser is too slow, and guesses."""
    from dateparser.languages.loader import LocaleDataLoader

    try:
        words = LocaleDataLoader().get_locale(language).info
    except ValueError:
        return {}
    return {_name_key(name): number for number, month in enumerate(_ENGLISH_MONTHS, 1) for name in words.get(month, ())}


# Dates.


class FoundDate(NamedTuple):
    start: int
    end: int
    value: date | None  # None where the order of its numbers is in doubt
    inner_clock: int = -1  # where the time starts in "Apr 3 10:00:00 2025"


# The forms of ISO 8601 that Python reads rightly. It would also fill in the day of a bare week.
_ISO = re.compile(
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:(?:T[0-9]{2}|[T ][0-9]{2}:[0-9]{2}:[0-9]{2})[0-9:.+Z-]{0,30})?"
    r"|(?:(?:19|20)[0-9]{6}|[0-9]{4}-W[0-9]{2}-[1-7])(?:T[0-9:.+Z-]{2,30})?"
)
# Every year has two digits or the sign for a year, and this rules out most texts at little cost.
_YEAR_HINT = re.compile(r"\d\d|年")
_FIRST_YEARS = {"令和": 2019, "平成": 1989, "昭和": 1926, "民國": 1912, "民国": 1912}
_YEAR_FIRST_LANGUAGES = frozenset({"ja", "zh", "ko", "hu", "mn"})
_BUDDHIST_ERA = 543

# `\w` leaves out the vowel signs of Indic scripts and Thai.
_LETTER = r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963\u0980-\u09e3\u0a00-\u0e4e](?<!\d))"
_MONTH = rf"{_LETTER}{{2,16}}+(?:\.[\u0e01-\u0e4e]{{1,3}}|\s(?:الأول|الثاني))?"
_ORDINAL = r"(?:st|nd|rd|th|er|\.?[º°ª]|-?го|-?е|:e|e|\.)?"
_YEAR = r"(?:1\d|2[0-5]|(?![0-9])\d\d)\d\d"
_FORMS = {
    "year_first": rf"(?P<y1>{_YEAR})(?P<s1>[-/.])\s?(?P<m1>\d\d?)(?P=s1)\s?(?P<d1>\d\d?)(?!\d|\.\d)",
    "korean": r"(?P<short9>\d\d)\.\s(?P<m9>\d\d?)\.\s(?P<d9>\d\d?)\.(?!\d)",
    "numeric": (
        rf"(?P<a>\d\d?)[\s\u200f]?(?P<s2>[-/.])\s?(?P<b>\d\d?)[\s\u200f]?(?P=s2)"
        rf"(?:\s?(?P<y2>{_YEAR})|(?P<short>\d\d))"
        r"(?!\d|(?P=s2)\d)"
    ),
    "cjk": (
        rf"(?:(?P<era>{'|'.join(_FIRST_YEARS)})\s?(?P<era_year>\d{{1,3}}|元)|(?P<y3>\d{{4}}))\s?[年년]"
        r"\s?(?P<m3>\d\d?)\s?[月월]\s?(?P<d3>\d\d?)(?!\d)(?:\s?[日일号號])?"
    ),
    "vietnamese": rf"(?P<d4>\d\d?)\s(?:tháng|thg)\s(?P<m4>\d\d?),?\s(?:năm\s)?(?P<y4>{_YEAR})(?!\d)",
    "day_month": (
        rf"(?P<d5>\d\d?){_ORDINAL}[\s/-]{{0,3}}(?:(?:day\s)?of\s|de\s|d['’])?(?P<m5>{_MONTH})[.׳॰]?"
        rf"(?:,?[\s/-]{{0,3}}(?:del?\s|พ\.ศ\.\s?)?(?P<y5>{_YEAR})(?!\d)"
        r"|(?:[-/]|,?\s['’]|\s(?=\d\d\s\d\d:\d\d))(?P<short5>\d\d)(?![\d:]))"
    ),
    "month_day": (
        rf"(?<!{_LETTER})(?P<m6>{_MONTH})\.?[\s/-]{{0,3}}(?:the\s)?(?P<d6>\d\d?)(?!\d){_ORDINAL}"
        r"(?:,?\s(?:at\s)?(?P<clock>\d\d?:\d\d(?::\d\d)?)(?:\s?[ap]m)?(?:\s[a-z]{1,5}|\s[-+]\d{4})?)?"
        rf"(?:\s?,?[\s/-]{{0,3}}(?P<y6>{_YEAR})|,?\s['’](?P<short6>\d\d))(?!\d)"
    ),
    "latvian": rf"(?P<y8>{_YEAR})\.\sgada\s(?P<d8>\d\d?)\.\s(?P<m8>{_MONTH})",
    "year_month": (
        rf"(?P<y7>{_YEAR})(?:\sm)?[.,]?[\s/-]{{1,3}}(?P<m7>{_MONTH})\.?[\s/-]{{1,3}}(?P<d7>\d\d?)"
        rf"(?![\d:]|{_ORDINAL},?\s\d{{4}})"
    ),
}
_FIELDS = {
    "year_first": ("y1", "m1", "d1"),
    "vietnamese": ("y4", "m4", "d4"),
    "day_month": ("y5", "m5", "d5"),
    "month_day": ("y6", "m6", "d6"),
    "year_month": ("y7", "m7", "d7"),
    "latvian": ("y8", "m8", "d8"),
}


def parse_date(text: str, lang: str | None = None, format: str | None = None) -> date | None:
    """The first whole date in the text, as written, whatever its zone. `format` is a strptime pattern."""
    moment = _read_iso(text) if format is None else _read_formatted(text, lang, format)
    if moment is not None:
        return moment.date()
    found = _next_date(text, 0, lang) if format is None else None
    return None if found is None else found.value


def parse_datetime(text: str, lang: str | None = None, format: str | None = None) -> datetime | None:
    """The first whole date with the time beside it, or midnight. It is naive unless the text gives a zone."""
    if format is not None:
        return _read_formatted(text, lang, format)
    moment = _read_iso(text)
    if moment:
        return moment
    found = _next_date(text, 0, lang)
    if found is None or found.value is None:
        return None
    clock = clock_at(text, found.inner_clock) if found.inner_clock >= 0 else find_clock(text, found.start, found.end)
    if clock is None:
        return datetime(found.value.year, found.value.month, found.value.day)
    return combine(found.value, clock, lang)


def find_dates(text: str, lang: str | None = None) -> Iterator[FoundDate]:
    """The dates of the text in order, without their times."""
    position = 0
    while found := _next_date(text, position, lang):
        yield found
        position = found.end


def _read_iso(text: str) -> datetime | None:
    text = text.strip()
    if _ISO.fullmatch(text) is None:
        return None
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None


def _read_formatted(text: str, lang: str | None, format: str) -> datetime | None:
    text = text.strip()
    # strptime would supply the year 1900.
    if len(text) > 500 or not re.search("%[YyGcx]", format.replace("%%", "")):
        return None
    moment = _strptime(text, format)
    if moment is not None or not re.search("%[bB]", format):
        return moment
    # strptime knows only the process's own month names, so each word that names a month is tried as a number.
    for word in re.finditer(_MONTH, text):
        number = month_number(word[0], lang)
        if number:
            numbered = f"{text[: word.start()]}<{number}>{text[word.end() :]}"
            moment = _strptime(numbered, re.sub("%[bB]", "<%m>", format))
            if moment:
                return moment
    return None


def _strptime(text: str, format: str) -> datetime | None:
    try:
        return datetime.strptime(text, format)
    except (ValueError, re.error):
        return None


@cache
def _date_pattern() -> re.Pattern[str]:
    forms = "|".join(f"(?P<{name}>{pattern})" for name, pattern in _FORMS.items())
    # No date starts inside a number, a version or a time.
    return re.compile(rf"(?=\w)(?<!\d)(?<!\d[.:])(?:{forms})", re.IGNORECASE)


def _next_date(text: str, position: int, lang: str | None) -> FoundDate | None:
    if _YEAR_HINT.search(text, position) is None:
        return None
    search = _date_pattern().search
    while match := search(text, position):
        readings = _numeric_readings(match, lang) if match.lastgroup == "numeric" else _readings(match, lang)
        if readings:
            value = readings[0] if len(readings) == 1 else None
            return FoundDate(match.start(), match.end(), value, match.start("clock"))
        position = match.start() + 1
    return None


def _readings(match: re.Match[str], lang: str | None) -> list[date]:
    if match.lastgroup == "cjk":
        if match["era"]:
            year = _FIRST_YEARS[match["era"]] + (0 if match["era_year"] == "元" else int(match["era_year"]) - 1)
        else:
            year = int(match["y3"])
        return _valid(year, int(match["m3"]), int(match["d3"]), lang)
    if match.lastgroup == "korean":
        if parse_tag(lang).language not in _YEAR_FIRST_LANGUAGES:
            return []
        return _valid(_full_year(match["short9"]), int(match["m9"]), int(match["d9"]), lang)
    year_text, month_text, day_text = match.group(*_FIELDS[match.lastgroup or ""])
    month = int(month_text) if month_text.isdecimal() else month_number(month_text, lang)
    if month is None:
        return []
    year = int(year_text) if year_text else _full_year(match["short5"] or match["short6"])
    return _valid(year, month, int(day_text), "th" if "\u0e01" <= month_text[0] <= "\u0e4e" else lang)


def _numeric_readings(match: re.Match[str], lang: str | None) -> list[date]:
    first, second, separator, long_year, short_year = match.group("a", "b", "s2", "y2", "short")
    year = int(long_year) if long_year else _full_year(short_year)
    day_first = _valid(year, int(second), int(first), lang)
    year_first = []
    if short_year:
        if len(first) == 2 and date_order(lang).year_first:
            year_first = _valid(_full_year(first), int(second), int(short_year), lang)
            if year_first and parse_tag(lang).language in _YEAR_FIRST_LANGUAGES:
                return year_first
        if separator == "." and len(first + second) < 4 and not date_order(lang).day_first:
            return []  # 3.1.10 is a version
    if day_first and (separator == "." or int(first) == int(second)):
        return day_first + year_first
    month_first = _valid(year, int(first), int(second), lang)
    prefers_day = date_order(lang).day_first if day_first and month_first else None
    if prefers_day is not None:
        return (day_first if prefers_day else month_first) + year_first
    return day_first + month_first + year_first


def _full_year(two_digits: str) -> int:
    """The rule of POSIX, which does not move with the years."""
    year = int(two_digits)
    return year + (1900 if year >= 69 else 2000)


def _valid(year: int, month: int, day: int, lang: str | None) -> list[date]:
    if year > 2400:
        if parse_tag(lang).language != "th":
            return []
        year -= _BUDDHIST_ERA
    elif year < 1600 and parse_tag(lang).language in ("fa", "ps", "ar"):
        return []  # a year of the Hijra
    try:
        return [date(year, month, day)]
    except ValueError:
        return []
