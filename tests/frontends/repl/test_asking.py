import json

import pytest

from elog.engine.builtins.registry import Catalog
from elog.frontends.repl.commands.page import outline
from elog.frontends.repl.commands.table import COMMANDS, built_ins
from tests.support import REPO


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("?- book(B), not stock(B, _), title(B, T).", "<a> Fifty Useful Knots\n1 answer\n"),
        ("?- N = count{X : tag(X)}", "   N\n1  3\n1 answer\n"),
        ("?- link(_B, L), title(_B, re('Tide')).", "   L\n1  @href tide-tables.html\n1 answer\n"),
        ('?- title("Fifty Useful Knots").', "true\n"),
        ("?- not book(_).", "false\n"),
        ('?- X = "1", Y = 1. % a remark', '1  "1"  1\n1 answer\n'),
        ("?- book(X),\n   leaf(X).", "0 answers\n"),
        ("query(1). ?- query(X).", "1  1\n1 answer\n"),
    ],
)
def test_queries(shop, query, answer):
    assert shop(query).endswith(answer)
    assert shop.ok


def test_a_query_is_not_kept(shop):
    shop("?- book(X).")
    assert not shop.session.is_unsaved


def test_an_error_in_a_query_points_into_it(shop):
    shop("?- book(X), titel(X, Y).")
    assert "  1 | ?- book(X), titel(X, Y).\n    |             ^^^^^" in shop.errors


def test_without_a_page_facts_can_be_queried_and_paths_cannot(make_repl):
    repl = make_repl()
    assert "2 answers" in repl(
        "e(1, 2). e(2, 3).", "r(X, Y) :- e(X, Y).", "r(X, Z) :- r(X, Y), e(Y, Z).", "?- r(1, X)."
    )
    repl("//a")
    assert "no page is open" in repl.errors


@pytest.mark.parametrize(
    ("path", "last"),
    [
        ("//h3/a", "<a> Fifty Useful Knots"),
        ("(//h3)[1]", "<h3> Tide Tables for Beginners"),
        ("html/head/title", "<title> Harbour Books"),
        ("count(//h3)", "1  2"),
        ("h3 > a", "<a> Fifty Useful Knots"),
        (".advert", "<article.product.advert> Gift cards from £10"),
        ('a[href="/tag/new"]', "<a.tag> New"),
        ("tr:nth-child(1) td", "<td> £1.80"),
        ("img::attr(alt)", "@alt Sale"),
        ('css("nav a")', "<a.tag> New"),
        ('"//nav/a"', "<a.tag> New"),
        ('re("(\\d+) in")', "1  7"),
        (":css title", "<title> Harbour Books"),
        (":xpath //@lang", "@lang en-GB"),
        (":re Sold \\w+", "Sold out"),
        (":in book p.stock", "book 2  <p.stock> Sold out"),
    ],
)
def test_paths(shop, path, last):
    assert shop(path).splitlines()[-2].endswith(last)


@pytest.mark.parametrize("entry", ["article.prodct h3", ":in root article.prodct"])
def test_an_empty_path_gets_a_funnel(shop, entry):
    assert "✗ .prodct" in shop(entry)


def test_an_empty_regular_expression_is_explained(shop):
    assert shop(":re zebra") == "0 matches\n"
    assert "why not" in shop.errors


def test_why_takes_rows_places_and_patterns(shop):
    assert "Fifty Useful Knots" in shop("?- title(X).") and "Fifty" in shop(":why 2").splitlines()[0]
    assert "isPrice(X)" in shop(":why book[0].price")
    assert "/html/body/nav/a[2]" in shop("a.tag", ":why")


def test_why_not_and_plan(shop):
    assert "✗ subtext(" in shop(":whynot stock")
    assert "£2.50" in shop(':whynot price "£2.50"')
    assert '✗ contains(X, "//h9")' in shop('?- book(X), contains(X, "//h9").', ":whynot")
    assert "subatt" in shop(":plan link")


def test_show_gives_the_models_output(shop, folder):
    expected = json.loads((folder / "page.json").read_text(encoding="utf-8"))
    assert json.loads(shop(":show"))["book"] == expected["book"]


def test_open_takes_an_address_and_reads_again(repl, folder):
    (folder / "a page.html").write_text("<a href=x>one</a>")
    repl(
        ':open "a page.html" https://example.com/list/',
        "@model { u: url }",
        'u(S, X) :- root(_, S), subelem(S, "//a", X).',
    )
    (folder / "a page.html").write_text("<a href=y>two</a>")
    assert json.loads(repl(":open", ":show")) == {"u": "https://example.com/list/y"}


def test_tree_and_html(make_repl, parser):
    repl = make_repl(parser=parser)
    assert '<nav>\n  <a href="/"> Home\n' in repl(":open page.html", ":tree nav")
    assert "<em> Useful" in repl("//h3", ":tree 2")
    assert repl(":html //em") == "<em>Useful</em>\n"


def test_a_large_tree_is_folded_to_fit(repl, folder):
    (folder / "list.html").write_text("<div><ul>" + "<li class=item><b>one</b><i>two</i></li>" * 100)
    repl(":open list.html")
    doc = repl.session.opened.document
    lines = outline(doc, [doc.root], 12)
    assert len(lines) <= 12
    assert "… 98 more <li.item>" in [line.omission for line in lines]


def test_find_and_adopt(repl):
    assert repl(':find "7 in stock" "Sold out"').startswith("1  item(")
    assert "stock: 2 instances" in repl(":adopt 1 stock")
    repl('book(S, X) :- root(_, S), subelem(S, "//article[h3]", X).', ":find in book 7 in stock")
    assert "supply: 2 instances in 2 of 2 `book`" in repl(":adopt supply")
    repl(":find Tide Tabels for Beginners")
    assert "Tide Tables for Beginners" in repl.errors
    assert not repl.ok


@pytest.mark.parametrize(
    "entry",
    [
        "//p",
        "//@title",
        "?- root(_, S), subelem(S, '//p', X), Y = trim(X).",
        ":tree",
        ":html",
        "p.x",
        "v",
        ":show",
        ":why v",
        ":find bold",
    ],
)
def test_a_page_cannot_steer_the_terminal(repl, folder, entry):
    (folder / "odd.html").write_text(
        '<p class="a\x1b[2J" title="\x1b]0;t\x07">[red]bold[/red] \x1b[31m \x9b1m \u202e', encoding="utf-8"
    )
    shown = repl(":open odd.html", 'v(S, X) :- root(_, S), subelem(S, "//p", X).', entry) + repl.errors
    assert "[red]bold[/red]" in shown
    assert shown.replace("\n", "").isprintable()


def test_help_covers_commands_and_built_ins(repl):
    overview = repl(":help")
    assert all(one.usage in overview and one.summary for one in COMMANDS.values())
    assert "before(S, X, Path, Min, Max)" in repl(":help before")
    assert all(usage in repl(f":help {name}") for name, usage, _ in built_ins(Catalog()))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_is_in_the_manual(name):
    assert f"`{COMMANDS[name].usage}`" in (REPO / "docs" / "authoring.md").read_text(encoding="utf-8")
