import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from elog.market import Offer, Warehouse
from tests.frontends.server.console_kit import press
from tests.frontends.server.kit import Served, Watched
from tests.frontends.server.market_kit import control, expect_grid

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


def test_the_history_chart_is_not_covered_on_a_small_screen(page, served):
    rows = (f"Lamp,{shop},2025-09-{day:02},{20 + day % 5 * len(shop)}" for day in range(1, 25) for shop in ("A", "Bb"))
    (served.folder / "prices.csv").write_text("\n".join(["product,source,date,price", *rows]))
    page.set_viewport_size({"width": 1366, "height": 625})
    page.goto("/market")
    press(page, "Lamp")
    chart = page.get_by_role("img", name="Prices of Lamp").bounding_box()
    assert (
        150 < chart["height"] < chart["y"] + chart["height"] <= page.locator("dialog .legend").bounding_box()["y"] < 500
    )


def test_labels_and_columns_follow_the_week_and_new_prices(page, served):
    rows = "product,source,date,price\nLamp,Old,2025-09-01,9\nLamp,You,2025-09-01,10\nLamp,Old,2025-09-08,\n"
    rows += "Lamp,You,2025-09-09,11\nLamp,New,2025-09-08,12\nLamp,Newer,2025-09-09,13\n"
    (file := served.folder / "prices.csv").write_text(rows)
    page.goto("/market#sort=New")
    expect_grid(page, [["Lamp", "12.00", "13.00", "11.00"]], ["Product", "New", "Newer", "You", "Min"])
    expect(page.locator(".prices th small")).to_have_text(["as of 8 Sept 2025"])
    expect(page.locator(".facts")).to_contain_text("3 sources · last seen 9 Sept 2025")
    page.get_by_label("Week").first.select_option("2025-W36")
    expect_grid(page, [["Lamp", "9.00", "10.00"]], ["Product", "Old", "You", "Min"])
    expect(page.locator(".facts")).to_contain_text("2 sources · 2025-W36, last seen 1 Sept 2025")
    expect(page.locator(".tile")).to_contain_text("on offer in 2025-W36")
    page.get_by_role("tab", name="Trends").click()
    expect(page.get_by_role("heading", name="Alerts of 2025-W36")).to_be_visible()

    file.write_text(f"{rows}Lamp,Last,2025-09-15,8\nLamp,You,2025-09-15,7\n")
    page.get_by_role("combobox", name="Week").select_option("")
    expect(page.get_by_role("heading", name="Alerts of 2025-W38")).to_be_visible()
    page.get_by_role("tab", name="Prices").click()
    expect(page.locator(".facts")).to_contain_text("last seen 15 Sept 2025")
    expect(page.get_by_label("Week").first).to_contain_text("2025-W38")
    expect_grid(page, [["Lamp", "8.00"]], ["Product", "Last"])


def test_settings_outlast_the_server_and_the_browser(browser, tmp_path):
    with Warehouse(tmp_path / "m.db") as warehouse:
        warehouse.load([Offer("Rival", "x", {"name": "NA-2820 Norvik", "price": "40 USD", "shipping": "10"})])
        warehouse.load([Offer("You", "1", {"name": "Norvik NA-2820 Sunrise", "price": "30 EUR", "shipping": "2"})])
    wanted = [["Norvik NA-2820 Sunrise", "32.00", "45.00"]], ["Product", "You", "Rival"]
    with Served(tmp_path) as served, Watched(browser, served) as watched:
        page = watched.page
        page.goto("/market")
        expect(page.get_by_role("dialog")).to_contain_text("without a rate. Fill in “Compare in” and the rates.")
        control(page, "Your own source").select_option("You")
        control(page, "Compare in").select_option("GBP")
        page.get_by_label("Rate for USD").fill("0.75")
        control(page, "Compare in").select_option("EUR")
        expect(page.get_by_label("Rate for USD")).to_have_value("")
        page.get_by_label("Rate for USD").fill("many")
        press(page, "Apply")
        expect(page.get_by_role("alert")).to_contain_text("The rate for USD must be a number")
        page.get_by_label("Rate for USD").fill("0,9")
        page.get_by_label("Include shipping").check()
        press(page, "Apply")
        expect_grid(page, *wanted)
    with Served(tmp_path) as served, Watched(browser, served) as watched:
        watched.page.goto("/market#search=sunrise")
        expect_grid(watched.page, *wanted)


def test_an_own_source_that_has_gone_and_damaged_settings_lose_nothing(served):
    (served.folder / "p.csv").write_text(PRICES)
    served.call("market/api/compare", store="p.csv", comparison={"own": "Gone"})
    assert served.call("market/api/overview", store="p.csv")[1]["own"] is None
    (file := served.folder / ".elog-market.json").write_text("[1")
    assert (
        ".elog-market.json cannot be read" in served.call("market/api/overview", store="p.csv")[1]["problem"]["cause"]
    )
    assert (served.call("market/api/compare", store="p.csv", comparison={})[0], file.read_text()) == (400, "[1")


def test_a_job_brings_its_own_settings_and_new_prices_show_at_once(served):
    job = 'name = "j"\n[[source]]\nname = "You"\nwrapper = "w.elog"\n[market]\nown = "You"\ncurrency = "EUR"\nrates = { USD = 0.5 }\n'
    (served.folder / "j.toml").write_text(job)
    assert "no prices yet" in served.call("market/api/overview", store="j.toml")[1]["problem"]["cause"]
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
        assert [row["diff"] for row in served.call("market/api/grid", store="j.toml")[1]["rows"]] == [40 - dollars / 2]
    assert served.call("market/api/stores")[1]["stores"] == [{"file": "j.toml", "kind": "job"}]


def test_an_empty_folder_says_what_to_do_and_other_databases_are_left_alone(page, served):
    with closing(sqlite3.connect(other := served.folder / "notes.db")) as connection:
        connection.execute("create table notes (text)")
    before = other.read_bytes()
    page.goto("/market")
    expect(page.get_by_text("No prices in this folder")).to_be_visible()
    assert served.call("market/api/grid", store="notes.db")[0] == 400
    load = {"warehouse": "notes.db"}
    (served.folder / "p.csv").write_text(PRICES)
    assert "is no warehouse" in served.call("market/api/load", table="p.csv", comparison={}, load=load)[1]["error"]
    assert other.read_bytes() == before


@pytest.mark.parametrize("file", ["../prices.csv", "link.csv"])
def test_prices_outside_the_folder_are_refused(served, file):
    (outside := served.folder.parent / "prices.csv").write_text(PRICES)
    (served.folder / "link.csv").symlink_to(outside)
    assert served.call("market/api/stores")[1]["stores"] == []
    assert served.call("market/api/grid", store=file)[0] == 403
    assert served.call("market/api/preview", table=file, comparison={})[1]["sheets"] == []
    (served.folder / "p.csv").write_text(PRICES)
    assert served.call("market/api/load", table="p.csv", comparison={}, load={"warehouse": "../m.db"})[0] == 403
