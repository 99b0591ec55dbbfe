"""What the words around a value mean. They come from CLDR where it has them, and otherwise from `words.toml`."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path

from elog.engine.values.locales import find_locale, parse_tag
from elog.text import fold

UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af"
"""Scripts whose words end with no space, or with particles. Their phrases are matched a character at a time."""
# `\w` leaves out combining marks, which Indic scripts use as vowels.
WORD = rf"(?:[^\W\d_{UNSPACED}]|(?!\d)[\u0300-\u036f\u064b-\u0652\u0900-\u0dff])+"
_PART = re.compile(rf"(?P<word>{WORD}|(?!\d)[{UNSPACED}])|[^\s\d\u200e\u200f\u061c]")
"""A word or a symbol."""
_SKIPPED = frozenset(".'’")
"""These may stand inside a phrase, as in `inkl. MwSt.`"""
_SPECIAL_ROLES = re.compile(r"yes|no|counted|unsure|(own_)?e\d+")
UNSURE = -1
_LONGEST_PHRASE = 12

Phrase = tuple[str, ...]


@cache
def _table() -> Mapping[str, Mapping[str, str]]:
    import tomllib

    return tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))


def _listed(language: str, role: str) -> list[str]:
    phrases = _table().get(language, {}).get(role)
    return phrases.split(", ") if phrases else []


@cache
def _phrases_of(language: str) -> dict[Phrase, frozenset[str]]:
    found: dict[Phrase, frozenset[str]] = {}
    for role in _table().get(language, ()):
        for text in () if _SPECIAL_ROLES.fullmatch(role) else _listed(language, role):
            phrase = tuple(fold(part[0]) for part in _PART.finditer(text))
            found[phrase] = found.get(phrase, frozenset()) | {role}
    return found


@lru_cache(maxsize=64)
def _phrases(language: str) -> dict[Phrase, frozenset[str]]:
    found: dict[Phrase, frozenset[str]] = {}
    for other in _table():
        for phrase, roles in _phrases_of(other).items():
            is_short = len(phrase) == 1 and len(phrase[0]) <= 2 and phrase[0].isascii()
            if not (is_short and language):
                found[phrase] = found.get(phrase, frozenset()) | roles
    return found | _phrases_of("en") | _phrases_of(language) | _phrases_of("any")


@lru_cache(maxsize=1024)  # a list repeats the words around its values
def phrases_in(text: str, lang: str | None) -> list[tuple[int, int, bool, frozenset[str]]]:
    """The longest known phrases of a text, and its other words and symbols: start, end, whether a word, and roles."""
    parts, found = list(_PART.finditer(text)), []
    known = _phrases(parse_tag(lang).language) if parts else {}
    keys, index = [fold(part[0]) for part in parts], 0
    while index < len(parts):
        length, roles, phrase = 1, frozenset[str](), Phrase()
        for count, key in enumerate(keys[index : index + _LONGEST_PHRASE], 1):
            if key not in _SKIPPED or not phrase:
                phrase += (key,)
                if phrase in known:
                    length, roles = count, known[phrase]
        first, last = parts[index], parts[index + length - 1]
        found.append((first.start(), last.end(), bool(first["word"] or last["word"]), roles))
        index += length
    return found


def is_counted(word: str) -> bool:
    """Whether it names something that comes in thousands, such as views."""
    return fold(word).startswith(_counted_stems())


@cache
def _counted_stems() -> tuple[str, ...]:
    return tuple(fold(stem) for language in _table() for stem in _listed(language, "counted"))


@lru_cache(maxsize=64)
def truth_words(language: str) -> dict[str, bool]:
    languages = (language, "en", "any")
    return {fold(word): role == "yes" for own in languages for role in ("yes", "no") for word in _listed(own, role)}


@lru_cache(maxsize=64)
def scale_words(lang: str | None) -> dict[str, int]:
    """Powers of ten, by their words in small letters. A single letter keeps its case. UNSURE stands for any power."""
    language, found = parse_tag(lang).language, dict.fromkeys(_listed("any", "unsure"), UNSURE)
    for prefix, languages in (("e", list(_table())), ("own_e", [language])):
        for power in range(2, 13):
            found |= {word: power for own in languages for word in _listed(own, f"{prefix}{power}")}
    return found | dict(sorted(_compact_forms(lang), reverse=True))  # of two powers for one word, the lower


def _compact_forms(lang: str | None) -> Iterator[tuple[str, int]]:
    """CLDR's words for large numbers, such as the Turkish `B` for a thousand."""
    tag = parse_tag(lang)
    locale = None if tag.language == "en" and tag.region != "IN" else find_locale(lang)
    for by_plural in locale.compact_decimal_formats.values() if locale else ():
        for patterns in by_plural.values():
            for magnitude, pattern in patterns.items():
                form = re.fullmatch(r"(0+)\s*([^\d;]+)", re.sub("['\u200f]", "", pattern.pattern))
                if form:
                    word = " ".join(form[2].split()).removesuffix(".")
                    yield word if len(word) == 1 else word.lower(), len(magnitude) - len(form[1])
