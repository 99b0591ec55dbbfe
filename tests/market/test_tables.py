"""Price tables as shops export them and people keep them."""

import csv
import io
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elog import InputError, UsageError
from elog.market import Market, PriceTable, Pricing, Warehouse, read_offers
from tests.support import REPO, command

SAVED = REPO / "tests/market/saved"
BOTH = {("Lamp", "You"): 50, ("Lamp", "Barn"): 48, ("Saw", "You"): 20, ("Saw", "Barn"): 22}


def grid(path, pricing=None, **options):
    rows = Market(PriceTable(path, **options), pricing=pricing).grid().rows
    return {(row.product, source): float(price) for row in rows for source, price in row.prices.items()}


def loaded(tmp_path, path, day=None, **options):
    with Warehouse(tmp_path / "m.db") as warehouse:
        warehouse.load(PriceTable(path, **options).offers(), day)
        return {(one.product, one.source): float(one.price) for one in sorted(warehouse.sightings()) if one.price}


@pytest.mark.parametrize(
    "text",
    [
        "Product,Competitor,Price\nLamp,You,50\nLamp,Barn,48\nSaw,You,20\nSaw,Barn,22",
        "Artikel;Händler;Preis (€);Datum\nLamp;You;50,00;01.09.2025\nLamp;Barn;48,-;01.09.2025\n"
        "Saw;You;20;01.09.2025\nSaw;Barn;22;01.09.2025\nSumme;;140;",
        "Product,You,Barn\nLamp,50,48\nSaw,20,22\nTotal,70,70",
        "Product,Stock,You,Barn,Min,Diff %\nLamp,3,50,48,48,4\nSaw,700,20,22,20,-9\nAverage,,35,35,,",
        "SKU;Bezeichnung;EK;Preis You;Preis Barn\nL1;Lamp;30;50;48\nS1;Saw;9;20;22",
        "Prices,week 36\nExported by,Ann\n\nItem,Shop,Cost,Selling Price\nLamp,You,9,50\nLamp,Barn,,48\nSaw,You,9,20\nSaw,Barn,,22",
        "product,source,price\nLamp,You,50\nlamp ,Barn,48\nSaw,you,20\nSAW,BARN,22",
        "SKU,Name,Seller,Price\nL1,Lamp,You,50\nL1,Desk lamp,Barn,48\nS1,Saw,You,20\ns1,Hand saw,Barn,22",
        "SKU,Name,Seller,Price\nL1,Lamp,You,50\n77,Lamp,Barn,48\nS1,Saw,You,20\n78,Saw,Barn,22",
        "SKU,Name,Seller,Price\n1,Lamp,You,50\n2,Lamp,Barn,48\n2,Saw,You,20\n1,Saw,Barn,22",
        "Product,Shop,Original price,Discount price,Price per kg\nLamp,You,50,,7\nLamp,Barn,60,48,7\nSaw,You,20,,1\n"
        "Saw,Barn,22,,1",
        "Name,Vendor,Unit Price\nLamp,You,50\nLamp,Barn,48\nSaw,You,20\nSaw,Barn,22",
        "Product,Shop,Regular price,Sale price\nLamp,You,50,\nLamp,Barn,60,48\nSaw,You,20,0\nSaw,Barn,22,",
        "Product,Shop,Price,Old price,RRP\nLamp,You,50,,70\nLamp,Barn,48,60,70\nSaw,You,20,,30\nSaw,Barn,22,,30\n"
        "Saw,Haus,sold out,,30",
        "Product,Shop,Price\nLamp,Barn,48\nSaw,Barn,22\nSubtotal,Barn,70\nLamp,You,50\nSaw,You,20\nTotal You,,70",
        "Shop,Product,Price\nBarn,Lamp,48\nBarn,Saw,22\nBarn Total,,70\nYou,Lamp,50\nYou,Saw,20\nYou Ergebnis,,70",
        "Shop,Product,Price\nBarn,Lamp,48\nYou,Lamp,50\nBarn,Saw,22\nYou,Saw,20\nBarn,Total,70\nYou,Total,70",
        "Product,Shop,Price\nLamp,You,50\nLamp,Barn,48\nLamp Total,,98\nSaw,You,20\nSaw,Barn,22\n\nAll incl. VAT,,",
        "Product,Shop,Weight,Price\n,,kg,EUR\nLamp,You,2,50\nLamp,Barn,2,48\nSaw,You,1,20\nSaw,Barn,1,22",
        "Product,You,Barn\n,(EUR),(EUR)\nLamp,50,48\nSaw,20,22",
        "name,shop,price_cents\nLamp,You,5000\nLamp,Barn,4800\nSaw,You,2000\nSaw,Barn,2200",
        "Artikel;Shop;Preis;Angebot\nLamp;You;50;\nLamp;Barn;60;48\nSaw;You;20;\nSaw;Barn;22;",
        "Product,Shop,Price,Sale\nLamp,You,50,0\nLamp,Barn,48,1\nSaw,You,20,1\nSaw,Barn,22,0",
        "Product,You price,Barn price,Barn sale price,Last price\nLamp,50,60,48,52\nSaw,20,22,,21",
        "Product,Shop,Price,Sale price,Sale end\nLamp,You,50,40,2020-01-31\nLamp,Barn,60,48,2999-01-01\nSaw,You,20,,\n"
        "Saw,Barn,22,,",
        "Shop,Product,Price\nBarn,Lamp,48\nYou,Lamp,50\nBarn,Saw,22\nYou,Saw,20\nTotal,4 items,140",
        "Product,Landed,You,Barn,Units sold\nLamp,35,50,48,40\nSaw,14,20,22,25",
        "Product,Shop,Price last week,Price this week\nLamp,You,9,50\nLamp,Barn,9,48\nSaw,You,9,20\nSaw,Barn,9,22",
    ],
)
def test_ordinary_layouts_give_one_grid(write, text):
    assert grid(write("p.csv", text)) == BOTH


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Name,Net price,Gross price\nLamp,10,12", "may be in 'Net price', 'Gross price'"),
        ("Name,Price,Price incl. VAT\nLamp,10,12", "may be in 'Price', 'Price incl. VAT'"),
        ("Name,Price,Sale price\nLamp,10,15\nSaw,5,8", "may be in 'Price', 'Sale price'"),
        ("Name,Price,Barn\nLamp,50,48\nSaw,20,22", '--column shops="Price,Barn"'),
        ("Name,Cost\nLamp,10", 'no column is sure to be the selling price.*--column price="Cost"'),
        ("Name,Company,Price\nLamp,You,50\nLamp,Barn,48", "several prices, whose rows differ in 'Company'"),
        ("Name,Regular price,Current price\nLamp,50,45\nSaw,20,", "where 'Current price' is empty"),
        ("Name,Jan,Feb\nLamp,50,48\nSaw,20,22", "may be in 'Jan', 'Feb'"),
        ("Name,Price\nDiesel,1.799\nPetrol,1.859\nCar wash,15", "--lang de for thousands, or --lang en"),
        ("Name,MSRP\nLamp,10", 'price="MSRP"'),
        ("Name,Watts,Lumen\nLamp,9,800\nBulb,5,470", "no column is sure"),
        ("Name,Shop,Seller,Price\nLamp,Barn,Ann,5", "the source may be in 'Shop', 'Seller'"),
        ("Name,Price\nLamp,Call 0800 123456", r"p\.csv:2: 'Call 0800 123456' is not a price"),
        ("Name,Price\nLamp,5\nSaw,2 for 15", r"p\.csv:3: '2 for 15' is not a price"),
        ("Name,Price\nLamp,#REF!", "spreadsheet error #REF!"),
        ("Name,Price\n#REF!,5", "the column 'Name' holds the spreadsheet error"),
        ('Name,Price\nLamp,"1,299"', "thousands or a fraction; say which, as in --lang en"),
        ('Name,Shop,Price\nLamp,A,"12,50"\nLamp,B,"1,299"', "thousands or a fraction"),
        ("Name,Price,Date\nLamp,5,01/09/2025\nLamp,6,08/09/2025", "its day or its month first"),
    ],
)
def test_two_readings_stop_with_the_cause(write, tmp_path, text, cause):
    for read in (grid, lambda path: loaded(tmp_path, path)):
        with pytest.raises(InputError, match=cause):
            read(write("p.csv", text))


