"""Runs and proposed repairs as plain data for the browser, with their places on the page and in the source."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from pathlib import Path
from typing import Any

from elog.engine.compiler.ir import ROOT
from elog.engine.context import entered
from elog.engine.diagnostics import Source
from elog.engine.dom.objects import SiblingRun, TextSpan, WebObject
from elog.engine.model import Keys, dotted
from elog.engine.runtime.hierarchy import Slot
from elog.engine.syntax.highlight import ElogLexer
from elog.errors import ExtractionError
from elog.frontends.studio.pages import StudioPage
from elog.frontends.studio.picks import attribute_of, host
from elog.frontends.studio.runs import Runner, StudioRun
from elog.induction.rules.outline import TOP
from elog.io.inputs.files import decode_text
from elog.maintenance.repair.procedure import Repair
from elog.wrappers.files import compiled_source, is_learned, read_source
from elog.wrappers.ocer.file import parse
from elog.wrappers.result import Result


def mark_of(run: StudioRun, value: object) -> dict[str, Any] | None:
    """`node` is where it is. A run also has its `last` node, and a span its first and last text with their offsets."""
    if not isinstance(value, WebObject) or value.doc is not run.document or host(value) == TOP:
        return None
    number, mark = run.page.number, dict[str, Any](node=host(value))
    if isinstance(value, SiblingRun):
        mark["last"] = number[value.last]
    elif isinstance(value, TextSpan) and value.leaves[0] in number and value.leaves[-1] in number:
        mark["span"] = number[value.leaves[0]], value.start, number[value.leaves[-1]], value.end
    elif attribute_of(value):
        mark["attribute"] = attribute_of(value)
    return mark


def marks_of(run: StudioRun, pattern: str) -> list[dict[str, Any]]:
    return list(filter(None, (mark_of(run, value) for value in run.instances(pattern))))


def listed(run: StudioRun) -> list[str]:
    """The patterns of the model, and the file's own helpers."""
    return [name for name in run.program.parents if name in run.slots or (name != ROOT and run.script.rules(name))]


def view(run: StudioRun, result: Result) -> dict[str, Any]:
    instances = result.trace().records.instances
    with entered(run.extraction.context):
        helpers = (name for name in listed(run) if name not in run.slots)
        marks = {path: mark_of(run, value) for path, value in instances.items()}
        for pattern in filter(run.script.is_standard, run.slots):
            key, shown = run.field(pattern).key, marks_of(run, pattern)
            marks[key] = shown[0] if shown else marks.get(key)
        return {
            **outcome(result, run),
            "patterns": [
                *_patterns(run, run.extraction.extractor.shaper.nester.slots, ()),
                *({**_pattern(run, name), "depth": 0, "modelled": False} for name in helpers),
            ],
            "data": result.data,
            "places": {path: mark for path, mark in marks.items() if mark},
        }


def outcome(result: Result, run: StudioRun) -> dict[str, Any]:
    """While links are unfollowed, the result is `incomplete`, and what their pages would give is not yet missing."""
    problems, status = list(result.problems), str(result.status)
    if run.unfollowed:
        linked = {run.field(pattern).key for pattern in run.slots if run.parent(pattern) in run.loaders}
        absent = [one for one in problems if one.code == "missing" and (one.field or "").rpartition(".")[2] in linked]
        problems, status = [one for one in problems if one.code != "limit" and one not in absent], "incomplete"
    listed = [{"field": problem.field, "message": problem.message} for problem in problems]
    pages = {"pages": run.extraction.documents.count, "unfollowed": len(run.unfollowed)}
    return {"status": status, "problems": listed, "recovered": result.recovered, **pages}


def _patterns(run: StudioRun, slots: list[Slot], above: Keys) -> Iterator[dict[str, Any]]:
    for slot in slots:
        field = slot.field
        yield {
            **_pattern(run, field.pattern),
            "depth": len(above),
            "modelled": not run.program.model.inferred,
            "key": field.key,
            "keys": dotted((*above, field.key)),
            "type": field.type,
            "cardinality": field.cardinality,
        }
        yield from _patterns(run, slot.children, (*above, field.key))


def _pattern(run: StudioRun, name: str) -> dict[str, Any]:
    """`spans` are its rules, and then its place in the model. `written` is its name in the source."""
    spans = [(rule.span.start, rule.span.end) for rule in run.script.written_rules(name)]
    for node in (field.node for field in run.script.declared(name)):
        opening = node.paths[-1].span.end if node.paths else node.span.start + len(node.pattern)
        spans.append((node.span.start, opening if node.fields else node.span.end))
    names = {"name": name, "label": run.label(name), "written": run.script.written_name(name)}
    return {**names, "count": run.count(name), "marks": marks_of(run, name), "spans": spans}


def review(runner: Runner, proposal: Repair, pages: Sequence[StudioPage]) -> dict[str, Any]:
    """The old rules and output beside the new."""
    report = runner.workspace.relative("\n".join(proposal.pages))
    found: dict[str, Any] = {"needed": proposal.needed, "mode": proposal.mode, "recommended": proposal.recommended}
    refusal = proposal.refusal and runner.workspace.relative(proposal.refusal)
    found |= {"reason": proposal.reason, "refusal": refusal, "report": report, "vouched": proposal.is_vouched}
    draft, path = proposal.draft, proposal.path
    if draft is None:
        return found
    old, content = read_source(path), draft.files.get(path)
    new = _source_in(content, path) if content else old
    outputs = [
        {"page": page.name, "old": _output(runner, old, page), "new": _output(runner, new, page)} for page in pages
    ]
    return {**found, "notes": list(draft.notes), "rows": list(_side_by_side(old.text, new.text)), "outputs": outputs}


def _source_in(content: bytes, path: Path) -> Source:
    text = decode_text(content, path)
    return compiled_source(parse(text, str(path)), str(path)) if is_learned(path) else Source(str(path), text)


def _output(runner: Runner, source: Source, page: StudioPage) -> dict[str, Any]:
    try:
        run = runner.run(source, page.document)
        result = runner.result(run, recover=False)
    except ExtractionError as error:
        return {"status": "error", "problems": [{"field": None, "message": str(error)}], "data": {}}
    return {**outcome(result, run), "data": result.data}


def _side_by_side(old: str, new: str) -> Iterator[tuple[str | None, str | None]]:
    """Lines in pairs. None stands opposite a line that only the other text has."""
    left, right = old.splitlines(), new.splitlines()
    for _, a, b, c, d in SequenceMatcher(None, left, right, autojunk=False).get_opcodes():
        yield from zip_longest(left[a:b], right[c:d])


def tokens(text: str) -> list[tuple[int, int, str]]:
    """For highlighting: each with its kind, such as `Name Function`."""
    found = ElogLexer().get_tokens_unprocessed(text)
    return [(start, start + len(piece), " ".join(kind)) for start, kind, piece in found if piece.strip()]
