"""The views that judge any candidate: by names, captions, structure, content and the values already known."""

import re
from collections.abc import Sequence
from functools import cached_property
from math import exp, log
from statistics import fmean

from elog.finding import names
from elog.finding.marks import HEADINGS
from elog.finding.outline import TEXT, Outline
from elog.finding.readings import spread
from elog.recovery.candidates import Candidate
from elog.recovery.looks import Signature, inherited, look_of, name_words, path_likeness, tag_likeness, wording
from elog.recovery.profiles import Profile, captions_of

_CAPTION_WEIGHTS = {1: 3.4, 2: 1.1, 3: 0.6, -1: 1.0, -2: 0.4, 0: 1.6}
INLINE_CAPTION = 4.0
_NAMED = 3.0
_TELLING_TAGS = {"h1": 2.4, "h2": 1.4, "h3": 1.4, "h4": 1.4, "li": 1.2, "p": 1.2, "img": 1.2, "time": 1.5}
_LEADING_CAPTION = re.compile(r"[^\W\d][\w ]{1,24}:(?=\s)")
_ASIDE = frozenset({"nav", "footer", "aside", "select", "button", "form"})


class Scales:
    """Weighs candidates for one field on one page. `same_item` is how surely the page shows a sample's item again."""

    def __init__(self, profile: Profile, page: Outline, same_item: float) -> None:
        self.profile, self.page, self._same_item = profile, page, same_item
        self._names = inherited(page, profile.words)
        self._hinted = inherited(
            page, dict.fromkeys(profile.hint, 0.6) | dict.fromkeys(names.words(profile.field.key), 1.0)
        )
        self._tags = {look.tags[0] for look in profile.looks}
        self._tag_weight = max((_TELLING_TAGS.get(tag, 0.7) for tag in self._tags), default=0.0)

    @cached_property
    def at_a_glance(self) -> list[float]:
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
                candidate.views["captions"] = self._captions(candidate)
        return candidate

    def _content(self, candidate: Candidate) -> float:
        likeness = self.profile.texture.likeness(candidate.answer.texts)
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
        if len(starts) > 1 or not (start := starts.pop()):
            return False
        is_apart = any(
            self.page.text(self.page.texts[self.page.texts_before[n]]) == start for n in self._shown(candidate)
        )
        is_caption = is_apart or len(candidate.answer.texts) > 2
        return is_caption and not any(_LEADING_CAPTION.match(t) for a in self.profile.answers for t in a.texts[:8])

    def _shown(self, candidate: Candidate) -> list[int]:
        return [node for node in candidate.nodes[:1] if self.page.ink_size(node)]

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
        page, profile, look = self.page, self.profile, look_of(self.page, node)
        score = 3 * min(1, self._names[node] / profile.words_in_full) + 2 * min(1, self._hinted[node])
        if not profile.looks:
            return score
        own_words = name_words(page)[node]
        score -= 1.5 * bool(own_words & profile.rivals - profile.words.keys() and not own_words & profile.hint)
        score -= 0.8 * (
            page.tag[node] in HEADINGS and not any(tag in HEADINGS for own in profile.looks for tag in own.tags[:3])
        )
        path = max(path_likeness(look.tags, own.tags) for own in profile.looks)
        place = max(exp(-4 * abs(look.place - own.place)) for own in profile.looks)
        usual = {tag for own in profile.looks for tag in own.tags}
        is_aside = bool(_ASIDE.intersection(look.tags) - usual) or page.hidden[node] > self._may_hide
        own_tag = self._tag_likeness(page.tag[node])
        return (
            score
            + self._tag_weight * own_tag
            + 3 * path**2
            + 0.5 * place
            - 1.2 * is_aside
            - 1.2
            - 0.2 * (page.tag[node] == TEXT)
        )

    @cached_property
    def _may_hide(self) -> bool:
        return any(sample.page.hidden[node] for sample in self.profile.samples for node in sample.nodes)

    def _captions(self, candidate: Candidate) -> float:
        return fmean(self._caption(node) + self._inscription(node) for node in spread(self._firsts(candidate), 5))

    def _inscription(self, node: int) -> float:
        """The last page's "Previous" stands just where "Next" did."""
        words = wording(self.page.text(node)).split() if self.profile.inscription else ()
        return 0.0 if not words else -20.0 if self.profile.inscription.isdisjoint(words) else 2.0

    def _firsts(self, candidate: Candidate) -> Sequence[int]:
        if not self.profile.field.repeated or len(candidate.nodes) != len(candidate.answer.keys):
            return candidate.nodes
        starts, position = [], 0
        for own in filter(None, candidate.values):
            starts.append(candidate.nodes[position])
            position += len(own)
        return starts

    def _caption(self, node: int) -> float:
        look, known = look_of(self.page, node), self.profile.captions
        score = 0.0
        for distance, text in captions_of(look):
            # A caption that has moved by one text, or become a heading, still counts for something.
            moved = (
                max(known.get((other, text), 0) * _CAPTION_WEIGHTS[other] for other in (0, 1, 2))
                if 0 <= distance <= 2
                else 0
            )
            score += max(known.get((distance, text), 0) * _CAPTION_WEIGHTS[distance], 0.3 * moved)
        named = any(
            len(text) < 30 and names.words(text) & self.profile.hint for text in (*look.before[:1], look.heading)
        )
        return score if score >= _NAMED else (self._by_name(look, node) or max(score, 1.5 * named))

    def _by_name(self, look: Signature, node: int) -> float:
        """What a caption or a column header is worth that is plainly this field's, or another's."""
        profile = self.profile
        for distance, text in ((1, "".join(look.before[:1])), (0, look.heading if look.is_in_column else "")):
            if not (words := names.words(text)) or (distance, text) in profile.captions or self.page.hidden[node]:
                continue
            if words == names.words(profile.field.key):
                return _NAMED
            if words <= profile.rivals or text in profile.rival_captions:
                return -2.0
        return 0.0
