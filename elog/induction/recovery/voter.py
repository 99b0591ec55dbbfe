"""Settles each field by the weight of all views, and decides whether the outcome can be called a success."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse, islice
from math import copysign, exp, log1p
from statistics import fmean, median
from typing import NamedTuple

from elog.engine.dom.objects import WebObject, sort_key
from elog.induction.recovery.candidates import AUTHORITIES, Candidate, FieldAnswer, Frame, pooled
from elog.induction.recovery.doubts import shape
from elog.induction.recovery.profiles import Profile, span_of
from elog.induction.recovery.views import CandidateFinder, CandidateScorer, TokenLabels
from elog.induction.rules.generator import try_body
from elog.induction.rules.outline import TOP, Outline
from elog.induction.rules.repeats import items_around
from elog.induction.rules.search import Region
from elog.text import squash
from elog.wrappers.extraction import Extraction
from elog.wrappers.ocer.learned import LearnedField, flattened

ENOUGH = 3.5
"""The score below which the best candidate is taken for something else, and the field for absent."""
SURE = 7.0
_FRAMES_TRIED = 3
_FINALISTS = 15
CONFIDENT = 0.55
_UNLIKE = -2.0
_WITNESS = 1.5
"""The weight of a field's rule, or of one of its first spares."""
_TILES = 4
_FEW_RECORDS = 2
"""So many may all lack a usual field by chance."""


def _gap(first: tuple[int, int], second: tuple[int, int]) -> float:
    """From the second stretch of texts to the first, on a logarithmic scale; 0 where they overlap."""
    distance = first[0] - second[1] + 1 if first[0] >= second[1] else min(0, first[1] - second[0] - 1)
    return copysign(log1p(abs(distance)), distance)


def _gaps(page: Outline, own: Candidate, other: Candidate) -> list[float]:
    pairs = zip(_by_parent(page, own), _by_parent(page, other), strict=True)
    return [_gap(span_of(page, a), span_of(page, b)) for a, b in pairs if a and b][:12]


def _encloses(page: Outline, outer: Candidate, inner: Candidate) -> bool:
    return any(a != b and page.holds(a, b) for a in outer.nodes[:3] for b in inner.nodes[:3])


def _is_in_tile(page: Outline, node: int) -> bool:
    """Whether it is a figure, of which several like items with a link each have one."""

    def build(one: int) -> tuple[int, str | None, list[str]]:
        return page.depth[one], page.attributes[one].get("class"), [page.tag[n] for n in page.ancestors(one)[:3]]

    form = shape(page.text(node))
    built_alike = (one for one in page.by_tag[page.tag[node]] if build(one) == build(node)) if "9" in form else ()
    alike = [one for one in built_alike if shape(page.text(one)) == form]
    items = items_around(page, alike) if len(alike) >= _TILES else []
    return sum(bool(Region.within(page, item).among(page.by_tag.get("a", []))) for item in items) >= _TILES


def _by_parent(page: Outline, candidate: Candidate) -> list[list[int]]:
    if len(candidate.nodes) != len(candidate.answer.keys):
        return [[] for _ in candidate.values]
    nodes = iter(candidate.nodes)
    return [[node for node in islice(nodes, len(own)) if not page.hidden[node]] for own in candidate.values]


def _usual_gaps(own: Profile, other: Profile) -> set[float]:
    key = other.field.pattern
    if key not in own.gaps:
        own.gaps[key] = {
            _gap(span_of(a.page, nodes), span_of(a.page, b.by_parent[parent]))
            for a in own.samples
            for b in other.samples
            if a.page is b.page
            for parent, nodes in a.by_parent.items()
            if parent in b.by_parent
        }
    return own.gaps[key]


