"""What the samples show about each field, worked out when a wrapper first has to recover."""

import dataclasses
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median

from elog.engine.builtins.embedded import compile_json_path, json_ld, json_values
from elog.engine.context import entered
from elog.engine.dom.objects import Attribute, WebObject
from elog.induction.learner.learner import outline_of_sample
from elog.induction.learner.scans import run_on
from elog.induction.recovery.candidates import FieldAnswer, Way, carriers
from elog.induction.recovery.doubts import TextProfile
from elog.induction.recovery.signatures import Signature, inherited, signature_of, word_weights, wording
from elog.induction.rules import marks
from elog.induction.rules.marks import caption_fragility
from elog.induction.rules.occurrences import json_sources
from elog.induction.rules.outline import TOP, Outline, cached_per_page, grouped
from elog.induction.rules.readings import spread
from elog.text import squash
from elog.wrappers.extraction import Extractor
from elog.wrappers.ocer.learned import Learned, LearnedField, walk

_JSON_LD = re.compile(r"""jsonld\(S, "(\w+)", J\), json\(J, "([^"]+)", X\)""")
Name = tuple[str, str]
"""The kind of thing that is described, which is empty for a meta tag, and the property."""
LISTED = r"[^,;\s][^,;]*"
"""Cuts a list out of one text, as keywords are written."""
_BARE_NUMBER = re.compile(r"[$€£ 9]*9[$€£ 9]*")
_ALSO_CALLED = (
    {"title", "headli", "name"},
    {"summar", "descri", "abstra", "teaser", "lead", "intro", "subtit", "standf", "excerp"},
    {"topic", "keywor", "tag"},
    {"author", "creato", "byline", "writer"},
    {"image", "photo", "pictur", "thumbn"},
    {"instru", "direct", "step", "method"},
    {"paragr", "body"},
)
"""Stems that pages and vocabularies use for one thing."""


@cached_per_page
def declarations(page: Outline) -> dict[Name, list[WebObject]]:
    """What a page declares about itself, in JSON-LD and meta tags."""
    found: dict[Name, list[WebObject]] = {}
    for name, values in (*_in_json_ld(page), *_in_meta_tags(page)):
        found.setdefault(name, []).extend(value for value in values if value.text)
    return {name: values for name, values in found.items() if values}


def _in_json_ld(page: Outline) -> Iterator[tuple[Name, list[WebObject]]]:
    items = grouped(json_ld(page.object(TOP)))
    for match in filter(None, map(_JSON_LD.fullmatch, json_sources(page))):
        path = compile_json_path(match[2])
        values = (value for item in items[match[1]][:200] for value in json_values(item, path))
        if "@" not in match[2]:
            yield (match[1], match[2]), [value for value in values if not isinstance(value.value, dict | list)]


def _in_meta_tags(page: Outline) -> Iterator[tuple[Name, list[WebObject]]]:
    for node in page.by_tag.get("meta", ()):
        own = page.attributes[node]
        name = own.get("property") or own.get("name") or own.get("itemprop")
        if name and "content" in own:
            yield ("", name.lower()), [Attribute(page.nodes[node], page.doc, "content")]
    for node in page.by_tag.get("title", ())[:1]:
        yield ("", "title tag"), [page.object(node)]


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


@dataclass
class Profile:
    field: LearnedField
    samples: list[SampleInstances]
    text_profile: TextProfile
    ways: list[Way]
    answers: list[FieldAnswer]
    """One for each sample."""
    known: Counter[str]
    count: float
    """Values for a parent that has any."""
    hint: frozenset[str]
    rivals: frozenset[str]
    """The words in the other fields' names."""
    signatures: list[Signature] = dataclasses.field(default_factory=list)
    captions: dict[tuple[int, str], float] = dataclasses.field(default_factory=dict)
    """How surely a wording occurs at a distance: 1 to 3 before the value, -1 and -2 after it, 0 above as a heading."""
    rival_captions: set[str] = dataclasses.field(default_factory=set)
    """The captions of other fields alone."""
    link_words: frozenset[str] = frozenset()
    """For a value in an attribute: the words that its element has in every sample, as a link has "next"."""
    template: frozenset[str] = frozenset()
    """The texts that every sample has, and never as this field's value."""
    words: dict[str, float] = dataclasses.field(default_factory=dict)
    words_in_full: float = 1.0
    """What the samples' own nodes score by those."""
    sources: dict[tuple[Name, str | None], float] = dataclasses.field(default_factory=dict)
    """How well each declaration, cut in some way, gave the values."""
    gaps: dict[str, set[float]] = dataclasses.field(default_factory=dict)
    """How far it was from another field, by that one's pattern."""

    @property
    def own_captions(self) -> list[str]:
        """The words that surely come right before it."""
        sure = (text for (distance, text), weight in self.captions.items() if distance == 1 and weight >= 0.7)
        return [text for text in sure if text.replace(" ", "").isalpha()]


