"""Checks what a flow's text shows. None of it runs, so what it computes is left until it is loaded."""

import ast
from collections.abc import Iterator
from pathlib import Path

from elog.builtins.registry import Catalog
from elog.diagnostics import Diagnostic, ProgramError
from elog.flows.outfit import checked_model, checked_url
from elog.flows.script import FlowScript
from elog.loading import WRAPPER_SUFFIXES


def check_flow(script: FlowScript, catalog: Catalog) -> tuple[list[Diagnostic], list[Path]]:
    """Its own errors, and the wrappers that it names."""
    try:
        tree, wrappers = script.tree(), script.named_files(WRAPPER_SUFFIXES)
    except ProgramError as error:
        return list(error.diagnostics), []
    faults = [*_start_faults(script, tree), *_missing_files(script, tree)]
    constants = _constants(tree)
    try:
        checked_url(script, constants.get("URL"))
    except ProgramError as error:
        faults.append(error)
    try:
        if constants.get("MODEL") not in wrappers:
            checked_model(script, constants.get("MODEL"), {}, catalog)
    except ProgramError as error:
        faults.append(error)
    return [found for fault in faults for found in fault.diagnostics], list(wrappers.values())


def _constants(tree: ast.Module) -> dict[str, object]:
    """The variables at the top level whose last value is written out."""
    found: dict[str, object] = {}
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                found[name] = value.value if isinstance(value, ast.Constant) else None
            case ast.AugAssign(ast.Name(name)):
                found[name] = None
    return found


def _start_faults(script: FlowScript, tree: ast.Module) -> Iterator[ProgramError]:
    """A `start` that is imported, assigned or decorated may be anything."""
    functions = (node for node in reversed(tree.body) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    start = next((node for node in functions if node.name == "start"), None)
    if start is None and not any(map(_may_bind_start, ast.walk(tree))):
        yield script.start_fault(None)
    elif start and not start.decorator_list:
        takes_page = start.args.posonlyargs or start.args.args or start.args.vararg
        if isinstance(start, ast.AsyncFunctionDef) or not takes_page:
            yield script.start_fault(start.lineno)


def _may_bind_start(node: ast.AST) -> bool:
    match node:
        case ast.Name("start", ast.Store()) | ast.FunctionDef("start") | ast.alias("start") | ast.alias(_, "start"):
            return True
        case ast.ImportFrom(module, [ast.alias("*")]):
            return module != "elog.flows"
    return False


def _missing_files(script: FlowScript, tree: ast.Module) -> Iterator[ProgramError]:
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Attribute(_, "extract"), [ast.Constant(str(name)) as named, *_]):
                if name.lower().endswith(WRAPPER_SUFFIXES) and not script.has_file(name):
                    yield script.fault("unreadable", f"{script.beside(name)}: no such file", named.lineno)
