"""The words around a date or a time. Day periods come from CLDR, and the rest from `time_words.toml`."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from elog.engine.values.dates import COMMON_LANGUAGES
from elog.engine.values.locales import find_locale, parse_tag
from elog.engine.values.tokens import ValueToken
from elog.text import fold

# By CLDR's names, and by the roles of the table.
_HOURS = {
    "am": range(12), "pm": range(12, 24), "noon": [12], "midnight": [0],
    "evening": range(17, 24), "night": [*range(18, 24), *range(6)],
}  # fmt: skip
_LONGEST_PHRASE = 10


class Period(NamedTuple):
    """A part of the day, which with only one hour is noon or midnight."""

    hours: frozenset[int]

    def place(self, hour: int) -> int:
        """The hour on a clock of 24. People stretch a period, so the nearer reading wins: 5 in the evening is 17."""
        if hour > 12:
            return hour
        return min(
            (hour % 12, hour % 12 + 12),
            key=lambda reading: min(min((reading - own) % 24, (own - reading) % 24) for own in self.hours),
        )


def with_time_words(tokens: Sequence[ValueToken], lang: str | None, *, abroad: bool) -> list[ValueToken]:
    """The tokens with each known phrase joined into one, which has its roles, or a Period as its `number`.

    With `abroad`, the day periods of all common languages are known.
    """
    meanings, joined, index = _meanings(lang, abroad), list[ValueToken](), 0
    while index < len(tokens):
        token, key, length, meaning = tokens[index], "", 1, None
        # The apostrophe is that of the Dutch "'s avonds".
        for count, part in enumerate(tokens[index : index + _LONGEST_PHRASE], 1):
            if part.number or not (part.is_word or part.text in ("'’" if count == 1 else ".'’-״")):
                break
            key += _letters(part.text)
            if part.is_word and key in meanings and not _is_another_word(key, token, part, lang):
                length, meaning = count, meanings[key]
        for part in tokens[index + 1 : index + length]:
            token.text += " " * (part.start - token.end) + part.text
            token.end, token.after, token.roles, token.is_word = part.end, part.after, frozenset(), True
        if token.after:
            token.after.before = token
        if isinstance(meaning, Period):
            token.number = meaning
        elif meaning:
            token.roles |= meaning
        joined.append(token)
        index += length
    return joined


def _is_another_word(key: str, first: ValueToken, last: ValueToken, lang: str | None) -> bool:
    """The German "am", the Arabic mark of a year's era, and the 朝 of 朝日新聞."""
    before, after = first.before.text if first.before else "", last.after
    if first.text in ("am", "Am") and key == "am":
        return before.endswith("Uhr") or (parse_tag(lang).language == "de" and after is not None)
    if key in ("a", "p") and first.text.isascii():  # only as in 7:30p
        return not (first.before and ":" in before[1:] and first.before.end == first.start)
    if key == "م":
        return len(before) > 3 and before[-4:].isdecimal()
    is_inside = after is not None and after.is_word and after.start == last.end and after.text not in "のに的에"
    return is_inside and first is last and first.text in "朝昼夜晩早晚밤낮น"


@lru_cache(maxsize=4096)
def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", fold(text))


@cache
def _table() -> Mapping[str, Mapping[str, str]]:
    import tomllib

    return tomllib.loads(Path(__file__).with_name("time_words.toml").read_text(encoding="utf-8"))


@lru_cache(maxsize=64)
def _meanings(lang: str | None, abroad: bool) -> dict[str, Period | frozenset[str]]:
    """By a phrase's letters. The page's language goes first, then English, then the others."""
    language, found = parse_tag(lang).language, dict[str, Period | frozenset[str]]()
    for other in _table():
        for key, meaning in _listed(other).items():
            # On a page in English, "media" is not half an hour.
            is_false_friend = language == "en" and not abroad and meaning == frozenset({"past"})
            if (len(key) > 2 or not key.isascii()) and not is_false_friend:
                found[key] = meaning
    for other in (*COMMON_LANGUAGES, "vi", "ja", "ko", "zh") if abroad else ():
        found |= {key: period for key, period in _periods(other).items() if len(key) > 3 or not key.isascii()}
    return found | _listed("en") | _listed(language) | _periods(lang)


@lru_cache(maxsize=64)
def _listed(language: str) -> dict[str, Period | frozenset[str]]:
    roles: dict[str, frozenset[str]] = {}
    for role, phrases in _table().get(language, {}).items():
        for key in map(_letters, phrases.split(", ")):
            roles[key] = roles.get(key, frozenset()) | {role}
    hours = {key: frozenset(_HOURS[role]) for key, own in roles.items() for role in own if role in _HOURS}
    return {**roles, **{key: Period(own) for key, own in hours.items()}}


def _periods(lang: str | None) -> dict[str, Period]:
    locale = None if parse_tag(lang).language == "en" else find_locale(lang)
    if locale is None:
        return {}
    hours = {name: set(_HOURS[name]) for name in ("am", "pm", "noon", "midnight")}
    for name, rules in locale.day_period_rules.get(None, {}).items():
        for first, last in ((rule["from"] // 3600, rule["before"] // 3600) for rule in rules if "from" in rule):
            hours[name] = {(first + step) % 24 for step in range((last - first) % 24)}
    meanings: dict[str, set[str]] = {}
    for width, spellings in (pair for context in locale.day_periods.values() for pair in context.items()):
        for name, key in ((name, _letters(text)) for name, text in spellings.items() if name in hours):
            # The narrow forms are mostly initials, which stand for much else.
            if width != "narrow" or (name in ("am", "pm") and len(key) > 1):
                meanings.setdefault(key, set()).add(name)
    spans = {key: frozenset().union(*(hours[name] for name in names)) for key, names in meanings.items()}
    return {key: Period(span) for key, span in spans.items()}
