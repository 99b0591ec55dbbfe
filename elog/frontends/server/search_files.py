"""The search files and saved queries of the served folder. No file that they name outside it is touched."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from elog.engine.builtins.registry import Registry
from elog.engine.diagnostics import ProgramError, is_standard
from elog.errors import ElogError
from elog.federation.saved import SavedQuery
from elog.federation.sources import Federation, files_of, kind_of, load_federation, read_settings, tables_of
from elog.frontends.studio.runs import Runner
from elog.io.inputs.workspace import OutsideError, Workspace
from elog.io.settings import SettingsTable
from elog.wrappers.files import is_flow, read_source
from elog.wrappers.sites.adapter import wrapper_path

_MAX_FILES = 500
_FIRST_TABLE = re.compile(r"^[ \t]*\[", re.MULTILINE)
_SOURCE = re.compile(r"^[ \t]*(?:\[\[ *source *]]|source *=)", re.MULTILINE)
_NAME = re.compile(r"^[ \t]*name *=", re.MULTILINE)
_TERMINAL = "use `elog search` in a terminal"


def search_files(workspace: Workspace) -> Iterator[str]:
    """Without parsing, so that a faulty one is listed too. A job's file also has sources, but it has a name."""
    for name in islice(workspace.files((".toml",)), _MAX_FILES):
        with suppress(ElogError, OSError):
            text = workspace.read(name).text
            if _SOURCE.search(text) and not _NAME.search(_FIRST_TABLE.split(text, 1)[0]):
                yield name


def saved_queries(workspace: Workspace) -> Iterator[tuple[str, SavedQuery]]:
    for name in islice(workspace.files((".toml",)), _MAX_FILES):
        with suppress(ElogError, OSError):
            saved = SavedQuery.parse(read_search_file(workspace, name).table("search"))
            workspace.file(saved.file)
            yield name, saved


def read_search_file(workspace: Workspace, name: str | Path) -> SettingsTable:
    return read_settings(workspace.file(name))


def confine_sources(workspace: Workspace, top: SettingsTable) -> None:
    named = [(top, "plugins", top.file.parent / name) for name in top.texts("plugins", ())]
    named += [(table, key, path) for table in tables_of(top).values() for key, path in files_of(table)]
    for table, key, path in named:
        try:
            workspace.path(path)
        except OutsideError:
            table.fail(key, f"lies outside the folder that is served; serve a folder above it, or {_TERMINAL}")
    for table in tables_of(top).values():
        if kind_of(table) == "wrapper":
            confine_imports(workspace, table)


def confine_imports(workspace: Workspace, source: SettingsTable) -> None:
    """Those of a source's wrapper, in a search or in a job."""
    path = wrapper_path(source)
    if not is_flow(path) and not is_standard(path):
        with source.blaming("wrapper"):
            errors = Runner(workspace).link(read_source(workspace.file(path))).errors
            if errors:
                raise ProgramError(errors)


def open_federation(workspace: Workspace, name: str, registries: Sequence[Registry]) -> Federation:
    """The server runs no code that a file names, so its own plugins stand in for the file's."""
    top = read_search_file(workspace, name)
    confine_sources(workspace, top)
    if top.texts("plugins", ()) and not registries:
        top.fail("plugins", f"names code, which `elog serve` runs only if it is given with --plugin; or {_TERMINAL}")
    for table in tables_of(top).values():
        if kind_of(table) == "wrapper" and is_flow(wrapper_path(table)):
            table.fail("wrapper", f"is a flow, and `elog serve` runs no code of a search file; {_TERMINAL}")
    return load_federation(top, registries)
