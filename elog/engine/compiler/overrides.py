"""Lets a file that imports a standard wrapper replace the rules of its fields."""

from collections.abc import Iterator
from dataclasses import replace

from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.shorthand import Modules
from elog.engine.diagnostics import is_standard
from elog.engine.syntax import ast


def with_overrides(modules: Modules) -> Modules:
    """Without the standard rules, paths and checks of each field that another file fills. If none, `modules` itself."""
    standard = [module for name, module in modules.items() if is_standard(name)]
    if not standard or len(standard) == len(modules):
        return modules
    filled = {field for name, module in modules.items() if not is_standard(name) for field in _filled(module)}
    fields = {node.pattern for model in ast.find(ast.ModelDecl, *standard) for node in model.fields} & filled
    checks = {node.name for node in ast.find(ast.Failure, *standard)}

    def kept(node: ast.Statement) -> Iterator[ast.Statement]:
        match node:
            case ast.ModelDecl():
                own = (replace(one, paths=()) if one.pattern in fields else one for one in node.fields)
                yield replace(node, fields=tuple(own))
            case ast.Rule(ast.Atom(name)) if name in fields:
                pass
            case ast.Rule(ast.Atom(name, (ast.Symbol(key) | ast.Constant(key), _))) if name in checks and key in fields:
                yield replace(node, body=(*node.body, _never(node)))  # the predicate must stay defined
            case _:
                yield node

    def overridden(module: ast.Module) -> ast.Module:
        return replace(module, statements=tuple(one for node in module.statements for one in kept(node)))

    return {name: overridden(module) if is_standard(name) else module for name, module in modules.items()}


def _filled(module: ast.Module) -> Iterator[str]:
    """The patterns that a path or a rule fills at the top of the page. An `else` only adds to what stands above it."""
    for node in module.statements:
        if isinstance(node, ast.ModelDecl):
            yield from (field.pattern for field in node.fields if field.paths)
        elif isinstance(node, ast.Rule) and not node.is_fallback:
            pages = [one.args[-1] for one in node.body if isinstance(one, ast.Atom) and one.name == ROOT and one.args]
            if len(node.head.args) == 1 or (node.head.args and node.head.args[0] in pages):
                yield node.head.name


def _never(rule: ast.Rule) -> ast.Comparison:
    zero, one = (ast.Constant(number, span=rule.span) for number in (0, 1))
    return ast.Comparison("=", zero, one, span=rule.span)
