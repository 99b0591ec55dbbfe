"""The time of day, and its zone, written next to a date."""

import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import cache

from elog.values.locales import parse_tag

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
