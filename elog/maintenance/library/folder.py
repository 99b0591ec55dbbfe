"""A library's folder as a whole: its settings, what it remembers of its last pull, and how a wrapper is added."""

import json
import os
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from elog.engine.builtins.registry import Registry
from elog.engine.diagnostics import did_you_mean
from elog.errors import BusyError, UsageError
from elog.io.alerts import Outbox, parse_channels
from elog.io.client import LONGEST_WAIT
from elog.io.http.urls import check_url
from elog.io.inputs.arguments import page_files
from elog.io.inputs.files import read_bytes, read_text, write_whole
from elog.io.settings import SettingsTable, check_format
from elog.io.web import Web
from elog.maintenance.library import entries
from elog.maintenance.library.entries import FORMAT, MANIFEST_FILE, SETTINGS_FILE, Files, LibraryEntry, Manifest
from elog.maintenance.library.health import HealthHistory
from elog.maintenance.library.inputs import add_inputs, saved_page
from elog.wrappers.files import WRAPPER_SUFFIXES, require_own
from elog.wrappers.loader import load

_PULLED_FILE = "pulled.json"
WRAPPERS_FOLDER = "wrappers"
_LOCAL_FOLDER = ".elog"
# Versions are told apart by their bytes, so git must not change line ends. Two histories merge line by line.
_GIT_ATTRIBUTES = b"wrappers/** -text\nhistory/** -text merge=union\n"
Role = Literal["client", "central"]
ROLES: tuple[Role, ...] = ("client", "central")
# In lower case, so that two names never share a folder on a file system that ignores case.
_NAME = re.compile(r"[a-z0-9](?:[a-z0-9._-]{0,78}[a-z0-9])?")
_TEMPLATE = """\
format = {format}
role = "{role}"
# auto_repair = {auto_repair}

[bundles]
# shops = ["books", "records"]

# Secrets stay in the environment: a key that ends in _env names the variable.
# [alerts.webhook]
# url_env = "ELOG_WEBHOOK_URL"

# [alerts.email]
# to = ["me@example.com"]
# from = "elog@example.com"
# host = "smtp.example.com"
# user = "elog"
# password_env = "ELOG_SMTP_PASSWORD"
"""


@dataclass(frozen=True, slots=True)
class MergeBase:
    """A wrapper as the central library had it at the last pull."""

    version: str = ""
    pages: dict[str, str] = field(default_factory=dict)
    urls: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Pulled:
    """`pulled.json`: what a client has from the central library, which is the base of the next merge."""

    source: str = ""
    everything: bool = False
    names: list[str] = field(default_factory=list)
    """Of wrappers and bundles, as they were asked for."""
    bundles: dict[str, list[str]] = field(default_factory=dict)
    """The members of the bundles among these names."""
    wrappers: dict[str, MergeBase] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> "Pulled":
        file = folder / _PULLED_FILE
        if not file.exists():
            return cls()
        try:
            found = json.loads(read_text(file))
            check_format(found.get("format"), FORMAT, file)
            wrappers = {
                name: MergeBase(str(base["version"]), dict(base["pages"]), list(map(str, base["urls"])))
                for name, base in found["wrappers"].items()
            }
            bundles = {name: list(map(str, members)) for name, members in found["bundles"].items()}
            names = list(map(str, found["names"]))
            return cls(str(found["source"]), bool(found["everything"]), names, bundles, wrappers)
        except UsageError:
            raise
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise UsageError(f"{file} is damaged; restore it, or delete it and pull again with --from") from None

    def write(self, folder: Path) -> None:
        text = json.dumps({"format": FORMAT} | asdict(self), indent=2, sort_keys=True)
        write_whole(folder / _PULLED_FILE, f"{text}\n".encode())


