import json
import re
import subprocess
import sys
from collections import defaultdict
from datetime import date

import openpyxl
import pytest
from webshop.routes import Reply

import elog
from elog.jobs import check_job, run_job
from elog.market import Market, Offer, Pricing, Warehouse
from elog.market.offers import OfferReader
from tests.support import REPO

pytestmark = pytest.mark.services
EXAMPLE = REPO / "examples/market"


def test_the_example_recovers_matches_and_reports(tmp_path):
    done = subprocess.run(
        [sys.executable, EXAMPLE / "story.py", tmp_path, "--weeks", "4"],
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "ByteBarn recovered" in done.stdout
    with Warehouse(tmp_path / "prices.db") as warehouse:
        doubtful = {offer.key: offer for pair in warehouse.doubtful() for offer in (pair.left, pair.right)}
        assert any("Nightfall" in str(offer.values) for offer in doubtful.values())
        articles = defaultdict(set)
        for product, offer in warehouse.listings():
            if offer.source == "ByteBarn" and offer.key in doubtful:
                continue
            articles[product].add(int(re.search(r"\d+$", offer.id)[0]) % 1000)
        grid = Market(warehouse, "Harbour", pricing=Pricing("EUR", {"USD": 0.92})).grid(week="2025-W40")
    assert {len(numbers) for numbers in articles.values()} == {1}
    assert len(articles) <= len(set().union(*articles.values())) + 1
    assert sum("ByteBarn" in row.prices for row in grid.rows) > 30
    assert openpyxl.load_workbook(tmp_path / "report.xlsx")["Price grid"].max_row == len(grid.rows) + 1
    assert "Price report for Harbour" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('own = "Harbour"', 'own = "Harbor"', r":\d+: `market.own` must be one of"),
        ("USD = 0.92", "USD = 0", "`market.rates` cannot be used: the rate for USD"),
        ("USD = 0.92", 'USD = "0,92", GBP = "1,x"', "the rate for GBP must be a number"),
        ("report.xlsx", "report.pdf", "`market.reports` must be"),
        ('day = "day"', 'id = "code"', "Harbour have no field `code`"),
    ],
)
def test_a_fault_in_the_stage_shows_before_the_run(write, old, new, cause):
    text = (EXAMPLE / "job.toml").read_text().replace("wrappers/", f"{EXAMPLE.as_posix()}/wrappers/")
    write("today.csv", "day\n2025-09-01\n")
    with pytest.raises(elog.UsageError, match=cause):
        check_job(write("job.toml", text.replace(old, new)))


def test_an_offer_has_the_fields_around_and_inside_it():
    wrapper = elog.compile("""@model { category: text  item* { sku: text  old_price?: price  cost: price  date: text  spec* { k: text } } }
        category(S, X) :- root(S), subelem(S, "//h1", X).
        item(S, X) :- root(S), subelem(S, "//li", X).
        sku(S, X) :- item(S), subelem(S, "@id", X).
        old_price(S, X) :- item(S), subelem(S, "u", X).
        cost(S, X) :- item(S), subelem(S, "b", X).
        date(S, X) :- item(S), subelem(S, "time", X).
        spec(S, X) :- item(S), subelem(S, "i", X).
        k(S, X) :- spec(S), subelem(S, ".", X).""")
    data = wrapper.extract("<h1>Drives</h1><li id=7><b>€5.50</b><time>2019</time><i>HD 1TB</i><i>200 g</i>").data
    (offer,) = OfferReader("shop", wrapper.model).offers(data, date(2025, 9, 1))
    assert offer.key == ("shop", "7")
    assert offer.values == {
        "category": "Drives",
        "stated date": "2019",
        "spec": "HD 1TB; 200 g",
        "price": "5.50 EUR",
        "date": "2025-09-01",
    }


def test_alerts_are_sent_and_an_unread_shop_ends_no_offer(webshop, write, tmp_path, monkeypatch):
    sent = []
    webshop.extra["/hook"] = lambda request: sent.append(json.loads(request.body)) or Reply()
    monkeypatch.setenv("HOOK_URL", f"{webshop.url}/hook")
    wrapper = (REPO / "examples/webshop/wrappers/products.elog").as_posix()
    sources = (
        f'[[source]]\nname = "{name}"\nwrapper = "{wrapper}"\nurl = "{webshop.url}/{path}"\ndelay = 0\n'
        for name, path in (("up", "search?q=lamp"), ("down", "lost"))
    )
    job = write(
        "job.toml",
        f'name = "j"\n{"".join(sources)}[plan]\nworkers = 1\nretries = 0\n[alerts.webhook]\nurl_env = "HOOK_URL"\n[market]\ncurrency = "USD"\nalert_on = ["vanished"]\n',
    )
    with Warehouse(tmp_path / "j.db") as warehouse:
        warehouse.load(
            [Offer(source, "old", {"name": "Sundial", "price": "5.00"}) for source in ("up", "down")], date(2020, 1, 1)
        )
    assert [stage.message for stage in run_job(job).stages if not stage.succeeded] == []
    (alert,) = (body for body in sent if "vanished: 1" in json.dumps(body))
    assert "vanished: Sundial at up: (was 5.00)" in json.dumps(alert)


def test_a_table_of_addresses_needs_no_wrapper(webshop, write, tmp_path):
    def page(shown, stated):
        data = {"@type": "Product", "name": "Northlight Storm Lantern 276", "sku": "1", "offers": {"price": stated}}
        script = f'<script type="application/ld+json">{json.dumps(data)}</script>'
        markup = f'<title>{data["name"]}</title>{script}<h1>{data["name"]}</h1><p class="price">€{shown}</p>'
        return lambda request: Reply(markup)

    webshop.extra |= {"/a": page(20, 20), "/b": page(25, 25), "/c": page(30, 99)}
    write("pages.csv", "shop,url\n" + "".join(f"{shop},{webshop.url}/{shop or 'b'}\n" for shop in ("a", "", "c")))
    source = '[[source]]\nname = "all"\nwrapper = "std:product"\nurl = "{url}"\ndelay = 0\n'
    job = write(
        "job.toml",
        f'name = "j"\ninputs = {{ file = "pages.csv" }}\n{source}[plan]\nworkers = 1\n[market]\nshop = "shop"\nown = "a"\n',
    )
    assert [stage.message for stage in run_job(job).stages if not stage.succeeded] == []
    with Warehouse(tmp_path / "j.db") as warehouse:
        (row,) = Market(warehouse, "a").grid().rows
    assert {shop: price for shop, price in row.prices.items() if price} == {"a": 20, "127.0.0.1": 25}
