"""Finds the files that a run reads, and waits until one of them is saved.

It polls by name. That sees an editor's rename-over and a file that does not exist yet, on any file system.
"""

import importlib.util
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from elog.engine.compiler.linker import link
from elog.engine.diagnostics import Source
from elog.engine.syntax import ast
from elog.errors import ElogError
from elog.io.inputs.arguments import input_files
from elog.wrappers.files import import_file, is_flow, located, read_source

_POLL_SECONDS = 0.1
_Stamps = dict[str, tuple[int, ...]]


class Watch:
    """Notes the state of the files when it is made, so that a save during the run that follows is not missed."""

    def __init__(
        self, wrapper: Path, inputs: Sequence[str], plugins: Sequence[str], others: Iterable[Path], output: Path | None
    ) -> None:
        """`others` are further files or folders. `output` is never watched, or each run would start the next."""
        self._inputs, self._plugins = inputs, plugins
        self._named = [*wrapper_files(wrapper), *filter(None, map(_plugin_file, plugins)), *others]
        self._output = os.path.abspath(output) if output else None
        self._stamps = self._look()

    def wait(self, sleep: Callable[[float], None] = time.sleep) -> list[str]:
        """The files that changed, once they have stopped changing."""
        previous = self._stamps
        while True:
            started = time.monotonic()
            current = self._look()
            if current == previous != self._stamps:
                break
            previous = current
            # A large folder is looked at less often, so that waiting never keeps a core busy.
            sleep(max(_POLL_SECONDS, 5 * (time.monotonic() - started)))
        for name in self._plugins:
            sys.modules.pop(name, None)
        return sorted({name for name, _ in current.items() ^ self._stamps.items()})

    def _look(self) -> _Stamps:
        stamps: _Stamps = {}
        for name in (*input_files(self._inputs), *(file for path in self._named for file in _files_at(path))):
            with suppress(OSError, ValueError):
                if os.path.abspath(name) != self._output:
                    state = os.stat(name)
                    stamps[os.path.normpath(name)] = state.st_mtime_ns, state.st_ctime_ns, state.st_size, state.st_ino
        return stamps


def wrapper_files(wrapper: Path) -> list[Path]:
    """The wrapper, its imports and its relations' files: also those that are missing, and in a wrapper with errors."""
    files = [wrapper]
    if is_flow(wrapper):
        from elog.flows.bundle import FlowScript

        with suppress(ElogError):
            for named in FlowScript.read(wrapper).named_files((".elog", ".ocer", ".html")).values():
                files += [named] if named.suffix == ".html" else wrapper_files(named)
        return files

    def note_import(path: str, importer: Source) -> Source:
        files.append(located(Path(importer.name).parent, path))
        return import_file(path, importer)

    with suppress(ElogError):
        for relation in link(read_source(wrapper), note_import).all(ast.RelationDecl):
            match relation.source:
                case ast.Call(_, (ast.Constant(name), *_)):
                    files.append(Path(relation.span.source.name).parent / str(name).removeprefix("sqlite:///"))
    return files


def _plugin_file(name: str) -> Path | None:
    if name.endswith(".py"):
        return Path(name)
    try:
        spec = importlib.util.find_spec(name)
    except Exception:  # a parent package's own code runs here; loading the plugin reports what it raises
        return None
    return Path(spec.origin) if spec and spec.origin else None


def _files_at(path: Path) -> Iterator[str]:
    if not os.path.isdir(path):
        yield str(path)
        return
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (os.path.join(folder, name) for name in names if not name.startswith("."))
