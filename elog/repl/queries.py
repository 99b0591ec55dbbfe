"""A query is one more rule, whose head has the goal's variables."""

from dataclasses import dataclass, replace
from itertools import count

from elog.compiler.program import Program, compile_program
from elog.diagnostics import ProgramError, Source, Span
from elog.errors import UsageError
from elog.model import Model
from elog.syntax import ast
from elog.syntax.parser import LEXEME, parse_leniently

MARK = "?-"
_NAME = "<query>"
# As long as the mark, so that an error's position holds for the text as typed.
_HEAD = "q←"


@dataclass(frozen=True)
class Query:
    program: Program
    relation: str
    variables: tuple[str, ...]


def as_rule(query: str) -> str:
    """Text that the parser can read. The full stop of a query may be left out."""
    tokens = [token for token in LEXEME.finditer(query) if token.lastgroup != "comment"]
    return _HEAD + query[len(MARK) : tokens[-1].end()] + ("" if tokens[-1][0] in ".,(-" else " .")


def compile_query(text: str, program: Program) -> Query:
    typed = Source(_NAME, text)
    try:
        return _compile(Source(_NAME, as_rule(text)), program)
    except ProgramError as error:
        raise ProgramError(
            replace(one, span=Span(typed, min(one.span.start, len(text)), min(one.span.end, len(text))))
            if one.span.source.name == _NAME
            else one
            for one in error.diagnostics
        ) from None


def _compile(source: Source, program: Program) -> Query:
    module, errors = parse_leniently(source)
    if errors:
        raise ProgramError(errors)
    rule, *others = module.statements
    if others or not isinstance(rule, ast.Rule):
        raise UsageError("a query is one goal; join its parts with commas")
    variables: dict[str, ast.Variable] = {}
    for node in ast.walk(rule, into_aggregates=False):
        if isinstance(node, ast.Variable) and not node.name.startswith("_"):
            variables.setdefault(node.name, node)
    taken = {*program.arities, *(node.name for node in ast.walk(rule) if isinstance(node, ast.Atom))}
    relation = next(name for number in count() if (name := f"query{number or ''}") not in taken)
    rule = replace(rule, head=replace(rule.head, name=relation, args=tuple(variables.values())))
    linked = program.linked
    linked = replace(
        linked,
        modules={**linked.modules, _NAME: replace(module, statements=(rule,))},
        imports={**linked.imports, _NAME: {next(iter(linked.modules))}},
    )
    # Without a model, no time goes into output that nobody asked for.
    return Query(replace(compile_program(linked, program.catalog), model=Model(())), relation, tuple(variables))
