import pytest

import elog
from tests.support import data, errors

P = 'p(S, X) :- root(S), subelem(S, "//p", X).\n'


@pytest.mark.parametrize(
    ("rules", "code", "culprit", "words"),
    [
        ("p(X) :- root(X)", "syntax", "", "full stop"),
        ("p(X) :- root(X) leaf(X).", "syntax", "leaf", "comma"),
        ('p(X) :- contains(X, "a\\"b").', "syntax", "b", "raw"),
        ("@modle { }", "syntax", "@modle", "`@model`"),
        ("p(X) :- X.", "syntax", "X", "predicate"),
        ('p(X) :- root(S), subelm(S, "a", X).', "unknown-predicate", "subelm", "`subelem`"),
        ("p(Y) :- root(S), Y = lowr(S).", "unknown-function", "lowr", "`lower`"),
        ("p(N) :- N = cnt{X : root(X)}.", "unknown-function", "cnt", "`count`"),
        ("@param page = 1 p($pag).", "unknown-parameter", "$pag", "`page`"),
        (P + "@model { p: string }", "unknown-type", "string", "`text`"),
        (P + "@model { p { p*: p } }", "unknown-type", "p", "`^p`"),
        ("p(X) :- root(S), subelem(S, X).", "arity", "subelem(S, X)", "subelem(S, Path, X)"),
        (P + "p(X) :- root(X).", "arity", "p(X)", "one arity"),
        ("root(X) :- leaf(X).", "arity", "root(X)", "2 arguments"),
        ("label(X) :- root(X). q(X) :- label(X, a).", "arity", "label(X, a)", "elog.label"),
        ("p(S, Item) :- root(S), child(S, Itme).", "unsafe", "Item", "`Itme`"),
        ("p(_) :- root(S).", "unsafe", "_", "head"),
        ("p(S) :- root(S), not child(S, X).", "unsafe", "X", "`_`"),
        ("p(S) :- root(S), N > 1.", "unsafe", "N", "nothing binds"),
        (P + "n(S, N) :- N = count{X : p(S, X)}.", "unsafe", "S", "outside"),
        ('p(S, X) :- subelem(S, "a", X).', "binding-mode", "S", "root(_, S)"),
        ('p(X) :- subatt("a", "b", X).', "argument", '"a"', "variable"),
        ('p(X) :- root(X), before(X, X, "a", "near", 0).', "argument", '"near"', "whole number"),
        ("p(X) :- root(S), mention(S, prise, X).", "argument", "prise", "`price`"),
        ('p(X) :- root(X), X = re("a").', "argument", 're("a")', "contains"),
        ('p(X) :- root(S), subelem(S, "//a[", X).', "bad-path", '"//a["', "XPath"),
        ('p(X) :- root(S), subelem(S, "#main > .item", X).', "bad-path", '"#main > .item"', 'css("#main > .item")'),
        ('p(X) :- root(S), subelem(S, "//a[contans(., 1)]", X).', "bad-path", '"//a[contans(., 1)]"', "contans"),
        ('p(X) :- root(S), subelem(S, "//a[contains(.)]", X).', "bad-path", '"//a[contains(.)]"', "XPath"),
        ('p(X) :- root(S), subelem(S, "//a[@id=$x]", X).', "bad-path", '"//a[@id=$x]"', "concat"),
        ("""p(X) :- root(S), subelem(S, "doc('/etc/hosts')", X).""", "bad-path", None, "outside its page"),
        ("""p(X) :- root(S), subelem(S, "//a ! unparsed-text(@href)", X).""", "bad-path", None, "outside its page"),
        ('p(X) :- root(S), subelem(S, css("a >"), X).', "bad-path", 'css("a >")', "CSS"),
        ('p(X) :- root(S), subtext(S, re("(a"), X).', "bad-path", 're("(a")', "regular expression"),
        ('p(X) :- root(S), subtext(S, "((a{999}){999}){999}", X).', "bad-path", None, "repeat counts"),
        ('p(X) :- root(S), json(S, "a[", X).', "bad-path", "[", "JSON path"),
        ("p(X) :- leaf(X) [0].", "bad-range", "[0]", "from 1"),
        ("p(X) :- leaf(X) [3, 2].", "bad-range", "[3, 2]", "ends before"),
        ("a(X) :- leaf(X), not b(X). b(X) :- c(X). c(X) :- a(X).", "unstratified", "not b(X)", "a → b → c → a"),
        ("a(X) :- leaf(X), count{Y : a(Y)} > 1.", "unstratified", None, "aggregate: a → a"),
        ("a(X) :- leaf(X). a(Y) :- a(X), child(Y, X) [1].", "unstratified", "[1]", "merely binds"),
        (P + "root(U, D) :- p(U), count{X : p(X)} < 9, getDocument(U, D).", "unstratified", None, "across documents"),
        (P + "@model { pp: text }", "unfilled-field", "pp: text", "`p`"),
        (P + '@model { p as "_id": text }', "model", None, "reserved"),
        (P + "@model { p: text [min = 1] }", "model", "min = 1", "pattern"),
        (P + "@model { p* { p+: ^p } }", "model", None, "never ends"),
        (P + "@model { p* { p*: ^q } }", "model", "q", "not a record"),
        (P + "@model { p: text p: url }", "duplicate", "p: url", "twice"),
        ('@import "nowhere.elog" q(X) :- imported(X).', "import", None, "nowhere.elog"),
        ("@relation r(a)", "relation", None, "nothing fills"),
        ('@relation r(a) = csv("nowhere.csv")', "relation", None, "nowhere.csv"),
        ('@locale "klingon"', "argument", None, "language tag"),
        ('@param n: int = "x"', "argument", '"x"', "type int"),
        ("p(" + "f(" * 200 + "1" + ")" * 200 + ").", "syntax", None, "levels deep"),
    ],
)
def test_each_fault_is_named_and_pointed_at(rules, code, culprit, words):
    (error,) = errors(rules)
    assert error.code == code
    assert culprit in (None, error.span.text)
    assert words in f"{error.message} {error.hint}"


