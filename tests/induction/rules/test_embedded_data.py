"""`find` in the JSON of a page. Every proposal is run here as a wrapper, also on a second page of the same site."""

import html
import json

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import elog
from elog.frontends.cli import main

SHOP = {"shop": {"products": [{"name": "Lamp", "cost": 24.95}, {"name": "Desk", "cost": 89.9}]}}
OTHER = {"shop": {"products": [{"name": "Stool", "cost": 12}]}}
HOMES = {
    "a JSON page": "{}",
    "JSON-LD": '<script type="application/ld+json">{{"@type": "Store", "has": {}}}</script>',
    "a script with an id": '<script id="__NEXT_DATA__" type="application/json">{}</script>',
    "a script with a mark": '<script data-stock type="application/json">{}</script>',
    "state": "<script>window.__INITIAL_STATE__ = {};</script>",
    "a call": "<script>var a = [1];</script><script>function go() {{ track('view', {}); }}</script>",
    "an attribute": '<div data-props="{escaped}"></div>',
    "a hidden input": '<input name="cart" value="{escaped}"><input name="q" value="[1]">',
    "a text in JSON": '<script id="data" type="application/json">{{"body": {quoted}}}</script>',
}


def page(home, data):
    text = json.dumps(data)
    return HOMES[home].format(text, escaped=html.escape(text), quoted=json.dumps(text))


def run(proposal, markup):
    return elog.compile(f"@model {{ item*: text }}\n{proposal.rule}").extract(markup).data["item"]


@pytest.mark.parametrize("home", HOMES)
def test_the_rule_takes_every_item_of_the_list_and_holds_on_another_page(home):
    best = elog.find(page(home, SHOP), "24.95")[0]
    assert "json(" in best.rule
    assert list(best.values) == run(best, page(home, SHOP)) == ["24.95", "89.9"]
    assert run(best, page(home, OTHER)) == ["12"]


@pytest.mark.parametrize("text", ["89.90", "€89.90", "89,90 €"])
def test_a_number_is_found_as_a_page_would_show_it(text):
    assert elog.find(json.dumps(SHOP), text)[0].values == ("24.95", "89.9")


@pytest.mark.parametrize("text", ["899", "8.99", "012", "Lam"])
def test_another_value_is_not_taken_for_it(text):
    with pytest.raises(elog.UsageError, match="is not on the page"):
        elog.find(page("a script with an id", [SHOP, OTHER]), text)


@pytest.mark.parametrize(
    ("data", "path"),
    [
        ({"stock": {"10571": {"n": "seven"}}}, "stock.*.n"),
        ({"stock": [{"Product:a": ["seven"]}]}, "stock[*].*[*]"),
        ({"grid": [["six", "seven"]]}, "grid[*][*]"),
        ({"a key": {"b.c": "seven"}}, "['a key']['b.c']"),
        (["seven"], "$"),
        ({"facts": [{"name": "Legs", "value": "seven"}, {"name": "Top", "value": "oak"}]}, "[?@.name == 'Legs'].value"),
        ({"a": {"b": {"c": {"d": {"e": {"offer": {"legs": "seven"}}}}}}}, '"..offer.legs"'),
    ],
)
def test_what_varies_between_pages_is_not_in_the_path(data, path):
    best = elog.find(json.dumps(data), "seven")[0]
    assert path in best.rule and "seven" in run(best, json.dumps(data))


def test_data_is_offered_beside_many_rules_for_the_markup():
    shown = "".join(f'<{tag} id="cost-{tag}" class="{tag}">24.95</{tag}>' for tag in ("b", "i", "em", "p", "h2"))
    rules = [proposal.rule for proposal in elog.find(shown + page("a call", SHOP), "24.95", limit=3)]
    assert ["json(" in rule for rule in rules] == [False, False, True]


def test_references_in_a_circle_end():
    cache = {"A:1": {"name": "Lamp", "next": {"__ref": "A:2"}}, "A:2": {"name": "Desk", "next": {"__ref": "A:1"}}}
    markup = f"<script>window.__APOLLO_STATE__ = {json.dumps(cache)}</script>"
    assert elog.find(markup, "Desk")[0].values == ("Lamp", "Desk")


def test_the_command_searches_data_too(tmp_path):
    (tmp_path / "p.json").write_text(json.dumps(SHOP))
    done = CliRunner().invoke(main, ["find", str(tmp_path / "p.json"), "24.95"])
    assert done.exit_code == 0 and '"shop.products.cost"' in done.output


KEYS = st.sampled_from(["a", "b", "*", "$", "@id", "it's", 'say "x"', "a.b", "a\\b", "12", "é", "", "a]", "$a", "-"])
WAYS = st.lists(KEYS | st.none(), min_size=1, max_size=8)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(WAYS)
def test_a_value_is_reached_however_it_is_nested(way):
    data = "needle"
    for key in way:
        data = [data, None] if key is None else {key: data, "other": 1}
    best = elog.find(json.dumps(data), "needle")[0]
    assert "json(" in best.rule and "needle" in run(best, json.dumps(data))
