import json
import pickle
from pathlib import Path

import pytest

import elog
from tests.maintenance.repair import shop
from tests.maintenance.repair.shop import BLOCKED, CHANGES, RENAMED, RULES, labels, page, save
from tests.support import REPO, command, problems

RELEASED = Path(__file__).with_name("companion-1")
"""A wrapper, and its companion as the first release wrote it. Never learn it again."""


@pytest.fixture
def path(tmp_path):
    return shop.written(tmp_path)


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_page_is_recovered_in_the_written_model(path, parser, change):
    wrapper, markup = elog.load(path, parser=parser), page(2, CHANGES[change])
    result = wrapper.extract(markup)
    assert (result.status, result.recovered, result.data) == ("success", True, labels(2))
    assert "book.author" in result.evidence
    assert wrapper.extract(markup, recover=False).status == "failure"


def test_a_companion_of_the_first_release_recovers():
    changed = REPO / "examples/repair/after/4.html"
    result = elog.load(RELEASED / "books.elog").extract(changed)
    expected = json.loads(changed.with_suffix(".json").read_text(encoding="utf-8"))
    assert (result.status, result.recovered) == ("success", True)
    assert json.loads(result.to_json())["book"] == expected["book"]


def test_an_unchanged_page_gets_the_rules_alone(path):
    assert elog.load(path).extract(page(2)).to_dict() == elog.compile(RULES).extract(page(2)).to_dict()


@pytest.mark.parametrize("flags", [[], ["-j", "2"], ["-j", "2", "--no-recover"]], ids=" ".join)
def test_the_command(path, flags):
    pages = [save(path.with_name(f"{n}.html"), page(n, RENAMED)) for n in range(2, 6)]
    done, heals = command("run", path, *pages, *flags), "--no-recover" not in flags
    found = [(r["_status"], r.get("_recovered")) for r in map(json.loads, done.stdout.splitlines())]
    assert found == [("success", True) if heals else ("failure", None)] * 4
    assert done.returncode == (0 if heals else 1)


def test_a_pickled_wrapper_needs_no_file(path):
    stored = pickle.dumps(elog.load(path))
    path.with_name("books.elog.ocer").unlink()
    assert pickle.loads(stored).extract(page(2, RENAMED)).data == labels(2)


def test_a_block_page_is_no_success(path):
    result = elog.load(path).extract(BLOCKED)
    assert (result.status, result.data) == ("failure", {"book": []})


def test_an_optional_field_that_the_rules_lose_is_recovered(path):
    result = elog.load(path).extract(page(2, stock=shop.STOCK.replace("in stock", "left")))
    assert (result.recovered, result.data) == (True, labels(2))


def test_swapped_columns_are_not_passed_off_as_right(tmp_path):
    rules = """@model { book+ { title: text  code: text } }
    book(S, X)  :- root(S), subelem(S, "//tr", X).
    title(S, X) :- book(S), subelem(S, "td[1]", X).
    code(S, X)  :- book(S), subelem(S, "td[2]", X)."""
    title, code = "<td>{title}</td>", "<td>{n}-{amount}</td>"
    wrapper = elog.load(shop.written(tmp_path, rules, f"<table><tr>{title}{code}</tr></table>"))
    result = wrapper.extract(page(2, f"<table><tr>{code}{title}</tr></table>"))
    assert result.status != "success" or result.data["book"][0]["title"] == shop.books(2)[0]["title"]


def test_constraints_hold_for_recovered_values(path):
    save(path, RULES.replace("price: price", "price: price [max = 10]"))
    result = elog.load(path).extract(page(2, RENAMED))
    assert result.status != "success"
    assert ("constraint", "book[0].price") in problems(result)


def test_a_computed_field_that_rests_on_the_change_is_reported(tmp_path):
    rules = RULES.replace("stock?: int", "shout?: text") + "shout(S, X) :- author(S, A), X = upper(A).\n"
    with pytest.warns(UserWarning, match="`book.shout` is left out: the rules compute it"):
        elog.learn_companion(path := save(tmp_path / "w.elog", rules), [(page(0), None), (page(1), None)])
    result = elog.load(path).extract(page(2, RENAMED))
    assert (result.status, problems(result)) == ("error", [("companion", "book.shout")])


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("books.elog", "stock?: int", "stock?: text", "the model has changed"),
        ("books.elog.ocer", "# companion", "# other", "lacks the first line"),
    ],
)
def test_a_companion_that_does_not_fit_is_not_used(path, name, old, new, cause):
    save(file := path.with_name(name), file.read_text().replace(old, new))
    wrapper = elog.load(path)
    assert wrapper.extract(page(2)).status == "success"
    result = wrapper.extract(page(2, RENAMED))
    assert (result.status, result.recovered) == ("failure", False)
    assert cause in result.problems[-1].message


def test_rules_that_now_take_other_values_outdate_the_companion(path):
    save(path, RULES.replace('css("p.author")', '"//th"'))
    assert "another `book[0].author`" in elog.load(path).extract(page(2, shop.DIVS)).problems[-1].message


def test_pages_that_the_wrapper_gets_wrong_are_left_out(tmp_path):
    with pytest.warns(UserWarning, match="page 2 is left out"):
        file = elog.learn_companion(save(tmp_path / "w.elog", RULES), [(page(0), None), (page(1, RENAMED), None)])
    assert "writer" not in file.read_text()