def test_all_errors_come_at_once_and_none_is_a_consequence():
    rules = """@model { title: txt  price: price  gone: text }
title(S, X) :- root(S) subelem(S, "h1", X).
price(S, X) :- title(S), subelem(S, "//[", X).
a(X) :- leaf(X), not a(X)
b(X, Y) :- prise(X).
c(X, Y) :- price(X).
"""
    assert [(error.span.line, error.code) for error in errors(rules)] == [
        (1, "unknown-type"),
        (1, "unfilled-field"),
        (2, "syntax"),
        (3, "bad-path"),
        (4, "syntax"),
        (5, "unknown-predicate"),
        (6, "unsafe"),
    ]


def test_an_error_shows_its_line_with_a_caret():
    assert str(errors(P + "q(X) :- pp(X).")[0]).splitlines() == [
        "<rules>:2:9: error[unknown-predicate]: no rule defines `pp`",
        "  2 | q(X) :- pp(X).",
        "    |         ^^",
        "  hint: did you mean `p`?",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_rule_file_reads_however_it_was_saved(tmp_path, encoding):
    (path := tmp_path / "w.elog").write_bytes('% Größe\r\nv("""é\r\nb""") :- root(_).\r\n'.encode(encoding))
    assert elog.load(path).extract("<p>").data == {"v": ["é\nb"]}


def test_imports_bring_rules_and_models_and_shadow_per_file(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/model.elog").write_text('@import "../main.elog" @model { label*: text  bold*: text }')
    (tmp_path / "lib/bold.elog").write_text("bold(X) :- area(S), child(S, X), label(X, b).")
    (main := tmp_path / "main.elog").write_text(
        """@import "lib/model.elog" @import "lib/bold.elog"
        area(X) :- elog.label(X, p).
        label(S, X) :- root(S), subelem(S, "//i", X)."""
    )
    assert elog.load(main).extract("<p><b>x</b><i>y</i>").data == {"label": ["y"], "bold": ["x"]}


def test_parameters_are_typed_and_can_build_paths():
    rules = '@param tag = "b" @param least: int  v(X) :- root(S), subelem(S, concat("//", $tag), X), X >= $least.'
    page = "<b>1</b><b>5</b><i>7</i>"
    assert data(rules, page, params={"least": "2"}) == {"v": ["5"]}
    wrapper = elog.compile(rules)
    assert wrapper.extract(page, params={"least": 0, "tag": "i"}).data == {"v": ["7"]}
    assert wrapper.extract(page, params={"least": 0, "tag": "["}).problems[0].code == "path"
    for params, words in (({}, "no default"), ({"lest": 1}, "`least`"), ({"least": 1.5}, "type int")):
        with pytest.raises(elog.UsageError, match=words):
            wrapper.extract(page, params=params)
