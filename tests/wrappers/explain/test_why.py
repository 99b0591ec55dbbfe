"""Proofs."""

import pytest
from hypothesis import given, settings

import elog
from elog.engine.context import entered
from elog.engine.syntax import ast
from elog.engine.syntax.printer import show
from elog.wrappers import explain
from elog.wrappers.explain.proofs import Prover
from elog.wrappers.explain.queries import solutions, value_of
from tests.engine.runtime.test_against_naive import ARITIES, forests, programs
from tests.naive import Tree
from tests.support import REPO

SHOP = REPO / "examples/shop"


@pytest.fixture(scope="module")
def shop():
    return elog.load(SHOP / "shop.elog").extract(SHOP / "page.html")


@settings(max_examples=60)
@given(programs(), forests())
def test_every_fact_has_a_well_founded_proof_and_every_empty_relation_a_culprit(strata, forest):
    result = elog.compile(show(ast.Module(tuple(rule for rules in strata for rule in rules)))).extract(
        Tree(forest).html
    )
    extraction = result.trace()
    program, database = extraction.extractor.program, extraction.database
    with entered(extraction.context):
        prover = Prover(extraction)
        steps = {(name, fact): prover.derivation((name, fact)) for name in ARITIES for fact in database.facts(name)}
        for (name, fact), step in steps.items():
            rule = step.rule.rule
            assert (rule.relation, tuple(value_of(arg, step.row) for arg in rule.head)) == (name, fact)
            assert step.row in solutions(program, step.rule, rule.goals, database, {})
    proven = {("root", fact) for fact in database.facts("root")}
    while ready := {claim for claim, step in steps.items() if proven >= set(step.premises.values())} - proven:
        proven |= ready
    assert proven >= steps.keys()
    for name in ARITIES:
        for fact in list(database.facts(name))[-1:]:
            assert explain.why_fact(extraction, name, fact).lines
        answer = result.why_not(name)
        assert database.facts(name) or answer.culprit, str(answer)


def test_a_proof_gives_rules_source_lines_and_nodes(shop):
    text = str(shop.why("book[0].price"))
    assert 'book[0].price is <td> "£12.99" at page line 15' in text
    assert "shop.elog:15" in text and "shop.elog:12" in text
    assert "/html/body/main/article[1]/table/tbody/tr[2]/td, line 15" in text
    assert 'at distance 0: <th> "Price"' in text


@pytest.mark.parametrize(
    ("target", "path"),
    [("title", "book[0].title"), ("book.tag", "book[0].tag[0]"), ("book[1]", "book[1]"), ("science", "book[0].tag[1]"), ("useful", "book[1].title")],
)  # fmt: skip
def test_a_target_is_a_path_a_pattern_or_a_text(shop, target, path):
    assert shop.why(target).summary.startswith(f"{path} is ")


def test_why_of_a_missing_value_says_why_not(shop):
    assert shop.why("book[1].stock").culprit.text.startswith("subtext(")
    assert shop.why("book[2].title").culprit.text == 'contains(X, "//h3")'


@pytest.mark.parametrize(("target", "hint"), [("prise", "`price`"), ("book[1].prise", "`book[1].price`"), ("", "book")])
def test_a_wrong_target_gets_a_hint(shop, target, hint):
    for ask in (shop.why, shop.why_not):
        with pytest.raises(elog.UsageError) as raised:
            ask(target)
        assert hint in str(raised.value)


def test_negations_ranges_aggregates_and_given_facts_are_shown():
    rules = """@model { total: number }
        @relation rate(code, factor)
        skip("b").
        item(S, X) :- root(_, S), subelem(S, "//li", X), not skip(X) [1, 2].
        total(S, N) :- root(_, S), item(S, _), skip(_), rate("EUR", F), N = F * sum{X : item(S, X)}."""
    result = elog.compile(rules, relations={"rate": [("EUR", 2)]}).extract("<li>3<li>b<li>4<li>5")
    text = str(result.why("total"))
    for part in ("total is 14", 'sum over <li> "4"', "there is no such match", "[1, 2]", "stated at", '"EUR", "2"'):
        assert part in text


