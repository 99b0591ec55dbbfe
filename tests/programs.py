"""Random programs, for property tests."""

from functools import cache

from hypothesis import strategies as st
from lark import Lark

from elog.engine.syntax import ast
from elog.engine.syntax.printer import show
from elog.engine.syntax.tables import grammar_text

names = st.sampled_from(["a", "text", "note", "as_", "else", "größe", "from", "count", "x1"])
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
ranges = st.builds(ast.Range, st.integers(-3, 3), st.integers(-3, 3))
steps = st.builds(ast.Constant, strings) | st.builds(ast.Parameter, names) | st.builds(ast.Call, names, tuples(terms))
common = {
    "cardinality": st.sampled_from(["", "?", "*", "+"]),
    "key": st.none() | strings | names | st.sampled_from(["as", "not"]),
    "options": tuples(st.builds(ast.Option, names, constants | symbols)),
    "paths": tuples(st.builds(ast.Route, tuples(steps, 1), st.none() | ranges)),
}
fields = st.recursive(
    st.builds(ast.FieldDecl, names, type=symbols, **common)
    | st.builds(ast.FieldDecl, names, refers_to=symbols, **common),
    lambda inner: st.builds(ast.FieldDecl, names, fields=tuples(inner), **common),
    max_leaves=4,
)
statements = st.one_of(
    st.builds(
        ast.Rule,
        st.builds(ast.Atom, names, tuples(terms)),
        tuples(literals_over(terms)),
        st.none() | ranges,
        st.booleans(),
    ),
    st.builds(ast.ModelDecl, tuples(fields)),
    st.builds(ast.Param, names, st.none() | symbols, st.none() | constants | symbols),
    st.builds(ast.Import, strings),
    st.builds(
        ast.RelationDecl, names, tuples(names | strings, 1), st.none() | st.builds(ast.Call, names, tuples(constants))
    ),
    st.builds(ast.Locale, strings),
    st.builds(ast.Error, names),
    st.builds(ast.Empty, names),
    st.builds(ast.Namespace, names, strings),
)
modules = st.builds(ast.Module, tuples(statements))


_GAPS = [" ", " ", " ", "  ", "\n", "\n\n\n", " % n \n", "%n\n", "\n% 'n\n", '\n\n  % "n. %\n\n', " % n\n  % n\n"]


@cache
def _lark():
    return Lark(grammar_text(), parser="lalr")


def real_tokens(text):
    """As the parser's own lexer cuts them."""
    return _lark().parse_interactive(text).exhaust_lexer()


@st.composite
def commented_programs(draw):
    """A program with comments and line breaks in a few of the gaps between its tokens, or in most."""
    text, random = show(draw(modules)), draw(st.randoms(use_true_random=True))
    share = draw(st.sampled_from([0.03, 0.2, 0.9]))
    for gap in sorted({0, *(token.end_pos for token in real_tokens(text))}, reverse=True):
        if random.random() < share:
            text = text[:gap] + random.choice(_GAPS).replace("n", str(gap)) + text[gap:]
    return text
