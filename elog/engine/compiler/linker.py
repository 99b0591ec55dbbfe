"""Joins a file and its imports into one program."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from elog.engine.compiler.ir import ROOT
from elog.engine.diagnostics import Diagnostic, Source
from elog.engine.syntax import ast
from elog.engine.syntax.parser import parse_leniently
from elog.errors import InputError
from elog.text import counted

S = TypeVar("S", bound=ast.Node)
Importer = Callable[[str, Source], Source]
"""Given an import's path and the importing file, gives the imported one; a file always under the same name."""


@dataclass
class Linked:
    modules: dict[str, ast.Module] = field(default_factory=dict)
    """By file name; the main one first."""
    imports: dict[str, set[str]] = field(default_factory=dict)
    errors: list[Diagnostic] = field(default_factory=list)
    complete: bool = True
    """False where an import is missing, so that any name may have been defined."""

    def all(self, kind: type[S]) -> list[S]:
        return [node for module in self.modules.values() for node in module.statements if isinstance(node, kind)]

    def may_define(self, name: str) -> bool:
        """Whether text that could not be read may define a name. If so, its uses get no error of their own."""
        return not self.complete or any(name in module.damaged for module in self.modules.values())

    def defined_for(self, file: str) -> set[str]:
        """The predicates that a file or its imports define, and which shadow built-ins there."""
        files = [file]
        for name in files:
            files += self.imports[name] - set(files)
        statements = (node for name in files for node in self.modules[name].statements)
        heads = (node.head if isinstance(node, ast.Rule) else node for node in statements)
        return {head.name for head in heads if isinstance(head, ast.Atom | ast.Relation)}

    def single(self, nodes: list[S], what: str, errors: list[Diagnostic]) -> S | None:
        """The one declaration that counts: the main file's own wins over those that it imports."""
        main = next(iter(self.modules))
        if not nodes:
            return None
        first, *others = [node for node in nodes if node.span.source.name == main] or nodes
        for other in others:
            if other != first:
                errors.append(Diagnostic("duplicate", f"{what} is declared twice", other.span, f"also at {first.span}"))
        return first


def link(source: Source, importer: Importer, parsed: ast.Module | None = None) -> Linked:
    """`parsed` is the source's own tree, where the caller has it and it is free of errors."""
    linked, pending = Linked(), [source]
    while pending:
        source = pending.pop(0)
        if source.name in linked.modules:
            continue
        module, errors = (parsed, []) if parsed and not linked.modules else parse_leniently(source)
        linked.modules[source.name], linked.imports[source.name] = module, set()
        linked.errors += errors
        for node in module.statements:
            if isinstance(node, ast.Import):
                try:
                    pending.append(importer(node.path, source))
                    linked.imports[source.name].add(pending[-1].name)
                except InputError as error:
                    linked.errors.append(Diagnostic("import", str(error), node.span))
                    linked.complete = False
    linked.errors += _learned_clashes(linked)
    return linked


def _learned_clashes(linked: Linked) -> Iterator[Diagnostic]:
    """Written files may share a pattern on purpose. Two learned ones would mix their fields and spoil their checks."""
    owners: dict[str, str] = {}
    for file, module in linked.modules.items():
        if file.lower().endswith(".ocer"):
            heads = [node.head for node in module.statements if isinstance(node, ast.Rule)]
            shared = [head for head in heads if owners.setdefault(head.name, file) != file]
            if shared:
                message = f"`{shared[0].name}` is learned both here and in {owners[shared[0].name]}"
                hint = "two learned wrappers need different field names, and paths that differ in a letter or digit"
                yield Diagnostic("duplicate", message, shared[0].span, hint)


def arities(linked: Linked, errors: list[Diagnostic]) -> dict[str, int]:
    """Each predicate of the program has one arity."""
    found: dict[str, tuple[int, ast.Node]] = {}
    heads = [(rule.head.name, len(rule.head.args), rule.head) for rule in linked.all(ast.Rule)]
    declared = [(node.name, len(node.columns), node) for node in linked.all(ast.Relation)]
    for name, arity, node in [*declared, *heads]:
        known, first = found.setdefault(name, (arity, node))
        if name.startswith("elog."):
            errors.append(Diagnostic("argument", f"`{name}` cannot be defined", node.span, "`elog.` names built-ins"))
        elif name == ROOT and arity != 2:
            errors.append(Diagnostic("arity", "`root` takes 2 arguments: a URL and a document", node.span))
        elif name != ROOT and arity != known:
            message = f"`{name}` is defined with {counted(arity, 'argument')} here, and with {known} at {first.span}"
            errors.append(Diagnostic("arity", message, node.span, "a predicate has one arity"))
    return {name: arity for name, (arity, _) in found.items()} | {ROOT: 2}
