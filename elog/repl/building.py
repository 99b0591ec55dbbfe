"""Compiles as much of a draft as can run. A statement that needs what is not written yet waits for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from elog.builtins.registry import Catalog
from elog.compiler.emit import Fact
from elog.compiler.link import Linked, link
from elog.compiler.program import Program, compile_program
from elog.diagnostics import Diagnostic, ProgramError, Span
from elog.loading import import_file, read_relations
from elog.repl.draft import Draft
from elog.syntax import ast
from elog.wrapper import Options

_NOT_YET = ("unknown-predicate", "unfilled-field", "unknown-parameter")


@dataclass(frozen=True)
class Pending:
    statement: ast.Statement
    needs: tuple[Diagnostic, ...]


@dataclass(frozen=True)
class Build:
    program: Program
    rows: Mapping[str, Sequence[Fact]]
    params: Mapping[str, object]
    pending: tuple[Pending, ...]
    """Left out of the program. Of a model, only the fields that no rule fills are."""


def build(draft: Draft, catalog: Catalog, options: Options) -> Build:
    """Raises ProgramError on what no later statement could mend."""
    whole, given = link(draft.source, import_file, draft.module), options.get("params", {})
    needs = [
        Diagnostic("unknown-parameter", f"`{node.name}` has no value", node.span, "declare it again, with a default")
        for node in whole.all(ast.Param)
        if not (node.name in given or any(other.default for other in whole.all(ast.Param) if other.name == node.name))
    ]
    while True:
        try:
            program = compile_program(_without(whole, needs), catalog)
            break
        except ProgramError as error:
            found = error.diagnostics
            if real := [one for one in found if one.code not in _NOT_YET or one in needs]:
                raise ProgramError(real) from None
            needs += found
    directives = program.directives
    # The command line may give values for what is declared only later.
    relations = {name: rows for name, rows in options.get("relations", {}).items() if name in directives.relations}
    params = directives.bind_params({name: value for name, value in given.items() if name in directives.params})
    statements = (node for module in whole.modules.values() for node in module.statements)
    pending = [Pending(node, tuple(one for one in needs if _holds(node, one.span))) for node in statements if needs]
    return Build(program, read_relations(program, relations), params, tuple(one for one in pending if one.needs))


def _holds(node: ast.Node, span: Span) -> bool:
    return node.span.source.name == span.source.name and node.span.start <= span.start < node.span.end


def _without(linked: Linked, needs: list[Diagnostic]) -> Linked:
    unfilled = {need.span for need in needs}

    def filled(fields: tuple[ast.Field, ...]) -> tuple[ast.Field, ...]:
        pruned = [replace(field, fields=filled(field.fields)) for field in fields if field.span not in unfilled]
        return tuple(field for field in pruned if field.type or field.refers_to or field.fields)

    def runnable(node: ast.Statement) -> ast.Statement | None:
        if not any(_holds(node, need.span) for need in needs):
            return node
        return replace(node, fields=fields) if isinstance(node, ast.Model) and (fields := filled(node.fields)) else None

    modules = {
        name: replace(module, statements=tuple(filter(None, map(runnable, module.statements))))
        for name, module in linked.modules.items()
    }
    return replace(linked, modules=modules)
