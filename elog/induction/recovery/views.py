"""Collects the candidates for one field from all views, and scores them.

Any candidate is judged by names, captions, structure, content and the values already known.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from heapq import nlargest
from itertools import cycle, islice
from math import exp, log
from statistics import fmean

from elog.engine.dom.document import Document
from elog.engine.dom.objects import WebObject, sort_key
from elog.engine.dom.paths import select
from elog.engine.regexes import Regex, compile_regex
from elog.engine.syntax.printer import quote
from elog.errors import ExtractionError
from elog.induction.learned_wrapper import extractor_of, run_on
from elog.induction.learner.embedded import is_subjects_own
from elog.induction.recovery import profiles
from elog.induction.recovery.candidates import Candidate, Frame, Way, carrier
from elog.induction.recovery.declarations import STANDARD, declarations, main_text, opinions
from elog.induction.recovery.profiles import LISTED, Profile, Signature, signature_of, wording
from elog.induction.rules import marks
from elog.induction.rules.generator import try_body
from elog.induction.rules.occurrences import NO_KEY, keys_of
from elog.induction.rules.outline import HEADINGS, TEXT, TOP, Outline
from elog.induction.rules.readings import spread
from elog.induction.rules.repeats import longest, roles, value_nodes
from elog.limits import Limits
from elog.text import squash
from elog.wrappers.ocer import program
from elog.wrappers.ocer.learned import NONE, Direction, Learned, Selection, classify, walk

_MAX_SCANS = 8
_SUBJECT_WEIGHT = 14.0
"""For one text. A list may come to be cut in another way there, and a price may be stale."""
_PROVEN = 0.95
_IN_WORDS = 0.69
"""What an answer scores that has the same words, but other quotes or dashes."""
_TAGS_BY_NAME = {
    "title": ("h1",),
    "paragr": ("p",),
    "image": ("img",),
    **dict.fromkeys(("headin", "subhea"), ("h2", "h3", "h4")),
}
_STANDARD_WEIGHTS = {"std:product": 20.0, "std:article": 14.0}
"""Enough to outweigh all that speaks for the usual place, where a former price or a site's name may now stand."""
TokenLabels = dict[WebObject, dict[str, str]]
"""For each token that holds data: its label by each view that gave one."""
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


class MultiScan:
    """The paper's multi-scan recovery: the backward and the forward transducer in turn, with the content classifier.

    Each scan is one pass of the engine, with the labels that earlier ones settled as facts.
    """

    def __init__(self, learned: Learned, limits: Limits) -> None:
        self._learned = learned
        self._takes = {take.label: (field, take) for field in walk(learned.fields) for take in field.takes}
        self._labels = {d: sorted({rule.label for rule in rules}) for d, rules in learned.transducers.items()}
        self._scans = {d: extractor_of("\n".join(self._program(d)), limits) for d in sorted(learned.transducers)}

    def _program(self, direction: Direction) -> Iterator[str]:
        yield program.stream_rule(self._learned.tokenizer)
        # This derives nothing. It tells the compiler that the given facts hold tokens.
        yield f'settled(X, "") :- {program.STREAM}(T), context(T, "[^]", X).'
        yield from program.transducer_rules(direction, self._learned.transducers[direction])
        for label in self._labels[direction]:
            yield f"{program.label_pattern(direction, label)}(X) :- settled(X, {quote(label)})."

    def labels(self, document: Document) -> TokenLabels:
        found: TokenLabels = {}
        settled: dict[WebObject, str] = {}
        idle = 0
        for direction in islice(cycle(self._scans), _MAX_SCANS):
            before = len(settled)
            extractor = self._scans[direction].with_rows({"settled": list(settled.items())})
            facts = run_on(extractor, document, traced=True).database.facts
            for label in (label for label in self._labels[direction] if label != NONE):
                for (token,) in facts(program.label_pattern(direction, label)):
                    if settled.get(token, label) == label and self._is_valid(token, label):
                        settled[token] = found.setdefault(token, {})[direction] = label
            for (token,) in facts(f"{direction}_stuck"):
                guess = None if token in settled else self._by_content(token)
                if guess:
                    settled[token] = guess
                    if guess != NONE:
                        found[token] = {"content": guess}
            # Each direction gets a turn after the last new label.
            idle = idle + 1 if len(settled) == before else 1
            if idle >= len(self._scans) and (before == len(settled) or len(self._scans) == 1):
                break
        return found

    def _texts(self, token: WebObject, label: str) -> Sequence[str]:
        take = self._takes[label][1]
        text = (token.get(take.attribute) or "") if take.attribute else token.text
        return [text[start:end] for start, end in compile_regex(take.cut).spans(text)] if take.cut else [text]

    def _probability(self, token: WebObject, label: str) -> float | None:
        """None for a label that the classifier does not know, such as a record's."""
        if label not in self._takes or not self._learned.content or self._takes[label][0].type != "text":
            return None
        pattern = self._takes[label][0].pattern
        chances = (classify(self._learned.content, text).get(pattern, 1.0) for text in self._texts(token, label))
        return max(chances, default=None)

    def _is_valid(self, token: WebObject, label: str) -> bool:
        chances = (self._probability(token, part) for part in label.split("+"))
        return all(chance is None or chance >= self._learned.validation_threshold for chance in chances)

    def _by_content(self, token: WebObject) -> str | None:
        if not self._learned.content or not token.text:
            return None
        chances = {label: self._probability(token, label) or 0.0 for label in self._takes}
        chances[NONE] = classify(self._learned.content, token.text).get(NONE, 0.0)
        best = max(chances, key=lambda label: chances[label])
        return best if chances[best] >= self._learned.recovery_threshold else None


