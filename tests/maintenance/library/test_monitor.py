"""Statuses, states, accuracy and the history."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from elog.errors import BusyError
from elog.maintenance.library.folder import Library
from elog.maintenance.library.monitor import monitor
from elog.maintenance.library.trials import measured
from tests.maintenance.library.kit import RULES, add, append, elog, init, labels, last, page, verdict, write


@pytest.fixture(autouse=True)
def _library(scratch):
    init()


def test_it_is_silent_while_all_is_well(site):
    add("items", write("src/a.html", page(), labels()), site.serves(page()))
    assert elog("monitor") == ""
    assert elog("monitor", "-v").splitlines() == [
        "items: success, by the basic scan",
        "  a.html: accuracy 100%",
        f"  {site.url}: estimated accuracy 100%",
        "1 wrapper: 1 success",
    ]


@pytest.mark.parametrize("labelled", [labels(50), None], ids=["measured", "estimated"])
@pytest.mark.parametrize(("lost", "status"), [(1, "success"), (2, "success"), (3, "failure")])
def test_98_of_100_values_are_a_success(lost, status, labelled):
    add("items", write("src/a.html", page(50, sizeless=lost), labelled))
    elog("monitor", status=int(status != "success"))
    (check,) = last("items").checks
    assert (check.status, check.after, check.estimated) == (status, (100 - lost) / 100, not labelled)


@pytest.mark.parametrize(
    ("own", "markup", "state"),
    [("name: text = '//b'", "b", "well"), ("name: text = '//b'", "i", "broken"), ("", "b", "invalid")],
)
def test_fields_of_linked_pages_are_not_missed(own, markup, state):
    rules = f"@model {{ item+ = '//li' {{ {own}  code: text = '//a' / getDocument() / '//h1' }} }}".replace("'", '"')
    add("items", write("src/a.html", f"<li><{markup}>Oak</{markup}> <a href=/oak>More</a>"), rules=rules)
    elog("monitor", status=int(state != "well"))
    assert verdict("items")[1] == state


def test_wrong_values_count_although_the_model_accepts_them():
    add("items", write("src/a.html", page().replace("Item 2", "Basket"), labels()))
    assert 'accuracy 87.5%; item[2].name: expected "Item 2", got "Basket"' in elog("monitor", status=1)


@pytest.mark.parametrize("old_and_new", [("size: int", "size: int [max = 98]"), ("item+", "item+ [min_count = 101]")])
def test_a_broken_constraint_is_a_failure_at_any_accuracy(old_and_new):
    add("items", write("src/a.html", page(100)), rules=RULES.replace(*old_and_new))
    elog("monitor", status=1)
    assert verdict("items") == ("failure", "broken")
    assert last("items").checks[0].after >= 0.98


def test_an_extraction_that_stops_is_an_error():
    add(
        "items",
        write("src/a.html", page()),
        rules=RULES + '@error stop\nstop("sold out") :- root(S), subelem(S, "//li", _).',
    )
    assert "sold out" in elog("monitor", status=1)
    assert verdict("items") == ("error", "broken")


def test_a_page_can_be_labelled_as_one_to_refuse():
    add("items", write("src/none.html", page(0), {"_status": "failure"}))
    elog("monitor")
    write("wrappers/items/inputs/none.html", page())
    assert "_status" in elog("monitor", status=1)


@pytest.mark.parametrize(
    ("answer", "state", "status"),
    [
        (503, "down", 3),
        (429, "down", 3),
        ("", "down", 3),
        ("<h1>Down for maintenance</h1>", "down", 3),
        (403, "blocked", 3),
        ("<title>Just a moment...</title>", "blocked", 3),
        (404, "gone", 1),
        ("<h1>Page not found</h1>", "gone", 1),
        ("<h1>Items</h1><table><tr><td>Item 1<td>1</table>", "broken", 1),
    ],
)
def test_a_site_that_is_away_is_not_a_broken_wrapper(site, answer, state, status):
    add("items", site.serves(answer))
    elog("monitor", status=status)
    assert verdict("items") == ("failure", state)
    assert (last("items").checks[0].after is None) == (state != "broken")


def test_a_refused_connection_and_a_silent_server_are_down(site, closed_port):
    write("library.toml", Path("library.toml").read_text().replace("timeout = 5", "timeout = 0.2"))
    add("items", f"http://127.0.0.1:{closed_port}/", site.serves(1.0))
    elog("monitor", status=3)
    assert [check.state for check in last("items").checks] == ["down", "down"]


def test_a_hiccup_is_retried(site):
    write("library.toml", Path("library.toml").read_text().replace("retries = 0", "retries = 1\nretry_delay = 0"))
    add("items", site.serves(503, page()))
    assert elog("monitor") == ""


def test_a_page_with_data_may_have_any_title(site):
    add("items", site.serves(page().replace("Items", "Access Denied")))
    assert elog("monitor") == ""


def test_a_broken_wrapper_shows_although_a_site_is_down(site):
    add("items", site.serves(503), write("src/a.html", page(size="em")))
    elog("monitor", status=1)
    assert verdict("items") == ("failure", "broken")


def test_far_fewer_records_never_become_usual_unless_accepted(site):
    add("items", site.serves(page(20), page(12), page(3)))
    assert elog("monitor") + elog("monitor") == ""
    for _ in range(9):
        assert "item: 3 found, where there are usually 16" in elog("monitor", status=1)
    elog("monitor", "--accept")
    assert elog("monitor") == ""


def test_an_optional_field_that_vanishes_is_noticed(site):
    add("items", site.serves(page(12, note=True), page(12)))
    elog("monitor")
    assert "item.note: 0 found in 12 records" in elog("monitor", status=1)


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("items.elog", "item(S, X :- ", "items.elog:1"),
        ("wrapper.toml", "format = 2", "upgrade Elog"),
        ("wrapper.toml", 'format = 1\nfile = "../other/other.elog"', "wrapper.toml:2: `file` must name"),
        ("inputs/a.json", "{", "a.json:1:2"),
        ("inputs/urls.txt", "# ours\nexample.com", "urls.txt:2"),
    ],
)
def test_a_damaged_wrapper_does_not_stop_the_others(file, text, words):
    for name in ("items", "other"):
        add(name, write("src/a.html", page(), labels()))
    write(f"wrappers/items/{file}", text)
    assert words in elog("monitor", status=1)
    assert (verdict("items"), verdict("other")) == (("error", "invalid"), ("success", "well"))
    assert "invalid" in elog("library", "list")


def test_the_history_keeps_each_test_as_json_prints_it(site):
    add("items", site.serves(page(), 503, page()))
    printed = [elog("monitor", "--format", "json", status=status) for status in (0, 3, 0)]
    (file,) = Path("history/items").iterdir()
    assert file.read_text() == "".join(printed)
    assert [json.loads(line)["state"] for line in printed] == ["well", "down", "well"]


def test_a_torn_line_costs_only_itself():
    add("items", write("src/a.html", page()))
    elog("monitor")
    append(file := next(Path("history/items").iterdir()), '{"format": 1, "ti')
    assert elog("monitor") == ""
    report = elog("library", "report")
    assert f"skipped a damaged line at {file}:2" in report
    assert "Tests with a page: 2," in report


def test_history_from_a_newer_elog_is_named_and_left_alone():
    add("items", write("src/a.html", page()))
    file = write("history/items/2999-01.jsonl", '{"format": 2}\n')
    assert f"{file} has format 2, and this Elog reads format 1; upgrade Elog" in elog("monitor", status=1)
    assert file.read_text() == '{"format": 2}\n'


def test_names_and_bundles_choose_the_wrappers():
    for name in "abc":
        add(name, write("src/a.html", page()))
    write("library.toml", 'format = 1\nrole = "client"\n[bundles]\npair = ["a", "c"]\nstale = ["a", "z"]')
    elog("monitor", "pair")
    assert [bool(last(name)) for name in "abc"] == [True, False, True]
    assert "did you mean `pair`" in elog("monitor", "pairs", status=2)
    assert "names `z`, which is not in the library" in elog("monitor", "stale", status=2)


def test_one_call_does_a_whole_run(site, capsys):
    add("items", site.serves(503))
    outcome = monitor(Path(), html=Path("report.html"))
    assert [finding.headline for finding in outcome.findings] == ["items: failure, the site is down"]
    assert (outcome.complaints, capsys.readouterr().out) == ([], "")
    assert "HTTP 503" in Path("report.html").read_text(encoding="utf-8")


def test_runs_do_not_overlap():
    add("items", write("src/a.html", page()))
    with Library(Path()).locked():
        with pytest.raises(BusyError):
            monitor(Path())
        assert "another elog is at work" in elog("monitor", status=2)
    elog("monitor")


def test_an_empty_library_is_no_success():
    assert "there is no wrapper to test" in elog("monitor", status=2)


@given(st.lists(st.booleans(), min_size=1, max_size=30), st.integers(0, 5))
def test_accuracy_is_right_values_over_labelled_and_surplus_ones(kept, surplus):
    expected = labels(len(kept))
    found = [item for item, is_kept in zip(expected["item"], kept, strict=True) if is_kept]
    assert measured(expected, {"item": found}) == pytest.approx(sum(kept) / len(kept))
    assert measured(expected, labels(len(kept) + surplus)) == pytest.approx(len(kept) / (len(kept) + surplus))


def test_a_default_does_not_hide_a_field_that_vanishes(site):
    rules = '@model { item+ = "//li" { name: text = "b"  size: int [default = 0] = "i" } }'
    add("items", site.serves(page(12), page(12), page(12, size="em")), rules=rules)
    assert elog("monitor") + elog("monitor") == ""
    assert "item.size: 0 found in 12 records" in elog("monitor", status=1)