def test_a_proof_crosses_documents():
    rules = """@model { item*: text }
        item(S, X) :- root(_, S), subelem(S, "//b", X).
        next(S, U) :- root(_, S), subelem(S, "//a/@href", U), not last(S) [1].
        last(S) :- root(_, S), contains(S, "//hr").
        root(U, D) :- next(_, U), getDocument(U, D)."""
    pages = {"https://a.example/2": "<b>two</b><a href='3'>on</a>", "https://a.example/3": "<b>three</b><hr>"}
    result = elog.compile(rules).extract("<b>one</b><a href='2'>on</a>", "https://a.example/1", pages=pages)
    text = str(result.why("three"))
    assert text.count("getDocument(U, D)") == 2
    assert "https://a.example/3" in text and "the input" in text


def test_a_computed_value_is_proved_from_its_own_place():
    result = elog.compile('@model { v*: text } v(S, upper(X)) :- root(_, S), subelem(S, "//li", X).').extract(
        "<li>a<li>a"
    )
    assert "li[2]" in str(result.why("v[1]")) and "li[1]" in str(result.why("v[0]"))


@pytest.mark.parametrize("rules", ["n(0). n(M) :- n(K), K < 5000, M = K + 1.", "n(0). n(K + 1) :- n(K), K < 5000."])
def test_a_long_chain_is_folded(rules):
    answer = explain.why_fact(elog.compile(rules).extract("<p>").trace(), "n", (5000,))
    assert "… 4,995 more steps by the same rule" in str(answer)
    assert len(str(answer).splitlines()) < 50


def test_a_machine_of_many_rules_over_tokens_is_explained():
    states = 200
    rules = ['@model { v: text }  q0(X) :- root(_, S), token(S, X), tokenname(X, "<html>").']
    rules += [f"q{(n + 1) % states}(Y) :- q{n}(X), nexttoken(X, Y)." for n in range(states)]
    rules += [f'v(X) :- q{n}(X), X = "end".' for n in range(states)]
    result = elog.compile("\n".join(rules)).extract("<b>x</b>" * 1500 + "end")
    assert "… 4,501 more steps by 200 rules" in str(result.why("v"))
    assert result.why_not("v", text="x").culprit.text == 'X = "end"'


def test_why_fact_refuses_what_does_not_hold():
    with pytest.raises(elog.UsageError, match=r"n\(1\) does not hold"):
        explain.why_fact(elog.compile("n(0).").extract("<p>").trace(), "n", (1,))


def test_the_plan_shows_order_indexes_facts_and_time(shop):
    text = str(shop.plan())
    assert text.startswith("6 rules in 6 strata: 12 facts in ")
    assert "shop.elog:17, 3 facts" in text
    rules = "e(1, 2). e(2, 3). t(X, Y) :- e(X, Y). t(X, Z) :- t(X, Y), e(Y, Z). other(X) :- e(X, _)."
    text = str(explain.plan(elog.compile(rules).extract("<p>").trace(), "t"))
    assert "t (recursive)" in text and "index on argument 1 → Z" in text and "other" not in text


@pytest.mark.parametrize("test", ["not mark(_, _)", "count{M : mark(_, M), M != S} = 0"])
def test_what_held_within_one_document_is_still_proved(test):
    rules = f"""@model {{ item*: text }}
        mark(S, X) :- root(_, S), subelem(S, "//hr", X).
        item(S, X) :- root(_, S), subelem(S, "//b", X), {test}.
        root(U, D) :- root(_, S), subelem(S, "//a/@href", U), getDocument(U, D), contains(S, "//a"), item(S, _).
        root(U, D) :- mark(S, _), subelem(S, "//a/@href", U), getDocument(U, D)."""
    result = elog.compile(rules).extract(
        "<hr><a href=2>on</a>", "https://a.example/1", pages={"https://a.example/2": "<b>two</b>"}
    )
    assert "the input" in str(result.why("two"))


def test_a_proof_respects_an_alias():
    rules = 'c(X) :- label(X, "ul").  c(Z) :- c(X), Y = X, child(Y, Z).'
    extraction = elog.compile(rules).extract("<ul><li><b>deep</b></ul><ul><li><i>other</i></ul>").trace()
    (fact,) = (fact for fact in extraction.database.facts("c") if fact[0].html == "<b>deep</b>")
    assert "other" not in str(explain.why_fact(extraction, "c", fact))
