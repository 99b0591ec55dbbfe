"""Every gesture on a wrapper whose paths are in the model."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import elog
from elog.engine.syntax.printer import comments_of
from elog.frontends.studio import fields
from tests.frontends.studio.hand import Hand
from tests.frontends.studio.test_correcting import RESULTS, SHOP

PAGE = """<h1>Tools</h1><ul>
<li class=tool><h2>Saw</h2> <b class=sale>7</b> <b class=cost>9</b> <a href=/a>Acme</a> <q>30 x 40</q> <u>new</u>
<li class=tool><h2>Axe</h2> <b class=cost>5</b> <a href=/b class=ad>Bolt</a> <q>10 x 20</q> <u>old</u></ul>"""
SHORT = """\
% Tools.
@model {
  name: text = "//h1"
  tool+ = css("li.tool") {  % each
    name: text = "h2"       % its own
    price: int = css(".sale")  % if any
        else css(".cost")
    link: url [default = "/"] = "a/@href"
    size = "q" / re("(?<w>\\d+) x (?<h>\\d+)") { w: int  h: int }
  }
}
"""


@pytest.fixture
def hand():
    hand = Hand(PAGE, text=SHORT)
    yield hand
    assert set(comments_of(SHORT)) <= set(comments_of(hand.text))


def column(hand, key):
    return [tool[key] for tool in hand.data()["tool"]]


def test_a_new_wrapper_is_a_model_alone():
    hand = Hand(PAGE).name("Saw", "title").name("Acme", "link", attribute="href").name("30 x 40", "width", part="30")
    assert ":-" not in hand.text
    assert hand.data()["tool"][1] == {"title": "Axe", "link": "/b", "width": 10}


def test_a_new_field_gets_its_path(hand):
    assert hand.name("new", "state").text == SHORT.replace("  }\n}", '    state: text = "u"\n  }\n}')


def test_the_name_of_a_field_is_taken_although_its_pattern_has_another(hand):
    with pytest.raises(elog.UsageError, match="already"):
        hand.name("new", "name")


@pytest.mark.parametrize(("pattern", "change", "old", "new"), [
    ("tool_name", ("title",), 'name: text = "h2"', 'title: text = "h2"'),
    ("root_name", ("name", "?", "html"), 'name: text = "//h1"', 'name?: html = "//h1"'),
    ("tool", ("item", "*"), "tool+ =", "item* ="),
    ("price", ("price", "?", "number"), "price: int", "price?: number"),
    ("w", ("width",), '<w>\\d+) x (?<h>\\d+)") { w:', '<width>\\d+) x (?<h>\\d+)") { width:'),
])  # fmt: skip
def test_renaming_reshaping_and_retyping(hand, pattern, change, old, new):
    assert hand.edit(fields.reshape, pattern, *change).text == SHORT.replace(old, new)
    hand.data()


def test_a_rule_follows_the_field_that_it_reads():
    rules = "loud(S, X) :- tool(S), name(S, N), X = upper(N).\ntop(X) :- root(S), name(S, X).\n"
    hand = Hand(PAGE, text=SHORT + rules).edit(fields.reshape, "tool_name", "title")
    assert hand.text.endswith(rules.replace("name(S, N)", "title(S, N)"))
    with pytest.raises(elog.UsageError, match="every field named `name`"):
        Hand(PAGE, text=SHORT + "any(X) :- name(_, X).").edit(fields.reshape, "tool_name", "title")


@pytest.mark.parametrize(("pattern", "key"), [("tool_name", "name"), ("price", "price"), ("size", "size")])
def test_removing(hand, pattern, key):
    wanted = hand.data()
    for tool in wanted["tool"]:
        del tool[key]
    assert hand.edit(fields.remove, pattern).data() == wanted


def test_a_range_stays_in_the_model(hand):
    text = hand.offers("tool", "Axe")["is the last"].script.text
    assert text == SHORT.replace('"li.tool")', '"li.tool") [-1]')


def test_a_condition_moves_just_its_field_to_rules(hand):
    hand.bench = hand.offers("price", "7")['does not say "7"']
    assert column(hand, "price") == [9, 5]
    assert "\nelse price(S, X) :- tool(S), " in hand.text
    assert hand.text.count(":-") == 2


def test_a_condition_is_about_the_element_of_an_attribute(hand):
    hand.bench = hand.offers("link", "Bolt")['has class="ad"']
    assert column(hand, "link") == ["/", "/b"]


def test_a_field_of_a_shared_name_keeps_its_key_when_it_becomes_a_rule(hand):
    hand.narrow("tool_name", "Axe")
    assert (hand.data()["name"], column(hand, "name")) == ("Tools", ["Saw", None])


def test_a_path_that_is_replaced_stays_as_a_comment(hand):
    assert column(hand.widen("tool_name", "new"), "name") == ["new", "old"]
    assert '    % was: "h2"\n    name: text = "u"       % its own\n' in hand.text


def test_a_missed_value_of_a_single_field_is_an_else():
    page = "<ul><li><b>Saw</b> <i>7</i><li><b>Axe</b> <em>5</em></ul>"
    text = '@model { tool+ = "//li" { name: text = "b"  price?: int = "i" } }'
    hand = Hand(page, text=text).widen("price", "5")
    assert hand.text == text.replace('"i"', '"i" else "em"')


@pytest.mark.parametrize(("path", "wider"), [('"//ul//a"', "Four"), ('css("ul a::attr(href)")', "/4")])
def test_a_list_is_narrowed_and_widened(path, wider):
    hand = Hand(RESULTS, text=f"@model {{ v+: text = {path} }} % mine\n")
    assert hand.widen("v", "Five").data()["v"][5:6] == [wider]
    assert f"% was: {path}" in hand.text
    assert len(hand.narrow("v", "Sale").data()["v"]) == 5


def test_a_generated_path_is_corrected_in_the_model():
    hand = Hand(RESULTS).name("One", "title").narrow("title", "Sale")
    assert ":-" not in hand.text


@pytest.mark.parametrize("path", ['"//h3"', '"//main/article/h3"'])
def test_a_list_with_a_path_goes_into_records(path):
    hand = Hand(SHOP, text=f"@model {{\n  title+: text = {path}  % mine\n}}\n").name("£12.99", "price")
    assert [record["title"] for record in hand.data()["product"]] == ["Tide Tables for Beginners", "Fifty Useful Knots"]
    assert path in hand.text
    assert "% mine" in hand.text


def test_the_replies_of_a_thread_keep_a_field_that_becomes_a_rule():
    page = "<ul><li><b>One</b><b>ad</b><ul><li><b>Two</b><b>ad</b></ul></ul>"
    hand = Hand(page, text='@model { post* = "//body/ul/li" { say*: text = "b"  reply*: ^post = "ul/li" } }')
    hand.bench = hand.offers("say", "ad")['does not say "ad"']
    assert hand.data() == {"post": [{"say": ["One"], "reply": [{"say": ["Two"], "reply": []}]}]}


TEXTS = st.sampled_from(["Tools", "Saw", "Axe", "7", "9", "5", "Acme", "Bolt", "new", "old", "30 x 40"])


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 20), TEXTS), min_size=1, max_size=4))
def test_any_gestures_leave_a_wrapper_that_runs_and_has_its_comments(gestures):
    hand = Hand(PAGE, text=SHORT)
    for number, (kind, choice, text) in enumerate(gestures):
        patterns = list(hand.bench.run.slots) or ["none"]
        pattern = patterns[choice % len(patterns)]
        with suppress(elog.UsageError):
            if kind == 0:
                hand.name(text, f"new{number}")
            elif kind < 3:
                (hand.narrow, hand.widen)[kind - 1](pattern, text)
            elif kind == 3:
                hand.bench = next(iter(hand.offers(pattern, text).values()), hand.bench)
            else:
                hand.edit(*((fields.remove, pattern), (fields.reshape, pattern, f"other{number}"))[kind - 4])
        hand.bench.check()
        assert set(comments_of(SHORT)) <= set(comments_of(hand.text))
