"""Copies a wrapper and its test inputs into a library."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from elog.builtins.registry import Registry
from elog.errors import UsageError
from elog.library.entries import MANIFEST_FILE, SQL_ADVICE, LibraryEntry, Manifest
from elog.library.folder import Library
from elog.library.inputs import INPUTS_FOLDER, EntryInputs, is_saved_name
from elog.library.live import check_url
from elog.library.programs import Files, is_inside, needs_of
from elog.limits import Limits
from elog.loading import WRAPPER_SUFFIXES
from elog.opening import load
from elog.output.text import to_json
from elog.repairing.versions import commit
from elog.sources.files import read_bytes, read_page
from elog.sources.inputs import page_files
from elog.sources.labels import label_path, read_labels
from elog.sources.warc import WARC_MAGIC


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
    """Under a name that is taken, the wrapper is the next version and the inputs are further ones.

    `wrapper` may be just that name. All is read and checked before anything is written.
    """
    if wrapper.suffix.lower() not in WRAPPER_SUFFIXES:
        if not (named := [entry for entry in library.entries() if entry.name == str(wrapper)]):
            raise UsageError(f"{wrapper} is not an .elog or .ocer file, nor the name of a wrapper in the library")
        wrapper = named[0].file
    entry = library.entry(name or _usual_name(library, wrapper))
    if entry.name in library.settings.bundles:
        raise UsageError(f"`{entry.name}` names a bundle; choose another with --name")
    for url in (urls := [given for given in inputs if "://" in given]):
        check_url(url)
    pages = [_saved_page(page, base_url) for page in page_files([given for given in inputs if given not in urls])]
    with library.locked(), tempfile.TemporaryDirectory(prefix="elog-") as scratch:
        is_new = not entry.folder.exists()
        if is_new and not inputs:
            raise UsageError("a new wrapper needs a test input: a saved page or a URL")
        settled = {**({} if is_new else entry.manifest.params), **(params or {})}
        files = _program(wrapper, settled, registries, library.settings.allow_sql)
        if is_new:
            _add_inputs(draft := EntryInputs(Path(scratch)), pages, urls)
            entry.create({**files, **draft.everything()})
            return Added(entry, is_new)
        if Manifest.parse(files[MANIFEST_FILE], entry.folder) == entry.manifest:
            files = {**files, MANIFEST_FILE: read_bytes(entry.folder / MANIFEST_FILE)}  # for its comments
        return Added(entry, is_new, [*entry.install(files), *_add_inputs(entry.inputs, pages, urls)])


def _usual_name(library: Library, wrapper: Path) -> str:
    """A file that is in the library already keeps its name."""
    for entry in library.entries():
        if wrapper.resolve().is_relative_to(entry.folder.resolve()):
            return entry.name
    return "-".join(wrapper.stem.lower().split())


def _program(wrapper: Path, params: Mapping[str, object], registries: Sequence[Registry], allow_sql: bool) -> Files:
    """Its files keep their places among themselves, so that its relative paths still hold."""
    needs = needs_of(main := Path(os.path.abspath(wrapper)))
    if needs.runs_sql and not allow_sql:
        raise UsageError(f"{wrapper} {SQL_ADVICE}")
    load(wrapper, params=params, registry=registries)._bound()
    if needs.faults:
        raise UsageError(needs.faults[0])
    top = os.path.commonpath([file.parent for file in needs.files])
    files = {file.relative_to(top).as_posix(): read_bytes(file) for file in needs.files}
    for name in files:
        if not is_inside(name) or name.partition("/")[0].lower() in (INPUTS_FOLDER, MANIFEST_FILE):
            raise UsageError(f"a library cannot hold the wrapper's file {name!r} under that name; rename or move it")
    return {**files, MANIFEST_FILE: Manifest(main.relative_to(top).as_posix(), params).dump()}


@dataclass(frozen=True, slots=True)
class _SavedPage:
    stem: str
    suffix: str
    content: bytes
    labels: bytes | None


def _saved_page(page: Path, base_url: str | None) -> _SavedPage:
    content, beside = read_page(page, Limits()).content, label_path(page)
    if beside == page or (isinstance(content, bytes) and content.startswith(WARC_MAGIC)):
        raise UsageError(f"{page} cannot be a test input: name single pages, whose labels are the .json beside them")
    if not (is_inside(page.name) and is_saved_name(page.name)):
        raise UsageError(f"a library cannot hold a page named {page.name!r}; rename it")
    labels, stored = (read_labels(beside), read_bytes(beside)) if beside.exists() else ({}, None)
    if base_url:
        stored = (to_json(labels | {"_source": base_url}, indent=True) + "\n").encode()
    return _SavedPage(beside.stem, page.name.removeprefix(beside.stem), read_bytes(page), stored)


def _add_inputs(inputs: EntryInputs, pages: Sequence[_SavedPage], urls: Sequence[str]) -> list[Path]:
    """Another page under the same name gets a number. The same page gets its new labels."""
    kept, saved = [], {name.lower(): files for name, files in inputs.saved().items()}
    for page in pages:
        stems = (f"{page.stem}-{number}" if number > 1 else page.stem for number in count(1))
        for stem in stems:
            there = saved.get(f"{stem}.json".lower(), {})
            if not there or there.get(stem + page.suffix) == page.content:
                break
        files = {stem + page.suffix: page.content} | ({f"{stem}.json": page.labels} if page.labels else {})
        if page.labels and (old := there.get(f"{stem}.json", page.labels)) != page.labels:
            file = inputs.folder / f"{stem}.json"
            kept.append(commit(file, {file: old}, {file: page.labels}))
        inputs.put(files)
        saved[f"{stem}.json".lower()] = files
    inputs.change_urls(urls)
    return kept
