"""Runs recovery on one page."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from elog.engine.compiler.emitter import Fact
from elog.engine.context import entered
from elog.engine.diagnostics import RECOVERED
from elog.engine.page import RawPage
from elog.engine.syntax.printer import show
from elog.induction.learned_wrapper import extractor_of, run_on
from elog.induction.recovery.candidates import Frame
from elog.induction.recovery.doubts import CONTRADICTED, DOUBLED, MISSING, ODD, Doubts, is_doubled
from elog.induction.recovery.profiles import Profile, profiles_of
from elog.induction.recovery.restorer import Restorer
from elog.induction.recovery.views import MultiScan
from elog.induction.recovery.voter import ENOUGH, SURE, FieldVerdict, FieldVoter, uncertainties
from elog.induction.rules.abridgement import abridged
from elog.induction.rules.outline import TOP, Outline
from elog.wrappers.extraction import Extraction, Extractor
from elog.wrappers.ocer.learned import Learned, LearnedField, flattened, walk
from elog.wrappers.ocer.program import model_of

_RESTORED_TRUST = 0.97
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

    def disputed(self, fields: Iterable[LearnedField]) -> set[str]:
        reasons = {reason for own in self.doubts.values() for reason in own}
        return {one.pattern for one in fields if CONTRADICTED.format(one.key) in reasons}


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
        rules = "\n".join([show(model_of(self._learned.fields)), *relations])
        return extractor_of(rules, self._extractor.limits, RECOVERED)

    def review(self, basic: Extraction, disputed: Collection[LearnedField] = ()) -> Recovered | None:
        """None where the basic scan needs no help. For the `disputed` fields, someone else has other values."""
        scan = self._checked(basic)
        for field in disputed:
            scan.doubts.setdefault(field.pattern, []).append(CONTRADICTED.format(field.key))
        if not scan.warnings:
            return None
        in_short = None if disputed else self._on_abridged(basic)
        if in_short:
            return in_short
        with entered(basic.context):
            page = Outline(basic.document)
            found = (None if disputed else self._on_restored(page, scan)) or self._voted(page, scan)
            for field in flattened(self._learned.fields):
                facts = found.rows[field.pattern]
                if DOUBLED.format(field.key) not in self._usual_doubts and is_doubled([fact[1] for fact in facts]):
                    _keep(field, facts[: len(facts) // 2], found.rows)
            return found

    def shaped(self, basic: Extraction, recovered: Recovered) -> Extraction:
        """The wrapper's model over the recovered instances, so that they are typed, nested and placed as any other."""
        return run_on(self._shaping.with_rows(recovered.rows), basic.document, traced=True)

    def _checked(self, extraction: Extraction) -> _Scan:
        with entered(extraction.context):
            found = self._doubts.about(extraction.database)
        new = {pattern: [one for one in own if one not in self._usual_doubts] for pattern, own in found.items()}
        return _Scan(extraction, {pattern: own for pattern, own in new.items() if own})

    @cached_property
    def _usual_doubts(self) -> set[str]:
        """What the checks say even of a sample tells nothing. Witnesses were tried on the samples before masking."""
        found = set[str]()
        for sample in self._learned.samples:
            extraction = run_on(self._extractor, self._extractor.parse(RawPage(sample.markup, sample.url)), traced=True)
            with entered(extraction.context):
                found.update(*self._doubts.about(extraction.database).values())
        return found - {CONTRADICTED.format(field.key) for field in walk(self._learned.fields)}

    def _on_abridged(self, basic: Extraction) -> Recovered | None:
        """For a very long page. None unless recovery is sure of a short copy, and the rest is as regular."""
        copy = abridged(basic.document)
        if copy is basic.document:
            return None
        from elog.induction.recovery.extension import extended

        short = run_on(self._extractor, copy, traced=True)
        recovered = self.review(short)
        if recovered is None or recovered.uncertainties:
            return None
        run = extended(self._learned, self.shaped(short, recovered), basic)
        return replace(recovered, rows=_as_scanned(self._learned.fields, _Scan(run, {})).rows) if run else None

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
        in_json = [field for field in fields if self._is_beyond_voting(field, scan)]
        verdicts, kept = (
            voter.fields([one for one in fields if one not in in_json], Frame(page)),
            _as_scanned(in_json, scan),
        )
        rows: dict[str, list[Fact]] = {field.pattern: [] for field in walk(self._learned.fields)}
        rows |= kept.rows
        _add_facts(self._learned.fields, {v.field.pattern: v for v in verdicts}, [page.object(TOP)], rows)
        support = {v.field.pattern: (v.views, v.confidence) for v in _all(verdicts) if v.winner}
        doubts = [*uncertainties(verdicts, scan.extraction, has_changed, len(usual), scan.disputed(walk(fields)))]
        doubts += [(f.pattern, why) for f in in_json for why in scan.doubts.get(f.pattern, ()) if MISSING in why]
        return Recovered(rows, support | kept.support, doubts)

    def _is_beyond_voting(self, field: LearnedField, scan: _Scan) -> bool:
        """Records in JSON have no elements to vote on. Nor has a value that only its key names, however it looks."""
        profile = self._profiles.get(field.pattern)
        if profile is None or any(sample.nodes for sample in profile.samples):
            return False
        is_only_odd = scan.doubts.get(field.pattern) == [ODD.format(field.key)]
        return field.type is None or (is_only_odd and not field.takes and not field.spares)


def _as_scanned(fields: Sequence[LearnedField], scan: _Scan) -> Recovered:
    rows = {field.pattern: list(scan.extraction.database.facts(field.pattern)) for field in walk(fields)}
    return Recovered(rows, {f.pattern: ((f.view,), f.confidence) for f in walk(fields) if rows[f.pattern]}, [])


def _keep(field: LearnedField, facts: list[Fact], rows: dict[str, list[Fact]]) -> None:
    """Only these of a field's facts, and what lies under them."""
    rows[field.pattern], kept = facts, {fact[1] for fact in facts}
    for inner in field.fields:
        _keep(inner, [fact for fact in rows[inner.pattern] if fact[0] in kept], rows)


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
