"""The open pages, from the workspace or the web, and the `page.json` of labels beside each."""

import re
import secrets
from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from html import escape
from itertools import count
from os.path import lexists
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from elog.engine.dom.document import Document
from elog.engine.dom.parser import decode
from elog.engine.page import RawPage
from elog.engine.values.urls import is_url, without_credentials
from elog.errors import InputError, UsageError
from elog.frontends.studio.labels import Labels
from elog.frontends.studio.trails import Trail
from elog.induction.learner.samples import learn_from, sample_of
from elog.induction.rules.proposals import document_of
from elog.io.documents import convert
from elog.io.inputs.files import label_path, read_labels, read_page
from elog.io.inputs.workspace import ConflictError, Workspace
from elog.io.web import Web
from elog.limits import Limits
from elog.wrappers.files import is_companion, is_learned
from elog.wrappers.ocer.file import dump
from elog.wrappers.ocer.learned import Sample
from elog.wrappers.output.serialization import to_json

PAGE_SUFFIXES = (".html", ".htm", ".xhtml", ".html.gz", ".xml", ".pdf", ".xlsx", ".docx", ".csv")
MAX_OPEN_PAGES = 100
_HEAD = re.compile(r"\A(?>\s+|<!--.*?-->|<(?:[!?]|html\b)[^>]*>)*+(?:<head\b[^>]*>)?", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True, slots=True)
class StudioPage:
    id: str
    document: Document
    page: RawPage
    file: str | None
    """None for a page that was fetched, and not yet saved."""
    trail: Trail

    @property
    def is_linked(self) -> bool:
        """A wrapper reaches it from another page."""
        return self.document is not self.trail.start

    @property
    def name(self) -> str:
        return self.file or self.address or ""

    @property
    def address(self) -> str | None:
        return self.page.url and without_credentials(self.page.url)

    @property
    def label_file(self) -> str:
        if self.file is None:
            raise UsageError(f"labels are kept beside their page, so save {self.name} first")
        return label_path(Path(self.file)).as_posix()


