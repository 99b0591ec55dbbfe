import random
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone
from email.utils import format_datetime

import pytest
from babel import dates as cldr
from babel.dates import format_date
from hypothesis import given, settings
from hypothesis import strategies as st

from elog.engine.values.moments import parse_date, parse_datetime, read_date, read_datetime
from elog.engine.values.tokens import Peers, Refusal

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


@pytest.mark.parametrize(
    ("text", "lang", "expected"),
    [
        ("2025年6月7日晚7:30", "zh", "19:30"),
        ("2025年6月7日 下午3点半", None, "15:30"),
        ("2025年6月7日 中午1点", "zh", "13:00"),
        ("2025年6月7日 凌晨12:30", "zh", "00:30"),
        ("发布时间：2025-06-07 10:30 阅读 123", "zh", "10:30"),
        ("2025年6月7日(土) 夜7時～9時", "ja", "19:00"),
        ("2025年6月7日 10:30 朝日新聞", "ja", "10:30"),
        ("2025년 6월 7일 저녁 7시 30분", "ko", "19:30"),
        ("June 7, 2025 at 7 in the evening", "en", "19:00"),
        ("June 7, 2025, 5 o'clock in the evening", "en", "17:00"),
        ("June 7, 2025, 11:30 at night", "en", "23:30"),
        ("June 7, 2025, 5:12 at night", "en", "05:12"),
        ("June 7, 2025, 5:12 tonight", "en", "17:12"),
        ("June 7, 2025 at noon", "en", "12:00"),
        ("12 noon, 7 June 2025", "en", "12:00"),
        ("June 7, 2025 at midnight", "en", "00:00"),
        ("June 7, 2025 8 PM Midnight Oil", "en", "20:00"),
        ("June 7, 2025 7:30p - 10-minute read", "en", "19:30"),
        ("June 7, 2025 - 4 bedrooms", "en", "00:00"),
        ("7 June 2025, 7.30pm", "en-GB", "19:30"),
        ("7. Juni 2025, 7 Uhr abends", "de", "19:00"),
        ("7. Juni 2025, abends um 7", "de", "19:00"),
        ("7. Juni 2025, 19 Uhr 30", "de", "19:30"),
        ("um 12:30 am 7. Juni 2025", "de", "12:30"),
        ("7 июня 2025 г. в 7 часов вечера", "ru", "19:00"),
        ("7 de junio de 2025 a las 7 de la tarde", "es", "19:00"),
        ("7 de junio de 2025, 7:30 p. m.", "es", "19:30"),
        ("7 czerwca 2025, 7:30 wieczorem", None, "19:30"),
        ("7 juni 2025 om 7 uur 's avonds", "nl", "19:00"),
        ("7 juin 2025 à midi", "fr", "12:00"),
        ("7 juin 2025 de 19h à 21h30", "fr", "19:00"),
        ("7 giugno 2025 alle 21", "it", "21:00"),
        ("7 يونيو 2025 7:30 م", "ar", "19:30"),
        ("7 يونيو 2025م 7:30", "ar", "07:30"),
        ("7 Ιουνίου 2025, 7:30 μ.μ.", "el", "19:30"),
        ("7 जून 2025, शाम 7 बजे", "hi", "19:00"),
        ("7.6.2025 19.05.00", "fi", "19:05"),
        ("7 juni 2025 kl. 19–21", "sv", "19:00"),
        ("June 7, 2025, 7:00 - 9:00 PM", "en", "19:00"),
        ("June 7, 2025, 7-9pm", "en", "19:00"),
        ("June 7, 2025, 11:00 - 1:00 PM", "en", "11:00"),
        ("June 7, 2025, 11 to 1 a.m.", "en", "23:00"),
        ("June 7, 2025, 12 – 2 PM", "en", "12:00"),
        ("June 7, 2025, 10 until noon", "en", "10:00"),
        ("June 7, 2025, noon - 2 PM", "en", "12:00"),
        ("June 7, 2025, 7–9 PM EDT", "en", "19:00-04:00"),
        ("June 7, 2025, 7 PM EDT / 4 PM PDT", "en", "19:00-04:00"),
        ("2025-06-07 10:00 – 2025-06-07 12:00", "en", "10:00"),
        ("2025年6月7日 GMT+8 19:05:00", "zh", "19:05+08:00"),
        ("June 7, 2025 7 PM · 12 comments · 5 min read · 1.2k views", "en", "19:00"),
        ("12 Antworten | 7. Juni 2025 (vor 3 Tagen)", "de", "00:00"),
        ("June 7, 2025 by user123, Comments (4)", "en", "00:00"),
        ("Saturday, June 7, 2025 (2025-06-07)", "en", "00:00"),
        ("1749324600", None, "19:30+00:00"),
        ("1749324600000", None, "19:30+00:00"),
    ],
)
def test_reads_a_time_as_a_person_would(text, lang, expected):
    assert read_datetime(text, lang).isoformat(timespec="minutes") == f"2025-06-07T{expected}"
    assert read_date(text, lang) == date(2025, 6, 7)


@pytest.mark.parametrize(
    ("text", "lang"),
    [
        ("June 7, 2025 at 7", "en"),
        ("June 7, 2025 at seven", "en"),
        ("June 7, 2025, evening", "en"),
        ("June 7, 2025 at half past 7 PM", "en"),
        ("Saturday evening, June 7, 2025, 7:30", "en"),
        ("June 7, 2025, doors 7 PM, show 8 PM", "en"),
        ("June 7, 2025 10:30 Evening News", "en"),
        ("June 7, 2025 · 2h 15m", "en"),
        ("June 7, 2025 · Duration: 12:34", "en"),
        ("7. Juni 2025 um halb 8 Uhr", "de"),
        ("7 juin 2025 19h 12 commentaires", "fr"),
        ("7 يونيو 2025 م 7:30", "ar"),
        ("7 जून 2025, साढ़े 7 बजे", "hi"),
        ("2025年6月7日晚上七点", "zh"),
        ("2025年6月7日晚上12点", "zh"),
    ],
)
def test_a_time_in_doubt_is_refused_and_leaves_the_date(text, lang):
    with pytest.raises(Refusal, match=r"\w"):
        read_datetime(text, lang)
    assert read_date(text, lang) == date(2025, 6, 7)