def test_a_choice_settles_it(write):
    table = write("p.csv", "Name,Price,Barn,Shop\nLamp,50,48,Aisle 4\nSaw,20,22,Aisle 5")
    assert grid(table, columns={"price": "barn", "source": ""}) == {("Lamp", "p"): 48, ("Saw", "p"): 22}
    assert grid(table, columns={"shops": "Price, Barn", "ignored": "Shop"})["Saw", "Price"] == 20
    with pytest.raises(UsageError, match="did you mean `price`"):
        PriceTable(table, columns={"prize": "Barn"})
    with pytest.raises(UsageError, match="no column 'Bran' for the price; did you mean `Barn`"):
        read_offers(table, write("q.csv", "id,name\n1,Lamp"), columns={"price": "Bran"})


def test_ones_own_price_beside_each_competitors(write, tmp_path):
    text = "Product,Our price,Competitor,Competitor price\nLamp,50,Barn,48\nLamp,50,Haus,51\nSaw,20,Barn,22"
    wanted = {("Lamp", "Our price"): 50, ("Lamp", "Barn"): 48, ("Lamp", "Haus"): 51, ("Saw", "Our price"): 20}
    assert grid(write("p.csv", text)) == loaded(tmp_path, tmp_path / "p.csv") == wanted | {("Saw", "Barn"): 22}


