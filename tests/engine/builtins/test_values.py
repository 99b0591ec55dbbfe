import pytest

import elog
from tests.support import selected, values


@pytest.mark.parametrize(
    ("inner", "expected"),
    [
        ("$1,299<sup>95</sup>", "1299.95 USD"),
        ("1.299,<sup>95</sup> €", "1299.95 EUR"),
        ("24 <sup>95 €</sup>", "24.95 EUR"),
        ("<sup>$</sup>24<sup>.95</sup>", "24.95 USD"),
        ("<span>$</span><span>24</span><span>95</span>", "24.95 USD"),
        ("<span>$</span><span>24</span><span>.</span><span>95</span>", "24.95 USD"),
        ("<span>$</span><span>24</span>", "24 USD"),
        ("$24.95<sup>1</sup>", "24.95 USD"),
        ("$24<sup>2</sup>", "24 USD"),
        ("1,67<sup>9</sup> €", "1.6790 EUR"),
        ("<s>$80</s> $59", "59 USD"),
        ("<span style='text-decoration: line-through'>$80</span> 59", "59 USD"),
        ("<span class='price--old'>$80</span><span class=bold>$59</span>", "59 USD"),
        ("<del>$80</del>", "80 USD"),
        ("<span hidden>$1</span>7", "7 None"),
    ],
)
def test_prices_are_read_from_their_markup(inner, expected, parser):
    (price,) = selected("//p", f"<p>{inner}</p>", "price", parser=parser)
    assert f"{price['amount']} {price['currency']}" == expected


@pytest.mark.parametrize(
    ("page", "kind", "expected"),
    [
        ("<p id=x>Posted <time datetime=2025-04-03>yesterday</time>", "date", "2025-04-03"),
        ("<time id=x datetime=PT1H>3 April 2025</time>", "date", "2025-04-03"),
        ("<time id=x datetime=2025-06-07>June 7, 7 PM</time>", "datetime", "2025-06-07T19:00:00"),
        ("<p id=x><time datetime=2025-06-07>June 7</time> at noon", "datetime", "2025-06-07T12:00:00"),
        ("<p id=x><time datetime=2025-06-07T19:00Z></time>", "datetime", "2025-06-07T19:00:00+00:00"),
        ("<p id=x><del><time datetime=2025-04-03>3 April</time></del> 5 May 2025", "date", "2025-05-05"),
        ("<p id=x>3 April 2025<span class=hidden>5 May 2025</span>", "date", "2025-04-03"),
        ("<p id=x><i aria-hidden=true>3/4</i><i class=sr-only>3 April 2025</i>", "date", "2025-04-03"),
        ("<p id=x>3<sup>rd</sup> April 2025<sup>1</sup> <small>10 PM</small>", "datetime", "2025-04-03T22:00:00"),
        ("<p id=x><span>Thu</span><span>Apr 3</span><span>2025</span>", "date", "2025-04-03"),
        ("<meta id=x content=1700000000>", "datetime", "2023-11-14T22:13:20+00:00"),
        ("<p id=x>03/04/25</p>", 'date [format = "%d/%m/%y"]', "2025-04-03"),
        ("<html lang=de><meta id=x content=1.250>", "number", 1.25),
        ("<html lang=de><p id=x>1.250 Stück", "int", 1250),
        ("<input id=x value=3>", "int", 3),
        ("<input id=x type=checkbox>", "bool", False),
        ("<p id=x>Yes", "bool", True),
        ("<img id=x src=' ../a b.png'>", "url", "https://a.example/a%20b.png"),
        ("<p id=x>a &amp; <b>b</b></p>", "html", '<p id="x">a &amp; <b>b</b></p>'),
        ('<p id=x>{"a": [1]}', "json", {"a": [1]}),
    ],
)
def test_types(page, kind, expected, parser):
    assert selected('css("#x")', page, kind, "https://a.example/b/", parser=parser) == [expected]


@pytest.mark.parametrize(
    ("inner", "reason"),
    [
        ("<time datetime=2025-10-08>8</time> – 10 October 2025", "several dates"),
        ("<s>3 April 2025</s> cancelled", '"3 April 2025" is struck out'),
    ],
)
def test_a_refused_date_says_why(inner, reason):
    result = elog.compile('@model { d: date } d(S, X) :- root(S), subelem(S, "//p", X).').extract(f"<p>{inner}")
    assert result.data == {"d": None} and reason in result.problems[0].message


def test_a_field_has_one_order_of_day_and_month():
    assert selected("//p", "<html lang=en><p>03/04/2025<p>25/04/2025", "date") == ["2025-04-03", "2025-04-25"]


def test_a_url_stays_as_written_without_a_base():
    assert selected("//a/@href", "<base href=/x/><a href=../a>", "url") == ["../a"]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("text(P)", "a B $1.50 on 3 April 2025:"),
        ("length(raw(P))", "27"),
        ('trim(P, "a:")', "B $1.50 on 3 April 2025"),
        ('trim(" a ")', "a"),
        ('replace(P, re("(\\d+)\\.(\\d+).*"), "\\2")', "a B $50"),
        ('replace("a.b", ".", "\\1")', "a\\1b"),
        ("upper(substring(P, 1, 3))", "A B"),
        ("lower(substring(P, -11, -7))", "april"),
        ('titlecase("it\'s OK")', "It's Ok"),
        ('substring(checksum("abc"), 1, 8)', "ba7816bf"),
        ("substring(html(P), 1, 5)", "<p>a "),
        ("substring(innerhtml(P), 4, 11)", "<b>B</b>"),
        ('url("../x")', "https://a.example/x"),
        ("pageurl(P)", "https://a.example/b/"),
        ('number("1,200 items") + 1', "1201"),
        ("concat(amount(P), currency(P))", "1.5USD"),
        ("round(P)", "2"),
        ("round(10 / 3, 2)", "3.33"),
        ("round(-2.5)", "-3"),
        ("date(P)", "2025-04-03"),
        ('datetime("3.4.25 7h", "%d.%m.%y %Hh")', "2025-04-03T07:00:00"),
        ('formatdate(P, "%d/%m/%Y")', "03/04/2025"),
        ('number("none")', None),
    ],
)
def test_functions(call, expected):
    page = "<p>a  <b>B</b> $1.50 on 3 April 2025:</p>"
    assert values(f"label(P, p), X = {call}", page, url="https://a.example/b/") == ([expected] if expected else [])
