import csv
import io
import subprocess
import sys
import tracemalloc
from datetime import date
from decimal import ROUND_HALF_UP, Decimal

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elog import InputError, UsageError
from elog.market import Market, Pricing
from elog.market.reports.tables import workbook
from tests.support import command

HEADER = "product,source,price,currency,date\n"
# Figure 10 of Baumgartner, Gottlob and Herzog (VLDB 2009): prices, then min, max, avg, meetbeat, diff and diff_pct.
FIGURE_10 = {
    "Product #432": ({"Source3": 1070, "Source4": 799, "Source5": 798}, [798, 1070, 889, None, None, None]),
    "Product #437": ({"You": 799, "Source4": 749, "Source5": 798}, [749, 799, 782, 0, 50, 7]),
    "Product #438": ({"Source2": 890, "Source5": 780}, [780, 890, 835, None, None, None]),
    "Product #442": ({"You": 999, "Source5": 1065}, [999, 1065, 1032, 100, -66, -6]),
    "Product #444": ({"You": 899, "Source5": 1300}, [899, 1300, 1100, 100, -401, -31]),
    "Product #585": ({"You": 799, "Source5": 775}, [775, 799, 787, 0, 24, 3]),
    "Product #587": ({"You": 649, "Source2": 831, "Source5": 785}, [649, 831, 755, 100, -136, -17]),
    "Product #629": ({"You": 499, "Source5": 498}, [498, 499, 499, 0, 1, 0]),
}
WEEKS = """product,source,price,currency,date,category,shipping,weight
Lamp,You,20,EUR,2025-09-01,Light,0,1200 g
Lamp,Rival,22,EUR,2025-09-01,Light,free,1.2kg
Desk 160 cm,You,100,EUR,2025-09-01,Office,,30 kg
Desk 160 cm,Rival,101,EUR,2025-09-01,Office,9.90,31 kg
Lamp,You,20,EUR,2025-09-08,Light,0,1200 g
Lamp,Rival,18,EUR,2025-09-08,Light,4.50,1.2kg
Desk 160 cm,You,100,EUR,2025-09-08,Office,,30 kg
Chair,Rival,50,EUR,2025-09-08,Office,,
Lamp,You,20,EUR,2025-09-22,Light,0,1200 g
Lamp,Rival,18,EUR,2025-09-22,Light,4.50,1.2kg
Desk 160 cm,You,99,EUR,2025-09-22,Office,,30 kg
Chair,Rival,,EUR,2025-09-22,Office,,
"""


@pytest.fixture
def market(write):
    return Market(write("weeks.csv", WEEKS), "you")


def products(grid):
    return [row.product for row in grid.rows]


def test_figure_10(write):
    rows = "".join(
        f"{name},{source},{price},EUR,2008-09-17\n"
        for name, (prices, _) in FIGURE_10.items()
        for source, price in prices.items()
    )
    output = command("report", "grid", write("offers.csv", HEADER + rows), "--own", "You", "--format", "csv").stdout
    header, *rows = csv.reader(io.StringIO(output.decode()))
    assert header == [
        "product",
        "You",
        "Source2",
        "Source3",
        "Source4",
        "Source5",
        "min",
        "max",
        "avg",
        "meetbeat",
        "diff",
        "diff_pct",
    ]
    whole = {row[0]: [Decimal(cell).quantize(1, ROUND_HALF_UP) if cell else None for cell in row[1:]] for row in rows}
    assert whole == {name: [*map(prices.get, header[1:6]), *figures] for name, (prices, figures) in FIGURE_10.items()}


def test_an_equal_price_is_not_beaten_and_a_lone_one_has_no_ratios(write):
    rows = "a,You,5,,2025-01-01\na,X,5,,2025-01-01\na,Y,6,,2025-01-01\na,Z,7,,2025-01-01\nb,You,5,,2025-01-01\nb,X,0,,2025-01-01\n"
    first, lone = Market(write("p.csv", HEADER + rows), "You").grid().rows
    assert (first.meetbeat, first.diff, first.diff_pct) == (Decimal("66.67"), 0, 0)
    assert (lone.min, lone.meetbeat, lone.diff) == (5, None, None)


