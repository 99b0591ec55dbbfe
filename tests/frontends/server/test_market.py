import runpy
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from elog.market import Offer, Warehouse
from tests.support import REPO

HOSTILE = "<img src=x onerror=top.pwned=1> Rug"
PRICES = f"""product,source,date,price,currency,category
Desk lamp,You,2025-09-01,25.00,EUR,Lamps
Desk lamp,Rival,2025-09-01,26.00,EUR,Lamps
Desk lamp,You,2025-09-08,25.00,EUR,Lamps
Desk lamp,Rival,2025-09-08,20.00,EUR,Lamps
Floor lamp,You,2025-09-08,89.00,EUR,Lamps
Floor lamp,Rival,2025-09-08,90.00,EUR,Lamps
{HOSTILE},You,2025-09-08,5.00,EUR,Rugs
{HOSTILE},</title><script>top.pwned=1</script>,2025-09-08,5.10,EUR,Rugs
"""


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_the_grid_is_searched_sorted_and_filtered(page, served):
    (served.folder / "prices.csv").write_text(PRICES)
    page.goto("/market")
    products = page.locator(".prices td:first-child")
    expect(products).to_have_text([HOSTILE, "Desk lamp", "Floor lamp"])
    press(page, "Choose your source")
    page.get_by_label("Your own source").select_option("You")
    press(page, "Apply")
    expect(page.get_by_role("row", name="Desk lamp")).to_contain_text("+25.00%")

    page.get_by_role("button", name="Max").focus()
    page.keyboard.press("Enter")
    expect(page.get_by_role("columnheader", name="Max")).to_have_attribute("aria-sort", "ascending")
    page.keyboard.press("Enter")
    expect(products).to_have_text(["Floor lamp", "Desk lamp", HOSTILE])
    page.keyboard.type("/LAMP")
    expect(products).to_have_text(["Floor lamp", "Desk lamp"])
    page.get_by_label("Out of band").check()
    expect(products).to_have_text(["Desk lamp"])
    page.reload()
    expect(products).to_have_text(["Desk lamp"])
    page.get_by_label("Category").first.select_option("Rugs")
    press(page, "Clear the filters")
    expect(products).to_have_count(3)
    page.get_by_label("Week").first.select_option("2025-W36")
    expect(page.locator(".prices tbody tr")).to_contain_text(["26.00"])


def test_trends_and_a_products_history_show_names_as_text(page, served):
    (served.folder / "prices.csv").write_text(PRICES)
    page.goto("/market")
    press(page, HOSTILE)
    expect(page.get_by_role("img", name=f"Prices of {HOSTILE}")).to_be_visible()
    page.keyboard.press("Escape")
    page.get_by_role("tab", name="Trends").click()
    expect(page.get_by_role("img", name="Price changes by source and week")).to_be_visible()
    page.get_by_role("row", name="promotion").get_by_role("button", name="Desk lamp").click()
    expect(page.get_by_role("dialog").get_by_role("row", name="8 Sept 2025")).to_contain_text("20.00")
    assert page.evaluate("window.pwned") is None


def test_a_doubtful_match_is_decided_by_key_and_can_be_changed(page, served):
    catalogues = runpy.run_path(str(REPO / "benchmarks/catalogues.py"))["catalogues"]
    with Warehouse(database := served.folder / "market.db") as warehouse:
        warehouse.load(catalogues((150, 150), 60))
        pair = warehouse.doubtful()[0]

    def are_one_product():
        with Warehouse(database) as warehouse:
            assert (pair.left, pair.right) not in [(other.left, other.right) for other in warehouse.doubtful()]
            products = {offer.key: product for product, offer in warehouse.listings()}
        return products[pair.left.key] == products[pair.right.key]

    page.goto("/market#tab=Matches")
    expect(page.get_by_role("region", name="The pair to decide")).to_contain_text(pair.names[0])
    page.keyboard.press("y")
    expect(page.get_by_role("button", name="Keep apart instead")).to_be_visible()
    assert are_one_product()
    press(page, "Keep apart instead")
    expect(page.get_by_role("button", name="Match instead")).to_be_visible()
    assert not are_one_product()


def test_a_job_brings_its_own_settings_and_new_prices_show_at_once(served):
    job = 'name = "j"\n[[source]]\nname = "You"\nwrapper = "w.elog"\n[market]\nown = "You"\ncurrency = "EUR"\nrates = { USD = 0.5 }\n'
    (served.folder / "j.toml").write_text(job)
    assert "no prices yet" in served.call("market/api/overview", store={"file": "j.toml"})[1]["error"]
    assert not (served.folder / "j.db").exists()
    for day, dollars in ((1, 100), (2, 60)):
        with Warehouse(served.folder / "j.db") as warehouse:
            values = {"name": "Norvik Aero NA-2820", "date": f"2025-09-0{day}"}
            warehouse.load(
                [
                    Offer("You", "1", values | {"price": "40 EUR"}),
                    Offer("Rival", "x", values | {"price": f"{dollars} USD"}),
                ]
            )
        assert [row["diff"] for row in served.call("market/api/grid", store={"file": "j.toml"})[1]["rows"]] == [
            40 - dollars / 2
        ]
    assert served.call("market/api/stores")[1] == [{"file": "j.toml", "kind": "job"}]


def test_an_empty_folder_says_what_to_do_and_other_databases_are_left_alone(page, served):
    with closing(sqlite3.connect(other := served.folder / "notes.db")) as connection:
        connection.execute("create table notes (text)")
    before = other.read_bytes()
    page.goto("/market")
    expect(page.get_by_text("No prices in this folder")).to_be_visible()
    assert served.call("market/api/overview", store={"file": "notes.db"})[0] == 400
    assert other.read_bytes() == before


@pytest.mark.parametrize("file", ["../prices.csv", "link.csv"])
def test_prices_outside_the_folder_are_refused(served, file):
    (outside := served.folder.parent / "prices.csv").write_text(PRICES)
    (served.folder / "link.csv").symlink_to(outside)
    assert served.call("market/api/stores")[1] == []
    assert served.call("market/api/grid", store={"file": file})[0] == 403
