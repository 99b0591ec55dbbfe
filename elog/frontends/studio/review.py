"""A proposed repair, as the old rules and output beside the new."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from pathlib import Path
from typing import Any

from elog.engine.diagnostics import Source
from elog.errors import ExtractionError
from elog.frontends.studio.pages import StudioPage, labels_of
from elog.frontends.studio.runs import Runner, outcome
from elog.io.inputs.files import decode_text
from elog.maintenance.repair.outcome import Mode, Repair
from elog.maintenance.repair.procedure import repair
from elog.maintenance.repair.versions import versions_folder
from elog.wrappers.files import companion_path, compiled_source, is_learned, read_source
from elog.wrappers.ocer.file import parse


def propose(runner: Runner, file: str, pages: Sequence[StudioPage], mode: Mode | None) -> Repair:
    """Of the wrapper as it is saved. Labels win over recovery."""
    workspace = runner.workspace
    source = read_source(path := workspace.file(file))
    # A repair loads the wrapper anew, and may write these.
    runner.compile(source)
    for other in (companion_path(path), versions_folder(path)):
        workspace.path(other)
    labelled = ((page, labels_of(workspace, page)[0]) for page in pages)
    given = [
        (workspace.file(page.file) if page.file else page.page, labels or None, page.page.url)
        for page, labels in labelled
    ]
    return repair(path, given, mode=mode, registry=runner.registries)


def review(runner: Runner, proposal: Repair, pages: Sequence[StudioPage]) -> dict[str, Any]:
    report = runner.workspace.relative("\n".join(proposal._pages))
    found: dict[str, Any] = {"needed": proposal.needed, "mode": proposal.mode, "recommended": proposal.recommended}
    found |= {"reason": proposal.reason, "refusal": proposal.refusal, "report": report}
    if (draft := proposal._draft) is None:
        return found
    old = read_source(path := proposal.path)
    new = _source_in(content, path) if (content := draft.files.get(path)) else old
    outputs = [
        {"page": page.name, "old": _output(runner, old, page), "new": _output(runner, new, page)} for page in pages
    ]
    return {**found, "notes": list(draft.notes), "rows": list(side_by_side(old.text, new.text)), "outputs": outputs}


def _source_in(content: bytes, path: Path) -> Source:
    text = decode_text(content, path)
    return compiled_source(parse(text, str(path)), str(path)) if is_learned(path) else Source(str(path), text)


def _output(runner: Runner, source: Source, page: StudioPage) -> dict[str, Any]:
    try:
        result = runner.result(runner.run(source, page.document), recover=False)
    except ExtractionError as error:
        return {"status": "error", "problems": [{"field": None, "message": str(error)}], "data": {}}
    return {**outcome(result), "data": result.data}


def side_by_side(old: str, new: str) -> Iterator[tuple[str | None, str | None]]:
    """Lines in pairs. None stands opposite a line that only the other text has."""
    left, right = old.splitlines(), new.splitlines()
    for _, a, b, c, d in SequenceMatcher(None, left, right, autojunk=False).get_opcodes():
        yield from zip_longest(left[a:b], right[c:d])