def test_a_column_for_each_day_or_an_unnamed_one_of_dates(write):
    for text in (
        "Product,2025-09-01,2025-09-08\nLamp,50,48",
        "Product,Shop,01.09.2025,08.09.2025\nLamp,Barn,50,48",
        "Product,Price,Week of\nLamp,50,2025-09-01\nLamp,48,2025-09-08",
    ):
        series = Market(write("Barn.csv", text)).history("Lamp").series
        assert series == {"Barn": [(date(2025, 9, 1), 50), (date(2025, 9, 8), 48)]}


def test_a_size_or_a_brand_that_tells_rows_apart_is_part_of_the_name(write, tmp_path):
    table = write("p.csv", "Product,Size,Shop,Price\nShirt,S,You,10\nShirt,L,You,12\nShirt,L,Barn,11")
    assert grid(table) == {("Shirt - S", "You"): 10, ("Shirt - L", "You"): 12, ("Shirt - L", "Barn"): 11}
    assert grid(table, columns={"ignored": "Size"}) == {("Shirt", "You"): 10, ("Shirt", "Barn"): 11}


def test_products_of_one_name_stay_apart_and_total_may_be_one(write):
    table = write("p.csv", "SKU,Name,Price\nS,Shirt,10\nL,Shirt,12\nT,Total,3\n,Oak  bench,9\n,Total,34")
    assert grid(table) == {("Shirt", "p"): 10, ("Shirt (L)", "p"): 12, ("Total", "p"): 3, ("Oak bench", "p"): 9}


@pytest.mark.parametrize(
    ("cells", "amount"),
    [
        (["1,299", "12.50"], 1299),
        (["1,299", "12,50"], 1.299),
        (["1.299", "1.000.000"], 1299),
        (["1.299", "799"], 1299),
        (["1,799", "0,999"], 1.799),
        (["1,299", *["5"] * 6000, "7.50"], 1299),
    ],
)
def test_other_cells_settle_a_mark(write, cells, amount):
    text = "Name;Price\n" + "".join(f"Lamp {number};{cell}\n" for number, cell in enumerate(cells))
    assert grid(write("p.csv", text))["Lamp 0", "p"] == amount


