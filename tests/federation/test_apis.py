"""A JSON API as a source, and the example that asks one together with a table and a folder."""

import csv
import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from elog.federation import search
from elog.frontends.cli.commands.search import search_command
from tests.federation.kit import copy_example

JSON = {"Content-Type": "application/json"}
ITEM = {"name": "Lamp", "ean": "1", "price": 5, "url": "/1"}


@pytest.fixture
def file(webshop, tmp_path):
    return copy_example(tmp_path, webshop)


def shop_report(file, query="lamp"):
    return search(file, query, sources=["shop"]).reports[0]


def test_one_query_merges_three_kinds_of_source(file):
    answer = search(file, "gannet lamp")
    assert [report.status for report in answer.reports] == ["success"] * 3
    assert [(hit.fields["title"], hit.sources) for hit in answer.hits] == [
        ("Gannet Lamp L114", ["shop", "stock"]),
        ("Gannet Lamp L114: manual", ["manuals"]),
    ]


def test_an_api_is_paged_through_and_may_find_nothing(file, webshop):
    webshop.per_page = 3
    assert [(own.status, len(own.found)) for own in (shop_report(file), shop_report(file, "zebra"))] == [
        ("success", 4),
        ("success", 0),
    ]
    file.write_text(file.read_text().replace('total = "total"', 'total = "total"\nmax_pages = 1'))
    assert (shop_report(file).status, len(shop_report(file).found)) == ("partial", 3)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (json.dumps({"total": 250, "items": [ITEM]}), "partial"),
        (json.dumps({"items": [ITEM]}), "partial"),
        (json.dumps({"total": 2, "items": []}), "error"),
        (json.dumps({"results": [ITEM]}), "error"),
        (json.dumps({"error": "rate limited"}), "error"),
        (json.dumps({"total": 1, "items": [ITEM]})[:-9], "error"),
        ("<h1>Maintenance</h1>", "error"),
    ],
)
def test_an_answer_that_is_cut_short_or_no_answer_is_no_success(file, webshop, body, status):
    webshop.serve("/api/search", body, 200, JSON)
    assert shop_report(file).status == status


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        ({"meta": {"total_count": 9}}, None, "partial"),
        ({"links": {"next": "/2"}}, None, "partial"),
        ({"has_more": True}, None, "partial"),
        ({"next": "/2"}, {"items": [ITEM], "nextPageToken": "a"}, "partial"),
        ({"count": 1, "next": None}, None, "success"),
        ({"pageInfo": {"hasNextPage": False, "nextCursor": "a"}}, None, "success"),
        ({"next": "/2", "totalResults": 2}, {"items": [ITEM], "totalResults": 2, "next": None}, "success"),
        ({"next": "/2"}, {"items": [], "next_cursor": "a"}, "success"),
    ],
)
def test_an_api_s_own_word_that_it_has_more_is_heeded(file, webshop, first, second, status):
    file.write_text(file.read_text().replace('total = "total"', ""))
    wrapper = file.parent / "wrappers/api.elog"
    wrapper.write_text("".join(line for line in wrapper.read_text().splitlines(True) if "total" not in line))
    webshop.serve("/api/search", json.dumps({"items": [ITEM], **first}), 200, JSON)
    webshop.serve("/2", json.dumps(second), 200, JSON)
    assert shop_report(file).status == status


def test_records_of_which_no_field_is_read_are_no_empty_answer(file, webshop):
    wrapper = file.parent / "wrappers/api.elog"
    wrapper.write_text(re.sub(r"(?m)^(    \w+):", r"\1?:", wrapper.read_text()))
    file.write_text(file.read_text().replace('total = "total"', "max_hits = 50"))
    wrapper.write_text("".join(line for line in wrapper.read_text().splitlines(True) if "total" not in line))
    webshop.serve("/api/search", json.dumps({"items": [{"label": "Lamp"}]}), 200, JSON)
    report = shop_report(file)
    assert (report.status, report.problems) == ("error", ["the wrapper read no field of its 1 record"])


def test_an_api_that_gives_all_that_it_can_may_have_more(file, webshop):
    file.write_text(file.read_text().replace('total = "total"', "max_hits = 4"))
    assert (shop_report(file).status, shop_report(file, "gannet").status) == ("partial", "success")


def test_a_saved_query_is_run_again_without_the_sources_that_cannot_answer_it(file):
    def run(*words):
        return CliRunner().invoke(search_command, list(words))

    first = run("sources.toml", '"gannet lamp" price:<50', "--save", "saved/cheap.toml")
    again = run("saved/cheap.toml")
    assert (first.exit_code, again.exit_code, again.stdout, len(again.stdout.splitlines())) == (1, 0, first.stdout, 1)
    assert "already exists" in str(run("sources.toml", "saw", "--save", "saved/cheap.toml").exception)
    assert "cron line" in str(run("sources.toml", "saw", "--save", "b.toml", "--schedule", "often").exception)
    assert not Path("b.toml").exists()


def test_clusters_are_in_the_output(file):
    CliRunner().invoke(search_command, ["sources.toml", "lamp", "--clusters", "-o", "hits.csv"])
    rows = list(csv.DictReader(Path("hits.csv").read_text().splitlines()))
    assert [row["_cluster"] for row in rows if "Gannet" in row["title"]] == ["Gannet Lamp"] * 2
