"""What the samples show about each field, worked out when a wrapper first has to recover.

Nodes are described in terms that outlast a change of markup: unlike in `rules.repeats`, which compares nodes of one
template, no tag or class need be the same.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from math import log
from statistics import fmean, median
from typing import NamedTuple

from elog.engine.context import Context, entered
from elog.engine.dom.objects import Attribute, WebObject
from elog.engine.regexes import Regex, compile_regex
from elog.induction.learned_wrapper import run_on
from elog.induction.learner.learner import outline_of_sample
from elog.induction.recovery.candidates import FieldAnswer, Way, carriers
from elog.induction.recovery.declarations import STANDARD, Name, declarations, main_text, opinions
from elog.induction.recovery.doubts import SHAPES, TextProfile, shape
from elog.induction.rules import marks
from elog.induction.rules.marks import caption_fragility, column_header
from elog.induction.rules.outline import HEADINGS, TEXT, TOP, Outline, cached_per_page, grouped
from elog.induction.rules.readings import spread
from elog.text import squash
from elog.wrappers.extraction import Extractor
from elog.wrappers.ocer.learned import Learned, LearnedField, walk

_NAMING = re.compile(r"class|id|itemprop|itemtype|property|name|rel|role|data-(?:test|qa|cy|comp|field).*")
_FAMILIES = {
    **dict.fromkeys(HEADINGS, "heading"),
    **dict.fromkeys(("b", "strong", "i", "em", "font", "span", "small", "cite", "u", "label", "time"), "inline"),
    **dict.fromkeys(("div", "section", "article", "main", "header", "td", "th", "dd", "dt", "tr", "p", "li"), "block"),
    **dict.fromkeys(("ul", "ol", "dl", "table", "tbody"), "list"),
}
FADING = 0.72
"""How much less a name says about a node, for each level above it."""
LISTED = r"[^,;\s][^,;]*"
"""Cuts a list out of one text, as keywords are written."""
_FORM_PATTERNS = {mark: f"(?:{pattern.pattern})" for pattern, mark in SHAPES}
_BARE_NUMBER = re.compile(r"[$€£ 9]*9[$€£ 9]*")


class Signature(NamedTuple):
    tags: tuple[str, ...]
    """Its own, and then its ancestors'."""
    before: tuple[str, ...]
    """The visible texts before it, the nearest first, as `wording` gives them."""
    after: tuple[str, ...]
    heading: str
    """The header of its column in a table, or else the heading above it."""
    is_in_column: bool
    place: float
    """How far through the page's text it is."""

    def captions(self) -> list[tuple[int, str]]:
        """Each with its distance, as in `Profile.captions`."""
        after = ((-distance, text) for distance, text in enumerate(self.after, 1))
        return [*enumerate(self.before, 1), *after, (0, self.heading)]


@lru_cache(maxsize=20_000)
def wording(text: str) -> str:
    """Equal for captions that differ only in case, punctuation and numbers."""
    return re.sub(r"\d+", "9", " ".join(re.findall(r"\w+|[$€£|]", text[:80].lower())) or text[:3])


@cached_per_page
def signature_of(page: Outline, node: int) -> Signature:
    first, past = page.texts_before[node], page.texts_before[page.end[node]]
    cell = next((n for n in (node, *page.ancestors(node)[:4]) if page.tag[n] == "td"), None)
    header = column_header(page, cell) if cell and len(page.children[page.parent[cell]]) > 1 else None
    title = header or _headings(page)[node]
    return Signature(
        tuple(page.tag[n] for n in (node, *page.ancestors(node)[:11])),
        tuple(wording(page.text(text)) for text in page.texts[max(0, first - 3) : first][::-1]),
        tuple(wording(page.text(text)) for text in page.texts[past : past + 2]),
        wording(page.text(title)) if title else "",
        header is not None,
        page.text_offset(node) / (len(page.visible_text) or 1),
    )


@cached_per_page
def _headings(page: Outline) -> list[int]:
    """For each node, the last heading that ends before it."""
    found = [TOP] * len(page)
    for heading in page.headings:
        if page.text_size(heading) and page.end[heading] < len(page):
            found[page.end[heading]] = heading
    return list(accumulate(found, max))


