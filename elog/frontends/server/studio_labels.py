"""The studio's routes for labels, and for what is made of them: learned wrappers, companions and repairs."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from elog.engine.builtins.registry import Registry
from elog.engine.context import Context, entered
from elog.engine.model import dotted, fields_of
from elog.errors import ElogError, UsageError
from elog.frontends.server.studio import StudioApi, Work, completed_name
from elog.frontends.studio import views
from elog.frontends.studio.labels import Spot, keys_of, looks_partial, remove_label, set_label
from elog.frontends.studio.pages import StudioPage
from elog.frontends.studio.picks import Pick
from elog.induction.rules.outline import outline_of
from elog.io.inputs.workspace import Workspace
from elog.maintenance.companions import learned_by_keys, read_as
from elog.maintenance.repair.companions import save_companion
from elog.maintenance.repair.procedure import Mode, Repair, repair
from elog.maintenance.repair.versions import versions_folder
from elog.wrappers.files import companion_path, read_source
from elog.wrappers.output.differences import PARTIAL


class LabellingStudioApi(StudioApi):
    def __init__(self, workspace: Workspace, registries: Sequence[Registry]) -> None:
        super().__init__(workspace, registries)
        self.proposals: dict[str, Repair] = {}
        """The last repair, by its id: what is accepted must be what was reviewed."""

    def labels(self, page: str) -> dict[str, Any]:
        """`text` is their file's, which `restore_labels` takes."""
        opened = self.pages[page]
        labels, version = self.pages.labels_of(opened)
        data = {key: value for key, value in labels.items() if not key.startswith("_")}
        text = self.workspace.read(opened.label_file).text if version else None
        return {"data": data, "partial": labels.get(PARTIAL) is True, "version": version, "text": text}

    def label(
        self, page: str, version: str | None, path: str, pick: Pick | None, work: Work | None = None
    ) -> dict[str, Any]:
        """Without a pick, the label is removed. A field of the wrapper in `work` is labelled in its type."""
        opened = self.pages[page]
        labels, keys = self.pages.labels_to_change(opened, version), keys_of(path)
        # A list that was begun by pointing is partial while the page has more like it, unless the user says not.
        is_open = labels.get(PARTIAL, keys[0] not in labels and not any(isinstance(v, list) for v in labels.values()))
        with self.lock, entered(Context(document=opened.document)):
            outline = outline_of(opened.document)
            if pick:
                set_label(labels, path, self._label_value(work, opened, keys, pick), Spot(outline, pick.node))
            else:
                remove_label(labels, path)
            if is_open:
                labels.pop(PARTIAL, None)
                labels |= {PARTIAL: True} if looks_partial(outline, labels) else {}
        self.pages.store_labels(opened, labels, version)
        return self.labels(page)

    def set_partial(self, page: str, version: str | None, partial: bool) -> dict[str, Any]:
        opened = self.pages[page]
        self.pages.store_labels(opened, {**self.pages.labels_to_change(opened, version), PARTIAL: partial}, version)
        return self.labels(page)

    def restore_labels(self, page: str, version: str | None, text: str | None) -> dict[str, Any]:
        self.pages.restore_labels(self.pages[page], text, version)
        return self.labels(page)

    def label_from_output(self, work: Work, version: str | None) -> dict[str, Any]:
        with self._bench(work) as bench:
            opened = self.pages[work.pages[0]]
            old = self.pages.labels_to_change(opened, version)
            notes = {key: value for key, value in old.items() if key.startswith("_") and key != PARTIAL}
            self.pages.store_labels(opened, {**self.runner.result(bench.run).data, **notes}, version)
        return self.labels(work.pages[0])

    def learn(self, pages: list[str], file: str, version: str | None = None) -> dict[str, Any]:
        opened, file = [self.pages[page] for page in pages], completed_name(file, ".ocer")
        summary = self.pages.learn(opened, file, version)
        return {"file": self.workspace.name(self.workspace.path(file)), "summary": summary}

    def companion(self, file: str, pages: list[str]) -> dict[str, Any]:
        """Learn one for the wrapper as it is saved, from the pages that it gets right."""
        path = self._maintained(file)
        if self.runner.compile(read_source(path)).follows_links:
            raise UsageError("a companion knows single pages, so a wrapper that follows links cannot have one")
        written, trained = save_companion(path, self._given(pages), None, {"registry": self.runner.registries})
        learned = [dotted(keys) for keys, one in learned_by_keys(trained.learned.fields).items() if one.type]
        notes = list(map(self.workspace.relative, trained.notes))
        return {
            "file": self.workspace.name(written),
            "fields": learned,
            "pages": len(trained.learned.samples),
            "notes": notes,
        }

    def repair(self, file: str, pages: list[str], mode: Mode | None = None) -> dict[str, Any]:
        """Propose a repair of the wrapper as it is saved. Labels win over recovery."""
        proposal = repair(self._maintained(file), self._given(pages), mode=mode, registry=self.runner.registries)
        key, opened = secrets.token_hex(8), [self.pages[page] for page in pages]
        self.proposals = {key: proposal}
        with self.lock:
            return {**views.review(self.runner, proposal, [one for one in opened if not one.is_linked]), "id": key}

    def accept_repair(self, id: str) -> dict[str, Any]:
        proposal = self.proposals.pop(id, None)
        if proposal is None:
            raise UsageError("this repair is no longer open; propose it again")
        kept = proposal.apply()
        return {"kept": kept and self.workspace.name(kept)}

    def _maintained(self, file: str) -> Path:
        """A repair or a companion loads the wrapper anew, and may write beside it. All that must stay in the folder."""
        path = self.workspace.file(file)
        self.runner.compile(read_source(path))
        for other in (companion_path(path), versions_folder(path)):
            self.workspace.path(other)
        return path

    def _given(self, pages: Sequence[str]) -> list[tuple[Any, Any, str | None]]:
        """As `elog.repair` takes them."""
        opened = (one for one in map(self.pages.__getitem__, pages) if not one.is_linked)
        return [
            (
                self.workspace.file(one.file) if one.file else one.page,
                self.pages.labels_of(one)[0] or None,
                one.page.url,
            )
            for one in opened
        ]

    def _label_value(self, work: Work | None, page: StudioPage, keys: tuple[str, ...], pick: Pick) -> Any:
        outline = outline_of(page.document)
        text = pick.value(outline)
        with suppress(ElogError):  # a source with errors has no types to offer
            program = self.runner.compile(self._source(work)).program if work else None
            field = dict(fields_of(program.model.fields)).get(keys) if program else None
            if program and field and field.type not in (None, "text"):
                typed = read_as(program, field, text if pick.part else pick.object(outline))
                return text if typed is None else typed
        return text
