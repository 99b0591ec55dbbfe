from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elog import UsageError
from elog.frontends.studio import fields
from elog.frontends.studio.fields import Placement
from elog.frontends.studio.picks import Pick, suggested_name
from elog.io.inputs.files import read_labels
from tests.frontends.studio.hand import Hand
from tests.support import REPO

SHOP, WALKS = REPO / "examples/shop/page.html", REPO / "examples/learning"
ROWS = [("Oak", "tall", "1901"), ("Elm", "wide", "1950"), ("Ash", "thin", "1987"), ("Yew", "old", "1720")]
LAYOUTS = {
    "cards": "<div>%s</div>|<div class=card><h2>{0}</h2><p>{1}</p><i>{2}</i></div>",
    "table": "<table><tr><th>Tree<th>Look<th>Year%s</table>|<tr><td>{0}<td>{1}<td>{2}",
    "definitions": "<dl>%s</dl>|<dt>{0}<dd class=look>{1}<dd class=year>{2}",
    "two rows": "<table>%s</table>|<tr class=a><td><b>{0}</b><td>{1}<tr class=b><td colspan=2><i>{2}</i>",
    "lines": "<div>%s</div>|<a href=x>{0}</a> {1}<br><i>{2}</i><hr>",
}


def listing(layout, rows):
    frame, row = LAYOUTS[layout].split("|")
    return "<h1>Trees</h1>" + frame % "".join(row.format(*values) for values in rows) + "<p>The end</p>"


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=6)
@given(order=st.permutations(range(3)), row=st.integers(0, 3))
def test_three_clicks_in_any_order_make_records_that_hold_on_another_page(layout, order, row):
    hand, names = Hand(listing(layout, ROWS)), ("tree", "look", "year")
    for column in order:
        # A definition looks like a fact about one thing, until the user says that it is one of a list.
        is_told = layout == "definitions" and column == order[0] != 0
        hand.name(ROWS[row][column], names[column], place=Placement("all") if is_told else None)
    others = [("Fir", "green", "2001"), ("Bay", "small", "1999")]
    assert list(hand.data(listing(layout, others)).values()) == [
        [{"tree": a, "look": b, "year": int(c)} for a, b, c in others]
    ]


def test_one_click_gives_all_matches_and_a_second_the_records_with_their_types():
    hand = Hand(SHOP).name("Tide Tables for Beginners", "title")
    assert hand.data() == {"title": ["Tide Tables for Beginners", "Fifty Useful Knots"]}
    hand.name("£12.99", "price").name("Fifty", "link", attribute="href").name(
        "sea", "tag", place=Placement("all", "product")
    )
    assert hand.data()["product"][1] == {
        "title": "Fifty Useful Knots",
        "price": {"amount": Decimal("24.95"), "currency": "GBP"},
        "link": "https://books.example/catalogue/knots.html",
        "tag": ["sea"],
    }


def test_parts_of_a_text_and_a_field_that_some_records_lack():
    hand, facts = Hand(WALKS / "samples/1.html"), "6.5 km, from Eastwick"
    hand.name("Gull Point", "name").name(facts, "km", part="6.5").name(facts, "start", part="EASTWICK").name(
        "No dogs", "note"
    )
    assert hand.data(WALKS / "new/3.html")["walk"] == read_labels(WALKS / "new/3.json")["walk"]


def test_the_facts_of_a_detail_page_are_single_and_found_by_their_captions():
    page = "<h1>{}</h1><table>{}<tr><th>Brand</th><td>{}</td></tr><tr><th>Released</th><td>{}</td></tr></table>".format
    hand = (
        Hand(page("Kettle", "", "Altura", "3 May 2020"))
        .name("Altura", "brand")
        .name("3 May 2020", "day")
        .name("Kettle", "title")
    )
    other = page("Lamp", "<tr><th>Colour</th><td>red</td></tr>", "Borealis", "9 June 2021")
    assert hand.data(other) == {"brand": "Borealis", "day": "2021-06-09", "title": "Lamp"}


@pytest.mark.parametrize(("markup", "name"), [
    ("<p><b>List price:</b> V</p>", "list_price"), ("<p class=card__author>V</p>", "author"), ("<p itemprop=sku>V</p>", "sku"),
    ("<table><tr><th>A<th>Home town<tr><td>x<td>V</table>", "home_town"), ("<h2>V</h2>", "title"), ("<p>V</p>", "value"),
])  # fmt: skip
def test_the_page_suggests_a_name(markup, name):
    hand = Hand(markup)
    assert suggested_name(hand.bench.page, Pick(hand.at("V"))) == name