def family(tag: str) -> str:
    """Equal for tags that a redesign readily exchanges."""
    return _FAMILIES.get(tag, tag)


def tag_likeness(first: str, second: str) -> float:
    if first == second:
        return 1.0
    return 0.55 if family(first) == family(second) else 0.2 * (TEXT in (first, second))


@lru_cache(maxsize=50_000)
def path_likeness(first: Sequence[str], second: Sequence[str]) -> float:
    """How well two chains of ancestors align, the lower ones counting more. A level more or less costs little."""
    previous = [0.0] * (len(second) + 1)
    for i, tag in enumerate(first):
        row = [0.0]
        for j, other in enumerate(second):
            row.append(max(row[j], previous[j + 1], previous[j] + tag_likeness(tag, other) * 0.88 ** max(i, j)))
        previous = row
    return previous[-1] / sum(0.88**level for level in range(max(len(first), len(second))))


@cached_per_page
def name_words(page: Outline) -> list[frozenset[str]]:
    """For each node, the words in its names, and its classes whole."""
    return [_words(tuple(value for name, value in own.items() if _is_naming(name))) for own in page.attributes]


@lru_cache(maxsize=1024)
def _is_naming(attribute: str) -> bool:
    return _NAMING.fullmatch(attribute) is not None


@lru_cache(maxsize=20_000)
def _words(values: tuple[str, ...]) -> frozenset[str]:
    names = (name for value in values for name in value.split()[:12])
    tokens = [name for name in names if not marks.is_for_looks(name.replace(":", "_"))]
    return frozenset(["." + token for token in tokens]).union(*map(marks.words, map(marks.lasting_name, tokens)))


def word_weights(page: Outline, nodes: Sequence[int]) -> dict[str, float]:
    """The words that most of these nodes have on or above them. One that is also elsewhere on the page says less."""
    words = name_words(page)
    weights: Counter[str] = Counter()
    near = {n for node in nodes for n in (node, *page.ancestors(node)[:6])}
    for node in nodes:
        own: dict[str, float] = {}
        for level, element in reversed(list(enumerate((node, *page.ancestors(node)[:6])))):
            own |= dict.fromkeys(words[element], FADING**level / len(nodes))
        weights.update(own)
    elsewhere = Counter(w for n, own in enumerate(words) if own and n not in near for w in own if w in weights)
    return {word: weight / (1 + log(1 + elsewhere[word] / len(nodes))) for word, weight in weights.items()}


def inherited(page: Outline, weights: Mapping[str, float]) -> list[float]:
    """For each node, the weight of the words on it and, fading, above it."""
    known: dict[frozenset[str], float] = {}
    scores = [0.0] * len(page)
    for node, own in enumerate(name_words(page)):
        if own not in known:
            ranked = sorted((weights[word] for word in own if word in weights), reverse=True)
            known[own] = sum(weight / 2**rank for rank, weight in enumerate(ranked))
        scores[node] = known[own] + FADING * scores[page.parent[node]]
    return scores


@dataclass
class SampleInstances:
    """A field's instances on one sample."""

    page: Outline
    parents: list[WebObject]
    objects: list[WebObject]
    nodes: list[int]
    """Their carriers; fewer than the objects where those are in JSON."""

    @cached_property
    def by_parent(self) -> dict[WebObject, list[int]]:
        """The visible ones among those."""
        pairs = zip(self.parents, self.nodes, strict=False)
        return grouped((parent, node) for parent, node in pairs if not self.page.hidden[node])


def span_of(page: Outline, nodes: Sequence[int]) -> tuple[int, int]:
    """From the first visible text of these nodes to past their last, counted in texts."""
    return page.texts_before[min(nodes)], page.texts_before[page.end[max(nodes)]]


