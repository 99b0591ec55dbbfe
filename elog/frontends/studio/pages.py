"""The open pages, from the workspace or the web, and the `page.json` of labels beside each."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from elog.engine.dom.document import Document
from elog.engine.dom.parser import decode
from elog.engine.page import RawPage
from elog.engine.values.urls import is_url, without_credentials
from elog.errors import InputError, UsageError
from elog.induction.learner.samples import learn_from, sample_of
from elog.induction.rules.proposals import document_of
from elog.io.documents import convert
from elog.io.inputs.files import label_path, read_labels, read_page
from elog.io.inputs.workspace import ConflictError, Workspace
from elog.io.web import Web
from elog.limits import Limits
from elog.wrappers.files import is_companion, is_learned
from elog.wrappers.ocer.file import dump
from elog.wrappers.output.serialization import to_json

PAGE_SUFFIXES = (".html", ".htm", ".xhtml", ".html.gz", ".xml", ".pdf", ".xlsx", ".docx", ".csv")
MAX_OPEN_PAGES = 100
Labels = dict[str, Any]
_STEP = re.compile(r"([^.\[\]_][^.\[\]]*)(?:\[(\d{0,6})\])?")


@dataclass(frozen=True, slots=True)
class StudioPage:
    id: str
    document: Document
    page: RawPage
    file: str | None
    """None for a page that was fetched, and not yet saved."""

    @property
    def name(self) -> str:
        return self.file or without_credentials(self.page.url or "")

    @property
    def label_file(self) -> str:
        if self.file is None:
            raise UsageError(f"labels are kept beside their page, so save {self.name} first")
        return label_path(Path(self.file)).as_posix()


class OpenPages:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._open = workspace, dict[str, StudioPage]()

    def __getitem__(self, page_id: str) -> StudioPage:
        found = self._open.get(page_id)
        if found:
            return found
        raise UsageError("this page is no longer open; open it again")

    def open(self, name: str, *, browser: bool = False) -> StudioPage:
        """A file of the workspace, or a URL. With `browser`, that is rendered with its scripts."""
        if is_url(name):
            # Someone is waiting, and can ask again.
            with Web(browser=browser, retries=0).open() as client:
                return self._kept(client.get(name), None)
        if "://" in name:
            raise UsageError("an address must start with http:// or https://")
        path = self._workspace.file(name)
        if path.suffix.lower() in (".py", ".elog", ".ocer", ".json"):
            raise InputError(f"{name} is not a page")
        return self._kept(read_page(path, Limits()), self._workspace.name(path))

    def save(self, page_id: str, name: str, version: str | None) -> StudioPage:
        """A fetched page becomes a file. Markup is saved as UTF-8, since the header that named its charset is not."""
        opened = self[page_id]
        page, content = opened.page, opened.page.content
        is_markup = convert(page, Limits()).content is content
        check_page_name(name)
        if is_markup or isinstance(content, str):
            text = decode(content, page.content_type, is_xml=opened.document.is_xml).removeprefix("\ufeff")
            content = text.encode("utf-8" if text.isascii() else "utf-8-sig", "replace")
        self._workspace.write(name, content, version)
        self._open[page_id] = replace(opened, file=self._workspace.name(self._workspace.path(name)))
        return self._open[page_id]

    def close(self, page_id: str) -> None:
        self._open.pop(page_id, None)

    def labels_of(self, page: StudioPage) -> tuple[Labels, str | None]:
        """With the version of their file."""
        version = self._workspace.version(page.label_file) if page.file else None
        return (read_labels(self._workspace.file(page.label_file)) if version else {}), version

    def labels_to_change(self, page: StudioPage, version: str | None) -> Labels:
        labels, found = self.labels_of(page)
        if found != version:
            raise ConflictError(f"{page.label_file} has changed on disk", found)
        return labels

    def store_labels(self, page: StudioPage, labels: Labels, version: str | None) -> None:
        # Learning reads a page's address from here.
        source = {"_source": page.page.url} if page.page.url and "_source" not in labels else {}
        self._workspace.write(page.label_file, to_json({**labels, **source}, indent=True) + "\n", version)

    def learn(self, pages: Sequence[StudioPage], file: str, version: str | None, *, partial: bool) -> str:
        """Writes a learned wrapper, and gives its summary."""
        path = self._workspace.path(file)
        if not is_learned(path) or is_companion(path):
            raise UsageError("the name of a learned wrapper ends in .ocer, and not in .elog.ocer")
        found = self._workspace.version(file)
        if found != version:
            raise ConflictError(f"{file} already exists", found)
        labelled = ((page, self.labels_of(page)[0]) for page in pages)
        samples = [sample_of(page.page, own, None, partial=partial, name=page.name) for page, own in labelled if own]
        if not samples:
            raise UsageError("no open page has labels")
        wrapper, notes = learn_from(samples)
        self._workspace.write(file, dump(wrapper.learned), version)
        return "\n".join([*notes, wrapper.summary()])

    def _kept(self, page: RawPage, file: str | None) -> StudioPage:
        opened = StudioPage(secrets.token_hex(8), parsed(page), page, file)
        self._open[opened.id] = opened
        # A tab that is closed says nothing about its pages.
        for oldest in list(self._open)[:-MAX_OPEN_PAGES]:
            self.close(oldest)
        return opened


def parsed(page: RawPage) -> Document:
    document = document_of(page)
    document.page = page
    return document


def check_page_name(name: str) -> None:
    if not name.lower().endswith(PAGE_SUFFIXES):
        raise UsageError(f"the name of a page ends in one of {', '.join(PAGE_SUFFIXES)}")


def set_label(labels: Labels, path: str, value: object) -> None:
    """`title` sets a value and `tag[]` adds one. `book[2].price` names a record; `book.price` goes into the last
    record, or starts the next where that has a price.
    """
    steps, record = _steps(path), labels
    for (key, index), (inner, inner_index) in pairwise(steps):
        if index is None and isinstance(record.get(key), dict):
            record = record[key]
            continue
        records = _list_at(record, key)
        is_next = not records or (inner_index is None and (inner, None) == steps[-1] and inner in records[-1])
        if index == "" or (index is None and is_next):
            records.append({})
        record = records[_position(records, key, index) if index else -1]
    key, index = steps[-1]
    if index:
        values = _list_at(record, key, of_records=False)
        values[_position(values, key, index)] = value
    elif index == "":
        _list_at(record, key, of_records=False).append(value)
    elif isinstance(record.get(key), list) and record[key]:
        raise UsageError(f"`{key}` is a list; write `{key}[]` or `{key}.NAME` to add to it")
    else:
        record[key] = value


def remove_label(labels: Labels, path: str) -> None:
    """A record that is left empty goes too."""
    trail: list[tuple[Any, Any]] = []
    holder: Any = labels
    try:
        for step in (step for key, index in _steps(path) for step in ([key, int(index)] if index else [key])):
            trail.append((holder, step))
            holder = holder[step]
        for holder, step in reversed(trail):
            del holder[step]
            if holder:
                break
    except (LookupError, TypeError):
        raise UsageError(f"there is no label `{path}`") from None


def _steps(path: str) -> list[tuple[str, str | None]]:
    found = [_STEP.fullmatch(step.strip()) for step in path.split(".")]
    if not all(found):
        raise UsageError(f"write a name such as `title`, `tag[]` or `book.price`, not `{path}`")
    return [(step[1], step[2]) for step in found if step]


def _list_at(record: Labels, key: str, *, of_records: bool = True) -> list[Any]:
    if record.get(key) is None:
        record[key] = []
    found = record[key]
    if not isinstance(found, list) or (of_records and not all(isinstance(item, dict) for item in found)):
        raise UsageError(f"`{key}` is labelled as something else than a list{' of records' if of_records else ''}")
    return found


def _position(items: list[Any], key: str, index: str) -> int:
    if int(index) >= len(items):
        raise UsageError(f"there is no `{key}[{index}]`")
    return int(index)
