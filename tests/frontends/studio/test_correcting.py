import pytest

import elog
from elog.frontends.studio import fields
from elog.frontends.studio.fields import Placement
from tests.frontends.studio.hand import Hand
from tests.support import REPO

SHOP = REPO / "examples/shop/page.html"
RESULTS = """<ul>
<li class="hit"><a href="/1">One</a> <i>1 kg</i></li><li class="hit ad"><a href="/x">Buy now</a> <i>0 kg</i></li>
<li class="hit"><a href="/2">Two</a> <i>2 kg</i></li><li class="hit ad"><a href="/y">Sale</a> <i>0 kg</i></li>
<li class="hit"><a href="/3">Three</a> <i>3 kg</i></li></ul>
<ol><li class="more"><a href="/4">Four</a> <i>4 kg</i></li><li class="more"><a href="/5">Five</a> <i>5 kg</i></li></ol>"""


def test_a_wrong_match_takes_its_like_with_it_and_a_missed_one_brings_its_like():
    hand = Hand(RESULTS).name("One", "title")
    assert hand.data()["title"] == ["One", "Buy now", "Two", "Sale", "Three"]
    assert hand.narrow("title", "Sale").data()["title"] == ["One", "Two", "Three"]
    assert hand.widen("title", "Five").data()["title"] == ["One", "Two", "Three", "Four", "Five"]


def test_a_value_outside_all_records_widens_the_record():
    hand = Hand(RESULTS).name("One", "title").name("1 kg", "weight").narrow("hit", "Sale").widen("title", "Four")
    assert [(hit["title"], hit["weight"][0]) for hit in hand.data()["hit"]] == [
        ("One", "1"),
        ("Two", "2"),
        ("Three", "3"),
        ("Four", "4"),
        ("Five", "5"),
    ]


@pytest.mark.parametrize(("rule", "wider"), [
    ('v(P, V) :- root(P),   subelem(P, "//ul//a", V)', "Four"),
    ('v(V) :- root(P), subelem(P, "//ul//a", V)', "Four"),
    ('v(S, X) :- root(S), subelem(S, "//ul//a/@href", X)', "/4"),
    ('v(S, X) :- root(S), subelem(S, "//ul//a", A), subatt(A, "href", X)', "/4"),
])  # fmt: skip
def test_a_written_selection_is_searched_for_anew_and_stays_as_a_comment(rule, wider):
    hand = Hand(RESULTS, text=f"@model {{ v+: text }}\n{rule}. % mine\n")
    assert len(hand.narrow("v", "Sale").data()["v"]) == 3
    assert hand.widen("v", "Five").data()["v"][3:4] == [wider]
    assert f"% {rule}. % mine\n" in hand.text
    assert len(hand.bench.script.rules("v")) == 1


def test_a_rule_that_does_more_than_select_gains_a_condition_or_a_neighbour():
    rule = 'v(S, X) :- root(S), subelem(S, "//ul//a", X), length(X) < 20'
    hand = Hand(RESULTS, text=f"@model {{ v+: text }}\n{rule}.\n").narrow("v", "Sale").widen("v", "Five")
    assert hand.data()["v"] == ["One", "Two", "Three", "Four", "Five"]
    assert f"\n{rule}, not " in hand.text


def film(*people):
    captions = ("Starring:", "Directed by:", "Produced by:")
    cells = (", ".join(f"<a href=/person/{name}>{name}</a>" for name in names.split()) for names in people)
    return "<table>" + "".join(f"<tr><td>{a}<td><font>{b}</font>" for a, b in zip(captions, cells, strict=True))


FILMS = film("Al Bo", "Cy Di", "Ed"), film("Fay", "Gus Hal Ida", "Jo Kit"), film("Lu Max Ned", "Oz", "Pat Quin")
UNSEEN = film("Rex Sam", "Tom Uma Val Wes", "Xan Yul")


@pytest.mark.parametrize(("page", "name"), [(0, "Cy"), (0, "Di"), (1, "Hal"), (2, "Oz")])
def test_a_list_under_a_caption_leaves_out_those_under_others(page, name):
    hand = Hand(*FILMS).turn_to(page).name(name, "director", place=Placement("all"))
    assert hand.data(UNSEEN) == {"director": ["Tom", "Uma", "Val", "Wes"]}


def test_what_the_rules_miss_on_other_pages_is_no_example():
    hand = Hand(*FILMS).name("Cy", "director").edit(fields.reshape, "director", "director", "+")
    assert hand.data(UNSEEN) == {"director": ["Tom"]}
    assert hand.widen("director", "Di").data(UNSEEN) == {"director": ["Tom", "Uma", "Val", "Wes"]}
    assert len(hand.bench.script.rules("director")) == 1


def test_a_second_item_of_its_list_makes_a_single_field_a_list():
    def named():
        return Hand(*FILMS).name("Cy", "director", place=Placement("one"))

    assert named().widen("director", "Di").data(UNSEEN) == {"director": ["Tom", "Uma", "Val", "Wes"]}
    assert named().widen("director", "Ed").data() == {"director": "Ed"}


