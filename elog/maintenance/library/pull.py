"""Brings wrappers from a central library into a client, and merges them against what was pulled last.

The central library is read from a folder or through git. Only its plain files are seen, and nothing in it is run.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from elog.errors import ElogError, InputError, UsageError
from elog.io.settings import SettingsTable
from elog.limits import Limits
from elog.maintenance.library import entries
from elog.maintenance.library.entries import FORMAT, SETTINGS_FILE, EntryInputs, LibraryEntry, fingerprint
from elog.maintenance.library.folder import WRAPPERS_FOLDER, Library, MergeBase, Pulled, expand, is_name, parse_bundles
from elog.maintenance.library.health import Check, mean, percent
from elog.maintenance.library.trials import MonitoredPage, error_page, gather, one_line, run

Side = Literal["central", "local"]
SIDES: tuple[Side, ...] = ("central", "local")
_OUTCOMES: dict[Side | None, str] = {
    "central": "the central version is taken, as it does at least as well",
    "local": "the local version stays, as it does better",
    None: "the local version stays for now; pull again later, or choose with --prefer",
}
_PROTOCOLS = ("file", "git", "http", "https", "ssh")
_SCP_STYLE = re.compile(r"(\w[\w.-]*@)?\w[\w.-]+:(?![:-]).+")
_GIT_SECONDS = 600
# Set inside a git hook, where they would point these calls at the user's own repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


@dataclass(frozen=True, slots=True)
class Merge:
    wrapper: str
    outcome: str
    notes: Sequence[str] = ()
    failed: bool = False


class _Score(NamedTuple):
    """The greater is the better."""

    successes: int
    after: float
    without_recovery: int
    before: float

    @classmethod
    def of(cls, checks: Sequence[Check]) -> "_Score":
        return cls(
            sum(check.status == "success" for check in checks),
            mean(check.after for check in checks) or 0,
            sum(check.state == "well" for check in checks),
            mean(check.before for check in checks) or 0,
        )

    def describe(self, inputs: int) -> str:
        successes = f"succeeds on {self.successes} of {inputs} test inputs, {self.without_recovery} without recovery"
        return f"{successes}; accuracy {percent(self.after)}"


def _merge(library: Library, central: LibraryEntry, base: MergeBase | None, prefer: Side | None) -> Merge:
    """`base` is None for a wrapper that was never pulled."""
    local, theirs = library.entry(central.name), central.version()
    if not local.folder.exists():
        local.create({**central.program(), **central.inputs.everything()})
        return Merge(local.name, f"is new, as version {theirs}")
    ours = local.version()
    if not base and ours != theirs and not prefer:
        advice = "rename its folder, or choose with --prefer"
        return Merge(local.name, f"is not pulled: this library has its own wrapper of that name; {advice}", failed=True)
    base = base or MergeBase()
    notes = list(_merge_inputs(local.inputs, central.inputs, base))
    if ours == theirs:
        return Merge(local.name, "is up to date", notes)
    if prefer != "central" and theirs == base.version:
        return Merge(local.name, "keeps its local changes, as the central version has not changed", notes)
    winner: Side | None
    if prefer == "local":
        winner, outcome = "local", "keeps the local version"
    elif prefer or ours == base.version:
        winner, outcome = "central", "is updated"
    else:
        winner, scores = _compare(library, local, central)
        notes += scores
        outcome = f"has changed on both sides, and {_OUTCOMES[winner]}"
    if winner == "central":
        notes += [f"the local version is kept in {folder}" for folder in local.install(central.program())]
    else:
        notes += [f"the central version is kept in {local.set_aside(central.program(), f'central-{theirs}')}"]
    return Merge(local.name, outcome, notes, failed=winner is None)


def _compare(library: Library, local: LibraryEntry, central: LibraryEntry) -> tuple[Side | None, list[str]]:
    """A tie goes to the central version, which people have checked."""
    if any(entries.dependencies_of(entry.file, entry.folder).runs_sql for entry in (local, central)):
        return None, ["they cannot be compared, as a pull runs no SQL"]
    wrappers = {}
    for side, entry in zip(SIDES, (central, local), strict=True):
        try:
            wrappers[side] = entry.load()
        except ElogError:
            return None, [f"they cannot be compared: the {side} version is not valid, or needs a plugin"]
    trial = gather(local.inputs, library.web, library.history.newest_first(local.name))
    # Saved pages alone would favour the version from before the site changed.
    for case in trial:
        outage = error_page(case) if isinstance(case, MonitoredPage) else case
        if outage and outage.state != "gone":
            return None, [f"they cannot be compared: {outage.input}: {outage.reason}"]
    scores = {side: _Score.of(run(wrapper, trial)) for side, wrapper in wrappers.items()}
    told = [f"{side}: {score.describe(len(trial))}" for side, score in scores.items()]
    if not any(score.after or score.successes for score in scores.values()):
        return None, ["they cannot be compared: neither gets any data from the test inputs"]
    return "central" if scores["central"] >= scores["local"] else "local", told


def _merge_inputs(local: EntryInputs, central: EntryInputs, base: MergeBase) -> Iterator[str]:
    ours, theirs = local.saved(), central.saved()
    urls, own_urls = central.urls(), local.urls()
    changed = 0
    for name in sorted({*theirs, *base.pages}):
        here, there = (fingerprint(side[name]) if name in side else None for side in (ours, theirs))
        if there in (here, base.pages.get(name)):
            continue
        if here == base.pages.get(name):
            local.put(theirs.get(name, {}), in_place_of=ours.get(name, {}))
            changed += 1
        else:
            yield f"the test input {name.removesuffix('.json')} has changed on both sides, and stays as it is here"
    local.change_urls([url for url in urls if url not in base.urls], set(base.urls) - set(urls))
    changed += len(set(own_urls) ^ set(local.urls()))
    if changed:
        yield f"test inputs added, changed or removed: {changed}"


@dataclass(frozen=True, slots=True)
class _CentralFile:
    path: str
    """From the library's top, with `/`."""
    size: int
    reader: Callable[[], bytes] | None
    """None for a symbolic link, a submodule or a device."""

    def read(self) -> bytes:
        name = one_line(self.path)
        if self.reader is None:
            raise InputError(f"{name} is a symbolic link or another special file, which is never followed")
        if self.size > Limits().max_bytes:
            raise InputError(f"{name} is larger than {Limits().max_bytes:,} bytes")
        return self.reader()