class Library:
    def __init__(self, folder: Path) -> None:
        self.folder = Path(os.path.normpath(folder))
        file = self.folder / SETTINGS_FILE
        if not file.exists():
            advice = "name one with --library, or make one with `elog library init`"
            raise UsageError(f"{os.path.abspath(folder)} is not a library, as it has no {SETTINGS_FILE}; {advice}")
        settings = SettingsTable.parse(read_bytes(file), file, FORMAT)
        settings.allow("role", "auto_repair", "allow_sql", "fetch", "bundles", "alerts")
        self.role = settings.choice("role", ROLES)
        self.auto_repair = settings.get("auto_repair", bool, self.role == "client")
        self.allow_sql = settings.get("allow_sql", bool, False)
        self.web, self.bundles = _web(settings.table("fetch")), parse_bundles(settings)
        self.channels = parse_channels(settings.table("alerts"))
        self.history = HealthHistory(self.folder / "history")
        self.outbox = Outbox(self.folder / _LOCAL_FOLDER / "outbox", self.channels, self.web.timeout)

    @classmethod
    def create(cls, folder: Path, role: Role) -> "Library":
        if os.path.lexists(folder / SETTINGS_FILE):
            raise UsageError(f"{folder} is a library already")
        folder.mkdir(parents=True, exist_ok=True)
        attributes = folder / ".gitattributes"
        theirs = attributes.read_bytes().removesuffix(b"\n") + b"\n" if attributes.exists() else b""
        write_whole(attributes, theirs + _GIT_ATTRIBUTES)
        text = _TEMPLATE.format(format=FORMAT, role=role, auto_repair=str(role == "client").lower())
        write_whole(folder / SETTINGS_FILE, text.encode())
        return cls(folder)

    def entry(self, name: str) -> LibraryEntry:
        if not is_name(name):
            raise UsageError(f"{name!r} cannot name a wrapper: use a-z and 0-9, with `-`, `_` or `.` between them")
        return LibraryEntry(self.folder / WRAPPERS_FOLDER / name)

    def entries(self, requested: Sequence[str] = ()) -> list[LibraryEntry]:
        """Those that these names of wrappers and bundles stand for; without a name, all."""
        top = self.folder / WRAPPERS_FOLDER
        names = sorted(folder.name for folder in top.glob("[!.]*") if folder.is_dir())
        return [LibraryEntry(top / name) for name in self.select(requested, names)]

    def select(self, requested: Sequence[str], known: Sequence[str]) -> Sequence[str]:
        """A bundle that was pulled has its name here too, unless that name is taken."""
        if not requested:
            return known
        pulled = Pulled.read(self.folder).bundles
        bundles = {name: set(members) & set(known) for name, members in pulled.items() if name not in known}
        names = expand(requested, known, {**bundles, **self.bundles})
        for name in names:
            if name not in known:
                raise UsageError(f"a bundle in {SETTINGS_FILE} names `{name}`, which is not in the library")
        return names

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system lifts the lock when its holder dies, so none is ever stale."""
        local = self.folder / _LOCAL_FOLDER
        local.mkdir(exist_ok=True)
        try:
            lock = FileLock(local / "lock").acquire(timeout=0)
        except Timeout:
            raise BusyError(f"another elog is at work on the library in {os.path.abspath(self.folder)}") from None
        with lock:
            if not (local / ".gitignore").exists():
                write_whole(local / ".gitignore", b"*\n")
            yield


@dataclass(frozen=True, slots=True)
class Added:
    entry: LibraryEntry
    is_new: bool
    kept: Sequence[Path] = ()
    """The folders with what was replaced."""


def add(
    library: Library,
    wrapper: Path,
    inputs: Sequence[str],
    *,
    name: str | None = None,
    params: Mapping[str, str] | None = None,
    base_url: str | None = None,
    registries: Sequence[Registry] = (),
) -> Added:
    """Copy a wrapper and its test inputs into a library. All is read and checked before anything is written.

    Under a name that is taken, the wrapper is the next version and the inputs are further ones. `wrapper` may be just
    that name.
    """
    require_own(wrapper)
    if wrapper.suffix.lower() not in WRAPPER_SUFFIXES:
        named = [entry for entry in library.entries() if entry.name == str(wrapper)]
        if not named:
            raise UsageError(f"{wrapper} is not an .elog or .ocer file, nor the name of a wrapper in the library")
        wrapper = named[0].file
    entry = library.entry(name or _usual_name(library, wrapper))
    if entry.name in library.bundles:
        raise UsageError(f"`{entry.name}` names a bundle; choose another with --name")
    urls = [given for given in inputs if "://" in given]
    for url in urls:
        check_url(url)
    pages = [saved_page(page, base_url) for page in page_files([given for given in inputs if given not in urls])]
    with library.locked(), tempfile.TemporaryDirectory(prefix="elog-") as scratch:
        is_new = not entry.folder.exists()
        if is_new and not inputs:
            raise UsageError("a new wrapper needs a test input: a saved page or a URL")
        settled = {**({} if is_new else entry.manifest.params), **(params or {})}
        files = _program(wrapper, settled, registries, library.allow_sql)
        if pages:
            loaded = load(wrapper, params=settled, registry=registries)
            pages = [page.redacted(loaded) for page in pages]
        if is_new:
            draft = entries.EntryInputs(Path(scratch))
            add_inputs(draft, pages, urls)
            entry.create({**files, **draft.everything()})
            return Added(entry, is_new)
        if Manifest.parse(files[MANIFEST_FILE], entry.folder) == entry.manifest:
            files = {**files, MANIFEST_FILE: read_bytes(entry.folder / MANIFEST_FILE)}  # for its comments
        return Added(entry, is_new, [*entry.install(files), *add_inputs(entry.inputs, pages, urls)])


def _usual_name(library: Library, wrapper: Path) -> str:
    """A file that is in the library already keeps its name."""
    for entry in library.entries():
        if wrapper.resolve().is_relative_to(entry.folder.resolve()):
            return entry.name
    return "-".join(wrapper.stem.lower().split())


def _program(wrapper: Path, params: Mapping[str, object], registries: Sequence[Registry], allow_sql: bool) -> Files:
    """Its files keep their places among themselves, so that its relative paths still hold."""
    main = Path(os.path.abspath(wrapper))
    dependencies = entries.dependencies_of(main)
    if dependencies.runs_sql and not allow_sql:
        raise UsageError(f"{wrapper} {entries.SQL_ADVICE}")
    load(wrapper, params=params, registry=registries).bind_params()
    if dependencies.faults:
        raise UsageError(dependencies.faults[0])
    top = os.path.commonpath([file.parent for file in dependencies.files])
    files = {file.relative_to(top).as_posix(): read_bytes(file) for file in dependencies.files}
    for name in files:
        if not entries.is_inside(name) or name.partition("/")[0].lower() in (entries.INPUTS_FOLDER, MANIFEST_FILE):
            raise UsageError(f"a library cannot hold the wrapper's file {name!r} under that name; rename or move it")
    return {**files, MANIFEST_FILE: Manifest(main.relative_to(top).as_posix(), params).dump()}


def is_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def expand(requested: Iterable[str], wrappers: Collection[str], bundles: Mapping[str, Iterable[str]]) -> list[str]:
    """The wrappers that these names of wrappers and of bundles stand for."""
    names: set[str] = set()
    for name in requested:
        if name in wrappers and name in bundles:
            raise UsageError(f"`{name}` names both a wrapper and a bundle; rename the bundle in {SETTINGS_FILE}")
        if name not in wrappers and name not in bundles:
            known = sorted({*wrappers, *bundles})
            hint = did_you_mean(name, known) or f"there are: {', '.join(known) or 'none'}"
            raise UsageError(f"there is no wrapper or bundle `{name}`; {hint}")
        names.update(bundles.get(name, [name]))
    return sorted(names)


def _web(table: SettingsTable) -> Web:
    table.allow("timeout", "retries", "retry_delay")
    usual = Web(retries=1, retry_delay=10)
    return Web(
        robots=False,  # one request for a page that the user has named is no crawl
        timeout=table.number("timeout", float, usual.timeout, 0.1, 3600),
        retries=int(table.number("retries", int, usual.retries, 0, 10)),
        retry_delay=table.number("retry_delay", float, usual.retry_delay, 0, LONGEST_WAIT),
    )


def parse_bundles(settings: SettingsTable) -> dict[str, tuple[str, ...]]:
    """All that a client reads of a central library's settings."""
    table = settings.table("bundles")
    for name in table.values:
        if not all(map(is_name, (name, *table.texts(name)))):
            table.fail(name, "holds a name that no wrapper can have")
    return {name: table.texts(name) for name in table.values}
