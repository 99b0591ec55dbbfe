"""What holds for every reader, whatever the text."""

import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elog.engine.values.concepts import CONCEPTS
from elog.engine.values.currencies import currency_code
from elog.engine.values.moments import parse_date, parse_datetime
from elog.engine.values.numbers import parse_bool, parse_number
from elog.engine.values.prices import Price, parse_price

READERS = {
    parse_number: Decimal,
    parse_bool: bool,
    parse_price: Price,
    currency_code: str,
    parse_date: date,
    parse_datetime: datetime,
}
PIECES = [
    *"0159  ..,,--/:'$€¢%ekmpT½²٣万年月日@\n\xa0\ud800",
    *("12", "000", "2025", "2025-04-03", "April", "USD", "kr", "pm", "kg", "to", "New", "York", "www.", "http://"),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=20)
LANGS = st.sampled_from([None, "", "en", "de", "ja", "x-default", "zh-Hant-XX", "{{lang}}"]) | st.text(max_size=6)


@settings(derandomize=True, deadline=None, max_examples=500)
@given(TEXTS, LANGS)
def test_a_reader_gives_its_type_or_nothing(text, lang):
    for read, kind in READERS.items():
        assert isinstance(read(text, lang), kind | None)


@settings(derandomize=True, deadline=None, max_examples=500)
@given(TEXTS, LANGS)
def test_mentions_are_in_order_and_hold_their_parts(text, lang):
    for concept in CONCEPTS:
        assert isinstance(concept.test(text, lang), bool)
        position = 0
        for start, end, parts in concept.find(text, lang):
            assert position <= start < end <= len(text)
            assert tuple(parts) == concept.parts
            assert all(start <= part_start < part_end <= end for part_start, part_end in parts.values())
            position = end


@pytest.mark.parametrize("unit", ["9", "1,", "1.", ".", "-", " ", "$"])
def test_a_long_run_is_no_value(unit):
    assert [read(unit * 100_000) for read in READERS] == [None] * len(READERS)


def test_common_forms_load_no_heavy_library():
    script = """
import sys
from elog.engine.builtins import embedded
from elog.engine.values import concepts, moments, numbers, prices, urls
assert prices.parse_price("from $1,299.00", "en-US") and numbers.parse_number("1,234 reviews", "en")
assert moments.parse_datetime("Posted June 7, 2025 at 7 in the evening · 12 comments · 5 min read", "en")
assert moments.parse_datetime("April 3, 2025 4:05 PM", "en") and urls.resolve_url("a.html", "https://shop.example/")
print(*{"ada_url", "babel", "dateparser"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"
