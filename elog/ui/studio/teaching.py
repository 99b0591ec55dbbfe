"""Labels, learning and repair."""

import secrets
from dataclasses import dataclass, field
from typing import Any

from elog.authoring import pages as labelling
from elog.authoring import reviewing
from elog.authoring.picks import Pick
from elog.errors import UsageError
from elog.finding.outline import outline_of
from elog.repairing import Mode, Repair
from elog.ui.studio.desk import Desk, Work


@dataclass(frozen=True)
class Teaching:
    desk: Desk
    proposals: dict[str, Repair] = field(default_factory=dict)
    """The last one, by its id: what is accepted must be what was reviewed."""

    def labels(self, page: str) -> dict[str, Any]:
        labels, version = labelling.labels_of(self.desk.workspace, self.desk.pages[page])
        return {"data": {key: value for key, value in labels.items() if not key.startswith("_")}, "version": version}

    def label(self, page: str, version: str | None, path: str, pick: Pick | None) -> dict[str, Any]:
        """Without a pick, the label is removed."""
        workspace, opened = self.desk.workspace, self.desk.pages[page]
        labels = labelling.labels_to_change(workspace, opened, version)
        if pick:
            with self.desk.lock:
                value = pick.value(outline_of(opened.document))
            labelling.set_label(labels, path, value)
        else:
            labelling.remove_label(labels, path)
        labelling.store(workspace, opened, labels, version)
        return self.labels(page)

    def label_from_output(self, work: Work, version: str | None) -> dict[str, Any]:
        with self.desk.bench(work) as bench:
            workspace, opened = self.desk.workspace, self.desk.pages[work.pages[0]]
            old = labelling.labels_to_change(workspace, opened, version)
            notes = {key: value for key, value in old.items() if key.startswith("_")}
            labelling.store(workspace, opened, {**bench.run.extraction.records.data, **notes}, version)
        return self.labels(work.pages[0])

    def learn(self, pages: list[str], file: str, partial: bool = False, version: str | None = None) -> dict[str, Any]:
        opened = [self.desk.pages[page] for page in pages]
        return {"summary": labelling.learn(self.desk.workspace, opened, file, version, partial=partial)}

    def repair(self, file: str, pages: list[str], mode: Mode | None = None) -> dict[str, Any]:
        opened = [self.desk.pages[page] for page in pages]
        proposal = reviewing.propose(self.desk.runner, file, opened, mode)
        self.proposals.clear()
        self.proposals[key := secrets.token_hex(8)] = proposal
        with self.desk.lock:
            return {**reviewing.review(self.desk.runner, proposal, opened), "id": key}

    def accept_repair(self, id: str) -> dict[str, Any]:
        if (proposal := self.proposals.pop(id, None)) is None:
            raise UsageError("this repair is no longer open; propose it again")
        kept = proposal.apply()
        return {"kept": kept and self.desk.workspace.name(kept)}
