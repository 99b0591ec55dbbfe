"""One wrapper's folder in a library: its manifest, the files of its present version, and its test inputs."""

import hashlib
import json
import os
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from elog.engine.builtins.registry import Registry
from elog.engine.compiler.linker import link
from elog.engine.diagnostics import Source, is_schema, is_standard
from elog.engine.syntax import ast
from elog.errors import InputError, UsageError
from elog.io.http.urls import check_url
from elog.io.inputs.files import label_path, read_bytes, read_text, write_whole
from elog.io.settings import SettingsTable
from elog.maintenance.repair.versions import commit, content_of, versions_folder
from elog.wrappers.files import WRAPPER_SUFFIXES, companion_path, import_file, is_learned, read_source
from elog.wrappers.loader import load
from elog.wrappers.wrapper import Wrapper

FORMAT = 1
"""The version of each format that a library stores."""
SETTINGS_FILE = "library.toml"
Files = Mapping[str, bytes]
"""By their paths from a folder, with `/`."""
INPUTS_FOLDER = "inputs"
_URLS_FILE = "urls.txt"
_IGNORED_ENDINGS = ("~", ".bak", ".orig", "thumbs.db", "desktop.ini")
MANIFEST_FILE = "wrapper.toml"
SQL_ADVICE = f"runs SQL; if you trust it, put `allow_sql = true` at the top of {SETTINGS_FILE}"


@dataclass(frozen=True, slots=True)
class Dependencies:
    """The files that make up one version of a wrapper: its rules, imports, tables and companion."""

    files: list[Path]
    runs_sql: bool
    faults: list[str]
    """Why it cannot be read, or cannot be moved to another folder."""


def dependencies_of(wrapper: Path, within: Path | None = None) -> Dependencies:
    """Only parses: no query runs, and no file outside `within` is opened."""
    files = [wrapper]

    def located(name: str, source: Source) -> Path:
        path = Path(os.path.normpath(Path(source.name).parent / name))
        if os.path.isabs(name) or "\0" in name:
            raise InputError(f"a wrapper in a library names its files by relative paths, and {name!r} is none")
        if within and not path.resolve().is_relative_to(within.resolve()):
            raise InputError(f"{name} is outside the wrapper's folder")
        files.append(path)
        return path

    def imported(name: str, source: Source) -> Source:
        file = Path(name) if is_standard(name) else located(name, source)
        return import_file(name, source) if is_schema(name) or is_schema(source.name) else read_source(file)

    try:
        linked = link(read_source(wrapper), imported)
    except InputError as error:
        return Dependencies(files, False, [str(error)])
    faults = [f"{error.span}: {error.message}" for error in linked.errors]
    runs_sql = False
    for relation in linked.all(ast.RelationDecl):
        call = relation.source
        if call and call.args and isinstance(call.args[0], ast.Constant):
            runs_sql |= call.name == "sql"
            try:
                if call.name != "sql" or "://" not in str(call.args[0].value):
                    located(str(call.args[0].value), relation.span.source)
            except InputError as error:
                faults.append(f"{relation.span}: {error}")
    if not is_learned(wrapper) and companion_path(wrapper).exists():
        files.append(companion_path(wrapper))
    return Dependencies(list(dict.fromkeys(files)), runs_sql, faults)


def fingerprint(files: Files) -> str:
    digest = hashlib.sha256()
    for name in sorted(files):
        digest.update(os.fsencode(name) + b"\0" + hashlib.sha256(files[name]).digest())
    return digest.hexdigest()[:12]


def write_new(folder: Path, files: Files) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_whole(folder / name, content)


def is_inside(path: str) -> bool:
    """Whether this path stays in its folder on every system, and has no hidden part, such as `.git`."""
    parts = path.split("/")
    return path.isprintable() and not set(path) & set("\\:") and all(part and part[0] != "." for part in parts)


