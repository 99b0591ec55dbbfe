"""Times of day in text: their digits, the part of the day that a word puts them in, their ranges and their zones."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from itertools import islice, takewhile
from typing import NamedTuple

from elog.engine.values.dates import FoundDate, month_number
from elog.engine.values.locales import find_locale, parse_tag
from elog.engine.values.time_words import Period
from elog.engine.values.tokens import Refusal, ValueToken
from elog.engine.values.words import is_counted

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
_ZONE_NAME = "|".join([*_ZONES, *_SEASONAL_ZONES, "IST"])
_ZONE = (
    rf"(?:\s?\(?(?P<zone>{_ZONE_NAME})(?![^\W\d])\)?)?"
    r"(?:\s?(?P<offset>[-+−](?P<offset_hours>1[0-4]|0?\d)(?::?(?P<offset_minutes>[0-5]\d))?)"
    rf"(?![\d:]|\s?(?i:[ap]\.?\s?m\b|uhr|h\b))(?:(?<!:\d\d)|(?!\s(?P=zone)))\)?)?"
)
_DIGITS = (
    r"(?P<hour>\d\d?)(?:(?P<mark>[:：.])(?P<minute>\d\d)(?:(?P=mark)(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"|(?P<unit>(?i:u|\s?(?:h|uhr|uur|giờ))(?![^\W\d])|\s?(?:[時时点點시](?![間间간])|นาฬิกา))"
    r"(?:\s?(?P<minutes>\d\d|\d(?=\s?(?:[分분]|phút|นาที))|[半반])(?:\s?(?:[分분]|min\b|m\b|phút|นาที))?"
    r"(?:\s?(?P<seconds>\d\d?)\s?(?:[秒초]|s\b|giây|วินาที))?)?)?(?!\d|[.,:]\d)"
    r"|(?P<spelled>[一二两兩三四五六七八九十]{1,3}[点點時时分刻])"
    rf"|(?=(?:UTC|GMT)(?![^\W\d])){_ZONE}"
    r"|\d+(?:[.,:]\d+)*"
)


class Digits(NamedTuple):
    """A number that is no part of a date, or a zone such as `GMT+2`."""

    start: int
    end: int
    parts: re.Match[str]


@dataclass(slots=True)
class Clock:
    """A time of day with the words that belong to it. Of a range it is the start, and `end` is the range's."""

    token: ValueToken
    start: int
    end: int
    hour: int = 0
    rest: timedelta = timedelta()
    period: Period | None = None
    zone: re.Match[str] | None = None
    is_time: bool = True
    """False for digits that are a time only as an end of a range."""
    is_legible: bool = True

    @property
    def since_midnight(self) -> timedelta:
        return timedelta(hours=self.period.place(self.hour) if self.period else self.hour) + self.rest

    def on(self, day: date, lang: str | None) -> datetime:
        """The moment on that day. Raises Refusal."""
        if not self.is_legible or self.since_midnight > timedelta(days=1) or day == date.max:
            raise Refusal(f'the time at "{self.token.text}" is malformed, or can be read in two ways')
        if self.period and self.hour == 12 and self.period.place(12) == 0 and 23 in self.period.hours:
            raise Refusal("12 at night may be on that day or on the next")
        moment = datetime(day.year, day.month, day.day) + self.since_midnight
        return moment.replace(tzinfo=_zone(moment, self.zone, lang)) if self.zone else moment


def find_digits(text: str, start: int, end: int) -> list[Digits]:
    return [Digits(*match.span(), match) for match in _pattern(_DIGITS).finditer(text, start, end)]


@cache
def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source)


def find_clocks(tokens: Sequence[ValueToken], text: str, lang: str | None) -> list[Clock]:
    """The times among the tokens of a text, which hold its dates and its digits and its time words."""
    clocks: list[Clock] = []
    for token in tokens:
        taken = clocks[-1].end if clocks else 0
        clock = _clock_at(token, taken, text, lang) if token.number and token.start >= taken else None
        if clock and clocks and _is_range(clocks[-1], clock):
            _share(clocks[-1], clock)
        elif clock:
            clocks.append(clock)
    zones = (token.number.parts for token in tokens if isinstance(token.number, Digits) and token.number.parts["zone"])
    universal = next(zones, None)
    for clock in clocks:
        clock.zone = clock.zone or universal
    return [clock for clock in clocks if clock.is_time]