def test_filters_and_order(market):
    assert products(market.grid()) == ["Desk 160 cm", "Lamp"]
    assert products(market.grid(week="37", category="office")) == ["Chair", "Desk 160 cm"]
    assert products(market.grid(search="160 DESK")) == ["Desk 160 cm"]
    assert products(market.grid(week="2025-09-10", sort="Rival", descending=True)) == ["Chair", "Lamp", "Desk 160 cm"]
    assert [row.out_of_band for row in market.grid(week="2025-W36", out_of_band=True).rows] == ["below"]
    assert [row.out_of_band for row in market.grid(out_of_band=True).rows] == ["above"]
    assert products(market.grid(out_of_band=True, band=12)) == []
    assert market.grid(week="latest").rows[0].prices == {"You": 99}


@pytest.mark.parametrize(
    ("choice", "cause"),
    [({"week": "38"}, "from 2025-W36 to 2025-W39"), ({"category": "Ofice"}, "Office"), ({"sort": "dif"}, "diff")],
)
def test_a_filter_that_fits_nothing_is_named(market, choice, cause):
    with pytest.raises(UsageError, match=cause):
        market.grid(**choice)


def test_shipping(write):
    with_shipping = Market(write("weeks.csv", WEEKS), "You", pricing=Pricing(shipping=True))
    assert with_shipping.grid(search="lamp").rows[0].diff == Decimal("-2.50")
    with pytest.raises(UsageError, match="no column `shipping`"):
        Market(write("p.csv", HEADER + "a,X,5,EUR,2025-01-01\n"), pricing=Pricing(shipping=True)).grid()


def test_currencies_are_compared_only_through_rates(write):
    prices = write("p.csv", HEADER + "a,You,10,EUR,2025-01-01\na,X,$10.00,,2025-01-01\n")
    with pytest.raises(UsageError, match=r"'a' at X cannot be compared without a rate: \$ is the sign of several"):
        Market(prices, "You").grid()
    assert Market(prices, "You", pricing=Pricing("EUR", {"USD": 0.92})).grid().rows[0].diff == Decimal("0.80")


def test_trends_and_history(market):
    assert market.price_changes().weeks == ["2025-W36", "2025-W37", "2025-W38", "2025-W39"]
    assert market.price_changes().counts == {"You": [0, 0, 0, 1], "Rival": [0, 1, 0, 0]}
    assert market.new_products().counts == {"You": [0, 0, 0, 0], "Rival": [0, 1, 0, 0]}
    assert market.new_products(category="Light").counts["Rival"] == [0, 0, 0, 0]
    assert market.history("desk").series["Rival"] == [(date(2025, 9, 1), 101), (date(2025, 9, 8), None)]
    with pytest.raises(UsageError, match="several products fit 'a': 'Chair', 'Lamp'"):
        market.history("a")


def test_each_alert_is_raised_once(market):
    assert [(alert.date.day, str(alert)) for alert in market.alerts()] == [
        (22, "new low: Desk 160 cm at You: 99.00 (earlier low 100.00)"),
        (22, "vanished: Chair at Rival: (was 50.00)"),
        (8, "undercut: Lamp at Rival: 18.00 (yours 20.00)"),
        (8, "promotion: Lamp at Rival: 18.00 (was 22.00)"),
        (8, "new low: Lamp at Rival: 18.00 (earlier low 20.00)"),
        (8, "new product: Chair at Rival: 50.00"),
        (8, "vanished: Desk 160 cm at Rival: (was 101.00)"),
    ]


def test_the_feature_matrix_shows_where_sources_disagree(market):
    table = market.features()
    assert table.columns == ["product", "weight", "length", "lowest price"]
    assert table.rows == [["Desk 160 cm", "30 kg / 31 kg", "1.6 m", 99], ["Lamp", "1.2 kg", None, 18]]


@settings(max_examples=25)
@given(rows=st.permutations([*WEEKS.splitlines()[1:], "Lamp,Rival,19,EUR,2025-09-22,Light,,"]))
def test_the_order_of_rows_does_not_matter(tmp_path_factory, rows):
    (path := tmp_path_factory.mktemp("prices") / "p.csv").write_text(WEEKS)
    wanted = Market(path, "You")
    wanted = wanted.grid(), wanted.grid(week="37"), wanted.alerts()
    path.write_text("\n".join([WEEKS.partition("\n")[0], *rows]))
    found = Market(path, "You")
    assert (found.grid(), found.grid(week="37"), found.alerts()) == wanted


