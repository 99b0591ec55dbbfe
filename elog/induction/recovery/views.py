"""Collects the candidates for one field from all views, and scores them.

Any candidate is judged by names, captions, structure, content and the values already known.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from math import exp, log
from statistics import fmean

from elog.engine.dom.objects import WebObject, sort_key
from elog.engine.dom.paths import select
from elog.engine.regexes import compile_regex
from elog.errors import ExtractionError
from elog.induction.recovery.candidates import Candidate, Frame, Way, carrier
from elog.induction.recovery.profiles import LISTED, Profile, captions_of, declarations
from elog.induction.recovery.scans import TokenLabels
from elog.induction.recovery.signatures import (
    Signature,
    inherited,
    name_words,
    path_likeness,
    signature_of,
    tag_likeness,
    wording,
)
from elog.induction.rules import marks
from elog.induction.rules.generator import try_body
from elog.induction.rules.occurrences import TYPES
from elog.induction.rules.outline import HEADINGS, TEXT, TOP, Outline
from elog.induction.rules.readings import spread
from elog.induction.rules.repeats import longest, roles, value_nodes
from elog.text import squash
from elog.wrappers.ocer.learned import LearnedField, Selection

_CAPTION_WEIGHTS = {1: 3.4, 2: 1.1, 3: 0.6, -1: 1.0, -2: 0.4, 0: 1.6}
_INLINE_CAPTION = 4.0
_NAMED = 3.0
_TELLING_TAGS = {"h1": 2.4, "h2": 1.4, "h3": 1.4, "h4": 1.4, "li": 1.2, "p": 1.2, "img": 1.2, "time": 1.5}
_LEADING_CAPTION = re.compile(r"[^\W\d][\w ]{1,24}:(?=\s)")
_ASIDE = frozenset({"nav", "footer", "aside", "select", "button", "form"})
_SHORTLIST = 40
_LONGEST_TO_CUT = 3000
_MANY_NODES = 10_000
_MANY_RECORDS = 1000
_SAMPLE = 60
_WEIGHED_IN_FULL = 6
Placed = tuple[int, WebObject]


class CandidateScorer:
    """Weighs candidates for one field on one page. `same_item` is how surely the page shows a sample's item again."""

    def __init__(self, profile: Profile, page: Outline, same_item: float) -> None:
        self.profile, self.page, self._same_item = profile, page, same_item
        self._names = inherited(page, profile.words)
        hints = dict.fromkeys(profile.hint, 0.6) | dict.fromkeys(marks.words(profile.field.key), 1.0)
        self._hinted = inherited(page, hints)
        self._tags = {signature.tags[0] for signature in profile.signatures}
        self._tag_weight = max((_TELLING_TAGS.get(tag, 0.7) for tag in self._tags), default=0.0)

    @cached_property
    def quick_scores(self) -> list[float]:
        """For each node, what its tag, names, length and caption are worth: enough to pick those to look at."""
        page, profile = self.page, self.profile
        by_tag = {tag: self._tag_weight * self._tag_likeness(tag) for tag in page.by_tag}
        wanted = {text: weight for (distance, text), weight in profile.captions.items() if distance == 1}
        captioned = [0.0, *(3 * wanted.get(wording(page.text(text)), 0.0) for text in page.texts)] if wanted else None
        return [
            by_tag[page.tag[node]]
            + 3 * min(1, self._names[node] / profile.words_in_full)
            + 2 * min(1, self._hinted[node])
            + (captioned[page.texts_before[node]] if captioned else 0)
            for node in range(len(page))
        ]

    def _tag_likeness(self, tag: str) -> float:
        return max((tag_likeness(tag, own) for own in self._tags), default=0.0)

    def weigh(self, candidate: Candidate) -> Candidate:
        if candidate.answer.keys:
            candidate.views["content"] = self._content(candidate)
            candidate.views["known"] = self._known(candidate)
            if candidate.nodes:
                candidate.views["similarity"] = fmean(map(self._similarity, spread(candidate.nodes, 5)))
                firsts = spread(self._firsts(candidate), 5)
                candidate.views["captions"] = fmean(self._caption(node) + self._link_words(node) for node in firsts)
        return candidate

    def _content(self, candidate: Candidate) -> float:
        likeness = self.profile.text_profile.likeness(candidate.answer.texts)
        score = 4.0 * likeness - 2.0 + 1.5 * log(min(1, likeness / 0.3) + 0.02)
        score -= 3 * self._has_caption_in_it(candidate)
        if self.profile.field.repeated:
            sizes = [len(own) for own in candidate.values if own]
            ratio = log(fmean(sizes) / self.profile.count)
            score -= 0.8 * max(0.0, abs(ratio) - 0.4) + 0.5 * (self.profile.count > 2 and max(sizes) == 1)
        return score

    def _has_caption_in_it(self, candidate: Candidate) -> bool:
        """All its values begin with one caption, which no sample's did."""
        starts = {match and match[0] for match in map(_LEADING_CAPTION.match, candidate.answer.texts[:8])}
        start = starts.pop()
        if starts or not start:
            return False
        shown = filter(self.page.text_size, candidate.nodes[:1])
        is_apart = any(self.page.text(self.page.texts_in(node)[0]) == start for node in shown)
        is_caption = is_apart or len(candidate.answer.texts) > 2
        return is_caption and not any(_LEADING_CAPTION.match(t) for a in self.profile.answers for t in a.texts[:8])

    def _known(self, candidate: Candidate) -> float:
        profile, keys = self.profile, candidate.answer.keys
        recurrence = 1 - len(profile.known) / profile.known.total()
        # A field whose samples all differ is not expected to repeat them. One sample does not tell.
        weight = 1.5 if profile.known.total() == 1 or profile.field.repeated else 0.3 + 3 * recurrence
        usual = weight * fmean(key in profile.known for key in keys)
        again = max(map(candidate.answer.roughly, profile.answers)) if self._same_item else 0.0
        if len(keys) > 2 and len(profile.known) > 7:
            usual += 1.5 * candidate.answer.share_of_words_in(self._vocabulary)
        if recurrence < 0.5 and not self._same_item:
            is_monotonous = len(keys) > 3 and len(set(keys)) == 1
            usual -= 2.5 * fmean(key in profile.template for key in keys) + 2.5 * is_monotonous
        return usual + 7 * self._same_item * again

    @cached_property
    def _vocabulary(self) -> frozenset[str]:
        return frozenset().union(*(answer.words for answer in self.profile.answers))

    def _similarity(self, node: int) -> float:
        page, profile, signature = self.page, self.profile, signature_of(self.page, node)
        score = 3 * min(1, self._names[node] / profile.words_in_full) + 2 * min(1, self._hinted[node])
        if not profile.signatures:
            return score
        own_words = name_words(page)[node]
        score -= 1.5 * bool(own_words & profile.rivals - profile.words.keys() and not own_words & profile.hint)
        if page.tag[node] in HEADINGS and not any(
            tag in HEADINGS for own in profile.signatures for tag in own.tags[:3]
        ):
            score -= 0.8
        path = max(path_likeness(signature.tags, own.tags) for own in profile.signatures)
        place = max(exp(-4 * abs(signature.place - own.place)) for own in profile.signatures)
        usual = {tag for own in profile.signatures for tag in own.tags}
        is_aside = bool(_ASIDE.intersection(signature.tags) - usual) or page.hidden[node] > self._may_hide
        score += self._tag_weight * self._tag_likeness(page.tag[node])
        return score + 3 * path**2 + 0.5 * place - 1.2 * is_aside - 1.2 - 0.2 * (page.tag[node] == TEXT)

    @cached_property
    def _may_hide(self) -> bool:
        return any(sample.page.hidden[node] for sample in self.profile.samples for node in sample.nodes)

    def _link_words(self, node: int) -> float:
        """The last page's "Previous" is just where "Next" was."""
        words = wording(self.page.text(node)).split() if self.profile.link_words else ()
        if not words:
            return 0.0
        return -20.0 if self.profile.link_words.isdisjoint(words) else 2.0

    def _firsts(self, candidate: Candidate) -> Sequence[int]:
        if not self.profile.field.repeated or len(candidate.nodes) != len(candidate.answer.keys):
            return candidate.nodes
        starts, position = [], 0
        for own in filter(None, candidate.values):
            starts.append(candidate.nodes[position])
            position += len(own)
        return starts

    def _caption(self, node: int) -> float:
        signature, known = signature_of(self.page, node), self.profile.captions
        score = 0.0
        for distance, text in captions_of(signature):
            # A caption that has moved by one text, or become a heading, still counts for something.
            nearby = (0, 1, 2) if 0 <= distance <= 2 else ()
            moved = max((known.get((other, text), 0) * _CAPTION_WEIGHTS[other] for other in nearby), default=0)
            score += max(known.get((distance, text), 0) * _CAPTION_WEIGHTS[distance], 0.3 * moved)
        titles = (*signature.before[:1], signature.heading)
        named = any(len(text) < 30 and marks.words(text) & self.profile.hint for text in titles)
        return score if score >= _NAMED else (self._by_name(signature, node) or max(score, 1.5 * named))

    def _by_name(self, signature: Signature, node: int) -> float:
        """What a caption or a column header is worth that is plainly this field's, or another's."""
        profile = self.profile
        for distance, text in (
            (1, "".join(signature.before[:1])),
            (0, signature.heading if signature.is_in_column else ""),
        ):
            words = marks.words(text)
            if not words or (distance, text) in profile.captions or self.page.hidden[node]:
                continue
            if words == marks.words(profile.field.key):
                return _NAMED
            if words <= profile.rivals or text in profile.rival_captions:
                return -2.0
        return 0.0