@dataclass(frozen=True, slots=True)
class EntryInputs:
    """A wrapper's test inputs: saved pages with their labels, and `urls.txt`."""

    folder: Path

    def pages(self) -> list[Path]:
        return [file for file in self._files() if file.suffix.lower() != ".json"]

    def saved(self) -> dict[str, Files]:
        """Each page together with its labels, as neither is right with another's. By the labels' name."""
        groups: dict[str, dict[str, bytes]] = {}
        for file in self._files():
            groups.setdefault(label_path(file).name, {})[file.name] = read_bytes(file)
        return dict(groups)

    def everything(self) -> Files:
        """By their paths from the wrapper's folder."""
        files = [file for file in (*self._files(), self.folder / _URLS_FILE) if file.exists()]
        return {f"{INPUTS_FOLDER}/{file.name}": read_bytes(file) for file in files}

    def put(self, files: Files, in_place_of: Iterable[str] = ()) -> None:
        self.folder.mkdir(exist_ok=True)
        for name, content in files.items():
            write_whole(self.folder / name, content)
        for name in set(in_place_of) - files.keys():
            (self.folder / name).unlink()

    def urls(self) -> list[str]:
        urls = []
        for number, line in enumerate(self._lines(), 1):
            url = _url_in(line)
            if url:
                try:
                    check_url(url)
                except UsageError as error:
                    raise UsageError(f"{self.folder / _URLS_FILE}:{number}: {error}") from None
                urls.append(url)
        return list(dict.fromkeys(urls))

    def change_urls(self, added: Iterable[str], removed: Collection[str] = ()) -> None:
        """Comments and the order stay."""
        old = self._lines()
        new = [line for line in old if _url_in(line) not in removed]
        new += [url for url in dict.fromkeys(added) if url not in map(_url_in, old)]
        if new != old:
            self.put({_URLS_FILE: "".join(f"{line}\n" for line in new).encode()})

    def _lines(self) -> list[str]:
        file = self.folder / _URLS_FILE
        return read_text(file).splitlines() if file.exists() else []

    def _files(self) -> list[Path]:
        found = sorted(self.folder.iterdir()) if self.folder.is_dir() else []
        return [file for file in found if not file.is_dir() and is_saved_name(file.name)]


def is_saved_name(name: str) -> bool:
    return name != _URLS_FILE and not name.startswith(".") and not name.lower().endswith(_IGNORED_ENDINGS)


def _url_in(line: str) -> str:
    return f" {line}".replace("\t", " ").partition(" #")[0].strip()


@dataclass(frozen=True, slots=True)
class Manifest:
    file: str
    params: Mapping[str, object]

    @classmethod
    def parse(cls, data: bytes, folder: Path) -> "Manifest":
        table = SettingsTable.parse(data, folder / MANIFEST_FILE, FORMAT)
        table.allow("file", "params")
        file = table.get("file", str)
        if not is_inside(file) or not file.lower().endswith(WRAPPER_SUFFIXES):
            table.fail("file", "must name an .elog or .ocer file in this folder")
        return cls(file, table.table("params").values)

    def dump(self) -> bytes:
        lines = [f"format = {FORMAT}", f"file = {_toml(self.file)}"]
        if self.params:
            lines += ["", "[params]"]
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
        files = [self.folder / MANIFEST_FILE, *dependencies_of(self.file, self.folder).files]
        inside = (file for file in files if file.is_file() and file.is_relative_to(self.folder))
        return {file.relative_to(self.folder).as_posix(): read_bytes(file) for file in inside}

    def version(self) -> str:
        return fingerprint(self.program())

    def load(self, registries: Sequence[Registry] = (), *, allow_sql: bool = False) -> Wrapper:
        dependencies = dependencies_of(self.file, self.folder)
        if dependencies.faults:
            raise UsageError(dependencies.faults[0])
        if dependencies.runs_sql and not allow_sql:
            raise UsageError(f"it {SQL_ADVICE}")
        wrapper = load(self.file, params=self.manifest.params, registry=registries)
        wrapper.bind_params()  # a missing parameter is the wrapper's fault, and not each page's
        return wrapper

    def create(self, files: Files) -> None:
        """The folder appears whole, or not at all."""
        self.folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder.parent, prefix=".elog-") as scratch:
            write_new(Path(scratch, self.name), files)
            Path(scratch, self.name).rename(self.folder)

    def install(self, files: Files) -> list[Path]:
        """Makes these the present version. Gives the folders that keep what they replaced."""
        main = self.file
        new = {self.folder / name: files.get(name) for name in sorted({*files, *self.program()})}
        old = {path: content_of(path) for path in new}
        # A rollback restores only wrapper files, so each table, and last the manifest, has versions of its own.
        steps: dict[Path, dict[Path, bytes | None]] = {main: {}}
        for path in sorted(new, key=lambda path: path == self.folder / MANIFEST_FILE):
            if old[path] != new[path]:
                path.parent.mkdir(parents=True, exist_ok=True)
                steps.setdefault(main if path.suffix.lower() in WRAPPER_SUFFIXES else path, {})[path] = new[path]
        return [commit(anchor, {path: old[path] for path in step}, step) for anchor, step in steps.items() if step]

    def set_aside(self, files: Files, label: str) -> Path:
        """Keeps a version that does not become the present one."""
        folder = versions_folder(self.file) / label
        write_new(folder, {f"{name}.old": content for name, content in files.items()})
        return folder
