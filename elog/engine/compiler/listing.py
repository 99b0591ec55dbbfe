"""A program with its short forms written out, as the text of one file."""

from collections.abc import Iterator
from dataclasses import replace

from elog.engine.builtins.registry import Catalog
from elog.engine.compiler.linker import Linked
from elog.engine.diagnostics import Source, is_schema
from elog.engine.syntax import ast
from elog.engine.syntax.printer import format_source, show


def as_one_file(linked: Linked) -> str:
    """Its imports are part of it, since an `else` changes the rules above it."""
    statements = dict.fromkeys(_statements(linked))
    directives = "\n".join(show(node) for node in statements if not isinstance(node, ast.Rule))
    rules = "\n".join(show(node) for node in statements if isinstance(node, ast.Rule))
    return format_source(Source("<rules>", f"{directives}\n\n{rules}\n".lstrip()))


def _statements(linked: Linked) -> Iterator[ast.Statement]:
    declared, everywhere = set[object](), linked.defined_for(next(iter(linked.modules)))
    for file, module in linked.written_out[0].items():
        if is_schema(file):
            continue
        # A predicate hides a built-in only in its own file and in those that import it.
        hidden = (everywhere - linked.defined_for(file)) & Catalog().predicates.keys()
        for node in module.statements:
            if isinstance(node, ast.Rule):
                yield _qualified(node, hidden)
            # Of two declarations, the main file's counts, and it comes first.
            elif type(node) is not ast.Import:
                kind = ast.ModelDecl if isinstance(node, ast.ModelImport) else type(node)
                key = kind, getattr(node, "name", None) or getattr(node, "prefix", None)
                if key not in declared:
                    declared.add(key)
                    yield node


def _qualified(node: ast.S, hidden: set[str]) -> ast.S:
    node = ast.with_children(node, lambda child: _qualified(child, hidden))
    return replace(node, name=f"elog.{node.name}") if isinstance(node, ast.Atom) and node.name in hidden else node
