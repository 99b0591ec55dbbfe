from decimal import Decimal

import pytest

import elog
from tests.support import data, problems

CARDS = "<b>stray</b><div><h3>A</h3><p><b>1</b><b>2</b></p></div><div><h3>B</h3></div>"
CARD = 'card(S, X) :- root(S), subelem(S, "//div", X).'


def run(rules, page=CARDS):
    return elog.compile(rules).extract(page)


@pytest.mark.parametrize(
    ("field", "expected", "wrong"),
    [
        ("n: int", [1, None], [("extra", "card[0].n"), ("missing", "card[1].n")]),
        ("n?: int", [1, None], [("extra", "card[0].n")]),
        ("n*: int", [[1, 2], []], []),
        ("n+: int", [[1, 2], []], [("missing", "card[1].n")]),
        ("n*: date", [[None, None], []], [("type", "card[0].n[0]"), ("type", "card[0].n[1]")]),
        ("n*: int [min = 2]", [[1, 2], []], [("constraint", "card[0].n[0]")]),
        ("n*: int [max = 1.5]", [[1, 2], []], [("constraint", "card[0].n[1]")]),
        ('n*: text [pattern = "[2-9]"]', [["1", "2"], []], [("constraint", "card[0].n[0]")]),
        ("n*: int [min_count = 1, max_count = 1]", [[1, 2], []], [("count", "card[0].n"), ("count", "card[1].n")]),
    ],
)
def test_cardinalities_and_constraints(field, expected, wrong):
    result = run(f'@model {{ card* {{ {field} }} }} {CARD} n(S, X) :- card(S), subelem(S, "//b", X).')
    assert [card["n"] for card in result.data["card"]] == expected
    assert (result.status, problems(result)) == ("failure" if wrong else "success", wrong)


def test_date_bounds():
    rules = '@model { d*: datetime [min = "2025-01-02", max = "2025-01-02"] } d(X) :- label(X, b).'
    result = run(rules, "<b>2025-01-01T23:00</b><b>2025-01-02T23:00+02:00</b><b>2025-01-03</b>")
    assert problems(result) == [("constraint", "d[0]"), ("constraint", "d[2]")]


def test_keys_follow_the_model_and_may_differ_from_patterns():
    rules = f"""@model {{ card* as "All cards" {{ heading as name: text }}  first as name: text }} {CARD}
        first(S, X) :- root(S), subelem(S, "//b", X) [1].
        heading(S, X) :- card(S), subelem(S, "h3", X)."""
    assert list(data(rules, CARDS).items()) == [("All cards", [{"name": "A"}, {"name": "B"}]), ("name", "stray")]


def test_patterns_outside_the_model_pass_their_children_up():
    rules = f"""@model {{ card* {{ n*: int  m*: int }}  heading*: text }} {CARD}
        box(S, X) :- card(S), subelem(S, "p", X).
        n(S, X) :- box(S), subelem(S, "b", X).
        paragraph(X) :- label(X, p).
        m(S, X) :- paragraph(S), subelem(S, "b", X).
        heading(S, X) :- card(S), subelem(S, "h3", X)."""
    assert data(rules, CARDS) == {"card": [{"n": [1, 2], "m": [1, 2]}, {"n": [], "m": []}], "heading": ["A", "B"]}


def test_one_pattern_at_two_levels():
    rules = f"""@model {{ b*: text  card* {{ b*: text }} }} {CARD}
        b(S, X) :- root(S), subelem(S, "//body/b", X).
        b(S, X) :- card(S), subelem(S, "//b", X)."""
    assert data(rules, CARDS) == {"b": ["stray"], "card": [{"b": ["1", "2"]}, {"b": []}]}


def test_an_instance_without_a_parent_is_reported():
    result = run(f"@model {{ card* {{ n*: text }} }} {CARD} n(X) :- label(X, b).")
    assert result.data == {"card": [{"n": ["1", "2"]}, {"n": []}]}
    assert (result.status, problems(result)) == ("failure", [("orphan", "n")])
    assert '"stray"' in result.problems[0].message