@pytest.mark.parametrize("rule", [
    'title(S,X):-root(S),subelem(S,"//h3",X).', 'title(S,X):-root(S),\n  subelem(S,"//main/article/h3",X). % mine', 'title(X):-root(S),subelem(S,"//h3",X).'
])  # fmt: skip
def test_a_written_rule_keeps_its_path_its_layout_and_its_comments(rule):
    hand = Hand(SHOP, text=f"% Books\n@model {{ title+: text }} % model\n\n% Headings\n{rule}\n").name(
        "£12.99", "price"
    )
    assert [record["title"] for record in hand.data()["product"]] == ["Tide Tables for Beginners", "Fifty Useful Knots"]
    for kept in ("% Books\n", " % model\n", "% Headings\ntitle(", rule[rule.index("subelem") :]):
        assert kept in hand.text


def test_rules_without_a_model_get_none():
    hand = Hand(
        SHOP, text='book(S, X) :- root(S), subelem(S, "//article[h3]", X).\nname(S, X) :- book(S), subelem(S, "h3", X).'
    )
    assert [book["price"][0][:6] for book in hand.name("£12.99", "price").data()["book"]] == ["£12.99", "£30.00"]


@pytest.mark.parametrize(
    ("name", "why"),
    [("Title", "small initial"), ("a b", "cannot name"), ("subelem", "word of the language"), ("title", "already")],
)
def test_a_bad_name_is_refused(name, why):
    with pytest.raises(UsageError, match=why):
        Hand(SHOP).name("Fifty", "title").name("£12.99", name)


def test_quotes_and_braces_of_a_page_stay_text_in_the_rules():
    page = """<p>x</p><p><b>It's {a}:</b> <i>one</i></p><p><b>"b" % c:</b> <i>two</i></p>"""
    assert Hand(page).name("one", "first").name("two", "second").data() == {"first": "one", "second": "two"}


def test_renaming_reshaping_and_removing_keep_the_comments():
    hand = Hand(SHOP, text="% kept\n").name("Fifty", "title").name("£12.99", "price")
    hand.edit(fields.reshape, "product", "book", "*").edit(fields.reshape, "price", "cost", "?", "text")
    assert hand.data()["book"][0] == {"title": "Tide Tables for Beginners", "cost": "£12.99"}
    assert hand.edit(fields.remove, "cost").data()["book"][0] == {"title": "Tide Tables for Beginners"}
    assert hand.edit(fields.remove, "title").text.strip() == "% kept"


def test_a_pattern_that_others_need_is_not_removed():
    hand = Hand(SHOP, text='@model { b*: text }\na(X) :- root(S), subelem(S, "//h3", X).\nb(X) :- a(X).\n')
    with pytest.raises(UsageError, match="`a` is still needed"):
        hand.edit(fields.remove, "a")


def test_a_plain_item_after_a_heading_is_one_of_a_list():
    page = "<h1>Soup</h1><ul><li>Leek<li>Salt<li>Water</ul>"
    assert Hand(page).name("Soup", "title").name("Salt", "need").data()["need"] == ["Leek", "Salt", "Water"]


def test_a_record_that_lacks_the_first_field_is_a_record_too():
    def table(*rows):
        return "<table><tr><th>No.<th>Player" + "".join(f"<tr><td>{number}<td>{name}" for number, name in rows)

    hand = Hand(table((47, "Al"), (39, "Bo"), ("", "Cy"), (4, "Di"), (8, "Ed"))).name("39", "number").name("Bo", "name")
    other = hand.data(table((1, "Fay"), ("", "Gus"), (3, "Hal"), (9, "Ida")))
    assert [one["name"] for one in other["item"]] == ["Fay", "Gus", "Hal", "Ida"]


def test_a_products_price_is_not_one_of_the_related_tiles():
    price = "<span class=price><span>£</span><span class=whole>{}</span></span>".format
    tiles = "".join(f"<li><h3>Chair {n}</h3>{price(n)}" for n in range(20, 26))
    page = f"<main><div><div><h1>Table</h1><p>Oak<div>{price(450)}</div></div></div></main><aside><ul>{tiles}</ul>"
    assert Hand(page).name("Table", "name").name("450", "cost").data()["cost"]["amount"] == 450


def test_records_that_unclosed_tags_nest_are_a_list():
    page = "".join(f"<font><b>Doc:</b> <a href=/{name}>{name}</a><br>" for name in ("Oak", "Elm", "Ash", "Yew", "Fir"))
    assert Hand(page).name("Elm", "tree").data() == {"tree": ["Oak", "Elm", "Ash", "Yew", "Fir"]}
