"""The files that make up one version of a wrapper: its rules, imports, tables and companion."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from elog.compiler.link import link
from elog.diagnostics import Source
from elog.errors import InputError
from elog.loading import companion_path, is_learned, read_source
from elog.syntax import ast

Files = Mapping[str, bytes]
"""By their paths from a folder, with `/`."""


@dataclass(frozen=True, slots=True)
class Needs:
    files: list[Path]
    runs_sql: bool
    faults: list[str]
    """Why it cannot be read, or cannot be moved to another folder."""


def needs_of(wrapper: Path, within: Path | None = None) -> Needs:
    """Only parses: no query runs, and no file outside `within` is opened."""
    files, faults, runs_sql = [wrapper], [], False

    def located(name: str, source: Source) -> Path:
        path = Path(os.path.normpath(Path(source.name).parent / name))
        if os.path.isabs(name) or "\0" in name:
            raise InputError(f"a wrapper in a library names its files by relative paths, and {name!r} is none")
        if within and not path.resolve().is_relative_to(within.resolve()):
            raise InputError(f"{name} is outside the wrapper's folder")
        files.append(path)
        return path

    try:
        linked = link(read_source(wrapper), lambda name, source: read_source(located(name, source)))
    except InputError as error:
        return Needs(files, runs_sql, [str(error)])
    faults += [f"{error.span}: {error.message}" for error in linked.errors]
    for relation in linked.all(ast.Relation):
        if (call := relation.source) and call.args and isinstance(call.args[0], ast.Constant):
            runs_sql |= call.name == "sql"
            try:
                if call.name != "sql" or "://" not in str(call.args[0].value):
                    located(str(call.args[0].value), relation.span.source)
            except InputError as error:
                faults.append(f"{relation.span}: {error}")
    if not is_learned(wrapper) and (companion := companion_path(wrapper)).exists():
        files.append(companion)
    return Needs(list(dict.fromkeys(files)), runs_sql, faults)


def fingerprint(files: Files) -> str:
    digest = hashlib.sha256()
    for name in sorted(files):
        digest.update(os.fsencode(name) + b"\0" + hashlib.sha256(files[name]).digest())
    return digest.hexdigest()[:12]


def write_new(folder: Path, files: Files) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def is_inside(path: str) -> bool:
    """Whether this path stays in its folder on every system, and has no hidden part, such as `.git`."""
    parts = path.split("/")
    return path.isprintable() and not set(path) & set("\\:") and all(part and part[0] != "." for part in parts)
