from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from elog import UsageError
from elog.wrappers.sites.queries import matches, parse_query, spelled

ROW = {
    "name": "Crème Desk-Lamp L102",
    "price": Decimal("19.90"),
    "cold": -5,
    "day": "2026-03-04",
    "sale": True,
    "tag": ["new", "eco"],
    "note": None,
    "link": "https://shop.example/kettle",
    "title": "東京タワー C++",
}


@pytest.mark.parametrize(
    "query",
    [
        *("LAMP creme", '"desk lamp"', "“desk lamp”", "lam*", "saw OR lamp AND desk", "NOT saw", "-(saw OR drill)"),
        *("name:(saw OR lamp)", 'name:="creme desk lamp l102"', "tag:eco", "sale:yes", "price:19.9", "price:10..19.90"),
        *("price:>=19.9", "price:..20", "cold:-10..-1", "cold:<-4", "day:2026-03..2026-03", "day:>2025", "name:*"),
        *('note:=""', "NOT note:*", "link:kettle", "東京", "title:++", "Price:<20 -name:saw"),
    ],
)
def test_a_row_meets(query):
    assert matches(parse_query(query), ROW)
    assert parse_query(spelled(parse_query(query))) == parse_query(query)


@pytest.mark.parametrize(
    "query",
    ["lam", '"lamp desk"', "kettle", "-lamp", "name:=lamp", "price:<19.9", "price:19", "name:>5", "note:<5", "price:>x", "saw or lamp", "day:>2026"],
)  # fmt: skip
def test_a_row_does_not_meet(query):
    assert not matches(parse_query(query), ROW)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("", "a word is missing"),
        ("lamp OR", "character 8: a word is missing"),
        ("(lamp", "a `)` is missing"),
        ("lamp)", "character 5: this `)` closes nothing"),
        ('a "lamp', "character 3: a quote is not closed"),
        ("<5", "needs a field"),
        ("price:<", "a value is missing"),
        ("price: 5", "a value is missing"),
        ("price:..", "a range needs a bound"),
        ("price:<$40", "character 7: write `$40` as a plain number"),
        ("price:..40,50", "write `40,50` as a plain number"),
        ("price:50..10", "the lower bound goes first, as in 10..50"),
        ("(" * 999, "nests more than 50 deep"),
        ("a " * 9999, "longer than 4,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_query_says_where(query, message):
    with pytest.raises(UsageError) as raised:
        parse_query(query)
    assert message in str(raised.value)


@given(st.lists(st.sampled_from([*'()-:"<>=*. ', "..", " OR ", " NOT ", "price", "day", "5", "nan", "é"])).map("".join))
def test_any_text_is_a_query_or_a_usage_error(text):
    try:
        query = parse_query(text)
    except UsageError as error:
        assert str(error).startswith("the query")
    else:
        assert matches(query, ROW) is not matches(parse_query(f"NOT ({text} )"), ROW)