def _clock_at(token: ValueToken, taken: int, text: str, lang: str | None) -> Clock | None:
    clock, found = Clock(token, token.start, token.end), token.number
    if isinstance(found, Period):
        # Not the "Midnight" of a name, and not the 午夜 of 午夜12:30.
        is_alone = not _is_plain_word(token.after) or _has(token.before, "at") or _zone_after(clock, text)
        if not (len(found.hours) == 1 and is_alone) or (token.after and isinstance(token.after.number, Digits)):
            return None
        clock.hour, clock.period = min(found.hours), found
    elif isinstance(found, FoundDate) or not (found.parts["hour"] or found.parts["spelled"]) or is_elapsed(token):
        return None
    elif found.parts["spelled"]:
        clock.is_legible = False
    elif not _read_digits(clock, found.parts, taken, text, lang):
        return None
    clock.zone = _zone_after(clock, text)
    if clock.zone:
        clock.end = clock.zone.end("offset" if _is_offset(clock, clock.zone) else "zone")
        clock.zone = _pattern(_ZONE).match(text, clock.zone.start(), clock.end)
    # "Half past" and the like are not worked out.
    near = [other for back in (True, False) for other in islice(token.walk(back=back), 3)]
    clock.is_legible &= not any(other.has("past") and not other.text[0].isupper() for other in near)
    return clock


def _read_digits(clock: Clock, parts: re.Match[str], taken: int, text: str, lang: str | None) -> bool:
    """Fills in the clock from its digits and the words around them, after `taken`. False if they are no time."""
    lead, follower = neighbour(clock.token, back=True), clock.token.after
    is_bare = clock.token.text.isdecimal()
    if is_bare and lead and lead.is_word and month_number(lead.text, lang, abroad=False):
        return False
    _set_numbers(clock, parts)
    is_clear = bool(parts["mark"] in (":", "：") or parts["unit"] or _has(follower, "oclock"))
    if follower and follower.has("oclock", "hours"):
        clock.end, follower, is_bare = follower.end, neighbour(follower), False
    has_unit = clock.end > clock.token.end
    # "At 15 Main Street" is no time, and the "à 10" of French may end a range of days.
    may_be_hour = not (is_bare and follower and (_is_plain_word(follower) or follower.number))
    is_announced = (
        may_be_hour and bool(lead and (lead.has("at") or lead.text == "@")) and not (is_bare and _has(lead, "to"))
    )
    if lead and is_announced:
        clock.start, lead = lead.start, neighbour(lead, back=True)
    if follower and isinstance(follower.number, Period):
        has_last_dot = "." in follower.text and text.startswith(".", follower.end)
        clock.period, clock.end = follower.number, follower.end + has_last_dot
        clock.is_legible &= not starts_a_name(follower)
    elif lead and isinstance(lead.number, Period) and lead.start >= taken and may_be_hour:
        clock.period, clock.start = lead.number, lead.start
    is_dotted = parts["mark"] == "." and bool(_zone_after(clock, text) or _is_dotted_time(clock.token, lang))
    clock.is_time = is_clear or has_unit or is_announced or is_dotted or clock.period is not None
    unit, language = (parts["unit"] or "").strip(), parse_tag(lang).language
    # "At 7" may be in the evening, "2 hrs" and an English "2h" may be lengths, and a Japanese 5点 is a score.
    is_length = (has_unit and not is_clear and not parts["mark"]) or (unit, language) == ("h", "en")
    # After a year and a space, the Arabic م may be its era or PM.
    is_era = bool(lead and lead.text == "م" and lead.before and lead.before.end < lead.start)
    is_vague = clock.hour <= 12 and not clock.period and (is_era or (is_bare if is_announced else is_length))
    if is_vague or (unit, language) == ("点", "ja") or _has(lead, "length") or _has_doubtful_minutes(parts, follower):
        clock.is_legible = False
    return True


def _set_numbers(clock: Clock, parts: re.Match[str]) -> None:
    written = parts["minute"] or parts["minutes"] or "0"
    minutes, seconds = int(written) if written.isdecimal() else 30, int(parts["second"] or parts["seconds"] or 0)
    microseconds = int((parts["fraction"] or "")[:6].ljust(6, "0"))
    clock.hour, clock.is_legible = int(parts["hour"]), minutes < 60 and seconds <= 60
    # Python has no leap seconds.
    clock.rest = timedelta(minutes=minutes, seconds=min(seconds, 59), microseconds=microseconds)


def _has_doubtful_minutes(parts: re.Match[str], follower: ValueToken | None) -> bool:
    """The 30 of "19 hrs 30" and of "19 h 30 comments" may be minutes or not."""
    if follower is None or parts["minute"]:
        return False
    if parts["minutes"]:
        return parts[0].endswith(f" {parts['minutes']}") and is_counted(follower.text)
    return isinstance(follower.number, Digits) and not follower.number.parts["zone"]


def starts_a_name(period: ValueToken) -> bool:
    """As in "Evening News"."""
    word = period.after
    return len(period.text) > 4 and period.text.istitle() and word is not None and word.is_word and word.text.istitle()


def neighbour(token: ValueToken, *, back: bool = False) -> ValueToken | None:
    """The next token or the previous one, but for an abbreviation's dot or a label's colon."""
    return next((o for o in token.walk(back=back) if not (o.text in ".:：" and o.before and o.before.is_word)), None)


