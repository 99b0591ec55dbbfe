"""Lets a file that imports a standard wrapper replace the rules of its fields, and keeps their helpers apart."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.shorthand import Modules
from elog.engine.diagnostics import is_standard
from elog.engine.syntax import ast


def with_overrides(modules: Modules) -> Modules:
    """Without the standard rules, paths and checks of each field that another file fills. If none, `modules` itself."""
    if len({is_standard(name) for name in modules}) < 2:
        return modules
    modules = _kept_apart(modules)
    standard = [module for name, module in modules.items() if is_standard(name)]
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


def private_names(modules: Modules, file: str) -> set[str]:
    """The predicates of a standard wrapper whose names other files give to predicates of their own."""
    if not is_standard(file):
        return set()
    own, fields, found = modules[file], _fields(modules[file]), set[str]()
    for name, other in modules.items():
        if not is_standard(name):
            extended = {table for table, _ in _tables(own) & _tables(other)}
            found |= _defined(other) - fields - extended
        elif name != file:
            # A field goes before a helper, and of two fields the one that is imported first.
            is_first = list(modules).index(file) < list(modules).index(name)
            found |= _defined(other) - (fields if is_first else fields - _fields(other))
    return found & _defined(own) - {ROOT}


def _fields(module: ast.Module) -> set[str]:
    return {field.pattern for node in module.statements if isinstance(node, ast.ModelDecl) for field in node.fields}


def _defined(module: ast.Module) -> set[str]:
    names = set[str]()
    for node in module.statements:
        if isinstance(node, ast.Rule) and not node.is_fallback:
            names.add(node.head.name)
        elif isinstance(node, ast.RelationDecl):
            names.add(node.name)
        elif isinstance(node, ast.ModelDecl):
            names |= {field.pattern for field in ast.find(ast.FieldDecl, node)}
    return names


def _tables(module: ast.Module) -> set[tuple[str, int]]:
    """The predicates that have only facts, each with its arity."""
    rules = [node for node in module.statements if isinstance(node, ast.Rule)]
    derived = {rule.head.name for rule in rules if rule.body} | _fields(module)
    return {(rule.head.name, len(rule.head.args)) for rule in rules if rule.head.name not in derived}


def _kept_apart(modules: Modules) -> Modules:
    taken = {name for module in modules.values() for name in _defined(module)}

    def renamed(node: ast.S, names: dict[str, str]) -> ast.S:
        node = ast.with_children(node, lambda child: renamed(child, names))
        if isinstance(node, ast.Atom | ast.Failure | ast.Error | ast.Empty) and node.name in names:
            return replace(node, name=names[node.name])
        if isinstance(node, ast.FieldDecl) and node.pattern in names:
            return replace(node, pattern=names[node.pattern])
        return node

    found = dict(modules)
    for file, module in modules.items():
        names = {}
        for name in private_names(modules, file):
            stem = f"{file.replace(':', '_')}_{name}"
            names[name] = next(one for one in (f"{stem}{number or ''}" for number in count()) if one not in taken)
        found[file] = renamed(module, names) if names else module
    return found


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
