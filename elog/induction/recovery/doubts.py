"""Tells, cheaply, when the basic scan's data may be wrong although it is there."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from itertools import islice
from math import exp, log
from statistics import fmean, pstdev

from elog.engine.compiler.emitter import Fact
from elog.engine.dom.objects import WebObject, text_of
from elog.engine.dom.pieces import marks_of
from elog.engine.runtime.evaluation import Database
from elog.engine.values.tokens import Styling
from elog.errors import ExtractionError
from elog.induction.learner.labels import texts_by_pattern
from elog.induction.rules.generator import try_body
from elog.induction.rules.occurrences import NO_KEY, keys_of
from elog.induction.rules.readings import spread
from elog.wrappers.ocer.learned import Learned, LearnedField, flattened, walk

SHAPES = ((re.compile(r"\d+(?:[.,]\d+)*"), "9"), (re.compile(r"[^\W\d]+(?:[ '’-][^\W\d]+)*"), "a"))
_URL = re.compile(r"(?:https?:)?/\S+$|www\.\S+$|\S+\.(?:html?|php|jpe?g|png|gif|webp)\b\S*$")
_IMAGE = re.compile(r"\.(?:jpe?g|png|gif|webp|avif)\b", re.IGNORECASE)
_LEAST_SPREAD = (0.55, 0.16, 0.2, 0.38, 0.5, 0.55, 0.25, 0.4, 0.4, 0.25)
"""For each measure: how far apart two values of one field may well be, even if the samples' were all alike."""
_UNLIKE = 0.3
_NO_PRICE = Styling.STRUCK | Styling.SAVING
_FEW = 5
WITNESSES = 2
MISSING = "is missing more often than usual"
ODD = "the values of `{}` are unlike the samples"
CONTRADICTED = "two rules for `{}` disagree"
DOUBLED = "`{}` has all its values twice"
_CHECKED = 8
"""So many of a list's records, spread over it, are checked."""


@lru_cache(maxsize=20_000)
def _measures(text: str) -> tuple[float, ...]:
    head, words = text[:300], text[:300].split() or [""]
    is_url = _URL.match(text) is not None
    return (
        log(len(text) + 2),
        0.0 if is_url else sum(map(str.isdigit, head)) / (len(head) or 1),
        0.0 if is_url else sum(map(str.isalpha, head)) / (len(head) or 1),
        sum(word[:1].isupper() for word in words) / len(words),
        text[:1].isdigit(),
        text.rstrip("\"'”“»)")[-1:] in ".!?…",
        is_url,
        is_url and _IMAGE.search(text) is not None,
        text.endswith(":"),
        is_url and text.startswith("http"),
    )


@lru_cache(maxsize=20_000)
def shape(text: str) -> str:
    """`$9` for a price, and `a, a` for a city and its state."""
    text = text[:60]
    for pattern, mark in SHAPES[::-1]:
        text = pattern.sub(mark, text)
    return text


class TextProfile:
    """Measures how alike other texts are to these, by their content alone."""

    def __init__(self, texts: Sequence[str]) -> None:
        texts = spread(texts, 200)
        columns = list(zip(*map(_measures, texts), strict=True))
        self._means = [fmean(column) for column in columns]
        widening = 1 + 0.5 / len(set(texts))
        self._spreads = [widening * max(pstdev(c), least) for c, least in zip(columns, _LEAST_SPREAD, strict=True)]
        self.length = self._means[0]
        """The mean logarithm of the lengths."""
        self._shapes = Counter(map(shape, texts))
        formal = sum(count for form, count in self._shapes.items() if "9" in form and (count > 1 or len(form) < 8))
        has_few_shapes = len(self._shapes) <= 2 + len(texts) / 5
        self.formality = formal / len(texts) * (1 - 0.5 / len(texts)) if has_few_shapes else 0.0
        """How far the values keep to a few shapes with numbers in them, as prices, dates and codes do."""

    def likeness(self, texts: Sequence[str]) -> float:
        """From 0 to 1."""
        texts = spread(texts, 24)
        rows = list(map(_measures, texts))
        centre = [sum(column) / len(rows) for column in zip(*rows, strict=True)]
        # The centres of long lists lie much closer together than their single values do.
        closeness = min(len(rows), self._shapes.total(), 9) ** 0.25
        whole = exp(-self._distance(centre) * closeness / 5)
        each = fmean(exp(-self._distance(row) / 7) for row in rows)
        in_shape = fmean(shape(text) in self._shapes for text in texts)
        return (whole + each) / 2 * (1 - 0.6 * self.formality * (1 - in_shape))

    def _distance(self, row: Sequence[float]) -> float:
        return sum(min(((a - b) / width) ** 2, 16) for a, b, width in zip(row, self._means, self._spreads, strict=True))


