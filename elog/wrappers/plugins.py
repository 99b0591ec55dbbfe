"""Loads users' Python extensions, for the command line."""

import importlib
import importlib.util
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from elog.engine.builtins.registry import Registry
from elog.errors import UsageError


def load_plugin(name: str, code: bytes | None = None) -> list[Registry]:
    """The registries in a Python file, or in an installed module. `code` stands in for the file's content."""
    try:
        module = _run_file(Path(name), code) if name.endswith(".py") else importlib.import_module(name)
    except Exception as error:
        raise UsageError(f"cannot load the plugin {name}: {type(error).__name__}: {error}") from error
    registries = [value for value in vars(module).values() if isinstance(value, Registry)]
    if not registries:
        raise UsageError(f"the plugin {name} defines no `elog.Registry()`")
    return registries


def load_plugins(names: Iterable[str]) -> list[Registry]:
    return [registry for name in names for registry in load_plugin(name)]


def _run_file(path: Path, code: bytes | None) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"elog_plugin_{path.stem}", path)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # Not through the loader: its bytecode cache misses an edit that keeps the size and the second.
    exec(compile(path.read_bytes() if code is None else code, path, "exec"), vars(module))
    return module