def test_one_shops_three_decimals_settle_anothers(write):
    table = write("p.csv", "Shop,Product,Price\nBarn,E5,1.85\nBarn,E10,1.799\nTotal,E10,1.803")
    assert grid(table) == {("E5", "Barn"): 1.85, ("E10", "Barn"): 1.799, ("E10", "Total"): 1.803}


def test_a_product_called_total_does_not_add_up(write):
    table = write("p.csv", "Product,Shop,Price\nBrush,You,2\nTotal,You,3\nTotal Care,You,4\nMax,You,5\nResult,You,6")
    assert [*grid(table).values()] == [2, 5, 6, 3, 4]


@pytest.mark.parametrize("day", ["45915", "45915.5", "2025-W38", "20250915"])
def test_a_day_may_be_a_number_or_a_week(write, day):
    assert Market(write("p.csv", f"Artikel,Preis,Datum\nLamp,5,{day}")).days == [date(2025, 9, 15)]


def test_a_given_currency_is_that_of_open_cells(write):
    for text in (
        "Name,Shop,Price,Currency\nLamp,A,5,kr\nLamp,B,6,\nLamp,C,7,EUR",
        "Name,A (kr),B,C (EUR)\nLamp,5,6,7",
    ):
        table = PriceTable(write("p.csv", text), columns={"currency": "sek"})
        assert [one.currency for one in table.sightings()] == ["SEK", "SEK", "EUR"]


def test_each_shops_column_has_its_own_currency_and_shipping(write):
    table = write("p.csv", "Name,You price,You shipping,Barn price (USD),Shipping Barn\nLamp,50,0,48,5")
    assert [(one.currency, one.shipping) for one in PriceTable(table).sightings()] == [(None, 0), ("USD", 5)]
    table = write(
        "p.csv", "Name,Our price,Our shipping,Competitor,Competitor price,Competitor shipping\nLamp,50,2,B,48,5"
    )
    assert grid(table, Pricing(shipping=True)) == {("Lamp", "Our price"): 52, ("Lamp", "B"): 53}


def test_each_shop_may_have_its_own_order_and_a_zone_moves_no_day(write):
    days = {"A": ["03/04/2025", "25/04/2025"], "B": ["03/04/2025", "04/25/2025"], "C": ["2025-09-01T23:30-05:00"]}
    text = "product,source,price,date\n" + "".join(f"Lamp,{shop},5,{day}\n" for shop in days for day in days[shop])
    moments = [one.moment for one in PriceTable(write("p.csv", text)).sightings()]
    assert moments[::2] == [datetime(2025, 4, 3), datetime(2025, 3, 4), datetime(2025, 9, 1, 23, 30)]


@pytest.mark.parametrize(("cell", "sign", "code"), [("$48", "$", "CAD"), ("48 kr", "kr", "NOK"), ("¥48", "¥", "CNY")])
def test_a_shared_sign_is_not_guessed(write, cell, sign, code):
    table = write("p.csv", f"Name,Shop,Price\nLamp,Barn,{cell}")
    assert Market(table).currency == sign
    assert Market(PriceTable(table, columns={"currency": code})).currency == code
    assert (
        grid(table, Pricing("EUR", {code: "0,5"})) == grid(table, Pricing("EUR", {sign: 0.5})) == {("Lamp", "Barn"): 24}
    )
    with pytest.raises(UsageError, match="without a rate"):
        grid(write("p.csv", f"Name,Shop,Price\nLamp,You,50 {code}\nLamp,Barn,{cell}"))
    assert len(grid(table, Pricing(code))) == 2


@pytest.mark.parametrize(
    ("cell", "cost"),
    [
        ("", 0),
        ("Free", 0),
        ("4.95", Decimal("4.95")),
        ("Free over 40", 0),
        ("US:::4.95 USD", Decimal("4.95")),
        ("Free over 100", None),
        ("2-3 days", None),
        ("US:::4.95 USD,CA:::9.00 USD", None),
    ],
)
def test_shipping_is_an_amount_or_unknown(write, cell, cost):
    (seen,) = PriceTable(write("p.csv", f'Name,Price,Shipping\nLamp,48 USD,"{cell}"')).sightings()
    assert (seen.shipping, seen.shipping_terms) == (cost, cell if cost is None else "")