def _is_git_url(source: str) -> bool:
    return "://" in source or (_SCP_STYLE.fullmatch(source) is not None and not os.path.isdir(source))


def _central_files(source: str, scratch: str) -> dict[str, _CentralFile]:
    """By their paths. They can be read for as long as the folder `scratch` exists."""
    if not (_is_git_url(source) or os.path.isdir(source)):
        raise UsageError(f"{source} is neither a folder nor a git URL")
    found = _cloned(_checked(source), scratch) if _is_git_url(source) else _walk(Path(source), "")
    files = {file.path: file for file in found}
    if SETTINGS_FILE not in files:
        raise UsageError(f"{source} is not a library: it has no {SETTINGS_FILE} at its top")
    return files


def _walk(folder: Path, above: str) -> Iterator[_CentralFile]:
    for child in sorted(folder.iterdir()):
        if child.name.startswith(".") or (not above and child.name not in (SETTINGS_FILE, WRAPPERS_FOLDER)):
            continue
        if child.is_dir() and not child.is_symlink():
            yield from _walk(child, f"{above}{child.name}/")
        else:
            is_plain = child.is_file() and not child.is_symlink()
            yield _CentralFile(above + child.name, child.lstat().st_size, child.read_bytes if is_plain else None)


def _checked(url: str) -> str:
    if "://" not in url:
        return url
    try:
        parts = urlsplit(url)
    except ValueError:
        raise UsageError("the git URL is not valid") from None
    if parts.scheme not in _PROTOCOLS or not url.startswith(f"{parts.scheme}://") or parts.netloc.startswith("-"):
        raise UsageError(f"a git URL starts with one of {', '.join(f'{name}://' for name in _PROTOCOLS)}, and a host")
    if parts.password is not None or (parts.username and parts.scheme != "ssh"):
        raise UsageError("the git URL is stored in the library, so leave credentials to git's credential helper")
    return url


def _cloned(url: str, repository: str) -> Iterator[_CentralFile]:
    """Nothing is checked out, so no filter, hook or link of the repository comes into play."""
    _git("clone", "--quiet", "--bare", "--depth=1", "--template=", "--", url, repository)
    inside = partial(_git, f"--git-dir={repository}")
    try:
        listing = inside("ls-tree", "-r", "-l", "-z", "HEAD", "--", SETTINGS_FILE, WRAPPERS_FOLDER)
    except InputError:
        raise UsageError(f"{url} has no commit on its default branch") from None
    for line in filter(None, listing.split(b"\0")):
        facts, _, path = os.fsdecode(line).partition("\t")
        mode, _, blob, size = facts.split()
        if mode.startswith("100"):
            yield _CentralFile(path, int(size), partial(inside, "cat-file", "blob", blob))
        else:
            yield _CentralFile(path, 0, None)


