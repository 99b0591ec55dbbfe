"""What a page's language tag says about the way its values are written."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from babel import Locale

_TAG = re.compile(r"\s*([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|[0-9]{3}))?(?![a-z0-9])")
# Retired codes, and country codes that pages use as if they named a language.
_LANGUAGE_ALIASES = {
    "no": "nb", "iw": "he", "in": "id", "tl": "fil", "jp": "ja", "cn": "zh", "cz": "cs", "dk": "da", "ua": "uk",
}  # fmt: skip
_NOT_LANGUAGES = frozenset({"und", "mul", "zxx", "mis"})


class Tag(NamedTuple):
    """The parts of a BCP 47 tag, each empty where the tag does not give it."""

    language: str = ""
    script: str = ""
    region: str = ""


class DateOrder(NamedTuple):
    day_first: bool | None  # in 03/04/2025; None where there is no one habit
    year_first: bool  # whether 25/04/03 may start with its year


@lru_cache(maxsize=256)
def parse_tag(lang: str | None) -> Tag:
    match = _TAG.match(lang[:40].lower()) if lang else None
    if match is None or match[1] in _NOT_LANGUAGES:
        return Tag()
    language, script, region = match.groups("")
    return Tag(_LANGUAGE_ALIASES.get(language, language), script.title(), "GB" if region == "uk" else region.upper())


@lru_cache(maxsize=256)
def find_locale(lang: str | None) -> "Locale | None":
    """The closest locale that Babel has, or None for an unknown language."""
    tag = parse_tag(lang)
    if not tag.language:
        return None
    from babel import Locale, UnknownLocaleError

    for parts in (tag, (tag.language, tag.region), (tag.language, tag.script), (tag.language,)):
        try:
            return Locale.parse("_".join(filter(None, parts)))
        except (UnknownLocaleError, ValueError):
            continue
    return None


@lru_cache(maxsize=256)
def decimal_mark(lang: str | None) -> str | None:
    """The language's decimal mark, "." or ",", or None for an unknown language."""
    tag = parse_tag(lang)
    # CLDR gives South Africa its official comma, but pages in English there write a point.
    if tag.language == "en" and tag.region in ("", "US", "GB", "ZA"):
        return "."
    locale = find_locale(lang)
    if locale is None:
        return None
    from babel.numbers import get_decimal_symbol

    return "," if get_decimal_symbol(locale) == "," else "."


@lru_cache(maxsize=256)
def date_order(lang: str | None) -> DateOrder:
    tag = parse_tag(lang)
    if tag.language == "en" and tag.region in ("", "US", "GB"):
        return DateOrder(day_first=tag.region == "GB", year_first=False)
    locale = find_locale(lang)
    # English in a region that CLDR does not describe would inherit the American order.
    if locale is None or (tag.language == "en" and locale.territory != tag.region):
        return DateOrder(day_first=None, year_first=False)
    short, long = (_field_order(locale.date_formats[length].pattern) for length in ("short", "long"))
    if short.startswith("y"):
        return DateOrder(day_first=True if long.startswith("d") else None, year_first=True)
    return DateOrder(day_first=short.startswith("d"), year_first=False)


def _field_order(pattern: str) -> str:
    return re.sub("'[^']*'|[^yMd]", "", pattern)
