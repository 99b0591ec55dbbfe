import json

import pytest

import elog
from elog.engine.dom import parser

BOOK = 'book(S, X) :- root(_, S), subelem(S, css("article.product"), X).'
TITLE = 'title(S, X) :- book(S), subelem(S, "//h3", X).'


def test_a_new_rule_shows_its_count_its_coverage_and_its_first_instances(repl):
    assert "book: 3 instances\n" in repl(BOOK)
    shown = repl(TITLE)
    assert "title: 2 instances in 2 of 3 `book`" in shown
    assert "book 3  <h3> Fifty Useful Knots" in shown


def test_a_rule_that_finds_nothing_says_why(repl):
    assert "book: 0 instances" in repl(BOOK.replace("product", "prodct"))
    assert 'did you mean css("article.product")' in repl.errors


def test_a_new_rule_is_warned_about_but_not_for_being_unused(repl):
    repl("@model { book*: text }", BOOK, 'link(S, X) :- book(S), subelem(S, "//a", X), subatt(X, "href", Lone).')
    assert "lone-variable" in repl.errors
    assert "unused-rule" not in repl.errors
    assert "unused-rule" in repl(":check")


def test_statements_wait_for_the_rules_that_they_need(repl):
    repl("@model { book* { title?: text  price?: price } }", "first(X) :- title(X) [1].", TITLE)
    assert len(repl.session.build.pending) == 3
    assert not repl.ok
    repl("?- title(X).")
    assert "`title` cannot run yet" in repl.errors
    assert "title: 2 instances" in repl(BOOK)
    assert json.loads(repl(":show"))["book"][0] == {"title": "Tide Tables for Beginners"}
    assert "no rule fills `price` yet" in repl.errors
    repl('price(S, X) :- book(S), subelem(S, "//td", X) [-1].')
    assert repl.ok


def test_a_misspelt_built_in_waits_with_a_hint(repl):
    repl(BOOK.replace("subelem", "subelm"))
    assert "did you mean `subelem`?" in repl.errors


def test_an_imported_model_waits_too(repl, folder):
    (folder / "model.elog").write_text("@model { book*: text }")
    repl('@import "model.elog"')
    assert "pending: `@model` at model.elog:1:1" in repl.errors
    assert len(json.loads(repl(BOOK) and repl(":show"))["book"]) == 3


def test_a_parameter_waits_for_its_value(repl):
    repl("@param n", "twice(X) :- X = $n * 2.")
    assert len(repl.session.build.pending) == 2
    assert "42" in repl("@param n = 21", "twice")
    assert repl.session.draft.text.count("@param") == 1


def test_a_parameter_may_be_given_before_it_is_declared(make_repl):
    assert "42" in make_repl(params={"n": "21"})("@param n: int", "?- X = $n * 2.")


def test_a_second_model_replaces_the_first(repl):
    repl(BOOK, "@model { book*: text }", "@model { book* as items: text }")
    assert list(json.loads(repl(":show"))) == ["items"]


@pytest.mark.parametrize(
    "wrong",
    [
        "book(X) :- root(_, X).",
        "p(X) :- book(Y).",
        'p(X) :- book(S), subelem(S, "//[", X).',
        "p(X) :- book(X), not p(X).",
        "p(X :- .",
        '@import "missing.elog"',
        ":replace 1 book(S, X) :- root(_, S).",
        ":replace book",
        ":drop 9",
        ":drop",
        ":load missing.elog",
        ":load page.html",
        ":open missing.html",
        ":open ftp://files.example/",
        ":nonsense",
        ":s",
        ":edit",
        ":tree 99",
        ":adopt 1 name",
        ":help nonsense",
        "?- nonsense(X).",
        "?- book(X),",
        "?-",
        "//[",
        "a >",
    ],
)
def test_an_error_loses_nothing(repl, wrong):
    repl(BOOK)
    assert repl(wrong) == ""
    assert not repl.ok
    assert repl.session.draft.text == BOOK + "\n"
    assert "3 answers" in repl("?- book(X).")


def test_a_rule_past_a_limit_is_refused(make_repl):
    repl = make_repl(limits=elog.Limits(max_facts=50))
    repl("n(0).", "n(Y) :- n(X), Y = X + 1.")
    assert "more than 50 facts" in repl.errors
    assert "1 answer" in repl("?- n(X).")


def test_rules_that_cannot_run_on_the_page_can_be_dropped_one_by_one(make_repl, folder):
    (folder / "big.elog").write_text("".join(f'{name}(S, X) :- root(_, S), subelem(S, "//*", X).\n' for name in "ab"))
    repl = make_repl(limits=elog.Limits(max_facts=10))
    repl(":open page.html", ":load big.elog", ":drop a", ":drop b")
    assert repl.ok
    assert "the rules cannot run on this page" in repl.errors


def test_list_numbers_the_lines_that_messages_cite(shop):
    assert shop(":list title").startswith("13  title(S, X)")
    assert "<repl>:13" in shop(":why title")


@pytest.mark.parametrize("which", ["", "1 ", "book "])
def test_replace_keeps_the_place_and_reports_what_else_changed(repl, which):
    repl(BOOK, TITLE)
    better = BOOK.replace("product", "advert")
    repl(f":replace {which}" + better.replace(", subelem", ",\nsubelem"))
    assert repl.session.draft.text.replace(",\n", ", ") == f"{better}\n{TITLE}\n"
    assert "also changed: title 2 → 0" in repl.errors


def test_drop_undo_and_redo(repl):
    repl(BOOK, "% the heading", TITLE + " % beside", "p(1). p(2).")
    whole = repl.session.draft.text
    repl(":drop title")
    assert repl.session.draft.text == f"{BOOK}\np(1). p(2).\n"
    repl(":drop 1-2", ":undo", ":undo")
    assert repl.session.draft.text == whole
    repl(":redo", ":redo")
    assert repl.session.draft.text == ""
    repl(":redo")
    assert "nothing to redo" in repl.errors


def test_the_same_rule_is_not_added_twice(repl):
    repl(BOOK, BOOK.replace(", ", ","))
    assert len(repl.session.draft.statements) == 1


def test_a_large_page_is_parsed_once(make_repl, folder, monkeypatch):
    (folder / "large.html").write_text("<article class=product><h3>A title</h3><p>Some text</p></article>" * 16_000)
    parsed = []

    def parse_page(page, **options):
        parsed.append(len(page.content))
        return parser.parse_page(page, **options)

    monkeypatch.setattr("elog.wrappers.extraction.parse_page", parse_page)
    repl = make_repl()
    assert "title: 16,000 instances" in repl(":open large.html", BOOK, TITLE)
    repl("?- N = count{X : title(X)}.", "h1", ":why title", ":drop title", ":undo")
    assert repl.ok
    assert len([size for size in parsed if size > 1_000_000]) == 1