def is_elapsed(token: ValueToken) -> bool:
    """Whether it is the number of "2 days ago" or of "vor 2 h"; not of "vor 19 Uhr", nor of the date "17 de ago"."""
    unit = (token.number.parts["unit"] or "").strip()
    if token.number.parts["mark"] or unit not in ("", "h") or _has(token.after, "oclock"):
        return False
    words = list(takewhile(lambda other: other.is_word and other.text != "de", islice(token.walk(), 3)))
    is_month = not unit and [word.text.lower() for word in words[:1]] == ["ago"]
    return _has(token.before, "since") or (any(word.has("ago") for word in words) and not is_month)


def _has(token: ValueToken | None, *roles: str) -> bool:
    return token is not None and token.has(*roles)


def _is_plain_word(token: ValueToken | None) -> bool:
    return token is not None and token.is_word and not token.number and not token.has("to", "until")


def _is_dotted_time(token: ValueToken, lang: str | None) -> bool:
    """Whether 19.05 follows its date, in a language that writes times so."""
    lead = next((other for other in token.walk(back=True) if other.text != ","), None)
    return lead is not None and isinstance(lead.number, FoundDate) and has_dotted_times(lang)


@lru_cache(maxsize=64)
def has_dotted_times(lang: str | None) -> bool:
    locale = None if parse_tag(lang).language == "en" else find_locale(lang)
    return locale is not None and ".mm" in locale.time_formats["short"].pattern


def _is_range(first: Clock, last: Clock) -> bool:
    between = list(takewhile(lambda token: token.start >= first.end, last.token.walk(back=True)))
    links = [token for token in between if token.has("to", "until")]
    is_linked = len(links) == 1 and all(
        token in links or token.text in ".," or token.start >= last.start or isinstance(token.number, FoundDate)
        for token in between
    )
    follower = last.token.after
    is_end = last.is_time or (first.is_time and (follower is None or follower.text in ",;)|·"))
    return is_linked and is_end


def _share(first: Clock, last: Clock) -> None:
    """Gives the start of a range what only its end says. It is the shorter range: 11–1 PM starts at 11."""
    if last.period and not first.period and first.hour <= 12:
        readings = first.hour % 12, first.hour % 12 + 12
        just_before = last.since_midnight - first.rest - timedelta.resolution
        hour = min(readings, key=lambda hour: (just_before - timedelta(hours=hour)) % timedelta(days=1))
        first.hour, first.period = hour, Period(frozenset([hour]))
        first.is_legible = last.is_legible and first.rest < timedelta(hours=1)  # "from 7" is vague no more
    elif not first.is_time:
        first.is_legible &= last.is_legible
    first.end, first.zone, first.is_time = last.end, first.zone or last.zone, True


def _zone_after(clock: Clock, text: str) -> re.Match[str] | None:
    zone = _pattern(_ZONE).match(text, clock.end + text.startswith(". ", clock.end))
    return zone if zone and (zone["zone"] or _is_offset(clock, zone)) else None


def _is_offset(clock: Clock, zone: re.Match[str]) -> bool:
    """Tells an offset from the end of a range, as in "10:00-12:00"."""
    if not zone["offset"] or zone["zone"]:
        return bool(zone["offset"]) and zone["zone"] in ("UT", "UTC", "GMT")
    is_iso = clock.token.before is not None and clock.token.before.text == "T"
    is_rfc = len(zone["offset"]) == 5 and ":" not in zone["offset"]
    is_ahead = zone["offset"][0] == "+" and len(zone["offset"]) > 2  # but "+1" is the next day, in a timetable
    return ":" in clock.token.text and (is_iso or is_rfc or is_ahead or clock.token.text.count(":") == 2)


def _zone(moment: datetime, zone: re.Match[str], lang: str | None) -> tzinfo | None:
    name = zone["zone"]
    if zone["offset"]:
        offset = timedelta(hours=int(zone["offset_hours"]), minutes=int(zone["offset_minutes"] or 0))
        return timezone(offset if zone["offset"][0] == "+" else -offset)
    if name in _SEASONAL_ZONES:
        return _seasonal_zone(moment, _SEASONAL_ZONES[name])
    tag = parse_tag(lang)
    hours = _LOCAL_ZONES.get((name, tag.region)) or _LOCAL_ZONES.get((name, tag.language)) or _ZONES.get(name)
    if hours is None:
        return None
    return timezone(timedelta(hours=hours)) if hours else UTC


def _seasonal_zone(moment: datetime, key: str) -> tzinfo | None:
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        offset = ZoneInfo(key).utcoffset(moment)
    except ZoneInfoNotFoundError:
        return None
    return None if offset is None else timezone(offset)