def profiles_of(learned: Learned, extractor: Extractor) -> dict[str, Profile]:
    """By pattern, for each field that the samples had."""
    found: dict[str, list[SampleInstances]] = {}
    for sample in learned.samples:
        page = outline_of_sample(sample)
        extraction = run_on(extractor, page.doc, traced=True)
        with entered(extraction.context):
            declarations(page)
        for one in walk(learned.fields):
            facts = sorted(extraction.database.facts(one.pattern), key=lambda fact: fact[1].sort_key())
            if facts:
                parents, objects = [fact[0] for fact in facts], [fact[1] for fact in facts]
                nodes = [location.node for location in carriers(page, objects)]
                found.setdefault(one.pattern, []).append(SampleInstances(page, parents, objects, nodes))
    keys = frozenset(word for one in walk(learned.fields) if one.type for word in marks.words(one.key))
    profiles = {f.pattern: _profile(f, found[f.pattern], keys) for f in walk(learned.fields) if f.pattern in found}
    captions = {text for profile in profiles.values() if profile.field.type for text in profile.own_captions}
    for profile in profiles.values():
        profile.rival_captions = captions - {text for distance, text in profile.captions if distance in (0, 1)}
    return profiles


def _profile(one: LearnedField, samples: list[SampleInstances], keys: frozenset[str]) -> Profile:
    answers = [FieldAnswer([item.text for item in sample.objects] if one.type else ["record"]) for sample in samples]
    locations = [location for sample in samples for location in carriers(sample.page, sample.objects[:5])]
    ways = [
        *(Way(take.attribute, take.cut) for take in one.takes),
        *(Way(location.attribute) for location in locations),
        Way(),
    ]
    own = marks.words(one.key)
    hint = own.union(*(group for group in _ALSO_CALLED if group & own))
    made = Profile(
        one,
        samples,
        TextProfile([text for answer in answers for text in answer.texts]),
        list(dict.fromkeys(ways)),
        answers,
        Counter(key for answer in answers for key in answer.keys),
        median(count for sample in samples for count in Counter(sample.parents).values()),
        hint,
        keys - hint,
    )
    placed = [sample for sample in samples if sample.nodes]
    if placed:
        _add_surroundings(made, placed)
    if one.type:
        _add_sources(made)
    return made


def _add_surroundings(profile: Profile, samples: list[SampleInstances]) -> None:
    places = spread([(sample.page, node) for sample in samples for node in sample.nodes], 60)
    profile.signatures = list(
        {signature.tags: signature for signature in (signature_of(*place) for place in spread(places, 12))}.values()
    )[:4]
    if profile.field.repeated:  # a list's caption comes before its first value
        firsts = ((s.page, dict(zip(s.parents[::-1], s.nodes[::-1], strict=False))) for s in samples)
        places = [(page, node) for page, nodes in firsts for node in nodes.values()]
    seen: Counter[tuple[int, str]] = Counter()
    for page, node in places:
        seen.update(captions_of(signature_of(page, node)))
    page, node = places[0]
    near = page.texts[max(0, page.texts_before[node] - 3) : page.texts_before[node]]
    graded = ((text, caption_fragility(page, text)) for text in near)
    sure = {wording(page.text(text)) for text, fragility in graded if fragility and fragility.doubt < 5}
    for (distance, text), count in seen.items():
        if text and (count > 1 or len(places) == 1):
            weight = count / len(places) * (1.0 if count > 1 or text in sure else 0.7)
            # A bare number is rather a neighbouring field than a caption.
            profile.captions[distance, text] = weight * (0.4 if _BARE_NUMBER.fullmatch(text) else 1.0)
    # A caption that was apart may come to share a text with its value.
    if not profile.field.repeated:
        profile.ways += [Way(None, _behind(text)) for text in profile.own_captions]
    if all(type(item) is Attribute for sample in samples for item in sample.objects):
        wordings = {wording(page.text(node)) for page, node in places}
        if len(wordings) == 1 and len(places) > 1:
            profile.link_words = frozenset(wordings.pop().split())
    profile.template = _template([sample.page for sample in samples]).difference(profile.known)
    for sample in samples:
        for word, weight in word_weights(sample.page, spread(sample.nodes, 40)).items():
            profile.words[word] = profile.words.get(word, 0.0) + weight / len(samples)
    scores = inherited(samples[0].page, profile.words)
    profile.words_in_full = max(0.8, fmean(scores[node] for node in samples[0].nodes))


def _behind(caption: str) -> str:
    """Cuts what follows a caption and its colon."""
    return r"(?i)^\W*" + r"\W+".join(caption.split()) + r"\s*[:：]\s*(\S.*)"


def _template(pages: Sequence[Outline]) -> frozenset[str]:
    """A lone sample shows its template only by what it repeats."""
    counts = [Counter(squash(page.text(text)) for text in page.texts) for page in pages]
    least = 1 if len(pages) > 1 else 3
    return frozenset(text for text in counts[0] if all(own[text] >= least for own in counts))


def captions_of(signature: Signature) -> list[tuple[int, str]]:
    return [
        *enumerate(signature.before, 1),
        *((-n, text) for n, text in enumerate(signature.after, 1)),
        (0, signature.heading),
    ]


def _add_sources(profile: Profile) -> None:
    for sample, answer in zip(profile.samples, profile.answers, strict=True):
        for name, values in declarations(sample.page).items():
            texts = [value.text for value in values]
            options: dict[str | None, list[str]] = {None: texts if profile.field.repeated else texts[:1]}
            if profile.field.repeated and len(texts) == 1:
                options[LISTED] = [part for part in texts[0].replace(";", ",").split(",") if squash(part)]
            for cut, pieces in options.items():
                match = answer.roughly(FieldAnswer(pieces))
                if match > 0.25:
                    profile.sources[name, cut] = profile.sources.get((name, cut), 0.0) + match / len(profile.samples)
