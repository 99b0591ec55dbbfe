"""The dashboard on people's own tables: which are offered, the mapping step, and loading."""

import base64
from decimal import ROUND_HALF_UP, Decimal

import openpyxl
import pytest
from playwright.sync_api import expect

from elog.market import Market
from tests.frontends.server import market_kit as shops
from tests.frontends.server.console_kit import press
from tests.frontends.server.market_kit import GOODS, control, expect_grid, price
from tests.support import command

PLAIN = "Product,Competitor,Price\nLamp,You,50\nLamp,Barn,48\n"


def role(page, header):
    return page.get_by_label(f"Role of {header}", exact=True)


def status(page):
    return page.get_by_role("dialog").locator(".previews > [role=status]")


def expect_prices(page, *texts, column=4):
    expect(page.get_by_label("The prices that are read").locator(f"td:nth-child({column})")).to_have_text(list(texts))


def start_load(page, name, content, shop, day="2025-09-01"):
    press(page, "Load prices")
    page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "text/csv", "buffer": content})
    expect(page.get_by_label("The table", exact=True)).to_be_visible()
    control(page, "Shop").fill(shop)
    control(page, "Day of undated rows").fill(day)


def finish_load(page):
    press(page, "Load")
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_four_shops_exports_become_a_grid_that_a_calculation_confirms(page, served):
    page.goto("/market")
    start_load(page, "products_export_1.csv", shops.shopify(), "Us")
    expect(status(page)).to_contain_text("names no currency")
    control(page, "Currency").select_option("EUR")
    expect(status(page)).to_contain_text("as a Shopify export")
    control(page, "Your own source").select_option("Us")
    finish_load(page)

    start_load(page, "wc-product-export.csv", shops.woocommerce(), "Barn")
    control(page, "Currency").select_option("USD")
    expect(status(page)).to_contain_text("several currencies: EUR, USD")
    control(page, "Compare in").select_option("EUR")
    page.get_by_label("Rate for USD").fill("0,92")
    finish_load(page)

    start_load(page, "feed.txt", shops.google_feed(), "Fjord")
    expect(status(page)).to_contain_text("no rate for SEK")
    page.get_by_label("Rate for SEK").fill("0.089")
    finish_load(page)

    start_load(page, "Preisliste.csv", shops.german_list(), "Haus")
    expect(status(page)).to_contain_text("may be in 'Preis netto', 'Preis brutto'")
    role(page, "Preis brutto").select_option("price")
    finish_load(page)

    def cents(amount):
        return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)

    def signed(amount):
        return f"{amount:+,}".replace("-", "−")

    rows = []
    for n, (name, _) in enumerate(GOODS):
        own, *others = [cents(price(n, shop) * Decimal(rate)) for shop, rate in enumerate(("1", "0.92", "0.089", "1"))]
        shown = [f"{amount:,}" for amount in (own, *others)]
        if n == len(GOODS) - 1:
            shown[2], others = "–", others[::2]
        all, gap = [own, *others], own - min(others)
        dearer = float(cents(Decimal(100 * sum(other > own for other in others)) / len(others)))
        figures = [f"{amount:,}" for amount in (min(all), max(all), cents(sum(all) / len(all)))]
        rows.append([name, *shown, *figures, f"{dearer:g}%", signed(gap), f"{signed(cents(100 * gap / min(others)))}%"])
    expect_grid(page, sorted(rows), ["Product", "Us", "Barn", "Fjord", "Haus"])

    # A week later, the shop's name is enough.
    start_load(page, "Preisliste.csv", shops.german_list().replace(b"73,45", b"60,00"), "haus", "2025-09-08")
    expect(control(page, "Table")).to_have_value("Preisliste (2).csv")
    expect(role(page, "Preis brutto")).to_have_value("price")
    finish_load(page)
    expect(page.get_by_role("row", name="Tessel Loop").locator("mark")).to_have_text("60.00")
    assert (served.folder / "Preisliste.csv").read_bytes() == shops.german_list()


