from decimal import Decimal
from itertools import permutations

import pytest

import elog
from tests.support import data, problems, values

LIST = "<ul><li>a</li><li>b</li><li>c</li><li>d</li></ul><ul><li>e</li><li>f</li></ul>"


@pytest.mark.parametrize(
    ("window", "expected"),
    [
        ("[1]", ["a", "e"]),
        ("[-1]", ["d", "f"]),
        ("[2, 3]", ["bc", "f"]),
        ("[2, -1]", ["bcd", "f"]),
        ("[-3, -2]", ["bc", "e"]),
        ("[5]", ["", ""]),
    ],
)
def test_a_range_counts_under_each_parent(window, expected):
    rules = f"""@model {{ list* {{ item*: text }} }}
        list(S, X) :- root(S), subelem(S, "//ul", X).
        item(S, X) :- list(S), subelem(S, "li", X) {window}."""
    assert ["".join(one["item"]) for one in data(rules, LIST)["list"]] == expected


def test_a_monadic_range_counts_over_the_document():
    assert data('item(X) :- label(X, "li") [4, 5].', LIST) == {"item": ["d", "e"]}


def test_a_recursive_rule_may_have_a_range_if_it_only_binds_the_parent():
    rules = """@model { step*: text }
        step(S, X) :- root(S), subelem(S, "(//li)[1]", X).
        step(S, X) :- step(_, S), subelem(S, "following-sibling::li", X) [2]."""
    assert data(rules, LIST) == {"step": ["a", "c"]}


def test_alternatives_merge_in_document_order():
    rules = """v(S, X) <- root(S), subelem(S, "//li[2]", X).
               v(S, X) ← root(S), subelem(S, "//li[position() < 3]", X)."""
    assert data(rules, LIST) == {"v": ["a", "b", "e", "f"]}


def test_equal_texts_in_two_places_are_two_objects(parser):
    page = "<p>x<br>x<br>x</p><p title=x>x x</p>"
    assert values('subelem(S, "//p[1]/text()", X)', page, parser=parser) == ["x"] * 3
    assert values('subtext(S, re("x"), X)', page, parser=parser) == ["x"] * 5
    assert values('subelem(S, "//p | //p/@title | //body", P), subtext(P, "x", X)', page, parser=parser) == ["x"] * 6


def test_ordinary_relations_of_any_arity():
    rules = """@model { far*: text  flagged: bool }
        edge(a, b, 1). edge(b, c, 2). edge(c, d, 4). switch.
        path(X, Y, N) :- edge(X, Y, N).
        path(X, Z, N + M) :- path(X, Y, N), edge(Y, Z, M).
        far(Y) :- path(a, Y, N), N >= 3.
        flagged(true) :- switch."""
    assert data(rules, "<p>") == {"far": ["c", "d"], "flagged": True}


def test_plain_values_join_with_objects_by_text():
    rules = """@model { known*: text  unknown*: text  named*: text }
        wanted("b"). wanted("f"). wanted("z").
        item(X) :- label(X, li).
        known(X) :- item(X), wanted(X).
        unknown(N) :- wanted(N), not item(N).
        named(X) :- item(X), wanted(K), K = lower(X)."""
    assert data(rules, LIST) == {"known": ["b", "f"], "unknown": ["z"], "named": ["b", "f"]}


@pytest.mark.parametrize("body", list(permutations(['subelem(S, "//li", A)', "X = upper(A)", 'X = "B"', 'A = "b"'])))
def test_equals_means_the_same_wherever_it_stands(body):
    assert values(", ".join(body), LIST) == ["B"]


def test_computed_values_keep_their_order_and_their_number():
    page = "<b>x3</b><b>x1</b><b>x3</b>"
    assert values('subelem(S, "//b", B), X = replace(B, "x", "")', page, "int") == [3, 1, 3]
    assert data('v(S, upper(B)) :- root(S), subelem(S, "//b", B) [2, 3].', page) == {"v": ["X1", "X3"]}


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("X > 10", ["$1,200.00", "11"]),
        ("X <= 9.5", ["9"]),
        ("X = 9", ["9"]),
        ('X < "a"', ["9", "$1,200.00", "11"]),
        ("X * 2 - 1 = 21", ["11"]),
        ("1 / (X - 9) > 0", ["$1,200.00", "11"]),
    ],
)
def test_comparisons_read_numbers_from_the_page(test, expected):
    assert values(f'subelem(S, "//b", X), {test}', "<b>9</b><b>$1,200.00</b><b>11</b><b>none</b>") == expected


