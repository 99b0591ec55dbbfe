import json
import random
from decimal import Decimal

import pytest
from click.testing import CliRunner

import elog
from elog.engine.builtins.registry import Catalog
from elog.engine.syntax.parser import source_of
from elog.engine.syntax.printer import format_source
from elog.frontends.checker import check_source
from elog.frontends.cli import main
from elog.induction.rules.proposals import document_of
from elog.induction.templates.drafts import SuggestedDraft, try_draft
from elog.wrappers.ocer.learned import LearnedField, Selection
from tests.support import REPO

WORDS = "amber birch cedar delta ember fjord grove heron inlet jetty kelp larch maple north oaken pine".split()  # noqa: SIM905
MENU = "".join(f'<li><a href="/{word}">{word.title()} department</a></li>' for word in WORDS)
FILTERS = "".join(
    f'<li><a href="?colour={word}">{word}</a> <span>({n + 3})</span></li>' for n, word in enumerate(WORDS)
)


def framed(content):
    return f'<html lang="en"><title>Shop</title><nav><ul>{MENU}</ul></nav><ul class="facets">{FILTERS}</ul><div>{content}</div><footer><ul>{MENU}</ul></footer>'


def goods(seed, count):
    rng = random.Random(seed)
    return [
        (" ".join(rng.sample(WORDS, 3)).title(), f"/p/{seed}{n}", f"{rng.randint(2, 400)}.{n + 10}")
        for n in range(count)
    ]


def best(page, **options):
    """The best suggestion, once all of them have proved to be clean wrappers that give what they claim."""
    found = elog.suggest(page, **options)
    for suggestion in found:
        source = source_of(suggestion.source)
        assert not check_source(source, Catalog()).diagnostics
        assert format_source(source) == suggestion.source
        result = elog.compile(suggestion.source).extract(page)
        assert result.status == "success"
        if suggestion.template in ("table", "list"):
            assert len(*result.data.values()) == suggestion.records
    return found[0]


def data(suggestion, page):
    return elog.compile(suggestion.source).extract(page).data


LAYOUTS = {
    "cards": '<div class="card"><h3><a href="{1}">{0}</a></h3><span class="price">${2}</span></div>',
    "hashed classes": '<li class="css-1x9f3k2"><a class="css-8h2k1l0" href="{1}">{0}</a><div class="css-0p3m9z1">${2}</div></li>',
    "definitions": '<dt><a href="{1}">{0}</a></dt><dd>${2}</dd>',
    "headings": '<h2><a href="{1}">{0}</a></h2><p>${2}</p><hr>',
    "lines": '<a href="{1}">{0}</a> <i>${2}</i><br>',
}


def test_a_block_that_is_built_like_the_records_but_has_no_field_is_none_of_them():
    def every(path, key, **more):
        return LearnedField(key, key, rules=(Selection(f'subelem(S, "{path}", X)'),), **more)

    page = "<div>Sort by</div><div><h3>Lamp</h3><i>red</i></div><div><h3>Saw</h3></div>"
    item = every("//div", "item", type=None, repeated=True, fields=(every("i", "colour"), every("h3", "title")))
    doc = document_of(page)
    _, suggestion = try_draft(SuggestedDraft("list", (item,), 1.0, 3), doc, doc)
    assert data(suggestion, page)["item"] == [{"colour": "red", "title": "Lamp"}, {"colour": None, "title": "Saw"}]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_list_is_found_among_longer_menus_and_on_the_next_page(layout, seed):
    def page(items):
        return framed("".join(LAYOUTS[layout].format(*item) for item in items))

    suggestion, others = best(page(goods(seed, 5))), goods(seed + 50, 8)
    assert (suggestion.template, suggestion.records) == ("list", 5)
    assert data(suggestion, page(others))["item"] == [
        {"title": title, "link": link, "price": {"amount": Decimal(price), "currency": "USD"}}
        for title, link, price in others
    ]


def test_the_cells_of_a_grid_are_the_records_and_not_its_rows():
    cells = [f'<td><a href="{link}">{title}</a></td>' for title, link, _ in goods(1, 12)]
    page = framed("<table>" + "".join(f"<tr>{''.join(cells[n : n + 3])}</tr>" for n in range(0, 12, 3)) + "</table>")
    assert [item["title"] for item in data(best(page), page)["item"]] == [title for title, _, _ in goods(1, 12)]