@dataclass(frozen=True)
class CandidateFinder:
    """For one field within one frame. `as_column` takes all its values on the page as one list."""

    scorer: CandidateScorer
    frame: Frame
    labels: TokenLabels
    as_column: bool = False

    @property
    def field(self) -> LearnedField:
        return self.scorer.profile.field

    @property
    def page(self) -> Outline:
        return self.scorer.page

    @property
    def _is_per_record(self) -> bool:
        return not self.frame.is_page and self.field.link not in ("shared", "page")

    def candidate(self, placed: Iterable[Placed], **views: float) -> Candidate:
        link = self.field.link
        if self.field.type not in ("text", None):
            placed = [(node, item) for node, item in placed if TYPES[self.field.type].read(item) is not None]
        shares = self.frame.shared_out(placed, link)
        if not (self.field.repeated or self.as_column):
            crowded = sum(len(share) > 1 for share in shares) / len(shares)
            views["regularity"] = -1.0 * crowded * (not self.frame.is_page)
            shares = [share[-1:] if link == "before" else share[:1] for share in shares]
        nodes = [node for share in shares for node, _ in share if node]
        return self.scorer.weigh(Candidate([[item for _, item in share] for share in shares], nodes, views))

    def place(self, items: Iterable[WebObject]) -> list[Placed]:
        found = ((carrier(self.page, item), item) for item in items)
        return [(location.node if location else TOP, item) for location, item in found]

    def by_rules(self, scopes: Sequence[WebObject], trust: float = 1.0) -> Iterator[Candidate]:
        """The field's own rules, and its spares, from these scopes."""
        field = self.field
        takes_all = field.repeated or field.link != "within"
        weight = (2.0 + 1.5 * field.confidence) if field.view == "structural" else 1.5
        if field.rules:
            groups = [self._run(rule, scopes) for rule in field.rules]
            by_scope = zip(*groups, strict=True)
            if takes_all:
                merged = [sorted({item for one in own for item in one}, key=sort_key) for own in by_scope]
            else:
                merged = [next(filter(None, own), [])[:1] for own in by_scope]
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
            placed: list[Placed] = []
            for token, given in self.labels.items():
                for label in (given.get(view) or given.get("content", "")).split("+"):
                    node = self.page.number[token.node] if label in ways else TOP
                    placed += [(node, item) for item in ways[label].objects(self.page, node)] if node else []
            if any(label in ways for given in self.labels.values() for label in given.get(view, "").split("+")):
                weight = 3.0 if self.field.view == view else 1.1
                yield self.candidate(sorted(placed, key=lambda entry: entry[0]), **{view: weight})

    def by_declarations(self) -> Iterator[Candidate]:
        """A declaration that gave the values in the samples is trusted. Another is, a little, if its name fits."""
        for (kind, name), values in declarations(self.page).items():
            for cut in (None, LISTED) if self.field.repeated and len(values) == 1 else (None,):
                sources = self.scorer.profile.sources.items()
                same = ((k, weight) for ((k, n), c), weight in sources if (n, c) == (name, cut))
                proven = max((w * (1.0 if k == kind else 0.8 * bool(k and kind)) for k, w in same), default=0.0)
                weight = max(4.4 * proven, 2.4 * self._name_fit(kind, name))
                if weight:
                    items = (
                        [piece for value in values for piece in select(value, compile_regex(cut))] if cut else values
                    )
                    yield self.candidate([(TOP, item) for item in items], metadata=weight)

    def _name_fit(self, kind: str, name: str) -> float:
        profile = self.scorer.profile
        if kind and name == "name" and not any(known == kind for (known, _), _ in profile.sources):
            return 0.0  # the name of some other thing
        words = marks.words(name.removesuffix(".name").removesuffix(".text").removesuffix(".url")) - {
            "twitte",
            "articl",
        }
        fit = 1.0 if words & marks.words(self.field.key) else 0.6 * bool(words & profile.hint)
        return fit / max(1, len(words - profile.hint))

    def by_likeness(self) -> Iterator[Candidate]:
        """The nodes, or the groups of nodes, that look most like the samples' by a quick estimate."""
        is_lone = self.frame.is_page and not (self.field.repeated or self.as_column)
        usual = [Way(take.attribute, take.cut) for take in self.field.takes] or [Way()]
        # A smaller group could not give the records their values.
        least = len(self.frame.items) * self.field.fill / 3 if self._is_per_record else 0
        for rank, way in enumerate(self.scorer.profile.ways):
            if is_lone:
                groups: Iterable[Sequence[int]] = ((node,) for node in value_nodes(self.page, way.attribute))
            else:
                groups = roles(self.page, way.attribute, self.frame.is_page)
                groups = longest(groups) if self.as_column else groups
            scored = ((self._quick_score(group, way), group) for group in groups if len(group) >= least)
            shortlist = nlargest(_SHORTLIST // (1 + rank), (e for e in scored if e[0] > -50), key=lambda e: e[0])
            if sum(len(group) for _, group in shortlist) > _MANY_NODES:
                shortlist = nlargest(_WEIGHED_IN_FULL, shortlist, key=lambda e: e[0] + self._by_sample(e[1], way))
            for _, group in shortlist:
                found = self.candidate((node, item) for node in group for item in way.objects(self.page, node))
                found.add("regularity", -0.6 * (way not in usual))
                if way.cut and way not in usual:  # it was cut from behind its caption
                    found.views["captions"] = _INLINE_CAPTION
                yield found

    def _by_sample(self, group: Sequence[int], way: Way) -> float:
        """What a group's values are worth, judged by some of them. Of two that look right, the longer is the list."""
        placed = [(node, item) for node in spread(group, _SAMPLE) for item in way.objects(self.page, node)]
        sample = Candidate([[item] for _, item in placed], [node for node, _ in placed])
        return self.scorer.weigh(sample).score + self.as_column * log(len(group))

    def _quick_score(self, group: Sequence[int], way: Way) -> float:
        page, profile, size = self.page, self.scorer.profile, len(group)
        if self._is_per_record:
            inside = [node for node in spread(group, 8) if self.frame.owner(node, self.field.link) is not None]
            if not inside:
                return -100.0
            group, size = inside, max(1, size * len(inside) // min(size, 8))
        some = spread(group, 3)
        if way.cut and not any(self._can_cut(node, way) for node in some):
            return -100.0
        lengths = [
            len(page.text(node, way.attribute)) if way.attribute or page.hidden[node] else 1.15 * page.text_size(node)
            for node in some
        ]
        misfit = 0.0 if way.cut else abs(fmean(log(length + 2) for length in lengths) - profile.text_profile.length)
        expected = len(self.frame.items) * (profile.count if self.field.repeated else 1) * max(self.field.fill, 0.2)
        if self.as_column:
            count_error = -0.5 * log(min(size, 30))
        else:
            count_error = abs(log(size / expected)) * (self.field.link != "shared")
        keys = (squash(page.text(node, way.attribute)) for node in some)
        is_known = not way.cut and misfit < 1.5 and any(key in profile.known for key in keys)
        return fmean(self.scorer.quick_scores[node] for node in some) - 1.3 * misfit - count_error + 3 * is_known

    def _can_cut(self, node: int, way: Way) -> bool:
        assert way.cut is not None
        is_short = way.attribute or self.page.text_size(node) < _LONGEST_TO_CUT
        return bool(is_short) and compile_regex(way.cut).search(self.page.text(node, way.attribute))