class CandidateScorer:
    """Weighs candidates for one field on one page. `same_item` is how surely the page shows a sample's item again."""

    def __init__(self, profile: Profile, page: Outline, same_item: float) -> None:
        self.profile, self.page, self._same_item = profile, page, same_item
        self._names = profiles.inherited(page, profile.words)
        hints = dict.fromkeys(profile.hint, 0.6) | dict.fromkeys(marks.words(profile.field.key), 1.0)
        self._hinted = profiles.inherited(page, hints)
        self._tags = {signature.tags[0] for signature in profile.signatures}
        self._named_tags = {tag for word in marks.words(profile.field.key) for tag in _TAGS_BY_NAME.get(word, ())}
        self._tag_weight = max((_TELLING_TAGS.get(tag, 0.7) for tag in self._tags), default=0.0)

    @cached_property
    def quick_scores(self) -> list[float]:
        """For each node, what its tag, names, length and caption are worth: enough to pick those to look at."""
        page, profile = self.page, self.profile
        by_tag = {tag: self._tag_score(tag) for tag in page.by_tag}
        wanted = {text: weight for (distance, text), weight in profile.captions.items() if distance == 1}
        captioned = [0.0, *(3 * wanted.get(wording(page.text(text)), 0.0) for text in page.texts)] if wanted else None
        return [
            by_tag[page.tag[node]]
            + 3 * min(1, self._names[node] / profile.words_in_full)
            + 2 * min(1, self._hinted[node])
            + (captioned[page.texts_before[node]] if captioned else 0)
            for node in range(len(page))
        ]

    def _tag_score(self, tag: str) -> float:
        """By the samples' tags, or by those that the field's name suggests."""
        likeness = max((profiles.tag_likeness(tag, own) for own in self._tags), default=0.0)
        return self._tag_weight * likeness + 1.5 * (tag in self._named_tags)

    def weigh(self, candidate: Candidate) -> Candidate:
        if candidate.answer.keys:
            candidate.views["content"] = self._content(candidate)
            candidate.views["known"] = self._known(candidate)
            if self.profile.in_main_text[0] > _PROVEN:
                candidate.views["article"] = self._article(candidate)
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

    def _article(self, candidate: Candidate) -> float:
        """The samples' values were parts of the main text, so these should be, and about as much of it."""
        inside, covered = candidate.answer.share_of(main_text(self.page))
        usual = self.profile.in_main_text[1]
        return 5 * (inside - 0.7) - 6 * max(0.0, usual - covered)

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
            usual += 1.5 * candidate.answer.share_of_words_in(profile.vocabulary)
        if recurrence < 0.5 and not self._same_item:
            monotony = 1 - (len(set(keys)) - 1) / (len(keys) - 1) if len(keys) > 2 else 0.0
            usual -= 2.5 * fmean(key in profile.template for key in keys) + 2.5 * monotony
        return usual + 7 * self._same_item * again

    def _similarity(self, node: int) -> float:
        page, profile, signature = self.page, self.profile, signature_of(self.page, node)
        score = 3 * min(1, self._names[node] / profile.words_in_full) + 2 * min(1, self._hinted[node])
        if not profile.signatures:
            return score
        own_words = profiles.name_words(page)[node]
        score -= 1.5 * bool(own_words & profile.rivals - profile.words.keys() and not own_words & profile.hint)
        was_heading = any(tag in HEADINGS for own in profile.signatures for tag in own.tags[:3])
        if page.tag[node] in HEADINGS and not was_heading:
            score -= 0.8
        path = max(profiles.path_likeness(signature.tags, own.tags) for own in profile.signatures)
        place = max(exp(-4 * abs(signature.place - own.place)) for own in profile.signatures)
        usual = {tag for own in profile.signatures for tag in own.tags}
        is_aside = bool(_ASIDE.intersection(signature.tags) - usual) or page.hidden[node] > profile.may_hide
        score += self._tag_score(page.tag[node])
        return score + 3 * path**2 + 0.5 * place - 1.2 * is_aside - 1.2 - 0.2 * (page.tag[node] == TEXT)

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
        for distance, text in signature.captions():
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
        header = signature.heading if signature.is_in_column else ""
        for distance, text in ((1, "".join(signature.before[:1])), (0, header)):
            words = marks.words(text)
            if not words or (distance, text) in profile.captions or self.page.hidden[node]:
                continue
            if words == marks.words(profile.field.key):
                return _NAMED
            if words <= profile.rivals or text in profile.rival_captions:
                return -2.0
        return 0.0


