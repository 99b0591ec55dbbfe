"""Soups, truth, lists of classes, and pandas."""

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import NotRequired, TypedDict

import pandas
import pytest
from bs4 import BeautifulSoup

import elog

WRAPPER = elog.compile("""@model {
  title: text = "//h1" else "//title"
  event+ = "//li" {
    day?: date = "b"  start?: datetime = "time"  long?: duration = "u"  price?: price = "i"  seats?: int = "s"
    free: bool [default = false] = "em"  also*: date = "q"
  }
}""")
PAGE = """<meta charset="latin-1"><h1>Café</h1>
<li><b>4 March 2025</b><time datetime="2025-03-04T19:00+01:00"></time><u>90 min</u><i>€5.50</i><s>3</s><q>2025-04-01</q>
<li><time datetime="2025-07-04T19:00+02:00"></time><em>Free</em>"""


@pytest.mark.parametrize("builder", ["html.parser", "lxml"])
def test_a_soup_a_tag_and_a_list_of_one(builder):
    soup = BeautifulSoup(f"<div>{PAGE.replace('<li>', '</li><li>')}</li></div>", builder)
    for page in (soup, soup.div, soup.select("div"), soup.find_all("div")):
        assert WRAPPER.extract(page).data == WRAPPER.extract(PAGE).data
    assert "2 matches" in WRAPPER.extract(soup.find_all("li")).problems[0].message


def test_only_a_success_is_true():
    assert [bool(WRAPPER.extract(page)) for page in (PAGE, "<p>Closed", "")] == [True, False, False]


@dataclass
class Event:
    day: date | None
    long: timedelta | None


class Row(TypedDict):
    price: Decimal | None
    seats: NotRequired[int]


class Listing(TypedDict):
    title: str
    event: list[Row]


def test_into_a_list_or_a_typed_dict():
    result, rows = WRAPPER.extract(PAGE), [{"price": Decimal("5.50"), "seats": 3}, {"price": None}]
    assert result.into(list[Event]) == [Event(date(2025, 3, 4), timedelta(minutes=90)), Event(None, None)]
    assert (result.into(list[Row]), result.into(Listing)) == (rows, {"title": "Café", "event": rows})
    with pytest.raises(elog.ValidationError, match=r"event\[0\]\.title"):
        result.into(list[Listing])
    two = elog.compile('@model { a*: int = "//s"  b*: text = "//b" }').extract(PAGE)
    with pytest.raises(elog.UsageError, match="several: a, b"):
        two.into(list[int])


def test_columns_have_their_types():
    result = WRAPPER.extract(PAGE)
    assert [result.rows()[0][name] for name in ("day", "long", "also")] == [
        date(2025, 3, 4),
        timedelta(hours=1.5),
        [date(2025, 4, 1)],
    ]
    frame = result.to_pandas()
    assert [frame[name].dtype.kind for name in ("day", "start", "long", "price", "seats", "free")] == list("MMmfib")
    assert (frame.start[1], frame.price.sum()) == (pandas.Timestamp("2025-07-04T17:00Z"), 5.5)
    assert WRAPPER.extract("<p>Closed").to_pandas().shape == (0, 9)
