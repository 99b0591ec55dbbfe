from datetime import date, datetime, timedelta, timezone
from email.utils import format_datetime

import pytest
from babel.dates import format_date
from hypothesis import given, settings
from hypothesis import strategies as st

from elog.engine.values.dates import parse_date, parse_datetime

DAYS = st.dates(date(1970, 1, 1), date(2068, 12, 31))


@pytest.mark.parametrize(
    ("text", "lang"),
    [
        ("2025-04-03", "de"),
        ("20250403", None),
        ("2025-04-03T23:30:00-08:00", None),
        ("2025/4/3", "en-GB"),
        ("2025. 4. 3.", "ko"),
        ("03.04.2025", "en"),
        ("3. 4. 2025", None),
        ("3.4.25", "de"),
        ("04/03/2025", "en"),
        ("4/3/25", "en_US"),
        ("03/04/2025", "en-GB"),
        ("03-04-2025", "nl"),
        ("03/04/2025", "sv"),
        ("25/04/03", "ja"),
        ("April 3rd, 2025", None),
        ("Thursday, the 3rd of April, 2025", None),
        ("Apr. 3 '25", None),
        ("03-APR-25", None),
        ("03APR2025", None),
        ("2025 Apr 3", None),
        ("Posted on 3 April 2025 by Ann", "garbage!"),
        ("© 2024 April 3, 2025", None),
        ("3 avril 2025", None),
        ("3 de abril de 2025", "en"),
        ("3 kwietnia 2025", "de"),
        ("3 апреля 2025 г.", None),
        ("2025年4月3日", None),
        ("令和7年4月3日", None),
        ("2025년 4월 3일", None),
        ("3 เม.ย. 2568", None),
        ("٣ أبريل ٢٠٢٥", "ar"),
    ],
)
def test_reads_the_third_of_april(text, lang):
    assert parse_date(text, lang) == date(2025, 4, 3)


@pytest.mark.parametrize("lang", [None, "", "x-default", "en-CA", "en-BR", "zz"])
def test_an_order_in_doubt_gives_nothing(lang):
    assert parse_date("03/04/2025, updated 5 May 2025", lang) is None
    assert parse_date("25/04/2025", lang) == parse_date("04/25/2025", lang) == date(2025, 4, 25)


def test_the_language_settles_a_month_name_with_two_meanings():
    months = [parse_date("3 listopada 2025", lang) for lang in ("pl", "hr", None)]
    assert months == [date(2025, 11, 3), date(2025, 10, 3), None]


@pytest.mark.parametrize(
    "text",
    [
        *("", "4:05 PM", "yesterday", "3 days ago", "April 3", "March 2025", "2025", "2025-04", "2025-W14"),
        *("31 February 2025", "2025-13-01", "3.1.10", "10.10.10.10", "iPhone 15 Pro 2023", "page 3 of 2025"),
    ],
)
def test_nothing_fills_a_gap(text):
    assert parse_date(text, "en") is None
    assert parse_datetime(text, "en") is None


def test_a_solar_hijri_date_is_not_taken_for_gregorian():
    assert parse_date("۱۴۰۴/۰۱/۱۴", "fa") is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2025-04-03", "00:00:00"),
        ("2025-04-03T16:05:00+01:00", "16:05:00+01:00"),
        ("2025-04-03T16:05:00.25Z", "16:05:00.250000+00:00"),
        ("at 2025-04-03T16:05-05:00.", "16:05:00-05:00"),
        ("2025-04-03 16:05:00 UTC", "16:05:00+00:00"),
        ("2025-04-03 10:00-12:00", "10:00:00"),
        ("Thu, 03 Apr 2025 16:05:00 -0700", "16:05:00-07:00"),
        ("Thu, 03 Apr 25 16:05 EST", "16:05:00-05:00"),
        ("Thu Apr 03 16:05:00 +0000 2025", "16:05:00+00:00"),
        ("Thu Apr  3 16:05:00 2025", "16:05:00"),
        ("Thu Apr 03 2025 16:05:00 GMT+0200 (CEST)", "16:05:00+02:00"),
        ("03/Apr/2025:16:05:00 +0200", "16:05:00+02:00"),
        ("April 3, 2025 at 4:05 p.m. PDT", "16:05:00-07:00"),
        ("April 3, 2025 4:05 PM ET", "16:05:00-04:00"),
        ("April 3, 2025, 12 AM", "00:00:00"),
        ("4:05 PM EDT, Thu April 3, 2025", "16:05:00-04:00"),
        ("3. April 2025 um 16.05 Uhr", "16:05:00"),
        ("3 avril 2025 à 16h05", "16:05:00"),
        ("3 de abril de 2025 a las 16:05", "16:05:00"),
        ("2025年4月3日(木) 午後4時5分", "16:05:00"),
        ("2 April 2025 24:00", "00:00:00"),
        ("3 April 2025, 12 comments", "00:00:00"),
        ("3 April 2025 - 2h ago", "00:00:00"),
    ],
)
def test_reads_the_time_beside_a_date(text, expected):
    assert parse_datetime(text).isoformat() == f"2025-04-03T{expected}"


def test_an_impossible_time_spoils_only_the_datetime():
    assert parse_datetime("2025-04-03 25:61") is None
    assert parse_date("2025-04-03 25:61") == date(2025, 4, 3)


@pytest.mark.parametrize(
    ("text", "pattern", "expected"),
    [
        (" 03/04/2025 ", "%d/%m/%Y", datetime(2025, 4, 3)),
        ("3 März 2025", "%d %B %Y", datetime(2025, 3, 3)),
        ("March 2025", "%B %Y", datetime(2025, 3, 1)),
        ("April 3", "%B %d", None),
        ("2025-04-03", "%d/%m/%Y", None),
        ("2025 2025", "%Y %Y", None),
        ("2025", "%Y%Q", None),
    ],
)
def test_a_format_is_followed_strictly(text, pattern, expected):
    assert parse_datetime(text, "de", pattern) == expected
    assert parse_date(text, "de", pattern) == (expected and expected.date())


LANGUAGES = "en en_GB de fr es it pt nl pl cs ru uk tr sv da nb fi hu ro el bg ca lt lv he ar hi id vi ja zh ko"


@pytest.mark.parametrize("lang", LANGUAGES.split())
@settings(derandomize=True, deadline=None, max_examples=25)
@given(DAYS, st.sampled_from(["short", "medium", "long", "full"]))
def test_reads_what_a_locale_writes(lang, day, length):
    assert parse_date(format_date(day, length, locale=lang), lang) == day


@settings(derandomize=True, deadline=None)
@given(st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)), st.integers(-48, 56))
def test_reads_feed_dates(moment, quarters):
    moment = moment.replace(microsecond=0, tzinfo=timezone(timedelta(minutes=15 * quarters)))
    assert parse_datetime(format_datetime(moment)).isoformat() == moment.isoformat()
