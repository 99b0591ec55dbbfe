"""The grid, the alerts and every format agree on which prices are current, and on which is cheaper."""

import io
import re
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction

import openpyxl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from elog import UsageError
from elog.io.database import open_engine, writing
from elog.market import Market, Offer, Pricing, Warehouse, html_report
from elog.market.reports.tables import workbook
from elog.market.warehouse import schema

HEADER = "product,source,price,currency,date\n"
MONDAY = date(2025, 1, 6)
NAMES = ("Norvik Aero NA-2820", "Sonora Calm SC-1420", "Granite Pocket GP-100")
RATES = {"You": 1, "Barn": 1, "Haus": Fraction("0.92")}
# Each source's list of some weeks: on which day of the week it came, and its prices.
LISTS = st.dictionaries(
    st.tuples(st.sampled_from([0, 1, 2, 14, 15, 16, 40]), st.sampled_from(list(RATES))),
    st.tuples(
        st.integers(0, 6),
        st.dictionaries(
            st.sampled_from(NAMES),
            st.sampled_from(["19.99", "19.992", "19.99496", "21.73", "17.50", "30.00", ""]),
            min_size=1,
        ),
    ),
    min_size=1,
    max_size=9,
)


def hundredths(number):
    """Half away from zero."""
    return Fraction(int(abs(number) * 100 + Fraction(1, 2)), 100 if number >= 0 else -100)


def wanted_grid(lists, week):
    """A shop's last list is what it offers, unless it is a competitor's and over 13 weeks old."""
    grid = {}
    for source, rate in RATES.items():
        last = max((number for number, shop in lists if shop == source and number <= week), default=None)
        if last is not None and (source == "You" or week - last <= 13):
            for name, price in lists[last, source][1].items():
                if price:
                    grid.setdefault(name, {})[source] = hundredths(Fraction(price) * rate)
    return grid


@settings(max_examples=15, deadline=None, phases=[Phase.generate])
@given(lists=LISTS)
def test_a_file_and_a_warehouse_agree_with_each_other_their_alerts_and_a_calculation(tmp_path_factory, lists):
    folder, lines = tmp_path_factory.mktemp("prices"), [f"Anchor,You,1.50,EUR,{MONDAY - timedelta(7)}\n"]
    lists = {(-1, "You"): (0, {"Anchor": "1.50"})} | lists
    pricing = Pricing("EUR", {"USD": "0.92"})
    with Warehouse(folder / "w.db") as warehouse:
        for (week, source), (weekday, prices) in lists.items():
            day, currency = MONDAY + timedelta(7 * week + weekday), "USD" if source == "Haus" else "EUR"
            lines += [f"{name},{source},{price},{currency},{day}\n" for name, price in prices.items()]
            cells = ({"name": name, "price": price, "currency": currency} for name, price in prices.items())
            warehouse.load([Offer(source, str(row), each) for row, each in enumerate(cells)], day, lang="en")
        (folder / "p.csv").write_text(HEADER + "".join(lines))
        markets = [Market(prices, "You", pricing=pricing, lang="en") for prices in (folder / "p.csv", warehouse)]
        weeks = {week: str(MONDAY + timedelta(7 * week)) for week, _ in lists}
        streamed = [{week: market.grid(week=name) for week, name in weeks.items()} for market in markets]
        alerts = [market.alerts() for market in markets]
    assert streamed[0] == streamed[1]
    assert alerts[0] == alerts[1]
    assert markets[0].grid().rows == streamed[0][max(weeks)].rows
    before = {}
    for week in sorted(weeks):
        grid, wanted = markets[0].grid(week=weeks[week]), wanted_grid(lists, week)
        assert grid == streamed[0][week]
        assert {row.product: {shop: Fraction(each) for shop, each in row.prices.items()} for row in grid.rows} == wanted
        raised = {(each.kind, each.product, each.source) for each in markets[0].alerts(week=weeks[week])}
        gone = {(name, shop) for name in before for shop in before[name] if shop not in wanted.get(name, ())}
        assert {(name, shop) for kind, name, shop in raised if kind == "vanished"} == {
            (name, shop) for name, shop in gone if (week, shop) in lists
        }
        for row in grid.rows:
            ours, theirs = wanted[row.product].get("You"), dict(wanted[row.product])
            theirs.pop("You", None)
            if ours and theirs:
                assert Fraction(row.diff_pct) == hundredths(100 * (ours / min(theirs.values()) - 1))
                old = before.get(row.product, {})
                for shop in (shop for shop in theirs if theirs[shop] < ours):
                    assert ("undercut", row.product, shop) in raised or old[shop] < old["You"]
        before = wanted
    assert all(each.price < each.reference for each in alerts[0] if each.kind == "undercut")


