"""One folder, for a server that may touch nothing outside it."""

import hashlib
import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from elog.errors import InputError, UsageError
from elog.io.inputs.files import decode_text, encode_like, file_within, read_bytes, write_whole

MAX_TEXT_BYTES = 50_000_000
_NOT_LISTED = {"node_modules", "__pycache__", "site-packages"}


class OutsideError(InputError):
    """A path leads out of the folder."""


class ConflictError(UsageError):
    """A file is no longer what was read. `version` is what it is now, or None if it has gone."""

    def __init__(self, message: str, version: str | None) -> None:
        super().__init__(message)
        self.version = version


@dataclass(frozen=True, slots=True)
class Versioned:
    text: str
    version: str


class Workspace:
    """Names are relative to the folder. A version is the hash of a file's bytes, and None where there is no file."""

    def __init__(self, folder: Path) -> None:
        self.root = folder.resolve()
        self._writing = threading.Lock()

    def path(self, name: str | Path) -> Path:
        """Raises OutsideError where the name leads out, by `..`, by a link or by being absolute."""
        try:
            # Normalised first, so that what is checked is what is opened.
            path = Path(os.path.normpath(self.root / name))
            is_inside = path.is_relative_to(self.root) and path.resolve().is_relative_to(self.root)
        except (OSError, RuntimeError, ValueError):
            raise InputError(f"{str(name)!r} cannot name a file") from None
        if not is_inside:
            raise OutsideError(f"{name} lies outside the folder that is served")
        return path

    def file(self, name: str | Path) -> Path:
        """Like `path`, for a plain file that is there. Reading a pipe would stall the server."""
        path = self.path(name)
        if not os.path.isfile(path):
            raise InputError(f"{self.name(path)}: {'not a file' if os.path.exists(path) else 'no such file'}")
        return path

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def relative(self, message: str) -> str:
        """A message, with the paths in it as names."""
        return message if self.root == self.root.parent else message.replace(f"{self.root}{os.sep}", "")

    def files(self, suffixes: tuple[str, ...]) -> Iterator[str]:
        """Those nearest the top first, without hidden ones and links that lead out."""
        folders = [self.root]
        for folder in folders:
            try:
                entries = sorted(os.scandir(folder), key=lambda entry: entry.name.casefold())
            except OSError:
                continue
            for entry in (entry for entry in entries if entry.name[0] != "." and entry.name not in _NOT_LISTED):
                path = Path(entry.path)
                if entry.is_dir(follow_symlinks=False):
                    folders.append(path)
                elif entry.name.lower().endswith(suffixes) and file_within(self.root, path):
                    yield self.name(path)

    def version(self, name: str) -> str | None:
        return _version_of(self._bytes(name)) if os.path.exists(self.path(name)) else None

    def read(self, name: str) -> Versioned:
        data = self._bytes(name)
        return Versioned(decode_text(data, Path(name)), _version_of(data))

    def write(self, name: str, content: str | bytes, version: str | None) -> str:
        """All or nothing, and only if the file is still `version`. Gives the new version."""
        path = self.path(name)
        with self._writing:
            old = self._bytes(name) if os.path.exists(path) else None
            found = None if old is None else _version_of(old)
            if found != version:
                state = "already exists" if version is None else "has changed on disk" if found else "has been deleted"
                raise ConflictError(f"{name} {state}", found)
            if isinstance(content, str):
                content = encode_like(content, old or b"", path)
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, content)
        return _version_of(content)

    def _bytes(self, name: str) -> bytes:
        path = self.file(name)
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{name} has more than {MAX_TEXT_BYTES:,} bytes")
        return read_bytes(path)


def _version_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
