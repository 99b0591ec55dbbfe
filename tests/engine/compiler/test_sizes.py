"""Wrappers at the limit of nesting, past it, and with very many faults."""

import pytest

import elog
from elog.engine.syntax.parser import MAX_NESTING
from tests.support import errors


def patterns(depth):
    inner = (f'r{n + 1}(S, X) :- r{n}(_, S), subelem(S, ".", X).' for n in range(depth))
    return 'r0(S, X) :- root(_, S), subelem(S, "//p", X).' + " ".join(inner)


def records(depth):
    return f"@model {{ {''.join(f'r{n} {{' for n in range(depth))} r{depth}: text {'}' * depth} }} {patterns(depth)}"


def calls(depth):
    return f'v(S, X) :- root(_, S), subelem(S, "//p", P), contains(P, {"trim(" * depth}"."{")" * depth}, X).'


def aggregates(depth):
    opened = "".join(f'count{{A{n} : subelem(S, "//p", A{n}), 0 < ' for n in range(depth))
    return f"v(S, X) :- root(_, S), X = {opened}1{'}' * depth}."


@pytest.mark.parametrize("nested", [patterns, records, calls, aggregates])
def test_nesting_ends_at_the_stated_depth(nested):
    result = elog.compile(nested(MAX_NESTING)).extract("<p>1</p>")
    assert result.status == "success" and all(result.data.values())
    assert f"more than {MAX_NESTING} levels deep" in errors(nested(MAX_NESTING + 1))[0].message


def test_a_long_chain_of_patterns_asks_for_a_model():
    assert "@model" in errors(patterns(600))[0].hint


def test_only_the_first_of_many_unknown_names_get_a_guess():
    found = errors("item(1). " + " ".join(f"p{n}(X) :- itme(X)." for n in range(100)))
    assert (len(found), found[0].hint, found[-1].hint) == (100, "did you mean `item`?", None)
