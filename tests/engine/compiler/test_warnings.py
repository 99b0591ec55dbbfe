import pytest

from elog.engine.builtins.registry import Catalog
from elog.engine.syntax.parser import source_of
from elog.frontends.checker import check_path, check_source
from tests.support import EXAMPLES

BOOK = 'book(S, X) :- root(_, S), subelem(S, "//li", X).\n'
MODEL = "@model { book*: text }\n" + BOOK


def found(rules):
    return check_source(source_of(rules), Catalog()).diagnostics


@pytest.mark.parametrize(
    ("rules", "code", "culprit", "words"),
    [
        (MODEL + "spare(X) :- book(X). spare(X) :- leaf(X).", "unused-rule", "spare", "@model"),
        (MODEL + 'bokk(S, X) :- root(S), subelem(S, "//p", X).', "unused-rule", "bokk", "`book`"),
        (MODEL + "loop(X) :- book(X). loop(Y) :- loop(X), child(X, Y).", "unused-rule", "loop", "no effect"),
        (MODEL + "@relation stock(id)", "unused-rule", "@relation stock(id)", "no effect"),
        (BOOK + "p(X) :- book(S, X).", "lone-variable", "S", "`_S`"),
        (BOOK + "p(Item) :- book(Item), child(Itme, _).", "lone-variable", "Itme", "`Item`"),
        ('p(S, item) :- root(S), subelem(S, "//h1", item).', "lower-case-variable", "item", "`Item`"),
        (BOOK + 'p(s, X) :- book(s), subelem(s, "b", X).', "lower-case-variable", "s", "`S`"),
        (BOOK + "@param page = 1", "unused-parameter", "@param page = 1", "$page"),
        ("p(Y) :- p(X), child(X, Y). q(X) :- p(X).", "never-holds", "p(X)", "starts from `root`"),
        (BOOK + "p(X) :- book(X), leaf(X), not leaf(X).", "never-holds", "not leaf(X)", "also requires"),
        (BOOK + "p(X) :- book(X), X != X.", "never-holds", "X != X", "itself"),
        (BOOK + "p(X) :- book(X), 1 > 2.", "never-holds", "1 > 2", "false"),
        (BOOK + 'p(X) :- book(X), X = "a", X = "b".', "never-holds", 'X = "b"', "several rules"),
        (BOOK + 'p(X) :- book(S, X), before(S, X, "//b", 3, 1).', "never-holds", None, "at least 3"),
        (BOOK + 'p(X) :- book(S), subatt(S, "@id", X).', "never-holds", '"@id"', '"id"'),
        (BOOK + "p(X) :- book(S), part(S, price, amout, X).", "never-holds", "amout", "`amount`"),
        (BOOK + 't(S, X) :- book(S), book(B), subelem(B, "b", X).', "unconnected", "t(S, X)", "start from `S`"),
        (BOOK + 't(S, X) :- book(S), root(R), subelem(R, "//b", X).', "unconnected", "t(S, X)", "every parent"),
        (r'@model { p*: text = "//p" / split("\n") }', "escape", r'"\n"', r're("\n")'),
        ('p(X) :- root(S), subelem(S, "div.price", X).', "css-as-xpath", '"div.price"', 'css("div.price")'),
        ('p(X) :- root(S), subelem(S, "//div.price/b", X).', "css-as-xpath", None, "has-class"),
        ('p(X) :- root(X), not contains(X, "ul > li").', "css-as-xpath", None, "comparison"),
        ('p(X) :- root(S), subelem(S, "a[href]", X).', "css-as-xpath", None, 'css("a[href]")'),
    ],
)  # fmt: skip
def test_each_slip_is_named_and_pointed_at(rules, code, culprit, words):
    (warning,) = found(rules)
    assert (warning.severity, warning.code) == ("warning", code)
    assert culprit in (None, warning.span.text)
    assert warning.hint and words in f"{warning.message} {warning.hint}"


@pytest.mark.parametrize(
    "rules",
    [
        BOOK + 'helper("a", "b", "c").',
        "@param page = 1",
        BOOK + "p(X) :- book(_Parent, X).",
        MODEL + 'next(S, X) :- root(S), subelem(S, "//a/@href", X) [1]. root(U, D) :- next(U), getDocument(U, D).',
        '@model { n: int } n(N) :- N = count{X : book(X), not ad(X)}. ad(X) :- book(X), contains(X, "b").\n' + BOOK,
        BOOK + 'lang(S, X) :- root(S), subelem(S, "//@lang", X). t(S, X) :- book(S), lang(X).',
        BOOK + 't(S, X) :- book(S), root(_Page), subelem(_Page, "//h1", X).',
        BOOK + 't(S, X) :- book(S), root(R), encloses(R, S), subelem(R, "//h1", X).',
        BOOK + "t(S, X) :- book(S), X = 1. u(S, N) :- book(S), N = count{B : book(B)}.",
        BOOK + "@param site = a t(S, X) :- book(S), X = $site.",
        BOOK + "pair(A, B) :- book(A), book(B). p(A) :- pair(A, B), precedes(A, B).",
        "item(S, X) :- root(S), label(X, li).",
        BOOK + 'p(X) :- book(S, X), before(S, X, "//b", 3, -1), not before(S, X, "//b", 3, 1).',
        BOOK + "p(X) :- book(S), subelem(S, \"//a[@href = 'see a.html'][b]/dc.title\", X), contains(X, css('a.b')).",
        'edge("a", "b"). path(X, Y) :- edge(X, Y). path(X, Z) :- path(X, Y), edge(Y, Z).',
    ],
)  # fmt: skip
def test_idioms_raise_no_alarm(rules):
    assert found(rules) == ()


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_are_clean(path):
    assert check_path(path, Catalog()).diagnostics == ()


CLASHING = '@model { book* = "a" { title: text = "b" else "c" / "d" else "e" }  author* = "f" { title: text = "g" } }\n'


@pytest.mark.parametrize(
    ("rules", "messages"),
    [
        ("", []),
        ("t(X) :- title(_, X).", ["`t` has no effect on the output"]),
        ("t(S, X) :- book(S), leaf(X), child(S, X). else t(S, X) :- book(S), child(S, X).", ["`t` has no effect on the output"]),
        ("title(S, X) :- leaf(S), child(S, X), leaf(Z).", ["`Z` is used only once"]),
    ],
)  # fmt: skip
def test_no_warning_is_about_a_rule_that_the_compiler_made(rules, messages):
    assert [one.message for one in found(CLASHING + rules)] == messages


def test_no_hint_offers_a_name_that_the_compiler_made():
    (error,) = found(CLASHING + "t(X) :- book_titel(_, X).")
    assert "book_title" not in (error.hint or "")
