import tracemalloc

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import elog
from elog.frontends.cli import main
from elog.induction.rules import marks
from elog.induction.rules.marks import Mark
from elog.induction.rules.outline import TEXT, TOP, Outline, members
from elog.induction.rules.proposals import Proposal, document_of
from elog.induction.rules.traits import Trait, nodes_with
from tests.support import REPO

SHOP = REPO / "examples/shop/page.html"


def extracted(proposal, page, **options):
    return elog.compile(f"@model {{ item*: text }} {proposal.rule}", **options).extract(page).data["item"]


def best(page, *texts, **options):
    proposal = elog.find(page, *texts, **options)[0]
    assert extracted(proposal, page, **options) == list(proposal.values)
    return proposal


def cards(card):
    return "<h1>Shop</h1><p>Welcome</p><div>" + "".join(card.replace("#", str(n)) for n in range(4)) + "</div>"


@pytest.mark.parametrize(
    ("page", "text", "rule_has", "count"),
    [
        (cards('<div><span class="css-1x9k2f price">#.99</span><span>left</span></div>'), "1.99", "span.price", 4),
        (
            cards('<div><b class="Card_name__x7Yq2">Lamp #</b><b class="sc-bdVaJa">x#</b></div>'),
            "Lamp 2",
            "'Card_name'",
            4,
        ),
        (cards('<div><i itemprop="sku">A#</i><i>B#</i></div>'), "A0", "@itemprop='sku'", 4),
        (cards('<div><a class="more" href="/p/#">more</a></div>'), "/p/3", 'subatt(E, "href", X)', 4),
        (cards("<div><p class=s>Only # left in stock</p></div>"), "2", "subtext", 4),
        (
            "<table><tr><th>Colour</th><td>Red</td></tr></table><table class=x><tr><td>a<td>b</table>",
            "Red",
            "Colour",
            1,
        ),
        ("<p><b>ISBN:</b> 978 <b>Pages:</b> 300</p><div>Other</div>", "300", "Pages:", 1),
        ('<div><p id="total">12</p></div><p>7</p>', "12", "#total", 1),
        (
            '<script type="application/ld+json">{"@type": "Book", "author": {"name": "Mo"}}</script>',
            "Mo",
            "author.name",
            1,
        ),
    ],
)
def test_the_best_rule_leans_on_what_lasts(page, text, rule_has, count, parser):
    proposal = best(page, text, parser=parser)
    assert rule_has in proposal.rule
    assert len(proposal.values) == count


def test_position_is_the_last_resort():
    page = "<table>" + "".join(f"<tr><td>a{n}</td><td>b{n}</td></tr>" for n in range(5)) + "</table>"
    assert any(proposal.values == ("b0", "b1", "b2", "b3", "b4") for proposal in elog.find(page, "b1", "b3"))


def test_a_rule_outlives_a_new_build_of_the_site():
    def page(build, banner):
        card = f'<li class="css-{build}"><h3 class="title t-{build}">Lamp #</h3><h3>Sold</h3></li>'
        return f'<body>{banner}<ul id="list-{build}">{"".join(card.replace("#", str(n)) for n in range(3))}</ul>'

    proposal = best(page("1q2w3e", ""), "Lamp 1")
    assert extracted(proposal, page("9z8y7x", "<ul><li><h3>Sale</h3></ul>")) == ["Lamp 0", "Lamp 1", "Lamp 2"]


@pytest.mark.parametrize(
    "name", ["css-1q2w3e", "sc-bdVaJa", "x1y2z3", "item-48213", "kXyZaB", "_3fK9a", "jsx-2947163892"]
)
def test_generated_names(name):
    assert marks.is_generated(name)


@pytest.mark.parametrize("name", ["price", "productTitle", "col2", "h1", "ISBN", "main-nav", "lblPrice", "größe"])
def test_names_that_people_chose(name):
    assert not marks.is_generated(name)


def test_a_text_that_is_not_there_gets_the_nearest():
    with pytest.raises(elog.UsageError, match='nearest text is "Stainless kettle"'):
        elog.find("<p>Our Stainless kettle is back</p>", "Stainles ketle")


def test_the_command_prints_rules_that_run():
    def find(*args):
        return CliRunner().invoke(main, ["find", str(SHOP), *args], catch_exceptions=False)

    title = elog.load(SHOP.with_name("shop.elog")).extract(SHOP).data["book"]
    printed = find(title[0]["title"], "--name", "title", "--limit", "1").stdout
    assert elog.compile(printed).extract(SHOP).data["title"] == [book["title"] for book in title]
    assert find("no such words anywhere").exit_code == 2
    assert find("a", "--name", "x). y(").exit_code == 2


AWKWARD = st.text("ab '\"\\{}[]()%:.$é\xa0", min_size=1, max_size=8)


@settings(max_examples=60)
@given(AWKWARD, AWKWARD)
def test_a_pages_text_stays_text_in_a_rule(caption, name):
    name = name.replace('"', "&quot;")
    page = (
        f'<div><b>{caption}:</b><i class="{name}" data-x="{name}">{caption} = 42 {caption}</i></div><p><i>7</i><i>8</i>'
    )
    for proposal in elog.find(page, "42"):
        assert "42" in extracted(proposal, page)


def test_the_nodes_beside_a_text_take_memory_in_step_with_the_page():
    page = Outline(document_of("<b>Price</b>" + "<p>1</p>" * 15_000))
    tracemalloc.start()
    try:
        mask = nodes_with(page, Trait("before", 0, Mark(TEXT, "text", "", "Price")), (TOP,))
        assert tracemalloc.get_traced_memory()[1] < 15_000_000
    finally:
        tracemalloc.stop()
    assert [page.tag[node] for node in members(mask)] == ["p", TEXT]


@pytest.mark.parametrize("level", range(1, 6))
def test_the_nodes_at_a_depth_below_some_scopes(level):
    page = Outline(document_of(SHOP))
    scopes = tuple(range(1, len(page), 7))
    below = {n for s in scopes for n in range(s, page.end[s]) if page.depth[n] == page.depth[s] + level}
    assert below and set(members(nodes_with(page, Trait("depth", level, Mark("", "tag")), scopes))) == below


def test_a_proposal_has_its_short_form_where_it_fits():
    page = '<p><a class="item" href="/1">One</a> <a class="item" href="/2">Two</a></p><b>Price:</b> 9 <b>Size:</b> 4'
    for text in ("One", "/2", "9"):
        for proposal in (one for one in elog.find(page, text) if one.path):
            values = elog.compile(f"@model {{ v*: text = {proposal.path} }}").extract(page).data["v"]
            assert tuple(values) == proposal.values
    assert elog.find(page, "/2", "/1")[0].path == 'css("a.item::attr(href)")'
    assert Proposal('v(S, X) :- root(S), subelem(S, "b", X), isPrice(X).', ()).path is None
