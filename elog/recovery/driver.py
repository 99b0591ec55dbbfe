"""Runs recovery on one page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from elog.ambient import entered
from elog.compiler.emit import Fact
from elog.extraction import Extraction, Extractor
from elog.finding.outline import TOP, Outline
from elog.ocer.learned import Field, Learned, flattened, walk
from elog.recovery.doubts import Doubts
from elog.recovery.facts import run_with, shaping
from elog.recovery.frames import Frame
from elog.recovery.judging import misgivings
from elog.recovery.profiles import Profile, profiles_of
from elog.recovery.scans import MultiScan
from elog.recovery.voting import ENOUGH, SURE, Election, Verdict


@dataclass(frozen=True)
class Recovered:
    extraction: Extraction
    """Holds the data, and where each value is."""
    verdicts: dict[str, Verdict]
    """By pattern, for the fields that were in doubt."""
    misgivings: list[tuple[str | None, str]]
    """Why the data cannot be relied on, each with its field's pattern; none where recovery is sure."""


class Recoverer:
    """For one wrapper. Its costly parts are made when a page first needs them."""

    def __init__(self, learned: Learned, extractor: Extractor) -> None:
        self._learned, self._extractor, self._doubts = learned, extractor, Doubts(learned)

    @cached_property
    def _profiles(self) -> dict[str, Profile]:
        return profiles_of(self._learned, self._extractor)

    @cached_property
    def _scans(self) -> MultiScan:
        return MultiScan(self._learned, self._extractor.limits)

    @cached_property
    def _shaping(self) -> Extractor:
        return shaping(self._learned, self._extractor.limits)

    def review(self, basic: Extraction) -> Recovered | None:
        """None where the basic scan needs no help."""
        with entered(basic.ambient):
            doubts = self._doubts.about(basic.database)
            if not (doubts or basic.alarms):
                return None
            page, fields = Outline(basic.document), list(flattened(self._learned.fields))
            usual = [field for field in fields if field.fill == 1]
            # On a page that is otherwise as it was, a field that is not found is most likely not there.
            has_changed = bool(basic.alarms) or 2 * sum(field.pattern in doubts for field in usual) > len(usual)
            election = Election(
                self._profiles, page, self._scans.labels(basic.document), ENOUGH if has_changed else SURE - 1
            )
            verdicts = election.fields(fields, Frame(page))
            rows: dict[str, list[Fact]] = {field.pattern: [] for field in walk(self._learned.fields)}
            _add_facts(self._learned.fields, {v.field.pattern: v for v in verdicts}, [page.object(TOP)], rows)
            extraction = run_with(self._shaping, basic.document, rows)
            by_pattern = {verdict.field.pattern: verdict for verdict in _all(verdicts)}
            return Recovered(extraction, by_pattern, list(misgivings(verdicts, basic, has_changed)))


def _all(verdicts: Sequence[Verdict]) -> Iterator[Verdict]:
    for verdict in verdicts:
        yield verdict
        yield from _all(verdict.inner)


def _add_facts(
    fields: Sequence[Field], verdicts: dict[str, Verdict], parents: list[Any], rows: dict[str, list[Fact]]
) -> None:
    kept = set(parents)
    for field in fields:
        if field.type is None and not field.repeated:
            rows[field.pattern] += [(parent, parent) for parent in parents]
            _add_facts(field.fields, verdicts, parents, rows)
        elif (verdict := verdicts.get(field.pattern)) and verdict.winner:
            pairs = zip(verdict.frame.objects(), verdict.winner.values, strict=True)
            rows[field.pattern] += (
                facts := [(parent, item) for parent, own in pairs if parent in kept for item in own]
            )
            _add_facts(field.fields, {v.field.pattern: v for v in verdict.inner}, [item for _, item in facts], rows)