def test_fields_are_named_by_microdata_captions_and_classes():
    page = framed("".join(
        f'<article><h2>{title}</h2><span itemprop="datePublished">2024-03-0{n + 1}</span><p><b>Page count:</b> {100 + n}</p>'
        f'<p class="book-card__author">{WORDS[n]}</p><ul>{"".join(f"<li class=tag>{w}</li>" for w in WORDS[n : 2 * n + 1])}</ul></article>'
        for n, (title, _, _) in enumerate(goods(2, 4))
    ))  # fmt: skip
    assert data(best(page), page)["item"][1] == {
        "title": goods(2, 4)[1][0], "date_published": "2024-03-02", "page_count": 101, "author": "birch", "tag": ["birch", "cedar"],
    }  # fmt: skip


def test_marked_words_and_raised_cents_stay_in_their_value():
    titles = ["<em>Blue</em> lamp", "Tall <em>blue</em> vase", "Rug in <em>blue</em>", "Navy chair"]
    page = "".join(f"<div><h3>{title}</h3><p>${n + 5}<sup>99</sup></p></div>" for n, title in enumerate(titles))
    assert data(best(page), page)["item"][1] == {
        "title": "Tall blue vase",
        "price": {"amount": Decimal("6.99"), "currency": "USD"},
    }


def test_a_table_is_read_by_its_headers_wherever_they_move():
    def page(order):
        rows = [
            ["Station", "Height (m)", 'Opened "{on}"', "Zip code"],
            *([f"<a href='/{w}'>{w}</a>", f"{n}.5", f"2020-01-0{n}", f"9021{n}"] for n, w in enumerate(WORDS[:4], 1)),
        ]
        lines = ["<tr>" + "".join(f"<t{'d' if n else 'h'}>{row[k]}" for k in order) for n, row in enumerate(rows)]
        return framed(f"<table>{''.join(lines[:3])}<tr><td colspan=4>Further north{''.join(lines[3:])}</table>")

    suggestion = best(page([0, 1, 2, 3]))
    assert (suggestion.template, suggestion.records) == ("table", 4)
    assert data(suggestion, page([3, 2, 0, 1]))["row"][0] == {
        "station": "amber", "station_link": "/amber", "height_m": 1.5, "opened_on": "2020-01-01", "zip_code": "90211",
    }  # fmt: skip


def test_a_product_in_json_ld_beats_the_list_of_related_ones():
    def page(name, price):
        stated = {
            "@type": "Product",
            "name": name,
            "sku": "0042",
            "brand": {"@type": "Brand", "name": "Lux"},
            "offers": {"@type": "Offer", "price": price, "priceCurrency": "EUR"},
        }
        cards = "".join(LAYOUTS["cards"].format(*item) for item in goods(3, 9))
        return framed(f'<script type="application/ld+json">{json.dumps(stated)}</script><h1>{name}</h1>{cards}')

    suggestion = best(page("Desk lamp", "24.90"))
    found = data(suggestion, page("Rug", "80.00"))
    assert (suggestion.template, found["name"], found["brand"], found["sku"], found["price"]["amount"]) == (
        "product",
        "Rug",
        "Lux",
        "0042",
        80,
    )


def test_a_plain_product_page_gives_the_current_price():
    page = framed('<h1>Desk lamp</h1><s>$30.00</s> <b class="price">$24.90</b><button>Add to cart</button>')
    suggestion = best(page)
    assert suggestion.fields == ("name", "price", "regular_price", "availability")
    assert data(suggestion, page)["price"] == {"amount": Decimal("24.90"), "currency": "USD"}


@pytest.mark.parametrize("template", ["product", "detail"])
def test_a_breadcrumb_within_an_item_is_not_its_name(template):
    page = """<div itemscope itemtype="http://schema.org/Product"><ol itemscope itemtype="http://schema.org/ItemList">
        <li itemprop="name">Home</ol><h1 itemprop="name">Lamp</h1>
        <p itemprop="offers" itemscope><meta itemprop="price" content="12.50">€12.50</div>"""
    assert data(best(page, template=template), page)["name"] == "Lamp"


def test_microdata_names_an_items_fields():
    page = '<div itemscope itemtype="https://schema.org/Book"><p itemprop="author" itemscope><i itemprop="name">Ann</i></p><h1 itemprop="name">Knots</h1><meta itemprop="numberOfPages" content="90"></div>'
    assert data(best(page), page) == {"name": "Knots", "number_of_pages": 90, "author": "Ann"}


def test_a_detail_page_is_read_by_its_captions():
    def page(title, facts):
        return framed(
            f"<h1>{title}</h1><dl>{''.join(f'<dt>{k}<dd>{v}' for k, v in facts.items())}</dl><p>Job code: {title[:2]}-1</p>"
        )

    suggestion = best(page("Baker", {"Town": "Graz", "Hours": "38", "Starts": "2025-03-01"}))
    assert suggestion.template == "detail"
    assert data(suggestion, page("Cook", {"Hours": "20", "Town": "Linz"})) == {
        "title": "Cook",
        "town": "Linz",
        "hours": 20,
        "starts": None,
        "job_code": "Co-1",
    }


