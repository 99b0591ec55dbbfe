"""Finds whole dates in text: those with a day, a month and a year."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from functools import cache, lru_cache
from typing import NamedTuple

from elog.engine.values.locales import date_order, find_locale, parse_tag
from elog.engine.values.tokens import NO_PEERS, Peers
from elog.text import fold

_ENGLISH_MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_ENGLISH = {name[:length]: number for number, name in enumerate(_ENGLISH_MONTHS, 1) for length in (3, 9)} | {"sept": 9}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_ENGLISH_WEEKDAYS = {name[:length]: number for number, name in enumerate(_WEEKDAYS) for length in (3, 4, 5, 9)}

# Tried when the page's language is missing or wrong. Only the first group's short forms are known widely enough:
# the Czech for December would make a date of "iPhone 15 Pro 2023".
_MAJOR_LANGUAGES = ("de", "fr", "es", "it", "pt", "nl", "sv", "ru")
COMMON_LANGUAGES = (
    *_MAJOR_LANGUAGES,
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
def _weekdays(lang: str | None) -> dict[str, int]:
    locale = None if parse_tag(lang).language == "en" else find_locale(lang)
    names = (
        [pair for width in ("wide", "abbreviated") for pair in locale.days["format"][width].items()] if locale else []
    )
    return _ENGLISH_WEEKDAYS | {_name_key(name): number for number, name in names}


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
    for language in COMMON_LANGUAGES:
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


class FoundDate(NamedTuple):
    start: int
    end: int
    value: date | None  # None where the order of its numbers is in doubt
    inner: tuple[int, int] | None = None  # where the time is in "Apr 3 10:00:00 2025"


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
_MONTH = rf"(?:{_LETTER}{{2,16}}(?!{_LETTER})|[\u0e01-\u0e2e](?=\.))(?:\.[\u0e01-\u0e4e]{{1,3}}|\s(?:الأول|الثاني))?"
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
        rf"(?:,?[\s/-]{{0,3}}(?:del?\s|[พค]\.ศ\.\s?)?(?P<y5>{_YEAR})(?!\d)"
        r"|(?:[-/]|,?\s['’]|\s(?=\d\d\s\d\d:\d\d))(?P<short5>\d\d)(?![\d:]))"
    ),
    "month_day": (
        rf"(?<!{_LETTER})(?P<m6>{_MONTH})\.?[\s/-]{{0,3}}(?:the\s)?(?P<d6>\d\d?)(?!\d){_ORDINAL}"
        r"(?:,?\s(?:at\s)?(?P<clock>\d\d?:\d\d(?::\d\d)?(?:\s?[ap]m)?(?:\s[a-z]{1,5}|\s[-+]\d{4})?))?"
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


def find_dates(text: str, lang: str | None = None, peers: Peers = NO_PEERS) -> Iterator[FoundDate]:
    """The dates of the text in order, without their times."""
    position = 0
    while _YEAR_HINT.search(text, position) and (match := _date_pattern().search(text, position)):
        readings = _numeric_readings(match, lang, peers) if match.lastgroup == "numeric" else _readings(match, lang)
        if readings:
            value = readings[0] if len(readings) == 1 else None
            yield FoundDate(*match.span(), value, match.span("clock") if match["clock"] else None)
        position = match.end() if readings else match.start() + 1


def read_iso(text: str) -> datetime | None:
    text = text.strip()
    if _ISO.fullmatch(text) is None:
        return None
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None


def read_formatted(text: str, lang: str | None, format: str) -> datetime | None:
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


def _numeric_readings(match: re.Match[str], lang: str | None, peers: Peers) -> list[date]:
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
    month_first = _valid(year, int(first), int(second), lang)
    if not (day_first and month_first) or day_first == month_first:
        return (day_first or month_first) + year_first
    name = re.search(r"([^\W\d]+)[., ]{1,3}\Z", match.string[max(0, match.start() - 20) : match.start()])
    weekday = _weekdays(lang).get(_name_key(name[1])) if name else None
    on_that_weekday = [day for day in day_first + month_first if day.weekday() == weekday]
    if len(on_that_weekday) == 1:
        return on_that_weekday
    orders = peers.show(_day_first_in) or {separator == "." or date_order(lang).day_first}
    return (
        day_first if orders == {True} else month_first if orders == {False} else day_first + month_first
    ) + year_first


def _day_first_in(texts: Iterable[str]) -> set[bool | None]:
    """For each date that can be read in only one order, whether its day comes first."""
    orders = set[bool | None]()
    for match in (match for text in texts for match in _date_pattern().finditer(text[:200]) if match["a"]):
        low, high = sorted((int(match["a"]), int(match["b"])))
        is_version = match["s2"] == "." and match["short"] and len(match["a"]) == 1
        if 1 <= low <= 12 < high <= 31 and not is_version:
            orders.add(int(match["a"]) == high)
    return orders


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
