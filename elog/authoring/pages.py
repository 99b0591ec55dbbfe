"""The pages that are open: files of the workspace, and pages fetched from the web."""

import secrets
from dataclasses import dataclass, replace
from pathlib import Path

from elog.converting import convert
from elog.dom.decoding import decode
from elog.dom.document import Document
from elog.errors import InputError, UsageError
from elog.limits import Limits
from elog.page import RawPage
from elog.searching import document_of
from elog.sources.files import read_page
from elog.sources.labels import label_path
from elog.sources.workspace import Workspace
from elog.values.urls import is_url, without_credentials
from elog.web.settings import Web

PAGE_SUFFIXES = (".html", ".htm", ".xhtml", ".html.gz", ".xml", ".pdf", ".xlsx", ".docx", ".csv")
MAX_OPEN_PAGES = 100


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
        if found := self._open.get(page_id):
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
            raise InputError(f"{name} is no page")
        return self._kept(read_page(path, Limits()), self._workspace.name(path))

    def save(self, page_id: str, name: str, version: str | None) -> StudioPage:
        """A fetched page becomes a file. Markup is saved as UTF-8, since the header that named its charset is not."""
        opened = self[page_id]
        page, content = opened.page, opened.page.content
        is_markup = convert(page, Limits()).content is content
        if not name.lower().endswith(PAGE_SUFFIXES):
            raise UsageError(f"the name of a page ends in one of {', '.join(PAGE_SUFFIXES)}")
        if is_markup or isinstance(content, str):
            text = decode(content, page.content_type, is_xml=opened.document.is_xml).removeprefix("\ufeff")
            content = text.encode("utf-8" if text.isascii() else "utf-8-sig", "replace")
        self._workspace.write(name, content, version)
        self._open[page_id] = replace(opened, file=self._workspace.name(self._workspace.path(name)))
        return self._open[page_id]

    def close(self, page_id: str) -> None:
        self._open.pop(page_id, None)

    def _kept(self, page: RawPage, file: str | None) -> StudioPage:
        document = document_of(page)
        document.page = page
        opened = StudioPage(secrets.token_hex(8), document, page, file)
        self._open[opened.id] = opened
        # A tab that is closed says nothing about its pages.
        for oldest in list(self._open)[:-MAX_OPEN_PAGES]:
            self.close(oldest)
        return opened