class CandidateFinder:
    """For one field within one frame. `as_column` takes all its values on the page as one list."""

    def __init__(self, scorer: CandidateScorer, frame: Frame, labels: TokenLabels, as_column: bool = False) -> None:
        self.scorer, self.frame, self.labels, self.as_column = scorer, frame, labels, as_column
        self.field, self.page = scorer.profile.field, scorer.page
        self._is_per_record = not frame.is_page and self.field.link not in ("shared", "page")

    def candidate(self, placed: Iterable[Placed], **views: float) -> Candidate:
        link = self.field.link
        if self.field.type not in ("text", None):
            placed = list(placed)
            keys = keys_of((item for _, item in placed), self.field.type)
            # Templates give a price of zero to what is not for sale.
            is_price = "price" in self.scorer.profile.hint and "0" not in self.scorer.profile.known
            placed = [
                one for one, key in zip(placed, keys, strict=True) if key != NO_KEY and (key != "0" or not is_price)
            ]
        if self.scorer.profile.format:
            placed = [(node, _trimmed(item, self.scorer.profile.format)) for node, item in placed]
        shares = self.frame.shared_out(placed, link)
        if not (self.field.repeated or self.as_column):
            crowded = sum(len(share) > 1 for share in shares) / len(shares)
            views["regularity"] = -1.0 * crowded * (not self.frame.is_page)
            shares = [share[-1:] if link == "before" else share[:1] for share in shares]
        nodes = [node for share in shares for node, _ in share if node]
        return self.scorer.weigh(
            Candidate([[item for _, item in share] for share in shares], nodes, views, self.field.type)
        )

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
            if self.frame.is_page and not takes_all:  # a later match has nearly as good a claim as the first
                yield from (self.candidate(self.place([item]), structural=0.9 * weight) for item in groups[0][0][1:4])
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
            if _is_zero_price(name, values):
                continue
            for cut in (None, LISTED) if self.field.repeated and len(values) == 1 else (None,):
                sources = self.scorer.profile.sources.items()
                same = ((k, weight) for ((k, n), c), weight in sources if (n, c) == (name, cut))
                proven = max((w * (1.0 if k == kind else 0.8 * bool(k and kind)) for k, w in same), default=0.0)
                weight = max(4.4 * proven, 2.4 * self._name_fit(kind, name))
                if weight:
                    items = [part for value in values for part in select(value, compile_regex(cut))] if cut else values
                    is_subject = proven > _PROVEN and is_subjects_own(
                        self.page, kind, name, self.field.key, values[0].text
                    )
                    is_sole = self.field.repeated or len({item.text for item in items}) == 1
                    subject = (_SUBJECT_WEIGHT if self.field.type == "text" and not self.field.repeated else 3.5) * (
                        is_subject and is_sole
                    )
                    yield self.candidate([(TOP, item) for item in items], metadata=weight, subject=subject)

    def by_standard_wrappers(self, others: Sequence[Candidate]) -> Iterator[Candidate]:
        """Their value for each key that had the samples' values, or had their words: then as `others` cut it."""
        for ((wrapper, key), cut), proven in self.scorer.profile.sources.items():
            if wrapper in STANDARD and proven > _IN_WORDS and not cut:
                items = opinions(self.page, wrapper).get((wrapper, key), [])
                items = [item for item in items if squash(item.text) not in self.scorer.profile.site_texts]
                suits = bool(marks.words(key) & self.scorer.profile.hint)
                own = self.candidate(self.place(items))
                twins = (one for one in others if proven < _PROVEN and one.answer.differs_only_at_ends(own.answer))
                best = max([own, *twins], key=lambda one: (one.views.get("structural", 0), one.score))
                weight = _STANDARD_WEIGHTS[wrapper] * (1 if suits else 0.4)
                yield Candidate(best.values, best.nodes, {"standard": weight} | own.views, best.type)

    def declares_no_price(self) -> bool:
        """Whether every declaration that gave the samples' values is a price of zero here."""
        proven = {source for source, _ in self.scorer.profile.sources}
        own = [(key[1], values) for key, values in declarations(self.page).items() if key in proven]
        return bool(own) and all(_is_zero_price(name, values) for name, values in own)

    def _name_fit(self, kind: str, name: str) -> float:
        profile = self.scorer.profile
        if kind and name == "name" and not any(known == kind for (known, _), _ in profile.sources):
            return 0.0  # the name of some other thing
        words = marks.words(name.removesuffix(".name").removesuffix(".text").removesuffix(".url"))
        words -= {"twitte", "articl"}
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
        sample = Candidate([[item] for _, item in placed], [node for node, _ in placed], {}, self.field.type)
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


def _trimmed(item: WebObject, form: Regex) -> WebObject:
    """Without what has come to stand around a value of a fixed format."""
    parts = () if form.fullmatch(item.text) or len(item.text) > _LONGEST_TO_CUT else select(item, form)
    return parts[0] if len(parts) == 1 else item


def _is_zero_price(name: str, values: Sequence[WebObject]) -> bool:
    """Templates declare that for what is not for sale."""
    return name.lower().endswith(("price", "amount")) and not any(value.text.strip("0.,") for value in values)
