"""The one date that a text states, with its time of day. Nothing is taken from the day it is read on."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from unicodedata import category

from elog.engine.values.clocks import (
    Clock,
    Digits,
    find_clocks,
    find_digits,
    has_dotted_times,
    is_elapsed,
    neighbour,
    starts_a_name,
)
from elog.engine.values.dates import FoundDate, find_dates, is_weekday, month_number, read_formatted, read_iso
from elog.engine.values.locales import find_locale, parse_tag
from elog.engine.values.time_words import Period, with_time_words
from elog.engine.values.tokens import (
    NO_PEERS,
    Passage,
    Peers,
    Refusal,
    ValueToken,
    left_over,
    or_none,
    quoted,
    tokenize,
)
from elog.engine.values.words import is_counted
from elog.text import fold

# Seconds or milliseconds, perhaps as .NET writes them.
_UNIX = re.compile(r"(?:/Date\()?(?P<seconds>[0-9]{10})(?:\.?(?P<fraction>[0-9]{3}|(?<=\.)[0-9]{1,9}))?(?:\)/)?")
# From 2001 to 2038. Other numbers are more likely ids, and 2025040316 is a date with its hour.
_UNIX_TIMES = range(10**9, 2**31)
_COMPACT_HOUR = re.compile(r"20[0-3]\d(?:0[1-9]|1[0-2])[0-3]\d[0-2]\d")
_END_OF_RANGE = re.compile(r"(?<=\d)(?:st|nd|rd|th)? ?(?:[-–—&]|to|and) ?\d\d?(?!\d)")
_SUFFIXES = frozenset({"k", "m", "万", "st", "nd", "rd", "th", ".", "-"})
_FARTHEST_CLOCK = 30
"""In characters from its date."""


def read_date(text: str, lang: str | None = None, format: str | None = None, peers: Peers = NO_PEERS) -> date:
    """The date as written, whatever its zone.

    `format` is a strptime pattern, and `peers` settle 03/04/2025 before `lang` does. Raises Refusal.
    """
    moment = _read_exact(text, lang, format)
    return moment.date() if moment else _read(text, lang, peers)[0]


def read_datetime(text: str, lang: str | None = None, format: str | None = None, peers: Peers = NO_PEERS) -> datetime:
    """The same with its time, which is midnight only if the text has none. It is naive unless the text gives a zone."""
    moment = _read_exact(text, lang, format)
    if moment:
        return moment
    day, tokens, clocks = _read(text, lang, peers)
    loose = [token for token in _outside(clocks, tokens) if _bears_on_time(token, clocks, tokens)]
    if loose:
        raise left_over(loose)
    if not clocks:
        return datetime(day.year, day.month, day.day)
    moments = [clock.on(day, lang) for clock in clocks]
    # The same time in another zone is no second time.
    if len(set(moments)) > 1:
        raise Refusal(f"it has several times: {quoted([clock.token for clock in clocks])}")
    if not any(_is_near_a_date(clock, tokens) for clock in clocks):
        raise Refusal(f"{quoted([clocks[0].token])} is too far from the date to be its time")
    return moments[0]


parse_date, parse_datetime = or_none(read_date), or_none(read_datetime)


def clock_spans(text: str, lang: str | None) -> list[tuple[int, int]]:
    """Where the times of day are, in a short text."""
    # These would move the positions, as a Passage drops them.
    passage = Passage(re.sub("[⁰¹²³⁴-⁹⁻⁺\u00ad\u200b\u2060\ufeff]|(?<=\\s)\\s", "¦", text))
    tokens = _tokenize(passage, list(find_dates(passage.text, lang)), lang)
    return [(clock.start, clock.end) for clock in find_clocks(tokens, passage.text, lang)]


def _read_exact(text: str, lang: str | None, format: str | None) -> datetime | None:
    """What is written for machines, or in the given format."""
    if format is not None:
        moment = read_formatted(text, lang, format)
        if moment is None:
            raise Refusal
        return moment
    moment = read_iso(text)
    unix = None if moment else _UNIX.fullmatch(text.strip())
    if unix and int(unix["seconds"]) in _UNIX_TIMES and not _COMPACT_HOUR.fullmatch(unix[0]):
        microseconds = int(Decimal(f"0.{unix['fraction'] or 0}") * 10**6)
        return datetime.fromtimestamp(int(unix["seconds"]), UTC) + timedelta(microseconds=microseconds)
    return moment


def _read(text: str, lang: str | None, peers: Peers) -> tuple[date, list[ValueToken], list[Clock]]:
    first = next(find_dates(text, lang, peers), None)
    if first is None:
        shorter, count = _END_OF_RANGE.subn("", text[:200], 1)
        raise Refusal("it is a range of dates" if count and any(find_dates(shorter, lang)) else "")
    if first.value and not first.inner and first.end - first.start == len(text):
        return first.value, [], []
    passage = Passage(text)
    tokens = _tokenize(passage, list(find_dates(passage.text, lang, peers)), lang)
    dates = [token for token in tokens if isinstance(token.number, FoundDate)]
    days = {token.number.value for token in dates}
    if len(days) > 1:
        raise Refusal(f"it has several dates: {quoted(dates)}")
    day = days.pop() if days else None
    if day is None:
        raise Refusal(f"{quoted(dates)} may have its day or its month first" if dates else "")
    clocks = find_clocks(tokens, passage.text, lang)
    numbers = [token for token in _outside(clocks, tokens) if isinstance(token.number, Digits)]
    loose = [token for token in numbers if not _is_aside(token, day, dates[0], lang)]
    loose += [word for token in dates for word in _words_that_move(token, lang)]
    if loose:
        start, end = sorted((loose[0].start, dates[0].start))
        is_range = any(token.has("to", "until") and start < token.start < end for token in tokens)
        raise Refusal(f"{left_over(loose)}{', as in a range of dates' if is_range else ''}")
    return day, tokens, clocks


def _tokenize(passage: Passage, dates: Sequence[FoundDate], lang: str | None) -> list[ValueToken]:
    text, position, found = passage.text, 0, list[FoundDate | Digits]()
    for each in dates:
        is_dotted = position and re.fullmatch(r"\d\d?\.\d\d\.\d\d", text[each.start : each.end])
        if is_dotted and has_dotted_times(lang):
            continue  # 19.05.00 is a time there
        for start, end in [(each.start, each.inner[0]), (each.inner[1], each.end)] if each.inner else [each[:2]]:
            found += [*find_digits(text, position, start), each._replace(start=start, end=end)]
            position = end
    tokens = tokenize(passage, [*found, *find_digits(text, position, len(text))], lang)
    # A page may state no language, or its template's English.
    has_hour = any(isinstance(token.number, Digits) and token.number.parts["hour"] for token in tokens)
    abroad = has_hour and parse_tag(lang).language in ("", "en") and _looks_foreign(text, dates)
    return with_time_words(tokens, lang, abroad=abroad)


def _looks_foreign(text: str, dates: Sequence[FoundDate]) -> bool:
    words = [word for each in dates for word in re.findall(r"[^\W\d]{3,}", text[each.start : each.end])]
    has_foreign_month = bool(words) and not any(month_number(word, "en", abroad=False) for word in words)
    return has_foreign_month or re.search(r"[^\W\x00-\x7f]", text) is not None


def _outside(clocks: Sequence[Clock], tokens: Sequence[ValueToken]) -> list[ValueToken]:
    taken = {position for clock in clocks for position in range(clock.start, clock.end)}
    return [token for token in tokens if token.start not in taken]


def _is_aside(token: ValueToken, day: date, dated: ValueToken, lang: str | None) -> bool:
    """Whether a number is known to stand beside a date: a count, a price, part of a name, the day once more."""
    lead, follower = neighbour(token, back=True), token.after
    if token.number.parts["zone"] or is_elapsed(token):
        return True
    if (lead and lead.text in "©#№") or any(other and category(other.text[0]) == "Sc" for other in (lead, follower)):
        return True
    if follower and follower.start == token.end and fold(follower.text) in _SUFFIXES:
        follower = follower.after
    months = [month_number(word.text, lang, abroad=False) for word in (lead, follower) if word and word.is_word]
    if any(months):
        return day.month in months and token.text.lstrip("0") == str(day.day)
    if follower and follower.is_word and _is_noun(follower, token, dated, lang):
        return True
    is_bracketed = lead is not None and lead.text in "(（"
    label = lead.before if lead and is_bracketed else lead
    if label is None or not label.is_word or label.has("at", "to", "until") or token.number.parts["mark"]:
        return False
    is_name = label.end == token.start and label.text.isascii() and len(label.text) > 1
    # "Posted 8–10 October" counts nothing, though "Posts: 8" does.
    is_set_off = is_bracketed or lead is not token.before or len(token.text) == 3
    is_count = label.has("tally") or (is_counted(label.text) and is_set_off)
    return (is_name or is_count) and (token.start > dated.start or not (follower and follower.has("to", "until")))


def _is_noun(word: ValueToken, number: ValueToken, dated: ValueToken, lang: str | None) -> bool:
    """Whether a word is what the number before it counts. One that is not listed may as well mean "to" or "o'clock"."""
    if word.has("to", "until", "past", "oclock", "hours", "shift"):
        return False
    if word.has("tally") or len(word.text) < 4 or is_counted(word.text):
        return word.has("tally") or len(word.text) >= 4
    edge = word.after if number.start < dated.start else number.before
    # After a year, a dash cannot lead to the last day of a range.
    marks = ",·•|;()/-–—" if number.start > dated.start and dated.text[-4:].isdecimal() else ",·•|;()/"
    is_set_off = edge is not None and (edge is dated is number.before or edge.text in marks)
    return is_set_off and not month_number(word.text, lang) and fold(word.text)[:3] not in _hours(lang)


def _hours(lang: str | None) -> str:
    """CLDR's "2 hours", folded."""
    locale = None if parse_tag(lang).language == "en" else find_locale(lang)
    with suppress(ValueError):
        if locale:
            from babel.units import format_unit

            return fold(format_unit(2, "duration-hour", locale=locale))
    return "hours"