class Doubts:
    def __init__(self, learned: Learned) -> None:
        self._fields = learned.fields
        labels = texts_by_pattern(learned.fields, [sample.labels for sample in learned.samples])
        self._counts = {
            field.pattern: [len(sample.labels.get(field.key) or ()) for sample in learned.samples]
            for field in learned.fields
            if field.repeated
            and learned.samples
            and all(isinstance(s.labels.get(field.key), list | None) for s in learned.samples)
        }
        self._text_profiles = {
            field.pattern: TextProfile(labels[field.pattern])
            for field in walk(learned.fields)
            if field.type == "text" and labels[field.pattern] and all(isinstance(v, str) for v in labels[field.pattern])
        }

    def about(self, db: Database) -> dict[str, list[str]]:
        """The reasons, for each outermost field that is in doubt. Call it within the run's Context."""
        top = [fact[1] for fact in db.facts("root")][:1]
        found = {field.pattern: list(self._reasons(field, top, db)) for field in flattened(self._fields)}
        return {pattern: reasons for pattern, reasons in found.items() if reasons}

    def _reasons(self, field: LearnedField, parents: list[WebObject], db: Database) -> Iterator[str]:
        facts = db.facts(field.pattern)
        values = [item for _, item in facts]
        share = len({parent for parent, _ in facts}) / len(parents)
        if (share < 1 and field.fill == 1) or (not values and field.fill and (len(parents) > 8 or field.fill > 0.3)):
            yield f"`{field.key}` {MISSING}"
        elif len(parents) > 8 and abs(share - field.fill) > 0.5:
            yield f"`{field.key}` is filled in {share:.0%} of its records, against {field.fill:.0%} in the samples"
        counts = self._counts.get(field.pattern, [0])
        is_fixed = len(counts) > 1 and min(counts) == max(counts) <= _FEW and field.type
        if len(parents) == 1 and 0 < (1 if is_fixed else 4) * len(values) < min(counts):
            yield f"`{field.key}` has far fewer values than usual"
        if len(parents) == 1 and is_doubled(values):
            yield DOUBLED.format(field.key)
        text_profile = self._text_profiles.get(field.pattern)
        # The less sure the learner was of a rule, the more its values must resemble the samples.
        needed = _UNLIKE + 0.8 * (1 - field.confidence)
        texts = [value.text for value in spread(values, _CHECKED)] if text_profile else []
        if text_profile and texts and text_profile.likeness(texts) < needed:
            yield ODD.format(field.key)
        if field.type in ("price", "number") and any(map(_is_former_price, spread(values, _CHECKED))):
            yield f"`{field.key}` is struck out, or marked as a saving"
        if len(parents) == 1 and field.type and _is_ambiguous(field, parents):
            yield f"the rule for `{field.key}` finds several values"
        if field.anchor and len(db.facts(f"{field.pattern}_box")) > 1.1 * len(values) + 2:
            yield f"many of `{field.key}` lack their `{field.anchor}`"
        if field.link == "within" and self._is_contradicted(field, parents, facts):
            yield CONTRADICTED.format(field.key)
        for inner in flattened(field.fields) if values else ():
            yield from self._reasons(inner, values, db)

    def _is_contradicted(self, field: LearnedField, parents: Sequence[WebObject], facts: Iterable[Fact]) -> bool:
        """A spare that finds nothing may itself be the broken one. One that finds something else is a witness."""
        parents = spread(parents, _CHECKED)
        checked = set(parents)
        values = [item for parent, item in facts if parent in checked]
        own_keys = cache(partial(_keys, values, field))
        for spare in field.spares[:WITNESSES]:
            with suppress(ExtractionError):
                groups = try_body(spare.body, parents, spare.pick)
                found = [item for group in groups for item in (group if field.repeated else group[:1])]
                if not field.type and len(found) > len(values) + len(values) // 10 + (field.anchor is not None):
                    return True
                is_same = found == values or list(map(text_of, found)) == list(map(text_of, values))
                if field.type and found and not is_same and _keys(found, field) - own_keys():
                    return True
        return False


def is_doubled(items: Sequence[WebObject]) -> bool:
    """Whether a list is followed by its twin, such as one for phones. Two values may well alternate."""
    half, odd = divmod(len(items), 2)
    is_repeated = not odd and all(text_of(items[n]) == text_of(items[half + n]) for n in range(half))
    return is_repeated and len(set(map(text_of, items))) > 2


def _keys(items: Iterable[WebObject], field: LearnedField) -> Counter[str]:
    """What the type cannot read says nothing."""
    return Counter(key for key in keys_of(items, field.type) if field.type == "text" or key != NO_KEY)


def _is_ambiguous(field: LearnedField, parents: Sequence[WebObject]) -> bool:
    """The basic scan takes the first of several matches, and the new one may be a teaser's."""
    if field.repeated or field.view != "structural" or len(field.rules) != 1 or field.rules[0].pick:
        return False
    found = try_body(field.rules[0].body, parents)[0]
    return len(found) > 1 and len(_keys(found[:_CHECKED], field)) > 1


def _is_former_price(item: WebObject) -> bool:
    around = (node for node in (item.element(), *islice(item.elements_above(), 2)) if node is not None)
    doc = item.doc
    return any(marks_of(doc, node, doc.name(node), doc.attribute(node, "class")) & _NO_PRICE for node in around)
