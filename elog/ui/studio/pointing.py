"""The gestures. Each takes the wrapper's text, and gives the text after it."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from elog.authoring import correcting, naming
from elog.authoring import correcting as conditions
from elog.authoring import naming as reshaping
from elog.authoring.bench import Workbench
from elog.authoring.naming import Placement
from elog.authoring.picks import Pick, suggested_name
from elog.authoring.runs import marks_of
from elog.dom.objects import text_of
from elog.errors import UsageError
from elog.ui.studio.desk import Desk, Work


@dataclass(frozen=True)
class Pointing:
    desk: Desk

    def inspect(self, work: Work, pick: Pick, place: Placement | None = None) -> dict[str, Any]:
        """What a node is already, and what naming it would give."""
        with self.desk.bench(work) as bench:
            text = pick.text(bench.page)
            matches = {name: bench.match_at(name, pick.node) for name in bench.run.program.parents}
            places = naming.placements(bench, pick)
            found = {
                "text": text,
                "name": naming.free_name(bench, suggested_name(bench.page, pick)),
                "matches": {name: node for name, node in matches.items() if node is not None},
                "places": [{**asdict(one), "label": one.label} for one in places],
            }
            try:
                place, after = naming.tried(bench, pick, str(found["name"]), [place] if place else places)
            except UsageError as error:
                return {**found, "place": asdict(place or places[0]), "obstacle": str(error)}
            return {**found, "place": asdict(place), "preview": _preview(after, str(found["name"]))}

    def add(
        self, work: Work, pick: Pick, name: str | None = None, place: Placement | None = None, type: str | None = None
    ) -> dict[str, Any]:
        """What is not given is as `inspect` has it."""
        with self.desk.bench(work) as bench:
            pick.text(bench.page)
            name = name or naming.free_name(bench, suggested_name(bench.page, pick))
            _, after = naming.tried(bench, pick, name, [place] if place else naming.placements(bench, pick), type)
            return _edit(bench, after, name)

    def narrow(self, work: Work, pattern: str, node: int) -> dict[str, Any]:
        with self.desk.bench(work) as bench:
            return _edit(bench, correcting.narrow(bench, pattern, node), pattern)

    def widen(self, work: Work, pattern: str, pick: Pick) -> dict[str, Any]:
        with self.desk.bench(work) as bench:
            return _edit(bench, correcting.widen(bench, pattern, pick), pattern)

    def conditions(self, work: Work, pattern: str, node: int) -> list[dict[str, Any]]:
        with self.desk.bench(work) as bench:
            return [
                {
                    "kind": one.kind,
                    "label": one.label,
                    **_edit(bench, after, pattern),
                    "marks": marks_of(after.run, pattern),
                }
                for one, after in conditions.conditions(bench, pattern, node)
            ]

    def reshape(
        self, work: Work, pattern: str, name: str, cardinality: Literal["", "?", "*", "+"] | None, type: str | None
    ) -> dict[str, Any]:
        with self.desk.bench(work) as bench:
            return _edit(bench, reshaping.reshape(bench, pattern, name, cardinality, type), name)

    def remove(self, work: Work, pattern: str) -> dict[str, Any]:
        with self.desk.bench(work) as bench:
            return _edit(bench, reshaping.remove(bench, pattern), pattern)


def _edit(before: Workbench, after: Workbench, pattern: str) -> dict[str, Any]:
    after.check()
    text = after.script.laid_out_like(before.script).text
    return {"text": text, "pattern": pattern, "before": before.run.count(pattern), "after": after.run.count(pattern)}


def _preview(bench: Workbench, name: str) -> dict[str, Any]:
    run = bench.run
    return {
        "type": run.field(name).type,
        "values": [text_of(value)[:200] for value in run.instances(name)[:3]],
        "marks": marks_of(run, name),
        "records": marks_of(run, parent) if (parent := run.parent(name)) in run.slots else [],
    }
