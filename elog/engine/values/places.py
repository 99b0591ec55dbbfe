"""Countries, cities and capitals, from GeoNames and CLDR. Each index is built on first use."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from typing import NamedTuple

from elog.engine.values import geonames
from elog.engine.values.locales import find_locale, parse_tag
from elog.text import fold

_MAX_NAME_LENGTH = 80
_LARGE_CITY = 100_000
_WORLD_CITY = 1_000_000
_DISSOLVED = frozenset({"AN", "CS"})
_COUNTRY_ALIASES = {
    "US": "US|U.S.|USA|U.S.A.|United States of America",
    "GB": "UK|U.K.|Great Britain|Britain|United Kingdom of Great Britain and Northern Ireland",
    "AE": "UAE|U.A.E.", "BA": "Bosnia", "CD": "DRC|DR Congo", "CG": "Congo", "CN": "PRC|People's Republic of China",
    "CV": "Cape Verde", "CZ": "Czech Republic", "IE": "Republic of Ireland", "IR": "Islamic Republic of Iran",
    "KP": "DPRK", "KR": "Republic of Korea|Korea, Republic of|Korea, South", "MK": "Macedonia", "MM": "Burma",
    "MO": "Macau", "NL": "Holland", "PS": "Palestine", "RU": "Russian Federation", "SZ": "Swaziland",
    "TL": "East Timor", "TR": "Türkiye", "VA": "Holy See|Vatican City", "VN": "Viet Nam",
}  # fmt: skip
# In running text these are words and first names far more often than they are the city.
_COMMON_WORDS = """
    an bar bath best buffalo centre center central city commerce concord date deal eagle enterprise george holiday home
    independence industrial liberty male man march mary metro mission mobile most nice normal of orange paradise police
    pop reading sale same spring split star sunrise surprise temple the union university van victoria
"""
_NOT_CITIES_IN_TEXT = frozenset(_COMMON_WORDS.split())

# Scripts that have no spaces are matched a character at a time.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff"
_WORD = rf"[{_UNSPACED}]|(?>[^\W_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0980-\u0dff])++"
_NEXT_WORD = rf"(?:\s(?:[&-]\s)?|\.\s?|['’-])?(?:{_WORD})"
_WORD_VARIANTS = {"st": "saint", "and": "", "the": ""}
_compiled = cache(re.compile)
"""On first use: classes as wide as these take milliseconds to compile, which an import should not pay."""


class _Cities(NamedTuple):
    names: frozenset[str]
    well_known: frozenset[str]  # those that are safe to look for in running text
    capitals: Mapping[str, tuple[str, ...]]


def country_name(text: str, lang: str | None = None) -> str | None:
    """The English name of the country that the text names, in English or in the page's language."""
    key = _key(text)
    if key == "us" and not text.isupper():
        return None
    return _countries(parse_tag(lang).language).get(key)


def is_city(text: str, lang: str | None = None) -> bool:
    key = _key(text)
    return bool(key) and key in _cities().names


def capital_of(text: str, lang: str | None = None) -> tuple[str, ...]:
    """The English names of the countries whose capital the text is, in any language that GeoNames has."""
    key = _key(text)
    if not key:
        return ()
    return _capitals().get(key) or _cities().capitals.get(key, ())


def find_countries(text: str, lang: str | None = None) -> Iterator[tuple[int, int]]:
    beginnings = _country_beginnings(parse_tag(lang).language)
    return _find_names(text, beginnings, lambda name: country_name(name, lang) is not None)


def find_cities(text: str, lang: str | None = None) -> Iterator[tuple[int, int]]:
    return _find_names(text, _city_beginnings(), lambda name: _key(name) in _cities().well_known)


def _find_names(text: str, beginnings: frozenset[str], is_name: Callable[[str], bool]) -> Iterator[tuple[int, int]]:
    """The spans of the longest names that do not start in lower case."""
    position = 0
    while word := _compiled(_WORD).search(text, position):
        start, position = word.span()
        if text[start].islower():
            continue
        end, longest = position, None
        while _key(text[start:end]) in beginnings:
            if is_name(text[start:end]) and _key(text[start:end]) != _key(text[start : longest or start]):
                longest = end
            following = _compiled(_NEXT_WORD).match(text, end)
            if following is None:
                break
            end = following.end()
        if longest is not None:
            yield start, longest
            position = longest


def _key(name: str) -> str:
    """The name without case, accents, punctuation and the small words that come and go."""
    if len(name) > _MAX_NAME_LENGTH:
        return ""
    name = fold(name)
    if name.isascii() and name.isalpha():
        return _WORD_VARIANTS.get(name, name)
    return " ".join(filter(None, (_WORD_VARIANTS.get(word, word) for word in _compiled(_WORD).findall(name))))


def _beginnings(keys: Iterable[str]) -> frozenset[str]:
    """Each name cut after each of its words."""
    split = (key.split() for key in keys)
    return frozenset(" ".join(words[:count]) for words in split for count in range(1, len(words) + 1))


@lru_cache(maxsize=32)
def _country_beginnings(language: str) -> frozenset[str]:
    return _beginnings(_countries(language))


@cache
def _city_beginnings() -> frozenset[str]:
    return _beginnings(_cities().well_known)


@cache
def _country_records() -> dict[str, tuple[str, str]]:
    """The name and the capital for each ISO 3166 code."""
    return {
        code: (name.strip().removeprefix("The "), capital)
        for code, name, capital in geonames.read_countries()
        if code not in _DISSOLVED
    }


@lru_cache(maxsize=32)
def _countries(language: str) -> dict[str, str]:
    locales = [locale for locale in (find_locale("en"), find_locale(language)) if locale is not None]
    countries = {}
    for code, (name, _) in _country_records().items():
        translations = [locale.territories.get(code, "") for locale in locales]
        for spelling in (name, *translations, *_COUNTRY_ALIASES.get(code, "").split("|")):
            countries[_key(spelling)] = name
    countries.pop("", None)
    return countries


@cache
def _capitals() -> dict[str, tuple[str, ...]]:
    capitals: dict[str, tuple[str, ...]] = {}
    for name, capital in _country_records().values():
        key = _key(capital)
        if key:
            capitals[key] = (*capitals.get(key, ()), name)
    return capitals


@cache
def _cities() -> _Cities:
    cities = geonames.read_cities()
    large = {_key(name) for name, _, population, _ in cities if population >= _LARGE_CITY}
    names, well_known = set(_capitals()), set(_capitals()) | large
    capitals: dict[str, tuple[str, ...]] = {}
    unplaced = dict(_country_records())
    for name, code, population, alternates in cities:
        key = _key(name)
        names.add(key)
        if " " in key:
            well_known.add(key)
        country, capital = unplaced.get(code, ("", ""))
        is_capital = bool(capital) and (key == _key(capital) or capital in alternates)
        if population < _LARGE_CITY and not is_capital:
            continue
        others = {_key(alternate) for alternate in alternates}
        names |= others
        if is_capital or population >= _WORLD_CITY:
            well_known |= {other for other in others if len(other) > 3 or not other.isascii()}
        if is_capital:
            del unplaced[code]
            # A nickname that is another large city's own name means that city.
            for spelling in (others - large) | {key}:
                capitals[spelling] = (*capitals.get(spelling, ()), country)
    return _Cities(frozenset(names), frozenset(well_known - _NOT_CITIES_IN_TEXT - {""}), capitals)
