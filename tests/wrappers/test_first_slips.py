"""Slips of the first hour get a message that says what to write instead."""

import warnings
from pathlib import Path

import parsel
import pytest

import elog
from tests.support import errors

RULES = 'name(S, X) :- root(S), subelem(S, "//h1", X).'


@pytest.mark.parametrize(("name", "advice"), [("my pages/1.html", "pathlib.Path"), ("https://a.example/?q=1", "crawl")])
def test_a_name_in_place_of_markup(name, advice):
    with pytest.warns(UserWarning, match=advice) as caught:
        assert elog.compile(RULES).extract(name).data == {"name": []}
    assert caught[0].filename == __file__


@pytest.mark.parametrize("markup", ["<h1>index.html", "Plain words", "https://a.example is down"])
def test_markup_gets_no_warning(markup):
    with warnings.catch_warnings(action="error"):
        assert elog.compile(RULES).extract(markup).status == "success"


@pytest.mark.parametrize("name", ["shop.elog", "my/shop.ocer", Path("shop")])
def test_a_file_name_in_place_of_rules(name):
    with pytest.raises(elog.UsageError, match=r"elog\.load\("):
        elog.compile(name)


def test_what_a_selector_s_css_gives_is_a_page_if_it_is_one_match():
    wrapper, page = elog.compile(RULES), parsel.Selector("<h1>Shop</h1><main><h1>Lamp</h1></main>")
    assert wrapper.extract(page.css("main")).data == {"name": ["Lamp"]}
    for path, count in ("aside", 0), ("h1", 2):
        result = wrapper.extract(page.css(path))
        assert result.status == "error" and f"has {count} matches" in result.problems[0].message


def test_a_missing_parameter_says_how_to_give_one():
    with pytest.raises(elog.UsageError, match="--param user=…"):
        elog.compile("@param user: text  name(S, $user) :- root(S).").extract("<p>")


def test_rules_may_end_in_a_file_name():
    assert elog.compile(f"{RULES} % from shop.elog").extract("<h1>A").data == {"name": ["A"]}


@pytest.mark.parametrize("path", ['xpath("//h1")', 'css("//h1")', 'css(".//h1")'])
def test_xpath_is_a_plain_string(path):
    (error,) = errors(f"name(S, X) :- root(S), subelem(S, {path}, X).")
    assert "plain string" in str(error)
