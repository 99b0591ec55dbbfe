"""Adds saved pages to a wrapper's test inputs."""

import gzip
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import count
from pathlib import Path
from typing import Any

from elog.engine.page import RawPage
from elog.errors import ElogError, UsageError
from elog.induction.learner.redaction import is_copy, redacted
from elog.induction.learner.samples import sample_of
from elog.io.inputs.files import GZIP_MAGIC, decode_text, label_path, read_bytes, read_labels, read_page
from elog.io.inputs.pages import kind_of
from elog.io.inputs.warc import WARC_MAGIC
from elog.limits import Limits
from elog.maintenance.library import entries
from elog.maintenance.repair.versions import commit
from elog.wrappers.ocer.learned import Sample
from elog.wrappers.output.serialization import to_json
from elog.wrappers.wrapper import Wrapper


@dataclass(frozen=True, slots=True)
class SavedPage:
    stem: str
    suffix: str
    content: bytes
    labels: bytes | None
    sample: Sample | None
    """The whole page. None for a PDF or the like, which is stored as it is."""

    def redacted(self, wrapper: Wrapper) -> "SavedPage":
        """A library is shared, so it keeps no more of a page than a learned wrapper does."""
        if self.sample is None:
            return self
        kept = redacted(self.sample, [wrapper], recover=True)
        content, labels = self.content, self.labels
        if kept.markup != self.sample.markup:
            # The mark overrules the encoding that the page declares.
            content = kept.markup.encode("ascii" if kept.markup.isascii() else "utf-8-sig")
            content = gzip.compress(content, mtime=0) if self.content.startswith(GZIP_MAGIC) else content
        if labels and (kept.labels, kept.url) != (self.sample.labels, self.sample.url):
            given = json.loads(decode_text(labels, self.stem), parse_float=Decimal)
            labels = _dumped({**given, **kept.labels, **({"_source": kept.url} if kept.url else {})})
        return replace(self, content=content, labels=labels)

    def is_stored_as(self, file: Path) -> bool:
        if not file.is_file():
            return False
        if read_bytes(file) == self.content:
            return True
        with suppress(ElogError):
            stored = _sample(read_page(file, Limits()), {})
            return bool(stored and self.sample and is_copy(stored.markup, self.sample.markup))
        return False


def _sample(page: RawPage, labels: Mapping[str, Any]) -> Sample | None:
    return None if kind_of(page) else sample_of(page, labels, None, partial=False, name=page.file_name or "the page")


def _dumped(labels: Mapping[str, Any]) -> bytes:
    return (to_json(labels, indent=True) + "\n").encode()


def saved_page(page: Path, base_url: str | None) -> SavedPage:
    raw, beside = read_page(page, Limits()), label_path(page)
    if beside == page or (isinstance(raw.content, bytes) and raw.content.startswith(WARC_MAGIC)):
        raise UsageError(f"{page} cannot be a test input: name single pages, whose labels are the .json beside them")
    if not (entries.is_inside(page.name) and entries.is_saved_name(page.name)):
        raise UsageError(f"a library cannot hold a page named {page.name!r}; rename it")
    labels, stored = (read_labels(beside), read_bytes(beside)) if beside.exists() else ({}, None)
    if base_url:
        labels["_source"] = base_url
        stored = _dumped(labels)
    return SavedPage(beside.stem, page.name.removeprefix(beside.stem), read_bytes(page), stored, _sample(raw, labels))


def add_inputs(inputs: entries.EntryInputs, pages: Sequence[SavedPage], urls: Sequence[str]) -> list[Path]:
    """Another page under the same name gets a number. The same page gets its new labels."""
    kept = []
    saved = {name.lower(): files for name, files in inputs.saved().items()}
    for page in pages:
        for number in count(1):
            stem = f"{page.stem}-{number}" if number > 1 else page.stem
            there = saved.get(f"{stem}.json".lower(), {})
            if not there or page.is_stored_as(inputs.folder / (stem + page.suffix)):
                break
        files = {stem + page.suffix: page.content}
        if page.labels:
            file = inputs.folder / f"{stem}.json"
            files[file.name] = page.labels
            if there.get(file.name, page.labels) != page.labels:
                kept.append(commit(file, {file: there[file.name]}, {file: page.labels}))
        inputs.put(files)
        saved[f"{stem}.json".lower()] = files
    inputs.change_urls(urls)
    return kept
