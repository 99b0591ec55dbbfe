from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from elog.engine.values.durations import as_timedelta, read_duration
from elog.engine.values.tokens import Refusal
from tests.support import selected

READ = {
    "PT1H30M": [
        "PT1H30M",
        "PT90M",
        "P0Y0M0DT1H30M0.000S",
        "pt1.5h",
        "1 hr 30 mins",
        "1 Std. 30 Min.",
        "1:30:00",
        "1h30",
    ],
    "PT1H15M": [
        "1¼ hours",
        "1 1/4 hrs",
        "1,25 Stunden",
        "75 minutes",
        "1 hour, 15 minutes",
        "1 heure et 15 min",
        "1:15 h",
    ],
    "PT30M": [
        "Prep time: 30 mins",
        "half an hour",
        "30m",
        "A 30-minute walk",
        "ca. 30 Minuten",
        "30 minutos",
        "30min.",
        "30 min per day",
        "every day, 30 min",
    ],
    "PT3M45S": ["3:45 min", "3m 45s", "0:03:45", "225 sec"],
    "PT36H": ["36 hours"],
    "P1DT12H": ["1.5 days", "1 day 12 hours", "P1DT12H"],
    "P2W": ["2 weeks", "P2W"],
    "P1Y6M": ["1 year 6 months", "1.5 years"],
    "PT0.25S": ["PT0,25S", "0.25 s"],
    "PT0S": ["PT0M", "0 min"],
}


@pytest.mark.parametrize(("text", "iso"), [(text, iso) for iso, texts in READ.items() for text in texts])
def test_a_length_of_time(text, iso):
    assert read_duration(text) == iso


@pytest.mark.parametrize(
    ("text", "lang"), [("1時間30分", "ja"), ("1 ч 30 мин", "ru"), ("1 godz. 30 min", "pl"), ("1 tim 30 min", "sv")]
)
def test_the_pages_language(text, lang):
    assert read_duration(text, lang) == "PT1H30M"


@pytest.mark.parametrize(
    "text",
    [
        *("", "P", "PT", "overnight", "45", "3:45", "10:30 am", "10-15 mins", "10 min to 1 hour", "1 hr - 30 min"),
        *("Prep 1 hr, cook 20 min", "10 min 20 min", "under 30 minutes", "2 hours ago", "30 min+", "Serves 4, 30 min"),
        *("500 ml", "two hours 30 min", "2 hours and a half", "-5 min", "1.5 months"),
        *("-PT1H", "twenty-one minutes", "1 hour thirty", "1 hr thirty mins", "fifteen minutes and 10 seconds"),
        *(
            "1 heure et demie",
            "1 hora y media",
            "2 Stunden und eine halbe",
            "deux heures 10 min",
            "1 Std. zehn Minuten",
        ),
    ],
)
def test_what_is_not_one_length_is_refused(text):
    with pytest.raises(Refusal):
        read_duration(text)


def test_an_attribute_for_machines_wins():
    page = '<time datetime="PT50M">about an hour</time><time datetime="2025-01-01">2 h</time><meta content="PT5M">'
    assert selected("//time | //meta", page, "duration") == ["PT50M", "PT2H", "PT5M"]


@given(
    st.integers(0, 99), st.integers(0, 59), st.integers(0, 59), st.sampled_from(["{}:{:02}:{:02}", "{} h {} min {} s"])
)
def test_any_clock_comes_back(hours, minutes, seconds, form):
    iso = read_duration(form.format(hours, minutes, seconds))
    assert (as_timedelta(iso), read_duration(iso)) == (timedelta(hours=hours, minutes=minutes, seconds=seconds), iso)
