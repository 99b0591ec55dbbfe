from hypothesis import given, settings
from hypothesis import strategies as st
from lark import Lark

from elog.diagnostics import Source
from elog.syntax import ast
from elog.syntax.parser import grammar_text, parse, parse_leniently
from elog.syntax.printer import show

names = st.sampled_from(["a", "text", "note", "as_", "größe", "from", "count", "x1"])
strings = st.text("ab\"'\\%\n. é", max_size=8).filter(lambda text: '"""' not in text or "'''" not in text)
constants = st.builds(ast.Constant, strings | st.integers(-99, 99) | st.decimals(-9, 9, places=2))
symbols = st.builds(ast.Symbol, names)


def tuples(items, least=0):
    return st.lists(items, min_size=least, max_size=3).map(tuple)


def literals_over(terms):
    plain = st.builds(ast.Atom, names | st.just("elog.label"), tuples(terms)) | st.builds(
        ast.Comparison, st.sampled_from(["=", "!=", "<", "<=", ">", ">="]), terms, terms
    )
    return plain | st.builds(ast.Negation, plain)


terms = st.recursive(
    st.builds(ast.Variable, st.sampled_from(["X", "_", "_y", "Long_1"]))
    | constants
    | symbols
    | st.builds(ast.Parameter, names),
    lambda inner: (
        st.builds(ast.Call, names, tuples(inner))
        | st.builds(ast.Operation, st.sampled_from("+-*/"), inner, inner)
        | st.builds(ast.Aggregate, names, inner, st.none() | inner, tuples(literals_over(inner), 1))
    ),
    max_leaves=5,
)
common = {
    "cardinality": st.sampled_from(["", "?", "*", "+"]),
    "key": st.none() | strings | names | st.sampled_from(["as", "not"]),
    "options": tuples(st.builds(ast.Option, names, constants | symbols)),
}
fields = st.recursive(
    st.builds(ast.Field, names, type=symbols, **common) | st.builds(ast.Field, names, refers_to=symbols, **common),
    lambda inner: st.builds(ast.Field, names, fields=tuples(inner), **common),
    max_leaves=4,
)
ranges = st.builds(ast.Range, st.integers(-3, 3), st.integers(-3, 3))
statements = st.one_of(
    st.builds(ast.Rule, st.builds(ast.Atom, names, tuples(terms)), tuples(literals_over(terms)), st.none() | ranges),
    st.builds(ast.Model, tuples(fields)),
    st.builds(ast.Param, names, st.none() | symbols, st.none() | constants | symbols),
    st.builds(ast.Import, strings),
    st.builds(
        ast.Relation, names, tuples(names | strings, 1), st.none() | st.builds(ast.Call, names, tuples(constants))
    ),
    st.builds(ast.Locale, strings),
    st.builds(ast.Namespace, names, strings),
)
modules = st.builds(ast.Module, tuples(statements))


@settings(max_examples=200)
@given(modules)
def test_print_then_parse_is_the_identity(module):
    assert parse(show(module)) == module


@settings(max_examples=200)
@given(modules, st.integers(0, 200), st.text("().,\"'%{}[]:-@X \n", max_size=3))
def test_damaged_text_gives_errors_that_point_into_it(module, position, damage):
    text = show(module)
    text = text[:position] + damage + text[position + 1 :]
    _, errors = parse_leniently(Source("w.elog", text))
    assert all(0 <= error.span.start <= len(text) and str(error).startswith("w.elog:") for error in errors)


def test_the_grammar_has_no_conflict():
    assert Lark(grammar_text(), parser="lalr", strict=True).parse("a.").data == "start"


def test_strings_are_raw_and_nodes_know_their_place():
    rule = parse('% note\np("\\d\\", \'"\', """a\n"b"""").').statements[0]
    assert [arg.value for arg in rule.head.args] == ["\\d\\", '"', 'a\n"b"']
    assert (str(rule.head.args[1].span), rule.head.args[1].span.text) == ("<rules>:2:10", "'\"'")


def test_a_field_may_be_named_as():
    assert [field.pattern for field in parse("@model { a: text as: text not: text }").statements[0].fields] == [
        "a",
        "as",
        "not",
    ]