@dataclass(frozen=True)
class FieldVerdict:
    """For a value, or for a list of records with the verdicts on their fields."""

    field: LearnedField
    frame: Frame
    """That of its parents."""
    winner: Candidate | None = None
    score: float = 0.0
    """That of the best candidate, even where it was not enough."""
    lead: float = 0.0
    """Its lead over the best one that disagrees."""
    inner: tuple["FieldVerdict", ...] = ()
    is_in_tile: bool = False

    @property
    def views(self) -> tuple[str, ...]:
        """The views that found the winner, strongest first."""
        weights = self.winner.views if self.winner else {}
        return tuple(sorted((view for view in weights if weights[view] >= 0.8), key=lambda view: -weights[view]))

    @property
    def confidence(self) -> float:
        """The chance that a value is right. The curve of its lead was fitted to sites' real changes."""
        return round(_logistic((self.score - ENOUGH) / 1.3) * _logistic(1.4 * log1p(max(0.0, self.lead))), 2)

    @property
    def is_sure(self) -> bool:
        return self.confidence >= CONFIDENT and self.score >= SURE - 1.5


class _Split(NamedTuple):
    """One way to cut a list into records."""

    total: float
    column: Candidate
    frame: Frame
    inner: list[FieldVerdict]

    @property
    def gaps(self) -> int:
        """How often a record lacks a field that all of the samples' had."""
        return sum(not own for v in self.inner if v.winner and v.field.fill == 1 for own in v.winner.values)


def _fullest_first(options: Sequence[_Split]) -> list[_Split]:
    """The best first. A list gives way to a longer one that holds it, if the further records fit about as well."""

    def is_outgrown(option: _Split) -> bool:
        own = set(option.column.nodes)
        longer = (other for other in options if own < set(other.column.nodes))
        return any(other.total > option.total - 0.8 and other.gaps <= option.gaps for other in longer)

    return sorted(filterfalse(is_outgrown, options), key=lambda option: 0.5 * bool(option.gaps) - option.total)


def _logistic(value: float) -> float:
    return 1 / (1 + exp(-max(-30.0, min(30.0, value))))


