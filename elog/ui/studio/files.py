"""Opening and saving wrappers and pages."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

from elog.authoring.pages import PAGE_SUFFIXES, StudioPage
from elog.authoring.picks import snapshot
from elog.errors import UsageError
from elog.finding.outline import outline_of
from elog.loading import WRAPPER_SUFFIXES, is_companion, is_flow, is_learned, read_source
from elog.ui.studio.desk import Desk

MAX_LISTED = 2000


@dataclass(frozen=True)
class Files:
    desk: Desk

    def files(self) -> dict[str, Any]:
        workspace = self.desk.workspace
        wrappers = (name for name in workspace.files(WRAPPER_SUFFIXES) if not is_companion(workspace.path(name)))
        return {
            "pages": list(islice(workspace.files(PAGE_SUFFIXES), MAX_LISTED)),
            "wrappers": list(islice(wrappers, MAX_LISTED)),
            "types": list(self.desk.runner.catalog.types),
        }

    def open_wrapper(self, file: str) -> dict[str, Any]:
        workspace = self.desk.workspace
        if is_flow(path := workspace.file(file)):
            raise UsageError(f"{file} is a flow, and the studio runs no Python; open one of its wrappers")
        if path.suffix.lower() not in WRAPPER_SUFFIXES:
            raise UsageError("the name of a wrapper ends in .elog or .ocer")
        read = workspace.read(file)
        text = read_source(path).text if is_learned(path) else read.text
        return {"file": workspace.name(path), "text": text, "version": read.version, "learned": is_learned(path)}

    def save_wrapper(self, file: str, text: str, version: str | None = None) -> dict[str, Any]:
        workspace = self.desk.workspace
        if (path := workspace.path(file)).suffix.lower() != ".elog":
            raise UsageError("the name of a wrapper ends in .elog")
        return {"file": workspace.name(path), "version": workspace.write(file, text, version)}

    def open_page(self, name: str, browser: bool = False) -> dict[str, Any]:
        return _described(self.desk.pages.open(name.strip(), browser=browser))

    def save_page(self, page: str, file: str, version: str | None = None) -> dict[str, Any]:
        return _described(self.desk.pages.save(page, file, version))

    def close_page(self, page: str) -> None:
        self.desk.pages.close(page)

    def tree(self, page: str, assets: bool = False) -> dict[str, Any]:
        with self.desk.lock:
            return snapshot(outline_of(self.desk.pages[page].document), with_assets=assets)


def _described(page: StudioPage) -> dict[str, Any]:
    return {"id": page.id, "name": page.name, "file": page.file}
