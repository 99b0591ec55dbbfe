"""The length of time that a text states, as ISO 8601."""

import re
from datetime import timedelta
from decimal import Decimal
from functools import lru_cache

from elog.engine.values.locales import find_locale, parse_tag
from elog.engine.values.numbers import read_number
from elog.engine.values.tokens import Refusal
from elog.text import clean

_UNITS = ("year", "month", "week", "day", "hour", "minute", "second")
_SECONDS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_AMOUNT = r"(\d{1,9}(?:[.,]\d{1,9})?)"
_CLOCK = r"\d{1,4}(?::[0-5]\d){1,2}(?:\.\d{1,6})?"
_NUMBER = r"(?:\d{1,9}[ -])?\d{1,2}[/⁄]\d{1,2}|\d{0,9} ?[¼½¾⅓⅔]|\d{1,9}(?:[.,]\d{1,9})?|\.\d{1,9}"
_IN_WORDS = {"half an": "0.5", "half a": "0.5", "eine halbe": "0.5", "an": "1", "a": "1", "one": "1", "eine": "1"}
_LETTER = r"[^\W\d_]"
# What CLDR lacks.
_SPELLINGS = {
    "year": "yr yrs",
    "month": "mo mos",
    "week": "wk wks wochen",
    "day": "tagen",
    "hour": "h hr hrs hs std stdn u uur ore",
    "minute": "m mn min mins minuten",
    "second": "s sec secs sek seg",
}
_USUAL_LANGUAGES = ("pt", "nl", "it", "es", "fr", "de", "en")
_JOINT = re.compile(r"[\s,.&+]*(?:(?:and|und|et|y|e|en|i|och|og|и)\s+)?")
_BOUND = re.compile(
    r"[<>≤≥+×]|\b(?:under|over|than|up to|at least|at most|max|ago|unter|über|als|bis|vor|mindestens|moins|plus de"
    r"|il y a|jusqu|menos de|más de|hace|hasta|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred"
    r"|half|quarter|halbe?|viertel|demie?|quart|y (?:medi[ao]|cuarto)|e (?:mezz[ao]|mei[ao])"
    r"|[ap]\.?m|uhr)\b"
)
_EACH = re.compile(r"\b(?:per|each|every|pro|jede[nrs]?|par|chaque|por|cada|ogni|elke)\b")
_LONGEST = 200


def read_duration(text: str, lang: str | None = None) -> str:
    """Minutes and seconds are carried over into hours, but hours not into days, which differ in length.

    Raises Refusal.
    """
    text = clean(text)
    if len(text) > _LONGEST:
        raise Refusal("it is too long for a length of time")
    return _as_iso(_from_iso(text) or _from_words(text.lower(), lang))


def as_timedelta(iso: str) -> timedelta | None:
    """None for months and years, which have no fixed length."""
    parts = _from_iso(iso)
    if parts.keys() - _SECONDS.keys():
        return None
    return timedelta(seconds=float(sum(amount * _SECONDS[unit] for unit, amount in parts.items())))


def _from_iso(text: str) -> dict[str, Decimal]:
    days, _, time = text.upper().partition("T")
    of_days = re.fullmatch("P" + "".join(f"(?:{_AMOUNT}{letter})?" for letter in "YMWD"), days)
    of_time = re.fullmatch("".join(f"(?:{_AMOUNT}{letter})?" for letter in "HMS"), time)
    amounts = [*of_days.groups(), *of_time.groups()] if of_days and of_time else []
    parts = {unit: Decimal(amount.replace(",", ".")) for unit, amount in zip(_UNITS, amounts, strict=False) if amount}
    return {unit: amount for unit, amount in parts.items() if amount} or dict.fromkeys(
        ["second"] * bool(parts), Decimal(0)
    )