def _git(*arguments: str) -> bytes:
    environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    environment |= {"GIT_ALLOW_PROTOCOL": ":".join(_PROTOCOLS), "GIT_TERMINAL_PROMPT": "0"}
    try:
        done = subprocess.run(
            ["git", *arguments], stdin=subprocess.DEVNULL, capture_output=True, env=environment, timeout=_GIT_SECONDS
        )
    except FileNotFoundError:
        raise UsageError("pulling from a git URL needs git, which is not on the PATH") from None
    except subprocess.TimeoutExpired:
        raise InputError(f"git did not finish in {_GIT_SECONDS} s") from None
    if done.returncode:
        raise InputError(f"git failed: {one_line(done.stderr.decode(errors='replace'))}")
    return done.stdout


def pull(
    library: Library, names: Sequence[str] = (), *, source: str | None = None, prefer: Side | None = None
) -> Iterator[Merge]:
    """Without names: all that was asked for so far, or all that there is at the first pull."""
    if library.role == "central":
        advice = f'to make it a client, set role = "client" in {SETTINGS_FILE}'
        raise UsageError(f"a central library does not pull; {advice}")
    with library.locked(), tempfile.TemporaryDirectory(prefix="elog-") as scratch:
        pulled = Pulled.read(library.folder)
        if not (source or pulled.source):
            raise UsageError("nothing has been pulled yet; name the central library with --from")
        # A relative path is kept relative to the library, as the next pull may start in another folder.
        home = library.folder.resolve()
        if not source:
            source = os.path.relpath(home / pulled.source) if _is_relative(pulled.source) else pulled.source
        origin = _central_files(source, scratch)
        paths = (path.split("/") for path in origin)
        offered = {path[1] for path in paths if path[0] == WRAPPERS_FOLDER and len(path) > 2 and is_name(path[1])}
        bundles = parse_bundles(SettingsTable.parse(origin[SETTINGS_FILE].read(), Path(source, SETTINGS_FILE), FORMAT))
        if names:
            wanted = expand(names, offered, bundles)
        else:
            pulled.everything |= not pulled.names
            members = {name for asked in pulled.names for name in bundles.get(asked, ())}
            wanted = sorted({*members, *pulled.wrappers, *(offered if pulled.everything else ())})
        pulled.source = os.path.relpath(source, home) if _is_relative(source) else source
        pulled.names = sorted({*pulled.names, *names})
        pulled.bundles = {name: list(bundles[name]) for name in pulled.names if name in bundles}
        pulled.write(library.folder)
        for name in wanted:
            if name in pulled.wrappers and not names and not library.entry(name).folder.exists():
                yield Merge(name, "was removed here; name it to pull it again")
            elif name in offered:
                yield _pull_one(library, origin, name, pulled, prefer)
            elif name in pulled.wrappers:
                yield Merge(name, "is no longer in the central library, and stays here")
            else:
                yield Merge(name, "is in a bundle, but not in the central library", failed=True)


def _is_relative(source: str) -> bool:
    return not (_is_git_url(source) or os.path.isabs(source))


def _pull_one(
    library: Library, origin: Mapping[str, _CentralFile], name: str, pulled: Pulled, prefer: Side | None
) -> Merge:
    with tempfile.TemporaryDirectory(prefix="elog-") as scratch:
        try:
            central = _copy(origin, LibraryEntry(Path(scratch, name)))
            pages = {key: fingerprint(files) for key, files in central.inputs.saved().items()}
            base = MergeBase(central.version(), pages, central.inputs.urls())
            outcome = _merge(library, central, pulled.wrappers.get(name), prefer)
        except (ElogError, OSError) as error:
            return Merge(name, f"is not pulled: {one_line(str(error).replace(scratch + os.sep, ''))}", failed=True)
    if not outcome.failed:
        pulled.wrappers[name] = base
        pulled.write(library.folder)
    return outcome


def _copy(origin: Mapping[str, _CentralFile], entry: LibraryEntry) -> LibraryEntry:
    """Copy one wrapper out of the central library, without its earlier versions."""
    top = f"{WRAPPERS_FOLDER}/{entry.name}/"
    for path in (path.removeprefix(top) for path in origin if path.startswith(top)):
        parts = path.split("/")
        if any(part.endswith(".versions") or (part.startswith(".") and part != "..") for part in parts):
            continue
        if not entries.is_inside(path):
            raise InputError(f"it has a file named {path!r}, which would not stay in its folder on every system")
        entries.write_new(entry.folder, {path: origin[top + path].read()})
    dependencies = entries.dependencies_of(entry.file, entry.folder)
    faults = [*dependencies.faults, *(f"{file} is missing" for file in dependencies.files if not file.is_file())]
    if faults:
        raise InputError(faults[0])
    return entry