def _words_that_move(dated: ValueToken, lang: str | None) -> list[ValueToken]:
    """Those that make a date an end of a range, as in "May – 3 June 2025", or a day to count from."""
    words = [dated.before] if dated.before and dated.before.has("shift") else []
    for back in (True, False):
        near = dated.walk(back=back)
        word = next(near, None)
        is_linked = word is not None and word.has("to", "until")
        word = next(near, None) if is_linked else word
        # In "28 Sep-03 Oct", 03 is no year.
        if word and word.is_word and (is_linked or (not back and re.search(r"-\d\d\Z", dated.text))):
            is_month = month_number(word.text, lang, abroad=False) not in (None, dated.number.value.month)
            if (is_month and not is_weekday(word.text, lang)) or (word.has("present") and not back and not word.after):
                words.append(word)
    return words


def _bears_on_time(token: ValueToken, clocks: Sequence[Clock], tokens: Sequence[ValueToken]) -> bool:
    """Whether words that belong to no clock name a time, or would change one: "Saturday evening, 7 June 2025, 7:30"."""
    if not isinstance(token.number, Period):
        is_spelled = token.has("hour_name") and token.before is not None and token.before.has("at", "past")
        return not clocks and (is_spelled or token.has("oclock"))
    if clocks:
        return any(not clock.period and token.number.place(clock.hour) != clock.hour for clock in clocks)
    is_short = token.text.isascii() and len(token.text) < 3 and token.after is not None
    return not (is_short or starts_a_name(token)) and _is_near_a_date(token, tokens)


def _is_near_a_date(part: Clock | ValueToken, tokens: Sequence[ValueToken]) -> bool:
    dates = (token for token in tokens if isinstance(token.number, FoundDate))
    return any(max(part.start - token.end, token.start - part.end) <= _FARTHEST_CLOCK for token in dates)
