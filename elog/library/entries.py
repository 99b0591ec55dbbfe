"""One wrapper's folder in a library."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from elog.builtins.registry import Registry
from elog.errors import UsageError
from elog.library.inputs import INPUTS_FOLDER, EntryInputs
from elog.library.programs import Files, fingerprint, is_inside, needs_of, write_new
from elog.library.settings import FORMAT, SETTINGS_FILE
from elog.loading import WRAPPER_SUFFIXES
from elog.opening import load
from elog.repairing.versions import commit, content_of, versions_folder
from elog.sources.files import read_bytes
from elog.sources.settings import SettingsTable
from elog.wrapper import Wrapper

MANIFEST_FILE = "wrapper.toml"
SQL_ADVICE = f"runs SQL; if you trust it, put `allow_sql = true` at the top of {SETTINGS_FILE}"


@dataclass(frozen=True, slots=True)
class Manifest:
    file: str
    params: Mapping[str, object]

    @classmethod
    def parse(cls, data: bytes, folder: Path) -> "Manifest":
        table = SettingsTable.parse(data, folder / MANIFEST_FILE, FORMAT)
        table.allow("file", "params")
        if not is_inside(file := table.get("file", str)) or not file.lower().endswith(WRAPPER_SUFFIXES):
            table.fail("file", "must name an .elog or .ocer file in this folder")
        return cls(file, table.table("params").values)

    def dump(self) -> bytes:
        lines = [f"format = {FORMAT}", f"file = {_toml(self.file)}", *["", "[params]"] * bool(self.params)]
        lines += [f"{_toml(name)} = {_toml(value)}" for name, value in sorted(self.params.items())]
        return "\n".join([*lines, ""]).encode()


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", "\\u007f")


@dataclass(frozen=True, slots=True)
class LibraryEntry:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def manifest(self) -> Manifest:
        return Manifest.parse(read_bytes(self.folder / MANIFEST_FILE), self.folder)

    @property
    def file(self) -> Path:
        return self.folder / self.manifest.file

    @property
    def inputs(self) -> EntryInputs:
        return EntryInputs(self.folder / INPUTS_FOLDER)

    def program(self) -> Files:
        """All of the present version that is there, even if it is not valid."""
        files = [self.folder / MANIFEST_FILE, *needs_of(self.file, self.folder).files]
        inside = (file for file in files if file.is_file() and file.is_relative_to(self.folder))
        return {file.relative_to(self.folder).as_posix(): read_bytes(file) for file in inside}

    def version(self) -> str:
        return fingerprint(self.program())

    def load(self, registries: Sequence[Registry] = (), *, allow_sql: bool = False) -> Wrapper:
        needs = needs_of(self.file, self.folder)
        if needs.faults:
            raise UsageError(needs.faults[0])
        if needs.runs_sql and not allow_sql:
            raise UsageError(f"it {SQL_ADVICE}")
        wrapper = load(self.file, params=self.manifest.params, registry=registries)
        wrapper._bound()  # a missing parameter is the wrapper's fault, and not each page's
        return wrapper

    def create(self, files: Files) -> None:
        """The folder appears whole, or not at all."""
        self.folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder.parent, prefix=".elog-") as scratch:
            write_new(draft := Path(scratch, self.name), files)
            draft.rename(self.folder)

    def install(self, files: Files) -> list[Path]:
        """Makes these the present version. Gives the folders that keep what they replaced."""
        main, paths = self.file, [self.folder / name for name in sorted({*files, *self.program()})]
        old = {path: content_of(path) for path in paths}
        new = {path: files.get(path.relative_to(self.folder).as_posix()) for path in paths}
        # A rollback restores only wrapper files, so each table, and last the manifest, has versions of its own.
        steps: dict[Path, dict[Path, bytes | None]] = {main: {}}
        for path in sorted(paths, key=lambda path: path == self.folder / MANIFEST_FILE):
            if old[path] != new[path]:
                path.parent.mkdir(parents=True, exist_ok=True)
                steps.setdefault(main if path.suffix.lower() in WRAPPER_SUFFIXES else path, {})[path] = new[path]
        return [commit(anchor, {path: old[path] for path in step}, step) for anchor, step in steps.items() if step]

    def set_aside(self, files: Files, label: str) -> Path:
        """Keeps a version that does not become the present one."""
        folder = versions_folder(self.file) / label
        write_new(folder, {f"{name}.old": content for name, content in files.items()})
        return folder
