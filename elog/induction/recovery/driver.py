"""Runs recovery on one page."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from elog.engine.compiler.emitter import Fact
from elog.engine.context import entered
from elog.engine.syntax.printer import show
from elog.induction.learned_wrapper import extractor_of, run_on
from elog.induction.recovery.candidates import Candidate, Frame, carriers
from elog.induction.recovery.doubts import Doubts
from elog.induction.recovery.profiles import Profile, profiles_of
from elog.induction.recovery.restorer import Restorer
from elog.induction.recovery.views import MultiScan
from elog.induction.recovery.voter import ENOUGH, SURE, FieldVerdict, FieldVoter, is_as_scanned, uncertainties
from elog.induction.rules.outline import TOP, Outline
from elog.wrappers.extraction import Extraction, Extractor
from elog.wrappers.ocer.learned import Learned, LearnedField, flattened, walk
from elog.wrappers.ocer.program import model_of

_RESTORED_TRUST = 0.9
Support = tuple[tuple[str, ...], float]
"""The views that found a field, and the confidence."""
Uncertainty = tuple[str | None, str]
"""A field's pattern, and why its data cannot be relied on."""


@dataclass(frozen=True)
class Recovered:
    rows: dict[str, list[Fact]]
    support: dict[str, Support]
    """By pattern, for the fields that were found."""
    uncertainties: list[Uncertainty]
    """Empty where recovery is sure."""


@dataclass(frozen=True)
class _Scan:
    extraction: Extraction
    doubts: dict[str, list[str]]

    @property
    def warnings(self) -> int:
        return sum(map(len, self.doubts.values())) + len(self.extraction.alarms)


class Recoverer:
    """For one wrapper. Its costly parts are made when a page first needs them."""

    def __init__(self, learned: Learned, extractor: Extractor) -> None:
        self._learned, self._extractor, self._doubts = learned, extractor, Doubts(learned)

    @cached_property
    def _profiles(self) -> dict[str, Profile]:
        return profiles_of(self._learned, self._extractor)

    @cached_property
    def _restorer(self) -> Restorer:
        samples = dict.fromkeys(sample.page for profile in self._profiles.values() for sample in profile.samples)
        data = {way.attribute for profile in self._profiles.values() for way in profile.ways}
        return Restorer(list(samples), data, self._extractor.limits)

    @cached_property
    def _scans(self) -> MultiScan:
        return MultiScan(self._learned, self._extractor.limits)

    @cached_property
    def _shaping(self) -> Extractor:
        relations = (f"@relation {field.pattern}(parent, recovered)" for field in walk(self._learned.fields))
        return extractor_of("\n".join([show(model_of(self._learned.fields)), *relations]), self._extractor.limits)

    def review(self, basic: Extraction) -> Recovered | None:
        """None where the basic scan needs no help."""
        scan = self._checked(basic)
        if not scan.warnings:
            return None
        with entered(basic.context):
            page = Outline(basic.document)
            return self._on_restored(page, scan) or self._voted(page, scan)

    def shaped(self, basic: Extraction, recovered: Recovered) -> Extraction:
        """The wrapper's model over the recovered instances, so that they are typed, nested and placed as any other."""
        return run_on(self._shaping.with_rows(recovered.rows), basic.document, traced=True)

    def _checked(self, extraction: Extraction) -> _Scan:
        with entered(extraction.context):
            return _Scan(extraction, self._doubts.about(extraction.database))

    def _on_restored(self, page: Outline, basic: _Scan) -> Recovered | None:
        """None unless undoing the change helps the wrapper's own rules."""
        restored = self._restorer.restore(page)
        if not restored:
            return None
        scan = self._checked(run_on(self._extractor, restored.copy.doc, traced=True))
        if scan.warnings >= basic.warnings:
            return None
        with entered(scan.extraction.context):
            found = self._voted(restored.copy, scan) if scan.warnings else _as_scanned(self._learned.fields, scan)
        rows = {pattern: [tuple(map(restored.original, fact)) for fact in own] for pattern, own in found.rows.items()}
        support = {
            pattern: (("restoration", *views), round(_RESTORED_TRUST * confidence, 2))
            for pattern, (views, confidence) in found.support.items()
        }
        return Recovered(rows, support, found.uncertainties)

    def _voted(self, page: Outline, scan: _Scan) -> Recovered:
        fields = list(flattened(self._learned.fields))
        usual = [field for field in fields if field.fill == 1]
        # On a page that is otherwise as it was, a field that is not found is most likely not there.
        has_changed = bool(scan.extraction.alarms) or 2 * sum(f.pattern in scan.doubts for f in usual) > len(usual)
        voter = FieldVoter(self._profiles, page, self._scans.labels(page.doc), ENOUGH if has_changed else SURE - 1)
        frame = Frame(page)
        undoubted = [] if has_changed else [field for field in fields if field.pattern not in scan.doubts]
        given = [_settled_verdict(field, frame, scan.extraction.database.facts(field.pattern)) for field in undoubted]
        verdicts = voter.fields(fields, frame, given)[len(given) :]
        if undoubted and any(v.winner and not is_as_scanned(v, scan.extraction) for v in verdicts):
            # Where one field has moved, others may have too.
            undoubted, verdicts = [], voter.fields(fields, frame)
        kept = _as_scanned(undoubted, scan)
        rows: dict[str, list[Fact]] = {field.pattern: [] for field in walk(self._learned.fields)}
        rows |= kept.rows
        _add_facts(self._learned.fields, {v.field.pattern: v for v in verdicts}, [page.object(TOP)], rows)
        support = {v.field.pattern: (v.views, v.confidence) for v in _all(verdicts) if v.winner}
        doubts = uncertainties(verdicts, scan.extraction, has_changed, len(usual))
        return Recovered(rows, support | kept.support, list(doubts))


def _as_scanned(fields: Sequence[LearnedField], scan: _Scan) -> Recovered:
    rows = {field.pattern: list(scan.extraction.database.facts(field.pattern)) for field in walk(fields)}
    return Recovered(rows, {f.pattern: ((f.view,), f.confidence) for f in walk(fields) if rows[f.pattern]}, [])


def _settled_verdict(field: LearnedField, frame: Frame, facts: Iterable[Fact]) -> FieldVerdict:
    """A field that is in no doubt is not put to the vote, but it shows where to expect the others."""
    items = [item for _, item in facts]
    nodes = [location.node for location in carriers(frame.page, items)]
    return FieldVerdict(field, frame, Candidate([items], nodes) if items else None, 2 * SURE, SURE)


def _all(verdicts: Sequence[FieldVerdict]) -> Iterator[FieldVerdict]:
    for verdict in verdicts:
        yield verdict
        yield from _all(verdict.inner)


def _add_facts(
    fields: Sequence[LearnedField], verdicts: dict[str, FieldVerdict], parents: list[Any], rows: dict[str, list[Fact]]
) -> None:
    kept = set(parents)
    for field in fields:
        verdict = verdicts.get(field.pattern)
        if field.type is None and not field.repeated:
            _add_facts(field.fields, verdicts, parents, rows)
            filled = {parent for inner in field.fields for parent, _ in rows[inner.pattern]}
            rows[field.pattern] += [(parent, parent) for parent in parents if parent in filled]
        elif verdict and verdict.winner:
            pairs = zip(verdict.frame.objects(), verdict.winner.values, strict=True)
            facts = [(parent, item) for parent, own in pairs if parent in kept for item in own]
            rows[field.pattern] += facts
            _add_facts(field.fields, {v.field.pattern: v for v in verdict.inner}, [item for _, item in facts], rows)