class Profile:
    """One field in the samples. `names` are the words in the names of all the wrapper's fields."""

    def __init__(self, field: LearnedField, samples: list[SampleInstances], names: frozenset[str]) -> None:
        self.field, self.samples = field, samples
        self.answers = [
            FieldAnswer.of(s.objects, field.type) if field.type else FieldAnswer(["record"]) for s in samples
        ]
        self.text_profile = TextProfile([text for answer in self.answers for text in answer.texts])
        self.format = (
            _format([text for answer in self.answers for text in answer.texts]) if field.type == "text" else None
        )
        self.known = Counter(key for answer in self.answers for key in answer.keys)
        self.vocabulary = frozenset[str]().union(*(answer.words for answer in self.answers))
        self.may_hide = any(sample.page.hidden[node] for sample in samples for node in sample.nodes)
        taken = [Way(take.attribute, take.cut) for take in field.takes]
        seen = [Way(place.attribute) for sample in samples for place in carriers(sample.page, sample.objects[:5])]
        self.ways = list(dict.fromkeys([*taken, *seen, Way()]))
        self.count = median(count for sample in samples for count in Counter(sample.parents).values())
        """Values for a parent that has any."""
        self.hint = marks.synonyms(field.key)
        self.rivals = names - self.hint
        self.signatures: list[Signature] = []
        self.captions: dict[tuple[int, str], float] = {}
        """How surely a wording is at a distance: 1 to 3 before the value, -1 and -2 after it, 0 above as a heading."""
        self.rival_captions: set[str] = set()
        """The captions of other fields alone."""
        self.link_words: frozenset[str] = frozenset()
        """For a value in an attribute: the words that its element has in every sample, as a link has "next"."""
        self.template: frozenset[str] = frozenset()
        """The texts that every sample has, and never as this field's value."""
        self.words: dict[str, float] = {}
        self.words_in_full = 1.0
        """What the samples' own nodes score by those."""
        self.sources: dict[tuple[Name, str | None], float] = {}
        """How well each declaration, cut in some way, gave the values."""
        self.site_texts: frozenset[str] = frozenset()
        """What every sample declares alike, such as the site's name, and never as this field's value."""
        self.in_main_text = 0.0, 0.0
        """The share of its values that stand in the page's main text, and the share of that text that they make up."""
        self.gaps: dict[str, set[float]] = {}
        """How far it was from another field, by that one's pattern."""
        if any(sample.nodes for sample in samples):
            self._add_surroundings([sample for sample in samples if sample.nodes])
        if field.type:
            self._add_sources()

    @property
    def own_captions(self) -> list[str]:
        """The words that surely come right before it."""
        sure = (text for (distance, text), weight in self.captions.items() if distance == 1 and weight >= 0.7)
        return [text for text in sure if text.replace(" ", "").isalpha()]

    def _add_surroundings(self, samples: list[SampleInstances]) -> None:
        places = spread([(sample.page, node) for sample in samples for node in sample.nodes], 60)
        signatures = (signature_of(*place) for place in spread(places, 12))
        self.signatures = list({signature.tags: signature for signature in signatures}.values())[:4]
        if self.field.repeated:  # a list's caption comes before its first value
            firsts = ((s.page, dict(zip(s.parents[::-1], s.nodes[::-1], strict=False))) for s in samples)
            places = [(page, node) for page, nodes in firsts for node in nodes.values()]
        seen: Counter[tuple[int, str]] = Counter()
        for page, node in places:
            seen.update(signature_of(page, node).captions())
        page, node = places[0]
        near = page.texts[max(0, page.texts_before[node] - 3) : page.texts_before[node]]
        graded = ((text, caption_fragility(page, text)) for text in near)
        sure = {wording(page.text(text)) for text, fragility in graded if fragility and fragility.doubt < 5}
        for (distance, text), count in seen.items():
            if text and (count > 1 or len(places) == 1):
                weight = count / len(places) * (1.0 if count > 1 or text in sure else 0.7)
                # A bare number is rather a neighbouring field than a caption.
                self.captions[distance, text] = weight * (0.4 if _BARE_NUMBER.fullmatch(text) else 1.0)
        # A caption that was apart may come to share a text with its value.
        if not self.field.repeated:
            self.ways += [Way(None, _behind(text)) for text in self.own_captions]
        if all(type(item) is Attribute for sample in samples for item in sample.objects):
            wordings = {wording(page.text(node)) for page, node in places}
            if len(wordings) == 1 and len(places) > 1:
                self.link_words = frozenset(wordings.pop().split())
        self.template = _template([sample.page for sample in samples]).difference(self.known)
        for sample in samples:
            for word, weight in word_weights(sample.page, spread(sample.nodes, 40)).items():
                self.words[word] = self.words.get(word, 0.0) + weight / len(samples)
        scores = inherited(samples[0].page, self.words)
        self.words_in_full = max(0.8, fmean(scores[node] for node in samples[0].nodes))

    def _add_sources(self) -> None:
        is_on_page = all(parent.element() is None for sample in self.samples for parent in sample.parents[:1])
        declared = (declarations(sample.page).values() for sample in self.samples)
        texts = [frozenset(squash(value.text) for values in own for value in values) for own in declared]
        self.site_texts = (
            frozenset.intersection(*texts).difference(self.known) if self.field.type == "text" else frozenset()
        )
        for sample, answer in zip(self.samples, self.answers, strict=True):
            found = dict(declarations(sample.page))
            for wrapper in STANDARD if is_on_page else ():
                found |= opinions(sample.page, wrapper)
            for name, values in found.items():
                whole = FieldAnswer.of(values if self.field.repeated else values[:1], self.field.type)
                options: dict[str | None, FieldAnswer] = {None: whole}
                if self.field.repeated and len(values) == 1:
                    parts = values[0].text.replace(";", ",").split(",")
                    options[LISTED] = FieldAnswer([part for part in parts if squash(part)])
                for cut, given in options.items():
                    match = answer.roughly(given)
                    if match > 0.25:
                        self.sources[name, cut] = self.sources.get((name, cut), 0.0) + match / len(self.samples)
        if is_on_page and self.field.type == "text" and self.field.repeated:
            shares = [answer.share_of(main_text(s.page)) for s, answer in zip(self.samples, self.answers, strict=True)]
            self.in_main_text = fmean(inside for inside, _ in shares), fmean(covered for _, covered in shares)