class FieldVoter:
    """On one page. `threshold` is the score that a value needs, where the basic scan found none."""

    def __init__(self, profiles: Mapping[str, Profile], page: Outline, labels: TokenLabels, threshold: float) -> None:
        self._profiles, self._page = profiles, page
        self._labels, self._threshold = labels, threshold
        same_item = _same_item(profiles, page)
        self._scorers = {pattern: CandidateScorer(profile, page, same_item) for pattern, profile in profiles.items()}
        self._top = [page.object(TOP)]

    def fields(
        self, fields: Sequence[LearnedField], frame: Frame, given: Sequence[FieldVerdict] = ()
    ) -> list[FieldVerdict]:
        """The surest first: its place tells where to expect the next, and what is taken."""
        known = [field for field in flattened(fields) if field.pattern in self._profiles]
        settled = {verdict.field.pattern for verdict in given}
        verdicts = [*given, *(self._records(f, frame) for f in known if f.type is None and f.pattern not in settled)]
        rankings = {f: self._ranking(f, frame) for f in known if f.type and f.pattern not in settled}
        while rankings:
            for field, ranking in rankings.items():
                for candidate in ranking:
                    candidate.views["neighbours"] = self._fit(field, candidate, verdicts)
                ranking.sort(key=lambda candidate: -candidate.score)
            field = max(rankings, key=lambda field: rankings[field][0].score if rankings[field] else -99)
            verdicts.append(self._verdict(field, frame, rankings.pop(field)))
        return verdicts

    def _verdict(self, field: LearnedField, frame: Frame, ranking: list[Candidate]) -> FieldVerdict:
        if not ranking:
            return FieldVerdict(field, frame)
        best = ranking[0]
        rival = max((c.score for c in ranking[1:] if c.answer.exactly(best.answer) < 0.97), default=0.0)
        is_own = any(best.views.get(view, 0) >= 2 for view in (field.view, *AUTHORITIES))
        needed = ENOUGH - 2.5 if is_own else self._threshold + 2 * (1 - field.fill)
        # No place is right enough to make up for a count where the samples all had prices.
        is_formal = self._profiles[field.pattern].text_profile.formality > 0.7
        is_unlike = is_formal and not is_own and best.views.get("content", 0) < -1.5
        winner = best if best.score >= needed and not is_unlike else None
        is_in_tile = frame.is_page and not field.repeated and self._is_new_to_tiles(field, best)
        lead = 0.0 if is_in_tile or self._is_belied(best, ranking[1:]) else best.score - rival
        return FieldVerdict(field, frame, winner, 0.0 if is_unlike else best.score, lead, is_in_tile=is_in_tile)

    def _is_new_to_tiles(self, field: LearnedField, best: Candidate) -> bool:
        """On a listing, the first tile's price looks just like a product's, unless the page's data has it too."""
        is_vouched = any(best.views.get(view, 0) >= 2 for view in ("metadata", *AUTHORITIES))
        if is_vouched or not best.nodes or not _is_in_tile(self._page, best.nodes[0]):
            return False
        samples = self._profiles[field.pattern].samples
        return not any(_is_in_tile(sample.page, node) for sample in samples for node in sample.nodes)

    def _is_belied(self, best: Candidate, others: Sequence[Candidate]) -> bool:
        """Only the page's data has this value, and the page shows another in the usual place. Either may be stale."""
        is_shown = any(squash(text) in self._page.visible_text for text in best.answer.texts)
        if best.nodes or is_shown or "standard" in best.views:
            return False
        shown = (one for one in others if one.nodes and self._page.text_size(one.nodes[0]))
        usual = (one for one in shown if one.views.get("structural", 0) + one.views.get("spare", 0) >= _WITNESS)
        return any(one.score >= ENOUGH and one.answer.roughly(best.answer) < 0.5 for one in usual)

    def _ranking(self, field: LearnedField, frame: Frame) -> list[Candidate]:
        finder = CandidateFinder(self._scorers[field.pattern], frame, self._labels)
        # On the page of something that is not for sale, what looks like its price is another item's.
        is_unpriced = frame.is_page and finder.declares_no_price()
        found = [] if is_unpriced else [*finder.by_transducers(), *finder.by_likeness()]
        if frame.is_page or field.link != "within":
            found += finder.by_rules(self._top)
        else:
            # A rule may be meant for any of the elements between a record's lead and its whole.
            tried = [list(finder.by_rules(scopes)) for scopes in _levels(frame)]
            found += (
                max(same, key=lambda c: (len(c.answer.keys) > 0, c.score + self._filling(field, c)))
                for same in zip(*tried, strict=True)
            )
        if frame.is_page:
            found += finder.by_declarations()
            found += list(finder.by_standard_wrappers(found))
        for candidate in found if not frame.is_page else ():
            candidate.add("regularity", self._filling(field, candidate))
        ranking = pooled(found)[:_FINALISTS]
        return _wholes(ranking) if field.repeated else ranking

    def _filling(self, field: LearnedField, candidate: Candidate) -> float:
        share = fmean(map(bool, candidate.values))
        return 1.5 - (8 if field.fill == 1 else 2.5) * abs(share - field.fill)

    def _fit(self, field: LearnedField, candidate: Candidate, settled: Sequence[FieldVerdict]) -> float:
        """How usual a candidate's place is among the settled fields. Having their values counts against it."""
        page, own = self._page, self._profiles[field.pattern]
        fits, taken = [], 0.0
        for verdict in settled:
            other, winner = self._profiles.get(verdict.field.pattern), verdict.winner
            if not (other and winner and verdict.field.type):
                continue
            is_apart = set(own.samples[0].nodes).isdisjoint(other.samples[0].nodes)
            if is_apart and own.known.keys().isdisjoint(other.known.keys()):
                shared = set(candidate.answer.keys) & set(winner.answer.keys)
                taken = max(taken, len(shared) / len(set(candidate.answer.keys)))
            usual = _usual_gaps(own, other)
            gaps = _gaps(page, candidate, winner) if usual else []
            if gaps:
                if 0 not in usual and not (own.field.repeated or other.field.repeated):
                    taken = max(taken, 0.8 * gaps.count(0) / len(gaps) * _encloses(page, candidate, winner))
                closeness = verdict.confidence / (1 + min(map(abs, usual)))
                fits.append((closeness, fmean(exp(-min(abs(gap - u) for u in usual) / 0.7) for gap in gaps)))
        weight = sum(closeness for closeness, _ in fits)
        return 2.6 * sum(closeness * share for closeness, share in fits) / max(weight, 0.5) - 4 * taken - 3 * taken**4

    def _records(self, field: LearnedField, parents: Frame) -> FieldVerdict:
        """Tries the likeliest columns for a field that every record has, and keeps the one that suits all fields."""
        values = [f for f in flattened(field.fields) if f.type and f.pattern in self._profiles and not f.repeated]
        values = [f for f in values if f.link not in ("shared", "page")]
        if not values:
            return FieldVerdict(field, parents)
        leader = max(values, key=lambda f: (f.fill, f.pattern == field.anchor, len(self._profiles[f.pattern].known)))
        columns, options = self._columns(field, leader), []
        for column in [column for column in columns[:_FRAMES_TRIED] if column.score > columns[0].score - 4]:
            frame = Frame(self._page, column.nodes)
            rivals = (c.score for c in columns if c.answer.exactly(column.answer) < 0.97)
            own = Candidate([[item] for item in column.values[0]], column.nodes, column.views, column.type)
            first = FieldVerdict(leader, frame, own, column.score, column.score - max(rivals, default=0.0))
            inner = self.fields(field.fields, frame, [first])
            if any(self._takes_over(verdict, first) for verdict in inner[1:]):
                inner[0] = replace(first, winner=None)
            total = sum(verdict.field.fill * min(verdict.score, 11) for verdict in inner[1:] if verdict.winner)
            options.append(_Split(column.score + total, own, frame, inner))
        if not options:
            return FieldVerdict(field, parents)
        (total, own, frame, inner), *others = _fullest_first(options)
        margin = total - others[0].total if others else ENOUGH * (len(options) > 1)
        inner[0] = first = replace(inner[0], lead=max(inner[0].lead, margin))
        shares = parents.shared_out(zip(frame.items, frame.objects(), strict=True), field.link)
        records = Candidate([[item for _, item in share] for share in shares], frame.items, own.views)
        needed = ENOUGH - 1 if field.fill == 1 else self._threshold + 1  # some samples had no such list
        if max(first.score, fmean(verdict.score for verdict in inner)) < needed:
            return FieldVerdict(field, parents, None, first.score, first.lead)
        return FieldVerdict(field, parents, records, first.score, first.lead, tuple(inner))

    def _takes_over(self, verdict: FieldVerdict, leader: FieldVerdict) -> bool:
        """The leading field is gone, and its column is another field's."""
        assert leader.winner is not None
        own, other = (self._profiles[v.field.pattern] for v in (verdict, leader))
        is_same = verdict.winner is not None and verdict.winner.answer.exactly(leader.winner.answer) > 0.9
        return is_same and not own.known.keys() & other.known.keys() and verdict.score + 7 > leader.score

    def _columns(self, field: LearnedField, leader: LearnedField) -> list[Candidate]:
        finder = CandidateFinder(self._scorers[leader.pattern], Frame(self._page), self._labels, as_column=True)
        found = [*finder.by_transducers(), *finder.by_likeness()]
        if leader.link != "within":
            found += finder.by_rules(self._top)
        else:
            boxes = sorted({box for rule in field.rules for box in try_body(rule.body, self._top)[0]}, key=sort_key)
            spares = (try_body(spare.body, self._top)[0] for spare in field.spares[:3])
            for rank, scopes in enumerate([boxes, *spares]):
                found += finder.by_rules(scopes, 0.7 if rank else 1.0) if scopes else ()
        usual = self._profiles[field.pattern].count
        for column in found:
            # Of two columns that look right, the longer is the whole list.
            size = len(column.nodes)
            column.add("regularity", 1.2 * log1p(size) - 0.6 * abs(log1p(size) - log1p(usual)) - 1)
        ranking = pooled(column for column in found if len(set(column.nodes)) == len(column.answer.keys))
        return list(_without_fragments(ranking[:_FINALISTS]))