SHOPIFY = """Handle,Title,Body (HTML),Vendor,Type,Published,Option1 Name,Option1 Value,Variant SKU,Variant Grams,\
Variant Inventory Qty,Variant Price,Variant Compare At Price,Variant Requires Shipping,Variant Barcode,Image Src,\
Image Position,Cost per item,Price / International,Status
tee,Plain Tee,<p>Soft</p>,Norvik,Shirts,TRUE,Size,S,TEE-S,200,4,19.00,25.00,TRUE,,https://a.example/1.jpg,1,7.00,21.00,active
tee,,,,,,,L,TEE-L,220,0,21.00,,TRUE,,,,7.50,,
tee,,,,,,,,,,,,,,,https://a.example/2.jpg,2,,,
mug,Big Mug,,Norvik,Cups,TRUE,Title,Default Title,,300,9,9.50,,TRUE,'4045827397809,,,3.00,,active
hat,Next Hat,,Norvik,Hats,FALSE,Title,Default Title,HAT,90,0,15.00,,TRUE,,,,,,draft
"""
WOOCOMMERCE = """ID,Type,SKU,"GTIN, UPC, EAN, or ISBN",Name,Published,Short description,Date sale price starts,\
Date sale price ends,Tax status,In stock?,Stock,Weight (kg),Sale price,Regular price,Categories,Shipping class,Parent
10,variable,TEE,,Plain Tee,1,Soft,,,taxable,1,,0.2,,,Shirts,,
11,variation,TEE-S,,Plain Tee - S,1,,,,taxable,1,4,,19,25,,,TEE
12,variation,,,Plain Tee - L,1,,2020-01-01 0:00:00,2020-01-31 23:59:59,taxable,0,0,,5,21,,,id:10
13,simple,MUG,4045827397809,Big Mug,1,,,,taxable,1,9,0.3,,9.5,Cups,small,
14,simple,HAT,,Next Hat,-1,,,,taxable,1,0,0.1,,15,Hats,,
"""
GERMAN = (
    "ID,Typ,Artikelnummer,GTIN,Name,Veröffentlicht,Kurzbeschreibung,Datum Angebotspreis beginnt,\
Datum Angebotspreis endet,Steuerstatus,Vorrätig?,Bestand,Gewicht (kg),Angebotspreis,Regulärer Preis,Kategorien,\
Versandklasse,Übergeordnetes Produkt"
    + WOOCOMMERCE[WOOCOMMERCE.index("\n") :]
)
GOOGLE = """id\ttitle\tlink\tavailability\tprice\tsale_price\tsale_price_effective_date\tgtin\tshipping\tcost_of_goods_sold\
\tunit_pricing_measure\tproduct_type
TEE-S\tPlain Tee - S\thttps://a.example/tee\tin_stock\t25.00 USD\t19.00 USD\t2020-01-01T00:00-0800/2999-01-01T00:00-0800\t\tUS:::4.95 USD\t7.00 USD\t\tShirts
TEE-L\tPlain Tee - L\thttps://a.example/tee\tin_stock\t21.00 USD\t5.00 USD\t2020-01-01T00:00-0800/2020-01-31T00:00-0800\t\t\t7.50 USD\t\tShirts
MUG\tBig Mug\thttps://a.example/mug\tin_stock\t9.50 USD\t\t\t4045827397809\t\t3.00 USD\t300 ml\tCups
"""


