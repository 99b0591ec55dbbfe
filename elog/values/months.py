"""Names of months and weekdays, in the page's language and, for months, in any common one."""

import unicodedata
from functools import cache, lru_cache

from elog.values.locales import find_locale, parse_tag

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
def month_number(word: str, lang: str | None) -> int | None:
    """The month that a word names, or None: also where languages disagree, as on "listopad", and `lang` is no help."""
    key = _fold(word)
    if key in _ENGLISH:
        return _ENGLISH[key]
    language = parse_tag(lang).language
    if language not in ("", "en") and (number := _own_names(lang).get(key)):
        return number
    return _foreign_names().get(key)


def is_weekday(name: str, lang: str | None) -> bool:
    key = _fold(name)
    return key in _ENGLISH_WEEKDAYS or any(key in _weekdays(each) for each in (lang, *_MAJOR_LANGUAGES))


@lru_cache(maxsize=32)
def _weekdays(lang: str | None) -> frozenset[str]:
    locale = find_locale(lang)
    if locale is None:
        return frozenset()
    return frozenset(_fold(name) for width in ("wide", "abbreviated") for name in locale.days["format"][width].values())


def _fold(name: str) -> str:
    """Pages drop accents, and capitals drop them too in some languages."""
    letters = unicodedata.normalize("NFD", name.casefold().replace("ı", "i"))
    folded = "".join(letter for letter in letters if letter not in ".׳॰" and not "\u0300" <= letter <= "\u036f")
    return folded.removeprefix("de ").removeprefix("d’").removeprefix("ב")  # "of" in Catalan, "in" in Hebrew


@lru_cache(maxsize=32)
def _own_names(lang: str | None) -> dict[str, int]:
    names = _spellings(parse_tag(lang).language)
    if locale := find_locale(lang):
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                names |= {_fold(name): number for number, name in locale.months[context][width].items()}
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
    return {_fold(name): number for number, month in enumerate(_ENGLISH_MONTHS, 1) for name in words.get(month, ())}