def test_corrections_on_several_pages_all_hold():
    hand = Hand(*FILMS, text='@model { crew+: text = "//tr[2]//a[1]" }').widen("crew", "Di")
    hand.turn_to(1).widen("crew", "Kit")
    if hand.at("Fay") in hand.do(lambda bench: bench.nodes("crew")):
        hand.narrow("crew", "Fay")
    assert hand.data(UNSEEN) == {"crew": ["Tom", "Uma", "Val", "Wes", "Xan", "Yul"]}


def test_no_rule_leans_on_a_text_that_changes_from_page_to_page():
    page = "<p><a href=/>Home</a><table class=box><tr><th>No. {} <a href=/{team}>{team}</a><tr><td><a href=/x>Guard</a></table>"
    pages = [page.format(number, team=team) for number, team in ((20, "Owls"), (0, "Owls"), (8, "Bees"), (31, "Elks"))]
    assert Hand(*pages[:3]).name("Owls", "team").data(pages[3]) == {"team": "Elks"}


def test_a_list_is_found_in_its_box_though_another_page_writes_it_otherwise():
    page = "<div class=needs><{0}><li>{1}<li>Salt</{0}></div><div class=steps><ul><li>Boil<li>Eat</ul></div>".format
    hand = Hand(page("ol", "Leek"), page("ul", "Kale")).name("Leek", "need", place=Placement("all"))
    assert hand.data(page("ul", "Bean")) == {"need": ["Bean", "Salt"]}


def test_a_correction_that_was_undone_is_no_example():
    hand = Hand(RESULTS).name("One", "title")
    before = hand.bench
    hand.narrow("title", "Sale").bench = before
    assert len(hand.widen("title", "Five").data()["title"]) == 7


def test_a_wrong_value_on_a_page_that_has_none_makes_the_field_optional():
    pages = "<p class=note><b>Sale</b></p>", "<p class=note><b>New</b></p>", "<div class=ad><b>Buy</b></div>"
    hand = Hand(*pages, text='@model { tag: text = "//b" }').turn_to(2).narrow("tag", "Buy")
    assert [hand.data(page)["tag"] for page in pages] == ["Sale", "New", None]


def test_a_single_field_takes_the_right_value_instead():
    hand = Hand(SHOP).name("Fifty", "title").name("£2.50", "price").widen("price", "£12.99")
    assert [str(one["price"]["amount"]) for one in hand.data()["product"]] == ["12.99", "24.95"]
    assert hand.text.count("price(") == 1


def test_a_written_rule_that_is_replaced_stays_as_a_comment():
    rule = 'name(S, X) :- root(S),\n  subelem(S, "//h1", X).'
    hand = Hand("<h1>Shop</h1><h2>Kettle</h2>", text=f"@model {{ name: text }}\n{rule} % why\n").widen("name", "Kettle")
    assert hand.data() == {"name": "Kettle"}
    assert "% " + rule.replace("\n", "\n% ") + " % why\n" in hand.text


@pytest.mark.parametrize("second", ["<p class=sale>£7</p>", "<p class=price>£9</p><b class=now>£7</b>"])
def test_a_correction_on_another_page_keeps_the_first(second):
    pages = "<p>x</p><p class=price>£5</p>", f"<p>x</p><p>y</p><div>{second}</div>"
    hand = Hand(*pages).name("£5", "price").turn_to(1).widen("price", "£7")
    assert [hand.data(page)["price"]["amount"] for page in pages] == [5, 7]


def test_what_cannot_be_narrowed_says_why():
    hand = Hand("<h1>Only</h1><p>Other</p>").name("Only", "title")
    for text, why in (("Only", "the only `title`"), ("Other", "no `title`")):
        with pytest.raises(elog.UsageError, match=why):
            hand.narrow("title", text)


@pytest.mark.parametrize(("path", "pointed", "label", "kept"), [
    ("//td", "Postage", 'comes right after "Postage"', ["£2.50", "£1.80"]),
    ("//td", "Price", 'comes right before "Price"', ["£2.50", "£1.80"]),
    ("//article", "7 in stock", "does not contain <p.stock>", ["Gift cards from £10"]),
    ("//nav/a", "New", 'has class="tag"', ["New"]),
    ("//nav/a", "New", 'has not class="tag"', ["Home"]),
    ("//nav/a", "New", 'does not say "New"', ["Home"]),
    ("//article[1]//tr/*", "£2.50", "reads as price", ["£2.50", "£12.99"]),
    ("//td", "£12.99", "is among the first 2", ["£2.50", "£12.99"]),
    ("//nav/a", "Home", "is not the first", ["New"]),
])  # fmt: skip
def test_a_condition_by_pointing(path, pointed, label, kept):
    hand = Hand(SHOP, text=f'@model {{ v*: text }}\nv(P, V) :- root(P), subelem(P, "{path}", V).\n')
    assert elog.compile(hand.offers("v", pointed)[label].script.text).extract(SHOP).data["v"] == kept


def test_why_and_why_not_are_about_the_node_and_not_its_text():
    text = '@model { v*: text }\nv(S, X) :- root(S), subelem(S, "//p", X), below(X, "//main").\n'
    hand = Hand("<main><p>same</p></main><p>same</p><b>else</b>", text=text)
    assert hand.why("same").summary.startswith("v[0] is")
    assert hand.why("same", nth=1).culprit.text == 'below(X, "//main")'
    assert hand.why("else", "v").culprit.text == 'subelem(S, "//p", X)'
    assert hand.why("else").summary.startswith("no rule selects")
