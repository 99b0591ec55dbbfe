"""Tells a field that is absent from one that is lost in broken JSON.

Rules try `json` on any text, so broken JSON is no fault as such. Only once a run has met some, the rules of an empty
field run again for its parent alone, to see what they read.
"""

import re
from collections import deque
from collections.abc import Iterator
from typing import Any

from elog.engine.compiler.emitter import CompiledRule
from elog.engine.compiler.ir import ROOT, Const, Invoke, nested
from elog.engine.compiler.program import Program
from elog.engine.context import current_context
from elog.engine.diagnostics import is_standard
from elog.engine.dom.objects import WebObject
from elog.engine.runtime.evaluation import Database, Relation
from elog.engine.runtime.hierarchy import TOP, Slot
from elog.text import clipped

_READERS = ("json", "member", "jsonld", "appdata")


class BrokenJson:
    def __init__(self, program: Program, db: Database) -> None:
        self._program, self._db = program, db
        self._rules: dict[Slot, list[CompiledRule]] = {}
        self._causes: dict[tuple[CompiledRule, Any, bool], str | None] = {}

    def cause(self, slot: Slot, parent: Any, *, has_some: bool) -> str | None:
        """The broken JSON that may hold an instance under the parent."""
        if slot not in self._rules:
            self._rules[slot] = list(self._readers_for(slot))
        for rule in self._rules[slot]:
            above = () if parent is TOP else rule.rule.reads.intersection(slot.parent_patterns)
            key = rule, parent if above else TOP, has_some
            if key not in self._causes:
                own = {name: Relation(self._facts_of(name, parent)) for name in above}
                self._causes[key] = _cause_in(rule, Database(self._db.relations | own, self._db.rules), has_some)
            if self._causes[key]:
                return self._causes[key]
        return None

    def _facts_of(self, name: str, instance: Any) -> list[Any]:
        return self._db.index(name, (self._program.arities[name] - 1,)).get(instance, [])

    def _readers_for(self, slot: Slot) -> Iterator[CompiledRule]:
        """The rules between the parent and the field that read JSON. What led to the parent has been found."""
        pending = [slot.field.pattern]
        seen = {ROOT, *pending, *slot.parent_patterns}
        while pending:
            for rule in self._program.rules.get(pending.pop(), ()):
                names = rule.rule.reads
                pending += sorted(names - seen)
                seen |= names
                if is_standard(rule.rule.origin.span.source.name):
                    continue  # it has other sources, and its own checks say when they are not enough
                # For the top it would ask for all pages, which a crawl has let go of.
                if _json_goals(rule) and not (rule.fetches and slot.parent is None):
                    yield rule


def _json_goals(rule: CompiledRule) -> list[Invoke]:
    return [goal for goal, _ in nested(rule.rule.goals) if isinstance(goal, Invoke) and goal.predicate.name in _READERS]


def _cause_in(rule: CompiledRule, db: Database, has_some: bool) -> str | None:
    """Beside JSON that reads, broken JSON counts only if it names what the rule looks for."""
    context, sources = current_context(), dict[Any, str | None]()
    context.json_read = sources
    try:
        deque(rule.whole(db), maxlen=0)
    finally:
        context.json_read = None
    names, is_all_broken = _names_sought(rule), all(sources.values()) and not has_some
    for source, fault in sources.items():
        if fault and (is_all_broken or (names and all(re.search(name, source.raw) for name in names))):
            loss = "may lack items" if has_some else "found nothing"
            return f'{loss}, and its JSON{_place(source)} is broken: {fault}: "{clipped(source.raw.strip(), 60)}"'
    return None


def _names_sought(rule: CompiledRule) -> list[str]:
    """Patterns for each JSON-LD type, and for the last key of each path."""
    constants = [arg.value for goal in _json_goals(rule) for arg in goal.args[1:2] if isinstance(arg, Const)]
    texts = [re.sub(r"\[\?.*\]", "", str(value)) for value in constants]
    return [rf"\b{word}\b" for text in texts for word in re.findall(r"[^\W\d]\w*", text)[-1:]]


def _place(source: WebObject) -> str:
    doc = source.doc.host
    return f" in {doc.url}" if doc.url and doc is not current_context().document else ""