@pytest.mark.parametrize("page", ["<p>.</p>", "<table><tr><th>a<th>b</table>", "<ul><li><li><li></ul>", "<div>" * 200])
def test_a_page_without_data_gets_no_suggestion(page):
    assert elog.suggest(page) == []


def test_a_pages_words_cannot_become_rules():
    page = (
        """<table><tr><th>a", X). evil(S, X) :- root(S<th>root<th>1 ''' \\<th>not</tr>"""
        + f"<tr><td>x{1}<td>y{1}<td>z{1}<td>w{1}"
        + "<tr><td>x2<td>y2<td>z2<td>w2</table>"
    )
    assert list(data(best(page, template="table"), page)["row"][1].values()) == ["x2", "y2", "z2", "w2"]


def test_the_command_lists_picks_and_says_when_nothing_fits(tmp_path):
    (page := tmp_path / "page.html").write_text(framed("".join(LAYOUTS["cards"].format(*item) for item in goods(1, 4))))

    def run(*flags):
        return CliRunner().invoke(main, ["suggest", str(page), *flags])

    assert run().stdout == elog.suggest(page)[0].source
    assert run("--list").stdout.startswith("1. list, 4 records: title, link, price\n")
    assert run("--pick", "9").exit_code == 2
    assert (run("--template", "table").exit_code, run("--template", "table").stdout) == (1, "")
    with pytest.raises(elog.UsageError, match="no template `grid`"):
        elog.suggest(page, template="grid")


def test_a_short_list_comes_before_its_page_s_bare_title():
    best = elog.suggest(REPO / "examples" / "repair" / "after" / "4.html")[0]
    assert (best.template, best.records) == ("list", 3)


FACTS = {"Author": "Ann Lee", "Pages": "312", "Format": "Paperback", "Year": "2019", "Language": "Welsh", "Shelf": "B4"}
REVIEWS = "".join(
    f"<div><b>{name}</b><p>{name} liked it for {price} reasons</p></div>" for name, _, price in goods(1, 60)
)


def facts(count, row="<p><b>{}:</b> {}</p>"):
    return "".join(row.format(*fact) for fact in list(FACTS.items())[:count])


def test_an_item_comes_before_its_reviews_but_reviews_alone_are_the_list():
    reviews = f"<h2>Customer reviews</h2><section>{REVIEWS}</section>"
    assert best(framed(f"<h1>The Heron</h1>{facts(3)}{reviews}")).template == "detail"
    assert best(framed(f"<h1>The Heron</h1>{reviews}")).records == 60


@pytest.mark.parametrize(
    "box",
    [
        f"<aside>{facts(6)}</aside>",
        f"<table>{facts(6, '<tr><td><b><small><font>{}</font></small></b><td>{}')}</table>",
        facts(6, "<p>&nbsp;{}: {}</p>"),
    ],
    ids=["side column", "nested markup", "non-breaking space"],
)
def test_captioned_facts_are_found(box):
    page = framed(f"<h1>The Heron</h1>{box}")
    assert data(best(page), page)["author"] == "Ann Lee"


def test_a_footer_s_captions_are_not_the_item_s():
    assert best(framed(f"<h1>The Heron</h1><div class='footer'>{facts(6)}</div>"), template="detail").fields == (
        "title",
    )


def test_a_list_longer_than_the_sample_is_read_in_full():
    page = framed("".join(LAYOUTS["cards"].format(*good) for good in goods(2, 450)))
    records = data(elog.suggest(page)[0], page)["item"]
    assert [record["title"] for record in records] == [name for name, *_ in goods(2, 450)]


def test_a_field_has_a_rule_only_where_a_path_will_not_do():
    card = '<div class="card"><h3><a href="/p/{0}">Lamp no. {0}</a></h3>{1}<p class="maker">Maker {0}</p></div>'.format
    source = best("".join(card(n, "") for n in range(4))).source
    assert ":-" not in source
    assert '/@href" [1]' in source
    page = "".join(card(n, '<p class="maker"></p>' * (n == 2)) for n in range(4))
    assert [one["maker"] for one in data(best(page), page)["item"]] == [f"Maker {n}" for n in range(4)]


def test_a_page_with_a_blank_title_is_of_another_kind():
    page = f"<h1>{{}}</h1>{facts(4)}".format
    wrapper = elog.compile(best(page("Kettle"), template="detail").source)
    assert [wrapper.extract(page(title)).status for title in ("Lamp", "")] == ["success", "failure"]
