"""Pages that the user saved: in WARC files, or in a folder that mirrors a site."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from elog.engine.page import MISSING, RawPage
from elog.errors import ExtractionError, InputError
from elog.io.inputs.archives import Capture, Captures, WarcFile, normalise
from elog.io.inputs.files import (
    Content,
    file_within,
    open_file,
    read_page,
)
from elog.io.inputs.refresh import refresh_target
from elog.io.inputs.warc import WARC_MAGIC
from elog.limits import Limits

_MAX_REDIRECTS = 20


@dataclass(eq=False)
class SavedPages:
    """Serves `getDocument`: called with a URL, it gives the page or raises InputError."""

    location: Path
    limits: Limits
    base_url: str | None = None

    def __call__(self, url: str) -> RawPage:
        url = normalise(url, self.base_url)
        for _ in range(_MAX_REDIRECTS + 1):
            page = self._from_folder(url) if os.path.isdir(self.location) else self._from_archive(url)
            target = refresh_target(page)
            if target is None:
                return page
            url = normalise(target)
        raise InputError(f"{url} redirects more than {_MAX_REDIRECTS} times in {self.location}")

    def _from_archive(self, url: str) -> RawPage:
        captures, target = self._captures, url
        for _ in range(_MAX_REDIRECTS + 1):
            best = min(map(self._ranked, captures.of(target)), key=lambda pair: pair[0], default=None)
            if best is None:
                break
            capture = best[1]
            if capture.is_bare or 200 <= capture.status < 300:
                return captures.page(capture, self.limits)
            if not _is_redirect(capture):
                break
            target = normalise(capture.headers["location"], target)
        else:
            raise InputError(f"{url} redirects more than {_MAX_REDIRECTS} times in {self.location}")
        subject = url if target == url else f"{url} redirects to {target}, which"
        if best and best[1].status:
            error = InputError(f"{subject} was saved in {self.location} with HTTP status {best[1].status}")
            with suppress(ExtractionError):
                error.page = captures.page(best[1], self.limits) if best[1].status in MISSING else None
            raise error
        raise InputError(
            f"{subject} is not saved in {self.location}" + (f" ({captures.damage})" if captures.damage else "")
        )

    def _ranked(self, capture: Capture) -> tuple[int, Capture]:
        """A whole page is best, then a redirect, then whatever tells why there is no page."""
        with suppress(InputError):
            capture = self._captures.resolved(capture)
        if capture.is_bare or 200 <= capture.status < 300:
            return 0 if capture.is_whole and not capture.is_revisit else 2, capture
        return 1 if _is_redirect(capture) else 3, capture

    @cached_property
    def _captures(self) -> Captures:
        path = self.location
        if os.path.isdir(path):
            return Captures(partial(_archives_in, path))
        with open_file(path) as stream:
            if not Content(stream, str(path)).starts_with(WARC_MAGIC) or not stream.seekable():
                raise InputError(f"{path} is neither a folder nor a WARC file")
        return Captures([WarcFile(str(path))].copy)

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
                    file = file_within(folder, name)
                    if file:
                        address = parts._replace(path=parts.path + slash).geturl() if slash else url
                        return replace(read_page(file, self.limits), url=address)
        return self._from_archive(url)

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
            base = urlsplit(normalise(self.base_url))
            directory = base.path[: base.path.rfind("/") + 1]
            same_scheme = url.scheme == base.scheme or {url.scheme, base.scheme} == {"http", "https"}
            if same_scheme and url.netloc == base.netloc and url.path.startswith(directory):
                yield url.path.removeprefix(directory)


def _is_redirect(capture: Capture) -> bool:
    return 300 <= capture.status < 400 and "location" in capture.headers


def _archives_in(folder: Path) -> list[WarcFile]:
    folder = folder.resolve()
    names = sorted(name for name in os.listdir(folder) if name.lower().endswith((".warc", ".warc.gz")))
    return [WarcFile(str(file)) for name in names if (file := file_within(folder, name))]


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