@pytest.mark.parametrize(
    ("aggregate", "expected"),
    [
        ("count{P : price(P)}", 4),
        ("count{text(P) : price(P)}", 3),
        ("sum{P : price(P)}", Decimal("20.50")),
        ("sum{amount(P) : price(P)}", Decimal("20.50")),
        ("sum{N : stock(_, N)}", 4),
        ("avg{N : stock(_, N)}", 2),
        ("min{P : price(P)}", 5),
        ("max{P : price(P)}", Decimal("10.50")),
        ("max{K : stock(K, _)}", "b"),
        ('join{P, "|" : price(P)}', "$5|$10.50|$5|gone"),
        ('count{P : price(P), P = "never"}', 0),
    ],
)
def test_aggregates(aggregate, expected):
    rules = f"stock(a, 2). stock(b, 2). price(X) :- label(X, b). v(V) :- root(_), V = {aggregate}."
    assert data(rules, "<b>$5</b><b>$10.50</b><b>$5</b><b>gone</b>")["v"] == [expected]


PRICES = """@model { v?: text }
    cell(S, X) :- root(S), subelem(S, "//b", X).
    price(S, amount(X)) :- cell(S, X).
    checked(S, amount(X)) :- cell(S, X), isPrice(X).
    first(S, amount(X)) :- cell(S, X) [1, 2].
    copied(S, V) :- price(S, V), V > 1.
    copied(S, V) :- price(S, V), V < 100.
    doubled(S, 2 * V) :- copied(S, V).
    subtotal(S, N) :- cell(S, X), N = sum{Y : subelem(X, "text()", Y)}.
    v(S, V) :- root(S), """


@pytest.mark.parametrize(
    ("body", "page", "expected"),
    [
        ("V = sum{N : price(S, N)}", "$10|$5|$10", "25"),
        ("V = sum{N : price(_, N)}", "$10|$5|$10|gone", "25"),
        ("V = avg{N : price(S, N)}", "$10|$4|$10", "8"),
        ("V = sum{N : first(S, N)}", "$10|$10|$10", "20"),
        ("V = sum{N : doubled(S, N)}", "$10|$5|$10", "50"),
        ("V = sum{N : price(S, N), copied(S, N)}", "$10|$5|$10", "25"),
        ("V = sum{N : subtotal(S, N)}", "$10|$5|$10", "25"),
        ("V = join{N : price(S, N)}", "$10|$5|$10", "10 5 10"),
        ("V = join{N : copied(S, N)}", "$10|$5|$10", "5 10"),
        ("V = count{N : price(S, N)}", "$10|$5|$10", "2"),
        ('V = join{X, "," : cell(S, X)}', " |a| |b", "a,b"),
        ("V = sum{N : checked(S, N)}", "$10|SKU 55", "10"),
        ("V = sum{amount(X) : cell(S, X), isPrice(X)}", "$10|SKU 55", "10"),
        ('V = sum{X : cell(S, X), currency(X) = "EUR"}', "€10|¥500|€5", "15"),
        ("V = sum{number(X) : cell(S, X)}", "€10|¥500", "510"),
        ("cell(S, V), cell(S, Y), V < Y, currency(V) = currency(Y)", "€10|¥500|€5", "€5"),
    ],
)
def test_aggregates_see_each_computed_value(body, page, expected):
    assert data(f"{PRICES}{body}.", "".join(f"<b>{text}</b>" for text in page.split("|")))["v"] == expected


