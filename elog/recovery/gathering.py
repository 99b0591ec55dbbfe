"""Collects the candidates for one field from all views."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from heapq import nlargest
from math import log
from statistics import fmean

from elog.builtins.registry import Catalog
from elog.dom.objects import WebObject
from elog.dom.paths import select
from elog.errors import ExtractionError
from elog.finding import names
from elog.finding.outline import TOP, Outline, squash
from elog.finding.readings import spread
from elog.finding.trial import try_body
from elog.ocer.learned import LearnedField, Link, Selection
from elog.recovery.candidates import Candidate
from elog.recovery.carriers import Way, carrier
from elog.recovery.declared import declarations
from elog.recovery.frames import Frame
from elog.recovery.groups import bearers, longest, roles
from elog.recovery.profiles import LISTED
from elog.recovery.scans import Labels
from elog.recovery.weighing import INLINE_CAPTION, Scales
from elog.regexes import compile_regex

_TYPES = Catalog().types
_SHORTLIST = 40
_LONGEST_TO_CUT = 3000
_MANY_NODES = 10_000
_MANY_RECORDS = 1000
_SAMPLE = 60
_WEIGHED_IN_FULL = 6
Placed = tuple[int, WebObject]


@dataclass(frozen=True)
class Gatherer:
    """For one field within one frame. `as_column` takes all its values on the page as one list."""

    scales: Scales
    frame: Frame
    labels: Labels
    as_column: bool = False

    @property
    def field(self) -> LearnedField:
        return self.scales.profile.field

    @property
    def page(self) -> Outline:
        return self.scales.page

    def candidate(self, placed: Iterable[Placed], link: Link | None = None, **views: float) -> Candidate:
        link = link or self.field.link
        if self.field.type not in ("text", None):
            placed = [(node, item) for node, item in placed if _TYPES[self.field.type].read(item) is not None]
        shares = self.frame.shared_out(placed, link)
        if not (self.field.repeated or self.as_column):
            crowded = sum(len(share) > 1 for share in shares) / len(shares)
            views["regularity"] = -1.0 * crowded * (not self.frame.is_page)
            shares = [share[-1:] if link == "before" else share[:1] for share in shares]
        nodes = [node for share in shares for node, _ in share if node]
        return self.scales.weigh(Candidate([[item for _, item in share] for share in shares], nodes, views))

    def place(self, items: Iterable[WebObject]) -> list[Placed]:
        return [(spot.node if (spot := carrier(self.page, item)) else TOP, item) for item in items]

    def by_rules(self, scopes: Sequence[WebObject], trust: float = 1.0) -> Iterator[Candidate]:
        """The field's own rules, and its spares, from these scopes."""
        field = self.field
        takes_all = field.repeated or field.link != "within"
        weight = (2.0 + 1.5 * field.confidence) if field.view == "structural" else 1.5
        if field.rules:
            groups = [self._run(rule, scopes) for rule in field.rules]
            merged = (
                sorted({item for one in own for item in one}, key=lambda item: item.sort_key())
                if takes_all
                else next(filter(None, own), [])[:1]
                for own in zip(*groups, strict=True)
            )
            yield self.candidate(self.place(item for own in merged for item in own), structural=trust * weight)
        for rank, spare in enumerate(field.spares):
            found = (item for own in self._run(spare, scopes) for item in (own if takes_all else own[:1]))
            yield self.candidate(self.place(found), spare=trust * 1.8 * 0.85**rank)

    def _run(self, rule: Selection, scopes: Sequence[WebObject]) -> list[list[WebObject]]:
        with suppress(ExtractionError):
            # A rule for a usual field that gives nothing in hundreds of records is broken.
            is_testable = len(scopes) > _MANY_RECORDS and self.field.fill >= 0.5
            if not is_testable or any(try_body(rule.body, spread(scopes, _MANY_RECORDS // 4))):
                return try_body(rule.body, scopes, rule.pick if self.field.link == "within" else None)
        return [[] for _ in scopes]

    def by_transducers(self) -> Iterator[Candidate]:
        ways = {take.label: Way(take.attribute, take.cut) for take in self.field.takes}
        for view in ("forward", "backward"):
            placed = [
                (node, item)
                for token, given in self.labels.items()
                for label in (given.get(view) or given.get("content", "")).split("+")
                if label in ways and (node := self.page.number[token.node])
                for item in ways[label].objects(self.page, node)
            ]
            if any(label in ways for given in self.labels.values() for label in given.get(view, "").split("+")):
                weight = 3.0 if self.field.view == view else 1.1
                yield self.candidate(sorted(placed, key=lambda entry: entry[0]), None, **{view: weight})

    def by_declarations(self) -> Iterator[Candidate]:
        """A declaration that gave the values in the samples is trusted. Another is, a little, if its name fits."""
        profile, own = self.scales.profile, names.words(self.field.key)
        for (kind, name), values in declarations(self.page).items():
            for cut in [None, *[LISTED] * (self.field.repeated and len(values) == 1)]:
                proven = max(
                    (
                        w * (1.0 if k == kind else 0.8 * bool(k and kind))
                        for ((k, n), c), w in profile.sources.items()
                        if (n, c) == (name, cut)
                    ),
                    default=0.0,
                )
                words = names.words(name.removesuffix(".name").removesuffix(".text").removesuffix(".url")) - {
                    "twitte",
                    "articl",
                }
                is_main = not kind or any(k == kind for (k, _), _ in profile.sources) or "." in name or name != "name"
                fits = (
                    (1.0 if words & own else 0.6 * bool(words & profile.hint))
                    / max(1, len(words - profile.hint))
                    * is_main
                )
                if weight := max(4.4 * proven, 2.4 * fits):
                    items = [
                        piece for value in values for piece in (select(value, compile_regex(cut)) if cut else [value])
                    ]
                    yield self.candidate([(TOP, item) for item in items], metadata=weight)

    def by_likeness(self) -> Iterator[Candidate]:
        """The nodes, or the groups of nodes, that look most like the samples' at a glance."""
        is_lone = self.frame.is_page and not (self.field.repeated or self.as_column)
        for rank, way in enumerate(self.scales.profile.ways):
            if is_lone:
                groups: Iterable[Sequence[int]] = ((node,) for node in bearers(self.page, way.attribute))
            else:
                groups = roles(self.page, way.attribute, regional=self.frame.is_page)
                groups = longest(groups) if self.as_column else groups
            least = self._least_size
            scored = ((self._glance(group, way), group) for group in groups if len(group) >= least)
            shortlist = nlargest(_SHORTLIST // (1 + rank), (e for e in scored if e[0] > -50), key=lambda e: e[0])
            if sum(len(group) for _, group in shortlist) > _MANY_NODES:
                shortlist = nlargest(_WEIGHED_IN_FULL, shortlist, key=lambda e: e[0] + self._by_sample(e[1], way))
            for _, group in shortlist:
                found = self.candidate((node, item) for node in group for item in way.objects(self.page, node))
                found.views["regularity"] = found.views.get("regularity", 0.0) - 0.6 * (way not in self._usual_ways)
                if way.cut and way not in self._usual_ways:  # it was cut from behind its caption
                    found.views["captions"] = INLINE_CAPTION
                yield found

    def _by_sample(self, group: Sequence[int], way: Way) -> float:
        """What a group's values are worth, judged by some of them. Of two that look right, the longer is the list."""
        placed = [(node, item) for node in spread(group, _SAMPLE) for item in way.objects(self.page, node)]
        sample = Candidate([[item] for _, item in placed], [node for node, _ in placed])
        return self.scales.weigh(sample).score + self.as_column * log(len(group))

    @property
    def _usual_ways(self) -> list[Way]:
        return [Way(take.attribute, take.cut) for take in self.field.takes] or [Way()]

    @property
    def _least_size(self) -> float:
        """That of a group which could give the records their values."""
        return (
            0
            if self.frame.is_page or self.field.link in ("shared", "page")
            else len(self.frame.items) * self.field.fill / 3
        )

    def _glance(self, group: Sequence[int], way: Way) -> float:
        page, profile, size = self.page, self.scales.profile, len(group)
        if not self.frame.is_page and self.field.link not in ("shared", "page"):
            inside = [node for node in spread(group, 8) if self.frame.owner(node, self.field.link) is not None]
            if not inside:
                return -100.0
            group, size = inside, max(1, size * len(inside) // min(size, 8))
        some = spread(group, 3)
        if way.cut and not any(self._can_cut(node, way) for node in some):
            return -100.0
        lengths = [
            len(page.text(node, way.attribute)) if way.attribute or page.hidden[node] else 1.15 * page.ink_size(node)
            for node in some
        ]
        misfit = 0.0 if way.cut else abs(fmean(log(length + 2) for length in lengths) - profile.texture.length)
        expected = len(self.frame.items) * (profile.count if self.field.repeated else 1) * max(self.field.fill, 0.2)
        miscount = (
            -0.5 * log(min(size, 30)) if self.as_column else abs(log(size / expected)) * (self.field.link != "shared")
        )
        is_known = (
            not way.cut and misfit < 1.5 and any(squash(page.text(n, way.attribute)) in profile.known for n in some)
        )
        return fmean(self.scales.at_a_glance[node] for node in some) - 1.3 * misfit - miscount + 3 * is_known

    def _can_cut(self, node: int, way: Way) -> bool:
        assert way.cut is not None
        is_short = way.attribute or self.page.ink_size(node) < _LONGEST_TO_CUT
        return bool(is_short) and compile_regex(way.cut).search(self.page.text(node, way.attribute))