def _wholes(ranking: list[Candidate]) -> list[Candidate]:
    """A list's most typical value alone looks a little better than the list does."""

    def is_part(one: Candidate) -> bool:
        longer = (other for other in ranking if len(other.nodes) > 2 and other.score > one.score - 1)
        return len(one.nodes) == 1 and any(one.nodes[0] in other.nodes for other in longer)

    return list(filterfalse(is_part, ranking))


def _without_fragments(ranking: Sequence[Candidate]) -> Iterator[Candidate]:
    """A few values of a better column are no list of their own, however well their few records would fit."""
    for rank, column in enumerate(ranking):
        own = set(column.nodes)
        if not any(2 * len(own) < len(better.nodes) and own.issubset(better.nodes) for better in ranking[:rank]):
            yield column


def _levels(frame: Frame) -> Iterator[list[WebObject]]:
    page = frame.page
    chains = [
        [n for n in (lead, *page.ancestors(lead)) if n >= item]
        for lead, item in zip(frame.leads, frame.items, strict=True)
    ]
    for level in range(min(6, int(median(map(len, chains))))):
        yield [page.object(chain[max(0, len(chain) - 1 - level)]) for chain in chains]


def _same_item(profiles: Mapping[str, Profile], page: Outline) -> float:
    """How surely the page shows the item of a sample: most of that sample's longer values are on it."""
    shares: dict[Outline, list[float]] = {}
    for profile in (profile for profile in profiles.values() if profile.field.type):
        for sample, answer in zip(profile.samples, profile.answers, strict=True):
            keys = [key for key in answer.keys[:30] if len(key) > 11 and "/" not in key[:7]]
            # One that other samples show as well, as in a menu, says nothing about the item.
            others = [other.page.visible_text for other in profile.samples if other is not sample]
            keys = [key for key in keys if not any(key in text for text in others)]
            if keys and sample.nodes:
                shares.setdefault(sample.page, []).append(fmean(key in page.visible_text for key in keys))
    best = max((sum(own) / (len(own) + 0.6) for own in shares.values()), default=0.0)
    return min(1.0, max(0.0, (best - 0.25) / 0.3)) if any(len(own) > 1 for own in shares.values()) else 0.0


