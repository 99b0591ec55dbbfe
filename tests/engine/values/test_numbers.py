from decimal import Decimal, localcontext

import pytest
from babel.numbers import format_decimal
from hypothesis import given, settings
from hypothesis import strategies as st

from elog.engine.builtins.types import as_int
from elog.engine.values.numbers import parse_bool, parse_number


@pytest.mark.parametrize(
    ("text", "lang", "expected"),
    [
        ("42", None, "42"),
        ("24.90", "de", "24.90"),
        ("1,234 reviews", None, "1234"),
        ("1,234", "de", "1.234"),
        ("1.234", "de", "1234"),
        ("1.234", None, "1.234"),
        ("1.234", "x-default", "1.234"),
        ("1.234", "pt_BR", "1234"),
        ("1.234", "de-CH", "1.234"),
        ("1,234", "es-MX", "1234"),
        ("0,234", "en", "0.234"),
        ("1234,567", "en", "1234.567"),
        ("1,234,567", "de", "1234567"),
        ("1.234,5", "en", "1234.5"),
        ("−3,5 °C", None, "-3.5"),
        ("1\u202f299", None, "1299"),
        ("1'299.50", None, "1299.50"),
        ("12,34,567", None, "1234567"),
        ("1e-3", None, "0.001"),
        ("1.234E3", "de", "1234"),
        ("١٬٢٣٤٫٥", None, "1234.5"),
        ("१२३", None, "123"),
        ("１，２３４", "ja", "1234"),
        (".5", None, "0.5"),
        ("No.5", None, "5"),
        ("4.5 out of 5", None, "4.5"),
        ("4/5", None, "4"),
        ("-$5", None, "-5"),
        ("1.2k", None, "1200"),
        ("3M views", None, "3000000"),
        ("1.5B", None, "1500000000"),
        ("2.5 million", None, "2500000"),
        ("1,2 Mio.", "de", "1200000"),
        ("3 mil", "es", "3000"),
        ("1.2万", "zh", "12000"),
        ("5km", None, "5"),
        ("1.8 m", None, "1.8"),
        ("2700K", None, "2700"),
        ("512 B", None, "512"),
        ("1½ cups", None, "1.5"),
        ("¾", None, "0.75"),
        ("1 1/2 cups", None, "1.5"),
    ],
)
def test_reads_a_number(text, lang, expected):
    assert str(parse_number(text, lang)) == expected


@pytest.mark.parametrize("text", ["", "none", "NaN", "1.2.3", "1,23,4", "1.2m", "12B", "1/2", "2024 12", "1e99999"])
def test_gives_nothing_for_malformed_or_ambiguous_numbers(text):
    assert parse_number(text) is None


def test_ignores_the_decimal_context():
    with localcontext(prec=2):
        assert parse_number("-123.45k") == -123450


@pytest.mark.parametrize(
    ("text", "expected"),
    [("12", 12), ("(1,234)", 1234), ("4.0", 4), ("1.2k", 1200), ("4.5", None), ("²", None), ("9" * 5000, None)],
    ids=lambda value: str(value)[:10],
)
def test_an_int_is_a_whole_number(text, expected):
    assert as_int(text) == expected


@pytest.mark.parametrize(
    ("text", "lang", "expected"),
    [
        (" Yes ", None, True),
        ("OFF", None, False),
        ("0", None, False),
        ("✔️", None, True),
        ("✗", None, False),
        ("Ja", "de-AT", True),
        ("нет", "ru", False),
        ("ja", None, None),
        ("yes and no", None, None),
        ("", "de", None),
    ],
)
def test_truth_values(text, lang, expected):
    assert parse_bool(text, lang) is expected


@settings(derandomize=True, deadline=None)
@given(
    st.decimals(-(10**12), 10**12, places=3),
    st.sampled_from(["en", "de", "fr", "de_CH", "en_IN", "pt_BR", "sv", "ru", "es", "ja"]),
)
def test_reads_what_a_locale_writes(number: Decimal, lang):
    assert parse_number(format_decimal(number, locale=lang), lang) == number