def test_a_table_as_people_save_it(write):
    clean = write("clean.csv", HEADER + "Café,You,1299,EUR,2025-03-04\nCafé,X,1249.5,EUR,2025-03-24\n")
    saved = "Preise;;;;\r\n\r\nDATE;Product;Source;Price;Currency\r\n04/03/2025;Café;You;1.299;eur\r\n;;;;\r\n24/03/2025;Café;X;1.249,50 €;€\r\n"
    book = openpyxl.Workbook()
    for row in (
        ["Prices"],
        HEADER.strip().split(","),
        ["Café", "You", 1299, "EUR", date(2025, 3, 4)],
        ["Café", "X", 1249.5, "EUR", date(2025, 3, 24)],
    ):
        book.active.append(row)
    book.active["C4"].number_format, book.active["E3"].number_format = "#,##0 €", "m/d/yy"
    book.save(clean.with_suffix(".xlsx"))
    for other in (write("saved.csv", saved, "cp1252"), clean.with_suffix(".xlsx")):
        assert Market(other).history("Café") == Market(clean).history("Café")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,X,1.299,EUR,2025-01-01", "thousands or a fraction"),
        ("a,X,5,EUR,03/04/2025", "day or its month first"),
        ("a,X,ask us,EUR,2025-01-01", "not a price"),
        ("a,X,-5,EUR,2025-01-01", "not a price"),
        ("a,X,£5,EUR,2025-01-01", "not in EUR"),
        ("a,X,5,XQZ,2025-01-01", "not a currency"),
        ("a,X,5,EUR,soon", "not a date"),
        ("a,,5,EUR,2025-01-01", "no source"),
    ],
)
def test_a_bad_cell_is_named(write, row, cause):
    with pytest.raises(InputError, match=rf"p\.csv:2: .*{cause}"):
        Market(write("p.csv", HEADER + row)).grid()


def test_the_language_settles_what_the_table_does_not(write):
    market = Market(write("p.csv", HEADER + "a,X,1.299,EUR,03/04/2025"), lang="de")
    assert market.history("a").series == {"X": [(date(2025, 4, 3), 1299)]}


def test_text_stays_text(write):
    table = (
        Market(write("p.csv", HEADER + "=1+1\x1b[2J,@X,5,EUR,2025-01-01\n=1+1\x1b[2J,min,4,EUR,2025-01-01\n"), "min")
        .grid()
        .table()
    )
    assert table.csv().splitlines() == [
        "product,min (source),'@X,min,max,avg,meetbeat,diff,diff_pct",
        "'=1+1\x1b[2J,4.00,5.00,4.00,5.00,4.50,100.00,-1.00,-20.00",
    ]
    sheet = openpyxl.load_workbook(io.BytesIO(workbook([table]))).active
    assert [cell.data_type for cell in sheet[2][:2]] == ["s", "n"]
    assert "\x1b" not in str(table)


def test_the_grid_does_not_hold_the_history(write):
    def peak(rows):
        market = Market(write("p.csv", HEADER + f"{'a long name ' * 40},X,5,EUR,2025-01-01\n" * rows))
        tracemalloc.start()
        try:
            assert len(market.grid().rows) == 1
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(40_000) < 1.3 * peak(12_000)


def test_reports_on_files_import_neither_an_extra_nor_scipy(write):
    script = "import sys; from elog.frontends.cli import main; main(sys.argv[1:], standalone_mode=False); print({'sqlalchemy', 'scipy'} & set(sys.modules))"
    done = subprocess.run(
        [sys.executable, "-c", script, "report", "all", write("p.csv", WEEKS)],
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.startswith("Price grid\n")
    assert done.stdout.endswith("set()\n")


def test_pairs_in_place_of_prices_say_where_prices_come_from(tmp_path):
    (tmp_path / "pairs.csv").write_text("left_id,right_id,score\n1,a,0.9\n")
    with pytest.raises(InputError, match="--prices FILE"):
        Market(tmp_path / "pairs.csv").grid()
