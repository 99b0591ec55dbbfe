"""Finds a wrapper's errors and warnings without running it, for the command line and the language server."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from elog.engine.builtins.registry import Catalog
from elog.engine.compiler.linker import Importer, Linked, link
from elog.engine.compiler.program import Program, compile_program
from elog.engine.compiler.streams import plan_stream
from elog.engine.compiler.warnings import find_warnings
from elog.engine.diagnostics import Diagnostic, ProgramError, Source, Span, in_source_order
from elog.engine.syntax import ast
from elog.errors import InputError
from elog.io.tables.reader import read_table
from elog.wrappers.files import import_file, is_learned, read_source

_UP_TO_THE_IMPORTER = {"unknown-predicate", "unknown-parameter", "unfilled-field", "unused-rule", "unused-parameter"}


@dataclass(frozen=True, slots=True)
class CheckedWrapper:
    name: str
    linked: Linked
    diagnostics: tuple[Diagnostic, ...]
    program: Program | None = None

    def notes(self) -> list[Diagnostic]:
        """What is no fault, and yet worth knowing."""
        is_loading = self.program and any(rule.fetches for rules in self.program.rules.values() for rule in rules)
        obstacle = plan_stream(self.program).obstacle if self.program and is_loading else None
        return [obstacle] if obstacle else []


def check_paths(paths: Iterable[Path], catalog: Catalog) -> list[CheckedWrapper]:
    """A flow brings along the wrappers that it names."""
    files: dict[str, CheckedWrapper] = {}
    pending = list(paths)
    for path in pending:
        name = os.path.normpath(path)
        if name in files:
            continue
        if path.suffix.lower() == ".py":
            files[name], wrappers = _check_flow(path, catalog)
            pending += wrappers
        else:
            files[name] = check_path(path, catalog)
    return list(files.values())


def _check_flow(path: Path, catalog: Catalog) -> tuple[CheckedWrapper, list[Path]]:
    from elog.flows.bundle import FlowScript, check_flow

    try:
        found, wrappers = check_flow(FlowScript.read(path), catalog)
    except InputError as error:
        return _unreadable(path, error), []
    return CheckedWrapper(os.path.normpath(path), Linked(), tuple(found)), wrappers


def _unreadable(path: Path, error: InputError) -> CheckedWrapper:
    nothing = Span(Source(os.path.normpath(path), ""), 0, 0)
    return CheckedWrapper(nothing.source.name, Linked(), (Diagnostic("unreadable", str(error), nothing),))


def check_path(path: Path, catalog: Catalog) -> CheckedWrapper:
    try:
        source = read_source(path)
    except InputError as error:
        return _unreadable(path, error)
    checked = check_source(source, catalog)
    # Nobody wrote a learned wrapper's rules, so nobody could act on a warning about their style.
    errors = tuple(found for found in checked.diagnostics if found.severity == "error")
    return replace(checked, diagnostics=errors) if is_learned(path) else checked


def check_source(source: Source, catalog: Catalog, importer: Importer = import_file) -> CheckedWrapper:
    """Warnings come only once there is no error, since one error can make the rest of a program look unused."""
    linked = link(source, importer)
    errors = list(_csv_errors(linked))
    try:
        program = compile_program(linked, catalog)
    except ProgramError as error:
        return CheckedWrapper(source.name, linked, in_source_order([*errors, *error.diagnostics]))
    return CheckedWrapper(source.name, linked, in_source_order(errors or find_warnings(program)), program)


def in_context(checked: CheckedWrapper, others: Sequence[CheckedWrapper]) -> list[Diagnostic]:
    """A file's diagnostics, less those that a file which imports it settles, as by defining a pattern that it uses."""
    importers = [other for other in others if other is not checked and checked.name in other.linked.modules]
    # Files that import each other see one program, so neither settles anything for the other.
    importers = [other for other in importers if other.name not in checked.linked.modules]
    return [
        found
        for found in checked.diagnostics
        if found.code not in _UP_TO_THE_IMPORTER or all(found in other.diagnostics for other in importers)
    ]


def all_diagnostics(files: Sequence[CheckedWrapper]) -> tuple[Diagnostic, ...]:
    """Each one once, however many of the files import the one that it is in."""
    return in_source_order(found for checked in files for found in in_context(checked, files))


def _csv_errors(linked: Linked) -> Iterator[Diagnostic]:
    """SQL is never run: checking a file must be safe, whoever wrote it. Other relations are filled when it runs."""
    main = next(iter(linked.modules))
    relations = linked.all(ast.RelationDecl)
    overridden = {node.name for node in relations if node.span.source.name == main}
    for node in relations:
        match node.source:
            case ast.Call("csv", (ast.Constant(str(name)),)):
                declared_in = node.span.source.name
                counts = declared_in == main or node.name not in overridden
                fault = _csv_fault(Path(declared_in).parent / name, node.columns) if counts else None
                if fault:
                    yield Diagnostic("relation", fault, node.span)


def _csv_fault(path: Path, columns: tuple[str, ...]) -> str | None:
    if not os.path.isfile(path):
        return f"{path}: no such file"
    status = path.stat()
    return _read_once(path, columns, (status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=64)
def _read_once(path: Path, columns: tuple[str, ...], version: tuple[int, int]) -> str | None:
    """An editor checks at every keystroke, and a table may be large."""
    try:
        read_table(path, columns)
    except InputError as error:
        return str(error)
    return None
