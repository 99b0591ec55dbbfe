import pytest
from hypothesis import given, settings

from elog.engine.diagnostics import ProgramError
from elog.engine.syntax.parser import parse, source_of
from elog.engine.syntax.printer import comments_of, format_source
from tests.programs import commented_programs
from tests.support import EXAMPLES


def formatted(text):
    return format_source(source_of(text))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_are_formatted(path):
    assert formatted(path.read_text()) == path.read_text()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", ""),
        ("\n\n% only  \n\n\n% comments", "% only\n\n% comments\n"),
        ("a(X)<-b(X),X>1[1,1].long(X)←a(X).", "a(X)    :- b(X), X > 1 [1].\nlong(X) :- a(X).\n"),
        ("a :- b.\n% c\nlong :- b.\n\n\n\nc :- b.", "a    :- b.\n% c\nlong :- b.\n\nc :- b.\n"),
        (f"a :- b. {'x' * 41} :- b.", f"a :- b.\n{'x' * 41} :- b.\n"),
        ("a :- b. % one\nlong :- c, d.% two\ne.", "a    :- b.     % one\nlong :- c, d.  % two\ne.\n"),
        ("a. % one\n   % goes on\n% two\nb.", "a.  % one\n    % goes on\n% two\nb.\n"),
        ("a :- b,\n c.", "a :-\n    b,\n    c.\n"),
        ("a :- % why\n\n% first\nb, % one\n\n c [1]. % two", "a :-  % why\n    % first\n    b,  % one\n\n    c [1].  % two\n"),
        ("a :- f(X, % why\n Y), b.", "a :-\n    f(X, Y),  % why\n    b.\n"),
        ("a :- f(X, % one\n Y, % two\n Z).", "a :-\n    % one\n    % two\n    f(X, Y, Z).\n"),
        ("a(N) :- N = count{X : b(X), % one\n c(X)\n% two\n}, d.", "a(N) :-\n    N = count{X :\n        b(X),  % one\n        c(X)\n        % two\n    },\n    d.\n"),
        ("a :- count{X :\nb(X)}>1.", "a :-\n    count{X :\n        b(X)\n    } > 1.\n"),
        ("@model{a+{ % one\n\nb:text;c?:int[min=1]\n% two\n\n}}.", "@model {\n  a+ {  % one\n    b: text\n    c?: int [min = 1]\n    % two\n  }\n}\n"),
        ("a('x', '\"', \"50% off\").", "a(\"x\", '\"', \"50% off\").\n"),
        ('a :- b("""x  \n\n\n % y"""). % z', 'a :- b("""x  \n\n\n % y""").  % z\n'),
        ("a(-X, 2*-(Y+1), (0-X)*2).", "a(-X, 2 * -(Y + 1), (0 - X) * 2).\n"),
        (f"a :- {'b' * 50}, {'c' * 50}.", f"a :-\n    {'b' * 50},\n    {'c' * 50}.\n"),
        ("\ufeff@param  n:int=1.\r\n@import'x.elog'\r\n", '@param n: int = 1\n@import "x.elog"\n'),
    ],
)  # fmt: skip
def test_layout(before, after):
    assert formatted(before) == after
    assert formatted(after) == after


def test_all_syntax_errors_are_raised():
    with pytest.raises(ProgramError) as raised:
        formatted("a(X) :- b(X) c(X).\nd(X) :- .")
    assert [error.span.line for error in raised.value.diagnostics] == [1, 2]


def test_a_layout_that_would_change_the_meaning_is_refused(monkeypatch):
    monkeypatch.setattr("elog.engine.syntax.printer.lines", lambda node, spread: [("other.", node.span.start)])
    with pytest.raises(ProgramError, match="changing its meaning"):
        formatted("a.")


@settings(max_examples=300)
@given(commented_programs())
def test_formatting_is_idempotent_and_keeps_the_tree_and_the_comments(text):
    once = formatted(text)
    assert parse(once) == parse(text)
    assert comments_of(once) == comments_of(text)
    assert formatted(once) == once
