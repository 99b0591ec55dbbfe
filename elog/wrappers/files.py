"""Reads wrapper files, and what a program names outside itself: its imports and its relations."""

import os
import re
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from elog.engine.compiler.emitter import Fact
from elog.engine.compiler.program import Program
from elog.engine.diagnostics import Diagnostic, ProgramError, Source, did_you_mean, is_schema, is_standard
from elog.engine.syntax import ast
from elog.engine.syntax.parser import source_of
from elog.errors import InputError, UsageError
from elog.io.inputs.files import decode_text, read_bytes, read_text

# Learned wrappers and tables are imported where they are used, so that a wrapper without them starts faster.
if TYPE_CHECKING:
    from elog.wrappers.ocer.learned import Learned

WRAPPER_SUFFIXES = (".elog", ".ocer")
_STANDARD = Path(__file__).with_name("std")


def standard_wrappers() -> dict[str, Path]:
    return {f"std:{file.stem}": file for file in sorted(_STANDARD.glob("*.elog"))}


def located(folder: Path, name: str) -> Path:
    """A wrapper that a file in this folder names."""
    return Path(name) if is_standard(name) else folder / name


def is_learned(path: Path) -> bool:
    return path.suffix.lower() == ".ocer"


def is_flow(path: Path) -> bool:
    return path.suffix.lower() == ".py"


def require_own(wrapper: Path) -> None:
    """For what changes a wrapper, or writes beside it."""
    if is_standard(wrapper):
        raise UsageError(f'{wrapper} is part of Elog; make a file with `@import "{wrapper}"` and your own rules')


def companion_path(wrapper: Path) -> Path:
    return wrapper.with_name(f"{wrapper.name}.ocer")


def is_companion(path: Path) -> bool:
    return path.name.lower().endswith(".elog.ocer")


def read_source(path: Path) -> Source:
    """A learned wrapper reads as the program that it compiles to."""
    if is_standard(path):
        return _standard_source(str(path))
    if is_flow(path):
        raise InputError(f"{path} is a flow, which has no rules of its own; name one of its wrappers")
    if not is_learned(path):
        text = _content(path)
        if text.lstrip().startswith("<"):
            raise InputError(f"{path} is a page, not a wrapper; name an .elog or .ocer file first, and pages after it")
        return source_of(text, os.path.normpath(path))
    return compiled_source(read_learned(path), os.path.normpath(path))


def _standard_source(name: str) -> Source:
    files = standard_wrappers()
    if name not in files:
        hint = did_you_mean(name, files) or f"there are: {', '.join(files)}"
        raise InputError(f"there is no standard wrapper `{name}`; {hint}")
    return source_of(read_text(files[name]), name)


def read_learned(path: Path) -> "Learned":
    from elog.wrappers.ocer.file import parse

    return parse(_content(path), str(path))


def compiled_source(learned: "Learned", name: str) -> Source:
    from elog.wrappers.ocer.program import to_elog

    return source_of(to_elog(learned), name)


def _content(path: Path) -> str:
    text = read_text(path)
    # What a failed save leaves behind would otherwise succeed on every page, with no data.
    if not text.strip():
        raise InputError(f"{path} is empty")
    return text


def import_file(path: str, importer: Source) -> Source:
    file = located(_folder_of(importer), path)
    if is_schema(importer.name) or is_schema(file):
        return _schema_source(file, importer)
    if not is_learned(file):
        return read_source(file)
    from elog.wrappers.ocer.learned import walk
    from elog.wrappers.ocer.program import to_elog, with_private_helpers

    learned = read_learned(file)
    patterns = {field.pattern for field in walk(learned.fields)}
    return source_of(with_private_helpers(to_elog(learned), patterns, path), os.path.normpath(file))


def _schema_source(file: Path, importer: Source) -> Source:
    """A schema that a wrapper names, or a file that a schema does."""
    folder = _folder_of(importer).resolve()
    if is_schema(importer.name) and not Path(os.path.realpath(file)).is_relative_to(folder):
        raise InputError(f"{os.path.normpath(file)} leads outside the schema's folder")
    if os.path.exists(file) and not os.path.isfile(file):
        raise InputError(f"{file} is not a file")
    data = read_bytes(file)
    declared = re.match(rb"""<\?xml[^>]*encoding=["'](?!(?i:utf))([\w.-]+)""", data)
    text = decode_text(data, file, declared[1].decode() if declared else None)
    if not text.strip():
        raise InputError(f"{file} is empty")
    return source_of(text, os.path.normpath(file))


def _folder_of(source: Source) -> Path:
    return Path(source.name).parent


def read_relations(program: Program, given: Mapping[str, Any]) -> dict[str, list[Fact]]:
    """Rows given in Python take the place of those that a declaration names."""
    declared = program.directives.relations
    unknown = sorted(given.keys() - declared.keys())
    if unknown:
        hint = did_you_mean(unknown[0], declared) or f"declare it with `@relation {unknown[0]}(…)`"
        raise UsageError(f"the wrapper has no relation `{unknown[0]}`; {hint}")
    rows: dict[str, list[Fact]] = {}
    errors = []
    for name, node in declared.items():
        try:
            found = _given_rows(node, given[name]) if name in given else _declared_rows(node)
            # A row with a gap states no fact. NaN is how pandas spells a gap.
            rows[name] = [row for row in found if all(value is not None and value == value for value in row)]
        except InputError as error:
            errors.append(Diagnostic("relation", str(error), node.span))
    if errors:
        raise ProgramError(errors)
    return rows


def _declared_rows(node: ast.RelationDecl) -> Iterable[Fact]:
    from elog.io.tables.reader import read_table

    if node.source is None:
        raise InputError(f'nothing fills `{node.name}`: add `= csv("…")`, or pass `relations` in Python')
    args = [str(arg.value) for arg in node.source.args if isinstance(arg, ast.Constant)]
    folder = _folder_of(node.span.source)
    if node.source.name == "csv":
        return read_table(folder / args[0], node.columns)
    from elog.io.tables.sql import query_sql

    return query_sql(args[0], args[1], folder, len(node.columns))[1]


def _given_rows(node: ast.RelationDecl, given: Any) -> Iterable[Fact]:
    if isinstance(given, os.PathLike | str):
        from elog.io.tables.reader import read_table

        if isinstance(given, str) and "://" in given:  # not shown, as it may hold a password
            raise InputError(
                f"`{node.name}` is given a URL, but takes a file; for a database, declare it with `= sql(…)`"
            )
        yield from read_table(Path(given), node.columns)
        return
    if hasattr(given, "itertuples"):  # a pandas DataFrame
        given = given.astype(object).where(given.notna(), None).to_dict("records")
    for item in given.items() if isinstance(given, Mapping) else given:
        if isinstance(item, Mapping):
            row = tuple(item[column] for column in node.columns if column in item)
        else:
            row = tuple(item) if isinstance(item, tuple | list) else (item,)
        if len(row) != len(node.columns) or not all(isinstance(value, Hashable) for value in row):
            raise UsageError(
                f"a row of `{node.name}` needs plain values for {', '.join(node.columns)}; got {item!r:.80}"
            )
        yield row