@pytest.mark.parametrize(
    "text", [SHOPIFY, WOOCOMMERCE, GERMAN, GOOGLE], ids=["Shopify", "WooCommerce", "German", "Google"]
)
def test_the_exports_of_shop_systems(write, tmp_path, text):
    wanted = {("Plain Tee - S", "You"): 19, ("Plain Tee - L", "You"): 21, ("Big Mug", "You"): 9.5}
    table = write("You.csv", text, "utf-8-sig")
    assert grid(table) == loaded(tmp_path, table) == wanted
    assert [one.category for one in PriceTable(table).sightings()] == ["Shirts", "Shirts", "Cups"]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_sheet_for_each_shop(tmp_path):
    path = workbook(
        tmp_path / "p.xlsx",
        Notes=[["Kept by the buying team"], ["Updated weekly"]],
        You=[["Product", "Cost", "Price"], ["Lamp", 9, 50], ["Saw", 9, 20], ["Total", None, "=SUM(C2:C3)"]],
        Barn=[["Artikel", "Preis"], ["Lamp", 48], ["Saw", 22]],
        Rates=[["Currency", "Rate"], ["USD", 0.9]],
    )
    assert grid(path) == loaded(tmp_path, path) == BOTH
    assert PriceTable(path).notes()[-1].endswith("no prices in the sheets 'Notes', 'Rates'")
    assert grid(path, columns={"sheet": "barn"}) == {("Lamp", "p"): 48, ("Saw", "p"): 22}
    with pytest.raises(InputError, match=r"\[You\]:2: the formula '=B1\*2' has no value yet"):
        grid(workbook(path, You=[["Product", "Price"], ["Lamp", "=B1*2"]]))


@pytest.mark.parametrize("name", sorted(path.name for path in SAVED.glob("prices*")))
def test_files_that_libreoffice_saved(tmp_path, name):
    wanted = {("Café lamp", "You"): 1299, ("Café lamp", "Barn"): 1249.5, ("Saw", "You"): 19.99, ("Saw", "Barn"): 22}
    assert grid(SAVED / name) == loaded(tmp_path, SAVED / name) == wanted
    assert (Market(SAVED / name).days, Market(SAVED / name).currency) == ([date(2025, 9, 1), date(2025, 9, 15)], "EUR")


@settings(max_examples=60)
@given(
    cents=st.lists(st.integers(1, 500_000), min_size=4, max_size=4),
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    marks=st.sampled_from([",.", ".,", " ,"]),
    day=st.sampled_from(["2025-09-15", "15.09.2025", "9/15/2025", "15/09/25", "15 Sep 2025", "15. September 2025"]),
    title=st.sampled_from([[], [["Price list"]], [["Report", "Prices"], ["Date", "2025-09-20"], []]]),
    is_wide=st.booleans(),
)
def test_the_way_of_saving_does_not_change_the_grid(tmp_path, cents, delimiter, encoding, marks, day, title, is_wide):
    cells = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    rows = [["Product", "Shop", "Price", "Date"], *([*key, cell, day] for key, cell in zip(BOTH, cells, strict=True))]
    if is_wide:
        rows = [["Product", "You price", "Barn price", "Date"], ["Lamp", *cells[:2], day], ["Saw", *cells[2:], day]]
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([*title, *rows])
    (path := tmp_path / "p.csv").write_bytes(text.getvalue().encode(encoding))
    found = grid(path)
    assert (found, Market(path).days) == (
        dict(zip(BOTH, (one / 100 for one in cents), strict=True)),
        [date(2025, 9, 15)],
    )


@pytest.mark.slow
def test_the_commands_say_what_they_decided_and_remember_a_choice(write, tmp_path):
    def run(*args):
        done = command(*args, cwd=tmp_path)
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    write("You.csv", "SKU,Name,Net price,Gross price\n1,Lamp,10,12")
    assert run("warehouse", "load", "m.db", "You.csv")[0] == run("report", "grid", "You.csv")[0] == 2
    said = run("warehouse", "load", "m.db", "You.csv", "--column", "price=Gross price")[2]
    assert "price from 'Gross price'; id from 'SKU'; not the selling price: 'Net price'" in said
    write("later.csv", "SKU,Name,Net price,Gross price\n1,Lamp,20,24")
    assert run("warehouse", "load", "m.db", "later.csv", "--source", "you", "--date", "2099-01-01")[0] == 0
    assert "24.00" in run("report", "grid", "m.db")[1]
    for flags in (["--column", "price=Net price"], []):
        assert "10.00" in run("report", "grid", "You.csv", *flags)[1]
