from hypothesis import given, settings
from hypothesis import strategies as st
from lark import Lark

from elog.engine.diagnostics import Source
from elog.engine.syntax.parser import parse, parse_leniently
from elog.engine.syntax.printer import show
from elog.engine.syntax.tables import grammar_text
from tests.programs import modules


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
