"""The review of matches in the dashboard."""

import runpy
import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from elog.market import Offer, Warehouse
from tests.frontends.server.console_kit import press
from tests.frontends.server.market_kit import expect_grid
from tests.support import REPO


def products_of(database):
    with Warehouse(database) as warehouse:
        return {offer.key: product for product, offer in warehouse.listings()}


def test_a_decision_is_made_by_key_and_changed_and_withdrawn_after_a_reload(page, served):
    catalogues = runpy.run_path(str(REPO / "benchmarks/catalogues.py"))["catalogues"]
    with Warehouse(database := served.folder / "market.db") as warehouse:
        warehouse.load(catalogues((150, 150), 60))
        pair, waiting = warehouse.doubtful()[0], warehouse.count_doubtful()
    before = products_of(database)

    def are_one_product():
        products = products_of(database)
        return products[pair.left.key] == products[pair.right.key]

    page.goto("/market#tab=Matches")
    expect(page.get_by_role("region", name="The pair to decide")).to_contain_text(pair.names[0])
    page.keyboard.press("y")
    decisions = page.get_by_role("region", name="Your decisions")
    expect(decisions).to_contain_text(pair.names[1])
    assert are_one_product()
    page.reload()
    press(page, "Keep apart instead")
    expect(page.get_by_role("button", name="Match instead")).to_be_visible()
    assert not are_one_product()
    page.reload()
    page.get_by_label("Search decisions").fill("no such words")
    expect(decisions).to_contain_text("No decision fits")
    page.get_by_label("Search decisions").fill(pair.names[0])
    press(page, "Withdraw")
    expect(decisions).to_be_hidden()
    expect(page.get_by_role("tab", name="Matches").locator(".badge")).to_have_text(str(waiting))
    assert products_of(database) == before


def load_two_products(database):
    def offer(source, id, name, price, barcode=""):
        return Offer(source, id, {"name": name, "price": f"{price} EUR", "ean": barcode})

    with Warehouse(database) as warehouse:
        warehouse.load(
            [
                offer("You", "1", "Oak bench", 90, "4006381333931"),
                offer("You", "2", "Pine stool", 30, "5901234123457"),
                offer("Barn", "b", "Garden seat", 80, "4006381333931"),
                offer("Haus", "h", "Hocker", 35, "5901234123457"),
            ]
        )


def test_same_product_never_merges_two_of_ones_own(page, served):
    load_two_products(served.folder / "m.db")
    served.call("market/api/compare", store="m.db", comparison={"own": "You"})
    for other in (["You", "2"], ["Haus", "h"]):
        pair = {"store": "m.db", "left": ["Barn", "b"], "right": other}
        assert served.call("market/api/decide", **pair, same=True)[0] == 200
        page.goto("/market")
        expect_grid(page, [["Oak bench", "90.00"], ["Pine stool", "30.00"]])
        page.get_by_role("tab", name="Matches").click()
        press(page, "Withdraw")
        expect(page.get_by_role("region", name="Your decisions")).to_be_hidden()
        page.get_by_role("tab", name="Prices").click()
        expect_grid(page, [["Oak bench", "90.00", "80.00", "–"], ["Pine stool", "30.00", "–", "35.00"]])
    page.get_by_label("Search products").first.fill("hocker")
    expect_grid(page, [["Pine stool"]])


def test_a_pair_says_which_match_it_would_end(page, served):
    load_two_products(database := served.folder / "m.db")
    # The doubt is planted, so that the test does not hang on the matcher's scores.
    with closing(sqlite3.connect(database)) as connection, connection:
        ids = dict(connection.execute("select code, offer_id from market_dim_offer"))
        doubt = ids["2"], ids["b"], "Pine stool", "Garden seat"
        connection.execute("insert into market_doubt values (99, ?, ?, ?, ?, 0.5, null)", doubt)
    page.goto("/market#tab=Matches")
    pair = page.get_by_role("region", name="The pair to decide")
    expect(pair).to_contain_text("matched with “Oak bench” of You. “Same product” ends that match.")
    press(page, "Same product")
    expect(page.get_by_role("region", name="Your decisions")).to_be_visible()
    products = products_of(database)
    assert products["You", "1"] != products["You", "2"] == products["Barn", "b"]