def profiles_of(learned: Learned, extractor: Extractor) -> dict[str, Profile]:
    """By pattern, for each field that the samples had."""
    found: dict[str, list[SampleInstances]] = {}
    for sample in learned.samples:
        page = outline_of_sample(sample)
        extraction = run_on(extractor, page.doc, traced=True)
        for one in walk(learned.fields):
            facts = sorted(extraction.database.facts(one.pattern), key=lambda fact: fact[1].sort_key())
            if facts:
                parents, objects = [fact[0] for fact in facts], [fact[1] for fact in facts]
                nodes = [location.node for location in carriers(page, objects)]
                found.setdefault(one.pattern, []).append(SampleInstances(page, parents, objects, nodes))
    keys = frozenset(word for one in walk(learned.fields) if one.type for word in marks.words(one.key))
    with entered(Context(extractor.limits)):
        profiles = {f.pattern: Profile(f, found[f.pattern], keys) for f in walk(learned.fields) if f.pattern in found}
    captions = {text for profile in profiles.values() if profile.field.type for text in profile.own_captions}
    for profile in profiles.values():
        profile.rival_captions = captions - {text for distance, text in profile.captions if distance in (0, 1)}
    return profiles


def _format(texts: Sequence[str]) -> Regex | None:
    """A pattern for values that nearly all have one elaborate form, as dates and case numbers do."""
    forms = Counter(shape(text) for text in set(texts) if len(text) < 40)
    for pieces, count in forms.most_common(1):
        if count >= max(5, 0.9 * len(set(texts))) and pieces.count("9") > 1 and len(pieces) > 3:
            return compile_regex(
                r"(?<!\w)" + "".join(_FORM_PATTERNS.get(one) or re.escape(one) for one in pieces) + r"(?!\w)"
            )
    return None


def _behind(caption: str) -> str:
    """Cuts what follows a caption and its colon."""
    return r"(?i)^\W*" + r"\W+".join(caption.split()) + r"\s*[:：]\s*(\S.*)"


def _template(pages: Sequence[Outline]) -> frozenset[str]:
    """A lone sample shows its template only by what it repeats."""
    counts = [Counter(squash(page.text(text)) for text in page.texts) for page in pages]
    least = 1 if len(pages) > 1 else 3
    return frozenset(text for text in counts[0] if all(own[text] >= least for own in counts))