def uncertainties(
    verdicts: Sequence[FieldVerdict], basic: Extraction, has_changed: bool, usual: int, disputed: Collection[str]
) -> Iterator[tuple[str | None, str]]:
    """The reasons why recovered data cannot be called a success, each with its field's pattern.

    `usual` counts the fields of this level that every sample had. For the `disputed` ones, two rules disagree.
    """
    lost = [verdict for verdict in verdicts if verdict.field.fill == 1 and verdict.winner is None]
    for verdict in verdicts:
        pattern = verdict.field.pattern
        if verdict.winner is None:
            is_widespread = 2 * len(lost) > usual or len(verdict.frame.items) > _FEW_RECORDS
            if verdict in lost and (verdict.field.type is None or is_widespread):
                yield pattern, "not found, although every sample had it"
            elif verdict in lost and (verdict.score >= ENOUGH + 1 or (has_changed and len(lost) > 1)):
                yield pattern, "not found, and it is not clear that the page lacks it"
        elif verdict.is_in_tile:
            yield pattern, "found only in one of several like items, as on a listing"
        elif not verdict.is_sure and (basic.alarms or pattern in disputed or not is_as_scanned(verdict, basic)):
            cause = "other values fit about as well" if verdict.lead < 1 else "few views found these values"
            yield pattern, f"recovered with a confidence of only {verdict.confidence:.2f}: {cause}"
        elif verdict.winner.views.get("content", 0) < (_UNLIKE if basic.alarms else 3 * _UNLIKE) and verdict.field.type:
            yield pattern, "found, but its values are unlike the samples"
        elif verdict.inner:
            usual_inner = sum(one.field.fill == 1 for one in verdict.inner)
            yield from uncertainties(verdict.inner, basic, has_changed, usual_inner, disputed)


def is_as_scanned(verdict: FieldVerdict, basic: Extraction) -> bool:
    assert verdict.winner is not None
    found = [fact[1] for fact in basic.database.facts(verdict.field.pattern)]
    if verdict.field.type is None:
        return len(found) == len(verdict.winner.nodes)
    return FieldAnswer.of(found, verdict.field.type).exactly(verdict.winner.answer) == 1
