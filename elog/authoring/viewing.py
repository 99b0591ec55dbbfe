"""A run as plain data: its patterns, its output, and where on the page and in the source each of them stands."""

from collections.abc import Iterator
from typing import Any

from elog.ambient import entered
from elog.authoring.picks import attribute_of, host
from elog.authoring.runs import StudioRun
from elog.dom.objects import SiblingRun, TextSpan, WebObject
from elog.output.nesting import Slot
from elog.syntax import ast

Mark = dict[str, Any]


def mark_of(run: StudioRun, value: object) -> Mark | None:
    """`node` is where it is. A run also has its `last` node, and a span its first and last text with their offsets."""
    if not isinstance(value, WebObject) or value.doc is not run.page.doc:
        return None
    number, mark = run.page.number, dict[str, Any](node=host(value))
    if isinstance(value, SiblingRun):
        mark["last"] = number[value.last]
    elif isinstance(value, TextSpan) and value.leaves[0] in number and value.leaves[-1] in number:
        mark["span"] = number[value.leaves[0]], value.start, number[value.leaves[-1]], value.end
    elif attribute := attribute_of(value):
        mark["attribute"] = attribute
    return mark


def marks_of(run: StudioRun, pattern: str) -> list[Mark]:
    return [mark for value in run.instances(pattern) if (mark := mark_of(run, value))]


def view(run: StudioRun) -> dict[str, Any]:
    records = run.extraction.records
    with entered(run.extraction.ambient):
        helpers = (name for name in run.program.parents if name not in run.slots and name in _own_heads(run))
        return {
            **outcome(run),
            "patterns": [
                *_patterns(run, run.extraction.extractor.shaper.nester.slots, 0),
                *({**_pattern(run, name), "depth": 0, "modelled": False} for name in helpers),
            ],
            "data": records.data,
            "places": {path: mark for path, value in records.instances.items() if (mark := mark_of(run, value))},
            "unfollowed": len(run.extraction.documents.failures),
        }


def outcome(run: StudioRun) -> dict[str, Any]:
    problems = [{"field": None, "message": alarm} for alarm in run.extraction.alarms]
    problems += [{"field": problem.field, "message": problem.message} for problem in run.extraction.records.problems]
    return {"status": "error" if run.extraction.alarms else "failure" if problems else "success", "problems": problems}


def _patterns(run: StudioRun, slots: list[Slot], depth: int) -> Iterator[dict[str, Any]]:
    for slot in slots:
        field = slot.field
        yield {
            **_pattern(run, field.pattern),
            "depth": depth,
            "modelled": not run.program.model.inferred,
            "key": field.key,
            "type": field.type,
            "cardinality": field.cardinality,
        }
        yield from _patterns(run, slot.children, depth + 1)


def _pattern(run: StudioRun, name: str) -> dict[str, Any]:
    """`spans` are its rules, and then its name in the model."""
    module = next(iter(run.program.linked.modules.values()))
    rules = [node.span for node in module.statements if isinstance(node, ast.Rule) and node.head.name == name]
    models = (node for node in module.statements if isinstance(node, ast.Model))
    fields = [
        node for model in models for node in ast.walk(model) if isinstance(node, ast.Field) and node.pattern == name
    ]
    spans = [(span.start, span.end) for span in rules]
    spans += [(node.span.start, node.span.start + len(name) if node.fields else node.span.end) for node in fields]
    return {"name": name, "count": run.count(name), "marks": marks_of(run, name), "spans": spans}


def _own_heads(run: StudioRun) -> set[str]:
    module = next(iter(run.program.linked.modules.values()))
    return {node.head.name for node in module.statements if isinstance(node, ast.Rule)}