@pytest.mark.parametrize(
    ("ours", "theirs", "pricing", "shown"),
    [
        ("19.992,EUR", "19.99,EUR", Pricing(), "19.99,19.99,19.99,19.99,19.99,0.00,0.00,0.00"),
        ("1.803,EUR", "1.799,EUR", Pricing("EUR"), "1.803,1.799,1.799,1.803,1.801,0.00,0.004,0.22"),
        ("1.99,EUR", "2.49,USD", Pricing("EUR", {"USD": 0.8}), "1.99,1.99,1.99,1.99,1.99,0.00,0.00,0.00"),
        ("9.991954,EUR", "9.99,EUR", Pricing(), "9.99,9.99,9.99,9.99,9.99,0.00,0.00,0.00"),
        ("1500,JPY", "9.997,USD", Pricing("JPY", {"USD": 150}), "1500,1500,1500,1500,1500,0.00,0,0.00"),
        ("1.255,KWD", "1.251,KWD", Pricing(), "1.255,1.251,1.251,1.255,1.253,0.00,0.004,0.32"),
        (
            "0.004,EUR",
            "0.004,USD",
            Pricing("EUR", {"USD": 0.92}),
            "0.004,0.00368,0.00368,0.004,0.00384,0.00,0.00032,8.70",
        ),
    ],
)
def test_prices_are_compared_as_they_are_shown(write, ours, theirs, pricing, shown):
    prices = write("p.csv", f"{HEADER}Bolt,You,{ours},2025-01-06\nBolt,Barn,{theirs},2025-01-06\n")
    market, cells = Market(prices, "You", pricing=pricing, lang="en"), shown.split(",")
    table = market.grid().table()
    assert table.csv().splitlines()[1] == f"Bolt,{shown}"
    assert len(market.alerts()) == (cells[0] != cells[1])
    sheet = openpyxl.load_workbook(io.BytesIO(workbook([table]))).active
    assert [f"{cell.value:.{len(cell.number_format.partition('.')[2])}f}" for cell in sheet[2][1:]] == cells
    assert f"{Decimal(cells[1]):,f}</" in html_report(market)


def test_a_percentage_is_rounded_once(write):
    rows = (
        "a,You,1011.49,EUR,2025-01-06\na,X,1000,EUR,2025-01-06\nb,You,1000.06,EUR,2025-01-06\nb,X,1000,EUR,2025-01-06\n"
    )
    market = Market(write("p.csv", HEADER + rows.replace("1011.49", "1011.46")), "You")
    assert market.grid().standing().median_gap == Decimal("0.58")
    assert {*re.findall(r"[+−]([\d.]+)%", html_report(market))} == {"1.15", "0.01", "0.58", "1.13"}


def test_the_page_says_which_prices_are_from_an_earlier_week(write):
    market = Market(write("p.csv", HEADER + "a,You,5,EUR,2025-02-03\na,X,4,EUR,2025-01-07\n"), "You")
    assert market.grid(week="latest").rows[0].diff == 1
    assert "X last seen on 7 January 2025" in html_report(market)


def offer(source, id, name, **values):
    return Offer(source, id, {"name": name, "price": "50 EUR", **values})


def test_a_product_has_the_own_name_and_is_found_by_any(database):
    with Warehouse(database) as warehouse:
        warehouse.load([offer("Barn", "1", "Wasserkocher", ean="4045827397809"), offer("Barn", "2", "Kettle")], MONDAY)
        warehouse.load([offer("Us", "1", "Kettle", ean="4045827397809")], MONDAY)
        market = Market(warehouse, "us")
        assert {row.product: len(row.prices) for row in market.grid().rows} == {"Kettle": 2, "Kettle (Barn)": 1}
        assert [row.product for row in market.grid(search="wasser").rows] == ["Kettle"]
        assert market.history("wasserkocher") == market.history("Kettle")
        assert [row.product for row in Market(warehouse).grid(search="kettle").rows] == ["Kettle", "Wasserkocher"]


def test_a_pair_that_waits_for_review_undercuts_nothing(database):
    with Warehouse(database) as warehouse:
        warehouse.load([offer("You", "1", NAMES[0]), offer("Barn", "1", NAMES[0], price="45 EUR")], MONDAY)
        engine = open_engine(database)
        with writing(engine) as connection:  # as the first release left a doubtful match
            connection.execute(schema.doubts.insert().values((1, 1, 2, NAMES[0], NAMES[0], 0.6, "similarity")))
        engine.dispose()
        assert Market(warehouse, "You").alerts() == []
        warehouse.decide((("You", "1"), ("Barn", "1"), True))
        assert [alert.kind for alert in Market(warehouse, "You").alerts()] == ["undercut"]


def test_shipping_that_is_no_amount_is_kept_and_refused(database):
    with Warehouse(database) as warehouse:
        warehouse.load(
            [offer("Barn", "1", "Lamp", shipping="2-3 days"), offer("Barn", "2", "Saw", shipping="4.90")], MONDAY
        )
        assert len(Market(warehouse).grid().rows) == 2
        with pytest.raises(UsageError, match="'Lamp' at Barn is '2-3 days'"):
            Market(warehouse, pricing=Pricing(shipping=True)).grid()
