"""Carries what recovery has found on an abridged page over to the whole page, as new rules."""

from collections.abc import Sequence
from dataclasses import replace

from elog.engine.context import entered
from elog.induction.learned_wrapper import extractor_of, run_on
from elog.induction.learner.labels import mark_data, values_of
from elog.induction.learner.records import Setting
from elog.induction.learner.structure import Structure
from elog.induction.recovery.doubts import Doubts
from elog.induction.rules.outline import Outline
from elog.induction.rules.search import Region
from elog.wrappers.extraction import Extraction
from elog.wrappers.ocer.learned import Learned, LearnedField
from elog.wrappers.ocer.program import rules_of


def extended(learned: Learned, part: Extraction, whole: Extraction) -> Extraction | None:
    """A run on the whole page of rules that give just the part's data there. None if a check doubts its values."""
    data, page = part.records.data, Outline(part.document)
    with entered(part.context):
        mark_data(page, [value for field in learned.fields for value in values_of(field, data)])
        fields = Structure(_unlearned(learned.fields), [Setting(data, {"within": Region.within(page)}, False)]).fields
    extractor = extractor_of(rules_of(Learned(fields)), whole.extractor.limits)
    if part.records.problems or run_on(extractor, part.document).records.data != data:
        return None
    run = run_on(extractor, whole.document, traced=True)
    with entered(run.context):
        is_doubted = Doubts(replace(learned, fields=fields)).about(run.database) or run.records.problems
    return None if is_doubted else run


def _unlearned(fields: Sequence[LearnedField]) -> tuple[LearnedField, ...]:
    return tuple(
        LearnedField(one.key, one.pattern, one.repeated, one.type, _unlearned(one.fields), confidence=one.confidence)
        for one in fields
    )