def test_a_doubt_about_columns_opens_the_step_and_the_command_line_shares_the_choice(page, served):
    (table := served.folder / "p.csv").write_text("Name,Price,Barn\nLamp,50,48\nSaw,20,22\n")
    page.goto("/market")
    expect(status(page)).to_have_text(
        "p.csv: the selling price may be in 'Price', 'Barn'. Say above each column what it holds."
    )
    role(page, "Price").select_option("price")
    expect_prices(page, "50.00", "20.00")
    role(page, "Barn").select_option("shops")
    expect_prices(page, "Price", "Barn", "Price", "Barn", column=2)
    press(page, "Apply")
    expect_grid(page, [["Lamp", "48.00", "50.00"], ["Saw", "22.00", "20.00"]])
    expect(page.get_by_text("a shop each from 'Price', 'Barn'")).to_be_visible()
    assert Market(table).sources == ["Barn", "Price"]

    press(page, "Columns")
    role(page, "Barn").select_option("price")
    expect_prices(page, "48.00", "22.00")
    press(page, "Forget my choices")
    expect(status(page)).to_contain_text("may be in")
    press(page, "Cancel")
    assert Market(table).sources == ["Barn", "Price"]


def test_either_of_two_columns_can_be_made_the_shop(page, served):
    (served.folder / "p.csv").write_text("Name,Shop,Seller,Price\nLamp,Barn,Ann,5\n")
    page.goto("/market")
    for header, shop in (("Shop", "Barn"), ("Seller", "Ann")):
        expect(role(page, header)).to_have_value("")
        role(page, header).select_option("source")
        expect_prices(page, shop, column=2)
        press(page, "Forget my choices")


def test_choosing_another_price_keeps_the_sale(page, served):
    (served.folder / "p.csv").write_text("Name,Price,RRP,Sale price\nLamp,50,70,45\nSaw,20,30,\n")
    page.goto("/market")
    press(page, "Columns")
    expect_prices(page, "45.00", "20.00")
    role(page, "RRP").select_option("price")
    expect_prices(page, "45.00", "30.00")


@pytest.mark.parametrize(
    ("rows", "cause", "label", "value", "shown", "facts"),
    [
        ('Lamp,"1,299",2025-04-03', "thousands or a fraction", "Numbers and dates", "en-GB", "1,299.00", "3 Apr"),
        ("Lamp,5,03/04/2025", "its day or its month first", "Numbers and dates", "en", "5.00", "4 Mar 2025"),
        ("Lamp,$5,2025-04-03", "The sign $ stands for several", "Currency", "CAD", "5.00", "CAD"),
        ("Lamp,5 kr,2025-04-03", "The sign kr stands for several", "Currency", "NOK", "5.00", "NOK"),
    ],
)
def test_other_doubts_open_it_at_the_control_that_settles_them(page, served, rows, cause, label, value, shown, facts):
    (served.folder / "p.csv").write_text(f"Name,Price,Date\n{rows}\n")
    page.goto("/market")
    expect(status(page)).to_contain_text(cause)
    expect(page.locator(".asked > span")).to_have_text(label)
    assert "--" not in page.locator("body").inner_text()
    control(page, label).select_option(value)
    press(page, "Apply")
    expect_grid(page, [["Lamp", shown]])
    expect(page.locator(".facts")).to_contain_text(facts)


def test_a_missing_rate_is_asked_for_and_previewed(page, served):
    (served.folder / "p.csv").write_text("Product,Shop,Price\nLamp,A,10 €\nLamp,B,120 kr\n")
    page.goto("/market")
    control(page, "Compare in").select_option("EUR")
    expect_prices(page, "10.00 EUR", "?", column=5)
    page.get_by_label("Rate for kr").fill("0,09")
    expect_prices(page, "10.00 EUR", "10.80 EUR", column=5)
    press(page, "Apply")
    expect_grid(page, [["Lamp", "10.00", "10.80"]])


