"""Reads a central library, from a folder or through git. Only its plain files are seen, and nothing in it is run."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from elog.errors import InputError, UsageError
from elog.library.judging import one_line
from elog.library.settings import SETTINGS_FILE
from elog.limits import Limits

_PROTOCOLS = ("file", "git", "http", "https", "ssh")
_SCP_STYLE = re.compile(r"(\w[\w.-]*@)?\w[\w.-]+:(?![:-]).+")
_GIT_SECONDS = 600
# Set inside a git hook, where they would point these calls at the user's own repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


@dataclass(frozen=True, slots=True)
class Stored:
    size: int
    read: Callable[[], bytes] | None
    """None for a symbolic link, a submodule or a device."""


class CentralLibrary:
    def __init__(self, files: Mapping[str, Stored]) -> None:
        self.files = files
        """By their paths from the library's top, with `/`."""

    def read(self, path: str) -> bytes:
        stored = self.files[path]
        if stored.read is None:
            raise InputError(f"{one_line(path)} is a symbolic link or another special file, which is never followed")
        if stored.size > Limits().max_bytes:
            raise InputError(f"{one_line(path)} is larger than {Limits().max_bytes:,} bytes")
        return stored.read()


def is_git_url(source: str) -> bool:
    return "://" in source or (_SCP_STYLE.fullmatch(source) is not None and not os.path.isdir(source))


@contextmanager
def opened(source: str) -> Iterator[CentralLibrary]:
    with tempfile.TemporaryDirectory(prefix="elog-") as scratch:
        if is_git_url(source):
            files = dict(_cloned(_checked(source), scratch))
        elif os.path.isdir(source):
            files = dict(_walk(Path(source), ""))
        else:
            raise UsageError(f"{source} is neither a folder nor a git URL")
        if SETTINGS_FILE not in files:
            raise UsageError(f"{source} is not a library: it has no {SETTINGS_FILE} at its top")
        yield CentralLibrary(files)


def _walk(folder: Path, above: str) -> Iterator[tuple[str, Stored]]:
    for child in sorted(folder.iterdir()):
        if child.name.startswith(".") or (not above and child.name not in (SETTINGS_FILE, "wrappers")):
            continue
        if child.is_dir() and not child.is_symlink():
            yield from _walk(child, f"{above}{child.name}/")
        else:
            is_plain = child.is_file() and not child.is_symlink()
            yield above + child.name, Stored(child.lstat().st_size, child.read_bytes if is_plain else None)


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


def _cloned(url: str, repository: str) -> Iterator[tuple[str, Stored]]:
    """Nothing is checked out, so no filter, hook or link of the repository comes into play."""
    _git("clone", "--quiet", "--bare", "--depth=1", "--template=", "--", url, repository)
    inside = partial(_git, f"--git-dir={repository}")
    try:
        listing = inside("ls-tree", "-r", "-l", "-z", "HEAD", "--", SETTINGS_FILE, "wrappers")
    except InputError:
        raise UsageError(f"{url} has no commit on its default branch") from None
    for line in filter(None, listing.split(b"\0")):
        facts, _, path = os.fsdecode(line).partition("\t")
        mode, _, blob, size = facts.split()
        is_plain = mode.startswith("100")
        yield path, Stored(int(size), partial(inside, "cat-file", "blob", blob)) if is_plain else Stored(0, None)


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
