"""Serves `getDocument` from pages that the user saved: a WARC, or a folder that mirrors a site."""

import os
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from elog.errors import InputError
from elog.limits import Limits
from elog.page import RawPage
from elog.sources.files import open_file, read_page
from elog.sources.streams import Content
from elog.sources.warc import WARC_MAGIC, Archive

MAX_REDIRECTS = 20


@dataclass(slots=True)
class _Index:
    places: dict[str, tuple[int, int]] = field(default_factory=dict)
    redirects: dict[str, str] = field(default_factory=dict)
    failures: dict[str, int] = field(default_factory=dict)
    damage: str | None = None


class SavedPages:
    """Called with a URL, gives its page or raises InputError."""

    def __init__(self, location: Path, limits: Limits, base_url: str | None = None) -> None:
        self.location = location
        self.limits = limits
        self.base_url = base_url
        self._index: _Index | None = None

    def __call__(self, url: str) -> RawPage:
        url = _normalise(url, self.base_url)
        return self._from_folder(url) if os.path.isdir(self.location) else self._from_archive(url)

    def _from_archive(self, url: str) -> RawPage:
        if self._index is None:
            self._index = _index_archive(self.location)
        index = self._index
        target = url
        for _ in range(MAX_REDIRECTS + 1):
            if target in index.places:
                return self._read_record(*index.places[target])
            if target not in index.redirects:
                break
            target = index.redirects[target]
        else:
            raise InputError(f"{url} redirects more than {MAX_REDIRECTS} times in {self.location}")
        subject = url if target == url else f"{url} redirects to {target}, which"
        if target in index.failures:
            raise InputError(f"{subject} was saved in {self.location} with HTTP status {index.failures[target]}")
        raise InputError(f"{subject} is not saved in {self.location}" + (f" ({index.damage})" if index.damage else ""))

    def _read_record(self, offset: int, skip: int) -> RawPage:
        with open_file(self.location) as stream:
            stream.seek(offset)
            archive = Archive(Content(stream, str(self.location)), str(self.location))
            archive.skip(skip)
            for response in archive.responses():
                page = response.page(self.limits)
                archive.finish_record()
                return page
        raise InputError(f"{self.location} changed while it was being read")

    def _from_folder(self, url: str) -> RawPage:
        folder = Path(os.path.realpath(self.location))
        try:
            parts = urlsplit(url)
            paths = list(self._mirror_paths(parts, folder))
        except ValueError as error:
            raise InputError(f"{url} is not a valid URL") from error
        for path in paths:
            # A server would add the slash, and the page's relative links count on it.
            for slash in ("",) if not path or path.endswith("/") else ("", "/"):
                for name in _file_names(path + slash, parts.query):
                    if file := _file_within(folder, name):
                        address = parts._replace(path=parts.path + slash).geturl() if slash else url
                        return replace(read_page(file, self.limits), url=address)
        raise InputError(f"{url} is not saved in {self.location}")

    def _mirror_paths(self, url: SplitResult, folder: Path) -> Iterator[str]:
        """Where a URL may be, relative to the folder, and still percent-encoded."""
        if not url.scheme and not url.netloc:
            yield url.path.lstrip("/")
        elif url.scheme in ("http", "https", "") and url.hostname:
            # wget writes the port after a plus sign on Windows.
            for host in (f"{url.hostname}:{url.port}", f"{url.hostname}+{url.port}") if url.port else (url.hostname,):
                yield host + (url.path or "/")
                if folder.name == host:
                    yield url.path.lstrip("/")
        if self.base_url:
            base = urlsplit(_normalise(self.base_url))
            directory = base.path[: base.path.rfind("/") + 1]
            same_scheme = url.scheme == base.scheme or {url.scheme, base.scheme} == {"http", "https"}
            if same_scheme and url.netloc == base.netloc and url.path.startswith(directory):
                yield url.path.removeprefix(directory)


def _normalise(url: str, base: str | None = None) -> str:
    """As a browser would request it. A URL that cannot be made absolute stays as it is, less its fragment."""
    from ada_url import URL

    url = url.strip().partition("#")[0]
    for against in (base, None):
        try:
            return str(URL(url, against).href)
        except ValueError:
            continue
    return url


def _index_archive(path: Path) -> _Index:
    index = _Index()
    with open_file(path) as stream:
        content = Content(stream, str(path))
        if not content.starts_with(WARC_MAGIC) or not stream.seekable():
            raise InputError(f"{path} is neither a folder nor a WARC file")
        try:
            for response in Archive(content, str(path)).responses():
                url = _normalise(response.url)
                if response.successful:
                    index.places.setdefault(url, response.place)
                elif 300 <= response.status < 400 and "location" in response.headers:
                    index.redirects.setdefault(url, _normalise(response.headers["location"], url))
                elif response.status:
                    index.failures.setdefault(url, response.status)
        except InputError as error:
            index.damage = str(error)
    return index


def _file_names(path: str, query: str) -> Iterator[str]:
    """The names under which wget and browsers save a path. A query is never dropped: it names another page."""
    stems = [path] if posixpath.basename(path) else [f"{path}index.html", f"{path}index.htm"]
    for decode in (unquote, str):
        # wget keeps a slash in a query encoded, and writes @ for ? on Windows.
        endings = [mark + decode(query).replace("/", "%2F") for mark in "?@"] if query else [""]
        for stem in stems:
            for ending in endings:
                for suffix in ("", ".html", ".gz", ".html.gz"):
                    yield decode(stem) + ending + suffix


def _file_within(folder: Path, name: str) -> Path | None:
    """The name comes from a page, so it counts only if it is still inside the folder once links are resolved."""
    try:
        if not Path(os.path.normpath(folder / name)).is_relative_to(folder):
            return None
        file = (folder / name).resolve(strict=True)
        return file if file.is_relative_to(folder) and file.is_file() else None
    except (OSError, ValueError, RuntimeError):
        return None