def test_monadic_heads_nest_in_runs_spans_and_json(parser):
    rules = """@model { entry* { word*: text }  pair* { digit*: int }  offer* { price: int } }
        entry(X) :- root(S), subsq(S, "//dl", "dt", X).
        word(X) :- root(S), subelem(S, "//dd | //dt/@id", X).
        pair(X) :- root(S), subtext(S, "\\d-\\d", X).
        digit(X) :- root(S), subtext(S, "\\d", X).
        offer(X) :- label(S, script), json(S, "offers", X).
        price(X) :- label(S, script), json(S, "..price", X)."""
    page = (
        '<dl><dt id=i>a<dd>b<dt>c<dd>d</dd><dd>e</dl>1-2 3-4<script>{"offers": [{"price": 5}, {"price": 6}]}</script>'
    )
    assert data(rules, page, parser=parser) == {
        "entry": [{"word": ["i", "b"]}, {"word": ["d", "e"]}],
        "pair": [{"digit": [1, 2]}, {"digit": [3, 4]}],
        "offer": [{"price": 5}, {"price": 6}],
    }


THREAD = "<div><b>a</b><div><b>b</b><div><b>c</b></div></div><div><b>d</b></div></div><div><b>e</b></div>"


def outline(comments):
    return "".join(c["name"] + (f"({outline(c['replies'])})" if c["replies"] else "") for c in comments)


@pytest.mark.parametrize(
    ("reply", "rules"),
    [
        ("comment", "comment(X) :- label(X, div). name(X) :- label(X, b)."),
        (
            "comment",
            """comment(S, X) :- root(S), subelem(S, "//div", X). name(S, X) :- comment(S), subelem(S, "//b", X).
            comment(S, X) :- comment(S), subelem(S, "//div", X).""",
        ),
        (
            "reply",
            """comment(S, X) :- root(S), subelem(S, "//div", X). name(S, X) :- comment(S), subelem(S, "//b", X).
            reply(S, X) :- comment(S), subelem(S, "//div", X).""",
        ),
        (
            "reply",
            """comment(S, X) :- root(S), subelem(S, "//body/div", X). name(X) :- label(X, b).
            reply(S, X) :- label(S, div), subelem(S, "div", X).""",
        ),
    ],
)
def test_in_a_thread_an_instance_nests_only_under_its_innermost_parent(reply, rules):
    model = f"@model {{ comment* {{ name: text  {reply}* as replies: ^comment }} }}"
    assert outline(data(model + rules, THREAD)["comment"]) == "a(b(c)d)e"


def test_a_flat_thread_is_joined_by_ids():
    rules = """@model { comment* { name: text  reply* as replies: ^comment } }
        comment(S, X) :- root(S), subelem(S, "//p", X).
        name(S, S) :- comment(S).
        reply(S, X) :- comment(S), subatt(S, id, I), comment(X), subatt(X, to, T), text(I) = text(T)."""
    assert outline(data(rules, "<p id=2 to=1>b<p id=1>a<p id=3 to=2>c<p id=4>d")["comment"]) == "a(b(c))d"
    assert problems(run(rules, "<p id=2 to=1>b<p id=1 to=2>a")) == [("orphan", "comment")]


def test_a_thread_past_its_depth_is_refused():
    rules = "@model { c* { c* as more: ^c } } c(X) :- label(X, div)."
    assert run(rules, "<div>" * 200).status == "success"
    assert "200 deep" in run(rules, "<div>" * 300).problems[0].message


def test_without_a_model_every_pattern_is_a_list():
    rules = f"""{CARD} wanted("A").
        heading(S, X) :- card(S), subelem(S, "h3", X).
        size(S, length(X)) :- heading(S, X).
        bold(X) :- card(S), subelem(S, "//b", X).
        leafy(X) :- leaf(X), wanted(X)."""
    assert data(rules, CARDS) == {
        "card": [{"heading": ["A"], "size": [1], "bold": ["1", "2"]}, {"heading": ["B"], "size": [1], "bold": []}],
        "leafy": ["A"],
    }


def test_without_a_model_a_chain_is_one_flat_list():
    rules = 'step(S, X) :- root(S), subelem(S, "//li[1]", X). step(S, X) :- step(S), nextsibling(S, X).'
    assert data(rules, "<ul>" + "<li>x" * 3000) == {"step": ["x"] * 3000}


def test_the_locale_comes_from_the_field_the_wrapper_or_the_page():
    rules = '@model { a: price  a as b: price [locale = "en", currency = "CAD"] } a(X) :- label(X, p).'
    page = "<html lang=de><p>1,679 $"
    assert data(rules, page) == {
        "a": {"amount": Decimal("1.679"), "currency": "USD"},
        "b": {"amount": 1679, "currency": "CAD"},
    }
    assert data(f'@locale "en-AU" {rules}', page)["a"] == {"amount": 1679, "currency": "AUD"}


def test_problems_are_capped_and_counted():
    result = run("@model { n*: int } n(X) :- label(X, p).", "<p>x" * 250)
    assert (len(result.problems), result.problems[-1].message) == (101, "and 150 more problems")