def test_a_workbook_is_read_whole_or_by_sheet(page, served):
    book = openpyxl.Workbook()
    book.active.append(["Checked on Mondays"])
    for shop, amount in (("You", 50), ("Barn", 48)):
        sheet = book.create_sheet(shop)
        sheet.append(["Product", "Price"])
        sheet.append(["Lamp", amount])
    book.save(served.folder / "p.xlsx")
    page.goto("/market")
    expect_grid(page, [["Lamp", "48.00", "50.00"]], ["Product", "Barn", "You"])
    press(page, "Columns")
    page.get_by_label("Sheet shown").select_option("Barn")
    expect(page.get_by_label("The table", exact=True)).to_contain_text("48")
    control(page, "Sheet").select_option("You")
    expect_prices(page, "50.00")


def test_every_table_is_offered_or_has_a_cause_and_a_faulty_one_shows_its_line(page, served):
    folder = served.folder
    for name in ("p.csv", "~$p.xlsx", ".~lock.p.csv#", ".hidden.csv", "old.xls"):
        (folder / name).write_text(PLAIN)
    (folder / "faulty.csv").write_text(f"{PLAIN}Saw,You,2 for 15\n")
    (folder / "broken.xlsx").write_bytes(b"PK\x03\x04 and no more")
    (folder / "notes.txt").write_text("Call Ann\n")
    for shop in "ab":
        (folder / f"{shop}.csv").write_text("id,name,price\n1,Norvik NA-2820,5\n")
    own = {"all": "report.xlsx", "grid": "grid.csv", "alerts": "alerts.csv", "features": "features.csv"}
    for report, name in own.items():
        assert command("report", report, str(folder / "p.csv"), "-o", str(folder / name)).returncode == 0
    outputs = {"-o": "pairs.csv", "--review": "review.xlsx", "--products": "products.csv", "--prices": "matched.csv"}
    flags = [word for flag, name in outputs.items() for word in (flag, str(folder / name))]
    assert command("match", str(folder / "a.csv"), str(folder / "b.csv"), *flags).returncode == 0

    page.goto("/market")
    picker = page.get_by_label("Prices from")
    expect(picker.locator("option")).to_have_text(
        ["a.csv", "b.csv", "faulty.csv", "matched.csv", "p.csv", "broken.xlsx"]
    )
    page.get_by_text("8 files of this folder are not offered").click()
    expect(page.get_by_text("report.xlsx: this is Elog’s own price grid")).to_be_visible()
    expect(page.get_by_text("old.xls: Elog does not read this format")).to_be_visible()
    picker.select_option("faulty.csv")
    expect(page.get_by_role("alert")).to_contain_text("faulty.csv:4: '2 for 15' is not a price")
    picker.select_option("broken.xlsx")
    expect(page.get_by_role("alert")).to_contain_text("broken.xlsx: ")


def test_a_refused_load_leaves_nothing_and_a_partial_one_ends_nothing(served):
    def load(text, **load):
        name = served.call("market/api/upload", name="../a.csv", content=base64.b64encode(text.encode()).decode())[1]
        return served.call("market/api/load", table=name, comparison={}, load={"warehouse": "m.db", "shop": "A"} | load)

    def products():
        return [row["product"] for row in served.call("market/api/grid", store="m.db")[1]["rows"]]

    assert load("Name,Cost\nLamp,5")[1]["error"].endswith("Say above each column what it holds.")
    assert [path.name for path in served.folder.iterdir()] == ["a.csv"]
    load("Name,Price\nLamp,5 EUR", day="2025-09-01")
    load("Name,Price\nSaw,6 EUR", day="2025-09-02", extent="some")
    assert products() == ["Lamp", "Saw"]
    load("Name,Price\nRug,7 EUR", day="2025-09-02", extent="replace")
    assert products() == ["Rug"]
