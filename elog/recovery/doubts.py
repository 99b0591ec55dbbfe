"""Tells, cheaply, when the basic scan's data may be wrong although it is there."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from elog.compiler.emit import Fact
from elog.dom.objects import WebObject
from elog.engine.database import Database
from elog.errors import ExtractionError
from elog.finding.readings import spread
from elog.finding.trial import try_body
from elog.learning.learner import texts_by_pattern
from elog.ocer.learned import Learned, LearnedField, flattened, walk
from elog.recovery.texture import TextProfile

_UNLIKE = 0.3
_WITNESSES = 2
_CHECKED = 8
"""So many of a list's records, spread over it, stand for all."""


class Doubts:
    def __init__(self, learned: Learned) -> None:
        self._fields = learned.fields
        labels = texts_by_pattern(learned.fields, [sample.labels for sample in learned.samples])
        self._fewest = {
            field.pattern: min(len(sample.labels.get(field.key) or ()) for sample in learned.samples)
            for field in learned.fields
            if field.repeated and all(isinstance(s.labels.get(field.key), list | None) for s in learned.samples)
        }
        self._textures = {
            field.pattern: TextProfile(labels[field.pattern])
            for field in walk(learned.fields)
            if field.type == "text" and labels[field.pattern] and all(isinstance(v, str) for v in labels[field.pattern])
        }

    def about(self, db: Database) -> dict[str, list[str]]:
        """The reasons, for each outermost field that is in doubt. It needs the ambient of the run."""
        top = [fact[1] for fact in db.facts("root")][:1]
        found = {field.pattern: list(self._reasons(field, top, top, db)) for field in flattened(self._fields)}
        return {pattern: reasons for pattern, reasons in found.items() if reasons}

    def _reasons(
        self, field: LearnedField, parents: list[WebObject], top: list[WebObject], db: Database
    ) -> Iterator[str]:
        facts = db.facts(field.pattern)
        values = [item for _, item in facts]
        share = len({parent for parent, _ in facts}) / len(parents)
        if (share < 1 and field.fill == 1) or (not values and field.fill and (len(parents) > 8 or field.fill > 0.3)):
            yield f"`{field.key}` is missing more often than usual"
        elif len(parents) > 8 and abs(share - field.fill) > 0.5:
            yield f"`{field.key}` is filled in {share:.0%} of its records, against {field.fill:.0%} in the samples"
        if len(parents) == 1 and 0 < 4 * len(values) < self._fewest.get(field.pattern, 0):
            yield f"`{field.key}` has far fewer values than usual"
        texture = self._textures.get(field.pattern)
        # The less sure the learner was of a rule, the more its values have to speak for it.
        if (
            values
            and texture
            and texture.likeness([v.text for v in spread(values, _CHECKED)]) < _UNLIKE + 0.8 * (1 - field.confidence)
        ):
            yield f"the values of `{field.key}` are unlike the samples"
        if field.anchor and len(db.facts(f"{field.pattern}_box")) > 1.1 * len(values) + 2:
            yield f"many of `{field.key}` lack their `{field.anchor}`"
        if field.link == "within" and self._is_contradicted(field, parents, facts):
            yield f"two rules for `{field.key}` disagree"
        for inner in flattened(field.fields) if values else ():
            yield from self._reasons(inner, values, top, db)

    def _is_contradicted(self, field: LearnedField, parents: Sequence[WebObject], facts: Iterable[Fact]) -> bool:
        """A spare that finds nothing may itself be the broken one. One that finds something else is a witness."""
        checked = set(parents := spread(parents, _CHECKED))
        values = [item for parent, item in facts if parent in checked]
        for spare in field.spares[:_WITNESSES]:
            with suppress(ExtractionError):
                groups = try_body(spare.body, parents, spare.pick)
                found = [item for group in groups for item in (group if field.repeated else group[:1])]
                if not field.type and len(found) > len(values) + len(values) // 10 + (field.anchor is not None):
                    return True
                if field.type and found != values and _texts(found) - _texts(values):
                    return True
        return False


def _texts(items: Iterable[WebObject]) -> Counter[str]:
    return Counter(item.text for item in items)