@pytest.mark.parametrize(
    ("body", "page", "cause"),
    [
        ("V = sum{X : cell(S, X)}", "€10|¥500", "add amounts in EUR and JPY"),
        ("V = avg{N : copied(S, N)}", "€10|£10", "average amounts in EUR and GBP"),
        ("V = max{amount(X) : cell(S, X)}", "€10|¥500", "compare amounts in EUR and JPY"),
        ("V = sum{N : subtotal(S, N)}", "€10|¥500", "EUR and JPY"),
        ('cell(S, V), V < "€20"', "¥5", "compare amounts in EUR and JPY"),
        ('cell(S, X), V = X + "€20"', "¥5", "add or subtract amounts in EUR and JPY"),
        ("V = sum{X : cell(S, X)}", "$10|$5-$8", '"$5-$8", which does not read as price'),
        ("V = min{X : cell(S, X)}", "$10-$20|$5-$8", '"$10-$20"'),
        ("V = sum{2 * X : cell(S, X)}", "1|3 or 4", '"3 or 4"'),
        ("V = sum{N : doubled(S, N)}", "$10|$30 $20", '"$30 $20"'),
        ("V = max{date(X) : cell(S, X)}", "2025-01-01|8-10 October 2025", "range of dates"),
    ],
)
def test_a_total_that_would_be_wrong_is_a_problem(body, page, cause):
    result = elog.compile(f"{PRICES}{body}.").extract("".join(f"<b>{text}</b>" for text in page.split("|")))
    assert (result.status, result.problems[0].code) == ("failure", "arithmetic")
    assert cause in result.problems[0].message


def test_an_aggregate_groups_by_what_is_bound_outside_it():
    rules = """@model { list* { size: int } }
        list(S, X) :- root(S), subelem(S, "//ul", X).
        size(S, count{X : child(S, X)}) :- list(S)."""
    assert data(rules, LIST) == {"list": [{"size": 4}, {"size": 2}]}


def test_a_program_shadows_a_built_in_and_can_still_reach_it():
    rules = """@model { label*: text  text*: text }
        label(S, X) :- root(S), subelem(S, "//*", X), elog.label(X, "li") [1].
        text(S, text(X)) :- label(S, X)."""
    assert data(rules, LIST) == {"label": ["a"], "text": ["a"]}


def test_a_long_body_compiles():
    hops = ", ".join(f'subelem(X{n}, ".", X{n + 1})' for n in range(60))
    assert values(f'subelem(S, "(//li)[1]", X0), {hops}, X = X60', LIST) == ["a"]


def test_strings_never_reach_generated_code():
    hostile = "'); import os #{x}\\"
    assert values(f'X = "{hostile}"', "<p>") == [hostile]


def test_recursion_along_many_siblings(parser):
    rules = """@model { n: int }
        odd(X) :- root(S), subelem(S, "//li[1]", X).
        even(Y) :- odd(X), nextsibling(X, Y).
        odd(Y) :- even(X), subelem(X, "following-sibling::li[1]", Y).
        n(count{X : even(X)}) :- root(_)."""
    assert data(rules, "<ul>" + "<li>x</li>" * 20_000, parser=parser) == {"n": 10_000}


@pytest.mark.parametrize(
    ("rules", "limits", "flag"),
    [
        ("n(0). n(X + 1) :- n(X).", {"max_facts": 1000}, "--max-facts"),
        (
            "p(A, B, C, D, E, F, G) :- leaf(A), leaf(B), leaf(C), leaf(D), leaf(E), leaf(F), leaf(G).",
            {"max_facts": 1000},
            "--max-facts",
        ),
        ('s("ab"). s(concat(X, X)) :- s(X).', {"max_bytes": 10_000}, "--max-bytes"),
        (
            'p(X) :- root(S), X = concat(S, "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!"), contains(X, re("(a|aa)+$")).',
            {"regex_seconds": 0.05},
            "--regex-seconds",
        ),
        (
            """p(X) :- root(S), subelem(S, "//li[matches('aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!', '(a|aa)+$')]", X).""",
            {"regex_seconds": 0.05},
            "--regex-seconds",
        ),
    ],
)
def test_limits_refuse_and_name_their_flag(rules, limits, flag):
    result = elog.compile(rules, limits=elog.Limits(**limits)).extract(LIST)
    assert (result.status, problems(result)) == ("error", [("limit", None)])
    assert flag in result.problems[0].message


def test_numbers_cannot_grow_without_end():
    result = elog.compile("n(2). n(X * X) :- n(X).").extract(LIST)
    assert result.status == "error"
    assert "digits" in result.problems[0].message