class OpenPages:
    def __init__(self, workspace: Workspace, trails: MutableMapping[Document, Trail]) -> None:
        self._workspace, self._trails, self._open = workspace, trails, dict[str, StudioPage]()

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._open))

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
                return self.keep(parsed(client.get(name)), browser=browser)
        if "://" in name:
            raise UsageError("an address must start with http:// or https://")
        path = self._workspace.file(name)
        if path.suffix.lower() in (".py", ".elog", ".ocer", ".json"):
            raise InputError(f"{name} is not a page")
        page = replace(read_page(path, Limits()), url=self._address_of(self._workspace.name(path)))
        return self.keep(parsed(page), self._workspace.name(path))

    def keep(
        self, document: Document, file: str | None = None, *, browser: bool = False, trail: Trail | None = None
    ) -> StudioPage:
        """Without a `trail`, it starts its own."""
        assert document.page
        trail = self._trails[document] = trail or Trail(document, browser=browser)
        opened = StudioPage(secrets.token_hex(8), document, document.page, file, trail)
        self._open[opened.id] = opened
        # A tab that is closed says nothing about its pages.
        for oldest in list(self._open)[:-MAX_OPEN_PAGES]:
            self.close(oldest)
        return opened

    def _address_of(self, file: str) -> str | None:
        """As its labels note it. Labels that cannot be read say so where they are shown."""
        with suppress(InputError):
            source = read_labels(self._workspace.file(label_path(Path(file)))).get("_source")
            return source if isinstance(source, str) and is_url(source) else None
        return None

    def save(self, page_id: str, name: str, version: str | None) -> StudioPage:
        """A fetched page becomes a file. Markup is saved as UTF-8, since the header that named its charset is not.

        Its address goes into its labels, and as a `<base>` into HTML, so that every command resolves its links.
        """
        opened = self[page_id]
        page, content, document = opened.page, opened.page.content, opened.document
        check_page_name(name)
        saved = replace(opened, file=self._workspace.name(self._workspace.path(name)))
        labels, labels_version = self.labels_of(saved)
        if labels_version and labels.get("_source") != saved.address:
            raise UsageError(f"{saved.label_file} holds the labels of another page; choose another name")
        if convert(page, Limits()).content is content or isinstance(content, str):
            text = decode(content, page.content_type, is_xml=document.is_xml).removeprefix("\ufeff")
            if document.base_url and not document.is_xml and text.lstrip().startswith("<"):
                base = f'<base href="{escape(without_credentials(document.base_url))}">'
                text = _HEAD.sub(lambda opening: opening[0] + base, text, count=1)
            content = text.encode("utf-8" if text.isascii() else "utf-8-sig", "replace")
        self._workspace.write(name, content, version)
        self._open[page_id] = saved
        if saved.address and not labels_version:
            self.store_labels(saved, {}, None)
        return saved

    def free_name(self, page: StudioPage) -> str:
        """For its file: after its address, and not that of other labels."""
        address = urlsplit(page.address or "")
        path = PurePosixPath(address.path)
        suffix = path.suffix.lower() if path.suffix.lower() in PAGE_SUFFIXES else ".html"
        stem = "-".join(re.findall(r"\w+", unquote(f"{path.stem} {address.query}")))[:60] or "page"
        stems = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        endings = (*PAGE_SUFFIXES, ".json")
        return (
            next(one for one in stems if not any(lexists(self._workspace.root / (one + end)) for end in endings))
            + suffix
        )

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
        others = (one for one in self._open.values() if one.file and one.file != page.file)
        rival = next((one for one in others if one.label_file == page.label_file), None)
        if rival:
            raise UsageError(f"{page.file} and {rival.file} would share {page.label_file}; rename one of them")
        # Learning reads a page's address from here.
        source = {"_source": page.address} if page.address and "_source" not in labels else {}
        self._workspace.write(page.label_file, to_json({**labels, **source}, indent=True) + "\n", version)

    def restore_labels(self, page: StudioPage, text: str | None, version: str | None) -> None:
        """To an earlier text of their file, or to none."""
        self.labels_to_change(page, version)
        if text is not None:
            self._workspace.write(page.label_file, text, version)
        elif version:
            self._workspace.path(page.label_file).unlink()

    def learn(self, pages: Sequence[StudioPage], file: str, version: str | None) -> str:
        """Writes a learned wrapper, and gives its summary. One that gives none of the labels is refused."""
        path = self._workspace.path(file)
        if not is_learned(path) or is_companion(path):
            raise UsageError("the name of a learned wrapper ends in .ocer, and not in .elog.ocer")
        found = self._workspace.version(file)
        if found != version:
            raise ConflictError(f"{file} already exists", found)
        given = (sample_of(one.page, self.labels_of(one)[0], None, partial=False, name=one.name) for one in pages)
        samples = [sample for sample in given if sample.labels]
        if not samples:
            raise UsageError("no open page has labels")
        wrapper, notes = learn_from(samples)
        summary = "\n".join([*notes, wrapper.summary()])
        outputs = (wrapper.extract(one.markup, one.url, recover=False).data for one in samples)
        if all(map(_misses_a_list, samples, outputs)):
            advice = "If the pages have more items than you labelled, tick “Only some” above their labels."
            raise UsageError(f"{file} was not written, as it does not give the labelled lists. {advice}")
        self._workspace.write(file, dump(wrapper.learned), version)
        return summary


def parsed(page: RawPage) -> Document:
    document = document_of(page)
    document.page = page
    return document


def check_page_name(name: str) -> None:
    if not name.lower().endswith(PAGE_SUFFIXES):
        raise UsageError(f"the name of a page ends in one of {', '.join(PAGE_SUFFIXES)}")


def _misses_a_list(sample: Sample, data: Labels) -> bool:
    """It has under half of the labelled items, or over twice as many where those are said to be all."""
    lists = {key: len(items) for key, items in sample.labels.items() if isinstance(items, list) and items}
    sizes = ((wanted, len(data.get(key) or ())) for key, wanted in lists.items())
    return any(2 * found < wanted or (found > 2 * wanted and not sample.partial) for wanted, found in sizes)