@pytest.mark.parametrize(
    ("text", "lang", "reason"),
    [
        ("8th - 10th October 2025", "en", '"8" is left over, as in a range'),
        ("Oct 8–10, 2025", "en", "range"),
        ("Posted 8-10 October 2025", "en", "range"),
        ("28 Sep - 3 Oct 2025", "en", "range"),
        ("28 Sep-03 Oct", "en", "left over"),
        ("May – 3 June 2025", "en", "range"),
        ("3 June 2025 – present", "en", "range"),
        ("8 and 10 October 2025", "en", "left over"),
        ("Oct 8, 2025 - Oct 10 - 7 PM", "en", "range"),
        ("8.–10.10.2025", "de", "range"),
        ("8.10–10.10.2025", "fi", "range"),
        ("du 8 au 10 octobre 2025", "fr", "range"),
        ("28 maart - 3 april 2025", None, "range"),
        ("8 până vineri, 10 octombrie 2025", "ro", "left over"),
        ("2025年10月8日～10日", "ja", "range"),
        ("2025.10.08 ~ 10.10", "ko", "range"),
        ("2025-10-08 – 2025-10-10", None, "several dates"),
        ("Published 3 April 2025, updated 5 May 2025", "en", "several dates"),
        ("3 days before 3 April 2025", "en", "left over"),
        ("3 April 2025 at 15 Main Street", "en", '"15" is left over'),
        ("3 April 2025 1930", "en", "left over"),
        ("2025 m. birželio 7 d., 19 valandą", "lt", "left over"),
        ("03/04/2025", None, "its day or its month first"),
    ],
)
def test_what_is_left_over_is_refused(text, lang, reason):
    for read in (read_date, read_datetime):
        with pytest.raises(Refusal, match=reason):
            read(text, lang)


@pytest.mark.parametrize("text", ["2025", "987654321", "2025040316", "4006381333931", "17000000000", "id 1700000000"])
def test_an_id_is_no_unix_time(text):
    assert parse_datetime(text) is None


@pytest.mark.parametrize(
    ("text", "others", "lang", "expected"),
    [
        ("03/04/2025", ["25/04/2025"], "en", date(2025, 4, 3)),
        ("03/04/2025", ["on 04/25/2025"], "en-GB", date(2025, 3, 4)),
        ("03/04/2025", ["05/04/2025"], "en", date(2025, 3, 4)),
        ("03/04/2025", ["25/04/2025", "04/25/2025"], "en", None),
        ("13/04/2025", ["25/04/2025", "04/25/2025"], "en", date(2025, 4, 13)),
        ("Thu 03/04/2025", [], "en", date(2025, 4, 3)),
    ],
)
def test_peers_or_a_weekday_settle_the_order(text, others, lang, expected):
    assert parse_date(text, lang, None, Peers(others.copy)) == expected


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


NEIGHBOURS = ["{}", "{} · 12 comments", "5 min read | {}", "{} (3 days ago)"]
STRAYS = ["{} {n}", "{n} {}", "{n} – {}", "{} - {n}", "{}, {n}.{n}", "{} ({n})", "{n}/{}"]


@pytest.mark.parametrize("lang", [*LANGUAGES.split(), "zh_TW", "th", "fr_CA", "es_MX"])
def test_a_moment_among_other_numbers_is_read_or_refused(lang):
    chance, unread = random.Random(lang), []
    for _ in range(40):
        moment = datetime(2001, 1, 1) + timedelta(minutes=chance.randrange(15_000_000))
        day = format_date(moment, chance.choice(["medium", "long", "full"]), locale=lang)
        end = moment + timedelta(hours=chance.randint(1, 5))
        written = [
            cldr.format_datetime(moment, chance.choice(["short", "medium"]), locale=lang),
            f"{day}, {cldr.format_time(moment, 'short', locale=lang)}",
            f"{day}, {cldr.format_time(moment, chance.choice(['h:mm a', 'h:mm B', 'B h:mm']), locale=lang)}",
        ]
        if end.date() == moment.date():
            with suppress(NotImplementedError):  # Babel cannot compare flexible day periods
                written.append(f"{day}, {cldr.format_interval(moment.time(), end.time(), 'hm', locale=lang)}")
        for text in written:
            read = parse_datetime(chance.choice(NEIGHBOURS).format(text), lang)
            assert read in (moment, None), text
            unread += [] if read else [text]
            stray = chance.choice(STRAYS).format(text, n=chance.choice([1, 7, 12, 28, 45, 365]))
            assert parse_date(stray, lang) in (moment.date(), None), stray
        last = moment.date() + timedelta(days=chance.choice([1, 2, 20, 400]))
        days = cldr.format_interval(moment.date(), last, chance.choice(["yMd", "yMMMd", "yMMMEd"]), locale=lang)
        assert parse_date(days, lang) is None, days
    assert len(unread) < 15, unread


@settings(derandomize=True, deadline=None)
@given(st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)), st.integers(-48, 56))
def test_reads_feed_dates(moment, quarters):
    moment = moment.replace(microsecond=0, tzinfo=timezone(timedelta(minutes=15 * quarters)))
    assert parse_datetime(format_datetime(moment)).isoformat() == moment.isoformat()
