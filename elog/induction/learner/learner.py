"""From labelled samples to a learned wrapper."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import exp
from typing import Any

from elog.engine.context import Context, entered
from elog.engine.dom.objects import text_of
from elog.engine.dom.parser import PARSERS, parse_page
from elog.engine.page import RawPage
from elog.errors import UsageError
from elog.induction.learner.alignment import Labels, infer_fields, items, settle_types, values_of, without_strays
from elog.induction.learner.classifier import train
from elog.induction.learner.fields import solve
from elog.induction.learner.records import Setting
from elog.induction.learner.scans import scan
from elog.induction.learner.structure import Structure
from elog.induction.learner.tokenizers import landmarks
from elog.induction.learner.transducers import Transduction, empty_cells, learn_transducers
from elog.induction.rules.generator import try_body
from elog.induction.rules.occurrences import Wanted
from elog.induction.rules.outline import Outline, words_in
from elog.induction.rules.readings import Example, spread
from elog.induction.rules.search import Region
from elog.limits import Limits
from elog.text import squash
from elog.wrappers.ocer.learned import DIRECTIONS, NONE, VIEWS, Learned, LearnedField, Sample, Take, Tree, View, walk

# Picks the view of each field.


_PLAINLY_ROBUST = 6.0


def choose_views(
    fields: Sequence[LearnedField], structure: Structure, found: Transduction | None, views: Sequence[View]
) -> tuple[LearnedField, ...]:
    return tuple(
        _chosen(replace(field, fields=choose_views(field.fields, structure, found, views)), structure, found, views)
        for field in fields
    )


def _chosen(
    field: LearnedField, structure: Structure, found: Transduction | None, views: Sequence[View]
) -> LearnedField:
    if field.pattern not in structure.solutions:
        return replace(field, confidence=float(field.link == "self"))
    solution, examples = structure.solutions[field.pattern], structure.examples.get(field.pattern, [])
    robustness = 1 / (1 + exp(min(solution.loss - 11, 60) / 3))
    scores: dict[View, float] = {}
    if found and field.takes:
        scores = {d: min(found.accuracy[d][take.label] for take in field.takes) for d in found.accuracy if d in views}
    pages = {example.region.page for example in examples if example.values}
    pages |= {page for nodes in solution.carriers.values() for page, _ in nodes}
    if "structural" in views or not scores:
        rival = max(scores.values(), default=0.0)
        if not solution.is_exact:
            score = max(0.0, 1 - (solution.loss - 7) / 90)
        elif (
            len(pages) > 1
            and solution.loss > _PLAINLY_ROBUST
            and field.type == "text"
            and field.link == "within"
            and rival
        ):
            score = _cross_validated(field, examples)
        else:
            score = 1.0
        # A rule that a person can read wins a tie. From one page, a transducer may just have learned it by heart.
        if score >= rival - (0.02 if len(pages) > 1 else 0.12):
            return replace(field, view="structural", confidence=round(score * (0.5 + robustness / 2), 2))
    view = max(scores, key=lambda view: scores[view])
    return replace(field, view=view, confidence=round(scores[view] * (0.9 if len(pages) > 1 else 0.7), 2))


def _cross_validated(field: LearnedField, examples: list[Example]) -> float:
    """The F1 of the structural rules on each page, when learned from the others."""
    right = given = wanted = 0
    for page in list(dict.fromkeys(example.region.page for example in examples))[:3]:
        held, rest = ([e for e in examples if (e.region.page is page) == side] for side in (True, False))
        rules = solve(rest, field.key, single=not field.repeated).rules if any(e.values for e in rest) else ()
        scopes = [page.object(example.region.scope) for example in held]
        results = [try_body(rule.body, scopes, rule.pick) for rule in rules]
        for index, example in enumerate(held):
            texts = [squash(text_of(value)) for groups in results for value in groups[index]]
            keys = set(texts if field.repeated else texts[:1])
            right += len(keys & {value.key for value in example.values})
            given, wanted = given + len(keys), wanted + len(example.values)
    return 2 * right / (given + wanted or 1)


# Notes on a page which of its words are data.


def mark_data(page: Outline, values: Sequence[Wanted]) -> None:
    """So that no rule takes these values for a part of the template."""
    page.data_words = _data_words(page, [str(value.value) for value in values])
    page.data_texts = frozenset(value.key for value in values)


def _data_words(page: Outline, values: Sequence[str]) -> frozenset[str]:
    """A long value has common words too, so only its first counts. What was searched for is data as well."""
    inputs = (page.attributes[node] for node in page.by_tag.get("input", ()))
    queries = [own.get("value", "") for own in inputs if own.get("type", "text").lower() in ("text", "search")]
    return frozenset(
        words_in(" ".join(text if len(text) < 40 else text.partition(" ")[0] for text in [*values, *queries]))
    )


# From labelled samples to a learned wrapper.


_CONTENT_EXAMPLES = 150


@dataclass(frozen=True, slots=True)
class TrainingSet:
    learned: Learned
    notes: list[str]
    """Labelled values that are not on their page."""


def outline_of_sample(sample: Sample) -> Outline:
    return Outline(parse_page(RawPage(sample.markup, sample.url), PARSERS[0], Limits()))


def learn_wrapper(samples: Sequence[Sample], views: Sequence[View] = VIEWS) -> TrainingSet:
    """Raises UsageError on labels that cannot be learned from."""
    pages, labels = list(map(outline_of_sample, samples)), [sample.labels for sample in samples]
    with entered(Context()):
        shape, notes = settle_types(
            infer_fields(labels), [(s.name, p, s.labels) for s, p in zip(samples, pages, strict=True)]
        )
        if not any(values_of(field, own) for field in shape for own in labels):
            raise UsageError("the labels hold no value to learn from")
        for page, own in zip(pages, labels, strict=True):
            mark_data(page, [value for field in shape for value in values_of(field, own)])
        structure = Structure(shape, _settings(pages, labels, [sample.partial for sample in samples]))
        if notes:
            labels = [without_strays(shape, page, own) for page, own in zip(pages, labels, strict=True)]
        if any(sample.partial for sample in samples) or not all(_is_complete(shape, own) for own in labels):
            # To a transducer, a value that nobody labelled would be an example of `none`.
            outputs = scan(Learned(structure.fields), pages)
            labels = [
                _completed(shape, own, data, s.partial) for s, own, data in zip(samples, labels, outputs, strict=True)
            ]
            structure = Structure(shape, _settings(pages, labels, [False] * len(pages)))
        carriers: dict[str, list[tuple[Outline, int]]] = {}
        fields = _with_takes(structure.fields, structure, carriers)
        directions = [direction for direction in DIRECTIONS if direction in views]
        in_tags = {take.label for field in walk(fields) for take in field.takes if take.attribute}
        in_texts = {take.label for field in walk(fields) if field.type for take in field.takes} - in_tags
        places = {label: own + empty_cells(own) if label in in_texts else own for label, own in carriers.items()}
        found = learn_transducers(pages, places, directions, in_tags) if directions and carriers else None
        learned = Learned(
            choose_views(fields, structure, found, views),
            tuple(view for view in VIEWS if view in views),
            found.tokenizer if found else "",
            found.rules if found else {},
            _classifier(shape, pages, labels),
            landmarks(pages, carriers, fields),
            tuple(samples),
        )
    return TrainingSet(learned, notes)


def _settings(pages: Sequence[Outline], labels: Sequence[Labels], partial: Sequence[bool]) -> list[Setting]:
    return [
        Setting(own, {"within": Region.within(page)}, some)
        for page, own, some in zip(pages, labels, partial, strict=True)
    ]


def _is_complete(fields: Sequence[LearnedField], labels: Labels) -> bool:
    return all(
        field.key in labels and (field.type or all(_is_complete(field.fields, r) for r in items(labels[field.key])))
        for field in fields
    )


def _completed(fields: Sequence[LearnedField], labels: Labels, data: Mapping[str, Any], partial: bool) -> Labels:
    """The labels, with what the structural rules find where they are silent."""
    merged = dict(data)
    for field in (field for field in fields if field.key in labels):
        given, found = items(labels[field.key]), items(data.get(field.key))
        if partial and field.repeated and len(found) > len(given):
            continue
        merged[field.key] = labels[field.key]
        if field.type is None and len(found) == len(given):
            records = [_completed(field.fields, own, other, partial) for own, other in zip(given, found, strict=True)]
            merged[field.key] = records if field.repeated else next(iter(records), None)
    return merged


def _with_takes(
    fields: Sequence[LearnedField], structure: Structure, carriers: dict[str, list[tuple[Outline, int]]]
) -> tuple[LearnedField, ...]:
    """Gives each way of reading a field a label, and adds its nodes to `carriers`."""
    labelled = []
    for field in fields:
        takes: dict[tuple[str | None, str | None], Take] = {}
        solution = structure.solutions.get(field.pattern)
        for (_, attribute, cut), nodes in solution.carriers.items() if solution else ():
            label = f"{field.pattern}_take{len(takes) + 1}" if takes else field.pattern
            if nodes:
                take = takes.setdefault((attribute, cut), Take(label, attribute, cut))
                carriers.setdefault(take.label, []).extend(nodes)
        labelled.append(
            replace(field, takes=tuple(takes.values()), fields=_with_takes(field.fields, structure, carriers))
        )
    return tuple(labelled)


def texts_by_pattern(fields: Sequence[LearnedField], labels: Sequence[Labels]) -> dict[str, list[Any]]:
    """Each value field's labels."""
    found: dict[str, list[Any]] = {}
    for field in fields:
        values = [value for own in labels for value in items(own.get(field.key))]
        found |= {field.pattern: values} if field.type else texts_by_pattern(field.fields, values)
    return found


def _classifier(fields: Sequence[LearnedField], pages: Sequence[Outline], labels: Sequence[Labels]) -> Tree:
    values = texts_by_pattern(fields, labels)
    # A typed label is not the text that the page has, and its type checks it anyway.
    texts = {
        f.pattern: list(dict.fromkeys(values[f.pattern]))
        for f in walk(fields)
        if f.type == "text" and values[f.pattern]
    }
    taken = {squash(text) for own in texts.values() for text in own}
    others = dict.fromkeys(text for page in pages for text in map(page.text, page.texts) if squash(text) not in taken)
    return train({label: spread(own, _CONTENT_EXAMPLES) for label, own in (texts | {NONE: list(others)}).items()})