def _from_words(text: str, lang: str | None) -> dict[str, Decimal]:
    units, pattern = _units(parse_tag(lang).language)
    found = list(pattern.finditer(text))
    # "A 20 minute walk" has an article, but no number in words.
    found = [match for match in found if match["unit"] or not match["words"]]
    if not found:
        raise Refusal("it states no length of time")
    before, after = text[: found[0].start()], text[found[-1].end() :]
    bound = _BOUND.search(f"{before} {after}") or re.search(r"(?<!\S)[-−](?:pt?)?\Z", before)
    if bound:
        raise Refusal(f'"{bound[0]}" changes what it says')
    parts: dict[str, Decimal] = {}
    end = found[0].start()
    for match in found:
        unit = units.get((match["unit"] or "").replace(".", ""))
        if not _JOINT.fullmatch(text, end, match.start()):
            raise Refusal("it holds a range, or several lengths of time")
        if match["clock"]:
            own = _from_clock(match["clock"], unit)
        elif unit or (list(parts)[-1:] == ["hour"] and re.fullmatch(r"[0-5]\d", match[0].strip())):  # 1h30
            amount = _IN_WORDS.get(match["words"]) or read_number(match["number"].replace("-", " "), lang)
            own = {unit or "minute": Decimal(amount)}
        else:
            raise Refusal(f'"{match[0].strip()}" has no unit of time')
        if parts and _UNITS.index(next(iter(own))) <= _UNITS.index(list(parts)[-1]):
            raise Refusal("it holds several lengths of time")
        parts, end = parts | own, match.end()
    _refuse_parts_in_words(before, list(parts), after, units)
    return parts


def _refuse_parts_in_words(before: str, read: list[str], after: str, units: dict[str, str]) -> None:
    """A larger unit just before, or a smaller one just after, has an amount that was not read: `deux heures 10 min`."""
    sides = (
        (re.search(rf"{_LETTER}+ ({_LETTER}{{2,}}?){_JOINT.pattern}\Z", before), _UNITS[: _UNITS.index(read[0])]),
        (re.match(rf"{_JOINT.pattern}{_LETTER}[\w-]* ({_LETTER}{{2,}})", after), _UNITS[_UNITS.index(read[-1]) + 1 :]),
    )
    for match, others in sides:
        if match and units.get(match[1]) in others and not _EACH.search(match[0]):
            raise Refusal(f'"{match[0].strip(" ,.")}" has no amount in digits')


def _from_clock(clock: str, unit: str | None) -> dict[str, Decimal]:
    amounts = list(map(Decimal, clock.split(":")))
    if len(amounts) == 2 and unit not in ("hour", "minute"):
        raise Refusal(f'"{clock}" may be hours or minutes; for minutes, read concat("0:", X)')
    first = _UNITS.index("hour" if len(amounts) == 3 or unit is None else unit)
    return dict(zip(_UNITS[first:], amounts, strict=False))


@lru_cache(maxsize=32)
def _units(language: str) -> tuple[dict[str, str], re.Pattern[str]]:
    """The units by their spellings, and a pattern for an amount with its unit. The page's language wins."""
    units: dict[str, str] = {}
    for name in (*_USUAL_LANGUAGES, language):
        locale = find_locale(name)
        patterns = locale._data["unit_patterns"] if locale else {}
        for unit in _UNITS:
            forms = (form for by_count in patterns.get(f"duration-{unit}", {}).values() for form in by_count.values())
            words = {form[3:].strip().lower().replace(".", "") for form in forms if form.startswith("{0}")}
            # In another language, a short form may well be a word of this one.
            units |= {word: unit for word in words if word and (len(word) > 3 or name in (language, "en"))}
    units |= {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
    spelled = "|".join(r"\.?".join(map(re.escape, word)) for word in sorted(units, key=len, reverse=True))
    amount = rf"(?P<clock>{_CLOCK})|(?P<number>{_NUMBER})|\b(?P<words>{'|'.join(_IN_WORDS)})(?= )"
    return units, re.compile(rf"(?:{amount})(?:[ -]?(?P<unit>{spelled})(?!(?<=[a-zà-ž\u0370-\u052f]){_LETTER}))?")


def _as_iso(parts: dict[str, Decimal]) -> str:
    years, months, weeks, days = (parts.get(unit, Decimal(0)) for unit in _UNITS[:4])
    months += years % 1 * 12
    if months % 1:
        raise Refusal("a part of a month has no fixed length")
    if weeks % 1 == 0 and parts.keys() == {"week"} and weeks:
        return f"P{weeks:.0f}W"
    days += weeks * 7
    seconds = days % 1 * _SECONDS["day"] + sum(parts.get(unit, 0) * _SECONDS[unit] for unit in _UNITS[4:])
    hours, rest = divmod(round(seconds, 6), 3600)
    date = "".join(
        f"{int(amount)}{letter}" for amount, letter in zip((years, months, days), "YMD", strict=True) if int(amount)
    )
    amounts = zip((hours, *divmod(rest, 60)), "HMS", strict=True)
    time = "".join(f"{amount.normalize():f}{letter}" for amount, letter in amounts if amount)
    return f"P{date}T{time}" if time else f"P{date}" if date else "PT0S"
