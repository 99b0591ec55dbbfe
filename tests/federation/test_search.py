"""`elog search` against example shops."""

import csv
import json
import shutil
import threading
from pathlib import Path

import pytest
from click.testing import CliRunner
from webshop import Shop, catalogue

import elog
from elog.federation import search
from elog.federation.hits import SourceRecord, merged
from elog.frontends.cli.commands.search import search_command
from tests.support import REPO, command


@pytest.fixture
def shops(webshop, tmp_path, monkeypatch):
    shutil.copytree(REPO / "examples/webshop", tmp_path / "webshop")
    monkeypatch.chdir(tmp_path / "webshop/jobs")
    with Shop(catalogue(30, seed=1)) as rival:
        text = Path("search.toml").read_text()
        Path("search.toml").write_text(
            "timeout = 100\n"
            + text.replace("http://127.0.0.1:8000", webshop.url).replace("http://127.0.0.1:8001", rival.url)
        )
        yield webshop, rival


def test_two_shops_of_different_abilities_give_one_list(shops):
    answer = search("search.toml", "(lamp OR kettle) price:30..70 NOT altura", sort="price")
    wanted = [
        (product, name)
        for name, shop in zip(("shop-a", "shop-b"), shops, strict=True)
        for product in shop.products
        if product.name.split()[1] in ("Lamp", "Kettle") and 30 <= product.price <= 70 and product.brand != "Altura"
    ]
    assert sorted((f.row["name"], f.source) for hit in answer.hits for f in hit.records) == sorted(
        (p.name, s) for p, s in wanted
    )
    cheapest = {product.name: product.price for product, _ in sorted(wanted, key=lambda pair: -pair[0].price)}
    assert [hit.fields["price"] for hit in answer.hits] == sorted(cheapest.values())
    assert "/search?q=lamp&category=&min=30&max=70" in shops[0].requested()
    assert sorted(shops[1].requested()) == ["/search?q=kettle", "/search?q=lamp"]


def test_what_fits_better_and_is_in_more_sources_ranks_higher(shops):
    hits = search("search.toml", "lamp OR gannet").hits
    assert (hits[0].fields["name"], hits[0].sources) == ("Gannet Lamp L114", ["shop-a", "shop-b"])
    assert hits[0].to_dict()["_others"][0]["price"] == shops[1].products[13].price
    assert hits[-1].sources == ["shop-b"]


def test_a_slow_source_is_reported_and_holds_up_no_other(shops):
    shops[0].fail("slow", times=None, seconds=300)
    done = command("search", "search.toml", "lamp", "--timeout", 4)
    assert (done.returncode, done.stderr) == (1, b"shop-a: slow, 0 found by 1 request; 1 unanswered after 4 s\n")
    assert [json.loads(line)["_sources"] for line in done.stdout.splitlines()] == [["shop-b"]] * 5


def test_a_source_s_report_comes_as_soon_as_it_has_answered(shops):
    other_has_answered, answer, order = threading.Event(), shops[0].answer, []
    shops[0].answer = lambda request: other_has_answered.wait(60) and answer(request)
    search("search.toml", "L102", on_report=lambda report: (order.append(str(report)), other_has_answered.set()))
    assert order == [f"{name}: success, 1 found by 1 request" for name in ("shop-b", "shop-a")]


def test_a_source_that_is_down_or_cannot_answer_is_reported(shops):
    shops[0].fail("500", times=None)
    reports = search("search.toml", "category:tools").reports
    assert [(report.status, report.problems[0][:27]) for report in reports] == [
        ("error", "HTTP 500"),
        ("skipped", "its records lack `category`"),
    ]


def test_an_operator_in_small_letters_that_finds_nothing_is_pointed_out(shops):
    done = CliRunner().invoke(search_command, ["search.toml", "lamp or clock"])
    assert (done.stdout, done.stderr) == ("", "elog: `or` was searched for as a word; the operator is OR\n")


def test_a_source_s_fields_get_the_common_names(shops):
    with Path("search.toml").open("a") as file:
        file.write('fields = { title = "name", cost = "price" }')
    (hit,) = search("search.toml", "L102 title:lamp cost:>1", sources=["shop-b"]).hits
    assert list(hit.fields) == ["title", "link", "cost", "cost_currency"]


@pytest.mark.parametrize(
    ("query", "edit", "message"),
    [
        ("prize:<5", ("", ""), "no source has the field `prize`; did you mean `price`?"),
        ("lamp", ('text = "q"', 'text = "words"'), "search.toml:12: `source[0].search.text` names neither"),
        ("lamp", ('category = "category", ', ""), "search.toml:8: `source[0].url` needs `category`"),
        ("lamp", ('"ean", "name"]', '"sku"]'), "search.toml:3: `duplicates` names the unknown field `sku`"),
    ],
)
def test_a_fault_is_named_and_nothing_is_asked(shops, query, edit, message):
    Path("search.toml").write_text(Path("search.toml").read_text().replace(*edit))
    with pytest.raises(elog.UsageError) as raised:
        search("search.toml", query)
    assert (message in str(raised.value), shops[0].log) == (True, [])


def test_duplicates_are_found_through_any_key_but_not_through_gaps():
    rows = [
        {"ean": "0123", "link": None},
        {"link": "http://www.a.example/x/"},
        {"ean": "123", "link": "https://a.example/x"},
    ]
    rows += [{"ean": None, "name": "one"}, {"ean": None, "name": "two"}, {"name": "two"}]
    hits = merged([SourceRecord(str(n), 0, row) for n, row in enumerate(rows)], [["ean"], ["link"]])
    assert [hit.sources for hit in hits] == [["0", "1", "2"], ["3"], ["4", "5"]]


def test_a_search_with_nothing_to_show_leaves_the_earlier_file(shops):
    Path("hits.csv").write_text("yesterday")
    for shop in shops:
        shop.fail("500", times=None)
    failed = CliRunner().invoke(search_command, ["search.toml", "category:tools", "-o", "hits.csv"])
    assert (failed.exit_code, Path("hits.csv").read_text()) == (1, "yesterday")
    assert "hits.csv is not written" in failed.stderr


def test_a_file_of_hits_names_the_sources_that_it_lacks(shops):
    shops[1].fail("500", times=None)
    done = CliRunner().invoke(search_command, ["search.toml", "lamp", "-o", "hits.csv"])
    *hits, last = csv.DictReader(Path("hits.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (done.exit_code, {hit["_status"] for hit in hits}, last["_status"]) == (1, {"success"}, "error")
    assert "HTTP 500" in last["_problems"]
